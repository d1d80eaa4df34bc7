//! The option `appended` of `recsys_update`.

use serde_json::{Value, json};

use crate::common::{column, fails, summary};
use crate::site::{self, LATER, click, items, update};

fn appended(db: &rusqlite::Connection) -> Value {
    update(db, json!({"appended": true}))
}

#[test]
fn only_the_new_rows_are_read() {
    let db = site::small();
    site::put_document(&db, 500, 0);
    click(&db, "visit", 500, LATER, Some(1));
    db.execute_batch("UPDATE recsys_documents SET text = 'an edit' WHERE id = 3").unwrap();
    let done = appended(&db);
    assert_eq!(done["read"], json!({"ratings": 0, "sessions": 1, "events": 0, "documents": 1, "attributes": 0}));
    assert_eq!((&done["documents"], &done["warnings"]), (&json!({"added": 1, "changed": 0, "deleted": 0}), &json!([])));
    assert!(items(&db, "recommend(2)").contains(&500) && !items(&db, "recommend(1)").contains(&500));
    let before = db.total_changes();
    appended(&db);
    assert_eq!(db.total_changes(), before);
    fails(&db, r#"SELECT recsys_update('{"appended": "often"}')"#, "true or false");
}

#[test]
fn rows_that_were_read_by_name_count_once() {
    let db = site::small();
    for at in 0..3 {
        click(&db, "visit", 7, LATER + at, Some(1));
        update(&db, if at == 1 { json!({"appended": true}) } else { json!({"users": [1]}) });
    }
    appended(&db);
    site::assert_current(&db, "after both kinds of update");
}

#[test]
fn where_the_last_row_is_not_as_it_was_all_is_read_with_a_warning() {
    for change in [
        "DELETE FROM recsys_sessions WHERE rowid > 1590",
        "DELETE FROM recsys_sessions WHERE rowid < 10; CREATE TABLE kept AS SELECT * FROM recsys_sessions;
         DELETE FROM recsys_sessions; INSERT INTO recsys_sessions SELECT * FROM kept",
    ] {
        let db = site::small();
        db.execute_batch(change).unwrap();
        (0..20).for_each(|at| click(&db, "visit", at, LATER + at, Some(1)));
        assert!(
            appended(&db)["warnings"][0].as_str().unwrap().contains("\"recsys_sessions\" no longer has its last row")
        );
        site::assert_current(&db, change);
        assert_eq!(appended(&db)["warnings"], json!([]));
    }
}

#[test]
fn a_view_and_a_table_whose_rowids_do_not_grow_are_read_in_full() {
    let db = site::small();
    db.execute_batch(
        "CREATE VIEW clicks AS SELECT * FROM recsys_sessions;
         CREATE TABLE pages (id INTEGER PRIMARY KEY, text); INSERT INTO pages SELECT id, text FROM recsys_documents",
    )
    .unwrap();
    summary(&db, &site::training(json!({"sessions": "clicks"})));
    assert!(appended(&db)["warnings"][0].as_str().unwrap().contains("\"clicks\" has no rowids"));
    summary(&db, &site::training(json!({"documents": "pages", "sessions": {}})));
    db.execute_batch("INSERT INTO pages SELECT 500, text FROM pages WHERE id = 1").unwrap();
    assert_eq!(appended(&db)["warnings"], json!([]));
    db.execute_batch("INSERT INTO pages SELECT 400, text FROM pages WHERE id = 1").unwrap();
    let done = appended(&db);
    assert!(done["documents"]["added"] == 1 && done["warnings"][0].as_str().unwrap().contains("below the highest"));
}

#[test]
fn a_model_of_format_1_is_trained_again_by_its_first_update() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.db");
    std::fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.db"), &path).unwrap();
    let db = site::open(path);
    db.execute_batch("INSERT INTO recsys_sessions VALUES ('new', 'd1', 1, 'newcomer')").unwrap();
    summary(&db, r#"SELECT recsys_update('hdv', '{"appended": true}')"#);
    let listed: Vec<String> =
        column(&db, "SELECT item FROM recsys_recommend('newcomer', 99, 'hdv') WHERE basis <> 'popular'");
    assert!(!listed.is_empty() && !listed.contains(&"d1".into()), "{listed:?}");
}
