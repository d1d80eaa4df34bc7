//! Chooses each strength of regularisation by the error on a held-out tenth of the ratings.

use rayon::prelude::*;

use super::biases::{Biases, RatingMatrix, Shrinkage};
use super::fit::{Fitter, Serving};
use super::{Hyperparameters, ITEM_HEADER};
use crate::error::Result;
use crate::kernels::{Entry, Matrix, MatrixExt, Sparse, mix, simd};

const LAMBDAS: [f32; 10] = [0.1, 0.3, 1.0, 2.0, 3.0, 4.5, 7.0, 12.0, 30.0, 100.0];
/// Serves where too few ratings can be held out to choose by.
pub const USUAL_LAMBDA: f32 = 2.0;
const FEWEST_HELD_OUT: usize = 30;
/// Users on whom the lambdas are compared, and the most ratings of each. A fit costs the cube of those, and the best
/// lambda hardly depends on their number.
const VALIDATION_USERS: usize = 5000;
const VALIDATION_RATINGS: usize = 150;

impl Fitter<'_> {
    /// Sets the shrinkage and the lambdas. `items` may be left as the other nine tenths describe them.
    pub fn tune(self, settings: &mut Hyperparameters, expected: &[f32], items: &mut Matrix) -> Result<()> {
        let Self { table, options, job, .. } = self;
        let part = |held_out: bool| -> Sparse {
            let is_held = |user: u64, rating: &Entry| {
                mix(mix(options.seed) ^ (user << 32 | u64::from(rating.index))).is_multiple_of(10)
            };
            table
                .by_user
                .rows()
                .zip(0..)
                .map(|(row, user)| row.iter().copied().filter(move |rating| is_held(user, rating) == held_out))
                .collect()
        };
        let (kept, held) = (RatingMatrix::new(part(false), expected.len()), part(true));
        if held.values().len() < FEWEST_HELD_OUT || settings.lowest == settings.highest {
            return Ok(());
        }
        let mean = settings.mean;
        let judge = |shrinkage: Shrinkage| {
            let biases = Biases::fit(&kept, mean, expected, shrinkage);
            let miss = |(user, rating): (u32, Entry)| {
                f64::from(rating.value - mean - biases.users[user as usize] - biases.items[rating.at()]).powi(2)
            };
            let error: f64 = held.pairs().map(miss).sum();
            job.check().map(|()| (error, shrinkage, biases))
        };
        let judged: Vec<_> =
            Shrinkage::choices().collect::<Vec<_>>().into_par_iter().map(judge).collect::<Result<_>>()?;
        let Some((_, shrinkage, biases)) = judged.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)) else { return Ok(()) };
        settings.shrinkage = shrinkage;
        if options.lambda.is_none() {
            // Features that had seen the held-out ratings would make too small a lambda look best.
            let on_kept = Fitter { table: &kept, ..self };
            on_kept.describe_ratings(items, settings, &biases)?;
            settings.lambda = on_kept.best_lambda(settings, Serving::Rated, &held, items)?;
            settings.cold_lambda = on_kept.best_lambda(settings, Serving::New, &held, items)?;
        }
        Ok(())
    }

    fn best_lambda(self, settings: &Hyperparameters, serving: Serving, held: &Sparse, items: &Matrix) -> Result<f32> {
        let (kept, job) = (&self.table.by_user, self.job);
        let users = Vec::from_iter((0..held.len()).filter(|&user| !held.row(user).is_empty()));
        let errors = |&user: &usize| {
            let every = kept.row(user).len().div_ceil(VALIDATION_RATINGS).max(1);
            let ratings = Vec::from_iter(kept.row(user).iter().step_by(every).copied());
            let (offset, problem) = settings.problem(serving, &ratings, |item| items.row_slice(item as usize));
            job.check()?;
            Ok(LAMBDAS.map(|lambda| {
                let (weights, more) = problem.solve(lambda, settings.solver, settings.iterations, job);
                let miss = |rating: &Entry| {
                    let row = items.row_slice(rating.at());
                    let predicted =
                        settings.baseline(serving, offset + more, row) + simd::dot(&weights, &row[ITEM_HEADER..]);
                    (f64::from(rating.value) - f64::from(predicted).clamp(settings.lowest, settings.highest)).powi(2)
                };
                held.row(user).iter().map(miss).sum::<f64>()
            }))
        };
        let sample = users.par_iter().step_by(users.len().div_ceil(VALIDATION_USERS));
        let errors: Vec<[f64; LAMBDAS.len()]> = sample.map(errors).collect::<Result<_>>()?;
        let total = |at: usize| errors.iter().map(|errors| errors[at]).sum::<f64>();
        Ok((0..LAMBDAS.len()).min_by(|&a, &b| total(a).total_cmp(&total(b))).map_or(USUAL_LAMBDA, |at| LAMBDAS[at]))
    }
}
