//! `recsys_train`, and how it stores a model beside other writers.

use std::time::Duration;

use super::arguments::Call;
use super::atomic;
use super::draft::{Draft, Moment, Reach};
use super::runner::Runner;
use super::steps::{self, Steps};
use super::summary::Summary;
use crate::error::{Error, Result};
use crate::model::ledger::Listing;
use crate::options::{Choice, Json, Options};
use crate::sections::{Change, Resident, Sections};
use crate::store::dataset::Reader;
use crate::store::room::{self, Room};
use crate::store::staging::{self, Run, Stage};
use crate::store::{catalog, host, if_readable, live, save, snapshot};
use crate::trainer;

/// A model of no more pages is stored in one commit.
const FEW_PAGES: usize = 1000;
/// After this many tries, all that is left to do is done under the write lock.
const ROUNDS: usize = 4;
/// Where its room is needed, a training counts as dead after this many seconds without a step.
const SHORT_SILENCE: u64 = 2;

pub fn train(call: &Call, summary: &mut Summary) -> Result<()> {
    let can_step = steps::are_possible(call.db)?;
    let (name, given) = call.model_and_options(0)?;
    let existing = catalog::named(call.db, name.as_deref())?;
    let name = existing.clone().or(name.map(String::from)).unwrap_or("default".into());
    let stored = existing.as_ref().map_or(Ok(Json::new()), |name| catalog::json(call.db, name, "options"));
    let options = match (given, stored) {
        (None, stored) => Options::new(stored?)?,
        // Giving options is how a damaged model is replaced.
        (Some(given), Err(Error::Damaged(_))) => Options::new(given)?,
        (Some(given), stored) => Options::replacing(stored?, given)?,
    };
    summary.set("model", name.as_str());
    summary.set("algorithm", options.algorithm.name());

    let (mut runner, mut reader) = (Runner::for_writer(call.db, &options)?, Reader::new(call.db, &options.inputs)?);
    let (moment, data) = (Moment::now(call.db, &name)?, reader.dataset(&options, &mut runner)?);
    if data.corpus.texts.len() == 0 && data.items.len() > 0 {
        reader.require_documents(existing.map_or(Ok(false), |name| had_documents(call, &name))?)?;
    }
    reader.warn_of_doubts()?;
    summary.fields.extend(reader.finish(&mut summary.warnings));
    if options.threads.is_none() && data.is_small() {
        runner.use_one_thread()?;
    }
    let theirs = options.clone();
    let (model, report) = runner.run(&Resident, move |_, job| trainer::train(data, &theirs, job))?;
    summary.set("settings", report.settings);
    summary.fields.extend(report.figures);
    summary.warnings.extend(report.warnings);
    summary.warnings.extend(live::missing_indexes(call.db, &options, model.ledger.standing.get(&Resident)?.listing)?);

    let mut draft = Draft { db: call.db, name: &name, options: &options, runner, model, moment };
    let pages: usize = draft.model.sections().iter().map(|section| section.shape().pages() as usize).sum();
    let is_staged = can_step && pages > FEW_PAGES && host::is_in_wal_mode(call.db)?;
    let (stage, mut steps) = (is_staged.then(Stage::default), Steps::new(call));
    if is_staged {
        make_room(&draft, &mut steps)?;
    } else if can_step && staging::has_sections(call.db)? {
        steps.sweep()?;
    }
    let stored = store(&mut draft, stage.as_ref(), &mut steps, summary);
    if let Some(stage) = stage.filter(|_| steps.has_begun) {
        // What cannot be cleared away now, the next training will.
        let abandoned = if stored.is_ok() { Ok(()) } else { atomic::write(call, || stage.abandon(call.db)) };
        abandoned.and_then(|()| steps.sweep()).ok();
    }
    stored.map(|()| call.cache.release(call.db, &name))
}

/// False too for a damaged model.
fn had_documents(call: &Call, name: &str) -> Result<bool> {
    let listing = || {
        let (model, pages) = snapshot::open(call.db, "main", catalog::require(call.db, "main", Some(name))?)?;
        model.ledger.standing.get(&pages).map(|standing| standing.listing)
    };
    Ok(if_readable(listing())? == Some(Listing::Documents))
}

/// Clears away what dead trainings have left, and fails unless the draft then fits beside the stored models.
fn make_room(draft: &Draft, steps: &mut Steps) -> Result<()> {
    let bytes = room::changed_bytes(&draft.model.sections())?;
    let require_room = || Room::measure(draft.db)?.require_steps(bytes);
    if staging::has_sections(draft.db)? {
        steps.sweep()?;
    }
    // A training that was killed a moment ago still counts as alive.
    if require_room().is_err() && staging::has_sections(draft.db)? {
        std::thread::sleep(Duration::from_secs(SHORT_SILENCE + 1));
        steps.write(|| staging::dismiss_the_dead(draft.db, SHORT_SILENCE as i64))?;
        steps.sweep()?;
    }
    require_room()
}

fn store(draft: &mut Draft, stage: Option<&Stage>, steps: &mut Steps, summary: &Summary) -> Result<()> {
    draft.catch_up(Reach::Everything)?;
    for round in 1..=ROUNDS {
        draft.runner.show("storing", 0);
        if let Some(stage) = stage {
            put_sections(draft, stage, steps)?;
            draft.catch_up(Reach::Updates)?;
            if stage.find_gaps(draft.db, &mut draft.model, true)? && round < ROUNDS {
                continue;
            }
        }
        let switch = || {
            let is_current = draft.catch_up(if round < ROUNDS { Reach::SmallUpdates } else { Reach::Updates })?;
            let has_gaps = stage.map_or(Ok(false), |stage| stage.find_gaps(draft.db, &mut draft.model, false))?;
            if !is_current || has_gaps && round < ROUNDS {
                return Ok(false);
            }
            save::create(draft.db, draft.name, draft.options, &draft.model, stage)?;
            save::set_json(draft.db, draft.name, "summary", &summary.json())?;
            Ok(true)
        };
        if steps.write(switch)? {
            break;
        }
        draft.catch_up(Reach::Updates)?;
    }
    Ok(())
}

/// Stages each section that is to be written whole. Those that tell of people come last, since forgetting anyone
/// deletes them.
fn put_sections(draft: &mut Draft, stage: &Stage, steps: &mut Steps) -> Result<()> {
    let personal = draft.model.personal_sections();
    for are_personal in [false, true] {
        if are_personal {
            draft.catch_up(Reach::SmallUpdates)?;
        }
        let mut due = draft.model.sections();
        due.retain(|section| section.change() == Change::Whole && !section.shape().is_blank());
        due.retain(|section| personal.contains(&section.name()) == are_personal);
        let mut intact: Vec<&str> = due.iter().map(|section| section.name()).collect();
        staging::in_steps(&due, |runs| {
            steps.write(|| {
                // Others may have used the room meanwhile.
                Room::measure(draft.db)?.require_steps(runs.iter().map(Run::bytes).sum())?;
                let is_outdated = are_personal && draft.misses_a_tombstone()?;
                for run in runs {
                    let name = run.section.name();
                    if is_outdated || intact.contains(&name) && !stage.put(draft.db, &draft.model, run)? {
                        intact.retain(|&other| other != name);
                    }
                }
                Ok(())
            })
        })?;
        let stored = draft.model.sections_mut().into_iter().filter(|section| intact.contains(&section.name()));
        stored.for_each(|section| section.settle());
    }
    Ok(())
}
