//! The network, and backpropagation through a window of time.
//!
//! `s_t = sigmoid(U w_t + W s_(t-1)) - 1/2` and `P(next word) = softmax(V s_t + bias)`. Taking off the half
//! changes only what the weights must absorb, and makes zero a state that remembers nothing.
//!
//! Training samples the softmax: the right word must beat a few rivals. They are drawn by frequency and the bias
//! is the log of that frequency, so the bias and the correction for sampling cancel.

use ndarray::linalg::general_mat_mul;

use crate::error::Result;
use crate::job::Job;
use crate::kernels::elementary::exp;
use crate::kernels::matrix::{view, view_mut};
use crate::kernels::shared::Weights;
use crate::kernels::softmax::softmax;
use crate::kernels::{self, simd};

/// Texts read side by side, which turns each step into a matrix product.
pub const LANES: usize = 32;
/// The steps that a gradient flows back through.
pub const STEPS: usize = 8;
/// The share of a small state that survives a step, before training.
const REMEMBERED: f32 = 0.9;

pub struct Network {
    /// U, a row for each word.
    pub inputs: Weights,
    /// W, a row for each unit of the earlier state.
    pub recurrent: Weights,
    /// V, a row for each word.
    pub outputs: Weights,
}

impl Network {
    pub fn new(vocabulary: usize, width: usize, seed: u64) -> Self {
        let (mut random, mut values) = (kernels::random(seed, 1), vec![0.0; width]);
        let mut scattered =
            |length: f32| Weights::random(vocabulary, width, length * (3.0 / width as f32).sqrt(), &mut random);
        let (inputs, outputs) = (scattered(1.0), scattered(0.3));
        // Each unit starts as a slowly fading memory (the sigmoid's slope is 1/4), so that topic is within reach.
        let recurrent = Weights::zeros(width, width);
        for unit in 0..width {
            values.fill(0.0);
            values[unit] = 4.0 * REMEMBERED;
            recurrent.row(unit as u32).write(&values);
        }
        Self { inputs, recurrent, outputs }
    }
}

/// One step of one lane.
#[derive(Clone, Copy)]
pub struct Pair {
    pub word: u32,
    /// `None` in a lane that has run out of text.
    pub next: Option<u32>,
    /// Whether the state before this word is forgotten.
    pub opens: bool,
}

/// One thread's buffers for up to [`STEPS`] steps of all lanes. Each has a row for each pair, step after step.
#[derive(Default)]
pub struct Unrolled {
    width: usize,
    recurrent: Vec<f32>,
    /// Each lane's last state, which the next window starts from.
    carried: Vec<f32>,
    before: Vec<f32>,
    pub states: Vec<f32>,
    rivals: Vec<f32>,
    errors: Vec<f32>,
    pub slopes: Slopes,
}

/// The gradient of the log-likelihood.
#[derive(Default)]
pub struct Slopes {
    /// For the row of U of each pair's word.
    pub inputs: Vec<f32>,
    pub recurrent: Vec<f32>,
    /// For the row of V of each pair's next word.
    pub targets: Vec<f32>,
    /// For the row of V of each rival.
    pub rivals: Vec<f32>,
}

fn gather(weights: &Weights, rows: impl ExactSizeIterator<Item = u32>, into: &mut Vec<f32>) {
    into.resize(rows.len() * weights.width(), 0.0);
    rows.zip(into.chunks_mut(weights.width())).for_each(|(row, into)| weights.row(row).read(into));
}

impl Unrolled {
    pub fn new(width: usize) -> Self {
        Self { width, carried: vec![0.0; LANES * width], ..Self::default() }
    }

    /// Fills `states`.
    pub fn forward(&mut self, network: &Network, pairs: &[Pair], job: &Job) -> Result<()> {
        let (width, step) = (self.width, LANES * self.width);
        gather(&network.recurrent, 0..width as u32, &mut self.recurrent);
        gather(&network.inputs, pairs.iter().map(|pair| pair.word), &mut self.states);
        self.before.resize(self.states.len(), 0.0);
        for ((pairs, states), before) in
            pairs.chunks(LANES).zip(self.states.chunks_mut(step)).zip(self.before.chunks_mut(step))
        {
            job.check()?;
            before.copy_from_slice(&self.carried);
            forget(before, pairs);
            general_mat_mul(
                1.0,
                &view(before, width),
                &view(&self.recurrent, width),
                1.0,
                &mut view_mut(states, width),
            );
            simd::vectorized!(states.iter_mut().for_each(|state| *state = 1.0 / (1.0 + exp(-*state)) - 0.5));
            self.carried.copy_from_slice(states);
        }
        Ok(())
    }

    /// After [`Self::forward`], fills `slopes` and gives the summed loss.
    pub fn backward(&mut self, network: &Network, pairs: &[Pair], rivals: &[u32], job: &Job) -> Result<f32> {
        let loss = self.output_slopes(network, pairs, rivals);
        let (width, step) = (self.width, LANES * self.width);
        let (recurrent, mut later) = (view(&self.recurrent, width), vec![0.0; step]);
        let steps = pairs.chunks(LANES).zip(self.states.chunks(step)).zip(self.slopes.inputs.chunks_mut(step));
        for (at, ((pairs, states), slopes)) in steps.enumerate().rev() {
            job.check()?;
            for ((slope, later), state) in slopes.iter_mut().zip(&later).zip(states) {
                *slope = (*slope + later) * (0.25 - state * state);
            }
            if at > 0 {
                general_mat_mul(1.0, &view(slopes, width), &recurrent.t(), 0.0, &mut view_mut(&mut later, width));
                forget(&mut later, pairs);
            }
        }
        self.slopes.recurrent.resize(width * width, 0.0);
        let (before, slopes) = (view(&self.before, width), view(&self.slopes.inputs, width));
        general_mat_mul(1.0, &before.t(), &slopes, 0.0, &mut view_mut(&mut self.slopes.recurrent, width));
        Ok(loss)
    }

    /// Leaves the gradient for each state in `slopes.inputs`.
    fn output_slopes(&mut self, network: &Network, pairs: &[Pair], rivals: &[u32]) -> f32 {
        let (width, slopes, states) = (self.width, &mut self.slopes, view(&self.states, self.width));
        gather(&network.outputs, rivals.iter().copied(), &mut self.rivals);
        gather(&network.outputs, pairs.iter().map(|pair| pair.next.unwrap_or(0)), &mut slopes.inputs);
        self.errors.resize(pairs.len() * rivals.len(), 0.0);
        let rival_rows = view(&self.rivals, width);
        general_mat_mul(1.0, &states, &rival_rows.t(), 0.0, &mut view_mut(&mut self.errors, rivals.len()));
        slopes.targets.clone_from(&self.states);
        let (mut loss, mut shares) = (0.0, vec![0.0; rivals.len() + 1]);
        let rows = slopes.inputs.chunks_mut(width).zip(slopes.targets.chunks_mut(width));
        for ((pair, errors), (target, state)) in pairs.iter().zip(self.errors.chunks_mut(rivals.len())).zip(rows) {
            let (weight, score) = (f32::from(pair.next.is_some()), simd::dot(target, state));
            shares[..rivals.len()].copy_from_slice(errors);
            shares[rivals.len()] = score;
            loss += weight * (softmax(&mut shares) - score);
            errors.iter_mut().zip(&shares).for_each(|(error, share)| *error = -weight * share);
            // Scaled by the error, the target's row is the state's gradient, and the state is the row's.
            let error = weight * (1.0 - shares[rivals.len()]);
            simd::scale(target, error);
            simd::scale(state, error);
        }
        let errors = view(&self.errors, rivals.len());
        general_mat_mul(1.0, &errors, &rival_rows, 1.0, &mut view_mut(&mut slopes.inputs, width));
        slopes.rivals.resize(self.rivals.len(), 0.0);
        general_mat_mul(1.0, &errors.t(), &states, 0.0, &mut view_mut(&mut slopes.rivals, width));
        loss
    }
}

fn forget(rows: &mut [f32], pairs: &[Pair]) {
    rows.chunks_mut(rows.len() / LANES).zip(pairs).filter(|(_, pair)| pair.opens).for_each(|(row, _)| row.fill(0.0));
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernels::{Matrix, MatrixExt};

    const WORDS: usize = 7;
    const WIDTH: usize = 5;
    const RIVALS: [u32; 4] = [0, 3, 3, 6];

    /// The sampled log-likelihood, a word at a time in float64, of the rows of U, W and V laid end to end.
    fn log_likelihood(weights: &[f64], pairs: &[Pair]) -> f64 {
        let rows: Vec<&[f64]> = weights.chunks(WIDTH).collect();
        let (mut states, mut sum) = (vec![[0.0; WIDTH]; LANES], 0.0);
        for (at, pair) in pairs.iter().enumerate() {
            let before = if pair.opens { [0.0; WIDTH] } else { states[at % LANES] };
            let state: [f64; WIDTH] = std::array::from_fn(|unit| {
                let recalled: f64 = (0..WIDTH).map(|from| before[from] * rows[WORDS + from][unit]).sum();
                1.0 / (1.0 + (-rows[pair.word as usize][unit] - recalled).exp()) - 0.5
            });
            states[at % LANES] = state;
            let odds = |word: u32| {
                rows[WORDS + WIDTH + word as usize].iter().zip(state).map(|(a, b)| a * b).sum::<f64>().exp()
            };
            sum +=
                pair.next.map_or(0.0, |next| (odds(next) / (odds(next) + RIVALS.map(odds).iter().sum::<f64>())).ln());
        }
        sum
    }

    #[test]
    fn backpropagation_through_time_matches_finite_differences() {
        let mut random = kernels::random(1, 0);
        let weights: Vec<f32> = (0..(2 * WORDS + WIDTH) * WIDTH).map(|_| random.random_range(-2.0..2.0)).collect();
        let part = |first: usize, rows: usize| {
            Weights::from_matrix(&Matrix::from_values(WIDTH, weights[first * WIDTH..][..rows * WIDTH].into()))
        };
        let network =
            Network { inputs: part(0, WORDS), recurrent: part(WORDS, WIDTH), outputs: part(WORDS + WIDTH, WORDS) };
        let pairs: Vec<Pair> = (0..LANES * STEPS)
            .map(|_| {
                let (word, next) = (random.random_range(0..WORDS as u32), random.random_range(0..WORDS as u32));
                Pair { word, next: random.random_bool(0.9).then_some(next), opens: random.random_bool(0.15) }
            })
            .collect();
        let (mut window, job) = (Unrolled::new(WIDTH), Job::default());
        window.forward(&network, &pairs, &job).unwrap();
        let loss = window.backward(&network, &pairs, &RIVALS, &job).unwrap();

        let mut found = Matrix::zeros((2 * WORDS + WIDTH, WIDTH));
        let mut add = |first: usize, rows: Vec<u32>, slopes: &[f32]| {
            rows.iter()
                .zip(slopes.chunks(WIDTH))
                .for_each(|(&row, slope)| simd::add_scaled(found.row_slice_mut(first + row as usize), 1.0, slope));
        };
        add(0, pairs.iter().map(|pair| pair.word).collect(), &window.slopes.inputs);
        add(WORDS, (0..WIDTH as u32).collect(), &window.slopes.recurrent);
        add(WORDS + WIDTH, pairs.iter().map(|pair| pair.next.unwrap_or(0)).collect(), &window.slopes.targets);
        add(WORDS + WIDTH, RIVALS.into(), &window.slopes.rivals);
        let nudged = |at: usize, by: f64| {
            let mut weights: Vec<f64> = weights.iter().map(|&weight| weight.into()).collect();
            weights[at] += by;
            log_likelihood(&weights, &pairs)
        };
        assert!((f64::from(loss) + nudged(0, 0.0)).abs() < 1e-2);
        for (at, &slope) in found.values().iter().enumerate() {
            let exact = (nudged(at, 1e-5) - nudged(at, -1e-5)) / 2e-5;
            assert!((f64::from(slope) - exact).abs() < 1e-3, "weight {at}: {slope} against {exact}");
        }
    }
}
