//! Ratings and clicks, in order of time.

use crate::kernels::{Entry, Ragged, Sparse};

/// The user of a click that has none.
pub const NOBODY: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Rating {
    pub item: u32,
    pub value: f32,
    /// NaN where the row has no time.
    pub at: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Click {
    pub item: u32,
    pub user: u32,
    /// NaN where the row has no time.
    pub at: f64,
}

#[derive(Clone, Default)]
pub struct Events {
    /// A row for each user, oldest first, with each item once.
    pub ratings: Ragged<Rating>,
    /// A row for each session, oldest first.
    pub sessions: Ragged<Click>,
}

impl Events {
    /// Takes rows that are still in table order.
    pub fn new(mut ratings: Ragged<Rating>, mut sessions: Ragged<Click>) -> Self {
        sessions.rows_mut().for_each(|clicks| sort_by_time(clicks, |click| click.at));
        ratings.rows_mut().for_each(|ratings| sort_by_time(ratings, |rating| rating.at));
        let ratings = ratings.rows().map(|ratings| last_of_each(ratings, |rating| rating.item)).collect();
        Self { ratings, sessions }
    }

    pub fn is_empty(&self) -> bool {
        self.ratings.values().is_empty() && self.sessions.values().is_empty()
    }

    /// Each user's ratings as a sparse row over the items.
    pub fn rating_rows(&self) -> Sparse {
        self.ratings.rows().map(|row| row.iter().map(|rating| Entry::new(rating.item, rating.value))).collect()
    }

    /// The lowest and the highest rating.
    pub fn scale(&self) -> Option<(f32, f32)> {
        let values = self.ratings.values().iter().map(|rating| (rating.value, rating.value));
        values.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// The rating above which an item counts as liked. Where all ratings are equal, each is a like.
    pub fn liked_above(&self, given: Option<f32>) -> f32 {
        given.unwrap_or(match self.scale() {
            None => 0.0,
            Some((lowest, highest)) if lowest == highest => lowest - lowest.abs().max(1.0),
            Some((lowest, highest)) if lowest < 0.0 => lowest.midpoint(highest),
            Some((_, highest)) => (0.6 * f64::from(highest)) as f32,
        })
    }
}

/// A stable sort in which a row with no time stays behind the row before it.
pub fn sort_by_time<T: Copy>(rows: &mut [T], at: impl Fn(&T) -> f64) {
    let times = || {
        rows.iter().scan(f64::NEG_INFINITY, |last, row| {
            *last = if at(row).is_nan() { *last } else { at(row) };
            Some((*last, *row))
        })
    };
    if !times().is_sorted_by_key(|(time, _)| time) {
        let mut timed: Vec<(f64, T)> = times().collect();
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        rows.iter_mut().zip(timed).for_each(|(row, (_, sorted))| *row = sorted);
    }
}

/// The rows, without any whose item comes again later.
pub fn last_of_each<T: Copy>(rows: &[T], item: impl Fn(&T) -> u32) -> Vec<T> {
    let mut met = hashbrown::HashSet::with_capacity(rows.len());
    let mut kept: Vec<T> = rows.iter().rev().filter(|row| met.insert(item(row))).copied().collect();
    kept.reverse();
    kept
}
