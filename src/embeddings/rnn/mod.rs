//! `rnn`: an Elman language model, whose output weights then give each document its most probable theta
//! (Florez and Nachman 2014).

mod network;
mod theta;
mod training;

use serde_json::json;

use self::network::Network;
pub use self::theta::Inference;
use self::training::{Runs, SgdSettings};
use super::{Encoder, LearnedVectors, perplexity};
use crate::data::corpus::Corpus;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Matrix, MatrixExt};
use crate::options::{Json, Options};

const RATE: f32 = 0.25;

pub fn learn(corpus: &Corpus, options: &Options, job: &Job) -> Result<LearnedVectors> {
    let (vocabulary, width) = (corpus.vocabulary.len(), options.dimensions);
    let runs = Runs::new(&corpus.texts, vocabulary * width, options.seed);
    let bias = perplexity::log_unigram(vocabulary, runs.targets());
    let schedule = SgdSettings {
        epochs: options.epochs.unwrap_or_else(|| epochs_for(corpus.texts.values().len())),
        rate: options.learning_rate.unwrap_or(RATE),
        seed: options.seed,
    };
    let network = Network::new(vocabulary, width, options.seed);
    let loss = training::train(&network, &runs, &schedule, job)?;
    let outputs = network.outputs.to_matrix();
    let figures = perplexity::figures(&loss, &training::test(&network, &runs, &outputs, &bias, job)?, &bias);
    drop(network);

    job.begin("fitting each document")?;
    let inference = Inference::new(outputs, bias);
    let items = Matrix::build(corpus.texts.len(), width, job, |item, row| {
        row.copy_from_slice(&inference.encode(corpus.texts.row(item)));
    })?;
    let settings =
        Json::from_iter([("epochs".into(), json!(schedule.epochs)), ("learning_rate".into(), json!(schedule.rate))]);
    Ok(LearnedVectors {
        items,
        words: inference.words().clone(),
        encoder: Encoder::Rnn(inference),
        settings,
        figures,
        ..LearnedVectors::default()
    })
}

/// Little text must be read often; of much, one pass gives all that there is. More would learn it by heart.
fn epochs_for(words: usize) -> usize {
    (3.0 * (1e6 / words as f32).powf(0.25)).round().clamp(1.0, 12.0) as usize
}
