//! Naming, choosing, copying and dropping models.

use rusqlite::Connection;

use crate::common::{column, empty, fails, one, open, summary};
use crate::site;

const SMALL: &str = r#"'{"algorithm": "lsa", "dimensions": 4, "signals": ["vectors"]}'"#;

fn default_model(db: &Connection) -> Vec<String> {
    column(db, "SELECT name FROM recsys_models WHERE is_default")
}

#[test]
fn the_first_model_is_the_default_until_another_is_chosen() {
    let db = site::filled();
    fails(&db, "SELECT recsys_predict(1, 1)", "run SELECT recsys_train() first");
    for name in ["a", "b", "c"] {
        summary(&db, &format!("SELECT recsys_train('{name}', {SMALL})"));
    }
    assert_eq!(default_model(&db), ["a"]);
    summary(&db, "SELECT recsys_use('c')");
    let again = summary(&db, "SELECT recsys_train()");
    assert!(again["model"] == "c" && again["settings"]["dimensions"] == 4);
    summary(&db, "SELECT recsys_drop('c')");
    assert_eq!(default_model(&db), ["a"]);
    fails(&db, "SELECT recsys_use('c')", "no model \"c\"");
    column::<String>(&db, "SELECT recsys_drop(value) FROM json_each('[\"a\", \"b\"]')");
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_pages"), 0);
}

#[test]
fn one_thread_and_one_seed_give_the_same_model() {
    let pages = |db: &Connection| column::<i64>(db, "SELECT checksum FROM recsys_pages ORDER BY id");
    let (first, second) = (site::trained(), site::trained());
    assert_eq!(pages(&first), pages(&second));
    summary(&second, r#"SELECT recsys_train('{"dimensions": 24, "epochs": 15, "threads": 1, "seed": 2}')"#);
    assert_ne!(pages(&first), pages(&second));
}

#[test]
fn a_copy_answers_alike_and_its_views_need_no_extension() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("staging.db");
    let staging = site::trained();
    staging.execute("VACUUM INTO ?", [path.to_str()]).unwrap();
    let serving = empty();
    serving.execute("ATTACH ? AS staging", [path.to_str()]).unwrap();
    fails(&serving, "SELECT recsys_copy('default', 'main')", "not an attached database");
    summary(&serving, "SELECT recsys_copy('default', 'staging')");
    serving.execute_batch("DETACH staging").unwrap();
    let answers = "SELECT item || ' ' || score || ' ' || recsys_predict(3, item) FROM recsys_recommend(3)";
    assert_eq!(column::<String>(&serving, answers), column::<String>(&open(&path), answers));
    assert_eq!(one::<String>(&serving, "SELECT recsys_check()"), "ok");

    let plain = Connection::open(&path).unwrap();
    let counts = "SELECT (SELECT count(*) FROM recsys_item_vectors WHERE length(vector) = 96) || ' ' ||
                         (SELECT count(*) FROM recsys_word_vectors) || ' ' || (SELECT count(bias) FROM recsys_user_weights)";
    assert_eq!(one::<String>(&plain, counts), "240 280 120");
}

#[test]
fn a_writer_keeps_the_last_rowid_and_works_under_an_insert() {
    let db = site::filled();
    db.execute_batch("CREATE TABLE log(summary); INSERT INTO log(rowid) VALUES (41)").unwrap();
    summary(&db, &format!("SELECT recsys_train({SMALL})"));
    assert_eq!(db.last_insert_rowid(), 41);
    db.execute_batch(&format!("INSERT INTO log SELECT recsys_train('logged', {SMALL})")).unwrap();
    assert_eq!(one::<String>(&db, "SELECT summary ->> 'model' FROM log WHERE rowid = 42"), "logged");
}
