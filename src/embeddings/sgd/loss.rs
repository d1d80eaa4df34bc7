//! The two losses, as the output rows that each one scores for a target.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::Rng;

use crate::kernels::shared::Weights;
use crate::kernels::step::Output;
use crate::kernels::{Ragged, Random};
use crate::options::Loss;

/// A negative sample serves for about this many steps. Fetching its row costs more than scoring it.
const STEPS_OF_A_RIVAL: usize = 3;

pub struct Targets {
    rivals: Rivals,
    /// Each symbol's chance to survive subsampling, out of `u32::MAX`.
    keep: Vec<u32>,
}

enum Rivals {
    Sampled {
        table: Alias,
        count: usize,
    },
    /// Each symbol's path in a Huffman tree, as `node << 1 | turn`.
    Tree(Ragged<u32>),
}

impl Targets {
    pub fn new(counts: &[u64], loss: Loss, negative: usize, sample: f32) -> Self {
        let threshold = f64::from(sample) * counts.iter().map(|&count| count as f64).sum::<f64>();
        let keep = |&count: &u64| {
            let ratio = threshold / count as f64;
            if sample > 0.0 { ((ratio.sqrt() + ratio) * f64::from(u32::MAX)) as u32 } else { u32::MAX }
        };
        let rivals = match loss {
            Loss::NegativeSampling => Rivals::Sampled {
                table: Alias::new(counts.iter().map(|&count| (count as f64).powf(0.75)).collect()),
                count: negative,
            },
            Loss::HierarchicalSoftmax => Rivals::Tree(huffman_paths(counts)),
        };
        Self { rivals, keep: counts.iter().map(keep).collect() }
    }

    /// Replaces `kept` with the symbols that survive the subsampling of frequent ones.
    #[inline(always)]
    pub fn subsample(&self, symbols: &[u32], random: &mut Random, kept: &mut Vec<u32>) {
        kept.resize(symbols.len(), 0);
        let mut count = 0;
        for &symbol in symbols {
            kept[count] = symbol;
            count += usize::from(random.next_u32() <= self.keep[symbol as usize]);
        }
        kept.truncate(count);
    }

    /// Replaces `outputs` with the rows to score for `target`, and starts to fetch them.
    #[inline(always)]
    pub fn outputs<'a, const LEARN: bool>(
        &self,
        target: u32,
        weights: &'a Weights,
        draws: &mut Draws,
        random: &mut Random,
        outputs: &mut Vec<Output<'a>>,
    ) {
        outputs.clear();
        let mut add = |row: u32, label: f32, is_cached: bool| {
            let row = weights.row(row);
            if !is_cached {
                row.prefetch::<LEARN>();
            }
            outputs.push(Output { row, label });
        };
        match &self.rivals {
            Rivals::Sampled { table, count } => {
                add(target, 1.0, false);
                let fresh = count.div_ceil(STEPS_OF_A_RIVAL);
                for (at, &rival) in draws.slide(table, *count, fresh, random).iter().enumerate() {
                    if rival != target {
                        add(rival, 0.0, at + fresh < *count);
                    }
                }
            }
            Rivals::Tree(paths) => {
                paths.row(target as usize).iter().for_each(|turn| add(turn >> 1, (turn & 1) as f32, false))
            }
        }
    }
}

/// Negative samples that were drawn ahead, from one table. Drawing many at once lets their cache misses overlap.
#[derive(Default)]
pub struct Draws {
    drawn: Vec<u32>,
    start: usize,
}

impl Draws {
    /// The next `count` samples, of which only the last `fresh` were not in the set before.
    #[inline(always)]
    fn slide(&mut self, table: &Alias, count: usize, fresh: usize, random: &mut Random) -> &[u32] {
        const AT_ONCE: usize = 256;
        self.start += fresh;
        if self.start + count > self.drawn.len() {
            self.drawn.drain(..self.start.min(self.drawn.len()));
            self.drawn.extend((0..AT_ONCE).map(|_| table.draw(random.next_u64())));
            self.start = 0;
        }
        &self.drawn[self.start..][..count]
    }
}

/// Walker's alias method: any discrete distribution from one random number and one memory read.
struct Alias(Vec<(u32, u32)>);

impl Alias {
    fn new(mut weights: Vec<f64>) -> Self {
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        let mut slots: Vec<(u32, u32)> = (0..weights.len() as u32).map(|own| (u32::MAX, own)).collect();
        let (mut light, mut heavy): (Vec<usize>, Vec<usize>) = (0..weights.len()).partition(|&at| weights[at] < mean);
        while let (Some(small), Some(&large)) = (light.pop(), heavy.last()) {
            slots[small] = ((weights[small] / mean * f64::from(u32::MAX)) as u32, large as u32);
            weights[large] -= mean - weights[small];
            if weights[large] < mean {
                light.extend(heavy.pop());
            }
        }
        Self(slots)
    }

    #[inline(always)]
    fn draw(&self, bits: u64) -> u32 {
        let own = (((bits >> 32) * self.0.len() as u64) >> 32) as u32;
        let (own_share, other) = self.0[own as usize];
        std::hint::select_unpredictable((bits as u32) < own_share, own, other)
    }
}

fn huffman_paths(counts: &[u64]) -> Ragged<u32> {
    let leaves = counts.len();
    // A count of at least one keeps unused symbols from forming one long chain.
    let mut open: BinaryHeap<_> = counts.iter().zip(0..).map(|(&count, node)| Reverse((count.max(1), node))).collect();
    let mut parents: Vec<Option<u32>> = vec![None; leaves];
    while let (Some(Reverse(left)), Some(Reverse(right))) = (open.pop(), open.pop()) {
        let inner = (parents.len() - leaves) as u32;
        (parents[left.1], parents[right.1]) = (Some(inner << 1), Some(inner << 1 | 1));
        open.push(Reverse((left.0.saturating_add(right.0), parents.len())));
        parents.push(None);
    }
    (0..leaves)
        .map(|leaf| std::iter::successors(parents[leaf], |turn| parents[leaves + (turn >> 1) as usize]))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alias_draws_follow_the_weights() {
        let (weights, mut drawn) = ([8.0, 0.0, 1.0, 4.0, 3.0], [0.0_f64; 5]);
        let (table, mut random) = (Alias::new(weights.to_vec()), crate::kernels::random(1, 0));
        (0..160_000).for_each(|_| drawn[table.draw(random.next_u64()) as usize] += 1e-4);
        assert!(weights.iter().zip(drawn).all(|(weight, drawn)| (weight - drawn).abs() < 0.08), "{drawn:?}");
        assert_eq!(drawn[1], 0.0);
    }

    #[test]
    fn huffman_paths_are_short_for_frequent_symbols_and_all_differ() {
        let paths = huffman_paths(&[16, 8, 4, 2, 1]);
        assert_eq!(paths.lengths(), [1, 2, 3, 4, 4]);
        assert_eq!(paths.rows().map(|path| path[0]).collect::<std::collections::HashSet<_>>().len(), 5);
    }
}
