//! Every word that the documents hold, and the term that it counts as.
//!
//! Words of the vocabulary have the same numbers here, and all others come after them. Words with one stem are one
//! term, which has the number of the first of them.

use bytemuck::{Pod, Zeroable};
use hashbrown::HashMap;

use super::dictionary::{Dictionary, Headword};
use crate::error::Result;
use crate::sections::{Column, Element, Source, Varints, damaged, sections};
use crate::text::analyzer::Analyzer;
use crate::text::record::Record;
use crate::text::tokens::is_compound;

/// In bytes. Longer words are told apart by their start alone.
const LONGEST_WORD: usize = 128;

pub fn clipped(word: &str) -> &str {
    (0..=LONGEST_WORD).rev().find_map(|end| word.get(..end.min(word.len()))).unwrap_or(word)
}

#[derive(Clone, Copy, PartialEq)]
pub enum WordClass {
    /// Only these count in TF-IDF rows, lengths and nearness.
    Telling,
    Stop,
    Compound,
}

impl WordClass {
    pub fn of(token: &str, analyzer: &Analyzer) -> Self {
        match () {
            () if is_compound(token) => Self::Compound,
            () if analyzer.stop_list.holds(token) => Self::Stop,
            () => Self::Telling,
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Stored {
    /// `distance << 2 | kind`, where the term's number is that much less than the word's.
    tag: u32,
    frequency: u32,
}

impl Element for Stored {}

#[derive(Clone, Copy)]
pub struct Word {
    pub term: u32,
    pub kind: WordClass,
    /// How many documents held its term at the training.
    pub frequency: u32,
}

pub struct Lexicon {
    words: Column<Stored>,
    pub dictionary: Dictionary,
}

sections!(Lexicon: words, dictionary);

impl Default for Lexicon {
    fn default() -> Self {
        Self { words: Column::packed::<Varints>("word_terms"), dictionary: Dictionary::default() }
    }
}

impl Lexicon {
    pub fn validate(&mut self) -> Result<()> {
        self.words.validate(usize::MAX)?;
        self.dictionary.validate()
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    #[inline]
    pub fn word(&self, source: &dyn Source, number: u32) -> Result<Word> {
        self.read(number, self.words.get(source, number)?)
    }

    /// The same for all words of a record, which is quicker.
    pub fn words(&self, source: &dyn Source, record: &Record) -> Result<Vec<Word>> {
        self.words_of(source, &Vec::from_iter(record.words.iter().map(|word| word.number)))
    }

    pub fn words_of(&self, source: &dyn Source, numbers: &[u32]) -> Result<Vec<Word>> {
        self.words.map(source, numbers, |number, stored| self.read(number, stored))?.into_iter().collect()
    }

    #[inline]
    fn read(&self, number: u32, Stored { tag, frequency }: Stored) -> Result<Word> {
        let kind = [WordClass::Telling, WordClass::Stop, WordClass::Compound].get(tag as usize & 3);
        match (number.checked_sub(tag >> 2), kind) {
            (Some(term), Some(&kind)) if (number as usize) < self.len() => Ok(Word { term, kind, frequency }),
            _ => Err(damaged("word_terms", "does not match the dictionary")),
        }
    }

    /// The number of the word with just this spelling.
    pub fn find(&self, source: &dyn Source, word: &str) -> Result<Option<u32>> {
        let mut found = None;
        self.dictionary.like(source, word, |entry| {
            found = found.or((!entry.is_stem && entry.spelling == word.as_bytes()).then_some(entry.number));
        })?;
        Ok(found)
    }

    /// Gives new words the next numbers. Each joins the term of the first of its stems that has one.
    pub fn add<'a>(
        &mut self,
        source: &dyn Source,
        words: impl Iterator<Item = &'a str>,
        analyzer: &Analyzer,
        check: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let (known, mut entries, mut terms) = (self.len(), Vec::new(), HashMap::<String, u32>::new());
        for word in words {
            check()?;
            let (number, kind, word) = (self.len() as u32, WordClass::of(word, analyzer), clipped(word));
            let mut stems: Vec<(String, Option<u32>)> = Vec::new();
            for stem in if kind == WordClass::Telling { analyzer.stems(word) } else { Vec::new() } {
                let term = terms.get(&stem).map_or_else(|| self.term_of_stem(source, &stem), |&term| Ok(Some(term)))?;
                stems.push((stem, term));
            }
            let term = stems.iter().find_map(|stem| stem.1).unwrap_or(number);
            entries.push(Headword::new(word, false, number));
            // A word that is spelled as a stem stands for that stem too.
            if kind == WordClass::Telling {
                terms.entry_ref(word).or_insert(term);
            }
            for (stem, _) in stems.into_iter().filter(|(stem, term)| term.is_none() && stem != word) {
                entries.push(Headword::new(&stem, true, term));
                terms.insert(stem, term);
            }
            let frequency = if (term as usize) < known { self.word(source, term)?.frequency } else { 0 };
            self.words.set(source, number, Stored { tag: (number - term) << 2 | kind as u32, frequency })?;
        }
        self.dictionary.insert(source, entries)
    }

    fn term_of_stem(&self, source: &dyn Source, stem: &str) -> Result<Option<u32>> {
        let mut numbers = Vec::new();
        self.dictionary
            .like(source, stem, |entry| numbers.extend((entry.spelling == stem.as_bytes()).then_some(entry.number)))?;
        numbers.sort_unstable();
        let words = numbers.into_iter().map(|number| self.word(source, number)).collect::<Result<Vec<_>>>()?;
        Ok(words.iter().find(|word| word.kind == WordClass::Telling).map(|word| word.term))
    }

    /// `frequencies` go by term.
    pub fn set_frequencies(&mut self, source: &dyn Source, frequencies: &[u32]) -> Result<()> {
        let counted = |number: u32| {
            let frequency = frequencies[self.word(source, number)?.term as usize];
            Ok(Stored { frequency, ..self.words.get(source, number)? })
        };
        let all = (0..self.len() as u32).map(counted).collect::<Result<Vec<_>>>()?;
        self.words.set_all(&all);
        Ok(())
    }
}
