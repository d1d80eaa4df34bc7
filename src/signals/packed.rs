//! Vectors in one byte a dimension, for signals that only order the pool and so need no exact ones.

use super::{FeatureValues, Filler};
use crate::error::Result;
use crate::kernels::{Entry, Matrix, MatrixExt, simd};
use crate::sections::{Packing, RoundedVector, Rows, Section, Source, sections};

/// A row is stored as [`RoundedVector`] packs it, and so starts with its step, as float32.
const HEADER: usize = size_of::<f32>();

pub struct Packed {
    rows: Rows<u8>,
}

sections!(Packed: rows);

impl Packed {
    pub fn new(name: &'static str) -> Self {
        Self { rows: Rows::new(name) }
    }

    pub fn set(&mut self, vectors: &Matrix) {
        if vectors.is_empty() {
            return self.clear();
        }
        let mut bytes = Vec::with_capacity(vectors.nrows() * (HEADER + vectors.ncols()));
        vectors.row_slices().for_each(|vector| RoundedVector::put(vector, &mut bytes));
        self.rows.set_dense(HEADER + vectors.ncols(), &bytes, None);
    }

    pub fn clear(&mut self) {
        self.rows.clear();
    }

    pub fn validate(&mut self, items: usize) -> Result<()> {
        self.rows.validate_dense(items)
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn width(&self) -> usize {
        self.rows.width().saturating_sub(HEADER)
    }

    /// The weighted sum of some rows.
    pub fn sum(&self, source: &dyn Source, items: &[Entry]) -> Result<Vec<f32>> {
        let (mut sum, rows) = (vec![0.0; self.width()], Vec::from_iter(items.iter().map(|item| item.index)));
        self.rows.for_each(source, &rows, |at, row| {
            let (step, steps) = unpack(row);
            let weight = step * items[at].value;
            simd::vectorized!(sum.iter_mut().zip(steps).for_each(|(sum, &steps)| *sum += weight * f32::from(steps)));
        })?;
        Ok(sum)
    }

    /// The dot products of one item's row with those of `others`.
    pub fn products(&self, source: &dyn Source, item: u32, others: &[u32]) -> Result<Vec<f32>> {
        let (own, mut products) = (self.sum(source, &[Entry::new(item, 1.0)])?, vec![0.0; others.len()]);
        self.filler(source, &own, |_, product| product)(others, &mut products).map(|()| products)
    }

    /// Gives each item the `shape` of its row's dot product with `query`.
    pub fn probe<'a>(
        &'a self,
        source: &'a dyn Source,
        query: &[f32],
        shape: impl Fn(u32, f32) -> f32 + 'a,
    ) -> FeatureValues<'a> {
        FeatureValues::Each(self.filler(source, query, shape))
    }

    fn filler<'a>(&'a self, source: &'a dyn Source, query: &[f32], shape: impl Fn(u32, f32) -> f32 + 'a) -> Filler<'a> {
        // Whole numbers may be added in any order, which lets the sum run in lanes.
        let unit = query.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / 1024.0;
        let query: Vec<i16> = query.iter().map(|value| (value / unit).round() as i16).collect();
        Box::new(move |items, values| {
            self.rows.for_each(source, items, |at, row| {
                let (step, steps) = unpack(row);
                let sum: i32 =
                    simd::vectorized!(query.iter().zip(steps).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum());
                values[at] = shape(items[at], sum as f32 * unit * step);
            })
        })
    }
}

/// An empty row, and one with a step that no model holds, is zeros.
#[inline]
fn unpack(row: &[u8]) -> (f32, &[i8]) {
    let row =
        row.split_first_chunk::<HEADER>().map(|(step, steps)| (f32::from_le_bytes(*step), bytemuck::cast_slice(steps)));
    row.filter(|(step, _)| step.abs() < 1e6).unwrap_or((0.0, &[]))
}
