//! Whether SQL is to see the stored models' ids as integers or as text.
//!
//! SQLite takes `'2'` for `2` only in a column that declares one of the two, and such a column must hold that type.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rusqlite::Connection;

use super::catalog::Version;
use super::schema;
use super::snapshot::{self, ReadLock};
use crate::error::{Error, Result};
use crate::ids::{Id, Key};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entity {
    Items,
    Users,
    Labels,
}

/// Where models differ, the later type wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum IdType {
    Integer,
    Text,
}

impl IdType {
    pub fn name(self) -> &'static str {
        ["INTEGER", "TEXT"][self as usize]
    }
}

/// Where one model's ids differ, the later spelling decides.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Spelling {
    /// `'2'`, which stays text so that a join to its table can use an index.
    Digits,
    /// `2`, `2.0`, or the `'2.0'` that a TEXT column makes of a JavaScript number. Only an integer equals all three.
    Number,
    Other,
}

impl Spelling {
    fn of(id: Id) -> Self {
        match (id, id.key()) {
            (_, Key::Text(_)) => Self::Other,
            (Id::Text(text), _) if !text.ends_with(b".0") => Self::Digits,
            _ => Self::Number,
        }
    }
}

/// The type that fits every stored model; `None` if none has such ids.
pub fn stored(db: &Connection, entity: Entity) -> Result<Option<IdType>> {
    let (_reading, mut found) = (ReadLock::begin(db)?, None);
    for version in versions(db)? {
        found = found.max(remembered(db, version, entity)?);
        if found == Some(IdType::Text) {
            break;
        }
    }
    Ok(found)
}

fn versions(db: &Connection) -> Result<Vec<Version>> {
    if schema::format(db, "main")?.is_none() {
        return Ok(Vec::new());
    }
    let mut all = db.prepare("SELECT id, token, checksum, name FROM main.recsys_catalog")?;
    let version = |row: &rusqlite::Row| {
        Ok(Version { id: row.get(0)?, token: row.get(1)?, checksum: row.get(2)?, name: row.get(3)? })
    };
    Ok(all.query_map([], version)?.collect::<rusqlite::Result<_>>()?)
}

/// Many servers open a connection for each request, so a process reads the ids of one version of a model only once.
fn remembered(db: &Connection, version: Version, entity: Entity) -> Result<Option<IdType>> {
    const MOST_KNOWN: usize = 4096;
    // Never waited for, since after a fork it may be held for ever.
    static KNOWN: Mutex<BTreeMap<(i64, Entity), Option<IdType>>> = Mutex::new(BTreeMap::new());
    let key = (version.token, entity);
    if let Some(known) = KNOWN.try_lock().ok().and_then(|known| known.get(&key).copied()) {
        return Ok(known);
    }
    let found = match of_model(db, version, entity) {
        // A model that cannot be read must not stop the others, and text can show any id.
        Err(Error::Damaged(_) | Error::Invalid(_)) => return Ok(Some(IdType::Text)),
        found => found?,
    };
    if let Ok(mut known) = KNOWN.try_lock() {
        if known.len() >= MOST_KNOWN {
            known.clear();
        }
        known.insert(key, found);
    }
    Ok(found)
}

fn of_model(db: &Connection, version: Version, entity: Entity) -> Result<Option<IdType>> {
    let (model, pages) = snapshot::open(db, "main", version)?;
    let ids = match entity {
        Entity::Items => &model.items,
        Entity::Users => &model.users,
        Entity::Labels => &model.labels.names,
    };
    let mut deciding = None;
    for number in 0..ids.len() as u32 {
        let spelling = ids.id(&pages, number)?.map(Spelling::of);
        // A stray id in the events is in no list, and so has no say.
        if spelling > deciding
            && (entity != Entity::Items || model.signals.inventory.stock(&pages, number)?.status().is_listed())
        {
            deciding = spelling;
        }
        if deciding == Some(Spelling::Other) {
            break;
        }
    }
    Ok(deciding.map(|spelling| if spelling == Spelling::Number { IdType::Integer } else { IdType::Text }))
}
