//! `lda`: each document's shares of latent topics (Blei, Ng and Jordan 2003). `lda_pca`: those, whitened.

mod gibbs;
mod inference;

use rayon::prelude::*;
use serde_json::json;

use self::gibbs::{LdaSettings, Sampler};
pub use self::inference::Inference;
use self::inference::Whitening;
use super::{Encoder, LearnedVectors, perplexity};
use crate::data::corpus::Corpus;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Matrix, MatrixExt, simd};
use crate::options::{Algorithm, Json, Options};

/// Alpha summed over the topics, and beta.
const DOCUMENT_PRIOR: f32 = 5.0;
const WORD_PRIOR: f32 = 0.02;
const MOST_HELD: usize = 20_000;
/// A word's vector counts this many uses spread evenly, so that a word seen once is not its topic's best tag.
const EVEN_USES: f32 = 20.0;

pub fn learn(corpus: &Corpus, options: &Options, job: &Job) -> Result<LearnedVectors> {
    let (texts, topics) = (&corpus.texts, options.dimensions);
    let shape = LdaSettings {
        documents: texts.len(),
        words: corpus.vocabulary.len(),
        topics,
        document_prior: (DOCUMENT_PRIOR / topics as f32).min(0.5),
        word_prior: WORD_PRIOR,
    };
    let every = perplexity::held_every(texts.values().len(), MOST_HELD);
    let trained = || texts.pairs().zip(1..).filter(|(_, place)| place % every != 0).map(|(pair, _)| pair);
    let mut sampler = Sampler::new(shape, trained(), options.seed, job)?;
    let epochs = options.epochs.unwrap_or_else(|| epochs_for(texts.values().len()));
    let sweep = |epoch| job.advance(epoch as f32 / epochs as f32).and_then(|()| sampler.sweep(job));
    let loss = (0..epochs).map(sweep).collect::<Result<Vec<f32>>>()?;

    let mut inference =
        Inference { topics: word_chances(&sampler, shape, job)?, prior: shape.document_prior, whitening: None };
    let held = texts.pairs().skip(every - 1).step_by(every).map(|(document, word)| {
        let weights: Vec<f32> =
            sampler.document(document as usize).iter().map(|count| count + shape.document_prior).collect();
        (word, (simd::dot(&weights, inference.topics.row_slice(word as usize)) / weights.iter().sum::<f32>()).ln())
    });
    let unigram = perplexity::log_unigram(shape.words, trained().map(|(_, word)| word));
    let figures = perplexity::figures(&loss, &held.collect::<Vec<_>>(), &unigram);
    let mut words = Matrix::build(shape.words, topics, job, |word, row| {
        let uses = sampler.word(word).iter().sum::<f32>() + EVEN_USES;
        row.iter_mut()
            .zip(sampler.word(word))
            .for_each(|(share, count)| *share = (count + EVEN_USES / topics as f32) / uses);
    })?;
    drop(sampler);

    job.begin("fitting each document")?;
    let mut items =
        Matrix::build(texts.len(), topics, job, |item, row| row.copy_from_slice(&inference.shares(texts.row(item))))?;
    if options.algorithm == Algorithm::LdaPca {
        let whitening = inference.whitening.insert(Whitening::fit(&items, options.seed, job)?);
        items
            .par_rows_mut()
            .chain(words.par_rows_mut())
            .try_for_each(|row| job.check().map(|()| whitening.apply(row)))?;
    }
    let settings = Json::from_iter([("epochs".into(), json!(epochs))]);
    Ok(LearnedVectors {
        items,
        words,
        encoder: Encoder::Lda(inference),
        settings,
        figures,
        ..LearnedVectors::default()
    })
}

/// A row for each word: its probability under each topic.
fn word_chances(sampler: &Sampler, shape: LdaSettings, job: &Job) -> Result<Matrix> {
    Matrix::build(shape.words, shape.topics, job, |word, row| {
        for ((chance, count), &total) in row.iter_mut().zip(sampler.word(word)).zip(sampler.totals()) {
            *chance = (count + shape.word_prior) / (total as f32 + shape.words as f32 * shape.word_prior);
        }
    })
}

/// The chain settles in fewer sweeps where each one draws more.
fn epochs_for(words: usize) -> usize {
    (150.0 * (1e6 / words as f32).powf(0.35)).round().clamp(40.0, 200.0) as usize
}
