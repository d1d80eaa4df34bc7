//! A list in order of score, made only as far as it is read.
//!
//! A score is a base plus dot products in up to two spaces. Sketches bound each dot product loosely, byte codes
//! tightly, and only what may still be among the best is scored exactly. So the list is the exact one, and its
//! start does not depend on how much of it is asked for.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use super::catalogue::Standing;
use super::space::{BLOCK, Space};
use crate::error::{Error, Result};
use crate::kernels::Entry;
use crate::kernels::codes::{Estimate, Probe, code_width};
use crate::kernels::threshold::{count_from, highest, rows_from};
use crate::kernels::{simd, sketch};
use crate::sections::{Section, Source, damaged};

const FIRST_BATCH: usize = 10;
const GROWTH: usize = 8;
/// With fewer rows of a block in the running, reading their codes is quicker than reading its sketch.
const WORTH_A_SKETCH: usize = BLOCK / 16;

/// What a list is drawn from.
#[derive(Clone, Copy)]
pub struct Pool<'a> {
    pub source: &'a dyn Source,
    pub spaces: [&'a Space; 2],
    /// Decides which queries a row meets. Rows past its end meet the first.
    pub standings: &'a [Standing],
    /// Of two rows with one score, that with the lower place comes first.
    pub places: &'a [u32],
}

/// For each group of rows, a query for each space; an empty one where the space plays no part.
pub type Queries = [[Vec<f32>; 2]; 2];

pub struct Ranking {
    /// Minus infinity keeps a row out of the list.
    base: Arc<Vec<f32>>,
    queries: Queries,
    found: Vec<Entry>,
    complete: bool,
}

impl Ranking {
    pub fn new(base: impl Into<Arc<Vec<f32>>>, queries: Queries) -> Self {
        Self { base: base.into(), queries, found: Vec::new(), complete: false }
    }

    /// A list by scores that are all known.
    pub fn of(scores: Vec<f32>) -> Self {
        Self::new(scores, Queries::default())
    }

    pub fn exclude(&mut self, rows: impl IntoIterator<Item = u32>) {
        let bases = Arc::make_mut(&mut self.base);
        for row in rows {
            if let Some(base) = bases.get_mut(row as usize) {
                *base = f32::NEG_INFINITY;
            }
        }
    }

    pub fn includes(&self, row: u32) -> bool {
        self.base.get(row as usize).is_some_and(|base| base.is_finite())
    }

    /// The row at `position`, counted from 0. `expected` is how many rows will be read, if that is known.
    pub fn get(&mut self, pool: Pool, position: usize, expected: Option<usize>) -> Result<Option<Entry>> {
        if position >= self.found.len() && !self.complete {
            let grown = (GROWTH * self.found.len()).max(FIRST_BATCH);
            let count = expected.unwrap_or(grown).max(position + 1).min(self.base.len() + 1);
            self.found = self.best(pool, count)?;
            self.complete = self.found.len() < count;
        }
        Ok(self.found.get(position).copied())
    }

    /// A row's exact score.
    pub fn score(&self, pool: Pool, row: u32) -> Result<f32> {
        let mut score = self.base[row as usize];
        for (space, query) in pool.spaces.iter().zip(&self.queries[group_of(pool, row as usize)]) {
            if !query.is_empty() {
                score += space.score(pool.source, query, row)?;
            }
        }
        // Adding zero turns -0 into 0, so that the two tie.
        if score.is_finite() { Ok(score + 0.0) } else { Err(Error::Damaged("a score is not a number".into())) }
    }

    pub fn best(&self, pool: Pool, count: usize) -> Result<Vec<Entry>> {
        let candidates = Scan::new(self, pool, count)?.candidates()?;
        for space in (0..2).filter(|&space| self.queries.iter().any(|group| !group[space].is_empty())) {
            pool.spaces[space].vectors.prepare_for(pool.source, candidates.len())?;
        }
        let scored = candidates.into_iter().map(|row| Ok(Entry::new(row, self.score(pool, row)?)));
        let mut best: Vec<Entry> = scored.collect::<Result<_>>()?;
        let place = |entry: &Entry| (pool.places.get(entry.at()), entry.index);
        let order = |a: &Entry, b: &Entry| b.value.total_cmp(&a.value).then_with(|| place(a).cmp(&place(b)));
        if best.len() > count {
            best.select_nth_unstable_by(count, order);
            best.truncate(count);
        }
        best.sort_unstable_by(order);
        Ok(best)
    }
}

#[inline]
fn group_of(pool: Pool, row: usize) -> usize {
    pool.standings.get(row).map_or(0, |standing| standing.group())
}

struct Scan<'a> {
    base: &'a [f32],
    pool: Pool<'a>,
    /// For each group, its spaces and their probes, weightiest first. One serves both if they are alike.
    groups: Vec<Vec<(&'a Space, Probe)>>,
    floor: Floor,
    rows: Vec<u32>,
    estimates: Vec<Estimate>,
    upper_bounds: Vec<f32>,
    /// Rows that have passed so far, each with the most that it can score.
    passed: Vec<Entry>,
}

impl<'a> Scan<'a> {
    fn new(ranking: &'a Ranking, pool: Pool<'a>, count: usize) -> Result<Self> {
        let distinct = if ranking.queries[0] == ranking.queries[1] { 1 } else { 2 };
        let mut groups = Vec::new();
        for queries in &ranking.queries[..distinct] {
            let mut probes = Vec::new();
            for (&space, query) in pool.spaces.iter().zip(queries).filter(|(_, query)| !simd::is_zero(query)) {
                let shape = space.codes.shape();
                let fits = space.width() == query.len()
                    && space.codes.width() == code_width(query.len())
                    && shape.page_rows as usize == BLOCK;
                if !fits || space.codes.len() < ranking.base.len() {
                    return Err(damaged(space.codes.name(), "does not match its vectors"));
                }
                probes.push((space, Probe::new(query)));
            }
            probes.sort_by(|a, b| b.1.reach().total_cmp(&a.1.reach()));
            groups.push(probes);
        }
        let (rows, estimates, upper_bounds, passed) = Default::default();
        Ok(Self { base: &ranking.base, pool, groups, floor: Floor::new(count), rows, estimates, upper_bounds, passed })
    }

    /// The rows that may be among the best.
    fn candidates(mut self) -> Result<Vec<u32>> {
        // The rows with the highest bases set a floor early, and most others then need no code read.
        for row in highest(self.base, 2 * self.floor.count) {
            let group = group_of(self.pool, row as usize).min(self.groups.len() - 1);
            self.rows = vec![row % BLOCK as u32];
            self.narrow(row as usize / BLOCK, group)?;
        }
        self.floor.forget_rows();
        self.passed.clear();
        for block in 0..self.base.len().div_ceil(BLOCK) {
            for group in 0..self.groups.len() {
                self.screen(block, group)?;
                self.narrow(block, group)?;
            }
        }
        Ok(self.passed.iter().filter(|row| row.value >= self.floor.least).map(|row| row.index).collect())
    }

    /// Sets `rows` to those of a block and a group that may reach the floor, going by their bases and sketches.
    fn screen(&mut self, block: usize, group: usize) -> Result<()> {
        let (pool, span) = (self.pool, block * BLOCK..self.base.len().min((block + 1) * BLOCK));
        let is_split = self.groups.len() > 1;
        let members = if is_split { members(pool, span.clone(), group) } else { span.len() };
        self.rows.clear();
        if members == 0 {
            return Ok(());
        }
        self.upper_bounds.clear();
        self.upper_bounds.extend(&self.base[span.clone()]);
        let mut unseen = &self.groups[group][..];
        while let [(space, probe), rest @ ..] = unseen
            && sketch::pays()
            && members.min(count_from(&self.upper_bounds, self.floor.least - reach(unseen))) > WORTH_A_SKETCH
        {
            space.sketch(pool.source, block)?.add_upper_bounds(probe, &mut self.upper_bounds);
            unseen = rest;
        }
        rows_from(&self.upper_bounds, self.floor.least - reach(unseen), &mut self.rows);
        if members < span.len() {
            self.rows.retain(|&row| group_of(pool, span.start + row as usize) == group);
        }
        Ok(())
    }

    /// Takes `rows` of a block through each space in turn, dropping those that can no longer reach the floor.
    fn narrow(&mut self, block: usize, group: usize) -> Result<()> {
        let (bases, probes) = (&self.base[block * BLOCK..], &self.groups[group]);
        self.estimates.clear();
        self.estimates.extend(self.rows.iter().map(|&row| Estimate { value: bases[row as usize], error: 0.0 }));
        for (at, (space, probe)) in probes.iter().enumerate() {
            if self.rows.is_empty() {
                return Ok(());
            }
            probe.add_to(&mut self.estimates, space.codes.page_values(self.pool.source, block as u32)?, &self.rows);
            let least = self.floor.least - reach(&probes[at + 1..]);
            let mut kept = 0;
            for at in 0..self.rows.len() {
                let estimate = self.estimates[at];
                if estimate.value + estimate.error >= least {
                    (self.rows[kept], self.estimates[kept]) = (self.rows[at], estimate);
                    kept += 1;
                }
            }
            self.rows.truncate(kept);
            self.estimates.truncate(kept);
        }
        for (&row, estimate) in self.rows.iter().zip(&self.estimates) {
            self.floor.offer(estimate.value - estimate.error);
            self.passed.push(Entry::new((block * BLOCK) as u32 + row, estimate.value + estimate.error));
        }
        Ok(())
    }
}

/// The most that these probes can add to a score.
fn reach(probes: &[(&Space, Probe)]) -> f32 {
    probes.iter().map(|(_, probe)| probe.reach()).sum()
}

/// How many of `rows` are in a group.
fn members(pool: Pool, rows: Range<usize>, group: usize) -> usize {
    let known = &pool.standings[rows.start.min(pool.standings.len())..rows.end.min(pool.standings.len())];
    let in_second = known.iter().map(|standing| standing.group() as u16).sum::<u16>().into();
    if group == 0 { rows.len() - in_second } else { in_second }
}

/// A score that at least `count` rows are known to reach.
struct Floor {
    count: usize,
    least: f32,
    lower_bounds: BinaryHeap<Reverse<Bound>>,
}

#[derive(PartialEq)]
struct Bound(f32);

impl Eq for Bound {}

impl Ord for Bound {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Bound {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Floor {
    fn new(count: usize) -> Self {
        Self { count, least: f32::MIN, lower_bounds: BinaryHeap::new() }
    }

    /// Keeps the floor, and lets the same rows be offered again.
    fn forget_rows(&mut self) {
        self.lower_bounds.clear();
    }

    fn offer(&mut self, lower_bound: f32) {
        if lower_bound <= self.least {
            return;
        }
        self.lower_bounds.push(Reverse(Bound(lower_bound)));
        if self.lower_bounds.len() > self.count {
            self.lower_bounds.pop();
        }
        if let Some(Reverse(Bound(lowest))) = self.lower_bounds.peek().filter(|_| self.lower_bounds.len() == self.count)
        {
            // The margin covers rounding in sums with a large base.
            self.least = self.least.max(lowest - 1e-5 * lowest.abs());
        }
    }
}
