//! Item-kNN and EASE over any sets of items: people's histories, or their baskets.
//!
//! With `G = XᵀX` over the sets, each item gets a ridge regression on its closest co-occurring items N:
//! `(G_NN + ridge I)⁻¹ G_Nj`. That is EASE (Steck 2019) made local, so the cost is linear in items.

use super::feature::Feature;
use super::query::Window;
use super::{FeatureValues, Inquiry};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{self, Entry, Matrix, MatrixExt, Sparse, Tally, linear, simd, sparse};
use crate::memory::Work;
use crate::sections::{Codec, RoundedEntries, Rows, Section, sections};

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
        3e-9 * all.rows().map(|set| set.len().min(LARGEST_SET).pow(2) as f64).sum::<f64>()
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
        counting + (30.0 * counting).min(2e-4 * items_with_events as f64) + 3e-5 * items_with_events as f64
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
        let columns =
            Sparse::build(items, job, || vec![u8::MAX; items], |places, item, row| gram.regress(item, places, row))?;
        drop(gram);
        let rows = { columns }.transpose(items);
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

    pub fn keep_for(&mut self, sources: &[&str]) {
        let unread = [("ease", &mut self.ease), ("knn", &mut self.knn)].into_iter();
        unread.filter(|(source, _)| !sources.contains(source)).for_each(|(_, rows)| rows.clear());
    }

    /// For the features `ease`, `knn` and `knn_squared`.
    pub fn values_of<'a>(&self, feature: &Feature, asked: &mut Inquiry) -> Result<FeatureValues<'a>> {
        let rows = match feature.source.as_str() {
            "ease" => &self.ease,
            "knn" | "knn_squared" => &self.knn,
            _ => return Err(feature.unknown()),
        };
        let mut sums = sum_rows(rows, feature.window, asked)?;
        if feature.source == "knn_squared" {
            sums.iter_mut().for_each(|sum| sum.value *= sum.value);
        }
        Ok(FeatureValues::Sparse(sums))
    }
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
        let size = |item: usize| self.diagonal[item] + SHRINKAGE;
        let cosine = |other: &Entry| Entry::new(other.index, other.value / (size(item) * size(other.at())).sqrt());
        row.extend(self.neighbours(item).iter().map(cosine));
        sparse::keep_largest(row, MOST_COSINES);
    }

    /// `places` is scratch that maps an item to its place among the neighbours.
    fn regress(&self, item: usize, places: &mut [u8], weights: &mut Vec<Entry>) {
        let neighbours = self.neighbours(item);
        neighbours.iter().zip(0..).for_each(|(neighbour, place)| places[neighbour.at()] = place);
        let (size, mut gram) = (neighbours.len(), Matrix::zeros((neighbours.len(), neighbours.len())));
        simd::read_ahead(neighbours.iter().map(|neighbour| self.rows.row(neighbour.at())), |own, row| {
            // Entries of other items land past the neighbours', which spares a branch that cannot be predicted.
            let mut found = [0.0_f32; 256];
            row.iter().for_each(|entry| found[usize::from(places[entry.at()])] = entry.value);
            found[own] = self.diagonal[neighbours[own].at()];
            gram.row_slice_mut(own).copy_from_slice(&found[..size]);
        });
        neighbours.iter().for_each(|neighbour| places[neighbour.at()] = u8::MAX);
        // A pair that one row had no room for may be in the other.
        for (one, other) in (0..size).flat_map(|one| (0..one).map(move |other| (one, other))) {
            let larger = gram[(one, other)].max(gram[(other, one)]);
            (gram[(one, other)], gram[(other, one)]) = (larger, larger);
        }
        let shared: Vec<f32> = neighbours.iter().map(|neighbour| neighbour.value).collect();
        let solved = linear::conjugate_gradient(&gram, self.ridge, &shared);
        weights.extend(neighbours.iter().zip(&solved).map(|(neighbour, &weight)| Entry::new(neighbour.index, weight)));
    }
}
