//! BM25F over title and text (Robertson, Zaragoza and Taylor 2004). A typed word counts by its best sense.

use super::query::{Query, Sense, TypedWord};
use crate::error::Result;
use crate::kernels::{Entry, Tally};
use crate::sections::Source;
use crate::signals::words::Field;
use crate::signals::words::index::lexicon::WordClass;
use crate::signals::words::index::{Measures, Summary, TextIndex};

/// The usual `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_SHARE: f32 = 0.75;
/// However long a text is, holding a word is worth this much (after Lv and Zhai 2011).
const LEAST_SATURATION: f32 = 0.25;
/// A word of the title counts as this many of the text.
const TITLE_WEIGHT: f32 = 3.0;
/// Beside telling words a stop word says little. The parts of a compound count too, and say most of what it
/// does unless it is a code.
const STOP_WEIGHT: f32 = 0.2;
const COMPOUND_WEIGHT: f32 = 0.4;
/// The guesses at one word that are looked for in texts, and their postings. The others are looked for in titles.
const GUESSES_IN_TEXTS: usize = 50;
const GUESSED_POSTINGS: u32 = 50_000;
/// A check for an interrupt costs as much as reading some ten thousand postings.
const POSTINGS_BETWEEN_CHECKS: usize = 500_000;

pub struct Scores {
    pub items: Vec<Entry>,
    pub best: f32,
    /// By their titles alone.
    pub titles: Vec<Entry>,
    /// For each word of the query.
    pub idf: Vec<f32>,
}

pub fn saturated(count: f32) -> f32 {
    count / (count + SATURATION)
}

/// What a field's counts are divided by.
fn relative_length(summary: &Summary, measures: Measures, field: Field) -> f32 {
    let length = if field == Field::Text { f32::from(measures.text_length) } else { f32::from(measures.title_length) };
    1.0 - LENGTH_SHARE + LENGTH_SHARE * length / summary.mean_lengths[field as usize].max(1.0)
}

fn idf(summary: &Summary, frequency: usize) -> f32 {
    let (documents, frequency) = (summary.documents as f32, frequency as f32);
    (((documents - frequency).max(0.0) + 0.5) / (frequency + 0.5)).ln_1p()
}

pub fn score(index: &TextIndex, source: &dyn Source, query: &Query) -> Result<Scores> {
    let (summary, mut tallies) = (index.summary.get(source)?, [(); 2].map(|()| Tally::new(index.items())));
    let is_telling = query.words.iter().any(|word| word.kind == WordClass::Telling && !word.senses.is_empty());
    let (mut idfs, mut unchecked) = (Vec::new(), 0);
    for word in &query.words {
        let is_minor = is_telling && word.kind == WordClass::Stop;
        let hits = read(index, source, word, is_minor)?;
        unchecked += hits.iter().map(|hits| hits.counts[0].len()).sum::<usize>();
        if unchecked > POSTINGS_BETWEEN_CHECKS {
            unchecked = source.check().map(|()| 0)?;
        }
        // All senses share the word's frequency, or a rare one would outrank the word as it was typed.
        let frequency = |hits: &Hits| hits.frequency;
        let sure = hits.iter().filter(|hits| !hits.sense.reading.is_guess()).map(frequency).max();
        let shared = sure.or(hits.iter().map(frequency).max()).unwrap_or(0);
        idfs.push(idf(summary, shared));
        let weight = match word.kind {
            WordClass::Compound if !word.has_digits => COMPOUND_WEIGHT,
            _ if is_minor => STOP_WEIGHT,
            _ => word.count as f32,
        };
        for (field, tally) in tallies.iter_mut().enumerate() {
            let mut best = Vec::new();
            for Hits { sense, frequency, counts } in &hits {
                let most = sense.weight * idf(summary, shared.max(*frequency));
                best.extend(
                    counts[field]
                        .iter()
                        .map(|hit| Entry::new(hit.index, most * saturated(hit.value).max(LEAST_SATURATION))),
                );
            }
            if hits.len() > 1 {
                best.sort_by_key(|hit| hit.index);
                best.dedup_by(|next, kept| {
                    kept.value = if next.index == kept.index { kept.value.max(next.value) } else { kept.value };
                    next.index == kept.index
                });
            }
            tally.add_row(if field == Field::Title as usize && is_minor { 1.0 } else { weight }, &best);
        }
    }
    let [items, titles] = tallies.map(|mut tally| tally.take());
    let best = items.iter().fold(f32::MIN_POSITIVE, |best, found| best.max(found.value));
    Ok(Scores { items, best, titles, idf: idfs })
}

struct Hits {
    sense: Sense,
    frequency: usize,
    /// Weighted and set against their fields' lengths: of title and text together, and of the title.
    counts: [Vec<Entry>; 2],
}

/// A word that `is_minor` is looked for only in titles, unless it is a rare one.
fn read(index: &TextIndex, source: &dyn Source, word: &TypedWord, is_minor: bool) -> Result<Vec<Hits>> {
    let (summary, mut all, mut guesses, mut guessed_postings) = (index.summary.get(source)?, Vec::new(), 0, 0_u32);
    for &sense in &word.senses {
        let mut reads_texts = !is_minor || sense.frequency <= summary.trained_documents / 10;
        if reads_texts && sense.reading.is_guess() {
            let postings = guessed_postings.saturating_add(sense.frequency);
            reads_texts = all.is_empty() || guesses < GUESSES_IN_TEXTS && postings <= GUESSED_POSTINGS;
            if reads_texts {
                (guesses, guessed_postings) = (guesses + 1, postings);
            }
        }
        let titles = index.postings(source, sense.term, Field::Title)?;
        let weigh = |count: u32, measures, field| {
            let weight = if field == Field::Title { TITLE_WEIGHT } else { 1.0 };
            weight * count as f32 / relative_length(summary, measures, field)
        };
        let in_titles: Vec<Entry> = titles
            .iter()
            .map(|found| Entry::new(found.item, weigh(found.count, found.measures, Field::Title)))
            .collect();
        let (frequency, in_both) = if reads_texts {
            let mut titles = titles.iter().zip(&in_titles).peekable();
            let in_both = index.postings(source, sense.term, Field::Text)?.into_iter().map(|found| {
                let title = titles.next_if(|title| title.0.item == found.item);
                let (count, weighed) = title.map_or((0, 0.0), |title| (title.0.count, title.1.value));
                Entry::new(found.item, weighed + weigh(found.count.saturating_sub(count), found.measures, Field::Text))
            });
            (in_both.len(), in_both.collect())
        } else {
            (titles.len().max(sense.frequency as usize), in_titles.clone())
        };
        all.push(Hits { sense, frequency, counts: [in_both, in_titles] });
    }
    Ok(all)
}
