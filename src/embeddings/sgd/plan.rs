//! What to train on and for how long: the "auto" options, decided from the size of the data.

use serde_json::json;

use super::schedule::PIECE;
use crate::data::Dataset;
use crate::error::{Result, invalid};
use crate::events::activity::Activity;
use crate::kernels::Ragged;
use crate::options::{Algorithm, Architecture, Choice, Json, Options};

/// With `alpha` on auto, the pulls on item vectors from streams for each one from text.
const STREAM_PULL: f32 = 0.5;
/// Beside short texts that would leave the streams nearly unread, so all epochs together read them this often at least.
const FEWEST_STREAM_PASSES: f32 = 10.0;
/// More passes than this in an epoch only learn the same streams by heart.
const MOST_STREAM_PASSES: f32 = 2.0;

pub struct Plan {
    pub reads_text: bool,
    pub reads_streams: bool,
    /// Whether an item's vector joins the windows of its text.
    pub item_in_window: bool,
    /// Whether an item is also predicted from its words.
    pub item_from_words: bool,
    /// A few texts that are far longer than this would draw all words toward themselves and end up side by side, each
    /// as near to its side issues as to its subject.
    long_text: usize,
    pub architecture: Architecture,
    pub window: usize,
    pub stream_window: usize,
    pub epochs: usize,
    pub rate: f32,
    pub sample: f32,
    pub item_sample: f32,
    /// Text is read once an epoch, so `alpha` is met by reading the streams more or less often.
    pub stream_passes: f32,
    /// What is left of `alpha` when the streams cannot be read often enough.
    pub text_weight: f32,
    /// How often each item is a target; 0 if nothing teaches it.
    pub item_counts: Vec<u64>,
    pub seed: u64,
}

impl Plan {
    pub fn new(data: &Dataset, activity: &Activity, options: &Options) -> Result<Self> {
        let (algorithm, texts) = (options.algorithm, &data.corpus.texts);
        let streams = || activity.streams.rows().filter(|stream| stream.len() > 1);
        let reads_text = algorithm != Algorithm::Item2Vec && !texts.values().is_empty();
        let reads_streams = matches!(algorithm, Algorithm::Hdv | Algorithm::Item2Vec) && streams().next().is_some();
        if algorithm == Algorithm::Item2Vec && !reads_streams {
            return Err(invalid!(
                "item2vec learns from sessions or liked items, and no one has opened two; add events, or use \"hdv\", \
                 which can learn from text alone"
            ));
        }
        let items = if algorithm == Algorithm::Word2Vec { 0 } else { data.items.len() };
        let (tokens, mut clicks, mut pulls) = (if reads_text { texts.values().len() as f32 } else { 0.0 }, 0, 0);
        for stream in streams().filter(|_| reads_streams) {
            clicks += stream.len();
            pulls += stream.len() * (stream.len() - 1).min(options.stream_window + 1);
        }
        let most = epochs(tokens + clicks as f32, options).0 as f32 / FEWEST_STREAM_PASSES;
        let balanced = || (pulls as f32 / (STREAM_PULL * tokens)).min(most.max(1.0)).max(MOST_STREAM_PASSES.recip());
        let alpha = if reads_text && reads_streams { options.alpha.unwrap_or_else(balanced) } else { 1.0 };
        let stream_passes = alpha.recip().min(MOST_STREAM_PASSES);
        let steps = tokens + stream_passes * clicks as f32;
        let (epochs, haste) = epochs(steps, options);
        Ok(Self {
            reads_text,
            reads_streams,
            item_in_window: algorithm != Algorithm::Word2Vec,
            item_from_words: algorithm == Algorithm::Hdv,
            long_text: long_text(texts),
            architecture: options.architecture,
            window: options.window,
            stream_window: options.stream_window,
            epochs,
            rate: options.learning_rate.unwrap_or(match options.architecture {
                Architecture::Skipgram => 0.025 * haste,
                Architecture::Cbow => 0.05,
            }),
            sample: options.sample.unwrap_or(1e-3),
            // In a small catalogue every item is frequent, and none should be thinned out for that.
            item_sample: (10.0 / data.items.len() as f32).max(1e-3),
            stream_passes,
            text_weight: alpha * stream_passes,
            item_counts: item_counts(items, reads_text.then_some(texts), reads_streams.then_some(activity)),
            seed: options.seed,
        })
    }

    /// The share of a text's pieces that an epoch reads, and of the times that those then predict its item. So no item
    /// is predicted more often than one with a `long_text`.
    pub fn share_of(&self, text: &[u32]) -> f32 {
        if self.item_in_window { (self.long_text as f32 / text.len() as f32).sqrt().min(1.0) } else { 1.0 }
    }

    /// As `item_counts`, for a part of the activity.
    pub fn item_counts_in(&self, texts: &Ragged<u32>, activity: &Activity) -> Vec<u64> {
        item_counts(self.item_counts.len(), self.reads_text.then_some(texts), Some(activity))
    }

    pub fn settings(&self, options: &Options) -> Json {
        let mut settings = Json::from_iter([
            ("architecture".into(), json!(self.architecture.name())),
            ("loss".into(), json!(options.loss.name())),
            ("window".into(), json!(self.window)),
            ("stream_window".into(), json!(self.stream_window)),
            ("negative".into(), json!(options.negative)),
            ("epochs".into(), json!(self.epochs)),
            ("learning_rate".into(), json!(self.rate)),
            ("sample".into(), json!(self.sample)),
        ]);
        if options.algorithm == Algorithm::Hdv {
            settings.insert("alpha".into(), json!(self.text_weight / self.stream_passes));
            settings.insert("user_layer".into(), json!(options.user_layer));
        }
        settings
    }
}

fn item_counts(items: usize, texts: Option<&Ragged<u32>>, activity: Option<&Activity>) -> Vec<u64> {
    let mut counts: Vec<u64> =
        (0..items).map(|item| u64::from(texts.is_some_and(|texts| !texts.row(item).is_empty()))).collect();
    let streams = activity.into_iter().flat_map(|activity| activity.streams.rows()).filter(|stream| stream.len() > 1);
    streams.flatten().for_each(|&item| counts[item as usize] += 1);
    counts
}

fn long_text(texts: &Ragged<u32>) -> usize {
    let mut lengths: Vec<usize> = texts.rows().map(<[_]>::len).filter(|&length| length > 0).collect();
    let median = lengths.len().checked_sub(1).map_or(0, |last| *lengths.select_nth_unstable(last / 2).1);
    (8 * median).max(PIECE)
}

/// Little data must be read often; of much, a few passes give all that there is.
fn epochs_for(steps: f32) -> usize {
    (20.0 * (1e6 / steps).powf(0.35)).round().clamp(3.0, 200.0) as usize
}

/// The epochs to run, and how many times the usual rate makes up for their being fewer than `epochs_for` gives.
fn epochs(steps: f32, options: &Options) -> (usize, f32) {
    /// Fewer steps in all take too little time to be worth saving.
    const QUICK_STEPS: f32 = 3e6;
    /// At twice the rate, skip-gram learns as much from this share of the epochs, as long as this many are left.
    const SHARE: f32 = 0.4;
    const FEWEST_EPOCHS: f32 = 10.0;
    if let Some(given) = options.epochs {
        return (given, 1.0);
    }
    let full = epochs_for(steps) as f32;
    let may_hurry = options.architecture == Architecture::Skipgram && options.learning_rate.is_none();
    let usual = if may_hurry { (SHARE * full).max(FEWEST_EPOCHS).max(QUICK_STEPS / steps).min(full) } else { full };
    let epochs = options.effort.of_saturating(usual.round() as usize).max(2);
    (epochs, (full / epochs as f32).clamp(1.0, 2.0))
}
