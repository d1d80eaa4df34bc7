//! TF-IDF rows, from the text index.

use super::{Field, Words};
use crate::data::tfidf;
use crate::error::Result;
use crate::kernels::{Entry, Sparse, sparse};
use crate::memory::Meter;
use crate::sections::Source;

/// What the opening of a text adds to the whole of it, for its topics.
const OPENING_WEIGHT: f32 = 1.0 / 3.0;

impl Words {
    /// An item's TF-IDF row: of length one, and in order of term.
    #[inline]
    pub fn terms(&self, source: &dyn Source, item: u32) -> Result<&[Entry]> {
        self.index.row(source, item, Field::Text)
    }

    /// The part of that row that is in the vocabulary. It is not kept.
    pub fn known_terms(&self, source: &dyn Source, item: u32) -> Result<Vec<Entry>> {
        let mut row = self.index.make_row(source, item, Field::Text)?;
        row.retain(|term| term.at() < self.weights.len());
        Ok(row)
    }

    /// That part, and the same for the title and first words of the text.
    pub fn whole_and_opening(&self, source: &dyn Source, item: u32) -> Result<[Vec<Entry>; 2]> {
        let mut rows = self.index.whole_and_opening(source, item)?;
        rows.iter_mut().for_each(|row| row.retain(|term| term.at() < self.weights.len()));
        Ok(rows)
    }

    /// The row that an item's topics come from.
    pub(super) fn gist(&self, source: &dyn Source, item: u32) -> Result<Vec<Entry>> {
        let [mut whole, opening] = self.whole_and_opening(source, item)?;
        for term in opening {
            if let Ok(at) = whole.binary_search_by_key(&term.index, |own| own.index) {
                whole[at].value += OPENING_WEIGHT * term.value;
            }
        }
        sparse::normalize(&mut whole);
        Ok(whole)
    }

    /// The known terms of every item, and the size of the vocabulary.
    pub fn all_terms(&self, source: &dyn Source) -> Result<(Sparse, usize)> {
        self.index.load_records(source)?;
        let (mut rows, mut meter) = (Sparse::default(), Meter::default());
        for item in 0..self.index.items() as u32 {
            source.check()?;
            rows.push(self.known_terms(source, item)?);
            meter.reach(size_of_val(rows.values()), "documents")?;
        }
        Ok((rows, self.weights.len()))
    }

    /// The TF-IDF weights of an item's own words, where its row has those of their terms.
    pub fn keywords(&self, source: &dyn Source, item: u32) -> Result<Vec<Entry>> {
        let (index, mut keywords) = (&self.index, Vec::new());
        for word in
            index.record(source, item, false)?.words.iter().filter(|word| (word.number as usize) < self.weights.len())
        {
            let weight = tfidf::damped(word.count as f32) * index.statistics(source, word.number)?.idf;
            keywords.push(Entry::new(word.number, weight));
        }
        Ok(keywords)
    }
}
