//! Tilts a list toward the taste of the option `user`, or away from the option `unlike` and from its user's dislikes.

use super::{Addition, unit};
use crate::error::Result;
use crate::events::log::{self, Event, Stance};
use crate::ranking::explain::BASELINE;
use crate::ranking::ranker::Rankers;
use crate::ranking::scorer::Scorer;
use crate::ranking::top_k::{Domain, Ranking};
use crate::signals::Context;
use crate::signals::feature::Task;
use crate::signals::query::Query;

/// How far a taste moves the logarithms of chances.
const STRENGTH: f32 = 3.0;
/// Dislikes push this share as hard. People dislike things of the sort that they mostly like, so a hard push would hurt.
const AVERSION: f32 = 0.25;
/// The latest dislikes that count, each for this share of the one after it.
const DISLIKES: usize = 10;
const DISLIKE_DECAY: f32 = 0.7;

pub struct Tilt {
    name: &'static str,
    /// How well each item suits the taste.
    taste: Ranking,
    strength: f32,
}

/// Makes the tilts of one list. Each is `None` where there is nothing to go by.
pub struct Tilts<'a> {
    pub task: Task,
    pub rankers: &'a Rankers,
    pub context: Context<'a>,
}

impl Tilts<'_> {
    pub fn toward(&self, history: &[Event]) -> Result<Option<Tilt>> {
        self.tilt(BASELINE, history, 1.0)
    }

    pub fn unlike(&self, items: &[u32]) -> Result<Option<Tilt>> {
        self.tilt("unlike", &log::clicks(items, 0.0, true), -1.0)
    }

    /// A history of nothing but dislikes gets the list for anyone.
    pub fn away_from_dislikes(&self, history: &[Event]) -> Result<Option<Tilt>> {
        let latest = history.iter().rev().filter(|event| event.stance == Stance::Dislike).take(DISLIKES).zip(0..);
        let as_liked =
            |(event, age): (&Event, i32)| Event { weight: DISLIKE_DECAY.powi(age), ..Event::click(event.item, 0.0) };
        let likes_any = history.iter().any(|event| event.stance.is_held());
        self.tilt(BASELINE, &Vec::from_iter(latest.filter(|_| likes_any).map(as_liked)), -AVERSION)
    }

    fn tilt(&self, name: &'static str, events: &[Event], share: f32) -> Result<Option<Tilt>> {
        if events.is_empty() {
            return Ok(None);
        }
        let (ranker, query) = (self.rankers.require(Task::Taste)?, Query::new(events, self.context));
        let taste = Scorer::new(ranker, &query, &log::items(&query.events), self.context)?.scan()?;
        Ok(Some(Tilt { name, taste, strength: share * STRENGTH * unit(self.task) }))
    }
}

impl Addition for Tilt {
    fn name(&self) -> &'static str {
        self.name
    }

    fn add_to(&self, ranking: &mut Ranking, _: Context) -> Result<()> {
        ranking.add(self.strength, &self.taste);
        Ok(())
    }

    fn of(&self, item: u32, context: Context) -> Result<f32> {
        let score = self.taste.includes(item).then(|| self.taste.score(Domain::items(context, None), item));
        Ok(self.strength * score.unwrap_or(Ok(0.0))?)
    }
}
