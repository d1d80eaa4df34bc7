//! `recsys_evaluate` with a split by time.

use std::collections::BTreeMap;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::common::guides::{news, quick, shop};
use crate::common::{column, fails};

/// The low end, the value and the high end, by `"system measure"`.
#[track_caller]
fn evaluate(db: &Connection, changes: Value) -> BTreeMap<String, [f64; 3]> {
    let sql = format!(
        "SELECT system || ' ' || measure, value_low, value, value_high FROM recsys_evaluate('{}')",
        quick(changes)
    );
    let mut rows = db.prepare(&sql).unwrap();
    let rows = rows.query_map([], |row| Ok((row.get(0)?, [row.get(1)?, row.get(2)?, row.get(3)?]))).unwrap();
    let figures: BTreeMap<String, [f64; 3]> = rows.map(Result::unwrap).collect();
    assert!(figures.values().all(|figure| figure.is_sorted()), "{figures:?}");
    figures
}

#[test]
fn in_the_shop_the_model_is_ahead_of_what_one_would_otherwise_ship() {
    let found = evaluate(&shop(), json!({}));
    for (measure, baseline) in [
        ("ndcg", "trending"),
        ("reorder_ndcg", "habits"),
        ("basket_ndcg", "bought_together"),
        ("audience_ndcg", "popularity"),
    ] {
        let [ours, theirs, plain] =
            ["recsys", baseline, "popularity"].map(|system| found[&format!("{system} {measure}")]);
        assert!(ours[1] > theirs[1] && ours[0] > plain[2] && theirs[1] >= plain[1], "{measure}: {found:#?}");
    }
}

#[test]
fn an_order_line_that_was_saved_late_is_no_next_click() {
    let db = shop();
    db.execute_batch(
        "UPDATE recsys_events SET at = at + 60
         WHERE rowid IN (SELECT max(rowid) FROM recsys_events WHERE session % 20 = 0 GROUP BY session)",
    )
    .unwrap();
    let found = evaluate(&db, json!({"measures": ["basket_ndcg", "next_hit"], "split": "per_user"}));
    assert!(found.contains_key("recsys basket_ndcg") && !found.contains_key("recsys next_hit"), "{found:?}");
}

#[test]
fn on_the_news_site_all_time_popularity_is_far_behind() {
    let found = evaluate(&news(), json!({"measures": ["ndcg"]}));
    assert!(found["recsys ndcg"][0] > found["trending ndcg"][2], "{found:?}");
    assert!(found["trending ndcg"][0] > 5.0 * found["popularity ndcg"][2], "{found:?}");
}

#[test]
fn with_the_items_shuffled_there_is_no_gain_over_popularity() {
    let db = shop();
    db.execute_batch(
        "CREATE TEMP TABLE shuffled AS SELECT item FROM recsys_events ORDER BY rowid * rowid * 7919 % 1000003;
         UPDATE recsys_events SET item = (SELECT item FROM shuffled WHERE rowid = recsys_events.rowid)",
    )
    .unwrap();
    let found = evaluate(&db, json!({"measures": ["ndcg", "reorder_ndcg", "basket_ndcg"]}));
    for measure in ["ndcg", "reorder_ndcg", "basket_ndcg"] {
        assert!(found[&format!("recsys {measure}")][0] < found[&format!("popularity {measure}")][1], "{found:?}");
    }
}

#[test]
fn nothing_after_a_cut_is_known_at_the_cut() {
    let db = shop();
    // In the last fifth of the log, every order is of a product that has just come out.
    db.execute_batch(
        "UPDATE recsys_events SET item = 'launch-' || session WHERE session >= 2900;
         INSERT INTO recsys_documents SELECT DISTINCT item, 'Blue striped teapot', NULL FROM recsys_events WHERE session >= 2900",
    )
    .unwrap();
    fails(&db, r#"SELECT * FROM recsys_evaluate('{"measures": ["ndcg"]}')"#, "too little to measure");
}

#[test]
fn the_per_user_split_takes_events_too_and_warns_that_it_sees_the_future() {
    let db = shop();
    let warnings = |changes: Value| {
        let mut options = quick(json!({"signals": ["behaviour"], "measures": ["ndcg"]}));
        options.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        column::<Option<String>>(&db, &format!("SELECT DISTINCT split_warning FROM recsys_evaluate('{options}')"))
    };
    assert!(warnings(json!({"split": "per_user"}))[0].as_ref().unwrap().contains("\"split\": \"time\""));
    assert_eq!(warnings(json!({"horizon": 86_400})), [None]);
    db.execute("UPDATE recsys_events SET at = NULL", []).unwrap();
    assert_eq!(warnings(json!({})), [None]);
    fails(&db, r#"SELECT * FROM recsys_evaluate('{"split": "time"}')"#, "needs events with times");
    fails(&db, r#"SELECT * FROM recsys_evaluate('{"split": "per_user", "horizon": 5}')"#, "has no \"horizon\"");
    fails(&db, r#"SELECT * FROM recsys_evaluate('{"horizon": 0}')"#, "above 0");
    assert_eq!(
        db.prepare("SELECT * FROM recsys_evaluate()").unwrap().column_names(),
        ["system", "options", "measure", "value"]
    );
}

#[test]
fn an_attribute_that_is_a_label_is_left_out_when_labels_are_scored() {
    let db = shop();
    // Nothing but the attribute knows these labels.
    db.execute_batch("INSERT INTO recsys_labels SELECT sku, 'lot ' || (rowid * rowid * 7919 % 1009 % 8) FROM products")
        .unwrap();
    let options = json!({"measures": ["similar"], "split": "per_user"});
    let without = evaluate(&db, options.clone());
    db.execute_batch("DELETE FROM recsys_attributes; INSERT INTO recsys_attributes SELECT item, 'lot', substr(label, 5) FROM recsys_labels").unwrap();
    let with = evaluate(&db, options);
    assert!(with["recsys similar"][1] < without["recsys similar"][2], "{with:?} {without:?}");
    db.execute("DELETE FROM recsys_attributes", []).unwrap();
    assert_eq!(with, evaluate(&db, json!({"measures": ["similar"], "split": "per_user"})));
}

#[test]
fn revenue_follows_the_prices_and_each_system_is_paired_with_the_model() {
    let db = shop();
    db.execute_batch("INSERT INTO recsys_attributes SELECT sku, 'flat', 7 FROM products").unwrap();
    let options = quick(json!({"value": "flat", "measures": ["ndcg", "revenue", "coverage"]}));
    db.execute_batch(&format!(
        "CREATE TEMP TABLE found AS
         SELECT *, value_high - value_low AS width, paired_difference, paired_low, paired_high FROM recsys_evaluate('{options}')"
    ))
    .unwrap();
    let holds = |test: &str| {
        let pairs = "found rival JOIN found ours USING (measure) WHERE ours.system = 'recsys'";
        column::<bool>(
            &db,
            &format!("SELECT {test} FROM {pairs} AND rival.system <> 'recsys' AND measure <> 'coverage'"),
        )
    };
    assert_eq!(holds("abs(rival.value - ours.value - rival.paired_difference) < 1e-9"), [true; 6]);
    assert_eq!(holds("rival.paired_high - rival.paired_low BETWEEN 1e-9 AND rival.width + ours.width"), [true; 6]);
    assert_eq!(holds("rival.system <> 'popularity' OR rival.paired_high < 0"), [true; 6]);
    let unpaired = "SELECT DISTINCT paired_low ISNULL FROM found WHERE system = 'recsys' OR measure = 'coverage'";
    assert_eq!(column::<bool>(&db, unpaired), [true]);

    db.execute_batch("UPDATE recsys_attributes SET value = 21 WHERE name = 'flat'").unwrap();
    let before = column::<f64>(&db, "SELECT value FROM found WHERE system = 'popularity' AND measure = 'revenue'")[0];
    let after = evaluate(&db, json!({"value": "flat", "measures": ["revenue"]}))["popularity revenue"][1];
    assert!(before > 0.0 && (after - 3.0 * before).abs() < 1e-9, "{before} {after}");
    fails(&db, r#"SELECT * FROM recsys_evaluate('{"measures": ["revenue"]}')"#, "needs a price");
    fails(&db, r#"SELECT * FROM recsys_evaluate('{"value": "prize"}')"#, "did you mean \"price\"");
}
