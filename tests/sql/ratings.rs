//! Predicted ratings, and the weights behind them.

use rusqlite::Connection;

use crate::common::{column, fails, one, summary};
use crate::site::{self, ITEMS};

fn floats(db: &Connection, sql: &str) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(&one::<Vec<u8>>(db, sql))
}

#[test]
fn held_out_ratings_are_predicted_far_better_than_by_the_mean() {
    let db = site::filled();
    db.execute_batch(
        "CREATE TABLE held AS SELECT * FROM recsys_ratings WHERE (user * 7 + item / 6) % 10 = 0;
         DELETE FROM recsys_ratings WHERE (user * 7 + item / 6) % 10 = 0",
    )
    .unwrap();
    site::train(&db);
    // Ratings have a variance of about 2.4, of which 0.25 is noise.
    let error: f64 =
        one(&db, "SELECT avg((recsys_predict(user, item) - rating) * (recsys_predict(user, item) - rating)) FROM held");
    assert!(error < 0.6, "{error}");
}

#[test]
fn the_table_agrees_with_the_scalar_and_names_each_fallback() {
    let db = site::trained();
    let ratings: Vec<f64> = column(&db, "SELECT rating FROM recsys_predict(3) WHERE rating = recsys_predict(3, item)");
    assert!(
        ratings.len() as i64 == ITEMS
            && ratings.is_sorted_by(|a, b| a >= b)
            && ratings.iter().all(|rating| (1.0..=5.0).contains(rating))
    );
    for (pair, basis) in [
        ("3, 3", "personal"),
        ("'nobody', 3", "popular"),
        ("3, 'nothing'", "average"),
        ("'nobody', 'nothing'", "average"),
    ] {
        assert_eq!(one::<String>(&db, &format!("SELECT basis FROM recsys_predict({pair})")), basis);
    }
    assert_eq!(one::<Option<f64>>(&db, "SELECT recsys_predict(NULL, 3)"), None);
}

#[test]
fn predictions_move_with_the_scale() {
    let (stars, percent) = (site::filled(), site::filled());
    percent.execute_batch("UPDATE recsys_ratings SET rating = rating * 20").unwrap();
    for db in [&stars, &percent] {
        site::train(db);
    }
    let all = "SELECT rating FROM recsys_predict(3) ORDER BY item";
    assert!(
        column::<f64>(&stars, all)
            .iter()
            .zip(column::<f64>(&percent, all))
            .all(|(stars, percent)| (stars * 20.0 - percent).abs() < 0.1)
    );
}

#[test]
fn without_biases_a_prediction_is_the_published_dot_product() {
    let db = site::filled();
    summary(
        &db,
        r#"SELECT recsys_train('{"algorithm": "lsa", "dimensions": 8, "signals": ["vectors"], "biases": false, "lambda": 0.1}')"#,
    );
    let weights = floats(&db, "SELECT vector FROM recsys_user_weights WHERE user = '3' AND bias = 0");
    for item in 0..12 {
        let vector = floats(&db, &format!("SELECT vector FROM recsys_item_vectors WHERE item = '{item}'"));
        let product: f32 = weights.iter().zip(vector).map(|(weight, value)| weight * value).sum();
        assert!(
            (one::<f64>(&db, &format!("SELECT recsys_predict(3, {item})")) - f64::from(product).clamp(1.0, 5.0)).abs()
                < 1e-4
        );
    }
}

#[test]
fn fitting_users_again_keeps_the_item_vectors() {
    let db = site::trained();
    let vectors = || column::<Vec<u8>>(&db, "SELECT vector FROM recsys_item_vectors");
    let fit = |options: &str| {
        summary(&db, &format!("SELECT recsys_fit_users('{options}')"));
        one::<f64>(&db, "SELECT avg(abs(recsys_predict(user, item) - rating)) FROM recsys_ratings")
    };
    let before = vectors();
    let (stiff, loose, refined) = (fit(r#"{"lambda": 1000}"#), fit(r#"{"lambda": 3}"#), fit(r#"{"refine": 3}"#));
    assert!(stiff > loose && loose > refined, "{stiff} {loose} {refined}");
    assert_eq!(vectors(), before);
    assert_eq!(one::<f64>(&db, "SELECT summary ->> '$.settings.lambda' FROM recsys_models"), 3.0);
    fails(&db, r#"SELECT recsys_fit_users('{"epochs": 3}')"#, "no option \"epochs\"");
}
