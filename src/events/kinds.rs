//! What each kind of event is worth: as the options say, as its name says, or as the log shows.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::log::{CLICK, Event, LIKED, Log};
use super::rows::Events;
use crate::error::{Result, excerpt, invalid, suggest};
use crate::kernels::{self, Ragged};
use crate::limits;
use crate::options::{Json, Options};

/// A kind counts against the item if one of its words starts so.
const REJECTIONS: &[&str] = &[
    "return",
    "refund",
    "cancel",
    "dislike",
    "downvote",
    "thumbsdown",
    "reject",
    "dismiss",
    "remove",
    "unlike",
    "unfavo",
    "unfollow",
    "unsubscribe",
    "hide",
    "hidden",
    "skip",
    "notinterested",
    "chargeback",
];
const LOOKALIKES: &[&str] = &["returning", "unlikely"];
/// These say what the site did, and nothing of the user.
const IMPRESSIONS: &[&str] = &["impression", "impressions", "shown", "displayed", "served"];
/// Events of each kind whose sequels are looked at.
const SAMPLE: usize = 2000;
/// Each kind starts as if this many of its events had been average.
const SHRINKAGE: f32 = 20.0;
const LIGHTEST: f32 = 0.1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Kind {
    name: String,
    /// At most 1.
    weight: f32,
    is_goal: bool,
    /// The median; `None` for a kind that no training has seen amounts of.
    usual_amount: Option<f32>,
}

impl Kind {
    /// An event's weight and flags. A negative amount is a return. The root of a logarithm, kept within a factor
    /// of two, lets no amount outweigh a history.
    fn weigh(&self, amount: f32) -> (f32, u16) {
        let size = (1.0 + amount.abs() / self.usual_amount.unwrap_or(f32::NAN)).log2().powf(0.25);
        let size = if size.is_nan() { 1.0 } else { size.clamp(0.7, 1.4) };
        let weight = size * if amount < 0.0 { -self.weight.abs() } else { self.weight };
        (weight, if self.is_goal && weight > 0.0 { Event::GOAL } else { 0 })
    }
}

/// The kinds of the events input. An event's `kind` is its place here, counted from after `CLICK`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kinds(Vec<Kind>);

impl Kinds {
    /// Takes in any new kinds, and gives the number of each of `events.kinds`.
    pub fn adopt(&mut self, events: &Events, options: &Options) -> Result<Vec<u16>> {
        let mut new: Vec<&String> = events.kinds.iter().filter(|name| self.number(name).is_none()).collect();
        if self.0.len() + new.len() > limits::KINDS {
            return Err(invalid!("the events have more than the limit of {} kinds; train again", limits::KINDS));
        }
        new.sort_unstable();
        self.0.extend(new.into_iter().map(|name| Kind {
            name: name.clone(),
            weight: given_weight(name, options).unwrap_or_else(|| weight_by_name(name)),
            is_goal: options.goal.as_ref().is_none_or(|goal| goal.contains(name)),
            usual_amount: None,
        }));
        Ok(events.kinds.iter().filter_map(|name| self.number(name)).collect())
    }

    /// Finds each kind's usual amount.
    pub fn measure(&mut self, events: &Events) {
        let given = || events.actions.iter().filter(|action| action.amount.is_normal());
        let mut amounts =
            Ragged::group(events.kinds.len(), || given().map(|action| (action.kind.into(), action.amount.abs())));
        for (name, sizes) in events.kinds.iter().zip(amounts.rows_mut()).filter(|(_, sizes)| !sizes.is_empty()) {
            let median = *sizes.select_nth_unstable_by(sizes.len() / 2, f32::total_cmp).1;
            self.0.iter_mut().filter(|kind| kind.name == *name).for_each(|kind| kind.usual_amount = Some(median));
        }
    }

    /// The weight and the flags of an event of the kind with this number.
    pub fn weigh(&self, kind: u16, amount: f32) -> (f32, u16) {
        self.0.get(usize::from(kind - CLICK - 1)).map_or((0.0, 0), |kind| kind.weigh(amount))
    }

    fn numbered(&self) -> impl Iterator<Item = (u16, &Kind)> {
        (CLICK + 1..).zip(&self.0)
    }

    pub fn number(&self, name: &str) -> Option<u16> {
        self.numbered().find(|(_, kind)| kind.name == name).map(|(number, _)| number)
    }

    /// Fails if no event can be a goal; gives a warning for each kind that the options name and no event has.
    pub fn check(&self, options: &Options) -> Result<Vec<String>> {
        let help = |name: &str| suggest(name, self.0.iter().map(|kind| kind.name.as_str()));
        let mut named = options.goal.iter().flatten();
        if let Some(goal) = named.next().filter(|_| !self.0.iter().any(|kind| kind.is_goal && kind.weight > 0.0)) {
            return Err(invalid!(
                "no event with a positive weight is of the \"goal\" \"{}\"; {}",
                excerpt(goal),
                help(goal)
            ));
        }
        let named = options.goal.iter().flatten().chain(options.kinds.iter().map(|(name, _)| name));
        let absent = named.filter(|name| self.number(name).is_none());
        Ok(absent.map(|name| format!("no event is of the kind \"{}\"; {}", excerpt(name), help(name))).collect())
    }

    /// Sets each weight that nothing has fixed by how well the kind foretells its user's later goals: the cosine of
    /// co-occurrence between the event's item and the item of such a goal, less that with any item. False if there was nothing to learn.
    pub fn learn(&mut self, log: &Log, options: &Options) -> bool {
        let is_free = |kind: &Kind| kind.weight > 0.0 && given_weight(&kind.name, options).is_none();
        if self.0.iter().filter(|kind| kind.weight > 0.0).count() < 2 || !self.0.iter().any(is_free) {
            return false;
        }
        let tallies = foretelling(log, usize::from(CLICK + 1) + self.0.len(), options.seed);
        let (sum, count) = tallies.iter().fold((0.0, 0.0), |all, tally| (all.0 + tally.0, all.1 + tally.1));
        let means: Vec<f32> = tallies[usize::from(CLICK + 1)..]
            .iter()
            .map(|tally| (tally.0 + SHRINKAGE * sum / count) / (tally.1 + SHRINKAGE))
            .collect();
        let best =
            means.iter().zip(&self.0).filter(|(_, kind)| kind.weight > 0.0).fold(0.0, |best, (mean, _)| mean.max(best));
        for (kind, mean) in self.0.iter_mut().zip(means).filter(|(kind, _)| is_free(kind) && best > 0.0) {
            kind.weight = (mean / best).max(LIGHTEST);
        }
        best > 0.0
    }

    /// `kinds` and `goal`, for the summary.
    pub fn settings(&self) -> Json {
        let goal = self.0.iter().filter(|kind| kind.is_goal && kind.weight > 0.0).map(|kind| json!(kind.name));
        let weights: Json = self.0.iter().map(|kind| (kind.name.clone(), json!(kind.weight))).collect();
        Json::from_iter([("kinds".into(), weights.into()), ("goal".into(), goal.collect())])
    }

    pub fn is_sound(&self) -> bool {
        self.0.len() <= limits::KINDS && self.0.iter().all(|kind| kind.weight.abs() <= 1.0)
    }
}

/// As a share of the largest that the options give.
fn given_weight(name: &str, options: &Options) -> Option<f32> {
    let largest = options.kinds.iter().fold(0.0, |largest, (_, weight)| weight.max(largest));
    let (_, weight) = options.kinds.iter().find(|(kind, _)| kind == name)?;
    Some((weight / if largest > 0.0 { largest } else { 1.0 }).max(-1.0))
}

fn weight_by_name(name: &str) -> f32 {
    let words: Vec<&str> = name.split(|letter: char| !letter.is_alphanumeric()).collect();
    let joined = words.concat();
    let rejects = |word: &str| {
        REJECTIONS.iter().any(|start| word.starts_with(start))
            && !LOOKALIKES.iter().any(|start| word.starts_with(start))
    };
    if words.iter().copied().chain([joined.as_str()]).any(rejects) {
        -LIKED
    } else if words.iter().any(|word| IMPRESSIONS.contains(word)) {
        0.0
    } else {
        LIKED
    }
}

/// For each kind, the sum and the number of the cosines of a sample.
fn foretelling(log: &Log, kinds: usize, seed: u64) -> Vec<(f32, f32)> {
    const LOOK_AHEAD: usize = 50;
    /// Holders of one item that are looked up among the other's.
    const LOOKUPS: usize = 200;
    let firsts = || log.timelines.pairs().filter(|(_, event)| event.is(Event::FIRST));
    let holders = Ragged::group(log.items, || firsts().map(|(actor, event)| (event.item, actor)));
    let cosine = |own: u32, items: [u32; 2]| {
        let mut rows = items.map(|item| holders.row(item as usize));
        rows.sort_by_key(|row| row.len());
        let every = rows[0].len().div_ceil(LOOKUPS).max(1);
        let shared =
            rows[0].iter().step_by(every).filter(|&actor| *actor != own && rows[1].binary_search(actor).is_ok());
        (shared.count() * every) as f32 / (rows[0].len() as f32 * rows[1].len() as f32).sqrt().max(1.0)
    };
    let (mut sizes, mut tallies, mut random) = (vec![0; kinds], vec![(0.0, 0.0); kinds], kernels::random(seed, 12));
    log.events().iter().for_each(|event| sizes[usize::from(event.kind)] += 1);
    for (timeline, actor) in log.timelines.rows().zip(0..) {
        for (at, event) in timeline.iter().enumerate().filter(|(_, event)| event.is_positive()) {
            if random.random_range(0..sizes[usize::from(event.kind)]) >= SAMPLE {
                continue;
            }
            let later = timeline[at + 1..].iter().take(LOOK_AHEAD).skip_while(|later| later.is(Event::IN_BASKET));
            let goals: Vec<&Event> = later.filter(|later| later.is(Event::GOAL) && later.item != event.item).collect();
            if !goals.is_empty() {
                let tally = &mut tallies[usize::from(event.kind)];
                let [own, any] = [
                    goals[random.random_range(0..goals.len())],
                    &log.events()[random.random_range(0..log.events().len())],
                ];
                tally.0 += cosine(actor, [event.item, own.item])
                    - if any.item == event.item { 0.0 } else { cosine(actor, [event.item, any.item]) };
                tally.1 += 1.0;
            }
        }
    }
    tallies
}
