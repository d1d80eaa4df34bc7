//! `recsys_arm` and `recsys_experiment`. The statistics have their simulations beside the code.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::common::guides::train;
use crate::common::{column, empty, fails, one, open, summary};

const START: i64 = 1_700_000_000;

/// The rows of the experiment `e`, by `"measure arm"`.
#[track_caller]
fn read(db: &Connection, options: Value) -> Value {
    let row = "json_object('users', users, 'value', value, 'lift', lift, 'low', lift_low, 'high', min(lift_high, 1e9), 'verdict', verdict)";
    summary(
        db,
        &format!("SELECT json_group_object(measure || ' ' || arm, {row}) FROM recsys_experiment('e', '{options}')"),
    )
}

/// `users` has each one's `id`, their `arm`, and a `luck` from 0 to 99 that has nothing to do with it.
fn exposed(users: u32, arms: &str) -> Connection {
    let db = empty();
    db.execute_batch(&format!(
        "CREATE TABLE users AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < {users})
         SELECT id, recsys_arm('e', id, '{arms}') AS arm, id % 100 AS luck FROM n;
         INSERT INTO recsys_exposures SELECT 'e', id, arm, {START} FROM users;
         INSERT INTO recsys_attributes VALUES ('mug', 'Price', 4), ('pot', 'Price', '20.5'), ('mug', 'brand', 'Alder')"
    ))
    .unwrap();
    db
}

fn buy(db: &Connection, who: &str) {
    let insert =
        format!("INSERT INTO recsys_events SELECT id, 'mug', 'purchase', 1, {START} + id, NULL FROM users WHERE {who}");
    db.execute_batch(&insert).unwrap();
}

/// Ann and Bo are in the control, and Cy and Di in the test, from noon on 1 March.
fn four_users(events: &str) -> Connection {
    let db = exposed(1, "");
    db.execute_batch(&format!(
        "DELETE FROM recsys_exposures;
         INSERT INTO recsys_exposures SELECT 'e', column1, column2, '2024-03-01 12:00'
         FROM (VALUES ('ann', 'control'), ('bo', 'control'), ('cy', 'test'), ('di', 'test'));
         INSERT INTO recsys_events VALUES {events}"
    ))
    .unwrap();
    db
}

/// Of the control and of the test.
fn values(found: &Value, measure: &str) -> [f64; 2] {
    ["control", "test"].map(|arm| found[format!("{measure} {arm}")]["value"].as_f64().unwrap())
}

#[test]
fn a_users_arm_never_changes_and_the_arms_get_their_shares() {
    let db = exposed(10_000, r#"{"test": 1, "off": 0, "control": 9}"#);
    // Worked out from the manual's description, with another SHA-256.
    let first = "SELECT group_concat(substr(recsys_arm('home-page', id), 1, 1), '') FROM users WHERE id <= 24";
    assert_eq!(one::<String>(&db, first), "ctctttctctctctctcttctctt");
    assert!((900..1100).contains(&one::<i64>(&db, "SELECT count(*) FROM users WHERE arm <> 'control'")));
    for same in ["id || ''", "id + 0.0", r#"id, '["test", "control"]'"#, r#"id, '{"test": 3, "control": 3}'"#] {
        let differ = format!("SELECT count(*) FROM users WHERE recsys_arm('e', id) <> recsys_arm('e', {same})");
        assert_eq!(one::<i64>(&db, &differ), 0, "{same}");
    }
    let agree = one::<i64>(&db, "SELECT sum(recsys_arm('e', id) = recsys_arm('f', id)) FROM users");
    assert!((4800..5200).contains(&agree), "two experiments are dealt apart: {agree}");
    assert!(one::<bool>(
        &db,
        "SELECT coalesce(recsys_arm('e', NULL), recsys_arm(NULL, 1), recsys_arm('e', '')) ISNULL"
    ));
    for arms in ["a,b", "[]", r#"["a", "a"]"#, r#"["a", ""]"#, r#"{"a": -1, "b": 2}"#, r#"{"a": 0}"#, r#"{"a": "1"}"#] {
        fails(&db, &format!("SELECT recsys_arm('e', 1, '{arms}')"), "different names");
    }
}

#[test]
fn each_arm_gets_its_verdict_and_one_huge_order_changes_none() {
    let db = exposed(12_000, r#"["control", "good", "bad", "alike"]"#);
    buy(&db, "luck < CASE arm WHEN 'good' THEN 30 WHEN 'bad' THEN 10 ELSE 20 END");
    db.execute_batch(&format!(
        "INSERT INTO recsys_events SELECT min(id), 'pot', 'purchase', 1e6, {START}, NULL FROM users WHERE arm = 'bad'"
    ))
    .unwrap();
    let found = read(&db, json!({"value": "price"}));
    for measure in ["conversion", "goals", "revenue"] {
        for (arm, verdict, lift) in [("good", "better", 0.5), ("bad", "worse", -0.5), ("alike", "undecided", 0.0)] {
            let row = &found[format!("{measure} {arm}")];
            let [low, high] = ["low", "high"].map(|end| row[end].as_f64().unwrap());
            assert!(
                row["verdict"] == verdict && low < lift && lift < high && high - low < 0.6,
                "{measure} {arm}: {row}"
            );
        }
    }
    assert!(found["revenue bad"]["value"].as_f64() > Some(1000.0) && found["revenue control"]["verdict"].is_null());
    assert_eq!(read(&db, json!({"control": "good"}))["goals control"]["verdict"], "worse");
    let arms = column::<String>(&db, "SELECT arm FROM recsys_experiment('e')");
    assert_eq!(arms, ["control", "alike", "bad", "good"].repeat(2));
}

#[test]
fn what_users_did_before_narrows_the_interval_and_counts_for_nothing() {
    let db = exposed(4000, "");
    buy(&db, "luck < 30");
    let without = read(&db, json!({}));
    db.execute_batch(
        "INSERT INTO recsys_events SELECT id, 'pot', 'purchase', 1, '2023-01-01', NULL FROM users WHERE luck < 27",
    )
    .unwrap();
    let with = read(&db, json!({}));
    let width =
        |found: &Value| found["goals test"]["high"].as_f64().unwrap() - found["goals test"]["low"].as_f64().unwrap();
    assert!(width(&with) < 0.5 * width(&without), "{with} {without}");
    assert_eq!(values(&with, "goals"), values(&without, "goals"));
}

#[test]
fn only_goals_that_stand_after_the_first_exposure_count() {
    let db = four_users(
        "('ann', 'pot', 'purchase', 1, '2024-03-01 11:59', NULL), ('ann', 'mug', 'view', NULL, '2024-03-02', NULL),
         ('bo', 'mug', 'view', NULL, '2024-02-01', 'phone'), ('bo', 'pot', 'purchase', 1, '2024-03-02', 'o1'),
         ('bo', 'pot', 'refund', 1, '2024-03-09', 'phone'), ('bo', 'mug', 'purchase', 3, 1709294400000, 'o2'),
         ('cy', 'pot', 'purchase', 2, '2 Mar 2024', 'o3'), ('cy', 'gift', 'purchase', 1, '2 Mar 2024', 'o3'),
         ('di', 'mug', 'view', NULL, '2024-03-03 10:00', 'v'), (NULL, 'mug', 'purchase', NULL, '2024-03-03 10:05', 'v'),
         ('di', 'pot', 'purchase', 1, '2024-03-04', NULL), ('di', 'pot', 'purchase', -1, '2024-03-05', NULL),
         ('ed', 'pot', 'purchase', 1, '2024-03-04', NULL)",
    );
    db.execute_batch(
        "INSERT INTO recsys_exposures VALUES ('e', 'cy', 'control', '2024-03-05'), ('other', 'ed', 'test', 'never'),
         ('e', NULL, 'test', '2024-03-01'), ('e', 'NULL', 'test', '2024-03-01'), ('e', 'ed', NULL, '2024-03-01')",
    )
    .unwrap();
    fails(&db, "SELECT * FROM recsys_experiment('e')", "several kinds (purchase, view)");
    let options = json!({"goal": ["Purchase"], "value": "PRICE"});
    let found = read(&db, options.clone());
    assert_eq!((&found["goals control"]["users"], &found["goals test"]["users"]), (&json!(2), &json!(2)));
    assert_eq!(values(&found, "conversion"), [0.5, 1.0]);
    assert_eq!(values(&found, "goals"), [0.5, 1.5]);
    assert_eq!(values(&found, "revenue"), [6.0, 22.5]);
    assert_eq!(found["revenue test"]["verdict"], "undecided");
    assert_eq!(values(&read(&db, json!({"goal": ["purchase"], "value": "amount"})), "revenue"), [1.5, 1.5]);
    for time in ["1709294400", "1709294400000000", "'Fri, 1 Mar 2024 13:00:00 +0100'", "iif(user = 'ann', at, NULL)"] {
        db.execute_batch(&format!("UPDATE recsys_exposures SET at = {time} WHERE rowid <= 4")).unwrap();
        assert_eq!(read(&db, options.clone()), found, "{time}");
    }
}

#[test]
fn an_order_with_only_a_date_counts_on_the_day_of_the_exposure() {
    let db = four_users(
        "('ann', 'mug', NULL, 1, '2024-02-29', NULL), ('cy', 'mug', NULL, 1, '2024-03-01', NULL),
         ('cy', 'mug', 'impression', NULL, '2024-03-01 12:01', NULL)",
    );
    assert_eq!(values(&read(&db, json!({})), "goals"), [0.0, 0.5]);
    db.execute_batch("DELETE FROM recsys_events").unwrap();
    assert_eq!(read(&db, json!({}))["goals test"]["verdict"], "undecided");
    db.execute_batch("INSERT INTO recsys_sessions VALUES ('s', 'mug', '2024-03-02', 'bo')").unwrap();
    assert_eq!(values(&read(&db, json!({})), "goals"), [0.5, 0.0]);
}

#[test]
fn arms_of_plainly_wrong_sizes_are_an_error() {
    let db = exposed(3000, r#"{"control": 9, "test": 1}"#);
    fails(&db, "SELECT * FROM recsys_experiment('e')", "where 1500 were expected");
    assert_eq!(read(&db, json!({"arms": {"control": 9, "test": 1}}))["goals test"]["verdict"], "undecided");
    fails(&db, r#"SELECT * FROM recsys_experiment('e', '{"arms": ["control", "tset"]}')"#, "\"test\", which");
    db.execute_batch("DELETE FROM recsys_exposures WHERE arm = 'test'").unwrap();
    fails(&db, "SELECT * FROM recsys_experiment('e')", "sample ratio mismatch");
    db.execute_batch("DELETE FROM recsys_exposures WHERE rowid > 5").unwrap();
    assert_eq!(column::<String>(&db, "SELECT DISTINCT arm FROM recsys_experiment('e')"), ["control"]);
}

#[test]
fn a_mistake_is_named() {
    let db =
        four_users("('cy', 'mug', 'purchase', 1, '2024-03-02', NULL), ('cy', 'pot', 'refund', 1, '2024-03-02', NULL)");
    for (options, cause) in [
        (json!({"goal": ["purchases"]}), "did you mean \"purchase\""),
        (json!({"goal": ["refund"]}), "not a kind of interest"),
        (json!({"value": "prices"}), "did you mean \"price\""),
        (json!({"value": "brand"}), "plain numbers"),
        (json!({"control": "old"}), "choose from control, test"),
        (json!({"arms": 2}), "different names"),
        (json!({"dimensions": 2}), "has no option"),
        (json!({"model": "absent"}), "absent"),
        (json!({"exposures": "users"}), "has no column \"experiment\""),
    ] {
        fails(&db, &format!("SELECT * FROM recsys_experiment('e', '{options}')"), cause);
    }
    fails(&db, "SELECT * FROM recsys_experiment('E')", "did you mean \"e\"");
    fails(&open(":memory:"), "SELECT * FROM recsys_experiment('e')", "in recsys_exposures");
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_experiment(NULL)"), 0);
    for (time, cause) in [("'soon'", "row 1"), ("NULL", "exposures have no times"), ("3", "neither dates nor")] {
        db.execute_batch(&format!("UPDATE recsys_exposures SET at = {time}")).unwrap();
        fails(&db, "SELECT * FROM recsys_experiment('e')", cause);
    }
}

#[test]
fn a_forgotten_user_leaves_the_experiment_whoever_owns_the_table() {
    let db = four_users(
        "('ann', 'mug', 'purchase', 1, '2024-02-01', NULL), ('ann', 'pot', 'view', 1, '2024-02-02', NULL),
         ('bo', 'pot', 'purchase', 1, '2024-02-03', NULL), ('bo', 'mug', 'view', 1, '2024-02-04', NULL)",
    );
    db.execute_batch("CREATE TABLE trials AS SELECT experiment, user AS who, arm, at FROM recsys_exposures").unwrap();
    train(&db, json!({"goal": ["purchase"], "exposures": {"table": "trials", "user": "who"}}));
    train(&db, json!({"dimensions": 4}));
    assert_eq!(summary(&db, "SELECT recsys_forget('cy')")["removed"]["exposures"], 1);
    // Only the user's own table holds Di, later than any event.
    db.execute_batch("DELETE FROM recsys_exposures").unwrap();
    assert_eq!(read(&db, json!({}))["goals test"]["users"], 1);
    assert_eq!(summary(&db, "SELECT recsys_forget('di')")["warnings"], json!([]));
    assert!(read(&db, json!({}))["goals test"].is_null());
    db.execute_batch("INSERT INTO trials VALUES ('e', 'di', 'test', '2024-04-01')").unwrap();
    assert_eq!(read(&db, json!({}))["goals test"]["users"], 1);
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM trials"), 5);
}

#[test]
fn a_users_own_table_of_our_name_is_left_alone() {
    let db = open(":memory:");
    db.execute_batch("CREATE TABLE recsys_exposures AS SELECT 'ann' AS user, 100 AS iso").unwrap();
    assert!(summary(&db, "SELECT recsys_init()")["warnings"].to_string().contains("recsys_exposures is a table"));
    summary(&db, "SELECT recsys_forget('ann')");
    assert_eq!(one::<i64>(&db, "SELECT iso FROM recsys_exposures"), 100);
    fails(&db, "SELECT * FROM recsys_experiment('e')", "no user has an exposure");
}
