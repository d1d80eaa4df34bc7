//! CSV, TSV and their kin: finds the separator and the header, then reads the rows.

use anyhow::{Context, Result, bail, ensure};

use super::cells::split;
use super::columns::{Mapping, folded, recognised};
use super::lines::Lines;
use super::movielens::Layout;
use super::{Reading, Sink};

const SEPARATORS: [&str; 5] = [",", "\t", ";", "|", "::"];
/// How far down the header may be, below a title or the details of an export.
const HEADER_SEARCH: usize = 30;

enum Dialect {
    Separated(&'static str),
    MovieLens(Layout),
}

pub fn read(reading: &Reading, file_name: &str, mut lines: Lines, sink: &mut Sink) -> Result<()> {
    let (dialect, header) = find_header(reading, file_name, &mut lines, sink)?;
    let mapping = Mapping::new(reading, &header).with_context(|| format!("line {}", lines.number.max(1)))?;
    sink.ignoring(mapping.unused(&header));
    let named = header.iter().filter(|name| !name.is_empty()).count();
    let mut totals = None;
    while let Some(line) = lines.next()? {
        let number = lines.number;
        let row = || {
            let cells = match dialect {
                Dialect::Separated(separator) => split(line, separator, || lines.next())?,
                Dialect::MovieLens(layout) => layout.cells(&line),
            };
            // Files that were joined end to end repeat their header.
            if cells.iter().all(String::is_empty) || cells == header {
                return Ok(None);
            }
            ensure!(
                cells.iter().skip(header.len()).all(String::is_empty),
                "{} values under {named} column names; a value that holds the separator needs double quotes",
                cells.len()
            );
            ensure!(
                cells.len() > 1 || named == 1,
                "one value under {named} column names; delete the line if it is no row, or quote a value that spans lines"
            );
            Ok(Some(mapping.pick(reading, &cells)))
        };
        if let Some(fields) = { row }().with_context(|| format!("line {number}"))? {
            totals = is_totals(reading, &fields).then_some(number);
            sink.row(number, fields)?;
        }
    }
    if let Some(line) = totals {
        bail!("line {line}: this looks like a row of totals; delete it, or move it up if it is data");
    }
    Ok(())
}

/// Whether a row is a spreadsheet's sums, and yet complete enough to pass for data.
fn is_totals(reading: &Reading, row: &[String]) -> bool {
    let is_caption = |cell: &String| ["total", "totals", "grandtotal", "sum"].contains(&folded(cell).as_str());
    let is_figure = |cell: &String| !cell.contains(char::is_alphabetic);
    reading.kind.fields().iter().zip(row).all(|(field, cell)| !field.required || !cell.is_empty())
        && row[1..].iter().all(is_figure)
        && is_caption(&row[0])
}

/// Leaves `lines` at the first row of data.
fn find_header(
    reading: &Reading,
    file_name: &str,
    lines: &mut Lines,
    sink: &mut Sink,
) -> Result<(Dialect, Vec<String>)> {
    let head: Vec<String> = lines.peek(HEADER_SEARCH)?.cloned().collect();
    let first = head.iter().find(|line| !line.trim().is_empty()).context("the file is empty")?;
    let cells = |line: &String, separator: &str| split(line.clone(), separator, || Ok(None)).unwrap_or_default();
    if !reading.header.is_empty() {
        let fits = |&separator: &&str| cells(first, separator).len() == reading.header.len();
        let separator =
            SEPARATORS.into_iter().find(fits).or_else(|| SEPARATORS.into_iter().find(|&s| first.contains(s)));
        return Ok((Dialect::Separated(separator.unwrap_or(",")), reading.header.to_vec()));
    }
    if let Some(layout) = Layout::of(first, file_name, reading.kind) {
        return Ok((Dialect::MovieLens(layout), layout.header.iter().map(|&name| name.into()).collect()));
    }

    let mut best = (0, 0, ",", Vec::new());
    for (index, line) in head.iter().enumerate() {
        for separator in SEPARATORS {
            let names = cells(line, separator);
            let score = recognised(reading, &names);
            // One known word in a line of one cell is a title. Unsplit, `user,id` would also fold to a known name.
            if score > best.0 && names.len() > 1 {
                best = (score, index, separator, names);
            }
        }
    }
    let (score, above, separator, header) = best;
    if score == 0 {
        bail!(
            "line 1: no header names the fields {}. Say which column is which with --column FIELD=COLUMN, or name \
             the columns of a file without a header with --header. (For pages of text, give their folder.)",
            reading.kind.field_names()
        );
    }
    if head[..above].iter().any(|line| line.contains(char::is_alphanumeric)) {
        sink.note(format!("took line {} as the header, and passed over what is above it", above + 1));
    }
    (0..=above).try_for_each(|_| lines.next().map(drop))?;
    Ok((Dialect::Separated(separator), header))
}
