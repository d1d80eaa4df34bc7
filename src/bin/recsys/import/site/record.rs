//! The pages that each folder gave at its last import. Nothing else names one whose file or slug is gone.

use anyhow::Result;
use rusqlite::Connection;

/// Records the ids that the folder gives now, and returns those that it gave before.
pub fn exchange(db: &Connection, folder: &str, ids: &[String]) -> Result<Vec<String>> {
    db.execute_batch(
        "CREATE TABLE IF NOT EXISTS main.recsys_imported_pages (id TEXT PRIMARY KEY, folder TEXT NOT NULL) WITHOUT ROWID",
    )?;
    let mut take = db.prepare("DELETE FROM main.recsys_imported_pages WHERE folder = ? RETURNING id")?;
    let earlier = take.query_map([folder], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let mut record = db.prepare("INSERT OR REPLACE INTO main.recsys_imported_pages VALUES (?, ?)")?;
    for id in ids {
        record.execute([id, folder])?;
    }
    Ok(earlier)
}
