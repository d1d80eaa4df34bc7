//! Predicted ratings, and the weights behind them.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::index::sample;
use rand::{RngExt, SeedableRng};
use rusqlite::Connection;

use crate::common::{column, empty, fails, one, summary};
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

/// A model of generated ratings alone, in which who rates what says nothing: 120 users each rate 30 of 60 items. The
/// table `unrated` has the other pairs. Also gives the lambda that was chosen.
fn rated_by(stars: impl Fn(u32, u32, &mut Xoshiro256PlusPlus) -> u32) -> (Connection, f64) {
    let (db, mut random) = (empty(), Xoshiro256PlusPlus::seed_from_u64(1));
    db.execute("CREATE TABLE unrated(user, item, rating)", []).unwrap();
    for user in 0..120 {
        for (at, item) in sample(&mut random, 60, 60).into_iter().enumerate() {
            let table = if at < 30 { "recsys_ratings" } else { "unrated" };
            let row = [user, item as u32, stars(user, item as u32, &mut random)];
            db.execute(&format!("INSERT INTO {table}(user, item, rating) VALUES (?, ?, ?)"), row).unwrap();
        }
    }
    let lambda = summary(&db, "SELECT recsys_train()")["settings"]["lambda"].as_f64().unwrap();
    (db, lambda)
}

#[test]
fn how_items_are_rated_tells_tastes_apart() {
    let (db, _) = rated_by(|user, item, random| match user % 6 == item % 6 {
        true => random.random_range(4..=5),
        false => [2, 3, 3, 4][random.random_range(0..4)],
    });
    let gap = |user: &str, taste: &str| -> f64 {
        let mean = |sign| format!("avg(recsys_predict({user}, item)) FILTER (WHERE item % 6 {sign} {taste})");
        one(&db, &format!("SELECT {} - {} FROM unrated", mean("="), mean("<>")))
    };
    assert!(gap("user", "user % 6") > 0.5, "{}", gap("user", "user % 6"));
    db.execute("INSERT INTO recsys_ratings SELECT 'new', item, rating, NULL FROM recsys_ratings WHERE user = '2'", [])
        .unwrap();
    summary(&db, "SELECT recsys_update()");
    assert!((gap("'new'", "2") - gap("2", "2")).abs() < 0.01 && gap("'new'", "2") > 0.3, "{}", gap("'new'", "2"));
}

#[test]
fn ratings_that_are_noise_are_not_taken_for_tastes() {
    let (db, lambda) = rated_by(|_, _, random| random.random_range(1..=5));
    let spread: f64 = one(&db, "SELECT avg(abs(recsys_predict(user, item) - 3)) FROM unrated");
    assert!(lambda >= 12.0 && spread < 0.1, "{lambda} {spread}");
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
