//! A log in the shapes that learning needs: streams, histories and counts.

use bytemuck::{Pod, Zeroable};
use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::log::{self, CLICK, Event, LUKEWARM, Log, Stance};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Ragged, Sparse};

/// The share of the events that count as recent.
const RECENT_SHARE: f64 = 0.2;

/// How many histories hold an item at all, with a goal event, and with a recent event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Counts {
    pub all: f32,
    pub liked: f32,
    pub recent: f32,
}

#[derive(Default)]
pub struct Activity {
    /// Items in the order opened: a row for each session of clicks, and one for each timeline's events. Where there
    /// are only ratings, each user's liked items.
    pub streams: Ragged<u32>,
    /// The timeline that each stream belongs to.
    pub owners: Vec<u32>,
    /// Each timeline's items with their weights, oldest first and each once.
    pub histories: Sparse,
    /// How many of the timelines are users'.
    pub users: usize,
    pub counts: Vec<Counts>,
}

/// All that one timeline says about one item.
#[derive(Clone, Copy)]
pub struct Interest {
    pub item: u32,
    /// The stance that prevails, and the weight of the weightiest event that has it.
    pub stance: Stance,
    pub weight: f32,
    /// Those of all its events together.
    pub flags: u8,
    /// That of the latest event.
    pub time: f32,
    /// The steps that have come since then.
    pub age: u32,
}

/// A timeline's items, latest first. `places` is scratch.
pub fn interests(timeline: &[Event], places: &mut HashMap<u32, usize>) -> Vec<Interest> {
    let mut all: Vec<Interest> = Vec::with_capacity(timeline.len());
    // Clearing costs as much as the table is large, so one long timeline must not leave it so.
    places.clear();
    places.shrink_to(4 * timeline.len() + 64);
    for (step, age) in log::steps(timeline).rev().zip(0..) {
        for &Event { item, time, weight, stance, flags, .. } in step {
            let place = *places.entry(item).or_insert_with(|| {
                all.push(Interest { item, stance, weight, flags, time, age });
                all.len() - 1
            });
            let interest = &mut all[place];
            (interest.stance, interest.weight) = (interest.stance.max(stance), interest.weight.max(weight));
            interest.flags |= flags;
            if interest.stance == Stance::Lukewarm {
                (interest.weight, interest.flags) = (LUKEWARM, interest.flags & !Event::GOAL);
            }
        }
    }
    all
}

impl Activity {
    pub fn new(log: &Log, job: &Job) -> Result<Self> {
        Self::with_recent_from(recent_from(log), log, job)
    }

    pub fn with_recent_from(recent_from: f32, log: &Log, job: &Job) -> Result<Self> {
        let mut places = HashMap::new();
        let mut activity = Self { users: log.users, counts: vec![Counts::default(); log.items], ..Self::default() };
        for (timeline, actor) in log.timelines.rows().zip(0..) {
            job.check()?;
            let interests = interests(timeline, &mut places);
            let held = || interests.iter().rev().filter(|interest| interest.stance.is_held());
            for interest in held() {
                let counts = &mut activity.counts[interest.item as usize];
                counts.all += 1.0;
                counts.liked += f32::from(interest.flags & Event::GOAL != 0);
                counts.recent += f32::from(interest.time > recent_from);
            }
            activity.histories.push(held().map(|interest| Entry::new(interest.item, interest.weight)));
            // Only an item that comes again can repeat a step.
            let mut steps = (interests.len() < timeline.len()).then(HashSet::new);
            for clicks in log::visits(timeline).filter(|visit| visit[0].kind == CLICK) {
                activity.add_stream(actor, clicks.iter(), &mut steps);
            }
            let others = timeline.iter().filter(|event| log.streams_ratings || event.kind > CLICK);
            activity.add_stream(actor, others, &mut steps);
        }
        Ok(activity)
    }

    /// A person's step from one item to another counts once. Where it is among their `steps` so far, the stream breaks.
    fn add_stream<'a>(
        &mut self,
        owner: u32,
        events: impl Iterator<Item = &'a Event>,
        steps: &mut Option<HashSet<[u32; 2]>>,
    ) {
        // A view, a cart and a purchase of one item are one place in the stream.
        let mut last = None;
        let is_new = |event: &&Event| last.replace(event.item) != Some(event.item) || event.kind == CLICK;
        let items = Vec::from_iter(events.filter(|event| event.is_interest()).filter(is_new).map(|event| event.item));
        let pieces = items.chunk_by(|&from, &to| steps.as_mut().is_none_or(|steps| steps.insert([from, to])));
        for piece in pieces.filter(|piece| piece.len() > 1 || items.len() == 1) {
            self.streams.push(piece.iter().copied());
            self.owners.push(owner);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.histories.values().is_empty()
    }

    pub fn items_with_events(&self) -> usize {
        self.counts.iter().filter(|counts| counts.all > 0.0).count()
    }

    /// The user whose stream this is, if it has one.
    pub fn user_of(&self, stream: usize) -> Option<u32> {
        self.owners.get(stream).copied().filter(|&owner| (owner as usize) < self.users)
    }
}

/// The time after which an event is recent, from a sample; infinite if there is no clock.
pub fn recent_from(log: &Log) -> f32 {
    const SAMPLE: usize = 10_000;
    let sample = log.events().iter().step_by(log.events().len().div_ceil(SAMPLE).max(1));
    let mut times: Vec<f32> = sample.filter(|_| log.pace.is_some()).map(|event| event.time).collect();
    times.sort_unstable_by(f32::total_cmp);
    times.get((times.len() as f64 * (1.0 - RECENT_SHARE)) as usize).copied().unwrap_or(f32::INFINITY)
}
