//! Models that hold what the tiny site gives no cause for: a shop's signals, learned rankers, and the traces of updates.

use rusqlite::{Connection, params};

use crate::common::{column, one};
use crate::forge;
use crate::site::{self, run};

pub const VARIANTS: &[(&str, &str)] = &[
    ("shop", r#""events": "orders", "embeddings": "embedded", "goal": ["purchase"], "lists": {"diversity": 0.1}"#),
    ("own tables", r#""embeddings": "embedded""#),
    ("imported", r#""algorithm": "imported", "vectors": "embedded", "signals": ["vectors"]"#),
    ("without pages", r#""events": "orders", "kinds": {"impression": "seen"}, "goal": ["purchase"]"#),
    ("sequence", r#""events": "orders", "kinds": {"impression": "seen"}, "signals": ["vectors", "sequence"]"#),
];

/// After [`site::CHANGES`], these give an update something of every other input.
pub const CHANGES: &str = "
    INSERT INTO recsys_events VALUES ('u1', 'new-d1', 'cart', 1, 2500, 'three'), (NULL, 'd2', 'view', 3, 2501, 'four');
    DELETE FROM recsys_events WHERE kind = 'return';
    UPDATE recsys_attributes SET value = 'top' WHERE item = 'd3' AND name = 'shelf';
    UPDATE recsys_user_attributes SET value = 40 WHERE user = 'c1';
    UPDATE embedded SET vector = '[9, 1, 1, 1]' WHERE item = 'd6'";

/// Those that need the shop's attributes.
pub const QUESTIONS: &[&str] = &[
    r#"SELECT * FROM recsys_recommend('c7', 4, '{"boost": {"price": 1}, "most_per": {"shelf": 1}, "live": false}')"#,
    r#"SELECT * FROM recsys_recommend(NULL, 4, '{"interests": {"shelf": ["no1", "no2"]}, "profile": {"age": 33}}')"#,
];

pub fn fill(db: &Connection) {
    run(db, include_str!("shop.sql"));
}

/// Each variant of the site and of the shop, in memory and as its default model.
pub fn every_kind_of_model() -> Vec<(&'static str, Connection)> {
    let of_shop = |more: &str| {
        let db = crate::common::open(":memory:");
        site::fill(&db);
        fill(&db);
        site::train(&db, "default", more);
        wear_in(&db, "default");
        db
    };
    let sites = site::VARIANTS.iter().map(|&(name, more)| (name, site::trained(more)));
    sites.chain(VARIANTS.iter().map(|&(name, more)| (name, of_shop(more)))).collect()
}

/// Has updates leave their sections in a model, and gives it clusters.
pub fn wear_in(db: &Connection, model: &str) {
    // So long a title has the text index merge what is pending.
    let long = "INSERT INTO recsys_documents VALUES ('long', replace(hex(zeroblob(300000)), '00', 'moon '), NULL)";
    for change in [
        &format!("{long}; INSERT OR REPLACE INTO recsys_documents VALUES ('late', 'Mars', 'mars orbit')"),
        "DELETE FROM recsys_documents WHERE id = 'long'; UPDATE recsys_documents SET text = text || ' rain' WHERE id = 'd8';
         UPDATE recsys_ratings SET rating = 6 - rating WHERE user = 'u2';
         INSERT INTO recsys_events VALUES ('c9', 'd1', 'view', 1, 2405, 'five')",
    ] {
        run(db, &format!("{change}; SELECT recsys_update('{model}')"));
    }
    add_clusters(db, model);
}

/// A training makes clusters only of 20,000 items or more. These are the same three sections, written by hand: two
/// clusters around the first two items, with every other item in each, and one to look in.
fn add_clusters(db: &Connection, model: &str) {
    let id: i64 = one(db, &format!("SELECT id FROM recsys_catalog WHERE name = '{model}'"));
    let codes = format!("SELECT id << 32 FROM recsys_sections WHERE model = {id} AND name = 'item_codes'");
    let codes: Vec<u8> = one(db, &format!("SELECT data FROM recsys_pages WHERE id = ({codes})"));
    let members = [12, 24].into_iter().chain((0..24).step_by(2)).chain((1..24).step_by(2)).flat_map(u32::to_le_bytes);
    for (name, [rows, page_rows, width], data) in [
        ("cluster_centres", [2, 4096, 12], codes[..24].to_vec()),
        ("cluster_members", [2, 16, 0], members.collect()),
        ("cluster_probes", [1, 1, 0], vec![1]),
    ] {
        let section = "INSERT INTO recsys_sections VALUES (NULL, ?, ?, ?, ?, ?)";
        db.execute(section, params![id, name, rows, page_rows, width]).unwrap();
        let page = db.last_insert_rowid() << 32;
        db.execute("INSERT INTO recsys_pages VALUES (?, NULL, NULL, 0, ?)", params![page, data]).unwrap();
        forge::rewrite(db, name, page, |_| {});
    }
    forge::seal_model(db, id);
}

#[test]
fn the_shops_models_hold_every_signal_and_what_updates_leave() {
    let shops = every_kind_of_model().split_off(site::VARIANTS.len());
    shops.iter().for_each(|(name, db)| site::assert_sound(db, name));
    let held =
        Vec::from_iter(shops.iter().flat_map(|(_, db)| column::<String>(db, "SELECT name FROM recsys_sections")));
    for section in [
        "attribute_postings",
        "basket_cosines@2",
        "displaced_vectors",
        "embedding_codes",
        "graph_edges",
        "impression_takes",
        "item_outputs",
        "item_repeats",
        "item_times",
        "journal",
        "low_rank_factors",
        "sequence_weights",
        "text_recent",
        "trend_counts",
        "user_tastes",
        "visit_events",
    ] {
        assert!(held.iter().any(|name| name == section), "{section} is not among {held:?}");
    }
    let list = |options: &str| {
        column::<String>(&shops[0].1, &format!("SELECT item FROM recsys_similar('d0', 20, '{options}')"))
    };
    assert_ne!(list("{}"), list(r#"{"approximate": true}"#));
}
