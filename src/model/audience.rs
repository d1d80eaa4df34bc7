//! The users who are most likely to take up an item.

use super::Model;
use super::answer::{filter, lacks_ranker};
use super::list::{List, Subject};
use crate::data::ids::Id;
use crate::data::log::Event;
use crate::error::Result;
use crate::kernels::Ragged;
use crate::options::lists::{ListOptions, Repeats};
use crate::ranking::audience::Profiles;
use crate::ranking::top_k::Ranking;
use crate::sections::Source;
use crate::signals::feature::Task;

impl Model {
    pub fn audience(&self, source: &dyn Source, item: Id, options: &ListOptions) -> Result<List> {
        self.require_format_2(source, "recsys_audience")?;
        self.require_users()?;
        let Some(item) = self.item(source, item)? else { return Ok(List::empty()) };
        let ((profiles, histories), context) = (self.profiles(source)?, self.context(source)?);
        let audience = self.rankers.get(source)?.audience.as_ref().ok_or_else(|| lacks_ranker(Task::Audience))?;
        let mut scores = audience.scores(item, options.repeats != Repeats::Hidden, profiles, context)?;
        let hides = self.hides(source, &options.repeats)?;
        for (score, history) in scores.iter_mut().zip(histories.rows()) {
            let events = || history.iter().filter(|event| event.item == item);
            if events().any(&hides) || options.repeats == Repeats::Only && events().all(|event| event.weight <= 0.0) {
                *score = f32::NEG_INFINITY;
            }
        }
        let mut ranking = Ranking::of(scores);
        filter(source, &self.users, options)?.apply(&mut ranking);
        Ok(List::Others(Subject::Users, ranking))
    }

    /// With the histories that they were made from.
    fn profiles(&self, source: &dyn Source) -> Result<&(Profiles, Ragged<Event>)> {
        if let Some(profiles) = self.profiles.get() {
            return Ok(profiles);
        }
        // The count may be forged, but an event takes a byte at least.
        let events = self.log.size(source)?.events.min(self.log.of_users(source)?.iter().map(|row| row.len()).sum());
        let bytes = 3 * size_of::<Event>() * events + 400 * self.users.len();
        crate::memory::require(bytes, "finding an audience", "allow more, or train on fewer users")?;
        let (mut profiles, mut histories, context) = (Profiles::default(), Ragged::default(), self.context(source)?);
        for user in 0..self.users.len() {
            source.check_now_and_then(user)?;
            histories.push(self.history_at(source, user as u32)?);
            profiles.push(histories.row(user), context)?;
        }
        // Made outside the lock, which a fork could otherwise find held.
        Ok(self.profiles.get_or_init(|| (profiles, histories)))
    }
}
