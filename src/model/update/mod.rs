//! Takes changed documents and events into a model, rewriting only the rows that they touch.

mod changes;
mod documents;
mod events;

use serde_json::json;

pub use self::changes::Changes;
use super::Model;
use crate::data::ids::Id;
use crate::error::Result;
use crate::job::Job;
use crate::options::{Algorithm, Json, Options};
use crate::sections::Source;

impl Model {
    /// Gives what was done, for the summary.
    pub fn update(&mut self, source: &dyn Source, mut changes: Changes, options: &Options, job: &Job) -> Result<Json> {
        changes.work(self.items.len(), self.words.len(), self.dimensions()).require("the update", options)?;
        let mut report = Json::from_iter([("documents".into(), changes.documents.counts())]);
        if self.facts.get(source)?.algorithm == Algorithm::Imported {
            report.insert("vectors".into(), changes.vectors.counts());
        }
        job.begin("taking in documents")?;
        let mut touched = self.take_names(source, &changes)?;
        touched.extend(changes.documents.differences().into_iter().chain(changes.vectors.differences()));
        touched.sort_unstable();
        touched.dedup();
        self.take_texts(source, &changes, &touched, job)?;
        let changed_users = match changes.events.take() {
            Some(events) => self.take_events(source, events, &changes, options, job)?,
            None => 0,
        };
        self.take_listing(source, &changes)?;
        if !touched.is_empty() {
            self.ledger.documents.set(changes.documents.now);
            self.ledger.vectors.set(changes.vectors.now);
        }
        let drift = *self.ledger.drift.get(source)?;
        report.extend([
            ("users".into(), json!({"changed": changed_users})),
            ("since_training".into(), json!({"documents": drift.documents(), "events": drift.events()})),
            ("retraining_due".into(), json!(drift.is_stale())),
        ]);
        Ok(report)
    }

    /// Enters new items and users, and gives the new items.
    fn take_names(&mut self, source: &dyn Source, changes: &Changes) -> Result<Vec<u32>> {
        let new: Vec<u32> = (self.items.len() as u32..changes.items.len() as u32).collect();
        // An item that was first met in an event takes its document's spelling when that comes.
        let spelled = |item: u32| changes.documents.changed.get(&item).and_then(|(spelling, _)| Id::decode(spelling));
        if !new.is_empty() || changes.documents.changed.keys().any(|&item| spelled(item) != changes.items.get(item)) {
            self.items.set(&changes.items.respelled(|item, id| spelled(item).or(Some(id))));
            self.signals.catalogue.get_mut(source)?.resize(changes.items.len());
        }
        if changes.users.len() > self.users.len() {
            self.users.set(&changes.users);
        }
        Ok(new)
    }
}
