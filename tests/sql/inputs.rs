//! The rules by which tables are read.

use serde_json::json;

use crate::common::{column, empty, fails, one, summary};
use crate::site;

#[test]
fn own_tables_give_the_same_model_as_ours() {
    let db = site::trained();
    db.execute_batch(
        r#"ATTACH ':memory:' AS "other db";
           CREATE TABLE "other db"."my ""articles"""(Slug INTEGER PRIMARY KEY, headline, body);
           INSERT INTO "my ""articles""" SELECT id, NULL, text FROM recsys_documents;
           CREATE VIEW stars AS SELECT user AS who, item + 0.0 AS item, '' || rating AS rating, datetime(at, 'unixepoch') AS at FROM recsys_ratings;
           CREATE TABLE clicks AS SELECT session AS visit, item, strftime('%Y-%m-%dT%H:%M:%S+01:00', at + 3600, 'unixepoch') AS ts, user FROM recsys_sessions"#,
    )
    .unwrap();
    let options = json!({"dimensions": 24, "epochs": 15, "threads": 1,
        "documents": {"schema": "other db", "table": "my \"articles\"", "id": "slug", "text": ["headline", "body"]},
        "ratings": {"table": "stars", "user": "who"}, "sessions": {"table": "clicks", "session": "visit", "at": "ts"}});
    summary(&db, &format!("SELECT recsys_train('own', '{options}')"));
    let vectors = |model: &str| {
        column::<Vec<u8>>(&db, &format!("SELECT vector FROM recsys_item_vectors WHERE model = '{model}'"))
    };
    assert_eq!(vectors("own"), vectors("default"));
    assert!(one::<bool>(&db, "SELECT recsys_predict(3, 9, 'own') = recsys_predict('3', 9.0)"));
    assert_eq!(
        one::<String>(
            &db,
            "SELECT typeof(a.item) || typeof(b.item) FROM recsys_similar(1, 1, 'own') a, recsys_similar(1, 1) b"
        ),
        "texttext"
    );
}

#[test]
fn ids_are_one_across_spellings_but_keep_leading_zeros() {
    let db = empty();
    db.execute_batch(
        "INSERT INTO recsys_documents VALUES ('7', '', 'red apple'), ('007', '', 'secret agent'), ('8', '', 'green apple'), ('9', '', 'double agent');
         INSERT INTO recsys_ratings VALUES ('a', '7.0', 5, 1), ('a', 'elsewhere', 4, 2)",
    )
    .unwrap();
    assert!(
        summary(&db, "SELECT recsys_train()")["warnings"][0].as_str().unwrap().starts_with("1 items occur in events")
    );
    for (id, related) in [("7", "8"), ("7.0", "8"), ("'7.0'", "8"), ("'007'", "9")] {
        assert_eq!(one::<String>(&db, &format!("SELECT item FROM recsys_similar({id}, 1)")), related);
    }
    assert_eq!(column::<String>(&db, "SELECT item FROM recsys_recommend('a') ORDER BY item"), ["007", "8", "9"]);
    db.execute_batch("INSERT INTO recsys_documents VALUES ('7.0', '', 'again')").unwrap();
    fails(&db, "SELECT recsys_train()", "recsys_documents, row 5: the id '7.0' is there twice");
    fails(&db, "SELECT recsys_update()", "is there twice");
}

#[test]
fn the_later_of_two_ratings_counts() {
    for (first, second, kept) in [
        ("2", "1", 5.0),
        ("1", "2", 1.0),
        ("1", "1", 1.0),
        ("NULL", "NULL", 1.0),
        ("'2024-03-01'", "'2024-02-29 23:00'", 5.0),
    ] {
        let db = empty();
        db.execute_batch(&format!("INSERT INTO recsys_ratings VALUES ('a', 'x', 5, {first}), ('a', 'x', 1, {second})"))
            .unwrap();
        summary(&db, "SELECT recsys_train()");
        assert_eq!(one::<f64>(&db, "SELECT recsys_predict('a', 'x')"), kept, "{first}, {second}");
    }
}

#[test]
fn times_are_read_as_frameworks_write_them() {
    for time in [
        "2024-02-01 00:00:00.000 +00:00",
        "2024-02-01 00:00:00 UTC",
        "2024-02-01 01:00:00 +0100",
        "2024-01-31T24:00:00",
        "Thu, 01 Feb 2024 00:00:00 GMT",
    ] {
        // The later of two ratings counts, so these two pin the time between them.
        let db = empty();
        db.execute_batch(&format!(
            "INSERT INTO recsys_ratings VALUES
                 ('a', 'x', 5, '{time}'), ('a', 'x', 1, unixepoch('2024-02-01') - 1),
                 ('b', 'y', 5, unixepoch('2024-02-01') + 1), ('b', 'y', 1, '{time}')"
        ))
        .unwrap();
        summary(&db, "SELECT recsys_train()");
        assert_eq!(one::<f64>(&db, "SELECT recsys_predict('a', 'x') + recsys_predict('b', 'y')"), 10.0, "{time}");
    }
}

#[test]
fn rows_that_lack_a_value_are_skipped_and_counted() {
    let db = site::filled();
    db.execute_batch(
        "INSERT INTO recsys_documents VALUES (NULL, 'a', 'b'), ('blank', '', NULL);
         INSERT INTO recsys_ratings VALUES ('', 1, 3, 1), (1, NULL, 3, 1), (1, 1, '', 1);
         INSERT INTO recsys_sessions VALUES (NULL, 1, 1, 1), ('kept', 1, '', '')",
    )
    .unwrap();
    let trained = site::train(&db);
    assert_eq!(
        trained["skipped"],
        json!({"documents": 2, "ratings": 3, "sessions": 1, "events": 0, "attributes": 0, "user_attributes": 0})
    );
    assert_eq!(
        trained["read"],
        json!({"documents": 240, "ratings": 3600, "sessions": 3001, "events": 0, "attributes": 0, "user_attributes": 0})
    );
}

#[test]
fn bad_input_names_its_cause_and_leaves_the_old_model() {
    let db = site::trained();
    let before: f64 = one(&db, "SELECT recsys_predict(1, 2)");
    for (options, cause) in [
        (r#"{"dimension": 5}"#, "did you mean \"dimensions\""),
        (r#"{"dimensions": 0}"#, "from 1 to 4096"),
        (r#"{"algorithm": "hvd"}"#, "did you mean \"hdv\""),
        (r#"{"signals": []}"#, "at least one"),
        (r#"{"ratings": "nowhere"}"#, "no such table"),
        (r#"{"ratings": "recsys_labels"}"#, "has no column \"user\""),
        (r#"{"sessions": {"at": "when"}}"#, "has no column \"when\""),
        (r#"{"ratings": "x; DROP TABLE recsys_ratings"}"#, "no such table"),
        (r#"{"documents": null, "ratings": null, "sessions": null}"#, "nothing to learn from"),
        (r#"{"dimensions": 5"#, "not valid JSON"),
    ] {
        fails(&db, &format!("SELECT recsys_train('{options}')"), cause);
    }
    db.execute_batch("INSERT INTO recsys_sessions VALUES ('s', 2, '01/02/2024', NULL)").unwrap();
    fails(&db, "SELECT recsys_train()", "recsys_sessions, row 3001 (session 's'): the at '01/02/2024' is not a time");
    db.execute_batch("INSERT INTO recsys_ratings VALUES ('ann', 2, 'good', NULL)").unwrap();
    fails(
        &db,
        "SELECT recsys_train()",
        "recsys_ratings, row 3601 (user 'ann'): the rating 'good' is not a finite number",
    );
    assert_eq!(one::<f64>(&db, "SELECT recsys_predict(1, 2)"), before);
}
