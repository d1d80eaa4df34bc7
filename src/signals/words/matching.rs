//! Finds the items that share words with a text, or with the texts of a history.

use super::{Field, TermWeights, Words};
use crate::error::Result;
use crate::kernels::{Entry, Tally, sparse};
use crate::sections::Source;
use crate::signals::index::LONGEST_POSTING;

/// Postings that one query reads. What is left out is common words, which the topics cover.
const POSTINGS_READ: usize = 50_000;
/// Words that a profile keeps, and that a query looks up.
const MOST_TERMS: usize = 400;
/// A word enters a profile by how far it passes this many times its usual weight.
const USUAL_WEIGHTS: f32 = 2.0;
/// The share of the corpus's energy at which a word counts half in a profile. Dividing by the energy is the
/// diagonal of a ridge regression of "has this item" on the words.
const DAMPING: f32 = 0.001;
/// The root of the cosine that comes from new words counts this many times the whole cosine.
const NAME_WEIGHT: f32 = 8.0;

impl Words {
    /// The unit-length sum of some items' texts. In a sum of several, words that are common everywhere would
    /// pile up and drown what sets these texts apart, so they are damped.
    pub(super) fn profile(&self, source: &dyn Source, items: &[Entry]) -> Result<Vec<Entry>> {
        if let [only] = items {
            return Ok(self.terms(source, only.index)?.to_vec());
        }
        let vocabulary = self.weights.len();
        let mut tally = Tally::new(self.index.lexicon.len());
        for item in items {
            tally.add_row(item.value, self.terms(source, item.index)?);
        }
        let (mut profile, total) = (tally.take(), items.iter().map(|item| item.value).sum::<f32>());
        let damping = DAMPING * self.index.summary.get(source)?.trained_documents as f32;
        for term in &mut profile {
            // The words that one document has to itself are many, and lead to no other.
            let is_lone = term.at() >= vocabulary && self.index.statistics(source, term.index)?.frequency == 1;
            let TermWeights { mean, energy, .. } = self.weights.get(source, term.index)?;
            term.value = if is_lone { 0.0 } else { (term.value - USUAL_WEIGHTS * total * mean) / (energy + damping) };
        }
        profile.retain(|term| term.value > 0.0);
        sparse::keep_largest(&mut profile, MOST_TERMS);
        sparse::normalize(&mut profile);
        Ok(profile)
    }

    /// Adds each item's dot product with the most telling of `terms` to the tally.
    pub(super) fn match_texts(&self, source: &dyn Source, terms: &[Entry], tally: &mut Tally) -> Result<()> {
        let worth =
            |(term, at): (&Entry, u32)| Ok(Entry::new(at, term.value * self.index.statistics(source, term.index)?.idf));
        let mut best = terms.iter().zip(0..).map(worth).collect::<Result<Vec<_>>>()?;
        sparse::keep_largest(&mut best, MOST_TERMS);
        best.sort_unstable_by(Entry::largest_first);
        let mut budget = POSTINGS_READ;
        for term in best.iter().map(|chosen| terms[chosen.at()]) {
            let cost = LONGEST_POSTING.min(self.index.statistics(source, term.index)?.frequency as usize);
            if let Some(left) = budget.checked_sub(cost) {
                budget = left;
                tally.add_row(term.value, self.index.column(source, term.index, Field::Text)?);
            }
        }
        Ok(())
    }

    /// The same, where words that are new since the training count for much more. The topics and the vectors know
    /// nothing of them, and two texts that share one are mostly about the same new thing.
    pub(super) fn match_texts_and_names(&self, source: &dyn Source, terms: &[Entry], tally: &mut Tally) -> Result<()> {
        let vocabulary = self.weights.len();
        let mut names = Vec::new();
        for &term in terms.iter().filter(|term| term.at() >= vocabulary) {
            names.extend((self.index.statistics(source, term.index)?.frequency == 0).then_some(term));
        }
        self.match_texts(source, &names, tally)?;
        let shared = tally.take();
        tally.add_all(shared.iter().map(|item| Entry::new(item.index, NAME_WEIGHT * item.value.sqrt())));
        self.match_texts(source, terms, tally)
    }

    /// Adds to the tally the dot product of each title with `terms`.
    pub(super) fn match_titles(&self, source: &dyn Source, terms: &[Entry], tally: &mut Tally) -> Result<()> {
        self.through_titles(source, terms, |term, posting| tally.add_row(term.value, posting))
    }

    /// Adds to the tally the share of each title that occurs among `terms`: 1 where a text names the item.
    pub(super) fn match_mentions(&self, source: &dyn Source, terms: &[Entry], tally: &mut Tally) -> Result<()> {
        self.through_titles(source, terms, |_, posting| {
            tally.add_all(posting.iter().map(|entry| Entry::new(entry.index, entry.value * entry.value)));
        })
    }

    fn through_titles(
        &self,
        source: &dyn Source,
        terms: &[Entry],
        mut each: impl FnMut(Entry, &[Entry]),
    ) -> Result<()> {
        const MOST_WORDS: usize = 4000;
        let mut terms = terms.to_vec();
        sparse::keep_largest(&mut terms, MOST_WORDS);
        terms.sort_unstable_by(Entry::largest_first);
        let mut read = 0;
        for term in terms {
            let posting = self.index.column(source, term.index, Field::Title)?;
            each(term, posting);
            read += posting.len();
            if read > POSTINGS_READ / 2 {
                break;
            }
        }
        Ok(())
    }
}
