//! `recsys_fit_labels` and `recsys_classify`.

use rusqlite::Connection;
use serde_json::json;

use crate::common::{column, fails, one, summary};
use crate::{sample, train};

const FIT: &str = "SELECT recsys_fit_labels()";

fn trained() -> Connection {
    let db = sample();
    train(&db, json!({"algorithm": "lsa", "dimensions": 16}));
    db
}

#[test]
fn topics_are_learned_and_given_to_items_vectors_and_new_documents() {
    let db = trained();
    db.execute("DELETE FROM recsys_labels WHERE item = 'rye-bread'", []).unwrap();
    let fitted = summary(&db, FIT);
    assert_eq!(
        (&fitted["items"], &fitted["labels"], &fitted["task"]),
        (&json!(79), &json!(8), &json!("one label an item"))
    );
    assert!(fitted["accuracy"].as_f64() > Some(0.85) && fitted["majority_accuracy"].as_f64() < Some(0.13), "{fitted}");
    assert_eq!(one::<String>(&db, "SELECT recsys_check()"), "ok");

    assert_eq!(column::<String>(&db, "SELECT label FROM recsys_classify('rye-bread') WHERE score > 0"), ["baking"]);
    let scores = column::<f64>(&db, "SELECT score FROM recsys_classify('rye-bread')");
    assert!(scores.len() == 8 && scores.is_sorted_by(|a, b| a >= b));
    let stored: Vec<u8> = one(&db, "SELECT vector FROM recsys_item_vectors WHERE item = 'rye-bread'");
    assert_eq!(
        column::<f64>(&db, &format!("SELECT score FROM recsys_classify('{}')", json!(crate::floats(&stored)))),
        scores
    );
    assert_eq!(
        column::<String>(&db, "SELECT label FROM recsys_classify(recsys_infer('a telescope for the stars'), 1)"),
        ["astronomy"]
    );

    db.execute(
        "INSERT INTO recsys_documents VALUES ('[new]', 'Bicycle repair', 'Oil the chain, and pump the tyres.')",
        [],
    )
    .unwrap();
    summary(&db, "SELECT recsys_update()");
    assert_eq!(column::<String>(&db, "SELECT label FROM recsys_classify('[new]', 1, 'default')"), ["cycling"]);
}

#[test]
fn an_item_can_have_several_labels_from_a_table_of_the_users_own() {
    let db = trained();
    db.execute_batch(
        "CREATE TABLE tags (slug, tag);
         INSERT INTO tags SELECT item, label FROM recsys_labels
         UNION ALL SELECT item, 7 FROM recsys_labels WHERE label IN ('hiking', 'cycling', 'astronomy')
         UNION ALL VALUES ('pleiades', '7'), ('pleiades', NULL), ('no-such-item', 'music')",
    )
    .unwrap();
    let fitted =
        summary(&db, r#"SELECT recsys_fit_labels('{"labels": {"table": "tags", "item": "slug", "label": "tag"}}')"#);
    assert_eq!(
        (&fitted["labels"], &fitted["task"], &fitted["skipped"]["labels"]),
        (&json!(9), &json!("several labels an item"), &json!(1))
    );
    assert!(fitted["accuracy"].as_f64() > Some(0.95) && fitted["majority_accuracy"].as_f64() < Some(0.86), "{fitted}");
    assert!(fitted["warnings"][0].as_str().unwrap().starts_with("1 labels are of items"), "{fitted}");
    let given = "SELECT quote(label) FROM recsys_classify('pleiades') WHERE score > 0 ORDER BY label";
    assert_eq!(column::<String>(&db, given), ["'7'", "'astronomy'"]);
    assert_eq!(summary(&db, FIT)["labels"], 9, "the table is remembered");
}

#[test]
fn shuffled_labels_cannot_be_learned() {
    let db = trained();
    db.execute("UPDATE recsys_labels SET label = rowid % 2", []).unwrap();
    let fitted = summary(&db, FIT);
    assert!(fitted["accuracy"].as_f64() < Some(0.6), "{fitted}");
}

#[test]
fn what_cannot_be_classified_gives_no_rows_or_a_clear_error() {
    let db = trained();
    fails(&db, "SELECT * FROM recsys_classify('pleiades')", "run recsys_fit_labels");
    fails(&db, r#"SELECT recsys_fit_labels('{"dimensions": 5}')"#, "has no option \"dimensions\"");
    fails(&db, "SELECT recsys_fit_labels('other')", "no model \"other\"");
    summary(&db, FIT);
    for subject in ["NULL", "'no-such-item'", "zeroblob(64)", "'pleiades', 0"] {
        assert_eq!(one::<i64>(&db, &format!("SELECT count(*) FROM recsys_classify({subject})")), 0, "{subject}");
    }
    fails(&db, "SELECT * FROM recsys_classify(zeroblob(8))", "has 2 dimensions");

    db.execute("UPDATE recsys_labels SET label = 'all alike'", []).unwrap();
    fails(&db, FIT, "not all labelled alike");
    let many = "WITH RECURSIVE n(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < 10000) INSERT INTO recsys_labels SELECT 'pleiades', n FROM n";
    db.execute(many, []).unwrap();
    fails(&db, FIT, "limit of 10000 distinct labels");
    assert_eq!(one::<String>(&db, "SELECT label FROM recsys_classify('pleiades', 1)"), "astronomy");

    summary(&db, "SELECT recsys_train()");
    fails(&db, "SELECT * FROM recsys_classify('pleiades')", "run recsys_fit_labels");
}
