//! Vectors from another model.

use rusqlite::Connection;
use serde_json::json;

use crate::common::{column, empty, fails, one};
use crate::{floats, train};

const IMPORT: &str = r#"SELECT recsys_train('{"algorithm": "imported", "vectors": "theirs"}')"#;

/// Generated vectors of many lengths: odd items as JSON, and even ones as BLOBs.
fn filled() -> (Connection, Vec<Vec<f32>>) {
    let db = empty();
    db.execute_batch("CREATE TABLE theirs (item INTEGER, vector)").unwrap();
    let value = |item: usize, at: usize| ((item * 37 + at * at * 11 + item * at) as f32).sin() * (1 + item % 7) as f32;
    let vectors: Vec<Vec<f32>> = (0..300).map(|item| (0..24).map(|at| value(item, at)).collect()).collect();
    for (vector, item) in vectors.iter().zip(0_i64..) {
        let stored: rusqlite::types::Value = match item % 2 {
            0 => vector.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>().into(),
            _ => json!(vector).to_string().into(),
        };
        db.execute("INSERT INTO theirs VALUES (?1, ?2)", (item, stored)).unwrap();
    }
    (db, vectors)
}

#[test]
fn neighbours_are_those_of_a_plain_cosine_and_vectors_come_back_unchanged() {
    let (db, vectors) = filled();
    train(&db, json!({"algorithm": "imported", "vectors": "theirs"}));
    let dot = |a: usize, b: usize| {
        vectors[a].iter().zip(&vectors[b]).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum::<f64>()
    };
    for item in (0..300).step_by(13) {
        let cosine = |other: usize| dot(item, other) / (dot(item, item) * dot(other, other)).sqrt();
        let mut nearest: Vec<i64> = (0..300).filter(|&other| other != item as i64).collect();
        nearest.sort_by(|&a, &b| cosine(b as usize).total_cmp(&cosine(a as usize)));
        assert_eq!(column::<i64>(&db, &format!("SELECT item FROM recsys_similar({item}, 10)")), nearest[..10]);
        let score: f64 = one(&db, &format!("SELECT score FROM recsys_similar({item}, 1)"));
        assert!((score - cosine(nearest[0] as usize)).abs() < 1e-5);
        let stored: Vec<u8> = one(&db, &format!("SELECT vector FROM recsys_item_vectors WHERE item = {item}"));
        assert!(floats(&stored).into_iter().eq(vectors[item].iter().map(|&value| f64::from(value))));
    }
    fails(&db, "SELECT recsys_infer('bread')", "\"hdv\"");
}

#[test]
fn a_bad_vector_is_an_error_that_names_its_row() {
    let (db, _) = filled();
    let with_last = |bytes: &str| format!("x'{}{bytes}'", "00".repeat(23 * 4));
    for (vector, cause) in [
        ("'[1, 2]'".into(), "has 2 dimensions"),
        (with_last("0000c07f"), "NaN or infinity"),
        (with_last("0000807f"), "NaN or infinity"),
        (with_last("00"), "not a vector"),
        ("'[1, \"two\"]'".into(), "not a JSON array"),
    ] {
        db.execute(&format!("UPDATE theirs SET vector = {vector} WHERE item = 41"), []).unwrap();
        fails(&db, IMPORT, cause);
        fails(&db, IMPORT, "theirs, row 42 (item 41)");
    }
}
