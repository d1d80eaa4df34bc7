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

/// Replaces `moments` by the mean and the variance of each of the `rows`, whose values have these `chances`.
#[inline(never)]
pub fn moments(arch: Arch, chances: &[f32], rows: &[f32], moments: &mut Vec<[f32; 2]>) {
    moments.clear();
    arch.dispatch(Moments(chances, rows, moments));
}

struct Moments<'a>(&'a [f32], &'a [f32], &'a mut Vec<[f32; 2]>);

impl WithSimd for Moments<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (chances, last_chances) = S::as_simd_f32s(self.0);
        let last_chances = simd.partial_load_f32s(last_chances);
        for row in self.1.chunks_exact(self.0.len().max(1)) {
            // Measured from one of its own values, a constant row has no variance at all.
            let ((values, last), origin) = (S::as_simd_f32s(row), simd.splat_f32s(row[0]));
            let last = simd.sub_f32s(simd.partial_load_f32s(last), origin);
            let mut sum = simd.mul_f32s(last_chances, last);
            let mut squares = simd.mul_f32s(sum, last);
            for (&chances, &values) in chances.iter().zip(values) {
                let values = simd.sub_f32s(values, origin);
                let weighed = simd.mul_f32s(chances, values);
                (sum, squares) = (simd.add_f32s(sum, weighed), simd.mul_add_e_f32s(weighed, values, squares));
            }
            let mean = simd.reduce_sum_f32s(sum);
            self.2.push([row[0] + mean, (simd.reduce_sum_f32s(squares) - mean * mean).max(0.0)]);
        }
    }
}
