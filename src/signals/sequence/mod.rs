//! The `sequence` signal: a recurrent network that reads a history in order, and says what comes next.
//!
//! It is costly and pays only on long histories in order, so `suitability` decides whether it is trained.

mod backward;
mod network;
mod suitability;
mod training;

use serde::{Deserialize, Serialize};

use self::network::Gru;
use self::training::{Plan, Training};
use super::feature::{Feature, FeatureTable, NEXT, RECOMMEND};
use super::packed::Packed;
use super::query::{Query, Window};
use super::{Context, Describe, FeatureValues, Features, Inquiry, Interactions, Learn, Sizes, TrainingData, Update};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Matrix, elementary, matrix, simd};
use crate::memory::Work;
use crate::sections::{Blob, Source, sections};

/// The network reads this many of a history's latest clicks. Earlier ones leave next to no trace in its state.
const LATEST_CLICKS: usize = 50;

#[derive(Default, Serialize, Deserialize)]
struct StoredWeights(#[serde(with = "matrix::stored")] Matrix);

sections! {
    pub struct Sequence {
        /// An item's row serves as its input and as its output. It is zeros if the network has never met the item.
        rows: Packed = Packed::new("sequence_items"),
        weights: Blob<StoredWeights> = Blob::new("sequence_weights"),
    }
    unstored {
        /// The item vectors that `fit` starts from.
        start: Matrix,
        /// It lives from `fit` until the whole log has been read.
        training: Option<Training>,
    }
}

impl Sequence {
    /// Items whose vectors are alike then start alike, so that what is known of a rare one from its text is not lost.
    pub fn start_from(&mut self, item_vectors: &Matrix) {
        self.start = item_vectors.clone();
    }

    /// What the network expects after a history: its dot product with an item's row is the logarithm of how many times
    /// as likely that item is to come next as it is anywhere, but for a constant. Also gives the last item.
    fn expectation(&self, query: &Query, source: &dyn Source) -> Result<(Vec<f32>, Option<u32>)> {
        let clicks = query.events.iter().rev().filter(|event| event.is_interest());
        let mut items = Vec::from_iter(clicks.take(LATEST_CLICKS).map(|event| event.item));
        items.dedup();
        let row = |&item: &u32| self.rows.sum(source, &[Entry::new(item, 1.0)]);
        let mut rows: Vec<Vec<f32>> = items.iter().rev().map(row).collect::<Result<_>>()?;
        rows.retain(|row| !simd::is_zero(row));
        Ok((Gru(&self.weights.get(source)?.0).read(rows), items.first().copied()))
    }
}

impl Learn for Sequence {
    fn applies(&self, training: &TrainingData) -> bool {
        suitability::suits(training.interactions, training.options)
    }

    fn memory(&self, work: &Work) -> f64 {
        work.items.min(work.events / suitability::CLICKS_PER_ITEM as f64) * 1600.0 + work.events * 8.0
    }

    fn fit(&mut self, TrainingData { interactions, options, .. }: &TrainingData, _: &Job) -> Result<()> {
        let plan = Plan::new(interactions.activity.streams.values().len(), options.effort);
        let bytes = 20 * plan.width * interactions.log.items;
        crate::memory::require(bytes, "learning sequences", "leave \"sequence\" out of \"signals\"")?;
        let start = std::mem::take(&mut self.start);
        self.training = Some(Training::new(plan, interactions.log.items, &start, interactions.seed));
        Ok(())
    }

    /// The rankers need a network that has not seen the held-out events, so only the end of its training reads those.
    fn count(&mut self, interactions: &Interactions, job: &Job) -> Result<()> {
        let Some(training) = &mut self.training else { return Ok(()) };
        job.begin("learning sequences")?;
        training.go_on(&interactions.activity.streams, job)?;
        self.rows.set(&training.known_rows());
        self.weights.set(StoredWeights(training.weights().clone()));
        self.training.take_if(|training| training.is_done());
        Ok(())
    }

    /// Once it has seen one fold's answers it cannot forget them, so it must not be counted for another.
    fn cost(&self, _: &Interactions) -> f64 {
        f64::INFINITY
    }

    fn keep_for(&mut self, sources: &[&str]) {
        self.training = None;
        if sources.is_empty() {
            self.rows.clear();
            self.weights.set(StoredWeights::default());
        }
    }
}

/// It stays as it is until the next training.
impl Update for Sequence {}

impl Features for Sequence {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        let width = self.rows.width();
        self.weights.expect(move |weights| Gru(&weights.0).is_sound(width));
        self.rows.validate(sizes.items)
    }

    fn features(&self, _: Context) -> Result<FeatureTable> {
        let features = ["lift", "chance"].map(|source| (RECOMMEND | NEXT, Feature::bulky(source, Window::Recent)));
        Ok(features.into_iter().filter(|_| !self.rows.is_empty()).collect())
    }

    fn feature_values<'a>(&'a self, features: &[&Feature], asked: &mut Inquiry<'a>) -> Result<Vec<FeatureValues<'a>>> {
        let Inquiry { query, context: context @ Context { source, inventory, .. }, .. } = *asked;
        let (expectation, last) = self.expectation(query, source)?;
        // An item that the network has never met does as well as those that usually come next.
        let sequels = last.map_or(Ok(Vec::new()), |last| context.signals.transitions.sequels(last, context))?;
        let total = sequels.iter().map(|sequel| sequel.value).sum::<f32>().max(f32::MIN_POSITIVE);
        let usual = simd::dot(&expectation, &self.rows.sum(source, &sequels)?) / total;
        let or_usual = move |lift: f32| if lift == 0.0 { usual } else { lift };
        let values_of = |feature: &&Feature| match feature.source.as_str() {
            "lift" => Ok(self.rows.probe(source, &expectation, move |_, lift| or_usual(lift))),
            // The trees cannot add.
            "chance" => Ok(self.rows.probe(source, &expectation, move |item, lift| {
                or_usual(lift) + elementary::ln(1.0 + inventory.counts[item as usize].all.max(0.0))
            })),
            _ => Err(feature.unknown()),
        };
        features.iter().map(values_of).collect()
    }
}

impl Describe for Sequence {}
