//! Gradient boosting of oblivious trees on the softmax loss, with histograms as in LightGBM (Ke et al. 2017).

mod splits;

use ndarray::Array1;
use rand::seq::index;

use super::softmax::Example;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{self, Matrix, MatrixExt, simd, softmax};
use crate::ranking::trees::{Forest, Split, Tree};

const BINS: usize = 32;
const DEPTH: usize = 5;
/// Few examples are cheap to go through and easy to overfit, so their steps are the shorter of these, and more.
const LEARNING_RATES: [f32; 2] = [0.06, 0.15];
const EXAMPLES_FOR_FULL_RATE: f32 = 5000.0;
/// Both are counts of trees times the rate. Boosting stops at the first, or once the second has not lowered the loss
/// on the validation examples.
const LONGEST_WAY: f32 = 30.0;
const PATIENCE: f32 = 2.0;
/// More trees are kept only if they lower that loss by this many standard errors, or by any amount where there are
/// this many validation examples.
const LEAST_GAIN: f64 = 2.0;
const AMPLE_EXAMPLES: usize = 3000;
/// Added to a leaf's Hessian, which is about its number of right answers.
const RIDGE: f32 = 10.0;
/// Each tree chooses its splits from a share of the inputs.
const INPUT_SHARE: f32 = 0.35;
const FEWEST_INPUTS: usize = 8;
/// No chance falls below this, where arithmetic would soon turn slow.
const LEAST_CHANCE: f32 = 1e-15;
/// Values from which an input's bins are found.
const EDGE_SAMPLE: usize = 4000;

/// An example with the trees' inputs, and with the scores that they are to correct.
pub struct Group<'a> {
    pub example: &'a Example,
    pub inputs: Matrix,
    pub scores: Vec<f32>,
}

/// A gradient and a Hessian.
type Sums = [f32; 2];

/// All groups' rows, one after another.
struct Binned<'a> {
    examples: Vec<&'a Example>,
    /// For each input.
    edges: &'a [Vec<f32>],
    /// For each input, each row's bin: the number of edges that its value is above.
    bins: Vec<Vec<u8>>,
    /// The softmax of each example's scores. A tree multiplies these, which takes no exponential for each row.
    chances: Vec<f32>,
}

impl<'a> Binned<'a> {
    fn new(mut groups: Vec<Group<'a>>, edges: &'a [Vec<f32>]) -> Self {
        let mut values = Vec::new();
        let bins = |(input, edges): (usize, &Vec<f32>)| {
            values.clear();
            groups.iter().for_each(|group| values.extend_from_slice(group.inputs.row_slice(input)));
            bins(&values, edges)
        };
        let bins = edges.iter().enumerate().map(bins).collect();
        groups.iter_mut().for_each(|group| _ = softmax::softmax(&mut group.scores));
        let chances = groups.iter().flat_map(|group| &group.scores).map(|chance| chance.max(LEAST_CHANCE)).collect();
        Self { examples: groups.iter().map(|group| group.example).collect(), edges, bins, chances }
    }

    /// Each example with its rows' chances.
    fn by_example(&self) -> impl Iterator<Item = (&Example, &[f32])> {
        let mut rest = &self.chances[..];
        self.examples.iter().filter_map(move |&example| Some((example, rest.split_off(..example.offsets.len())?)))
    }

    /// By example.
    fn losses(&self) -> Array1<f64> {
        let loss = |(example, chances): (&Example, &[f32])| {
            example.wanted.iter().zip(chances).map(|(wanted, chance)| -f64::from(wanted * chance.ln())).sum()
        };
        self.by_example().map(loss).collect()
    }

    /// Each row's negative gradient and Hessian.
    fn derivatives(&self, derivatives: &mut Vec<Sums>) {
        derivatives.clear();
        for (example, chances) in self.by_example() {
            let (first, weight) = (derivatives.len(), example.weight());
            derivatives.extend(chances.iter().map(|chance| [-weight * chance, weight * chance * (1.0 - chance)]));
            derivatives[first..].iter_mut().zip(&example.wanted).for_each(|(row, wanted)| row[0] += wanted);
        }
    }

    /// `splits` are inputs, each with the last bin that goes left.
    fn leaves(&self, splits: &[(usize, u8)]) -> Vec<u8> {
        let mut leaves = vec![0_u8; self.chances.len()];
        for &(input, bin) in splits {
            leaves.iter_mut().zip(&self.bins[input]).for_each(|(leaf, &own)| *leaf = 2 * *leaf + u8::from(own > bin));
        }
        leaves
    }

    fn add(&mut self, leaves: &[u8], tree: &Tree) {
        let mut factors = [1.0; 1 << DEPTH];
        factors.iter_mut().zip(&tree.nodes[tree.nodes.len() / 2..]).for_each(|(factor, value)| *factor = value.exp());
        for (chance, &leaf) in self.chances.iter_mut().zip(leaves) {
            *chance = (*chance * factors[usize::from(leaf) % factors.len()]).max(LEAST_CHANCE);
        }
        let mut rest = &mut self.chances[..];
        let rows = self.examples.iter().filter_map(|example| rest.split_off_mut(..example.offsets.len()));
        rows.for_each(|chances| _ = softmax::normalize(chances));
    }
}

/// For each value, the number of edges that it is above.
fn bins(values: &[f32], edges: &[f32]) -> Vec<u8> {
    const RUN: usize = 256;
    let mut bins = Vec::with_capacity(values.len());
    simd::vectorized!({
        for values in values.chunks(RUN) {
            let mut counts = [0_u32; RUN];
            for &edge in edges {
                counts.iter_mut().zip(values).for_each(|(count, &value)| *count += u32::from(value > edge));
            }
            bins.extend(counts[..values.len()].iter().map(|&count| count as u8));
        }
    });
    bins
}

/// The fewest trees whose loss on the `validation` groups cannot be told from the lowest.
pub fn fit(training: Vec<Group>, validation: Vec<Group>, seed: u64, job: &Job) -> Result<Forest> {
    let inputs = training.first().map_or(0, |group| group.inputs.nrows());
    let edges: Vec<Vec<f32>> = (0..inputs).map(|input| edges(&training, input)).collect();
    let useful: Vec<usize> = (0..inputs).filter(|&input| !edges[input].is_empty()).collect();
    let (mut training, mut validation) = (Binned::new(training, &edges), Binned::new(validation, &edges));
    let (mut trees, mut derivatives, mut random) = (Vec::new(), Vec::new(), kernels::random(seed, 13));
    let rate = (LEARNING_RATES[1] * (training.examples.len() as f32 / EXAMPLES_FOR_FULL_RATE).sqrt())
        .clamp(LEARNING_RATES[0], LEARNING_RATES[1]);
    // The validation examples' losses with each number of trees, and the number that does best.
    let (mut losses, mut best) = (vec![validation.losses()], 0);
    while (trees.len() as f32) < (LONGEST_WAY / rate).min(best as f32 + PATIENCE / rate) && !useful.is_empty() {
        job.check()?;
        training.derivatives(&mut derivatives);
        let tried = index::sample(
            &mut random,
            useful.len(),
            ((useful.len() as f32 * INPUT_SHARE).ceil() as usize).max(useful.len().min(FEWEST_INPUTS)),
        );
        let tried: Vec<usize> = tried.iter().map(|at| useful[at]).collect();
        let splits = splits::choose(&training, &derivatives, &tried, &mut random);
        let leaves = training.leaves(&splits);
        let split =
            |&(input, bin): &(usize, u8)| Split { input: input as u32, threshold: edges[input][usize::from(bin)] };
        let tree = Tree {
            splits: splits.iter().map(split).collect(),
            nodes: nodes(&leaves, &derivatives, splits.len(), rate),
        };
        training.add(&leaves, &tree);
        validation.add(&validation.leaves(&splits), &tree);
        trees.push(tree);
        losses.push(validation.losses());
        if losses[trees.len()].sum() < losses[best].sum() {
            best = trees.len();
        }
    }
    let trails = |count: usize| {
        let gaps = &losses[count] - &losses[best];
        gaps.sum() > LEAST_GAIN * gaps.std(0.0) * (gaps.len() as f64).sqrt()
    };
    // On few examples, further trees would gain no more than chance, and would make the lists differ from one training to the next.
    let fewer = if validation.examples.len() < AMPLE_EXAMPLES { 0..best } else { 0..1 };
    trees.truncate(fewer.into_iter().find(|&count| !trails(count)).unwrap_or(best));
    Ok(Forest(trees))
}

/// Quantiles of an input's values. Zero, which most of a sparse feature's are, takes just one, and parts the signs.
fn edges(groups: &[Group], input: usize) -> Vec<f32> {
    let every = (groups.iter().map(|group| group.scores.len()).sum::<usize>() / EDGE_SAMPLE) | 1;
    let all: Vec<f32> = groups.iter().flat_map(|group| group.inputs.row_slice(input)).step_by(every).copied().collect();
    let mut others: Vec<f32> = all.iter().copied().filter(|&value| value != 0.0).collect();
    others.sort_unstable_by(f32::total_cmp);
    let quantiles = (1..BINS - 1).filter_map(|at| others.get(at * others.len() / (BINS - 1)).copied());
    let mut edges: Vec<f32> = quantiles.chain(all.iter().any(|&value| value <= 0.0).then_some(0.0)).collect();
    edges.sort_unstable_by(f32::total_cmp);
    edges.dedup();
    edges.retain(|&edge| all.iter().any(|&value| value > edge));
    edges
}

/// A Newton step for each leaf, and above them their means.
fn nodes(leaves: &[u8], derivatives: &[Sums], depth: usize, rate: f32) -> Vec<f32> {
    let (first, mut sums) = (1 << depth, vec![[0.0_f64; 2]; 2 << depth]);
    // Rows in turn add to different sums, or each would wait for the one before it.
    for (leaves, derivatives) in leaves.chunks(4096).zip(derivatives.chunks(4096)) {
        let mut parts = [[[0.0_f32; 2]; 4]; 1 << DEPTH];
        for (row, (&leaf, own)) in leaves.iter().zip(derivatives).enumerate() {
            let part = &mut parts[usize::from(leaf) % (1 << DEPTH)][row % 4];
            *part = [part[0] + own[0], part[1] + own[1]];
        }
        for (sum, parts) in sums[first..].iter_mut().zip(parts) {
            parts.iter().for_each(|part| *sum = [sum[0] + f64::from(part[0]), sum[1] + f64::from(part[1])]);
        }
    }
    sums[first..].iter_mut().for_each(|sum| sum[1] += f64::from(RIDGE));
    (1..first).rev().for_each(|node| sums[node] = [0, 1].map(|at| sums[2 * node][at] + sums[2 * node + 1][at]));
    sums.iter().map(|[gradient, hessian]| rate * (gradient / hessian.max(1.0)) as f32).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// The right answer is the one candidate whose first two inputs are both above zero.
    fn groups(count: usize, seed: u64, example: &Example) -> Vec<Group<'_>> {
        let mut random = kernels::random(seed, 0);
        let mut group = || {
            let mut inputs = Matrix::from_shape_fn((3, 8), |_| random.random_range(0.1..1.0));
            (1..8).for_each(|wrong| inputs[(random.random_range(0..2), wrong)] *= -1.0);
            Group { example, inputs, scores: vec![0.0; 8] }
        };
        (0..count).map(|_| group()).collect()
    }

    #[test]
    fn trees_learn_a_conjunction_and_their_attributions_sum_to_their_scores() {
        let example = Example { wanted: vec![1.0], offsets: vec![0.0; 8], ..Example::default() };
        let forest = fit(groups(500, 1, &example), groups(100, 2, &example), 1, &Job::default()).unwrap();
        assert!(forest.fits(3));
        for mut group in groups(100, 3, &example) {
            forest.add_scores(&group.inputs, &mut group.scores);
            assert!(group.scores[1..].iter().all(|&wrong| wrong < group.scores[0]), "{:?}", group.scores);
            let (roots, parts) = forest.attributions(&group.inputs, 0);
            assert!((roots + parts.iter().sum::<f32>() - group.scores[0]).abs() < 1e-4);
            assert!(parts[0].min(parts[1]) > 5.0 * parts[2].abs(), "{parts:?}");
        }
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        let example = Example { wanted: vec![0.7, 0.7], offsets: vec![0.0; 4], ..Example::default() };
        for row in 0..4 {
            let at = |change: f32| {
                let mut scores = vec![0.3, -1.0, 0.5, 0.0];
                scores[row] += change;
                let group = Group { example: &example, inputs: Matrix::zeros((0, 4)), scores };
                let (rows, mut derivatives) = (Binned::new(vec![group], &[]), Vec::new());
                rows.derivatives(&mut derivatives);
                (rows.losses().sum(), derivatives)
            };
            assert!(((at(0.01).0 - at(-0.01).0) / 0.02 + f64::from(at(0.0).1[row][0])).abs() < 1e-3);
        }
    }
}
