//! The `repeats` signal: the chance that someone comes back to an item that they have had.

use bytemuck::{Pod, Zeroable};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::feature::{Feature, FeatureTable, Form, RECOMMEND_AGAIN, REPEATS};
use super::query::Window;
use super::{Context, Describe, FeatureValues, Features, Inquiry, Interactions, Learn, Revision, Sizes, Update};
use crate::error::Result;
use crate::events::log::{self, Event, Log, Stance};
use crate::job::Job;
use crate::kernels::Entry;
use crate::memory::Work;
use crate::sections::{Blob, Column, Element, Source, Varints, sections};

/// An item's rate starts as if this many average people had had it.
const SHRINKAGE: f32 = 10.0;
/// What an occasion counts for beside the one after it, in a short memory and in a long one.
const DECAYS: [f32; 2] = [0.7, 0.95];

/// Some events, and those of them that a goal event with the same item follows.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
struct Returns {
    events: u32,
    followed: u32,
}

impl Element for Returns {}

impl Returns {
    fn revised(self, before: Self, after: Self) -> Self {
        Self {
            events: self.events.saturating_add(after.events).saturating_sub(before.events),
            followed: self.followed.saturating_add(after.followed).saturating_sub(before.followed),
        }
    }

    fn rate(self, overall: f32) -> f32 {
        (self.followed as f32 + SHRINKAGE * overall) / (self.events as f32 + SHRINKAGE)
    }

    /// By item, and by kind.
    fn of(log: &Log, job: &Job) -> Result<[Vec<Self>; 2]> {
        let kinds = log.events().iter().map(|event| usize::from(event.kind) + 1).max().unwrap_or(0);
        let (mut by_item, mut by_kind) = (vec![Self::default(); log.items], vec![Self::default(); kinds]);
        // The last timeline in which each item had a goal event, which is met first, going backward.
        let mut goals = vec![usize::MAX; log.items];
        for (actor, timeline) in log.timelines.rows().enumerate() {
            job.check()?;
            for step in log::steps(timeline).rev() {
                for event in step.iter().filter(|event| event.is_interest()) {
                    for returns in [&mut by_item[event.item as usize], &mut by_kind[usize::from(event.kind)]] {
                        returns.events += 1;
                        returns.followed += u32::from(goals[event.item as usize] == actor);
                    }
                }
                step.iter().filter(|event| event.is(Event::GOAL)).for_each(|event| goals[event.item as usize] = actor);
            }
        }
        Ok([by_item, by_kind])
    }
}

sections! {
    pub struct RepeatSignal {
        by_item: Column<Returns> = Column::packed::<Varints>("item_repeats"),
        by_kind: Blob<Vec<Returns>> = Blob::new("kind_repeats"),
    }
}

impl RepeatSignal {
    fn overall_rate(&self, source: &dyn Source) -> Result<f32> {
        let (by_kind, sum) = (self.by_kind.get(source)?, |sum: f64, count: u32| sum + f64::from(count));
        let followed = by_kind.iter().map(|returns| returns.followed).fold(0.0, sum);
        Ok((followed / by_kind.iter().map(|returns| returns.events).fold(0.0, sum).max(1.0)) as f32)
    }
}

/// One person's dealings with one item. An occasion is a visit or, within the only visit, a step.
#[derive(Clone, Copy, Default)]
struct Habit {
    item: u32,
    occasions: f32,
    /// Occasions that have come since the latest and since the first with this item.
    since: [f32; 2],
    /// The times of those two.
    times: [f32; 2],
    /// The share of the occasions that had it, with each of `DECAYS`.
    shares: [f32; 2],
    /// Of the latest event.
    weight: f32,
    kind: u16,
    stance: Stance,
    /// How often anyone comes back to the item, and after an event of that kind.
    rates: [f32; 2],
}

fn habits(events: &[Event]) -> Vec<Habit> {
    let mut occasions: Vec<&[Event]> = log::visits(events).collect();
    if let [only] = occasions[..] {
        occasions = log::steps(only).collect();
    }
    let (mut places, mut habits) = (HashMap::with_capacity(events.len()), Vec::<Habit>::new());
    let (mut worths, mut totals) = ([1.0; 2], [0.0; 2]);
    for (occasion, since) in occasions.iter().rev().zip((0..).map(|since: u32| since as f32)) {
        for &Event { item, time, weight, kind, stance, .. } in occasion.iter().rev() {
            let place = *places.entry(item).or_insert_with(|| {
                habits.push(Habit {
                    item,
                    since: [since; 2],
                    times: [time; 2],
                    weight,
                    kind,
                    stance,
                    ..Habit::default()
                });
                habits.len() - 1
            });
            let habit = &mut habits[place];
            if stance.is_held() && (habit.occasions == 0.0 || habit.since[1] < since) {
                (habit.occasions, habit.since[1], habit.times[1]) = (habit.occasions + 1.0, since, time);
                habit.shares = [0, 1].map(|at| habit.shares[at] + worths[at]);
            }
        }
        (totals, worths) = ([0, 1].map(|at| totals[at] + worths[at]), [0, 1].map(|at| worths[at] * DECAYS[at]));
    }
    // One occasion more keeps a lone one from looking like a certainty.
    habits.iter_mut().for_each(|habit| habit.shares = [0, 1].map(|at| habit.shares[at] / (totals[at] + 1.0)));
    habits
}

impl Learn for RepeatSignal {
    fn memory(&self, work: &Work) -> f64 {
        work.items * 24.0
    }

    fn count(&mut self, interactions: &Interactions, job: &Job) -> Result<()> {
        let [by_item, by_kind] = Returns::of(interactions.log, job)?;
        self.by_item.set_all(&by_item);
        self.by_kind.set(by_kind);
        Ok(())
    }
}

impl Update for RepeatSignal {
    fn revise(&mut self, source: &dyn Source, revision: &Revision, job: &Job) -> Result<()> {
        let (before, after) = (Returns::of(revision.before.log, job)?, Returns::of(revision.after.log, job)?);
        self.by_item.prepare_for(source, revision.items.len())?;
        for (&item, (&before, &after)) in revision.items.iter().zip(before[0].iter().zip(&after[0])) {
            if before != after {
                self.by_item.set(source, item, self.by_item.get(source, item)?.revised(before, after))?;
            }
        }
        let own = self.by_kind.get(source)?;
        let revised = |kind: usize| {
            let [own, before, after] =
                [own, &before[1], &after[1]].map(|all| all.get(kind).copied().unwrap_or_default());
            own.revised(before, after)
        };
        let by_kind = (0..own.len().max(after[1].len())).map(revised).collect();
        self.by_kind.keep(source, by_kind)
    }
}

impl Features for RepeatSignal {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        self.by_item.validate(sizes.items)
    }

    fn features(&self, context: Context) -> Result<FeatureTable> {
        let (sparse, pool) =
            (|source| Feature::sparse(source, Window::All), |source| Feature::pool(source, Window::All));
        // Where nobody repeats anything, what the user has had starts far down.
        let odds = 2.0 * (self.overall_rate(context.source)? + 1e-3).ln() + 2.0;
        let weights = [("had", odds), ("lately", 3.0), ("often", 3.0), ("rejected", -10.0)];
        let mut table = Vec::from(weights.map(|(source, weight)| (REPEATS, sparse(source).raw(weight))));
        table.extend(["item_rate", "kind_rate", "nearness"].map(|source| (REPEATS, sparse(source))));
        table.extend(["occasions", "share", "weight"].map(|source| (REPEATS, pool(source))));
        if context.pace.is_some() {
            table.extend([(RECOMMEND_AGAIN, sparse("freshness")), (RECOMMEND_AGAIN, pool("overdue"))]);
        }
        Ok(table)
    }

    fn feature_values<'a>(&'a self, features: &[&Feature], asked: &mut Inquiry<'a>) -> Result<Vec<FeatureValues<'a>>> {
        let Inquiry { query, context, .. } = *asked;
        if features.is_empty() {
            return Ok(Vec::new());
        }
        let (source, mut habits) = (context.source, habits(&query.events));
        let (overall, by_kind) = (self.overall_rate(source)?, self.by_kind.get(source)?);
        for habit in &mut habits {
            let of_kind = by_kind.get(usize::from(habit.kind)).copied().unwrap_or_default();
            habit.rates = [self.by_item.get(source, habit.item)?, of_kind].map(|returns| returns.rate(overall));
        }
        let (now, half_life) = context.pace.map_or((0.0, 1.0), |pace| (pace.now, pace.half_life));
        let absence = |habit: &Habit| (now - habit.times[0]).max(0.0);
        let values_of = |feature: &&Feature| {
            let value: &dyn Fn(&Habit) -> f32 = match (feature.source.as_str(), feature.form) {
                (_, Form::Prior | Form::Dense) => return Err(feature.unknown()),
                ("had", _) => &|_| 1.0,
                ("lately", _) => &|habit| habit.shares[0],
                ("often", _) => &|habit| habit.shares[1],
                ("rejected", _) => &|habit| f32::from(habit.stance.is_rejection()),
                ("item_rate", _) => &|habit| habit.rates[0],
                ("kind_rate", _) => &|habit| habit.rates[1],
                ("nearness", _) => &|habit| (1.0 + habit.since[0]).recip(),
                ("occasions", _) => &|habit| habit.occasions.ln_1p(),
                ("share", _) => &|habit| habit.occasions / (habit.since[1] + 2.0),
                ("weight", _) => &|habit| habit.weight,
                ("freshness", _) => &|habit| half_life / (half_life + absence(habit)),
                // The time since the latest occasion, in units of the usual time between two.
                ("overdue", _) => &|habit| match habit.times[0] - habit.times[1] {
                    span if span > 0.0 => (absence(habit) * (habit.occasions - 1.0) / span).min(100.0).ln_1p(),
                    _ => 0.0,
                },
                _ => return Err(feature.unknown()),
            };
            Ok(FeatureValues::Sparse(habits.iter().map(|habit| Entry::new(habit.item, value(habit))).collect()))
        };
        features.iter().map(values_of).collect()
    }

    fn causes(&self, _: &Feature, past: &[u32], item: u32, _: Context) -> Result<Vec<f32>> {
        Ok(past.iter().map(|&past| f32::from(past == item)).collect())
    }
}

impl Describe for RepeatSignal {}
