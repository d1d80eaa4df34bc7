//! `recsys_evaluate`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rusqlite::{Connection, ErrorCode, OpenFlags};
use serde_json::{Value, json};

use crate::common::{column, empty, fails, load, one, summary, try_column};
use crate::{sample, train};

/// Values by `"system measure"`, with a quick algorithm on one thread unless the options say otherwise.
#[track_caller]
fn evaluate(db: &Connection, changes: Value) -> BTreeMap<String, f64> {
    let options = format!(r#"json_patch('{{"algorithm": "lsa", "dimensions": 16, "threads": 1}}', '{changes}')"#);
    let mut rows =
        db.prepare(&format!("SELECT system || ' ' || measure, value FROM recsys_evaluate({options})")).unwrap();
    let rows: Vec<(String, f64)> = rows.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect();
    let figures = BTreeMap::from_iter(rows.clone());
    assert_eq!(figures.len(), rows.len(), "{rows:?}");
    figures
}

#[test]
fn every_measure_has_the_model_its_vectors_and_a_baseline_that_the_model_beats() {
    let found = evaluate(&sample(), json!({"algorithm": null, "dimensions": null}));
    let beaten = [
        ("ndcg", "popularity"),
        ("next_hit", "popularity"),
        ("reorder_ndcg", "popularity"),
        ("basket_ndcg", "popularity"),
        ("audience_ndcg", "popularity"),
        ("coverage", "popularity"),
        ("similar", "chance"),
        ("labels", "majority"),
    ];
    for system in ["recsys", "vectors"] {
        for (measure, baseline) in beaten {
            assert!(
                found[&format!("{system} {measure}")] > found[&format!("{baseline} {measure}")],
                "{measure}: {found:?}"
            );
        }
    }
    assert!(found["click_counts next_hit"] > found["popularity next_hit"] && found.len() == 37, "{found:?}");
    // The sample's readers rate one after another, so those after a cut are new, and have no taste to predict by.
    assert!(found["recsys rmse"] < found["biases rmse"], "{found:?}");
    let per_user = evaluate(&sample(), json!({"measures": ["rmse"], "split": "per_user"}));
    for system in ["recsys rmse", "vectors rmse"] {
        assert!(per_user[system] < per_user["biases rmse"].min(per_user["mean rmse"]), "{per_user:?}");
    }
}

#[test]
fn ratings_and_sessions_that_have_times_are_split_by_time() {
    let db = sample();
    for absent in ["ratings", "sessions"] {
        let by = |split: Value| evaluate(&db, json!({absent: "no_rows", "split": split}));
        db.execute_batch(&format!(
            "DROP VIEW IF EXISTS no_rows; CREATE VIEW no_rows AS SELECT * FROM recsys_{absent} WHERE 0"
        ))
        .unwrap();
        assert_eq!(by(Value::Null), by("time".into()));
        assert_ne!(by(Value::Null), by("per_user".into()));
    }
}

#[test]
fn an_input_without_times_is_still_measured_beside_one_that_has_them() {
    for (untimed, measure) in [("ratings", "rmse"), ("sessions", "next_hit")] {
        let db = sample();
        db.execute(&format!("UPDATE recsys_{untimed} SET at = NULL"), []).unwrap();
        let (found, figure) = (evaluate(&db, json!({})), format!("recsys {measure}"));
        assert!(found.contains_key("trending reorder_ndcg"), "{found:?}");
        assert_eq!(found[&figure], evaluate(&db, json!({"split": "per_user"}))[&figure]);
    }
}

#[test]
fn the_vectors_figures_are_those_of_a_model_with_that_signal_alone() {
    let db = sample();
    let (whole, alone) = (evaluate(&db, json!({})), evaluate(&db, json!({"signals": ["vectors"]})));
    for measure in ["rmse", "ndcg", "next_hit", "coverage", "similar"] {
        let [recsys, vectors] = ["recsys", "vectors"].map(|system| format!("{system} {measure}"));
        assert_eq!((whole[&vectors], alone[&vectors]), (alone[&recsys], alone[&recsys]), "{measure}");
    }
    assert_ne!(whole["recsys rmse"], whole["vectors rmse"]);
}

/// A hundred users rate ten items each. One rating of each user is 1, and all others are 5.
fn with_a_surprise_at_the_end(at: &str) -> Connection {
    let db = empty();
    db.execute_batch(&format!(
        "WITH RECURSIVE n(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM n WHERE n < 999)
         INSERT INTO recsys_ratings SELECT n / 10, (n / 10 + n % 10 * 3) % 50, iif(n % 10 = 4, 1, 5), {at} FROM n"
    ))
    .unwrap();
    db
}

#[test]
fn the_latest_ratings_are_held_out_and_never_reach_training() {
    let options = json!({"algorithm": "hdv", "measures": ["rmse"], "split": "per_user"});
    let timed = evaluate(
        &with_a_surprise_at_the_end("iif(n % 10 = 4, '2024-06-01', '2024-01-0' || (1 + n % 9))"),
        options.clone(),
    );
    assert!(timed.len() == 4 && timed.values().all(|&rmse| rmse == 4.0), "{timed:?}");
    let untimed = with_a_surprise_at_the_end("NULL");
    let seeded =
        |seed: u64| evaluate(&untimed, json!({"algorithm": "hdv", "measures": ["rmse"], "seed": seed}))["mean rmse"];
    assert!(seeded(1) < 2.0 && seeded(1) == seeded(1) && [2, 3, 4].iter().any(|&seed| seeded(seed) != seeded(1)));
}

#[test]
fn the_latest_sessions_are_held_out_and_never_reach_training() {
    let db = empty();
    // Every visit opens an item and then its successor, but the last tenth go 20 further.
    db.execute_batch(
        "WITH RECURSIVE n(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM n WHERE n < 999), steps(step) AS (VALUES (0), (1))
         INSERT INTO recsys_sessions SELECT n, (n + step * iif(n < 900, 1, 21)) % 50, 2 * n + step, NULL FROM n, steps ORDER BY n DESC",
    )
    .unwrap();
    // A replay learns the new habit as it goes, as a site would, but not before it has seen it.
    let replayed = evaluate(&db, json!({"algorithm": "item2vec", "measures": ["next_hit"]}));
    assert!((0.4..0.9).contains(&replayed["click_counts next_hit"]), "{replayed:?}");
    let options = json!({"algorithm": "item2vec", "measures": ["next_hit"], "split": "per_user"});
    let changed = evaluate(&db, options.clone());
    assert!(changed.values().all(|&hits| hits < 0.3), "{changed:?}");
    db.execute("DELETE FROM recsys_sessions WHERE at >= 1800", []).unwrap();
    let steady = evaluate(&db, options);
    assert_eq!((steady["recsys next_hit"], steady["click_counts next_hit"]), (1.0, 1.0));
}

#[test]
fn with_ratings_shuffled_the_model_is_no_better_than_the_mean() {
    let db = sample();
    db.execute_batch(
        "CREATE TABLE shuffled AS SELECT a.user, a.item, b.rating, a.at FROM recsys_ratings a
         JOIN recsys_ratings b ON b.rowid = 1 + a.rowid * 1009 % (SELECT count(*) FROM recsys_ratings)",
    )
    .unwrap();
    let found = evaluate(&db, json!({"ratings": "shuffled", "measures": ["rmse"]}));
    assert!(found["recsys rmse"] > 0.99 * found["mean rmse"], "{found:?}");
}

#[test]
fn a_sweep_gives_each_combination_in_order_the_figures_that_it_has_alone() {
    let db = sample();
    let swept = r#"recsys_evaluate('{"algorithm": "lsa", "threads": 1, "measures": ["rmse"], "split": "SPLIT",
                   "sweep": {"lambda": [0.1, 30], "dimensions": [4, 16]}}')"#;
    // In a replay the users are fitted again and again, and rounding adds up.
    let splits = [("per_user", 0.0), ("time", 1e-6)];
    for (system, (split, rounding)) in
        ["recsys", "vectors", "biases"].into_iter().flat_map(|system| splits.map(|split| (system, split)))
    {
        let rows = format!("FROM {} WHERE system = '{system}'", swept.replace("SPLIT", split));
        let trials = column::<String>(&db, &format!("SELECT json_extract(options, '$.lambda', '$.dimensions') {rows}"));
        assert_eq!(trials, ["[0.1,4]", "[0.1,16]", "[30,4]", "[30,16]"]);
        let alone = [(0.1, 4), (0.1, 16), (30.0, 4), (30.0, 16)].map(|(lambda, dimensions)| {
            evaluate(&db, json!({"lambda": lambda, "dimensions": dimensions, "measures": ["rmse"], "split": split}))
                [&format!("{system} rmse")]
        });
        let swept = column::<f64>(&db, &format!("SELECT value {rows}"));
        assert!(swept.iter().zip(alone).all(|(swept, alone)| (swept - alone).abs() <= rounding), "{swept:?} {alone:?}");
    }
}

#[test]
fn a_stored_models_options_are_the_start() {
    let db = sample();
    train(&db, json!({"algorithm": "pca", "dimensions": 4, "sessions": null}));
    one::<String>(&db, r#"SELECT recsys_train('other', '{"algorithm": "lsa", "seed": 2}')"#);
    for (given, used) in [
        (json!({"dimensions": 6}), json!({"algorithm": "pca", "dimensions": 6, "sessions": null, "threads": 1})),
        (json!({"model": "other"}), json!({"algorithm": "lsa", "seed": 2})),
        (json!({"model": null, "algorithm": "lsa"}), json!({"algorithm": "lsa"})),
    ] {
        assert_eq!(summary(&db, &format!("SELECT options FROM recsys_evaluate('{given}')")), used);
    }
    assert_eq!(
        column::<String>(&db, "SELECT DISTINCT measure FROM recsys_evaluate()"),
        ["rmse", "ndcg", "audience_ndcg", "coverage", "similar", "labels"]
    );
}

#[test]
fn it_changes_no_byte_and_needs_neither_our_tables_nor_the_right_to_write() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("site.db");
    let source = sample();
    source.execute("ATTACH ?1 AS site", [path.to_str()]).unwrap();
    source.execute_batch("CREATE TABLE site.stars AS SELECT * FROM recsys_ratings; DETACH site").unwrap();
    let before = std::fs::read(&path).unwrap();
    for flags in [OpenFlags::SQLITE_OPEN_READ_ONLY, OpenFlags::SQLITE_OPEN_READ_WRITE] {
        let db = load(Connection::open_with_flags(&path, flags).unwrap());
        assert!(evaluate(&db, json!({"algorithm": "hdv", "ratings": "stars"})).contains_key("recsys ndcg"));
    }
    assert!(std::fs::read(&path).unwrap() == before);
}

#[test]
fn views_and_triggers_may_not_use_it() {
    let db = sample();
    db.execute_batch(
        "CREATE VIEW quality AS SELECT * FROM recsys_evaluate();
         CREATE TRIGGER measured AFTER DELETE ON recsys_labels BEGIN SELECT * FROM recsys_evaluate(); END",
    )
    .unwrap();
    for sql in ["SELECT system FROM quality", "DELETE FROM recsys_labels"] {
        let error = try_column::<String>(&db, sql).unwrap_err().to_string();
        assert!(error.contains("unsafe use of virtual table"), "{error}");
    }
}

#[test]
fn it_can_be_interrupted_in_any_algorithm() {
    let db = sample();
    for algorithm in ["hdv", "rnn", "lda"] {
        let (handle, ended) = (db.get_interrupt_handle(), AtomicBool::new(false));
        let endless =
            format!(r#"SELECT value FROM recsys_evaluate('{{"algorithm": "{algorithm}", "epochs": 1000000}}')"#);
        let error = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !ended.load(Relaxed) {
                    std::thread::sleep(std::time::Duration::from_millis(200));
                    handle.interrupt();
                }
            });
            let result = try_column::<f64>(&db, &endless);
            ended.store(true, Relaxed);
            result.unwrap_err()
        });
        assert_eq!(error.sqlite_error_code(), Some(ErrorCode::OperationInterrupted), "{error}");
    }
    assert!(evaluate(&db, json!({})).contains_key("recsys rmse"));
}

#[test]
fn wrong_requests_are_refused_before_any_training() {
    let db = sample();
    let many: Vec<u32> = (1..=40).collect();
    for (options, cause) in [
        (json!({"model": "absent"}), "no model \"absent\""),
        (json!({"model": 3}), "a stored model's name"),
        (json!({"measures": ["rsme"]}), "did you mean \"rmse\""),
        (json!({"sweep": [1]}), "\"sweep\" must be an object"),
        (json!({"sweep": {"dimensions": []}}), "\"sweep.dimensions\" must be a list"),
        (json!({"sweep": {"dimension": [5]}}), "did you mean \"dimensions\""),
        (json!({"epochs": 1_000_000, "sweep": {"dimensions": [5, 0]}}), "\"dimensions\" must be"),
        (json!({"sweep": {"dimensions": many, "window": many}}), "1600 combinations"),
        (json!({"ratings": null, "measures": ["rmse"]}), "too little to measure"),
        (json!({"ratings": "absent"}), "cannot read \"absent\""),
    ] {
        fails(&db, &format!("SELECT * FROM recsys_evaluate('{options}')"), cause);
    }
    fails(&empty(), "SELECT * FROM recsys_evaluate()", "too little to measure");
}
