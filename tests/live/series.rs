//! After any series of named or appended updates, what is hidden, counted and searched is what one full update gives,
//! and the top tens are near.

use rand::RngExt;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::common;
use crate::site::{self, LATER, USERS, answers, assert_near, assert_same, click, liked, put_document, update};
use crate::trials::{self, Random};

/// Makes one change, and gives the options of an update that takes it in.
pub fn change(db: &Connection, step: u32, items: u32, random: &mut Random) -> Value {
    let (user, at, old) = (random.random_range(0..USERS + 4), LATER + 10 * step, random.random_range(0..30));
    // Some items are new, and may have no document yet.
    let mut item = || liked(user, items + 8, random);
    let (items, visit) = ([item(), item(), item()], format!("v{}", step / 4));
    let run = |sql: &str, values: &[u32]| db.execute(sql, rusqlite::params_from_iter(values)).unwrap();
    let (by_user, by_item, appended) =
        (json!({"users": [user]}), |item: u32| json!({"items": [item]}), json!({"appended": true}));
    let (named, is_appended) = match random.random_range(0..11) {
        0 => {
            put_document(db, items[0], random.random_range(0..2));
            (by_item(items[0]), true)
        }
        1 => {
            run("INSERT INTO recsys_attributes SELECT id, 'shelf', 'no1' FROM recsys_documents WHERE id = ?", &[old]);
            (by_item(old), true)
        }
        2 | 3 => {
            items.into_iter().zip(at..).for_each(|(item, at)| click(db, &visit, item, at, Some(user)));
            (by_user, true)
        }
        4 => {
            items.into_iter().zip(at..).for_each(|(item, at)| click(db, &visit, item, at, None));
            (appended.clone(), true)
        }
        5 => {
            let kind = trials::pick(random, &["view", "purchase", "return", "share"]);
            for item in &items[..random.random_range(1..=3)] {
                let row = params![user, item, kind, at, visit];
                db.execute("INSERT INTO recsys_events VALUES (?, ?, ?, 2, ?, ?)", row).unwrap();
            }
            (by_user, true)
        }
        6 => {
            run("INSERT INTO recsys_ratings VALUES (?, ?, ?, ?)", &[user, items[0], random.random_range(1..6), at]);
            (by_user, true)
        }
        7 => {
            run("DELETE FROM recsys_documents WHERE id = ?", &[old]);
            (by_item(old), false)
        }
        8 => {
            put_document(db, old, random.random_range(0..2));
            (by_item(old), true)
        }
        9 => {
            let table = trials::pick(random, &["sessions", "ratings", "events"]);
            run(&format!("DELETE FROM recsys_{table} WHERE user = ? AND (at >= ? OR at % 3 = 0)"), &[user, LATER]);
            (by_user, false)
        }
        _ => {
            run("UPDATE recsys_ratings SET rating = 6 - rating WHERE user = ? AND item % 2", &[user]);
            (by_user, false)
        }
    };
    if is_appended && random.random_bool(0.5) { appended } else { named }
}

fn series_agree(name: &'static str, cases: u64, start: &Connection, items: u32) {
    trials::cases(name, cases, |random| {
        let (by_steps, at_once) = (site::copy(start), site::copy(start));
        for step in 0..40 {
            change(&at_once, step, items, &mut random.clone());
            let options = change(&by_steps, step, items, random);
            // Lists that are asked in between pass on what they have loaded.
            site::items(&by_steps, "recommend(3, 5)");
            println!("{step}: {options}");
            update(&by_steps, options);
        }
        update(&at_once, json!({}));
        assert_near(&answers(&by_steps), &answers(&at_once), name);
        site::assert_current(&by_steps, name);
    });
}

#[test]
fn small_updates_add_up_to_a_full_one() {
    series_agree("series", 12, &site::small(), 120);
}

#[test]
fn an_item_whose_only_click_is_deleted_is_unknown_again() {
    let db = site::small();
    let before = site::items(&db, "next('[5, 999]')");
    click(&db, "stray", 999, 5, Some(3));
    update(&db, json!({"users": [3]}));
    assert_ne!(site::items(&db, "next('[5, 999]')"), before);
    db.execute_batch("DELETE FROM recsys_sessions WHERE item = 999").unwrap();
    update(&db, json!({"users": [3]}));
    assert_eq!(site::items(&db, "next('[5, 999]')"), before);
}

#[test]
fn they_do_with_all_default_signals_on_thousands_of_items() {
    let start = common::open(":memory:");
    site::fill_with_visits(&start, 2000, 4000);
    // Without a date an item's age is that of its first event, which is no count, and lags behind a deletion.
    start.execute_batch("INSERT INTO recsys_attributes SELECT id, 'published', id FROM recsys_documents").unwrap();
    common::summary(&start, &site::training(json!({"signals": null})));
    series_agree("series with all signals", 2, &start, 2000);
}

#[test]
fn they_do_with_a_user_layer() {
    series_agree("series with a user layer", 2, &site::trained(120, json!({"user_layer": true})), 120);
}

#[test]
fn the_factorised_signals_catch_up_at_a_full_update() {
    let start = site::trained(600, json!({"signals": ["behaviour"]}));
    let (by_steps, at_once) = (site::copy(&start), site::copy(&start));
    for db in [&by_steps, &at_once] {
        (0..30).for_each(|user| {
            [1, 2].into_iter().for_each(|item| click(db, &format!("v{user}"), item, LATER, Some(user)))
        });
    }
    update(&by_steps, json!({"appended": true}));
    update(&at_once, json!({}));
    assert_ne!(site::items(&by_steps, "next('[1]', 1)"), [2]);
    update(&by_steps, json!({}));
    assert_eq!(site::items(&by_steps, "next('[1]', 1)"), [2]);
    assert_same(&answers(&by_steps), &answers(&at_once), "after the full update");
}
