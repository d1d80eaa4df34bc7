//! Item-kNN and EASE over any sets of items: people's histories, or their baskets.
//!
//! With `G = XᵀX` over the sets, each item gets a ridge regression on its closest co-occurring items N:
//! `(G_NN + ridge I)⁻¹ G_Nj`. That is EASE (Steck 2019) made local, so the cost is linear in items.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::deletion::{Deletion, Meeting};
use super::feature::Feature;
use super::query::Window;
use super::{FeatureValues, Inquiry};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{self, Entry, Sparse, Tally, linear, mix, simd, sparse};
use crate::memory::Work;
use crate::sections::{Codec, RoundedEntries, Rows, Section, Source, sections};

const NEIGHBOURS: usize = 100;
/// The ridge is the first, and the second for each item of a usual set: in large sets, more pairs meet by chance.
const RIDGE: [f32; 2] = [40.0, 0.15];
/// Added to counts under a square root, so that one chance meeting of two rare items means little.
pub const SHRINKAGE: f32 = 10.0;
/// Pairs of events that are counted. Past that, only the latest items of the largest sets are.
const PAIR_BUDGET: usize = 4_000_000_000;
/// No set counts for more pairs than this many items make, however few sets there are.
const LARGEST_SET: usize = 2000;
const LONGEST_ROW: usize = 1000;
/// Entries of `G` that are held.
const ENTRY_BUDGET: usize = 40_000_000;
/// An item in nearly every set bears on every other; only its strongest weights are kept.
const MOST_WEIGHTS: usize = 1000;
const MOST_COSINES: usize = 50;
/// Regressions that are set up together, so that a row of `G` is read once for all of them.
const BATCH: usize = 512;

/// Sets of items, cut to the budget of pairs, and the sets that hold each item.
pub struct Sets<'a> {
    all: &'a Sparse,
    largest: usize,
    pub holders: Sparse,
}

impl<'a> Sets<'a> {
    pub fn new(all: &'a Sparse, items: usize) -> Self {
        let largest = kernels::cap_within(&all.lengths(), LARGEST_SET, PAIR_BUDGET, |size| size * size);
        let sets = Self { all, largest, holders: Sparse::default() };
        let held = |set: u32| sets.row(set).iter().map(move |entry| (entry.index, Entry::new(set, entry.value)));
        Self { holders: Sparse::group(items, || (0..all.len() as u32).flat_map(held)), ..sets }
    }

    #[inline]
    pub fn row(&self, set: u32) -> &'a [Entry] {
        let row = self.all.row(set as usize);
        &row[row.len().saturating_sub(self.largest)..]
    }

    /// Adds to the tally each set that holds an item, times the `weight` of that holding.
    #[inline]
    pub fn add_holders(&self, item: usize, tally: &mut Tally, weight: impl Fn(&Entry) -> f32) {
        let holders = self.holders.row(item);
        simd::read_ahead(holders.iter().map(|holder| self.row(holder.index)), |at, set| {
            tally.add_row(weight(&holders[at]), set)
        });
    }

    /// The processor seconds that going through all pairs takes, roughly.
    pub fn cost(all: &Sparse) -> f64 {
        1.5e-9 * all.rows().map(|set| set.len().min(LARGEST_SET).pow(2) as f64).sum::<f64>()
    }
}

pub struct Neighbours {
    /// Row `i` holds the weight of having `i` in the regression of each other item.
    pub ease: Rows<Entry>,
    /// Each item's largest cosines between columns of `X`.
    pub knn: Rows<Entry>,
}

sections!(Neighbours: ease, knn);

impl Neighbours {
    pub fn new([ease, knn]: [&'static str; 2]) -> Self {
        let rows = |name| Rows::versioned(name, 2, Codec::packed::<RoundedEntries<false>>());
        Self { ease: rows(ease), knn: rows(knn) }
    }

    pub fn memory(work: &Work) -> f64 {
        let (pairs, items) = (work.pairs(), work.items);
        pairs.min(items * 1000.0).min(items.max(4e5) * 100.0) * 16.0 + pairs.min(items * 100.0) * 16.0
    }

    /// The processor seconds that `fit` takes, roughly.
    pub fn cost(sets: &Sparse, items_with_events: usize) -> f64 {
        let counting = Sets::cost(sets);
        // A regression reads its neighbours' rows, which are long only where there are many pairs.
        counting + (20.0 * counting).min(5e-5 * items_with_events as f64) + 1e-5 * items_with_events as f64
    }

    pub fn validate(&mut self, items: usize) -> Result<()> {
        self.ease.validate_sparse(items, items)?;
        self.knn.validate_sparse(items, items)
    }

    pub fn fit(&mut self, sets: &Sparse, items: usize, job: &Job) -> Result<()> {
        self.ease.clear();
        job.begin("counting co-occurrences")?;
        let gram = Gram::new(&Sets::new(sets, items), job)?;
        let cosines = Sparse::build(items, job, || (), |(), item, row| gram.cosines(item, row))?;
        store(&mut self.knn, cosines, budget(sets) / 2);
        job.begin("fitting behaviour")?;
        let rows = { gram }.regressions(job)?;
        let strongest = |(): &mut (), item, row: &mut Vec<Entry>| {
            row.extend(rows.row(item));
            if row.len() > MOST_WEIGHTS {
                row.select_nth_unstable_by(MOST_WEIGHTS, |a, b| b.value.abs().total_cmp(&a.value.abs()));
                row.truncate(MOST_WEIGHTS);
            }
        };
        store(&mut self.ease, Sparse::build(items, job, || (), strongest)?, budget(sets));
        Ok(())
    }

    /// A meeting matters only where there are few, and there `G` is nearly its diagonal.
    pub fn withdraw(&mut self, source: &dyn Source, deletion: &Deletion) -> Result<()> {
        deletion.unlink(&mut self.ease, source, |Meeting { holders: [from, _], .. }| (from + RIDGE[0]).recip())?;
        deletion.unlink(&mut self.knn, source, |meeting| shrunk_cosine(1.0, meeting.holders))
    }

    pub fn keep_for(&mut self, sources: &[&str]) {
        let unread = [("ease", &mut self.ease), ("knn", &mut self.knn)].into_iter();
        unread.filter(|(source, _)| !sources.contains(source)).for_each(|(_, rows)| rows.clear());
    }

    /// For the features `ease`, `knn` and `knn_squared`.
    fn rows(&self, feature: &Feature) -> Result<&Rows<Entry>> {
        match feature.source.as_str() {
            "ease" => Ok(&self.ease),
            "knn" | "knn_squared" => Ok(&self.knn),
            _ => Err(feature.unknown()),
        }
    }

    /// A stored row is in order of item.
    pub fn causes(&self, feature: &Feature, past: &[u32], item: u32, source: &dyn Source) -> Result<Vec<f32>> {
        let weight = |row: &[Entry]| row.binary_search_by_key(&item, |own| own.index).map_or(0.0, |at| row[at].value);
        let mut causes = Vec::with_capacity(past.len());
        self.rows(feature)?.for_each(source, past, |_, row| causes.push(weight(row))).map(|()| causes)
    }

    pub fn values_of<'a>(&self, feature: &Feature, asked: &mut Inquiry) -> Result<FeatureValues<'a>> {
        let mut sums = sum_rows(self.rows(feature)?, feature.window, asked)?;
        if feature.source == "knn_squared" {
            sums.iter_mut().for_each(|sum| sum.value *= sum.value);
        }
        Ok(FeatureValues::Sparse(sums))
    }
}

fn shrunk_cosine(shared: f32, [one, other]: [f32; 2]) -> f32 {
    shared / ((one + SHRINKAGE) * (other + SHRINKAGE)).sqrt()
}

/// How many weights to keep of those that these sets give: two for each of their entries, or one for twenty of their
/// pairs. Most of the others rest on one chance meeting.
pub fn budget(sets: &Sparse) -> usize {
    let pairs: usize = sets.rows().map(|set| set.len().min(LARGEST_SET).pow(2)).sum();
    (2 * sets.values().len()).max(pairs / 20).clamp(400_000, 4_000_000)
}

/// Stores rows, with no more than `budget` entries in all.
pub fn store(section: &mut Rows<Entry>, rows: Sparse, budget: usize) {
    // Packed pages of this size fill those of SQLite well.
    section.set_ragged_in_pages_of(&sparse::pruned(rows, budget), 2048);
}

/// The sum of the rows of the items in a window, each times the item's weight.
pub fn sum_rows(
    rows: &Rows<Entry>,
    window: Window,
    Inquiry { query, context, tally }: &mut Inquiry,
) -> Result<Vec<Entry>> {
    let items = query.window(window, *context)?;
    let indexes: Vec<u32> = items.iter().map(|item| item.index).collect();
    rows.for_each(context.source, &indexes, |at, row| tally.add_row(items[at].value, row))?;
    Ok(tally.take())
}

struct Gram {
    ridge: f32,
    diagonal: Vec<f32>,
    /// Each row starts with the item's closest neighbours, and goes on with the largest of its other entries.
    rows: Sparse,
}

impl Gram {
    fn new(sets: &Sets, job: &Job) -> Result<Self> {
        let (holders, items) = (&sets.holders, sets.holders.len());
        let diagonal: Vec<f32> =
            holders.rows().map(|row| row.iter().map(|entry| entry.value * entry.value).sum()).collect();
        let scales: Vec<f32> = diagonal.iter().map(|count| (count + SHRINKAGE).sqrt().recip()).collect();
        let reach: Vec<usize> =
            holders.rows().map(|row| row.iter().map(|holder| sets.row(holder.index).len()).sum()).collect();
        let kept = kernels::cap_within(&reach, LONGEST_ROW, ENTRY_BUDGET, |size| size).max(NEIGHBOURS);
        let usual_set = reach.iter().sum::<usize>() as f32 / holders.values().len().max(1) as f32;
        let fill = |tally: &mut Tally, item, row: &mut Vec<Entry>| {
            sets.add_holders(item, tally, |holder| holder.value);
            *row = tally.take();
            row.retain(|entry| entry.at() != item);
            if row.len() > NEIGHBOURS {
                let closeness = |entry: &Entry| Entry::new(entry.index, entry.value * scales[entry.at()]);
                row.select_nth_unstable_by(NEIGHBOURS, |a, b| Entry::largest_first(&closeness(a), &closeness(b)));
            }
            if row.len() > kept {
                row[NEIGHBOURS..].select_nth_unstable_by(kept - NEIGHBOURS, Entry::largest_first);
                row.truncate(kept);
            }
        };
        Ok(Self {
            rows: Sparse::build(items, job, || Tally::new(items), fill)?,
            diagonal,
            ridge: RIDGE[0] + RIDGE[1] * usual_set,
        })
    }

    fn neighbours(&self, item: usize) -> &[Entry] {
        let row = self.rows.row(item);
        &row[..row.len().min(NEIGHBOURS)]
    }

    fn cosines(&self, item: usize, row: &mut Vec<Entry>) {
        let sizes = |other: &Entry| [self.diagonal[item], self.diagonal[other.at()]];
        let cosine = |other: &Entry| Entry::new(other.index, shrunk_cosine(other.value, sizes(other)));
        row.extend(self.neighbours(item).iter().map(cosine));
        sparse::keep_largest(row, MOST_COSINES);
    }

    /// Row `i` holds the weight of `i` in the regression of each item that has it for a neighbour.
    fn regressions(&self, job: &Job) -> Result<Sparse> {
        let items = self.rows.len();
        let mut order = Vec::from_iter((0..items).filter(|&item| !self.neighbours(item).is_empty()));
        // Min-hashing (Broder 1997) brings together the items with neighbours in common, and their neighbours too.
        let least = |of: &(dyn Fn(usize) -> u64 + Sync)| -> Vec<u64> {
            let least = |item| self.neighbours(item).iter().map(|one| of(one.at())).min().unwrap_or(u64::MAX);
            (0..items).into_par_iter().map(least).collect()
        };
        let (near, other) = (least(&|item| mix(item as u64)), least(&|item| mix(!(item as u64))));
        let far = least(&|item| near[item]);
        order.sort_by_key(|&item| (far[item], near[item], other[item]));
        let done = AtomicUsize::new(0);
        let solve = |scratch: &mut [Vec<f32>; 2], batch: &[usize]| {
            job.advance(done.fetch_add(batch.len(), Relaxed) as f32 / order.len() as f32)?;
            Ok(self.regress(batch, scratch))
        };
        let scratch = || [vec![0.0; items], vec![0.0; BATCH.min(items) * NEIGHBOURS * NEIGHBOURS]];
        let solved: Vec<Vec<f32>> = order.par_chunks(BATCH).map_init(scratch, solve).collect::<Result<_>>()?;
        let pairs = || order.iter().flat_map(|&item| self.neighbours(item).iter().map(move |one| (one.index, item)));
        let weighed = |((neighbour, item), &weight): ((u32, usize), &f32)| (neighbour, Entry::new(item as u32, weight));
        Ok(Sparse::group(items, || pairs().zip(solved.iter().flatten()).map(weighed)))
    }

    /// The weights of each item's neighbours, end to end. `dense` has a zero for each item, and is left so.
    fn regress(&self, batch: &[usize], [dense, grams]: &mut [Vec<f32>; 2]) -> Vec<f32> {
        const ROOM: usize = NEIGHBOURS * NEIGHBOURS;
        let neighbours = Vec::from_iter(batch.iter().map(|&item| self.neighbours(item)));
        // Each neighbour, with its item's place in the batch and its own among that item's neighbours.
        let mut uses: Vec<(u32, u16, u16)> = Vec::new();
        for (own, member) in neighbours.iter().zip(0..) {
            uses.extend(own.iter().zip(0..).map(|(neighbour, place)| (neighbour.index, member, place)));
        }
        uses.sort_unstable_by_key(|used| used.0);
        let uses = Vec::from_iter(uses.chunk_by(|a, b| a.0 == b.0));
        simd::read_ahead(uses.iter().map(|uses| self.rows.row(uses[0].0 as usize)), |at, row| {
            let (item, dense) = (uses[at][0].0 as usize, &mut dense[..]);
            row.iter().for_each(|entry| dense[entry.at()] = entry.value);
            dense[item] = self.diagonal[item];
            for &(_, member, place) in uses[at] {
                let others = neighbours[usize::from(member)];
                let cells = &mut grams[usize::from(member) * ROOM + usize::from(place) * others.len()..];
                cells.iter_mut().zip(others).for_each(|(cell, other)| *cell = dense[other.at()]);
            }
            // Filling writes many values at a time.
            match dense.len() < 8 * row.len() {
                true => dense.fill(0.0),
                false => row.iter().for_each(|entry| dense[entry.at()] = 0.0),
            }
            dense[item] = 0.0;
        });
        let solve = |(gram, neighbours): (&mut [f32], &[Entry])| {
            let size = neighbours.len();
            // A pair that one row had no room for may be in the other.
            for one in 1..size {
                let (above, row) = gram.split_at_mut(one * size);
                for (cell, other) in row.iter_mut().zip(above.chunks_exact_mut(size)) {
                    *cell = if other[one] > *cell { other[one] } else { *cell };
                    other[one] = *cell;
                }
            }
            let shared = Vec::from_iter(neighbours.iter().map(|neighbour| neighbour.value));
            linear::conjugate_gradient(&gram[..size * size], self.ridge, &shared)
        };
        grams.chunks_mut(ROOM).zip(neighbours).flat_map(solve).collect()
    }
}
