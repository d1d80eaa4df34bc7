//! The tiers of the inverted index. A stored posting list is a set of items with counts, in the codes of
//! [`bits`](crate::text::bits).

use super::TextIndex;
use crate::error::Result;
use crate::kernels::Ragged;
use crate::sections::{Put, Rows, Section, Sections, Source, Take, damaged};
use crate::signals::words::Field;
use crate::text::bits::{Counted, Reader, Writer};

/// Stored in each item's measures.
pub const BASE: u8 = 1;
pub const RECENT: u8 = 2;
pub const PENDING: u8 = 3;

/// Most lists are a few bytes, and the section's own default would give them pages of a few hundred.
const PAGE_BYTES: usize = 6 << 10;

/// The parts of an item that have posting lists.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// The text with its title.
    Document,
    Title,
    Attributes,
}

impl Part {
    pub const ALL: [Self; 3] = [Self::Document, Self::Title, Self::Attributes];
}

impl From<Field> for Part {
    fn from(field: Field) -> Self {
        if field == Field::Text { Self::Document } else { Self::Title }
    }
}

/// For each part, a list for each term.
pub struct Tier([Rows<u8>; Part::ALL.len()]);

impl Sections for Tier {
    fn sections(&self) -> Vec<&dyn Section> {
        self.0.iter().flat_map(Sections::sections).collect()
    }

    fn sections_mut(&mut self) -> Vec<&mut dyn Section> {
        self.0.iter_mut().flat_map(Sections::sections_mut).collect()
    }
}

impl Tier {
    pub fn new(names: [&'static str; Part::ALL.len()]) -> Self {
        Self(names.map(Rows::of_bytes))
    }

    pub fn validate(&mut self, terms: usize) -> Result<()> {
        self.0.iter_mut().try_for_each(|lists| lists.validate_sparse(terms, 0))
    }

    pub fn read(&self, source: &dyn Source, term: u32, part: Part, items: usize) -> Result<Vec<Counted>> {
        let lists = &self.0[part as usize];
        match lists.row(source, term)? {
            [] => Ok(Vec::new()),
            bytes => Reader::new(bytes).set(items).ok_or_else(|| damaged(lists.name(), "is malformed")),
        }
    }

    pub fn set(&mut self, inverted: &Inverted) {
        for (own, lists) in self.0.iter_mut().zip(&inverted.lists) {
            if lists.values().is_empty() { own.clear() } else { own.set_ragged_in_pages_of(lists, PAGE_BYTES) }
        }
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(Section::clear);
    }
}

/// The records of some items, turned round.
pub struct Inverted {
    lists: [Ragged<u8>; Part::ALL.len()],
    /// For each term, how many of the items hold it.
    pub frequencies: Vec<u32>,
}

/// A list while it grows: the gap to each item and its count, as varints.
#[derive(Clone, Default)]
struct Growing {
    bytes: Vec<u8>,
    last: u32,
}

impl Growing {
    fn push(&mut self, item: u32, count: u32) {
        self.bytes.whole(u64::from(item - self.last) << 1 | u64::from(count > 1));
        if count > 1 {
            self.bytes.whole(count.into());
        }
        self.last = item;
    }

    fn into_set(self) -> Vec<Counted> {
        let (mut bytes, mut number) = (&self.bytes[..], 0);
        let next = || {
            let tag = bytes.whole()?;
            number += (tag >> 1) as u32;
            Some(Counted { number, count: if tag & 1 == 1 { bytes.whole()? as u32 } else { 1 } })
        };
        std::iter::from_fn(next).collect()
    }
}

impl Inverted {
    /// `items` are in order.
    pub fn new(index: &TextIndex, source: &dyn Source, items: &[u32], check: impl Fn() -> Result<()>) -> Result<Self> {
        let mut growing = Part::ALL.map(|_| vec![Growing::default(); index.lexicon.len()]);
        for &item in items {
            check()?;
            for (growing, terms) in growing.iter_mut().zip(index.counts(source, item)?) {
                terms.iter().for_each(|term| growing[term.number as usize].push(item, term.count));
            }
        }
        let mut inverted = Self { lists: Default::default(), frequencies: Vec::new() };
        for (part, growing) in Part::ALL.into_iter().zip(growing) {
            for set in growing.into_iter().map(Growing::into_set) {
                let mut bytes = Vec::new();
                if !set.is_empty() {
                    check()?;
                    let mut writer = Writer::new(&mut bytes);
                    writer.set(&set);
                    writer.finish();
                }
                inverted.lists[part as usize].push(bytes);
                inverted.frequencies.extend((part == Part::Document).then_some(set.len() as u32));
            }
        }
        Ok(inverted)
    }
}

/// For each part, every posting with its term, in order.
pub struct Pending([Vec<(u32, Counted)>; Part::ALL.len()]);

impl Pending {
    pub fn new(index: &TextIndex, source: &dyn Source, items: &[u32]) -> Result<Self> {
        let mut all = Part::ALL.map(|_| Vec::new());
        for &item in items {
            for (all, terms) in all.iter_mut().zip(index.counts(source, item)?) {
                all.extend(terms.into_iter().map(|term| (term.number, Counted { number: item, ..term })));
            }
        }
        all.iter_mut().for_each(|postings| postings.sort_by_key(|posting| posting.0));
        Ok(Self(all))
    }

    pub fn read(&self, term: u32, part: Part) -> Vec<Counted> {
        let all = &self.0[part as usize];
        let from = all[all.partition_point(|posting| posting.0 < term)..].iter();
        from.take_while(|posting| posting.0 == term).map(|posting| posting.1).collect()
    }
}
