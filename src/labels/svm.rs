//! One yes/no linear SVM: squared hinge loss with an L2 penalty, by dual coordinate descent (Hsieh et al. 2008).
//!
//! It minimises `|w|² / 2 + C Σ max(0, 1 - y w·x)²`. The intercept is the weight of a constant feature of 1.

use rand::seq::SliceRandom;

use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Random, simd, sparse};

const COST: f32 = 1.0;
/// The descent ends when no example's dual gradient is steeper than this.
const TOLERANCE: f32 = 0.01;
const MOST_PASSES: usize = 200;
/// The examples visited between two checks for an interrupt.
const PIECE: usize = 4096;

pub struct SvmExample<'a> {
    /// Of length one, or zeros.
    vector: &'a [f32],
    /// More features, whose weights come after those of the vector.
    terms: &'a [Entry],
    /// The squared length, with the constant feature.
    square: f32,
    sign: f32,
    dual: f32,
}

impl<'a> SvmExample<'a> {
    pub fn new(vector: &'a [f32], terms: &'a [Entry], yes: bool) -> Self {
        let square = 2.0 + terms.iter().map(|term| term.value * term.value).sum::<f32>();
        Self { vector, terms, square, sign: if yes { 1.0 } else { -1.0 }, dual: 0.0 }
    }
}

/// Gives the weights, of the vector and then of the `words`, and the intercept.
pub fn fit(
    mut examples: Vec<SvmExample>,
    [width, words]: [usize; 2],
    random: &mut Random,
    job: &Job,
) -> Result<(Vec<f32>, f32)> {
    const DIAGONAL: f32 = 0.5 / COST;
    let (mut weights, mut intercept) = (vec![0.0; width + words], 0.0);
    let (of_vector, of_terms) = weights.split_at_mut(width);
    for _ in 0..MOST_PASSES {
        examples.shuffle(random);
        let mut steepest = 0.0_f32;
        for piece in examples.chunks_mut(PIECE) {
            job.check()?;
            for SvmExample { vector, terms, square, sign, dual } in piece {
                let score = simd::dot(of_vector, vector) + sparse::dot(terms, of_terms) + intercept;
                let slope = *sign * score - 1.0 + DIAGONAL * *dual;
                if *dual > 0.0 || slope < 0.0 {
                    steepest = steepest.max(slope.abs());
                    let change = (-slope / (*square + DIAGONAL)).max(-*dual);
                    *dual += change;
                    simd::add_scaled(of_vector, change * *sign, vector);
                    terms.iter().for_each(|term| of_terms[term.at()] += change * *sign * term.value);
                    intercept += change * *sign;
                }
            }
        }
        if steepest < TOLERANCE {
            break;
        }
    }
    Ok((weights, intercept))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_fit_is_the_minimum_of_the_primal_objective() {
        let mut random = crate::kernels::random(1, 0);
        let vectors: Vec<Vec<f32>> =
            (0..300).map(|_| simd::unit(&[(); 4].map(|()| random.random_range(-1.0..1.0)))).collect();
        let answers: Vec<bool> =
            vectors.iter().map(|vector| vector[0] - vector[2] + random.random_range(-0.5..0.5) > 0.3).collect();
        // The last dimension goes in as a term.
        let terms: Vec<[Entry; 1]> = vectors.iter().map(|vector| [Entry::new(0, vector[3])]).collect();
        let examples =
            (0..vectors.len()).map(|at| SvmExample::new(&vectors[at][..3], &terms[at], answers[at])).collect();
        let (mut found, intercept) = fit(examples, [3, 1], &mut random, &Job::default()).unwrap();
        found.push(intercept);
        let objective = |at: usize, by: f32| {
            let mut weights = found.clone();
            weights[at] += by;
            let margins = vectors
                .iter()
                .zip(&answers)
                .map(|(x, &yes)| (simd::dot(&weights, x) + weights[4]) * if yes { 1.0 } else { -1.0 });
            simd::dot(&weights, &weights) / 2.0
                + COST * margins.map(|margin| (1.0 - margin).max(0.0).powi(2)).sum::<f32>()
        };
        for at in 0..5 {
            assert!(objective(at, 0.0) < objective(at, 0.02).min(objective(at, -0.02)), "weight {at} of {found:?}");
        }
    }
}
