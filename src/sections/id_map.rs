//! Ids and their numbers, both ways, read and changed a page at a time.

use super::buckets::PAGE_BYTES;
use super::{Buckets, Rows, Section, Sections, Source, damaged, sections};
use crate::error::Result;
use crate::ids::{Id, Ids};

pub struct IdMap {
    spellings: Rows<u8>,
    buckets: Buckets,
}

sections!(IdMap: spellings, buckets);

fn hash(id: Id) -> u32 {
    id.key().stable_hash() as u32
}

impl IdMap {
    pub fn new([spellings, buckets]: [&'static str; 2]) -> Self {
        Self { spellings: Rows::new(spellings), buckets: Buckets::new(buckets) }
    }

    pub fn set(&mut self, ids: &Ids) {
        self.buckets.set(&Vec::from_iter(ids.iter().map(|(number, id)| (hash(id), number))));
        self.spellings.set_ragged_in_pages_of(ids.spellings(), PAGE_BYTES);
    }

    /// Checks a map that has just been opened.
    pub fn validate(&mut self) -> Result<()> {
        self.spellings.expect(|stored| match Id::decode(stored) {
            // The number of a forgotten user.
            None => stored.is_empty(),
            Some(Id::Integer(_) | Id::Blob(_)) => true,
            Some(Id::Real(number)) => number.is_finite(),
            Some(Id::Text(text)) => text.is_ascii() || str::from_utf8(text).is_ok(),
        });
        self.buckets.validate(self.len())?;
        if self.spellings.width() == 0 { Ok(()) } else { Err(damaged(self.spellings.name(), "has the wrong width")) }
    }

    pub fn len(&self) -> usize {
        self.spellings.len()
    }

    pub fn find(&self, source: &dyn Source, id: Id) -> Result<Option<u32>> {
        for number in self.buckets.find(source, hash(id))? {
            if self.id(source, number)?.is_some_and(|found| found.key() == id.key()) {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    pub fn id(&self, source: &dyn Source, number: u32) -> Result<Option<Id<'_>>> {
        Ok(Id::decode(self.spellings.row(source, number)?))
    }

    /// The id's number, which is the next free one if the id is new.
    pub fn number(&mut self, source: &dyn Source, id: Id) -> Result<u32> {
        if let Some(number) = self.find(source, id)? {
            return Ok(number);
        }
        let number = self.len() as u32;
        self.buckets.insert(source, hash(id), number, self.len())?;
        self.spellings.set_row(source, number, &id.encode()).map(|()| number)
    }

    /// Gives a number another spelling of its id.
    pub fn respell(&mut self, source: &dyn Source, number: u32, spelling: &[u8]) -> Result<()> {
        self.spellings.set_row(source, number, spelling)
    }

    /// Leaves a number unused.
    pub fn erase(&mut self, source: &dyn Source, number: u32) -> Result<()> {
        let Some(hash) = self.id(source, number)?.map(hash) else { return Ok(()) };
        self.buckets.remove(source, hash, number)?;
        self.spellings.set_row(source, number, &[])
    }

    /// Loads all pages in one go if that is quicker than looking up this many ids.
    pub fn prepare_for(&self, source: &dyn Source, ids: usize) -> Result<()> {
        if ids > self.spellings.shape().pages() as usize { self.load_all(source) } else { Ok(()) }
    }

    /// All ids under their present numbers, ready to take more.
    pub fn ids(&self, source: &dyn Source) -> Result<Ids> {
        Ok(self.spellings.all(source)?.into_iter().map(Id::decode).collect())
    }
}
