//! What each partition's lifts count for. Attributes overlap, as country and language do, and some are noise.

use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::job::Job;
use crate::kernels::linear;

const NEWTON_STEPS: usize = 8;
/// No weight may blow a lift up, or turn it round.
const HEAVIEST: f64 = 1.5;

/// The normal equations of a logistic regression, at its optimum. A part of them gives the weights for someone of whom
/// only some attributes are known, so that a language counts in full where the country is missing.
#[derive(Default, Serialize, Deserialize)]
pub struct Weights {
    /// Row after row.
    hessian: Vec<f64>,
    sides: Vec<f64>,
}

impl Weights {
    /// A row of `margins` says how far each partition prefers a right answer to a wrong one.
    pub fn fit(margins: &Array2<f64>, job: &Job) -> Result<Self> {
        let ridge = Array2::<f64>::eye(margins.ncols());
        let (mut weights, mut hessian) = (Array1::zeros(margins.ncols()), ridge.clone());
        for _ in 0..NEWTON_STEPS {
            job.check()?;
            let errors = margins.dot(&weights).mapv(|margin: f64| 1.0 / (1.0 + margin.exp()));
            let weighed = margins * &errors.mapv(|error| error * (1.0 - error)).insert_axis(Axis(1));
            hessian = margins.t().dot(&weighed) + &ridge;
            weights += &linear::solve(hessian.clone(), &(errors.dot(margins) - &weights));
        }
        Ok(Self { sides: hessian.dot(&weights).to_vec(), hessian: hessian.iter().copied().collect() })
    }

    pub fn len(&self) -> usize {
        self.sides.len()
    }

    /// Those of the `known` partitions, each of which is there once.
    pub fn given(&self, known: &[usize]) -> Vec<f32> {
        let cell = |(row, column): (usize, usize)| self.hessian[known[row] * self.len() + known[column]];
        let (hessian, sides) =
            (Array2::from_shape_fn((known.len(), known.len()), cell), known.iter().map(|&at| self.sides[at]));
        linear::solve(hessian, &sides.collect()).iter().map(|weight| weight.clamp(0.0, HEAVIEST) as f32).collect()
    }

    pub fn are_sound(&self) -> bool {
        self.hessian.len() == self.len() * self.len()
            && self.hessian.iter().chain(&self.sides).all(|value| value.abs() < 1e30)
    }
}
