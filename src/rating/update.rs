//! Changes to single items and users of a fitted rating model.
//!
//! An item's bias is fitted against the users' biases as they were trained, and a user against the items' biases as
//! they were trained. So the order in which ratings come makes no difference.

use hashbrown::HashMap;
use rayon::prelude::*;

use super::{Hyperparameters, ITEM_BIAS, ITEM_HEADER, ITEM_RATINGS, ItemSums, Ratings, TEXT_BIAS};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Sparse, simd, sparse};
use crate::sections::Source;
use crate::signals::Signals;

/// A user, with their ratings as they were and as they are.
type Rerated = (u32, [Vec<Entry>; 2]);

impl Hyperparameters {
    /// Sets the bias and the count in an item's row.
    fn take_sums(&self, row: &mut [f32], sums: ItemSums) {
        let (expected, count) = (f64::from(self.usual_bias + row[TEXT_BIAS]), f64::from(sums.ratings));
        let above = (sums.residual - count * expected) / (count + f64::from(self.shrinkage.item)).max(1.0);
        (row[ITEM_BIAS], row[ITEM_RATINGS]) = ((expected + above) as f32, sums.ratings);
    }

    /// Adds a rating to its item's sums, `times` over.
    fn add(&self, sums: &mut ItemSums, rating: Entry, user_bias: f32, times: f32) {
        sums.ratings = (sums.ratings + times).max(0.0);
        sums.residual += f64::from(times * (rating.value - self.mean - user_bias));
    }
}

impl Ratings {
    fn fitted(&self, source: &dyn Source) -> Result<Option<Hyperparameters>> {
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
        settings.take_sums(&mut row, self.item_sums.get(source, item)?);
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
            let user_bias = self.trained_biases.get(source, user)?;
            ratings.iter().for_each(|&rating| settings.add(&mut all[rating.at()], rating, user_bias, 1.0));
        }
        self.item_sums.set_all(&all);
        Ok(())
    }

    pub fn revise(&mut self, source: &dyn Source, signals: &Signals, users: &[Rerated], job: &Job) -> Result<()> {
        let Some(mut settings) = self.fitted(source)? else { return Ok(()) };
        let scale = (settings.lowest, settings.highest);
        for (user, [before, after]) in users {
            job.check()?;

            let user_bias = self.trained_biases.get(source, *user)?;
            for (own, other, times) in [(before, after, -1.0), (after, before, 1.0)] {
                let other: HashMap<u32, f32> = other.iter().map(|rating| (rating.index, rating.value)).collect();
                for &rating in own.iter().filter(|rating| other.get(&rating.index) != Some(&rating.value)) {
                    let (mut sums, mut row) =
                        (self.item_sums.get(source, rating.index)?, self.stored_row(source, rating.index)?);
                    settings.add(&mut sums, rating, user_bias, times);
                    settings.take_sums(&mut row, sums);
                    self.item_sums.set(source, rating.index, sums)?;
                    self.items.set_row(source, rating.index, &row)?;
                }
            }
            let (lowest, highest) = (settings.lowest, settings.highest);
            settings.set_scale(after);
            (settings.lowest, settings.highest) = (settings.lowest.min(lowest), settings.highest.max(highest));
        }
        if scale != (settings.lowest, settings.highest) {
            self.settings.set(Some(settings));
        }
        self.refit_users(source, signals, users, job)
    }

    /// Fits users again, each on their ratings as they are now. One with none is left blank.
    fn refit_users(&mut self, source: &dyn Source, signals: &Signals, users: &[Rerated], job: &Job) -> Result<()> {
        let Some(settings) = self.fitted(source)? else { return Ok(()) };
        for users in users.chunks(1024) {
            let mut rows = HashMap::new();
            for &Entry { index: item, .. } in users.iter().flat_map(|(_, [_, ratings])| ratings) {
                if !rows.contains_key(&item) {
                    let mut row = self.item_row(source, signals, settings.blocks, item)?;
                    row[ITEM_BIAS] =
                        settings.usual_bias + row[TEXT_BIAS] + self.item_sums.get(source, item)?.trained_offset;
                    rows.insert(item, row);
                }
            }
            let fit = |(_, [_, ratings]): &Rerated| {
                job.check().map(|()| settings.fit_user(ratings, |item| &rows[&item], job))
            };
            let fitted: Vec<_> = users.par_iter().map(fit).collect::<Result<_>>()?;
            for (&(user, _), (row, weights, cold_weights)) in users.iter().zip(fitted) {
                self.set_user(source, user, [&row, &weights, &cold_weights])?;
            }
        }
        Ok(())
    }

    fn set_user(&mut self, source: &dyn Source, user: u32, rows: [&[f32]; 3]) -> Result<()> {
        for (section, row) in [&mut self.users, &mut self.weights, &mut self.cold_weights].into_iter().zip(rows) {
            section.set_row(source, user, if simd::is_zero(row) { &[] } else { row })?;
        }
        self.weights.touch(source, user)
    }

    pub fn remove_user(&mut self, source: &dyn Source, user: u32) -> Result<()> {
        if (user as usize) < self.trained_biases.len() {
            self.trained_biases.set(source, user, 0.0)?;
        }
        if (user as usize) < self.users.len() { self.set_user(source, user, [&[]; 3]) } else { Ok(()) }
    }
}
