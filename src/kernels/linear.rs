//! Dense products on all cores, and small decompositions. ndarray has none of the latter, so they are nalgebra's.

use nalgebra::{DMatrix, DVector, RealField};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::prelude::*;

use super::{Entry, Matrix, simd, sparse};
use crate::error::Result;
use crate::job::Job;

/// A product looks for an interrupt after this many rows.
const BLOCK_ROWS: usize = 1024;

/// `AᵀA`, summed in float64.
pub fn gram(a: &Matrix, job: &Job) -> Result<Array2<f64>> {
    let product = |rows: &ArrayView2<f32>| {
        let block = rows.mapv(f64::from);
        job.check().map(|()| block.t().dot(&block))
    };
    let blocks: Vec<_> = a.axis_chunks_iter(Axis(0), BLOCK_ROWS).collect();
    let mut sum = Array2::zeros((a.ncols(), a.ncols()));
    // Adding in a fixed order gives the same bits on any number of threads.
    for wave in blocks.chunks(8) {
        for part in wave.par_iter().map(product).collect::<Result<Vec<_>>>()? {
            sum += &part;
        }
    }
    Ok(sum)
}

/// `A B`, on all cores.
pub fn times(a: &Matrix, b: ArrayView2<f32>, job: &Job) -> Result<Matrix> {
    let mut product = Matrix::zeros((a.nrows(), b.ncols()));
    let blocks: Vec<_> =
        product.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).zip(a.axis_chunks_iter(Axis(0), BLOCK_ROWS)).collect();
    blocks.into_par_iter().try_for_each(|(mut product, rows)| {
        general_mat_mul(1.0, &rows, &b, 0.0, &mut product);
        job.check()
    })?;
    Ok(product)
}

/// The eigenvalues of a symmetric matrix, largest first, and their eigenvectors as columns.
pub fn eigen(symmetric: &Array2<f64>) -> (Vec<f64>, Array2<f64>) {
    let size = symmetric.nrows();
    let symmetric = DMatrix::from_fn(size, size, |row, column| symmetric[(row, column)]);
    // The bound on the sweeps is never met by finite input; without it NaN would loop for ever.
    let Some(found) = (size > 0).then(|| symmetric.try_symmetric_eigen(f64::EPSILON, 100 * size)).flatten() else {
        return (vec![0.0; size], Array2::eye(size));
    };
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&a, &b| found.eigenvalues[b].total_cmp(&found.eigenvalues[a]));
    let vectors = Array2::from_shape_fn((size, size), |(row, at)| found.eigenvectors[(row, order[at])]);
    (order.iter().map(|&at| found.eigenvalues[at]).collect(), vectors)
}

/// Solves `G x = b`, where `G` is symmetric and should be positive definite.
pub fn solve(gram: Array2<f64>, b: &Array1<f64>) -> Array1<f64> {
    let gram = DMatrix::from_fn(b.len(), b.len(), |row, column| gram[(row, column)]);
    solve_ridge(&gram, 0.0, &DVector::from_iterator(b.len(), b.iter().copied())).iter().copied().collect()
}

/// Solves `(G + ridge I) x = b` to about three digits, by conjugate gradients with Jacobi's preconditioner. It stops
/// early where `G`, which is symmetric and given row after row, turns out not to be positive semi-definite.
pub fn conjugate_gradient(gram: &[f32], ridge: f32, b: &[f32]) -> Vec<f32> {
    const MOST_STEPS: usize = 25;
    let scales: Vec<f32> = gram.iter().step_by(b.len() + 1).map(|own| (own + ridge).recip()).collect();
    let (mut solution, mut residual, mut weights) = (vec![0.0; b.len()], b.to_vec(), Vec::new());
    let mut direction = Vec::from_iter(b.iter().zip(&scales).map(|(value, scale)| value * scale));
    let (mut size, mut scratch) = (simd::dot(&residual, &direction), vec![0.0; b.len()]);
    let enough = 1e-6 * size;
    for _ in 0..MOST_STEPS {
        if size <= enough {
            break;
        }
        let image = &mut scratch;
        image.iter_mut().zip(&direction).for_each(|(image, own)| *image = ridge * own);
        weights.clear();
        weights.extend(direction.iter().enumerate().map(|(row, &own)| Entry::new(row as u32, own)));
        sparse::add_rows_of(image, &weights, gram, b.len());
        let curvature = simd::dot(&direction, image);
        if curvature < 0.5 * ridge * simd::dot(&direction, &direction) {
            break;
        }
        simd::add_scaled(&mut solution, size / curvature, &direction);
        simd::add_scaled(&mut residual, -size / curvature, image);
        let next = &mut scratch;
        next.iter_mut().zip(&residual).zip(&scales).for_each(|((next, value), scale)| *next = value * scale);
        let before = std::mem::replace(&mut size, simd::dot(&residual, next));
        simd::add_scaled(next, size / before, &direction);
        std::mem::swap(&mut direction, next);
    }
    solution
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

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn conjugate_gradients_agree_with_cholesky() {
        let mut random = crate::kernels::random(1, 0);
        let rows = Matrix::from_shape_fn((300, 40), |_| f32::from(random.random_bool(0.2)));
        let (gram, b) = (rows.t().dot(&rows), Array1::from_shape_fn(40, |_| random.random_range(0.0..30.0)));
        let exact = solve(gram.mapv(f64::from) + Array2::<f64>::eye(40) * 20.0, &b.mapv(f64::from));
        let found = conjugate_gradient(gram.as_slice().unwrap(), 20.0, &b.to_vec());
        assert!(found.iter().zip(exact).all(|(found, exact)| (f64::from(*found) - exact).abs() < 2e-3));
    }
}
