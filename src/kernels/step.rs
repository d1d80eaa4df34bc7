//! What a training thread does to rows: the SGD step, which is in the `simd` crate, and weighted sums.

use pulp::Simd;
pub use sqlite_recsys_simd::Output;
use sqlite_recsys_simd::Step;

use super::shared::Row;
use super::simd;

/// One thread's buffers. `combine` is quick only where it is inlined into code that was compiled for `S`.
pub struct Stepper<S: Simd> {
    simd: S,
    width: usize,
    /// Registers in a row.
    chunks: usize,
    step: Step,
}

impl<S: Simd> Stepper<S> {
    pub fn new(simd: S, width: usize) -> Self {
        Self { simd, width, chunks: Row::chunks::<S>(width), step: Step::new(simd::chosen().1, width) }
    }

    /// See [`Step::move_all`]. Outputs move only if `LEARN`.
    #[inline(always)]
    pub fn step<const LEARN: bool>(&mut self, inputs: &[Row], outputs: &[Output], rate: f32, measure: bool) -> f32 {
        if LEARN {
            self.step.move_all(inputs, outputs, rate, measure)
        } else {
            self.step.move_inputs(inputs, outputs, rate, measure)
        }
    }

    /// `into = Σ factor * row`. `into` may be one of the rows.
    #[inline(always)]
    pub fn combine<const N: usize>(&self, into: Row, terms: [(f32, Row); N]) {
        let (simd, into) = (self.simd, into.registers::<S>(self.width));
        let mut rows = [(simd.splat_f32s(0.0), into); N];
        for n in 0..N {
            rows[n] = (simd.splat_f32s(terms[n].0), terms[n].1.registers::<S>(self.width));
        }
        for chunk in 0..self.chunks {
            // SAFETY: the pointers came from `registers`, so each row is aligned and holds `chunks` of them.
            unsafe {
                let mut sum = simd.splat_f32s(0.0);
                for (factor, row) in rows {
                    sum = simd.mul_add_e_f32s(factor, *row.add(chunk), sum);
                }
                *into.add(chunk) = sum;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use pulp::Arch;
    use rand::RngExt;

    use super::*;
    use crate::kernels::shared::Weights;
    use crate::kernels::{Matrix, MatrixExt};

    const RATE: f32 = 1e-3;

    /// The first `inputs` rows meet the others, of which the first is the right answer.
    fn one_step(arch: Arch, weights: &Weights, inputs: u32) {
        let rows: Vec<Row> = (0..inputs).map(|at| weights.row(at)).collect();
        let outputs =
            (inputs..weights.len() as u32).map(|at| Output { row: weights.row(at), label: f32::from(at == inputs) });
        Step::new(arch, weights.width()).move_all(&rows, &outputs.collect::<Vec<_>>(), RATE, false);
    }

    fn log_likelihood(values: &[f64], width: usize, inputs: usize) -> f64 {
        let rows: Vec<&[f64]> = values.chunks(width).collect();
        let pair = |input: &[f64], at: usize| {
            let score: f64 = input.iter().zip(rows[at]).map(|(a, b)| a * b).sum();
            -(if at == inputs { -score } else { score }).exp().ln_1p()
        };
        rows[..inputs].iter().flat_map(|input| (inputs..rows.len()).map(move |at| pair(input, at))).sum()
    }

    #[test]
    fn a_step_follows_the_finite_difference_gradient_on_every_set() {
        let mut random = crate::kernels::random(1, 0);
        for (width, inputs, outputs) in [(1, 1, 1), (7, 2, 3), (16, 3, 6), (33, 5, 8), (100, 4, 17), (20, 1, 4)] {
            let values = (0..(inputs + outputs) * width).map(|_| random.random_range(-0.6..0.6));
            let start = Matrix::from_values(width, values.collect());
            let nudged = |at: usize, by: f64| {
                let mut values: Vec<f64> = start.values().iter().map(|&value| value.into()).collect();
                values[at] += by;
                log_likelihood(&values, width, inputs)
            };
            let gradient: Vec<f64> =
                (0..start.values().len()).map(|at| (nudged(at, 1e-5) - nudged(at, -1e-5)) / 2e-5).collect();
            for (name, arch) in simd::available() {
                let weights = Weights::from_matrix(&start);
                one_step(arch, &weights, inputs as u32);
                for ((after, before), gradient) in
                    weights.to_matrix().values().iter().zip(start.values()).zip(&gradient)
                {
                    let taken = f64::from((after - before) / RATE);
                    assert!((taken - gradient).abs() < 0.02, "{name}, width {width}: {taken} against {gradient}");
                }
            }
        }
    }
}
