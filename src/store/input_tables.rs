//! The input tables that we create: telling them from a user's own of the same name, and indexing them.

use rusqlite::Connection;

use crate::error::Result;
use crate::options::{INPUT_KINDS, InputKind, OurTable};

/// Whether the database has an ordinary table of our name that starts with our columns. It may lack one because it is
/// in an older format, or hold a table or view that the user made before the name was ours.
pub fn is_ours(db: &Connection, kind: &InputKind) -> Result<bool> {
    let ordinary =
        "SELECT 1 FROM main.sqlite_schema WHERE name = ?1 COLLATE NOCASE AND type = 'table' AND rootpage > 0";
    if kind.table == OurTable::None || !db.prepare(ordinary)?.exists([kind.our_table()])? {
        return Ok(false);
    }
    let all = db.prepare(&format!("SELECT * FROM main.{}", kind.our_table()))?;
    let found = all.column_names();
    Ok(found.len() >= kind.fields.len() && found.iter().zip(kind.fields).all(|(a, b)| a.eq_ignore_ascii_case(b)))
}

/// Those of our tables whose rows are looked up, and that the database has.
fn keyed(db: &Connection) -> Result<Vec<&'static InputKind>> {
    let kinds = INPUT_KINDS.iter().filter(|kind| !kind.keys.is_empty());
    kinds.filter_map(|kind| is_ours(db, kind).map(|is_ours| is_ours.then_some(kind)).transpose()).collect()
}

/// Those that tell of people. Each has a column `user`.
pub fn of_people(db: &Connection) -> Result<Vec<&'static InputKind>> {
    Ok(keyed(db)?.into_iter().filter(|kind| kind.user_field().is_some()).collect())
}

/// The names of ours that a table or view of the user's own has taken.
pub fn taken(db: &Connection) -> Result<Vec<String>> {
    let mut taken = Vec::new();
    for kind in INPUT_KINDS.iter().filter(|kind| kind.table == OurTable::Newer) {
        taken.extend((super::input::exists(db, &kind.our_table())? && !is_ours(db, kind)?).then(|| kind.our_table()));
    }
    Ok(taken)
}

/// Whether someone has given our table more columns, or a trigger.
pub fn is_customised(db: &Connection, kind: &InputKind) -> Result<bool> {
    let has_trigger = |schema| {
        let select = format!("SELECT 1 FROM {schema}.sqlite_schema WHERE type = 'trigger' AND lower(tbl_name) = ?1");
        db.prepare(&select)?.exists([kind.our_table()])
    };
    let columns = db.prepare(&format!("SELECT * FROM main.{}", kind.our_table()))?.column_count();
    Ok(columns != kind.fields.len() || has_trigger("main")? || has_trigger("temp")?)
}

/// Where the host forbids PRAGMAs, only an index of our own name is seen.
pub fn is_indexed(db: &Connection, table: &str, key: &str) -> Result<bool> {
    let exists = |sql| db.prepare(sql)?.exists([table, key]);
    Ok(exists("SELECT 1 FROM main.sqlite_schema WHERE type = 'index' AND name = ?1 || '_by_' || ?2")?
        || super::host::if_allowed(exists(include_str!("../../sql/find_index.sql")))? == Some(true))
}

/// The keys of our tables that have no index under any name, each after its table.
pub fn unindexed(db: &Connection) -> Result<Vec<(String, &'static str)>> {
    let mut missing = Vec::new();
    for kind in keyed(db)? {
        for &key in kind.keys {
            missing.extend((!is_indexed(db, &kind.our_table(), key)?).then(|| (kind.our_table(), key)));
        }
    }
    Ok(missing)
}

/// Creates the indexes that are missing. Ask [`can_index`] first.
pub fn index(db: &Connection) -> Result<()> {
    unindexed(db)?.into_iter().try_for_each(|(name, key)| {
        Ok(db.execute_batch(&format!("CREATE INDEX IF NOT EXISTS main.{name}_by_{key} ON {name} ({key})"))?)
    })
}

/// False while a statement of the caller's is writing. It would not know of a new index, and leave rows out of it.
pub fn can_index(db: &Connection) -> bool {
    super::host::running_statements(db).iter().all(|(_, writes)| !writes)
}
