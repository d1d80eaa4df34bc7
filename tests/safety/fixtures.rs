//! A database of each format opens whole, and answers as it did when it was written.

use std::path::PathBuf;

use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags};
use serde_json::json;

use crate::common::{self, column, one};
use crate::shop;
use crate::site::{self, File, assert_sound, run};

/// Each fixture's format and name. A shop's models have a file of their own, so that none is large.
const FIXTURES: &[(i64, &str)] = &[(1, "format-1"), (2, "format-2"), (3, "format-3"), (3, "format-3-shop")];

pub fn path(name: &str) -> PathBuf {
    format!("{}/tests/fixtures/{name}.db", env!("CARGO_MANIFEST_DIR")).into()
}

pub fn current_format() -> i64 {
    format_of(&common::empty())
}

pub fn format_of(db: &Connection) -> i64 {
    one(db, "SELECT value FROM recsys_config WHERE key = 'format'")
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

/// Ranking improves from one format to the next, so an older model's lists need only be nearly what they were: four in
/// five of the first ten rows are the same.
fn nearly_agrees(question: &str, found: &serde_json::Value, expected: &serde_json::Value) -> bool {
    let lists = ["search", "recommend", "next", "together", "trending", "audience", "similar", "explain"];
    let id = usize::from(!question.contains("explain"));
    let [found, expected] = [found, expected]
        .map(|rows| Vec::from_iter(rows.as_array().into_iter().flatten().take(10).map(|row| &row[id])));
    lists.iter().any(|list| question.contains(&format!("recsys_{list}")))
        && !expected.is_empty()
        && 5 * expected.iter().filter(|id| found.contains(id)).count() >= 4 * expected.len()
}

/// Each model gives its recorded answers to a connection that cannot write.
fn assert_recorded_answers(file: &File, is_old: bool, context: &str) {
    let plain = Connection::open(&file.path).unwrap();
    let db = common::load(Connection::open_with_flags(&file.path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap());
    assert_sound(&db, context);
    let models: Vec<String> = column(&db, "SELECT DISTINCT model FROM expected");
    assert_eq!(models, column::<String>(&db, "SELECT name FROM recsys_catalog ORDER BY id"));
    for model in &models {
        // `recsys_use` is a write, and would migrate the file.
        plain.execute("UPDATE recsys_config SET value = ?1 WHERE key = 'default_model'", [model]).unwrap();
        let mut stored = db.prepare("SELECT question, answer FROM expected WHERE model = ?1").unwrap();
        for row in stored.query_map([model], |row| <(String, String)>::try_from(row)).unwrap() {
            let (question, answer) = row.unwrap();
            let (found, answer) = (ask(&db, &question), answer.parse().unwrap());
            let is_right = agrees(&found, &answer) || is_old && nearly_agrees(&question, &found, &answer);
            assert!(is_right, "{context}, {model}: {question}\n{found}\n{answer}");
        }
    }
}

#[test]
fn every_format_answers_as_recorded_before_and_after_migration_and_then_takes_writes() {
    assert!((1..=current_format()).all(|format| FIXTURES.iter().any(|fixture| fixture.0 == format)));
    for &(format, name) in FIXTURES {
        let file = File::copy_of(&path(name));
        assert_recorded_answers(&file, format < current_format(), &format!("{name}, read-only"));
        let db = file.open();
        assert_eq!(format_of(&db), format);
        run(&db, "SELECT recsys_init()");
        assert_eq!(format_of(&db), current_format());
        assert_recorded_answers(&file, format < current_format(), &format!("{name}, migrated"));

        run(&db, site::CHANGES);
        let models: Vec<String> = column(&db, "SELECT name FROM recsys_catalog");
        let count =
            |sql: &str, model: &str| one::<i64>(&db, &format!("SELECT count(*) FROM {}", sql.replace("{}", model)));
        let is_known = |user: &str, model: &str| {
            count(
                &format!("recsys_recommend('{user}', 3, '{{}}', '{{\"live\": false}}') WHERE basis <> 'popular'"),
                model,
            ) > 0
        };
        for model in &models {
            assert!(!is_known("new-u1", model), "{model}");
            run(
                &db,
                &format!("SELECT recsys_update('{model}'), recsys_fit_users('{model}'), recsys_fit_labels('{model}')"),
            );
            assert!(is_known("new-u1", model) && is_known("u1", model), "{model}");
            assert_eq!(count("recsys_similar('d1', 100, '{}') WHERE item = 'd5'", model), 0, "{model}");
        }
        assert_sound(&db, "the fixture, updated");
        run(&db, "SELECT recsys_forget('u1')");
        assert!(models.iter().all(|model| !is_known("u1", model) && is_known("u2", model)));
        assert_sound(&db, "the fixture, after a forget");
        for model in &models {
            run(&db, &format!("SELECT recsys_train('{model}')"));
            assert!(is_known("new-u1", model) && !is_known("u1", model), "{model}");
        }
        assert_sound(&db, "the fixture, retrained");
    }
}

#[test]
fn a_released_fixture_never_changes() {
    let hashes = ["format-1", "format-2"].map(|name| xxhash_rust::xxh3::xxh3_64(&std::fs::read(path(name)).unwrap()));
    assert_eq!(hashes, [0xe91c_c9fb_3131_5851, 0xc51d_4e5c_2f68_4627]);
}

/// A fixture in the making: the generated site and shop, models of them, and what those answer.
struct Draft(Connection);

impl Draft {
    const VIEWS: &[&str] = &[
        "SELECT item, recsys_cosine(vector, '[1, 2, 3, 4]') FROM recsys_item_vectors WHERE item = 'd1' AND model = '{}'",
        "SELECT word, recsys_cosine(vector, '[1, 2, 3, 4]') FROM recsys_word_vectors WHERE word = 'café' AND model = '{}'",
        "SELECT user, bias, length(vector) || '' FROM recsys_user_weights WHERE user = 'u1' AND model = '{}'",
    ];

    fn new() -> Self {
        let db = common::open(":memory:");
        run(&db, "PRAGMA page_size = 512");
        site::fill(&db);
        shop::fill(&db);
        run(&db, "CREATE TABLE expected (model, question, answer)");
        Self(db)
    }

    fn record(&self, model: &str, questions: &[&str]) {
        run(&self.0, &format!("SELECT recsys_use('{model}')"));
        for question in [questions, Self::VIEWS].concat().iter().map(|question| question.replace("{}", model)) {
            let answer = ask(&self.0, &question);
            assert!(!answer.is_null() || ["item2vec", "imported"].contains(&model), "{model}: {question}");
            let row = [model, &question, &answer.to_string()];
            self.0.execute("INSERT INTO expected VALUES (?1, ?2, ?3)", row).unwrap();
        }
    }

    fn save(self, suffix: &str) {
        run(&self.0, "SELECT recsys_forget('nobody')");
        let path = path(&format!("format-{}{suffix}", current_format()));
        std::fs::write(&path, "").unwrap();
        self.0.execute("VACUUM INTO ?1", [path.to_str()]).unwrap();
        assert!(path.metadata().unwrap().len() < 300 << 10);
    }
}

fn questions_about(names: &[&str]) -> Vec<&'static str> {
    site::QUESTIONS.iter().copied().filter(|question| names.iter().any(|name| question.contains(name))).collect()
}

/// One model has every signal that so small a site can have. The others are here for their encoders.
#[test]
#[ignore = "writes a fixture of the current format, which must never change once that is released"]
fn write_site() {
    let draft = Draft::new();
    let ([whole, others @ ..], [_, _, imported, ..]) = (site::VARIANTS, shop::VARIANTS) else { unreachable!() };
    site::train(&draft.0, whole.0, whole.1);
    draft.record(whole.0, site::QUESTIONS);
    for (model, more) in others.iter().chain([imported]) {
        run(&draft.0, &format!("SELECT {}", site::training(model, &format!(r#"{more}, "signals": ["vectors"]"#))));
        draft.record(model, &questions_about(&["search", "infer", "words", "predict('u1'"]));
    }
    draft.save("");
}

/// Both models have learned their rankers, and one has been through updates.
#[test]
#[ignore = "writes a fixture of the current format, which must never change once that is released"]
fn write_shop() {
    let draft = Draft::new();
    let [learned, .., sequence] = shop::VARIANTS else { unreachable!() };
    let some_signals =
        r#""signals": ["vectors", "words", "popularity", "repeats", "embeddings", "impressions", "user_attributes"]"#;
    site::train(&draft.0, learned.0, &format!("{}, {some_signals}", learned.1));
    shop::wear_in(&draft.0, learned.0);
    let of_the_shop = [
        r#"SELECT * FROM recsys_search('moon', 5, '{"vector": [1, 2, 3, 4]}')"#,
        r#"SELECT * FROM recsys_recommend('c7', 8, '{"repeats": true}')"#,
        r#"SELECT * FROM recsys_audience('d3', 5, '{"repeats": true}')"#,
    ];
    draft.record(learned.0, &[site::QUESTIONS, shop::QUESTIONS, &of_the_shop].concat());
    run(&draft.0, &format!("SELECT {}", site::training(sequence.0, sequence.1)));
    draft.record(sequence.0, &questions_about(&["recsys_next"]));
    draft.save("-shop");
}
