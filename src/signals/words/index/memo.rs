//! Parts of the text index that are worked out once.

use std::sync::OnceLock;

use crate::error::Result;

const SHELF: usize = 64;

type Shelf<T> = Box<[OnceLock<Box<[T]>>]>;

/// What the slot holds. It is made outside the lock, which a fork could otherwise find held.
#[inline]
pub fn once<T>(slot: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    slot.get().map_or_else(|| make().map(|made| slot.get_or_init(|| made)), Ok)
}

/// Rows that are made on first use, and kept.
pub struct Memo<T>(Vec<OnceLock<Shelf<T>>>);

impl<T> Memo<T> {
    pub fn new(rows: usize) -> Self {
        Self((0..rows.div_ceil(SHELF)).map(|_| OnceLock::new()).collect())
    }

    pub fn kept(&self, at: u32) -> Option<&[T]> {
        self.0.get(at as usize / SHELF)?.get()?[at as usize % SHELF].get().map(|row| &**row)
    }

    /// Past the last row, an empty one.
    #[inline]
    pub fn row(&self, at: u32, make: impl FnOnce() -> Result<Vec<T>>) -> Result<&[T]> {
        let Some(shelf) = self.0.get(at as usize / SHELF) else { return Ok(&[]) };
        let slot = &shelf.get_or_init(|| (0..SHELF).map(|_| OnceLock::new()).collect())[at as usize % SHELF];
        once(slot, || make().map(Vec::into)).map(|row| &**row)
    }
}
