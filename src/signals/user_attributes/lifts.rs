//! How much likelier a segment's members are to take each item than anyone is.
//!
//! A lift is the logarithm of the takers over those to be expected. The lifts' weights are fitted on pairs of takes by
//! two users, to tell who took which. Popularity cancels out of that, and neither user is in the counts for it.

use ndarray::Array2;
use rand::RngExt;
use rayon::prelude::*;

use super::segments::Segments;
use super::weights::Weights;
use crate::error::Result;
use crate::events::log::{self, Event, Log};
use crate::job::Job;
use crate::kernels::{self, Entry, Ragged, Sparse, Tally, sparse};

/// Takers that are added to both sides of a lift, so that a few say little.
const SMOOTHING: f32 = 2.0;
/// A segment keeps the items whose takers differ most from those expected.
const MOST_ITEMS: usize = 1000;
/// Past this many takes, an evenly spread part of the users says as much.
const MOST_TAKES: usize = 4_000_000;
const PAIRS: usize = 20_000;

struct Counts<'a> {
    members: &'a [&'a [u32]],
    /// Each user's goals, in order.
    takes: Ragged<u32>,
    /// Each segment's takers by item, in order; and its share of all takes.
    by_segment: Sparse,
    shares: Vec<f32>,
    by_item: Vec<f32>,
}

/// A row for each segment. `members` has each user's segments.
pub fn learn(segments: &Segments, members: &[&[u32]], log: &Log, seed: u64, job: &Job) -> Result<(Sparse, Weights)> {
    let counts = Counts::new(segments.len(), members, log, job)?;
    let weights = Weights::fit(&counts.all_margins(segments, seed, job)?, job)?;
    let mut by_takers = Vec::from_iter(0..log.items as u32);
    by_takers.sort_by(|&a, &b| counts.by_item[b as usize].total_cmp(&counts.by_item[a as usize]));
    let row = |(): &mut (), segment: usize, row: &mut Vec<Entry>| {
        if weights.given(&[segments.partition(segment as u32)]) == [0.0] {
            return;
        }
        let taken = counts.by_segment.row(segment);
        let expected = |item: u32| counts.shares[segment] * counts.by_item[item as usize];
        let missed = by_takers.iter().take_while(|&&item| expected(item) > SMOOTHING / 10.0);
        let missed = missed.filter(|&&item| takers(taken, item) == 0.0).map(|&item| Entry::new(item, 0.0));
        let surprise = |own: Entry| Entry::new(own.index, (own.value - expected(own.index)).abs());
        row.extend(taken.iter().copied().chain(missed).map(surprise).filter(|own| own.value > 0.0));
        sparse::keep_largest(row, MOST_ITEMS);
        row.sort_unstable_by_key(|own| own.index);
        row.iter_mut().for_each(|own| own.value = lift(takers(taken, own.index), expected(own.index)));
    };
    Ok((Sparse::build(segments.len(), job, || (), row)?, weights))
}

fn lift(takers: f32, expected: f32) -> f32 {
    ((takers + SMOOTHING) / (expected + SMOOTHING)).ln()
}

fn takers(row: &[Entry], item: u32) -> f32 {
    row.binary_search_by_key(&item, |own| own.index).map_or(0.0, |at| row[at].value)
}

impl<'a> Counts<'a> {
    fn new(segments: usize, members: &'a [&'a [u32]], log: &Log, job: &Job) -> Result<Self> {
        let timelines = || log.timelines.rows().take(log.users).zip(members);
        let events: usize = timelines().filter(|(_, own)| !own.is_empty()).map(|(timeline, _)| timeline.len()).sum();
        let goals = |(user, (timeline, own)): (usize, (&[Event], &&[u32]))| {
            let counts = !own.is_empty() && user.is_multiple_of(events.div_ceil(MOST_TAKES).max(1));
            log::items(timeline.iter().filter(|event| counts && event.is(Event::GOAL)))
        };
        let takes: Ragged<u32> = timelines().enumerate().map(goals).collect();
        let pairs =
            || (0..).zip(&members[..takes.len()]).flat_map(|(user, own)| own.iter().map(move |&own| (own, user)));
        let users: Ragged<u32> = Ragged::group(segments, pairs);
        let count = |tally: &mut Tally, segment: usize, row: &mut Vec<Entry>| {
            for &user in users.row(segment) {
                tally.add_all(takes.row(user as usize).iter().map(|&item| Entry::new(item, 1.0)));
            }
            row.extend(tally.take());
            row.sort_unstable_by_key(|own| own.index);
        };
        let by_segment = Sparse::build(segments, job, || Tally::new(log.items), count)?;
        let share = |row: &[Entry]| row.iter().map(|own| own.value).sum::<f32>() / takes.values().len().max(1) as f32;
        let (shares, mut by_item) = (by_segment.rows().map(share).collect(), vec![0.0; log.items]);
        takes.values().iter().for_each(|&item| by_item[item as usize] += 1.0);
        Ok(Self { members, takes, by_segment, shares, by_item })
    }

    /// For each partition, how much better its lifts explain two takes as they were than with the items swapped.
    fn margins(&self, pair: [(u32, u32); 2], segments: &Segments) -> Vec<f64> {
        let (users, mut margins) = (pair.map(|take| take.0 as usize), vec![0.0; segments.partitions()]);
        for (side, &(_, item)) in pair.iter().enumerate() {
            let own_takers = || users.into_iter().filter(|&user| self.takes.row(user).binary_search(&item).is_ok());
            let others = self.by_item[item as usize] - own_takers().count() as f32;
            for (user, sign) in [(users[side], 1.0), (users[1 - side], -1.0)] {
                for &segment in self.members[user] {
                    let own = own_takers().filter(|&taker| self.members[taker].contains(&segment)).count();
                    let found = takers(self.by_segment.row(segment as usize), item) - own as f32;
                    let lift = lift(found.max(0.0), self.shares[segment as usize] * others.max(0.0));
                    margins[segments.partition(segment)] += sign * f64::from(lift);
                }
            }
        }
        margins
    }

    /// A row of those for each of many pairs.
    fn all_margins(&self, segments: &Segments, seed: u64, job: &Job) -> Result<Array2<f64>> {
        let (takes, mut random) = (Vec::from_iter(self.takes.pairs()), kernels::random(seed, 15));
        let drawn = (0..PAIRS.min(takes.len())).map(|_| [(); 2].map(|()| takes[random.random_range(0..takes.len())]));
        let pairs = Vec::from_iter(drawn.filter(|pair| pair[0].0 != pair[1].0));
        let margins = |&pair: &[(u32, u32); 2]| job.check().map(|()| self.margins(pair, segments));
        let margins: Vec<Vec<f64>> = pairs.par_iter().map(margins).collect::<Result<_>>()?;
        Ok(Array2::from_shape_fn((pairs.len(), segments.partitions()), |(pair, partition)| margins[pair][partition]))
    }
}
