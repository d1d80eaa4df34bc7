//! A log that is too long to learn from whole. The least effort makes 200,000 events too many.

use std::sync::{Mutex, OnceLock};

use rusqlite::Connection;
use serde_json::json;

use crate::common::{self, column, one, summary};
use crate::site::{self, click, items, update};

const CLICKS: u32 = 300_000;

/// Visits of five, each within one of 20 topics, and every tenth by a user of its own. The items from 400 on were
/// opened only in the first 200 visits.
fn long_log() -> Connection {
    static SITE: OnceLock<Mutex<Connection>> = OnceLock::new();
    common::guides::copy_of(&SITE, || {
        let db = common::empty();
        db.execute(
            "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?)
             INSERT INTO recsys_sessions
             SELECT i / 5, i / 50 % 20 + 20 * iif(i < 1000, 20 + i % 5, i * i / 7 % 20), i, iif(i / 5 % 10, NULL, i / 5) FROM n",
            [CLICKS],
        )
        .unwrap();
        let done = summary(&db, &site::training(json!({"effort": 0.01})));
        assert_eq!((&done["read"]["sessions"], &done["sampled_events"]), (&json!(CLICKS), &json!(200_000)));
        db
    })
}

fn trending(db: &Connection) -> Vec<f64> {
    column(db, "SELECT round(score, 4) FROM recsys_trending() ORDER BY item")
}

#[test]
fn an_item_that_only_old_visits_hold_is_learned_too() {
    let db = long_log();
    for item in [3, 407, 459] {
        let next = items(&db, &format!("next('[{item}]', 2)"));
        assert!(next.iter().all(|other| other % 20 == item % 20 && other / 400 == item / 400), "{item}: {next:?}");
    }
}

#[test]
fn a_user_who_is_left_out_keeps_their_history_and_counts_once_they_return() {
    let (db, at_once) = (long_log(), long_log());
    let had: Vec<u32> = column(&db, "SELECT CAST(item AS INTEGER) FROM recsys_sessions WHERE user = 1000");
    let list = items(&db, r#"recommend(1000, NULL, '{"live": false}')"#);
    assert!(list[0] % 20 == had[0] % 20 && had.iter().all(|item| !list.contains(item)));

    let before = trending(&db);
    summary(&at_once, "SELECT recsys_forget(1000)");
    assert_eq!(trending(&at_once), before, "what was never counted is not taken off");
    click(&db, "again", 499, CLICKS - 1000, Some(1000));
    update(&db, json!({"users": [1000]}));
    assert_ne!(trending(&db), before);
    summary(&db, "SELECT recsys_forget(1000)");
    assert_eq!(trending(&db), before);
}

#[test]
fn a_full_update_samples_again() {
    let db = long_log();
    (0..5).for_each(|step| click(&db, "new", 500 + step, CLICKS - 1000 + step, None));
    update(&db, json!({}));
    assert_eq!(items(&db, "next('[500]', 1)"), [501]);
    let before = trending(&db);
    summary(&db, "SELECT recsys_forget(1000)");
    assert_eq!(trending(&db), before);
    assert_eq!(one::<String>(&db, "SELECT recsys_check()"), "ok");
}
