//! Gives the ids in the vector views the type of the stored models' ids, as the table-valued functions do.
//!
//! In a view only CAST gives a column a type, so a write that changes the type makes the view anew.

use rusqlite::{Connection, OptionalExtension};

use super::id_types::{self, Entity, IdType};
use crate::error::Result;
use crate::ids::{Id, Key};
use crate::model::Model;
use crate::sections::{Change, Sections, Source};

/// Each view is named after the section that it shows. Words have no entity, and are always text.
const VIEWS: [(&str, Option<Entity>); 3] =
    [("item_vectors", Some(Entity::Items)), ("user_weights", Some(Entity::Users)), ("word_vectors", None)];

/// `None` leaves the key as it is, which BLOBs need.
type Cast = Option<IdType>;

fn key_column(cast: Cast) -> String {
    cast.map_or(", p.key AS ".into(), |to| format!(", CAST(p.key AS {}) AS ", to.name()))
}

/// The view's SQL and its cast, unless someone has replaced it with their own.
fn definition(db: &Connection, section: &str) -> Result<Option<(String, Cast)>> {
    let select = "SELECT sql FROM main.sqlite_schema WHERE type = 'view' AND name = 'recsys_' || ?1";
    let sql: String = db.query_row(select, [section], |row| row.get(0)).optional()?.unwrap_or_default();
    let mut casts = [None, Some(IdType::Integer), Some(IdType::Text)].into_iter();
    Ok(casts.find(|&cast| sql.contains(&key_column(cast))).map(|cast| (sql, cast)))
}

/// Call this inside the atomic step, once the models are whole.
pub fn retype(db: &Connection) -> Result<()> {
    for (section, entity) in VIEWS {
        let Some((sql, old)) = definition(db, section)? else { continue };
        let new = match entity.map_or(Ok(Some(IdType::Text)), |entity| id_types::stored(db, entity))? {
            None => old,
            Some(IdType::Text) if entity.is_some() && has_blobs(db, section)? => None,
            cast => cast,
        };
        if new == old {
            continue;
        }
        let create = sql.replacen(&key_column(old), &key_column(new), 1);
        db.execute(&format!("DROP VIEW main.recsys_{section}"), [])?;
        db.execute(&create, [])?;
        if let Some(to) = new.map(IdType::name) {
            let (name, key) = (format!("recsys_pages_by_{}", to.to_lowercase()), format!("CAST(key AS {to})"));
            db.execute(
                &format!("CREATE INDEX IF NOT EXISTS main.{name} ON recsys_pages ({key}) WHERE {key} NOTNULL"),
                [],
            )?;
        }
    }
    Ok(())
}

fn has_blobs(db: &Connection, section: &str) -> Result<bool> {
    let select = "SELECT 1 FROM main.recsys_pages
                  WHERE key >= x'' AND id >> 32 IN (SELECT id FROM main.recsys_sections WHERE model >= 0 AND name = ?1)";
    Ok(db.prepare(select)?.exists([section])?)
}

/// Whether a model that is about to be written has a changed page whose id does not suit its view.
pub fn are_outgrown(db: &Connection, model: &Model, source: &dyn Source) -> Result<bool> {
    for section in model.sections().into_iter().filter(|section| model.is_shown(section.name())) {
        let pages = match section.change() {
            Change::Pages(pages) if pages.is_empty() => continue,
            Change::Pages(pages) => pages,
            Change::Whole => return Ok(true),
        };
        let Some((_, cast)) = definition(db, section.name())? else { continue };
        for page in pages {
            if model.caption(source, section.name(), page)?.key.is_some_and(|id| !suits(id, cast)) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn suits(id: Id, cast: Cast) -> bool {
    match cast {
        Some(IdType::Integer) => matches!(id.key(), Key::Integer(_)),
        Some(IdType::Text) => !matches!(id, Id::Blob(_)),
        None => matches!(id, Id::Blob(_)),
    }
}
