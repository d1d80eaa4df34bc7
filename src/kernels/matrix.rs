//! A dense matrix, row after row.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::simd;
use crate::error::Result;
use crate::job::Job;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "(usize, Vec<f32>)")]
pub struct Matrix {
    width: usize,
    values: Vec<f32>,
}

impl TryFrom<(usize, Vec<f32>)> for Matrix {
    type Error = &'static str;

    fn try_from((width, values): (usize, Vec<f32>)) -> std::result::Result<Self, Self::Error> {
        let matrix = Self { width, values };
        let whole = matrix.values.len() == matrix.len() * width && width <= crate::limits::DIMENSIONS;
        (whole && matrix.is_finite()).then_some(matrix).ok_or("not a matrix of finite numbers")
    }
}

impl Matrix {
    pub fn zeros(rows: usize, width: usize) -> Self {
        Self { width, values: vec![0.0; rows * width] }
    }

    pub fn new(width: usize, values: Vec<f32>) -> Self {
        assert_eq!(values.len().checked_rem(width).unwrap_or(values.len()), 0, "rows must be whole");
        Self { width, values }
    }

    /// Fills the rows on all cores. Each starts as zeros.
    pub fn build(rows: usize, width: usize, job: &Job, fill: impl Fn(usize, &mut [f32]) + Sync) -> Result<Self> {
        let mut matrix = Self::zeros(rows, width);
        matrix.par_rows_mut().enumerate().try_for_each(|(index, row)| job.check().map(|()| fill(index, row)))?;
        Ok(matrix)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.values.len().checked_div(self.width).unwrap_or(0)
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    #[inline]
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.width..][..self.width]
    }

    #[inline]
    pub fn row_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.values[index * self.width..][..self.width]
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.width.max(1))
    }

    pub fn par_rows_mut(&mut self) -> rayon::slice::ChunksExactMut<'_, f32> {
        self.values.par_chunks_exact_mut(self.width.max(1))
    }

    pub fn is_finite(&self) -> bool {
        self.values.iter().fold(true, |finite, value| finite & value.is_finite())
    }

    pub fn normalize_rows(&mut self) {
        self.par_rows_mut().for_each(simd::normalize);
    }

    /// Adds or removes rows at the end. New ones are zeros.
    pub fn resize(&mut self, rows: usize) {
        self.values.resize(rows * self.width, 0.0);
    }
}
