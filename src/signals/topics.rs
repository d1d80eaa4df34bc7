//! Latent semantic analysis (Deerwester et al. 1990): each text as a few broad topics.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::space::Space;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::svd::{Problem, weighted_sum};
use crate::kernels::{Entry, Matrix, MatrixExt, simd};
use crate::sections::{Blob, Codec, Packing, Page, RoundedVector, Rows, Source, sections};

/// Rows of the basis in a page.
const PAGE_ROWS: usize = 36;

fn encode(page: &Page<f32>, width: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    page.values.chunks(width.max(1)).for_each(|row| RoundedVector::put(row, &mut bytes));
    bytes
}

fn decode(mut bytes: &[u8], rows: usize, width: usize) -> Option<Page<f32>> {
    let mut values = Vec::with_capacity(bytes.len());
    (0..rows).try_for_each(|_| RoundedVector::take(&mut bytes, width, &mut values))?;
    bytes.is_empty().then_some(Page { ends: Vec::new(), values })
}

/// Centres topics and stresses the broad ones, so that their cosines say what a text is about, and the TF-IDF
/// cosines say the rest. Both go by topic.
#[derive(Default, Serialize, Deserialize)]
struct Emphasis {
    means: Vec<f32>,
    factors: Vec<f32>,
}

impl Emphasis {
    /// From rows of unit length.
    fn new(topics: &Matrix) -> Self {
        // Counting one row more keeps a lone text from vanishing.
        let share = ((topics.nrows() + 1) as f32).recip();
        let means = weighted_sum(topics, std::iter::repeat(share));
        let mut variances = vec![0.0; means.len()];
        for row in topics.row_slices() {
            variances
                .iter_mut()
                .zip(row.iter().zip(&means))
                .for_each(|(sum, (value, mean))| *sum += share * (value - mean).powi(2));
        }
        Self { means, factors: variances.iter().map(|variance| variance.sqrt()).collect() }
    }

    fn apply(&self, topics: &mut [f32]) {
        simd::normalize(topics);
        if !simd::is_zero(topics) {
            topics
                .iter_mut()
                .zip(self.means.iter().zip(&self.factors))
                .for_each(|(value, (mean, factor))| *value = (*value - mean) * factor);
        }
    }
}

pub struct Topics {
    pub space: Space,
    /// Each word's share in each topic.
    pub basis: Rows<f32>,
    emphasis: Blob<Emphasis>,
}

sections!(Topics: space, basis, emphasis);

impl Topics {
    pub fn new([vectors, codes, basis, emphasis]: [&'static str; 4]) -> Self {
        let basis = Rows::versioned(basis, 2, Codec { encode, decode });
        Self { space: Space::new([vectors, codes]), basis, emphasis: Blob::new(emphasis) }
    }

    /// `texts` are TF-IDF rows.
    pub fn fit(&mut self, texts: &Problem, rank: usize, items: usize, seed: u64, job: &Job) -> Result<()> {
        job.begin("finding topics")?;
        let mut basis = texts.solve(rank, seed, job)?.basis;
        basis.par_rows_mut().for_each(RoundedVector::round);
        let mut topics = texts.project(&basis, job)?;
        topics.normalize_rows();
        let emphasis = Emphasis::new(&topics);
        topics.par_rows_mut().for_each(|row| emphasis.apply(row));
        self.emphasis.set(emphasis);
        topics.grow_to(items);
        self.space.set_codes(&topics);
        self.basis.set_matrix(&basis, Some(PAGE_ROWS));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.basis.is_empty()
    }

    pub fn validate(&mut self, items: usize, terms: usize) -> Result<()> {
        self.space.validate(items)?;
        self.basis.validate_dense(terms)
    }

    /// The topics of a TF-IDF row.
    pub fn of(&self, source: &dyn Source, terms: &[Entry]) -> Result<Vec<f32>> {
        let mut topics = vec![0.0; self.basis.width()];
        for term in terms {
            simd::add_scaled(&mut topics, term.value, self.basis.row(source, term.index)?);
        }
        self.emphasis.get(source)?.apply(&mut topics);
        Ok(topics)
    }
}
