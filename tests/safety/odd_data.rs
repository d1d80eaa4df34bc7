//! Data on which similar tools have been reported to fail.

use rusqlite::Connection;

use crate::common::{self, column, fails, one};
use crate::site::{self, answers, assert_orderly, assert_sound, run, training};

const ALGORITHMS: &[&str] = &["hdv", "paragraph2vec", "word2vec", "item2vec", "rnn", "lda", "lda_pca", "lsa", "pca"];

fn changed_site(change: &str) -> Connection {
    let db = common::empty();
    site::fill(&db);
    run(&db, change);
    db
}

/// Each algorithm must give a sound model, or an error that holds `excuse`.
fn every_algorithm_copes(db: &Connection, more: &str, excuse: Option<&str>) {
    for algorithm in ALGORITHMS {
        let sql = format!("SELECT {}", training("default", &format!(r#""algorithm": "{algorithm}"{more}"#)));
        if let Err(message) = site::rows(db, &sql) {
            assert!(excuse.is_some_and(|excuse| message.contains(excuse)), "{sql}: {message}");
            continue;
        }
        assert_sound(db, &sql);
        for answer in answers(db) {
            assert_orderly(&answer, &sql);
            assert!(!answer.as_ref().is_err_and(|message| message.contains("damaged")), "{sql}: {answer:?}");
        }
        let views = "SELECT vector FROM recsys_item_vectors UNION ALL SELECT vector FROM recsys_word_vectors
                     UNION ALL SELECT vector FROM recsys_user_weights";
        let bytes = column::<Vec<u8>>(db, views).concat();
        assert!(bytes.as_chunks().0.iter().all(|value| f32::from_le_bytes(*value).is_finite()), "{sql}");
    }
}

#[test]
fn very_long_and_very_uneven_texts() {
    let db = changed_site(
        "INSERT INTO recsys_documents VALUES ('one word', NULL, 'moon'), ('no word', '?', '!'),
             ('one run', NULL, hex(zeroblob(300000))),
             ('book', NULL, replace(hex(zeroblob(5000)), '00', 'seed soil root ') || 'finis')",
    );
    every_algorithm_copes(&db, r#", "epochs": 1"#, None);
    site::train(&db, "default", r#""epochs": 1"#);
    assert_eq!(one::<String>(&db, "SELECT item FROM recsys_search('finis', 1)"), "book");
    // No part of a long query is passed over.
    let tail = "replace(hex(zeroblob(300000)), '00', 'unheard ') || 'finis'";
    assert_eq!(one::<String>(&db, &format!("SELECT item FROM recsys_search({tail}, 1)")), "book");
    let library = "replace(hex(zeroblob(200000)), '00', 'comet orbit ')";
    let found = format!("SELECT label FROM recsys_search({library}, 1) JOIN recsys_labels USING (item)");
    assert_eq!(one::<String>(&db, &found), "sky");
}

#[test]
fn ids_at_the_ends_of_64_bits() {
    let (db, ids) = (common::empty(), [i64::MIN, i64::MIN + 1, -1, 0, (1 << 53) + 1, i64::MAX - 1, i64::MAX]);
    run(&db, "CREATE TABLE pages (id INTEGER PRIMARY KEY, text)");
    for id in ids {
        db.execute("INSERT INTO pages VALUES (?1, 'the same words')", [id]).unwrap();
        db.execute("INSERT INTO recsys_ratings VALUES (?1, ?1, 3, ?1)", [id]).unwrap();
    }
    run(&db, &format!("SELECT {}", training("default", r#""documents": "pages""#)));
    for id in ids {
        let others: Vec<i64> = ids.into_iter().filter(|other| *other != id).collect();
        for call in [format!("similar({id})"), format!("recommend('{id}')"), format!("next('[{id}]')")] {
            assert_eq!(column::<i64>(&db, &format!("SELECT item FROM recsys_{call} ORDER BY item")), others, "{call}");
        }
    }
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_similar(9223372036854775808)"), 0);
}

#[test]
fn more_dimensions_than_items() {
    let db = changed_site("");
    every_algorithm_copes(&db, r#", "dimensions": 70"#, None);
    assert_eq!(one::<i64>(&db, "SELECT DISTINCT length(vector) FROM recsys_item_vectors"), 4 * 70);
}

#[test]
fn one_document_one_word_or_one_user() {
    let alone =
        "DELETE FROM recsys_ratings; DELETE FROM recsys_sessions; DELETE FROM recsys_documents WHERE id <> 'd1'";
    for more in ["", "UPDATE recsys_documents SET title = NULL, text = 'moon'"] {
        let db = changed_site(&format!("{alone}; {more}"));
        every_algorithm_copes(&db, "", Some("item2vec learns from sessions"));
        assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_similar('d1')"), 0);
    }
    let db = changed_site("DELETE FROM recsys_ratings WHERE user <> 'u1'; DELETE FROM recsys_sessions");
    every_algorithm_copes(&db, "", None);
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_similar_users('u1')"), 0);
    let db = changed_site(
        "DELETE FROM recsys_documents; DELETE FROM recsys_sessions; DELETE FROM recsys_ratings WHERE rowid > 1",
    );
    every_algorithm_copes(&db, "", Some("learns from"));
    assert_eq!(one::<f64>(&db, "SELECT recsys_predict(user, item) - rating FROM recsys_ratings"), 0.0);
}

#[test]
fn no_word_above_min_count() {
    let db = changed_site("");
    every_algorithm_copes(&db, r#", "min_count": 1000"#, Some("min_count"));
    run(&db, "DELETE FROM recsys_ratings; DELETE FROM recsys_sessions");
    fails(&db, &format!("SELECT {}", training("default", r#""min_count": 1000"#)), "lower \"min_count\"");
}

#[test]
fn predictions_keep_to_any_scale() {
    for (low, high) in [(0.0, 1.0), (-10.0, 10.0), (20.0, 100.0), (4.0, 4.0), (0.0, 0.0), (-1e12, 1e12)] {
        let db = changed_site(&format!(
            "UPDATE recsys_ratings SET rating = {low:?} + (rating - 1) * ({high:?} - {low:?}) / 4"
        ));
        site::train(&db, "default", "");
        let all: Vec<f64> =
            column(&db, "SELECT p.rating FROM (SELECT DISTINCT user FROM recsys_ratings), recsys_predict(user) p");
        assert!(
            all.len() == 9 * 24 && all.iter().all(|rating| (low..=high).contains(rating)),
            "{low}..{high}: {all:?}"
        );
        let error: f64 = one(&db, "SELECT avg(abs(recsys_predict(user, item) - rating)) FROM recsys_ratings");
        assert!(error <= 0.25 * (high - low), "{low}..{high}: off by {error}");
    }
}

#[test]
fn a_user_who_has_seen_nearly_everything_and_a_k_above_the_items() {
    let db = changed_site(
        "INSERT INTO recsys_ratings SELECT 'avid', id, 5, NULL FROM recsys_documents WHERE id <> 'd9';
         INSERT INTO recsys_ratings SELECT 'done', id, 5, NULL FROM recsys_documents",
    );
    site::train(&db, "default", "");
    assert_eq!(column::<String>(&db, "SELECT item FROM recsys_recommend('avid', 10)"), ["d9"]);
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_recommend('done', 10)"), 0);
    for k in ["24", "1000", "9223372036854775807", "1e300"] {
        assert_eq!(one::<i64>(&db, &format!("SELECT count(*) FROM recsys_similar('d1', {k})")), 23);
    }
}

#[test]
fn a_learning_rate_that_diverges_is_an_error_and_never_nan_in_a_table() {
    let db = site::trained("");
    let before = site::state(&db);
    fails(&db, &format!("SELECT {}", training("default", r#""learning_rate": 1e9"#)), "lower \"learning_rate\"");
    assert_eq!(site::state(&db), before);
    for rate in ["3", "1000", "1e9"] {
        every_algorithm_copes(&db, &format!(r#", "learning_rate": {rate}"#), Some("diverged"));
    }
}
