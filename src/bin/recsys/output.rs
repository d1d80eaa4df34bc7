//! Rows as an aligned table, JSON or CSV, and files that are written whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Params, Row, Statement};
use serde_json::{Map, Value};
use unicode_width::UnicodeWidthStr;

use crate::arguments::Format;

pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    pub fn query(statement: &mut Statement, parameters: impl Params) -> Result<Self> {
        let columns: Vec<String> = statement.column_names().into_iter().map(String::from).collect();
        let values = |row: &Row| (0..columns.len()).map(|column| row.get_ref(column).map(json)).collect();
        let rows = statement.query_map(parameters, values)?.collect::<rusqlite::Result<_>>()?;
        Ok(Self { columns, rows })
    }

    pub fn print(&self, format: Format) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        match format {
            Format { json: true, .. } => writeln!(out, "{}", self.objects())?,
            Format { csv: true, .. } => self.write_csv(&mut out)?,
            _ => self.write_aligned(&mut out)?,
        }
        Ok(out.flush()?)
    }

    pub fn objects(&self) -> Value {
        // A join may name two columns alike, and an object would keep only one of them.
        let mut keys: Vec<String> = Vec::new();
        for (index, name) in self.columns.iter().enumerate() {
            keys.push(if keys.contains(name) { format!("{name}:{}", index + 1) } else { name.clone() });
        }
        self.rows.iter().map(|row| keys.iter().cloned().zip(row.iter().cloned()).collect::<Map<_, _>>()).collect()
    }

    fn header(&self) -> Vec<Value> {
        self.columns.iter().map(|name| name.as_str().into()).collect()
    }

    fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        [&self.header()].into_iter().chain(&self.rows).try_for_each(|row| {
            let cells: Vec<String> = row.iter().map(csv_cell).collect();
            writeln!(out, "{}", cells.join(","))
        })
    }

    fn write_aligned(&self, out: &mut impl Write) -> io::Result<()> {
        let mut lines: Vec<Vec<String>> =
            [&self.header()].into_iter().chain(&self.rows).map(|row| row.iter().map(shown).collect()).collect();
        let layout: Vec<(usize, bool)> = (0..self.columns.len())
            .map(|column| {
                let width = lines.iter().map(|line| line[column].width()).max().unwrap_or(0);
                (width, self.rows.iter().any(|row| row[column].is_number()))
            })
            .collect();
        lines.insert(1, layout.iter().map(|&(width, _)| "-".repeat(width)).collect());
        for line in lines {
            let padded = line.iter().zip(&layout).map(|(cell, &(width, numeric))| {
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                if numeric { padding + cell } else { format!("{cell}{padding}") }
            });
            writeln!(out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

/// A BLOB becomes the SQL literal that spells it.
pub fn json(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) if number.is_finite() => number.into(),
        ValueRef::Real(number) => number.to_string().into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => format!("x'{}'", bytes.iter().map(|b| format!("{b:02x}")).collect::<String>()).into(),
    }
}

/// A value as text, without JSON's quotes.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Control characters would break the line, or command the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn shown(value: &Value) -> String {
    match value.as_f64() {
        Some(number) if value.is_f64() && number != 0.0 && number.abs() < 0.0005 => format!("{number:.1e}"),
        Some(number) if value.is_f64() => format!("{number:.3}"),
        _ => printable(&plain(value)),
    }
}

fn csv_cell(value: &Value) -> String {
    let mut cell = plain(value);
    // A spreadsheet would run such text as a formula; the apostrophe is its mark for plain text.
    if value.is_string() && (cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@'])) {
        cell.insert(0, '\'');
    }
    // Some spreadsheets split at semicolons and tabs too, which could start a cell with a formula.
    if cell.contains([',', ';', '\t', '"', '\n', '\r']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}

/// `count` with its noun, as in "1 row" and "2 rows".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Fills a new file beside `path` and then renames it, so that a failure leaves the old one whole.
pub fn write_file(path: &Path, database: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let failed = || format!("cannot write {}", path.display());
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    ensure!(real != database.canonicalize()?, "{} is the database; write to another file", path.display());
    let buffered = |file: &std::fs::File| {
        let mut out = BufWriter::new(file);
        fill(&mut out)?;
        out.flush().with_context(failed)
    };
    // A device or a pipe must be written to, not replaced.
    if path.exists() && !path.is_file() {
        return buffered(&std::fs::File::create(path).with_context(failed)?);
    }
    let folder = real.parent().unwrap_or(Path::new("."));
    let draft =
        tempfile::Builder::new().make_in(folder, |name| std::fs::File::create_new(name)).with_context(failed)?;
    buffered(draft.as_file())?;
    draft.persist(&real).map(drop).map_err(io::Error::from).with_context(failed)
}
