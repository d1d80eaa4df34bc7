//! Tilts a list toward the taste of the option `user`, or away from what its user dislikes.

use crate::error::Result;
use crate::events::log::{self, Event, Stance};
use crate::ranking::ranker::Ranker;
use crate::ranking::scorer::Scorer;
use crate::ranking::top_k::Ranking;
use crate::signals::Context;
use crate::signals::feature::{SEARCH, SIMILAR, Task};
use crate::signals::query::Query;

/// How far a taste moves scores that are logarithms of chances, and scores that are cosines.
const STRENGTH: f32 = 3.0;
const STRENGTH_ON_COSINES: f32 = 0.25;
/// Dislikes push this share as hard. People dislike things of the sort that they mostly like, so a hard push would hurt.
const AVERSION: f32 = 0.25;
/// The latest dislikes that count, each for this share of the one after it.
const DISLIKES: usize = 10;
const DISLIKE_DECAY: f32 = 0.7;

pub struct Tilt {
    query: Query,
    pub strength: f32,
}

impl Tilt {
    pub fn toward(history: &[Event], task: Task, context: Context) -> Self {
        let strength = if task.is_in(SIMILAR | SEARCH) { STRENGTH_ON_COSINES } else { STRENGTH };
        Self { query: Query::new(history, context), strength }
    }

    /// `None` if the history holds no dislike, or nothing else.
    pub fn away(history: &[Event], task: Task, context: Context) -> Option<Self> {
        let latest = history.iter().rev().filter(|event| event.stance == Stance::Dislike).take(DISLIKES).zip(0..);
        let as_liked =
            |(event, age): (&Event, i32)| Event { weight: DISLIKE_DECAY.powi(age), ..Event::click(event.item, 0.0) };
        let disliked = Vec::from_iter(latest.map(as_liked));
        let applies = !disliked.is_empty() && history.iter().any(|event| event.stance.is_held());
        applies
            .then(|| Self::toward(&disliked, task, context))
            .map(|tilt| Self { strength: -AVERSION * tilt.strength, ..tilt })
    }

    /// What it adds to the scores, over its `strength`. `ranker` is that of [`Task::Taste`].
    pub fn scan(&self, ranker: &Ranker, context: Context) -> Result<Ranking> {
        Scorer::new(ranker, &self.query, &log::items(&self.query.events), context)?.scan()
    }
}
