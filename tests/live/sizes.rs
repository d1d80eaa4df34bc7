//! What a model leaves out.

use serde_json::json;

use crate::common::{column, empty, one, summary};
use crate::site::{items, update};

#[test]
fn a_user_with_one_rating_has_a_bias_and_a_zero_vector_that_is_stored_once() {
    let db = empty();
    db.execute_batch(
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 9999)
         INSERT INTO recsys_ratings SELECT i, i % 97, 1 + i % 5, i FROM n;
         INSERT INTO recsys_ratings VALUES (0, 50, 5, 1), (0, 51, 1, 2)",
    )
    .unwrap();
    summary(&db, r#"SELECT recsys_train('{"epochs": 1}')"#);
    let views = "SELECT json_array(count(bias), count(DISTINCT length(vector)), sum(vector = zeroblob(length(vector))))
                 FROM recsys_user_weights";
    assert_eq!(one::<String>(&db, views), "[10000,1,9999]");
    assert!(one::<u32>(&db, "SELECT min(length(vector)) FROM recsys_user_weights") >= 400);
    assert!(one::<f64>(&db, "SELECT recsys_predict(4, 1) - recsys_predict(5, 1)") > 0.0);
    let bytes: f64 = one(&db, "SELECT total(length(data)) FROM recsys_pages");
    assert!(bytes < 100.0 * 10_000.0, "{bytes}");
}

/// Users take items by their popularity alone, so nothing that relates two items can help.
#[test]
fn a_large_model_drops_the_bulky_features_that_do_not_help_and_a_small_one_keeps_them() {
    for (catalogue, keeps) in [(10_000, false), (500, true)] {
        let (db, mut random) = (empty(), crate::trials::random(0));
        db.execute_batch("BEGIN").unwrap();
        let mut insert = db.prepare("INSERT INTO recsys_events (user, item) VALUES (?, ?)").unwrap();
        for event in 0..60_000 {
            let popular = 300_f32.powf(rand::RngExt::random(&mut random)) as u32;
            insert.execute([event % 6000, if event < catalogue { event } else { popular }]).unwrap();
        }
        db.execute_batch("COMMIT").unwrap();
        let options = json!({"dimensions": 8, "epochs": 2, "signals": ["vectors", "popularity", "low_rank"]});
        let used = summary(&db, &format!("SELECT recsys_train('{options}')"))["settings"]["signals"].take();
        assert_eq!(used.as_array().unwrap().contains(&json!("low_rank")), keeps);

        db.execute("INSERT INTO recsys_events (user, item) VALUES (1, 77)", []).unwrap();
        update(&db, json!({}));
        let bulky = "SELECT name FROM recsys_sections WHERE name IN ('item_outputs', 'low_rank_factors')";
        let stored: Vec<String> = column(&db, bulky);
        assert_eq!(stored.contains(&"low_rank_factors".into()), keeps);
        assert!(keeps || stored.is_empty(), "{stored:?}");
        assert_eq!(items(&db, "recommend(1, 10)").len() + items(&db, "next('[1, 2]', 10)").len(), 20);
        assert_eq!(one::<u32>(&db, "SELECT count(*) FROM recsys_audience(5, 10)"), 10);
    }
}
