//! Builds the index at a training, and takes changed documents into it.

use bytemuck::Zeroable;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::lexicon::{WordClass, clipped};
use super::postings::{BASE, Inverted, PENDING, RECENT};
use super::{MOST_PENDING, Measures, Summary, TextIndex};
use crate::data::corpus::{Corpus, Document};
use crate::error::Result;
use crate::job::Job;
use crate::memory;
use crate::sections::{Resident, Sections, Source};
use crate::signals::words::Field;
use crate::text::analyzer::Analyzer;
use crate::text::record::{self, Record};

/// Of records. Each reader inverts them once.
const MOST_PENDING_BYTES: usize = 32 << 10;
/// The recent tier is written whole at each merge, so it holds at most one document in this many.
const RECENT_ONE_IN: usize = 16;

impl TextIndex {
    pub fn fit(&mut self, corpus: &Corpus, job: &Job) -> Result<()> {
        let (source, vocabulary) = (&Resident, &corpus.vocabulary);
        self.lexicon.add(source, vocabulary.tokens(), &vocabulary.analyzer, || job.check())?;
        self.records.set_ragged(&corpus.records);
        let items: Vec<u32> = (0..corpus.records.len() as u32).collect();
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

    fn measure(&self, source: &dyn Source, item: u32, tier: u8) -> Result<Measures> {
        let record = self.record(source, item, false)?;
        if record.words.is_empty() {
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

    /// A deleted document is `None`.
    pub fn take(
        &mut self,
        source: &dyn Source,
        documents: &[(u32, Option<&Document>)],
        analyzer: &Analyzer,
    ) -> Result<()> {
        // An item that only events name changes nothing here, so readers keep what they have worked out.
        let documents = &Vec::from_iter(
            documents.iter().copied().filter(|&(item, text)| text.is_some() || (item as usize) < self.items()),
        );
        if documents.is_empty() {
            return Ok(());
        }
        let (lead, mut met) = (record::lead(self.summary.get(source)?.trained_documents as usize), Met::default());
        for &(item, document) in documents {
            source.check()?;
            let mut bytes = Vec::new();
            if let Some(document) = document {
                met.record(self, source, document, analyzer, lead)?.write(&mut bytes);
            }
            let summary = self.summary.get_mut(source)?;
            let before = u32::from(!self.records.row(source, item)?.is_empty());
            summary.documents = summary.documents.saturating_add((!bytes.is_empty()).into()).saturating_sub(before);
            self.records.set_row(source, item, &bytes)?;
        }
        self.lexicon.add(source, met.new.iter().map(String::as_str), analyzer, || source.check())?;
        let mut items = std::mem::take(&mut self.summary.get_mut(source)?.pending);
        for &(item, _) in documents {
            source.check()?;
            self.measures.set(source, item, self.measure(source, item, PENDING)?)?;
            items.push(item);
        }
        items.sort_unstable();
        items.dedup();
        let (mut pending, mut bytes) = (Vec::new(), 0);
        for item in items {
            let length = self.records.row(source, item)?.len();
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
        }
        let items = if tier == BASE { &all } else { &later };
        let bytes = items.iter().map(|&item| Ok(self.records.row(source, item)?.len())).sum::<Result<usize>>()?;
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
    fn record(
        &mut self,
        index: &TextIndex,
        source: &dyn Source,
        document: &Document,
        analyzer: &Analyzer,
        lead: usize,
    ) -> Result<Record> {
        /// What a new word takes until the update ends.
        const WORD_BYTES: usize = 300;
        let mut read = |text: &str| {
            let mut tokens = Vec::new();
            let take = |token: &str| {
                let token = clipped(token);
                if !self.tokens.contains_key(token) {
                    let found = index.lexicon.find(source, token)?;
                    let number = found.unwrap_or((index.lexicon.len() + self.new.len()) as u32);
                    self.new.extend(found.is_none().then(|| token.into()));
                    self.tokens.insert(token.into(), (number, WordClass::of(token, analyzer) == WordClass::Telling));
                }
                tokens.push(self.tokens[token]);
                self.meter.reach(WORD_BYTES * self.tokens.len() + 16 * tokens.len(), "documents")
            };
            analyzer.read(text, || source.check(), take).map(|()| tokens)
        };
        let (title, text) = (read(&document.title)?, read(&document.text)?);
        let all: Vec<u32> = title.iter().chain(&text).map(|token| token.0).collect();
        let telling = text.iter().filter(|token| token.1).map(|token| token.0);
        Ok(Record::new(&all, title.len(), record::title_hash(&document.title), telling.take(lead)))
    }
}
