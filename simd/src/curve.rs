//! The learned curve by which a sparse feature's value becomes a score.

use pulp::Arch;

/// How many ways a sparse value enters a score.
pub const TRANSFORMS: usize = 5;

/// A weight for each transform. Only a sparse feature uses more than the first.
pub type Weights = [f32; TRANSFORMS];

/// A sparse value as it is; as a share of the query's largest; twice bent so that any evidence counts for much;
/// and bent so that only nearly the largest does. Their weights give each feature its own curve.
#[inline(always)]
pub fn transforms(value: f32, over_largest: f32) -> Weights {
    let share = value * over_largest;
    let size = share.abs();
    [value, share, share / (size + 0.1), share / (size + 0.01), 0.1 * share / (1.1 - size.min(1.0))]
}

/// What a sparse value adds to a score.
#[inline(always)]
pub fn weigh(weights: &Weights, value: f32, over_largest: f32) -> f32 {
    let [a, b, c, d, e] = transforms(value, over_largest);
    weights[0] * a + weights[1] * b + weights[2] * c + weights[3] * d + weights[4] * e
}

/// Adds to each score what its value is worth.
#[inline(never)]
pub fn add_weighed(arch: Arch, scores: &mut [f32], weights: &Weights, values: &[f32], over_largest: f32) {
    arch.dispatch(
        #[inline(always)]
        || scores.iter_mut().zip(values).for_each(|(score, &value)| *score += weigh(weights, value, over_largest)),
    );
}

/// Appends a row for each of the first `count` transforms of the values.
#[inline(never)]
pub fn push_transformed(arch: Arch, rows: &mut Vec<f32>, count: usize, values: &[f32], over_largest: f32) {
    arch.dispatch(
        #[inline(always)]
        || {
            // With a literal index, each loop works out its own transform alone.
            macro_rules! rows {
                ($($at:literal)+) => { $(if $at < count {
                    rows.extend(values.iter().map(|&value| transforms(value, over_largest)[$at]));
                })+ };
            }
            rows!(0 1 2 3 4);
        },
    );
}
