//! Reads the database while SQLite is in the middle of parsing one of the caller's statements.
//!
//! If another connection has changed the schema, our first query has SQLite load it again. Older versions then free
//! tables and triggers that the parser still holds, and newer ones fail the query.

use rusqlite::{Connection, OpenFlags};

use super::host;
use super::prepared::Prepared;
use crate::error::Result;

/// Runs `read` on `db` if its schema is current, and otherwise on a connection of its own to the same file.
pub fn read<T>(db: &Connection, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
    // While this statement has a row, nobody can change the schema that the connection sees.
    let mut pragma = host::if_allowed(db.prepare("PRAGMA main.schema_version"))?;
    let mut rows = pragma.as_mut().map(|statement| statement.query([])).transpose()?;
    let row = rows.as_mut().map(|rows| rows.next()).transpose()?.flatten();
    let on_disk: Option<i64> = row.map(|row| row.get(0)).transpose()?;
    match db.path().filter(|path| !path.is_empty()) {
        Some(path) if on_disk.is_none() || on_disk != loaded_version(db)? => {
            read(&Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?)
        }
        _ => read(db),
    }
}

/// The version of the schema that the connection has loaded. Only the program of a query tells it.
fn loaded_version(db: &Connection) -> Result<Option<i64>> {
    let mut program = Prepared::new(db, "EXPLAIN SELECT 1 FROM main.sqlite_schema")?;
    while program.step()? {
        if program.value(1)? == "Transaction".into() {
            return Ok(program.value(4)?.as_i64().ok());
        }
    }
    Ok(None)
}
