//! Data into vectors, and new text into a vector: one module for each algorithm.

mod lda;
pub mod lsa;
mod perplexity;
mod rnn;
mod sgd;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::data::Dataset;
use crate::error::{Error, Result, invalid};
use crate::events::activity::Activity;
use crate::job::Job;
use crate::kernels::{Matrix, MatrixExt};
use crate::options::{Algorithm, Choice, Json, Options};

#[derive(Default)]
pub struct LearnedVectors {
    /// A row for each item; zeros where there was nothing to learn from.
    pub items: Matrix,
    /// The rows by which items are predicted in streams; empty if they are not.
    pub item_outputs: Matrix,
    /// Those two as they stood before the held-out events were read, if that made a difference.
    pub draft: Option<[Matrix; 2]>,
    /// A row for each word of the vocabulary, in the items' space; empty if the algorithm reads no text.
    pub words: Matrix,
    /// A row for each user; empty without the user layer.
    pub users: Matrix,
    pub encoder: Encoder,
    /// For the summary: the values that "auto" options took, and then what was measured, such as `loss`.
    pub settings: Json,
    pub figures: Json,
}

/// What it takes to give a new text its vector. It is stored, so variants keep their order.
#[derive(Default, Serialize, Deserialize)]
pub enum Encoder {
    #[default]
    None,
    Projection(lsa::Projection),
    /// Only read, since a training rounds the weights.
    #[serde(skip_serializing, deserialize_with = "sgd::Inference::with_exact_weights")]
    ExactSgd(sgd::Inference),
    Rnn(rnn::Inference),
    Lda(lda::Inference),
    Sgd(sgd::Inference),
}

impl Encoder {
    /// The vector of a text of known words, the same on every call. `None` if the algorithm reads no text.
    pub fn encode(&self, words: &[u32]) -> Option<Vec<f32>> {
        match self {
            Self::None => None,
            Self::Projection(encoder) => Some(encoder.encode(words)),
            Self::Sgd(encoder) | Self::ExactSgd(encoder) => Some(encoder.encode(words)),
            Self::Rnn(encoder) => Some(encoder.encode(words)),
            Self::Lda(encoder) => Some(encoder.encode(words)),
        }
    }

    /// Whether an encoder that was read from a file can take any of `words` words and give `width` values.
    pub fn fits(&self, words: usize, width: usize) -> bool {
        match self {
            Self::None => true,
            Self::Projection(encoder) => encoder.fits(words, width),
            Self::Sgd(encoder) | Self::ExactSgd(encoder) => encoder.fits(words, width),
            Self::Rnn(encoder) => encoder.fits(words, width),
            Self::Lda(encoder) => encoder.fits(words, width),
        }
    }
}

/// `visible` is the activity without the events that are held out, if any are.
pub fn learn(
    data: &Dataset,
    activity: &Activity,
    visible: Option<&Activity>,
    options: &Options,
    job: &Job,
) -> Result<LearnedVectors> {
    let (corpus, algorithm) = (&data.corpus, options.algorithm);
    if corpus.vocabulary.is_empty() && !matches!(algorithm, Algorithm::Hdv | Algorithm::Item2Vec | Algorithm::Imported)
    {
        return Err(invalid!(
            "{} learns from text, and the documents have no usable word; check \"min_count\" and \"stop_words\", \
             or use \"hdv\" or \"item2vec\", which can learn from events alone",
            algorithm.name()
        ));
    }
    job.begin("learning vectors")?;
    let mut learned = match algorithm {
        Algorithm::Hdv | Algorithm::Paragraph2Vec | Algorithm::Word2Vec | Algorithm::Item2Vec => {
            sgd::learn(data, activity, visible, options, job)?
        }
        Algorithm::Rnn => rnn::learn(corpus, options, job)?,
        Algorithm::Lda | Algorithm::LdaPca => lda::learn(corpus, options, job)?,
        Algorithm::Lsa | Algorithm::Pca => lsa::learn(corpus, options, job)?,
        Algorithm::Imported => LearnedVectors { items: data.imported.vectors.clone(), ..LearnedVectors::default() },
    };
    learned.items.grow_to(data.items.len());
    let finite =
        [&learned.items, &learned.item_outputs, &learned.words, &learned.users].into_iter().all(Matrix::is_finite);
    if finite { Ok(learned) } else { Err(diverged()) }
}

pub fn diverged() -> Error {
    invalid!("training diverged: the weights grew without bound; lower \"learning_rate\", or leave it out")
}
