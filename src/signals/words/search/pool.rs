//! A closer look at the best matches: how near the query's words stand, and how like the query the title is.

use hashbrown::HashMap;

use super::Matches;
use super::bm25::{Scores, saturated};
use super::query::{Match, Query};
use crate::error::Result;
use crate::kernels::{Entry, sparse};
use crate::sections::Source;
use crate::signals::words::index::TextIndex;
use crate::signals::words::index::lexicon::{Word, WordClass};
use crate::text::bits::Counted;
use crate::text::record::Record;

/// The best this many by BM25, and as many by their titles alone. It does not depend on how many rows are asked for.
const POOL: usize = 50;
/// Those that tie with the last come in too, up to this many, so that items alike are scored alike.
const POOL_WITH_TIES: usize = 250;
/// Two words further apart than this are not near. Stop words are not counted.
const WINDOW: usize = 5;
const LONGEST_TITLE: usize = 100;
/// What a word of the title is worth where it is not spelled as typed, beside its sense's weight.
const OTHER_SPELLING: f32 = 0.95;
/// The part of the title's value that takes the very same punctuation.
const VERBATIM: f32 = 0.25;

/// A document's word, as the query sees it.
#[derive(Clone, Copy)]
struct Seen<'a> {
    kind: WordClass,
    number: u32,
    /// The places in the query of the words that it may stand for, each with the sense's weight.
    senses: &'a [(usize, f32)],
}

/// Fills all but `bm25`.
pub fn rerank(index: &TextIndex, source: &dyn Source, query: &Query, scores: &Scores, hash: u16) -> Result<Matches> {
    let mut matches = Matches::default();
    if query.order.is_empty() {
        return Ok(matches);
    }
    let mut senses: HashMap<u32, Vec<(usize, f32)>> = HashMap::new();
    for (place, word) in query.words.iter().enumerate() {
        word.senses.iter().for_each(|sense| senses.entry(sense.term).or_default().push((place, sense.weight)));
    }
    let as_typed = |place: usize| query.words[place].senses.first().filter(|sense| sense.reading == Match::AsTyped);
    let spellings: Vec<Option<u32>> =
        (0..query.words.len()).map(|place| as_typed(place).map(|sense| sense.word)).collect();
    let telling: Vec<usize> =
        query.order.iter().copied().filter(|&place| query.words[place].kind == WordClass::Telling).collect();
    let mut pairs: Vec<[usize; 2]> =
        telling.windows(2).filter(|pair| pair[0] != pair[1]).map(|pair| [pair[0], pair[1]]).collect();
    pairs.sort_unstable();
    pairs.dedup();

    for item in pool(scores) {
        let record = index.record(source, item, !pairs.is_empty())?;
        let see = |(word, own): (&Word, &Counted)| Seen {
            kind: word.kind,
            number: own.number,
            senses: senses.get(&word.term).map_or(&[], Vec::as_slice),
        };
        let seen: Vec<Seen> = index.lexicon.words(source, &record)?.iter().zip(&record.words).map(see).collect();
        let see_all = |places: &[u32]| places.iter().map(|&at| seen[at as usize]).collect::<Vec<_>>();
        let (mut title, lead) =
            (see_all(&record.title[..record.title.len().min(LONGEST_TITLE)]), see_all(&record.lead));
        title.retain(|word| word.kind != WordClass::Compound);

        let likeness = likeness(&query.order, &spellings, &title);
        let verbatim = if record.title_hash == hash && likeness > 0.5 { VERBATIM } else { 0.0 };
        matches.title.push(Entry::new(item, (1.0 - VERBATIM) * likeness.powi(4) + verbatim));
        title.retain(|word| word.kind == WordClass::Telling);
        matches.nearness.push(Entry::new(item, nearness(&pairs, [&title, &lead], &scores.idf) / scores.best));
        matches.spelling.push(Entry::new(item, spelled_share(&query.order, &spellings, &record)));
    }
    Ok(matches)
}

fn pool(scores: &Scores) -> Vec<u32> {
    let best = |all: &Vec<Entry>| {
        let mut best = all.clone();
        sparse::keep_largest(&mut best, POOL_WITH_TIES);
        best.sort_unstable_by(Entry::largest_first);
        let least = best.get(POOL - 1).map_or(0.0, |last| last.value);
        best.into_iter().take_while(move |found| found.value >= least).map(|found| found.index)
    };
    let mut items: Vec<u32> = best(&scores.items).chain(best(&scores.titles)).collect();
    items.sort_unstable();
    items.dedup();
    items
}

/// The words that query and title have in the same order, as a share of both: 1 if they are the same.
fn likeness(order: &[usize], spellings: &[Option<u32>], title: &[Seen]) -> f32 {
    // The longest common subsequence, a row of its table at a time.
    let mut common = vec![0.0_f32; order.len() + 1];
    for word in title.iter().filter(|word| !word.senses.is_empty()) {
        let mut diagonal = 0.0;
        for (at, &place) in order.iter().enumerate() {
            let weight = word.senses.iter().find(|sense| sense.0 == place).map_or(0.0, |sense| sense.1);
            // Even a doubtful reading makes a word that is there worth much more than one that is not.
            let worth = if spellings[place] == Some(word.number) { 1.0 } else { OTHER_SPELLING * weight.powf(0.25) };
            let best = common[at].max(common[at + 1]).max(diagonal + worth);
            diagonal = std::mem::replace(&mut common[at + 1], best);
        }
    }
    2.0 * common[order.len()] / (order.len() + title.len()) as f32
}

/// Neighbours in the query count as one more word where they stand near each other (Rasolofo and Savoy 2003).
fn nearness(pairs: &[[usize; 2]], fields: [&[Seen]; 2], idf: &[f32]) -> f32 {
    let mut counts = vec![0.0; pairs.len()];
    for words in fields {
        for (at, first) in words.iter().enumerate().filter(|(_, word)| !word.senses.is_empty()) {
            for (second, distance) in words[at + 1..].iter().take(WINDOW).zip(1_u8..) {
                for (one, other) in
                    first.senses.iter().flat_map(|one| second.senses.iter().map(move |other| (one, other)))
                {
                    // In the other order they are a step further apart.
                    for (pair, distance) in [([one.0, other.0], distance), ([other.0, one.0], distance + 1)] {
                        if let Ok(found) = pairs.binary_search(&pair) {
                            counts[found] += one.1 * other.1 / f32::from(distance * distance);
                        }
                    }
                }
            }
        }
    }
    pairs.iter().zip(counts).map(|(&[one, other], count)| idf[one].min(idf[other]) * saturated(count)).sum()
}

/// The share of the query's words that the document holds just as they were typed.
fn spelled_share(order: &[usize], spellings: &[Option<u32>], record: &Record) -> f32 {
    let is_held = |word: u32| record.words.binary_search_by_key(&word, |held| held.number).is_ok();
    order.iter().filter(|&&place| spellings[place].is_some_and(is_held)).count() as f32 / order.len() as f32
}
