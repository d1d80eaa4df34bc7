//! A model that long work has made in memory, while other connections went on writing. Before it is stored, it takes
//! in what their updates took in, and forgets whom they forgot.

use rusqlite::Connection;

use super::runner::Runner;
use crate::error::{Error, Result};
use crate::ids::Ids;
use crate::model::Model;
use crate::options::Options;
use crate::sections::{IdMap, Resident};
use crate::store::dataset::Reader;
use crate::store::journal::Journal;
use crate::store::tombstones::{self, Tombstones};
use crate::store::{catalog, host, if_readable, snapshot};
use crate::updater::{Scope, Updater};

/// How far the database had come when a draft last read it.
pub struct Moment {
    /// The stored model's token.
    pub token: Option<i64>,
    /// The id of the latest tombstone.
    tombstone: i64,
    data_version: u32,
}

impl Moment {
    /// Call this while a `Reader` is open.
    pub fn now(db: &Connection, name: &str) -> Result<Self> {
        // A training may replace a damaged model.
        let token = match catalog::find(db, "main", Some(name)) {
            Err(Error::Damaged(_)) => None,
            found => found?.map(|version| version.token),
        };
        Ok(Self { token, tombstone: tombstones::latest(db)?, data_version: host::data_version(db) })
    }
}

/// How much a draft may read to catch up.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Every row, if the database has been written at all. Rows may have been deleted that only the draft holds, and
    /// an update then finds nothing to do and leaves no trace.
    Everything,
    /// What the updates in between took in.
    Updates,
    /// The same, unless that means reading everything.
    SmallUpdates,
}

pub struct Draft<'a> {
    pub db: &'a Connection,
    pub name: &'a str,
    pub options: &'a Options,
    pub runner: Runner<'a>,
    pub model: Model,
    pub moment: Moment,
}

impl Draft<'_> {
    /// Whether anyone has been forgotten whom the draft may still hold.
    pub fn misses_a_tombstone(&self) -> Result<bool> {
        Ok(tombstones::latest(self.db)? != self.moment.tombstone)
    }

    /// False if that is out of `reach`.
    pub fn catch_up(&mut self, reach: Reach) -> Result<bool> {
        let mut reader = Reader::new(self.db, &self.options.inputs)?;
        let (now, mut scope) = (Moment::now(self.db, self.name)?, self.missed()?);
        if scope.as_ref().is_some_and(Scope::is_all) && reach == Reach::SmallUpdates {
            return Ok(false);
        }
        let is_a_guess = scope.is_none();
        if reach == Reach::Everything && now.data_version != self.moment.data_version {
            scope = Some(Scope::ALL);
        }
        let changes = match scope.map(|scope| reader.changes(&self.model, &Resident, &scope, &mut self.runner)) {
            // A bad row that came meanwhile is for the next update to report.
            Some(Err(Error::Invalid(_))) if is_a_guess => None,
            changes => changes.transpose()?,
        };
        let new = Tombstones::since(self.db, self.moment.tombstone)?;
        drop(reader);
        self.moment = now;
        if changes.is_none() && new.is_none() {
            return Ok(true);
        }
        let (mut model, options) = (std::mem::take(&mut self.model), self.options.clone());
        self.model = self.runner.run(&Resident, move |source, job| {
            let users = new.map_or(Ok(Vec::new()), |new| new.users_in(&model, source))?;
            Updater::new(&mut model, source, &options, job).forget(&users, &[])?;
            changes.map(|changes| Updater::new(&mut model, source, &options, job).update(changes)).transpose()?;
            Ok(model)
        })?;
        Ok(true)
    }

    /// What the writes to the stored model have taken in since the draft's moment; `None` if there have been none.
    fn missed(&self) -> Result<Option<Scope>> {
        let version = if_readable(catalog::find(self.db, "main", Some(self.name)))?.flatten();
        let Some(version) = version.filter(|version| Some(version.token) != self.moment.token) else { return Ok(None) };
        let (stored, pages) = snapshot::open(self.db, "main", version)?;
        let missed = Journal::since(&pages, |token| Some(token) == self.moment.token)?;
        let Some(delta) = missed.map(|missed| missed.delta).filter(|delta| !delta.is_full) else {
            return Ok(Some(Scope::ALL));
        };
        let named = |map: &IdMap, numbers: &[u32]| {
            let mut ids = Ids::default();
            numbers.iter().try_for_each(|&number| map.id(&pages, number).map(|id| _ = id.map(|id| ids.number(id))))?;
            Ok::<_, Error>(Some(ids))
        };
        let (items, users) = (named(&stored.items, &delta.items)?, named(&stored.users, &delta.users)?);
        Ok(Some(Scope { items, users, appended: delta.appended }))
    }
}
