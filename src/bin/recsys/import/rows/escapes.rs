//! The backslash escapes of PostgreSQL's and MySQL's exports, which the csv crate reads only inside quotes.

use anyhow::{Context, Result, ensure};

use super::cells::{ABSENT, NULL, STRAY, escapes_a_quote, is_quoted};
use crate::import::options::Dialect;

/// The line that may end PostgreSQL's data.
pub const END: &str = "\\.";

/// What may follow a backslash in the output of PostgreSQL's COPY, and in that of MySQL's INTO OUTFILE.
const COPY_ESCAPES: &str = "\\ntrbfv0\n";
const OUTFILE_ESCAPES: &str = "\\\"0\n";
pub const DOUBT: &str = "the backslashes could be text or a database's escapes; give --dialect csv if they are text, or \
                     else --dialect postgres or --dialect mysql";

fn meaning(escaped: char) -> Option<char> {
    let known = [('n', '\n'), ('t', '\t'), ('r', '\r'), ('b', '\u{8}'), ('f', '\u{c}'), ('v', '\u{b}'), ('0', '\0')];
    known.into_iter().find(|&(letter, _)| letter == escaped).map(|(_, meaning)| meaning)
}

/// The dialect that some lines show, or `None` if they show none.
pub fn guess_dialect(lines: &[&str], separator: &str) -> Result<Option<Dialect>> {
    let any_line = |shows: fn(&str, &str) -> bool| lines.iter().any(|line| shows(line, separator));
    let escaped: String = lines.iter().flat_map(|line| escaped_characters(line, separator)).collect();
    let are_all = |known: &str| escaped.chars().all(|c| known.contains(c));
    let all_have_quotes = lines.iter().all(|line| line.is_empty() || line.contains('"') || line.ends_with('\\'));
    let is_enclosed = are_all(OUTFILE_ESCAPES) && all_have_quotes;
    let (dialect, is_sure) = match separator {
        _ if any_line(doubles_a_quote) => return Ok((!escaped.is_empty()).then_some(Dialect::Csv)),
        "\t" if escaped.is_empty() && any_line(has_null) && any_line(quotes_a_value) && !is_enclosed => {
            (Dialect::Plain, true)
        }
        _ if escaped.is_empty() => return Ok(None),
        "\t" if are_all(COPY_ESCAPES) && !is_enclosed => {
            // TeX's `\beta` and a spreadsheet's quotes are more common than such values in a database.
            let is_unusual = escaped.contains(['b', 'f', 'v']) || any_line(leaves_a_quote_open) || all_have_quotes;
            (Dialect::Postgres, !any_line(has_a_path) && (any_line(has_null) || !is_unusual))
        }
        _ if are_all(OUTFILE_ESCAPES) => (Dialect::Mysql, any_line(has_null) || any_line(escapes_a_quote)),
        _ => (Dialect::Csv, true),
    };
    ensure!(is_sure, DOUBT);
    Ok(Some(dialect))
}

pub fn has_escapes(line: &str, separator: &str) -> bool {
    line.contains('\\') && !escaped_characters(line, separator).is_empty()
}

/// Whether a backslash is followed by something that no database escapes.
pub fn has_unknown_escapes(line: &str, separator: &str) -> bool {
    let is_known = |c: &char| COPY_ESCAPES.contains(*c) || OUTFILE_ESCAPES.contains(*c) || separator.starts_with(*c);
    line.contains('\\') && !escaped_characters(line, separator).iter().all(is_known)
}

/// What follows each backslash, but for those of `\N` and `\.`.
fn escaped_characters(line: &str, separator: &str) -> Vec<char> {
    // A database escapes a separator as it does a line's end, but only where it does not quote.
    let is_quoting = separator != "\t" && opens_a_quote(line, separator) && !line.ends_with('\\');
    let cell_end = separator.chars().next().filter(|_| is_quoting).unwrap_or('\n');
    let mut escaped = Vec::new();
    for cell in line.split(separator).filter(|&cell| cell != NULL && cell != END) {
        let mut characters = cell.chars();
        while characters.any(|c| c == '\\') {
            escaped.push(characters.next().unwrap_or(cell_end));
        }
    }
    escaped
}

pub fn has_null(line: &str, separator: &str) -> bool {
    line.split(separator).any(|cell| cell == NULL)
}

fn opens_a_quote(line: &str, separator: &str) -> bool {
    line.split(separator).any(|cell| cell.starts_with('"'))
}

fn leaves_a_quote_open(line: &str, separator: &str) -> bool {
    line.split(separator).any(|cell| cell.strip_prefix('"').is_some_and(|rest| !rest.contains('"')))
}

/// A program that quotes only where it must would not have quoted `"Heat"`.
fn quotes_a_value(line: &str, separator: &str) -> bool {
    line.split(separator).any(|cell| cell.len() > 2 && is_quoted(cell))
}

/// Spreadsheets and PHP double a quote, and databases do not.
fn doubles_a_quote(line: &str, separator: &str) -> bool {
    // The `\""` that ends one of MySQL's values is an escaped quote and a closing one.
    let is_doubled = |cell: &str| cell != "\"\"" && cell.strip_suffix("\\\"\"").unwrap_or(cell).contains("\"\"");
    opens_a_quote(line, separator) && line.split(separator).any(is_doubled)
}

/// `C:\temp\new` and `\\nas\temp` are made of valid escapes.
fn has_a_path(line: &str, separator: &str) -> bool {
    let is_on_a_drive = |word: &str| matches!(word.as_bytes(), [b'A'..=b'Z', b':', b'\\', b'a'..=b'z', ..]);
    let is_on_a_server = |cell: &str| cell.strip_prefix(r"\\").is_some_and(|rest| rest.contains('\\'));
    line.split(separator).any(|cell| is_on_a_server(cell) || cell.split(' ').any(is_on_a_drive))
}

/// The trimmed cells of the record that starts with `line`. A cell may run on into lines from `more`.
pub fn split(
    mut line: String,
    separator: &str,
    dialect: Dialect,
    mut more: impl FnMut() -> Result<Option<String>>,
) -> Result<Vec<String>> {
    let (mut cells, mut cell, mut in_quotes) = (Vec::new(), String::new(), false);
    loop {
        let mut rest = line.as_str();
        let mut runs_on = false;
        while let Some(character) = rest.chars().next() {
            let ends_cell = |rest: &str| rest.is_empty() || rest.starts_with(separator);
            let mut length = character.len_utf8();
            match character {
                _ if cell.is_empty() && !in_quotes && rest.strip_prefix(NULL).is_some_and(ends_cell) => {
                    (cell, length) = (ABSENT.into(), NULL.len())
                }
                '\\' => {
                    let escaped = rest[1..].chars().next();
                    cell.extend(escaped.map(|escaped| meaning(escaped).unwrap_or(escaped)));
                    length += escaped.map_or(0, char::len_utf8);
                    runs_on = escaped.is_none();
                }
                '"' if dialect == Dialect::Mysql && !in_quotes && cell.is_empty() && is_enclosure(rest, separator) => {
                    in_quotes = true
                }
                '"' if in_quotes && ends_cell(&rest[1..]) => in_quotes = false,
                _ if !in_quotes && rest.starts_with(separator) => {
                    cells.push(std::mem::take(&mut cell).trim().into());
                    length = separator.len();
                }
                _ => cell.push(character),
            }
            rest = &rest[length..];
        }
        if !runs_on && !in_quotes {
            cells.push(cell.trim().into());
            return Ok(cells);
        }
        cell.push('\n');
        line = more()?.context(if in_quotes { STRAY } else { "the file ends with a backslash" })?;
    }
}

/// Whether the quote that starts `rest` opens a value. Between tabs MySQL seldom encloses values, so there it must
/// also close before the next one, or the line must run on.
fn is_enclosure(rest: &str, separator: &str) -> bool {
    separator != "\t" || rest[1..].split('\t').next().is_some_and(|cell| cell.ends_with(['"', '\\']))
}
