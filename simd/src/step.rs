//! The SGD step that every embedding shares: score some input rows against some output rows, and move both.
//!
//! All inputs meet the same outputs, so the step is three small matrix products (Ji et al. 2016). The outputs
//! are taken six at a time, which with their six gradients is what sixteen registers hold.

use pulp::{Arch, Simd, WithSimd};

use crate::{LINE, Row};

const GROUP: usize = 6;
/// Scores are clamped here, where the sigmoid is within 0.0004 of its limits.
const SATURATED: f32 = 8.0;

/// A row to score, and whether the right answer for it is yes (1) or no (0).
#[derive(Clone, Copy)]
pub struct Output<'a> {
    /// The row.
    pub row: Row<'a>,
    /// The right answer.
    pub label: f32,
}

/// One thread's means to take steps on rows of one width.
pub struct Step {
    arch: Arch,
    width: usize,
    /// For each input and output: first the score, then the step's size.
    cells: Vec<f32>,
}

impl Step {
    /// Steps will run on that instruction set.
    pub fn new(arch: Arch, width: usize) -> Self {
        Self { arch, width, cells: Vec::new() }
    }

    /// One step up the log-likelihood of the labels under `sigmoid(input · output)`. Returns the first input's log
    /// loss if `measure`, and otherwise 0.
    // Neither generic nor inlined, so that it is compiled here, once for each instruction set.
    #[inline(never)]
    pub fn move_all(&mut self, inputs: &[Row], outputs: &[Output], rate: f32, measure: bool) -> f32 {
        self.arch.dispatch(Task::<true> { step: self, inputs, outputs, rate, measure })
    }

    /// The same, but the outputs stay as they are.
    #[inline(never)]
    pub fn move_inputs(&mut self, inputs: &[Row], outputs: &[Output], rate: f32, measure: bool) -> f32 {
        self.arch.dispatch(Task::<false> { step: self, inputs, outputs, rate, measure })
    }
}

struct Task<'a, const LEARN: bool> {
    step: &'a mut Step,
    inputs: &'a [Row<'a>],
    outputs: &'a [Output<'a>],
    rate: f32,
    measure: bool,
}

impl<const LEARN: bool> WithSimd for Task<'_, LEARN> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let Self { step: Step { width, cells, .. }, inputs, outputs, rate, measure } = self;
        let mut kernel = Kernel { simd, width: *width, chunks: Row::chunks::<S>(*width), cells };
        kernel.groups::<LEARN>(inputs, outputs, rate, measure)
    }
}

struct Kernel<'a, S: Simd> {
    simd: S,
    width: usize,
    /// Registers in a row.
    chunks: usize,
    cells: &'a mut Vec<f32>,
}

impl<S: Simd> Kernel<'_, S> {
    #[inline(always)]
    fn registers(&self, row: Row) -> *mut S::f32s {
        row.registers::<S>(self.width)
    }

    #[inline(always)]
    fn groups<const LEARN: bool>(&mut self, inputs: &[Row], outputs: &[Output], rate: f32, measure: bool) -> f32 {
        let mut loss = 0.0;
        for group in outputs.chunks(GROUP) {
            loss += match group.len() {
                1 => self.group::<1, LEARN>(inputs, group, rate, measure),
                2 => self.group::<2, LEARN>(inputs, group, rate, measure),
                3 => self.group::<3, LEARN>(inputs, group, rate, measure),
                4 => self.group::<4, LEARN>(inputs, group, rate, measure),
                5 => self.group::<5, LEARN>(inputs, group, rate, measure),
                _ => self.group::<GROUP, LEARN>(inputs, group, rate, measure),
            };
        }
        loss
    }

    #[inline(always)]
    fn group<const N: usize, const LEARN: bool>(
        &mut self,
        inputs: &[Row],
        outputs: &[Output],
        rate: f32,
        measure: bool,
    ) -> f32 {
        let mut rows = [std::ptr::null_mut(); N];
        for at in 0..N {
            rows[at] = self.registers(outputs[at].row);
        }
        let cells = (inputs.len() * N).next_multiple_of(LINE);
        if self.cells.len() < cells {
            self.cells.resize(cells, 0.0);
        }
        let (pairs, odd) = inputs.as_chunks::<2>();
        for (at, pair) in pairs.iter().enumerate() {
            self.score::<2, N>([self.registers(pair[0]), self.registers(pair[1])], rows, 2 * at);
        }
        if let [last] = odd {
            self.score::<1, N>([self.registers(*last)], rows, inputs.len() - 1);
        }
        let loss = if measure && !inputs.is_empty() { log_loss(&self.cells[..N], outputs) } else { 0.0 };
        for scores in S::as_mut_simd_f32s(&mut self.cells[..cells]).0 {
            *scores = sigmoid(self.simd, *scores);
        }
        for cells in &mut self.cells.as_chunks_mut::<N>().0[..inputs.len()] {
            for at in 0..N {
                cells[at] = rate * (outputs[at].label - cells[at]);
            }
        }
        self.update::<N, LEARN>(inputs, rows);
        loss
    }

    #[inline(always)]
    fn score<const M: usize, const N: usize>(
        &mut self,
        inputs: [*mut S::f32s; M],
        outputs: [*mut S::f32s; N],
        first: usize,
    ) {
        let simd = self.simd;
        let mut sums = [[simd.splat_f32s(0.0); N]; M];
        for chunk in 0..self.chunks {
            for (n, output) in outputs.iter().enumerate() {
                for m in 0..M {
                    // SAFETY: the pointers came from `registers`, so each row is aligned and holds `chunks` of them.
                    sums[m][n] = unsafe { simd.mul_add_e_f32s(*inputs[m].add(chunk), *output.add(chunk), sums[m][n]) };
                }
            }
        }
        for (cell, sum) in self.cells[first * N..][..M * N].iter_mut().zip(sums.as_flattened()) {
            *cell = simd.reduce_sum_f32s(*sum);
        }
    }

    #[inline(always)]
    fn update<const N: usize, const LEARN: bool>(&self, inputs: &[Row], outputs: [*mut S::f32s; N]) {
        let (simd, zero) = (self.simd, self.simd.splat_f32s(0.0));
        let steps = self.cells.as_chunks::<N>().0;
        for chunk in 0..self.chunks {
            let (mut old, mut moves) = ([zero; N], [zero; N]);
            // SAFETY: `group` has passed every row through `registers`, so each is aligned and holds `chunks`
            // of them. Rows may repeat, which raw pointers allow; races are covered at `Weights`.
            unsafe {
                for n in 0..N {
                    old[n] = *outputs[n].add(chunk);
                }
                for (input, steps) in inputs.iter().zip(steps) {
                    let place = input.start().cast::<S::f32s>().add(chunk);
                    let (before, mut after) = (*place, *place);
                    for n in 0..N {
                        let step = simd.splat_f32s(steps[n]);
                        after = simd.mul_add_e_f32s(step, old[n], after);
                        moves[n] = simd.mul_add_e_f32s(step, before, moves[n]);
                    }
                    *place = after;
                }
                if LEARN {
                    for n in 0..N {
                        *outputs[n].add(chunk) = simd.add_f32s(*outputs[n].add(chunk), moves[n]);
                    }
                }
            }
        }
    }
}

/// `1/2 + tanh(x/2)/2`, with tanh as its Padé approximant of degrees 7 and 6: within 1e-5 inside the clamp.
#[inline(always)]
fn sigmoid<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let x = simd.min_f32s(simd.max_f32s(x, simd.splat_f32s(-SATURATED)), simd.splat_f32s(SATURATED));
    let half = simd.mul_f32s(x, simd.splat_f32s(0.5));
    let square = simd.mul_f32s(half, half);
    let (mut above, mut below) = (simd.splat_f32s(1.0), simd.splat_f32s(28.0));
    for (a, b) in [(378.0, 3150.0), (17325.0, 62370.0), (135135.0, 135135.0)] {
        above = simd.mul_add_e_f32s(above, square, simd.splat_f32s(a));
        below = simd.mul_add_e_f32s(below, square, simd.splat_f32s(b));
    }
    simd.mul_add_e_f32s(simd.div_f32s(simd.mul_f32s(half, above), below), simd.splat_f32s(0.5), simd.splat_f32s(0.5))
}

/// From the scores before clamping, so that weights which run away show in it.
#[cold]
fn log_loss(scores: &[f32], outputs: &[Output]) -> f32 {
    let margins = scores.iter().zip(outputs).map(|(score, output)| score * (2.0 * output.label - 1.0));
    margins.map(|margin| (-margin.abs()).exp().ln_1p() - margin.min(0.0)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sigmoid_is_close_and_stays_a_probability() {
        for x in (-300..=300).map(|tenths| tenths as f32 / 10.0) {
            let found = sigmoid(pulp::Scalar::new(), x);
            assert!((found - 1.0 / (1.0 + (-x).exp())).abs() < 4e-4 && (0.0..=1.0).contains(&found), "{x}");
        }
    }
}
