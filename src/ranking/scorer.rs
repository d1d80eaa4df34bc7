//! Asks the signals about a query. Training, serving and explaining all get their features here.

use sqlite_recsys_simd::curve;

use super::ranker::{Ranker, Term};
use super::top_k::{self, Queries, Ranking};
use crate::error::Result;
use crate::kernels::{Entry, Matrix, MatrixExt, Tally, picked, simd};
use crate::signals::feature::{Feature, Form, Weights, weigh};
use crate::signals::inventory::Status;
use crate::signals::query::Query;
use crate::signals::{Context, FeatureValues, Filler, Inquiry};

/// What one term says of the items.
enum Values<'a> {
    Prior,
    Sparse { entries: Vec<Entry>, over_largest: f32 },
    Dense { slot: usize, direction: Vec<f32> },
    Each(Filler<'a>),
}

/// The features of some items, for one query.
#[derive(Default)]
pub struct FeatureMatrix {
    /// A row for each term, and a column for each item.
    pub values: Matrix,
    /// For each term, one over its largest value. Zero unless it is sparse, which leaves just the first transform.
    pub over_largest: Vec<f32>,
}

impl FeatureMatrix {
    /// Those of one item that has none.
    pub fn blank(terms: usize) -> Self {
        Self { values: Matrix::zeros((terms, 1)), over_largest: vec![0.0; terms] }
    }

    /// Each term's values.
    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.as_slice().unwrap_or_default().chunks_exact(self.values.ncols().max(1))
    }

    /// Adds each term's weighed values to the items' scores.
    pub fn add_scores<'a>(&self, weights: impl IntoIterator<Item = &'a Weights>, scores: &mut [f32]) {
        for ((values, &over_largest), weights) in self.rows().zip(&self.over_largest).zip(weights) {
            add_weighed(scores, weights, values, over_largest);
        }
    }

    pub fn add_term(&self, term: usize, weights: &Weights, scores: &mut [f32]) {
        add_weighed(scores, weights, self.values.row_slice(term), self.over_largest[term]);
    }

    /// Just the terms at these places.
    pub fn of_terms(&self, terms: &[usize]) -> Self {
        let rows: Vec<&[f32]> = terms.iter().map(|&term| self.values.row_slice(term)).collect();
        Self {
            values: Matrix::from_values(self.values.ncols(), rows.concat()),
            over_largest: picked(&self.over_largest, terms),
        }
    }

    /// The same features of just the items at these places.
    pub fn select(&self, places: &[usize]) -> Self {
        let values =
            Matrix::from_shape_fn((self.values.nrows(), places.len()), |(term, at)| self.values[(term, places[at])]);
        Self { values, over_largest: self.over_largest.clone() }
    }
}

#[inline]
fn add_weighed(scores: &mut [f32], weights: &Weights, values: &[f32], over_largest: f32) {
    match (scores, over_largest == 0.0) {
        ([score], true) => *score += weights[0] * values[0],
        ([score], false) => *score += weigh(weights, values[0], over_largest),
        (scores, true) => simd::add_scaled(scores, weights[0], values),
        (scores, false) => curve::add_weighed(simd::chosen().1, scores, weights, values, over_largest),
    }
}

pub struct Scorer<'a> {
    pub ranker: &'a Ranker,
    pub query: &'a Query,
    pub context: Context<'a>,
    /// The items that the list may not hold, in order.
    hidden: &'a [u32],
    values: Vec<Values<'a>>,
    /// Whether the sparse values are in order of item.
    is_sorted: bool,
    /// Whether cosines may come from the byte codes, which is quicker for many items that are in order.
    pub is_rough: bool,
}

impl<'a> Scorer<'a> {
    pub fn new(ranker: &'a Ranker, query: &'a Query, hidden: &'a [u32], context: Context<'a>) -> Result<Self> {
        Self::of_first(ranker.terms.len(), ranker, query, hidden, context)
    }

    /// One that knows just the first `count` terms.
    pub fn of_first(
        count: usize,
        ranker: &'a Ranker,
        query: &'a Query,
        hidden: &'a [u32],
        context: Context<'a>,
    ) -> Result<Self> {
        let mut inquiry = Inquiry { query, context, tally: Tally::new(context.inventory.len()) };
        let mut values = Vec::with_capacity(ranker.terms.len());
        for terms in ranker.terms[..count].chunk_by(|a, b| a.feature.signal == b.feature.signal) {
            let (slot, signal) = context.signals.named(&terms[0].feature.signal)?;
            let asked: Vec<&Feature> =
                terms.iter().map(|term| &term.feature).filter(|feature| feature.form != Form::Prior).collect();
            let mut answers = signal.feature_values(&asked, &mut inquiry)?.into_iter();
            for Term { feature, .. } in terms {
                let answer = if feature.form == Form::Prior { None } else { answers.next() };
                values.push(match (feature.form, answer, signal.space()) {
                    (Form::Prior, ..) => Values::Prior,
                    (Form::Sparse, Some(FeatureValues::Sparse(entries)), _) => {
                        Values::Sparse { over_largest: over_largest(&entries, hidden), entries }
                    }
                    (Form::Dense, Some(FeatureValues::Dense(direction)), Some(_)) => Values::Dense { slot, direction },
                    (Form::Pool, Some(FeatureValues::Sparse(entries)), _) => {
                        Values::Sparse { entries, over_largest: 0.0 }
                    }
                    (Form::Pool, Some(FeatureValues::Each(value)), _) => Values::Each(value),
                    _ => return Err(feature.unknown()),
                });
            }
        }
        Ok(Self { ranker, query, context, hidden, values, is_sorted: false, is_rough: false })
    }

    /// Makes the features of single items quick to find, at the cost of finding those of a few dozen.
    pub fn sort(&mut self) {
        for values in &mut self.values {
            if let Values::Sparse { entries, .. } = values {
                entries.sort_unstable_by_key(|entry| entry.index);
            }
        }
        self.is_sorted = true;
    }

    /// The linear scores of some items, from their features. One that is not listed counts as warm.
    pub fn linear_scores(&self, items: &[u32], features: &FeatureMatrix) -> Vec<f32> {
        let statuses = || items.iter().map(|&item| self.context.inventory.status(item));
        let sums = [0, 1].map(|group| {
            let mut sums = vec![0.0; items.len()];
            if statuses().any(|status| status.group() == group) {
                features.add_scores(self.ranker.terms.iter().map(|term| &term.weights[group]), &mut sums);
            }
            sums
        });
        let offset = |status: Status| if status.is_listed() { self.ranker.offset(status) } else { 0.0 };
        statuses().enumerate().map(|(at, status)| offset(status) + sums[status.group()][at]).collect()
    }

    /// Every item that may be listed, by its linear score.
    pub fn scan(&self) -> Result<Ranking> {
        self.scan_with(self.ranker)
    }

    /// The same with the weights of another ranker, which has the same terms.
    pub fn scan_with(&self, ranker: &Ranker) -> Result<Ranking> {
        let (mut base, mut queries) = (ranker.prior_scores(self.context)?.to_vec(), Queries::default());
        let (statuses, mut warm) = (&self.context.inventory.statuses, Vec::new());
        for (Term { weights, .. }, values) in
            ranker.terms.iter().zip(&self.values).filter(|(term, _)| term.is_weighed())
        {
            match *values {
                Values::Dense { slot, ref direction } => {
                    (0..2).for_each(|group| top_k::add_query(&mut queries[group], slot, weights[group][0], direction));
                }
                Values::Sparse { ref entries, over_largest } => {
                    // Nearly all items are warm, and their divisions are quicker in a loop of their own.
                    warm.resize(entries.len(), 0.0);
                    simd::vectorized!({
                        warm.iter_mut()
                            .zip(entries)
                            .for_each(|(warm, entry)| *warm = weigh(&weights[0], entry.value, over_largest))
                    });
                    for (entry, &warm) in entries.iter().zip(&warm) {
                        let is_warm = statuses[entry.at()].group() == 0;
                        base[entry.at()] += if is_warm { warm } else { weigh(&weights[1], entry.value, over_largest) };
                    }
                }
                Values::Prior | Values::Each(_) => {}
            }
        }
        let mut ranking = Ranking::new(base, queries);
        ranking.exclude(self.hidden.iter().copied());
        Ok(ranking)
    }

    /// The features of some items, each of which is there once.
    pub fn features(&self, items: &[u32]) -> Result<FeatureMatrix> {
        self.features_of(&Vec::from_iter(0..self.values.len()), items)
    }

    /// The same for just the terms at these places.
    pub fn features_of(&self, terms: &[usize], items: &[u32]) -> Result<FeatureMatrix> {
        self.ranker.expect_priors(items.len(), self.context)?;
        let (mut matrix, chosen) =
            (Matrix::zeros((terms.len(), items.len())), || terms.iter().map(|&term| &self.values[term]));
        // Place 0 takes the values of all other items, which spares a branch that cannot be predicted.
        let (mut places, mut found) = (Vec::new(), vec![0.0; items.len() + 1]);
        if items.len() != 1 {
            places = vec![0_u32; self.context.inventory.len()];
            items.iter().zip(1..).for_each(|(&item, place)| places[item as usize] = place);
        }
        for (at, &term) in terms.iter().enumerate() {
            let row = matrix.row_slice_mut(at);
            match &self.values[term] {
                Values::Prior => self.ranker.fill_prior(term, items, row, self.context)?,
                Values::Each(fill) => fill(items, row)?,
                Values::Dense { .. } => {}
                Values::Sparse { entries, .. } if items.len() == 1 => {
                    let place = match self.is_sorted {
                        true => entries.binary_search_by_key(&items[0], |entry| entry.index).ok(),
                        false => entries.iter().position(|entry| entry.index == items[0]),
                    };
                    row[0] = place.map_or(0.0, |place| entries[place].value);
                }
                Values::Sparse { entries, .. } => {
                    found.fill(0.0);
                    entries.iter().for_each(|entry| found[places[entry.at()] as usize] = entry.value);
                    row.copy_from_slice(&found[1..]);
                }
            }
        }
        // The terms of one space share the reading of its rows.
        for (own, space) in self.context.signals.spaces().into_iter().enumerate().filter(|(_, space)| space.is_some()) {
            let directions: Vec<(usize, &[f32])> = chosen()
                .enumerate()
                .filter_map(|(row, values)| match values {
                    Values::Dense { slot, direction } if *slot == own && !simd::is_zero(direction) => {
                        Some((row, &direction[..]))
                    }
                    _ => None,
                })
                .collect();
            if let Some(space) = space.filter(|_| self.is_rough) {
                for (row, direction) in directions {
                    space.estimate(self.context.source, direction, items, matrix.row_slice_mut(row))?;
                }
            } else if let Some(space) = space.filter(|_| !directions.is_empty()) {
                space.directions(self.context.source, items, |at, vector, scale| {
                    directions
                        .iter()
                        .for_each(|&(row, direction)| matrix[(row, at)] = scale * simd::dot(direction, vector));
                })?;
            }
        }
        let scale =
            |values: &Values| if let Values::Sparse { over_largest, .. } = values { *over_largest } else { 0.0 };
        Ok(FeatureMatrix { values: matrix, over_largest: chosen().map(scale).collect() })
    }

    /// Scales the features as if nothing were hidden, which is how a reranker that stands alone has learned them.
    pub fn unhide(&self, features: &mut FeatureMatrix) {
        for (term, scale) in features.over_largest.iter_mut().enumerate().filter(|(_, scale)| **scale != 0.0) {
            *scale = over_largest(self.entries(term), &[]);
        }
    }

    /// A sparse term's values.
    pub fn entries(&self, term: usize) -> &[Entry] {
        if let Values::Sparse { entries, .. } = &self.values[term] { entries } else { &[] }
    }
}

/// One over the largest value. What is `hidden` must not set the scale.
fn over_largest(entries: &[Entry], hidden: &[u32]) -> f32 {
    let mut largest = 1e-20_f32;
    for entry in entries {
        if entry.value.abs() > largest && hidden.binary_search(&entry.index).is_err() {
            largest = entry.value.abs();
        }
    }
    largest.recip()
}
