//! Splits a record into cells.
//!
//! General CSV readers take neither `::` nor a space before a quote, and they let one stray quote swallow
//! the rows below it in silence. Here that is an error.

use anyhow::{Context, Result, ensure};

/// The trimmed cells of the record that starts with `line`. A quoted cell may run on into lines from `more`.
pub fn split(line: String, separator: &str, mut more: impl FnMut() -> Result<Option<String>>) -> Result<Vec<String>> {
    const STRAY: &str = "a quote opens a value and nothing closes it; inside a quoted value, write \" as \"\"";
    let mut record = line;
    let mut cells = Vec::new();
    let mut start = 0;
    loop {
        let next_separator =
            |record: &str, from: usize| record[from..].find(separator).map_or(record.len(), |at| from + at);
        let mut end = next_separator(&record, start);
        let mut cell = record[start..end].trim().to_string();
        if cell.starts_with('"') {
            let inside = start + record[start..].find('"').unwrap_or(0) + 1;
            let first_line = record.len();
            let mut searched = inside;
            let close = loop {
                match record[searched..].find('"').map(|at| searched + at) {
                    Some(quote) if record[quote + 1..].starts_with('"') => searched = quote + 2,
                    Some(quote) => break quote,
                    None => {
                        searched = record.len();
                        record.push('\n');
                        record.push_str(&more()?.context(STRAY)?);
                    }
                }
            };
            let after = next_separator(&record, close + 1);
            if record[close + 1..after].trim().is_empty() {
                (cell, end) = (record[inside..close].replace("\"\"", "\"").trim().into(), after);
            } else {
                // Text after the quote, as in `"Heat" (1995)`: the quotes belong to an unquoted value.
                ensure!(close < end && record.len() == first_line, STRAY);
            }
        }
        cells.push(cell);
        if end == record.len() {
            return Ok(cells);
        }
        start = end + separator.len();
    }
}

/// For layouts that have no quoting.
pub fn split_plain(line: &str, separator: &str) -> Vec<String> {
    line.split(separator).map(|cell| cell.trim().into()).collect()
}
