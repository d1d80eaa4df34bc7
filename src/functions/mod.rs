//! The SQL surface.

mod arguments;
mod atomic;
mod boundary;
mod direct;
mod draft;
mod evaluate;
mod experiment;
mod explain;
mod forget;
mod id_columns;
mod labels;
mod lookup;
mod plan;
mod readers;
mod runner;
mod score;
mod search;
mod sql_tokens;
mod steps;
mod summary;
mod table;
mod tables;
#[cfg(test)]
mod tests;
mod train;
mod update;
mod writers;

use std::sync::Arc;

use rusqlite::Connection;

pub use self::lookup::VtabIn;
use crate::store::snapshot::Cache;

pub fn register(db: &Connection, vtab_in: Option<VtabIn>) -> rusqlite::Result<()> {
    let cache = Arc::new(Cache::default());
    for function in readers::ALL.iter().chain(writers::ALL).chain([&atomic::INNER]) {
        boundary::register(db, function, &cache)?;
    }
    tables::ALL.iter().try_for_each(|definition| table::register(db, definition, &cache, vtab_in))
}
