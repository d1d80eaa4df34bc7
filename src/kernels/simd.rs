//! Vector arithmetic on the widest instruction set that this processor has.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use pulp::Arch;
pub use sqlite_recsys_simd::prefetch;
use sqlite_recsys_simd::vector;

/// The instruction sets that this processor can run, narrowest first.
pub fn available() -> impl DoubleEndedIterator<Item = (&'static str, Arch)> {
    SETS.iter().filter_map(|(name, detect)| Some((*name, detect()?)))
}

type Detect = fn() -> Option<Arch>;

const SETS: &[(&str, Detect)] = &[
    ("plain", || Some(Arch::Scalar)),
    #[cfg(target_arch = "x86_64")]
    ("avx2", || pulp::x86::V3::try_new().map(Arch::V3)),
    #[cfg(target_arch = "x86_64")]
    ("avx512", || pulp::x86::V4::try_new().map(Arch::V4)),
    #[cfg(target_arch = "aarch64")]
    ("neon", || pulp::aarch64::Neon::try_new().map(Arch::Neon)),
];

/// The widest set, or the available one that `RECSYS_SIMD` names.
#[inline]
pub fn chosen() -> (&'static str, Arch) {
    // An atomic and not a `OnceLock`, which a fork could leave locked for ever.
    static CHOSEN: AtomicU8 = AtomicU8::new(u8::MAX);
    #[cold]
    fn choose() -> &'static (&'static str, Detect) {
        let wanted = std::env::var("RECSYS_SIMD").unwrap_or_default();
        let best = available().find(|(name, _)| *name == wanted).or(available().next_back());
        let position = SETS.iter().position(|(name, _)| Some(*name) == best.map(|best| best.0)).unwrap_or(0);
        CHOSEN.store(position as u8, Relaxed);
        &SETS[position]
    }
    let (name, detect) = SETS.get(usize::from(CHOSEN.load(Relaxed))).unwrap_or_else(choose);
    (name, detect().unwrap_or(Arch::Scalar))
}

/// Compiles an expression's loops for the chosen set. Only what is inlined into it is compiled so.
macro_rules! vectorized {
    ($work:expr) => {
        $crate::kernels::simd::chosen().1.dispatch(
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use vectorized;

/// Gives `each` some rows that lie far apart, with their places, and fetches the next ones meanwhile.
#[inline(always)]
pub fn read_ahead<'a, T: 'a>(mut rows: impl Iterator<Item = &'a [T]>, mut each: impl FnMut(usize, &'a [T])) {
    // Finding a batch at once lets those waits overlap too. Past this much of a row, the processor follows by itself.
    const BATCH: usize = 32;
    const BYTES: usize = 2048;
    let fetch = |row: &&[T]| prefetch(row.as_ptr(), row.len().min(BYTES / size_of::<T>()));
    for first in (0..).step_by(BATCH) {
        let mut batch = [&[][..]; BATCH];
        let count = batch.iter_mut().zip(&mut rows).map(|(slot, row)| *slot = row).count();
        batch[..count].iter().take(2).for_each(fetch);
        for at in 0..count {
            batch[..count].get(at + 2).into_iter().for_each(fetch);
            each(first + at, batch[at]);
        }
        if count < BATCH {
            return;
        }
    }
}

/// The dot product over the length that both have, so an empty vector counts as zeros.
#[inline]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    vector::dot(chosen().1, a, b)
}

/// `sum += factor * addend`
#[inline]
pub fn add_scaled(sum: &mut [f32], factor: f32, addend: &[f32]) {
    vector::add_scaled(chosen().1, sum, factor, addend);
}

pub fn scale(vector: &mut [f32], factor: f32) {
    vector.iter_mut().for_each(|value| *value *= factor);
}

/// The length, summed in float64 so that no finite vector overflows or vanishes.
pub fn norm(vector: &[f32]) -> f64 {
    match dot(vector, vector) {
        squared @ 1e-20..1e20 => f64::from(squared).sqrt(),
        _ => vector.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt(),
    }
}

/// Scales a vector to length one. Zeros stay zeros.
pub fn normalize(vector: &mut [f32]) {
    let length = norm(vector);
    if length > 0.0 {
        let factor = length.recip();
        vector.iter_mut().for_each(|value| *value = (f64::from(*value) * factor) as f32);
    }
}

pub fn unit(vector: &[f32]) -> Vec<f32> {
    let mut vector = vector.to_vec();
    normalize(&mut vector);
    vector
}

pub fn is_zero(vector: &[f32]) -> bool {
    vector.iter().all(|&value| value == 0.0)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn dot_agrees_with_plain_code_on_every_set_and_length() {
        let mut random = crate::kernels::random(1, 0);
        for length in 0..200 {
            let values: Vec<f32> = (0..2 * length).map(|_| random.random_range(-1.0..1.0)).collect();
            let (a, b) = values.split_at(length);
            let exact: f64 = a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum();
            for (name, arch) in available() {
                assert!((f64::from(vector::dot(arch, a, b)) - exact).abs() < 1e-4, "{name}, length {length}");
            }
        }
    }

    #[test]
    fn moments_agree_with_plain_code_on_every_set_and_length() {
        for length in 1..70 {
            let mut chances = Vec::from_iter((0..length).map(|at| (at as f32).cos()));
            crate::kernels::softmax::softmax(&mut chances);
            let values = Vec::from_iter((0..length).map(|at| 5.0 + (at as f32).sin()));
            let mean: f32 = chances.iter().zip(&values).map(|(chance, value)| chance * value).sum();
            let variance: f32 =
                chances.iter().zip(&values).map(|(chance, value)| chance * (value - mean).powi(2)).sum();
            for (name, arch) in available() {
                let mut found = vec![[9.0; 2]];
                vector::moments(arch, &chances, &[values.clone(), vec![7.0; length]].concat(), &mut found);
                assert!((found[0][0] - mean).abs() < 1e-4 && (found[0][1] - variance).abs() < 1e-4, "{name}");
                assert_eq!(found[1..], [[7.0, 0.0]], "{name}");
            }
        }
    }

    #[test]
    fn loops_over_single_values_give_the_bits_of_plain_code_on_every_set_and_length() {
        use sqlite_recsys_simd::curve;
        for length in 0..70 {
            let values: Vec<f32> = (0..length).map(|at| (at as f32).sin()).collect();
            let (weights, over_largest) = ([0.5, -1.0, 2.0, 0.3, -0.7], 0.9);
            let plain = |each: &dyn Fn(f32) -> f32| Vec::from_iter(values.iter().map(|&value| each(value)));
            for (name, arch) in available() {
                let (mut sums, mut scores) = (vec![1.0; length], vec![1.0; length]);
                vector::add_scaled(arch, &mut sums, 3.0, &values);
                assert_eq!(sums, plain(&|value| 1.0 + 3.0 * value), "{name}");
                curve::add_weighed(arch, &mut scores, &weights, &values, over_largest);
                assert_eq!(scores, plain(&|value| 1.0 + curve::weigh(&weights, value, over_largest)), "{name}");
                for count in 0..=curve::TRANSFORMS {
                    let mut rows = Vec::new();
                    curve::push_transformed(arch, &mut rows, count, &values, over_largest);
                    let expected = (0..count).flat_map(|at| plain(&|value| curve::transforms(value, over_largest)[at]));
                    assert_eq!(rows, Vec::from_iter(expected), "{name}");
                }
            }
        }
    }

    #[test]
    #[cfg(target_arch = "aarch64")]
    fn neon_is_among_the_sets_that_these_tests_try() {
        assert!(available().any(|(name, _)| name == "neon"));
    }

    #[test]
    fn huge_and_tiny_vectors_normalize() {
        for size in [1e-30, 1.0, 1e37] {
            let vector = unit(&[3.0 * size, 4.0 * size]);
            assert!((vector[0] - 0.6).abs() < 1e-6 && (vector[1] - 0.8).abs() < 1e-6, "{size}");
        }
    }
}
