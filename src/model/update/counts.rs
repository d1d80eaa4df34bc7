//! Brings the inventory and the signals that count events up to date.

use super::Taken;
use crate::data::activity::{Activity, Counts};
use crate::data::conventions::Conventions;
use crate::data::log::{Event, Log};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::Ragged;
use crate::model::Model;
use crate::model::event_log::Edit;
use crate::model::ledger::Listing;
use crate::sections::Source;
use crate::signals::inventory::{Norms, Status, Stock};
use crate::signals::{Revision, Usage};

/// A factorised signal is counted again if that takes no more seconds than this.
const QUICK: f64 = 5.0;

impl Model {
    pub fn used_signals(&self, source: &dyn Source) -> Result<Vec<String>> {
        Ok(self.facts.get(source)?.signals.clone())
    }

    /// Adds some edits to all that can be added to. `conventions` are those before and after them. Gives the signals
    /// that are then not exactly right, each with whether it is factorised.
    pub(super) fn revise(
        &mut self,
        source: &dyn Source,
        edits: &[Edit],
        conventions: [&Conventions; 2],
        seed: u64,
        taken: &mut Taken,
        job: &Job,
    ) -> Result<Vec<(&'static str, bool)>> {
        let (items, [before, after]) = self.changed_logs(source, edits, conventions, job)?;
        let activity = |log: &Log| Activity::with_recent_from(conventions[1].recent_from, log, job);
        let activities = [activity(&before)?, activity(&after)?];
        self.signals.inventory.prepare_for(source, items.len())?;
        for (&item, (before, after)) in items.iter().zip(activities[0].counts.iter().zip(&activities[1].counts)) {
            if before != after {
                let mut stock = self.signals.inventory.stock(source, item)?;
                let [own, before, after] = [stock.counts, *before, *after].map(bytemuck::cast::<Counts, [f32; 3]>);
                stock.counts = bytemuck::cast([0, 1, 2].map(|at| (own[at] - before[at] + after[at]).max(0.0)));
                self.signals.inventory.set_stock(source, item, stock)?;
            }
        }
        let revision = Revision {
            items: &items,
            before: Usage::new(&before, &activities[0], seed),
            after: Usage::new(&after, &activities[1], seed),
        };
        let (used, mut inexact) = (self.used_signals(source)?, Vec::new());
        let names: Vec<&'static str> = self.signals.among(&used).into_iter().map(|(name, _)| name).collect();
        for (name, signal) in names.into_iter().zip(self.signals.among_mut(&used)) {
            if signal.is_factorised() || !signal.revise(source, &revision, job)? {
                inexact.push((name, signal.is_factorised()));
            }
        }
        taken.restated.extend(items);
        Ok(inexact)
    }

    /// The edited timelines before and after, and the model's numbers of their items.
    fn changed_logs(
        &self,
        source: &dyn Source,
        edits: &[Edit],
        conventions: [&Conventions; 2],
        job: &Job,
    ) -> Result<(Vec<u32>, [Log; 2])> {
        let timelines = |at: usize| {
            let fill = |(): &mut (), edit: usize, timeline: &mut Vec<Event>| {
                *timeline = conventions[at].counted(&edits[edit].records(at), edits[edit].actor.visit());
            };
            let mut timelines = Ragged::build(edits.len(), job, || (), fill)?;
            self.shuffle_baskets(source, &mut timelines).map(|()| timelines)
        };
        let timelines = [timelines(0)?, timelines(1)?];
        let items = crate::data::log::items(timelines.iter().flat_map(Ragged::values));
        let logs = timelines.map(|mut timelines| {
            timelines.filter_map(|event| Some(Event { item: items.binary_search(&event.item).ok()? as u32, ..event }));
            conventions[1].log_of(timelines, edits.len(), items.len())
        });
        Ok((items, logs))
    }

    /// Counts the `due` signals again, but the factorised ones only if `factorises`. Gives those that still wait.
    pub fn recount(
        &mut self,
        source: &dyn Source,
        usage: &Usage,
        due: &[String],
        factorises: bool,
        job: &Job,
    ) -> Result<Vec<String>> {
        let renumbering = self.renumbering(source, &usage.activity.counts)?;
        let usage = &Usage { renumbering: &renumbering, ..*usage };
        let waiting = self.signals.among(due).into_iter().filter(|(_, signal)| signal.is_factorised() && !factorises);
        let waiting = waiting.map(|(name, _)| name.into()).collect();
        for signal in self.signals.among_mut(due) {
            if !signal.is_factorised() || factorises && signal.cost(usage) <= QUICK {
                signal.recount(source, usage, job)?;
            }
        }
        Ok(waiting)
    }

    /// Sets every item's counts. `are_first` is for a model whose training saw no events.
    pub fn take_counts(
        &mut self,
        source: &dyn Source,
        counts: &[Counts],
        are_first: bool,
        taken: &mut Taken,
    ) -> Result<()> {
        self.signals.inventory.prepare_for(source, counts.len())?;
        for (item, &counts) in (0..).zip(counts) {
            let mut stock = self.signals.inventory.stock(source, item)?;
            stock.counts = counts;
            self.signals.inventory.set_stock(source, item, stock)?;
        }
        if are_first {
            self.signals.inventory.set_norms(Norms::new(counts));
            self.fix_rankers(source, &self.used_signals(source)?)?;
        }
        taken.restates_all = true;
        Ok(())
    }

    /// Decides anew whether the items that a write has touched may be listed, and how they are ranked.
    pub(in crate::model) fn restate(&mut self, source: &dyn Source, taken: &mut Taken) -> Result<()> {
        taken.restated.sort_unstable();
        taken.restated.dedup();
        let all = Vec::from_iter(0..if taken.restates_all { self.items.len() as u32 } else { 0 });
        let items = if taken.restates_all { &all } else { &taken.restated };
        let (listing, norms) = (self.ledger.standing.get(source)?.listing, *self.signals.inventory.norms.get(source)?);
        let rows = match listing {
            Listing::Documents => &self.ledger.documents,
            Listing::Vectors => &self.ledger.vectors,
            Listing::Events => &self.ledger.attributes,
        };
        for (item, has_row) in rows.map(source, items, |item, fingerprint| (item, fingerprint != 0))? {
            let has_row = has_row || listing == Listing::Events && self.ledger.embeddings.get(source, item)? != 0;
            let stock = self.signals.inventory.stock(source, item)?;
            let status = status(stock, has_row, listing, norms);
            if status != stock.status() {
                self.signals.inventory.set_stock(source, item, stock.with_status(status))?;
                self.signals.vectors.inputs.vectors.touch(source, item)?;
            }
        }
        self.forget_derived();
        Ok(())
    }
}

/// `has_row` is whether the input that lists items holds this one.
fn status(stock: Stock, has_row: bool, listing: Listing, norms: Norms) -> Status {
    let by_events = listing == Listing::Events && stock.counts.all > 0.0;
    match (stock.status(), stock.origin()) {
        // A deleted document comes back only by returning to its table.
        (Status::Deleted, _) if listing == Listing::Events => Status::Deleted,
        (now, _) if !has_row && !by_events && (now == Status::Unlisted || listing == Listing::Events) => {
            Status::Unlisted
        }
        _ if !has_row && !by_events => Status::Deleted,
        (_, Status::Warm) => Status::Warm,
        _ if stock.counts.all >= norms.warm_from || !has_row => Status::Warm,
        (_, Status::Cold) => Status::Cold,
        _ => Status::New,
    }
}
