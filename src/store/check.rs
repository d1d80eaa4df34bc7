//! Reads every stored model afresh, past all caches, and says what is wrong with it.

use rusqlite::Connection;

use super::catalog::{self, Version};
use super::snapshot::{self, Reading};
use super::{quoted, schema};
use crate::error::{Error, Result};

/// One line for each fault; none if all is well.
pub fn faults(db: &Connection) -> Result<Vec<String>> {
    let _reading = Reading::begin(db)?;
    let mut faults = Vec::new();
    let mut note = |place: &str, checked: Result<()>| match checked {
        Err(Error::Damaged(fault)) => {
            faults.push(format!("{place}: {fault}"));
            Ok(())
        }
        other => other,
    };
    let names = catalog::names(db, "main");
    for name in names.iter().flatten() {
        let check = |version| {
            catalog::json(db, name, "options").and(catalog::json(db, name, "summary")).and(model(db, "main", version))
        };
        note(&format!("model \"{name}\""), catalog::require(db, "main", Some(name)).and_then(check))?;
    }
    note("the catalog", names.and_then(|_| strays(db)))?;
    Ok(faults)
}

/// Fails if any part of the model is damaged.
pub fn model(db: &Connection, schema: &str, version: Version) -> Result<()> {
    let (model, pages) = snapshot::open(db, schema, version)?;
    model.verify(&pages)?;
    let count = format!("SELECT count(*) FROM {}.recsys_pages WHERE id BETWEEN ?1 AND ?2", quoted(schema));
    for place in pages.places.iter() {
        let past_the_end =
            [super::pages::page_id(place.id, place.shape.pages()), super::pages::page_id(place.id, u32::MAX)];
        if db.query_row(&count, past_the_end, |row| row.get::<_, i64>(0))? > 0 {
            return Err(crate::sections::damaged(&place.name, "has pages past its end"));
        }
    }
    Ok(())
}

fn strays(db: &Connection) -> Result<()> {
    if schema::format(db, "main")?.is_none() {
        return Ok(());
    }
    let fault: Option<String> = db.query_row(include_str!("../../sql/find_strays.sql"), [], |row| row.get(0))?;
    fault.map_or(Ok(()), |fault| Err(Error::Damaged(fault)))
}
