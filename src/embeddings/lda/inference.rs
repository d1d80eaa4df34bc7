//! A text's topic shares under fixed topics, and for `lda_pca` their whitened principal components.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::job::Job;
use crate::kernels::svd::{Problem, mean_row, weighted_sum};
use crate::kernels::{Entry, Matrix, MatrixExt, Sparse, matrix, simd, sparse};

const ROUNDS: usize = 20;
/// The most shares that the principal components are found from.
const PCA_SAMPLE: usize = 2_000_000;

#[derive(Serialize, Deserialize)]
pub struct Inference {
    /// A row for each word: its probability under each topic.
    #[serde(with = "matrix::stored")]
    pub(super) topics: Matrix,
    pub(super) prior: f32,
    pub(super) whitening: Option<Whitening>,
}

impl Inference {
    pub fn encode(&self, words: &[u32]) -> Vec<f32> {
        let mut shares = self.shares(words);
        if let Some(whitening) = &self.whitening {
            whitening.apply(&mut shares);
        }
        shares
    }

    pub fn fits(&self, words: usize, width: usize) -> bool {
        let square = |whitening: &Whitening| {
            (whitening.basis.nrows(), whitening.basis.ncols(), whitening.shift.len()) == (width, width, width)
                && whitening.shift.iter().all(|value| value.is_finite())
        };
        (self.topics.nrows(), self.topics.ncols()) == (words, width)
            && self.topics.values().iter().all(|chance| (f32::MIN_POSITIVE..=1.0).contains(chance))
            && (1e-6..=1e6).contains(&self.prior)
            && self.whitening.as_ref().is_none_or(square)
    }

    /// The expected share of the words that each topic explains, by rounds of EM. Unlike sampling, it gives
    /// the same on every call.
    pub(super) fn shares(&self, words: &[u32]) -> Vec<f32> {
        let (counts, width) = (sparse::counts(words), self.topics.ncols());
        let (mut expected, mut weights, mut pulls) = (vec![0.0; width], vec![0.0; width], vec![0.0; width]);
        for _ in 0..ROUNDS {
            weights.iter_mut().zip(&expected).for_each(|(weight, expected)| *weight = expected + self.prior);
            pulls.fill(0.0);
            for count in &counts {
                let chances = self.topics.row_slice(count.at());
                simd::add_scaled(&mut pulls, count.value / simd::dot(&weights, chances), chances);
            }
            expected
                .iter_mut()
                .zip(weights.iter().zip(&pulls))
                .for_each(|(expected, (weight, pull))| *expected = weight * pull);
        }
        simd::scale(&mut expected, (words.len().max(1) as f32).recip());
        expected
    }
}

/// Rotates shares onto their principal components, and gives each of those about the same spread.
#[derive(Serialize, Deserialize)]
pub struct Whitening {
    #[serde(with = "matrix::stored")]
    basis: Matrix,
    /// The mean row, in that basis.
    shift: Vec<f32>,
}

impl Whitening {
    pub fn fit(shares: &Matrix, seed: u64, job: &Job) -> Result<Self> {
        let width = shares.ncols();
        let sample = shares.row_slices().filter(|row| !simd::is_zero(row)).step_by(shares.len().div_ceil(PCA_SAMPLE));
        let rows: Sparse = sample.map(|row| (0..).zip(row).map(|(topic, &share)| Entry::new(topic, share))).collect();
        let (columns, count) = (rows.transpose(width), rows.len() as f32);
        let mean = mean_row(&columns, rows.len());
        let svd = Problem { rows: &rows, columns: &columns, centre: Some(&mean) }.solve(width, seed, job)?;
        let variances: Vec<f32> = svd.values.iter().map(|value| value * value / count).collect();
        // Whitened in full, fewer documents than topics would all be equally far apart. This floor, the mean
        // variance times topics over documents, prevents that and fades as documents grow many.
        let floor = variances.iter().sum::<f32>() / count + 1e-12;
        let factors: Vec<f32> =
            variances.iter().map(|variance| ((variance + floor) * width as f32).sqrt().recip()).collect();
        let mut basis = svd.basis;
        basis.par_rows_mut().for_each(|row| row.iter_mut().zip(&factors).for_each(|(value, factor)| *value *= factor));
        Ok(Self { shift: weighted_sum(&basis, mean.into_iter()), basis })
    }

    /// Zeros, which stand for no text, stay zeros.
    pub fn apply(&self, shares: &mut [f32]) {
        if !simd::is_zero(shares) {
            shares.copy_from_slice(&weighted_sum(&self.basis, shares.iter().copied()));
            simd::add_scaled(shares, -1.0, &self.shift);
        }
    }
}
