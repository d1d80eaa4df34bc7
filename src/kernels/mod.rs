//! Arithmetic and containers that know nothing of recommending. They and the `simd` crate hold the `unsafe` that
//! speed needs.

pub mod codes;
pub mod elementary;
pub mod linear;
pub mod matrix;
mod ragged;
pub mod regression;
pub mod shared;
pub mod simd;
pub mod sketch;
pub mod softmax;
pub mod sparse;
pub mod step;
pub mod svd;
pub mod threshold;

use rand::SeedableRng;

pub use self::matrix::{Matrix, MatrixExt};
pub use self::ragged::Ragged;
pub use self::sparse::{Entry, Sparse, Tally};

/// A named generator, so that a seed means the same in every release.
pub type Random = rand::rngs::Xoshiro256PlusPlus;

/// The generator for one of the independent uses, or `lane`s, of a seed.
pub fn random(seed: u64, lane: u64) -> Random {
    Random::seed_from_u64(seed ^ mix(lane))
}

/// A random order in which each value's place depends on its `key` alone. One value more leaves the others in their
/// order, so a sample from the front hardly changes when the data hardly does.
pub fn shuffle_steadily<T>(values: &mut [T], seed: u64, key: impl Fn(&T) -> u64) {
    values.sort_by_cached_key(|value| mix(seed ^ mix(key(value))));
}

/// The values at these places.
pub fn picked<T: Clone>(all: &[T], places: &[usize]) -> Vec<T> {
    places.iter().map(|&place| all[place].clone()).collect()
}

/// Scrambles the bits of a number: the finaliser of SplitMix64.
pub fn mix(number: u64) -> u64 {
    let number = number.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let number = (number ^ (number >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let number = (number ^ (number >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    number ^ (number >> 31)
}

/// The largest cap, up to `most`, under which `cost` summed over the capped `sizes` fits the budget.
pub fn cap_within(sizes: &[usize], most: usize, budget: usize, cost: impl Fn(usize) -> usize) -> usize {
    let fits = |cap: usize| sizes.iter().map(|&size| cost(size.min(cap))).sum::<usize>() <= budget;
    std::iter::successors(Some(most), |cap| (*cap > 1).then_some(cap * 7 / 8)).find(|&cap| fits(cap)).unwrap_or(1)
}
