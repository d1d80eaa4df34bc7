//! A small generated shop whose right answers are plain: customer `cN` buys from the products whose id is N modulo 4.

use rusqlite::Connection;

use super::column;

/// The time of the last purchase. Each of the 800 comes an hour after the one before.
pub const END: i64 = 1_600_000_000 + 799 * 3600;

/// Fills our input tables with 80 products and 100 customers, who have eight products each.
pub fn fill(db: Connection) -> Connection {
    db.execute_batch(
        "SELECT recsys_init();
         CREATE TEMP TABLE n AS WITH RECURSIVE n(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM n WHERE n < 799) SELECT n FROM n;
         INSERT INTO recsys_documents SELECT n, 'Product ' || n, 'Of the range r' || (n % 4) FROM n WHERE n < 80;
         INSERT INTO recsys_events
         SELECT 'c' || (n % 100), n % 4 + 4 * ((n % 100 * 37 / 4 + n / 100 * (3 + n % 100 / 50 * 4)) % 20), 'purchase', 1,
                1600000000 + n * 3600, NULL FROM n",
    )
    .unwrap();
    db
}

pub fn shop() -> Connection {
    fill(super::open(":memory:"))
}

/// The same in tables of the shop's own, `products` and `log`.
pub fn in_own_tables() -> Connection {
    let db = shop();
    db.execute_batch(
        "CREATE TABLE products (id INTEGER PRIMARY KEY, title, text); INSERT INTO products SELECT * FROM recsys_documents;
         CREATE TABLE log (user, item, kind, at); INSERT INTO log SELECT user, item + 0, kind, at FROM recsys_events;
         CREATE INDEX log_by_user ON log (user);
         DELETE FROM recsys_documents; DELETE FROM recsys_events",
    )
    .unwrap();
    db
}

/// The items of a list such as `similar(1, 5)`.
#[track_caller]
pub fn items(db: &Connection, call: &str) -> Vec<i64> {
    column(db, &format!("SELECT CAST(item AS INTEGER) FROM recsys_{call}"))
}
