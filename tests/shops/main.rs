//! Shops and news sites: events, time, list options and each signal, through SQL on the loaded library.

mod clocks;
#[path = "../common/mod.rs"]
mod common;
mod damage;
mod effort;
mod evaluate;
mod events;
mod list_options;
mod meaning;
mod merchandising;
mod newcomers;
mod news;
mod pages;
mod related;
mod signals;

use rusqlite::Connection;

/// The rank, the id and the score of each row of a list.
#[track_caller]
fn scored(db: &Connection, call: &str) -> Vec<(i64, String, f64)> {
    let rows = db
        .prepare(&format!("SELECT * FROM {call}"))
        .and_then(|mut rows| rows.query_map([], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?.collect());
    rows.unwrap_or_else(|error| panic!("{call}: {error}"))
}

#[track_caller]
fn ids(db: &Connection, call: &str) -> Vec<String> {
    scored(db, call).into_iter().map(|row| row.1).collect()
}

fn customer(number: u32) -> String {
    format!("customer-{number:03}")
}
