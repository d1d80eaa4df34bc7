//! Moves the rows of `temp.staged` to their table, so that importing them again changes nothing.

use std::collections::BTreeSet;

use anyhow::Result;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::changes;
use super::kind::InputKind;
use super::options::Flags;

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

pub fn run(db: &Connection, flags: &Flags, files: u32, withdrawn_items: &BTreeSet<String>) -> Result<Counts> {
    let Flags { kind, append, .. } = *flags;
    db.create_scalar_function("fingerprint", -1, FunctionFlags::SQLITE_DETERMINISTIC, |row| Ok(fingerprint(row)))?;
    delete_items(db, "temp.staged", "item", withdrawn_items)?;
    let forgotten = drop_forgotten_users(db, kind)?;

    let (table, columns) = (kind.table(), kind.field_names());
    let count = |rows: &str| db.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get::<_, i64>(0));
    let is_empty = !db.prepare(&format!("SELECT 1 FROM {table}"))?.exists([])?;
    let staged = count("temp.staged WHERE NOT is_withdrawn")?;
    let mut counts = Counts { skipped: forgotten, ..Counts::default() };
    let (new, new_rows) = if append || is_empty && files == 1 && kind.is_log() {
        (staged, "temp.staged WHERE NOT is_withdrawn ORDER BY rowid")
    } else {
        if kind == InputKind::Sessions {
            counts.changed = fill_in_users(db)?;
        }
        changes::list(db, kind)?;
        counts.removed = db.execute(&format!("DELETE FROM {table} WHERE rowid IN temp.outdated"), [])? as u64;
        (count("temp.unseen")?, "temp.unseen CROSS JOIN temp.staged ON staged.rowid = unseen.id ORDER BY unseen.id")
    };
    let dropped = if new > BULK.max(last_rowid(db, &table)?) { drop_index(db, kind)? } else { None };
    counts.added = db.execute(&format!("INSERT INTO {table} ({columns}) SELECT {columns} FROM {new_rows}"), [])? as u64;
    dropped.map_or(Ok(()), |index| db.execute_batch(&index))?;
    counts.unchanged = (staged as u64).saturating_sub(counts.added + counts.changed);
    Ok(counts)
}

/// Drops the staged rows of users who have been forgotten, with the anonymous rows of their sessions, and counts them.
fn drop_forgotten_users(db: &Connection, kind: InputKind) -> Result<u64> {
    if kind.position("user").is_none() || !db.prepare("SELECT 1 FROM main.recsys_forgotten")?.exists([])? {
        return Ok(0);
    }
    let at = if kind.is_log() { "at" } else { "NULL" };
    let is_forgotten = format!(
        "user IN (SELECT user FROM (SELECT DISTINCT user FROM temp.staged LIMIT -1) WHERE recsys_is_forgotten(user))
         AND recsys_is_forgotten(user, {at})"
    );
    let before_login = format!("user IS NULL AND session IN (SELECT session FROM temp.staged WHERE {is_forgotten})");
    let tests = kind.position("session").map(|_| before_login.as_str()).into_iter().chain([is_forgotten.as_str()]);
    tests.map(|test| Ok(db.execute(&format!("DELETE FROM temp.staged WHERE {test}"), [])? as u64)).sum()
}

/// Removes the items' documents, attributes and labels, and gives the number of rows. Their events stay.
pub fn remove_items(db: &Connection, items: &BTreeSet<String>) -> Result<u64> {
    let kinds = [InputKind::Documents, InputKind::Attributes, InputKind::Labels];
    kinds.iter().map(|kind| delete_items(db, &kind.table(), kind.item().name, items)).sum()
}

fn delete_items(db: &Connection, table: &str, column: &str, items: &BTreeSet<String>) -> Result<u64> {
    if items.is_empty() {
        return Ok(0);
    }
    let sql = format!("DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))");
    Ok(db.execute(&sql, [serde_json::to_string(items)?])? as u64)
}

fn last_rowid(db: &Connection, table: &str) -> Result<i64> {
    Ok(db.query_row(&format!("SELECT ifnull(max(rowid), 0) FROM {table}"), [], |row| row.get(0))?)
}

/// Drops the index that `recsys_init` made, unless a trigger may need it, and gives the SQL that makes it again.
fn drop_index(db: &Connection, kind: InputKind) -> Result<Option<String>> {
    let find = "SELECT name, sql FROM main.sqlite_schema
                WHERE type = 'index' AND tbl_name = ?1 AND name IN (?1 || '_by_user', ?1 || '_by_item')
                  AND sql LIKE 'CREATE INDEX%' AND NOT EXISTS (SELECT 1 FROM main.sqlite_schema WHERE type = 'trigger'
                                                               AND tbl_name = ?1 COLLATE NOCASE)";
    let found = db.query_row(find, [format!("recsys_{}", kind.name())], |row| <(String, String)>::try_from(row));
    let Some((name, sql)) = found.optional()? else { return Ok(None) };
    db.execute_batch(&format!("DROP INDEX main.{name}"))?;
    Ok(Some(sql))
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
                UNION ALL
                SELECT fingerprint(session, item, at), rowid, NULL, user FROM temp.staged WHERE NOT is_withdrawn))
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
