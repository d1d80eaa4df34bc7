//! Takes in new, changed and deleted events.

use hashbrown::HashSet;

use super::{Changes, Updater};
use crate::error::Result;
use crate::events::actors::Actors;
use crate::events::change::REFIT_ONE_IN;
use crate::events::conventions::Conventions;
use crate::events::records::Records;
use crate::events::scale::Scale;
use crate::ids::{Id, Ids};
use crate::kernels::{Entry, Sparse};
use crate::model::batch::{Batch, Sorted, keyed};
use crate::model::event_log::{Actor, Edit};
use crate::sections::{IdMap, Source};

impl Updater<'_> {
    /// Enters a batch's new items, users and kinds.
    pub(super) fn sort(&mut self, mut batch: Batch) -> Result<Sorted> {
        batch.events.renumber_items(&enter(&mut self.model.items, self.source, &batch.items)?);
        let users = enter(&mut self.model.users, self.source, &batch.users)?;
        let mut conventions = self.model.conventions.get(self.source)?.clone();
        conventions.dialect.clone_from(&batch.events.dialect);
        let kinds = conventions.kinds.adopt(&batch.events, self.options)?;
        self.model.conventions.keep(self.source, conventions)?;
        let actors = Actors::new(&batch.events, users.len(), &kinds, self.job)?;
        Ok(Sorted { actors, users, session_ids: batch.events.session_ids })
    }

    /// `read` holds all rows of the named actors, or of all; `tail` holds the rows past the marks.
    pub(super) fn edit_log(
        &mut self,
        read: Option<&Sorted>,
        tail: Option<&Sorted>,
        changes: &Changes,
    ) -> Result<Vec<Edit>> {
        let (log, source, mut edits, mut done) = (&mut self.model.log, self.source, Vec::new(), HashSet::new());
        if let Some(read) = read {
            let named = changes.named.users.iter().filter_map(|(_, id)| self.model.users.find(source, id).transpose());
            let mut expected: Vec<Actor> = named.map(|user| user.map(Actor::User)).collect::<Result<_>>()?;
            expected.extend(changes.is_full.then(|| log.everyone()).into_iter().flatten());
            for (session, _) in keyed(&changes.named.sessions) {
                expected.extend(log.holders(source, session, false)?.into_iter().map(|(visit, _)| visit));
            }
            let mut replaced;
            (replaced, done) = read.replacing(log, source, changes.marks.is_none())?;
            replaced.extend(expected.into_iter().filter(|&actor| done.insert(actor)).map(|gone| (gone, Vec::new())));
            edits = log.apply(source, replaced)?;
        }
        if let Some(tail) = tail {
            let appended = tail.appending(log, source, &done)?.into_iter();
            edits.extend(log.apply(source, appended.map(|(actor, records)| (actor, records.pack())).collect())?);
        }
        Ok(edits)
    }

    /// Brings all else into line with edits that the log has had. With `refits`, nothing is left to wait.
    pub(super) fn take_edits(&mut self, mut edits: Vec<Edit>, refits: bool) -> Result<()> {
        let (source, changed) = (self.source, edits.iter().map(Edit::size).sum::<usize>());
        let (mut standing, size) = (self.model.ledger.standing.get(source)?.clone(), self.model.log.size(source)?);
        if edits.is_empty() && !(refits && standing.unfitted_events > 0) {
            return Ok(());
        }
        self.model.ledger.drift.get_mut(source)?.changed_events += changed as f64;
        standing.unfitted_events = standing.unfitted_events.saturating_add(changed);
        let before = self.model.conventions.get(source)?.clone();
        let (mut now, rated) = (before.clone(), changed_ratings(&edits, before.scale));
        for user in edits.iter().filter_map(|edit| edit.actor.user()) {
            self.drop_taste(user)?;
            self.delta.users.push(user);
        }
        self.add_unchanged(&mut edits, &standing.pending)?;
        now.advance(edits.iter().map(|edit| edit.records(1)), self.model.log.visits() as usize);

        let are_due = |fitted: usize| {
            refits && size.ratings > 0
                || size.ratings != fitted && size.ratings.abs_diff(fitted) > fitted / REFIT_ONE_IN
        };
        if standing.fitted_ratings.is_some_and(are_due) {
            standing.fitted_ratings = Some(size.ratings);
            now.scale = self.fit_first_ratings()?;
        } else {
            self.model.ratings.revise(source, &self.model.signals, &rated, self.job)?;
        }
        let is_outdated = standing.unfitted_events > size.events / REFIT_ONE_IN || now.scale != before.scale;
        if refits || is_outdated || self.clock_falls_back(&edits, &now)? {
            standing.unfitted_events = 0;
            standing.pending = self.recount(&mut now, standing.learns_conventions)?;
        } else {
            standing.pending =
                edits.iter().filter(|edit| now.is_pending(&edit.records(1))).map(|edit| edit.actor).collect();
            edits.retain(|edit| edit.before != edit.after || now.clock != before.clock);
            self.revise(&edits, [&before, &now])?;
        }
        self.model.conventions.keep(source, now)?;
        self.model.ledger.standing.keep(source, standing)
    }

    /// Whether the edits have broken the quorum that took "now" across a gap. Only the whole log can tell.
    fn clock_falls_back(&self, edits: &[Edit], conventions: &Conventions) -> Result<bool> {
        let is_in_quorum = |edit: &Edit, at| conventions.is_in_quorum(&edit.records(at));
        if !edits.iter().any(|edit| is_in_quorum(edit, 0) && !is_in_quorum(edit, 1)) {
            return Ok(false);
        }
        let mut followed = conventions.clone();
        followed.follow(&self.model.log.actors(self.source, self.model.users.len())?);
        Ok(followed.pace().map(|pace| pace.now) != conventions.pace().map(|pace| pace.now))
    }

    /// Adds an edit that changes nothing for each of these actors that has none.
    fn add_unchanged(&self, edits: &mut Vec<Edit>, actors: &[Actor]) -> Result<()> {
        let edited: HashSet<Actor> = edits.iter().map(|edit| edit.actor).collect();
        for &actor in actors.iter().filter(|&actor| !edited.contains(actor)) {
            let packed = self.model.log.packed(self.source, actor)?;
            edits.push(Edit { actor, before: packed.into(), after: packed.into() });
        }
        Ok(())
    }

    /// A user who has no stored taste gets one from their history when it is needed.
    pub(super) fn drop_taste(&mut self, user: u32) -> Result<()> {
        let is_stored = !self.model.tastes.row(self.source, user)?.is_empty();
        if is_stored { self.model.tastes.set_row(self.source, user, &[]) } else { Ok(()) }
    }

    /// For a model whose training saw no ratings.  Gives their scale.
    fn fit_first_ratings(&mut self) -> Result<Scale> {
        let ratings = self.stored_ratings()?;
        let scale = Scale::new(ratings.values(), self.options.liked_above);
        let ratings = scale.read_all(ratings);
        if ratings.values().is_empty() {
            self.model.ratings.clear();
        } else {
            self.model.ratings.fit(ratings, &self.model.signals, self.source, self.options, self.job)?;
        }
        Ok(scale)
    }

    /// Each user's ratings, as the log has them.
    pub(super) fn stored_ratings(&self) -> Result<Sparse> {
        let mut users = self.model.log.of_users(self.source)?;
        users.resize(self.model.users.len(), &[]);
        Ok(users.into_iter().map(|packed| Records::unpack(packed).ratings()).collect())
    }
}

/// The number of each id. New ones are entered in the order of their ids, so that the order of a basket's rows has
/// no part in it.
fn enter(map: &mut IdMap, source: &dyn Source, ids: &Ids) -> Result<Vec<u32>> {
    let (mut numbers, mut new) = (vec![0; ids.len()], Vec::<(u32, Id)>::new());
    map.prepare_for(source, ids.len())?;
    for (own, id) in ids.iter() {
        source.check_now_and_then(own as usize)?;
        map.find(source, id)?.map_or_else(|| new.push((own, id)), |number| numbers[own as usize] = number);
    }
    new.sort_by(|a, b| a.1.order(b.1));
    for (count, (own, id)) in new.into_iter().enumerate() {
        source.check_now_and_then(count)?;
        numbers[own as usize] = map.number(source, id)?;
    }
    Ok(numbers)
}

/// The users whose ratings have changed, with those before and after.
fn changed_ratings(edits: &[Edit], scale: Scale) -> Vec<(u32, [Vec<Entry>; 2])> {
    let read = |records: Records| records.ratings().into_iter().filter_map(|rating| scale.read_entry(rating)).collect();
    let ratings = edits.iter().filter_map(|edit| Some((edit.actor.user()?, edit.unpack().map(read))));
    ratings.filter(|(_, [before, after])| before != after).collect()
}
