//! The user layer, and the ways to fit users' weights.

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::common::{column, empty, one, summary};
use crate::{floats, sample, train};

/// Sixty readers in three groups. Three clicks in four go to the group's own twenty items.
fn planted_groups() -> Connection {
    let db = empty();
    db.execute_batch(
        "WITH RECURSIVE clicks(n, chance) AS (
           SELECT 0, 1 UNION ALL SELECT n + 1, chance * 48271 % 2147483647 FROM clicks WHERE n < 2399)
         INSERT INTO recsys_sessions
         SELECT n / 8, iif(chance % 4 = 0, chance / 4 % 60, n / 40 % 3 * 20 + chance / 4 % 20), n, n / 40 FROM clicks",
    )
    .unwrap();
    db
}

#[test]
fn similar_users_finds_planted_groups_with_the_user_layer_and_without() {
    let (db, mut scores) = (planted_groups(), Vec::new());
    for (architecture, user_layer) in [("skipgram", true), ("cbow", true), ("skipgram", false)] {
        train(&db, json!({"user_layer": user_layer, "architecture": architecture, "dimensions": 16}));
        let (rows, alike): (i64, f64) = db
            .query_row(
                "SELECT count(*), avg(s.user % 3 = u.user % 3 AND s.user <> u.user)
                 FROM (SELECT DISTINCT user FROM recsys_sessions) u, recsys_similar_users(u.user, 5) s",
                [],
                |row| row.try_into(),
            )
            .unwrap();
        assert!(
            rows == 300 && alike > 0.9,
            "{architecture}, user_layer {user_layer}: {alike} of {rows} are in the group"
        );
        scores.push(column::<f64>(&db, "SELECT score FROM recsys_similar_users(0)"));
    }
    assert_ne!(scores[0], scores[2]);
}

fn fitted_weights(db: &Connection, options: Value) -> Vec<f64> {
    summary(db, &format!("SELECT recsys_fit_users('{options}')"));
    floats(&column::<Vec<u8>>(db, "SELECT vector FROM recsys_user_weights ORDER BY user").concat())
}

#[test]
fn gradient_descent_converges_to_the_weights_of_the_normal_equation() {
    let db = sample();
    train(&db, json!({"algorithm": "lsa", "dimensions": 12, "signals": ["vectors"], "lambda": 0.5}));
    let exact = fitted_weights(&db, json!({"solver": "normal"}));
    let distances = [1, 3, 10, 500].map(|iterations| {
        let found = fitted_weights(&db, json!({"solver": "gradient", "iterations": iterations}));
        assert_eq!(found.len(), 96 * 12);
        found.iter().zip(&exact).map(|(found, exact)| (found - exact).abs()).fold(0.0, f64::max)
    });
    assert!(distances.is_sorted_by(|a, b| a > b) && distances[0] > 0.05 && distances[3] < 1e-5, "{distances:?}");
}

#[test]
fn without_biases_the_weights_solve_the_published_equation() {
    let db = sample();
    train(&db, json!({"algorithm": "lda", "dimensions": 8, "signals": ["vectors"], "biases": false, "lambda": 0.25}));
    let weights =
        floats(&one::<Vec<u8>>(&db, "SELECT vector FROM recsys_user_weights WHERE user = 'reader-07' AND bias = 0"));
    let rated = "FROM recsys_ratings r JOIN recsys_item_vectors v USING (item) WHERE user = 'reader-07' ORDER BY item";
    let (vectors, ratings) = (
        column::<Vec<u8>>(&db, &format!("SELECT vector {rated}")),
        column::<f64>(&db, &format!("SELECT rating {rated}")),
    );
    let predictions = column::<f64>(&db, &format!("SELECT recsys_predict(user, item) {rated}"));
    // (VᵀV + lambda I) u - Vᵀy
    let mut left: Vec<f64> = weights.iter().map(|weight| 0.25 * weight).collect();
    for ((vector, rating), prediction) in vectors.iter().map(|blob| floats(blob)).zip(ratings).zip(predictions) {
        let product: f64 = vector.iter().zip(&weights).map(|(a, b)| a * b).sum();
        assert!((product.clamp(1.0, 5.0) - prediction).abs() < 1e-4);
        left.iter_mut().zip(vector).for_each(|(left, value)| *left += value * (product - rating));
    }
    assert!(vectors.len() > 5 && left.iter().all(|left| left.abs() < 1e-4), "{left:?}");
}

#[test]
fn refining_fits_the_known_ratings_more_closely() {
    let db = sample();
    let errors = [0, 1, 5].map(|refine| {
        train(&db, json!({"algorithm": "lsa", "dimensions": 4, "signals": ["vectors"], "lambda": 1, "refine": refine}));
        one::<f64>(
            &db,
            "SELECT avg(miss * miss) FROM (SELECT rating - recsys_predict(user, item) AS miss FROM recsys_ratings)",
        )
    });
    assert!(errors.is_sorted_by(|a, b| a > b), "{errors:?}");
}
