//! The words of a query, and the terms that each may stand for.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use hashbrown::{HashMap, HashSet};
use levenshtein_automata::{DFA, LevenshteinAutomatonBuilder};

use crate::data::tfidf::damped;
use crate::error::Result;
use crate::sections::Source;
use crate::signals::words::Field;
use crate::signals::words::index::lexicon::{WordClass, clipped};
use crate::signals::words::index::{Summary, TextIndex};
use crate::text::analyzer::Analyzer;
use crate::text::folding::fold;
use crate::text::tokens::is_unspaced;

/// A query of more tokens than this was pasted, not typed. It is neither completed nor corrected, and has no order.
const LONGEST_TYPED: usize = 64;
/// Of a pasted text, this many distinct tokens are looked up, and the most telling few are searched for.
const MOST_LOOKED_UP: usize = 250_000;
const MOST_SEARCHED: usize = 100;
const MOST_CORRECTED: usize = 8;
/// The words that are tried as completions, the commonest of them that are looked at, and the terms that are kept.
const MOST_TRIED: usize = 20_000;
const MOST_COMPLETIONS: usize = 1000;
const MOST_SENSES: usize = 300;
/// The fewest letters in a word that is corrected by one edit, and by two.
const LETTERS_FOR_EDITS: [usize; 2] = [2, 5];
/// A term that this many documents held at the training is taken to be in one still.
const SURELY_HELD: u32 = 64;

/// How a term came to stand for a typed word, surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    AsTyped,
    OtherForm,
    OtherAccents,
    Completed,
    OneEdit,
    TwoEdits,
}

impl Match {
    pub fn is_guess(self) -> bool {
        self >= Self::Completed
    }

    fn weight(self) -> f32 {
        match self {
            Self::AsTyped | Self::OtherForm => 1.0,
            Self::OtherAccents => 0.8,
            Self::Completed => 0.9,
            Self::OneEdit => 0.8,
            Self::TwoEdits => 0.7,
        }
    }
}

/// A guess counts for this much less where the word has matches as it stands.
const NEEDLESS_GUESS: f32 = 0.5;

#[derive(Clone, Copy)]
pub struct Sense {
    pub term: u32,
    /// The word that led to it.
    pub word: u32,
    pub reading: Match,
    pub weight: f32,
    /// How many documents held the term at the training.
    pub frequency: u32,
}

pub struct TypedWord {
    pub kind: WordClass,
    pub count: u32,
    pub has_digits: bool,
    /// Surest first, and of equally sure ones the commonest.
    pub senses: Vec<Sense>,
}

pub struct Query {
    /// Each distinct token once.
    pub words: Vec<TypedWord>,
    /// Places in `words`, as they were typed, without compounds.
    pub order: Vec<usize>,
}

impl Query {
    pub fn new(index: &TextIndex, analyzer: &Analyzer, source: &dyn Source, text: &str, exact: bool) -> Result<Self> {
        let (mut places, mut tokens, mut order) = (HashMap::<String, usize>::new(), Vec::new(), Vec::new());
        let take = |token: &str| {
            let token = clipped(token);
            if tokens.len() < MOST_LOOKED_UP && !places.contains_key(token) {
                places.insert(token.into(), tokens.len());
                tokens.push((token.to_owned(), 0_u32));
            }
            if let Some(&place) = places.get(token) {
                tokens[place].1 += 1;
                order.extend((order.len() <= LONGEST_TYPED).then_some(place));
            }
            Ok(())
        };
        analyzer.read(text, || source.check(), take)?;
        let (is_typed, finder) = (order.len() <= LONGEST_TYPED, Finder { index, analyzer, source });
        let kinds: Vec<WordClass> = tokens.iter().map(|token| WordClass::of(&token.0, analyzer)).collect();
        // A compound comes after its last part, and both may be unfinished.
        let ending = &order[order.iter().rposition(|&place| kinds[place] != WordClass::Compound).unwrap_or(0)..];
        let (mut words, mut corrections) = (Vec::new(), 0);
        for (place, ((token, count), &kind)) in tokens.iter().zip(&kinds).enumerate() {
            if place % 1000 == 999 {
                source.check()?;
            }
            let mut senses = finder.forms(token, kind)?;
            if is_typed && !exact {
                let (is_spelled, has_forms) =
                    (senses.iter().any(|sense| sense.reading != Match::OtherForm), !senses.is_empty());
                if ending.contains(&place) {
                    senses.extend(finder.completions(token)?);
                }
                if !is_spelled && kind == WordClass::Telling && corrections < MOST_CORRECTED {
                    corrections += 1;
                    senses.extend(finder.corrections(token, if senses.is_empty() { 2 } else { 1 })?);
                }
                let needless = senses.iter_mut().filter(|sense| has_forms && sense.reading.is_guess());
                needless.for_each(|sense| sense.weight *= NEEDLESS_GUESS);
            }
            words.push(TypedWord {
                kind,
                count: *count,
                has_digits: token.contains(char::is_numeric),
                senses: best_of(senses),
            });
        }
        order.retain(|&place| is_typed && kinds[place] != WordClass::Compound);
        if !is_typed {
            keep_most_telling(&mut words, index.summary.get(source)?);
        }
        Ok(Self { words, order })
    }
}

/// Each term once, by its surest reading. Ties stay in the dictionary's order, which no series of updates changes.
fn best_of(mut senses: Vec<Sense>) -> Vec<Sense> {
    let mut seen = HashSet::new();
    senses.sort_by_key(|sense| (sense.reading, std::cmp::Reverse(sense.frequency)));
    senses.retain(|sense| seen.insert(sense.term));
    senses.truncate(MOST_SENSES);
    senses
}

fn keep_most_telling(words: &mut Vec<TypedWord>, summary: &Summary) {
    words.retain(|word| !word.senses.is_empty());
    let worth = |word: &TypedWord| match word.kind {
        WordClass::Telling => damped(word.count as f32) * summary.idf(word.senses[0].frequency),
        WordClass::Stop | WordClass::Compound => 0.0,
    };
    words.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    words.truncate(MOST_SEARCHED);
}

struct Finder<'a> {
    index: &'a TextIndex,
    analyzer: &'a Analyzer,
    source: &'a dyn Source,
}

impl Finder<'_> {
    /// The word itself, with any accents, and the words that share a stem with it.
    fn forms(&self, token: &str, kind: WordClass) -> Result<Vec<Sense>> {
        let (dictionary, mut spelled, mut stemmed) = (&self.index.lexicon.dictionary, Vec::new(), Vec::new());
        dictionary.like(self.source, token, |entry| {
            let reading = if entry.spelling == token.as_bytes() { Match::AsTyped } else { Match::OtherAccents };
            spelled.extend((!entry.is_stem).then_some((entry.number, reading)));
        })?;
        for stem in if kind == WordClass::Telling { self.analyzer.stems(token) } else { Vec::new() } {
            dictionary.like(self.source, &stem, |entry| {
                let reading = if entry.spelling == stem.as_bytes() { Match::OtherForm } else { Match::OtherAccents };
                stemmed.push((entry.number, reading));
            })?;
        }
        Ok([self.senses(spelled, |_| true)?, self.senses(stemmed, |kind| kind == WordClass::Telling)?].concat())
    }

    fn completions(&self, token: &str) -> Result<Vec<Sense>> {
        let (prefix, mut found) = (fold(token), Vec::new());
        self.index.lexicon.dictionary.starting_with(self.source, prefix.as_bytes(), |entry| {
            found.extend((!entry.is_stem).then_some((entry.number, Match::Completed)));
            if found.len() < MOST_TRIED { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        if found.len() > MOST_COMPLETIONS {
            // Words are numbered from the commonest.
            found.select_nth_unstable(MOST_COMPLETIONS);
            found.truncate(MOST_COMPLETIONS);
        }
        self.senses(found, |_| true)
    }

    /// The nearest words within `most` edits, where swapping two neighbours is one. A number has none.
    fn corrections(&self, token: &str, most: usize) -> Result<Vec<Sense>> {
        let key = fold(token);
        let edits = most.min(LETTERS_FOR_EDITS.partition_point(|&letters| letters <= key.chars().count()));
        if edits == 0 || key.chars().any(is_unspaced) || key.chars().all(char::is_numeric) {
            return Ok(Vec::new());
        }
        let near = self.index.lexicon.dictionary.near(self.source, &automaton(&key, edits))?.into_iter();
        let found =
            near.map(|(word, edits)| (word, if edits > 1 { Match::TwoEdits } else { Match::OneEdit })).collect();
        let mut senses = self.senses(found, |_| true)?;
        let nearest = senses.iter().map(|sense| sense.reading).min();
        senses.retain(|sense| Some(sense.reading) == nearest);
        Ok(senses)
    }

    /// Those of the words that are of a `wanted` kind, and that some document still holds.
    fn senses(&self, words: Vec<(u32, Match)>, wanted: impl Fn(WordClass) -> bool) -> Result<Vec<Sense>> {
        let mut senses = Vec::new();
        for (number, reading) in words {
            let word = self.index.lexicon.word(self.source, number)?;
            // A completion that no document holds stands in no other reading's way.
            let is_trusted = word.frequency >= SURELY_HELD || reading == Match::Completed;
            if wanted(word.kind)
                && (is_trusted || !self.index.postings(self.source, word.term, Field::Text)?.is_empty())
            {
                let (term, weight, frequency) = (word.term, reading.weight(), word.frequency);
                senses.push(Sense { term, word: number, reading, weight, frequency });
            }
        }
        Ok(senses)
    }
}

fn automaton(word: &str, edits: usize) -> DFA {
    static BUILDERS: [OnceLock<LevenshteinAutomatonBuilder>; 2] = [const { OnceLock::new() }; 2];
    let slot = &BUILDERS[edits - 1];
    let builder = slot.get().unwrap_or_else(|| {
        // Made outside the lock, which a fork could otherwise find held.
        let builder = LevenshteinAutomatonBuilder::new(edits as u8, true);
        slot.get_or_init(|| builder)
    });
    builder.build_dfa(word)
}
