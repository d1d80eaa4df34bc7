//! Which models a database holds, and where their sections lie.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension};
use xxhash_rust::xxh3::xxh3_64;

use super::pages::replaced;
use super::{quoted, schema};
use crate::error::{Error, Result, excerpt, invalid, suggest};
use crate::options::{self, Json, Options};
use crate::sections::{Shape, damaged, split_stored_name};

/// A section's id is the upper half of its pages' ids.
pub const SECTION_IDS: std::ops::Range<i64> = 1..1 << 31;

/// One state of one model. Every write gives it a new token.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub id: i64,
    pub token: i64,
    pub checksum: i64,
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub id: i64,
    /// As it is stored, with the version.
    pub name: String,
    pub shape: Shape,
}

impl Place {
    /// The bare name of the section.
    pub fn section(&self) -> &str {
        split_stored_name(&self.name).0
    }

    pub fn version(&self) -> u32 {
        split_stored_name(&self.name).1
    }
}

/// The model of that name or, for `None`, the default one.
pub fn find(db: &Connection, schema: &str, name: Option<&str>) -> Result<Option<Version>> {
    let sql = include_str!("../../sql/find_model.sql").replace("{schema}", &quoted(schema));
    let mut statement = match db.prepare(&sql) {
        Ok(statement) => statement,
        // The tables may be absent, or those of a newer format.
        Err(cause) => return schema::format(db, schema)?.map_or(Ok(None), |_| Err(cause.into())),
    };
    let (format, version) = statement.query_row([name], |row| {
        let version =
            |id| Some(Version { id, token: row.get(2).ok()?, checksum: row.get(3).ok()?, name: row.get(4).ok()? });
        Ok((row.get::<_, Option<i64>>(0)?, row.get::<_, Option<i64>>(1)?.map(version)))
    })?;
    if format.is_some() || version.is_some() {
        schema::known(format.unwrap_or(0))?;
    }
    version
        .map(|version| version.ok_or_else(|| Error::Damaged("its row in recsys_catalog is malformed".into())))
        .transpose()
}

/// As `find`, where the model must be there.
pub fn require(db: &Connection, schema: &str, name: Option<&str>) -> Result<Version> {
    find(db, schema, name)?.map_or_else(|| Err(absent(db, schema, name)?), Ok)
}

/// The name of the model that `find` would give, which works for a damaged one too.
pub fn named(db: &Connection, name: Option<&str>) -> Result<Option<String>> {
    let select = "SELECT name FROM main.recsys_models WHERE name = ?1 OR (?1 IS NULL AND is_default)";
    Ok(db.query_row(select, [name], |row| row.get(0)).optional()?)
}

/// The error for a model that is not there.
pub fn absent(db: &Connection, schema: &str, name: Option<&str>) -> Result<Error> {
    let names = names(db, schema)?;
    Ok(match (name, names.is_empty()) {
        (None, true) => invalid!("there is no model yet; run SELECT recsys_train() first"),
        (None, false) => invalid!("there is no default model; choose one with recsys_use"),
        (Some(name), true) => invalid!("there is no model \"{}\"; train it with recsys_train first", excerpt(name)),
        (Some(name), false) => {
            invalid!("there is no model \"{}\"; {}", excerpt(name), suggest(name, names.iter().map(String::as_str)))
        }
    })
}

/// Oldest first.
pub fn names(db: &Connection, schema: &str) -> Result<Vec<String>> {
    if schema::format(db, schema)?.is_none() {
        return Ok(Vec::new());
    }
    let mut names =
        db.prepare(&format!("SELECT CAST(name AS TEXT) FROM {}.recsys_catalog ORDER BY id", quoted(schema)))?;
    let name = |row: &rusqlite::Row| Ok(String::from_utf8_lossy(row.get_ref(0)?.as_bytes().unwrap_or_default()).into());
    Ok(names.query_map([], name)?.collect::<rusqlite::Result<_>>()?)
}

/// A JSON column of a model's row: `options` or `summary`.
pub fn json(db: &Connection, name: &str, column: &str) -> Result<Json> {
    let select = format!("SELECT {column} FROM main.recsys_catalog WHERE name = ?1");
    let parsed = db
        .query_row(&select, [name], |row| Ok(row.get_ref(0)?.as_str().ok().and_then(|text| options::parse(text).ok())));
    let Some(parsed) = parsed.optional()? else { return Err(absent(db, "main", Some(name))?) };
    parsed.ok_or_else(|| Error::Damaged(format!("its \"{column}\" in recsys_catalog is not a JSON object")))
}

/// The options last given for a model.
pub fn options(db: &Connection, name: &str) -> Result<Options> {
    Options::new(json(db, name, "options")?)
}

/// A model's sections as they stand, in order of id.
pub fn places(db: &Connection, schema: &str, model: i64) -> Result<Vec<Place>> {
    let select = format!(
        "SELECT id, name, row_count, page_rows, width FROM {}.recsys_sections WHERE model = ?1 ORDER BY id",
        quoted(schema)
    );
    let place = |row: &rusqlite::Row| -> rusqlite::Result<Place> {
        Ok(Place {
            id: row.get(0)?,
            name: row.get(1)?,
            shape: Shape { rows: row.get(2)?, page_rows: row.get(3)?, width: row.get(4)? },
        })
    };
    let places: Option<Vec<Place>> =
        db.prepare(&select)?.query_map([model], |row| Ok(place(row).ok()))?.collect::<rusqlite::Result<_>>()?;
    places.ok_or_else(|| Error::Damaged("a row of recsys_sections is malformed".into()))
}

/// A model's sections, checked against its checksum and the size of the file.
pub fn verified_places(db: &Connection, schema: &str, version: &Version) -> Result<Vec<Place>> {
    let places = places(db, schema, version.id)?;
    if checksum(db, schema, version.id, version.token, &places)? != Some(version.checksum) {
        // Without a read transaction, another connection may have written in between.
        return Err(if find(db, schema, Some(&version.name))?.as_ref() == Some(version) {
            Error::Damaged("its rows in recsys_catalog and recsys_sections do not match their checksum".into())
        } else {
            replaced(version)
        });
    }
    // Every value takes a byte at least, so no shape can make us allocate out of proportion to the file.
    let values = |shape: &Shape| u64::from(shape.rows) * u64::from(shape.width.max(1));
    let mut bytes = super::host::file_sizes(db, schema)?.iter().sum();
    if places.iter().any(|place| values(&place.shape) > bytes) {
        let select = format!("SELECT total(length(data)) FROM {}.recsys_pages", quoted(schema));
        bytes = db.query_row(&select, [], |row| row.get::<_, f64>(0))? as u64;
    }
    let is_possible =
        |Place { id, shape, .. }: &&Place| SECTION_IDS.contains(id) && shape.page_rows > 0 && values(shape) <= bytes;
    match places.iter().find(|place| !is_possible(place)) {
        Some(place) => Err(damaged(&excerpt(&place.name), "has an impossible row in recsys_sections")),
        None => Ok(places),
    }
}

/// Covers the token, the model's description and its sections. `None` if the description is not all text.
pub fn checksum(db: &Connection, schema: &str, model: i64, token: i64, places: &[Place]) -> Result<Option<i64>> {
    let select = format!(
        "SELECT name, algorithm, options, summary, trained_at FROM {}.recsys_catalog WHERE id = ?1",
        quoted(schema)
    );
    let hash = |row: &rusqlite::Row, column| match row.get_ref(column) {
        Ok(ValueRef::Text(text)) => Some(format!(" {}", xxh3_64(text))),
        _ => None,
    };
    let described: Option<Option<String>> =
        db.query_row(&select, [model], |row| Ok((0..5).map(|column| hash(row, column)).collect())).optional()?;
    let line =
        |Place { id, name, shape }: &Place| format!("{id} {name} {} {} {}\n", shape.rows, shape.page_rows, shape.width);
    let lines: String = places.iter().map(line).collect();
    Ok(described.flatten().map(|described| xxh3_64(format!("{token}{described}\n{lines}").as_bytes()) as i64))
}
