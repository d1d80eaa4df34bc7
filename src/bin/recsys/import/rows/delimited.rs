//! CSV, TSV and their kin: finds the separator, the header and the dialect, then reads the rows.

use anyhow::{Context, Result, bail, ensure};

use super::cells::{ABSENT, SPACES, Splitter, is_quoted, split_plain};
use super::columns;
use super::escapes;
use super::mapper::{self, HEADER_SEARCH, RowMapper};
use super::movielens::Layout;
use crate::import::lines::Lines;
use crate::import::options::Dialect;
use crate::import::sink::Sink;

const SEPARATORS: [&str; 5] = [",", "\t", ";", "|", "::"];
/// How many bytes are searched for signs of a database's export, at the start and from the first escape on.
const DIALECT_SEARCH: usize = 1 << 20;
/// How many lines below a quote are searched for its partner.
const QUOTE_SEARCH: usize = 20;

pub fn read(file_name: &str, mut lines: Lines, sink: &mut Sink) -> Result<()> {
    let flags = sink.flags;
    let head: Vec<String> = lines.peek(HEADER_SEARCH)?.cloned().collect();
    let first = head.iter().find(|line| !line.trim().is_empty()).context("the file is empty")?;
    let layout = Layout::of(first, file_name, flags.kind).filter(|_| flags.header.is_empty());
    let (separator, header) = match layout {
        Some(layout) => (layout.separator, layout.header.iter().map(|&name| name.into()).collect()),
        None if flags.header.is_empty() => find_header(&head, &mut lines, sink)?,
        None => (find_separator(first, flags.header.len()), flags.header.clone()),
    };
    let mut mapper = RowMapper::new(&header, sink).with_context(|| format!("line {}", lines.number.max(1)))?;
    let mut records = Records::new(lines, separator, header.len(), sink)?;
    while let Some(line) = records.lines.next()? {
        let number = records.lines.number;
        let cells = match layout {
            Some(layout) => Ok(layout.cells(&line)),
            None => records.cells(line, sink),
        };
        let cells = cells.and_then(|cells| check_width(cells, &header)).with_context(|| format!("line {number}"))?;
        mapper.row(number, cells, sink)?;
    }
    mapper.finish_sheet(sink)
}

fn check_width(cells: Vec<String>, header: &[String]) -> Result<Vec<String>> {
    let named = header.iter().filter(|name| !name.is_empty()).count();
    ensure!(
        cells.iter().skip(header.len()).all(String::is_empty),
        "{} values under {named} column names; a value that holds the separator needs double quotes, or \
         --dialect if a backslash escapes it",
        cells.len()
    );
    ensure!(
        cells.len() > 1 || named == 1 || cells.iter().all(String::is_empty),
        "one value under {named} column names; delete the line if it is no row, quote a value that spans lines, or \
         give --dialect"
    );
    Ok(cells)
}

fn cells_of(line: &str, splitter: &mut Splitter) -> Vec<String> {
    splitter.split(line, || Ok(None)).unwrap_or_else(|_| split_plain(line, splitter.separator))
}

/// The separator of a file without a header, whose rows have `width` values.
fn find_separator(line: &str, width: usize) -> &'static str {
    let cells = |separator| cells_of(line, &mut Splitter::new(separator));
    let fits = |&separator: &&'static str| cells(separator).len() == width;
    let fits_but_for_padding =
        |&separator: &&'static str| cells(separator).get(width..).is_some_and(|rest| rest.concat().is_empty());
    let all = SEPARATORS.into_iter();
    let fitting = all.clone().find(fits).or_else(|| all.clone().chain([SPACES]).find(fits_but_for_padding));
    fitting.or_else(|| all.chain([SPACES]).find(|&separator| line.contains(separator))).unwrap_or(",")
}

/// Leaves `lines` at the first row of data.
fn find_header(head: &[String], lines: &mut Lines, sink: &mut Sink) -> Result<(&'static str, Vec<String>)> {
    let mut splitters = SEPARATORS.map(Splitter::new);
    let mut candidates = Vec::new();
    for (index, line) in head.iter().enumerate() {
        candidates.extend(splitters.iter_mut().map(|splitter| ((index, splitter.separator), cells_of(line, splitter))));
    }
    // Any sentence can be split at spaces, so that must give every field that is needed.
    let mut spaces = Splitter::new(SPACES);
    let spaced = head.iter().enumerate().map(|(index, line)| ((index, SPACES), cells_of(line, &mut spaces)));
    let spaced = spaced.filter(|(_, names)| columns::is_complete(sink.flags, names));
    let ((above, separator), header) = mapper::best_header(sink.flags, candidates)
        .or_else(|error| mapper::best_header(sink.flags, spaced).or(Err(error)))?;
    mapper::pass_over(&head[..above], above + 1, sink);
    (0..=above).try_for_each(|_| lines.next().map(drop))?;
    Ok((separator, header))
}

/// The rows below the header.
struct Records<'a> {
    lines: Lines<'a>,
    splitter: Splitter,
    width: usize,
    /// `None` until the file shows one.
    dialect: Option<Dialect>,
    /// Whether `NULL` is a missing value, as in the output of `mysql --batch`.
    spells_null: bool,
    is_warned: bool,
}

impl<'a> Records<'a> {
    fn new(lines: Lines<'a>, separator: &'static str, width: usize, sink: &mut Sink) -> Result<Self> {
        let (mut splitter, dialect) = (Splitter::new(separator), sink.flags.dialect);
        splitter.is_from_php = dialect.map(|_| false);
        let spells_null = dialect.map_or(separator == "\t", |dialect| dialect == Dialect::Mysql);
        let mut records = Self { lines, splitter, width, dialect, spells_null, is_warned: false };
        if dialect.is_none() {
            records.guess_dialect("", sink)?;
        }
        Ok(records)
    }

    /// Goes by `line` and those below it.
    fn guess_dialect(&mut self, line: &str, sink: &mut Sink) -> Result<()> {
        let lines: Vec<&str> = self.lines.peek_bytes(DIALECT_SEARCH)?.map(String::as_str).chain([line]).collect();
        self.dialect = escapes::guess_dialect(&lines, self.splitter.separator)?;
        self.spells_null &= !lines.iter().any(|line| escapes::has_null(line, self.splitter.separator));
        if matches!(self.dialect, Some(Dialect::Postgres | Dialect::Mysql)) {
            sink.note("read backslashes as a database's escapes; if they are text, give --dialect csv".into());
        }
        Ok(())
    }

    /// The cells of the record that starts with `line`.
    fn cells(&mut self, line: String, sink: &mut Sink) -> Result<Vec<String>> {
        let mut cells = self.split(line, sink)?;
        cells.iter_mut().filter(|cell| self.spells_null && *cell == "NULL").for_each(|cell| *cell = ABSENT.into());
        Ok(cells)
    }

    fn split(&mut self, line: String, sink: &mut Sink) -> Result<Vec<String>> {
        let separator = self.splitter.separator;
        let is_open = sink.flags.dialect.is_none() && matches!(self.dialect, None | Some(Dialect::Plain));
        if is_open && escapes::has_escapes(&line, separator) {
            self.guess_dialect(&line, sink)?;
        }
        match self.dialect {
            _ if line == escapes::END => Ok(Vec::new()),
            Some(Dialect::Csv) if sink.flags.dialect.is_some() => self.splitter.split(&line, || self.lines.next()),
            Some(Dialect::Plain) => Ok(split_plain(&line, separator)),
            Some(Dialect::Csv) | None => self.quoted_cells(&line, sink),
            _ if sink.flags.dialect.is_none() && escapes::has_unknown_escapes(&line, separator) => {
                bail!(escapes::DOUBT)
            }
            Some(dialect) => escapes::split(line, separator, dialect, || self.lines.next()),
        }
    }

    /// Most programs that write tabs do not quote, so there a line that is a whole row is one, whatever its quotes.
    /// With commas the quotes win, since prose holds commas by chance.
    fn quoted_cells(&mut self, line: &str, sink: &mut Sink) -> Result<Vec<String>> {
        let (separator, first) = (self.splitter.separator, self.lines.number);
        let is_among_rows = line.contains('"') && self.opens_quote_among_rows(line)?;
        if is_among_rows && matches!(separator, "\t" | "::" | "|") {
            return self.splitter.split_line(line);
        }
        let cells = self.splitter.split(line, || self.lines.next())?;
        let holds_tabs = || separator == "\t" && cells.iter().any(|cell| cell.contains('\t'));
        if self.lines.number > first && !self.is_warned && (is_among_rows || holds_tabs()) {
            self.is_warned = true;
            let lines = format!("lines {first} to {}", self.lines.number);
            sink.note(format!("quotes make {lines} one row; if each is a row, give --dialect plain"));
        }
        Ok(cells)
    }

    /// Whether a quote stays open at a separator, though this line and those down to the next quote are whole rows.
    fn opens_quote_among_rows(&mut self, line: &str) -> Result<bool> {
        let (separator, width) = (self.splitter.separator, self.width);
        let is_row = |line: &str| width > 1 && line.split(separator).count() == width;
        let opening = line.split(separator).map(str::trim).position(|cell| cell.starts_with('"') && !is_quoted(cell));
        let Some(column) = opening.filter(|_| is_row(line)) else { return Ok(false) };
        // A tab behind the quote is such strong evidence that the rows below may lack their last values.
        let is_row = |below: &str| is_row(below) || separator == "\t" && column + 1 < width && below.contains('\t');
        if self.splitter.split(line, || Ok(None)).is_ok() {
            return Ok(true);
        }
        for below in self.lines.peek(QUOTE_SEARCH)?.filter(|below| !below.trim().is_empty()) {
            // An indented line of a quoted text has a tab too.
            if !is_row(below) || width == 2 && below.starts_with(separator) {
                return Ok(false);
            }
            if below.contains('"') {
                break;
            }
        }
        Ok(true)
    }
}
