//! Keeps what we delete from lingering in the file or in its write-ahead log.

use rusqlite::Connection;

use super::host;

/// How long a checkpoint waits for readers, in milliseconds. Other writers wait meanwhile.
const PATIENCE: i64 = 250;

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
