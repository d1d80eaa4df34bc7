//! The `trends` signal: an item's age, and its events counted with several half-lives.
//!
//! The values are logarithms, so the ranker's weights can make any ratio of two speeds, and multiply it with
//! another signal. The trees cannot subtract, and are given such ratios ready made.

use bytemuck::{Pod, Zeroable};

use super::decayed::{self, COUNTS, DecayedCounts};
use super::feature::{Feature, FeatureTable, PERSONAL, TRENDING};
use super::inventory::Status;
use super::{Context, Describe, Features, Interactions, ItemChanges, Learn, Revision, Sizes, TrainingData, Update};
use crate::error::Result;
use crate::events::clock::Clock;
use crate::events::log::{Event, Log};
use crate::job::Job;
use crate::memory::Work;
use crate::sections::{Column, Element, Source, sections};

/// Half-lives, as multiples of the log's own.
const SPEEDS: [f32; 4] = [0.25, 1.0, 4.0, 16.0];
/// Added to a decayed count before its logarithm is taken.
const FLOOR: f32 = 0.1;

/// The speed of each of a trend's counts: people by when they took the item up, and then by their latest goal event
/// with it.
const SPEED_OF: [usize; COUNTS] = [0, 1, 2, 3, 1, 2];
const GOALS: usize = 4;

/// Each item's trend.
fn tally(log: &Log, job: &Job) -> Result<Vec<DecayedCounts>> {
    let Some(pace) = log.pace else { return Ok(Vec::new()) };
    let mut trends = vec![DecayedCounts::default(); log.items];
    for event in log.events() {
        let trend = &mut trends[event.item as usize];
        if event.is(Event::AHEAD) { trend.note_ahead(event.time) } else { trend.note(event.time) }
    }
    // The last timeline in which each item has had a goal event.
    let mut goals = vec![usize::MAX; log.items];
    for (actor, timeline) in log.timelines.rows().enumerate() {
        job.check()?;
        for event in timeline.iter().rev() {
            let trend = &mut trends[event.item as usize];
            let shares: [f64; 4] = trend.shares(event.time, SPEEDS[3] * pace.half_life);
            let is_goal = event.is(Event::GOAL) && std::mem::replace(&mut goals[event.item as usize], actor) != actor;
            let counted = if event.is(Event::FIRST) { 0 } else { GOALS }..if is_goal { COUNTS } else { GOALS };
            counted.for_each(|count| trend.counts[count] += shares[SPEED_OF[count]]);
        }
    }
    Ok(trends)
}

/// The time of an item's attribute `published`.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Published {
    time: f32,
    is_known: u32,
}

impl Published {
    fn new(at: Option<f64>, clock: Option<Clock>) -> Self {
        at.zip(clock).map_or(Self::default(), |(at, clock)| Self { time: clock.time_of_any_unit(at), is_known: 1 })
    }
}

impl Element for Published {
    fn is_sound(&self) -> bool {
        self.time.is_finite()
    }
}

sections! {
    pub struct Trends {
        counts: Column<DecayedCounts> = Column::packed::<DecayedCounts>("trend_counts"),
        published: Column<Published> = Column::new("item_times"),
    }
}

impl Learn for Trends {
    fn applies(&self, training: &TrainingData) -> bool {
        training.interactions.log.pace.is_some()
    }

    fn memory(&self, work: &Work) -> f64 {
        work.items * 100.0
    }

    fn fit(&mut self, TrainingData { data, clock, .. }: &TrainingData, _: &Job) -> Result<()> {
        let time = |item| Published::new(data.attributes.published(item), *clock);
        let times: Vec<Published> = (0..data.attributes.rows.len() as u32).map(time).collect();
        self.published.set_all(&times[..times.iter().rposition(|time| time.is_known != 0).map_or(0, |last| last + 1)]);
        Ok(())
    }

    fn count(&mut self, interactions: &Interactions, job: &Job) -> Result<()> {
        tally(interactions.log, job).map(|trends| self.counts.set_all(&trends))
    }
}

impl Update for Trends {
    fn take_items(&mut self, source: &dyn Source, changes: &ItemChanges) -> Result<()> {
        for &item in changes.described {
            let time = Published::new(changes.attributes.published(item), changes.clock);
            if time != self.published.get(source, item)? {
                self.published.set(source, item, time)?;
            }
        }
        Ok(())
    }

    fn revise(&mut self, source: &dyn Source, revision: &Revision, job: &Job) -> Result<()> {
        let half_life = revision.after.log.pace.map_or(1.0, |pace| pace.half_life);
        let tallies = [tally(revision.before.log, job)?, tally(revision.after.log, job)?];
        decayed::revise(&mut self.counts, source, revision.items, tallies, SPEED_OF.map(|at| SPEEDS[at] * half_life))
    }

    fn recount(&mut self, source: &dyn Source, interactions: &Interactions, job: &Job) -> Result<()> {
        let mut trends = tally(interactions.log, job)?;
        let earlier = self.counts.pages(source)?.into_iter().flatten();
        trends.iter_mut().zip(earlier).for_each(|(trend, earlier)| *trend = trend.as_old_as(earlier));
        self.counts.set_all(&trends);
        Ok(())
    }
}

impl Features for Trends {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        self.counts.validate(sizes.items)?;
        self.published.validate(sizes.items)
    }

    fn features(&self, _: Context) -> Result<FeatureTable> {
        let counts = ["slow_goals", "fast_takers", "takers", "slow_takers", "slowest_takers"].map(Feature::prior);
        let youths = ["youth", "slow_youth"].map(|source| Feature::prior(source).content());
        let mut table = vec![
            (PERSONAL, Feature::prior("goals").raw(0.3)),
            (TRENDING, Feature::prior("goals").raw(1.0).monotonic()),
        ];
        table.extend(
            counts
                .into_iter()
                .chain(youths)
                .flat_map(|prior| [(PERSONAL, prior.clone()), (TRENDING, prior.monotonic())]),
        );
        table.extend(["surge", "rise", "lull"].map(|source| (PERSONAL, Feature::prior(source))));
        table.push((PERSONAL, Feature::prior("age").content()));
        Ok(table)
    }

    fn prior(&self, feature: &Feature, items: &[u32], context: Context) -> Result<Vec<f32>> {
        let (now, half_life) = context.pace.map_or((0.0, 1.0), |pace| (pace.tick(), pace.half_life));
        let published =
            self.published.map(context.source, items, |_, time| (time.is_known != 0).then_some(time.time))?;
        let since = |time: f32| (now - time).max(0.0) / half_life;
        let age = |at: usize, trend: &DecayedCounts| {
            // Of an item with no time and no events, all that is known is whether it was there at the training.
            let unknown = if context.inventory.status(items[at]) == Status::New { now } else { -1.0 };
            since(published[at].or(trend.span().map(|span| span[0])).unwrap_or(unknown))
        };
        let count = |trend: &DecayedCounts, count: usize| trend.at(count, now, SPEEDS[SPEED_OF[count]] * half_life);
        let log = |trend: &DecayedCounts, at: usize| (count(trend, at) + FLOOR).ln();
        let takers = |at: usize| context.inventory.counts[items[at] as usize].all;
        let value: &dyn Fn(usize, &DecayedCounts) -> f32 = match feature.source.as_str() {
            "goals" => &|_, trend| log(trend, GOALS),
            "slow_goals" => &|_, trend| log(trend, GOALS + 1),
            "fast_takers" => &|_, trend| log(trend, 0),
            "takers" => &|_, trend| log(trend, 1),
            "slow_takers" => &|_, trend| log(trend, 2),
            "slowest_takers" => &|_, trend| log(trend, 3),
            "surge" => &|at, trend| ((count(trend, GOALS) + 1.0) / (takers(at) + 10.0)).ln(),
            "rise" => &|_, trend| ((count(trend, 1) + 1.0) / (count(trend, 2) + 4.0)).ln(),
            "lull" => &|at, trend| trend.span().map_or(age(at, trend), |span| since(span[1])).ln_1p(),
            "age" => &|at, trend| age(at, trend).ln_1p(),
            "youth" => &|at, trend| (1.0 + age(at, trend)).recip(),
            "slow_youth" => &|at, trend| (1.0 + age(at, trend) / SPEEDS[3]).recip(),
            _ => return Err(feature.unknown()),
        };
        let mut places = 0..;
        self.counts.map(context.source, items, |_, trend| value(places.next().unwrap_or(0), &trend))
    }
}

impl Describe for Trends {}
