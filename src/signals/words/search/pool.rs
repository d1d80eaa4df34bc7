//! A closer look at the best matches: how near the query's words stand, and how like the query the title is.

use hashbrown::HashMap;

use super::Matches;
use super::bm25::{Score, Scores};
use super::query::{LONGEST_TYPED, Query};
use super::senses::Reading;
use super::word::{Role, TypedWord};
use crate::error::Result;
use crate::kernels::{Entry, sparse};
use crate::sections::Source;
use crate::signals::words::index::TextIndex;
use crate::signals::words::index::hits::saturated;
use crate::signals::words::index::lexicon::{Word, WordClass};
use crate::text::record::Record;

/// The best this many by BM25, and as many by their titles alone. It does not depend on how many rows are asked for.
const POOL: usize = 50;
/// Those that tie with the last come in too, up to this many, so that items alike are scored alike.
const POOL_WITH_TIES: usize = 250;
/// Two words further apart than this are not near. Stop words are not counted.
const WINDOW: usize = 5;
const LONGEST_TITLE: usize = 100;
const MOST_VALUES: usize = 50;
/// An attribute's value that is the query, such as a brand or a category, counts as this share of such a title.
const VALUE_AS_TITLE: f32 = 0.5;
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

/// Fills the features of the pool. `scores` are those of the `found` items.
pub fn rerank(
    index: &TextIndex,
    source: &dyn Source,
    query: &Query,
    found: &[u32],
    scores: &Scores,
    hash: u16,
) -> Result<Matches> {
    let (mut matches, order) = (Matches::default(), query.order());
    if order.is_empty() {
        // A pasted text may be a very long title.
        for item in pool(found, scores) {
            let record = index.record(source, item, false)?;
            let is_title = record.title_hash == hash && record.title.len() > LONGEST_TYPED;
            matches.title.extend(is_title.then_some(Entry::new(item, 1.0)));
        }
        return Ok(matches);
    }
    let mut senses: HashMap<u32, Vec<(usize, f32)>> = HashMap::new();
    for (place, word) in query.words.iter().enumerate() {
        for sense in &word.senses {
            sense.terms.iter().for_each(|&term| senses.entry(term).or_default().push((place, sense.weight)));
        }
    }
    let as_typed = |place: usize| query.words[place].senses.first().filter(|sense| sense.reading == Reading::AsTyped);
    let spellings: Vec<Option<u32>> =
        (0..query.words.len()).map(|place| as_typed(place).map(|sense| sense.words[0])).collect();
    let is_telling = |&place: &usize| query.words[place].class == WordClass::Telling;
    let telling: Vec<usize> = order.iter().copied().filter(is_telling).collect();
    let pairs: Vec<[usize; 2]> = telling.windows(2).map(|pair| [pair[0], pair[1]]).collect();
    let is_needed = |word: &&TypedWord| word.class == WordClass::Compound && word.role == Role::Required;
    let compounds = Vec::from_iter(query.words.iter().filter(is_needed).filter(|word| word.is_known()));

    for item in pool(found, scores) {
        let record = index.record(source, item, !pairs.is_empty())?;
        let see = |word: &Word, number: u32| Seen {
            kind: word.kind,
            number,
            senses: senses.get(&word.term).map_or(&[], Vec::as_slice),
        };
        let words = index.lexicon.words(source, &record)?;
        let seen: Vec<Seen> = words.iter().zip(&record.words).map(|(word, own)| see(word, own.number)).collect();
        let see_all = |places: &[u32]| places.iter().map(|&at| seen[at as usize]).collect::<Vec<_>>();
        let mut fields = vec![see_all(&record.title[..record.title.len().min(LONGEST_TITLE)]), see_all(&record.lead)];
        for value in index.attributes.of(source, item)?.iter().take(MOST_VALUES) {
            let numbers = &value.words[..value.words.len().min(LONGEST_TITLE)];
            let words = index.lexicon.words_of(source, numbers)?;
            fields.push(words.iter().zip(numbers).map(|(word, &number)| see(word, number)).collect());
        }
        fields.iter_mut().for_each(|words| words.retain(|word| word.kind != WordClass::Compound));

        // `Net` is not the title `.NET`, nor `4 x 2` the title `2 x 4`.
        let is_held = |word: &&TypedWord| word.senses.iter().any(|sense| sense.holds(item));
        let title = if compounds.iter().all(is_held) { likeness(&order, &spellings, &fields[0]) } else { 0.0 };
        let verbatim = if record.title_hash == hash && title > 0.5 { VERBATIM } else { 0.0 };
        let values = fields[2..].iter().map(|value| VALUE_AS_TITLE * likeness(&order, &spellings, value).powi(4));
        matches.title.push(Entry::new(item, (1.0 - VERBATIM) * values.fold(title.powi(4), f32::max) + verbatim));
        fields.iter_mut().for_each(|words| words.retain(|word| word.kind == WordClass::Telling));
        matches.nearness.push(Entry::new(item, nearness(&pairs, &fields, &scores.idf) / scores.best));
        matches.spelling.push(Entry::new(item, spelled_share(&order, &spellings, &record)));
    }
    Ok(matches)
}

fn pool(found: &[u32], scores: &Scores) -> Vec<u32> {
    let best = |value: fn(&Score) -> f32| {
        let all = found.iter().zip(&scores.all).map(|(&item, score)| Entry::new(item, value(score)));
        let mut best = Vec::from_iter(all.filter(|found| found.value > 0.0));
        sparse::keep_largest(&mut best, POOL_WITH_TIES);
        best.sort_unstable_by(Entry::largest_first);
        let least = best.get(POOL - 1).map_or(0.0, |last| last.value);
        best.into_iter().take_while(move |found| found.value >= least).map(|found| found.index)
    };
    let mut items: Vec<u32> = best(|score| score.whole).chain(best(|score| score.headings)).collect();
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
fn nearness(pairs: &[[usize; 2]], fields: &[Vec<Seen>], idf: &[f32]) -> f32 {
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
