//! A vector for each item or word: byte codes of their directions for scanning, and perhaps the exact vectors.

use rayon::prelude::*;

use crate::error::Result;
use crate::kernels::codes::{Estimate, Probe};
use crate::kernels::sketch::Sketch;
use crate::kernels::{Matrix, MatrixExt, codes, simd};
use crate::sections::{Rows, Section, Source, damaged, sections};

/// Codes in a page, which is also the unit in which a scan passes items over.
pub const BLOCK: usize = 1024;

pub struct Space {
    /// One to a page, so that a view can show the page as it is. Where there are none, the codes are the vectors.
    pub vectors: Rows<f32>,
    pub codes: Rows<u8>,
}

sections!(Space: vectors, codes);

impl Space {
    pub fn new([vectors, codes]: [&'static str; 2]) -> Self {
        Self { vectors: Rows::new(vectors), codes: Rows::new(codes) }
    }

    pub fn set(&mut self, vectors: &Matrix) {
        self.set_codes(vectors);
        self.vectors.set_matrix(vectors, Some(1));
    }

    /// Keeps just the codes, which take a quarter of the room.
    pub fn set_codes(&mut self, vectors: &Matrix) {
        let codes: Vec<u8> =
            (0..vectors.nrows()).into_par_iter().flat_map_iter(|row| codes::encode(vectors.row_slice(row))).collect();
        self.codes.set_dense(codes::code_width(vectors.ncols()), &codes, Some(BLOCK));
        self.vectors.clear();
    }

    pub fn validate(&mut self, rows: usize) -> Result<()> {
        self.vectors.validate_dense(rows)?;
        self.codes.validate_dense(rows)
    }

    /// An empty `vector` stands for zeros.
    pub fn set_row(&mut self, source: &dyn Source, index: u32, vector: &[f32]) -> Result<()> {
        let zeros = vec![0.0; self.width()];
        if self.is_exact() {
            self.vectors.set_row(source, index, vector)?;
        }
        if self.width() > 0 {
            self.codes.set_row(source, index, &codes::encode(if vector.is_empty() { &zeros } else { vector }))?;
        }
        Ok(())
    }

    /// The sketch of a page that the codes have. It is made when a scan first needs it, and never stored.
    pub fn sketch(&self, source: &dyn Source, block: usize) -> Result<&Sketch> {
        self.codes.derived(source, block as u32, |codes| Sketch::new(codes, self.width()))
    }

    pub fn width(&self) -> usize {
        if self.is_exact() { self.vectors.width() } else { self.codes.width().saturating_sub(codes::code_width(0)) }
    }

    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    pub fn is_exact(&self) -> bool {
        self.vectors.width() > 0
    }

    /// Loads what `scores` reads.
    pub fn load_rows(&self, source: &dyn Source) -> Result<()> {
        if self.is_exact() { self.vectors.load(source) } else { self.codes.load(source) }
    }

    /// Adds `weight` times a row's direction to `sum`.
    pub fn add_direction(&self, source: &dyn Source, sum: &mut [f32], weight: f32, index: u32) -> Result<()> {
        self.directions(source, &[index], |_, vector, scale| simd::add_scaled(sum, weight * scale, vector))
    }

    pub fn cosine(&self, source: &dyn Source, [one, other]: [u32; 2]) -> Result<f32> {
        self.cosines(source, one, &[other]).map(|cosines| cosines[0])
    }

    pub fn cosines(&self, source: &dyn Source, one: u32, others: &[u32]) -> Result<Vec<f32>> {
        let (mut direction, mut cosines) = (vec![0.0; self.width()], Vec::with_capacity(others.len()));
        self.add_direction(source, &mut direction, 1.0, one)?;
        self.directions(source, others, |_, vector, scale| cosines.push(scale * simd::dot(&direction, vector)))?;
        Ok(cosines)
    }

    /// Writes the dot products of `query` with the directions of some rows, to about two digits. It is quick for many
    /// rows that are in order.
    pub fn estimate(&self, source: &dyn Source, query: &[f32], rows: &[u32], products: &mut [f32]) -> Result<()> {
        if self.codes.width() != codes::code_width(query.len()) || self.codes.shape().page_rows as usize != BLOCK {
            return Err(damaged(self.codes.name(), "does not match its vectors"));
        }
        let (probe, mut products) = (Probe::new(query), products.iter_mut());
        for rows in rows.chunk_by(|a, b| *a as usize / BLOCK == *b as usize / BLOCK) {
            let stored = rows.iter().take_while(|&&row| (row as usize) < self.codes.len());
            let places = Vec::from_iter(stored.map(|row| row % BLOCK as u32));
            let mut estimates = vec![Estimate::default(); rows.len()];
            let page = self.codes.page_values(source, rows[0] / BLOCK as u32)?;
            probe.add_to(&mut estimates[..places.len()], page, &places);
            let bounded =
                |estimate: &Estimate| if estimate.value.abs() < 2.0 * probe.reach() { estimate.value } else { 0.0 };
            estimates.iter().zip(&mut products).for_each(|(estimate, product)| *product = bounded(estimate));
        }
        Ok(())
    }

    /// Gives `each` the place of a row among `rows`, and a vector and a factor whose product is its direction.
    pub fn directions(
        &self,
        source: &dyn Source,
        rows: &[u32],
        mut each: impl FnMut(usize, &[f32], f32),
    ) -> Result<()> {
        if !self.is_exact() {
            let mut steps = vec![0.0; self.width()];
            return self.codes.for_each(source, rows, |at, code| {
                let step = codes::decode(code, &mut steps);
                each(at, &steps, step);
            });
        }
        self.vectors.prepare_for(source, rows.len())?;
        self.vectors.for_each(source, rows, |at, vector| match simd::norm(vector) {
            length @ 1e-10..1e10 => each(at, vector, length.recip() as f32),
            _ => each(at, &simd::unit(vector), 1.0),
        })
    }
}
