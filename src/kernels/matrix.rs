//! Dense matrices, which are ndarray's, and the little that ndarray lacks.

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2};
use rayon::prelude::*;

use super::simd;
use crate::error::Result;
use crate::job::Job;

/// Count rows with `nrows`: `len` counts values.
pub type Matrix = Array2<f32>;

const WHOLE_ROWS: &str = "rows must be whole";
const ROW_MAJOR: &str = "the matrix must be in standard layout";

fn shape(values: usize, width: usize) -> (usize, usize) {
    (values.checked_div(width).unwrap_or(0), width)
}

/// A slice as rows of `width` values.
pub fn view(values: &[f32], width: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape(shape(values.len(), width), values).expect(WHOLE_ROWS)
}

pub fn view_mut(values: &mut [f32], width: usize) -> ArrayViewMut2<'_, f32> {
    ArrayViewMut2::from_shape(shape(values.len(), width), values).expect(WHOLE_ROWS)
}

/// Rows as plain slices, which is what the SIMD kernels take. The matrix must lie row after row, as all that are
/// made here do; a transpose needs `as_standard_layout` first.
pub trait MatrixExt: Sized {
    fn from_values(width: usize, values: Vec<f32>) -> Self;
    /// Fills the rows on all cores. Each starts as zeros.
    fn build(rows: usize, width: usize, job: &Job, fill: impl Fn(usize, &mut [f32]) + Sync) -> Result<Self>;
    fn values(&self) -> &[f32];
    fn values_mut(&mut self) -> &mut [f32];
    fn row_slice(&self, index: usize) -> &[f32];
    fn row_slice_mut(&mut self, index: usize) -> &mut [f32];
    fn row_slices(&self) -> std::slice::ChunksExact<'_, f32>;
    fn par_rows_mut(&mut self) -> rayon::slice::ChunksExactMut<'_, f32>;
    /// Adds rows of zeros until there are at least `rows`.
    fn grow_to(&mut self, rows: usize);

    fn is_finite(&self) -> bool {
        self.values().iter().fold(true, |finite, value| finite & value.is_finite())
    }

    fn normalize_rows(&mut self) {
        self.par_rows_mut().for_each(simd::normalize);
    }
}

impl MatrixExt for Matrix {
    fn from_values(width: usize, values: Vec<f32>) -> Self {
        Self::from_shape_vec(shape(values.len(), width), values).expect(WHOLE_ROWS)
    }

    fn build(rows: usize, width: usize, job: &Job, fill: impl Fn(usize, &mut [f32]) + Sync) -> Result<Self> {
        let mut matrix = Self::zeros((rows, width));
        matrix.par_rows_mut().enumerate().try_for_each(|(index, row)| job.check().map(|()| fill(index, row)))?;
        Ok(matrix)
    }

    #[inline]
    fn values(&self) -> &[f32] {
        self.as_slice().expect(ROW_MAJOR)
    }

    #[inline]
    fn values_mut(&mut self) -> &mut [f32] {
        self.as_slice_mut().expect(ROW_MAJOR)
    }

    #[inline]
    fn row_slice(&self, index: usize) -> &[f32] {
        &self.values()[index * self.ncols()..][..self.ncols()]
    }

    #[inline]
    fn row_slice_mut(&mut self, index: usize) -> &mut [f32] {
        let width = self.ncols();
        &mut self.values_mut()[index * width..][..width]
    }

    fn row_slices(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values().chunks_exact(self.ncols().max(1))
    }

    fn par_rows_mut(&mut self) -> rayon::slice::ChunksExactMut<'_, f32> {
        let width = self.ncols().max(1);
        self.values_mut().par_chunks_exact_mut(width)
    }

    fn grow_to(&mut self, rows: usize) {
        self.reserve_rows(rows.saturating_sub(self.nrows())).expect("the size fits in memory");
        let zeros = Array1::zeros(self.ncols());
        (self.nrows()..rows).for_each(|_| self.push_row(zeros.view()).expect("the widths agree"));
    }
}

/// For `#[serde(with)]`. A stored matrix is its width and then its values, row after row.
pub mod stored {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Matrix, MatrixExt};

    pub fn serialize<S: Serializer>(matrix: &Matrix, out: S) -> Result<S::Ok, S::Error> {
        (matrix.ncols(), matrix.values()).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Matrix, D::Error> {
        let (width, values) = <(usize, Vec<f32>)>::deserialize(input)?;
        Matrix::from_shape_vec(super::shape(values.len(), width), values)
            .ok()
            .filter(|matrix| width <= crate::limits::DIMENSIONS && matrix.is_finite())
            .ok_or_else(|| D::Error::custom("not a matrix of finite numbers"))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use serde::{Deserialize, Serialize};

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Holder(#[serde(with = "stored")] Matrix);

    #[test]
    fn the_stored_layout_is_the_width_and_then_the_values() {
        let two_rows = [&[1, 2][..], &1.0_f32.to_le_bytes(), &(-2.0_f32).to_le_bytes()].concat();
        for (matrix, bytes) in [
            (array![[1.0], [-2.0]], two_rows),
            (Matrix::zeros((0, 3)), vec![3, 0]),
            (Matrix::default((0, 0)), vec![0, 0]),
        ] {
            assert_eq!(postcard::to_stdvec(&Holder(matrix.clone())).unwrap(), bytes);
            assert_eq!(postcard::from_bytes(&bytes), Ok(Holder(matrix)));
        }
    }

    #[test]
    fn a_forged_shape_is_an_error() {
        let forged: [(usize, &[f32]); 6] = [
            (2, &[1.0; 3]),
            (0, &[1.0]),
            (1, &[f32::NAN]),
            (crate::limits::DIMENSIONS + 1, &[]),
            (usize::MAX, &[]),
            (usize::MAX, &[1.0]),
        ];
        for forged in forged {
            assert!(postcard::from_bytes::<Holder>(&postcard::to_stdvec(&forged).unwrap()).is_err(), "{forged:?}");
        }
        let endless = postcard::to_stdvec(&(1_usize, usize::MAX >> 3)).unwrap();
        assert!(postcard::from_bytes::<Holder>(&endless).is_err());
    }

    #[test]
    fn growing_keeps_the_rows_and_their_layout() {
        for width in 1..4 {
            let mut matrix = Matrix::zeros((0, width));
            for rows in [0, 1, 1, 4, 2] {
                matrix.grow_to(rows);
                matrix.values_mut().iter_mut().for_each(|value| *value += 1.0);
            }
            assert_eq!(matrix.values(), [4.0, 2.0, 2.0, 2.0].map(|value| vec![value; width]).concat());
        }
    }
}
