//! Ridge regression on sparse rows, by conjugate gradients, with its strength chosen by cross-validation.

use rayon::prelude::*;

use super::{Entry, mix, simd, sparse};
use crate::error::Result;
use crate::job::Job;

const FOLDS: usize = 5;
const STRENGTHS: [f32; 4] = [0.7, 2.0, 6.0, 30.0];
const ITERATIONS: usize = 12;
/// Non-zeros that are learned from. Beyond that, the rows are sampled.
const BUDGET: usize = 3_000_000;

/// What a row should give, and how much that counts. Rows of weight 0 are only predicted.
#[derive(Clone, Copy, Default)]
pub struct Target {
    pub value: f32,
    pub weight: f32,
}

#[derive(Default)]
pub struct LinearFit {
    pub intercept: f32,
    pub weights: Vec<f32>,
    /// For each row, less the intercept, and from a fit that did not see its target.
    pub predictions: Vec<f32>,
}

/// Rows should have length one, which is what the strengths are chosen for.
pub fn fit(rows: &[&[Entry]], columns: usize, targets: &[Target], job: &Job) -> Result<LinearFit> {
    let mut used: Vec<usize> =
        (0..rows.len()).filter(|&row| targets[row].weight > 0.0 && !rows[row].is_empty()).collect();
    let every = used.iter().map(|&row| rows[row].len()).sum::<usize>().div_ceil(BUDGET).max(1);
    used.retain(|&row| (mix(row as u64) >> 32).is_multiple_of(every as u64));
    let total: f64 = used.iter().map(|&row| f64::from(targets[row].weight)).sum();
    let sum: f64 = used.iter().map(|&row| f64::from(targets[row].weight * targets[row].value)).sum();
    let intercept = if total > 0.0 { (sum / total) as f32 } else { 0.0 };
    let centred = |row: usize| (rows[row], Target { value: targets[row].value - intercept, ..targets[row] });

    let mut best = (f32::INFINITY, Vec::new());
    for strength in STRENGTHS {
        let without = |fold| {
            let examples: Vec<_> = used.iter().filter(|&row| row % FOLDS != fold).map(|&row| centred(row)).collect();
            solve(&examples, columns, strength, job)
        };
        let folds: Vec<Vec<f32>> = (0..FOLDS).into_par_iter().map(without).collect::<Result<_>>()?;
        let miss = |&row: &usize| {
            targets[row].weight * (centred(row).1.value - sparse::dot(rows[row], &folds[row % FOLDS])).powi(2)
        };
        let error: f32 = used.iter().map(miss).sum();
        if error < best.0 || best.1.is_empty() {
            best = (error, folds);
        }
    }
    let mut weights = vec![0.0; columns];
    best.1.iter().for_each(|fold| simd::add_scaled(&mut weights, 1.0 / FOLDS as f32, fold));
    let predict =
        |row: usize| sparse::dot(rows[row], if targets[row].weight > 0.0 { &best.1[row % FOLDS] } else { &weights });
    let predictions = (0..rows.len()).into_par_iter().map(predict).collect();
    Ok(LinearFit { intercept, weights, predictions })
}

fn solve(examples: &[(&[Entry], Target)], columns: usize, strength: f32, job: &Job) -> Result<Vec<f32>> {
    let spread = |sum: &mut [f32], row: &[Entry], factor: f32| {
        row.iter().filter(|entry| entry.at() < columns).for_each(|entry| sum[entry.at()] += factor * entry.value);
    };
    let (mut weights, mut residual) = (vec![0.0; columns], vec![0.0; columns]);
    examples.iter().for_each(|(row, target)| spread(&mut residual, row, target.weight * target.value));
    let (mut direction, mut size) = (residual.clone(), simd::dot(&residual, &residual));
    for _ in 0..ITERATIONS {
        job.check()?;
        let mut bent: Vec<f32> = direction.iter().map(|value| strength * value).collect();
        examples.iter().for_each(|(row, target)| spread(&mut bent, row, target.weight * sparse::dot(row, &direction)));
        let step = size / simd::dot(&direction, &bent);
        if !step.is_normal() {
            break;
        }
        simd::add_scaled(&mut weights, step, &direction);
        simd::add_scaled(&mut residual, -step, &bent);
        let smaller = simd::dot(&residual, &residual);
        direction
            .iter_mut()
            .zip(&residual)
            .for_each(|(direction, residual)| *direction = residual + *direction * (smaller / size));
        size = smaller;
    }
    Ok(weights)
}
