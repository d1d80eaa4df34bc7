//! The terms that one typed word may stand for: its forms, its completions and its corrections.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::sync::OnceLock;

use hashbrown::HashMap;
use levenshtein_automata::LevenshteinAutomatonBuilder;

use super::catalogue::Catalogue;
use crate::error::Result;
use crate::sections::Source;
use crate::signals::words::index::TextIndex;
use crate::signals::words::index::hits::{Hit, Reach};
use crate::signals::words::index::lexicon::WordClass;
use crate::signals::words::index::memo::once;
use crate::text::analyzer::Analyzer;
use crate::text::folding::{fold, joiners_in_numbers};
use crate::text::quantities;
use crate::text::tokens::{self, is_unspaced};

/// The words that are tried as completions, the commonest of them that are looked at, and the terms that are kept.
const MOST_TRIED: usize = 20_000;
const MOST_COMPLETIONS: usize = 1000;
const MOST_SENSES: usize = 300;
/// The guesses at one word that are looked for in texts, and their postings. The others are looked for in headings.
const GUESSES_IN_TEXTS: usize = 50;
const GUESSED_POSTINGS: u32 = 50_000;
/// The fewest letters in a word that is corrected by one edit and by two
const LETTERS_FOR_EDITS: [usize; 2] = [2, 5];
/// The same for one edit in the start of a word.
const FIRST_LETTERS_FOR_EDIT: usize = 3;

/// How a term came to stand for a typed word, surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    AsTyped,
    OtherForm,
    Synonym,
    /// Joined to its neighbour, or taken apart.
    Respaced,
    OtherAccents,
    /// The last part of a longer word.
    Head,
    Completed,
    OneEdit,
    TwoEdits,
}

impl Reading {
    pub fn is_guess(self) -> bool {
        self >= Self::Completed
    }

    pub fn weight(self) -> f32 {
        match self {
            Self::AsTyped | Self::OtherForm | Self::Synonym => 1.0,
            Self::Respaced | Self::Completed => 0.9,
            Self::OtherAccents | Self::Head | Self::OneEdit => 0.8,
            Self::TwoEdits => 0.7,
        }
    }
}

/// A word of the lexicon, which no item need hold any longer.
pub type Candidate = (u32, Reading);

#[derive(Clone)]
pub struct Sense<'a> {
    /// One, or those of a phrase.
    pub terms: Vec<u32>,
    /// The words that led to the first term, surest first.
    pub words: Vec<u32>,
    pub class: WordClass,
    pub reading: Reading,
    pub weight: f32,
    /// In order of item. One of them at least is listed.
    pub hits: Cow<'a, [Hit]>,
    /// How many items hold it, whether or not the hits cover their texts.
    pub frequency: usize,
}

impl Sense<'_> {
    pub fn holds(&self, item: u32) -> bool {
        self.hits.binary_search_by_key(&item, |hit| hit.item).is_ok()
    }
}

/// Looks words up in one model.
#[derive(Clone, Copy)]
pub struct Finder<'a> {
    pub index: &'a TextIndex,
    pub analyzer: &'a Analyzer,
    pub source: &'a dyn Source,
    pub catalogue: Catalogue<'a>,
    pub reach: Reach,
}

impl<'a> Finder<'a> {
    /// The word itself, with any accents, and the words that share a stem with it.
    pub fn forms(&self, token: &str) -> Result<Vec<Candidate>> {
        let (lexicon, mut found, mut stemmed) = (&self.index.lexicon, Vec::new(), Vec::new());
        lexicon.dictionary.like(self.source, token, |entry| {
            // `.net` is no net, and `1/2` is not `1.2`.
            let is_alike =
                !tokens::has_sign(token) && joiners_in_numbers(entry.spelling).eq(joiners_in_numbers(token.as_bytes()));
            match entry.spelling == token.as_bytes() {
                _ if entry.is_stem => {}
                true => found.push((entry.number, Reading::AsTyped)),
                false => found.extend(is_alike.then_some((entry.number, Reading::OtherAccents))),
            }
        })?;
        if token.starts_with(|c: char| c.is_ascii_digit()) {
            let other = quantities::other_notation(token).map(|other| lexicon.find(self.source, &other));
            found.extend(other.transpose()?.flatten().map(|word| (word, Reading::OtherForm)));
        }
        let is_telling = WordClass::of(token, self.analyzer) == WordClass::Telling;
        for stem in if is_telling { self.analyzer.stems(token) } else { Vec::new() } {
            lexicon.dictionary.like(self.source, &stem, |entry| {
                let reading =
                    if entry.spelling == stem.as_bytes() { Reading::OtherForm } else { Reading::OtherAccents };
                stemmed.push((entry.number, reading));
            })?;
        }
        for form in stemmed {
            found.extend((lexicon.word(self.source, form.0)?.kind == WordClass::Telling).then_some(form));
        }
        Ok(found)
    }

    /// The words that start with `token`, and have `more` bytes at least beyond it.
    pub fn completions(&self, token: &str, more: usize) -> Result<Vec<Candidate>> {
        let (prefix, is_compound, mut found) = (fold(token), tokens::is_compound(token), Vec::new());
        let (joiners, mut tried) = (Vec::from_iter(joiners_in_numbers(token.as_bytes())), 0);
        self.index.lexicon.dictionary.starting_with(self.source, prefix.as_bytes(), |entry| {
            // The items of a compound that starts so are found by its first part.
            let is_needless = || {
                !is_compound
                    && entry.spelling.len() != entry.key.len()
                    && entry.spelling.starts_with(token.as_bytes())
                    && str::from_utf8(entry.spelling).is_ok_and(tokens::is_compound)
            };
            let is_alike = || {
                joiners_in_numbers(entry.spelling).take(joiners.len()).eq(joiners.iter().copied())
                    && (!tokens::has_sign(token) || entry.spelling.first() == token.as_bytes().first())
            };
            if !entry.is_stem && entry.key.len() >= prefix.len() + more && !is_needless() && is_alike() {
                found.push((entry.number, Reading::Completed));
            }
            tried += 1;
            if tried < MOST_TRIED { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(commonest(found))
    }

    /// The words within that many edits, where swapping two neighbours is one. Two edits must leave the first letter
    /// alone, and would turn any code into another.
    pub fn corrections(&self, token: &str, edits: usize) -> Result<Vec<Candidate>> {
        let key = fold(token);
        if !may_be_mistyped(&key, LETTERS_FOR_EDITS[edits - 1]) || edits > 1 && key.contains(char::is_numeric) {
            return Ok(Vec::new());
        }
        let (reading, first) =
            if edits > 1 { (Reading::TwoEdits, key.bytes().next()) } else { (Reading::OneEdit, None) };
        let near = self.index.lexicon.dictionary.near(self.source, &automata(edits)?.build_dfa(&key), first)?;
        Ok(near.into_iter().map(|word| (word, reading)).collect())
    }

    /// The words whose start is within one edit.
    pub fn corrected_completions(&self, token: &str) -> Result<Vec<Candidate>> {
        let key = fold(token);
        if !may_be_mistyped(&key, FIRST_LETTERS_FOR_EDIT) {
            return Ok(Vec::new());
        }
        let near = self.index.lexicon.dictionary.near(self.source, &automata(1)?.build_prefix_dfa(&key), None)?;
        Ok(commonest(near.into_iter().map(|word| (word, Reading::OneEdit)).collect()))
    }

    /// Each term that a listed item holds, by its surest reading: the surest first, and of those the commonest. Ties
    /// stay in the dictionary's order, which no series of updates changes.
    pub fn senses(&self, candidates: Vec<Candidate>) -> Result<Vec<Sense<'a>>> {
        self.best_senses(candidates, MOST_SENSES)
    }

    pub fn best_senses(&self, candidates: Vec<Candidate>, most: usize) -> Result<Vec<Sense<'a>>> {
        let look_up =
            |(number, reading): Candidate| Ok((reading, self.index.lexicon.word(self.source, number)?, number));
        let mut words = candidates.into_iter().map(look_up).collect::<Result<Vec<_>>>()?;
        words.sort_by_key(|(reading, word, _)| (*reading, Reverse(word.frequency)));
        let (mut senses, mut places) = (Vec::<Sense>::new(), HashMap::<u32, usize>::new());
        let (mut guesses, mut guessed_postings) = (0, 0_u32);
        for (reading, word, number) in words {
            if let Some(&place) = places.get(&word.term) {
                senses[place].words.push(number);
                continue;
            } else if senses.len() == most {
                break;
            }
            let postings = guessed_postings.saturating_add(word.frequency);
            let is_cheap =
                !reading.is_guess() || guesses == 0 || guesses < GUESSES_IN_TEXTS && postings <= GUESSED_POSTINGS;
            let reach = if is_cheap { self.reach } else { Reach::Headings };
            let hits = self.index.hits(self.source, word.term, reach)?;
            if hits.iter().any(|hit| self.catalogue.lists(hit.item)) {
                if reading.is_guess() && is_cheap {
                    (guesses, guessed_postings) = (guesses + 1, postings);
                }
                let frequency = hits.len().max(if reach == Reach::Headings { word.frequency as usize } else { 0 });
                let (terms, words, weight) = (vec![word.term], vec![number], reading.weight());
                places.insert(word.term, senses.len());
                senses.push(Sense { terms, words, class: word.kind, reading, weight, hits, frequency });
            }
        }
        Ok(senses)
    }

    /// The senses of a word's forms, all with one reading.
    pub fn senses_as(&self, token: &str, reading: Reading) -> Result<Vec<Sense<'a>>> {
        self.senses(self.forms(token)?.into_iter().map(|(word, own)| (word, own.max(reading))).collect())
    }

    pub fn in_headings(self) -> Self {
        Self { reach: Reach::Headings, ..self }
    }
}

/// A number is taken as it is, and so is a word of a script without spaces.
fn may_be_mistyped(key: &str, fewest_letters: usize) -> bool {
    key.chars().count() >= fewest_letters && key.contains(char::is_alphabetic) && !key.contains(is_unspaced)
}

fn automata(edits: usize) -> Result<&'static LevenshteinAutomatonBuilder> {
    static BUILDERS: [OnceLock<LevenshteinAutomatonBuilder>; 2] = [const { OnceLock::new() }; 2];
    once(&BUILDERS[edits - 1], || Ok(LevenshteinAutomatonBuilder::new(edits as u8, true)))
}

/// Words are numbered from the commonest.
fn commonest(mut words: Vec<Candidate>) -> Vec<Candidate> {
    if words.len() > MOST_COMPLETIONS {
        let first_left_out = words.clone().select_nth_unstable(MOST_COMPLETIONS).1.0;
        words.retain(|word| word.0 < first_left_out);
    }
    words
}
