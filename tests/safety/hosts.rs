//! What a host's schema and authorizer may hold. `.ci/hosts` tries the same in other versions of SQLite.

use rusqlite::Connection;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

use crate::common::{self, fails, one};
use crate::site::{self, File, answers, assert_sound, run};

/// A definition that calls `harmless`, and a statement that makes SQLite evaluate the call.
const STORED_CALLS: &[(&str, &str)] = &[
    ("CREATE TABLE t (x CHECK (harmless('default') IS NOT NULL))", "INSERT INTO t VALUES (1)"),
    ("CREATE TABLE t (x CHECK (harmless(x) IS NOT NULL)); INSERT INTO t VALUES ('default')", "PRAGMA quick_check(t)"),
    ("CREATE TABLE t (x, y DEFAULT (harmless('default')))", "INSERT INTO t (x) VALUES (1)"),
    ("CREATE TABLE t (x, y AS (harmless(x))); INSERT INTO t VALUES ('default')", "SELECT y FROM t"),
    ("CREATE TABLE t (x, y AS (harmless(x)) STORED)", "INSERT INTO t VALUES ('default')"),
    ("CREATE TABLE t (x); CREATE INDEX i ON t (harmless(x))", "INSERT INTO t VALUES ('default')"),
    ("CREATE TABLE t (x); CREATE INDEX i ON t (x) WHERE harmless(x)", "INSERT INTO t VALUES ('default')"),
    ("CREATE TABLE t (x CHECK (harmless('default') IS NOT NULL))", "INSERT INTO t SELECT recsys_drop('spare')"),
];

/// SQLite would refuse to create most of these with the writer's own name.
fn store_call(file: &File, definition: &str) {
    let db = Connection::open(&file.path).unwrap();
    let pure = rusqlite::functions::FunctionFlags::SQLITE_DETERMINISTIC;
    db.create_scalar_function("harmless", 1, pure, |_| Ok(1)).unwrap();
    run(&db, definition);
    run(&db, "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'harmless', 'recsys_drop')");
}

#[test]
fn no_table_or_index_can_call_a_writer_even_if_it_was_parsed_before_loading() {
    let trained = File::trained("DELETE");
    site::train(&trained.open(), "spare", "");
    for (definition, statement) in STORED_CALLS {
        for is_attached in [false, true] {
            let (file, other) = (File::copy_of(&trained.path), File::new());
            store_call(if is_attached { &other } else { &file }, definition);
            let db = Connection::open(&file.path).unwrap();
            db.execute("ATTACH ?1 AS other", [other.path.to_str()]).unwrap();
            let db = common::load(db);
            let statement = statement.replace("PRAGMA ", if is_attached { "PRAGMA other." } else { "PRAGMA " });
            let refusal = site::rows(&db, &statement).expect_err(definition);
            assert!(refusal.contains("unsafe use of recsys_drop"), "{definition}: {refusal}");
            assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_models"), 2, "{definition}");
            run(&db, "SELECT recsys_drop('spare')");
        }
    }
}

#[test]
fn a_schema_that_only_mentions_a_writer_stops_nothing() {
    let db = site::trained("");
    run(
        &db,
        "CREATE TABLE recsys_update (recsys_update DEFAULT 'recsys_update()' /* from recsys_update() */);
         CREATE INDEX by_summary ON recsys_update (recsys_update);
         INSERT INTO recsys_update SELECT recsys_update();
         CREATE TEMP TRIGGER forgets AFTER DELETE ON recsys_update BEGIN SELECT recsys_forget('u1'); END;
         DELETE FROM recsys_update",
    );
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_ratings WHERE user = 'u1'"), 0);
}

fn answer_pragmas(db: &Connection, answer: Authorization) {
    let authorizer = move |asked: AuthContext| match asked.action {
        AuthAction::Pragma { .. } => answer,
        _ => Authorization::Allow,
    };
    db.authorizer(Some(authorizer)).unwrap();
}

#[test]
fn everything_works_where_the_host_forbids_pragmas() {
    let (expected, source) = (answers(&site::trained("")), File::trained("DELETE"));
    for (answer, file) in [(Authorization::Deny, Some(File::new())), (Authorization::Ignore, None)] {
        let db = file.as_ref().map_or_else(|| common::open(":memory:"), File::open);
        db.execute("ATTACH ?1 AS other", [source.path.to_str()]).unwrap();
        answer_pragmas(&db, answer);
        site::fill(&db);
        site::train(&db, "default", "");
        assert_eq!(answers(&db), expected);
        run(&db, site::CHANGES);
        run(
            &db,
            r#"SELECT recsys_update(), recsys_fit_users(), recsys_forget('new-u2'), recsys_init();
               INSERT INTO recsys_documents SELECT * FROM other.recsys_documents WHERE id = 'd5';
               SELECT * FROM recsys_evaluate('{"model": "default"}');
               SELECT recsys_drop(name) FROM (SELECT 'default' AS name);
               SELECT recsys_copy('default', 'OTHER'), recsys_use('default')"#,
        );
        assert_eq!(answers(&db), expected);
        answer_pragmas(&db, Authorization::Allow);
        assert_sound(&db, "after writing");
    }
}

#[test]
fn an_attached_table_cannot_call_a_writer_where_the_host_forbids_pragmas() {
    let (file, other, (definition, statement)) = (File::trained("DELETE"), File::new(), STORED_CALLS[0]);
    store_call(&other, definition);
    let db = Connection::open(&file.path).unwrap();
    db.execute("ATTACH ?1 AS other", [other.path.to_str()]).unwrap();
    let db = common::load(db);
    answer_pragmas(&db, Authorization::Deny);
    fails(&db, statement, "unsafe use of recsys_drop");
}
