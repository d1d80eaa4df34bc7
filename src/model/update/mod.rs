//! Takes changed documents and events into a model, rewriting only the rows that they touch.
//!
//! What a model holds afterwards follows from its training and the present rows alone, and not from the updates in
//! between. So updates keep to what the training found usual, and whatever they add they can take back.

mod batch;
mod changes;
mod counts;
mod documents;
mod events;
mod live;
mod new_items;

use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::batch::{Batch, Names, Sorted, keyed};
pub use self::changes::{Changes, Scope};
use super::Model;
use crate::data::marks::Marks;
use crate::error::Result;
use crate::job::Job;
use crate::options::{Algorithm, Json, Options};
use crate::ranking::ranker::Rankers;
use crate::sections::Source;
use crate::signals;

/// What a write has taken in.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Taken {
    /// Whether it read all rows, and whether it read those past the marks.
    pub is_full: bool,
    pub appended: bool,
    /// The items whose own rows have changed, and the users whose events have.
    pub items: Vec<u32>,
    pub users: Vec<u32>,
    /// The items whose priors may have changed, unless `restates_all`.
    pub restated: Vec<u32>,
    pub restates_all: bool,
}

impl Model {
    /// Gives what was done, and the same for the summary.
    pub fn update(
        &mut self,
        source: &dyn Source,
        mut changes: Changes,
        options: &Options,
        job: &Job,
    ) -> Result<(Taken, Json)> {
        signals::with_memory(changes.work(self), options).require("the update", options)?;
        let mut taken = Taken { is_full: changes.is_full, appended: changes.tail.is_some(), ..Taken::default() };
        job.begin("taking in documents")?;
        let known = self.items.len() as u32;
        self.name_documents(source, &changes)?;
        let mut sort = |batch: Option<Batch>| batch.map(|batch| self.sort(source, batch, options, job)).transpose();
        let (read, tail) = (sort(changes.events.take())?, sort(changes.tail.take())?);
        let described = self.take_items(source, &mut changes, known, &mut taken, job)?;
        job.begin("taking in events")?;
        self.take_batches(source, (read, tail), &changes, options, &mut taken, job)?;
        self.refit_raters_of(source, &taken.items, job)?;
        self.restate(source, &mut taken)?;
        changes.marks.take().into_iter().try_for_each(|marks| self.ledger.marks.keep(source, marks))?;

        let mut report = Json::from_iter([("documents".into(), changes.documents.counts())]);
        if self.facts.get(source)?.algorithm == Algorithm::Imported {
            report.insert("vectors".into(), changes.vectors.counts());
        }
        if self.embedding_width() > 0 {
            report.insert("embeddings".into(), changes.embeddings.counts());
        }
        let drift = *self.ledger.drift.get(source)?;
        report.extend([
            ("attributes".into(), json!({"changed": described})),
            ("users".into(), json!({"changed": taken.users.len()})),
            ("since_training".into(), json!({"documents": drift.documents(), "events": drift.events()})),
            ("retraining_due".into(), json!(drift.is_stale())),
        ]);
        Ok((taken, report))
    }

    /// How far the inputs had been read.
    pub fn marks(&self, source: &dyn Source) -> Result<&Marks> {
        self.ledger.marks.get(source)
    }

    pub fn set_marks(&mut self, source: &dyn Source, marks: Marks) -> Result<()> {
        self.ledger.marks.keep(source, marks)
    }

    /// Drops what was worked out from sections that have changed since.
    pub(super) fn forget_derived(&mut self) {
        self.rankers.change_unstored(Rankers::forget_priors);
        (self.profiles, self.all_tastes) = Default::default();
    }
}
