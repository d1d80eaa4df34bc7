//! Kinds, amounts, baskets and times, each with a planted pattern.

use rusqlite::Connection;
use serde_json::json;

use crate::common::guides::{shop, train, trained_shop};
use crate::common::{column, empty, fails, one, summary};
use crate::{customer, ids, scored};

const LISTS: [&str; 5] = [
    "recsys_recommend('customer-003', 20)",
    r#"recsys_recommend('customer-004', 20, '{"repeats": true}')"#,
    r#"recsys_together('["red-plain-mug", "blue-dotted-soap"]', 20)"#,
    "recsys_trending(20)",
    "recsys_audience('red-plain-mug', 20)",
];

fn changed_shop(change: &str) -> (Connection, serde_json::Value) {
    let db = shop();
    db.execute_batch(change).unwrap();
    let summary = train(&db, json!({}));
    (db, summary)
}

#[test]
fn the_lists_follow_the_shops_planted_patterns() {
    let db = trained_shop();
    for (item, companion) in
        [("blue-striped-teapot", "blue-striped-mug"), ("white-floral-lantern", "white-floral-candle")]
    {
        assert_eq!(ids(&db, &format!("recsys_together('{item}', 1)")), [companion]);
    }
    let in_fashion = "SELECT sku FROM order_lines WHERE order_id > 3300 GROUP BY sku ORDER BY count(*) DESC LIMIT 1";
    assert!(ids(&db, "recsys_trending(2)").contains(&one(&db, in_fashion)));
    assert_eq!(ids(&db, "recsys_recommend('stranger', 10)"), ids(&db, "recsys_trending(10)"));
    let is_refill_offered = |number: &u32| {
        let refill = one(
            &db,
            &format!("SELECT sku FROM products WHERE rowid = 1 + {number} * 7 % 6 * 40 + 20 + {number} * 13 % 20"),
        );
        ids(&db, &format!(r#"recsys_recommend('{}', 3, '{{"repeats": true}}')"#, customer(*number))).contains(&refill)
    };
    assert!((0..50).filter(is_refill_offered).count() >= 45);
}

#[test]
fn an_item_with_no_events_has_an_audience_from_its_text_and_attributes() {
    let db = trained_shop();
    db.execute_batch(
        "INSERT INTO recsys_documents VALUES ('new', 'Black striped trowel', NULL);
         INSERT INTO recsys_attributes VALUES ('new', 'brand', 'Alder');
         SELECT recsys_update()",
    )
    .unwrap();
    // A third of the customers keep to the garden or to stripes.
    let audience: Vec<u32> =
        ids(&db, "recsys_audience('new', 10)").iter().map(|user| user[9..].parse().unwrap()).collect();
    assert!(audience.iter().filter(|&number| number % 6 == 1 || number / 6 % 5 == 0).count() >= 9, "{audience:?}");
    let had = "SELECT count(*) FROM recsys_audience('red-plain-mug') JOIN orders ON customer = user
               JOIN order_lines ON order_id = id AND sku = 'red-plain-mug'";
    assert_eq!(one::<i64>(&db, had), 0);
}

#[test]
fn a_returned_item_is_not_pushed() {
    let best = |db: &Connection| ids(db, r#"recsys_recommend('customer-005', 20, '{"repeats": true}')"#);
    let favourite = best(&trained_shop()).remove(0);
    for kind_and_amount in ["'Returned', amount", "'purchase', -amount"] {
        let (db, _) = changed_shop(&format!(
            "INSERT INTO recsys_events SELECT user, item, {kind_and_amount}, at + 60, NULL FROM recsys_events
             WHERE user = 'customer-005' AND item = '{favourite}'"
        ));
        assert!(!best(&db).contains(&favourite), "{kind_and_amount}");
    }
}

#[test]
fn what_is_viewed_and_never_bought_ranks_below_what_is_bought_when_that_is_the_goal() {
    let db = shop();
    db.execute_batch(
        "INSERT INTO recsys_documents VALUES ('bait', 'Golden teapot', NULL);
         INSERT INTO recsys_events SELECT user, item, 'view', NULL, at - 60, session FROM recsys_events;
         INSERT INTO recsys_events SELECT user, 'bait', 'view', NULL, min(at) - 60, session FROM recsys_events
         WHERE session % 2 = 0 AND user > 'customer-010' GROUP BY session",
    )
    .unwrap();
    let rank = |call: &str| one::<i64>(&db, &format!("SELECT rank FROM {call} WHERE item = 'bait'"));
    train(&db, json!({}));
    assert_eq!(rank("recsys_trending()"), 1);
    let trained = train(&db, json!({"goal": ["purchase"]}));
    assert_eq!(trained["settings"]["goal"], json!(["purchase"]));
    for call in
        (0..10).map(|number| format!("recsys_recommend('{}')", customer(number))).chain(["recsys_trending()".into()])
    {
        assert!(rank(&call) > 30, "{call}: {}", rank(&call));
    }
    fails(&db, r#"SELECT recsys_train('{"goal": ["purchse"]}')"#, "did you mean \"purchase\"");
}

#[test]
fn the_order_of_a_basket_changes_nothing() {
    let (db, _) = changed_shop(
        "CREATE TEMP TABLE turned AS SELECT * FROM recsys_events ORDER BY at, item DESC;
         DELETE FROM recsys_events; INSERT INTO recsys_events SELECT * FROM turned",
    );
    let plain = trained_shop();
    LISTS.iter().for_each(|call| assert_eq!(scored(&db, call), scored(&plain, call), "{call}"));
    assert_eq!(scored(&db, r#"recsys_together('["blue-dotted-soap", "red-plain-mug"]', 20)"#), scored(&db, LISTS[2]));
}

#[test]
fn seconds_milliseconds_and_text_give_the_same_lists() {
    let plain = trained_shop();
    for at in ["at * 1000", "strftime('%Y-%m-%dT%H:%M:%SZ', at, 'unixepoch')"] {
        let (db, _) = changed_shop(&format!("UPDATE recsys_events SET at = {at}"));
        LISTS.iter().for_each(|call| assert_eq!(scored(&db, call), scored(&plain, call), "{at}: {call}"));
    }
}

#[test]
fn a_stray_time_a_huge_amount_and_a_robot_leave_other_peoples_lists_nearly_as_they_were() {
    let tops = |db: &Connection| {
        Vec::from_iter((10..60).map(|number| ids(db, &format!("recsys_recommend('{}', 10)", customer(number)))))
    };
    let (db, plain) = (shop(), tops(&trained_shop()));
    let kept = |db: &Connection| -> usize {
        plain.iter().zip(tops(db)).map(|(before, now)| now.iter().filter(|item| before.contains(item)).count()).sum()
    };
    // Many of the shop's products are near ties, which any retraining may swap.
    train(&db, json!({"seed": 2}));
    let by_chance = kept(&db);
    for change in [
        "INSERT INTO recsys_events VALUES ('customer-000', 'red-plain-mug', 'purchase', 1, '2999-01-01', NULL)",
        "UPDATE recsys_events SET amount = 1000000 WHERE rowid = (SELECT max(rowid) FROM recsys_events WHERE user = 'customer-000')",
        "WITH RECURSIVE n(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM n WHERE n < 99999)
         INSERT INTO recsys_events SELECT 'robot', id, 'purchase', 1, unixepoch('2024-06-20') + n, NULL
         FROM n JOIN recsys_documents d ON d.rowid = 1 + n * n % 17",
    ] {
        let (db, trained) = changed_shop(change);
        assert!(kept(&db) + 25 >= by_chance.max(400), "{change}: {} of 500, beside {by_chance}", kept(&db));
        assert_eq!(trained["warnings"].to_string().contains("robots"), change.contains("robot"));
    }
}

#[test]
fn an_order_of_5000_lines_is_learned_from_and_can_be_asked_about() {
    let db = empty();
    db.execute_batch(
        "WITH RECURSIVE n(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM n WHERE n < 5399)
         INSERT INTO recsys_events SELECT iif(n < 5000, 'big', n / 2), n % 5000 % iif(n < 5000, 5000, 20), NULL, 1,
                iif(n < 5000, 0, n / 2), iif(n < 5000, 'big', n / 2) FROM n",
    )
    .unwrap();
    train(&db, json!({}));
    assert_eq!(ids(&db, "recsys_together(4, 1)"), ["5"]);
    assert_eq!(
        ids(
            &db,
            "recsys_together((SELECT json_group_array(item) FROM recsys_events WHERE user = 'big' AND item <> '77'))"
        ),
        ["77"]
    );
}

#[test]
fn the_summary_shows_the_weights_of_kinds_and_options_fix_them() {
    let db = shop();
    db.execute_batch(
        "INSERT INTO recsys_events SELECT user, (SELECT id FROM recsys_documents WHERE rowid = 1 + e.rowid * 7919 % 240),
                json_extract('[\"glance\", \"Refund\", \"impression\"]', '$[' || max(0, e.rowid % 10 - 7) || ']'), NULL, at - 60, session
         FROM recsys_events e",
    )
    .unwrap();
    let weights = |options| train(&db, options)["settings"]["kinds"].clone();
    let learned = weights(json!({"signals": ["behaviour"]}));
    assert_eq!([&learned["purchase"], &learned["refund"], &learned["impression"]], [1.0, -1.0, 0.0]);
    assert!((0.0..0.7).contains(&learned["glance"].as_f64().unwrap()), "{learned}");
    let given = weights(json!({"signals": ["behaviour"], "kinds": {"purchase": 4, "glance": 1, "refund": -2}}));
    assert_eq!([&given["purchase"], &given["glance"], &given["refund"]], [1.0, 0.25, -0.5]);
}

#[test]
fn updates_and_forgetting_cover_events_and_attributes() {
    let db = trained_shop();
    db.execute_batch(
        "INSERT INTO recsys_events VALUES ('newcomer', 'blue-striped-teapot', 'purchase', 1, unixepoch('2024-06-29'), 9000);
         UPDATE recsys_attributes SET value = 'Elm' WHERE item = 'red-plain-mug' AND name = 'brand'",
    )
    .unwrap();
    let updated = summary(&db, "SELECT recsys_update()");
    assert_eq!([&updated["users"]["changed"], &updated["attributes"]["changed"]], [1, 1]);
    assert!(ids(&db, "recsys_recommend('newcomer', 5)").contains(&"blue-striped-mug".into()));
    assert!(ids(&db, "recsys_audience('blue-striped-mug')").contains(&"newcomer".into()));
    summary(&db, "SELECT recsys_forget('newcomer')");
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_events WHERE user = 'newcomer'"), 0);
    assert_eq!(column::<String>(&db, "SELECT DISTINCT basis FROM recsys_recommend('newcomer', 5)"), ["popular"]);
    assert!(!ids(&db, "recsys_audience('blue-striped-mug')").contains(&"newcomer".into()));
}

#[test]
fn two_hundred_events_give_sensible_lists() {
    let db = empty();
    // Fifty customers each buy four of the ten items of their own group.
    db.execute_batch(
        "WITH RECURSIVE n(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM n WHERE n < 199)
         INSERT INTO recsys_events SELECT n / 4, n / 4 % 3 * 10 + (n / 12 + n % 4 * 3) % 10, NULL, NULL, n / 4, n / 4 FROM n",
    )
    .unwrap();
    summary(&db, "SELECT recsys_train()");
    for group in 0..3 {
        for call in [
            format!("recommend({group}, 3)"),
            format!("together({group}5 + 0, 3)"),
            format!("similar({group}5 + 0, 3)"),
        ] {
            assert!(
                ids(&db, &format!("recsys_{call}")).iter().all(|item| item.parse::<u32>().unwrap() / 10 == group),
                "{call}"
            );
        }
        assert!(
            ids(&db, &format!("recsys_audience({group}5 + 0, 3)"))
                .iter()
                .all(|user| user.parse::<u32>().unwrap() % 3 == group)
        );
    }
}

#[test]
fn values_that_are_not_ratings_move_no_threshold_and_are_warned_of() {
    for (ratings, liked_above) in
        [("iif(n = 0, 55, 1 + n % 5)", 3.0..=3.0), ("iif(n = 0, 90000, iif(n % 3, n % 3, 8))", 0.0..=7.9)]
    {
        let db = empty();
        db.execute_batch(&format!(
            "WITH RECURSIVE n(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM n WHERE n < 299)
             INSERT INTO recsys_ratings SELECT n / 10, n * 7 % 40, {ratings}, NULL FROM n"
        ))
        .unwrap();
        let trained = train(&db, json!({}));
        assert!(liked_above.contains(&trained["settings"]["liked_above"].as_f64().unwrap()), "{trained}");
        let largest: i64 = one(&db, "SELECT CAST(max(rating) AS INTEGER) FROM recsys_ratings");
        let warnings = trained["warnings"].to_string();
        assert!(warnings.contains(&largest.to_string()) && warnings.contains("amount"), "{warnings}");
    }
}

#[test]
fn a_word_for_no_user_is_no_user() {
    let (db, trained) =
        changed_shop(r"UPDATE recsys_events SET user = iif(session % 2, '\N', '(not set)') WHERE session % 10 < 2");
    assert!(trained["warnings"].to_string().contains("count as having none"), "{trained}");
    assert_eq!(column::<String>(&db, r"SELECT DISTINCT basis FROM recsys_recommend('\N', 5)"), ["popular"]);
}

#[test]
fn too_many_kinds_or_names_of_attributes_are_refused() {
    for (change, cause) in [
        ("UPDATE recsys_events SET kind = session", "limit of 1000"),
        (
            "INSERT INTO recsys_attributes SELECT a.sku, a.sku || b.sku, 1 FROM products a, products b",
            "limit of 10000 attributes",
        ),
        ("UPDATE recsys_events SET user = NULL, session = NULL", "has a user or a session"),
    ] {
        let db = shop();
        db.execute_batch(change).unwrap();
        fails(&db, "SELECT recsys_train()", cause);
    }
}
