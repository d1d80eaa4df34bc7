//! A prepared statement that does not borrow its connection, so that a cursor or a statement can own it.

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};

use super::failure;
use crate::error::{Error, Result};

/// SQLite keeps a connection open while it has statements, so both pointers stay valid until this is dropped.
/// Raw pointers also keep it on the thread that SQLite calls us on.
pub struct Prepared {
    db: *mut ffi::sqlite3,
    statement: *mut ffi::sqlite3_stmt,
}

impl Prepared {
    pub fn new(db: &Connection, sql: &str) -> Result<Self> {
        // SAFETY: the handle is open while `db` is borrowed, and the text is passed with its length.
        unsafe {
            let mut prepared = Self { db: db.handle(), statement: null_mut() };
            match ffi::sqlite3_prepare_v2(
                prepared.db,
                sql.as_ptr().cast(),
                sql.len() as c_int,
                &mut prepared.statement,
                null_mut(),
            ) {
                ffi::SQLITE_OK => Ok(prepared),
                _ => Err(prepared.error()),
            }
        }
    }

    /// Starts the statement afresh, with these parameters.
    pub fn start(&mut self, parameters: &[ValueRef]) {
        self.finish();
        for (&value, place) in parameters.iter().zip(1..) {
            // SAFETY: the statement is valid and reset, and SQLite copies the bytes, whose length comes with them. A
            // place out of range only gives an error code.
            unsafe {
                let (statement, copy) = (self.statement, ffi::SQLITE_TRANSIENT());
                match value {
                    ValueRef::Null => ffi::sqlite3_bind_null(statement, place),
                    ValueRef::Integer(number) => ffi::sqlite3_bind_int64(statement, place, number),
                    ValueRef::Real(number) => ffi::sqlite3_bind_double(statement, place, number),
                    ValueRef::Text(text) => {
                        ffi::sqlite3_bind_text(statement, place, text.as_ptr().cast(), text.len() as c_int, copy)
                    }
                    ValueRef::Blob(bytes) => {
                        ffi::sqlite3_bind_blob(statement, place, bytes.as_ptr().cast(), bytes.len() as c_int, copy)
                    }
                }
            };
        }
    }

    /// Ends the statement's reading.
    pub fn finish(&mut self) {
        // SAFETY: the statement is valid.
        unsafe { ffi::sqlite3_reset(self.statement) };
    }

    /// Whether there is another row.
    pub fn step(&mut self) -> Result<bool> {
        // SAFETY: the statement is valid.
        match unsafe { ffi::sqlite3_step(self.statement) } {
            ffi::SQLITE_ROW => Ok(true),
            ffi::SQLITE_DONE => Ok(false),
            _ => Err(self.error()),
        }
    }

    /// The number of its columns.
    pub fn width(&self) -> usize {
        // SAFETY: the statement is valid.
        unsafe { ffi::sqlite3_column_count(self.statement) as usize }
    }

    /// A column of the current row.
    #[inline]
    pub fn value(&self, column: usize) -> Result<ValueRef<'_>> {
        // SAFETY: the statement is valid, and a column out of range reads as NULL. The bytes stay as they are
        // until the next step or reset, both of which need `&mut self`. The connection's mutex, which reading
        // a column as a value requires, is held all through the call into us that this runs in.
        unsafe { super::values::borrow(ffi::sqlite3_column_value(self.statement, column as c_int)) }
    }

    fn error(&self) -> Error {
        // SAFETY: the handle is open, and the message is copied before any other call on it.
        unsafe {
            failure(
                ffi::sqlite3_extended_errcode(self.db),
                CStr::from_ptr(ffi::sqlite3_errmsg(self.db)).to_string_lossy().into(),
            )
        }
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        // SAFETY: the statement is ours, or null, which is allowed.
        unsafe { ffi::sqlite3_finalize(self.statement) };
    }
}
