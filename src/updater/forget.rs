//! Takes one person out of a model.

use super::{Delta, Updater};
use crate::error::Result;
use crate::events::records::SessionKey;
use crate::kernels::simd;
use crate::model::event_log::{Actor, Edits};

impl Updater<'_> {
    /// Erases the users' ids, events, attributes, vectors and weights, and takes their events out of the counts. Visits of these
    /// `sessions` that the model holds as anonymous go too.
    pub fn forget(mut self, users: &[u32], sessions: &[SessionKey]) -> Result<Delta> {
        let (source, mut gone) =
            (self.source, Edits::from_iter(users.iter().map(|&user| (Actor::User(user), Vec::new()))));
        for &session in sessions {
            gone.extend(
                self.model.log.holders(source, session, false)?.into_iter().map(|(visit, _)| (visit, Vec::new())),
            );
        }
        let edits = self.model.log.apply(source, gone)?;
        if !self.model.ledger.standing.get(source)?.needs_training {
            self.take_edits(edits, false)?;
        }
        for &user in users {
            if !simd::is_zero(self.model.user_vectors.row(source, user)?) {
                self.model.user_vectors.set_row(source, user, &[])?;
            }
            self.drop_taste(user)?;
            self.model.signals.user_attributes.set_user(source, user, None)?;
            self.model.ratings.remove_user(source, user)?;
            self.model.users.erase(source, user)?;
        }
        self.refresh_priors().map(|()| self.delta)
    }
}
