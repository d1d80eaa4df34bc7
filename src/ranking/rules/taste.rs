//! The option `user`: tilts a list toward someone's taste.

use crate::error::Result;
use crate::events::log::{self, Event};
use crate::ranking::ranker::Ranker;
use crate::ranking::scorer::Scorer;
use crate::ranking::top_k::Ranking;
use crate::signals::Context;
use crate::signals::feature::{SEARCH, SIMILAR, Task};
use crate::signals::query::Query;

/// How far a taste moves scores that are logarithms of chances, and scores that are cosines.
const STRENGTH: f32 = 3.0;
const STRENGTH_ON_COSINES: f32 = 0.25;

pub struct Tilt {
    query: Query,
    strength: f32,
}

impl Tilt {
    pub fn toward(history: &[Event], task: Task, context: Context) -> Self {
        let strength = if task.is_in(SIMILAR | SEARCH) { STRENGTH_ON_COSINES } else { STRENGTH };
        Self { query: Query::new(history, context), strength }
    }

    /// `ranker` is that of [`Task::Taste`].
    pub fn apply(&self, ranking: &mut Ranking, ranker: &Ranker, context: Context) -> Result<()> {
        let own = log::items(&self.query.events);
        Scorer::new(ranker, &self.query, &own, context)?.scan().map(|taste| ranking.add(self.strength, &taste))
    }
}
