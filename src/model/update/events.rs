//! Takes in new, changed and deleted events.

use hashbrown::HashSet;

use super::batch::{Batch, Sorted, keyed};
use super::{Changes, Taken};
use crate::data::activity::Activity;
use crate::data::actors::Actors;
use crate::data::conventions::Conventions;
use crate::data::ids::{Id, Ids};
use crate::data::scale::Scale;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Sparse};
use crate::model::Model;
use crate::model::event_log::{Actor, Edit};
use crate::options::Options;
use crate::sections::{IdMap, Source};
use crate::signals::Usage;

/// Where one event in this many has changed, counting all again is quicker than adding the change on.
const MANY_ONE_IN: usize = 4;
/// A small update may make one pass over a log of this many events, where a deletion calls for that.
const SHORT_LOG: usize = 1_000_000;
/// On a site of no more items and events than these, even a small update has the time for the factorised signals.
const TINY_SITE: [usize; 2] = [500, 10_000];
/// Where the training saw none, settings are chosen anew from this many events or ratings, and then at each doubling.
const FEW: usize = 2000;

fn is_unsettled(when_settled: Option<usize>, now: usize) -> bool {
    when_settled.is_some_and(|then| now <= FEW || now / 2 >= then)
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

impl Model {
    /// Enters a batch's new items, users and kinds.
    pub(super) fn sort(
        &mut self,
        source: &dyn Source,
        mut batch: Batch,
        options: &Options,
        job: &Job,
    ) -> Result<Sorted> {
        batch.events.renumber_items(&enter(&mut self.items, source, &batch.items)?);
        let (users, mut conventions) =
            (enter(&mut self.users, source, &batch.users)?, self.conventions.get(source)?.clone());
        let actors = Actors::new(&batch.events, users.len(), &conventions.kinds.adopt(&batch.events, options)?, job)?;
        self.conventions.keep(source, conventions)?;
        Ok(Sorted { actors, users, session_ids: batch.events.session_ids })
    }

    /// `read` holds all rows of the named actors, or of all; `tail` holds the rows past the marks.
    pub(super) fn take_batches(
        &mut self,
        source: &dyn Source,
        (read, tail): (Option<Sorted>, Option<Sorted>),
        changes: &Changes,
        options: &Options,
        taken: &mut Taken,
        job: &Job,
    ) -> Result<()> {
        let named = changes.named.users.iter().filter_map(|(_, id)| self.users.find(source, id).transpose());
        let named: Vec<u32> = named.collect::<Result<_>>()?;
        if self.is_of_format_1(source)? {
            let named = (!changes.is_full).then_some(&named[..]);
            return read
                .iter()
                .try_for_each(|read| self.take_events_in_format_1(source, read, named, options, taken, job));
        }
        let (mut edits, mut done) = (Vec::new(), HashSet::new());
        if let Some(read) = &read {
            let mut expected: Vec<Actor> = named.into_iter().map(Actor::User).collect();
            expected.extend(changes.is_full.then(|| self.log.everyone()).into_iter().flatten());
            for (session, _) in keyed(&changes.named.sessions) {
                expected.extend(self.log.holders(source, session, false)?.into_iter().map(|(visit, _)| visit));
            }
            let mut replaced;
            (replaced, done) = read.replacing(&self.log, source, changes.marks.is_none())?;
            replaced.extend(expected.into_iter().filter(|&actor| done.insert(actor)).map(|gone| (gone, Vec::new())));
            edits = self.log.apply(source, replaced)?;
        }
        if let Some(tail) = tail {
            let appended = tail.appending(&self.log, source, &done)?.into_iter();
            edits.extend(self.log.apply(source, appended.map(|(actor, records)| (actor, records.pack())).collect())?);
        }
        self.take_edits(source, &edits, read.map(|read| read.actors).filter(|_| changes.is_full), options, taken, job)
    }

    /// Brings all else into line with edits that the log has had. A full update gives `everyone`, as it read them.
    pub(in crate::model) fn take_edits(
        &mut self,
        source: &dyn Source,
        edits: &[Edit],
        everyone: Option<Actors>,
        options: &Options,
        taken: &mut Taken,
        job: &Job,
    ) -> Result<()> {
        let (mut standing, size) = (self.ledger.standing.get(source)?.clone(), self.log.size(source)?);
        if edits.is_empty() && (standing.behind.is_empty() || !taken.is_full) {
            return Ok(());
        }
        let (changed, before) = (edits.iter().map(Edit::size).sum::<usize>(), self.conventions.get(source)?.clone());
        self.ledger.drift.get_mut(source)?.changed_events += changed as f64;
        let rated = changed_ratings(edits);
        let mut now = before.clone();
        now.advance(edits.iter().map(|edit| edit.records(1)), self.log.visits() as usize);
        let first_ratings = (!rated.is_empty() && is_unsettled(standing.ratings_when_settled, size.ratings))
            .then(|| self.stored_ratings(source))
            .transpose()?;
        if let Some(ratings) = &first_ratings {
            let values = ratings.values().iter().map(|rating| rating.value).collect();
            now.liked_above = Scale::new(values, options.liked_above).liked_above;
            standing.ratings_when_settled = Some(size.ratings);
        }
        // A stray time that is no longer one changes timelines that no edit has touched.
        let advanced = now.pace().map(|pace| pace.now);
        everyone.into_iter().for_each(|everyone| now.follow(&everyone));
        let settles = is_unsettled(standing.events_when_settled, size.events);
        let starts_over = settles
            || changed > size.events / MANY_ONE_IN
            || now.liked_above != before.liked_above
            || now.pace().map(|pace| pace.now) != advanced;

        let mut needs_a_pass = size.events <= SHORT_LOG && loses_the_latest(edits, &now);
        if starts_over {
            standing.behind = self.used_signals(source)?;
        } else if !edits.is_empty() {
            for (name, is_factorised) in self.revise(source, edits, [&before, &now], options.seed, taken, job)? {
                needs_a_pass |= !is_factorised && size.events <= SHORT_LOG;
                standing.behind.extend(standing.behind.iter().all(|own| own != name).then(|| name.into()));
            }
        }
        let factorises = taken.is_full || settles || self.items.len() <= TINY_SITE[0] && size.events <= TINY_SITE[1];
        if starts_over || needs_a_pass || factorises && !standing.behind.is_empty() {
            let (actors, items) = (self.log.actors(source, self.users.len())?, self.items.len());
            now.follow(&actors);
            let mut log = if settles { now.fit(&actors, items, job)? } else { now.log(&actors, items, job)? };
            self.shuffle_baskets(source, &mut log.timelines)?;
            let activity = Activity::with_recent_from(now.recent_from, &log, job)?;
            let usage = Usage::new(&log, &activity, options.seed);
            standing.behind = self.recount(source, &usage, &standing.behind, factorises, job)?;
            standing.events_when_settled = settles.then_some(size.events).or(standing.events_when_settled);
            self.conventions.keep(source, now.clone())?;
            self.take_counts(source, &activity.counts, settles, taken)?;
        }
        self.ledger.standing.keep(source, standing)?;

        job.begin("fitting users")?;
        for (user, edit) in edits.iter().filter_map(|edit| Some((edit.actor.user()?, edit))) {
            job.check()?;
            self.follow_taste(source, user, edit)?;
            taken.users.push(user);
        }
        self.conventions.keep(source, now)?;
        match first_ratings {
            Some(ratings) if ratings.values().is_empty() => self.ratings.clear(),
            Some(ratings) => drop(self.ratings.fit(ratings, &self.signals, source, options, job)?),
            None => self.ratings.revise(source, &self.signals, &rated, job)?,
        }
        Ok(())
    }

    /// Each user's ratings, as the log has them.
    pub(in crate::model) fn stored_ratings(&self, source: &dyn Source) -> Result<Sparse> {
        let mut users = self.log.of_users(source)?;
        users.resize(self.users.len(), &[]);
        Ok(users.into_iter().map(|packed| crate::data::records::Records::unpack(packed).ratings()).collect())
    }

    /// A user who was fitted by an update is fitted on the items as they are now, whichever changed first.
    pub(super) fn refit_raters_of(&mut self, source: &dyn Source, items: &[u32], job: &Job) -> Result<()> {
        let mut raters = Vec::new();
        for user in self.ratings.refitted_users(source, items)? {
            job.check()?;
            let ratings = self.log.records(source, Actor::User(user))?.ratings();
            if ratings.iter().any(|rating| items.binary_search(&rating.index).is_ok()) {
                raters.push((user, ratings));
            }
        }
        let raters: Vec<(u32, &[Entry])> = raters.iter().map(|(user, ratings)| (*user, &ratings[..])).collect();
        self.ratings.refit_users(source, &self.signals, &raters, job)
    }
}

/// The users whose ratings have changed, with those before and after.
fn changed_ratings(edits: &[Edit]) -> Vec<(u32, [Vec<Entry>; 2])> {
    let ratings = edits.iter().filter_map(|edit| Some((edit.actor.user()?, edit.unpack().map(|all| all.ratings()))));
    ratings.filter(|(_, [before, after])| before != after).collect()
}

/// Whether the event that "now" stands for may have been deleted.
fn loses_the_latest(edits: &[Edit], conventions: &Conventions) -> bool {
    let holds_it = |at: usize| {
        let is_latest = |time: f64| conventions.clock.is_some_and(|clock| clock.time(time) == clock.now());
        edits.iter().any(|edit| edit.records(at).times().any(is_latest))
    };
    holds_it(0) && !holds_it(1)
}
