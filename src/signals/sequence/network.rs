//! One layer of gated recurrent units (Cho et al. 2014), whose input and output are scaled to a mean square of one.

use ndarray::{ArrayView2, s};

use crate::kernels::elementary::exp;
use crate::kernels::{Entry, Matrix, MatrixExt, simd, sparse};

/// The reset gate, the update gate and the candidate state lie side by side, in this order.
pub const GATES: usize = 3;
/// Added to a mean square, so that zeros stay zeros.
const TINY: f32 = 1e-6;

/// The weights have a row for each value of the input, one for each of the state, and last the biases.
#[derive(Clone, Copy)]
pub struct Gru<'a>(pub &'a Matrix);

impl<'a> Gru<'a> {
    pub fn shape(width: usize) -> (usize, usize) {
        (2 * width + 1, GATES * width)
    }

    pub fn is_sound(self, width: usize) -> bool {
        (self.0.dim() == Self::shape(width) || width == 0 && self.0.is_empty())
            && self.0.iter().all(|weight| weight.abs() < 1e4)
    }

    pub fn width(self) -> usize {
        self.0.ncols() / GATES
    }

    pub fn of_input(self) -> ArrayView2<'a, f32> {
        self.0.slice(s![..self.width(), ..])
    }

    pub fn of_state(self) -> ArrayView2<'a, f32> {
        self.0.slice(s![self.width()..2 * self.width(), ..])
    }

    pub fn biases(self) -> &'a [f32] {
        self.0.row_slice(2 * self.width())
    }

    /// The output after these items' rows.
    pub fn read(self, rows: Vec<Vec<f32>>) -> Vec<f32> {
        let (mut state, mut factors) = (vec![0.0; self.width()], Vec::new());
        let mut add_product = |sum: &mut [f32], values: &[f32], first_row: usize| {
            factors.clear();
            factors.extend(values.iter().zip(first_row as u32..).map(|(&value, row)| Entry::new(row, value)));
            sparse::add_rows(sum, &factors, self.0);
        };
        for mut input in rows.into_iter().filter(|row| row.len() == self.width()) {
            standardize(&mut input);
            let (mut gates, mut recalled) = (self.biases().to_vec(), vec![0.0; self.0.ncols()]);
            add_product(&mut gates, &input, 0);
            add_product(&mut recalled, &state, self.width());
            step(&mut gates, &recalled, &mut state);
        }
        standardize(&mut state);
        state
    }
}

/// Scales some values to a mean square of one, and gives the factor.
pub fn standardize(values: &mut [f32]) -> f32 {
    let factor = (simd::dot(values, values) / values.len().max(1) as f32 + TINY).sqrt().recip();
    simd::scale(values, factor);
    factor
}

/// A row's parts, one for each gate.
#[inline(always)]
pub fn by_gate(row: &mut [f32]) -> [&mut [f32]; GATES] {
    let width = row.len() / GATES;
    let (resets, rest) = row.split_at_mut(width);
    let (updates, candidates) = rest.split_at_mut(width);
    [resets, updates, &mut candidates[..width]]
}

/// Moves the state on. `gates` come as what the input and the biases say, and leave as the gates' values. `recalled` is
/// what the state says.
pub fn step(gates: &mut [f32], recalled: &[f32], state: &mut [f32]) {
    let width = state.len();
    simd::vectorized!({
        let sums = gates[..2 * width].iter_mut().zip(recalled);
        sums.for_each(|(gate, recalled)| *gate = sigmoid(*gate + recalled));
        let [resets, updates, candidates] = by_gate(gates);
        for ((candidate, reset), recalled) in candidates.iter_mut().zip(resets).zip(&recalled[2 * width..]) {
            // This is tanh.
            *candidate = 2.0 * sigmoid(2.0 * (*candidate + *reset * recalled)) - 1.0;
        }
        for ((state, update), candidate) in state.iter_mut().zip(updates).zip(candidates) {
            *state = *candidate + *update * (*state - *candidate);
        }
    });
}

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    (1.0 + exp(-x.clamp(-20.0, 20.0))).recip()
}
