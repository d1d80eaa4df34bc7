//! A database's ordinary life.

use std::process::{Command, Stdio};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB, OpenFlags};

use crate::common::{self, fails, one};
use crate::site::{self, Answer, File, answers, assert_sound, run};

fn expected() -> Vec<Answer> {
    let all = answers(&site::trained(""));
    assert!(all.iter().all(|answer| answer.as_ref().is_ok_and(|rows| !rows.is_empty())), "{all:?}");
    all
}

#[track_caller]
fn assert_whole(db: &Connection) {
    assert_sound(db, "the model");
    assert_eq!(answers(db), expected());
}

fn assert_writable(db: &Connection) {
    run(db, site::CHANGES);
    run(db, "SELECT recsys_update(), recsys_fit_users(), recsys_fit_labels(), recsys_forget('u2'), recsys_train()");
    assert_sound(db, "after writing");
}

#[test]
fn vacuum_and_backup_keep_the_model() {
    let (file, vacuumed, backup) = (File::trained("DELETE"), File::new(), File::new());
    let db = file.open();
    db.execute("VACUUM INTO ?1", [vacuumed.path.to_str()]).unwrap();
    db.backup(MAIN_DB, &backup.path, None).unwrap();
    run(&db, "PRAGMA page_size = 512; PRAGMA auto_vacuum = FULL; VACUUM; ANALYZE; REINDEX");
    for file in [&file, &vacuumed, &backup] {
        assert_whole(&file.open());
    }
    assert_writable(&db);
}

#[test]
fn restoring_a_backup_over_an_open_connection_changes_its_answers() {
    let (mut db, backup) = (site::trained(r#""seed": 7"#), File::trained("DELETE"));
    assert_ne!(answers(&db), expected());
    run(&backup.open(), "PRAGMA page_size = 4096; VACUUM");
    db.restore(MAIN_DB, &backup.path, None::<fn(_)>).unwrap();
    assert_whole(&db);
}

#[test]
fn a_dump_restores_without_the_extension() {
    let (file, restored) = (File::trained("DELETE"), File::new());
    let mut dump =
        Command::new("sqlite3").arg(&file.path).arg(".dump").stdout(Stdio::piped()).spawn().expect("sqlite3 runs");
    let restore = Command::new("sqlite3").arg("-bail").arg(&restored.path).stdin(dump.stdout.take().unwrap()).status();
    assert!(restore.unwrap().success() && dump.wait().unwrap().success());
    assert_whole(&restored.open());
    assert_writable(&restored.open());
}

#[test]
fn a_read_only_file_answers_and_refuses_writers() {
    let file = File::trained("DELETE");
    let bytes = std::fs::read(&file.path).unwrap();
    let db = common::load(Connection::open_with_flags(&file.path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap());
    assert_whole(&db);
    run(&db, r#"SELECT * FROM recsys_evaluate('{"model": "default"}')"#);
    crate::faults::WRITERS.iter().for_each(|writer| fails(&db, &format!("SELECT {writer}"), "read-only"));
    assert_eq!(std::fs::read(&file.path).unwrap(), bytes);
}

#[test]
fn hardened_and_unusual_settings_change_nothing() {
    for setting in [
        "PRAGMA trusted_schema = OFF",
        "PRAGMA encoding = 'UTF-16le'",
        "PRAGMA encoding = 'UTF-16be'",
        "PRAGMA foreign_keys = ON; PRAGMA recursive_triggers = ON; PRAGMA automatic_index = OFF",
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA mmap_size = 10000000; PRAGMA secure_delete = ON",
    ] {
        let file = File::new();
        let db = file.open();
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true).unwrap();
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false).unwrap();
        run(&db, setting);
        site::fill(&db);
        site::train(&db, "default", "");
        assert_whole(&db);
        assert!(one::<bool>(&db, "SELECT count(*) FROM recsys_word_vectors WHERE word = 'café'"), "{setting}");
        assert_writable(&db);
    }
}

#[test]
fn a_stored_view_may_read_but_never_write() {
    let db = site::trained("");
    run(
        &db,
        "PRAGMA trusted_schema = OFF;
         CREATE VIEW reads AS SELECT item, recsys_predict('u1', item) FROM recsys_similar('d1', 3);
         CREATE VIEW writes AS SELECT recsys_drop('default');
         CREATE VIEW evaluates AS SELECT * FROM recsys_evaluate",
    );
    assert_eq!(site::rows(&db, "SELECT * FROM reads").unwrap().len(), 3);
    for view in ["writes", "evaluates"] {
        assert!(site::rows(&db, &format!("SELECT * FROM {view}")).unwrap_err().contains("unsafe use"));
    }
    fails(&db, "SELECT recsys_internal_write()", "not to be called directly");
}

#[test]
fn names_with_quotes_and_spaces_stay_names() {
    let (db, source) = (common::empty(), File::trained("DELETE"));
    db.execute(r#"ATTACH ?1 AS "the ""old"" one's {schema}""#, [source.path.to_str()]).unwrap();
    let schema = r#"the "old" one's {schema}"#;
    db.query_row("SELECT recsys_copy('default', ?1)", [schema], |_| Ok(())).unwrap();
    assert_whole(&db);

    run(
        &db,
        r#"CREATE TABLE "a""; DROP TABLE b; --" ("it's id", "the ""text""");
                INSERT INTO "a""; DROP TABLE b; --" VALUES ('x''1', 'rye bread'), ('x"2', 'rye flour')"#,
    );
    let options = serde_json::json!({
        "documents": {"table": r#"a"; DROP TABLE b; --"#, "id": "it's id", "text": r#"the "text""#},
        "ratings": {"schema": schema}, "dimensions": 4, "progress": false,
    });
    let name = r#"my "best" model's; --"#;
    db.query_row(
        "SELECT recsys_train(?1, ?2), recsys_update(?1), recsys_use(?1)",
        [name, &options.to_string()],
        |_| Ok(()),
    )
    .unwrap();
    assert_eq!(one::<String>(&db, "SELECT item FROM recsys_similar('x''1')"), "x\"2");
    assert_sound(&db, name);
}

#[test]
fn temporary_and_attached_tables_of_our_names_are_left_alone() {
    let (db, other) = (common::open(":memory:"), File::trained("DELETE"));
    db.execute("ATTACH ?1 AS other", [other.path.to_str()]).unwrap();
    let untouched = site::state(&other.open());
    fails(&db, "SELECT * FROM recsys_similar('d1')", "no model yet");
    site::fill(&db);
    let ours: Vec<String> = common::column(&db, "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')");
    ours.iter().for_each(|name| run(&db, &format!("CREATE TEMP TABLE {name} (other)")));
    site::train(&db, "default", "");
    assert_whole(&db);
    run(&db, "SELECT recsys_update(), recsys_copy('default', 'other'), recsys_use('default')");
    assert_whole(&db);
    run(&db, "SELECT recsys_forget('u1'), recsys_update(), recsys_drop('default')");
    assert!(ours.iter().all(|name| one::<i64>(&db, &format!("SELECT count(*) FROM temp.{name}")) == 0));
    assert_eq!(site::state(&other.open()), untouched);
}

#[test]
fn a_trigger_on_a_private_table_is_refused() {
    let db = site::trained("");
    for kind in ["", "TEMP"] {
        run(&db, &format!("CREATE {kind} TRIGGER skips BEFORE INSERT ON RECSYS_PAGES BEGIN SELECT RAISE(IGNORE); END"));
        fails(&db, "SELECT recsys_train()", "the trigger \"skips\"");
        run(&db, "DROP TRIGGER skips");
    }
    assert_whole(&db);
}

#[test]
fn a_trigger_that_fails_a_writer_undoes_all_of_it() {
    let db = site::trained("");
    run(&db, "CREATE TRIGGER keeps BEFORE DELETE ON recsys_sessions BEGIN SELECT RAISE(FAIL, 'kept by law'); END");
    let before = site::state(&db);
    run(&db, "BEGIN");
    fails(&db, "SELECT recsys_forget('u1')", "kept by law");
    run(&db, "COMMIT");
    assert_eq!(site::state(&db), before);
}

#[test]
fn retraining_and_dropping_give_their_pages_back() {
    let db = common::empty();
    site::fill(&db);
    let used = || one::<i64>(&db, "PRAGMA page_count") - one::<i64>(&db, "PRAGMA freelist_count");
    let bare = used();
    site::train(&db, "default", r#""dimensions": 200"#);
    let (once, size) = (used(), one::<i64>(&db, "PRAGMA page_count"));
    assert!(once > bare + 20);
    for _ in 0..5 {
        site::train(&db, "default", r#""dimensions": 200"#);
    }
    assert_eq!((used(), one::<i64>(&db, "PRAGMA page_count")), (once, size));
    run(&db, "SELECT recsys_drop('default')");
    // The root of the views' index stays.
    assert_eq!(used(), bare + 1);
}
