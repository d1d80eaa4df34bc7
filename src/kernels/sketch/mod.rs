//! The upper four bits of byte codes, laid out so that a scan takes 16 rows at a time and reads half as much.
//!
//! A sketch gives only a loose upper bound on a dot product, which is enough to pass over most rows.

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

use bytemuck::{Pod, Zeroable};

use super::codes::{HEADER, Probe, code_width, header};
use super::simd;

/// Rows that share a cache line.
const LANES: usize = 16;
/// Dimensions in one lane: the first four in the low halves of its bytes, the others in the high halves.
const PACKED: usize = 8;
/// A code's byte is `16 × kept + lost`, and stands for that less 128. Taking `lost` as 7.5 leaves `16 × kept`
/// too high by half of this.
const TWICE_EXCESS: i32 = 241;
/// Lines whose products fit in 16 bits: 8 × 4 × 15 × 63.
const RUN: usize = 8;
/// Lines by which a scan prefetches.
const AHEAD: usize = 48;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u32; LANES]);

/// For each 16 rows: their steps, their errors, and then their dimensions.
pub struct Sketch(Vec<Line>);

fn lines_in_group(width: usize) -> usize {
    2 + width.div_ceil(PACKED)
}

/// Whether sketches are quicker than codes here. That takes a kernel of their own.
pub fn pays() -> bool {
    !matches!(simd::chosen().1, pulp::Arch::Scalar)
}

impl Sketch {
    pub fn new(codes: &[u8], width: usize) -> Self {
        let (stride, per_group) = (code_width(width), lines_in_group(width));
        let mut lines = vec![Line::zeroed(); (codes.len() / stride).div_ceil(LANES) * per_group];
        simd::vectorized!({
            for (group, codes) in lines.chunks_exact_mut(per_group).zip(codes.chunks(LANES * stride)) {
                for (lane, code) in (0..LANES).zip(codes.chunks_exact(stride)) {
                    pack(code, group, lane);
                }
            }
        });
        Self(lines)
    }

    /// Adds to each of `bounds` the most that the probe's dot product with that row can be.
    pub fn add_upper_bounds(&self, probe: &Probe, bounds: &mut [f32]) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            return unsafe { x86::add_upper_bounds(self, probe, bounds) };
        }
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("neon") {
            // SAFETY: the processor has NEON.
            return unsafe { neon::add_upper_bounds(self, probe, bounds) };
        }
        self.add_by(probe, bounds, |dimensions| plain_sums(dimensions, probe));
    }

    /// `sums` multiplies the probe's steps with a group's dimensions.
    #[inline(always)]
    fn add_by(&self, probe: &Probe, bounds: &mut [f32], sums: impl Fn(&[Line]) -> [i32; LANES]) {
        let excess = TWICE_EXCESS * probe.sum_of_steps;
        for (group, bounds) in self.0.chunks_exact(lines_in_group(probe.width)).zip(bounds.chunks_mut(LANES)) {
            let (sums, mut most) = (sums(&group[2..]), [0.0; LANES]);
            for lane in 0..LANES {
                let (step, error) = (f32::from_bits(group[0].0[lane]), f32::from_bits(group[1].0[lane]));
                let estimate = probe.estimate(32 * sums[lane] - excess, 0.5 * step, error);
                most[lane] = estimate.value + estimate.error;
            }
            // A length that is known to the compiler lets it use whole registers.
            match bounds.first_chunk_mut::<LANES>() {
                Some(bounds) => (0..LANES).for_each(|lane| bounds[lane] += most[lane]),
                None => bounds.iter_mut().zip(most).for_each(|(bound, most)| *bound += most),
            }
        }
    }
}

#[inline(always)]
fn pack(code: &[u8], group: &mut [Line], lane: usize) {
    let ([step, error], bytes) = (header(code), &code[HEADER..]);
    let twice_lost: i32 = bytes.iter().map(|&byte| (2 * i32::from(byte & 15) - 15).pow(2)).sum();
    group[0].0[lane] = step.to_bits();
    group[1].0[lane] = (error + 0.5 * step * (twice_lost as f32).sqrt()).to_bits();
    let (whole, rest) = bytes.as_chunks::<PACKED>();
    let last = rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let halved = |word: u64| (word as u32 >> 4) & 0x0f0f_0f0f | (word >> 32) as u32 & 0xf0f0_f0f0;
    for (line, bytes) in group[2..].iter_mut().zip(whole) {
        line.0[lane] = halved(u64::from_le_bytes(*bytes));
    }
    if let Some(line) = group.get_mut(2 + whole.len()) {
        line.0[lane] = halved(last);
    }
}

fn plain_sums(dimensions: &[Line], probe: &Probe) -> [i32; LANES] {
    let steps = probe.steps.as_chunks().0;
    let product = |word: u32, steps: &[i8; PACKED]| -> i32 {
        (0..PACKED).map(|at| (word >> (at % 4 * 8 + at / 4 * 4) & 15) as i32 * i32::from(steps[at])).sum()
    };
    std::array::from_fn(|lane| dimensions.iter().zip(steps).map(|(words, steps)| product(words.0[lane], steps)).sum())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::codes::{encode, tests::awkward_vectors};

    #[test]
    fn the_kernel_agrees_with_plain_code_and_its_bound_holds_and_is_of_use() {
        for vectors in awkward_vectors() {
            let (width, codes): (_, Vec<u8>) = (vectors[0].len(), vectors.iter().flat_map(|row| encode(row)).collect());
            let sketch = Sketch::new(&codes, width);
            for query in &vectors[..6] {
                let (probe, mut plain) = (Probe::new(query), vec![0.0; vectors.len()]);
                let mut found = plain.clone();
                sketch.add_by(&probe, &mut plain, |dimensions| plain_sums(dimensions, &probe));
                sketch.add_upper_bounds(&probe, &mut found);
                assert_eq!(found, plain, "width {width}");
                for (bound, vector) in found.iter().zip(&vectors) {
                    let slack = bound - simd::dot(query, &simd::unit(vector));
                    assert!((0.0..=0.2 * probe.reach()).contains(&slack), "width {width}: {slack}");
                }
            }
        }
    }
}
