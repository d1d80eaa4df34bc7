//! Builds the index at a training, and takes changed documents into it.

use bytemuck::Zeroable;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::attributes::{self, AttributeValue};
use super::lexicon::{Lexicon, WordClass, clipped};
use super::postings::{BASE, Inverted, PENDING, RECENT};
use super::{MOST_PENDING, Measures, Summary, TextIndex};
use crate::data::attributes::Attributes;
use crate::data::corpus::{Corpus, Document};
use crate::error::Result;
use crate::job::Job;
use crate::memory;
use crate::sections::{Resident, Sections, Source};
use crate::signals::ItemChanges;
use crate::signals::words::Field;
use crate::text::analyzer::Analyzer;
use crate::text::record::{self, Record};

/// Of records. Each reader inverts them once.
const MOST_PENDING_BYTES: usize = 32 << 10;
/// The recent tier is written whole at each merge, so it holds at most one document in this many.
const RECENT_ONE_IN: usize = 16;

impl TextIndex {
    pub fn fit(&mut self, corpus: &Corpus, attributes: &Attributes, job: &Job) -> Result<()> {
        let (source, vocabulary) = (&Resident, &corpus.vocabulary);
        self.lexicon.add(source, vocabulary.tokens(), &vocabulary.analyzer, || job.check())?;
        self.records.set_ragged(&corpus.records);
        if let Some(&(last, _)) = attributes.searchable.last() {
            let (mut met, analyzer) = (Met::default(), &vocabulary.analyzer);
            let values = |item| {
                job.check().and_then(|()| met.values(&self.lexicon, source, attributes.searchable_of(item), analyzer))
            };
            self.attributes.set_all(last as usize + 1, values)?;
            self.lexicon.add(source, met.new.iter().map(String::as_str), analyzer, || job.check())?;
        }
        let items: Vec<u32> = (0..corpus.records.len().max(self.attributes.len()) as u32).collect();
        let inverted = Inverted::new(self, source, &items, || job.check())?;
        self.base.set(&inverted);
        self.lexicon.set_frequencies(source, &inverted.frequencies)?;
        let documents = corpus.records.rows().filter(|record| !record.is_empty()).count() as u32;
        self.summary.set(Summary { documents, trained_documents: documents, ..Summary::default() });
        let measure = |&item: &u32| job.check().and_then(|()| self.measure(source, item, BASE));
        let measures: Vec<Measures> = items.par_iter().map(measure).collect::<Result<_>>()?;
        let mean = |length: fn(&Measures) -> f64| {
            let lengths = || measures.iter().map(length).filter(|&length| length > 0.0);
            (lengths().sum::<f64>() / lengths().count().max(1) as f64) as f32
        };
        self.summary.get_mut(source)?.mean_lengths =
            [mean(|all| all.text_length.into()), mean(|all| all.title_length.into())];
        self.measures.set_all(&measures);
        Ok(())
    }

    /// About what an item takes in the forward index; zero if it has no word.
    fn bytes(&self, source: &dyn Source, item: u32) -> Result<usize> {
        Ok(self.records.row(source, item)?.len() + 2 * self.attributes.size(source, item)?)
    }

    fn measure(&self, source: &dyn Source, item: u32, tier: u8) -> Result<Measures> {
        let record = self.record(source, item, false)?;
        if self.bytes(source, item)? == 0 {
            return Ok(Measures::zeroed());
        }
        let (words, mut scales) = (self.lexicon.words(source, &record)?, [0.0; 2]);
        for field in Field::BOTH {
            let square: f32 =
                self.weights(source, &record, &words, field)?.iter().map(|term| term.value * term.value).sum();
            scales[field as usize] = if square > 0.0 { square.sqrt().recip().min(1.0) } else { 0.0 };
        }
        let telling = words.iter().zip(&record.words).filter(|(word, _)| word.kind == WordClass::Telling);
        let in_title = |kind: WordClass| record.title.iter().filter(|&&at| words[at as usize].kind == kind).count();
        let text_length =
            telling.map(|(_, own)| own.count as usize).sum::<usize>().saturating_sub(in_title(WordClass::Telling));
        let title_length = (record.title.len() - in_title(WordClass::Compound)).try_into().unwrap_or(u8::MAX);
        Ok(Measures { scales, text_length: text_length.try_into().unwrap_or(u16::MAX), title_length, tier })
    }

    pub fn take(&mut self, source: &dyn Source, changes: &ItemChanges, analyzer: &Analyzer) -> Result<()> {
        // An item that only events name changes nothing here, so readers keep what they have worked out.
        let documents = changes.documents.iter().copied();
        let documents =
            &Vec::from_iter(documents.filter(|&(item, text)| text.is_some() || (item as usize) < self.items()));
        let (lead, mut met) = (record::lead(self.summary.get(source)?.trained_documents as usize), Met::default());
        for &(item, document) in documents {
            source.check()?;
            let mut bytes = Vec::new();
            if let Some(document) = document {
                met.record(&self.lexicon, source, document, analyzer, lead)?.write(&mut bytes);
            }
            let summary = self.summary.get_mut(source)?;
            let before = u32::from(!self.records.row(source, item)?.is_empty());
            summary.documents = summary.documents.saturating_add((!bytes.is_empty()).into()).saturating_sub(before);
            self.records.set_row(source, item, &bytes)?;
        }
        let mut changed = Vec::from_iter(documents.iter().map(|document| document.0));
        for &item in changes.described {
            let values = met.values(&self.lexicon, source, changes.attributes.searchable_of(item), analyzer)?;
            changed.extend(self.attributes.set(source, item, &values)?.then_some(item));
        }
        if changed.is_empty() {
            return Ok(());
        }
        self.lexicon.add(source, met.new.iter().map(String::as_str), analyzer, || source.check())?;
        let mut items = std::mem::take(&mut self.summary.get_mut(source)?.pending);
        for item in changed {
            source.check()?;
            self.measures.set(source, item, self.measure(source, item, PENDING)?)?;
            items.push(item);
        }
        items.sort_unstable();
        items.dedup();
        let (mut pending, mut bytes) = (Vec::new(), 0);
        for item in items {
            let length = self.bytes(source, item)?;
            pending.extend((length > 0).then_some(item));
            bytes += length;
        }
        if pending.len() > MOST_PENDING || bytes > MOST_PENDING_BYTES {
            self.merge(source)?;
        } else {
            self.summary.get_mut(source)?.pending = pending;
        }
        self.summary.get_mut(source)?.derived.take();
        Ok(())
    }

    /// Moves the pending documents to the recent tier or, if that would grow too large, all to the base.
    fn merge(&mut self, source: &dyn Source) -> Result<()> {
        self.measures.load_all(source)?;
        let (all, mut later) = (Vec::from_iter(0..self.measures.len() as u32), Vec::new());
        for &item in &all {
            later.extend((self.measures.get(source, item)?.tier > BASE).then_some(item));
        }
        let tier = if later.len() * RECENT_ONE_IN > all.len() { BASE } else { RECENT };
        if tier == BASE {
            self.load_records(source)?;
            self.attributes.load_all(source)?;
        }
        let items = if tier == BASE { &all } else { &later };
        let bytes = items.iter().map(|&item| self.bytes(source, item)).sum::<Result<usize>>()?;
        memory::require(6 * bytes + 100 * self.lexicon.len(), "merging the index of words", "allow more")?;
        let inverted = Inverted::new(self, source, items, || source.check())?;
        if tier == BASE {
            self.base.set(&inverted);
            self.recent.clear();
        } else {
            self.recent.set(&inverted);
        }
        later
            .into_iter()
            .try_for_each(|item| self.measures.set(source, item, Measures { tier, ..self.measures.get(source, item)? }))
    }
}

/// The tokens of one update.
#[derive(Default)]
struct Met {
    /// Each one's number, and whether it is telling.
    tokens: HashMap<String, (u32, bool)>,
    /// Those that the lexicon lacks, in the order of the numbers that they will get.
    new: Vec<String>,
    meter: memory::Meter,
}

impl Met {
    /// A token's number, and whether it is telling.
    fn number(
        &mut self,
        lexicon: &Lexicon,
        source: &dyn Source,
        token: &str,
        analyzer: &Analyzer,
    ) -> Result<(u32, bool)> {
        let token = clipped(token);
        if !self.tokens.contains_key(token) {
            let found = lexicon.find(source, token)?;
            let number = found.unwrap_or((lexicon.len() + self.new.len()) as u32);
            self.new.extend(found.is_none().then(|| token.into()));
            self.tokens.insert(token.into(), (number, WordClass::of(token, analyzer) == WordClass::Telling));
        }
        Ok(self.tokens[token])
    }

    fn read(
        &mut self,
        lexicon: &Lexicon,
        source: &dyn Source,
        text: &str,
        analyzer: &Analyzer,
    ) -> Result<Vec<(u32, bool)>> {
        /// What a new word takes until the update ends.
        const WORD_BYTES: usize = 300;
        let mut tokens = Vec::new();
        let take = |token: &str| {
            tokens.push(self.number(lexicon, source, token, analyzer)?);
            self.meter.reach(WORD_BYTES * self.tokens.len() + 16 * tokens.len(), "documents")
        };
        analyzer.read(text, || source.check(), take).map(|()| tokens)
    }

    fn record(
        &mut self,
        lexicon: &Lexicon,
        source: &dyn Source,
        document: &Document,
        analyzer: &Analyzer,
        lead: usize,
    ) -> Result<Record> {
        let title = self.read(lexicon, source, &document.title, analyzer)?;
        let text = self.read(lexicon, source, &document.text, analyzer)?;
        let all: Vec<u32> = title.iter().chain(&text).map(|token| token.0).collect();
        let telling = text.iter().filter(|token| token.1).map(|token| token.0);
        Ok(Record::new(&all, title.len(), record::title_hash(&document.title), telling.take(lead)))
    }

    fn values<'a>(
        &mut self,
        lexicon: &Lexicon,
        source: &dyn Source,
        values: impl Iterator<Item = &'a str>,
        analyzer: &Analyzer,
    ) -> Result<Vec<AttributeValue>> {
        let value = |value: &str| {
            let mut tokens = self.read(lexicon, source, value, analyzer)?;
            let code = attributes::code_token(value).filter(|_| attributes::is_code(value));
            tokens.extend(code.as_ref().map(|code| self.number(lexicon, source, code, analyzer)).transpose()?);
            Ok(AttributeValue { words: tokens.iter().map(|token| token.0).collect(), is_code: code.is_some() })
        };
        values.map(value).collect()
    }
}
