//! `recsys_update`, and what it does when another write overtakes it.

use std::time::{Duration, Instant};

use rusqlite::types::ValueRef;

use super::arguments::Call;
use super::atomic;
use super::draft::{Draft, Moment, Reach};
use super::runner::Runner;
use super::summary::Summary;
use crate::error::{Error, Result, excerpt, invalid};
use crate::ids::{Id, Ids};
use crate::options::{self, Json, RUN_OPTIONS};
use crate::sections::{Change, Sections};
use crate::store::dataset::Reader;
use crate::store::journal::Journal;
use crate::store::snapshot::ReadLock;
use crate::store::{catalog, host, pages, save, snapshot};
use crate::updater::{Delta, Scope, Updater};

/// An update that was overtaken sooner than this starts again under the write lock, where it cannot be.
const SHORT: Duration = Duration::from_millis(500);
/// After this many tries, a long one catches up under the lock.
const ROUNDS: usize = 3;

struct UpdateCall<'a> {
    call: &'a Call<'a>,
    name: Option<&'a str>,
    given: &'a Json,
    scope: Scope,
    /// How long the last try took before it came to write.
    took: Duration,
    /// Set if no update can change the model: its name, and whether it has labels.
    to_retrain: Option<(String, bool)>,
}

pub fn update(call: &Call, summary: &mut Summary) -> Result<()> {
    let (name, given) = call.model_and_options(0)?;
    let mut given = given.unwrap_or_default();
    options::allow_only(&given, call.function, &[&["items", "users", "appended", "synonyms"], RUN_OPTIONS])?;
    let appended = options::take_flag(&mut given, "appended")?;
    let scope = Scope { items: take_ids(&mut given, "items")?, users: take_ids(&mut given, "users")?, appended };
    let mut update =
        UpdateCall { call, name: name.as_deref(), given: &given, scope, took: Duration::ZERO, to_retrain: None };
    update.retried(summary)?;
    let Some((name, has_labels)) = update.to_retrain.take() else { return Ok(()) };
    let by_name = Call { values: &[Some(ValueRef::Text(name.as_bytes()))], ..*call };
    super::train::train(&by_name, &mut Summary::default())?;
    if has_labels {
        super::labels::fit(&by_name, &mut Summary::default())?;
    }
    update.retried(summary)?;
    summary.warnings.push("the model held no log of events, so it has been trained again".into());
    Ok(())
}

fn take_ids(given: &mut Json, option: &str) -> Result<Option<Ids>> {
    let Some(list) = given.remove(option).filter(|list| !list.is_null()) else { return Ok(None) };
    let wrong = || invalid!("the option \"{option}\" must be a list of ids, not {}", excerpt(&list.to_string()));
    let mut ids = Ids::default();
    Id::list(&list).ok_or_else(wrong)?.into_iter().for_each(|id| _ = ids.number(id));
    Ok(Some(ids))
}

impl UpdateCall<'_> {
    fn retried(&mut self, summary: &mut Summary) -> Result<()> {
        atomic::retried(self.call, summary, |_, summary| match self.run(false, summary) {
            Err(Error::Overtaken(_)) if self.took >= SHORT => self.run(true, summary),
            done => done,
        })
    }

    /// If it `holds_all` of the model in memory, it can catch up with other updates, and need not start again.
    fn run(&mut self, holds_all: bool, summary: &mut Summary) -> Result<()> {
        let (db, started) = (self.call.db, Instant::now());
        let (is_fragile, reading) = (host::is_fragile(db)?, ReadLock::begin(db)?);
        let version = catalog::require(db, "main", self.name)?;
        let (name, options) = (version.name.clone(), catalog::options(db, &version.name)?.with(self.given)?);
        let (mut runner, mut reader) = (Runner::new(db, &options)?, Reader::new(db, &options.inputs)?);
        runner.is_fragile = is_fragile;
        drop(reading);
        let moment = holds_all.then(|| Moment::now(db, &name)).transpose()?;
        let (mut model, pages) = snapshot::open(db, "main", version)?;
        if model.ledger.standing.get(&pages)?.needs_training {
            self.to_retrain = Some((name, model.labels.names.len() > 0));
            return Ok(());
        }
        if holds_all {
            model.load_all(&pages)?;
        } else if self.scope.items.is_some() || self.scope.appended {
            self.call.cache.lend_vocabulary(db, &pages.version, &mut model)?;
        }
        let changes = reader.changes(&model, &pages, &self.scope, &mut runner)?;
        summary.set("model", name.as_str());
        summary.warnings.clear();
        summary.fields.extend(reader.finish(&mut summary.warnings));
        let theirs = options.clone();
        let updated = runner.run(&pages, move |source, job| {
            Updater::new(&mut model, source, &theirs, job).update(changes).map(|done| (model, done))
        });
        self.took = started.elapsed();
        let (model, (delta, report)) = updated?;
        if report.get("retraining_due") == Some(&true.into()) {
            summary
                .warnings
                .push("much has changed since the training, so a retraining is due: run recsys_train".into());
        }
        summary.fields.extend(report);
        runner.show("storing", 0);
        // Synonyms stay with the model, like the options that its training was given.
        let keep_synonyms =
            || self.given.get("synonyms").map_or(Ok(()), |new| save::option(db, &name, "synonyms", new));
        let Some(moment) = moment else {
            return atomic::write(self.call, || save::change(db, &model, &pages, delta).and_then(|()| keep_synonyms()));
        };
        let mut draft = Draft { db, name: &name, options: &options, runner, model, moment };
        for round in 1.. {
            draft.catch_up(Reach::Updates)?;
            let reach = if round < ROUNDS { Reach::SmallUpdates } else { Reach::Updates };
            let write = || {
                let is_written = overwrite(&mut draft, pages.version.token, reach)?;
                if is_written { keep_synonyms().map(|()| true) } else { Ok(false) }
            };
            if atomic::write(self.call, write)? {
                break;
            }
        }
        Ok(())
    }
}

/// Makes the stored model equal to a draft that began as the version with this token, by writing the pages that
/// either has changed. False if the draft is too far behind.
fn overwrite(draft: &mut Draft, token: i64, reach: Reach) -> Result<bool> {
    let (_, pages) = snapshot::open(draft.db, "main", catalog::require(draft.db, "main", Some(draft.name))?)?;
    let missed = Journal::since(&pages, |own| own == token)?.ok_or_else(|| pages::replaced(&pages.version))?;
    if !draft.catch_up(reach)? {
        return Ok(false);
    }
    for section in draft.model.sections_mut() {
        let stored = pages.places.iter().find(|place| place.section() == section.name());
        let is_shorter = stored.is_some_and(|place| place.shape.rows > section.shape().rows);
        section.mark_dirty(&if is_shorter { Change::Whole } else { missed.change(section.name()) });
    }
    // The draft may have given new items and users other numbers than the writes in between did.
    let delta = Delta { is_full: true, all_priors_stale: true, ..Delta::default() };
    save::change(draft.db, &draft.model, &pages, delta).map(|()| true)
}
