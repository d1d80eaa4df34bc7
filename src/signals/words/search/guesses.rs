//! Settles on the likeliest guess at each word that the catalogue lacks, and spells the query as it was then taken.

use super::catalogue::ItemSet;
use super::query::Query;
use super::senses::{Finder, Reading, Sense};
use super::word::Role;
use crate::error::Result;
use crate::kernels::Entry;
use crate::signals::words::index::lexicon::WordClass;
use crate::text::tokens;

/// An item that lacks the query's other words speaks for a guess this much less.
const OUT_OF_CONTEXT: f64 = 1e-3;
/// A slip is this much less likely than a word that is not finished yet.
const SLIP: f64 = 0.05;
/// What the corrections that were not chosen still count for.
const PASSED_OVER: f32 = 0.8;
/// The items that are looked into for the very word that was guessed, and not another form of it.
const ITEMS_TRIED: usize = 16;

impl<'a> Query<'a> {
    /// Puts first the guess whose items are most in demand, going by those that hold the other words too. With
    /// `keeps_one`, it is the only correction that stays.
    pub fn settle(&mut self, finder: Finder<'a>, places: std::ops::Range<usize>, keeps_one: bool) -> Result<()> {
        let items = finder.catalogue.inventory.len();
        for place in places {
            let word = &self.words[place];
            if word.class == WordClass::Compound || word.senses.is_empty() || word.is_known() {
                continue;
            }
            let context = self.context(place, items);
            let support = |sense: &Sense| {
                let fit = |item| if context.as_ref().is_none_or(|all| all.holds(item)) { 1.0 } else { OUT_OF_CONTEXT };
                let chance = if sense.reading == Reading::Completed { 1.0 } else { SLIP };
                (chance * sense.hits.iter().map(|hit| finder.catalogue.demand(hit.item) * fit(hit.item)).sum::<f64>())
                    as f32
            };
            let word = &mut self.words[place];
            let mut senses = Vec::from_iter(word.senses.drain(..).map(|sense| (support(&sense), sense)));
            senses.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (_, mut sense) in senses {
                if let Some(chosen) = word.senses.first().map(|chosen| chosen.reading) {
                    let is_as_good = chosen == Reading::Completed && sense.reading == chosen;
                    sense.weight *= if is_as_good { 1.0 } else { PASSED_OVER };
                    word.senses.extend((is_as_good || !keeps_one).then_some(sense));
                } else if let Some(spelling) = finder.shown(&sense)? {
                    self.replaced.push((word.token.clone(), spelling));
                    word.senses.push(sense);
                }
            }
        }
        Ok(())
    }

    /// The items that hold the required words but the one at `place`, as far as any hold them together.
    fn context(&self, place: usize, items: usize) -> Option<ItemSet> {
        let others = self.words.iter().enumerate().filter(|&(at, word)| at != place && word.role == Role::Required);
        let mut others = Vec::from_iter(others.map(|(_, word)| word).filter(|word| !word.senses.is_empty()));
        others.sort_by_key(|word| word.senses[0].frequency);
        let own = self.words[place].holders(items);
        let narrowed = |all: ItemSet, more: ItemSet| if all.meets(&more) { all.intersection(more) } else { all };
        (!others.is_empty()).then(|| others.iter().map(|word| word.holders(items)).fold(own, narrowed))
    }

    /// `text` with what was taken for something else replaced, and the rest as it was typed.
    pub fn respelled(&self, text: &str) -> String {
        if self.replaced.is_empty() {
            return text.into();
        }
        let is_in_word = |c: char| c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(c);
        let mut respelled = String::new();
        for piece in text.split_inclusive(|c| !is_in_word(c)) {
            let (word, gap) = piece.split_at(piece.trim_end_matches(|c| !is_in_word(c)).len());
            let (tokens, replaced) =
                (tokens::split(word), |token: &String| self.replaced.iter().find(|own| own.0 == *token));
            if tokens.iter().any(|token| replaced(token).is_some()) && !word.contains(tokens::is_unspaced) {
                let spellings = tokens.iter().map(|token| replaced(token).map_or(token, |own| &own.1).as_str());
                respelled.push_str(&Vec::from_iter(spellings).join(" "));
            } else {
                respelled.push_str(word);
            }
            respelled.push_str(gap);
        }
        respelled
    }
}

impl Finder<'_> {
    /// A sense as an item that is on show spells it; `None` if no such item holds it.
    fn shown(&self, sense: &Sense) -> Result<Option<String>> {
        let listed = sense.hits.iter().filter(|hit| self.catalogue.lists(hit.item));
        let mut holders = Vec::from_iter(listed.map(|hit| Entry::new(hit.item, hit.share)));
        let mut best = holders.clone();
        (self.catalogue.arrange)(&mut best, ITEMS_TRIED)?;
        holders.splice(..0, best);
        let mut other_form = None;
        for (holder, tried) in holders.into_iter().zip(1..) {
            if (self.catalogue.is_present)(holder.index)? {
                let mut words = Vec::from_iter(
                    self.index.record(self.source, holder.index, false)?.words.iter().map(|word| word.number),
                );
                words.extend(
                    self.index.attributes.of(self.source, holder.index)?.into_iter().flat_map(|value| value.words),
                );
                if let Some(&guessed) = sense.words.iter().find(|word| words.contains(word)) {
                    return self.index.spelling(self.source, guessed).map(Some);
                }
                let terms = self.index.lexicon.words_of(self.source, &words)?;
                other_form =
                    other_form.or(terms.iter().position(|word| word.term == sense.terms[0]).map(|at| words[at]));
            }
            if other_form.is_some() && tried >= ITEMS_TRIED {
                break;
            }
        }
        other_form.map(|word| self.index.spelling(self.source, word)).transpose()
    }
}
