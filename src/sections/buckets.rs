//! A hash table from 32-bit hashes to numbers, which is read and changed a page at a time.

use bytemuck::{Pod, Zeroable};

use super::{Codec, Element, Packing, Put, Rows, Source, Take, sections};
use crate::error::Result;
use crate::kernels::Ragged;

/// The mean size of a bucket in a new table. At twice that, the table is made anew.
const USUAL_SIZE: usize = 4;
/// Slots are short and asked for at random, so a few large pages serve a statement better than many small ones.
pub const PAGE_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    hash: u32,
    number: u32,
}

impl Element for Slot {
    fn index(&self) -> Option<u32> {
        Some(self.number)
    }
}

impl Packing<Slot> for Slot {
    fn put(slots: &[Slot], bytes: &mut Vec<u8>) {
        for slot in slots {
            bytes.extend(slot.hash.to_le_bytes());
            bytes.whole(slot.number.into());
        }
    }

    fn take(bytes: &mut &[u8], count: usize, slots: &mut Vec<Slot>) -> Option<()> {
        for _ in 0..count {
            slots.push(Slot { hash: u32::from_le_bytes(bytes.array()?), number: bytes.whole()?.try_into().ok()? });
        }
        Some(())
    }
}

pub struct Buckets {
    rows: Rows<Slot>,
}

sections!(Buckets: rows);

impl Buckets {
    pub fn new(name: &'static str) -> Self {
        Self { rows: Rows::new(name) }
    }

    /// It takes less room, and longer to load.
    pub fn packed(name: &'static str) -> Self {
        Self { rows: Rows::versioned(name, 1, Codec::packed::<Slot>()) }
    }

    /// Checks a table that has just been opened, and whose numbers are less than `numbers`.
    pub fn validate(&mut self, numbers: usize) -> Result<()> {
        self.rows.validate_sparse(usize::MAX, numbers)
    }

    /// Each pair is a hash and a number.
    pub fn set(&mut self, pairs: &[(u32, u32)]) {
        let count = pairs.len().div_ceil(USUAL_SIZE);
        let slots = || pairs.iter().map(|&(hash, number)| (hash % count as u32, Slot { hash, number }));
        self.rows.set_ragged_in_pages_of(&Ragged::group(count, slots), PAGE_BYTES);
    }

    fn bucket(&self, hash: u32) -> u32 {
        hash.checked_rem(self.rows.len() as u32).unwrap_or(0)
    }

    /// The numbers that were entered with this hash.
    pub fn find(&self, source: &dyn Source, hash: u32) -> Result<impl Iterator<Item = u32>> {
        let slots = self.rows.row(source, self.bucket(hash))?.iter();
        Ok(slots.filter(move |slot| slot.hash == hash).map(|slot| slot.number))
    }

    /// `total` is about how many pairs the table holds.
    pub fn insert(&mut self, source: &dyn Source, hash: u32, number: u32, total: usize) -> Result<()> {
        if total >= 2 * USUAL_SIZE * self.rows.len() {
            let slots = self.rows.all(source)?.into_iter().flatten().map(|slot| (slot.hash, slot.number));
            let pairs: Vec<(u32, u32)> = slots.chain([(hash, number)]).collect();
            self.set(&pairs);
            return Ok(());
        }
        let slots = [self.rows.row(source, self.bucket(hash))?, &[Slot { hash, number }]].concat();
        self.rows.set_row(source, self.bucket(hash), &slots)
    }

    pub fn remove(&mut self, source: &dyn Source, hash: u32, number: u32) -> Result<()> {
        let mut slots = self.rows.row(source, self.bucket(hash))?.to_vec();
        let Some(at) = slots.iter().position(|&slot| slot == Slot { hash, number }) else { return Ok(()) };
        slots.remove(at);
        self.rows.set_row(source, self.bucket(hash), &slots)
    }
}
