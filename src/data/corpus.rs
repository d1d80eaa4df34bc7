//! Documents as rows of word numbers, made on all cores as the text streams in.

use hashbrown::HashMap;
use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::error::Result;
use crate::job::Job;
use crate::kernels::Ragged;
use crate::memory::Meter;
use crate::options::Options;
use crate::text::analyzer::Analyzer;
use crate::text::record::{self, Record};
use crate::text::tokens::is_compound;
use crate::text::vocabulary::Vocabulary;

/// What a distinct word takes in a hash table, beside its letters.
const WORD_BYTES: usize = 128;

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub title: String,
    pub text: String,
}

impl Document {
    /// Changes when the document does, and is never 0.
    pub fn fingerprint(&self) -> u64 {
        xxh3_64_with_seed(self.text.as_bytes(), xxh3_64(self.title.as_bytes())).max(1)
    }
}

#[derive(Clone, Default)]
pub struct Corpus {
    pub vocabulary: Vocabulary,
    /// Each document's words of the vocabulary, with those of its title first.
    pub texts: Ragged<u32>,
    /// Each document's [`Record`] of all its tokens; none without the `words` signal.
    pub records: Ragged<u8>,
    pub fingerprints: Vec<u64>,
}

#[derive(Default)]
pub struct CorpusBuilder {
    analyzer: Analyzer,
    met: HashMap<Box<str>, u32>,
    /// The short words of `met` again. These keys lie in the table itself, which halves the cache misses.
    short: HashMap<[u32; 3], u32>,
    letters: usize,
    corpus: Corpus,
    /// The length and the hash of each.
    titles: Vec<(usize, u16)>,
    meter: Meter,
}

/// One thread's share of a batch. Words that were not met before the batch are numbered past those that were.
#[derive(Default)]
struct Share {
    texts: Ragged<u32>,
    titles: Vec<(usize, u16)>,
    fresh: HashMap<String, u32>,
    meter: Meter,
}

impl CorpusBuilder {
    pub fn new(options: &Options) -> Self {
        Self { analyzer: Analyzer::new(&options.text), ..Self::default() }
    }

    pub fn add(&mut self, batch: &[Document], job: &Job) -> Result<()> {
        let known = self.met.len() as u32;
        let shares: Vec<Share> = batch
            .par_iter()
            .try_fold(Share::default, |share, each| self.tokenize(share, each, job))
            .collect::<Result<_>>()?;
        for mut share in shares {
            let mut numbers = vec![0; share.fresh.len()];
            let tokens = self.corpus.texts.values().len() + share.texts.values().len();
            self.meter
                .reach(4 * tokens + WORD_BYTES * (self.met.len() + share.fresh.len()) + self.letters, "documents")?;
            for (word, local) in share.fresh {
                job.check()?;
                let (next, key, letters) = (self.met.len() as u32, short_key(&word), word.len());
                let number = *self.met.entry(word.into()).or_insert(next);
                self.short.extend(key.map(|key| (key, number)));
                self.letters += if number == next { letters } else { 0 };
                numbers[local as usize] = number;
            }
            share.texts.filter_map(|word| Some(word.checked_sub(known).map_or(word, |local| numbers[local as usize])));
            self.corpus.texts.append(&share.texts);
            self.titles.append(&mut share.titles);
        }
        self.corpus.fingerprints.extend(batch.iter().map(Document::fingerprint));
        Ok(())
    }

    fn tokenize(&self, mut share: Share, document: &Document, job: &Job) -> Result<Share> {
        let mut append = |text: &str, words: &mut Vec<u32>| {
            job.check()?;
            self.analyzer.read(
                text,
                || job.check(),
                |word| {
                    let known = short_key(word).map_or_else(|| self.met.get(word), |key| self.short.get(&key));
                    words.push(known.copied().unwrap_or_else(|| {
                        let next = share.fresh.len() as u32;
                        self.met.len() as u32 + *share.fresh.entry_ref(word).or_insert(next)
                    }));
                    share.meter.reach(4 * words.len() + WORD_BYTES * share.fresh.len(), "documents")
                },
            )
        };
        let mut words = Vec::with_capacity(document.text.len() / 4);
        append(&document.title, &mut words)?;
        let title = words.len();
        append(&document.text, &mut words)?;
        share.titles.push((title, record::title_hash(&document.title)));
        share.texts.push(words);
        Ok(share)
    }

    pub fn finish(self, options: &Options, job: &Job) -> Result<Corpus> {
        let Self { met, mut corpus, titles, .. } = self;
        let mut counts = vec![0; met.len()];
        corpus.texts.values().iter().for_each(|&word| counts[word as usize] += 1);
        let (vocabulary, renumbered) = Vocabulary::choose(met, &counts, &options.text);
        corpus.texts.filter_map(|word| Some(renumbered[word as usize]));
        if options.uses("words") {
            let (stop_list, lead) = (&vocabulary.analyzer.stop_list, record::lead(titles.len()));
            let is_keyword: Vec<bool> =
                vocabulary.tokens().map(|word| !is_compound(word) && !stop_list.holds(word)).collect();
            let write = |(): &mut (), item: usize, bytes: &mut Vec<u8>| {
                let (tokens, (length, hash)) = (corpus.texts.row(item), titles[item]);
                let keywords = tokens[length..].iter().copied().filter(|&word| is_keyword[word as usize]);
                Record::new(tokens, length, hash, keywords.take(lead)).write(bytes);
            };
            corpus.records = Ragged::build(titles.len(), job, || (), write)?;
        }
        corpus.texts.filter_map(|word| ((word as usize) < vocabulary.len()).then_some(word));
        Ok(Corpus { vocabulary, ..corpus })
    }
}

/// A word of up to twelve bytes, padded with zeros, which no word holds.
#[inline]
fn short_key(word: &str) -> Option<[u32; 3]> {
    let packed =
        (word.len() <= 12).then(|| word.bytes().fold(0_u128, |packed, byte| packed << 8 | u128::from(byte)))?;
    Some([packed as u32, (packed >> 32) as u32, (packed >> 64) as u32])
}
