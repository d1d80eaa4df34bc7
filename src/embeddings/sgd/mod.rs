//! `hdv`, `paragraph2vec`, `word2vec` and `item2vec`: one SGD core over texts, streams, or both.

mod inference;
mod loss;
mod plan;
mod schedule;
mod worker;

use rayon::prelude::*;
use serde_json::json;

pub use self::inference::Inference;
use self::loss::Targets;
use self::plan::Plan;
use super::lsa::Projection;
use super::{Encoder, LearnedVectors};
use crate::data::Dataset;
use crate::data::tfidf::TfIdf;
use crate::error::Result;
use crate::events::activity::Activity;
use crate::job::Job;
use crate::kernels::shared::Weights;
use crate::kernels::svd::weighted_sum;
use crate::kernels::{self, Matrix, MatrixExt, simd};
use crate::options::{Algorithm, Json, Loss, Options};

/// One epoch in this many reads the held-out events too.
const CATCHING_UP_ONE_IN: usize = 4;

/// The weights for one kind of symbol: words, or items.
struct Layer {
    inputs: Weights,
    outputs: Weights,
    targets: Targets,
}

impl Layer {
    fn new(counts: &[u64], sample: f32, options: &Options, lane: u64) -> Self {
        Self {
            inputs: random_weights(counts.len(), options, lane),
            outputs: Weights::zeros(counts.len(), options.dimensions),
            targets: Targets::new(counts, options.loss, options.negative, sample),
        }
    }
}

/// Items predict words and words predict items through the same outputs, which puts both in one space.
struct Network {
    words: Layer,
    items: Layer,
    users: Weights,
}

fn random_weights(rows: usize, options: &Options, lane: u64) -> Weights {
    Weights::random(rows, options.dimensions, 1.0 / options.dimensions as f32, &mut kernels::random(options.seed, lane))
}

pub fn learn(
    data: &Dataset,
    activity: &Activity,
    visible: Option<&Activity>,
    options: &Options,
    job: &Job,
) -> Result<LearnedVectors> {
    let plan = Plan::new(data, activity, options)?;
    let word_counts = if plan.reads_text { data.corpus.vocabulary.counts.as_slice() } else { &[] };
    let mut network = Network {
        words: Layer::new(word_counts, plan.sample, options, 1),
        items: Layer::new(&plan.item_counts, plan.item_sample, options, 2),
        users: random_weights(if options.user_layer { activity.users } else { 0 }, options, 3),
    };
    let (texts, mut loss, mut draft) = (&data.corpus.texts, Vec::new(), None);
    // The rankers need vectors that have not seen the held-out events, so those join for just the last epochs.
    if let Some(visible) = visible.filter(|_| plan.reads_streams) {
        let counts = plan.item_counts_in(texts, visible);
        // A Huffman tree cannot change midway.
        let noise = (options.loss == Loss::NegativeSampling)
            .then(|| Targets::new(&counts, options.loss, options.negative, plan.item_sample));
        let later = noise.map(|noise| std::mem::replace(&mut network.items.targets, noise));
        let early_epochs = (plan.epochs - plan.epochs.div_ceil(CATCHING_UP_ONE_IN)).max(1);
        loss = schedule::train(&network, &plan, 0..early_epochs, texts, visible, job)?;
        let mut items = network.items.inputs.to_matrix();
        centre(&mut items, |item| counts[item] > 0);
        draft = Some([items, item_outputs(&network, &plan, options)]);
        later.into_iter().for_each(|targets| network.items.targets = targets);
    }
    loss.extend(schedule::train(&network, &plan, loss.len()..plan.epochs, texts, activity, job)?);
    let item_outputs = item_outputs(&network, &plan, options);

    let (mut words, mut users) = (network.words.inputs.to_matrix(), network.users.to_matrix());
    centre(&mut words, |_| true);
    let mut learned = vec![false; users.nrows()];
    let taught =
        (0..activity.streams.len()).filter(|&stream| options.user_layer && !activity.streams.row(stream).is_empty());
    taught.filter_map(|stream| activity.user_of(stream)).for_each(|user| learned[user as usize] = true);
    centre(&mut users, |user| learned[user]);
    let (items, encoder) = if options.algorithm == Algorithm::Word2Vec {
        let TfIdf { idf, rows } = TfIdf::new(&data.corpus, job)?;
        let mut items = rows.times(&words, job)?;
        let shift = centre(&mut items, |item| !rows.row(item).is_empty());
        (items, Encoder::Projection(Projection { idf, basis: words.clone(), shift }))
    } else {
        let mut items = network.items.inputs.to_matrix();
        let shift = centre(&mut items, |item| plan.item_counts[item] > 0);
        let inference = plan.reads_text.then(|| Inference::new(network.words, word_counts, shift, &plan, options));
        (items, inference.map_or(Encoder::None, Encoder::Sgd))
    };
    let figures = Json::from_iter([("loss".into(), json!(loss))]);
    Ok(LearnedVectors { items, item_outputs, draft, words, users, encoder, settings: plan.settings(options), figures })
}

/// With a hierarchical softmax the outputs are not the items' own.
fn item_outputs(network: &Network, plan: &Plan, options: &Options) -> Matrix {
    let are_of_items = plan.reads_streams && options.loss == Loss::NegativeSampling;
    if are_of_items { network.items.outputs.to_matrix() } else { Matrix::zeros((0, 0)) }
}

/// Takes off the mean, which negative sampling makes large and which says nothing, and gives it.
/// Rows that learned nothing become zeros.
fn centre(matrix: &mut Matrix, learned: impl Fn(usize) -> bool + Sync) -> Vec<f32> {
    let count = (0..matrix.nrows()).filter(|&row| learned(row)).count();
    // Counting one row more keeps a lone row from vanishing.
    let mean =
        weighted_sum(matrix, (0..).map(|row| f32::from(row < matrix.nrows() && learned(row)) / (count + 1) as f32));
    matrix.par_rows_mut().enumerate().for_each(|(at, row)| match learned(at) {
        true => simd::add_scaled(row, -1.0, &mean),
        false => row.fill(0.0),
    });
    mean
}
