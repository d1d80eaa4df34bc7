//! `lsa`: the leading singular vectors of the TF-IDF matrix. `pca`: the same, about its mean row.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Encoder, LearnedVectors};
use crate::data::corpus::Corpus;
use crate::data::tfidf::{self, TfIdf};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::svd::{Problem, mean_row, weighted_sum};
use crate::kernels::{Matrix, MatrixExt, matrix, simd, sparse};
use crate::options::{Algorithm, Options};

/// A text's vector as a weighted sum of rows, one for each of its words.
#[derive(Serialize, Deserialize)]
pub struct Projection {
    pub idf: Vec<f32>,
    #[serde(with = "matrix::stored")]
    pub basis: Matrix,
    /// Taken off the sum.
    pub shift: Vec<f32>,
}

impl Projection {
    pub fn encode(&self, words: &[u32]) -> Vec<f32> {
        let mut vector: Vec<f32> = self.shift.iter().map(|value| -value).collect();
        sparse::add_rows(&mut vector, &tfidf::weigh(words, &self.idf), &self.basis);
        vector
    }

    pub fn fits(&self, words: usize, width: usize) -> bool {
        (self.idf.len(), self.basis.nrows(), self.basis.ncols(), self.shift.len()) == (words, words, width, width)
    }
}

pub fn learn(corpus: &Corpus, options: &Options, job: &Job) -> Result<LearnedVectors> {
    let TfIdf { idf, rows } = TfIdf::new(corpus, job)?;
    let columns = rows.transpose(idf.len());
    let mean = mean_row(&columns, rows.len());
    let centre = (options.algorithm == Algorithm::Pca).then_some(mean.as_slice());
    let problem = Problem { rows: &rows, columns: &columns, centre };
    let svd = problem.solve(options.dimensions, options.seed, job)?;
    let mut items = problem.project(&svd.basis, job)?;
    items
        .par_rows_mut()
        .enumerate()
        .filter(|(at, _)| rows.row(*at).is_empty())
        .for_each(|(_, row)| simd::scale(row, 0.0));
    let shift = weighted_sum(&svd.basis, centre.unwrap_or_default().iter().copied());
    let words = svd.basis.clone();
    Ok(LearnedVectors {
        items,
        words,
        encoder: Encoder::Projection(Projection { idf, basis: svd.basis, shift }),
        ..LearnedVectors::default()
    })
}
