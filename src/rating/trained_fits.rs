//! What the training fitted for the users whom updates have fitted again.
//!
//! An update fits a user on the items as they are now, and cannot work out the earlier fit again. Yet a user whose
//! ratings change and change back must have it, as after one update that never saw the change.

use xxhash_rust::xxh3::xxh3_64;

use crate::error::Result;
use crate::kernels::Entry;
use crate::sections::{Rows, Source, sections};

/// A user's row, weights and cold weights.
pub type Fit = [Vec<f32>; 3];

/// A slot is a row for the fingerprint of the ratings, and then the fit. Slots count from 1, so that 0 is none.
const SLOT_ROWS: u32 = 4;

pub struct TrainedFits {
    rows: Rows<f32>,
}

sections!(TrainedFits: rows);

impl Default for TrainedFits {
    fn default() -> Self {
        Self { rows: Rows::new("trained_fits") }
    }
}

/// A hash, in pieces that floats hold exactly.
fn fingerprint(ratings: &[Entry]) -> [f32; 4] {
    bytemuck::cast::<u64, [u16; 4]>(xxh3_64(bytemuck::cast_slice(ratings))).map(f32::from)
}

impl TrainedFits {
    pub fn bound(&mut self, users: usize) -> Result<()> {
        self.rows.bound_sparse(SLOT_ROWS as usize * users, usize::MAX)
    }

    fn slots(&self) -> u32 {
        self.rows.len() as u32 / SLOT_ROWS
    }

    fn first_row(&self, slot: u32) -> Option<u32> {
        (1..=self.slots()).contains(&slot).then(|| (slot - 1) * SLOT_ROWS)
    }

    /// Keeps the fit of these ratings in a new slot, and gives that.
    pub fn keep(&mut self, source: &dyn Source, ratings: &[Entry], fit: Fit) -> Result<u32> {
        let first = self.slots() * SLOT_ROWS;
        self.rows.set_row(source, first, &fingerprint(ratings))?;
        fit.iter().zip(first + 1..).try_for_each(|(row, at)| self.rows.set_row(source, at, row))?;
        Ok(self.slots())
    }

    /// The fit in a slot, if it is of these ratings.
    pub fn find(&self, source: &dyn Source, slot: u32, ratings: &[Entry]) -> Result<Option<Fit>> {
        let Some(first) = self.first_row(slot) else { return Ok(None) };
        let row = |at: u32| self.rows.row(source, first + at).map(<[f32]>::to_vec);
        Ok(if row(0)? == fingerprint(ratings) { Some([row(1)?, row(2)?, row(3)?]) } else { None })
    }

    pub fn erase(&mut self, source: &dyn Source, slot: u32) -> Result<()> {
        let Some(first) = self.first_row(slot) else { return Ok(()) };
        (first..first + SLOT_ROWS).try_for_each(|at| self.rows.set_row(source, at, &[]))
    }
}
