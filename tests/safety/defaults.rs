//! With no options, nothing is listed that should not be, nothing is lost, and no mistake passes in silence.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::common::groups::{self, END, items};
use crate::common::guides::train;
use crate::common::{self, fails, one, summary};

const LISTS: [&str; 6] =
    ["search('product')", "trending()", "recommend('c1')", "similar(1)", "next('[1]')", "together(1)"];

fn lists_with(db: &Connection, item: i64) -> usize {
    LISTS.iter().filter(|call| items(db, call).contains(&item)).count()
}

fn own_shop() -> Connection {
    let db = groups::in_own_tables();
    train(&db, json!({"documents": "products", "events": "log"}));
    db
}

fn warnings(summary: Value) -> String {
    summary["warnings"].to_string()
}

#[test]
fn an_item_waits_for_its_published_time_if_that_is_plainly_a_date() {
    let cases = [
        ("published", "'2091-05-01'", true),
        ("published", "unixepoch() + 600", true),
        ("published", "(unixepoch() + 600) * 1000", true),
        ("published", "strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '+1 hour')", true),
        ("published", "datetime('now', '+15 hours')", true),
        ("published", "datetime('now', '+13 hours')", false),
        ("published", "20910501", false),
        ("release_date", "'2091-05-01'", false),
    ];
    let db = groups::shop();
    for (item, (name, time, _)) in (100..).zip(cases) {
        db.execute_batch(&format!(
            "INSERT INTO recsys_documents VALUES ({item}, 'Product to come', NULL);
             INSERT INTO recsys_attributes VALUES ({item}, '{name}', {time})"
        ))
        .unwrap();
    }
    assert_eq!(train(&db, json!({}))["unpublished"], 5);
    for (item, (_, time, waits)) in (100..).zip(cases) {
        assert_eq!(lists_with(&db, item), if waits { 0 } else { LISTS.len() }, "{time}");
        assert_eq!(one::<bool>(&db, &format!("SELECT recsys_is_listed({item})")), !waits, "{time}");
    }
    db.execute_batch("UPDATE recsys_attributes SET value = unixepoch() + 2 WHERE item = '100'").unwrap();
    summary(&db, r#"SELECT recsys_update('{"items": [100]}')"#);
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(lists_with(&db, 100), LISTS.len());
}

#[test]
fn what_is_deleted_or_has_just_been_bought_is_gone_at_once() {
    let db = own_shop();
    let [bought, deleted] = items(&db, "recommend('c1', 2)")[..] else { panic!() };
    db.execute("INSERT INTO log VALUES ('c1', ?1, 'purchase', ?2)", [bought, END + 1]).unwrap();
    db.execute("DELETE FROM products WHERE id = ?1", [deleted]).unwrap();
    let listed = items(&db, "recommend('c1', 5)");
    assert!(listed.len() == 5 && !listed.contains(&bought) && lists_with(&db, deleted) == 0, "{listed:?}");
    assert_eq!(items(&db, r#"recommend('c1', 2, '{"live": false}')"#), [bought, deleted]);
}

#[test]
fn a_model_answers_without_its_tables() {
    let folder = tempfile::tempdir().unwrap();
    let (source, path, db) = (own_shop(), folder.path().join("source.db"), common::empty());
    source.execute("VACUUM INTO ?1", [path.to_str()]).unwrap();
    db.execute("ATTACH ?1 AS source", [path.to_str()]).unwrap();
    db.execute_batch("SELECT recsys_copy('default', 'source'); DETACH source").unwrap();
    let expected = items(&source, "recommend('c1', 5)");
    assert_eq!(items(&db, "recommend('c1', 5)"), expected);
    for change in ["DELETE FROM products", "DROP TABLE products; DROP TABLE log"] {
        source.execute_batch(change).unwrap();
        assert_eq!(items(&source, "recommend('c1', 5)"), expected, "{change}");
    }
}

#[test]
fn documents_that_are_empty_one_night_are_an_error_and_the_model_stays() {
    for (db, table) in [(own_shop(), "products"), (groups::shop(), "recsys_documents")] {
        train(&db, json!({}));
        let before = items(&db, "similar(1)");
        db.execute_batch(&format!("DELETE FROM {table}")).unwrap();
        ["train", "update"]
            .iter()
            .for_each(|write| fails(&db, &format!("SELECT recsys_{write}()"), "holds no documents"));
        assert_eq!(items(&db, "similar(1)"), before);
        assert_eq!(train(&db, json!({"documents": null}))["items"], 80);
    }
}

#[test]
fn a_models_except_and_among_apply_with_the_calls() {
    let db = groups::shop();
    train(&db, json!({"lists": {"except": [5], "among": [5, 9, 13, 17]}}));
    assert_eq!(items(&db, r#"similar(1, NULL, '{"except": [9], "among": [5, 9, 13, 21]}')"#), [13]);
}

#[test]
fn what_describes_the_data_stays_with_a_model_until_it_is_given_again() {
    let db = groups::in_own_tables();
    train(&db, json!({"documents": "products", "events": "log", "lists": {"except": [5]}, "negative": 9}));
    let again = train(&db, json!({"dimensions": 8}));
    assert_eq!([&again["users"], &again["items"], &again["settings"]["negative"]], [100, 80, 5]);
    assert_eq!(lists_with(&db, 5), 0);
    assert_eq!(train(&db, json!({"events": null, "lists": null}))["users"], 0);
    assert!(items(&db, "similar(1)").contains(&5));
}

#[test]
fn events_that_match_no_document_are_explained() {
    for (documents, events, cause) in [
        ("'Page-' || id", "'page-' || item", "another letter case"),
        ("'/page/' || id", "'/page/' || item || iif(rowid % 2, '?utm_source=mail', '')", "?utm_source"),
        ("id", "'sku' || item", "match none at all"),
    ] {
        let db = groups::shop();
        db.execute_batch(&format!(
            "UPDATE recsys_documents SET id = {documents}; UPDATE recsys_events SET item = {events}"
        ))
        .unwrap();
        assert!(warnings(train(&db, json!({"signals": ["popularity"]}))).contains(cause), "{cause}");
    }
}

#[test]
fn a_misspelt_kind_an_idle_option_and_an_unread_column_are_named() {
    let db = own_shop();
    fails(&db, r#"SELECT * FROM recsys_recommend('c1', 3, '{"repeats": ["purchse"]}')"#, "did you mean \"purchase\"");
    assert!(warnings(train(&db, json!({"algorithm": "lsa", "window": 3}))).contains("window"));
    assert_eq!(warnings(train(&db, json!({}))), "[]");
    db.execute_batch("ALTER TABLE log RENAME at TO created_at; ALTER TABLE log RENAME kind TO event_type").unwrap();
    let found = warnings(train(&db, json!({})));
    assert!(found.contains("created_at") && found.contains("event_type"), "{found}");
    assert_eq!(warnings(train(&db, json!({"events": {"table": "log", "at": "created_at", "kind": null}}))), "[]");
}

#[test]
fn appended_updates_on_a_view_take_no_row_twice() {
    let db = groups::in_own_tables();
    db.execute_batch("CREATE VIEW recent AS SELECT * FROM log").unwrap();
    train(&db, json!({"documents": "products", "events": "recent"}));
    db.execute("INSERT INTO log VALUES ('c1', 2, 'purchase', ?1)", [END + 1]).unwrap();
    for changed in [1, 0, 0] {
        let done = summary(&db, r#"SELECT recsys_update('{"appended": true}')"#);
        assert_eq!(done["users"]["changed"], changed);
        assert!(done["since_training"]["events"].as_f64() < Some(0.002), "{done}");
    }
}
