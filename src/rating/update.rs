//! Changes to single items and users of a fitted rating model.
//!
//! An item's bias is fitted against the users' biases as they were trained, and a user against the items' biases as
//! they were trained. So the order in which ratings come makes no difference.

use hashbrown::HashMap;
use rayon::prelude::*;

use super::{ITEM_BIAS, ITEM_HEADER, ITEM_RATINGS, ItemSums, Rater, Ratings, Settings, TEXT_BIAS, USER_BIAS};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Sparse, simd, sparse};
use crate::sections::{Rows, Source};
use crate::signals::Signals;

impl Settings {
    /// The ratings, where one that lies far beyond the scale counts as the end of the scale.
    fn tamed(&self, ratings: &[Entry]) -> Vec<Entry> {
        let (lowest, highest) = (self.lowest as f32, self.highest as f32);
        let reach = if lowest < highest { 2.0 * (highest - lowest).max(highest).max(-lowest) } else { f32::INFINITY };
        let tame = |rating: &Entry| match (lowest - reach..=highest + reach).contains(&rating.value) {
            true => *rating,
            false => Entry::new(rating.index, rating.value.max(lowest).min(highest)),
        };
        ratings.iter().map(tame).collect()
    }

    /// Sets the bias and the count in an item's row.
    fn take_sums(&self, row: &mut [f32], sums: ItemSums) {
        let (expected, count) = (f64::from(self.usual_bias + row[TEXT_BIAS]), f64::from(sums.ratings));
        let above = (sums.residual - count * expected) / (count + f64::from(self.shrinkage.item)).max(1.0);
        (row[ITEM_BIAS], row[ITEM_RATINGS]) = ((expected + above) as f32, sums.ratings);
    }

    /// Adds a rating to its item's sums, `times` over.
    fn add(&self, sums: &mut ItemSums, rating: Entry, rater: Rater, times: f32) {
        sums.ratings = (sums.ratings + times).max(0.0);
        sums.residual += f64::from(times * (rating.value - self.mean - rater.trained_bias));
    }
}

impl Ratings {
    fn fitted(&self, source: &dyn Source) -> Result<Option<Settings>> {
        Ok(self.settings.get(source)?.clone())
    }

    fn stored_row(&self, source: &dyn Source, item: u32) -> Result<Vec<f32>> {
        let mut row = self.items.row(source, item)?.to_vec();
        row.resize(self.items.width(), 0.0);
        Ok(row)
    }

    /// What an item's words add to its expected bias, as the signals now have them.
    pub fn text_bias(&self, source: &dyn Source, signals: &Signals, item: u32) -> Result<f32> {
        Ok(sparse::dot(signals.words.terms(source, item)?, self.word_biases.get(source)?))
    }

    /// Takes in an item's text as the signals now have it, where `before` was its `text_bias`. A training predicts
    /// each item without its own ratings, and adding only the change keeps it so.
    pub fn describe_item(&mut self, source: &dyn Source, signals: &Signals, item: u32, before: f32) -> Result<()> {
        let Some(settings) = self.fitted(source)? else { return Ok(()) };
        let mut row = self.stored_row(source, item)?;
        row[TEXT_BIAS] += self.text_bias(source, signals, item)? - before;
        // A model of format 1 has no sums.
        if row[ITEM_RATINGS] == 0.0 || !self.item_sums.is_empty() {
            settings.take_sums(&mut row, self.item_sums.get(source, item)?);
        }
        if row.len() > ITEM_HEADER {
            settings.blocks.write_text(&mut row[ITEM_HEADER..], signals, source, item)?;
        }
        self.items.set_row(source, item, &row)
    }

    /// Makes these the ratings that later changes are counted from.
    pub fn sum_up(&mut self, source: &dyn Source, by_user: &Sparse) -> Result<()> {
        let Some(settings) = self.fitted(source)? else { return Ok(()) };
        let mut all = self.item_sums.pages(source)?.concat();
        all.iter_mut().for_each(|sums| (sums.residual, sums.ratings) = (0.0, 0.0));
        all.resize(all.len().max(self.items.len()), bytemuck::Zeroable::zeroed());
        for (user, ratings) in (0..).zip(by_user.rows()) {
            let rater = self.raters.get(source, user)?;
            settings
                .tamed(ratings)
                .into_iter()
                .for_each(|rating| settings.add(&mut all[rating.at()], rating, rater, 1.0));
        }
        self.item_sums.set_all(&all);
        Ok(())
    }

    /// Takes in some users' ratings, each as they were and as they are.
    pub fn revise(
        &mut self,
        source: &dyn Source,
        signals: &Signals,
        users: &[(u32, [Vec<Entry>; 2])],
        job: &Job,
    ) -> Result<()> {
        let Some(mut settings) = self.fitted(source)? else { return Ok(()) };
        let (scale, mut refitted) = ((settings.lowest, settings.highest), Vec::new());
        for (user, ratings) in users {
            job.check()?;
            let [before, after] = &ratings.each_ref().map(|ratings| settings.tamed(ratings));
            let rater = self.raters.get(source, *user)?;
            for (own, other, times) in [(before, after, -1.0), (after, before, 1.0)] {
                let other: HashMap<u32, f32> = other.iter().map(|rating| (rating.index, rating.value)).collect();
                for &rating in own.iter().filter(|rating| other.get(&rating.index) != Some(&rating.value)) {
                    let (mut sums, mut row) =
                        (self.item_sums.get(source, rating.index)?, self.stored_row(source, rating.index)?);
                    settings.add(&mut sums, rating, rater, times);
                    settings.take_sums(&mut row, sums);
                    self.item_sums.set(source, rating.index, sums)?;
                    self.items.set_row(source, rating.index, &row)?;
                }
            }
            let (lowest, highest) = (settings.lowest, settings.highest);
            settings.set_scale(after);
            (settings.lowest, settings.highest) = (settings.lowest.min(lowest), settings.highest.max(highest));
            if !self.keep_or_restore_trained_fit(source, *user, ratings)? {
                refitted.push((*user, &ratings[1][..]));
            }
        }
        if scale != (settings.lowest, settings.highest) {
            self.settings.set(Some(settings));
        }
        self.refit_users(source, signals, &refitted, job)
    }

    /// Puts the training's fit aside at a user's first change, and back if their ratings are again those that it saw.
    /// Gives whether it is back.
    fn keep_or_restore_trained_fit(
        &mut self,
        source: &dyn Source,
        user: u32,
        [before, after]: &[Vec<Entry>; 2],
    ) -> Result<bool> {
        let mut rater = self.raters.get(source, user)?;
        if rater.is_refitted == 0 && rater.slot == 0 && !before.is_empty() {
            let row = |rows: &Rows<f32>| rows.row(source, user).map(<[f32]>::to_vec);
            let fit = [row(&self.users)?, row(&self.weights)?, row(self.cold_weights())?];
            rater.slot = self.trained_fits.keep(source, before, fit)?;
        }
        let trained = self.trained_fits.find(source, rater.slot, after)?;
        if let Some([row, weights, cold_weights]) = &trained {
            self.set_user(source, user, [row, weights, cold_weights])?;
        }
        self.raters.set(source, user, Rater { is_refitted: trained.is_none().into(), ..rater })?;
        Ok(trained.is_some())
    }

    /// The users whom an update has fitted; none if nobody has rated any of these items.
    pub fn refitted_users(&self, source: &dyn Source, items: &[u32]) -> Result<Vec<u32>> {
        if !self.item_sums.map(source, items, |_, sums| sums.ratings > 0.0)?.contains(&true) {
            return Ok(Vec::new());
        }
        let raters = self.raters.pages(source)?.into_iter().flatten().zip(0..);
        Ok(raters.filter(|(rater, _)| rater.is_refitted != 0).map(|(_, user)| user).collect())
    }

    /// For a model of format 1: fits the biases of `items` again, given all ratings.
    pub fn refit_items(&mut self, source: &dyn Source, by_user: &Sparse, items: &[u32], count: usize) -> Result<()> {
        let Some(mut settings) = self.fitted(source)?.filter(|_| !items.is_empty()) else { return Ok(()) };
        let (by_item, users) = (by_user.transpose(count), self.users.all(source)?);
        let biases: Vec<f32> = users.iter().map(|row| row.get(USER_BIAS).copied().unwrap_or(0.0)).collect();
        for &item in items {
            let (ratings, mut row) = (by_item.row(item as usize), self.stored_row(source, item)?);
            let user_bias = |user: u32| biases.get(user as usize).copied().unwrap_or(0.0);
            row[ITEM_BIAS] =
                settings.shrinkage.item_bias(ratings, settings.mean, settings.usual_bias + row[TEXT_BIAS], user_bias);
            row[ITEM_RATINGS] = ratings.len() as f32;
            self.items.set_row(source, item, &row)?;
        }
        settings.set_scale(&settings.tamed(by_user.values()));
        self.settings.set(Some(settings));
        Ok(())
    }

    /// Fits users again, each on the ratings given. One with none is left blank.
    pub fn refit_users(
        &mut self,
        source: &dyn Source,
        signals: &Signals,
        users: &[(u32, &[Entry])],
        job: &Job,
    ) -> Result<()> {
        let Some(settings) = self.fitted(source)? else { return Ok(()) };
        for users in users.chunks(1024) {
            let mut rows = HashMap::new();
            for &Entry { index: item, .. } in users.iter().flat_map(|(_, ratings)| *ratings) {
                if !rows.contains_key(&item) {
                    let mut row = self.item_row(source, signals, settings.blocks, item)?;
                    if !self.item_sums.is_empty() {
                        row[ITEM_BIAS] =
                            settings.usual_bias + row[TEXT_BIAS] + self.item_sums.get(source, item)?.trained_offset;
                    }
                    rows.insert(item, row);
                }
            }
            let fit = |(_, ratings): &(u32, &[Entry])| {
                job.check().map(|()| settings.fit_user(&settings.tamed(ratings), |item| &rows[&item], job))
            };
            let fitted: Vec<_> = users.par_iter().map(fit).collect::<Result<_>>()?;
            for (&(user, _), (row, weights, cold_weights)) in users.iter().zip(fitted) {
                self.set_user(source, user, [&row, &weights, &cold_weights])?;
            }
        }
        Ok(())
    }

    fn set_user(&mut self, source: &dyn Source, user: u32, rows: [&[f32]; 3]) -> Result<()> {
        let cold =
            if self.exact_cold_weights.is_empty() { &mut self.cold_weights } else { &mut self.exact_cold_weights };
        for (section, row) in [&mut self.users, &mut self.weights, cold].into_iter().zip(rows) {
            section.set_row(source, user, if simd::is_zero(row) { &[] } else { row })?;
        }
        self.weights.touch(source, user)
    }

    pub fn remove_user(&mut self, source: &dyn Source, user: u32) -> Result<()> {
        if (user as usize) < self.raters.len() {
            self.trained_fits.erase(source, self.raters.get(source, user)?.slot)?;
            self.raters.set(source, user, bytemuck::Zeroable::zeroed())?;
        }
        if (user as usize) < self.users.len() { self.set_user(source, user, [&[]; 3]) } else { Ok(()) }
    }
}
