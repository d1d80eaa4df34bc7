//! An item's attributes as a TF-IDF row whose terms are values.
//!
//! A quantity also has a share in the two nearest of a few quantiles, so that near values are alike whatever their
//! unit. Each attribute is weighed by how far the items of one history agree on it beyond chance.

use hashbrown::HashMap;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::data::attributes::{Attribute, Attributes};
use crate::kernels::{self, Entry, Ragged, Sparse, sparse};

/// The quantiles that are terms, and the finer ones by which a value finds its place between them.
const KNOTS: usize = 8;
const QUANTILES: usize = 64;
/// Pairs of items on which agreement is measured.
const PAIRS: usize = 20_000;
/// The agreement that is assumed of a category and of a quantity, and the pairs that the assumption counts for.
const USUAL_AGREEMENT: [f32; 2] = [0.15, 0.04];
const SHRINKAGE: f32 = 100.0;
/// No attribute counts for less than this share of the most informative.
const LIGHTEST: f32 = 0.05;

#[derive(Serialize, Deserialize)]
pub struct Name {
    pub name: String,
    /// How much more two items of one history agree on it than any two do, from 0 to 1.
    pub agreement: f32,
    /// Empty for a category.
    quantiles: Vec<f64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ValueTerm {
    key: u64,
    /// A place among the names.
    pub name: u32,
    idf: f32,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Encoding {
    pub names: Vec<Name>,
    pub terms: Vec<ValueTerm>,
}

impl Name {
    /// `values` are all of this attribute's, where NaN stands for one that is not a number.
    fn new(name: &str, mut values: Vec<f64>) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let is_quantity = !values.is_empty() && values.iter().all(|value| !value.is_nan());
        let quantiles =
            (0..QUANTILES).filter(|_| is_quantity).map(|at| values[(2 * at + 1) * values.len() / (2 * QUANTILES)]);
        Self { name: name.into(), agreement: USUAL_AGREEMENT[usize::from(is_quantity)], quantiles: quantiles.collect() }
    }

    /// The keys of a value's terms, each with its share.
    fn keys(&self, value: Attribute) -> Vec<(u64, f32)> {
        if self.quantiles.is_empty() || value.number.is_nan() {
            return vec![(value.key, 1.0)];
        }
        let below =
            self.quantiles.iter().map(|&edge| usize::from(edge < value.number) + usize::from(edge <= value.number));
        let place = below.sum::<usize>() as f32 / (2 * self.quantiles.len()) as f32 * (KNOTS - 1) as f32;
        let knot = |knot: f32| (Attribute::key(&self.name, &[0, knot as u8]), (1.0 - (place - knot).abs()).sqrt());
        // Codes are often numbers too, so the exact value keeps a small share.
        [(value.key, 0.3), knot(place.floor()), knot(place.floor() + 1.0)]
            .into_iter()
            .filter(|key| key.1 > 0.0)
            .collect()
    }
}

impl Encoding {
    /// Also gives each item's row. `histories` are sets of items.
    pub fn fit(attributes: &Attributes, histories: &Sparse, seed: u64) -> (Self, Sparse) {
        let items = || 0..attributes.rows.len() as u32;
        let by_name = Ragged::group(attributes.names.len(), || {
            items().flat_map(|item| attributes.of(item)).map(|(_, value)| (value.name, value.number))
        });
        let named = attributes.names.iter().zip(by_name.rows()).filter(|(_, values)| !values.is_empty());
        let mut encoding =
            Self { names: named.map(|(name, values)| Name::new(name, values.to_vec())).collect(), terms: Vec::new() };
        encoding.names.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let mut rows = encoding.shares(attributes, items());
        let mut holders = vec![0.0_f32; encoding.terms.len()];
        rows.values().iter().for_each(|entry| holders[entry.at()] += 1.0);
        // A value that no other item has relates none, and should not drown those that do.
        for (term, holders) in encoding.terms.iter_mut().zip(holders).filter(|(_, holders)| *holders > 1.0) {
            term.idf = (rows.len() as f32 / holders).ln() + 1.0;
        }
        encoding.measure_agreement(&rows, histories, seed);
        rows.rows_mut().for_each(|row| encoding.weigh(row));
        (encoding, rows)
    }

    /// The rows of some items, whose names and values may be new.
    pub fn take(&mut self, attributes: &Attributes, items: &[u32]) -> Sparse {
        let mut rows = self.shares(attributes, items.iter().copied());
        rows.rows_mut().for_each(|row| self.weigh(row));
        rows
    }

    /// That of the most informative attribute.
    pub fn agreement(&self) -> f32 {
        self.names.iter().fold(0.0, |most, name| name.agreement.max(most))
    }

    pub fn is_sound(&self) -> bool {
        self.terms.iter().all(|term| (term.name as usize) < self.names.len() && (0.0..100.0).contains(&term.idf))
            && self.names.iter().all(|name| (0.0..=1.0).contains(&name.agreement))
    }

    /// Each row in order of term, and not yet weighed.
    fn shares(&mut self, attributes: &Attributes, items: impl Iterator<Item = u32>) -> Sparse {
        let mut numbers: HashMap<u64, u32> = self.terms.iter().map(|term| term.key).zip(0..).collect();
        let mut places: HashMap<String, usize> = self.names.iter().map(|name| name.name.clone()).zip(0..).collect();
        let row = |item: u32| {
            let mut keys = Vec::new();
            for (name, value) in attributes.of(item) {
                let place = *places.entry_ref(name).or_insert(self.names.len());
                self.names.extend((place == self.names.len()).then(|| Name::new(name, Vec::new())));
                keys.extend(self.names[place].keys(value).into_iter().map(|(key, share)| (key, share, place as u32)));
            }
            // Terms are numbered as they are met, which must not depend on the order of an item's rows.
            keys.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
            keys.dedup_by_key(|key| key.0);
            let mut row = Vec::with_capacity(keys.len());
            for (key, share, name) in keys {
                let number = *numbers.entry(key).or_insert(self.terms.len() as u32);
                self.terms.extend((number as usize == self.terms.len()).then_some(ValueTerm { key, name, idf: 1.0 }));
                row.push(Entry::new(number, share));
            }
            row.sort_unstable_by_key(|entry| entry.index);
            row
        };
        items.map(row).collect()
    }

    fn weigh(&self, row: &mut [Entry]) {
        let most = self.agreement().max(f32::MIN_POSITIVE);
        for entry in row.iter_mut() {
            let term = self.terms[entry.at()];
            entry.value *= term.idf * (self.names[term.name as usize].agreement / most).max(LIGHTEST).sqrt();
        }
        sparse::normalize(row);
    }

    fn measure_agreement(&mut self, rows: &Sparse, histories: &Sparse, seed: u64) {
        let (all, mut random) = (histories.values(), kernels::random(seed, 14));
        let pairs = || histories.rows().flat_map(|history| history.windows(2));
        // For each name: the pairs, and the sums of their cosines within a history and by chance.
        let mut sums = vec![[0.0_f32; 3]; self.names.len()];
        for pair in pairs().step_by(pairs().count().div_ceil(PAIRS).max(1)) {
            let [own, near, any] =
                [pair[0], pair[1], all[random.random_range(0..all.len())]].map(|item| rows.row(item.at()));
            let mut names: Vec<u32> = own.iter().map(|entry| self.terms[entry.at()].name).collect();
            names.sort_unstable();
            names.dedup();
            for name in names.into_iter().take(32) {
                let part = |row: &[Entry]| {
                    let mut part: Vec<Entry> =
                        row.iter().filter(|entry| self.terms[entry.at()].name == name).take(64).copied().collect();
                    sparse::normalize(&mut part);
                    part
                };
                let (own, sum) = (part(own), &mut sums[name as usize]);
                *sum = [
                    sum[0] + 1.0,
                    sum[1] + sparse::dot_sorted(&own, &part(near)),
                    sum[2] + sparse::dot_sorted(&own, &part(any)),
                ];
            }
        }
        for (name, [pairs, near, any]) in self.names.iter_mut().zip(sums) {
            name.agreement = ((near - any + SHRINKAGE * name.agreement) / (pairs - any + SHRINKAGE)).clamp(0.0, 1.0);
        }
    }
}
