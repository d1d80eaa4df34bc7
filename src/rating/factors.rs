//! What the ratings themselves say of an item: who rated it, and how.

use nalgebra::{SMatrix, SVector};
use rand::RngExt;
use rayon::prelude::*;

use super::biases::{Biases, RatingMatrix};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::svd::Problem;
use crate::kernels::{self, Entry, Matrix, MatrixExt, Sparse};

pub const RATER_RANK: usize = 100;
/// Added to an item's count of raters, so that rare items do not steer the factors.
const RATER_SHRINKAGE: f32 = 5.0;

/// An item's opinions are its bias, how often it is rated, and its factors of what the biases leave.
pub const OPINION_WIDTH: usize = 2 + RESIDUAL_RANK;
const RESIDUAL_RANK: usize = 16;
const ROUNDS: usize = 8;
/// The ridge, as a share of the strongest pattern that noise alone would show. Weaker patterns shrink to nothing.
const NOISE_SHARE: f32 = 0.7;
/// Beside the other features. Biases and residuals are in units of the residuals' spread.
const OPINION_WEIGHT: f32 = 0.6;
const COUNT_WEIGHT: f32 = 0.1;
/// Where users rate little, the factors of much-rated items grow long. A usual one is kept within this length.
const LONGEST_FACTORS: f32 = 0.5;

type Factors = SVector<f32, RESIDUAL_RANK>;

/// For each item, the direction of its row in a low-rank view of who rated what.
pub fn raters(by_item: &Sparse, users: usize, rank: usize, seed: u64, job: &Job) -> Result<Matrix> {
    let raters = |row: &[Entry]| {
        let weight = (row.len() as f32 + RATER_SHRINKAGE).sqrt().recip();
        row.iter().map(|rating| Entry::new(rating.index, weight)).collect::<Vec<_>>()
    };
    let rows: Sparse = by_item.rows().map(raters).collect();
    let problem = Problem { rows: &rows, columns: &rows.transpose(users), centre: None };
    let mut factors = problem.project(&problem.solve(rank, seed, job)?.basis, job)?;
    factors.normalize_rows();
    Ok(factors)
}

/// For each item, how it was rated; zeros if it was not. The first two let a user side with the crowd or against it.
pub fn opinions(table: &RatingMatrix, mean: f32, biases: &Biases, seed: u64, job: &Job) -> Result<Matrix> {
    let residual = |user: usize, item: usize, rating: f32| rating - mean - biases.users[user] - biases.items[item];
    let residuals = table.by_user.pairs().map(|(user, rating)| residual(user as usize, rating.at(), rating.value));
    let spread = average(residuals.map(|residual| f64::from(residual).powi(2))).sqrt() as f32;
    let mut opinions = Matrix::zeros((table.by_item.len(), OPINION_WIDTH));
    if !spread.is_normal() {
        return Ok(opinions);
    }
    let factors = factorise(table, |user, item, rating| residual(user, item, rating) / spread, seed, job)?;
    let length = average(table.by_user.values().iter().map(|rating| factors[rating.at()].norm_squared().into())).sqrt();
    let weight = OPINION_WEIGHT.min(LONGEST_FACTORS / length as f32);
    let standing = |item: usize| {
        let log_count = (table.by_item.row(item).len() as f32).ln_1p();
        [OPINION_WEIGHT * (biases.items[item] / spread).clamp(-3.0, 3.0), COUNT_WEIGHT * log_count]
    };
    let rated = || table.by_user.values().iter().map(|rating| standing(rating.at()));
    let usual = [0, 1].map(|at| average(rated().map(|standing| standing[at].into())) as f32);
    for item in (0..factors.len()).filter(|&item| !table.by_item.row(item).is_empty()) {
        let (own, row) = (standing(item), opinions.row_slice_mut(item));
        row[..2].copy_from_slice(&[own[0] - usual[0], own[1] - usual[1]]);
        row[2..].copy_from_slice((weight * factors[item]).as_slice());
    }
    Ok(opinions)
}

/// The items' side of a factorisation by alternating least squares. `residual` has a spread of one.
fn factorise(
    table: &RatingMatrix,
    residual: impl Fn(usize, usize, f32) -> f32 + Sync,
    seed: u64,
    job: &Job,
) -> Result<Vec<Factors>> {
    // The largest singular value of noise is about the root of a row's length plus that of a column's.
    let usual_length =
        |rows: &Sparse| rows.rows().map(|row| (row.len() as f64).powi(2)).sum::<f64>() / rows.values().len() as f64;
    let ridge = NOISE_SHARE * (usual_length(&table.by_user).sqrt() + usual_length(&table.by_item).sqrt()) as f32;
    let mut random = kernels::random(seed, 21);
    let mut items =
        Vec::from_iter(table.by_item.rows().map(|_| Factors::from_fn(|_, _| random.random_range(-0.5..0.5))));
    for _ in 0..ROUNDS {
        let users = regress(&table.by_user, &items, ridge, &residual, job)?;
        items = regress(&table.by_item, &users, ridge, &|item, user, rating| residual(user, item, rating), job)?;
    }
    Ok(items)
}

/// Each row's ridge regression on the factors of its columns.
fn regress(
    rows: &Sparse,
    columns: &[Factors],
    ridge: f32,
    residual: &(dyn Fn(usize, usize, f32) -> f32 + Sync),
    job: &Job,
) -> Result<Vec<Factors>> {
    let solve = |row: usize| {
        let mut gram = SMatrix::<f32, RESIDUAL_RANK, RESIDUAL_RANK>::from_diagonal_element(ridge);
        let mut sum = Factors::zeros();
        for rating in rows.row(row) {
            let factors = &columns[rating.at()];
            gram.ger(1.0, factors, factors, 1.0);
            sum.axpy(residual(row, rating.at(), rating.value), factors, 1.0);
        }
        job.check().map(|()| gram.cholesky().map_or_else(Factors::zeros, |gram| gram.solve(&sum)))
    };
    (0..rows.len()).into_par_iter().map(solve).collect()
}

fn average(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
