//! Unit vectors in one byte a dimension, and dot products with them that come with a bound on their error.

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

use pulp::Arch;

use super::simd;

/// Bytes before a code's dimensions: its step and its error, as float32.
pub(super) const HEADER: usize = 8;
/// Bytes that the widest kernel takes at once.
const REGISTER: usize = 64;
/// AVX2 and NEON add two products in 16 bits, and 2 × 255 × 63 just fits.
const PROBE_RANGE: f32 = 63.0;
/// Covers float32 rounding in the exact dot product, as a share of the query's length.
const ROUNDING: f32 = 1e-4;

/// Bytes in the code of a vector of `width`.
pub fn code_width(width: usize) -> usize {
    HEADER + width
}

/// A code's step and error.
#[inline(always)]
pub(super) fn header(code: &[u8]) -> [f32; 2] {
    bytemuck::pod_read_unaligned(&code[..HEADER])
}

/// Rounds to whole steps within `±range`; gives the step and the length of what is lost.
fn quantize(vector: &[f32], range: f32, mut emit: impl FnMut(usize, f32)) -> (f32, f32) {
    let step = vector.iter().fold(0.0_f32, |most, value| most.max(value.abs())) / range;
    let mut lost = 0.0;
    for (at, value) in vector.iter().enumerate() {
        let steps = if step > 0.0 { (value / step).round().clamp(-range, range) } else { 0.0 };
        lost += (value - steps * step).powi(2);
        emit(at, steps);
    }
    (step, lost.sqrt())
}

/// The code of a vector's direction.
pub fn encode(vector: &[f32]) -> Vec<u8> {
    let mut code = vec![0; code_width(vector.len())];
    let (step, error) = quantize(&simd::unit(vector), 127.0, |at, steps| code[HEADER + at] = (steps + 128.0) as u8);
    code[..HEADER].copy_from_slice(bytemuck::cast_slice(&[step, error]));
    code
}

/// Writes a code's dimensions as whole steps, and gives the step. What is no code has the step zero.
#[inline]
pub fn decode(code: &[u8], steps: &mut [f32]) -> f32 {
    let Some(bytes) = code.get(HEADER..) else { return 0.0 };
    simd::vectorized!(steps.iter_mut().zip(bytes).for_each(|(steps, &byte)| *steps = f32::from(byte) - 128.0));
    Some(header(code)[0]).filter(|step| (0.0..=1.0).contains(step)).unwrap_or(0.0)
}

/// A dot product, known to within `error`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub value: f32,
    pub error: f32,
}

/// A query, made ready to meet codes.
pub struct Probe {
    /// Padded with zeros to whole registers, so that a kernel may read past the end of a code.
    pub(super) steps: Vec<i8>,
    pub(super) width: usize,
    pub(super) sum_of_steps: i32,
    step: f32,
    error: f32,
    length: f32,
}

impl Probe {
    pub fn new(query: &[f32]) -> Self {
        let mut steps = vec![0_i8; query.len().next_multiple_of(REGISTER)];
        let (step, error) = quantize(query, PROBE_RANGE, |at, rounded| steps[at] = rounded as i8);
        let (sum_of_steps, length) = (steps.iter().map(|&step| i32::from(step)).sum(), simd::norm(query) as f32);
        Self { steps, width: query.len(), sum_of_steps, step, error: error + ROUNDING * length, length }
    }

    /// No dot product with a unit vector is larger.
    pub fn reach(&self) -> f32 {
        self.length * (1.0 + ROUNDING)
    }

    /// How far two ways of summing its exact dot product with a unit vector can differ.
    pub fn rounding(&self) -> f32 {
        self.length * ROUNDING
    }

    /// Adds to each estimate the dot product with the code at the matching place of `rows`.
    pub fn add_to(&self, estimates: &mut [Estimate], codes: &[u8], rows: &[u32]) {
        self.add_with(simd::chosen().1, estimates, codes, rows);
    }

    fn add_with(&self, arch: Arch, estimates: &mut [Estimate], codes: &[u8], rows: &[u32]) {
        #[cfg(target_arch = "x86_64")]
        match arch {
            Arch::V4(_) if is_x86_feature_detected!("avx512vnni") => {
                // SAFETY: the `V4` token and the guard prove the features that the kernel is compiled for.
                return unsafe { x86::add_vnni(self, estimates, codes, rows) };
            }
            // SAFETY: either token proves AVX2.
            Arch::V3(_) | Arch::V4(_) => return unsafe { x86::add_avx2(self, estimates, codes, rows) },
            _ => {}
        }
        #[cfg(target_arch = "aarch64")]
        if let Arch::Neon(_) = arch {
            // SAFETY: the token proves NEON.
            return unsafe { neon::add(self, estimates, codes, rows) };
        }
        arch.dispatch(
            #[inline(always)]
            || self.add_plainly(estimates, codes, rows),
        );
    }

    /// Takes four rows at a time, which share one horizontal sum. `sums` multiplies four codes' dimensions with the
    /// probe's, all of them padded to whole registers of `register` bytes.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    #[inline(always)]
    fn add_by_fours(
        &self,
        estimates: &mut [Estimate],
        codes: &[u8],
        rows: &[u32],
        register: usize,
        sums: impl Fn([&[u8]; 4], &[i8]) -> [i32; 4],
    ) {
        const AHEAD: usize = 16;
        let (stride, steps) = (code_width(self.width), &self.steps[..self.width.next_multiple_of(register)]);
        let mut done = 0;
        for (estimates, four) in estimates.as_chunks_mut::<4>().0.iter_mut().zip(rows.as_chunks::<4>().0) {
            let code = |at: usize| codes.get(four[at] as usize * stride..)?.get(..HEADER + steps.len());
            // The last codes of a page have nothing after them to read.
            let (Some(a), Some(b), Some(c), Some(d)) = (code(0), code(1), code(2), code(3)) else { break };
            for &later in rows.get(done + AHEAD..done + AHEAD + 4).unwrap_or_default() {
                simd::prefetch(codes.as_ptr().wrapping_add(later as usize * stride), 128);
            }
            let sums = sums([&a[HEADER..], &b[HEADER..], &c[HEADER..], &d[HEADER..]], steps);
            for (at, code) in [a, b, c, d].into_iter().enumerate() {
                self.settle(&mut estimates[at], code, sums[at]);
            }
            done += 4;
        }
        self.add_plainly(&mut estimates[done..], codes, &rows[done..]);
    }

    #[inline(always)]
    fn add_plainly(&self, estimates: &mut [Estimate], codes: &[u8], rows: &[u32]) {
        for (estimate, &row) in estimates.iter_mut().zip(rows) {
            let code = &codes[row as usize * code_width(self.width)..][..code_width(self.width)];
            let sum = code[HEADER..].iter().zip(&self.steps).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
            self.settle(estimate, code, sum);
        }
    }

    #[inline(always)]
    fn settle(&self, estimate: &mut Estimate, code: &[u8], sum: i32) {
        let [step, error] = header(code);
        // Codes are stored 128 too high.
        let more = self.estimate(sum - 128 * self.sum_of_steps, step, error);
        estimate.value += more.value;
        estimate.error += more.error;
    }

    /// From the sum of products with a vector that was rounded to whole `step`s, and lost `error` of its length.
    /// With `q = q' + d` and `v = v' + e`, `q·v - q'·v' = q·e + d·v'`, and `|v'| ≤ 1 + |e|`.
    #[inline(always)]
    pub(super) fn estimate(&self, sum: i32, step: f32, error: f32) -> Estimate {
        Estimate { value: sum as f32 * (self.step * step), error: (self.length + self.error) * error + self.error }
    }
}

#[cfg(test)]
pub mod tests {
    use rand::RngExt;

    use super::*;

    /// Forty-three vectors of each of several widths.
    pub fn awkward_vectors() -> [Vec<Vec<f32>>; 7] {
        let mut random = crate::kernels::random(1, 0);
        [1, 5, 32, 63, 100, 300, 4096].map(|width| {
            // Vectors of one sign and size drive the 16-bit sums to their limit.
            let mut vectors = vec![vec![1.0; width], vec![-1.0; width], vec![0.0; width]];
            vectors.extend((0..40).map(|_| (0..width).map(|_| random.random_range(-3.0..3.0)).collect::<Vec<f32>>()));
            vectors
        })
    }

    #[test]
    fn every_set_agrees_with_plain_code_and_keeps_the_bound() {
        for vectors in awkward_vectors() {
            let width = vectors[0].len();
            let codes: Vec<u8> = vectors.iter().flat_map(|vector| encode(vector)).collect();
            let rows: Vec<u32> = (0..43).filter(|row| row % 7 != 5).collect();
            for query in &vectors[..6] {
                let (probe, mut plain) = (Probe::new(query), vec![Estimate::default(); rows.len()]);
                probe.add_plainly(&mut plain, &codes, &rows);
                for (estimate, &row) in plain.iter().zip(&rows) {
                    let exact = simd::dot(query, &simd::unit(&vectors[row as usize]));
                    assert!(
                        (exact - estimate.value).abs() <= estimate.error && exact <= probe.reach(),
                        "width {width}"
                    );
                }
                for (name, arch) in simd::available() {
                    let mut found = vec![Estimate::default(); rows.len()];
                    probe.add_with(arch, &mut found, &codes, &rows);
                    assert_eq!(found, plain, "{name}, width {width}");
                }
            }
        }
    }
}
