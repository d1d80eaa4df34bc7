//! SGD over the texts on all cores, and the exact likelihood of the words that it never saw.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::linalg::general_mat_mul;
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;

use super::network::{LANES, Network, Pair, STEPS, Unrolled};
use crate::embeddings::{diverged, perplexity};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::matrix::{view, view_mut};
use crate::kernels::shared::Weights;
use crate::kernels::softmax::softmax;
use crate::kernels::{self, Matrix, Ragged, Random, simd};

/// The longest run of words that is read without a break.
const RUN: usize = 128;
/// The runs that a thread takes at a time.
const BATCH: usize = 4 * LANES;
const RIVALS: usize = 63;
/// Where gradients are clipped: that of one word, and that which a whole window adds up to.
const LONGEST_OWN: f32 = 2.0;
const LONGEST_SHARED: f32 = 10.0;
/// W's share of the learning rate. Every word of a window pulls on it, where few pull on a row of U or V.
const RECURRENT_RATE: f32 = 0.02;
/// The multiplications that measuring perplexity may take, since it scores every word of the vocabulary.
const TEST_BUDGET: usize = 20_000_000_000;

/// The texts, cut into runs in which every word but the first is predicted.
pub struct Runs<'a> {
    words: &'a [u32],
    trained: Vec<Range<usize>>,
    held: Vec<Range<usize>>,
}

impl<'a> Runs<'a> {
    /// `outputs` is the number of weights in V.
    pub fn new(texts: &'a Ragged<u32>, outputs: usize, seed: u64) -> Self {
        let (mut trained, mut start) = (Vec::new(), 0);
        for text in texts.rows() {
            let end = start + text.len();
            trained.extend((start..end.saturating_sub(1)).step_by(RUN).map(|first| first..end.min(first + RUN + 1)));
            start = end;
        }
        trained.shuffle(&mut kernels::random(seed, 2));
        let every = perplexity::held_every(start, (TEST_BUDGET / outputs).clamp(4 * RUN, 10_000));
        let held = trained.split_off(trained.len() - trained.len() / every);
        Self { words: texts.values(), trained, held }
    }

    /// The words that training predicts.
    pub fn targets(&self) -> impl Iterator<Item = u32> {
        self.trained.iter().flat_map(|run| &self.words[run.start + 1..run.end]).copied()
    }

    /// Lays runs end to end, cuts that into lanes, and gives the pairs step after step.
    fn pairs(&self, runs: &[Range<usize>]) -> Vec<Pair> {
        let all: Vec<Pair> = runs
            .iter()
            .flat_map(|run| self.words[run.clone()].windows(2).enumerate())
            .map(|(at, words)| Pair { word: words[0], next: Some(words[1]), opens: at == 0 })
            .collect();
        let (steps, idle) = (all.len().div_ceil(LANES), Pair { word: 0, next: None, opens: true });
        let at = |step: usize, lane: usize| {
            all.get(lane * steps + step).map_or(idle, |&pair| Pair { opens: pair.opens || step == 0, ..pair })
        };
        (0..steps * LANES).map(|cell| at(cell / LANES, cell % LANES)).collect()
    }
}

pub struct SgdSettings {
    pub epochs: usize,
    pub rate: f32,
    pub seed: u64,
}

/// Gives each epoch's mean loss against the sampled rivals.
pub fn train(network: &Network, runs: &Runs, schedule: &SgdSettings, job: &Job) -> Result<Vec<f32>> {
    let (mut order, predicted) = (runs.trained.clone(), runs.targets().count());
    let (done, total) = (AtomicUsize::new(0), predicted as f32 * schedule.epochs as f32);
    let epoch = |epoch: u64| {
        order.shuffle(&mut kernels::random(schedule.seed, epoch << 32));
        let batches = order.par_chunks(BATCH).enumerate().with_max_len(1).map(|(batch, batch_runs)| {
            let mut random = kernels::random(schedule.seed, epoch << 32 | (batch as u64 + 1));
            let (mut window, mut loss) = (Unrolled::new(network.inputs.width()), 0.0);
            for pairs in runs.pairs(batch_runs).chunks(STEPS * LANES) {
                let share =
                    done.fetch_add(pairs.iter().filter(|pair| pair.next.is_some()).count(), Relaxed) as f32 / total;
                job.advance(share)?;
                let rivals = draw_rivals(runs, &mut random);
                window.forward(network, pairs, job)?;
                loss += f64::from(window.backward(network, pairs, &rivals, job)?);
                climb(network, &window, pairs, &rivals, schedule.rate * (1.0 - share).max(1e-3));
            }
            Ok(loss)
        });
        let loss = (batches.collect::<Result<Vec<f64>>>()?.iter().sum::<f64>() / predicted.max(1) as f64) as f32;
        // Guessing costs ln(RIVALS + 1). Clipped steps never overflow, so far worse than that is the sign to go by.
        if loss < 3.0 * (RIVALS as f32).ln() { Ok(loss) } else { Err(diverged()) }
    };
    (1..=schedule.epochs as u64).map(epoch).collect()
}

/// Words by their frequency: each is the word at a random place in the corpus.
fn draw_rivals(runs: &Runs, random: &mut Random) -> [u32; RIVALS] {
    std::array::from_fn(|_| runs.words.choose(random).copied().unwrap_or(0))
}

/// One step up the gradient. Its length is clipped, since backpropagation through time now and then explodes.
fn climb(network: &Network, window: &Unrolled, pairs: &[Pair], rivals: &[u32], rate: f32) {
    let (slopes, width) = (&window.slopes, network.inputs.width());
    let clipped = |slope: &[f32], longest: f32| (longest / simd::dot(slope, slope).sqrt()).min(1.0);
    let mut values = vec![0.0; width];
    let mut add = |weights: &Weights, row: u32, factor: f32, slope: &[f32]| {
        weights.row(row).read(&mut values);
        simd::add_scaled(&mut values, factor, slope);
        weights.row(row).write(&values);
    };
    for ((pair, input), target) in pairs.iter().zip(slopes.inputs.chunks(width)).zip(slopes.targets.chunks(width)) {
        if let Some(next) = pair.next {
            add(&network.inputs, pair.word, rate * clipped(input, LONGEST_OWN), input);
            add(&network.outputs, next, rate * clipped(target, LONGEST_OWN), target);
        }
    }
    for (&rival, slope) in rivals.iter().zip(slopes.rivals.chunks(width)) {
        add(&network.outputs, rival, rate * clipped(slope, LONGEST_SHARED), slope);
    }
    let factor = rate * RECURRENT_RATE * clipped(&slopes.recurrent, LONGEST_SHARED);
    slopes.recurrent.chunks(width).zip(0..).for_each(|(slope, unit)| add(&network.recurrent, unit, factor, slope));
}

/// Each held-out word with its log probability under the full softmax.
pub fn test(network: &Network, runs: &Runs, outputs: &Matrix, bias: &[f32], job: &Job) -> Result<Vec<(u32, f32)>> {
    let width = outputs.ncols();
    let (mut window, mut found) = (Unrolled::new(width), Vec::new());
    for pairs in runs.pairs(&runs.held).chunks(STEPS * LANES) {
        window.forward(network, pairs, job)?;
        let steps = pairs.par_chunks(LANES).zip(window.states.par_chunks(LANES * width)).map(|(pairs, states)| {
            job.check()?;
            let mut scores = bias.repeat(LANES);
            general_mat_mul(1.0, &view(states, width), &outputs.t(), 1.0, &mut view_mut(&mut scores, bias.len()));
            let rows = pairs.iter().zip(scores.chunks_mut(bias.len()));
            Ok(rows
                .filter_map(|(pair, scores)| pair.next.map(|next| (next, scores[next as usize] - softmax(scores))))
                .collect())
        });
        found.extend(steps.collect::<Result<Vec<Vec<_>>>>()?.concat());
    }
    Ok(found)
}
