//! Turns a case into examples: a few candidates that stand for all items, with their features.

use hashbrown::HashSet;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::linear::Linear;
use super::softmax::Example;
use crate::error::Result;
use crate::kernels::{Entry, Random, sparse};
use crate::ranking::pool::Pool;
use crate::ranking::scorer::Scorer;
use crate::ranking::top_k::Ranking;
use crate::signals::feature::Form;

/// The linear ranker's candidates: the best under its present weights, the best of each term, and a sample of the rest.
pub const HARD_NEGATIVES: usize = 80;
const BEST_OF_A_TERM: usize = 6;
const SAMPLED: usize = 50;
/// What an item outside the best counts for, as a right answer or a wrong one. Lists are read from the top, and a
/// plain likelihood would spend the weights on ordering the thousands of items that no one sees.
const TAIL: f32 = 0.03;
/// The reranker's wrong answers: the first of the pool, and a sample of its others.
const POOL_HEAD: usize = 20;
const POOL_SAMPLED: usize = 20;

/// A case with several right answers counts for more than a case with one, but less than as many cases.
fn worth(wanted: usize) -> f32 {
    (wanted as f32).sqrt().recip()
}

/// For a linear fit, whose scan is `ranking` and starts with `best`. Gives the example, if it has a right answer, and
/// its candidates.
pub fn for_scan(
    scorer: &Scorer,
    (linear, ranking, best): (&Linear, &Ranking, &[Entry]),
    wanted: &[u32],
    random: &mut Random,
) -> Result<Option<(Example, Vec<u32>)>> {
    let eligible = |item: u32| ranking.includes(item);
    let mut hard: Vec<u32> = best.iter().map(|entry| entry.index).take(HARD_NEGATIVES).collect();
    for (at, _) in linear
        .ranker
        .terms
        .iter()
        .enumerate()
        .filter(|(_, term)| term.feature.form == Form::Sparse && term.is_weighed())
    {
        let entries = scorer.entries(at);
        let mut best: Vec<Entry> = Vec::with_capacity(4 * BEST_OF_A_TERM);
        let mut least = 0.0;
        for entry in entries {
            if entry.value > least && eligible(entry.index) {
                best.push(*entry);
                if best.len() == best.capacity() {
                    sparse::keep_largest(&mut best, BEST_OF_A_TERM);
                    least = best.iter().fold(f32::INFINITY, |least, entry| least.min(entry.value));
                }
            }
        }
        sparse::keep_largest(&mut best, BEST_OF_A_TERM);
        hard.extend(best.iter().map(|entry| entry.index));
    }
    let items = scorer.context.inventory.len();
    let right: Vec<(u32, f32)> = wanted
        .iter()
        .filter(|&&item| eligible(item))
        .map(|&item| (item, if hard.contains(&item) { 1.0 } else { TAIL }))
        .collect();
    if right.is_empty() {
        return Ok(None);
    }
    let stands_for = TAIL * (items as f32 / SAMPLED as f32).max(1.0);
    let sampled = (0..SAMPLED).map(|_| (random.random_range(0..items as u32), stands_for));
    let (all, mut met) =
        (right.iter().copied().chain(hard.iter().map(|&item| (item, 1.0))).chain(sampled), HashSet::new());
    let (candidates, offsets): (Vec<u32>, _) =
        all.filter(|&(item, _)| eligible(item) && met.insert(item)).map(|(item, count)| (item, count.ln())).unzip();
    let wanted = right.iter().map(|(_, count)| count * worth(wanted.len())).collect();
    Ok(Some((Example { features: scorer.features_of(&linear.terms, &candidates)?, wanted, offsets }, candidates)))
}

/// For the reranker, if the pool that starts the list holds a right answer.
pub fn for_pool(scorer: &Scorer, best: &[Entry], wanted: &[u32], random: &mut Random) -> Result<Option<Example>> {
    let warm = best.iter().map(|entry| entry.index).filter(|&item| Pool::takes(scorer, item));
    let (mut candidates, mut wrong): (Vec<u32>, Vec<u32>) = warm.partition(|item| wanted.contains(item));
    if candidates.is_empty() || wrong.is_empty() {
        return Ok(None);
    }
    let (right, mut tail) = (candidates.len(), wrong.split_off(POOL_HEAD.min(wrong.len())));
    let stands_for = (tail.len() as f32 / POOL_SAMPLED as f32).max(1.0).ln();
    candidates.append(&mut wrong);
    let mut offsets = vec![0.0; candidates.len()];
    candidates.extend(&*tail.partial_shuffle(random, POOL_SAMPLED).0);
    offsets.resize(candidates.len(), stands_for);
    Ok(Some(Example { features: scorer.features(&candidates)?, wanted: vec![worth(wanted.len()); right], offsets }))
}
