//! The goals that each exposed user reached before and after their exposure, and what those were worth.

use rayon::prelude::*;

use super::Evidence;
use super::design::Design;
use super::exposures::Exposure;
use crate::error::{Result, excerpt, invalid};
use crate::events::actors::Actors;
use crate::events::conventions::Conventions;
use crate::events::kinds::Kinds;
use crate::events::log::{CLICK, Event};
use crate::events::records::{Record, Records};
use crate::events::rows::Events;
use crate::events::scale::Scale;
use crate::job::Job;
use crate::options::Options;
use crate::options::kinds::Role;

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub goals: f64,
    pub revenue: f64,
}

pub struct Outcome {
    pub arm: usize,
    pub before: Totals,
    pub after: Totals,
}

pub fn of_exposed(evidence: &Evidence, design: &Design, job: &Job) -> Result<Vec<Outcome>> {
    let (events, options) = (&evidence.events, &design.options);
    // Nothing that a training learns has a part in this, so a retraining changes no result. With no clock, every time
    // is believed: a rush of orders at one moment is just what an experiment may cause.
    let scale = Scale::new(events.rating_rows().values(), options.liked_above);
    let mut conventions = Conventions { scale, ..Conventions::default() };
    let actors = Actors::new(events, evidence.users, &conventions.kinds.adopt(events, options)?, job)?;
    let goal = goal(&conventions.kinds, options)?;
    let exposed = evidence.exposures.among(&times_of_goals(events, goal.as_deref()), events.dialect.unit)?;
    let worth = Worth::new(evidence, design.value.as_deref())?;
    let counter = Counter { conventions, are_of_events: goal.is_some(), worth };
    let outcome = |(user, Exposure { arm, at }): (usize, Exposure)| {
        job.check()?;
        let mut records = if user < evidence.users { actors.records(user) } else { Records::default() };
        // Rows then go by their times alone, even where sessions overlap.
        records.rows.iter_mut().for_each(|row| row.session = 0);
        let after = counter.totals(&records, at);
        // The past is read as it stood then, since the arm may be why an earlier order was returned.
        records.rows.retain(|row| row.at < at);
        Ok(Outcome { arm, before: counter.totals(&records, f64::NEG_INFINITY), after })
    };
    exposed.into_par_iter().map(outcome).collect()
}

/// The kinds that are goals. `None` if the `events` input has none to offer, and clicks and liked ratings serve.
fn goal(kinds: &Kinds, options: &Options) -> Result<Option<Vec<String>>> {
    let of_interest = kinds.0.iter().filter(|kind| kind.role == Role::Interest);
    let of_interest: Vec<String> = of_interest.map(|kind| kind.name.clone()).collect();
    let Some(goal) = &options.goal else {
        if of_interest.len() > 1 {
            return Err(invalid!(
                "the events are of several kinds ({}); say which count, as in {{\"goal\": [\"purchase\"]}}",
                of_interest.iter().map(|name| excerpt(name)).collect::<Vec<_>>().join(", ")
            ));
        }
        return Ok((!of_interest.is_empty()).then_some(of_interest));
    };
    match (goal.iter().find(|name| kinds.number(name).is_some()), kinds.misspelt(goal)) {
        _ if goal.iter().any(|name| of_interest.contains(name)) => Ok(Some(goal.clone())),
        (Some(name), _) => Err(invalid!(
            "the \"goal\" \"{}\" is not a kind of interest; give it that role in the option \"kinds\"",
            excerpt(name)
        )),
        (_, Some(name)) => Err(invalid!("in the option \"goal\", {}", kinds.absent(name))),
        // Nobody has reached it yet.
        _ => Ok(Some(goal.clone())),
    }
}

fn times_of_goals(events: &Events, goal: Option<&[String]>) -> Vec<f64> {
    let Some(goal) = goal else { return events.times().map(|(_, at)| at).collect() };
    let is_goal: Vec<bool> = events.kinds.iter().map(|name| goal.contains(name)).collect();
    events.actions.iter().filter(|action| is_goal[usize::from(action.kind)]).map(|action| action.at).collect()
}

enum Worth {
    /// Each item's. An event's amount is the quantity.
    Prices(Vec<f64>),
    /// An event's amount is the money itself.
    Amounts,
}

impl Worth {
    fn new(evidence: &Evidence, name: Option<&str>) -> Result<Self> {
        match name {
            None => Ok(Self::Prices(Vec::new())),
            Some("amount") if evidence.events.actions.iter().any(|action| !action.amount.is_nan()) => Ok(Self::Amounts),
            Some(name) => evidence.attributes.prices(name).map(Self::Prices),
        }
    }

    fn of(&self, row: &Record) -> f64 {
        let amount = Some(f64::from(row.amount)).filter(|amount| row.kind > CLICK && !amount.is_nan());
        match self {
            Self::Prices(prices) => prices.get(row.item as usize).map_or(0.0, |price| price * amount.unwrap_or(1.0)),
            Self::Amounts => amount.unwrap_or(0.0),
        }
    }
}

struct Counter {
    conventions: Conventions,
    are_of_events: bool,
    worth: Worth,
}

impl Counter {
    /// Of the goals from that time on that nothing has undone. A row with no time takes that of the row before it.
    fn totals(&self, records: &Records, from: f64) -> Totals {
        let (mut totals, mut at) = (Totals::default(), f64::NEG_INFINITY);
        if records.rows.iter().all(|row| row.at < from) {
            return totals;
        }
        for (row, event) in self.conventions.in_order(records).iter().zip(self.conventions.own_timeline(records)) {
            at = if row.at.is_nan() { at } else { row.at };
            if at >= from && event.is(Event::GOAL) && self.are_of_events == (row.kind > CLICK) {
                totals = Totals { goals: totals.goals + 1.0, revenue: totals.revenue + self.worth.of(row) };
            }
        }
        totals
    }
}
