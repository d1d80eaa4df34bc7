//! Rows as an aligned table, JSON or CSV, and files that are written whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use rusqlite::types::ValueRef;
use rusqlite::{Params, Row, Statement};
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::permissions;

#[derive(Args, Clone, Copy, Default)]
#[group(multiple = false)]
pub struct Format {
    /// Print a JSON array of objects
    #[arg(long)]
    pub json: bool,
    /// Print CSV with a header
    #[arg(long)]
    pub csv: bool,
}

pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

type Rows<'a> = dyn Iterator<Item = rusqlite::Result<Vec<Value>>> + 'a;

/// The statement's column names, and its rows as they come, with each value as `spell` has it.
pub fn stream<'a>(
    statement: &'a mut Statement,
    parameters: impl Params,
    spell: fn(ValueRef) -> Value,
) -> Result<(Vec<String>, Box<Rows<'a>>)> {
    let columns: Vec<String> = statement.column_names().into_iter().map(String::from).collect();
    let width = columns.len();
    let values = move |row: &Row| (0..width).map(|column| row.get_ref(column).map(spell)).collect();
    Ok((columns, Box::new(statement.query_map(parameters, values)?)))
}

/// Writes CSV and JSON a row at a time. Only an aligned table has to see all rows first.
pub fn print(columns: &[String], rows: &mut Rows, format: Format) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    // Most failures come with the first row, and should then leave no header behind.
    let rows = rows.next().transpose()?.map(Ok).into_iter().chain(rows);
    if format.json {
        let keys = keys(columns);
        write!(out, "[")?;
        for (index, row) in rows.enumerate() {
            write!(out, "{}{}", if index == 0 { "" } else { "," }, object(&keys, row?))?;
        }
        writeln!(out, "]")?;
    } else if format.csv {
        for row in [Ok(header(columns))].into_iter().chain(rows) {
            writeln!(out, "{}", row?.iter().map(csv_cell).collect::<Vec<_>>().join(","))?;
        }
    } else {
        Table { columns: columns.to_vec(), rows: rows.collect::<Result<_, _>>()? }.write_aligned(&mut out)?;
    }
    Ok(out.flush()?)
}

fn header(columns: &[String]) -> Vec<Value> {
    columns.iter().map(|name| name.as_str().into()).collect()
}

/// A join may name two columns alike, and an object would keep only one of them.
fn keys(columns: &[String]) -> Vec<String> {
    let mut keys: Vec<String> = Vec::new();
    for (index, name) in columns.iter().enumerate() {
        keys.push(if keys.contains(name) { format!("{name}:{}", index + 1) } else { name.clone() });
    }
    keys
}

fn object(keys: &[String], row: Vec<Value>) -> Value {
    keys.iter().cloned().zip(row).collect()
}

impl Table {
    pub fn query(statement: &mut Statement, parameters: impl Params) -> Result<Self> {
        let (columns, rows) = stream(statement, parameters, json)?;
        Ok(Self { columns, rows: rows.collect::<Result<_, _>>()? })
    }

    pub fn print(self, format: Format) -> Result<()> {
        print(&self.columns, &mut self.rows.into_iter().map(Ok), format)
    }

    pub fn remove_column(&mut self, name: &str) {
        if let Some(column) = self.columns.iter().position(|own| own == name) {
            self.columns.remove(column);
            self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
        }
    }

    pub fn objects(self) -> Value {
        let keys = keys(&self.columns);
        self.rows.into_iter().map(|row| object(&keys, row)).collect()
    }

    fn write_aligned(&self, out: &mut impl Write) -> io::Result<()> {
        let mut lines: Vec<Vec<String>> =
            [&header(&self.columns)].into_iter().chain(&self.rows).map(|row| row.iter().map(shown).collect()).collect();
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

/// A BLOB id becomes its `hex()`, which the library takes for the same id.
pub fn json(value: ValueRef) -> Value {
    match value.as_blob().map(<[u8; 16]>::try_from) {
        Ok(Ok(id)) => format!("{:032X}", u128::from_be_bytes(id)).into(),
        _ => literal(value),
    }
}

/// A BLOB becomes the SQL literal that spells it.
pub fn literal(value: ValueRef) -> Value {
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

/// Whether a spreadsheet would run this text as a formula.
pub fn starts_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

fn csv_cell(value: &Value) -> String {
    let mut cell = plain(value);
    // The apostrophe is a spreadsheet's mark for plain text.
    if value.is_string() && starts_formula(&cell) {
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
    let draft = permissions::replacement(&real);
    let cause = |error: io::Error| permissions::folder_obstacle(path).map_or(error.into(), |cause| anyhow!(cause));
    let draft = draft.map_err(cause).with_context(failed)?;
    buffered(draft.as_file())?;
    draft.persist(&real).map(drop).map_err(io::Error::from).with_context(failed)
}
