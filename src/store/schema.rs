//! The format version, and the steps from each version to the next.

use rusqlite::{Connection, OptionalExtension};

use super::quoted;
use crate::error::{Error, Result, excerpt, invalid};

/// Step `n` makes format `n + 1`. Each can be repeated, so one that was cut short is finished by the next call.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/001.sql")];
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

/// Creates or migrates the tables. Nothing is written if they are all there.
pub fn prepare(db: &Connection) -> Result<()> {
    let found = format(db, "main")?;
    MIGRATIONS.iter().try_for_each(|step| db.execute_batch(step))?;
    if found != Some(FORMAT) {
        db.execute("INSERT OR REPLACE INTO main.recsys_config VALUES ('format', ?1)", [FORMAT])?;
    }
    Ok(())
}

/// Fails if someone has put a trigger on a private table.
pub fn refuse_triggers(db: &Connection) -> Result<()> {
    let names = |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?));
    db.query_row(include_str!("../../sql/find_trigger.sql"), [], names).optional()?.map_or(
        Ok(()),
        |(trigger, table)| {
            Err(invalid!(
                "the trigger \"{}\" on the private table {table} could damage a model; drop it",
                excerpt(&trigger)
            ))
        },
    )
}
