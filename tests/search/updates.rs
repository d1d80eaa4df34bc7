//! Documents that come, change and go after the training.

use rand::RngExt;
use serde_json::json;

use crate::common::{column, one};
use crate::shop::{describe, searched_for, suggestions, update};
use crate::{prose, put, random, scored, search, trained};

#[test]
fn a_new_name_is_found_and_relates_the_documents_that_share_it() {
    let (db, mut random) = (trained(2000, &[]), random(5));
    let mut story = |id: &str| {
        put(&db, id, "", &format!("Okonkwo Brăiloiu {} Okonkwo", prose(&mut random, 12)));
        update(&db);
    };
    story("first");
    for query in ["okonkwo", "brailoiu", "okonk", "okonkow"] {
        assert_eq!(search(&db, query, 1), ["first"], "{query}");
    }
    story("second");
    for (item, other) in [("first", "second"), ("second", "first")] {
        let related: Vec<String> = column(&db, &format!("SELECT item FROM recsys_similar('{item}', 10)"));
        assert!(related.contains(&other.into()), "{item}: {related:?}");
    }
    db.execute("DELETE FROM recsys_documents WHERE id IN ('first', 'second')", []).unwrap();
    update(&db);
    assert!(search(&db, "okonkwo", 1).is_empty());
}

/// Enough changes to merge the pending documents several times, into the recent tier and into the base.
#[test]
fn many_small_updates_answer_as_one_large_one() {
    let (often, once, mut random) = (trained(1000, &[]), trained(1000, &[]), random(6));
    for round in 0..40 {
        for _ in 0..4 {
            let id = format!("other-{}", random.random_range(900..1100));
            let (title, text) = (format!("name{} lamps", random.random_range(0..60)), prose(&mut random, 20));
            let is_deleted = random.random_bool(0.2);
            let (described, brand) =
                (random.random_range(900..1100), format!("brand{} works", random.random_range(0..9)));
            for db in [&often, &once] {
                db.execute("DELETE FROM recsys_attributes WHERE item = ?", [&id]).unwrap();
                describe(db, &format!("other-{described}"), "brand", &brand);
                put(db, &id, &title, &text);
                db.execute("DELETE FROM recsys_documents WHERE id = ? AND ?", (&id, is_deleted)).unwrap();
            }
        }
        update(&often);
        let named: Vec<String> =
            column(&often, &format!("SELECT id FROM recsys_documents WHERE title = 'name{round} lamps' ORDER BY id"));
        let mut found =
            crate::search_with(&often, &format!("name{round}"), named.len().max(1) as i64, json!({"exact": true}));
        found.sort();
        assert_eq!(found, named, "round {round}");
    }
    update(&once);
    for query in [
        "name7",
        "name1",
        "lamp",
        "garden stret",
        "the",
        "brand3 wor",
        &prose(&mut random, 8),
        &prose(&mut random, 100),
    ] {
        let [mut one, mut other] = [&often, &once].map(|db| scored(db, query, 2000, json!({})));
        [&mut one, &mut other].into_iter().for_each(|rows| rows.sort_by(|a, b| a.0.cmp(&b.0)));
        assert!(!one.is_empty() && one.len() == other.len(), "{query}");
        one.iter()
            .zip(&other)
            .for_each(|(a, b)| assert!(a.0 == b.0 && (a.1 - b.1).abs() < 1e-4, "{query}: {a:?}, {b:?}"));
    }
    for typed in ["n", "name1", "nmae2", "name7 l", "bra", "works n", "lamps ", "z"] {
        assert!(!suggestions(&once, typed).is_empty(), "{typed}");
        assert_eq!(suggestions(&often, typed), suggestions(&once, typed), "{typed}");
        assert_eq!(searched_for(&often, typed), searched_for(&once, typed), "{typed}");
    }
    assert_eq!(one::<String>(&often, "SELECT recsys_check()"), "ok");
}

#[test]
fn one_document_leaves_the_posting_lists_unwritten() {
    let db = trained(3000, &[]);
    db.execute_batch("CREATE TEMP TABLE before AS SELECT checksum FROM recsys_pages").unwrap();
    put(&db, "new", "Quince jam", &prose(&mut random(7), 300));
    update(&db);
    let written: Vec<String> = column(
        &db,
        "SELECT name FROM recsys_pages p JOIN recsys_sections s ON s.id = p.id >> 32
         WHERE checksum NOT IN before AND (name LIKE 'text%' OR name LIKE 'title%' OR name LIKE 'word%')",
    );
    assert!((4..=10).contains(&written.len()) && written.iter().all(|name| !name.ends_with("_base")), "{written:?}");
}
