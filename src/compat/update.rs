//! Takes events into a model of format 1. With no log to take a change back from, a named update changes only its
//! users' own lists and predictions, and a full update counts everything again.

use hashbrown::HashMap;

use crate::data::activity::Activity;
use crate::data::records::Records;
use crate::data::scale::Scale;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Sparse};
use crate::model::Model;
use crate::model::update::{Sorted, Taken};
use crate::options::Options;
use crate::sections::Source;
use crate::signals::Usage;

impl Model {
    /// `named` are the users whose rows were read, unless all were.
    pub fn take_events_in_format_1(
        &mut self,
        source: &dyn Source,
        read: &Sorted,
        named: Option<&[u32]>,
        options: &Options,
        taken: &mut Taken,
        job: &Job,
    ) -> Result<()> {
        let places: HashMap<u32, usize> = read.users.iter().copied().zip(0..).collect();
        let records = |user: u32| places.get(&user).map_or(Records::default(), |&at| read.actors.records(at));
        let ratings: Sparse = (0..self.users.len() as u32).map(|user| records(user).ratings()).collect();
        let mut conventions = self.conventions.get(source)?.clone();
        let given = self.ledger.drift.get(source)?.liked_above.or(options.liked_above);
        conventions.liked_above =
            Scale::new(ratings.values().iter().map(|rating| rating.value).collect(), given).liked_above;
        let log = conventions.fit(&read.actors, self.items.len(), job)?;
        let (activity, mut raters) = (Activity::new(&log, job)?, Vec::<(u32, &[Entry])>::new());
        for user in named.map_or_else(|| (0..self.users.len() as u32).collect(), <[u32]>::to_vec) {
            job.check()?;
            let timeline = conventions.timeline(&records(user), None);
            let rows =
                [places.get(&user).map_or(&[][..], |&at| activity.histories.row(at)), ratings.row(user as usize)];
            if let Some(has_rated) = self.format_1.histories.take_user(source, user, &timeline, rows)? {
                self.describe_user_in_format_1(source, user, &timeline)?;
                raters.extend(has_rated.then_some((user, rows[1])));
                taken.users.push(user);
            }
        }
        if named.is_none() {
            let (is_streamed, rated) = self.format_1.histories.take_items(source, &activity, &ratings)?;
            let counted = self.signals.inventory.get(source)?.counts.iter().zip(&activity.counts);
            let moved: f64 = counted.map(|(before, now)| f64::from(before.all - now.all).abs()).sum();
            if is_streamed || moved > 0.0 || !rated.is_empty() || !taken.users.is_empty() {
                let drift = self.ledger.drift.get_mut(source)?;
                drift.changed_events += moved.max(rated.len().max(taken.users.len()) as f64);
                let (had_events, used) = (drift.trained_events > 0.0, self.used_signals(source)?);
                self.recount(source, &Usage::new(&log, &activity, options.seed), &used, true, job)?;
                self.take_counts(source, &activity.counts, !had_events, taken)?;
                self.ratings.refit_items(source, &ratings, &rated, self.items.len())?;
            }
        }
        // Only all the ratings together say what the scale and the mean are.
        if self.ratings.is_fitted(source)? {
            self.ratings.refit_users(source, &self.signals, &raters, job)?;
        } else if named.is_none() && !ratings.values().is_empty() {
            self.ratings.fit(ratings, &self.signals, source, options, job)?;
            self.ledger.drift.get_mut(source)?.liked_above = Some(conventions.liked_above);
        }
        Ok(())
    }
}
