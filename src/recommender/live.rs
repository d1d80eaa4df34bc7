//! A user's history with the events that no update has taken in yet. Nothing is changed, and no thread is used.

use hashbrown::HashSet;

use super::Recommender;
use crate::error::Result;
use crate::events::actors::Actors;
use crate::events::impressions::History;
use crate::ids::Id;
use crate::model::batch::{Batch, Sorted};
use crate::model::event_log::Actor;
use crate::options::Options;

/// The number of an item, or of a user, that the model does not know.
const UNKNOWN: u32 = u32::MAX >> 1;

impl Recommender<'_> {
    /// `batch` holds the user's rows past the marks if `is_tail`, and otherwise all that the tables have.
    pub fn live_history(&self, user: Id, (mut batch, is_tail): (Batch, bool), options: &Options) -> Result<History> {
        let items = batch.items.iter().map(|(_, id)| Ok(self.model.items.find(self.source, id)?.unwrap_or(UNKNOWN)));
        batch.events.renumber_items(&items.collect::<Result<Vec<u32>>>()?);
        let (mut conventions, mut records) =
            (self.model.conventions.get(self.source)?.clone(), self.model.records_of(self.source, user)?);
        let kinds = conventions.kinds.adopt(&batch.events, options)?;
        let actors = Actors::on_this_thread(&batch.events, batch.users.len(), &kinds);
        match batch.users.find(user) {
            Some(own) if is_tail => {
                let number = |(at, id): (u32, Id)| Ok(self.model.users.find(self.source, id)?.unwrap_or(UNKNOWN - at));
                let users: Vec<u32> = batch.users.iter().map(number).collect::<Result<_>>()?;
                let (own, session_ids) = (Actor::User(users[own as usize]), batch.events.session_ids);
                let mut appended =
                    Sorted { actors, users, session_ids }.appending(&self.model.log, self.source, &HashSet::new())?;
                records = appended.remove(&own).unwrap_or(records);
            }
            Some(own) => {
                // Old rows may have been cleared from the tables, and still count.
                let read = actors.records(own as usize);
                let present: HashSet<_> = read.rows.iter().map(|row| row.identity()).collect();
                records.rows.retain(|row| !present.contains(&row.identity()));
                records.append(read);
                records.arrange();
            }
            None => {}
        }
        records.rows.retain(|row| row.item != UNKNOWN);

        Ok(conventions.history(&records))
    }
}
