//! The `impressions` signal: how often an item is taken when it is shown, and how this user has passed it over.
//!
//! A rate is clicks over expected clicks (Zhang and Jones 2007), so a good place on the page earns an item nothing.

mod attention;

use std::rc::Rc;

use hashbrown::HashMap;

use self::attention::Attention;
use super::decayed::{self, COUNTS, DecayedCounts};
use super::feature::{Feature, FeatureTable, RECOMMEND, SCORE, TRENDING};
use super::query::Window;
use super::{
    Context, Describe, FeatureValues, Features, Inquiry, Interactions, Learn, Revision, Sizes, TrainingData, Update,
};
use crate::error::Result;
use crate::events::impressions::{self, Impression};
use crate::events::log::{Log, Pace};
use crate::job::Job;
use crate::kernels::Entry;
use crate::memory::Work;
use crate::sections::{Blob, Column, Resident, Source, sections};

/// Half-lives, as multiples of the log's own.
const SPEEDS: [f32; COUNTS] = [0.125, 0.5, 2.0, 8.0, 32.0, 128.0];
const RATES: [&str; COUNTS] = ["fastest_rate", "fast_rate", "rate", "slow_rate", "slower_rate", "slowest_rate"];
/// An item starts as if it had had this many takes, at the usual rate.
const PRIOR_TAKES: f32 = 2.0;
/// Having passed an item over counts for half after this many other pages.
const FATIGUE_PAGES: f32 = 50.0;

sections! {
    pub struct Impressions {
        attention: Blob<Attention> = Blob::new("page_attention"),
        takes: Column<DecayedCounts> = Column::packed::<DecayedCounts>("impression_takes"),
        expected: Column<DecayedCounts> = Column::packed::<DecayedCounts>("expected_takes"),
    }
}

fn half_lives(pace: Option<Pace>) -> [f32; COUNTS] {
    SPEEDS.map(|speed| speed * pace.map_or(1.0, |pace| pace.half_life))
}

/// Each item's takes, and those that were to be expected where it was shown.
fn tally(log: &Log, attention: Attention, job: &Job) -> Result<[Vec<DecayedCounts>; 2]> {
    let (mut expected, slowest) = (vec![DecayedCounts::default(); log.items], half_lives(log.pace)[COUNTS - 1]);
    let mut takes = expected.clone();
    for shown in log.impressions.values() {
        expected[shown.item as usize].note(shown.time);
        if shown.is_taken() {
            takes[shown.item as usize].note(shown.time);
        }
    }
    let add = |all: &mut [DecayedCounts], shown: &Impression, amount: f32| {
        let own = &mut all[shown.item as usize];
        let shares: [f64; COUNTS] = own.shares(shown.time, slowest);
        own.counts.iter_mut().zip(shares).for_each(|(count, share)| *count += f64::from(amount) * share);
    };
    for row in log.impressions.rows() {
        job.check()?;
        for (shown, amount) in impressions::pages(row).flat_map(|page| page.iter().zip(attention.expected(page))) {
            add(&mut expected, shown, amount);
            if shown.is_taken() {
                add(&mut takes, shown, 1.0);
            }
        }
    }
    Ok([takes, expected])
}

/// How one person has been shown one item.
struct Exposure {
    count: f32,
    /// The times that it was passed over, the older for less.
    fatigue: f32,
    pages_since: f32,
    /// Those of the first and the latest impression.
    times: [f32; 2],
}

fn exposures(all: &[Impression]) -> HashMap<u32, Exposure> {
    let mut exposures = HashMap::with_capacity(all.len());
    for (page, pages_since) in impressions::pages(all).rev().zip((0..).map(|pages: u32| pages as f32)) {
        let share = (-pages_since / FATIGUE_PAGES).exp2();
        for shown in page {
            let first = Exposure { count: 0.0, fatigue: 0.0, pages_since, times: [shown.time; 2] };
            let own = exposures.entry(shown.item).or_insert(first);
            (own.count, own.times[0]) = (own.count + 1.0, shown.time);
            own.fatigue += if shown.is_taken() { 0.0 } else { share };
        }
    }
    exposures
}

impl Learn for Impressions {
    fn applies(&self, training: &TrainingData) -> bool {
        !training.interactions.log.impressions.values().is_empty()
    }

    fn memory(&self, work: &Work) -> f64 {
        work.items * 150.0
    }

    fn fit(&mut self, training: &TrainingData, _: &Job) -> Result<()> {
        self.attention.set(Attention::learn(training.interactions.log));
        Ok(())
    }

    fn count(&mut self, interactions: &Interactions, job: &Job) -> Result<()> {
        self.recount(&Resident, interactions, job)
    }
}

impl Update for Impressions {
    fn revise(&mut self, source: &dyn Source, revision: &Revision, job: &Job) -> Result<()> {
        let (attention, half_lives) = (*self.attention.get(source)?, half_lives(revision.after.log.pace));
        let (before, after) = (tally(revision.before.log, attention, job)?, tally(revision.after.log, attention, job)?);
        let mut changes = [&mut self.takes, &mut self.expected].into_iter().zip(before.into_iter().zip(after));
        changes.try_for_each(|(stored, tallies)| {
            decayed::revise(stored, source, revision.items, tallies.into(), half_lives)
        })
    }

    fn recount(&mut self, source: &dyn Source, interactions: &Interactions, job: &Job) -> Result<()> {
        let [takes, expected] = tally(interactions.log, *self.attention.get(source)?, job)?;
        self.takes.set_all(&takes);
        self.expected.set_all(&expected);
        Ok(())
    }
}

impl Features for Impressions {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        self.attention.expect(Attention::is_sound);
        self.takes.validate(sizes.items)?;
        self.expected.validate(sizes.items)
    }

    fn features(&self, _: Context) -> Result<FeatureTable> {
        // What is shown gets clicked, so a ranker that learns against the whole catalogue would get these two wrong.
        let (rate, fatigue) =
            (Feature::prior("slower_rate").raw(1.0), Feature::sparse("fatigue", Window::None).raw(-0.5));
        let mut table = vec![
            (RECOMMEND | TRENDING | SCORE, rate.content().fixed()),
            (RECOMMEND | TRENDING | SCORE, fatigue.content().fixed()),
        ];
        let of_items = ["exposure", "slow_exposure", "since_first", "since_last", "is_known"].into_iter();
        let of_items = RATES.into_iter().filter(|&rate| rate != "slower_rate").chain(of_items).map(Feature::prior);
        let of_user = ["shown", "lately", "just_now", "freshly", "at_first", "pages"];
        table.extend(of_items.chain(of_user.map(|source| Feature::pool(source, Window::None))).map(|own| (SCORE, own)));
        Ok(table)
    }

    fn prior(&self, feature: &Feature, items: &[u32], context: Context) -> Result<Vec<f32>> {
        let (now, half_lives) = (context.pace.map_or(0.0, Pace::tick), half_lives(context.pace));
        let counts = |all: &Column<DecayedCounts>, speed: usize| {
            all.map(context.source, items, |_, own| own.at(speed, now, half_lives[speed]))
        };
        let since = |end: usize| {
            let nearness = |span: [f32; 2]| (1.0 + (now - span[end]).max(0.0) / half_lives[2]).recip();
            self.expected.map(context.source, items, |_, own| own.span().map_or(1.0, nearness).ln())
        };
        let exposure =
            |speed| Ok(counts(&self.expected, speed)?.iter().map(|expected| (expected + 0.1).ln()).collect());
        match feature.source.as_str() {
            "exposure" => exposure(1),
            "slow_exposure" => exposure(3),
            "since_first" => since(0),
            "since_last" => since(1),
            // An item that the model has never met has no features, and so lacks this one.
            "is_known" => Ok(vec![1.0; items.len()]),
            rate => {
                let speed = RATES.iter().position(|&own| own == rate).ok_or_else(|| feature.unknown())?;
                let both = counts(&self.takes, speed)?.into_iter().zip(counts(&self.expected, speed)?);
                Ok(both.map(|(takes, expected)| ((takes + PRIOR_TAKES) / (expected + PRIOR_TAKES)).ln()).collect())
            }
        }
    }

    fn feature_values<'a>(&'a self, features: &[&Feature], asked: &mut Inquiry<'a>) -> Result<Vec<FeatureValues<'a>>> {
        let (all, half_lives) = (&asked.query.impressions, half_lives(asked.context.pace));
        let (exposures, latest) = (Rc::new(exposures(all)), all.last().map_or(0.0, |shown| shown.time));
        let nearness = |time: f32, to: f32, unit: f32| (1.0 + (to - time).max(0.0) / unit).recip();
        let now = latest.max(asked.context.now());
        let values_of = |feature: &&Feature| {
            let value: Box<dyn Fn(&Exposure) -> f32> = match feature.source.as_str() {
                "pages" => return Ok(FeatureValues::constant((impressions::pages(all).count() as f32).ln_1p())),
                "fatigue" => {
                    let values = exposures.iter().map(|(&item, own)| Entry::new(item, own.fatigue.ln_1p()));
                    return Ok(FeatureValues::Sparse(values.collect()));
                }
                "shown" => Box::new(|own| own.count.ln_1p()),
                "lately" => Box::new(|own| (1.0 + own.pages_since).recip()),
                "just_now" => Box::new(move |own| nearness(own.times[1], latest, half_lives[0])),
                "freshly" => Box::new(move |own| nearness(own.times[1], now, half_lives[2])),
                "at_first" => Box::new(move |own| nearness(own.times[0], now, half_lives[3])),
                _ => return Err(feature.unknown()),
            };
            let exposures = exposures.clone();
            Ok(FeatureValues::each(move |item| Ok(exposures.get(&item).map_or(0.0, &value))))
        };
        features.iter().map(values_of).collect()
    }
}

impl Describe for Impressions {
    fn trials(&self, items: &[u32], context: Context) -> Result<Option<Vec<f32>>> {
        let expected = || self.expected.map(context.source, items, |_, own| own.counts[COUNTS - 1] as f32);
        (!self.expected.is_empty()).then(expected).transpose()
    }
}
