//! The leading singular vectors of a sparse matrix, by randomised subspace iteration (Halko et al. 2011).

use rand::RngExt;
use rayon::prelude::*;

use super::{Matrix, MatrixExt, Sparse, linear, mix, simd};
use crate::error::Result;
use crate::job::Job;

const SPARE_DIRECTIONS: usize = 12;
const ITERATIONS: usize = 5;
const FLAT_ITERATIONS: usize = 4;
/// Those before these only find about the right directions, and in a large matrix a sample of this size does that too.
const EXACT_ITERATIONS: usize = 2;
const SAMPLE_ENTRIES: usize = 6_000_000;
/// An eigenvalue below this share of the largest is rounding error, and its direction is left at zero.
const NEGLIGIBLE: f64 = 1e-11;

pub struct Problem<'a> {
    pub rows: &'a Sparse,
    /// The same matrix, transposed.
    pub columns: &'a Sparse,
    /// Taken off every row, without making the matrix dense.
    pub centre: Option<&'a [f32]>,
}

pub struct Svd {
    /// One row for each column of the matrix; its columns are the right singular vectors.
    pub basis: Matrix,
    /// Largest first. Past the rank of the matrix they are zero, and so are their vectors.
    pub values: Vec<f32>,
}

impl Problem<'_> {
    pub fn solve(&self, rank: usize, seed: u64, job: &Job) -> Result<Svd> {
        self.iterate(rank, [ITERATIONS, 1], seed, job)
    }

    /// For a matrix whose leading singular values are of one order of size, as those of a normalised graph are. Its
    /// basis then stays sound for two iterations, and orthonormalising costs more than they do.
    pub fn solve_flat(&self, rank: usize, seed: u64, job: &Job) -> Result<Svd> {
        self.iterate(rank, [FLAT_ITERATIONS, 2], seed, job)
    }

    /// Orthonormalises the basis once in `every` iterations.
    fn iterate(&self, rank: usize, [iterations, every]: [usize; 2], seed: u64, job: &Job) -> Result<Svd> {
        let width = (rank + SPARE_DIRECTIONS).min(self.rows.len()).min(self.columns.len()).max(1);
        let mut random = super::random(seed, 0);
        let start = (0..self.columns.len() * width).map(|_| random.random_range(-1.0..1.0));
        let mut basis = Matrix::from_values(width, start.collect());
        let sample = self.sample();
        let rough = sample.as_ref().map(|[rows, columns]| Problem { rows, columns, centre: None });
        for left in (0..iterations).rev() {
            job.advance(1.0 - (left + 1) as f32 / iterations as f32)?;
            let problem = rough.as_ref().filter(|_| left >= EXACT_ITERATIONS).unwrap_or(self);
            // Centring leaves each column of the projection summing to zero, so the way back needs no shift.
            basis = problem.columns.times(&problem.project(&basis, job)?, job)?;
            if left % every == 0 {
                basis = orthonormal(&basis, job)?;
            }
        }
        let (mut squares, rotation) = linear::eigen(&linear::gram(&self.project(&basis, job)?, job)?);
        squares.resize(rank, 0.0);
        let values: Vec<f32> = squares
            .iter()
            .map(|&square| if square > NEGLIGIBLE * squares[0] { square.sqrt() as f32 } else { 0.0 })
            .collect();
        let turned = |(row, at): (usize, usize)| if values[at] > 0.0 { rotation[(row, at)] as f32 } else { 0.0 };
        let kept = Matrix::from_shape_fn((width, rank), turned);
        Ok(Svd { basis: linear::times(&basis, kept.view(), job)?, values })
    }

    /// Some of the rows of a large matrix, and the same transposed.
    fn sample(&self) -> Option<[Sparse; 2]> {
        let one_in = (self.rows.values().len() / SAMPLE_ENTRIES) as u64;
        (one_in > 2 && self.centre.is_none()).then(|| {
            let drawn = self.rows.rows().zip(0..).filter(|&(_, at)| mix(at).is_multiple_of(one_in));
            let rows: Sparse = drawn.map(|(row, _)| row.iter().copied()).collect();
            let columns = rows.transpose(self.columns.len());
            [rows, columns]
        })
    }

    /// Each row's coordinates in `basis`.
    pub fn project(&self, basis: &Matrix, job: &Job) -> Result<Matrix> {
        let mut projected = self.rows.times(basis, job)?;
        if let Some(centre) = self.centre {
            let shift = weighted_sum(basis, centre.iter().copied());
            projected.par_rows_mut().for_each(|row| simd::add_scaled(row, -1.0, &shift));
        }
        Ok(projected)
    }
}

/// The mean row of the matrix that has these columns, and this many rows.
pub fn mean_row(columns: &Sparse, rows: usize) -> Vec<f32> {
    columns.rows().map(|column| column.iter().map(|entry| entry.value).sum::<f32>() / rows as f32).collect()
}

/// The sum of the rows, each times its weight.
pub fn weighted_sum(rows: &Matrix, weights: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut sum = vec![0.0; rows.ncols()];
    rows.row_slices().zip(weights).for_each(|(row, weight)| simd::add_scaled(&mut sum, weight, row));
    sum
}

fn orthonormal(basis: &Matrix, job: &Job) -> Result<Matrix> {
    let (squares, mut rotation) = linear::eigen(&linear::gram(basis, job)?);
    for (mut column, &square) in rotation.columns_mut().into_iter().zip(&squares) {
        column *= if square > NEGLIGIBLE * squares[0] && square > 0.0 { square.sqrt().recip() } else { 0.0 };
    }
    linear::times(basis, rotation.mapv(|value| value as f32).view(), job)
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;
    use crate::kernels::Entry;

    /// Sparse blocks of differing strength over noise: a spectrum that falls, as text's does.
    fn planted(rows: usize, columns: usize) -> DMatrix<f64> {
        let mut random = crate::kernels::random(3, 0);
        DMatrix::from_fn(rows, columns, |row, column| match random.random::<f64>() {
            chance if row % 6 == column % 6 && chance < 0.7 => 1.0 + (row % 6) as f64 / 3.0,
            chance if chance < 0.05 => 0.3,
            _ => 0.0,
        })
    }

    fn sparse(dense: &DMatrix<f64>) -> Sparse {
        let row = |row| (0..dense.ncols()).map(move |at| Entry::new(at as u32, dense[(row, at)] as f32));
        (0..dense.nrows()).map(|at| row(at).filter(|entry| entry.value != 0.0)).collect()
    }

    #[test]
    fn agrees_with_an_exact_svd_plain_and_centred() {
        let dense = planted(90, 120);
        let (rows, mean) = (sparse(&dense), dense.row_mean());
        let centre: Vec<f32> = mean.iter().map(|&value| value as f32).collect();
        for centre in [None, Some(centre.as_slice())] {
            let shift = |column| centre.map_or(0.0, |_| mean[column]);
            let exact = DMatrix::from_fn(90, 120, |row, column| dense[(row, column)] - shift(column)).svd(false, true);
            let problem = Problem { rows: &rows, columns: &rows.transpose(120), centre };
            let found = problem.solve(5, 1, &Job::default()).unwrap();
            for at in 0..5 {
                assert!((f64::from(found.values[at]) / exact.singular_values[at] - 1.0).abs() < 1e-4, "value {at}");
                let exact = exact.v_t.as_ref().unwrap().row(at);
                let cosine: f64 =
                    found.basis.row_slices().zip(&exact).map(|(row, exact)| f64::from(row[at]) * exact).sum();
                assert!(cosine.abs() > 0.9999, "vector {at}: {cosine}");
            }
        }
    }

    #[test]
    fn directions_past_the_rank_are_zero() {
        let rows = sparse(&planted(3, 40));
        let problem = Problem { rows: &rows, columns: &rows.transpose(40), centre: None };
        let found = problem.solve(10, 1, &Job::default()).unwrap();
        assert_eq!(found.values.iter().filter(|&&value| value > 0.0).count(), 3);
        assert!(found.basis.row_slices().all(|row| row.len() == 10 && simd::is_zero(&row[3..])));
    }
}
