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

/// A site with a late rush, from which trending learns to favour young items.
fn favouring_the_young() -> Connection {
    let (db, mut random) = (site::large(), trials::random(0));
    for at in 0..100 {
        click(
            &db,
            &format!("rush {at}"),
            random.random_range(0..1000),
            LATER + at / 2,
            Some(random.random_range(0..USERS)),
        );
    }
    common::summary(&db, &site::training(json!({})));
    db
}

#[test]
fn an_item_keeps_its_age_when_its_first_visitor_is_forgotten() {
    let db = favouring_the_young();
    (0..3).for_each(|user| _ = common::summary(&db, &format!("SELECT recsys_forget({user})")));
    site::assert_current(&db, "after forgetting");
}

#[test]
fn a_new_item_is_young_though_its_first_visitor_came_before_now_had_moved() {
    let (start, next_day) = (favouring_the_young(), 2 * LATER);
    let [by_steps, at_once] = [true, false].map(|updates_between| {
        let db = site::copy(&start);
        put_document(&db, 1000, 0);
        click(&db, "early bird", 1000, next_day, None);
        if updates_between {
            assert_eq!(update(&db, json!({"appended": true}))["unused_times"], 1);
        }
        (1..9).for_each(|later| click(&db, &format!("v{later}"), 5, next_day + later, None));
        update(&db, json!({"appended": true}));
        common::one::<f64>(&db, "SELECT score FROM recsys_trending() WHERE item = 1000")
    });
    assert!((by_steps - at_once).abs() < 1e-4, "{by_steps} for {at_once}");
}

#[test]
fn now_falls_back_when_the_quorum_that_moved_it_is_deleted() {
    let (by_steps, at_once) = (site::small(), site::small());
    let come_late = |db, users| (0..users).for_each(|user| click(db, &format!("v{user}"), 7, LATER + user, Some(user)));
    come_late(&by_steps, 5);
    assert_eq!(update(&by_steps, json!({"appended": true}))["unused_times"], 0);
    by_steps.execute_batch("DELETE FROM recsys_sessions WHERE session = 'v4'").unwrap();
    update(&by_steps, json!({"users": [4]}));
    come_late(&at_once, 4);
    assert_eq!(update(&at_once, json!({}))["unused_times"], 4);
    assert_near(&answers(&by_steps), &answers(&at_once), "without the quorum");
}

#[test]
fn lists_of_users_are_the_same_whatever_was_asked_before_an_update() {
    let start = common::open(":memory:");
    site::fill_with_visits(&start, 120, 4000);
    common::summary(&start, &site::training(json!({})));
    // What is loaded goes with its last connection, so only the second run passes anything on.
    let [fresh, passed_on] = [false, true].map(|asks_between| {
        let (db, mut random) = (site::copy(&start), trials::random(0));
        for step in 0..25 {
            if asks_between {
                common::column::<f64>(
                    &db,
                    "SELECT score FROM recsys_audience(5) UNION SELECT score FROM recsys_similar_users(5)",
                );
            }
            update(&db, change(&db, step, 120, &mut random));
        }
        answers(&db)
    });
    site::assert_same(&passed_on, &fresh, "after updates");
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
fn an_item_that_is_deleted_from_a_history_is_not_recommended_on_the_strength_of_that_history() {
    for signal in ["behaviour", "graph"] {
        let db = common::empty();
        // User 0 has the items 0 to 9. Someone else has 0 and 10, and a third user 9 and 11.
        let histories = [Vec::from_iter(0..10), vec![0, 10], vec![9, 11]];
        for (items, user) in histories.iter().zip(0..) {
            items.iter().for_each(|&item| click(&db, &format!("v{user}"), item, item, Some(user)));
        }
        common::summary(&db, &site::training(json!({"signals": [signal]})));
        db.execute_batch("DELETE FROM recsys_sessions WHERE user = 0 AND item = 9").unwrap();
        update(&db, json!({"users": [0]}));
        assert_eq!(site::items(&db, "recommend(0, 1)"), [10], "{signal}");
    }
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
