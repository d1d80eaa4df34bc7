//! Takes changed documents and events into a model, rewriting only the rows that they touch.
//!
//! Histories, counts, hidden items and text are exact after any series of updates. What is fitted is near, and is
//! exact again after a training.

mod changes;
mod counts;
mod documents;
mod events;
mod forget;
mod refit;
mod users;

use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::changes::{Changes, Scope};
use crate::error::Result;
use crate::job::Job;
use crate::model::Model;
use crate::model::batch::Batch;
use crate::options::{Algorithm, Json, Options};
use crate::sections::Source;
use crate::signals;

/// What a write has taken in.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Delta {
    /// Whether it read all rows, and whether it read those past the marks.
    pub is_full: bool,
    pub appended: bool,
    /// The items whose own rows have changed, and the users whose events or attributes have.
    pub items: Vec<u32>,
    pub users: Vec<u32>,
    /// The items whose priors may have changed, unless `all_priors_stale`.
    pub stale_priors: Vec<u32>,
    pub all_priors_stale: bool,
}

pub struct Updater<'a> {
    model: &'a mut Model,
    source: &'a dyn Source,
    options: &'a Options,
    job: &'a Job,
    delta: Delta,
}

impl<'a> Updater<'a> {
    pub fn new(model: &'a mut Model, source: &'a dyn Source, options: &'a Options, job: &'a Job) -> Self {
        Self { model, source, options, job, delta: Delta::default() }
    }

    /// Gives what was done, and the same for the summary.
    pub fn update(mut self, mut changes: Changes) -> Result<(Delta, Json)> {
        signals::with_memory(changes.work(self.model), self.options).require("the update", self.options)?;
        (self.delta.is_full, self.delta.appended) = (changes.is_full, changes.tail.is_some());
        self.job.begin("taking in documents")?;
        let known = self.model.items.len() as u32;
        self.name_documents(&changes)?;
        let mut sort = |batch: Option<Batch>| batch.map(|batch| self.sort(batch)).transpose();
        let (read, tail) = (sort(changes.events.take())?, sort(changes.tail.take())?);
        let described = self.take_items(&mut changes, known)?;
        self.model.signals.words.set_synonyms(self.source, &self.options.synonyms)?;
        let described_users = self.take_user_attributes(&changes)?;
        self.job.begin("taking in events")?;
        let edits = self.edit_log(read.as_ref(), tail.as_ref(), &changes)?;
        self.take_edits(edits, changes.refits)?;
        self.delta.users.extend(described_users);
        self.delta.users.sort_unstable();
        self.delta.users.dedup();
        self.refresh_priors()?;
        changes.marks.take().into_iter().try_for_each(|marks| self.model.ledger.marks.keep(self.source, marks))?;
        let (mut report, conventions) = (self.report(&changes, described)?, self.model.conventions.get(self.source)?);
        let unused: usize = read.iter().chain(&tail).map(|rows| conventions.unused_times(&rows.actors)).sum();
        report.insert("unused_times".into(), json!(unused));
        Ok((self.delta, report))
    }

    fn report(&self, changes: &Changes, described: usize) -> Result<Json> {
        let mut report = Json::from_iter([("documents".into(), changes.documents.counts())]);
        if self.model.facts.get(self.source)?.algorithm == Algorithm::Imported {
            report.insert("vectors".into(), changes.vectors.counts());
        }
        if self.model.embedding_width() > 0 {
            report.insert("embeddings".into(), changes.embeddings.counts());
        }
        let drift = *self.model.ledger.drift.get(self.source)?;
        report.extend([
            ("attributes".into(), json!({"changed": described})),
            ("users".into(), json!({"changed": self.delta.users.len()})),
            ("since_training".into(), json!({"documents": drift.documents(), "events": drift.events()})),
            ("unpublished".into(), json!(self.model.schedule.get(self.source)?.waiting().len())),
            ("retraining_due".into(), json!(drift.is_stale())),
        ]);
        Ok(report)
    }
}
