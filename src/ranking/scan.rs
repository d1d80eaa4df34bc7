//! Finds the rows that may be among a list's best.
//!
//! A score is a base plus dot products in a few spaces. Sketches bound each dot product loosely, and byte codes
//! tightly. No row that could be among the best is left out, so the list is the exact one.

use std::ops::Range;

use super::top_k::{Domain, Ranking};
use crate::error::Result;
use crate::kernels::codes::{Estimate, Probe, code_width};
use crate::kernels::threshold::{count_from, highest, rows_from};
use crate::kernels::{Entry, simd, sketch};
use crate::sections::{Section, damaged};
use crate::signals::space::{BLOCK, Space};

/// With fewer rows of a block in the running, reading their codes is quicker than reading its sketch.
const WORTH_A_SKETCH: usize = BLOCK / 16;
/// With no more, reading their vectors from the file is quicker than reading the block's codes.
const FEW_ROWS: usize = BLOCK / 32;

#[inline]
pub fn group_of(domain: Domain, row: usize) -> usize {
    domain.statuses.get(row).map_or(0, |status| status.group())
}

/// A query in one space.
struct SpaceQuery<'a> {
    space: &'a Space,
    query: &'a [f32],
    probe: Probe,
}

pub struct CandidateScan<'a> {
    base: &'a [f32],
    domain: Domain<'a>,
    /// For each group, weightiest first. One serves both if they are alike.
    groups: Vec<Vec<SpaceQuery<'a>>>,
    floor: Floor,
    rows: Vec<u32>,
    estimates: Vec<Estimate>,
    upper_bounds: Vec<f32>,
    /// Rows that have passed so far, each with the most that it can score.
    passed: Vec<Entry>,
}

impl<'a> CandidateScan<'a> {
    pub fn new(ranking: &'a Ranking, domain: Domain<'a>, count: usize) -> Result<Self> {
        let distinct = if ranking.queries[0] == ranking.queries[1] { 1 } else { 2 };
        let mut groups = Vec::new();
        for queries in &ranking.queries[..distinct] {
            let mut looks = Vec::new();
            for (space, query) in domain.paired(queries).filter(|(_, query)| !simd::is_zero(query)) {
                let shape = space.codes.shape();
                let fits = space.width() == query.len()
                    && space.codes.width() == code_width(query.len())
                    && shape.page_rows as usize == BLOCK;
                if !fits || space.codes.len() < ranking.base.len() {
                    return Err(damaged(space.codes.name(), "does not match its vectors"));
                }
                looks.push(SpaceQuery { space, query, probe: Probe::new(query) });
            }
            looks.sort_by(|a, b| b.probe.reach().total_cmp(&a.probe.reach()));
            groups.push(looks);
        }
        let (rows, estimates, upper_bounds, passed) = Default::default();
        Ok(Self {
            base: &ranking.base,
            domain,
            groups,
            floor: Floor::new(count),
            rows,
            estimates,
            upper_bounds,
            passed,
        })
    }

    /// The rows that may be among the best.
    pub fn candidates(mut self) -> Result<Vec<u32>> {
        // The rows with the highest bases set a floor early, and most others then need no code read.
        self.narrow_rows(&highest(self.base, 2 * self.floor.count))?;
        self.floor.forget_rows();
        self.passed.clear();
        for block in 0..self.base.len().div_ceil(BLOCK) {
            for group in 0..self.groups.len() {
                self.screen(block, group)?;
                self.narrow(block, group)?;
            }
        }
        Ok(self.survivors())
    }

    /// The same among some rows, which are in order.
    pub fn candidates_among(mut self, rows: &[u32]) -> Result<Vec<u32>> {
        self.narrow_rows(rows).map(|()| self.survivors())
    }

    fn narrow_rows(&mut self, rows: &[u32]) -> Result<()> {
        /// A block has few of these rows, so their codes are fetched by this many blocks ahead.
        const AHEAD: usize = 4;
        let blocks = || rows.chunk_by(|a, b| *a as usize / BLOCK == *b as usize / BLOCK);
        let mut later = blocks().skip(AHEAD);
        for rows in blocks() {
            later.next().into_iter().for_each(|later| self.prefetch(later));
            for group in 0..self.groups.len() {
                let (domain, is_split) = (self.domain, self.groups.len() > 1);
                let members = rows.iter().filter(|&&row| !is_split || group_of(domain, row as usize) == group);
                self.rows.clear();
                self.rows.extend(members.map(|row| row % BLOCK as u32));
                self.narrow(rows[0] as usize / BLOCK, group)?;
            }
        }
        Ok(())
    }

    fn prefetch(&self, rows: &[u32]) {
        for &row in rows {
            simd::prefetch(&raw const self.base[row as usize], 1);
            self.groups[0].iter().for_each(|look| look.space.codes.prefetch(row));
        }
    }

    fn survivors(&self) -> Vec<u32> {
        self.passed.iter().filter(|row| row.value >= self.floor.least).map(|row| row.index).collect()
    }

    /// Whether no scan has read a block yet. The process may never ask again, so such a one prepares nothing for later.
    fn is_unread(&self, block: usize, group: usize) -> bool {
        self.groups[group].first().is_some_and(|look| !look.space.codes.has_loaded(block as u32))
    }

    /// Sets `rows` to those of a block and a group that may reach the floor, going by their bases and sketches.
    fn screen(&mut self, block: usize, group: usize) -> Result<()> {
        let (domain, span) = (self.domain, block * BLOCK..self.base.len().min((block + 1) * BLOCK));
        let is_split = self.groups.len() > 1;
        let members = if is_split { members(domain, span.clone(), group) } else { span.len() };
        self.rows.clear();
        if members == 0 {
            return Ok(());
        }
        self.upper_bounds.clear();
        self.upper_bounds.extend(&self.base[span.clone()]);
        let mut unseen = &self.groups[group][..];
        while let [SpaceQuery { space, probe, .. }, rest @ ..] = unseen
            && sketch::pays()
            && !self.is_unread(block, group)
            && members.min(count_from(&self.upper_bounds, self.floor.least - reach(unseen))) > WORTH_A_SKETCH
        {
            space.sketch(domain.source, block)?.add_upper_bounds(probe, &mut self.upper_bounds);
            unseen = rest;
        }
        rows_from(&self.upper_bounds, self.floor.least - reach(unseen), &mut self.rows);
        if members < span.len() {
            self.rows.retain(|&row| group_of(domain, span.start + row as usize) == group);
        }
        Ok(())
    }

    /// Takes `rows` of a block through each space in turn, dropping those that can no longer reach the floor.
    fn narrow(&mut self, block: usize, group: usize) -> Result<()> {
        let (bases, looks, source) = (&self.base[block * BLOCK..], &self.groups[group], self.domain.source);
        let is_unread = self.is_unread(block, group);
        self.estimates.clear();
        self.estimates.extend(self.rows.iter().map(|&row| Estimate { value: bases[row as usize], error: 0.0 }));
        for (at, SpaceQuery { space, query, probe }) in looks.iter().enumerate() {
            if self.rows.is_empty() {
                return Ok(());
            }
            if is_unread && at > 0 && self.rows.len() <= FEW_ROWS && space.is_exact() {
                let rows = Vec::from_iter(self.rows.iter().map(|row| (block * BLOCK) as u32 + row));
                space.directions(source, &rows, |at, vector, scale| {
                    self.estimates[at].value += scale * simd::dot(query, vector);
                    self.estimates[at].error += probe.rounding();
                })?;
            } else {
                probe.add_to(&mut self.estimates, space.codes.page_values(source, block as u32)?, &self.rows);
            }
            let least = self.floor.least - reach(&looks[at + 1..]);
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
        self.floor.rise();
        Ok(())
    }
}

/// The most that these can add to a score.
fn reach(looks: &[SpaceQuery]) -> f32 {
    looks.iter().map(|look| look.probe.reach()).sum()
}

/// How many of `rows` are in a group.
fn members(domain: Domain, rows: Range<usize>, group: usize) -> usize {
    let known = &domain.statuses[rows.start.min(domain.statuses.len())..rows.end.min(domain.statuses.len())];
    let in_second = known.iter().map(|status| status.group() as u16).sum::<u16>().into();
    if group == 0 { rows.len() - in_second } else { in_second }
}

/// A score that at least `count` rows are known to reach.
struct Floor {
    count: usize,
    least: f32,
    lower_bounds: Vec<f32>,
}

impl Floor {
    fn new(count: usize) -> Self {
        Self { count, least: f32::MIN, lower_bounds: Vec::new() }
    }

    /// Keeps the floor, and lets the same rows be offered again.
    fn forget_rows(&mut self) {
        self.lower_bounds.clear();
    }

    fn offer(&mut self, lower_bound: f32) {
        if lower_bound > self.least {
            self.lower_bounds.push(lower_bound);
        }
    }

    /// Takes in what has been offered.
    fn rise(&mut self) {
        if let Some(last) = self.count.checked_sub(1).filter(|_| self.lower_bounds.len() > self.count) {
            let lowest = *self.lower_bounds.select_nth_unstable_by(last, |a, b| b.total_cmp(a)).1;
            self.lower_bounds.truncate(self.count);
            // The margin covers rounding in sums with a large base.
            self.least = self.least.max(lowest - 1e-5 * lowest.abs());
        }
    }
}
