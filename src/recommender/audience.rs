//! The users who are most likely to take up an item.

use std::sync::Arc;

use super::Recommender;
use super::list::{List, Listed};
use crate::error::Result;
use crate::events::log::Event;
use crate::ids::Id;
use crate::kernels::Ragged;
use crate::model::event_log::Actor;
use crate::model::user_blocks::Histories;
use crate::options::lists::ListOptions;
use crate::ranking::audience::{ProfileBlock, Profiles};
use crate::ranking::rules::repeats::{Repeats, hides};
use crate::ranking::top_k::Ranking;

impl Recommender<'_> {
    pub fn audience(&self, item: Id, options: &ListOptions) -> Result<List> {
        self.require_users()?;
        let Some(item) = self.model.item(self.source, item)? else { return Ok(List::empty()) };
        let (profiles, context) = (self.profiles()?, self.context()?);
        let audience = self.model.rankers.get(self.source)?.require_audience()?;
        let repeats = self.repeats(&options.repeats)?;
        let mut scores = audience.scores(item, repeats != Repeats::Hidden, profiles, context)?;
        let histories = self.histories()?.iter().flat_map(|block| block.timelines.rows());
        for (score, history) in scores.iter_mut().zip(histories) {
            let events = || history.iter().filter(|event| event.item == item);
            if events().any(|event| hides(&repeats, event))
                || repeats == Repeats::Only && events().all(|event| !event.stance.is_held())
            {
                *score = f32::NEG_INFINITY;
            }
        }
        let mut ranking = Ranking::of(scores);
        self.filter(&self.model.users, options)?.apply(&mut ranking);
        Ok(List::Others(Listed::Users, ranking))
    }

    fn histories(&self) -> Result<&[Arc<Histories>]> {
        let (log, conventions) = (&self.model.log, self.model.conventions.get(self.source)?);
        if self.model.histories.is_blank() {
            // The count may be forged, but an event takes a byte at least.
            let events =
                log.size(self.source)?.events.min(log.of_users(self.source)?.iter().map(|row| row.len()).sum());
            let bytes = 4 * size_of::<Event>() * events + 400 * self.model.users.len();
            crate::memory::require(bytes, "finding an audience", "allow more, or train on fewer users")?;
        }
        self.model.histories.get(self.model.users.len(), |users| {
            let (first, mut timelines, mut are_ahead) = (users.start, Ragged::default(), false);
            for user in users {
                self.source.check_now_and_then(user as usize)?;
                let records = log.records(self.source, Actor::User(user))?;
                are_ahead |= conventions.clock.is_some_and(|clock| records.times().any(|at| clock.is_ahead(at)));
                timelines.push(conventions.own_timeline(&records));
            }
            let profiles = Arc::new(ProfileBlock::new(first, timelines.rows(), self.context()?)?);
            Ok(Histories { timelines, profiles, are_ahead })
        })
    }

    fn profiles(&self) -> Result<&Profiles> {
        if let Some(profiles) = self.model.profiles.get() {
            return Ok(profiles);
        }
        let blocks = self.histories()?.iter().map(|block| block.profiles.clone()).collect();
        let profiles = Profiles::new(blocks, self.context()?.inventory.len());
        // Made outside the lock, which a fork could otherwise find held.
        Ok(self.model.profiles.get_or_init(|| profiles))
    }
}
