//! The pages of a section that are in memory. Versions of a model share those that are the same in both.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::Page;

/// Slots are made a shelf at a time, and there are about this many shelves at most. So opening a section costs
/// next to nothing, and so does passing it on to the next version.
const MOST_SHELVES: u32 = 256;

pub struct Held<T> {
    pub page: Page<T>,
    /// Whatever has been worked out from the page.
    pub derived: OnceLock<Box<dyn Any + Send + Sync>>,
}

/// Scattered reads touch every shelf, so an empty slot must be small.
type Shelf<T> = Arc<[OnceLock<Box<Held<T>>>]>;

pub struct Shelves<T> {
    /// A shelf holds two to the power of this many pages.
    bits: u32,
    all: Arc<[OnceLock<Shelf<T>>]>,
}

impl<T> Shelves<T> {
    pub fn new(pages: u32) -> Self {
        let bits = pages.div_ceil(MOST_SHELVES).next_power_of_two().ilog2();
        Self { bits, all: (0..pages.div_ceil(1 << bits)).map(|_| OnceLock::new()).collect() }
    }

    #[inline]
    fn place(&self, number: u32) -> (usize, usize) {
        ((number >> self.bits) as usize, (number & ((1 << self.bits) - 1)) as usize)
    }

    #[inline]
    pub fn get(&self, number: u32) -> Option<&Held<T>> {
        let (shelf, slot) = self.place(number);
        self.all[shelf].get()?[slot].get().map(Box::as_ref)
    }

    /// `None` if the page is not there, or is shared.
    pub fn get_mut(&mut self, number: u32) -> Option<&mut Page<T>> {
        let (shelf, slot) = self.place(number);
        let held = Arc::get_mut(Arc::get_mut(&mut self.all)?[shelf].get_mut()?)?[slot].get_mut()?;
        held.derived.take();
        Some(&mut held.page)
    }

    /// No lock is held while a page is read. If two connections fetch one page, the first copy stays.
    pub fn put(&self, number: u32, page: Page<T>) {
        let (shelf, slot) = self.place(number);
        let shelf = self.all[shelf].get_or_init(|| (0..1 << self.bits).map(|_| OnceLock::new()).collect());
        shelf[slot].get_or_init(|| Held { page, derived: OnceLock::new() }.into());
    }

    /// Makes room for the page of that number.
    pub fn reach(&mut self, number: u32) {
        let (shelf, _) = self.place(number);
        if shelf >= self.all.len() {
            self.all = (0..2 * shelf + 1).map(|at| self.all.get(at).cloned().unwrap_or_default()).collect();
        }
    }

    /// Those of a later version with this many pages. A shelf that holds a `changed` page starts empty.
    pub fn passed_on(&self, pages: u32, changed: &[u32]) -> Self {
        let count = pages.div_ceil(1 << self.bits) as usize;
        if changed.is_empty() && count <= self.all.len() {
            return Self { bits: self.bits, all: self.all.clone() };
        }
        let mut all: Vec<_> = (0..count).map(|at| self.all.get(at).cloned().unwrap_or_default()).collect();
        for &number in changed {
            all.get_mut(self.place(number).0).map(OnceLock::take);
        }
        Self { bits: self.bits, all: all.into() }
    }
}
