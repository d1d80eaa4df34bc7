//! The list option `live`.

use rusqlite::{Connection, OpenFlags};
use serde_json::json;

use crate::common::{self, column, fails, one, summary};
use crate::site::{self, LATER, click, items, update};

fn live(db: &Connection, user: u32) -> Vec<u32> {
    items(db, &format!("recommend({user}, NULL, '{{\"live\": true}}')"))
}

#[test]
fn what_was_just_opened_is_left_out_and_steers_the_list_with_no_write() {
    let file = site::File::of(&site::small());
    let (writer, reader) =
        (file.open(), common::load(Connection::open_with_flags(&file.path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap()));
    let stored = items(&reader, "recommend(1)");
    assert_eq!(live(&reader, 1), stored);
    click(&writer, "visit", stored[0], LATER, Some(1));
    click(&writer, "visit", 777, LATER + 1, Some(1));
    assert!(!live(&reader, 1).contains(&stored[0]) && live(&reader, 1).len() == stored.len() - 1);
    assert_eq!(items(&reader, "recommend(1)"), live(&reader, 1));
    assert_eq!(items(&reader, r#"recommend(1, NULL, '{"live": false}')"#), stored);

    [(2, None), (6, None), (10, Some(99))]
        .into_iter()
        .for_each(|(item, user)| click(&writer, "first", item, LATER + item, user));
    let listed = live(&reader, 99);
    assert!(listed[..10].iter().all(|item| item % 4 == 2) && listed.len() == 117, "{listed:?}");
    let options = r#"'{"user": 99, "live": true}'"#;
    assert!(!items(&reader, &format!("trending(NULL, {options})")).contains(&10));
    assert_ne!(
        items(&reader, &format!("similar(1, NULL, {options})")),
        items(&reader, r#"similar(1, NULL, '{"user": 99, "live": false}')"#)
    );
    let explained: f64 = one(
        &reader,
        &format!(r#"SELECT total(contribution) FROM recsys_explain(99, {}, '{{"live": true}}')"#, listed[0]),
    );
    assert!(
        (explained - one::<f64>(&reader, r#"SELECT score FROM recsys_recommend(99, 1, '{"live": true}')"#)).abs()
            < 1e-3
    );
}

#[test]
fn no_event_counts_twice_or_is_lost_whatever_has_been_taken_in() {
    let scores = |db: &Connection, live: bool| {
        column::<f64>(
            db,
            &format!(r#"SELECT score FROM recsys_recommend(1, 20, '{{"repeats": true, "live": {live}}}')"#),
        )
    };
    let db = site::small();
    click(&db, "visit", 5, LATER, Some(1));
    for options in [json!({"users": [1]}), json!({"appended": true})] {
        update(&db, options);
        assert_eq!(scores(&db, true), scores(&db, false));
    }
    // The rowids start again, and the model is all that remembers the old rows.
    let stored = items(&db, "recommend(1)");
    db.execute_batch("DELETE FROM recsys_sessions").unwrap();
    click(&db, "next", stored[0], LATER + 1, Some(1));
    assert!(live(&db, 1).len() == stored.len() - 1 && !live(&db, 1).contains(&stored[0]));
}

#[test]
fn a_large_table_with_no_index_is_refused_with_the_statement_to_run() {
    let db = site::small();
    db.execute_batch("CREATE TABLE \"page views\" AS SELECT user AS reader, item, at FROM recsys_events").unwrap();
    summary(
        &db,
        &site::training(json!({"events": {"table": "page views", "user": "reader"}, "lists": {"live": true}})),
    );
    db.execute_batch("INSERT INTO \"page views\" VALUES ('99', '5', 9000)").unwrap();
    assert!(!items(&db, "recommend(99)").contains(&5));
    db.execute_batch(
        "INSERT INTO \"page views\" SELECT 'other', a.item, 9001 FROM recsys_sessions a, recsys_ratings LIMIT 20000",
    )
    .unwrap();
    let index = r#"CREATE INDEX "page views_by_reader" ON "page views"("reader")"#;
    fails(&db, "SELECT item FROM recsys_recommend(99)", index);
    db.execute_batch(index).unwrap();
    assert!(!items(&db, "recommend(99)").contains(&5));
}

#[test]
fn a_training_names_the_indexes_that_live_lists_lack() {
    let db = site::small();
    db.execute_batch(
        "CREATE TABLE visits (id INTEGER PRIMARY KEY, user); INSERT INTO visits SELECT rowid, user FROM recsys_sessions;
         CREATE TABLE clicks AS SELECT rowid AS visit_id, item, at FROM recsys_sessions",
    )
    .unwrap();
    let events = json!({"table": "clicks", "join": {"visit_id": "visits.id"}, "user": "visits.user"});
    let warnings =
        |lists| summary(&db, &site::training(json!({"events": events, "lists": lists})))["warnings"].to_string();
    assert!(!warnings(json!({"live": false})).contains("CREATE INDEX"));
    let found = warnings(json!({}));
    assert!(found.contains("visits_by_user") && found.contains("clicks_by_visit_id"), "{found}");
    db.execute_batch("CREATE INDEX a ON visits (user); CREATE INDEX b ON clicks (visit_id)").unwrap();
    assert!(!warnings(json!({})).contains("CREATE INDEX"));
}

#[test]
fn an_item_whose_row_has_gone_is_not_listed_by_any_account() {
    let db = site::small();
    db.execute_batch("DELETE FROM recsys_documents WHERE id = 3").unwrap();
    assert!(!items(&db, "trending()").contains(&3));
    assert_eq!(
        one::<String>(&db, "SELECT recsys_is_listed(3) || recsys_is_listed(4) || recsys_is_listed('4.0')"),
        "011"
    );
}
