//! The rows of the three inputs of events, as they were read.

use super::dialect::{self, Dialect};
use crate::ids::Ids;
use crate::kernels::{Entry, Ragged, Sparse};

/// The user, or the session, of a row that has none.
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

/// A row of the `events` input.
#[derive(Clone, Copy, Debug)]
pub struct Action {
    pub item: u32,
    pub user: u32,
    pub session: u32,
    /// A place in `Events::kinds`.
    pub kind: u16,
    /// NaN where the row has none, as is `at`.
    pub amount: f32,
    pub at: f64,
}

#[derive(Clone, Default)]
pub struct Events {
    /// A row for each user, oldest first, with each item once.
    pub ratings: Ragged<Rating>,
    /// A row for each session, oldest first.
    pub sessions: Ragged<Click>,
    /// In table order.
    pub actions: Vec<Action>,
    /// In lower case. A row that has no kind has the empty one.
    pub kinds: Vec<String>,
    /// Those of `sessions`, and those of the actions' sessions.
    pub session_ids: [Ids; 2],
    /// The one that they were read in.
    pub dialect: Dialect,
}

impl Events {
    /// Puts rows that are still in table order into the order of their times.
    pub fn sorted(mut self) -> Self {
        self.sessions.rows_mut().for_each(|clicks| sort_by_time(clicks, |click| click.at));
        self.ratings.rows_mut().for_each(|ratings| sort_by_time(ratings, |rating| rating.at));
        Self {
            ratings: self.ratings.rows().map(|ratings| last_of_each(ratings, |rating| rating.item)).collect(),
            ..self
        }
    }

    pub fn is_empty(&self) -> bool {
        self.ratings.values().is_empty() && self.sessions.values().is_empty() && self.actions.is_empty()
    }

    /// Each row's user, which may be [`NOBODY`].
    pub fn users(&self) -> impl Iterator<Item = u32> {
        let clickers = self.sessions.values().iter().map(|click| click.user);
        self.ratings.pairs().map(|(user, _)| user).chain(clickers).chain(self.actions.iter().map(|action| action.user))
    }

    /// Puts all Unix times into the dialect's unit or, if it has none yet, into the usual one. Gives how many were in
    /// another.
    pub fn unify_times(&mut self) -> usize {
        self.dialect.unit = self.dialect.unit.or_else(|| dialect::usual_unit(self));
        let (unit, mut converted) = (self.dialect.unit, 0);
        let ratings = self.ratings.rows_mut().flatten().map(|rating| &mut rating.at);
        let clicks = self.sessions.rows_mut().flatten().map(|click| &mut click.at);
        for at in ratings.chain(clicks).chain(self.actions.iter_mut().map(|action| &mut action.at)) {
            let unified = dialect::in_unit(*at, unit);
            converted += usize::from(unified.to_bits() != std::mem::replace(at, unified).to_bits());
        }
        converted
    }

    /// Each row's item and time.
    pub fn times(&self) -> impl Iterator<Item = (u32, f64)> {
        let ratings = self.ratings.values().iter().map(|rating| (rating.item, rating.at));
        let clicks = self.sessions.values().iter().map(|click| (click.item, click.at));
        ratings.chain(clicks).chain(self.actions.iter().map(|action| (action.item, action.at)))
    }

    /// Numbers the items after the first `named` in the order of their ids, so that a model does not depend on the
    /// order of a basket's rows.
    pub fn sort_items(&mut self, items: Ids, named: usize) -> Ids {
        if self.actions.is_empty() || items.len() == named {
            return items;
        }
        let mut sorted: Vec<_> = items.iter().collect();
        sorted[named..].sort_unstable_by(|a, b| a.1.order(b.1));
        let mut numbers = vec![0; sorted.len()];
        sorted.iter().zip(0..).for_each(|(&(old, _), new)| numbers[old as usize] = new);
        self.renumber_items(&numbers);
        sorted.into_iter().map(|(_, id)| Some(id)).collect()
    }

    /// `numbers` has each item's new number.
    pub fn renumber_items(&mut self, numbers: &[u32]) {
        self.ratings.filter_map(|rating| Some(Rating { item: numbers[rating.item as usize], ..rating }));
        self.sessions.filter_map(|click| Some(Click { item: numbers[click.item as usize], ..click }));
        self.actions.iter_mut().for_each(|action| action.item = numbers[action.item as usize]);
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
