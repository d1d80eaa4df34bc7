//! Reads every stored model afresh, past all caches, and says what is wrong with it.

use rusqlite::Connection;
use rusqlite::ffi::SQLITE_ERROR;

use super::catalog::{self, Version};
use super::journal::Journal;
use super::snapshot::{self, ReadLock};
use super::{quoted, schema};
use crate::error::{Error, Result, excerpt};
use crate::sections::Sections;

/// One line for each fault; none if all is well.
pub fn faults(db: &Connection) -> Result<Vec<String>> {
    let _reading = ReadLock::begin(db)?;
    let mut faults = Vec::new();
    let mut note = |place: &str, checked: Result<()>| match checked {
        // A plain SQL error here means that one of our tables or columns is gone.
        Err(Error::Damaged(fault) | Error::Database { code: SQLITE_ERROR, message: fault }) => {
            faults.push(format!("{place}: {fault}"));
            Ok(())
        }
        other => other,
    };
    let names = catalog::names(db, "main");
    for name in names.iter().flatten() {
        let check = |version: Option<Version>| {
            let version = version.ok_or_else(|| Error::Damaged("its name in recsys_catalog is not text".into()))?;
            catalog::json(db, name, "options")?;
            catalog::json(db, name, "summary")?;
            model(db, "main", version)
        };
        note(&format!("model \"{}\"", excerpt(name)), catalog::find(db, "main", Some(name)).and_then(check))?;
    }
    note("the catalog", names.and_then(|_| strays(db)))?;
    Ok(faults)
}

/// Fails if any part of the model is damaged.
pub fn model(db: &Connection, schema: &str, version: Version) -> Result<()> {
    let (model, pages) = snapshot::open(db, schema, version)?;
    model.verify(&pages)?;
    Journal::open(&pages)?.load_all(&pages)?;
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
        // A first `recsys_init` that was cut short leaves no format, but then no model either.
        let has_models = super::input::exists(db, "recsys_catalog")?
            && db.prepare("SELECT 1 FROM main.recsys_catalog")?.exists([])?;
        return if has_models { schema::known(0).map(drop) } else { Ok(()) };
    }
    for view in ["recsys_item_vectors", "recsys_word_vectors", "recsys_user_weights"] {
        db.prepare(&format!("SELECT * FROM main.{view}"))?;
    }
    let fault: Option<String> = db.query_row(include_str!("../../sql/find_strays.sql"), [], |row| row.get(0))?;
    fault.map_or(Ok(()), |fault| Err(Error::Damaged(fault)))
}
