//! Softmax regression over each case's candidates, by Newton's method.

use ndarray::{Array1, Array2};
use rayon::prelude::*;
use sqlite_recsys_simd::{curve, vector};

use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Matrix, MatrixExt, linear, simd, softmax};
use crate::ranking::scorer::FeatureMatrix;
use crate::signals::feature::{Feature, Form, TRANSFORMS, Weights};

const ITERATIONS: usize = 20;
/// The starting weights count for as much as this many cases.
const PRIOR_CASES: f64 = 10.0;
/// The Hessian only shapes the steps, so it is taken from about this many examples, and this many draws from each.
const HESSIAN_EXAMPLES: usize = 600;
const HESSIAN_DRAWS: usize = 12;
const CHUNK: usize = 128;

/// How far a term's weights may move.
#[derive(Clone, Copy)]
pub struct Freedom {
    /// How many of them are fitted.
    count: usize,
    /// One over the variance of their Gaussian prior, at the least.
    precision: f64,
    /// The cases that their starting values count for.
    prior_cases: f64,
}

impl Freedom {
    pub fn of(count: usize) -> Self {
        Self { count, precision: 0.01, prior_cases: PRIOR_CASES }
    }

    pub fn is_fitted(self) -> bool {
        self.count > 0
    }

    pub fn with_prior_of(self, prior_cases: f64) -> Self {
        Self { prior_cases, ..self }
    }

    /// A prior is a logarithm, so its weight is an exponent and should be near 1. Priors that hardly differ in
    /// training could otherwise take large weights that cancel, until the site changes.
    pub fn of_feature(feature: &Feature, is_fitted: bool) -> Self {
        let usual = Self::of(if is_fitted { feature.free_weights() } else { 0 });
        if feature.form == Form::Prior { Self { precision: 4.0, ..usual } } else { usual }
    }
}

#[derive(Default)]
pub struct Example {
    pub features: FeatureMatrix,
    /// The right answers are the first candidates; this is how much each of them counts.
    pub wanted: Vec<f32>,
    /// Added to each candidate's score: the log of how many items it stands for, and any earlier stage's score.
    pub offsets: Vec<f32>,
}

impl Example {
    pub fn weight(&self) -> f32 {
        self.wanted.iter().sum()
    }

    pub fn scores(&self, weights: &[Weights]) -> Vec<f32> {
        let mut scores = self.offsets.clone();
        self.features.add_scores(weights, &mut scores);
        scores
    }

    /// Turns the scores into probabilities, and gives the loss.
    pub fn loss(&self, scores: &mut [f32]) -> f64 {
        let of_wanted = simd::dot(&self.wanted, scores);
        f64::from(self.weight() * softmax::softmax(scores) - of_wanted)
    }

    /// The discounted cumulative gain of the right answers.
    pub fn gain(&self, weights: &[Weights]) -> f32 {
        let mut scores = vec![0.0; self.offsets.len()];
        self.features.add_scores(weights, &mut scores);
        let rank = |own: f32| scores.iter().filter(|&&score| score >= own).count() as f32;
        self.wanted.iter().zip(&scores).map(|(worth, &own)| worth / (1.0 + rank(own)).log2()).sum()
    }

    /// The features that `free` names, as a row for each.
    fn expand(&self, free: &[usize], expanded: &mut Vec<f32>) {
        expanded.clear();
        for (term, &count) in free.iter().enumerate() {
            let (values, over_largest) = (self.features.values.row_slice(term), self.features.over_largest[term]);
            curve::push_transformed(simd::chosen().1, expanded, count, values, over_largest);
        }
    }
}

/// The loss at some weights, with its derivatives.
struct Surface {
    loss: f64,
    gradient: Array1<f64>,
    /// The Hessian's exact diagonal.
    variances: Array1<f64>,
    hessian: Array2<f64>,
}

impl Surface {
    fn flat(size: usize) -> Self {
        Self {
            loss: 0.0,
            gradient: Array1::zeros(size),
            variances: Array1::zeros(size),
            hessian: Array2::zeros((size, size)),
        }
    }

    /// One example in `every` adds to the Hessian.
    fn of_chunk(examples: &[&Example], free: &[usize], weights: &[Weights], every: usize) -> Self {
        let size = free.iter().sum();
        let (mut sum, mut expanded, mut moments, mut drawn) = (Self::flat(size), Vec::new(), Vec::new(), Vec::new());
        for (at, example) in examples.iter().enumerate() {
            let (mut chances, weight) = (example.scores(weights), example.weight());
            sum.loss += example.loss(&mut chances);
            example.expand(free, &mut expanded);
            vector::moments(simd::chosen().1, &chances, &expanded, &mut moments);
            let rows = || expanded.chunks_exact(chances.len()).zip(&moments);
            let sums = sum.gradient.iter_mut().zip(&mut sum.variances);
            for ((gradient, variances), (values, [mean, variance])) in sums.zip(rows()) {
                let of_wanted: f32 = example.wanted.iter().zip(values).map(|(wanted, value)| wanted * value).sum();
                *gradient += f64::from(weight * mean - of_wanted);
                *variances += f64::from(weight * variance);
            }
            for (candidate, share) in draws(if at % every == 0 { &chances } else { &[] }) {
                let scale = (weight * share * every as f32).sqrt();
                drawn.extend(rows().map(|(values, [mean, _])| scale * (values[candidate] - mean)));
            }
        }
        let drawn = Matrix::from_values(size, drawn);
        Self { hessian: drawn.t().dot(&drawn).mapv(f64::from), ..sum }
    }

    fn new(examples: &[&Example], free: &[usize], weights: &[Weights], job: &Job) -> Result<Self> {
        let every = examples.len().div_ceil(HESSIAN_EXAMPLES).clamp(1, CHUNK / 4);
        let part = |chunk| job.check().map(|()| Self::of_chunk(chunk, free, weights, every));
        let mut sum = Self::flat(free.iter().sum());
        // Adding in a fixed order gives the same bits on any number of threads.
        for part in examples.par_chunks(CHUNK).map(part).collect::<Result<Vec<_>>>()? {
            sum.loss += part.loss;
            sum.gradient += &part.gradient;
            sum.variances += &part.variances;
            sum.hessian += &part.hessian;
        }
        // A rare feature that the draws have missed would otherwise take a step without bound.
        sum.hessian.diag_mut().zip_mut_with(&sum.variances, |drawn, exact| *drawn += (exact - 1.5 * *drawn).max(0.0));
        Ok(sum)
    }
}

/// Candidates at evenly spaced points of the cumulated chances, each with its share of those points.
fn draws(chances: &[f32]) -> impl Iterator<Item = (usize, f32)> {
    let mut reached = 0.5;
    chances.iter().enumerate().filter_map(move |(candidate, chance)| {
        reached += chance * HESSIAN_DRAWS as f32;
        let count = reached as u32 as f32;
        reached -= count;
        (count > 0.0).then_some((candidate, count / HESSIAN_DRAWS as f32))
    })
}

/// For each right answer.
pub fn mean_loss(examples: &[&Example], weights: &[Weights]) -> f64 {
    let losses: Vec<f64> = examples.par_iter().map(|example| example.loss(&mut example.scores(weights))).collect();
    losses.iter().sum::<f64>() / examples.iter().map(|example| f64::from(example.weight())).sum::<f64>()
}

/// The weights that make the wanted candidates most likely, drawn toward `prior` and sought from `start`.
pub fn fit(
    examples: &[&Example],
    terms: &[Freedom],
    [prior, start]: [&[Weights]; 2],
    job: &Job,
) -> Result<Vec<Weights>> {
    let free = &Vec::from_iter(terms.iter().map(|term| term.count));
    let places: Vec<usize> =
        free.iter().enumerate().flat_map(|(term, &count)| (0..count).map(move |at| term * TRANSFORMS + at)).collect();
    let (mut weights, cases) =
        (start.to_vec(), examples.iter().map(|example| f64::from(example.weight())).sum::<f64>());
    if places.is_empty() || examples.is_empty() {
        return Ok(weights);
    }
    let mut here = Surface::new(examples, free, &weights, job)?;
    // Scaling the pull by each feature's variance makes it blind to units.
    let freedoms = places.iter().map(|at| terms[at / TRANSFORMS]).zip(&here.variances);
    let pull = Array1::from_iter(freedoms.map(|(own, variance)| variance * (own.prior_cases / cases) + own.precision));
    let strayed = |weights: &[Weights]| -> Array1<f64> {
        places.iter().map(|&at| f64::from(weights.as_flattened()[at] - prior.as_flattened()[at])).collect()
    };
    let objective =
        |at: &Surface, weights: &[Weights]| at.loss + strayed(weights).mapv(|far| far * far).dot(&pull) / 2.0;
    let mut length = 1.0;
    for _ in 0..ITERATIONS {
        let gradient = &here.gradient + strayed(&weights) * &pull;
        let step = linear::solve(&here.hessian + Array2::from_diag(&pull), &gradient);
        if step.dot(&gradient) < 1e-3 * cases {
            break;
        }
        let mut moved = weights.clone();
        places.iter().zip(&step).for_each(|(&at, step)| moved.as_flattened_mut()[at] -= (length * step) as f32);
        let there = Surface::new(examples, free, &moved, job)?;
        if objective(&there, &moved) < objective(&here, &weights) {
            (weights, here, length) = (moved, there, (2.0 * length).min(1.0));
        } else {
            length /= 3.0;
        }
    }
    Ok(weights)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// A dense and a sparse term. The wanted candidate is drawn from the softmax of `planted`, by the Gumbel trick.
    fn examples(planted: &[Weights]) -> Vec<Example> {
        let mut random = crate::kernels::random(1, 0);
        let mut example = || {
            let values = Matrix::from_shape_fn((2, 20), |_| random.random_range(-1.0..1.0));
            let all = FeatureMatrix { values, over_largest: vec![0.0, 1.0] };
            let mut scores: Vec<f32> = (0..20).map(|_| -(-random.random::<f32>().ln()).ln()).collect();
            all.add_scores(planted, &mut scores);
            let mut order: Vec<usize> = (0..20).collect();
            order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            Example { features: all.select(&order), wanted: vec![1.0], offsets: vec![0.0; 20] }
        };
        (0..4000).map(|_| example()).collect()
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        let (examples, job) = (examples(&[[1.0; 5], [-0.3; 5]]), Job::default());
        let examples: Vec<&Example> = examples.iter().take(50).collect();
        for (own, place) in [0, 5, 6, 7, 8, 9].into_iter().enumerate() {
            let at = |change: f32| {
                let mut weights = [[0.3; 5], [0.2; 5]];
                weights.as_flattened_mut()[place] += change;
                Surface::new(&examples, &[1, 5], &weights, &job).unwrap()
            };
            assert!(((at(0.01).loss - at(-0.01).loss) / 0.02 - at(0.0).gradient[own]).abs() < 0.02, "{own}");
        }
    }

    #[test]
    fn planted_weights_are_found() {
        let (planted, zeros) = ([[2.0, 0.0, 0.0, 0.0, 0.0], [-1.0, 0.0, 0.0, 0.0, 0.0]], [[0.0; 5]; 2]);
        let examples = examples(&planted);
        let found = fit(&Vec::from_iter(&examples), &[Freedom::of(1); 2], [&zeros, &zeros], &Job::default()).unwrap();
        assert!(found.iter().zip(planted).all(|(found, planted)| (found[0] - planted[0]).abs() < 0.1), "{found:?}");
    }
}
