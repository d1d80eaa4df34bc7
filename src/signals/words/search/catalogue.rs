//! Sets of items, and the items that a visitor may learn of.

use crate::error::Result;
use crate::kernels::Entry;
use crate::signals::inventory::Inventory;

/// What a search must know of the items beside their words.
#[derive(Clone, Copy)]
pub struct Catalogue<'a> {
    pub inventory: &'a Inventory,
    /// The listed items that are not published yet or that the model's own options leave out, and those that these
    /// options keep if they name any. Both are in order.
    pub except: &'a [u32],
    pub among: Option<&'a [u32]>,
    /// Whether an item's row is still there, which may take a look-up in its table.
    pub is_present: &'a dyn Fn(u32) -> Result<bool>,
    /// Keeps that many of the highest entries, in an order that does not depend on the items' numbers.
    pub arrange: &'a dyn Fn(&mut Vec<Entry>, usize) -> Result<()>,
}

impl Catalogue<'_> {
    #[inline]
    pub fn lists(&self, item: u32) -> bool {
        self.inventory.status(item).is_listed()
            && self.except.binary_search(&item).is_err()
            && self.among.is_none_or(|among| among.binary_search(&item).is_ok())
    }

    #[inline]
    pub fn takers(&self, item: u32) -> f32 {
        self.inventory.counts.get(item as usize).map_or(0.0, |counts| counts.all)
    }

    /// How much is wanted of an item: one, and one more for each who took it. Zero if it is not listed.
    #[inline]
    pub fn demand(&self, item: u32) -> f64 {
        if self.lists(item) { 1.0 + f64::from(self.takers(item)) } else { 0.0 }
    }
}

/// A bit for each item.
pub struct ItemSet(Vec<u64>);

impl ItemSet {
    /// Members from `items` on are left out.
    pub fn new(items: usize, members: impl Iterator<Item = u32>) -> Self {
        let mut bits = vec![0; items.div_ceil(64)];
        members
            .for_each(|item| bits.get_mut(item as usize / 64).into_iter().for_each(|bits| *bits |= 1 << (item % 64)));
        Self(bits)
    }

    #[inline]
    pub fn holds(&self, item: u32) -> bool {
        self.0.get(item as usize / 64).is_some_and(|bits| bits >> (item % 64) & 1 == 1)
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(own, other)| own & other != 0)
    }

    pub fn intersection(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own &= other);
        self
    }

    pub fn union(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
        self
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    /// In order.
    pub fn members(&self) -> Vec<u32> {
        let mut members = Vec::with_capacity(self.count());
        for (mut bits, first) in self.0.iter().copied().zip((0..).step_by(64)) {
            while bits != 0 {
                members.push(first + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
        members
    }
}
