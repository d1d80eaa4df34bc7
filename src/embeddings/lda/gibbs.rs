//! Collapsed Gibbs sampling (Griffiths and Steyvers 2004) on all cores.
//!
//! Documents and words are each dealt into as many parts as there are threads. In one round every thread has a
//! part of each to itself, so no count is shared but the topics' totals, which are added up between rounds.

use rand::RngExt;
use rayon::prelude::*;

use crate::error::Result;
use crate::job::Job;
use crate::kernels::shared::LINE;
use crate::kernels::{self, Matrix, MatrixExt, Random, simd};

/// More parts than this make rounds too short to be worth the waiting between them.
const MOST_PARTS: usize = 32;
/// The words sampled between two checks for an interrupt.
const PIECE: usize = 4096;
/// The loss is measured on one word in this many, since a logarithm costs as much as a draw.
const MEASURED_ONE_IN: usize = 8;

#[derive(Clone, Copy)]
pub struct LdaSettings {
    pub documents: usize,
    pub words: usize,
    pub topics: usize,
    /// The Dirichlet priors, as counts: for each topic in a document, and for each word in a topic.
    pub document_prior: f32,
    pub word_prior: f32,
}

/// One occurrence of a word. Its document and word are rows in their own parts.
#[derive(Clone, Copy)]
struct Occurrence {
    document: u32,
    word: u32,
    topic: u16,
}

/// A part of the documents.
struct Shard {
    /// For each part of the words, its tokens in order of document.
    tokens: Vec<Vec<Occurrence>>,
    counts: Matrix,
    random: Random,
}

pub struct Sampler {
    shape: LdaSettings,
    shards: Vec<Shard>,
    /// For each part of the words, their counts by topic. Rows are padded to whole cache lines.
    words: Vec<Matrix>,
    totals: Vec<f64>,
}

impl Sampler {
    /// Gives a random topic to each pair of a document and a word.
    pub fn new(shape: LdaSettings, pairs: impl Iterator<Item = (u32, u32)>, seed: u64, job: &Job) -> Result<Self> {
        let parts = rayon::current_num_threads().min(MOST_PARTS);
        let counts = |rows: usize| Matrix::zeros((rows.div_ceil(parts), shape.topics.next_multiple_of(LINE)));
        let shard = |part| Shard {
            tokens: vec![Vec::new(); parts],
            counts: counts(shape.documents),
            random: kernels::random(seed, part),
        };
        let mut shards: Vec<Shard> = (0..parts as u64).map(shard).collect();
        let (mut words, mut totals): (Vec<Matrix>, _) =
            ((0..parts).map(|_| counts(shape.words)).collect(), vec![0.0; shape.topics]);
        for (document, word) in pairs {
            job.check()?;
            let (shard, part) = (&mut shards[document as usize % parts], word as usize % parts);
            let (document, word, topic) =
                (document / parts as u32, word / parts as u32, shard.random.random_range(0..shape.topics));
            shard.tokens[part].push(Occurrence { document, word, topic: topic as u16 });
            shard.counts.row_slice_mut(document as usize)[topic] += 1.0;
            words[part].row_slice_mut(word as usize)[topic] += 1.0;
            totals[topic] += 1.0;
        }
        Ok(Self { shape, shards, words, totals })
    }

    /// Draws every token's topic again. Gives the mean loss of predicting a word from all the others.
    pub fn sweep(&mut self, job: &Job) -> Result<f32> {
        let (parts, mut loss, mut measured) = (self.shards.len(), 0.0, 0);
        for round in 0..parts {
            let mut words: Vec<(usize, &mut Matrix)> = self.words.iter_mut().enumerate().collect();
            words.rotate_left(round);
            let turns = self.shards.par_iter_mut().zip(words).with_max_len(1).map(|(shard, (part, words))| {
                let mut turn = Turn::new(self.shape, &self.totals);
                for tokens in shard.tokens[part]
                    .chunk_by_mut(|a, b| a.document == b.document)
                    .flat_map(|all| all.chunks_mut(PIECE))
                {
                    job.check()?;
                    let document = shard.counts.row_slice_mut(tokens[0].document as usize);
                    simd::vectorized!(turn.resample(tokens, document, words, &mut shard.random));
                }
                Ok(turn)
            });
            let (turns, before) = (turns.collect::<Result<Vec<Turn>>>()?, self.totals.clone());
            for turn in turns {
                self.totals
                    .iter_mut()
                    .zip(turn.totals.iter().zip(&before))
                    .for_each(|(total, (after, before))| *total += after - before);
                (loss, measured) = (loss + turn.loss, measured + turn.measured);
            }
        }
        Ok((loss / measured.max(1) as f64) as f32)
    }

    /// How often the document's words have each topic.
    pub fn document(&self, document: usize) -> &[f32] {
        &self.shards[document % self.shards.len()].counts.row_slice(document / self.shards.len())[..self.shape.topics]
    }

    /// How often the word has each topic.
    pub fn word(&self, word: usize) -> &[f32] {
        &self.words[word % self.words.len()].row_slice(word / self.words.len())[..self.shape.topics]
    }

    pub fn totals(&self) -> &[f64] {
        &self.totals
    }
}

/// One thread's work in one round.
struct Turn {
    shape: LdaSettings,
    totals: Vec<f64>,
    /// For each topic, one over its total with the prior; zero in the padding.
    inverses: Vec<f32>,
    /// The part of each topic's chance that does not depend on the word.
    weights: Vec<f32>,
    loss: f64,
    measured: usize,
}

impl Turn {
    fn new(shape: LdaSettings, totals: &[f64]) -> Self {
        let mut inverses: Vec<f32> =
            totals.iter().map(|&total| (total as f32 + shape.words as f32 * shape.word_prior).recip()).collect();
        inverses.resize(shape.topics.next_multiple_of(LINE), 0.0);
        Self { shape, totals: totals.into(), weights: inverses.clone(), inverses, loss: 0.0, measured: 0 }
    }

    /// Takes tokens of one document.
    #[inline(always)]
    fn resample(&mut self, tokens: &mut [Occurrence], document: &mut [f32], words: &mut Matrix, random: &mut Random) {
        const AHEAD: usize = 3;
        let (width, words) = (words.ncols(), words.values_mut());
        let LdaSettings { topics, document_prior, word_prior, .. } = self.shape;
        for ((weight, count), inverse) in self.weights.iter_mut().zip(&*document).zip(&self.inverses) {
            *weight = (count + document_prior) * inverse;
        }
        let length = document.iter().sum::<f32>() - 1.0 + topics as f32 * document_prior;
        let first_measured = random.random_range(0..MEASURED_ONE_IN);
        for at in 0..tokens.len() {
            if let Some(later) = tokens.get(at + AHEAD) {
                simd::prefetch(words[later.word as usize * width..].as_ptr(), topics);
            }
            let word = &mut words[tokens[at].word as usize * width..][..width];
            self.count(tokens[at].topic.into(), -1.0, document, word);
            let (topic, sum) = draw(&self.weights, word, word_prior, random.random());
            // Rounding can carry a draw into the padding.
            let topic = topic.min(topics - 1);
            self.count(topic, 1.0, document, word);
            tokens[at].topic = topic as u16;
            if at % MEASURED_ONE_IN == first_measured {
                self.loss -= f64::from((sum / length).ln());
                self.measured += 1;
            }
        }
    }

    #[inline(always)]
    fn count(&mut self, topic: usize, change: f32, document: &mut [f32], word: &mut [f32]) {
        document[topic] += change;
        word[topic] += change;
        self.totals[topic] += f64::from(change);
        self.inverses[topic] = (self.totals[topic] as f32 + self.shape.words as f32 * self.shape.word_prior).recip();
        self.weights[topic] = (document[topic] + self.shape.document_prior) * self.inverses[topic];
    }
}

/// Picks a topic by `weight × (count + prior)`, given a uniform `chance`, and gives the sum of those too.
/// It sums in SIMD lanes, picks a lane and then a topic in it, all without a branch to mispredict.
#[inline(always)]
fn draw(weights: &[f32], counts: &[f32], prior: f32, chance: f32) -> (usize, f32) {
    let lines = || weights.as_chunks::<LINE>().0.iter().zip(counts.as_chunks::<LINE>().0);
    let mut lanes = [0.0; LINE];
    for (weights, counts) in lines() {
        for lane in 0..LINE {
            lanes[lane] += weights[lane] * (counts[lane] + prior);
        }
    }
    let (mut starts, mut sum) = ([0.0; LINE], 0.0);
    for lane in 0..LINE {
        starts[lane] = sum;
        sum += lanes[lane];
    }
    let mark = chance * sum;
    let lane = starts.iter().map(|&start| u32::from(start <= mark)).sum::<u32>().saturating_sub(1) as usize;
    let (mut reached, mut line) = (starts[lane], 0);
    for (weights, counts) in lines() {
        reached += weights[lane] * (counts[lane] + prior);
        line += usize::from(reached <= mark);
    }
    (line * LINE + lane, sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_follow_the_weights() {
        const DRAWS: usize = 100_000;
        let weights: Vec<f32> = (0..3 * LINE).map(|topic| if topic < 37 { (topic % 5) as f32 } else { 0.0 }).collect();
        let counts: Vec<f32> = (0..3 * LINE).map(|topic| (topic % 3) as f32).collect();
        let (mut drawn, sum) = (vec![0.0; 3 * LINE], draw(&weights, &counts, 0.5, 0.0).1);
        (0..DRAWS).for_each(|at| drawn[draw(&weights, &counts, 0.5, (at as f32 + 0.5) / DRAWS as f32).0] += 1.0);
        for topic in 0..3 * LINE {
            assert!(
                (drawn[topic] - DRAWS as f32 * weights[topic] * (counts[topic] + 0.5) / sum).abs() < 2.0,
                "topic {topic}"
            );
        }
    }
}
