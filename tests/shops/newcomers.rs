//! Users' attributes, and the option `profile`.

use rusqlite::Connection;
use serde_json::json;

use crate::common::guides::{copy_of, shop, train};
use crate::common::{column, fails, one, summary};
use crate::{ids, scored};

/// A customer's number says which of six rooms they keep to. Here so do their country and, for the first two rooms,
/// their age. Their plan says nothing.
fn with_customers() -> Connection {
    static SHOP: std::sync::OnceLock<std::sync::Mutex<Connection>> = std::sync::OnceLock::new();
    copy_of(&SHOP, || {
        let db = shop();
        db.execute_batch(
            r#"CREATE TABLE customers (id TEXT PRIMARY KEY, Country TEXT, age INTEGER);
               CREATE TEMP VIEW numbered AS SELECT DISTINCT user, substr(user, -3) + 0 AS n FROM recsys_events;
               INSERT INTO customers SELECT user, '["DE", "FR", "IT", "ES", "PT", "NL"]' ->> (n % 6),
                   iif(n % 6 < 2, 18 + n % 6 * 50 + n / 6 % 13, 35 + n / 6 % 29) FROM numbered;
               INSERT INTO customers VALUES ('new-fr', 'fr', NULL), ('new-it', 'IT', NULL);
               INSERT INTO recsys_user_attributes SELECT user, 'plan', 'plan ' || (n * 7919 / 13 % 7) FROM numbered"#,
        )
        .unwrap();
        train(&db, json!({"users": {"table": "customers", "attributes": ["Country", "age"]}}));
        db
    })
}

/// How many of a top ten are for one room.
fn in_room(db: &Connection, list: &str, room: &str) -> i64 {
    one(db, &format!("SELECT count(*) FROM recsys_{list} JOIN products ON sku = item WHERE category = '{room}'"))
}

#[test]
fn a_user_without_events_gets_what_people_like_them_take() {
    let db = with_customers();
    for options in ["{}", r#"{"live": false}"#] {
        assert!(in_room(&db, &format!("recommend('new-fr', 10, '{options}')"), "garden") >= 8);
        assert!(in_room(&db, &format!("recommend('new-it', 10, '{options}')"), "bath") >= 8);
    }
    assert!(in_room(&db, "recommend('nobody', 10)", "garden") <= 5);
    assert!(in_room(&db, r#"trending(10, '{"user": "new-it"}')"#, "bath") >= 8);
    // They have taken nothing, and are like no one.
    assert!(!column::<String>(&db, "SELECT user FROM recsys_similar_users('customer-001')").contains(&"new-fr".into()));
}

#[test]
fn a_profile_stands_above_what_is_stored() {
    let db = with_customers();
    let french = r#"'{"profile": {"COUNTRY": "FR"}}'"#;
    let expected = scored(&db, "recsys_recommend('new-fr', 30)");
    for call in ["recommend('nobody', ", "recommend(NULL, ", "recommend('new-it', ", "trending("] {
        assert_eq!(scored(&db, &format!("recsys_{call}30, {french})")), expected, "{call}");
    }
    let sorted = format!("SELECT category FROM products ORDER BY recsys_score(NULL, sku, {french}) DESC");
    assert_eq!(one::<String>(&db, &sorted), "garden");
    // No customer has these ages, and beside a country an age says nothing.
    assert!(
        in_room(&db, r#"trending(10, '{"profile": {"age": 12}}')"#, "kitchen")
            > in_room(&db, "trending(10)", "kitchen")
    );
    assert!(
        in_room(&db, r#"trending(10, '{"profile": {"age": 99}}')"#, "garden") > in_room(&db, "trending(10)", "garden")
    );
    assert_eq!(
        scored(&db, r#"recsys_trending(30, '{"profile": {"country": "XX"}}')"#),
        scored(&db, "recsys_trending(30)")
    );
    fails(
        &db,
        r#"SELECT * FROM recsys_trending(3, '{"profile": {"contry": "DE"}}')"#,
        "\"contry\", which no user has; did you",
    );
    fails(&db, r#"SELECT recsys_train('{"lists": {"profile": {"size": 3}}}')"#, "\"size\", which no user has");
    fails(&db, r#"SELECT * FROM recsys_similar('red-plain-mug', 3, '{"profile": {}}')"#, "has no option \"profile\"");
}

#[test]
fn attributes_count_as_far_as_they_tell_and_less_as_a_history_grows() {
    let db = with_customers();
    let part = |user: &str, options: &str| {
        let parts = format!("recsys_explain('{user}', 'red-plain-trowel', '{options}')");
        let listed =
            format!("SELECT score FROM recsys_recommend('{user}', NULL, '{options}') WHERE item = 'red-plain-trowel'");
        assert!(one::<f64>(&db, &format!("SELECT abs(sum(contribution) - ({listed})) FROM {parts}")) < 1e-6);
        one::<f64>(&db, &format!("SELECT total(contribution) FROM {parts} WHERE signal = 'user_attributes'"))
    };
    let mut parts = vec![part("new-fr", "{}")];
    for count in [2, 20] {
        let insert = format!(
            "INSERT INTO recsys_events SELECT 'new-fr', sku, 'purchase', 1, NULL, NULL FROM products LIMIT {count}"
        );
        db.execute_batch(&insert).unwrap();
        parts.push(part("new-fr", "{}"));
    }
    assert!(parts[0] > parts[1] && parts[1] > 2.0 * parts[2] && parts[2] > 0.0, "{parts:?}");
    assert!(part("nobody", r#"{"profile": {"plan": "plan 3"}}"#).abs() < parts[0] / 5.0);
}

#[test]
fn changed_attributes_count_at_once_and_every_kind_of_update_stores_them() {
    for update in ["{}", r#"{"users": ["new-fr", "new-it", "later"]}"#, r#"{"appended": true}"#] {
        let db = with_customers();
        db.execute_batch(
            "INSERT INTO customers VALUES ('later', 'ES', NULL);
             UPDATE customers SET country = 'NL' WHERE id = 'new-fr'",
        )
        .unwrap();
        assert!(
            in_room(&db, "recommend('later', 10)", "desk") >= 8
                && in_room(&db, "recommend('new-fr', 10)", "bedroom") >= 8
        );
        let stored = |user: &str| format!(r#"recommend('{user}', 10, '{{"live": false}}')"#);
        assert!(in_room(&db, &stored("later"), "desk") <= 5);
        let reads_old_rows = !update.contains("appended");
        if reads_old_rows {
            db.execute_batch("DELETE FROM customers WHERE id = 'new-it'").unwrap();
        }
        summary(&db, &format!("SELECT recsys_update('{update}')"));
        assert!(in_room(&db, &stored("later"), "desk") >= 8, "{update}");
        if reads_old_rows {
            assert!(in_room(&db, &stored("new-fr"), "bedroom") >= 8, "{update}");
            assert_eq!(ids(&db, &format!("recsys_{}", stored("new-it"))), ids(&db, "recsys_trending(10)"));
        }
    }
}

#[test]
fn forgetting_covers_attributes() {
    let db = with_customers();
    for user in ["new-fr", "customer-001"] {
        assert_eq!(summary(&db, &format!("SELECT recsys_forget('{user}')"))["removed"]["models"], json!(["default"]));
    }
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_user_attributes WHERE user = 'customer-001'"), 0);
    // The shop's own table still has them.
    for write in ["recsys_init()", "recsys_update()", "recsys_train()"] {
        summary(&db, &format!("SELECT {write}"));
        for user in ["new-fr", "customer-001"] {
            assert_eq!(
                scored(&db, &format!("recsys_recommend('{user}', 20)")),
                scored(&db, "recsys_trending(20)"),
                "{write}"
            );
            assert_eq!(
                one::<i64>(
                    &db,
                    &format!("SELECT count(*) FROM recsys_pages WHERE instr(data, CAST('{user}' AS BLOB))")
                ),
                0
            );
        }
    }
}
