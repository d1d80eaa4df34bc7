//! Numbers for the items that do not depend on the order in which updates met them.
//!
//! A factorised signal breaks ties, and draws its random start, by number. Counted under these numbers, it comes out
//! the same after any series of updates.

use std::borrow::Cow;

use crate::kernels::{Entry, Sparse};

/// Items before `first` keep their numbers. The others trade places.
pub struct Renumbering {
    first: u32,
    /// From `first` on: the place of each item, and the item in each place.
    places: Vec<u32>,
    items: Vec<u32>,
}

impl Renumbering {
    /// Leaves all items where they are.
    pub const NONE: &Self = &Self { first: 0, places: Vec::new(), items: Vec::new() };

    /// Puts the items from `first` on in the order of their `keys`.
    pub fn new(first: u32, keys: &[impl Ord]) -> Self {
        let mut items = Vec::from_iter((first..).take(keys.len()));
        items.sort_by_key(|&item| &keys[(item - first) as usize]);
        let mut places = vec![0; keys.len()];
        items.iter().zip(first..).for_each(|(&item, place)| places[(item - first) as usize] = place);
        Self { first, places, items }
    }

    pub fn place(&self, item: u32) -> u32 {
        self.look_up(&self.places, item)
    }

    fn look_up(&self, table: &[u32], number: u32) -> u32 {
        number.checked_sub(self.first).and_then(|at| table.get(at as usize).copied()).unwrap_or(number)
    }

    /// Sets of items, as sets of places.
    pub fn apply<'a>(&self, sets: &'a Sparse) -> Cow<'a, Sparse> {
        let placed = |entry: &Entry| Entry::new(self.place(entry.index), entry.value);
        match self.items.is_sorted() {
            true => Cow::Borrowed(sets),
            false => Cow::Owned(sets.rows().map(|set| set.iter().map(placed)).collect()),
        }
    }

    /// A row of places for each place, as a row of items for each item.
    pub fn undo(&self, rows: Sparse) -> Sparse {
        if self.items.is_sorted() {
            return rows;
        }
        let named = |entry: &Entry| Entry::new(self.look_up(&self.items, entry.index), entry.value);
        (0..rows.len() as u32).map(|item| rows.row(self.place(item) as usize).iter().map(named)).collect()
    }
}
