//! Fits the reranker, and keeps of it just what lowers the loss on cases that it has not seen.

use rayon::prelude::*;

use super::boosting::{self, Group};
use super::softmax::{self, Example, Freedom};
use super::{Spreads, is_for_validation};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::picked;
use crate::ranking::ranker::{Ranker, Term};
use crate::ranking::reranker::{Anchor, Reranker, tree_inputs};
use crate::signals::feature::{Feature, Weights};

/// With fewer validation cases, a gain cannot be told from chance.
const FEWEST_VALIDATION_CASES: usize = 40;
/// Cases on which the signals' shares in the scores are measured.
const SPREAD_CASES: usize = 300;
/// A signal's bulky features go if the right answers are then less likely by no more than this share.
const NEGLIGIBLE_LOSS: f64 = 0.01;

/// An example whose offsets hold the linear scores too.
struct PoolExample {
    validates: bool,
    example: Example,
    scores: Vec<f32>,
}

fn part(pools: &[PoolExample], validates: bool) -> Vec<&Example> {
    pools.iter().filter(|pool| pool.validates == validates).map(|pool| &pool.example).collect()
}

/// Gives the ranker its reranker, if one `is_wanted` and helps. `pools` are examples with their actors. Says how far
/// each signal moves the scores within a pool.
pub fn fit(
    ranker: &mut Ranker,
    pools: Vec<(u32, Example)>,
    (is_wanted, is_large): (bool, bool),
    seed: u64,
    job: &Job,
) -> Result<Spreads> {
    let linear: Vec<Weights> = ranker.terms.iter().map(|term| term.weights[0]).collect();
    let with_scores = |(actor, mut example): (u32, Example)| {
        let mut scores = vec![0.0; example.offsets.len()];
        example.features.add_scores(&linear, &mut scores);
        example.offsets.iter_mut().zip(&scores).for_each(|(offset, score)| *offset += score);
        PoolExample { validates: is_for_validation(actor), example, scores }
    };
    let (mut pools, mut reranker): (Vec<PoolExample>, _) =
        (pools.into_par_iter().map(with_scores).collect(), Reranker::default());
    if is_wanted && part(&pools, true).len() >= FEWEST_VALIDATION_CASES {
        let (kept, weights) = fit_weights(ranker, &part(&pools, false), is_large, job)?;
        if kept.len() < ranker.terms.len() {
            ranker.terms = picked(&ranker.terms, &kept);
            pools.par_iter_mut().for_each(|pool| pool.example.features = pool.example.features.of_terms(&kept));
        }
        let loss = |weights: &[Weights]| softmax::mean_loss(&part(&pools, true), weights);
        if loss(&weights) < loss(&[]) {
            reranker.weights = weights;
        }
        let [training, validation] = [false, true].map(|validates| {
            let chosen = pools.par_iter().filter(|pool| pool.validates == validates);
            chosen
                .map(|PoolExample { example, scores, .. }| Group {
                    example,
                    inputs: tree_inputs(&example.features, scores, Anchor::of(&example.features, scores).as_ref()),
                    scores: example.scores(&reranker.weights),
                })
                .collect()
        });
        reranker.trees = boosting::fit(training, validation, seed, job)?;
    }
    let spreads =
        spreads(ranker, &reranker, &Vec::from_iter(pools.iter().take(SPREAD_CASES).map(|pool| &pool.example)));
    ranker.reranker = (!reranker.weights.is_empty() || !reranker.trees.0.is_empty()).then_some(reranker);
    Ok(spreads)
}

/// The places of the terms that are worth keeping, and their weights.
fn fit_weights(
    ranker: &Ranker,
    examples: &[&Example],
    is_large: bool,
    job: &Job,
) -> Result<(Vec<usize>, Vec<Weights>)> {
    let (feature, zeros) = (|term: usize| &ranker.terms[term].feature, vec![Weights::default(); ranker.terms.len()]);
    let fit = |kept: &[usize], from: &[Weights]| {
        let (mut free, mut start) = (vec![Freedom::of(0); zeros.len()], zeros.clone());
        kept.iter().for_each(|&at| (free[at], start[at]) = (Freedom::of_feature(feature(at), true), from[at]));
        softmax::fit(examples, &free, [&zeros, &start], job)
    };
    let mut kept = Vec::from_iter(0..zeros.len());
    let mut weights = fit(&kept, &zeros)?;
    let mut bulky = Vec::from_iter(kept.iter().map(|&at| feature(at)).filter(|feature| is_large && feature.is_bulky));
    bulky.dedup_by_key(|feature| &feature.signal);
    for Feature { signal, .. } in bulky {
        let fewer =
            Vec::from_iter(kept.iter().copied().filter(|&at| !feature(at).is_bulky || feature(at).signal != *signal));
        let without = fit(&fewer, &weights)?;
        if softmax::mean_loss(examples, &without) <= softmax::mean_loss(examples, &weights) + NEGLIGIBLE_LOSS {
            (kept, weights) = (fewer, without);
        }
    }
    let weights = picked(&weights, &kept);
    Ok((kept, weights))
}

/// For each signal, the standard deviation of its part of the weighed sums, added over the examples.
pub fn spreads(ranker: &Ranker, reranker: &Reranker, examples: &[&Example]) -> Spreads {
    let numbered: Vec<_> = ranker.terms.iter().enumerate().collect();
    let signals = numbered.chunk_by(|a, b| a.1.feature.signal == b.1.feature.signal);
    let spread = |terms: &[(usize, &Term)], example: &Example| {
        let mut parts = vec![0.0; example.offsets.len()];
        for &(at, term) in terms {
            [&term.weights[0]]
                .into_iter()
                .chain(reranker.weights.get(at))
                .for_each(|weights| example.features.add_term(at, weights, &mut parts));
        }
        ndarray::Array1::from(parts).std(0.0)
    };
    signals
        .map(|terms| (terms[0].1.feature.signal.clone(), examples.iter().map(|example| spread(terms, example)).sum()))
        .collect()
}
