//! Oblivious decision trees, as in CatBoost (Prokhorenkova et al. 2018): all nodes of a level share one split, so a
//! tree scores a whole pool without a branch.

use serde::{Deserialize, Serialize};

use crate::kernels::{Matrix, MatrixExt, simd};

const DEEPEST: usize = 8;
const MOST_TREES: usize = 10_000;

/// Values above the threshold go right.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Split {
    pub input: u32,
    pub threshold: f32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tree {
    /// One for each level.
    pub splits: Vec<Split>,
    /// The root is at 1, and the children of `n` at `2n` and `2n + 1`. An inner node holds the mean of its leaves.
    pub nodes: Vec<f32>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Forest(pub Vec<Tree>);

impl Forest {
    /// `inputs` has a row for each input, and a column for each score.
    pub fn add_scores(&self, inputs: &Matrix, scores: &mut [f32]) {
        if let ([score], Some(inputs)) = (&mut *scores, inputs.as_slice()) {
            let child =
                |node: usize, split: &Split| 2 * node + usize::from(inputs[split.input as usize] > split.threshold);
            return self.0.iter().for_each(|tree| *score += tree.nodes[tree.splits.iter().fold(1, child)]);
        }
        let mut nodes = vec![0_u32; scores.len()];
        simd::vectorized!({
            for tree in &self.0 {
                nodes.fill(1);
                for split in &tree.splits {
                    for (node, &value) in nodes.iter_mut().zip(inputs.row_slice(split.input as usize)) {
                        *node = 2 * *node + u32::from(value > split.threshold);
                    }
                }
                scores.iter_mut().zip(&nodes).for_each(|(score, &node)| *score += tree.nodes[node as usize]);
            }
        });
    }

    /// The sum of the roots, and what the splits on each input add to that along one column's paths (Saabas 2014).
    pub fn attributions(&self, inputs: &Matrix, column: usize) -> (f32, Vec<f32>) {
        let mut parts = vec![0.0; inputs.nrows()];
        for tree in &self.0 {
            let mut node = 1;
            for split in &tree.splits {
                let child = 2 * node + usize::from(inputs[(split.input as usize, column)] > split.threshold);
                parts[split.input as usize] += tree.nodes[child] - tree.nodes[node];
                node = child;
            }
        }
        (self.0.iter().map(|tree| tree.nodes[1]).sum(), parts)
    }

    pub fn fits(&self, inputs: usize) -> bool {
        let fits = |Tree { splits, nodes }: &Tree| {
            splits.len() <= DEEPEST
                && nodes.len() == 2 << splits.len()
                && nodes.iter().all(|value| value.is_finite())
                && splits.iter().all(|split| (split.input as usize) < inputs)
        };
        self.0.len() <= MOST_TREES && self.0.iter().all(fits)
    }
}
