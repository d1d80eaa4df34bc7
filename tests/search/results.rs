//! A results page: rows that end, facets, other orders, and what was searched for.

use serde_json::json;

use crate::common::guides::trained_shop;
use crate::common::{column, fails, one};
use crate::shop::{all, all_with, opened, searched_for, sell, stocked, with_every_word};
use crate::{search, search_with, train};

#[test]
fn the_rows_end_with_the_matches() {
    let db = trained_shop();
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_search('mug')"), 20);
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_search('mug', 500, '{\"user\": \"customer-007\"}')"), 20);
    assert_eq!(one::<i64>(&db, "SELECT count(*) FROM recsys_search('mug', NULL, '{\"diversity\": 0.5}')"), 20);
    let cheapest = "SELECT name FROM recsys_search('teapot') JOIN products ON sku = item ORDER BY price, sku";
    assert_eq!(one::<String>(&db, cheapest), "Blue striped teapot");
    let ten = search(&db, "blue mug", 10);
    assert_eq!(column::<String>(&db, "SELECT item FROM recsys_search('blue mug')")[..10], ten);
}

#[test]
fn a_joining_word_or_a_unit_makes_no_match() {
    let db = opened(&["Mug for the office", "Cover for the sofa", "Rope 10 m", "Hose 25 m"]);
    assert_eq!(all(&db, "a mug for the"), ["Mug for the office"]);
    assert_eq!(all(&db, "10 m"), ["Rope 10 m"]);
    assert_eq!(all_with(&db, "for the", json!({"exact": true})).len(), 2);
}

#[test]
fn a_vector_still_ranks_everything() {
    let db = opened(&[]);
    let count = |sql: &str| one::<i64>(&db, &format!("SELECT count(*) FROM recsys_search({sql})"));
    let vector = "(SELECT vector FROM recsys_word_vectors WHERE word = 'kettle')";
    assert_eq!(count(vector), 48);
    assert!(one::<bool>(&db, &format!("SELECT searched_for IS NULL FROM recsys_search({vector}, 1)")));
    db.execute_batch("CREATE TABLE embedded AS SELECT item, vector FROM recsys_item_vectors").unwrap();
    train(&db, json!({"embeddings": "embedded"}));
    let with_vector = |more| format!("'kettle', NULL, json_object('vector', hex({vector}){more})");
    assert_eq!([count(&with_vector("")), count(&with_vector(", 'every_word', true"))], [48, 6]);
    train(&db, json!({"signals": ["vectors"]}));
    assert_eq!(count("'kettle'"), 48);
    fails(&db, r#"SELECT * FROM recsys_search('kettle', 5, '{"every_word": true}')"#, "the signal \"words\"");
    fails(&db, "SELECT * FROM recsys_suggest('ket')", "the signal \"words\"");
}

#[test]
fn every_word_leaves_what_facets_count() {
    let db = trained_shop();
    let facets = |query: &str| {
        let rows = format!("recsys_search('{query}', NULL, '{{\"every_word\": true}}') JOIN products ON sku = item");
        column::<String>(&db, &format!("SELECT brand || count(*) FROM {rows} GROUP BY brand")).join(" ")
    };
    for query in ["blue mug", "the blue mugs", "mug blu", "bleu mug"] {
        assert_eq!(facets(query), "Alder1 Birch1 Cedar1 Damson1 Elm1", "{query}");
    }
    assert_eq!(facets("birch mug"), "Birch4");
    assert_eq!([facets("mug teapot"), facets("mug qqqqq")], ["", ""]);
    assert_eq!(all(&db, "blue mug").len(), 75);
    fails(&db, r#"SELECT * FROM recsys_trending(5, '{"every_word": true}')"#, "has no option \"every_word\"");
}

#[test]
fn every_word_does_not_complete_a_word_that_is_one() {
    let db = opened(&["Fountain pen", "Pencil case", "Penknife"]);
    assert_eq!(with_every_word(&db, "pen"), ["Fountain pen"]);
    assert_eq!(with_every_word(&db, "penc"), ["Pencil case"]);
    assert_eq!(search(&db, "pen", 1), ["Fountain pen"]);
    train(&db, json!({"lists": {"every_word": true}}));
    assert_eq!(search(&db, "red kettle", 9), ["Red kettle"]);
    assert_eq!(search_with(&db, "red kettle", 9, json!({"every_word": false})).len(), 9);
}

#[test]
fn searched_for_shows_what_the_query_was_taken_for() {
    let db = opened(&["Soft car toy", "Rain coat", "Crème brûlée dish", "Oak table", "Steel cable", "Steel cable tie"]);
    #[rustfmt::skip]
    let taken = [
        ("sofa", "soft"), ("Red KETTLES!", "Red KETTLES!"), ("Red ketle, please", "Red kettle, please"),
        ("blue lant", "blue lantern"), ("raincoat", "rain coat"), ("brulle", "brûlée"), ("creme", "creme"),
        ("oak gable", "oak table"), ("steel gable", "steel cable"),
    ];
    for (typed, expected) in taken {
        assert_eq!(searched_for(&db, typed).as_deref(), Some(expected), "{typed}");
    }
    assert_eq!(with_every_word(&db, "gable"), ["Steel cable", "Steel cable tie"]);
    assert_eq!(db.prepare("SELECT * FROM recsys_search('sofa')").unwrap().column_count(), 3);
}

#[test]
fn an_unfinished_word_leans_on_what_sells() {
    let best = "Paper chain kit in a vintage Christmas pattern";
    let db = stocked(&[best, "Christmas toilet roll", "Christmas bell", "Christening cup", "Chrome tap"]);
    [(best, 60), ("Christmas toilet roll", 3), ("Christmas bell", 8)].iter().for_each(|sold| sell(&db, sold.0, sold.1));
    train(&db, json!({}));
    for typed in ["chr", "chri", "christm"] {
        assert_eq!(search(&db, typed, 1), [best], "{typed}");
        assert_eq!(searched_for(&db, typed).unwrap(), "christmas");
    }
    assert_eq!(search(&db, "christmas bel", 1), ["Christmas bell"]);
}
