//! Vectors that can be relied on.

use rand::RngExt;
use rusqlite::params;

use crate::common::{self, column, empty, summary};
use crate::{site, trials};

#[test]
fn a_small_site_gets_the_same_model_from_the_same_data() {
    let pages = [(); 2].map(|()| {
        let db = common::open(":memory:");
        site::fill(&db, 120);
        summary(&db, r#"SELECT recsys_train('{"epochs": 10}')"#);
        column::<i64>(&db, "SELECT checksum FROM recsys_pages ORDER BY id")
    });
    assert!(pages[0] == pages[1]);
}

#[test]
fn a_very_long_text_lies_among_the_short_ones_of_its_topic() {
    for architecture in ["skipgram", "cbow"] {
        let (db, mut random) = (empty(), trials::random(0));
        for item in 0..123 {
            let mut word = || match random.random_bool(0.5) {
                true => format!("t{}w{} ", item % 6, random.random_range(0..30)),
                false => format!("any{} ", random.random_range(0..100)),
            };
            let text: String = (0..if item < 120 { 40 } else { 40_000 }).map(|_| word()).collect();
            db.execute("INSERT INTO recsys_documents VALUES (?, NULL, ?)", params![item, text]).unwrap();
        }
        let options =
            format!(r#"{{"sample": 0, "epochs": 20, "signals": ["vectors"], "architecture": "{architecture}"}}"#);
        summary(&db, &format!("SELECT recsys_train('{options}')"));
        for item in 120..123 {
            let nearest = site::items(&db, &format!("similar({item}, 5)"));
            assert!(nearest.iter().all(|other| other % 6 == item % 6), "{architecture}, {item}: {nearest:?}");
        }
    }
}

#[test]
fn a_very_long_text_on_two_topics_lies_with_the_larger() {
    let (db, mut random) = (empty(), trials::random(0));
    let mut text = |topic: u32, words: u32| -> String {
        let word = |_| match random.random_bool(0.6) {
            true => format!("t{topic}w{} ", random.random_range(0..40)),
            false => format!("any{} ", random.random_range(0..60)),
        };
        (0..words).map(word).collect()
    };
    for item in 0..=400 {
        let text = if item < 400 { text(item % 8, 50) } else { text(0, 11_000) + &text(1, 60_000) };
        db.execute("INSERT INTO recsys_documents VALUES (?, NULL, ?)", params![item, text]).unwrap();
    }
    summary(&db, r#"SELECT recsys_train('{"sample": 0, "signals": ["vectors"]}')"#);
    let nearest = site::items(&db, "similar(400, 10)");
    assert!(nearest.iter().filter(|&other| other % 8 == 1).count() >= 8, "{nearest:?}");
}
