//! The softmax, in SIMD.

use super::elementary::exp;
use super::shared::LINE;
use super::simd;

/// Turns scores into probabilities, and gives the log of the sum of their exponentials.
pub fn softmax(scores: &mut [f32]) -> f32 {
    simd::vectorized!({
        let highest = reduce(scores, f32::MIN, |a, b| if b > a { b } else { a });
        scores.iter_mut().for_each(|score| *score = exp(*score - highest));
        highest + divide_by_sum(scores).ln()
    })
}

/// Scales some values so that they sum to one, and gives the sum that they had.
pub fn normalize(values: &mut [f32]) -> f32 {
    simd::vectorized!(divide_by_sum(values))
}

#[inline(always)]
fn divide_by_sum(values: &mut [f32]) -> f32 {
    let sum = reduce(values, 0.0, |a, b| a + b);
    let share = sum.recip();
    values.iter_mut().for_each(|value| *value *= share);
    sum
}

/// A fold that runs in lanes, since the compiler may not reorder one over floats.
#[inline(always)]
fn reduce(values: &[f32], start: f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let ((lines, rest), mut lanes) = (values.as_chunks::<LINE>(), [start; LINE]);
    for line in lines {
        for lane in 0..LINE {
            lanes[lane] = join(lanes[lane], line[lane]);
        }
    }
    lanes.iter().chain(rest).fold(start, |all, &value| join(all, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn softmax_agrees_with_plain_code_at_every_length() {
        for length in 1..70 {
            let scores: Vec<f32> = (0..length).map(|at| 100.0 + 5.0 * (at as f32).sin()).collect();
            let sum: f64 = scores.iter().map(|&score| f64::from(score).exp()).sum();
            let mut shares = scores.clone();
            assert!((f64::from(softmax(&mut shares)) - sum.ln()).abs() < 1e-4);
            assert!(
                shares
                    .iter()
                    .zip(scores)
                    .all(|(&share, score)| (f64::from(share) - f64::from(score).exp() / sum).abs() < 1e-5)
            );
        }
    }
}
