//! The options `among` and `except`.

use crate::ranking::top_k::Ranking;

/// Which rows of a list are kept. It changes no score. Both lists are in order.
#[derive(Default)]
pub struct Filter {
    pub among: Option<Vec<u32>>,
    pub except: Vec<u32>,
}

impl Filter {
    pub fn keeps(&self, row: u32) -> bool {
        self.among.as_ref().is_none_or(|among| among.binary_search(&row).is_ok())
            && self.except.binary_search(&row).is_err()
    }

    /// Keeps just the rows that the other filter keeps too.
    pub fn narrow(&mut self, other: Self) {
        self.among = match self.among.take() {
            Some(own) => Some(own.into_iter().filter(|&row| other.keeps(row)).collect()),
            None => other.among,
        };
        self.leave_out(other.except);
    }

    pub fn leave_out(&mut self, rows: Vec<u32>) {
        self.except.extend(rows);
        self.except.sort_unstable();
    }

    pub fn apply(&self, ranking: &mut Ranking) {
        self.among.iter().for_each(|among| ranking.keep_only(among));
        ranking.exclude(self.except.iter().copied());
    }
}
