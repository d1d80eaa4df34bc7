//! One model as one statement sees it, and the caches that spare later statements the loading.
//!
//! Caches go by the model's token, which survives rollbacks and the writes of other processes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use rusqlite::Connection;

use super::catalog::{self, Place, Version};
use super::journal::Journal;
use super::live::LivePlan;
use super::pages::Pages;
use super::prepared::Prepared;
use crate::compat::{self, StoredModel};
use crate::error::Result;
use crate::model::Model;
use crate::recommender::Recommender;
use crate::sections::{Sections, damaged, is_current};

/// Models that one connection keeps loaded, and that the process keeps for connections to come.
const MOST_KEPT: usize = 8;
const MOST_SHARED: usize = 4;

struct Loaded {
    version: Version,
    places: Arc<[Place]>,
    model: Model,
}

/// One snapshot's hold on a model.
struct Lease(Arc<Loaded>);

/// What the connections of this process share.
struct Shared {
    /// Every version that is loaded.
    all: Vec<Weak<Loaded>>,
    /// The version of a few models that was loaded last, with its file. It outlives its connections, since many
    /// servers open one for each request.
    latest: Vec<(String, Arc<Loaded>)>,
}

static SHARED: Mutex<Shared> = Mutex::new(Shared { all: Vec::new(), latest: Vec::new() });

/// After a fork the lock may be held for ever; then models are simply not shared.
fn shared() -> Option<MutexGuard<'static, Shared>> {
    (0..100).find_map(|_| SHARED.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_micros(50))).ok())
}

/// Has the process keep this version of a file's model, or none. Gives those that it lets go, to be dropped outside
/// the lock.
fn keep_latest(db: &Connection, name: &str, loaded: Option<&Arc<Loaded>>) -> Vec<(String, Arc<Loaded>)> {
    let (Some(mut shared), file) = (shared(), db.path().unwrap_or_default()) else { return Vec::new() };
    shared.all.retain(|other| other.strong_count() > 0);
    shared.all.extend(loaded.map(Arc::downgrade));
    let mut outdated: Vec<_> =
        shared.latest.extract_if(.., |(own, other)| own == file && other.version.name == name).collect();
    shared.latest.extend(loaded.filter(|_| !file.is_empty()).map(|loaded| (file.into(), loaded.clone())));
    let surplus = shared.latest.len().saturating_sub(MOST_SHARED);
    outdated.extend(shared.latest.drain(..surplus));
    outdated
}

/// What one connection remembers between statements. It holds no statement, so the connection can close.
#[derive(Default)]
pub struct Cache {
    kept: Mutex<Vec<Arc<Loaded>>>,
    /// One entry for each snapshot that is open.
    in_use: Mutex<Vec<Weak<Lease>>>,
    /// Each with the token of its model, and the stamp of the schema.
    live_plans: Mutex<Vec<([i64; 2], Arc<LivePlan>)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A model with nothing loaded yet, and where its pages come from. Writers change such a private copy.
pub fn open<'db>(db: &'db Connection, schema: &str, version: Version) -> Result<(Model, Pages<'db>)> {
    let (places, mut model): (Arc<[Place]>, _) =
        (catalog::verified_places(db, schema, &version)?.into(), Model::default());
    open_sections(&mut model, &places)?;
    model.validate()?;
    let pages = Pages::new(db, schema, version, places)?;
    let shape = |name: &str, version| {
        pages.places.iter().find(|place| (place.section(), place.version()) == (name, version)).map(|place| place.shape)
    };
    compat::upgrade(&mut model, &StoredModel { source: &pages, shape: &shape })?;
    model.signals.inventory.require(model.items.len())?;
    Ok((model, pages))
}

pub(super) fn open_sections(sections: &mut impl Sections, places: &[Place]) -> Result<()> {
    let stored: Vec<_> = places.iter().map(|place| (place.section(), place)).collect();
    for section in sections.sections_mut() {
        let name = section.name();
        let mut found = stored.iter().filter(|(stored, _)| *stored == name);
        match (found.next(), found.next()) {
            (Some((_, place)), None) if is_current(name, place.version(), section.version())? => {
                section.open(place.shape)
            }
            (_, None) => {}
            _ => return Err(damaged(name, "is stored in two versions")),
        }
    }
    Ok(())
}

/// Keeps the database's read transaction open for as long as it lives.
pub struct ReadLock {
    statement: Prepared,
}

impl ReadLock {
    pub fn begin(db: &Connection) -> Result<Self> {
        let mut statement = Prepared::new(db, "SELECT max(rowid) FROM main.sqlite_schema")?;
        statement.step()?;
        Ok(Self { statement })
    }

    /// A number that changes when a table or an index is created.
    fn schema_stamp(&self) -> Result<i64> {
        Ok(self.statement.value(0)?.as_i64().unwrap_or(0))
    }
}

/// Belongs to the SQL statement that it serves, or to one of its cursors.
pub struct Snapshot {
    lease: Arc<Lease>,
    pub pages: Pages<'static>,
    reading: ReadLock,
}

impl Snapshot {
    pub fn model(&self) -> &Model {
        &self.lease.0.model
    }

    pub fn recommender(&self) -> Recommender<'_> {
        Recommender { model: self.model(), source: &self.pages }
    }
}

impl Cache {
    /// # Safety
    ///
    /// As for [`Pages::detach`]: the snapshot must be dropped within the SQL statement that is running on `db`.
    pub unsafe fn snapshot(&self, db: &Connection, name: Option<&str>) -> Result<Snapshot> {
        let reading = ReadLock::begin(db)?;
        let lease = Arc::new(Lease(self.load(db, catalog::require(db, "main", name)?)?));
        let mut in_use = lock(&self.in_use);
        in_use.retain(|open| open.strong_count() > 0);
        in_use.push(Arc::downgrade(&lease));
        // SAFETY: the caller has promised the same.
        let pages = unsafe { lease.0.pages(db)?.detach() };
        Ok(Snapshot { pages, lease, reading })
    }

    pub fn live_plan(&self, snapshot: &Snapshot, make: impl FnOnce() -> Result<LivePlan>) -> Result<Arc<LivePlan>> {
        let key = [snapshot.pages.version.token, snapshot.reading.schema_stamp()?];
        if let Some((_, plan)) = lock(&self.live_plans).iter().find(|(own, _)| *own == key) {
            return Ok(plan.clone());
        }
        let plan = Arc::new(make()?);
        let mut plans = lock(&self.live_plans);
        plans.insert(0, (key, plan.clone()));
        plans.truncate(MOST_KEPT);
        Ok(plan)
    }

    /// Spares a writer's copy of this version the loading of the vocabulary, from the second time on.
    pub fn lend_vocabulary(&self, db: &Connection, version: &Version, model: &mut Model) -> Result<()> {
        self.load(db, version.clone()).map(|loaded| model.share_vocabulary(&loaded.model))
    }

    fn load(&self, db: &Connection, version: Version) -> Result<Arc<Loaded>> {
        if let Some(kept) = lock(&self.kept).iter().find(|kept| kept.version == version) {
            return Ok(kept.clone());
        }
        let mut others: Vec<Arc<Loaded>> =
            shared().iter().flat_map(|shared| &shared.all).filter_map(Weak::upgrade).collect();
        others.retain(|other| (other.version.id, &other.version.name) == (version.id, &version.name));
        let loaded = match others.iter().find(|other| other.version == version) {
            Some(same) => same.clone(),
            None => {
                let loaded = Arc::new(Loaded::after(&others, db, version)?);
                drop(keep_latest(db, &loaded.version.name, Some(&loaded)));
                loaded
            }
        };
        let mut kept = lock(&self.kept);
        kept.retain(|other| other.version.name != loaded.version.name);
        kept.insert(0, loaded.clone());
        kept.truncate(MOST_KEPT);
        Ok(loaded)
    }

    /// Frees what is loaded of a model that is being replaced or dropped, unless a statement is using it.
    pub fn release(&self, db: &Connection, name: &str) {
        lock(&self.kept).retain(|kept| kept.version.name != name);
        drop(keep_latest(db, name, None));
    }

    /// Lets this connection's open statements finish on the model that they began with, by loading the rest of it.
    pub fn before_write(&self, db: &Connection) -> Result<()> {
        let open: Vec<_> = lock(&self.in_use).iter().filter_map(Weak::upgrade).collect();
        for lease in open {
            // A model that cannot be loaded must still be replaceable; its reader will meet the same error.
            super::if_readable(lease.0.pages(db).and_then(|pages| lease.0.model.load_all(&pages)))?;
        }
        Ok(())
    }
}

impl Loaded {
    /// A version that starts with what the nearest of its `earlier` ones has loaded and no write has changed since.
    fn after(earlier: &[Arc<Self>], db: &Connection, version: Version) -> Result<Self> {
        let (mut model, pages) = open(db, "main", version.clone())?;
        let with_token = |token: i64| earlier.iter().find(|other| other.version.token == token);
        let missed = (!earlier.is_empty()).then(|| Journal::since(&pages, |token| with_token(token).is_some()));
        if let Some((earlier, missed)) =
            missed.transpose()?.flatten().and_then(|missed| Some((with_token(missed.token)?, missed)))
        {
            let stale_priors = (!missed.delta.all_priors_stale).then_some(&missed.delta.stale_priors[..]);
            model.inherit(&earlier.model, &pages, |section| missed.change(section), stale_priors)?;
        }
        Ok(Self { version, places: pages.places.clone(), model })
    }

    fn pages<'db>(&self, db: &'db Connection) -> Result<Pages<'db>> {
        Pages::new(db, "main", self.version.clone(), self.places.clone())
    }
}
