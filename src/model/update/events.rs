//! Takes in new, changed and deleted ratings and clicks.

use super::Changes;
use crate::data::activity::{Activity, Hidden, Shape};
use crate::data::events::Events;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Sparse, simd};
use crate::model::Model;
use crate::model::ledger::{self, ItemEvents};
use crate::options::{Options, Signal};
use crate::ranking::blend::Blends;
use crate::ranking::{behaviour, transitions};
use crate::sections::Source;

/// The events in the shapes that an update compares with the model.
pub(super) struct Digest {
    liked_above: f32,
    activity: Activity,
    ratings: Sparse,
    /// `None` if only some users' events were read.
    by_item: Option<ItemEvents>,
}

impl Digest {
    pub(super) fn new(events: Events, changes: &Changes, liked_above: Option<f32>, job: &Job) -> Result<Self> {
        let liked_above = events.liked_above(liked_above);
        let shape = Shape { items: changes.items.len(), users: changes.users.len(), liked_above };
        let (activity, ratings) = (Activity::new(&events, &shape, &Hidden::new(), job)?, events.rating_rows());
        let by_item = changes.named_users.is_none().then(|| ItemEvents::new(&activity, &ratings));
        Ok(Self { liked_above, activity, ratings, by_item })
    }
}

impl Model {
    /// Gives the number of users whose events have changed.
    pub(super) fn take_events(
        &mut self,
        source: &dyn Source,
        Digest { liked_above, activity, ratings, by_item }: Digest,
        changes: &Changes,
        options: &Options,
        job: &Job,
    ) -> Result<usize> {
        job.begin("taking in events")?;
        let fingerprint = |user: u32| ledger::of_user(activity.baskets.row(user as usize), ratings.row(user as usize));
        let (before, mut users) = (
            self.ledger.users.get(source)?,
            changes.named_users.clone().unwrap_or_else(|| (0..activity.users as u32).collect()),
        );
        users.retain(|&user| fingerprint(user) != ledger::at(before, user));
        let raters = users.iter().filter(|&&user| !ledger::same_ratings(fingerprint(user), ledger::at(before, user)));
        let rated: Vec<(u32, &[Entry])> = raters.map(|&user| (user, ratings.row(user as usize))).collect();
        if let Some(by_item) = by_item {
            self.take_counts(source, &activity, &ratings, by_item, !users.is_empty(), job)?;
        }
        job.begin("fitting users")?;
        let asked: usize = users.iter().map(|&user| activity.baskets.row(user as usize).len()).sum();
        self.signals.vectors.vectors.prepare_for(source, asked)?;
        let keeps_vectors = self.facts.get(source)?.user_layer;
        for &user in &users {
            job.check()?;
            let history = activity.baskets.row(user as usize);
            if !keeps_vectors || history.is_empty() || simd::is_zero(self.user_vectors.row(source, user)?) {
                self.user_vectors.set_row(source, user, &self.taste(source, history)?)?;
            }
            self.histories.set_row(source, user, history)?;
            ledger::set(self.ledger.users.get_mut(source)?, user, fingerprint(user));
        }
        if self.ratings.is_fitted(source)? {
            self.ratings.refit_users(source, &rated, job)?;
        } else if !ratings.values().is_empty() {
            self.ratings.fit(ratings, &self.signals, source, options, job)?;
            self.ledger.drift.get_mut(source)?.liked_above = Some(liked_above);
        }
        Ok(users.len())
    }

    /// Brings the signals that count events up to date.
    fn take_counts(
        &mut self,
        source: &dyn Source,
        activity: &Activity,
        ratings: &Sparse,
        now: ItemEvents,
        users_changed: bool,
        job: &Job,
    ) -> Result<()> {
        let before = self.ledger.items.get(source)?;
        let (streamed, rated) =
            (ledger::differences(&before.streams, &now.streams), ledger::differences(&before.ratings, &now.ratings));
        let profiles = &self.signals.catalogue.get(source)?.profiles;
        let moved: f64 = profiles
            .iter()
            .zip(&activity.counts)
            .map(|(profile, counts)| f64::from(profile.events - counts.all).abs())
            .sum();
        if streamed.is_empty() && rated.is_empty() && moved == 0.0 && !users_changed {
            return Ok(());
        }
        self.ledger.items.set(now);
        self.signals.catalogue.get_mut(source)?.set_counts(&activity.counts);
        let drift = self.ledger.drift.get_mut(source)?;
        drift.changed_events += moved.max(rated.len() as f64);
        let used = self.facts.get(source)?.signals.clone();
        if drift.trained_events == 0.0 {
            self.signals.blends.set(Blends::fixed(&used, !activity.is_empty()));
        }
        if used.contains(&Signal::Transitions) {
            let mut wanted = vec![false; activity.counts.len()];
            streamed.iter().for_each(|&item| wanted[item as usize] = true);
            let links = transitions::count(activity, |item| wanted[item as usize], job)?;
            streamed
                .into_iter()
                .try_for_each(|item| self.signals.transitions.set_row(source, item, links.row(item as usize)))?;
        }
        // Each regression leans on a hundred others, so there is no cheap way to fit just a few.
        if used.contains(&Signal::Behaviour) && behaviour::is_quick(activity) {
            self.signals.behaviour.fit(activity, job)?;
        }
        self.ratings.refit_items(source, ratings, &rated, activity.counts.len())
    }
}
