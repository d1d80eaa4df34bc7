//! Small dense linear algebra, on nalgebra.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, DVector, RealField};
use rayon::prelude::*;

use super::Matrix;
use crate::error::Result;
use crate::job::Job;

const BLOCK_ROWS: usize = 1024;

/// nalgebra keeps columns together, so it sees our rows as its columns.
pub fn transposed(values: &[f32], width: usize) -> DMatrixView<'_, f32> {
    DMatrixView::from_slice(values, width, values.len().checked_div(width).unwrap_or(0))
}

/// `AᵀA`, summed in float64.
pub fn gram(a: &Matrix, job: &Job) -> Result<DMatrix<f64>> {
    let width = a.width();
    let product = |rows: &[f32]| {
        let block = transposed(rows, width).map(f64::from);
        job.check().map(|()| &block * block.transpose())
    };
    let mut sum = DMatrix::zeros(width, width);
    // Adding in a fixed order gives the same bits on any number of threads.
    for wave in a.values().chunks(8 * BLOCK_ROWS * width.max(1)) {
        for part in wave.par_chunks(BLOCK_ROWS * width).map(product).collect::<Result<Vec<_>>>()? {
            sum += part;
        }
    }
    Ok(sum)
}

/// `A B`, on all cores.
pub fn times(a: &Matrix, b: &DMatrix<f64>, job: &Job) -> Result<Matrix> {
    let (width, left) = (b.ncols(), b.transpose().map(|value| value as f32));
    let mut product = vec![0.0; a.len() * width];
    let blocks =
        product.par_chunks_mut(BLOCK_ROWS * width.max(1)).zip(a.values().par_chunks(BLOCK_ROWS * a.width().max(1)));
    blocks.try_for_each(|(product, rows)| {
        let rows = transposed(rows, a.width());
        DMatrixViewMut::from_slice(product, width, rows.ncols()).gemm(1.0, &left, &rows, 0.0);
        job.check()
    })?;
    Ok(Matrix::new(width, product))
}

/// The eigenvalues of a symmetric matrix, largest first, and their eigenvectors as columns.
pub fn eigen(symmetric: DMatrix<f64>) -> (Vec<f64>, DMatrix<f64>) {
    let size = symmetric.nrows();
    // The bound on the sweeps is never met by finite input; without it NaN would loop for ever.
    let Some(found) = (size > 0).then(|| symmetric.try_symmetric_eigen(f64::EPSILON, 100 * size)).flatten() else {
        return (vec![0.0; size], DMatrix::identity(size, size));
    };
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&a, &b| found.eigenvalues[b].total_cmp(&found.eigenvalues[a]));
    (order.iter().map(|&at| found.eigenvalues[at]).collect(), found.eigenvectors.select_columns(&order))
}

/// Solves `(G + ridge I) x = b`. Where that is not positive definite the ridge grows until it is.
pub fn solve_ridge<T: RealField + Copy>(gram: &DMatrix<T>, mut ridge: T, b: &DVector<T>) -> DVector<T> {
    const ATTEMPTS: usize = 24;
    let least = (gram.trace() + T::one()) * nalgebra::convert(1e-9);
    for _ in 0..ATTEMPTS {
        let mut ridged = gram.clone();
        (0..b.len()).for_each(|at| ridged[(at, at)] += ridge.max(least));
        if let Some(factors) = ridged.cholesky() {
            return factors.solve(b);
        }
        ridge = ridge.max(least) * nalgebra::convert(4.0);
    }
    DVector::zeros(b.len())
}
