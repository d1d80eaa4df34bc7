//! Chooses the actors that a very long log is learned from, so that time and memory follow the items more than the
//! clicks. They are the latest ones, and earlier ones who bring an item that those seldom have.

use rayon::prelude::*;

use super::actors::Actors;
use super::conventions::Conventions;
use crate::error::Result;
use crate::job::Job;
use crate::options::Effort;

/// The events that are learned from: this many, or so many for each item if that is more.
const MOST_EVENTS: usize = 20_000_000;
const EVENTS_PER_ITEM: usize = 100;
/// An item is rare in the sample until it has this many events there. Half of the sample may go to such items.
const FEWEST_EVENTS: u32 = 10;

pub fn size(items: usize, effort: Effort) -> usize {
    (MOST_EVENTS.max(EVENTS_PER_ITEM * items) as f64 * f64::from(effort.0)) as usize
}

impl Conventions {
    /// Leaves out so many actors that about `size` events are left. Every item keeps one.
    pub fn sample(&self, actors: &mut Actors, items: usize, size: usize, job: &Job) -> Result<()> {
        actors.left_out = Vec::new();
        // An event takes a byte at least.
        if actors.rows.values().len() <= size || actors.sum(|records| records.rows.len()) <= size {
            return Ok(());
        }
        let mut by_recency: Vec<(f32, u32)> =
            (0..actors.len()).into_par_iter().map(|actor| (self.recency(actors, actor), actor as u32)).collect();
        by_recency.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        let latest_first = || by_recency.iter().map(|&(_, actor)| actor as usize);

        let (mut left_out, mut counts, mut taken) = (vec![true; actors.len()], vec![0_u32; items], 0);
        for actor in latest_first() {
            job.check()?;
            let (records, enough) = (actors.records(actor), if taken < size / 2 { FEWEST_EVENTS } else { 1 });
            if !self.is_robot(&records) && self.deeds(&records).any(|row| counts[row.item as usize] < enough) {
                self.deeds(&records).for_each(|row| counts[row.item as usize] += 1);
                (left_out[actor], taken) = (false, taken + records.rows.len());
            }
        }
        for actor in latest_first() {
            job.check()?;
            if taken >= size {
                break;
            }
            if std::mem::take(&mut left_out[actor]) {
                taken += Some(actors.records(actor)).filter(|own| !self.is_robot(own)).map_or(0, |own| own.rows.len());
            }
        }
        actors.left_out = left_out;
        Ok(())
    }

    /// The time of an actor's last event. Without a clock, users and visits each count as coming in turn.
    fn recency(&self, actors: &Actors, actor: usize) -> f32 {
        match (self.clock, actors.visit(actor)) {
            (Some(clock), _) => {
                let records = actors.records(actor);
                let times = records.times().filter(|&at| !clock.is_placeholder(at));
                times.map(|at| clock.time(at)).fold(f32::NEG_INFINITY, f32::max)
            }
            (None, Some(visit)) => visit as f32 / (actors.len() - actors.users) as f32,
            (None, None) => actor as f32 / actors.users as f32,
        }
    }
}
