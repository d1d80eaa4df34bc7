//! Who has been forgotten, so that their old rows stay out of whatever reads the inputs.
//!
//! A row of `recsys_forgotten` holds the first 64 bits of the SHA-256 of the file's salt and the user's id, and the
//! log's time at that moment. Only rows dated after that start afresh. Ids grow with each forgetting.

use std::borrow::Cow;

use hashbrown::HashMap;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, params};
use sha2::{Digest, Sha256};

use super::prepared::Prepared;
use super::schema;
use crate::error::Result;
use crate::events::dialect;
use crate::events::records::Records;
use crate::ids::{Id, Key};
use crate::model::Model;
use crate::model::event_log::Actor;
use crate::sections::Source;

/// What makes two ids one person: an e-mail address is the same in any letter case.
pub fn person(user: Id) -> Key {
    match user.key() {
        Key::Text(text) if text.contains(&b'@') => {
            Key::Text(Cow::Owned(String::from_utf8_lossy(&text).trim().to_lowercase().into()))
        }
        key => key,
    }
}

/// Tombstones hold Unix time in seconds, whatever the log's unit.
pub fn comparable(at: f64) -> f64 {
    dialect::in_unit(at, Some(1.0))
}

/// A row with no time is covered too.
fn covers(until: f64, at: f64) -> bool {
    at.is_nan() || comparable(at) <= until
}

#[derive(Clone)]
struct Salt(Vec<u8>);

impl Salt {
    /// `None` if nobody has been forgotten.
    fn read(db: &Connection) -> Result<Option<Self>> {
        let select = "SELECT CAST(value AS BLOB) FROM main.recsys_config WHERE key = 'salt' AND value NOTNULL";
        match db.prepare(select) {
            Ok(mut select) => Ok(select.query_row([], |row| row.get(0).map(Self)).optional()?),
            Err(cause) => schema::format(db, "main")?.map_or(Ok(None), |_| Err(cause.into())),
        }
    }

    fn hash(&self, user: Id) -> i64 {
        let hasher = Sha256::new_with_prefix(&self.0);
        let hasher = match person(user) {
            Key::Integer(number) => hasher.chain_update(number.to_string()),
            Key::Text(text) => hasher.chain_update(text),
        };
        bytemuck::pod_read_unaligned(&hasher.finalize()[..size_of::<i64>()])
    }
}

/// Keeps the user's rows out, up to a time that is [`comparable`]. Says whether they had a tombstone already.
pub fn add(db: &Connection, user: Id, until: f64) -> Result<bool> {
    let had_one = TombstoneCheck::new(db)?.map_or(Ok(false), |mut all| all.covers(user, f64::NAN))?;
    db.execute("INSERT OR IGNORE INTO main.recsys_config VALUES ('salt', randomblob(16))", [])?;
    let insert = "INSERT OR REPLACE INTO main.recsys_forgotten
                  SELECT NULL, ?1, max(?2, ifnull(max(at), ?2)) FROM main.recsys_forgotten WHERE user_hash = ?1";
    Ok(db.execute(insert, params![Salt::read(db)?.map(|salt| salt.hash(user)), until]).map(|_| had_one)?)
}

/// The id of the latest tombstone; 0 if there is none.
pub fn latest(db: &Connection) -> Result<i64> {
    let select = "SELECT ifnull(max(id), 0) FROM main.recsys_forgotten";
    Salt::read(db)?.map_or(Ok(0), |_| Ok(db.query_row(select, [], |row| row.get(0))?))
}

/// Looks up the users of rows as they are read.
pub struct TombstoneCheck {
    salt: Salt,
    select: Prepared,
    /// By the stable hash of the id.
    met: HashMap<u64, Option<f64>>,
}

impl TombstoneCheck {
    /// `None` if nobody has been forgotten.
    pub fn new(db: &Connection) -> Result<Option<Self>> {
        let select = "SELECT CAST(at AS REAL) FROM main.recsys_forgotten WHERE user_hash = ?1";
        Salt::read(db)?
            .map(|salt| Ok(Self { salt, select: Prepared::new(db, select)?, met: HashMap::new() }))
            .transpose()
    }

    /// `at` is NaN for a row with no time.
    pub fn covers(&mut self, user: Id, at: f64) -> Result<bool> {
        let key = user.key().stable_hash();
        if !self.met.contains_key(&key) {
            self.select.start(&[ValueRef::Integer(self.salt.hash(user))]);
            let until = if self.select.step()? { self.select.value(0)?.as_f64().ok() } else { None };
            self.select.finish();
            self.met.insert(key, until);
        }
        Ok(self.met[&key].is_some_and(|until| covers(until, at)))
    }
}

/// Some tombstones, held in memory for a model that was made without them.
pub struct Tombstones {
    salt: Salt,
    until: HashMap<i64, f64>,
}

impl Tombstones {
    /// Those after the one with this id; `None` if there are none.
    pub fn since(db: &Connection, id: i64) -> Result<Option<Self>> {
        let Some(salt) = Salt::read(db)? else { return Ok(None) };
        let mut select =
            db.prepare("SELECT CAST(user_hash AS INTEGER), CAST(at AS REAL) FROM main.recsys_forgotten WHERE id > ?1")?;
        let until: HashMap<i64, f64> =
            select.query_map([id], |row| row.try_into())?.collect::<rusqlite::Result<_>>()?;
        Ok((!until.is_empty()).then_some(Self { salt, until }))
    }

    /// The model's users whom they cover: all but those who have only started afresh.
    pub fn users_in(&self, model: &Model, source: &dyn Source) -> Result<Vec<u32>> {
        let is_afresh =
            |records: Records, until| !records.rows.is_empty() && records.rows.iter().all(|row| !covers(until, row.at));
        let mut covered = Vec::new();
        for (user, id) in model.users.ids(source)?.iter() {
            source.check_now_and_then(user as usize)?;
            if let Some(&until) = self.until.get(&self.salt.hash(id))
                && !is_afresh(model.log.records(source, Actor::User(user))?, until)
            {
                covered.push(user);
            }
        }
        Ok(covered)
    }
}
