//! The format version, the migrations from each version to the next, and the repair of dropped tables.
//!
//! `migrations/N.sql` turns format N - 1 into format N. It runs once, inside the atomic step of the first write to
//! an older file. Reading never migrates.
//!
//! Apart from that, every writer first restores the tables and views that the file's own format should have, by
//! running again just those statements of its migrations that say `IF NOT EXISTS`.

use rusqlite::{Connection, OptionalExtension};

use super::{input_tables, quoted, views};
use crate::error::{Error, Result, excerpt, invalid};

const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/001.sql"),
    include_str!("../../migrations/002.sql"),
    include_str!("../../migrations/003.sql"),
];
pub const FORMAT: i64 = MIGRATIONS.len() as i64;

/// The format of a database; `None` if it has none of our tables. A newer one is an error.
pub fn format(db: &Connection, schema: &str) -> Result<Option<i64>> {
    let schema = quoted(schema);
    if !db.prepare(&format!("SELECT 1 FROM {schema}.sqlite_schema WHERE name = 'recsys_config'"))?.exists([])? {
        return Ok(None);
    }
    let select = format!("SELECT CAST(value AS INTEGER) FROM {schema}.recsys_config WHERE key = 'format'");
    db.query_row(&select, [], |row| row.get::<_, Option<i64>>(0))
        .optional()?
        .map(|format| known(format.unwrap_or(0)))
        .transpose()
}

pub fn known(format: i64) -> Result<i64> {
    match format {
        1..=FORMAT => Ok(format),
        ..1 => Err(Error::Damaged("recsys_config holds no valid format version".into())),
        _ => Err(invalid!(
            "this database is in format {format}, and version {} reads formats up to {FORMAT}; load a newer sqlite-recsys",
            env!("CARGO_PKG_VERSION")
        )),
    }
}

/// Creates the tables of a new database, or restores any that were dropped. Nothing is written if all are there.
///
/// The atomic step needs these tables, so this cannot be part of it. What is cut short, the next call finishes.
pub fn prepare(db: &Connection) -> Result<()> {
    let found = format(db, "main")?;
    restore(db, &MIGRATIONS[..found.unwrap_or(FORMAT) as usize])?;
    if found.is_none() {
        if input_tables::can_index(db) {
            input_tables::index(db)?;
        }
        set_format(db)?;
    }
    Ok(())
}

fn restore(db: &Connection, migrations: &[&str]) -> Result<()> {
    // No comment or literal in a migration holds a semicolon. Of two definitions, the later one is to win.
    let mut statements = Vec::from_iter(migrations.iter().rev().flat_map(|migration| migration.split(';')));
    statements.retain(|sql| sql.contains(" IF NOT EXISTS main."));
    statements.sort_by_key(|sql| sql.contains("INDEX IF NOT EXISTS"));
    Ok(statements.into_iter().try_for_each(|sql| db.execute_batch(sql))?)
}

/// Brings a prepared database to the current format, and says whether it was in an older one. The caller makes
/// this atomic, and holds the write lock, so that no other connection runs the same migrations.
pub fn migrate(db: &Connection) -> Result<bool> {
    let due = &MIGRATIONS[format(db, "main")?.unwrap_or(FORMAT) as usize..];
    if !due.is_empty() {
        due.iter().try_for_each(|migration| db.execute_batch(migration))?;
        set_format(db)?;
        // A damaged model must not keep the file from being migrated, and so from being repaired.
        match views::retype(db) {
            Err(Error::Damaged(_)) => {}
            other => other?,
        }
    }
    Ok(!due.is_empty())
}

fn set_format(db: &Connection) -> Result<()> {
    Ok(db.execute("INSERT OR REPLACE INTO main.recsys_config VALUES ('format', ?1)", [FORMAT]).map(drop)?)
}

/// When SQLite rolls back one statement that changed the schema, the connection goes on believing in the change
/// until it next reads. Reading at once leaves no time for another connection to reach the same schema version.
pub fn reload(db: &Connection) {
    db.execute_batch("SELECT count(*) FROM main.sqlite_schema").ok();
}

/// Fails if someone has put a trigger on a private table.
pub fn refuse_triggers(db: &Connection) -> Result<()> {
    let names = |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?));
    let Some((trigger, table)) = db.query_row(include_str!("../../sql/find_trigger.sql"), [], names).optional()? else {
        return Ok(());
    };
    Err(invalid!("the trigger \"{}\" on the private table {table} could damage a model; drop it", excerpt(&trigger)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repair_restores_tables_and_repeats_no_other_statement() {
        let db = Connection::open_in_memory().unwrap();
        let migration = "CREATE TABLE IF NOT EXISTS main.kept (a);\nINSERT INTO kept VALUES (1);\n\
                         -- A comment.\nCREATE TABLE IF NOT EXISTS main.dropped (a);\n";
        db.execute_batch(&format!("{migration} DROP TABLE dropped")).unwrap();
        restore(&db, &[migration]).unwrap();
        let counts = "SELECT (SELECT count(*) FROM kept), (SELECT count(*) FROM dropped)";
        assert_eq!(db.query_row(counts, [], |row| row.try_into()), Ok((1, 0)));
    }
}
