//! Tables to the library's types and back.

mod attributes;
pub mod catalog;
mod changes;
pub mod check;
pub mod dataset;
mod doubts;
pub mod erasure;
mod events;
mod exposures;
pub mod forget;
pub mod host;
pub mod id_types;
pub mod input;
pub mod input_tables;
pub mod journal;
pub mod labels;
pub mod live;
mod marks;
mod nulls;
pub mod pages;
pub mod parsing;
mod prepared;
pub mod room;
pub mod save;
pub mod schema;
pub mod snapshot;
pub mod staging;
mod strays;
#[cfg(test)]
mod tests;
mod times;
pub mod tombstones;
pub mod values;
mod vectors;
mod views;
pub mod workers;

use rusqlite::ffi;

use crate::error::{Error, Result};

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let code = error.sqlite_error().map_or(ffi::SQLITE_ERROR, |failure| failure.extended_code);
        failure(code, error.to_string())
    }
}

/// SQLite's refusal, with what to do about those that are not obvious.
fn failure(code: i32, message: String) -> Error {
    let advice = match (code, code & 0xff) {
        (_, ffi::SQLITE_INTERRUPT) => return Error::Interrupted,
        (ffi::SQLITE_BUSY_SNAPSHOT, _) => {
            "; another connection has written since this one began to read. Read the options first, and pass them to \
             the function in a statement that reads no table, outside a transaction or after BEGIN IMMEDIATE"
        }
        (_, ffi::SQLITE_BUSY) => "; try again, or wait longer with PRAGMA busy_timeout",
        _ => "",
    };
    Error::Database { code, message: message + advice }
}

/// `None` for what is damaged or missing. It stays an error if the next try may succeed, as after an interrupt.
pub fn if_readable<T>(result: Result<T>) -> Result<Option<T>> {
    const PASSING: [i32; 3] = [ffi::SQLITE_BUSY, ffi::SQLITE_LOCKED, ffi::SQLITE_NOMEM];
    match result {
        Err(error @ Error::Interrupted) => Err(error),
        Err(error @ Error::Database { code, .. }) if PASSING.contains(&(code & 0xff)) => Err(error),
        other => Ok(other.ok()),
    }
}

/// A name as an SQL identifier.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A text as an SQL literal.
fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
