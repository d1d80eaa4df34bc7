//! Splits a record into trimmed cells.
//!
//! The csv crate does the splitting, a cell at a time. Left to itself it takes neither `::` nor a space before a
//! quote, and it lets one stray quote swallow the rows below it in silence. Here that is an error.

use anyhow::{Context, Result, ensure};
use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

/// Stands for any run of white space.
pub const SPACES: &str = " ";
/// What databases write for a value that is not there.
pub const NULL: &str = "\\N";
/// The cell that such a value becomes, which tells it from the text `\N`.
pub const ABSENT: &str = "\0";
pub const STRAY: &str = "a quote opens a value and nothing closes it; inside a quoted value, write \" as \"\", or \
                         give --dialect plain if quotes are just text";
/// Takes the place of a separator that is longer than one byte.
const UNIT_SEPARATOR: char = '\u{1f}';
/// Takes the place of a `\"` that is text.
const KEPT_QUOTE: &str = "\u{1e}";

pub struct Splitter {
    pub separator: &'static str,
    /// PHP's `fputcsv` doubles each quote, but not one behind a backslash. `None` until a line shows that.
    pub is_from_php: Option<bool>,
    delimiter: char,
    reader: Reader,
    cell: Vec<u8>,
}

impl Splitter {
    pub fn new(separator: &'static str) -> Self {
        let delimiter = separator.parse().unwrap_or(UNIT_SEPARATOR);
        // Each cell is given a delimiter to end it, and no UTF-8 text holds this terminator.
        let reader = ReaderBuilder::new().delimiter(delimiter as u8).terminator(Terminator::Any(0xff)).build();
        Self { separator, is_from_php: None, delimiter, reader, cell: Vec::new() }
    }

    /// The cells of the record that starts with `line`. A quoted cell may run on into lines from `more`.
    pub fn split(&mut self, line: &str, mut more: impl FnMut() -> Result<Option<String>>) -> Result<Vec<String>> {
        let delimiter = self.delimiter;
        let is_padding = |c: char| c.is_whitespace() && (c != delimiter || c == ' ') || c == '\u{feff}';
        let (mut record, mut cells, mut end) = (self.prepared(line), Vec::new(), 0);
        self.reader.reset();
        loop {
            let start = record.len() - record[end..].trim_start_matches(is_padding).len();
            if start == record.len() {
                return Ok(cells);
            }
            let mut length = 0;
            end = start;
            loop {
                self.cell.resize(self.cell.len().max(record.len()), 0);
                let (result, read, written) =
                    self.reader.read_field(&record.as_bytes()[end..], &mut self.cell[length..]);
                (end, length) = (end + read, length + written);
                if matches!(result, ReadFieldResult::Field { .. }) {
                    break;
                }
                // Inside quotes, the delimiter that stood for the line's end was taken as text.
                (end, length) = (end - 1, length - 1);
                record.replace_range(end.., &format!("\n{}", self.prepared(&more()?.context(STRAY)?)));
            }
            let raw = record[start..end - 1].trim_end();
            let cell = if raw.starts_with('"') && !is_quoted(raw) {
                // Text after the quote, as in `"Heat" (1995)`: the quotes belong to an unquoted value.
                ensure!(!raw.contains([delimiter, '\n']), STRAY);
                raw
            } else if raw == NULL {
                ABSENT
            } else {
                str::from_utf8(&self.cell[..length])?.trim()
            };
            cells.push(self.restored(cell));
        }
    }

    /// The line with a delimiter at its end, and with stand-ins for what the csv crate would misread.
    fn prepared(&mut self, line: &str) -> String {
        self.is_from_php = self.is_from_php.or_else(|| escapes_a_quote(line, self.separator).then_some(true));
        let line = match self.delimiter {
            UNIT_SEPARATOR => format!("{}{UNIT_SEPARATOR}", line.replace(self.separator, "\u{1f}")),
            ' ' => format!("{} ", line.trim_end().replace('\t', " ")),
            delimiter => format!("{line}{delimiter}"),
        };
        if self.is_from_php == Some(true) { line.replace("\\\"", KEPT_QUOTE) } else { line }
    }

    fn restored(&self, cell: &str) -> String {
        let cell = if self.is_from_php == Some(true) { cell.replace(KEPT_QUOTE, "\\\"") } else { cell.into() };
        if self.delimiter == UNIT_SEPARATOR { cell.replace(UNIT_SEPARATOR, self.separator) } else { cell }
    }

    /// The cells of one line. Quotes count only where they enclose just what is between two separators.
    pub fn split_line(&mut self, line: &str) -> Result<Vec<String>> {
        let cells = split_plain(line, self.separator).into_iter();
        cells
            .map(|cell| if is_quoted(&cell) { Ok(self.split(&cell, || Ok(None))?.concat()) } else { Ok(cell) })
            .collect()
    }
}

/// Whether quotes enclose the text, and each one inside is doubled.
pub fn is_quoted(raw: &str) -> bool {
    let inside = raw.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.is_some_and(|inside| inside.split("\"\"").all(|part| !part.contains('"')))
}

/// Whether the line has `\"` for a quote. Ordinary CSV has it only at a value's end, or with the quote doubled.
pub fn escapes_a_quote(line: &str, separator: &str) -> bool {
    let mut is_escaped = false;
    for behind in line.split("\\\"").skip(1) {
        let rest = behind.trim_start_matches('"');
        let (quotes, ends_value) = (1 + behind.len() - rest.len(), rest.is_empty() || rest.starts_with(separator));
        if quotes % 2 == 0 && !ends_value {
            return false;
        }
        is_escaped |= !ends_value || quotes == 2;
    }
    is_escaped
}

/// For layouts that have no quoting.
pub fn split_plain(line: &str, separator: &str) -> Vec<String> {
    let cell = |cell: &str| Some(cell.trim()).filter(|&cell| cell != NULL).unwrap_or(ABSENT).into();
    match separator {
        SPACES => line.split_whitespace().map(cell).collect(),
        _ => line.split(separator).map(cell).collect(),
    }
}
