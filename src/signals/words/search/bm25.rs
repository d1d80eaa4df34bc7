//! BM25 over the matches. A typed word counts by its best sense.

use super::query::Query;
use super::word::{Role, TypedWord};
use crate::error::Result;
use crate::sections::Source;
use crate::signals::words::index::Summary;
use crate::signals::words::index::hits::Hit;
use crate::signals::words::index::lexicon::WordClass;
use crate::text::{quantities, tokens};

/// Beside telling words a stop word says little.
const MINOR_WEIGHT: f32 = 0.2;
/// The parts of a compound count too, and say most of what it does unless it is a code or a name.
const COMPOUND_WEIGHT: f32 = 0.4;
/// A word counts as held in full from this share of its idf on, which a title gives it.
const FULLY_HELD: f32 = 0.5;
/// Each of this many keywords is meant. Of the words of a sentence, many are not.
const KEYWORDS: f32 = 3.0;
/// A search in a term's hits takes as long as reading this many.
const HITS_IN_A_SEARCH: usize = 32;
/// A check for an interrupt costs as much as reading some ten thousand hits.
const HITS_BETWEEN_CHECKS: usize = 500_000;

#[derive(Clone, Copy, Default)]
pub struct Score {
    pub whole: f32,
    pub headings: f32,
    /// The share of the required words that the item holds, scaled down if they are many.
    pub coverage: f32,
}

pub struct Scores {
    /// For each match.
    pub all: Vec<Score>,
    pub best: f32,
    /// For each word of the query.
    pub idf: Vec<f32>,
}

fn idf(summary: &Summary, frequency: usize) -> f32 {
    let (documents, frequency) = (summary.documents as f32, frequency as f32);
    (((documents - frequency).max(0.0) + 0.5) / (frequency + 0.5)).ln_1p()
}

/// All senses share the word's frequency, or a rare one would outrank the word as it was typed.
fn frequency(word: &TypedWord) -> usize {
    let sure = word.senses.iter().filter(|sense| !sense.reading.is_guess()).map(|sense| sense.frequency).max();
    sure.or(word.senses.iter().map(|sense| sense.frequency).max()).unwrap_or(0)
}

fn weight(TypedWord { token, class, role, count, .. }: &TypedWord) -> f32 {
    let is_code = token.contains(char::is_numeric) && !quantities::is_measure_or_size(token);
    match class {
        _ if *role == Role::Minor => MINOR_WEIGHT,
        WordClass::Compound if !is_code && !tokens::has_sign(token) => COMPOUND_WEIGHT,
        _ => *count as f32,
    }
}

/// `matches` are in order.
pub fn score(query: &Query, matches: &[u32], summary: &Summary, source: &dyn Source) -> Result<Scores> {
    let idfs = Vec::from_iter(query.words.iter().map(|word| idf(summary, frequency(word))));
    let needed =
        |word: &TypedWord| if word.role == Role::Required && !word.senses.is_empty() { weight(word) } else { 0.0 };
    let total = query.words.iter().map(needed).sum::<f32>().max(f32::MIN_POSITIVE);
    let (mut all, mut best, mut unchecked) = (vec![Score::default(); matches.len()], BestSenses::new(matches), 0);
    for (word, &word_idf) in query.words.iter().zip(&idfs) {
        for sense in &word.senses {
            best.offer(&sense.hits, sense.weight * word_idf.min(idf(summary, sense.frequency)));
            unchecked += sense.hits.len();
            if unchecked > HITS_BETWEEN_CHECKS {
                unchecked = source.check().map(|()| 0)?;
            }
        }
        let (weight, coverage) = (weight(word), needed(word) / total * (KEYWORDS / total).min(1.0));
        // A title of stop words must reach the pool too.
        let heading_weight = if word.role == Role::Minor { 1.0 } else { weight };
        for (score, best) in all.iter_mut().zip(&mut best.values[1..]) {
            let [whole, headings, share] = std::mem::take(best);
            score.whole += weight * whole;
            score.headings += heading_weight * headings;
            score.coverage += coverage * (share / FULLY_HELD).min(1.0);
        }
    }
    let best = all.iter().fold(f32::MIN_POSITIVE, |best, score| best.max(score.whole));
    Ok(Scores { all, best, idf: idfs })
}

/// For each match, the most that any sense of one word gives it: in all, by its headings, and as a share.
struct BestSenses<'a> {
    matches: &'a [u32],
    /// Each item's place in `values`, if that has been needed. Place 0 takes the hits of all that are no matches,
    /// which spares a branch that cannot be predicted.
    places: Vec<u32>,
    values: Vec<[f32; 3]>,
}

impl<'a> BestSenses<'a> {
    fn new(matches: &'a [u32]) -> Self {
        Self { matches, places: Vec::new(), values: vec![[0.0; 3]; matches.len() + 1] }
    }

    fn offer(&mut self, hits: &[Hit], most: f32) {
        let raise = |best: &mut [f32; 3], hit: &Hit| {
            *best = [best[0].max(most * hit.share), best[1].max(most * hit.heading_share), best[2].max(hit.share)];
        };
        if self.matches.len() * HITS_IN_A_SEARCH <= hits.len().max(HITS_IN_A_SEARCH.pow(2)) {
            for (item, best) in self.matches.iter().zip(&mut self.values[1..]) {
                hits.binary_search_by_key(item, |hit| hit.item).into_iter().for_each(|at| raise(best, &hits[at]));
            }
            return;
        }
        if self.places.is_empty() {
            self.places = vec![0; self.matches.last().map_or(0, |&last| last as usize + 1)];
            self.matches.iter().zip(1..).for_each(|(&item, place)| self.places[item as usize] = place);
        }
        for hit in hits {
            raise(&mut self.values[self.places.get(hit.item as usize).map_or(0, |&place| place as usize)], hit);
        }
    }
}
