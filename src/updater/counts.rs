//! Brings the inventory and the signals that count events up to date.

use super::Updater;
use crate::error::Result;
use crate::events::activity::Activity;
use crate::events::change::LogChange;
use crate::events::conventions::Conventions;
use crate::events::records::Records;
use crate::events::sample;
use crate::model::event_log::{Actor, Edit};
use crate::model::ledger::Listing;
use crate::signals::deletion::Deletion;
use crate::signals::inventory::{Norms, Status, Stock};
use crate::signals::{Interactions, Revision};

impl Updater<'_> {
    /// Adds some edits to all that can be added to. `conventions` are those before and after them.
    pub(super) fn revise(&mut self, edits: &[Edit], conventions: [&Conventions; 2]) -> Result<()> {
        let were_left_out: Vec<bool> =
            edits.iter().map(|edit| self.model.log.bring_in(self.source, edit.actor)).collect::<Result<_>>()?;
        let counted =
            |edit: usize, at| if at == 0 && were_left_out[edit] { Records::default() } else { edits[edit].records(at) };
        let log = |at: usize| {
            conventions[at].log_of(edits.len(), |edit| (counted(edit, at), edits[edit].actor.visit()), self.job)
        };
        let change = LogChange::new([log(0)?, log(1)?], conventions[1].recent_from, self.job)?;
        let inventory = &mut self.model.signals.inventory;
        inventory.prepare_for(self.source, change.items.len())?;
        let holders = change.items.iter().map(|&item| Ok(inventory.stock(self.source, item)?.counts.all));
        let deletions = Deletion::all(&change, &holders.collect::<Result<Vec<f32>>>()?);
        for (item, revised) in change.counts() {
            let mut stock = inventory.stock(self.source, item)?;
            stock.counts = revised(stock.counts);
            inventory.set_stock(self.source, item, stock)?;
        }
        for signal in self.model.signals.among_mut(&self.model.facts.get(self.source)?.signals) {
            signal.revise(self.source, &Revision::new(&change, self.options.seed), self.job)?;
            for deletion in &deletions {
                self.job.check()?;
                signal.withdraw(self.source, deletion)?;
            }
        }
        self.delta.stale_priors.extend(change.items);
        Ok(())
    }

    /// Decides anew whether the items that a write has touched may be listed, and how they are ranked.
    pub(super) fn refresh_priors(&mut self) -> Result<()> {
        self.delta.stale_priors.sort_unstable();
        self.delta.stale_priors.dedup();
        let all = Vec::from_iter(0..if self.delta.all_priors_stale { self.model.items.len() as u32 } else { 0 });
        let items = if self.delta.all_priors_stale { &all } else { &self.delta.stale_priors };
        let (listing, norms) = (
            self.model.ledger.standing.get(self.source)?.listing,
            *self.model.signals.inventory.norms.get(self.source)?,
        );
        let rows = match listing {
            Listing::Documents => &self.model.ledger.documents,
            Listing::Vectors => &self.model.ledger.vectors,
            Listing::Events => &self.model.ledger.attributes,
        };
        for (item, has_row) in rows.map(self.source, items, |item, fingerprint| (item, fingerprint != 0))? {
            let has_row =
                has_row || listing == Listing::Events && self.model.ledger.embeddings.get(self.source, item)? != 0;
            let stock = self.model.signals.inventory.stock(self.source, item)?;
            let status = status(stock, has_row, listing, norms);
            if status != stock.status() {
                self.model.signals.inventory.set_stock(self.source, item, stock.with_status(status))?;
                self.model.signals.vectors.inputs.vectors.touch(self.source, item)?;
            }
        }
        self.model.forget_derived();
        Ok(())
    }

    /// Counts every signal from the whole log again, and sets the clock by it. Where the training saw no events, it
    /// also chooses the conventions. Gives the actors that are pending.
    pub(super) fn recount(&mut self, conventions: &mut Conventions, learns_conventions: bool) -> Result<Vec<Actor>> {
        let (mut actors, items) = (self.model.log.actors(self.source, self.model.users.len())?, self.model.items.len());
        conventions.follow(&actors);
        let sample = sample::size(items, self.options.effort);
        let log = if learns_conventions {
            conventions.fit(&mut actors, items, sample, self.job)?
        } else {
            conventions.sample(&mut actors, items, sample, self.job)?;
            conventions.log(&actors, items, self.job)?
        };
        self.model.log.set_left_out(&actors);
        let activity = Activity::with_recent_from(conventions.recent_from, &log, self.job)?;
        let (interactions, used) = (
            Interactions { log: &log, activity: &activity, seed: self.options.seed },
            self.model.facts.get(self.source)?.signals.clone(),
        );
        self.model
            .signals
            .among_mut(&used)
            .into_iter()
            .try_for_each(|signal| signal.recount(self.source, &interactions, self.job))?;
        self.model.signals.inventory.prepare_for(self.source, items)?;
        for (item, &counts) in (0..).zip(&activity.counts) {
            let mut stock = self.model.signals.inventory.stock(self.source, item)?;
            stock.counts = counts;
            self.model.signals.inventory.set_stock(self.source, item, stock)?;
        }
        self.delta.all_priors_stale = true;
        if learns_conventions {
            self.model.conventions.set(conventions.clone());
            self.model.signals.inventory.set_norms(Norms::new(&activity.counts));
            self.model.fix_rankers(self.source, &used)?;
        }
        Ok(Actor::those(&actors, |records| conventions.is_pending(records)))
    }
}

/// `has_row` is whether the input that lists items holds this one.
fn status(stock: Stock, has_row: bool, listing: Listing, norms: Norms) -> Status {
    let by_events = listing == Listing::Events && stock.counts.all > 0.0;
    match (stock.status(), stock.origin()) {
        // A deleted document comes back only by returning to its table.
        (Status::Deleted, _) if listing == Listing::Events => Status::Deleted,
        (now, _) if !has_row && !by_events && (now == Status::Unlisted || listing == Listing::Events) => {
            Status::Unlisted
        }
        _ if !has_row && !by_events => Status::Deleted,
        (_, Status::Warm) => Status::Warm,
        _ if stock.counts.all >= norms.warm_from || !has_row => Status::Warm,
        (_, Status::Cold) => Status::Cold,
        _ => Status::New,
    }
}
