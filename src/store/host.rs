//! Facts about the caller's connection. A host's authorizer may forbid every PRAGMA, so nothing may depend on one.

use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, ffi};

use crate::error::{Result, invalid};

/// The statements that have started and not ended, the caller's among them: each one's text, and whether it writes.
pub fn running_statements(db: &Connection) -> Vec<(Vec<u8>, bool)> {
    // SAFETY: the handle is open, and its mutex is held all through the call into us, so the statements that
    // SQLite lists and their texts stay valid.
    unsafe {
        let after = |statement| Some(ffi::sqlite3_next_stmt(db.handle(), statement)).filter(|next| !next.is_null());
        let text = |sql: *const c_char| if sql.is_null() { Vec::new() } else { CStr::from_ptr(sql).to_bytes().into() };
        std::iter::successors(after(null_mut()), |&statement| after(statement))
            .filter(|&statement| ffi::sqlite3_stmt_busy(statement) != 0)
            .map(|statement| (text(ffi::sqlite3_sql(statement)), ffi::sqlite3_stmt_readonly(statement) == 0))
            .collect()
    }
}

/// The names of the connection's databases; `None` if the host forbids asking.
pub fn schemas(db: &Connection) -> Result<Option<Vec<String>>> {
    let list = || db.prepare("PRAGMA database_list")?.query_map([], |row| row.get(1))?.collect();
    Ok(if_allowed(list())?.filter(|names: &Vec<String>| !names.is_empty()))
}

/// `None` for what the host's authorizer has denied. A PRAGMA that it ignores gives no rows instead.
pub fn if_allowed<T>(result: rusqlite::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.sqlite_error_code() == Some(ffi::ErrorCode::AuthorizationForStatementDenied) => Ok(None),
        other => Ok(Some(other?)),
    }
}

/// What a PRAGMA answers; `None` where the host forbids asking.
pub fn pragma<T: FromSql>(db: &Connection, pragma: &str) -> Result<Option<T>> {
    Ok(if_allowed(db.query_row(&format!("PRAGMA {pragma}"), [], |row| row.get(0)).optional())?.flatten())
}

/// The sizes of a database's file and of its write-ahead log. Pages that are only in memory are in neither.
pub fn file_sizes(db: &Connection, schema: &str) -> Result<[u64; 2]> {
    let name = CString::new(schema).map_err(|_| invalid!("a database's name cannot hold a NUL"))?;
    let file_bytes = |which| -> Result<u64> {
        let (mut file, mut bytes) = (null_mut::<ffi::sqlite3_file>(), 0);
        // SAFETY: the handle is open and its mutex is held. Both requests store a pointer to a file of the
        // connection's, or leave it null. A file that is not open, as for a database in memory, has no methods.
        let code = unsafe {
            ffi::sqlite3_file_control(db.handle(), name.as_ptr(), which, (&raw mut file).cast());
            let size = file.as_ref().and_then(|file| file.pMethods.as_ref()?.xFileSize);
            size.map_or(ffi::SQLITE_OK, |size| size(file, &mut bytes))
        };
        match code {
            ffi::SQLITE_OK => Ok(bytes.max(0) as u64),
            _ => Err(super::failure(code, "cannot read the size of the database".into())),
        }
    };
    Ok([file_bytes(ffi::SQLITE_FCNTL_FILE_POINTER)?, file_bytes(ffi::SQLITE_FCNTL_JOURNAL_POINTER)?])
}

/// Fills `bytes` from the main database's file, and says whether it could. It goes through SQLite's own handle, since
/// closing another would drop the process's locks on the file.
pub fn read_file(db: &Connection, offset: i64, bytes: &mut [u8]) -> bool {
    let mut file = null_mut::<ffi::sqlite3_file>();
    // SAFETY: as in `file_sizes`. The method writes no more than the length that it is given.
    unsafe {
        ffi::sqlite3_file_control(
            db.handle(),
            c"main".as_ptr(),
            ffi::SQLITE_FCNTL_FILE_POINTER,
            (&raw mut file).cast(),
        );
        let read = file.as_ref().and_then(|file| file.pMethods.as_ref()?.xRead);
        read.is_some_and(|read| read(file, bytes.as_mut_ptr().cast(), bytes.len() as i32, offset) == ffi::SQLITE_OK)
    }
}

/// The state of the connection's transaction on its main database, as one of `SQLITE_TXN_*`.
pub fn transaction_state(db: &Connection) -> i32 {
    // SAFETY: the handle is open, and the name ends in a NUL.
    unsafe { ffi::sqlite3_txn_state(db.handle(), c"main".as_ptr()) }
}

/// `None` where the host forbids asking.
pub fn journal_mode(db: &Connection) -> Result<Option<String>> {
    pragma(db, "main.journal_mode")
}

pub fn is_in_wal_mode(db: &Connection) -> Result<bool> {
    Ok(journal_mode(db)?.is_some_and(|mode| mode == "wal"))
}

/// A number that changes when the connection notices a write to its main database.
pub fn data_version(db: &Connection) -> u32 {
    let mut version = 0_u32;
    // SAFETY: the handle is open and its mutex is held, and this request stores an unsigned int.
    unsafe {
        ffi::sqlite3_file_control(
            db.handle(),
            c"main".as_ptr(),
            ffi::SQLITE_FCNTL_DATA_VERSION,
            (&raw mut version).cast(),
        )
    };
    version
}

/// Whether a statement is reading, as in `SELECT recsys_train(options) FROM jobs`, in such a way that a write by
/// another connection would have ours refused.
pub fn is_fragile(db: &Connection) -> Result<bool> {
    Ok(db.is_autocommit() && transaction_state(db) == ffi::SQLITE_TXN_READ && is_in_wal_mode(db)?)
}

/// Fails if another connection has written since this one began to read, so that this one can no longer write. Only
/// for a connection in autocommit mode, where the lock that this takes is let go at once.
pub fn require_fresh_snapshot(db: &Connection) -> Result<()> {
    match db.execute("DELETE FROM main.recsys_writes WHERE 0", []) {
        Err(error) if error.sqlite_error().is_some_and(|error| error.extended_code == ffi::SQLITE_BUSY) => Ok(()),
        other => Ok(other.map(drop)?),
    }
}
