//! Ids compare with numbers and with text alike, however they are stored.

use rusqlite::Connection;
use rusqlite::types::Value;

use crate::common::{column, fails, one, open, summary};

/// Generated: 30 products and their 30 buyers, whose ids are this expression of `n` in columns of this type.
fn fill(db: &Connection, (column_type, id): (&str, &str)) {
    db.execute_batch(&format!(
        "DROP TABLE IF EXISTS products; DROP TABLE IF EXISTS stars;
         CREATE TABLE products (id {column_type} PRIMARY KEY, text, n);
         WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 30)
         INSERT INTO products SELECT {id}, 'Spring 2024 group' || (n % 3), n FROM r;
         CREATE TABLE stars AS SELECT u.id AS user, p.id AS item, 1 + p.n % 5 AS rating, u.id AS label
         FROM products u, products p WHERE (u.n + p.n) % 4 = 0"
    ))
    .unwrap();
}

fn train(db: &Connection, name: &str) {
    let options =
        r#"{"documents": "products", "ratings": "stars", "labels": "stars", "algorithm": "lsa", "dimensions": 4}"#;
    summary(db, &format!("SELECT recsys_train('{name}', '{options}')"));
}

fn shop(ids: (&str, &str)) -> Connection {
    let db = open(":memory:");
    fill(&db, ids);
    train(&db, "default");
    db
}

const INTEGERS: (&str, &str) = ("INTEGER", "n");
const TEXTS: (&str, &str) = ("TEXT", "n");
/// What a TEXT column makes of the numbers that JavaScript binds.
const DOUBLES: (&str, &str) = ("TEXT", "n * 1.0");
const PADDED: (&str, &str) = ("TEXT", "printf('%03d', n)");

const ITEMS: &str = "SELECT item AS id FROM recsys_trending()";

/// `ids` is a query for the ids from 1 to 30.
#[track_caller]
fn assert_compare(db: &Connection, ids: &str) {
    let tests = [
        ("id NOT IN (2, 3)", 28),
        ("id NOT IN ('2', '3', '4', '5')", 26),
        ("id IN (2, '3', 4, '5')", 4),
        ("id = 2", 1),
        ("id = '2'", 1),
        ("id <> 2", 29),
        ("id IN (SELECT value + 0 FROM json_each('[2, 3]'))", 2),
        ("id IN (SELECT id FROM products)", 30),
    ];
    for (test, count) in tests {
        for how in ["", "MATERIALIZED"] {
            let sql = format!("WITH ids AS {how} ({ids}) SELECT count(DISTINCT id) FROM ids WHERE {test}");
            assert_eq!(one::<u32>(db, &sql), count, "{sql}");
        }
    }
}

#[test]
fn every_column_of_ids_compares_with_numbers_and_text() {
    for (ids, listed_as) in [
        (INTEGERS, "integer"),
        (("", "n"), "integer"),
        (TEXTS, "text"),
        (DOUBLES, "integer"),
        (("", "n * 1.0"), "integer"),
    ] {
        let db = shop(ids);
        summary(&db, "SELECT recsys_fit_labels()");
        for ids in [
            ITEMS,
            "SELECT item AS id FROM recsys_predict('stranger')",
            "SELECT item AS id FROM products, recsys_predict(1, n)",
            "SELECT user AS id FROM products, recsys_similar_users(n)",
            "SELECT label AS id FROM recsys_classify(1)",
            "SELECT for_item AS id FROM products, recsys_similar(n, 1)",
            "SELECT for_user AS id FROM products, recsys_recommend(n || '', 1)",
            "SELECT item AS id FROM recsys_item_vectors",
            "SELECT user AS id FROM recsys_user_weights",
        ] {
            assert_compare(&db, ids);
            assert_eq!(
                column::<String>(&db, &format!("SELECT DISTINCT typeof(id) FROM ({ids})")),
                [listed_as],
                "{ids}"
            );
        }
        assert_eq!(one::<u32>(&db, "SELECT count(*) FROM recsys_word_vectors WHERE word = 2024"), 1);
    }
}

#[test]
fn joins_and_lookups_in_the_views_use_an_index() {
    for ids in [INTEGERS, TEXTS, PADDED] {
        let db = shop(ids);
        for (rows, step) in [
            ("recsys_trending(5) JOIN products ON id = item", "SEARCH products USING"),
            ("recsys_item_vectors WHERE item = 2", "SEARCH p USING INDEX recsys_pages_by_"),
            ("recsys_user_weights WHERE user = '2'", "SEARCH p USING INDEX recsys_pages_by_"),
            ("recsys_word_vectors WHERE word = 'spring'", "SEARCH p USING INDEX recsys_pages_by_"),
        ] {
            let mut plan = db.prepare(&format!("EXPLAIN QUERY PLAN SELECT * FROM {rows}")).unwrap();
            let plan: Vec<String> = plan.query_map([], |row| row.get(3)).unwrap().map(Result::unwrap).collect();
            assert!(plan.iter().any(|line| line.starts_with(step) && !line.contains("AUTOMATIC")), "{plan:?}");
        }
    }
}

#[test]
fn a_stray_id_in_the_events_changes_no_type() {
    for (ids, stray, first) in [(INTEGERS, "'gift-card'", Value::Integer(1)), (TEXTS, "99", Value::Text("1".into()))] {
        let db = open(":memory:");
        fill(&db, ids);
        db.execute_batch(&format!(
            "ALTER TABLE stars RENAME TO typed;
             CREATE TABLE stars AS SELECT user, +item AS item, rating, label FROM typed;
             INSERT INTO stars VALUES (1, {stray}, 5, 1)"
        ))
        .unwrap();
        train(&db, "default");
        assert_eq!(one::<Value>(&db, "SELECT min(item) FROM recsys_trending()"), first);
    }
}

#[test]
fn a_connection_that_asks_before_the_first_training_gets_text() {
    for ids in [INTEGERS, TEXTS, PADDED, DOUBLES] {
        let db = open(":memory:");
        fails(&db, ITEMS, "no model yet");
        fill(&db, ids);
        train(&db, "default");
        match ids {
            DOUBLES => fails(&db, ITEMS, "reopen the connection"),
            PADDED => assert_eq!(column::<String>(&db, &format!("{ITEMS} WHERE id IN (7, '008')")), ["008"]),
            _ => assert_compare(&db, ITEMS),
        }
    }
}

#[test]
fn models_of_both_types_give_text_in_the_order_of_text() {
    let db = shop(PADDED);
    fill(&db, INTEGERS);
    train(&db, "numbered");
    assert_compare(&db, "SELECT item AS id FROM recsys_trending(NULL, 'numbered')");
    assert_compare(&db, "SELECT item AS id FROM recsys_item_vectors WHERE model = 'numbered'");
    assert_eq!(column::<String>(&db, &format!("{ITEMS} WHERE id IN (7, '008')")), ["008"]);
    let by =
        |order| column::<String>(&db, &format!("SELECT item FROM recsys_trending(NULL, 'numbered') ORDER BY {order}"));
    assert_eq!(by("score DESC, item"), by("+score DESC, +item"));
    summary(&db, "SELECT recsys_drop('default')");
    assert_eq!(one::<u32>(&db, "SELECT max(item) FROM recsys_item_vectors"), 30);
}

#[test]
fn when_the_type_changes_under_a_connection_no_row_is_wrong() {
    let db = shop(("", "n"));
    assert_compare(&db, ITEMS);
    db.execute("INSERT INTO products VALUES ('gift', 'Spring group1', 31)", []).unwrap();
    summary(&db, "SELECT recsys_update()");
    for ids in [ITEMS, "SELECT item AS id FROM recsys_item_vectors"] {
        assert_eq!(column::<String>(&db, &format!("{ids} WHERE id IN ('gift', 0)")), ["gift"]);
    }
    fill(&db, PADDED);
    train(&db, "default");
    fails(&db, &format!("{ITEMS} WHERE id = 7"), "reopen the connection");
}

#[test]
fn the_first_use_may_follow_another_connections_change_of_the_schema() {
    let folder = tempfile::tempdir().unwrap();
    let [db, other] = [0, 1].map(|_| open(folder.path().join("shop.db")));
    db.execute_batch("CREATE TABLE picks (item)").unwrap();
    fill(&other, INTEGERS);
    train(&other, "default");
    other.execute_batch("CREATE INDEX picks_by_item ON picks (item)").unwrap();
    db.execute_batch("INSERT INTO picks SELECT item FROM recsys_trending() WHERE item = '2'").unwrap();
    assert_eq!(column::<u32>(&db, "SELECT item FROM picks INDEXED BY picks_by_item WHERE item > 0"), [2]);
}
