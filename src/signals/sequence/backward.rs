//! The loss on a piece of several streams side by side, and its gradient by back-propagation through time.
//!
//! Each click's true successor competes with some rivals in a softmax. Those are drawn by popularity, so the scores come
//! to be logarithms of lifts over it (van den Oord et al. 2018).

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, Axis, s};

use super::network::{self, GATES, Gru, by_gate, standardize};
use crate::kernels::elementary::{exp, ln};
use crate::kernels::{Matrix, MatrixExt, simd, softmax};

#[derive(Clone, Copy)]
pub struct Click<'a> {
    pub item: u32,
    pub next: u32,
    pub starts_stream: bool,
    /// Dropout's factors, for the input and for the output.
    pub masks: [&'a [f32]; 2],
}

/// Rows that have been standardized, and then masked.
struct Scaled {
    standard: Matrix,
    factors: Vec<f32>,
    masked: Matrix,
}

impl Scaled {
    fn new(rows: usize, width: usize) -> Self {
        Self { standard: Matrix::zeros((rows, width)), factors: vec![0.0; rows], masked: Matrix::zeros((rows, width)) }
    }

    fn set(&mut self, at: usize, values: &[f32], mask: &[f32]) {
        let standard = self.standard.row_slice_mut(at);
        standard.copy_from_slice(values);
        self.factors[at] = standardize(standard);
        let masked = self.masked.row_slice_mut(at).iter_mut().zip(standard).zip(mask);
        masked.for_each(|((masked, value), mask)| *masked = *value * mask);
    }

    /// Turns the gradient of a masked row into that of the values that it was set from.
    fn back(&self, at: usize, gradient: &mut [f32], mask: &[f32]) {
        let (standard, factor) = (self.standard.row_slice(at), self.factors[at]);
        gradient.iter_mut().zip(mask).for_each(|(slope, mask)| *slope *= mask);
        let along = simd::dot(gradient, standard) / standard.len() as f32;
        gradient.iter_mut().zip(standard).for_each(|(slope, value)| *slope = factor * (*slope - along * value));
    }
}

/// One thread's buffers. Most have a row for each click: all lanes' first, then all lanes' second, and so on.
pub struct Unrolled {
    /// A row for each lane, which carries on from one piece to the next.
    states: Matrix,
    inputs: Scaled,
    earlier_states: Matrix,
    /// These two are overwritten by their gradients.
    gates: Matrix,
    recalled: Matrix,
    outputs: Scaled,
    rivals: Matrix,
    scores: Matrix,
    state_slopes: Matrix,
    pub weight_slopes: Matrix,
    /// For the rows of the clicks' items, of their successors, and of the rivals.
    pub row_slopes: [Matrix; 3],
}

impl Unrolled {
    pub fn new([lanes, steps]: [usize; 2], rivals: usize, width: usize) -> Self {
        let (clicks, zeros) = (lanes * steps, |rows: usize, width: usize| Matrix::zeros((rows, width)));
        Self {
            states: zeros(lanes, width),
            inputs: Scaled::new(clicks, width),
            earlier_states: zeros(clicks, width),
            gates: zeros(clicks, GATES * width),
            recalled: zeros(clicks, GATES * width),
            outputs: Scaled::new(clicks, width),
            rivals: zeros(rivals, width),
            scores: zeros(clicks, rivals),
            state_slopes: zeros(clicks, width),
            weight_slopes: Matrix::zeros(Gru::shape(width)),
            row_slopes: [clicks, clicks, rivals].map(|rows| zeros(rows, width)),
        }
    }

    /// Gives the loss, and leaves its gradient in the slopes. `rows` are the items'.
    pub fn run(&mut self, gru: Gru, rows: &Matrix, clicks: &[Click], rivals: &[u32]) -> f64 {
        self.forward(gru, rows, clicks);
        let loss = self.compete(rows, clicks, rivals);
        self.backward(gru, clicks);
        loss
    }

    fn forward(&mut self, gru: Gru, rows: &Matrix, clicks: &[Click]) {
        for (at, click) in clicks.iter().enumerate() {
            self.inputs.set(at, rows.row_slice(click.item as usize), click.masks[0]);
            self.gates.row_slice_mut(at).copy_from_slice(gru.biases());
        }
        general_mat_mul(1.0, &self.inputs.masked, &gru.of_input(), 1.0, &mut self.gates);
        let lanes = self.states.nrows();
        for (clicks, first) in clicks.chunks(lanes).zip((0..).step_by(lanes)) {
            let starting = clicks.iter().enumerate().filter(|(_, click)| click.starts_stream);
            starting.for_each(|(lane, _)| self.states.row_slice_mut(lane).fill(0.0));
            let step = s![first..first + lanes, ..];
            self.earlier_states.slice_mut(step).assign(&self.states);
            general_mat_mul(1.0, &self.states, &gru.of_state(), 0.0, &mut self.recalled.slice_mut(step));
            for (lane, click) in clicks.iter().enumerate() {
                let (at, state) = (first + lane, self.states.row_slice_mut(lane));
                network::step(self.gates.row_slice_mut(at), self.recalled.row_slice(at), state);
                self.outputs.set(at, state, click.masks[1]);
            }
        }
    }

    /// Gives the loss, and its gradient as far back as the states.
    fn compete(&mut self, rows: &Matrix, clicks: &[Click], rivals: &[u32]) -> f64 {
        for (at, &rival) in rivals.iter().enumerate() {
            self.rivals.row_slice_mut(at).copy_from_slice(rows.row_slice(rival as usize));
        }
        general_mat_mul(1.0, &self.outputs.masked, &self.rivals.t(), 0.0, &mut self.scores);
        let mut loss = 0.0;
        for (at, click) in clicks.iter().enumerate() {
            let (output, next) = (self.outputs.masked.row_slice(at), rows.row_slice(click.next as usize));
            let (chances, own) = (self.scores.row_slice_mut(at), simd::dot(output, next));
            // Each rival's odds against the successor, bounded so that no product of them is too small for a float.
            simd::vectorized!(chances.iter_mut().for_each(|score| *score = exp((*score - own).clamp(-25.0, 25.0))));
            let odds = softmax::normalize(chances);
            let missed = odds / (1.0 + odds);
            simd::scale(chances, missed);
            loss += f64::from(ln(1.0 + odds));
            for (slopes, other) in [(&mut self.state_slopes, next), (&mut self.row_slopes[1], output)] {
                slopes.row_slice_mut(at).iter_mut().zip(other).for_each(|(slope, value)| *slope = -missed * value);
            }
        }
        general_mat_mul(1.0, &self.scores, &self.rivals, 1.0, &mut self.state_slopes);
        general_mat_mul(1.0, &self.scores.t(), &self.outputs.masked, 0.0, &mut self.row_slopes[2]);
        for (at, click) in clicks.iter().enumerate() {
            self.outputs.back(at, self.state_slopes.row_slice_mut(at), click.masks[1]);
        }
        loss
    }

    fn backward(&mut self, gru: Gru, clicks: &[Click]) {
        let ((lanes, width), mut carried) = (self.states.dim(), Matrix::zeros(self.states.dim()));
        // A product is quicker with its second factor laid out row after row.
        let transposed = |weights: ArrayView2<f32>| weights.t().as_standard_layout().into_owned();
        let to_state = transposed(gru.of_state());
        for (step, clicks) in clicks.chunks(lanes).enumerate().rev() {
            for (lane, at) in (step * lanes..).take(lanes).enumerate() {
                let slopes = carried.row_slice_mut(lane);
                simd::add_scaled(slopes, 1.0, self.state_slopes.row_slice(at));
                let (gates, recalled) = (self.gates.row_slice_mut(at), self.recalled.row_slice_mut(at));
                step_back(gates, recalled, self.earlier_states.row_slice(at), slopes);
            }
            let recalled = self.recalled.slice(s![step * lanes..(step + 1) * lanes, ..]);
            general_mat_mul(1.0, &recalled, &to_state, 1.0, &mut carried);
            let starting = clicks.iter().enumerate().filter(|(_, click)| click.starts_stream);
            starting.for_each(|(lane, _)| carried.row_slice_mut(lane).fill(0.0));
        }
        for (first, values, slopes) in
            [(0, &self.inputs.masked, &self.gates), (width, &self.earlier_states, &self.recalled)]
        {
            general_mat_mul(
                1.0,
                &values.t(),
                slopes,
                0.0,
                &mut self.weight_slopes.slice_mut(s![first..first + width, ..]),
            );
        }
        self.weight_slopes.row_mut(2 * width).assign(&self.gates.sum_axis(Axis(0)));
        general_mat_mul(1.0, &self.gates, &transposed(gru.of_input()), 0.0, &mut self.row_slopes[0]);
        for (at, click) in clicks.iter().enumerate() {
            self.inputs.back(at, self.row_slopes[0].row_slice_mut(at), click.masks[0]);
        }
    }
}

/// Undoes [`network::step`] for gradients. `slopes` come as those of the later state, and leave as the part of those of
/// the `earlier` one that does not go through the weights.
fn step_back(gates: &mut [f32], recalled: &mut [f32], earlier: &[f32], slopes: &mut [f32]) {
    let width = earlier.len();
    let (of_gates, of_candidates) = recalled.split_at_mut(2 * width);
    simd::vectorized!({
        let [resets, updates, candidates] = by_gate(gates);
        let gates = resets.iter_mut().zip(updates).zip(candidates);
        for (((reset, update), candidate), ((recalled, earlier), slope)) in
            gates.zip(of_candidates.iter_mut().zip(earlier).zip(slopes))
        {
            let of_candidate = *slope * (1.0 - *update) * (1.0 - *candidate * *candidate);
            let of_update = *slope * (earlier - *candidate) * *update * (1.0 - *update);
            let of_reset = of_candidate * *recalled * *reset * (1.0 - *reset);
            (*slope, *recalled) = (*slope * *update, of_candidate * *reset);
            (*reset, *update, *candidate) = (of_reset, of_update, of_candidate);
        }
    });
    of_gates.copy_from_slice(&gates[..2 * width]);
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    const WIDTH: usize = 5;
    const RIVALS: [u32; 3] = [4, 0, 2];

    /// The network's weights, and the rows of six items.
    fn random_weights() -> [Matrix; 2] {
        let mut random = crate::kernels::random(1, 0);
        [Gru::shape(WIDTH), (6, WIDTH)].map(|shape| Matrix::from_shape_fn(shape, |_| random.random_range(-0.7..0.7)))
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        let masks: [&[f32]; 2] = [&[1.25, 0.0, 1.25, 1.25, 1.25], &[1.25, 1.25, 1.25, 0.0, 1.25]];
        let click = |at: u32| Click { item: at * 5 % 6, next: (at * at + 1) % 6, starts_stream: at == 5, masks };
        let clicks = Vec::from_iter((0..8).map(click));
        let run = |[weights, rows]: &[Matrix; 2]| {
            let mut unrolled = Unrolled::new([2, 4], RIVALS.len(), WIDTH);
            unrolled.states.fill(0.3);
            (unrolled.run(Gru(weights), rows, &clicks, &RIVALS), unrolled)
        };
        let (found, mut of_rows) = (run(&random_weights()).1, Matrix::zeros((6, WIDTH)));
        let items = clicks.iter().map(|click| click.item).chain(clicks.iter().map(|click| click.next)).chain(RIVALS);
        for (item, slopes) in items.zip(found.row_slopes.iter().flat_map(Matrix::row_slices)) {
            simd::add_scaled(of_rows.row_slice_mut(item as usize), 1.0, slopes);
        }
        for (part, slopes) in [&found.weight_slopes, &of_rows].into_iter().enumerate() {
            for (place, &slope) in slopes.indexed_iter() {
                let loss = |change: f32| {
                    let mut weights = random_weights();
                    weights[part][place] += change;
                    run(&weights).0
                };
                let measured = ((loss(3e-3) - loss(-3e-3)) / 6e-3) as f32;
                assert!((measured - slope).abs() < 3e-3 * (1.0 + slope.abs()), "{part} {place:?}: {measured} {slope}");
            }
        }
    }

    #[test]
    fn a_history_is_read_as_it_was_learned() {
        let ([weights, rows], items) = (random_weights(), [3, 1, 4, 1]);
        let clicks = items.map(|item| Click { item, next: 0, starts_stream: false, masks: [&[1.0; WIDTH]; 2] });
        let mut unrolled = Unrolled::new([1, 4], RIVALS.len(), WIDTH);
        unrolled.forward(Gru(&weights), &rows, &clicks);
        let read = Gru(&weights).read(items.map(|item| rows.row_slice(item as usize).to_vec()).into());
        assert!(read.iter().zip(unrolled.outputs.masked.row(3)).all(|(read, learned)| (read - learned).abs() < 1e-5));
    }
}
