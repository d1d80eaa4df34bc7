//! `recsys import`: files to the input tables, all or nothing.
//!
//! A reader in `rows` or `site` turns a file into rows of text, `sink` checks each field, `stage` holds the rows
//! aside, and `merge` makes the `changes` that they call for. Only `documents` go straight to their table.

mod changes;
mod clock;
mod documents;
mod kind;
mod lines;
mod markup;
mod merge;
mod options;
mod quantities;
mod rows;
mod sink;
mod site;
mod stage;
mod values;

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::database::{self, Access};
use crate::failure::{self, Failure};
use crate::interrupt;
pub use kind::InputKind;
use merge::Counts;
use options::Flags;
pub use options::{Import, pair};
use sink::Sink;
use site::Site;

pub fn run(arguments: &Import) -> Result<()> {
    let Import { database, flags, paths, .. } = arguments;
    check_flags(flags)?;
    // The files add up, so one that two patterns match must not count twice.
    let mut met = HashSet::new();
    let is_first = |path: &&PathBuf| met.insert(path.canonicalize().unwrap_or_else(|_| path.to_path_buf()));
    let paths: Vec<PathBuf> = paths.iter().filter(is_first).cloned().collect();
    let is_new = !database.exists();
    let imported = import_paths(&database::open(database, Access::Create)?, flags, &paths);
    if imported.is_err() && is_new && fs::metadata(database).is_ok_and(|file| file.len() == 0) {
        let _ = fs::remove_file(database);
    }
    let counts = imported?;
    let Counts { added, changed, removed, unchanged, skipped } = counts;
    let line = if arguments.json {
        serde_json::to_string(&counts)?
    } else {
        let others = [(changed, "changed"), (removed, "removed"), (unchanged, "already there"), (skipped, "skipped")];
        let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
        format!("{}: {added} added{}", flags.kind.name(), others.collect::<String>())
    };
    Ok(writeln!(io::stdout(), "{line}")?)
}

fn check_flags(flags: &Flags) -> Result<()> {
    let kind = flags.kind;
    if let Some((unknown, _)) =
        flags.columns.iter().find(|(name, _)| kind.position(name).is_none() && name != kind::STATUS)
    {
        bail!(Failure::Usage(format!("{} have no field {unknown:?}; choose from {}", kind.name(), kind.field_names())));
    }
    if flags.event_kind.is_some() && kind != InputKind::Events {
        bail!(Failure::Usage("--kind is for events".into()));
    }
    if flags.append && !kind.is_log() {
        bail!(Failure::Usage("--append is for events, sessions and ratings".into()));
    }
    Ok(())
}

fn import_paths(db: &Connection, flags: &Flags, paths: &[PathBuf]) -> Result<Counts> {
    let transaction = begin(db)?;
    let sites = paths.iter().map(|path| Site::find(db, flags, path));
    let sites: Vec<Option<Site>> = sites.collect::<Result<_>>().map_err(blame_input)?;
    fill(transaction, flags, |sink| {
        let read = |(path, site): (&PathBuf, Option<Site>)| match site {
            Some(site) => site.read(sink),
            None => rows::read(path, sink),
        };
        paths.iter().zip(sites).try_for_each(read).map_err(blame_input)
    })
}

/// Imports CSV that is in memory, and gives the number of rows added.
pub fn text(db: &Connection, kind: InputKind, csv: &str) -> Result<u64> {
    let read = |sink: &mut Sink| sink.file(kind.name(), |sink| rows::read_text(csv.as_bytes(), Path::new(""), sink));
    Ok(fill(begin(db)?, &Flags { kind, ..Flags::default() }, read)?.added)
}

fn begin(db: &Connection) -> Result<Transaction<'_>> {
    let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    db.query_row("SELECT recsys_init()", [], |_| Ok(()))?;
    Ok(transaction)
}

fn fill(transaction: Transaction, flags: &Flags, read: impl FnOnce(&mut Sink) -> Result<()>) -> Result<Counts> {
    let emptied = flags.replace && transaction.execute(&format!("DELETE FROM {}", flags.kind.table()), [])? > 0;
    let mut sink = Sink::new(&transaction, flags)?;
    read(&mut sink)?;
    let (counts, notes) = sink.finish()?;
    // Most likely a failed export, which must not cost the user a table.
    if emptied && counts.added == 0 {
        bail!(Failure::Input("there are no rows to replace the table with; nothing was changed".into()));
    }
    interrupt::check()?;
    transaction.commit()?;
    notes.iter().for_each(|note| failure::note(note));
    Ok(counts)
}

fn blame_input(error: anyhow::Error) -> anyhow::Error {
    if error.is::<rusqlite::Error>() { error } else { Failure::Input(failure::message(&error)).into() }
}
