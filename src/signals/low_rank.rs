//! The `low_rank` signal: the ideal low-pass filter of GF-CF (Shen et al. 2021).
//!
//! With `V` the leading right singular vectors of `D_u^-½ R D_i^-½`, a history `r` scores `r D_i^-½ V Vᵀ D_i^½`.

use super::feature::{AUDIENCE, Feature, FeatureTable, NEXT, RECOMMEND, TOGETHER};
use super::packed::Packed;
use super::query::Window;
use super::{Context, Describe, FeatureValues, Features, Inquiry, Interactions, Learn, Sizes, TrainingData, Update};
use crate::error::Result;
use crate::events::activity::Activity;
use crate::job::Job;
use crate::kernels::svd::Problem;
use crate::kernels::{Entry, Matrix, MatrixExt, Sparse, elementary, simd};
use crate::memory::Work;
use crate::sections::sections;

const HIGHEST_RANK: usize = 256;
/// Values that are stored, at a byte each.
const VALUE_BUDGET: usize = 12_000_000;
/// A longer log would take more time and memory than all other signals together.
const MOST_EVENTS: usize = 30_000_000;
/// A direction needs this many events to tell it from noise.
const EVENTS_PER_DIRECTION: usize = 2000;
/// With shorter histories on average, the leading directions are just the graph's many small islands.
const SHORTEST_HISTORIES: usize = 5;

sections! {
    pub struct LowRank {
        /// `D_i^-½ V`.
        factors: Packed = Packed::new("low_rank_factors"),
    }
}

fn rank(activity: &Activity) -> usize {
    let most = HIGHEST_RANK.min(activity.items_with_events() / 16).min(activity.histories.len() / 4);
    let most = most.min((VALUE_BUDGET / activity.counts.len().max(1)).max(32));
    (activity.histories.values().len() / EVENTS_PER_DIRECTION).max(8).min(most).max(2)
}

impl Learn for LowRank {
    fn applies(&self, training: &TrainingData) -> bool {
        let histories = &training.interactions.activity.histories;
        training.interactions.log.events().len() <= MOST_EVENTS
            && histories.values().len()
                > SHORTEST_HISTORIES * histories.rows().filter(|history| !history.is_empty()).count()
    }

    fn memory(&self, work: &Work) -> f64 {
        if work.events > MOST_EVENTS as f64 {
            return 0.0;
        }
        let most = (VALUE_BUDGET as f64 / work.items.max(1.0)).clamp(32.0, HIGHEST_RANK as f64);
        let rank = (work.events / EVENTS_PER_DIRECTION as f64).min(most) + 20.0;
        (2.0 * work.items + work.timelines.min(work.events / SHORTEST_HISTORIES as f64)) * rank * 4.0
            + work.events * 16.0
    }

    fn count(&mut self, interactions: &Interactions, job: &Job) -> Result<()> {
        job.begin("factorising histories")?;
        let activity = interactions.activity;
        let scales: Vec<f32> = activity.counts.iter().map(|counts| counts.all.max(1.0).sqrt().recip()).collect();
        let normalised = |history: &[Entry]| {
            let scale = (history.len() as f32).sqrt().recip();
            history
                .iter()
                .map(|entry| Entry::new(entry.index, entry.value * scale * scales[entry.at()]))
                .collect::<Vec<_>>()
        };
        let rows: Sparse = activity.histories.rows().filter(|history| history.len() > 1).map(normalised).collect();

        let problem = Problem { rows: &rows, columns: &rows.transpose(scales.len()), centre: None };
        let basis = problem.solve_flat(rank(activity), interactions.seed, job)?.basis;
        self.factors.set(&Matrix::build(scales.len(), basis.ncols(), job, |item, factors| {
            simd::add_scaled(factors, scales[item], basis.row_slice(item))
        })?);
        Ok(())
    }

    fn cost(&self, Interactions { activity, .. }: &Interactions) -> f64 {
        let (rank, events) = (rank(activity) as f64 + 12.0, activity.histories.values().len() as f64);
        rank * (2e-9 * events + 0.7e-9 * rank * activity.counts.len() as f64)
    }
}

impl Update for LowRank {}

impl Features for LowRank {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        self.factors.validate(sizes.items)
    }

    fn features(&self, _: Context) -> Result<FeatureTable> {
        Ok(vec![
            (RECOMMEND | TOGETHER, Feature::bulky("filter", Window::All)),
            (RECOMMEND | TOGETHER, Feature::bulky("lift", Window::All)),
            (NEXT, Feature::bulky("filter", Window::Recent)),
            (NEXT, Feature::bulky("lift", Window::Recent)),
            (AUDIENCE, Feature::bulky("weight", Window::Last)),
        ])
    }

    fn feature_values<'a>(&'a self, features: &[&Feature], asked: &mut Inquiry<'a>) -> Result<Vec<FeatureValues<'a>>> {
        let Inquiry { query, context, .. } = *asked;
        let (source, counts, mut sum) = (context.source, &context.inventory.counts, (Window::None, Vec::new()));
        let values_of = |feature: &&Feature| {
            if sum.0 != feature.window {
                sum = (feature.window, self.factors.sum(source, &query.window(feature.window, context)?)?);
            }
            // Chances span many powers of ten, and the ranker's scores are their logarithms.
            let squash = |value: f32, unit: f32| elementary::asinh(value / unit);
            Ok(match feature.source.as_str() {
                "filter" => {
                    self.factors.probe(source, &sum.1, move |item, lift| squash(lift * counts[item as usize].all, 0.01))
                }
                "lift" => self.factors.probe(source, &sum.1, move |_, lift| squash(lift, 1e-4)),
                // What having an item adds to the chance of the one that is asked about.
                "weight" => {
                    let count = query.interests.first().map_or(0.0, |asked| counts[asked.item as usize].all);
                    self.factors.probe(source, &sum.1, move |_, lift| lift * count)
                }
                _ => return Err(feature.unknown()),
            })
        };
        features.iter().map(values_of).collect()
    }

    fn causes(&self, _: &Feature, past: &[u32], item: u32, context: Context) -> Result<Vec<f32>> {
        self.factors.products(context.source, item, past)
    }
}

impl Describe for LowRank {}
