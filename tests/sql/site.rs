//! A small generated site with planted structure. Item `i` and user `i` both belong to topic `i % TOPICS`.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rusqlite::{Connection, params};

use crate::common::{column, empty, summary};

pub const TOPICS: i64 = 6;
pub const ITEMS: i64 = 240;
pub const USERS: i64 = 120;

pub fn random(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// Words such as `t2w7` belong to topic 2, and those such as `any7` to none.
pub fn text(topic: i64, seed: u64) -> String {
    let mut random = random(seed);
    let mut word = || match random.random_bool(0.5) {
        true => format!("t{topic}w{}", random.random_range(0..30)),
        false => format!("any{}", random.random_range(0..100)),
    };
    (0..40).map(|_| word()).collect::<Vec<_>>().join(" ")
}

pub fn put_document(db: &Connection, item: i64, topic: i64) {
    db.execute("INSERT OR REPLACE INTO recsys_documents VALUES (?, NULL, ?)", params![item, text(topic, item as u64)])
        .unwrap();
}

pub fn add_documents(db: &Connection, count: i64) {
    (0..count).for_each(|item| put_document(db, item, item % TOPICS));
}

/// Users give 4 or 5 to their own topic, and 1 or 2 to the others.
pub fn add_ratings(db: &Connection) {
    let mut random = random(1);
    for at in 0..USERS * 30 {
        let (user, own) = (at % USERS, random.random_bool(0.6));
        let item = random.random_range(0..ITEMS / TOPICS) * TOPICS
            + if own { user } else { user + random.random_range(1..TOPICS) } % TOPICS;
        let rating = random.random_range(1..3) + if own { 3 } else { 0 };
        db.execute("INSERT INTO recsys_ratings VALUES (?, ?, ?, ?)", [user, item, rating, at]).unwrap();
    }
}

/// A visit walks along one topic: after item `i` comes `i + TOPICS`.
pub fn add_sessions(db: &Connection, with_users: bool) {
    let mut random = random(2);
    for session in 0..600 {
        let (user, start) = (session % USERS, random.random_range(0..ITEMS / TOPICS));
        for step in 0..5 {
            let item = ((start + step) * TOPICS + user % TOPICS) % ITEMS;
            let row = params![session, item, 10_000 + session * 5 + step, with_users.then_some(user)];
            db.execute("INSERT INTO recsys_sessions VALUES (?, ?, ?, ?)", row).unwrap();
        }
    }
}

pub fn filled() -> Connection {
    let db = empty();
    add_documents(&db, ITEMS);
    add_ratings(&db);
    add_sessions(&db, true);
    db
}

pub fn train(db: &Connection) -> serde_json::Value {
    summary(db, r#"SELECT recsys_train('{"dimensions": 24, "epochs": 15, "threads": 1}')"#)
}

pub fn trained() -> Connection {
    let db = filled();
    train(&db);
    db
}

/// The items of a call such as `recsys_similar(3, 10)`.
pub fn items(db: &Connection, call: &str) -> Vec<i64> {
    column(db, &format!("SELECT CAST(item AS INTEGER) FROM {call}"))
}

#[track_caller]
pub fn assert_on_topic(db: &Connection, call: &str, topic: i64) {
    let found = items(db, call);
    assert!(!found.is_empty() && found.iter().all(|item| item % TOPICS == topic), "{call}: {found:?}");
}
