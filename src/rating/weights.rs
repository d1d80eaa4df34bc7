//! One user's weights: ridge regression by the normal equation, or by gradient descent.

use nalgebra::{DMatrix, DVector};

use crate::job::Job;
use crate::kernels::linear;
use crate::options::Solver;

/// `min |V u - y|² + lambda |u|²`, made ready for any lambda.
pub struct Ridge {
    /// `Vᵀ`: a column for each rating.
    features: DMatrix<f64>,
    constant: f32,
    targets: DVector<f64>,
    /// Whichever of `VᵀV` and `V Vᵀ` is smaller.
    gram: DMatrix<f64>,
}

impl Ridge {
    /// Takes the first `width` features of each row, and after them `constant`.
    pub fn new<'a>(width: usize, constant: f32, examples: impl Iterator<Item = (&'a [f32], f32)>) -> Self {
        let (rows, targets): (Vec<&[f32]>, Vec<f64>) =
            examples.map(|(row, target)| (&row[..width], f64::from(target))).unzip();
        let values = rows.iter().flat_map(|row| row.iter().chain([&constant]).map(|&value| value.into()));
        let features = DMatrix::from_iterator(width + 1, rows.len(), values);
        let gram =
            if rows.len() <= width { features.transpose() * &features } else { &features * features.transpose() };
        Self { features, constant, targets: targets.into(), gram }
    }

    /// The weights, and what the constant adds to each prediction. Descent ends early when the job is stopped.
    pub fn solve(&self, lambda: f32, solver: Solver, iterations: usize, job: &Job) -> (Vec<f32>, f32) {
        let weights = match solver {
            Solver::Gradient => self.descend(lambda.into(), iterations, job),
            Solver::Normal if self.features.ncols() < self.features.nrows() => {
                &self.features * linear::solve_ridge(&self.gram, lambda.into(), &self.targets)
            }
            Solver::Normal => linear::solve_ridge(&self.gram, lambda.into(), &(&self.features * &self.targets)),
        };
        let finite = |weight: f64| Some(weight as f32).filter(|weight| weight.is_finite()).unwrap_or(0.0);
        let mut weights: Vec<f32> = weights.iter().copied().map(finite).collect();
        let intercept = weights.pop().unwrap_or(0.0) * self.constant;
        (weights, intercept)
    }

    /// From zero, down the gradient, each time to the lowest point on that line; so there is no rate to choose.
    fn descend(&self, lambda: f64, iterations: usize, job: &Job) -> DVector<f64> {
        let mut weights = DVector::zeros(self.features.nrows());
        let mut downhill = &self.features * &self.targets;
        let flat = downhill.norm_squared() * 1e-20;
        for _ in 0..iterations {
            let steepness = downhill.norm_squared();
            if steepness <= flat || job.check().is_err() {
                break;
            }
            let bent = &self.features * self.features.tr_mul(&downhill) + &downhill * lambda;
            let step = steepness / downhill.dot(&bent);
            weights.axpy(step, &downhill, 1.0);
            downhill.axpy(-step, &bent, 1.0);
        }
        weights
    }
}
