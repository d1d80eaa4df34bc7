//! Trains the network by AdamW (Loshchilov and Hutter 2019), on streams that are laid end to end and cut into lanes.

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::backward::{Click, Unrolled};
use super::network::Gru;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{self, Matrix, MatrixExt, Ragged, Random, simd};
use crate::options::Effort;

/// A batch has shards, which may run on different cores; a shard has lanes; and a lane has this many clicks, through
/// which the gradient goes back.
const SHARDS: usize = 2;
const LANES: usize = 32;
const STEPS: usize = 12;
const BATCH: usize = SHARDS * LANES * STEPS;
const RIVALS: usize = 128;
const DROPOUT: f32 = 0.1;
/// The rate falls in a line to zero.
const RATE: f32 = 0.012;
const WEIGHT_DECAY: f32 = 0.04;
/// At the usual effort: the width, the epochs, and the clicks that all of them may read, at the least and at the most.
const WIDTH: usize = 64;
const EPOCHS: f32 = 7.0;
const CLICKS: [f32; 2] = [1.5e5, 8e6];
/// The share of the training that reads the held-out events too.
const CATCHING_UP: f32 = 1.0 / EPOCHS;

pub struct Plan {
    pub width: usize,
    batches: usize,
    /// Those of the whole log.
    clicks: usize,
}

impl Plan {
    /// More effort goes to the width, whose square a click costs, and the rest to the epochs.
    pub fn new(clicks: usize, Effort(effort): Effort) -> Self {
        let width = ((WIDTH as f32 * effort.clamp(1.0, 16.0).powf(0.25)) as usize + 8) / 16 * 16;
        let longer = effort * (WIDTH as f32 / width as f32).powf(1.5);
        let read = longer * (EPOCHS * clicks as f32).clamp(CLICKS[0], CLICKS[1]);
        Self { width, batches: (read as usize).div_ceil(BATCH), clicks }
    }
}

/// Weights, with the running means of their gradients and of those squared.
struct Adam {
    values: Matrix,
    means: Matrix,
    squares: Matrix,
    /// Gathered for the next step.
    slopes: Matrix,
}

impl Adam {
    const MEMORIES: [f32; 2] = [0.9, 0.99];

    fn random(shape: (usize, usize), size: f32, random: &mut Random) -> Self {
        let [means, squares, slopes] = [shape; 3].map(Matrix::zeros);
        Self { values: Matrix::from_shape_fn(shape, |_| random.random_range(-size..size)), means, squares, slopes }
    }

    /// With these memories the first steps are of the right size, so the means need no correction for their start.
    fn step(&mut self, row: usize, rate: f32) {
        let [values, means, squares, slopes] =
            [&mut self.values, &mut self.means, &mut self.squares, &mut self.slopes].map(|all| all.row_slice_mut(row));
        simd::vectorized!({
            for ((value, slope), (mean, square)) in values.iter_mut().zip(slopes).zip(means.iter_mut().zip(squares)) {
                *mean += (1.0 - Self::MEMORIES[0]) * (*slope - *mean);
                *square += (1.0 - Self::MEMORIES[1]) * (*slope * *slope + 1e-12 - *square);
                *value -= rate * (*mean / square.sqrt() + WEIGHT_DECAY * *value);
                *slope = 0.0;
            }
        });
    }
}

struct Piece<'a> {
    clicks: Vec<Click<'a>>,
    rivals: Vec<u32>,
}

pub struct Training {
    plan: Plan,
    /// The batches that are behind.
    done: usize,
    weights: Adam,
    rows: Adam,
    /// For each item, the last batch that has met it, counted from 1.
    met: Vec<usize>,
    random: Random,
}

impl Training {
    pub fn new(plan: Plan, items: usize, item_vectors: &Matrix, seed: u64) -> Self {
        let (width, mut random) = (plan.width, kernels::random(seed, 21));
        let mut weights = Adam::random(Gru::shape(width), (width as f32).sqrt().recip(), &mut random);
        // The units start with memories from one click to a few dozen.
        let updates = weights.values.row_slice_mut(2 * width)[width..2 * width].iter_mut();
        updates.enumerate().for_each(|(at, bias)| *bias = 4.0 * at as f32 / width as f32 - 1.0);
        // A vector's first numbers replace as many random ones, at the same length.
        let mut rows = Adam::random((items, width), 0.1, &mut random);
        for (item, vector) in item_vectors.row_slices().take(items).enumerate() {
            let shared = vector.len().min(width);
            let (row, vector) = (&mut rows.values.row_slice_mut(item)[..shared], &vector[..shared]);
            let scale = (simd::dot(row, row) / simd::dot(vector, vector)).sqrt();
            if scale.is_finite() {
                row.iter_mut().zip(vector).for_each(|(own, given)| *own = scale * given);
            }
        }
        Self { plan, done: 0, weights, rows, met: vec![0; items], random }
    }

    pub fn is_done(&self) -> bool {
        self.done >= self.plan.batches
    }

    pub fn weights(&self) -> &Matrix {
        &self.weights.values
    }

    /// With zeros for the items that it has not met.
    pub fn known_rows(&self) -> Matrix {
        let mut rows = self.rows.values.clone();
        (0..rows.nrows()).filter(|&item| self.met[item] == 0).for_each(|item| rows.row_slice_mut(item).fill(0.0));
        rows
    }

    /// Trains to the end on the whole log's streams, and on any others as far as the part that is kept for those.
    pub fn go_on(&mut self, streams: &Ragged<u32>, job: &Job) -> Result<()> {
        let kept = if streams.values().len() == self.plan.clicks { 0.0 } else { CATCHING_UP };
        let end = ((1.0 - kept) * self.plan.batches as f32).round() as usize;
        let mut order = Vec::from_iter(streams.rows().filter(|stream| stream.len() > 1));
        let width = self.plan.width;
        let mut shards = Vec::from_iter((0..SHARDS).map(|_| Unrolled::new([LANES, STEPS], RIVALS, width)));
        // Each mask is a stretch of these.
        let factor = |_| f32::from(self.random.random::<f32>() >= DROPOUT) / (1.0 - DROPOUT);
        let factors = Vec::from_iter((0..64 * width).map(factor));
        let masks = Vec::from_iter(factors.windows(width));
        while self.done < end && !order.is_empty() {
            order.shuffle(&mut self.random);
            let steps = order.iter().flat_map(|stream| stream.windows(2).enumerate());
            let steps = steps.map(|(at, step)| (step[0], step[1], at == 0));
            let tape = Vec::from_iter(steps.take((end - self.done) * BATCH));
            let lane_length = tape.len().div_ceil(SHARDS * LANES);
            for first in (0..lane_length).step_by(STEPS).take(end - self.done) {
                job.advance(self.done as f32 / self.plan.batches as f32)?;
                let random = &mut self.random;
                let piece = |shard: usize| {
                    let click = |at: usize| {
                        let (lane, step) = (shard * LANES + at % LANES, first + at / LANES);
                        let (item, next, starts_stream) = tape[(lane * lane_length + step) % tape.len()];
                        let masks = [(); 2].map(|()| masks[random.random_range(0..masks.len())]);
                        Click { item, next, starts_stream: starts_stream || step == 0, masks }
                    };
                    let (clicks, all) = (Vec::from_iter((0..LANES * STEPS).map(click)), streams.values());
                    Piece {
                        clicks,
                        rivals: Vec::from_iter((0..RIVALS).map(|_| all[random.random_range(0..all.len())])),
                    }
                };
                let pieces = Vec::from_iter((0..SHARDS).map(piece));
                self.learn(&mut shards, &pieces);
            }
        }
        Ok(())
    }

    /// One step, on a piece for each shard. Of the items' rows, only those that it meets move.
    fn learn(&mut self, shards: &mut [Unrolled], pieces: &[Piece]) {
        let (gru, rows) = (Gru(&self.weights.values), &self.rows.values);
        shards
            .par_iter_mut()
            .zip(pieces)
            .for_each(|(shard, piece)| _ = shard.run(gru, rows, &piece.clicks, &piece.rivals));
        let (rate, mut items) = (RATE * (1.0 - self.done as f32 / self.plan.batches as f32), Vec::new());
        self.done += 1;
        for (shard, Piece { clicks, rivals }) in shards.iter().zip(pieces) {
            self.weights.slopes += &shard.weight_slopes;
            let named = clicks.iter().map(|click| click.item).chain(clicks.iter().map(|click| click.next));
            let slopes = shard.row_slopes.iter().flat_map(Matrix::row_slices);
            for (item, slopes) in named.chain(rivals.iter().copied()).map(|item| item as usize).zip(slopes) {
                simd::add_scaled(self.rows.slopes.row_slice_mut(item), 1.0, slopes);
                items.extend((std::mem::replace(&mut self.met[item], self.done) != self.done).then_some(item));
            }
        }
        (0..self.weights.values.nrows()).for_each(|row| self.weights.step(row, rate));
        items.into_iter().for_each(|item| self.rows.step(item, rate));
    }
}
