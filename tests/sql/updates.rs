//! `recsys_update` and `recsys_forget`.

use rusqlite::Connection;
use serde_json::json;

use crate::common::{column, empty, fails, one, summary};
use crate::site::{self, ITEMS, TOPICS, assert_on_topic, items};

fn update(db: &Connection, options: &str) -> serde_json::Value {
    let done = summary(db, &format!("SELECT recsys_update('{options}')"));
    assert_eq!(one::<String>(db, "SELECT recsys_check()"), "ok");
    done
}

#[test]
fn an_update_with_nothing_new_writes_nothing() {
    let db = site::trained();
    let before = db.total_changes();
    let done = update(&db, "{}");
    assert_eq!(
        (&done["documents"], &done["retraining_due"]),
        (&json!({"added": 0, "changed": 0, "deleted": 0}), &json!(false))
    );
    assert_eq!(db.total_changes(), before);
}

#[test]
fn documents_are_added_rewritten_and_deleted() {
    for options in ["{}", r#"{"items": [7, "13", 1000]}"#] {
        let db = site::trained();
        db.execute_batch("DELETE FROM recsys_documents WHERE id = 7").unwrap();
        site::put_document(&db, 13, 4);
        site::put_document(&db, 1000, 2);
        assert_eq!(update(&db, options)["documents"], json!({"added": 1, "changed": 1, "deleted": 1}));
        for call in [
            "similar(1)",
            "recommend(0)",
            "recommend('stranger')",
            "next('[1]')",
            "search('t')",
            "search(recsys_infer('t1w1'))",
            "predict(1)",
            "item_vectors",
        ] {
            let listed = items(&db, &format!("recsys_{call}"));
            assert!(!listed.contains(&7) && listed.contains(&1000), "{call}");
        }
        assert!(items(&db, "recsys_similar(7)").is_empty());
        assert_eq!(one::<String>(&db, "SELECT basis FROM recsys_predict(1, 7)"), "average");
        assert_on_topic(&db, "recsys_similar(13, 5)", 4);
        assert_on_topic(&db, "recsys_similar(1000, 5)", 2);
        assert!(!items(&db, "recsys_search('t1w1 t1w2 t1w3', 30)").contains(&13));
        assert!(one::<f64>(&db, "SELECT recsys_predict(2, 1000) - recsys_predict(3, 1000)") > 1.5);

        site::put_document(&db, 7, 1);
        update(&db, options);
        assert_on_topic(&db, "recsys_similar(7, 5)", 1);
        assert!(items(&db, "recsys_item_vectors").contains(&7));
    }
}

#[test]
fn naming_items_leaves_the_others_for_later() {
    let db = site::trained();
    [1000, 1001].into_iter().for_each(|item| site::put_document(&db, item, 2));
    update(&db, r#"{"items": [1000]}"#);
    assert!(!items(&db, "recsys_similar(1000)").is_empty() && items(&db, "recsys_similar(1001)").is_empty());
    assert_eq!(update(&db, "{}")["documents"]["added"], 1);
    fails(&db, r#"SELECT recsys_update('{"items": 5}')"#, "list of ids");
    fails(&db, r#"SELECT recsys_update('{"dimensions": 5}')"#, "no option \"dimensions\"");
}

#[test]
fn new_and_deleted_events_change_a_user() {
    for options in ["{}", r#"{"users": [0, "newcomer", "rater"]}"#] {
        let db = site::trained();
        let best = items(&db, "recsys_recommend(0, 1)")[0];
        db.execute_batch(&format!(
            "INSERT INTO recsys_sessions VALUES ('a', {best}, 1e6, 0), ('b', 3, 1e6, 'newcomer'), ('b', 9, 2e6, 'newcomer');
             INSERT INTO recsys_ratings VALUES ('rater', 5, 5, 1e6), ('rater', 11, 5, 1e6), ('rater', 2, 1, 1e6)"
        ))
        .unwrap();
        assert_eq!(update(&db, options)["users"]["changed"], 3);
        assert!(!items(&db, "recsys_recommend(0)").contains(&best));
        assert_on_topic(&db, "recsys_recommend('newcomer', 3)", 3);
        assert!(one::<f64>(&db, "SELECT recsys_predict('rater', 17) - recsys_predict('rater', 8)") > 1.0);
        assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_user_weights WHERE user IN ('rater', 'newcomer')"), 1);

        db.execute_batch("DELETE FROM recsys_sessions WHERE at >= 1e6; DELETE FROM recsys_ratings WHERE at >= 1e6")
            .unwrap();
        update(&db, options);
        assert!(items(&db, "recsys_recommend(0)").contains(&best));
        assert_eq!(one::<String>(&db, "SELECT basis FROM recsys_recommend('newcomer', 1)"), "popular");
        assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_user_weights WHERE user = 'rater'"), 0);
    }
}

#[test]
fn a_new_trend_is_followed_and_makes_a_retraining_due() {
    let db = site::trained();
    site::put_document(&db, 1000, 2);
    db.execute_batch(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
         INSERT INTO recsys_sessions SELECT 'new' || i, value, 1e6 + key, NULL FROM n, json_each('[1, 1000]')",
    )
    .unwrap();
    let done = update(&db, "{}");
    assert_eq!(items(&db, "recsys_next('[1]', 1)"), [1000]);
    assert!(items(&db, "recsys_recommend('stranger', 2)").contains(&1000));
    assert!(done["retraining_due"] == true && done["warnings"][0].as_str().unwrap().contains("retraining"));
}

#[test]
fn a_model_of_text_takes_in_its_first_events() {
    let db = empty();
    site::add_documents(&db, ITEMS);
    site::train(&db);
    site::add_ratings(&db);
    update(&db, "{}");
    assert_on_topic(&db, "recsys_recommend(3, 5)", 3);
    assert!(one::<f64>(&db, "SELECT recsys_predict(3, 3) - recsys_predict(3, 4)") > 1.5);
}

#[test]
fn a_model_of_events_lists_items_as_they_come_and_go() {
    let db = empty();
    site::add_sessions(&db, true);
    site::train(&db);
    db.execute_batch("DELETE FROM recsys_sessions WHERE item = 7; INSERT INTO recsys_sessions VALUES ('a', 1, 1, 1), ('a', 1000, 2, 1)").unwrap();
    update(&db, "{}");
    let listed = items(&db, "recsys_recommend('stranger')");
    assert!(listed.contains(&1000) && !listed.contains(&7));
}

#[test]
fn a_forgotten_user_is_gone_from_tables_and_models() {
    let db = site::filled();
    db.execute_batch("UPDATE recsys_ratings SET user = 'private-name' WHERE user = 5; UPDATE recsys_sessions SET user = 'private-name' WHERE user = 5").unwrap();
    site::train(&db);
    summary(&db, r#"SELECT recsys_train('second', '{"algorithm": "lsa", "dimensions": 8}')"#);
    let done = summary(&db, "SELECT recsys_forget('private-name')");
    assert_eq!(
        done["removed"],
        json!({"ratings": 30, "sessions": 25, "events": 0, "exposures": 0, "user_attributes": 0, "models": ["default", "second"]})
    );
    let traces =
        "SELECT count(*) FROM recsys_pages WHERE instr(data, CAST('private-name' AS BLOB)) OR key = 'private-name'";
    assert_eq!(one::<i64>(&db, traces), 0);
    assert_eq!(one::<String>(&db, "SELECT basis FROM recsys_recommend('private-name', 1, 'second')"), "popular");
    assert_eq!(column::<String>(&db, "SELECT user FROM recsys_similar_users(11)").len(), 118);
    update(&db, "{}");
    assert_on_topic(&db, "recsys_recommend(11, 3)", 11 % TOPICS);
    assert_eq!(summary(&db, "SELECT recsys_forget('private-name')")["removed"]["models"], json!([]));
}
