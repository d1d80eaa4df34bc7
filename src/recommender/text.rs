//! Questions about words and texts.

use super::Recommender;

use super::list::{List, Listed};
use crate::error::{Error, Result, invalid};
use crate::ids::Id;
use crate::kernels::{Entry, simd};
use crate::options::{Algorithm, Choice};
use crate::ranking::top_k::Ranking;
use crate::text::tokens;

impl Recommender<'_> {
    /// `None` if no word of the text is known.
    pub fn infer(&self, text: &str) -> Result<Option<Vec<f32>>> {
        self.need_word_vectors("give a text a vector")?;
        self.model.encode(self.source, &self.model.known_words(self.source, text)?)
    }

    /// Words by their cosine with the item's vector and, with the `words` signal, their weight in its text.
    pub fn keywords(&self, item: Id) -> Result<List> {
        self.need_word_vectors("find keywords")?;
        let Some(item) = self.model.item(self.source, item)? else { return Ok(List::empty()) };
        let (mut query, terms) = (
            simd::unit(self.model.signals.vectors.inputs.vectors.row(self.source, item)?),
            self.model.signals.words.keywords(self.source, item)?,
        );
        if simd::is_zero(&query) && terms.is_empty() {
            return Ok(List::empty());
        }
        let mut bases = vec![0.0; self.model.words.len()];
        if let Some(largest) = terms.iter().map(|term| term.value).reduce(f32::max) {
            terms
                .iter()
                .filter(|term| term.at() < self.model.words.len())
                .for_each(|term| bases[term.at()] = 0.5 * term.value / largest);
            simd::scale(&mut query, 0.5);
        }
        Ok(word_list(bases, query, &[]))
    }

    /// The words nearest to a sum such as `king - man + woman`. Unknown words play no part.
    pub fn related_words(&self, expression: &str) -> Result<List> {
        self.need_word_vectors("relate words")?;
        let mut given = Vec::new();
        for (sign, text) in signed_terms(expression) {
            given.extend(self.model.known_words(self.source, text)?.into_iter().map(|word| Entry::new(word, sign)));
        }
        let query = self.sum_of_words(&given)?;
        Ok(if simd::is_zero(&query) {
            List::empty()
        } else {
            word_list(vec![0.0; self.model.words.len()], query, &given)
        })
    }

    pub(super) fn sum_of_words(&self, words: &[Entry]) -> Result<Vec<f32>> {
        let mut sum = vec![0.0; self.model.word_vectors.width()];
        let mut known = words.iter().filter(|word| word.at() < self.model.word_vectors.codes.len());
        known.try_for_each(|word| {
            self.model.word_vectors.add_direction(self.source, &mut sum, word.value, word.index)
        })?;
        Ok(simd::unit(&sum))
    }

    pub(super) fn need_word_vectors(&self, task: &str) -> Result<()> {
        if self.model.word_vectors.is_empty() {
            Err(wordless(self.model.facts.get(self.source)?.algorithm, task))
        } else {
            Ok(())
        }
    }
}

fn wordless(algorithm: Algorithm, task: &str) -> Error {
    match algorithm {
        Algorithm::Item2Vec | Algorithm::Imported => invalid!(
            "{} has no words, so it cannot {task}; train with \"hdv\" or another algorithm that reads text",
            algorithm.name()
        ),
        _ => invalid!("the model has seen no text, so it cannot {task}; add documents and train again"),
    }
}

fn word_list(bases: Vec<f32>, query: Vec<f32>, without: &[Entry]) -> List {
    let mut ranking = Ranking::near(bases, query);
    ranking.exclude(without.iter().map(|word| word.index));
    List::Others(Listed::Words, ranking)
}

/// The terms of a sum, each with its sign. A hyphen inside a term, as in `sci-fi`, is no minus,
/// and the signs of `c++` are no plus.
fn signed_terms(expression: &str) -> impl Iterator<Item = (f32, &str)> {
    const MINUS: [char; 2] = ['-', '−'];
    let mut minus_is_pending = false;
    fn summands(part: &str) -> impl Iterator<Item = &str> {
        let has_signs =
            |word: &str| word.split_at_checked(1).is_some_and(|(first, rest)| tokens::signs(first, rest) == rest);
        let is_whole = has_signs(part.trim_start_matches(['+', '-', '−']));
        part.split(move |c| c == '+' && !is_whole)
    }
    expression.split_whitespace().flat_map(summands).filter(|term| !term.is_empty()).map(move |term| {
        let is_negative = minus_is_pending || term.starts_with(MINUS);
        minus_is_pending = term.ends_with(MINUS);
        (if is_negative { -1.0 } else { 1.0 }, term)
    })
}
