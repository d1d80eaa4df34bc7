//! Moves the rows of `temp.staged` to their table, so that importing them again changes nothing.
//!
//! Equal rows are found by sorting their fingerprints, which SQLite does on disk.

use anyhow::Result;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::kind::Kind;
use super::options::Reading;

/// An index that outgrows the cache costs a read and a write for each new row. So where an import adds more rows
/// than this, and more than the table has, sorting a new index afterwards is quicker.
const BULK: i64 = 10_000;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub added: u64,
    pub changed: u64,
    pub removed: u64,
    pub unchanged: u64,
    pub skipped: u64,
}

pub fn run(db: &Connection, reading: &Reading, files: u32) -> Result<Counts> {
    let Reading { kind, append, .. } = *reading;
    db.create_scalar_function("fingerprint", -1, FunctionFlags::SQLITE_DETERMINISTIC, |row| Ok(fingerprint(row)))?;
    let (table, columns) = (kind.table(), kind.field_names());
    let is_empty = !db.prepare(&format!("SELECT 1 FROM {table}"))?.exists([])?;
    let mut counts = Counts::default();
    match kind {
        _ if is_empty || append => {}
        Kind::Attributes => counts.removed = remove_outdated_attributes(db)?,
        Kind::Sessions => counts.changed = fill_in_users(db)?,
        _ => {}
    }
    let staged = last_rowid(db, "temp.staged")?;
    let (count, new_rows) = if append || is_empty && files == 1 && kind.is_log() {
        (staged, "temp.staged ORDER BY rowid")
    } else {
        find_new_rows(db, kind)?;
        let unseen = "temp.unseen CROSS JOIN temp.staged ON staged.rowid = unseen.staged ORDER BY unseen.staged";
        (last_rowid(db, "temp.unseen")?, unseen)
    };
    let dropped = if count > BULK.max(last_rowid(db, &table)?) { drop_index(db, kind)? } else { None };
    counts.added = db.execute(&format!("INSERT INTO {table} ({columns}) SELECT {columns} FROM {new_rows}"), [])? as u64;
    dropped.map_or(Ok(()), |index| db.execute_batch(&index))?;
    counts.unchanged = (staged as u64).saturating_sub(counts.added + counts.changed);
    Ok(counts)
}

fn last_rowid(db: &Connection, table: &str) -> Result<i64> {
    Ok(db.query_row(&format!("SELECT ifnull(max(rowid), 0) FROM {table}"), [], |row| row.get(0))?)
}

/// Drops the index that `recsys_init` made, unless a trigger may need it, and gives the SQL that makes it again.
fn drop_index(db: &Connection, kind: Kind) -> Result<Option<String>> {
    let find = "SELECT name, sql FROM main.sqlite_schema
                WHERE type = 'index' AND tbl_name = ?1 AND name IN (?1 || '_by_user', ?1 || '_by_item')
                  AND sql LIKE 'CREATE INDEX%' AND NOT EXISTS (SELECT 1 FROM main.sqlite_schema WHERE type = 'trigger'
                                                               AND tbl_name = ?1 COLLATE NOCASE)";
    let found = db.query_row(find, [format!("recsys_{}", kind.name())], |row| <(String, String)>::try_from(row));
    let Some((name, sql)) = found.optional()? else { return Ok(None) };
    db.execute_batch(&format!("DROP INDEX main.{name}"))?;
    Ok(Some(sql))
}

/// Lists the staged rows to add in `temp.unseen`.
///
/// The same click twice in one file is two clicks, and the same click in two files is one, since exports overlap.
/// So a log ends up with as many copies of a row as the table or any one file has. For a fact, once is enough.
fn find_new_rows(db: &Connection, kind: Kind) -> Result<()> {
    db.execute_batch("DROP TABLE IF EXISTS temp.unseen; CREATE TEMP TABLE unseen (staged INTEGER)")?;
    let mut list = db.prepare("INSERT INTO temp.unseen VALUES (?)")?;
    let (key, table) = (format!("fingerprint({})", kind.field_names()), kind.table());
    // The table counts as file 0.
    let mut sorted = db.prepare(&format!(
        "SELECT * FROM (SELECT {key}, 0, 0 FROM {table} UNION ALL SELECT {key}, file, rowid FROM temp.staged LIMIT -1)
         ORDER BY 1, 2, 3"
    ))?;
    let (mut previous, mut stored, mut met) = (None, 0, 0);
    for row in sorted.query_map([], |row| row.try_into())? {
        let (key, file, staged): ([u8; 16], u32, i64) = row?;
        if previous.is_none_or(|(previous, _)| previous != key) {
            stored = 0;
        }
        met = if previous == Some((key, file)) && kind.is_log() { met + 1 } else { 1 };
        previous = Some((key, file));
        if met > stored && file > 0 {
            list.execute([staged])?;
        }
        stored = met.max(stored);
    }
    Ok(db.execute_batch("CREATE INDEX temp.unseen_in_order ON unseen (staged)")?)
}

/// A new price takes the place of the old one: each attribute that the files give an item has just their values.
fn remove_outdated_attributes(db: &Connection) -> Result<u64> {
    let sql = "DELETE FROM main.recsys_attributes WHERE rowid IN (
        SELECT id FROM (
            SELECT id, max(id IS NULL) OVER (PARTITION BY attribute) AS is_given,
                   max(id IS NULL) OVER (PARTITION BY attribute, value) AS is_kept
            FROM (SELECT rowid AS id, fingerprint(item, name) AS attribute, value FROM main.recsys_attributes
                  UNION ALL SELECT NULL, fingerprint(item, name), value FROM temp.staged))
        WHERE is_given AND NOT is_kept)";
    Ok(db.execute(sql, [])? as u64)
}

/// A visitor may have logged in since the last export. A stored click that lacks only its user then gains it.
fn fill_in_users(db: &Connection) -> Result<u64> {
    let has = |rows| db.prepare(&format!("SELECT 1 FROM {rows}"))?.exists([]);
    if !(has("temp.staged WHERE user NOTNULL")? && has("main.recsys_sessions WHERE user ISNULL")?) {
        return Ok(0);
    }
    // Each row is beside its copies, and the nth in the files stands for the nth in the table.
    let sql = "UPDATE main.recsys_sessions AS target SET user = pairs.given FROM (
        SELECT max(id) AS id, max(user) AS given FROM (
            SELECT *, row_number() OVER (PARTITION BY click, id ISNULL ORDER BY user ISNULL, place) AS copy FROM (
                SELECT fingerprint(session, item, at) AS click, rowid AS place, rowid AS id, user
                FROM main.recsys_sessions
                UNION ALL SELECT fingerprint(session, item, at), rowid, NULL, user FROM temp.staged))
        GROUP BY click, copy HAVING count(*) = 2 AND count(user) = 1) AS pairs
        WHERE target.rowid = pairs.id AND target.user ISNULL";
    Ok(db.execute(sql, [])? as u64)
}

/// Alike for values that mean the same: `4` and `4.0`, or NULL and empty text.
fn fingerprint(row: &Context) -> [u8; 16] {
    let mut bytes = Vec::with_capacity(128);
    for column in 0..row.len() {
        let start = bytes.len();
        match row.get_raw(column) {
            ValueRef::Null => {}
            ValueRef::Integer(number) => bytes.extend(number.to_le_bytes()),
            ValueRef::Real(number) if number as i64 as f64 == number => bytes.extend((number as i64).to_le_bytes()),
            ValueRef::Real(number) => bytes.extend(number.to_le_bytes()),
            ValueRef::Text(text) | ValueRef::Blob(text) => bytes.extend(text),
        }
        bytes.extend((bytes.len() - start).to_le_bytes());
    }
    xxh3_128(&bytes).to_le_bytes()
}
