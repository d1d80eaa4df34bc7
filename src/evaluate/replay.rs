//! The time split: a model is trained at a first cut, updated at each later one, and asked what comes next.

use super::Evaluation;
use super::test_cases::{MOST_CASES, Round};
use crate::data::{Dataset, Past};
use crate::error::{Result, invalid};
use crate::events::clock::Clock;
use crate::events::conventions::Conventions;
use crate::events::impressions;
use crate::events::log::Log;
use crate::events::rows::{Events, Rating};
use crate::job::Job;
use crate::kernels::{Ragged, mix};
use crate::model::Model;
use crate::options::Options;
use crate::trainer::rankers::folds;

/// Cuts fall in the latest events, one in this many of all.
const LATEST_ONE_IN: usize = 5;
/// Each cut reads the whole log, so a long one gets fewer cuts. `CUTS` holds the fewest and the most.
const EVENT_BUDGET: usize = 5_000_000;
const CUTS: [usize; 2] = [3, 50];
/// A default horizon is long enough for about this many events, so that whole visits fit into it.
const FEWEST_AHEAD: f64 = 20.0;

pub struct Replay {
    log: Log,
    ratings: Ragged<Rating>,
    clock: Clock,
    /// In the log's unit, as are the cuts.
    horizon: f64,
    pub cuts: Vec<f64>,
    past: Past,
    listed: usize,
    seed: u64,
}

impl Replay {
    pub fn new(data: Dataset, options: &Options, horizon: Option<f64>, job: &Job) -> Result<Self> {
        job.begin("holding out events")?;
        let (conventions, _, log) =
            Conventions::learn(&data.events, [data.items.len(), data.users.len()], usize::MAX, options, job)?;
        let clock = conventions.clock.ok_or_else(|| {
            invalid!("a split by time needs events with times that differ; name their column as \"at\", or use \"split\": \"per_user\"")
        })?;
        let mut times: Vec<f64> =
            data.events.times().map(|(_, at)| clock.credible(at)).filter(|at| !at.is_nan()).collect();
        times.sort_unstable_by(f64::total_cmp);
        let (first, last) = (times[0], times[times.len() - 1]);
        let latest = &times[times.len() - times.len().div_ceil(LATEST_ONE_IN) - 1..];
        let span = last - latest[0];
        let usual = clock.in_log_units(folds::horizon(clock.half_life)).max(span * FEWEST_AHEAD / latest.len() as f64);
        let horizon = horizon.unwrap_or(usual.min(span / CUTS[0] as f64).max((last - first) * 1e-6));
        let count = ((span / horizon) as usize).min(EVENT_BUDGET / times.len()).clamp(CUTS[0], CUTS[1]);
        let cuts = folds::evenly_spaced(latest, count, last);

        let mut arrivals: Vec<f64> =
            (0..data.items.len() as u32).map(|item| data.attributes.published(item).unwrap_or(f64::NAN)).collect();
        for (item, at) in data.events.times() {
            arrivals[item as usize] = arrivals[item as usize].min(if at.is_nan() { f64::NEG_INFINITY } else { at });
        }
        arrivals.iter_mut().filter(|at| at.is_nan()).for_each(|at| *at = f64::NEG_INFINITY);
        let past = Past { until: last, items: data.items, arrivals };
        Ok(Self {
            log,
            ratings: data.events.ratings,
            clock,
            horizon,
            cuts,
            past,
            listed: data.listed,
            seed: options.seed,
        })
    }

    /// What may be read at a cut.
    pub fn past(&mut self, cut: usize) -> &Past {
        self.past.until = self.cuts[cut];
        &self.past
    }

    /// Whether there is anything to measure.
    pub fn has_cases(&self, evaluation: &Evaluation) -> bool {
        (0..self.cuts.len()).any(|cut| evaluation.has_cases(&self.round(cut)))
    }

    /// The model must have read only the past of that cut.
    pub fn evaluate(&self, cut: usize, evaluation: &mut Evaluation, model: &mut Model, job: &Job) -> Result<()> {
        evaluation.evaluate(&self.round(cut), cut + 1 == self.cuts.len(), model, job)
    }

    fn round(&self, at: usize) -> Round {
        let (cut, until) = (self.cuts[at], self.cuts[at] + self.horizon);
        let [now, end] = [cut, until].map(|at| self.clock.time(at));
        let is_listed: Vec<bool> = self
            .past
            .arrivals
            .iter()
            .enumerate()
            .map(|(item, &arrival)| item < self.listed && arrival <= cut)
            .collect();
        let known =
            self.ratings.rows().map(|row| row.iter().copied().filter(|rating| rating.at.is_nan() || rating.at <= cut));
        let is_held = |rating: &Rating| rating.at > cut && rating.at <= until && is_listed[rating.item as usize];
        let pages = self.log.impressions.rows().zip(0..).flat_map(|(row, actor)| {
            let held = impressions::pages(row).filter(|page| page[0].time > now && page[0].time <= end);
            held.map(move |page| (actor, page.to_vec()))
        });
        Round {
            pages: pages.collect(),
            known: self.log.until(now),
            held: self.log.filtered(|_, event| event.time > now && event.time <= end),
            known_ratings: Events { ratings: known.collect(), ..Events::default() },
            held_ratings: self.ratings.pairs().filter(|(_, rating)| is_held(rating)).collect(),
            is_listed,
            is_in_time: true,
            quota: MOST_CASES.div_ceil(self.cuts.len()),
            seed: mix(self.seed).wrapping_add(at as u64),
        }
    }
}
