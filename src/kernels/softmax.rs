//! An exponential that compiles to SIMD, and the softmax on top of it.

use super::shared::LINE;
use super::simd;

/// `e^x` within a few parts in a million, with `x` clamped to what float32 can hold. NaN stays NaN.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.clamp(-80.0, 80.0);
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * std::f32::consts::LN_2;
    let series =
        [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0].iter().fold(1.0 / 720.0, |sum, term| sum * rest + term);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// Turns scores into probabilities, and gives the log of the sum of their exponentials.
pub fn softmax(scores: &mut [f32]) -> f32 {
    simd::vectorized!({
        let highest = reduce(scores, f32::MIN, |a, b| if b > a { b } else { a });
        scores.iter_mut().for_each(|score| *score = exp(*score - highest));
        let sum = reduce(scores, 0.0, |a, b| a + b);
        let share = sum.recip();
        scores.iter_mut().for_each(|score| *score *= share);
        highest + sum.ln()
    })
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
    fn exp_agrees_with_the_library() {
        for x in (-8000..=8000).map(|hundredths| hundredths as f32 / 100.0) {
            assert!((f64::from(exp(x)) / f64::from(x).exp() - 1.0).abs() < 1e-5, "{x}");
        }
        assert!(exp(f32::NAN).is_nan() && exp(f32::INFINITY).is_finite() && exp(f32::NEG_INFINITY) < 1e-30);
    }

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
