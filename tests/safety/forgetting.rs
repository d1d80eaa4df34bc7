//! Someone who is forgotten leaves no bytes, and does not come back.

use rusqlite::Connection;
use serde_json::json;

use crate::common::groups::{self, END};
use crate::common::guides::train;
use crate::common::{self, one, summary};

const ADDRESS: &str = "some.reader@example.com";

fn is_known(db: &Connection, user: &str) -> bool {
    one::<String>(db, &format!("SELECT basis FROM recsys_recommend('{user}', 1)")) != "popular"
}

fn copies(folder: &std::path::Path) -> usize {
    copies_of(folder, ADDRESS)
}

fn copies_of(folder: &std::path::Path, id: &str) -> usize {
    let files = std::fs::read_dir(folder).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
    files.map(|bytes| String::from_utf8_lossy(&bytes).matches(id).count()).sum()
}

fn on_disk(folder: &std::path::Path, journal: &str) -> Connection {
    let db = common::open(folder.join("shop.db"));
    db.execute_batch(&format!("PRAGMA secure_delete = OFF; PRAGMA journal_mode = {journal}")).unwrap();
    let db = groups::fill(db);
    db.execute_batch(&format!("UPDATE recsys_events SET user = '{ADDRESS}' WHERE user = 'c7'; VACUUM")).unwrap();
    db
}

#[test]
fn no_copy_of_the_id_is_left_in_the_file_or_its_log() {
    for journal in ["DELETE", "WAL"] {
        let folder = tempfile::tempdir().unwrap();
        let db = on_disk(folder.path(), journal);
        for name in ["first", "first", "second"] {
            summary(&db, &format!(r#"SELECT recsys_train('{name}', '{{"dimensions": 8, "epochs": 1}}')"#));
        }
        summary(&db, "SELECT recsys_drop('second')");
        let others = "SELECT group_concat(rowid || user || item || at) FROM recsys_events WHERE user LIKE 'c%'";
        let before = one::<String>(&db, others);
        assert!(copies(folder.path()) > 8);
        assert_eq!(summary(&db, &format!("SELECT recsys_forget('{ADDRESS}')"))["warnings"], json!([]));
        assert_eq!(copies(folder.path()), 0, "{journal}");
        assert_eq!(one::<String>(&db, others), before);
        assert_eq!(one::<i64>(&db, "PRAGMA secure_delete"), 0);
    }
}

/// Each user whose id the file holds more often than their rows and index entries account for.
fn with_strays(db: &Connection, path: &std::path::Path) -> Vec<String> {
    let (bytes, mut copies) = (std::fs::read(path).unwrap(), std::collections::BTreeMap::new());
    let text = String::from_utf8_lossy(&bytes);
    for id in text.match_indices("@example.com").filter_map(|(at, end)| text.get(at - 6..at + end.len())) {
        *copies.entry(id).or_insert(0) += 1;
    }
    let rows =
        |id| db.query_row("SELECT count(*) FROM recsys_events WHERE user = ?1", [id], |row| row.get::<_, i64>(0));
    copies
        .into_iter()
        .filter(|&(id, count)| id.starts_with('u') && count > 2 * rows(id).unwrap())
        .map(|(id, _)| id.into())
        .collect()
}

#[test]
fn no_stray_copy_is_left_in_the_pages_of_a_large_table() {
    for (journal, user, change, begin) in [
        ("DELETE", "i * 7919 % 2003", "", ""),
        ("WAL", "i / 10 * 331 % 2003", "UPDATE recsys_events SET kind = 'purchase' WHERE rowid % 9 = 0", ""),
        ("DELETE", "i * i % 2003", "DELETE FROM recsys_events WHERE rowid < 2000", "BEGIN"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("shop.db");
        let db = common::open(&path);
        db.execute_batch(&format!(
            "PRAGMA secure_delete = OFF; PRAGMA synchronous = OFF; PRAGMA journal_mode = {journal}; SELECT recsys_init();
             WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 24000)
             INSERT INTO recsys_events SELECT printf('u%05d@example.com', {user}), i % 50, 'view', NULL, i, NULL FROM n;
             {change}; PRAGMA wal_checkpoint(TRUNCATE)"
        ))
        .unwrap();
        // Writing a part afresh clears the copies of others too, so those who are left are looked for each time.
        for round in 0..4 {
            let strays = with_strays(&db, &path);
            assert!(round > 0 || !strays.is_empty(), "{user}");
            let Some(id) = strays.get(strays.len() / 2) else { break };
            let others =
                format!("SELECT group_concat(rowid || user || kind || at) FROM recsys_events WHERE user <> '{id}'");
            let before = one::<String>(&db, &others);
            db.execute_batch(begin).unwrap();
            assert_eq!(summary(&db, &format!("SELECT recsys_forget('{id}')"))["warnings"], json!([]));
            db.execute_batch(if begin.is_empty() { "" } else { "COMMIT" }).unwrap();
            assert_eq!(copies_of(folder.path(), id), 0, "{user}, round {round}");
            assert!(one::<String>(&db, &others) == before);
        }
        assert_eq!(one::<String>(&db, "PRAGMA integrity_check"), "ok");
    }
}

#[test]
fn a_late_export_brings_back_no_row_from_before_the_forgetting() {
    let db = groups::in_own_tables();
    db.execute_batch(&format!("UPDATE log SET at = at - {END} + unixepoch() - 86400")).unwrap();
    train(&db, json!({"documents": "products", "events": "log"}));
    db.execute_batch("SELECT recsys_forget('c7'); INSERT INTO log VALUES ('c7', 3, 'purchase', unixepoch() - 3600)")
        .unwrap();
    summary(&db, "SELECT recsys_update()");
    assert!(!is_known(&db, "c7"));
    db.execute_batch("INSERT INTO log VALUES ('c7', 2, 'purchase', unixepoch())").unwrap();
    assert_eq!(groups::items(&db, r#"recommend('c7', NULL, '{"repeats": "only"}')"#), [2]);
}

#[test]
fn a_reader_that_holds_the_log_is_named_in_the_summary() {
    let folder = tempfile::tempdir().unwrap();
    let (db, reader) = (on_disk(folder.path(), "WAL"), Connection::open(folder.path().join("shop.db")).unwrap());
    train(&db, json!({}));
    reader.execute_batch("BEGIN; SELECT count(*) FROM recsys_events").unwrap();
    let done = summary(&db, &format!("SELECT recsys_forget('{ADDRESS}')"));
    assert!(done["warnings"].to_string().contains("wal_checkpoint"), "{done}");
    reader.execute_batch("COMMIT").unwrap();
    assert_eq!(summary(&db, &format!("SELECT recsys_forget('{ADDRESS}')"))["warnings"], json!([]));
    assert_eq!(copies(folder.path()), 0);
}

#[test]
fn a_trigger_on_our_table_sees_only_the_users_rows_go() {
    let db = groups::shop();
    db.execute_batch(
        "CREATE TABLE audit (user);
         CREATE TRIGGER gone AFTER DELETE ON recsys_events BEGIN INSERT INTO audit VALUES (old.user); END;
         SELECT recsys_forget('c7')",
    )
    .unwrap();
    assert_eq!(one::<String>(&db, "SELECT count(*) || group_concat(DISTINCT user) FROM audit"), "8c7");
}

#[test]
fn old_rows_in_a_shops_own_tables_stay_out_and_later_ones_start_afresh() {
    let db = groups::in_own_tables();
    train(&db, json!({"documents": "products", "events": "log"}));
    summary(&db, "SELECT recsys_forget('c7')");
    db.execute("INSERT INTO log VALUES ('c7', 3, 'purchase', ?1), ('c7', 7, 'purchase', NULL)", [END - 5]).unwrap();
    let updates = ["", r#"'{"users": ["c7"]}'"#, r#"'{"appended": true}'"#].map(|options| format!("update({options})"));
    for call in ["version()"].into_iter().chain(updates.iter().map(String::as_str)).chain(["train()"]) {
        one::<String>(&db, &format!("SELECT recsys_{call}"));
        assert!(!is_known(&db, "c7") && is_known(&db, "c8"), "{call}");
    }
    let ask = format!(
        "SELECT recsys_is_forgotten('c7', {END}) || recsys_is_forgotten('c7', {END} + 1) || recsys_is_forgotten('c8')"
    );
    assert_eq!(one::<String>(&db, &ask), "100");

    db.execute("INSERT INTO log VALUES ('c7', 2, 'purchase', ?1)", [END + 60]).unwrap();
    assert_eq!(groups::items(&db, "recommend('c7')").len(), 79);
    summary(&db, "SELECT recsys_update()");
    assert_eq!(groups::items(&db, r#"recommend('c7', NULL, '{"repeats": "only"}')"#), [2]);
}

#[test]
fn a_tombstone_differs_from_one_file_to_the_next() {
    let hashes = [(); 2].map(|()| {
        let db = groups::shop();
        summary(&db, "SELECT recsys_forget(7)");
        one::<i64>(&db, "SELECT user_hash FROM recsys_forgotten")
    });
    assert_ne!(hashes[0], hashes[1]);
}

#[test]
fn an_address_is_found_in_any_letter_case_and_finding_nobody_is_a_warning() {
    let db = groups::shop();
    db.execute("UPDATE recsys_events SET user = ?1 WHERE user = 'c7'", [ADDRESS]).unwrap();
    train(&db, json!({}));
    let done = summary(&db, "SELECT recsys_forget('Some.Reader@Example.com')");
    assert_eq!((&done["removed"]["events"], &done["warnings"]), (&json!(8), &json!([])));
    assert!(!is_known(&db, ADDRESS));
    assert!(summary(&db, "SELECT recsys_forget('C8')")["warnings"].to_string().contains("check the id"));
    assert!(is_known(&db, "c8"));
}

#[test]
fn every_case_of_an_address_leaves_our_tables_with_or_without_their_index() {
    for change in ["", "DROP INDEX recsys_events_by_user"] {
        let db = common::empty();
        db.execute_batch(&format!(
            "INSERT INTO recsys_events (user, item) VALUES ('zoë@a.org', 1), ('ZOË@A.org', 1), (' Zoë@a.ORG ', 1),
                 ('zoë@a.org.uk', 1), ('zoe@a.org', 1), ('azoë@a.org', 1); {change}"
        ))
        .unwrap();
        assert_eq!(summary(&db, "SELECT recsys_forget('Zoë@a.org')")["removed"]["events"], 3, "{change}");
    }
}
