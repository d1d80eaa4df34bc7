//! Removes the pages that an earlier import took, and that the site no longer publishes.

use anyhow::Result;
use rusqlite::Connection;

use crate::import::kind::{Kind, PUBLISHED};
use crate::import::values;

/// Records the ids that a generator's folder gives now, and returns those that it gave before. Nothing else could
/// name a page whose file or slug is gone.
pub fn exchange_record(db: &Connection, kind: Kind, folder: &str, ids: &[String]) -> Result<Vec<String>> {
    db.execute_batch(
        "CREATE TABLE IF NOT EXISTS main.recsys_imported_pages (
             kind TEXT, id TEXT, folder TEXT NOT NULL, PRIMARY KEY (kind, id)) WITHOUT ROWID",
    )?;
    let mut take = db.prepare("DELETE FROM main.recsys_imported_pages WHERE kind = ? AND folder = ? RETURNING id")?;
    let earlier = take.query_map([kind.name(), folder], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let mut record = db.prepare("INSERT OR REPLACE INTO main.recsys_imported_pages VALUES (?, ?, ?)")?;
    for id in ids {
        record.execute([kind.name(), id, folder])?;
    }
    Ok(earlier)
}

/// Deletes the rows of these pages, and gives their number.
pub fn remove(db: &Connection, kind: Kind, ids: &[String]) -> Result<u64> {
    let gone: Vec<String> = ids.iter().flat_map(|id| values::id(id)).collect();
    let column = if kind == Kind::Documents { "id" } else { "item" };
    let sql = format!("DELETE FROM {} WHERE {column} IN (SELECT value FROM json_each(?))", kind.table());
    Ok(db.execute(&sql, [serde_json::to_string(&gone)?])? as u64)
}

/// An earlier date of the page, if it lies ahead, would keep it out of every list.
pub fn remove_date(db: &Connection, id: &str) -> Result<()> {
    let sql = "DELETE FROM main.recsys_attributes WHERE item = ? AND name = ?";
    Ok(db.execute(sql, [&values::id(id)?, PUBLISHED]).map(drop)?)
}
