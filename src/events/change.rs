//! Some timelines as they were and as they are. Their items are numbered afresh, in the same order, so that a small
//! change is small to count.

use super::activity::{Activity, Counts};
use super::log::Log;
use crate::error::Result;
use crate::job::Job;

/// What is fitted to many rows is fitted again, even by a small update, once one row in this many has changed. The
/// cost for each row then stays the same on a site of any size.
pub const REFIT_ONE_IN: usize = 4;

pub struct LogChange {
    /// The model's number of each.
    pub items: Vec<u32>,
    pub logs: [Log; 2],
    pub activities: [Activity; 2],
}

impl LogChange {
    pub fn new(mut logs: [Log; 2], recent_from: f32, job: &Job) -> Result<Self> {
        let items = Log::renumber(&mut logs);
        let [before, after] = logs.each_ref().map(|log| Activity::with_recent_from(recent_from, log, job));
        Ok(Self { items, activities: [before?, after?], logs })
    }

    /// The items whose counts differ, each with a way from its old counts to the new.
    pub fn counts(&self) -> impl Iterator<Item = (u32, impl Fn(Counts) -> Counts)> {
        let both = self.activities[0].counts.iter().zip(&self.activities[1].counts);
        self.items.iter().zip(both).filter(|(_, (before, after))| before != after).map(|(&item, (&before, &after))| {
            let revised = move |own: Counts| {
                let [own, before, after] = [own, before, after].map(bytemuck::cast::<Counts, [f32; 3]>);
                bytemuck::cast([0, 1, 2].map(|at| (own[at] - before[at] + after[at]).max(0.0)))
            };
            (item, revised)
        })
    }
}
