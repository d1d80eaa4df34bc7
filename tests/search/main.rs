//! Search, and the words that it rests on, through SQL on the loaded library.

mod attributes;
#[path = "../common/mod.rs"]
mod common;
mod embeddings;
mod hostile;
mod ranking;
mod results;
mod shop;
mod spacing;
mod suggestions;
mod typing;
mod updates;
mod words;

use common::{empty, summary};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rusqlite::Connection;
use serde_json::{Value, json};

const JOINING_WORDS: [&str; 14] =
    ["the", "it", "of", "to", "be", "or", "not", "who", "and", "in", "is", "with", "for", "a"];
/// Planted titles share these with many others.
const PLAIN_WORDS: [&str; 12] = ["intro", "lamp", "rust", "garden", "f", "b", "k", "2", "1", "56", "0", "street"];

fn random(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// Generated prose: a third joining words, a few plain ones, and the rest made of syllables.
fn prose(random: &mut Xoshiro256PlusPlus, length: usize) -> String {
    let word = |_| match random.random_range(0..12) {
        ..4 => JOINING_WORDS[random.random_range(0..JOINING_WORDS.len())].into(),
        4 => PLAIN_WORDS[random.random_range(0..PLAIN_WORDS.len())].into(),
        _ => {
            let rank = 2000_f64.powf(random.random()) as usize;
            [1, 20, 400]
                .map(|unit| {
                    ["z", "v", "q", "x"][rank / unit % 4].to_owned() + ["a", "o", "u", "i", "y"][rank / unit / 4 % 5]
                })
                .concat()
        }
    };
    (0..length).map(word).collect::<Vec<String>>().join(" ")
}

fn put(db: &Connection, id: &str, title: &str, text: &str) {
    db.execute("INSERT OR REPLACE INTO recsys_documents VALUES (?, ?, ?)", [id, title, text]).unwrap();
}

/// `others` generated documents, and some titles and texts whose ids are their places.
fn planted(others: usize, documents: &[(&str, &str)]) -> Connection {
    let (db, mut random) = (empty(), random(1));
    for other in 0..others {
        put(&db, &format!("other-{other}"), &prose(&mut random, 3 + other % 3), &prose(&mut random, 20 + other % 30));
    }
    documents.iter().enumerate().for_each(|(at, (title, text))| put(&db, &at.to_string(), title, text));
    db
}

/// Trains small vectors briefly, since these tests are about words.
fn train(db: &Connection, mut options: Value) -> Value {
    let quick = json!({"dimensions": 8, "epochs": 1, "threads": 1});
    options.as_object_mut().unwrap().extend(quick.as_object().unwrap().clone());
    summary(db, &format!("SELECT recsys_train('{options}')"))
}

fn trained(others: usize, documents: &[(&str, &str)]) -> Connection {
    let db = planted(others, documents);
    train(&db, json!({}));
    db
}

#[track_caller]
fn scored(db: &Connection, query: &str, rows: i64, options: Value) -> Vec<(String, f64)> {
    let mut search = db.prepare("SELECT item, score FROM recsys_search(?, ?, ?)").unwrap();
    let found = search.query_map((query, rows, options.to_string()), |row| row.try_into()).and_then(Iterator::collect);
    found.unwrap_or_else(|error| panic!("{query:.100}: {error}"))
}

#[track_caller]
fn search_with(db: &Connection, query: &str, rows: i64, options: Value) -> Vec<String> {
    scored(db, query, rows, options).into_iter().map(|row| row.0).collect()
}

#[track_caller]
fn search(db: &Connection, query: &str, rows: i64) -> Vec<String> {
    search_with(db, query, rows, json!({}))
}
