//! One typed word, with all that it may stand for.

use super::catalogue::ItemSet;
use super::senses::{Finder, Reading, Sense};
use super::spacing::Part;
use crate::error::Result;
use crate::signals::words::index::lexicon::WordClass;
use crate::text::quantities;

/// In a language of compounds, a word of this many bytes is also looked for as the start of one.
const SHORTEST_MODIFIER: usize = 4;
/// A guess counts for this much less where the word has matches as it stands: in texts alone, and in a heading.
const NEEDLESS_GUESS: [f32; 2] = [0.7, 0.5];

/// What a word does for the items that hold it.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It makes them matches, and with `every_word` a match must hold it.
    Required,
    /// It makes them matches. Such is a compound whose parts are required.
    Optional,
    /// It only adds to the score of matches. Such are stop words and units beside other words.
    Minor,
}

pub struct TypedWord<'a> {
    pub token: String,
    pub class: WordClass,
    pub role: Role,
    pub count: u32,
    /// Surest first.
    pub senses: Vec<Sense<'a>>,
}

impl<'a> TypedWord<'a> {
    /// Whether the catalogue has it without a guess.
    pub fn is_known(&self) -> bool {
        self.senses.iter().any(|sense| !sense.reading.is_guess())
    }

    pub fn holders(&self, items: usize) -> ItemSet {
        ItemSet::new(items, self.senses.iter().flat_map(|sense| sense.hits.iter()).map(|hit| hit.item))
    }

    /// Adds those that it does not have yet.
    pub fn add(&mut self, mut senses: Vec<Sense<'a>>) {
        if self.is_known() && senses.iter().any(|sense| sense.reading.is_guess()) {
            let sure = self.senses.iter().filter(|sense| !sense.reading.is_guess());
            let is_in_heading = sure.flat_map(|sense| sense.hits.iter()).any(|hit| hit.heading_share > 0.0);
            let guesses = senses.iter_mut().filter(|sense| sense.reading.is_guess());
            guesses.for_each(|sense| sense.weight *= NEEDLESS_GUESS[usize::from(is_in_heading)]);
        }
        senses.retain(|sense| self.senses.iter().all(|own| own.terms != sense.terms));
        self.senses.append(&mut senses);
        self.senses.sort_by_key(|sense| sense.reading);
    }

    /// Adds what the word may stand for on its own, surest first. Gives the parts that take its place, if any do.
    pub fn widen(&mut self, finder: Finder<'a>, guessing: Guessing, is_last: bool) -> Result<Option<Vec<Part<'a>>>> {
        let is_word = self.class == WordClass::Telling && self.role != Role::Minor;
        let has_compounds = is_word && finder.analyzer.writes_compounds();
        if has_compounds {
            self.add(finder.compounds_of(&self.token)?);
        }
        let tries_cuts = is_word && (guessing != Guessing::BeforeTheLast || self.senses.is_empty());
        let mut cuts = if tries_cuts { finder.cuts(&self.token, self.senses.is_empty())? } else { Vec::new() };
        if let Some(cut) = cuts.pop_if(|cut| self.senses.is_empty() && cut.phrase.is_some()) {
            return Ok(Some(cut.parts.into()));
        }
        self.add(cuts.iter_mut().filter_map(|cut| cut.phrase.take()).collect());
        if guessing == Guessing::Never || guessing != Guessing::Freely && self.is_known() {
            return Ok(None);
        }

        let is_spelled = self.senses.iter().any(|sense| sense.reading != Reading::OtherForm);
        if is_last && !quantities::is_measure_or_size(&self.token) {
            let finder = if self.role == Role::Minor { finder.in_headings() } else { finder };
            self.add(finder.senses(finder.completions(&self.token, 0)?)?);
        } else if has_compounds && self.token.len() >= SHORTEST_MODIFIER {
            self.add(finder.senses(finder.completions(&self.token, SHORTEST_MODIFIER)?)?);
        }
        if is_word && !is_spelled {
            self.add(finder.senses(finder.corrections(&self.token, 1)?)?);
        }
        // Two words of one item are likelier than two slips, and two slips than any two words.
        if is_word && self.senses.is_empty() && cuts.last().is_none_or(|cut| cut.together == 0) {
            self.add(finder.senses(finder.corrections(&self.token, 2)?)?);
        }
        Ok(match cuts.pop() {
            _ if !self.senses.is_empty() => None,
            Some(cut) => Some(cut.parts.into()),
            None if has_compounds => finder.head_of(&self.token)?.map(|head| vec![head]),
            None => None,
        })
    }
}

/// How far a query may be taken for something else than was typed.
#[derive(Clone, Copy, PartialEq)]
pub enum Guessing {
    Never,
    /// At words that the catalogue lacks.
    WhereNeeded,
    /// Also at the last word, though it is one as it stands.
    Freely,
    /// As needed and in a hurry, and not at the last word, which is the caller's to complete.
    BeforeTheLast,
}
