//! What is known of the person whom a list is for.

use super::Recommender;
use crate::data::attributes::{Attribute, Attributes};
use crate::error::Result;
use crate::events::impressions::History;
use crate::events::log;
use crate::ids::Id;
use crate::options::lists::ListOptions;
use crate::signals::query::Person;

/// What the tables say of a user now. `None` leaves it to the model.
pub trait News {
    fn history(&self, _user: Id) -> Result<Option<History>> {
        Ok(None)
    }

    /// In row 0. A forgotten user has none, unless they have started afresh, and so `has_events`.
    fn attributes(&self, _user: Id, _has_events: bool) -> Result<Option<Attributes>> {
        Ok(None)
    }
}

/// For a list that is not live.
pub struct NoNews;

impl News for NoNews {}

impl Recommender<'_> {
    pub(super) fn person(
        &self,
        user: Option<Id>,
        own: &History,
        options: &ListOptions,
        news: &dyn News,
    ) -> Result<Person> {
        let (signal, mut person) = (&self.model.signals.user_attributes, Person::default());
        for (name, spellings) in &options.profile {
            signal.require(self.source, name)?;
            let values = spellings.iter().filter_map(|value| Attribute::read((name, 0), value));
            person.stated.extend(values.map(|value| (name.clone(), value)));
        }
        if let Some(user) = user.filter(|_| signal.is_used()) {
            person.number = self.model.users.find(self.source, user)?;
            person.items = log::items(own.events.iter().filter(|event| event.stance.is_held())).len();
            person.current = news.attributes(user, !own.events.is_empty())?;
        }
        Ok(person)
    }
}
