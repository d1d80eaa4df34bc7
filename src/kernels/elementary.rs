//! Elementary functions without branches or calls, so that a loop over them compiles to SIMD.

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

/// The logarithm of a positive, normal number, to about six digits.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    // The number is a power of two times a rest between √½ and √2.
    let exponent = (x.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let rest = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let ratio = (rest - 1.0) / (rest + 1.0);
    let series = [2.0 / 5.0, 2.0 / 3.0, 2.0].iter().fold(2.0 / 7.0, |sum, term| sum * ratio * ratio + term);
    exponent as f32 * std::f32::consts::LN_2 + ratio * series
}

/// Like `x` near zero, and like its logarithm far from there, on both sides.
#[inline(always)]
pub fn asinh(x: f32) -> f32 {
    let size = x.abs().min(1e18);
    ln(size + (size * size + 1.0).sqrt()).copysign(x)
}

/// `ln(1 + e^x)`: zero far below zero, and `x` far above it.
#[inline(always)]
pub fn softplus(x: f32) -> f32 {
    x.max(0.0) + ln(1.0 + exp(-x.abs()))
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
    fn logarithms_agree_with_the_library() {
        for x in (-4000..=4000).map(|hundredths| (hundredths as f32 / 100.0).exp()) {
            let is_near = |own: f32, exact: f32| (own - exact).abs() < 1e-6 * (1.0 + exact.abs());
            assert!(is_near(ln(x), x.ln()) && is_near(asinh(x), x.asinh()) && asinh(-x) == -asinh(x), "{x}");
            assert!(is_near(softplus(x.ln()), x.ln_1p()), "{x}");
        }
        assert!(ln(1.0) == 0.0 && asinh(0.0) == 0.0 && asinh(f32::INFINITY).is_finite());
    }
}
