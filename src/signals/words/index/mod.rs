//! One forward and one inverted index of every word, from which both BM25 and TF-IDF weights are worked out.
//!
//! The forward index has a [`Record`] and the searchable attributes of each item, and is the truth. The inverted index is derived from it, in
//! three tiers. A training puts every document in the *base*. An update only rewrites the item's record and lists the
//! item as *pending*; readers invert those few records in memory. When they grow too many, they are merged into the
//! *recent* tier, and when that grows too large, all are merged into the base. Nothing is taken out of a posting list:
//! each item's [`Measures`] name the one tier whose postings count for it.

pub mod attributes;
pub mod dictionary;
pub mod hits;
pub mod lexicon;
pub mod memo;
mod postings;
mod spellings;
mod writing;

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use self::attributes::AttributeWords;
use self::hits::Hit;
use self::lexicon::{Lexicon, Word, WordClass};
use self::memo::{Memo, once};
use self::postings::{Part, Pending, Tier};
use self::spellings::Keys;
use super::{Field, TermStatistics};
use crate::data::tfidf;
use crate::error::Result;
use crate::kernels::{Entry, sparse};
use crate::sections::{Blob, Column, Element, Rows, Section, Source, damaged, sections};
use crate::signals::Sizes;
use crate::signals::index::shorten;
use crate::text::bits::{Counted, summed};
use crate::text::record::Record;

const MOST_PENDING: usize = 32;
/// The telling words of about a paragraph.
const OPENING: usize = 60;

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    /// The documents that have words: now, and at the training.
    pub documents: u32,
    pub trained_documents: u32,
    /// By field, at the training.
    pub mean_lengths: [f32; 2],
    /// In order.
    pending: Vec<u32>,
    /// Every change to the index rewrites the summary, so versions of a model that share it can share this too.
    #[serde(skip)]
    derived: OnceLock<Derived>,
}

impl Summary {
    /// A term that is new since the training counts as one that a single document held.
    #[inline]
    pub fn idf(&self, frequency: u32) -> f32 {
        tfidf::idf(self.trained_documents, frequency.max(1))
    }
}

/// What an item's postings need in order to be weighed. Zeros stand for an item without words.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Measures {
    /// By field: one over the length of the TF-IDF row.
    scales: [f32; 2],
    /// The telling words of the text without its title, and all words of the title, as far as these types go.
    pub text_length: u16,
    pub title_length: u8,
    tier: u8,
}

impl Element for Measures {
    fn is_sound(&self) -> bool {
        self.scales.iter().all(|scale| (0.0..=1.0).contains(scale))
    }
}

#[derive(Clone, Copy)]
struct Posting {
    item: u32,
    count: u32,
    measures: Measures,
}

pub struct TextIndex {
    pub summary: Blob<Summary>,
    pub lexicon: Lexicon,
    records: Rows<u8>,
    pub attributes: AttributeWords,
    measures: Column<Measures>,
    base: Tier,
    recent: Tier,
}

sections!(TextIndex: summary, lexicon, records, attributes, measures, base, recent);

/// What is worked out from the sections when it is first needed.
struct Derived {
    pending: OnceLock<Pending>,
    /// By field.
    rows: [Memo<Entry>; 2],
    columns: [Memo<Entry>; 2],
    /// By reach, and how many they are in all.
    hits: [Memo<Hit>; 2],
    kept_hits: AtomicUsize,
    /// By word.
    dictionary_rows: OnceLock<Vec<u32>>,
    keys: OnceLock<Keys>,
}

impl Derived {
    fn new(items: usize, words: usize) -> Self {
        Self {
            pending: OnceLock::new(),
            rows: [items; 2].map(Memo::new),
            columns: [words; 2].map(Memo::new),
            hits: [words; 2].map(Memo::new),
            kept_hits: AtomicUsize::new(0),
            dictionary_rows: OnceLock::new(),
            keys: OnceLock::new(),
        }
    }
}

impl Default for TextIndex {
    fn default() -> Self {
        Self {
            summary: Blob::new("text_summary"),
            lexicon: Lexicon::default(),
            records: Rows::of_bytes("text_records"),
            attributes: AttributeWords::default(),
            measures: Column::new("text_measures"),
            base: Tier::new(["text_base", "title_base", "attribute_base"]),
            recent: Tier::new(["text_recent", "title_recent", "attribute_recent"]),
        }
    }
}

impl TextIndex {
    pub fn validate(&mut self, Sizes { items, .. }: Sizes) -> Result<()> {
        self.summary.expect(|summary| {
            summary.pending.len() <= MOST_PENDING
                && summary.pending.is_sorted_by(|a, b| a < b)
                && summary.mean_lengths.iter().all(|length| (0.0..1e6).contains(length))
        });
        self.lexicon.validate()?;
        self.records.validate_sparse(items, 0)?;
        self.attributes.validate(items)?;
        self.measures.validate(items)?;
        self.base.validate(self.lexicon.len())?;
        self.recent.validate(self.lexicon.len())
    }

    #[inline]
    fn derived(&self, source: &dyn Source) -> Result<&Derived> {
        Ok(self.summary.get(source)?.derived.get_or_init(|| Derived::new(self.items(), self.lexicon.len())))
    }

    pub fn forget_derived(&mut self) {
        self.summary.change_unstored(|summary| summary.derived = OnceLock::new());
    }

    /// One more than the last item that may have words.
    pub fn items(&self) -> usize {
        self.records.len()
    }

    /// Loads what reading every item's record needs.
    pub fn load_records(&self, source: &dyn Source) -> Result<()> {
        self.records.load(source)
    }

    pub fn record(&self, source: &dyn Source, item: u32, with_lead: bool) -> Result<Record> {
        Record::read(self.records.row(source, item)?, self.lexicon.len(), with_lead)
            .ok_or_else(|| damaged(self.records.name(), "is malformed"))
    }

    /// By part, the terms of an item in order.
    fn counts(&self, source: &dyn Source, item: u32) -> Result<[Vec<Counted>; Part::ALL.len()]> {
        let record = self.record(source, item, false)?;
        let (words, once) =
            (self.lexicon.words(source, &record)?, |word: &Word| Counted { number: word.term, count: 1 });
        let all = words.iter().zip(&record.words).map(|(word, own)| Counted { number: word.term, count: own.count });
        let title = record.title.iter().map(|&at| once(&words[at as usize]));
        let attributes = Vec::from_iter(self.attributes.of(source, item)?.into_iter().flat_map(|value| value.words));
        let attributes = self.lexicon.words_of(source, &attributes)?;
        Ok([all.collect(), title.collect(), attributes.iter().map(once).collect()].map(summed))
    }

    /// They stay as the training found them, so that an update changes no other document's weights.
    #[inline]
    pub fn statistics(&self, source: &dyn Source, term: u32) -> Result<TermStatistics> {
        let frequency = self.lexicon.word(source, term)?.frequency;
        Ok(TermStatistics { idf: self.summary.get(source)?.idf(frequency), frequency })
    }

    /// A field's TF-IDF row, before it is scaled to length one. `words` are those of the record.
    fn weights(&self, source: &dyn Source, record: &Record, words: &[Word], field: Field) -> Result<Vec<Entry>> {
        match field {
            Field::Text => self.weigh(source, words.iter().zip(&record.words).map(|(&word, own)| (word, own.count))),
            Field::Title => self.weigh(source, record.title.iter().map(|&at| (words[at as usize], 1))),
        }
    }

    fn weigh(&self, source: &dyn Source, counted: impl Iterator<Item = (Word, u32)>) -> Result<Vec<Entry>> {
        let mut words: Vec<_> = counted.filter(|(word, _)| word.kind == WordClass::Telling).collect();
        words.sort_by_key(|(word, _)| word.term);
        let summary = self.summary.get(source)?;
        let weigh = |forms: &[(Word, u32)]| {
            let (word, count) = (forms[0].0, forms.iter().map(|form| form.1 as f32).sum());
            Entry::new(word.term, tfidf::damped(count) * summary.idf(word.frequency))
        };
        Ok(words.chunk_by(|a, b| a.0.term == b.0.term).map(weigh).collect())
    }

    /// The TF-IDF rows of a whole text, and of its title and first words, which mostly say what it is about.
    pub fn whole_and_opening(&self, source: &dyn Source, item: u32) -> Result<[Vec<Entry>; 2]> {
        let record = self.record(source, item, true)?;
        let words = self.lexicon.words(source, &record)?;
        let opening = record.title.iter().chain(record.lead.iter().take(OPENING)).map(|&at| (words[at as usize], 1));
        let mut rows = [self.weights(source, &record, &words, Field::Text)?, self.weigh(source, opening)?];
        rows.iter_mut().for_each(|row| sparse::normalize(row));
        Ok(rows)
    }

    /// An item's TF-IDF row, in order of term.
    pub fn make_row(&self, source: &dyn Source, item: u32, field: Field) -> Result<Vec<Entry>> {
        let record = self.record(source, item, false)?;
        let mut row = self.weights(source, &record, &self.lexicon.words(source, &record)?, field)?;
        sparse::normalize(&mut row);
        Ok(row)
    }

    /// The same, kept for the next time.
    #[inline]
    pub fn row(&self, source: &dyn Source, item: u32, field: Field) -> Result<&[Entry]> {
        self.derived(source)?.rows[field as usize].row(item, || self.make_row(source, item, field))
    }

    /// The items in whose TF-IDF rows a term weighs most, in order.
    #[inline]
    pub fn column(&self, source: &dyn Source, term: u32, field: Field) -> Result<&[Entry]> {
        self.derived(source)?.columns[field as usize].row(term, || {
            let idf = self.statistics(source, term)?.idf;
            let weigh = |Posting { item, count, measures }| {
                Entry::new(item, tfidf::damped(count as f32) * idf * measures.scales[field as usize])
            };
            let mut column = self.postings(source, term, field.into())?.into_iter().map(weigh).collect();
            shorten(&mut column);
            Ok(column)
        })
    }

    /// The items that hold a term in that part now, in order.
    fn postings(&self, source: &dyn Source, term: u32, part: Part) -> Result<Vec<Posting>> {
        let tiers = [
            (postings::BASE, self.base.read(source, term, part, self.measures.len())?),
            (postings::RECENT, self.recent.read(source, term, part, self.measures.len())?),
            (postings::PENDING, self.pending(source)?.read(term, part)),
        ];
        let mut live = Vec::with_capacity(tiers.iter().map(|tier| tier.1.len()).sum());
        for (tier, counts) in &tiers {
            let (items, mut counts) = (Vec::from_iter(counts.iter().map(|each| each.number)), counts.iter());
            self.measures.map(source, &items, |item, measures| {
                let count = counts.next().map_or(0, |each| each.count);
                if measures.tier == *tier {
                    live.push(Posting { item, count, measures });
                }
            })?;
        }
        if tiers[1..].iter().any(|tier| !tier.1.is_empty()) {
            live.sort_by_key(|posting| posting.item);
        }
        Ok(live)
    }

    fn pending(&self, source: &dyn Source) -> Result<&Pending> {
        once(&self.derived(source)?.pending, || Pending::new(self, source, &self.summary.get(source)?.pending))
    }
}
