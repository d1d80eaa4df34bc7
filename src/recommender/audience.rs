//! The users who are most likely to take up an item.

use super::Recommender;
use super::list::{List, Listed};
use crate::error::Result;
use crate::events::log::Event;
use crate::ids::Id;
use crate::kernels::Ragged;
use crate::options::lists::ListOptions;
use crate::ranking::audience::Profiles;
use crate::ranking::rules::repeats::{Repeats, hides};
use crate::ranking::top_k::Ranking;

impl Recommender<'_> {
    pub fn audience(&self, item: Id, options: &ListOptions) -> Result<List> {
        self.require_users()?;
        let Some(item) = self.model.item(self.source, item)? else { return Ok(List::empty()) };
        let ((profiles, histories), context) = (self.profiles()?, self.context()?);
        let audience = self.model.rankers.get(self.source)?.require_audience()?;
        let repeats = self.repeats(&options.repeats)?;
        let mut scores = audience.scores(item, repeats != Repeats::Hidden, profiles, context)?;

        for (score, history) in scores.iter_mut().zip(histories.rows()) {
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

    /// With the histories that they were made from.
    fn profiles(&self) -> Result<&(Profiles, Ragged<Event>)> {
        if let Some(profiles) = self.model.profiles.get() {
            return Ok(profiles);
        }
        // The count may be forged, but an event takes a byte at least.
        let events = self
            .model
            .log
            .size(self.source)?
            .events
            .min(self.model.log.of_users(self.source)?.iter().map(|row| row.len()).sum());
        let bytes = 3 * size_of::<Event>() * events + 400 * self.model.users.len();
        crate::memory::require(bytes, "finding an audience", "allow more, or train on fewer users")?;
        let (mut profiles, mut histories, context) = (Profiles::default(), Ragged::default(), self.context()?);
        for user in 0..self.model.users.len() {
            self.source.check_now_and_then(user)?;
            histories.push(self.model.timeline(self.source, user as u32)?);
            profiles.push(histories.row(user), context)?;
        }
        // Made outside the lock, which a fork could otherwise find held.
        Ok(self.model.profiles.get_or_init(|| (profiles, histories)))
    }
}
