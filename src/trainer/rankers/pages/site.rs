//! The signals of a site that goes through the log in small updates.

use crate::error::Result;
use crate::events::activity::{self, Activity, Counts};
use crate::events::change::{LogChange, REFIT_ONE_IN};
use crate::events::log::{Log, Pace};
use crate::job::Job;
use crate::sections::Resident;
use crate::signals::inventory::Inventory;
use crate::signals::{Context, Interactions, Revision, Signals};

pub struct Site<'a> {
    log: &'a Log,
    signals: &'a mut Signals,
    used: &'a [String],
    seed: u64,
    job: &'a Job,
    now: f32,
    recent_from: f32,
    counts: Vec<Counts>,
    is_met: Vec<bool>,
    /// The events that may still come before all is counted again; `None` if that is due.
    events_left: Option<usize>,
}

impl<'a> Site<'a> {
    pub fn new(log: &'a Log, (signals, used): (&'a mut Signals, &'a [String]), seed: u64, job: &'a Job) -> Self {
        let (now, recent_from, counts, events_left) = Default::default();
        Self { log, signals, used, seed, job, now, recent_from, counts, is_met: vec![false; log.items], events_left }
    }

    pub fn advance(&mut self, now: f32) -> Result<()> {
        let before = std::mem::replace(&mut self.now, now);
        self.events_left = match self.events_left {
            Some(left) => left.checked_sub(self.revise(before)?),
            None => Some(self.recount()? / REFIT_ONE_IN),
        };
        self.signals.inventory.set(Inventory::new(&self.counts, |_| true));
        Ok(())
    }

    /// Gives the number of events.
    fn recount(&mut self) -> Result<usize> {
        let log = &self.log.until(self.now);
        let activity = Activity::new(log, self.job)?;
        for signal in self.signals.among_mut(self.used) {
            signal.count(&Interactions { log, activity: &activity, seed: self.seed }, self.job)?;
        }
        log.named_items().for_each(|item| self.is_met[item as usize] = true);
        (self.counts, self.recent_from) = (activity.counts, activity::recent_from(log));
        Ok(log.events().len())
    }

    /// Gives the number of events that have come since `before`.
    fn revise(&mut self, before: f32) -> Result<usize> {
        let active = self.log.of_actors(&active_between(self.log, before, self.now));
        let change = LogChange::new([before, self.now].map(|time| active.until(time)), self.recent_from, self.job)?;
        for signal in self.signals.among_mut(self.used) {
            signal.revise(&Resident, &Revision::new(&change, self.seed), self.job)?;
        }
        change.items.iter().for_each(|&item| self.is_met[item as usize] = true);
        change.counts().for_each(|(item, revised)| self.counts[item as usize] = revised(self.counts[item as usize]));
        Ok(change.logs[1].events().len() - change.logs[0].events().len())
    }

    pub fn has_met(&self, item: u32) -> bool {
        self.is_met[item as usize]
    }

    pub fn context(&self) -> Result<Context<'_>> {
        Context::new(self.signals, &Resident, self.log.pace.map(|pace| Pace { now: self.now, ..pace }))
    }
}

/// The actors that have an event or an impression after one time and up to another.
fn active_between(log: &Log, after: f32, until: f32) -> Vec<usize> {
    let is_active = |&actor: &usize| {
        let (events, shown) = (log.timelines.row(actor), log.impressions.row(actor));
        let next_event = events.get(events.partition_point(|event| event.time <= after)).map(|event| event.time);
        let next_shown = shown.get(shown.partition_point(|shown| shown.time <= after)).map(|shown| shown.time);
        next_event.into_iter().chain(next_shown).any(|time| time <= until)
    };
    (0..log.timelines.len()).filter(is_active).collect()
}
