//! A database of each format opens whole, and answers as it did when it was written.

use std::path::PathBuf;

use rusqlite::Connection;
use rusqlite::types::Value;
use serde_json::json;

use crate::common::{self, column, one};
use crate::site::{self, File, assert_sound, run};

fn path(format: i64) -> PathBuf {
    format!("{}/tests/fixtures/format-{format}.db", env!("CARGO_MANIFEST_DIR")).into()
}

fn current_format() -> i64 {
    one(&common::empty(), "SELECT value FROM recsys_config WHERE key = 'format'")
}

/// The rows as JSON, or null for a question that the model cannot answer.
fn ask(db: &Connection, question: &str) -> serde_json::Value {
    let plain = |value: &Value| match value {
        Value::Real(number) => json!((number * 1e4).round() / 1e4),
        Value::Integer(number) => json!(number),
        Value::Text(text) => json!(text),
        _ => json!(null),
    };
    json!(
        site::rows(db, question)
            .ok()
            .map(|rows| rows.iter().map(|row| row.iter().map(plain).collect()).collect::<Vec<Vec<_>>>())
    )
}

/// Processors round differently, so near ties may swap: each expected row must be there, at whatever rank.
fn agrees(found: &serde_json::Value, expected: &serde_json::Value) -> bool {
    let (Some(found), Some(expected)) = (found.as_array(), expected.as_array()) else { return found == expected };
    let is_close = |(a, b): (&serde_json::Value, &serde_json::Value)| match (a.as_f64(), b.as_f64()) {
        (Some(x), Some(y)) => a.is_i64() || (x - y).abs() < 2e-3,
        _ => a == b,
    };
    let is_found = |row: &serde_json::Value| {
        found.iter().any(|other| other.as_array().unwrap().iter().zip(row.as_array().unwrap()).all(is_close))
    };
    found.len() == expected.len() && expected.iter().all(is_found)
}

#[test]
fn every_format_opens_whole_and_answers() {
    for format in 1..=current_format() {
        let file = File::copy_of(&path(format));
        let db = file.open();
        assert_sound(&db, "the fixture");
        let models: Vec<String> = column(&db, "SELECT DISTINCT model FROM expected");
        assert_eq!(models, column::<String>(&db, "SELECT name FROM recsys_catalog ORDER BY id"));
        for model in &models {
            run(&db, &format!("SELECT recsys_use('{model}')"));
            let mut stored = db.prepare("SELECT question, answer FROM expected WHERE model = ?1").unwrap();
            for row in stored.query_map([model], |row| <(String, String)>::try_from(row)).unwrap() {
                let (question, answer) = row.unwrap();
                let found = ask(&db, &question);
                assert!(
                    agrees(&found, &answer.parse().unwrap()),
                    "format {format}, {model}: {question}\n{found}\n{answer}"
                );
            }
        }
        run(&db, site::CHANGES);
        for model in &models {
            run(
                &db,
                &format!("SELECT recsys_update('{model}'), recsys_fit_users('{model}'), recsys_fit_labels('{model}')"),
            );
        }
        run(&db, "SELECT recsys_forget('u1'), recsys_train()");
        assert_sound(&db, "the fixture, written to");
    }
}

#[test]
#[ignore = "writes the fixture of the current format, which must never change once that is released"]
fn write() {
    let db = common::open(":memory:");
    run(&db, "PRAGMA page_size = 2048");
    site::fill(&db);
    run(&db, "CREATE TABLE expected (model, question, answer)");
    let views = [
        "SELECT item, recsys_cosine(vector, '[1, 2, 3, 4]') FROM recsys_item_vectors WHERE item = 'd1' AND model = '{}'",
        "SELECT word, recsys_cosine(vector, '[1, 2, 3, 4]') FROM recsys_word_vectors WHERE word = 'café' AND model = '{}'",
        "SELECT user, bias, length(vector) || '' FROM recsys_user_weights WHERE user = 'u1' AND model = '{}'",
    ];
    for (model, more) in site::VARIANTS {
        site::train(&db, model, more);
        run(&db, &format!("SELECT recsys_use('{model}')"));
        for question in site::QUESTIONS.iter().chain(&views).map(|question| question.replace("{}", model)) {
            let answer = ask(&db, &question);
            assert!(!answer.is_null() || *model == "item2vec", "{model}: {question}");
            db.execute("INSERT INTO expected VALUES (?1, ?2, ?3)", [*model, &question, &answer.to_string()]).unwrap();
        }
    }
    let path = path(current_format());
    std::fs::write(&path, "").unwrap();
    db.execute("VACUUM INTO ?1", [path.to_str()]).unwrap();
    assert!(path.metadata().unwrap().len() < 300_000);
}
