//! The second stage: a correction to the linear scores of the pool, from a second set of weights and boosted trees.

use serde::{Deserialize, Serialize};

use super::scorer::FeatureMatrix;
use super::trees::Forest;
use crate::kernels::{Matrix, MatrixExt};
use crate::signals::feature::Weights;

/// The best items by their linear score, which the reranker orders. It does not depend on how many are asked for.
pub const POOL: usize = 128;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reranker {
    /// By term.
    pub weights: Vec<Weights>,
    pub trees: Forest,
    /// Whether it has learned from the pages that were shown. Then its score replaces the linear one, for all items.
    pub stands_alone: bool,
}

/// The best of a pool by its linear score, from which the trees measure the others.
pub struct Anchor {
    score: f32,
    values: Vec<f32>,
}

impl Anchor {
    pub fn of(features: &FeatureMatrix, scores: &[f32]) -> Option<Self> {
        let best = (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b]))?;
        Some(Self { score: scores[best], values: features.values.column(best).to_vec() })
    }
}

impl Reranker {
    /// Its part in the scores of some items, whose linear ones are `scores`.
    pub fn corrections(&self, features: &FeatureMatrix, scores: &[f32], anchor: Option<&Anchor>) -> Vec<f32> {
        let mut sums = self.weighed(features);
        if !self.trees.0.is_empty() {
            self.trees.add_scores(&self.inputs(features, [scores, &sums], anchor), &mut sums);
        }
        sums
    }

    pub fn weighed(&self, features: &FeatureMatrix) -> Vec<f32> {
        let mut sums = vec![0.0; features.values.ncols()];
        features.add_scores(&self.weights, &mut sums);
        sums
    }

    fn inputs(&self, features: &FeatureMatrix, [scores, weighed]: [&[f32]; 2], anchor: Option<&Anchor>) -> Matrix {
        if self.stands_alone { tree_inputs(features, weighed, None) } else { tree_inputs(features, scores, anchor) }
    }

    /// One item's correction in a pool: the part that is no term's, and each term's.
    pub fn attributions(&self, features: &FeatureMatrix, scores: &[f32], place: usize) -> (f32, Vec<f32>) {
        let inputs = self.inputs(features, [scores, &self.weighed(features)], Anchor::of(features, scores).as_ref());
        let (roots, parts) = self.trees.attributions(&inputs, place);
        let own = features.select(&[place]);
        let part = |(term, of_trees): (usize, &[f32])| {
            let mut sum = [of_trees.iter().sum()];
            self.weights.get(term).into_iter().for_each(|weights| own.add_term(term, weights, &mut sum));
            sum[0]
        };
        (roots + parts[0], parts[1..].chunks(2).enumerate().map(part).collect())
    }

    pub fn fits(&self, terms: usize) -> bool {
        let read = if self.stands_alone { self.weights.len() } else { terms };
        read <= terms
            && self.weights.as_flattened().iter().all(|weight| weight.is_finite())
            && self.trees.fits(1 + 2 * read)
    }
}

/// First how far an item's score is behind the anchor's. Then, for each term, its value and its share of the largest;
/// or, if the term is not sparse, how far it is behind the anchor's.
pub fn tree_inputs(features: &FeatureMatrix, scores: &[f32], anchor: Option<&Anchor>) -> Matrix {
    let mut inputs = Vec::with_capacity((1 + 2 * features.over_largest.len()) * scores.len());
    inputs.extend(scores.iter().map(|score| score - anchor.map_or(0.0, |anchor| anchor.score)));
    for (term, (values, &over_largest)) in features.rows().zip(&features.over_largest).enumerate() {
        inputs.extend(values);
        match anchor.filter(|_| over_largest == 0.0) {
            Some(anchor) => inputs.extend(values.iter().map(|value| value - anchor.values[term])),
            None => inputs.extend(values.iter().map(|value| value * over_largest)),
        }
    }
    Matrix::from_values(scores.len(), inputs)
}
