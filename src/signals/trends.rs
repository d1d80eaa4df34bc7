//! The `trends` signal: an item's age, and its events counted with several half-lives.
//!
//! The values are logarithms, so the ranker's weights can make any ratio of two speeds, and multiply it with
//! another signal. The trees cannot subtract, and are given such ratios ready made.

use bytemuck::{Pod, Zeroable};

use super::feature::{Feature, FeatureTable, PERSONAL, TRENDING};
use super::inventory::Status;
use super::{Context, Describe, Features, Interactions, ItemChanges, Learn, Revision, Sizes, TrainingData, Update};
use crate::error::Result;
use crate::events::clock::Clock;
use crate::events::log::{Event, Log};
use crate::job::Job;
use crate::memory::Work;
use crate::sections::{Column, Element, Packing, Put, Source, Take, sections};

/// Half-lives, as multiples of the log's own.
const SPEEDS: [f32; 4] = [0.25, 1.0, 4.0, 16.0];
/// Added to a decayed count before its logarithm is taken.
const FLOOR: f32 = 0.1;

/// The speed of each of a trend's counts: people by when they took the item up, and then by their latest goal event
/// with it.
const SPEED_OF: [usize; 6] = [0, 1, 2, 3, 1, 2];
const GOALS: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Trend {
    /// As of the latest event. They are float64, so that taking an event out again leaves no trace.
    counts: [f64; 6],
    /// The times of the first and the latest event, if there are `events`.
    span: [f32; 2],
    events: u64,
}

impl Trend {
    fn span(&self) -> Option<[f32; 2]> {
        (self.events > 0).then_some(self.span)
    }

    /// One count as of a later time.
    fn at(&self, count: usize, time: f32, half_life: f32) -> f64 {
        self.counts[count] * share(self.span[1], time, SPEEDS[SPEED_OF[count]] * half_life)
    }

    /// With some events, `before`, replaced by others. The span shrinks only at a recount.
    fn revised(&self, before: &Self, after: &Self, half_life: f32) -> Self {
        let events = (self.events.saturating_add(after.events)).saturating_sub(before.events);
        let kept = self.span().filter(|_| self.events > before.events);
        let spans = kept.into_iter().chain(after.span());
        let Some(span) = spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]) else { return Self::default() };
        let count = |count: usize| {
            let [own, before, after] = [self, before, after].map(|trend| trend.at(count, span[1], half_life));
            kept.map_or(0.0, |_| own - before).max(0.0) + after
        };
        Self { counts: std::array::from_fn(count), span, events }
    }
}

impl Element for Trend {
    fn is_sound(&self) -> bool {
        self.counts.iter().all(|count| (0.0..1e30).contains(count)) && self.span.iter().all(|time| time.is_finite())
    }
}

/// The number of events and, unless that is zero, the span and the upper six bytes of each count. Those keep ten digits.
impl Packing<Trend> for Trend {
    fn put(trends: &[Trend], bytes: &mut Vec<u8>) {
        for Trend { counts, span, events } in trends {
            bytes.whole(*events);
            if *events > 0 {
                bytes.extend(bytemuck::bytes_of(span));
                counts.iter().for_each(|count| bytes.extend(&count.to_le_bytes()[2..]));
            }
        }
    }

    fn take(bytes: &mut &[u8], count: usize, trends: &mut Vec<Trend>) -> Option<()> {
        for _ in 0..count {
            let mut trend = Trend { events: bytes.whole()?, ..Trend::default() };
            if trend.events > 0 {
                trend.span = bytemuck::cast(bytes.array::<8>()?);
                for count in &mut trend.counts {
                    let [a, b, c, d, e, f] = bytes.array()?;
                    *count = f64::from_le_bytes([0, 0, a, b, c, d, e, f]);
                }
            }
            trends.push(trend);
        }
        Some(())
    }
}

/// What is left at one time of an event at another.
fn share(then: f32, now: f32, half_life: f32) -> f64 {
    ((f64::from(then) - f64::from(now)).min(0.0) / f64::from(half_life)).exp2()
}

/// Each item's trend.
fn tally(log: &Log, job: &Job) -> Result<Vec<Trend>> {
    let Some(pace) = log.pace else { return Ok(Vec::new()) };
    let mut trends = vec![Trend::default(); log.items];
    for &Event { item, time, .. } in log.events() {
        let trend = &mut trends[item as usize];
        trend.span = trend.span().map_or([time; 2], |[first, last]| [first.min(time), last.max(time)]);
        trend.events += 1;
    }
    // The last timeline in which each item has had a goal event.
    let mut goals = vec![usize::MAX; log.items];
    for (actor, timeline) in log.timelines.rows().enumerate() {
        job.check()?;
        for event in timeline.iter().rev() {
            let Trend { counts, span, .. } = &mut trends[event.item as usize];
            // Each speed is four times the next, so a share is the fourth power of the next one's.
            let mut shares = [share(event.time, span[1], SPEEDS[3] * pace.half_life); 4];
            (0..3).rev().for_each(|at| shares[at] = (shares[at + 1] * shares[at + 1]).powi(2));
            let is_goal = event.is(Event::GOAL) && std::mem::replace(&mut goals[event.item as usize], actor) != actor;
            let counted = if event.is(Event::FIRST) { 0 } else { GOALS }..if is_goal { counts.len() } else { GOALS };
            counted.for_each(|count| counts[count] += shares[SPEED_OF[count]]);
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
        counts: Column<Trend> = Column::packed::<Trend>("trend_counts"),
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
        let changes = tally(revision.before.log, job)?.into_iter().zip(tally(revision.after.log, job)?);
        let changes: Vec<_> =
            revision.items.iter().zip(changes).filter(|(_, (before, after))| before != after).collect();

        self.counts.prepare_for(source, changes.len())?;
        for (&item, (before, after)) in changes {
            let own = self.counts.get(source, item)?;

            self.counts.set(source, item, own.revised(&before, &after, half_life))?;
        }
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
        let age = |at: usize, trend: &Trend| {
            // Of an item with no time and no events, all that is known is whether it was there at the training.
            let unknown = if context.inventory.status(items[at]) == Status::New { now } else { -1.0 };
            since(published[at].or(trend.span().map(|span| span[0])).unwrap_or(unknown))
        };
        let count = |trend: &Trend, count: usize| {
            trend.counts[count] as f32 * (-since(trend.span[1]) / SPEEDS[SPEED_OF[count]]).exp2()
        };
        let log = |trend: &Trend, at: usize| (count(trend, at) + FLOOR).ln();
        let takers = |at: usize| context.inventory.counts[items[at] as usize].all;
        let value: &dyn Fn(usize, &Trend) -> f32 = match feature.source.as_str() {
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
