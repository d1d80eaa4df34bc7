//! Versions of one model share the pages that they have loaded.

use super::Model;
use super::user_blocks::Tastes;
use crate::error::Result;
use crate::events::conventions::Conventions;
use crate::events::log::Pace;
use crate::sections::{Change, Section, Sections, Source};

impl Model {
    /// Shares with a model that has just been opened what an `earlier` version of it has loaded. `changes` says how
    /// each section differs. `stale_priors` are the items whose priors differ, or `None` if any may.
    pub fn inherit(
        &mut self,
        earlier: &Self,
        source: &dyn Source,
        changes: impl Fn(&str) -> Change,
        stale_priors: Option<&[u32]>,
    ) -> Result<()> {
        for (section, old) in self.sections_mut().into_iter().zip(earlier.sections()) {
            // What differs from its stored form was converted as it opened.
            if let (Change::Pages(changed), true) = (changes(section.name()), old.change().is_none()) {
                section.inherit(old, &changed);
            }
        }
        let tick = |conventions: &Conventions| conventions.pace().map(Pace::tick);
        let has_stood_still = earlier.conventions.loaded().map(tick) == Some(tick(self.conventions.get(source)?));
        self.rankers.unshare(|rankers| rankers.passed_on(stale_priors.filter(|_| has_stood_still)));
        let now = self.conventions.get(source)?;
        if stale_priors.is_some() && earlier.conventions.loaded().is_some_and(|then| then.read_as(now)) {
            self.inherit_users(earlier, changes, has_stood_still);
        }
        Ok(())
    }

    fn inherit_users(&mut self, earlier: &Self, changes: impl Fn(&str) -> Change, has_stood_still: bool) {
        let Some(mut changed) = self.log.changed_users(&changes) else { return };
        changed.push(earlier.users.len()..self.users.len());
        if has_stood_still {
            self.histories = earlier.histories.passed_on(&changed, |block| !block.are_ahead);
        }
        // A page holds one item's vector.
        if let Change::Pages(items) = changes(self.signals.vectors.inputs.vectors.name()) {
            let is_current = |block: &Tastes| items.iter().all(|item| block.items.binary_search(item).is_err());
            self.all_tastes = earlier.all_tastes.passed_on(&changed, is_current);
        }
    }

    /// Gives a writer's copy the vocabulary and the encoder of a `loaded` model of the same version. No update changes
    /// them, and loading them would take most of a small one's time.
    pub fn share_vocabulary(&mut self, loaded: &Self) {
        let constant =
            [loaded.words.sections(), loaded.signals.words.constant_sections(), vec![&loaded.encoder]].concat();
        for section in self.sections_mut() {
            let same = constant.iter().find(|other| other.name() == section.name());
            same.into_iter().for_each(|&other| section.inherit(other, &[]));
        }
    }
}
