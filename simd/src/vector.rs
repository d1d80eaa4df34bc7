//! Arithmetic on slices of floats.

use pulp::{Arch, Simd, WithSimd};

/// The dot product over the length that both have.
#[inline(never)]
pub fn dot(arch: Arch, a: &[f32], b: &[f32]) -> f32 {
    arch.dispatch(Dot(a, b))
}

struct Dot<'a>(&'a [f32], &'a [f32]);

impl WithSimd for Dot<'_> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let length = self.0.len().min(self.1.len());
        let ((a, a_rest), (b, b_rest)) = (S::as_simd_f32s(&self.0[..length]), S::as_simd_f32s(&self.1[..length]));
        let ((a_fours, a), (b_fours, b)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
        let mut sums = [simd.splat_f32s(0.0); 4];
        for (a, b) in a_fours.iter().zip(b_fours) {
            for lane in 0..4 {
                sums[lane] = simd.mul_add_e_f32s(a[lane], b[lane], sums[lane]);
            }
        }
        let mut sum = simd.add_f32s(simd.add_f32s(sums[0], sums[1]), simd.add_f32s(sums[2], sums[3]));
        for (a, b) in a.iter().zip(b) {
            sum = simd.mul_add_e_f32s(*a, *b, sum);
        }
        simd.reduce_sum_f32s(sum) + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
    }
}

/// `sum += factor * addend`
#[inline(never)]
pub fn add_scaled(arch: Arch, sum: &mut [f32], factor: f32, addend: &[f32]) {
    arch.dispatch(
        #[inline(always)]
        || sum.iter_mut().zip(addend).for_each(|(sum, value)| *sum += factor * value),
    );
}

/// Replaces `squares` by the square of each value's distance from `mean`.
#[inline(never)]
pub fn squared_deviations(arch: Arch, values: &[f32], mean: f32, squares: &mut Vec<f32>) {
    squares.resize(values.len(), 0.0);
    arch.dispatch(
        #[inline(always)]
        || squares.iter_mut().zip(values).for_each(|(square, value)| *square = (value - mean) * (value - mean)),
    );
}
