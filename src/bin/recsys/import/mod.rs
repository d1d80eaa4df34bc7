//! `recsys import`: files to the four input tables, all or nothing.
//!
//! A reader (`delimited`, `json_lines` or `pages`) turns a file into rows of text, `sink` checks each field,
//! and `writer` adds what the table does not have yet.

mod cells;
mod columns;
mod delimited;
mod front_matter;
mod json_lines;
mod kind;
mod lines;
mod markup;
mod movielens;
mod pages;
mod sink;
mod times;
mod values;
mod writer;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, bail};
use encoding_rs::Encoding;
use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::arguments::Import;
use crate::database::{self, Access};
use crate::failure::{self, Failure};
use crate::progress;
pub use kind::Kind;
use lines::Lines;
use sink::Sink;
pub use times::Dates;
use writer::{Counts, Writer};

/// What the user has said about the files.
struct Reading<'a> {
    kind: Kind,
    columns: &'a [(String, String)],
    header: &'a [String],
    encoding: Option<&'static Encoding>,
    dates: Option<Dates>,
    replace: bool,
}

pub fn run(arguments: &Import) -> Result<()> {
    let &Import { ref database, kind, ref columns, ref header, encoding, dates, replace, .. } = arguments;
    if let Some((unknown, _)) = columns.iter().find(|(name, _)| kind.fields().iter().all(|field| field.name != name)) {
        bail!(Failure::Usage(format!("{} have no field {unknown:?}; choose from {}", kind.name(), kind.field_names())));
    }
    let reading = Reading { kind, columns, header, encoding, dates, replace };
    let is_new = !database.exists();
    let imported = transaction(&database::open(database, Access::Create)?, &reading, |sink| {
        arguments.paths.iter().try_for_each(|path| read_path(&reading, path, sink)).map_err(blame_input)
    });
    if imported.is_err() && is_new && fs::metadata(database).is_ok_and(|file| file.len() == 0) {
        let _ = fs::remove_file(database);
    }
    let counts = imported?;
    let Counts { added, changed, unchanged, skipped } = counts;
    let line = if arguments.json {
        serde_json::to_string(&counts)?
    } else {
        let others = [(changed, "changed"), (unchanged, "already there"), (skipped, "skipped")];
        let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
        format!("{}: {added} added{}", kind.name(), others.collect::<String>())
    };
    Ok(writeln!(io::stdout(), "{line}")?)
}

/// Imports CSV that is in memory, and gives the number of rows added.
pub fn text(db: &Connection, kind: Kind, csv: &str) -> Result<u64> {
    let reading = Reading { kind, columns: &[], header: &[], encoding: None, dates: None, replace: false };
    let lines = Lines::new(csv.as_bytes(), Path::new(""), None);
    Ok(transaction(db, &reading, |sink| sink.file(kind.name(), |sink| delimited::read(&reading, "", lines, sink)))?
        .added)
}

fn transaction(db: &Connection, reading: &Reading, read: impl FnOnce(&mut Sink) -> Result<()>) -> Result<Counts> {
    let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    db.query_row("SELECT recsys_init()", [], |_| Ok(()))?;
    let removed =
        if reading.replace { db.execute(&format!("DELETE FROM recsys_{}", reading.kind.name()), [])? } else { 0 };
    let mut sink = Sink::new(Writer::new(db, reading.kind)?, reading.kind, reading.dates);
    read(&mut sink)?;
    // Most likely a failed export, which must not cost the user a table.
    if removed > 0 && sink.writer.counts.added == 0 {
        bail!(Failure::Input("there are no rows to replace the table with; nothing was changed".into()));
    }
    database::check_interrupt()?;
    transaction.commit()?;
    sink.notes.iter().for_each(|note| failure::note(note));
    Ok(sink.writer.counts)
}

fn blame_input(error: anyhow::Error) -> anyhow::Error {
    if error.is::<rusqlite::Error>() { error } else { Failure::Input(failure::message(&error)).into() }
}

/// The file's name in lower case, without `.gz`.
fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).into()
}

fn extension(path: &Path) -> String {
    plain_name(path).rsplit_once('.').map_or("", |(_, extension)| extension).into()
}

fn read_path(reading: &Reading, path: &Path, sink: &mut Sink) -> Result<()> {
    let extension = extension(path);
    // Spreadsheets save tables as .txt, so that is a page only inside a folder.
    if path.is_dir() || extension != "txt" && pages::markup_of(&extension).is_some() {
        return pages::read(reading, path, sink);
    }
    if path == Path::new("-") {
        return sink.file("standard input", |sink| read_rows(reading, path, io::stdin(), sink));
    }
    sink.file(&path.display().to_string(), |sink| {
        match extension.as_str() {
            "xlsx" | "xls" | "ods" | "numbers" | "parquet" => bail!("save this as CSV, and import that"),
            "zip" | "tar" | "tgz" | "7z" | "bz2" | "xz" | "zst" => bail!("unpack this, and import what it holds"),
            _ => {}
        }
        let file = File::open(path)?;
        let bar = progress::bar(format!("Reading {}", path.display()), file.metadata()?.len());
        read_rows(reading, path, bar.wrap_read(file), sink)
    })
}

fn read_rows(reading: &Reading, path: &Path, bytes: impl io::Read, sink: &mut Sink) -> Result<()> {
    let mut lines = Lines::new(bytes, path, reading.encoding);
    let first = lines.peek(10)?.map(|line| line.trim()).find(|line| !line.is_empty()).unwrap_or_default();
    if first.starts_with("{\"") || ["json", "jsonl", "ndjson"].contains(&extension(path).as_str()) {
        json_lines::read(reading, lines, sink)
    } else {
        delimited::read(reading, &plain_name(path), lines, sink)
    }
}
