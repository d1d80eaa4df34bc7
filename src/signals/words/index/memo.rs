//! Rows of the text index that are worked out once.

use std::sync::OnceLock;

use crate::error::Result;
use crate::kernels::Entry;

const SHELF: usize = 64;

type Shelf = Box<[OnceLock<Box<[Entry]>>]>;

/// Rows that are made on first use, and kept.
pub struct Memo(Vec<OnceLock<Shelf>>);

impl Memo {
    pub fn new(rows: usize) -> Self {
        Self((0..rows.div_ceil(SHELF)).map(|_| OnceLock::new()).collect())
    }

    /// Past the last row, an empty one.
    #[inline]
    pub fn row(&self, at: u32, make: impl FnOnce() -> Result<Vec<Entry>>) -> Result<&[Entry]> {
        let Some(shelf) = self.0.get(at as usize / SHELF) else { return Ok(&[]) };
        let slot = &shelf.get_or_init(|| (0..SHELF).map(|_| OnceLock::new()).collect())[at as usize % SHELF];
        match slot.get() {
            Some(row) => Ok(row),
            // Made outside the lock, which a fork could otherwise find held.
            None => make().map(|row| &**slot.get_or_init(|| row.into())),
        }
    }
}
