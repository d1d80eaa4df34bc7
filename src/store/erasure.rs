//! Keeps what we delete from lingering in the file or in its write-ahead log.

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::prepared::Prepared;
use super::room::Room;
use super::snapshot::ReadLock;
use super::strays::FileSearch;
use super::{host, input_tables, quoted};
use crate::error::{Error, Result, invalid};
use crate::ids::Ids;

/// How long a checkpoint waits for readers, in milliseconds. Other writers wait meanwhile.
const PATIENCE: i64 = 250;
/// A table of no more rows is written afresh in some tens of milliseconds, so that is done where in doubt.
const REWRITTEN_ROWS: usize = 20_000;

/// Runs `work` while a PRAGMA has that value, and then gives it the usual one again.
fn with_setting<T>(
    db: &Connection,
    name: &str,
    [value, usual]: [&str; 2],
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let set = |value| host::pragma::<i64>(db, &format!("{name} = {value}"));
    let done = set(value).and_then(|_| work());
    // A setting takes effect as its statement is prepared, so a failure to run that changes nothing.
    set(usual).ok();
    done
}

/// Runs `writes` so that SQLite overwrites whatever they delete, unless the host forbids that. Any page of ours may
/// have held a user's id, who may be forgotten later.
pub fn overwriting<T>(db: &Connection, writes: impl FnOnce() -> Result<T>) -> Result<T> {
    const SETTING: &str = "main.secure_delete";
    match host::pragma(db, SETTING)? {
        Some(0) => with_setting(db, SETTING, ["ON", "OFF"], writes),
        Some(2) => with_setting(db, SETTING, ["ON", "FAST"], writes),
        _ => writes(),
    }
}

/// A part of the file that holds a stray copy of an id, and has to be written afresh.
pub enum Stray {
    FreePages,
    Table(String),
    Index(String),
    /// A table that someone has given more columns, or a trigger. Emptying that could set off anything.
    Customised(String),
}

/// The parts of our tables and of the free pages that hold a copy of one of these ids, and their size. The file can
/// tell only if it `is_current`, with nothing left in a log.
pub fn find_strays(db: &Connection, ids: &Ids, is_current: bool) -> Result<(Vec<Stray>, u64)> {
    let (_reading, mut tables) = (ReadLock::begin(db)?, Vec::new());
    for kind in input_tables::of_people(db)? {
        tables.push((kind.our_table(), input_tables::is_customised(db, kind)?));
    }
    let is_current = is_current && db.cache_flush().is_ok();
    let Some(mut search) = is_current.then(|| FileSearch::new(db, ids)).transpose()?.flatten() else {
        let mut small = Vec::new();
        for (table, _) in tables.into_iter().filter(|(_, is_customised)| !is_customised) {
            let rows = format!("SELECT count(*) FROM (SELECT 1 FROM main.{table} LIMIT {REWRITTEN_ROWS} + 1)");
            let rows = db.query_row(&rows, [], |row| row.get::<_, u32>(0))? as usize;
            small.extend((1..=REWRITTEN_ROWS).contains(&rows).then_some(Stray::Table(table)));
        }
        return Ok((small, 0));
    };
    tables.extend(search.is_telling().then(|| ("recsys_pages".into(), false)));
    let mut found = Vec::from_iter(search.in_free_pages()?.map(|bytes| (Stray::FreePages, bytes)));
    // Our index of the sessions holds no user.
    let mut trees = db.prepare(
        "SELECT type = 'index', name, rootpage FROM main.sqlite_schema
         WHERE lower(tbl_name) = ?1 AND rootpage > 0 AND name <> ?1 || '_by_session'",
    )?;
    for (table, is_customised) in tables {
        for tree in trees.query_map([table], |row| <(bool, String, u32)>::try_from(row))? {
            let (is_index, name, root) = tree?;
            let part = match (is_index, is_customised) {
                (true, _) => Stray::Index,
                (_, true) => Stray::Customised,
                _ => Stray::Table,
            };
            found.extend(search.in_tree(root as usize)?.map(|bytes| (part(name), bytes)));
        }
    }
    let bytes = found.iter().map(|(_, bytes)| bytes).sum();
    Ok((found.into_iter().map(|(part, _)| part).collect(), bytes))
}

/// Writes those parts afresh, which changes no row. Call this inside the atomic step.
pub fn clear(db: &Connection, strays: &[Stray], bytes: u64) -> Result<()> {
    // A table takes its indexes along.
    Room::measure(db)?.require_commit(2 * bytes, || Ok(2 * bytes)).map_err(|_| invalid!("the disk is too full"))?;
    strays.iter().try_for_each(|part| match part {
        Stray::FreePages => overwrite_free_pages(db),
        Stray::Table(name) => rewrite(db, name),
        Stray::Index(name) => Ok(db.execute_batch(&format!("REINDEX main.{}", quoted(name)))?),
        Stray::Customised(_) => Ok(()),
    })
}

/// Takes each into use, and deletes it again.
fn overwrite_free_pages(db: &Connection) -> Result<()> {
    const MOST_BYTES: i64 = 1 << 20;
    let page = host::pragma(db, "main.page_size")?.unwrap_or(0);
    while let Some(bytes @ 1..) = host::pragma::<i64>(db, "main.freelist_count")?.map(|free| free * page) {
        db.execute("INSERT INTO main.recsys_writes VALUES (zeroblob(?1))", [bytes.min(MOST_BYTES)])?;
    }
    Ok(db.execute_batch("DELETE FROM main.recsys_writes")?)
}

fn rewrite(db: &Connection, table: &str) -> Result<()> {
    let table = format!("main.{}", quoted(table));
    let columns = Vec::from_iter(db.prepare(&format!("SELECT * FROM {table}"))?.column_names().into_iter().map(quoted));
    let (marks, columns) = (", ?".repeat(columns.len()), columns.join(", "));
    // The plus has SQLite sort the rows. So it holds them all, on disk if need be, once it has given the first.
    let mut rows = Prepared::new(db, &format!("SELECT _rowid_, {columns} FROM {table} ORDER BY +_rowid_"))?;
    let mut insert = Prepared::new(db, &format!("INSERT INTO {table} (_rowid_, {columns}) VALUES (?{marks})"))?;
    let mut has_row = rows.step()?;
    db.execute(&format!("DELETE FROM {table}"), [])?;
    while has_row {
        insert.start(&(0..rows.width()).map(|column| rows.value(column)).collect::<Result<Vec<ValueRef>>>()?);
        insert.step()?;
        has_row = rows.step()?;
    }
    Ok(())
}

/// Empties the write-ahead log. Says where deleted bytes may be left, if anywhere, and what to do about it.
pub fn empty_the_log(db: &Connection) -> Result<Option<&'static str>> {
    Ok(match host::journal_mode(db)?.as_deref() {
        None => Some("this connection may run no PRAGMA, so deleted bytes stay in the file; run VACUUM"),
        Some("persist") => {
            Some("with journal_mode = PERSIST, deleted bytes stay in the journal; set it to TRUNCATE or DELETE")
        }
        Some("wal") if !checkpoint(db)? => Some(
            "a reader or an open transaction kept the WAL from being emptied, so it still holds the user; \
             once that has ended, call recsys_forget again in a statement of its own, which runs PRAGMA wal_checkpoint",
        ),
        Some(_) => None,
    })
}

/// Says whether the log is now empty.
fn checkpoint(db: &Connection) -> Result<bool> {
    let run = || match host::pragma(db, "main.wal_checkpoint(TRUNCATE)") {
        // SQLite refuses inside a transaction.
        Err(Error::Database { .. }) => Ok(false),
        is_busy => Ok(is_busy? == Some(0)),
    };
    match host::pragma::<i64>(db, "busy_timeout")?.filter(|&usual| usual > PATIENCE) {
        Some(usual) => with_setting(db, "busy_timeout", [&PATIENCE.to_string(), &usual.to_string()], run),
        None => run(),
    }
}
