//! Chooses what is kept from the signals, so that the rankers can learn from events that the features have not seen.
//!
//! Where time matters, the past must foretell the future, at several cuts. Elsewhere a few events of many people are
//! held out, which leaves the signals nearly as they will be.

use rand::seq::IndexedRandom;

use crate::events::log::{self, Event, Log, RATING};
use crate::kernels::{self, Random, mix, shuffle_steadily};

/// Cuts fall in this share of the events, the latest.
const LATEST_SHARE: f32 = 1.0 / 3.0;
/// A cut foretells this many of the log's half-lives, and no more than this share of its span.
const HALF_LIVES_AHEAD: f32 = 2.0;
const LONGEST_HORIZON: f32 = 1.0 / 16.0;
/// Each cut goes through the log once. These bound the events that all go through, and the number of cuts.
const EVENT_BUDGET: usize = 5_000_000;
const EVENTS_PER_CUT: usize = 100;
const CUTS: [usize; 2] = [3, 200];
/// Time matters if this share of the latest events are by users who were there before, or if the half-life is below
/// this share of the span.
const RETURNING_SHARE: f32 = 1.0 / 3.0;
const QUICK_CHANGE: f32 = 1.0 / 200.0;

/// Without cuts: the share of the events that one fold holds out, the number that all do, and the number of folds.
const HELD_SHARE: f32 = 0.07;
const MOST_HELD: usize = 32_000;
const MOST_FOLDS: usize = 6;
/// Of one person: the share of the likes, and the most likes or steps.
const LIKES_HELD_ONE_IN: usize = 8;
const MOST_LIKES: usize = 8;
const LONGEST_TAIL: usize = 5;

pub enum Fold {
    /// The signals see the log up to `cut`. What follows is to be foretold, as far as `until`.
    Future { cut: f32, until: f32 },
    /// The places in the log of the events that are held out, in order.
    Sample(Vec<usize>),
}

impl Fold {
    pub fn visible(&self, log: &Log) -> Log {
        match self {
            Self::Future { cut, .. } => log.until(*cut),
            Self::Sample(_) => without(log, std::slice::from_ref(self)),
        }
    }

    /// For each event, whether it is to be foretold.
    pub fn targets(&self, log: &Log) -> Vec<bool> {
        match self {
            Self::Future { cut, until } => {
                log.events().iter().map(|event| event.time > *cut && event.time <= *until).collect()
            }
            Self::Sample(places) => {
                let mut targets = vec![false; log.events().len()];
                places.iter().for_each(|&place| targets[place] = true);
                targets
            }
        }
    }
}

/// The log without anything that one of the folds holds out.
pub fn without(log: &Log, folds: &[Fold]) -> Log {
    let mut is_held = vec![false; log.events().len()];
    for fold in folds {
        match fold {
            // Cuts are in order.
            Fold::Future { cut, .. } => return log.until(*cut),
            Fold::Sample(places) => places.iter().for_each(|&place| is_held[place] = true),
        }
    }
    log.filtered(|place, _| !is_held[place])
}

pub fn choose(log: &Log, seed: u64) -> Vec<Fold> {
    cuts(log).unwrap_or_else(|| samples(log, seed))
}

/// How far ahead of a cut the log is foretold, on the model's clock.
pub fn horizon(half_life: f32) -> f32 {
    (HALF_LIVES_AHEAD * half_life).min(LONGEST_HORIZON)
}

/// Up to `count` of these sorted times, evenly spaced in events, so that few fall in quiet hours. All are before `end`.
pub fn evenly_spaced<T: Copy + PartialOrd>(times: &[T], count: usize, end: T) -> Vec<T> {
    let mut cuts = Vec::from_iter((0..count).map(|at| times[at * times.len() / count]).filter(|&cut| cut < end));
    cuts.dedup();
    cuts
}

/// `None` if time does not matter.
fn cuts(log: &Log) -> Option<Vec<Fold>> {
    let (pace, mut times): (_, Vec<f32>) = (log.pace?, log.events().iter().map(|event| event.time).collect());
    // A log without users needs fewer held-out events, which leaves the signals more of it to see.
    let most = if log.users == 0 { CUTS[0] * MOST_HELD / 2 } else { usize::MAX };
    let first = times.len().checked_sub(((times.len() as f32 * LATEST_SHARE) as usize).clamp(1, most))?;
    times.select_nth_unstable_by(first, f32::total_cmp);
    let (latest, horizon) = (&mut times[first..], horizon(pace.half_life));
    latest.sort_unstable_by(f32::total_cmp);
    // More cuts than this would foretell the same events again and again.
    let apart = (2.0 * (pace.now - latest[0]) / horizon) as usize;
    let count = (EVENT_BUDGET / (log.events().len() + log.impressions.values().len() / 2))
        .min(apart)
        .min(latest.len() / EVENTS_PER_CUT)
        .clamp(CUTS[0], CUTS[1]);
    let cuts = evenly_spaced(latest, count, pace.now);
    let (mut returning, mut all) = (0, 0);
    for timeline in log.timelines.rows().take(log.users).filter(|timeline| !timeline.is_empty()) {
        for event in timeline {
            let last_cut = cuts[..cuts.partition_point(|&cut| cut < event.time)].last();
            if let Some(&cut) = last_cut.filter(|&cut| event.time <= cut + horizon) {
                (returning, all) = (returning + usize::from(timeline[0].time <= cut), all + 1);
            }
        }
    }
    let is_of_ratings = log.events().iter().all(|event| event.kind == RATING);
    let matters = returning as f32 >= RETURNING_SHARE * all as f32 || pace.half_life <= QUICK_CHANGE && !is_of_ratings;
    (matters && !cuts.is_empty()).then(|| cuts.iter().map(|&cut| Fold::Future { cut, until: cut + horizon }).collect())
}

fn samples(log: &Log, seed: u64) -> Vec<Fold> {
    let starts = log.timelines.rows().scan(0, |next, timeline| Some(std::mem::replace(next, *next + timeline.len())));
    let mut deck: Vec<(usize, usize)> =
        starts.enumerate().filter(|&(actor, _)| log.timelines.row(actor).len() > 1).collect();
    let (quota, mut folds) = (((log.events().len() as f32 * HELD_SHARE) as usize).clamp(1, MOST_HELD), Vec::new());
    for fold in 0..(MOST_HELD / quota).min(MOST_FOLDS) {
        let seed = mix(!seed ^ mix(fold as u64));
        let (mut places, mut again) = (Vec::new(), Vec::new());
        shuffle_steadily(&mut deck, seed, |&(actor, _)| actor as u64);
        while places.len() < quota
            && let Some((actor, start)) = deck.pop()
        {
            let (timeline, random) = (log.timelines.row(actor), &mut kernels::random(seed, actor as u64));
            places.extend(held_out(timeline, actor < log.users, random).into_iter().map(|at| start + at));
            // Only ratings are drawn by chance, and so give another fold something new.
            again.extend(timeline.iter().all(|event| event.kind == RATING).then_some((actor, start)));
        }
        deck.append(&mut again);
        places.sort_unstable();
        folds.extend((!places.is_empty()).then_some(Fold::Sample(places)));
    }
    folds
}

/// The places to hold out of one timeline. Of ratings these are random likes, since the order of rating says little.
/// Of other events they are the last, since a gap in a visit would make a step that no one took.
fn held_out(timeline: &[Event], is_user: bool, random: &mut Random) -> Vec<usize> {
    let (ratings, others): (Vec<usize>, Vec<usize>) = (0..timeline.len()).partition(|&at| timeline[at].kind == RATING);
    let likes: Vec<usize> = ratings.into_iter().filter(|&at| timeline[at].is(Event::GOAL)).collect();
    let count = likes.len().div_ceil(LIKES_HELD_ONE_IN).min(MOST_LIKES).min(timeline.len() - 1);
    let mut visits = log::visits(timeline).filter(|visit| visit[0].kind != RATING);
    let tail = match (visits.next_back(), visits.next()) {
        (None, _) => 0,
        (Some(only), None) if is_user => {
            let steps = log::steps(only).count().div_ceil(3).min(LONGEST_TAIL);
            log::steps(only).rev().take(steps).map(<[_]>::len).sum()
        }
        (Some(last), _) => last.len(),
    };
    likes.sample(random, count).chain(&others[others.len() - tail..]).copied().collect()
}
