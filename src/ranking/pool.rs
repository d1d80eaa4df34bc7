//! The best items by their linear score, as the reranker orders them.

use super::reranker::{Anchor, Reranker};
use super::scorer::{FeatureMatrix, Scorer};
use crate::error::Result;
use crate::kernels::{Entry, simd, softmax};

pub struct Pool {
    pub items: Vec<u32>,
    /// The linear ranker's alone. The reranker has not learned what rules add, and would work against it.
    pub scores: Vec<f32>,
    pub features: FeatureMatrix,
    /// The scores in the list, and what was added to all of them so that together they have the chance that they had.
    pub corrected: Vec<f32>,
    pub level: f32,
}

impl Pool {
    /// An item without events is ranked by its content, which only a reranker that stands alone has learned from.
    pub fn takes(scorer: &Scorer, item: u32) -> bool {
        scorer.context.inventory.status(item).group() == 0 || scorer.ranker.stands_aside()
    }

    /// The scores of the `best` hold what rules have added, which stays.
    pub fn new(scorer: &Scorer, reranker: &Reranker, best: &[Entry]) -> Result<Self> {
        let taken = best.iter().filter(|entry| Self::takes(scorer, entry.index));
        let (items, mut corrected): (Vec<u32>, Vec<f32>) = taken.map(|entry| (entry.index, entry.value)).unzip();
        let mut features = scorer.features(&items)?;
        let scores = scorer.linear_scores(&items, &features);
        if reranker.stands_alone {
            scorer.unhide(&mut features);
        }
        let mut changes = reranker.corrections(&features, &scores, Anchor::of(&features, &scores).as_ref());
        if reranker.stands_alone {
            simd::add_scaled(&mut changes, -1.0, &scores);
        }
        let mut changed = Vec::from_iter(scores.iter().zip(&changes).map(|(score, change)| score + change));
        let level = softmax::softmax(&mut scores.clone()) - softmax::softmax(&mut changed);
        corrected.iter_mut().zip(changes).for_each(|(score, change)| *score += change + level);
        Ok(Self { items, scores, features, corrected, level })
    }
}
