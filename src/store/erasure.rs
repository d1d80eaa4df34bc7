//! Keeps what we delete from lingering in the file or in its write-ahead log.

use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::host;
use super::input_tables::OurTable;
use crate::error::Result;

/// How long a checkpoint waits for readers, in milliseconds. Other writers wait meanwhile.
const PATIENCE: i64 = 250;
/// The most rows that are written afresh under the write lock. They take some tens of milliseconds.
const REWRITTEN_ROWS: usize = 20_000;

fn pragma(db: &Connection, pragma: &str) -> Option<i64> {
    db.query_row(&format!("PRAGMA {pragma}"), [], |row| row.get(0)).ok()
}

/// Runs `writes` so that SQLite overwrites whatever they delete, unless the host forbids that. Any page of ours may
/// have held a user's id, who may be forgotten later.
pub fn overwriting<T>(db: &Connection, writes: impl FnOnce() -> T) -> T {
    let to_restore = pragma(db, "main.secure_delete")
        .and_then(|mode| ["OFF", "", "FAST"].get(mode as usize))
        .filter(|mode| !mode.is_empty());
    to_restore.map(|_| pragma(db, "main.secure_delete = ON"));
    let done = writes();
    to_restore.map(|mode| pragma(db, &format!("main.secure_delete = {mode}")));
    done
}

/// Writes a small table afresh. As a program without `secure_delete` adds rows, SQLite moves others about and leaves
/// copies in the unused room of its pages, which no DELETE reaches.
pub fn rewrite(db: &Connection, table: &OurTable) -> Result<()> {
    let name = table.name;
    let is_large = db.prepare(&format!("SELECT 1 FROM main.{name} LIMIT 1 OFFSET {REWRITTEN_ROWS}"))?.exists([])?;
    if is_large || table.is_customised(db)? {
        return Ok(());
    }
    let (columns, width) = (table.columns.join(", "), 1 + table.columns.len());
    let rows: Option<Vec<Vec<Value>>> = db
        .prepare(&format!("SELECT _rowid_, {columns} FROM main.{name} ORDER BY 1"))?
        .query_map([], |row| Ok((0..width).map(|at| row.get(at).ok()).collect()))?
        .collect::<rusqlite::Result<_>>()?;
    // Text that is not UTF-8 could not be put back as it was.
    let Some(rows) = rows else { return Ok(()) };
    db.execute(&format!("DELETE FROM main.{name}"), [])?;
    let marks = vec!["?"; width].join(", ");
    let mut insert = db.prepare(&format!("INSERT INTO main.{name} (_rowid_, {columns}) VALUES ({marks})"))?;
    Ok(rows.iter().try_for_each(|row| insert.execute(params_from_iter(row)).map(drop))?)
}

/// Empties the write-ahead log. Says where deleted bytes may be left, if anywhere, and what to do about it.
pub fn empty_the_log(db: &Connection) -> Option<&'static str> {
    let Some(mode) = host::journal_mode(db) else {
        return Some("this connection may run no PRAGMA, so deleted bytes stay in the file; run VACUUM");
    };
    if mode == "persist" {
        return Some("with journal_mode = PERSIST, deleted bytes stay in the journal; set it to TRUNCATE or DELETE");
    }
    if mode != "wal" {
        return None;
    }
    let to_restore = pragma(db, "busy_timeout").filter(|&timeout| timeout > PATIENCE);
    to_restore.map(|_| pragma(db, &format!("busy_timeout = {PATIENCE}")));
    let is_busy = pragma(db, "main.wal_checkpoint(TRUNCATE)");
    to_restore.map(|timeout| pragma(db, &format!("busy_timeout = {timeout}")));
    (is_busy != Some(0)).then_some(
        "a reader or an open transaction kept the WAL from being emptied, so it still holds the user; \
         run PRAGMA wal_checkpoint(TRUNCATE) once that has ended",
    )
}
