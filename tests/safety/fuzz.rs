//! Seeded mutation fuzzers for the section decoders, the options of writers and of lists, and the word arithmetic.
//! They go through SQL, so they also reach whatever uses the decoded values.

use std::time::{Duration, Instant};

use rand::RngExt;
use rusqlite::Connection;
use rusqlite::types::Value;

use crate::common::{column, one};
use crate::site::{self, Answer, answers, assert_orderly, rows, run};
use crate::trials::{self, Random, pick};
use crate::{forge, shop};

/// Any bytes as an SQL text.
fn literal(bytes: &[u8]) -> String {
    format!("CAST(x'{}' AS TEXT)", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}

#[track_caller]
fn assert_falling(scores: &Answer, context: &str) {
    let falls = |a: &Vec<Value>, b: &Vec<Value>| matches!((&a[0], &b[0]), (Value::Real(a), Value::Real(b)) if a >= b);
    assert!(scores.as_deref().unwrap_or_default().is_sorted_by(falls), "{context}: {scores:?}");
}

fn undo(db: &Connection) {
    if !db.is_autocommit() {
        run(db, "ROLLBACK");
    }
}

fn forge_a_section(db: &Connection, random: &mut Random) -> String {
    let sections: Vec<String> = column(db, "SELECT name FROM recsys_sections WHERE row_count > 0");
    let section = &sections[random.random_range(0..sections.len())];
    let change = match random.random_range(0..12) {
        0 => format!(
            "UPDATE recsys_sections SET {} = {}",
            pick(random, &["row_count", "page_rows", "width"]),
            pick(
                random,
                &["0", "1", "2", "row_count - 1", "width + 1", "page_rows * 2", "4096", "100000", "4294967295"]
            )
        ),
        1 => "DELETE FROM recsys_sections".into(),
        2 => "UPDATE recsys_sections SET row_count = 0, width = width * 2".into(),
        _ => {
            let page = pick(random, &forge::pages(db, section));
            forge::rewrite(db, section, page, |data| forge::mutate(data, random));
            return format!("page {} of {section}", page as u32);
        }
    };
    let sql = format!("{change} WHERE name = '{section}'");
    run(db, &sql);
    sql
}

const WRITERS: &[&str] = &[
    "update()",
    "update()",
    r#"update('{"appended": true}')"#,
    r#"update('{"users": ["u1", "c3"], "items": ["d3", "d4", "d6", "new-d1"]}')"#,
    "fit_users()",
    "fit_labels()",
    "forget('u1')",
];

#[test]
fn sections() {
    let sites = shop::every_kind_of_model();
    sites.iter().for_each(|(_, db)| run(db, site::CHANGES));
    sites[site::VARIANTS.len()..].iter().for_each(|(_, db)| run(db, shop::CHANGES));
    trials::cases("fuzz sections", 800, |random| {
        // The shop has more sections than any other.
        let at = if random.random_bool(0.3) { site::VARIANTS.len() } else { random.random_range(0..sites.len()) };
        let (variant, db) = &sites[at];
        run(db, "BEGIN");
        let forged: Vec<String> = (0..pick(random, &[1, 1, 1, 2])).map(|_| forge_a_section(db, random)).collect();
        forge::seal(db);
        let writer = pick(random, WRITERS);
        let verdict = rows(db, "SELECT recsys_check()");
        let mut all = answers(db);
        all.extend(shop::QUESTIONS.iter().map(|sql| rows(db, sql)));
        // Writers are slow, so they mostly get the forgeries that pass the check.
        if verdict == Ok(vec![vec![Value::Text("ok".into())]]) || random.random_bool(0.2) {
            all.push(rows(db, &format!("SELECT recsys_{writer}")));
            all.extend(answers(db));
        }
        for (at, answer) in all.iter().chain([&verdict]).enumerate() {
            let context = format!("{variant}, {forged:?}, {writer}, answer {at}");
            assert_orderly(answer, &context);
            assert!(!answer.as_ref().is_err_and(|message| message.contains("more memory")), "{context}: {answer:?}");
        }
        undo(db);
    });
}

/// Each option with values at and past its ends.
const OPTIONS: &[(&str, &[&str])] = &[
    (
        "algorithm",
        &[
            r#""paragraph2vec""#,
            r#""word2vec""#,
            r#""item2vec""#,
            r#""rnn""#,
            r#""lda""#,
            r#""lda_pca""#,
            r#""LSA""#,
            r#""pca""#,
        ],
    ),
    ("algorithm", &[r#""imported", "vectors": "given""#, r#""imported", "vectors": "given", "documents": null"#]),
    ("architecture", &[r#""cbow""#, r#""skipgram""#]),
    ("loss", &[r#""hierarchical_softmax""#]),
    ("solver", &[r#""gradient""#]),
    ("dimensions", &["1", "2", "17", "65", "4096", "4097"]),
    ("window", &["1", "100"]),
    ("stream_window", &["1", "100"]),
    ("negative", &["1", "100"]),
    ("alpha", &["0", "1e-40", "1000"]),
    ("user_layer", &["true"]),
    ("epochs", &["1", "1000000"]),
    ("effort", &["0.01", "0.5", "100"]),
    ("learning_rate", &["1e-9", "1", "50", "1e9"]),
    ("sample", &["0", "1e-40", "1"]),
    ("min_count", &["1", "12", "24", "1000000000"]),
    ("max_vocabulary", &["1", "2"]),
    ("stop_words", &[r#""french""#, "[]", r#"["", "moon", "\u0000"]"#]),
    (
        "signals",
        &[
            r#"["vectors"]"#,
            r#"["words"]"#,
            r#"["behaviour"]"#,
            r#"["transitions"]"#,
            r#"["popularity"]"#,
            r#"["words", "popularity"]"#,
            r#"["graph", "low_rank"]"#,
            r#"["repeats", "trends"]"#,
            r#"["baskets", "attributes", "embeddings"]"#,
            r#"["sequence"], "effort": 0.01"#,
            r#"["sequence", "impressions", "user_attributes"]"#,
        ],
    ),
    ("biases", &["false"]),
    ("liked_above", &["-1e12", "3", "1e12"]),
    ("lambda", &["0", "1e-40", "1e12"]),
    ("iterations", &["1", "1000000"]),
    ("refine", &["1", "1000"]),
    ("seed", &["0", "18446744073709551615"]),
    ("threads", &["2", "5"]),
    (
        "documents",
        &[
            "null",
            r#""recsys_labels""#,
            r#"{"text": ["title", "id"], "title": null}"#,
            r#"{"id": "rowid"}"#,
            r#"{"schema": "temp"}"#,
        ],
    ),
    (
        "ratings",
        &["null", r#"{"user": "item", "item": "user"}"#, r#"{"rating": "at", "at": null}"#, r#"{"table": "a\u0000b"}"#],
    ),
    ("sessions", &["null", r#"{"session": "item"}"#, r#"{"user": "session", "at": "item"}"#, r#""recsys_similar""#]),
    ("events", &["null", r#"{"kind": "item"}"#, r#"{"user": null}"#, r#"{"at": "amount", "session": null}"#]),
    (
        "events",
        &[
            r#"[{}, {"table": "recsys_sessions", "fixed_kind": "it's", "at": null}, "recsys_events"]"#,
            r#"[{"where": {"kind": ["view", null, true, 1e300]}}, {"table": "recsys_ratings", "session": "rowid"}]"#,
            r#"{"join": {"item": "recsys_documents.id"}, "user": "recsys_documents.title"}"#,
            r#"{"join": {"recsys_events.rowid": "recsys_events.rowid", "item": "recsys_labels.item"}}"#,
            r#"{"join": {"item": "given.item", "given.item": "recsys_ratings.item"}, "where": {"given.item": "d1"}}"#,
        ],
    ),
    ("user_attributes", &["null", r#"{"table": "recsys_ratings", "name": "item", "value": "rating"}"#]),
    ("users", &[r#"{"table": "recsys_sessions", "id": "user", "attributes": ["item", "at"]}"#]),
    ("attributes", &["null", r#"{"name": "value", "value": "name"}"#]),
    ("embeddings", &[r#""given""#, r#""recsys_labels""#]),
    ("goal", &[r#"["purchase"]"#, r#"["return"]"#, r#"["absent"]"#]),
    ("kinds", &[r#"{"view": 0, "purchase": 0}"#, r#"{"view": -1e6, "return": 1e6}"#]),
    ("lists", &[r#"{"repeats": "only", "diversity": 1}"#, r#"{"live": true, "user": "u1", "among": []}"#]),
    ("stemming", &["false"]),
    ("markup", &["false"]),
    ("split", &[r#""time""#]),
    ("horizon", &["1e-30", "1e30"]),
    ("appended", &["true"]),
    ("labels", &["null", r#"{"label": "item"}"#]),
    ("items", &["[]", r#"["d4", "d5", "new-d1", 7, 1.5, null]"#]),
    ("users", &["[]", r#"["u1", "new-u1", "", "nobody"]"#]),
    ("sweep", &[r#"{"lambda": [0, 1]}"#, r#"{"dimensions": [1, 0]}"#, r#"{"sweep": [{}]}"#]),
    ("measures", &[r#"["rmse"]"#, r#"["similar", "labels"]"#]),
];
const ODD_VALUES: &[&str] =
    &["null", "-1", "0", "0.5", "1e308", "1e999", "true", r#""""#, r#""auto""#, "[]", "[[]]", "{}", r#""\ud800""#];

/// A JSON object of the `given` members and some more, which may have odd values and broken bytes.
fn object(mut given: Vec<String>, options: &[(&str, &[&str])], count: usize, random: &mut Random) -> Vec<u8> {
    for _ in 0..count {
        let (name, values) = pick(random, options);
        let values = if random.random_bool(0.1) { ODD_VALUES } else { values };
        given.push(format!(r#""{name}": {}"#, pick(random, values)));
    }
    let mut json = format!("{{{}}}", given.join(", ")).into_bytes();
    if random.random_bool(0.2) {
        forge::mutate(&mut json, random);
    }
    json
}

/// Each function that takes options, with those that it knows; none listed means those of training.
const TAKERS: &[(&str, &[&str])] = &[
    ("SELECT recsys_train", &[]),
    ("SELECT recsys_train", &[]),
    ("SELECT recsys_train", &[]),
    ("SELECT * FROM recsys_evaluate", &[]),
    ("SELECT recsys_update", &["items", "users", "appended", "seed"]),
    ("SELECT recsys_fit_users", &["biases", "lambda", "solver", "iterations", "refine", "ratings"]),
    ("SELECT recsys_fit_labels", &["labels", "seed"]),
];

#[test]
fn options() {
    let db = site::trained("");
    shop::fill(&db);
    run(&db, "CREATE TABLE given AS SELECT item, vector FROM recsys_item_vectors WHERE item <> 'd2'");
    run(&db, site::CHANGES);
    trials::cases("fuzz options", 200, |random| {
        let (call, known) = pick(random, TAKERS);
        let given = vec![if known.is_empty() { site::QUICK } else { r#""progress": false"# }.to_owned()];
        let is_wanted = |(name, _): &(&str, _)| known.is_empty() || known.contains(name);
        let (wanted, count) = (Vec::from_iter(OPTIONS.iter().copied().filter(is_wanted)), random.random_range(1..6));
        let json = object(given, &wanted, count, random);
        let context = format!("{call}({})", String::from_utf8_lossy(&json));
        run(&db, "BEGIN");
        // Valid options can ask for hours of work, and then the call must let itself be stopped.
        let deadline = Instant::now() + Duration::from_millis(200);
        db.progress_handler(1000, Some(move || Instant::now() > deadline)).unwrap();
        let outcome = rows(&db, &format!("{call}({})", literal(&json)));
        db.progress_handler(0, None::<fn() -> bool>).unwrap();
        if outcome != Err("interrupted".into()) {
            assert_orderly(&outcome, &context);
        }
        assert_eq!(one::<String>(&db, "SELECT recsys_check()"), "ok", "{context}");
        if outcome.is_ok() {
            for answer in answers(&db) {
                assert_orderly(&answer, &context);
                assert!(!answer.as_ref().is_err_and(|message| message.contains("damaged")), "{context}: {answer:?}");
            }
        }
        undo(&db);
    });
}

const LISTS: &[&str] = &[
    "similar('d1'",
    r#"similar('["d1", "x1", "d2"]'"#,
    "search('moon rye'",
    "search(''",
    "recommend('c3'",
    "recommend('nobody'",
    r#"next('["d0", "x1"]'"#,
    r#"together('["d0", "d3"]'"#,
    "audience('d2'",
];
const LIST_OPTIONS: &[(&str, &[&str])] = &[
    ("repeats", &["true", r#""only""#, r#"["view"]"#, r#"["absent", ""]"#]),
    ("user", &[r#""c1""#, r#""nobody""#, "7"]),
    ("among", &[r#"["d1", "d2", "c2", "x1", "long", null, 1.5]"#, r#""[\"d3\"]""#]),
    ("except", &[r#"["d2", "d2", "c1"]"#]),
    ("diversity", &["1e-40", "0.5", "1"]),
    ("boost", &[r#"{"price": -10}"#, r#"{"price": 10, "shelf": {"no1": 1e9, "top": 1e-9, "": 2}}"#, r#"{"shelf": 1}"#]),
    ("most_per", &[r#"{"shelf": 1}"#, r#"{"price": 1e300, "shelf": 2}"#, r#"{"published": 1}"#]),
    ("novelty", &["1e-40", "1"]),
    ("unlike", &[r#"["d1", "d3", "x1", "long", null]"#, "[]"]),
    ("interests", &[r#"{"shelf": ["no1", "no1", "top", 7], "price": [6, true]}"#, r#"{"shelf": []}"#]),
    ("profile", &[r#"{"age": [1e308, "old", 30]}"#, r#"{"age": null}"#]),
    ("explore", &["1e-40", "1"]),
    ("seed", &["0", "18446744073709551615"]),
    ("exact", &["true"]),
    ("vector", &["[1, 2, 3, 4]", "[0, 0, 0, 0]", "[3e38, -3e38, 3e38, 1e-45]", "[1]", r#""0000803F0000C07F""#]),
    ("approximate", &["true"]),
    ("live", &["true"]),
];

#[test]
fn list_options() {
    let (_, db) = shop::every_kind_of_model().swap_remove(site::VARIANTS.len());
    run(&db, &[site::CHANGES, shop::CHANGES].concat());
    trials::cases("fuzz lists", 2000, |random| {
        let count = random.random_range(1..4);
        let json = object(Vec::new(), LIST_OPTIONS, count, random);
        let (list, k) = (pick(random, LISTS), pick(random, &["NULL", "0", "3", "1000"]));
        let answer = rows(&db, &format!("SELECT score FROM recsys_{list}, {k}, 'default', {})", literal(&json)));
        let context = format!("{list}, {k}, {})", String::from_utf8_lossy(&json));
        assert_orderly(&answer, &context);
        assert!(!answer.as_ref().is_err_and(|message| message.contains("damaged")), "{context}: {answer:?}");
        assert_falling(&answer, &context);
    });
}

const PIECES: &[&str] = &[
    "bread",
    "MOON",
    "soil",
    "café",
    "cafe\u{301}",
    "ｒｙｅ",
    "unheard",
    " ",
    " ",
    " + ",
    " - ",
    "+",
    "-",
    "−",
    "--",
    "(",
    ")",
    "*",
    "\"",
    "\0",
    "\n",
    "\u{a0}",
    "\u{ad}",
    "\u{200d}",
    "\u{301}",
    "\u{fdfa}",
    "İ",
    "ß",
    "東京",
    "แมว",
    "👩‍🚀",
    "[1,2,3,4]",
    "1e999",
];

#[test]
fn word_arithmetic() {
    let sites = [site::trained(""), site::trained(r#""algorithm": "lda""#)];
    trials::cases("fuzz words", 2000, |random| {
        let db = &sites[random.random_range(0..sites.len())];
        let length = pick(random, &[1, 3, 5, 9, 60]);
        let mut text: Vec<u8> = (0..length).flat_map(|_| pick(random, PIECES).bytes()).collect();
        if random.random_bool(0.3) {
            forge::mutate(&mut text, random);
        }
        let context = format!("{:?}", String::from_utf8_lossy(&text));
        for table in ["recsys_related_words", "recsys_search"] {
            let answer = rows(db, &format!("SELECT score FROM {table}({})", literal(&text)));
            assert_orderly(&answer, &context);
            assert_eq!(answer.is_ok(), str::from_utf8(&text).is_ok(), "{table}({context}): {answer:?}");
            assert_falling(&answer, &format!("{table}({context})"));
        }
    });
}
