//! A list in order of score, made only as far as it is read. Its start does not depend on how much is asked for.

use std::sync::Arc;

use super::scan::{CandidateScan, group_of};
use super::ties;
use crate::error::{Result, require_finite};
use crate::kernels::threshold::highest;
use crate::kernels::{Entry, simd};
use crate::sections::{IdMap, Source};
use crate::signals::inventory::Status;
use crate::signals::space::Space;
use crate::signals::{Context, Spaces};

const FIRST_BATCH: usize = 10;
const GROWTH: usize = 8;
const FEW_ROWS: usize = 256;
/// The rows at the start of a list that come from its shortlist, if it has one.
const SHORTLISTED: usize = 100;

#[derive(Clone, Copy)]
pub struct Scored {
    pub number: u32,
    pub score: f64,
}

impl Scored {
    pub fn less(self, loss: f64) -> Self {
        Self { score: self.score - loss, ..self }
    }
}

impl From<Entry> for Scored {
    fn from(entry: Entry) -> Self {
        Self { number: entry.index, score: entry.value.into() }
    }
}

/// What a list is drawn from.
#[derive(Clone, Copy)]
pub struct Domain<'a> {
    pub source: &'a dyn Source,
    pub spaces: Spaces<'a>,
    /// Decides which queries a row meets. Rows past its end meet the first.
    pub statuses: &'a [Status],
    /// Rows with one score come in the order of their ids; without ids, in that of their numbers.
    pub ids: Option<&'a IdMap>,
}

impl<'a> Domain<'a> {
    pub fn items(context: Context<'a>, ids: Option<&'a IdMap>) -> Self {
        Self { source: context.source, spaces: context.signals.spaces(), statuses: &context.inventory.statuses, ids }
    }

    /// Rows of one group, in the first space.
    pub fn plain(space: &'a Space, source: &'a dyn Source, ids: &'a IdMap) -> Self {
        Self { source, spaces: std::array::from_fn(|at| (at == 0).then_some(space)), statuses: &[], ids: Some(ids) }
    }

    /// Keeps the first `count` rows in the order of a list.
    pub fn arrange<T: Copy + Into<Scored>>(&self, rows: &mut Vec<T>, count: usize) -> Result<()> {
        ties::arrange(rows, count, self.ids, self.source)
    }

    /// The spaces in which a group has a query, each with that query.
    pub fn paired<'b>(&self, queries: &'b [Vec<f32>]) -> impl Iterator<Item = (&'a Space, &'b [f32])> {
        let pairs = self.spaces.into_iter().zip(queries).filter(|(_, query)| !query.is_empty());
        pairs.filter_map(|(space, query)| Some((space?, query.as_slice())))
    }
}

/// For each group of rows, a query for each space; an empty one where the space plays no part.
pub type Queries = [Vec<Vec<f32>>; 2];

pub struct Ranking {
    /// Minus infinity keeps a row out of the list.
    pub base: Arc<Vec<f32>>,
    pub queries: Queries,
    /// If given, the list starts with the best of these rows, which are in order. All others come after those.
    shortlist: Option<Vec<u32>>,
    /// If given, no other rows are in the list.
    kept: Option<Vec<u32>>,
    found: Vec<Entry>,
    complete: bool,
}

impl Ranking {
    pub fn new(base: impl Into<Arc<Vec<f32>>>, queries: Queries) -> Self {
        Self { base: base.into(), queries, shortlist: None, kept: None, found: Vec::new(), complete: false }
    }

    /// A list by scores that are all known.
    pub fn of(scores: Vec<f32>) -> Self {
        Self::new(scores, Queries::default())
    }

    /// A list by the dot product with `query` in the first space, added to `base`.
    pub fn near(base: impl Into<Arc<Vec<f32>>>, query: Vec<f32>) -> Self {
        Self::new(base, [vec![query.clone()], vec![query]])
    }

    pub fn base_mut(&mut self) -> &mut [f32] {
        Arc::make_mut(&mut self.base).as_mut_slice()
    }

    /// Adds `factor` times the scores of another list, to the rows that both hold.
    pub fn add(&mut self, factor: f32, other: &Self) {
        let bases = self.base_mut().iter_mut().zip(other.base.iter());
        bases.filter(|(_, more)| more.is_finite()).for_each(|(base, more)| *base += factor * more);
        for (sums, queries) in self.queries.iter_mut().zip(&other.queries) {
            queries.iter().enumerate().for_each(|(space, query)| add_query(sums, space, factor, query));
        }
    }

    /// Makes the list approximate: it looks at `rows` first. Where the score `has_more_than_cosine`, it also looks at the
    /// rows for which that other part is highest.
    pub fn shortlist(&mut self, mut rows: Vec<u32>, has_more_than_cosine: bool) {
        if has_more_than_cosine {
            rows.extend(highest(&self.base, SHORTLISTED));
            rows.sort_unstable();
        }
        rows.dedup();
        rows.retain(|&row| (row as usize) < self.base.len());
        self.shortlist = Some(rows);
    }

    /// `rows` are in order.
    pub fn keep_only(&mut self, rows: &[u32]) {
        self.shortlist = None;
        let (mut base, mut kept) = (vec![f32::NEG_INFINITY; self.base.len()], rows.to_vec());
        kept.dedup();
        kept.retain(|&row| self.includes(row));
        kept.iter().for_each(|&row| base[row as usize] = self.base[row as usize]);
        (self.base, self.kept) = (base.into(), Some(kept));
    }

    pub fn exclude(&mut self, rows: impl IntoIterator<Item = u32>) {
        let mut rows = rows.into_iter().peekable();
        // A base that is shared is copied only if it has to be.
        let bases = if rows.peek().is_some() { self.base_mut() } else { &mut [] };
        rows.for_each(|row| bases.get_mut(row as usize).into_iter().for_each(|base| *base = f32::NEG_INFINITY));
    }

    /// Whether the row at `position` has yet to be looked for.
    pub fn lacks(&self, position: usize) -> bool {
        position >= self.found.len() && !self.complete
    }

    /// Excludes the `rows`, and all that have been found. Positions then count from the first that has not.
    pub fn restart_without(&mut self, rows: impl IntoIterator<Item = u32>) {
        let found = std::mem::take(&mut self.found);
        self.exclude(found.iter().map(|row| row.index).chain(rows));
    }

    pub fn includes(&self, row: u32) -> bool {
        self.base.get(row as usize).is_some_and(|base| base.is_finite())
    }

    /// The row at `position`, counted from 0. `expected` is how many rows will be read, if that is known.
    pub fn get(&mut self, domain: Domain, position: usize, expected: Option<usize>) -> Result<Option<Entry>> {
        if self.lacks(position) {
            let grown = (GROWTH * self.found.len()).max(FIRST_BATCH);
            let count = expected.unwrap_or(grown).max(position + 1).min(self.base.len() + 1);
            let count = self.few_rows(count).filter(|_| expected.is_none()).map_or(count, |rows| rows.len() + 1);
            self.found = self.best(domain, count)?;
            self.complete = self.found.len() < count;
        }
        Ok(self.found.get(position).copied())
    }

    /// The rows that were kept, if scoring them all is quicker than a scan for the best `count`.
    fn few_rows(&self, count: usize) -> Option<&[u32]> {
        self.kept
            .as_deref()
            .filter(|rows| rows.len() <= FEW_ROWS.max(GROWTH * GROWTH * count.saturating_sub(FIRST_BATCH)))
    }

    /// A row's exact score.
    pub fn score(&self, domain: Domain, row: u32) -> Result<f32> {
        Ok(self.scored(domain, &[row])?[0].value)
    }

    /// Each of the rows with its exact score, in any order.
    fn scored(&self, domain: Domain, rows: &[u32]) -> Result<Vec<Entry>> {
        let mut all = Vec::with_capacity(rows.len());
        for (group, queries) in self.queries.iter().enumerate() {
            let rows: Vec<u32> = rows.iter().copied().filter(|&row| group_of(domain, row as usize) == group).collect();
            let first = all.len();
            // Adding zero turns -0 into 0, so that the two tie.
            all.extend(rows.iter().map(|&row| Entry::new(row, self.base[row as usize] + 0.0)));
            for (space, query) in domain.paired(queries) {
                space.directions(domain.source, &rows, |at, vector, scale| {
                    all[first + at].value += scale * simd::dot(query, vector)
                })?;
            }
        }
        require_finite(all.iter().map(|row| row.value))?;
        Ok(all)
    }

    pub fn best(&self, domain: Domain, count: usize) -> Result<Vec<Entry>> {
        let Some(shortlist) = &self.shortlist else { return self.best_of(domain, None, count) };
        let mut best = self.best_of(domain, Some(shortlist), count.min(SHORTLISTED))?;
        if best.len() < count {
            let mut rest = self.best_of(domain, None, count)?;
            rest.retain(|row| best.iter().all(|first| first.index != row.index));
            // A neighbour that was missed comes later, with a score to match.
            let ceiling = best.last().map_or(f32::INFINITY, |last| last.value.next_down());
            let drop = rest.first().map_or(0.0, |first| (first.value - ceiling).max(0.0));
            best.extend(rest.into_iter().map(|row| Entry::new(row.index, (row.value - drop).min(ceiling))));
            best.truncate(count);
        }
        Ok(best)
    }

    /// The best of some rows, which are in order, or of all.
    pub fn best_of(&self, domain: Domain, rows: Option<&[u32]>, count: usize) -> Result<Vec<Entry>> {
        let candidates = match (rows, self.few_rows(count)) {
            (Some(rows), _) => CandidateScan::new(self, domain, count)?.candidates_among(rows),
            (None, Some(rows)) => Ok(rows.iter().copied().filter(|&row| self.includes(row)).collect()),
            (None, None) => CandidateScan::new(self, domain, count)?.candidates(),
        };
        let mut best = self.scored(domain, &candidates?)?;
        domain.arrange(&mut best, count).map(|()| best)
    }
}

/// Adds `factor` times a query to a group's sum in one space.
pub fn add_query(sums: &mut Vec<Vec<f32>>, space: usize, factor: f32, query: &[f32]) {
    sums.resize(sums.len().max(space + 1), Vec::new());
    let sum = &mut sums[space];
    sum.resize(sum.len().max(query.len()), 0.0);
    simd::add_scaled(sum, factor, query);
}
