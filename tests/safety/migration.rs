//! A file in format 1 is migrated by the first write that succeeds, and by nothing else.

use std::sync::atomic::Ordering::Relaxed;

use rusqlite::{Connection, OpenFlags};
use serde_json::json;

use crate::common::{self, column, fails, one, summary};
use crate::faults::{self, CALLERS, Steps};
use crate::fixtures::{self, current_format, format_of};
use crate::site::{File, assert_sound, run, state};
use crate::trials;

fn released() -> File {
    File::copy_of(&fixtures::path("format-1"))
}

fn objects(db: &Connection) -> Vec<String> {
    // These two come with the first model whose ids have that type.
    let typed = "'recsys_pages_by_text', 'recsys_pages_by_integer'";
    column(
        db,
        &format!(
            "SELECT type || ' ' || name FROM sqlite_schema WHERE name LIKE 'recsys%' AND name NOT IN ({typed}) ORDER BY 1"
        ),
    )
}

fn input_indexes(db: &Connection) -> Vec<String> {
    column(
        db,
        "SELECT name FROM sqlite_schema WHERE type = 'index' AND sql NOTNULL
         AND tbl_name NOT IN ('recsys_pages', 'recsys_forgotten') ORDER BY 1",
    )
}

#[test]
fn any_writer_gives_the_tables_and_indexes_of_a_new_database() {
    let new = common::empty();
    assert_eq!(
        input_indexes(&new),
        [
            "recsys_attributes_by_item",
            "recsys_events_by_session",
            "recsys_events_by_user",
            "recsys_exposures_by_user",
            "recsys_ratings_by_user",
            "recsys_sessions_by_session",
            "recsys_sessions_by_user",
            "recsys_user_attributes_by_user"
        ]
    );
    for writer in
        ["init()", "train()", "update()", "fit_users()", "fit_labels()", "use('pca')", "drop('pca')", "forget('u1')"]
    {
        let file = released();
        let db = file.open();
        run(&db, &format!("SELECT recsys_{writer}"));
        assert_eq!((format_of(&db), objects(&db)), (current_format(), objects(&new)), "{writer}");
        assert_sound(&db, writer);
    }
}

#[test]
fn reading_copying_from_and_failed_writes_leave_the_file_as_it_was() {
    let file = released();
    let (db, bytes) = (file.open(), std::fs::read(&file.path).unwrap());
    fails(&db, r#"SELECT recsys_train('{"dimensions": 0}')"#, "dimensions");
    fails(&db, "SELECT recsys_use('absent')", "no model");
    run(&db, "BEGIN; SELECT recsys_update(); ROLLBACK; SELECT * FROM recsys_recommend('u1'); SELECT recsys_check()");
    run(&db, "PRAGMA query_only = ON");
    let reader = common::load(Connection::open_with_flags(&file.path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap());
    for db in [&db, &reader] {
        assert_eq!(summary(db, "SELECT recsys_init()")["format"], 1);
    }
    let target = common::empty();
    target.execute("ATTACH ?1 AS old", [file.path.to_str()]).unwrap();
    run(&target, "SELECT recsys_copy('hdv', 'old')");
    assert_sound(&target, "the copy");
    assert!(std::fs::read(&file.path).unwrap() == bytes);
}

#[test]
fn a_write_that_fails_inside_a_transaction_takes_its_migration_back() {
    let file = released();
    let db = file.open();
    let before = objects(&db);
    run(&db, "BEGIN");
    fails(&db, "SELECT recsys_use('absent')", "no model");
    run(&db, "COMMIT");
    assert_eq!((format_of(&file.open()), objects(&file.open())), (1, before));
    // Another connection now reaches the same schema version, with the tables on other pages.
    run(&file.open(), "INSERT INTO recsys_labels VALUES ('d1', hex(zeroblob(9000))); SELECT recsys_init()");
    run(&db, "INSERT INTO recsys_events (user, item) VALUES ('u1', 'd1')");
    assert_sound(&file.open(), "after both");
    assert_eq!(summary(&db, "SELECT recsys_forget('u1')")["removed"]["events"], 1);
}

#[test]
fn a_fault_leaves_the_old_format_and_models_or_the_new() {
    let look = |db: &Connection| {
        (format_of(db), state(db), one::<i64>(db, "SELECT count(*) FROM sqlite_schema WHERE type = 'table'"))
    };
    let (writer, mut struck) = ("recsys_drop('pca')", 0);
    for journal in ["DELETE", "WAL"] {
        let start = released();
        run(&start.open(), &format!("PRAGMA journal_mode = {journal}; CREATE TABLE notes (note)"));
        let rehearsal = File::copy_of(&start.path);
        let db = rehearsal.open();
        let (old, counts) = (look(&db), faults::at_step(&db, (0, u64::MAX), || false));
        run(&db, &format!("SELECT {writer}"));
        let (steps, new) = (Steps([counts[0].load(Relaxed), counts[1].load(Relaxed)]), look(&db));
        for case in 0..45 * trials::effort() {
            let (file, mut random) = (File::copy_of(&start.path), trials::random(case));
            let (db, (before, statement)) = (file.open(), trials::pick(&mut random, &CALLERS));
            run(&db, &format!("PRAGMA cache_size = 5; PRAGMA busy_timeout = 0; {before}"));
            let moment = steps.moment(&mut random);
            [faults::interrupt, faults::fill_disk, faults::lock][case as usize % 3](&db, &file, moment, &mut random);
            let outcome = common::try_column::<String>(&db, &format!("{statement} {writer}"));
            faults::lift_faults(&db);
            run(&db, if db.is_autocommit() { "" } else { "COMMIT" });
            let (found, context) = (look(&file.open()), format!("{journal}, case {case}: {outcome:?}"));
            assert!(found == new || found == old && outcome.is_err(), "{context}");
            struck += u64::from(found == old);
            run(&db, "SELECT recsys_init(); INSERT INTO recsys_events (user, item) VALUES ('u1', 'd1')");
            assert_sound(&db, &context);
        }
    }
    assert!(struck >= 30, "only {struck} faults made the writer fail");
}

#[test]
fn a_users_own_table_or_view_of_a_new_name_is_left_alone() {
    for own in [
        "TABLE Recsys_Events AS SELECT 'u1' AS user, 'mine' AS note",
        "VIEW recsys_events AS SELECT 'u1' AS user, 'mine' AS note",
        "VIRTUAL TABLE recsys_events USING fts5(user, note); INSERT INTO recsys_events VALUES ('u1', 'mine')",
    ] {
        let file = released();
        let db = file.open();
        run(&db, &format!("CREATE {own}; CREATE TABLE recsys_attributes (colour)"));
        run(&db, "SELECT recsys_update(); SELECT recsys_forget('u1'); SELECT recsys_train()");
        assert_eq!(column::<String>(&db, "SELECT note FROM recsys_events"), ["mine"], "{own}");
        let done = summary(&db, "SELECT recsys_init()");
        assert!(done["warnings"][0].as_str().unwrap().starts_with("recsys_events is a table or view of your own"));
        assert_eq!(
            input_indexes(&db),
            [
                "recsys_exposures_by_user",
                "recsys_ratings_by_user",
                "recsys_sessions_by_session",
                "recsys_sessions_by_user",
                "recsys_user_attributes_by_user"
            ],
            "{own}"
        );
        assert_sound(&db, own);

        run(&db, "ALTER TABLE recsys_attributes RENAME TO colours");
        run(&db, &format!("DROP {} recsys_events", if own.starts_with("VIEW") { "VIEW" } else { "TABLE" }));
        assert_eq!(summary(&db, "SELECT recsys_init()")["warnings"], json!([]));
        assert_eq!(objects(&db), objects(&common::empty()));
    }
}

#[test]
fn no_index_is_made_twice_or_on_what_has_replaced_an_input_table() {
    let file = released();
    let db = file.open();
    run(
        &db,
        "CREATE INDEX mine ON recsys_ratings (USER, item);
         ALTER TABLE recsys_sessions RENAME TO clicks; CREATE VIEW recsys_sessions AS SELECT * FROM clicks;
         SELECT recsys_train()",
    );
    assert_eq!(
        input_indexes(&db),
        [
            "mine",
            "recsys_attributes_by_item",
            "recsys_events_by_session",
            "recsys_events_by_user",
            "recsys_exposures_by_user",
            "recsys_user_attributes_by_user"
        ]
    );
    run(&db, "DROP INDEX mine; SELECT recsys_train()");
    assert_eq!(input_indexes(&db).len(), 5, "only recsys_init brings a dropped index back");
    run(&db, "SELECT recsys_init()");
    assert_eq!(input_indexes(&db).len(), 6);
}

#[test]
fn no_index_is_made_behind_a_statement_that_is_writing() {
    let file = released();
    let db = file.open();
    run(&db, "INSERT INTO recsys_ratings SELECT 'late', id, 3, length(recsys_init()) FROM recsys_documents");
    assert_sound(&db, "after the insert");
    assert_eq!((format_of(&db), input_indexes(&db).len()), (current_format(), 0));
    run(&db, "SELECT recsys_init()");
    assert_eq!(input_indexes(&db).len(), 8);
}

#[test]
fn a_dropped_table_comes_back_in_either_format() {
    let file = released();
    let db = file.open();
    run(&db, "DROP TABLE recsys_writes; DROP VIEW recsys_models; SELECT recsys_train()");
    run(&db, "DROP TABLE recsys_events; SELECT recsys_update(); SELECT count(*) FROM recsys_events");
    assert_sound(&db, "after the repairs");
}
