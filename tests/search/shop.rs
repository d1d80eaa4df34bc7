//! A small shop, and short ways to ask its search box.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::common::{column, empty, one};
use crate::{put, search_with, train};

/// Forty-eight plain goods and these titles, each of which is its own id.
pub fn stocked(titles: &[&str]) -> Connection {
    let db = empty();
    for colour in ["Red", "Blue", "Green", "Black", "White", "Grey"] {
        for thing in ["kettle", "towel", "lantern", "cushion", "backpack", "notebook", "blanket", "umbrella"] {
            put(&db, &format!("{colour} {thing}"), &format!("{colour} {thing}"), "");
        }
    }
    titles.iter().for_each(|title| put(&db, title, title, ""));
    db
}

pub fn opened(titles: &[&str]) -> Connection {
    let db = stocked(titles);
    train(&db, json!({}));
    db
}

pub fn describe(db: &Connection, item: &str, name: &str, value: &str) {
    db.execute("INSERT INTO recsys_attributes VALUES (?, ?, ?)", [item, name, value]).unwrap();
}

pub fn sell(db: &Connection, item: &str, customers: usize) {
    for customer in 0..customers {
        db.execute("INSERT INTO recsys_events (user, item) VALUES (?, ?)", (customer as i64, item)).unwrap();
    }
}

pub fn update(db: &Connection) {
    one::<String>(db, "SELECT recsys_update()");
}

/// All rows, in the order of their ids.
#[track_caller]
pub fn all_with(db: &Connection, query: &str, options: Value) -> Vec<String> {
    let mut found = search_with(db, query, 100_000, options);
    found.sort();
    found
}

#[track_caller]
pub fn all(db: &Connection, query: &str) -> Vec<String> {
    all_with(db, query, json!({}))
}

#[track_caller]
pub fn with_every_word(db: &Connection, query: &str) -> Vec<String> {
    all_with(db, query, json!({"every_word": true}))
}

/// `None` if there are no rows.
#[track_caller]
pub fn searched_for(db: &Connection, query: &str) -> Option<String> {
    column(db, &format!("SELECT searched_for FROM recsys_search('{query}', 1)")).pop()
}

#[track_caller]
pub fn suggestions(db: &Connection, typed: &str) -> Vec<String> {
    column(db, &format!("SELECT phrase FROM recsys_suggest('{typed}')"))
}

/// Each title is first for each of its queries.
#[track_caller]
pub fn assert_finds(db: &Connection, wanted: &[(&str, &[&str])]) {
    for (title, queries) in wanted {
        for query in *queries {
            assert_eq!(crate::search(db, query, 1), [*title], "{query}");
            assert!(with_every_word(db, query).contains(&title.to_string()), "{query}, with every word");
        }
    }
}
