//! Opening the database, and finding a stored model.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use serde_json::{Map, Value};

use crate::{input, interrupt};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Create,
}

pub fn open(path: &Path, access: Access) -> Result<Connection> {
    let name = path.display();
    ensure!(access == Access::Create || path.exists(), "{name} does not exist; `recsys import` creates a database");
    let flags = match access {
        Access::Read => OpenFlags::SQLITE_OPEN_READ_ONLY,
        Access::Write => OpenFlags::SQLITE_OPEN_READ_WRITE,
        Access::Create => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
    };
    let db = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    // Reading the schema now puts the file's name in the message if it is no database.
    db.table_exists(None, "recsys_config").with_context(|| name.to_string())?;
    // Otherwise a row that moves between pages leaves a copy, which forgetting its user would not reach.
    db.pragma_update(None, "secure_delete", true)?;
    sqlite_recsys::register(&db)?;
    input::register(&db)?;
    interrupt::watch(&db);
    Ok(db)
}

/// A row of `recsys_models`.
pub struct Model {
    pub name: String,
    pub options: Map<String, Value>,
    pub summary: Value,
    pub trained_at: String,
}

impl Model {
    /// Whether training found any row in the input of that name.
    pub fn has_read(&self, input: &str) -> bool {
        self.summary["read"][input].as_u64().is_some_and(|rows| rows > 0)
    }

    /// The model of that name, or the default one.
    pub fn find(db: &Connection, name: Option<&str>) -> Result<Option<Self>> {
        if !db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'recsys_models'")?.exists([])? {
            return Ok(None);
        }
        let sql = "SELECT name, options, summary, trained_at FROM recsys_models WHERE coalesce(name = ?1, is_default)";
        let row = db.query_row(sql, [name], |row| <(String, String, String, String)>::try_from(row)).optional()?;
        let Some((name, options, summary, trained_at)) = row else { return Ok(None) };
        Ok(Some(Self {
            name,
            options: serde_json::from_str(&options)?,
            summary: serde_json::from_str(&summary)?,
            trained_at,
        }))
    }

    pub fn require(db: &Connection, name: Option<&str>) -> Result<Self> {
        Self::find(db, name)?.with_context(|| match name {
            Some(name) => format!("there is no model named {name:?}; the view recsys_models lists them"),
            None => "the database has no default model; `recsys train` makes one".into(),
        })
    }
}
