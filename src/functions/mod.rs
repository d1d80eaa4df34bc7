//! The SQL surface.

mod arguments;
mod atomic;
mod boundary;
mod direct;
mod draft;
mod evaluate;
mod experiment;
mod id_columns;
mod labels;
mod plan;
mod present;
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

use crate::store::snapshot::Cache;

pub fn register(db: &Connection) -> rusqlite::Result<()> {
    let cache = Arc::new(Cache::default());
    for function in readers::ALL.iter().chain(writers::ALL).chain([&atomic::INNER]) {
        boundary::register(db, function, &cache)?;
    }
    tables::ALL.iter().try_for_each(|definition| table::register(db, definition, &cache))
}
