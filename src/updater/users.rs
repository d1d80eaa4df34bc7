//! Takes in users' new, changed and deleted attributes.

use hashbrown::HashSet;

use super::{Changes, Updater};
use crate::data::attributes::UserAttributes;
use crate::error::Result;

impl Updater<'_> {
    /// Gives the users for whom that has changed anything.
    pub(super) fn take_user_attributes(&mut self, changes: &Changes) -> Result<Vec<u32>> {
        let (source, users, signal) = (self.source, &mut self.model.users, &mut self.model.signals.user_attributes);
        let (UserAttributes { users: read, attributes }, mut changed) = (&changes.user_attributes, Vec::new());
        if !signal.is_used() {
            return Ok(changed);
        }
        let mut found = HashSet::new();
        users.prepare_for(source, read.len())?;
        for (row, id) in read.iter() {
            source.check_now_and_then(row as usize)?;
            let user = users.number(source, id)?;
            found.insert(user);
            changed.extend(signal.set_user(source, user, Some((attributes, row)))?.then_some(user));
        }
        let named = changes.described_users.iter().filter_map(|(_, id)| users.find(source, id).transpose());
        let expected: Vec<u32> =
            if changes.is_full { (0..users.len() as u32).collect() } else { named.collect::<Result<_>>()? };
        for user in expected.into_iter().filter(|user| !found.contains(user)) {
            changed.extend(signal.set_user(source, user, None)?.then_some(user));
        }
        Ok(changed)
    }
}
