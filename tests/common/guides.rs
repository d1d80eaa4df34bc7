//! The generated shop and news site of the guides, in our own input tables.

use rusqlite::Connection;
use serde_json::Value;

use super::{empty, summary};

pub const SHOP: &str = include_str!("../../sample/shop.sql");
pub const NEWS: &str = include_str!("../../sample/news.sql");

pub fn shop() -> Connection {
    let db = empty();
    db.execute_batch(SHOP).unwrap();
    db.execute_batch(
        "INSERT INTO recsys_documents SELECT sku, name, NULL FROM products;
         INSERT INTO recsys_attributes SELECT sku, 'brand', brand FROM products UNION ALL SELECT sku, 'price', price FROM products;
         INSERT INTO recsys_events SELECT customer, sku, 'purchase', quantity, unixepoch(ordered_at), order_id
         FROM order_lines JOIN orders ON id = order_id ORDER BY order_lines.rowid",
    )
    .unwrap();
    db
}

pub fn news() -> Connection {
    let db = empty();
    db.execute_batch(NEWS).unwrap();
    db.execute_batch(
        "INSERT INTO recsys_documents SELECT slug, headline, body FROM articles;
         INSERT INTO recsys_attributes SELECT slug, 'published', published_at FROM articles;
         INSERT INTO recsys_events SELECT reader, slug, 'view', seconds, viewed_at, NULL FROM page_views",
    )
    .unwrap();
    db
}

/// Small vectors and one thread make a training quick, and the same in every run.
pub fn quick(changes: Value) -> Value {
    let mut options = serde_json::json!({"dimensions": 16, "epochs": 5, "threads": 1});
    options.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    options
}

#[track_caller]
pub fn train(db: &Connection, changes: Value) -> Value {
    summary(db, &format!("SELECT recsys_train('{}')", quick(changes)))
}

/// A copy in memory of what `make` gives, which runs once for each `cell`.
pub fn copy_of(cell: &std::sync::OnceLock<std::sync::Mutex<Connection>>, make: fn() -> Connection) -> Connection {
    let (original, mut copy) = (cell.get_or_init(|| make().into()).lock().unwrap(), super::open(":memory:"));
    rusqlite::backup::Backup::new(&original, &mut copy).unwrap().step(-1).unwrap();
    copy
}

pub fn trained_shop() -> Connection {
    static SHOP: std::sync::OnceLock<std::sync::Mutex<Connection>> = std::sync::OnceLock::new();
    copy_of(&SHOP, || {
        let db = shop();
        train(&db, serde_json::json!({}));
        db
    })
}
