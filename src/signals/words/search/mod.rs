//! A search box: from what someone typed to the items that match, and how well.
//!
//! Each `word` of the `query` stands for some terms, which `senses` and `spacing` look up. Where those are `guesses`,
//! the likeliest is chosen. `bm25` scores every match, and the best few, the `pool`, are then read from the forward
//! index, to see how near their words are and how like the query their titles. `suggest` reads a query the same way.

mod bm25;
mod catalogue;
mod guesses;
mod pool;
mod query;
mod senses;
mod spacing;
mod suggest;
mod word;

pub use self::catalogue::Catalogue;
use self::catalogue::ItemSet;
use self::query::Query;
use self::senses::{Finder, Reading};
pub use self::suggest::Suggestion;
use self::word::{Guessing, Role};
use super::Words;
use super::index::attributes::code_token;
use super::index::hits::Reach;
use super::index::lexicon::WordClass;
use crate::data::tfidf::damped;
use crate::error::Result;
use crate::kernels::{Entry, sparse};
use crate::sections::Source;
use crate::signals::Search;
use crate::signals::feature::Feature;
use crate::signals::query::{Text, Window};
use crate::text::bits::{Counted, summed};
use crate::text::record::title_hash;

/// What a search has found.
#[derive(Default)]
pub struct Matches {
    /// In order.
    pub items: Vec<u32>,
    /// The query after correction and completion, if that differs from what was typed.
    pub searched_for: Option<String>,
    /// The values of the features, each from 0 to about 1. This one is a share of the best.
    bm25: Vec<Entry>,
    coverage: Vec<Entry>,
    /// Of the items that have the query as a code.
    code: Vec<Entry>,
    /// Of all matches, if the last word is unfinished.
    demand: Vec<Entry>,
    /// The rest are of the pool alone. Nearness is on the scale of `bm25`.
    nearness: Vec<Entry>,
    title: Vec<Entry>,
    spelling: Vec<Entry>,
}

impl Matches {
    pub(super) fn features() -> Vec<Feature> {
        #[rustfmt::skip]
        let weights = [
            ("code", 2.0), ("title", 1.2), ("bm25", 1.0), ("nearness", 0.6), ("demand", 0.6), ("coverage", 0.5),
            ("spelling", 0.2),
        ];
        let sparse = weights.map(|(source, weight)| Feature::sparse(source, Window::Text).raw(weight));
        [Feature::dense("topics", Window::Text).raw(0.15)].into_iter().chain(sparse).collect()
    }

    /// `None` for a feature that is not a search's.
    pub(super) fn values(&self, feature: &str) -> Option<Vec<Entry>> {
        let values = match feature {
            "coverage" => &self.coverage,
            "code" => &self.code,
            "bm25" => &self.bm25,
            "nearness" => &self.nearness,
            "title" => &self.title,
            "spelling" => &self.spelling,
            "demand" => &self.demand,
            _ => return None,
        };
        Some(values.clone())
    }
}

impl Words {
    fn finder<'a>(&'a self, source: &'a dyn Source, catalogue: Catalogue<'a>) -> Result<Finder<'a>> {
        Ok(Finder {
            index: &self.index,
            analyzer: self.analyzer.get(source)?,
            source,
            catalogue,
            reach: Reach::Everywhere,
        })
    }

    /// The best `count` phrases that complete a text.
    pub fn suggest(
        &self,
        source: &dyn Source,
        typed: &str,
        count: usize,
        catalogue: Catalogue,
    ) -> Result<Vec<Suggestion>> {
        suggest::suggest(self.finder(source, catalogue)?.in_headings(), self.synonyms.get(source)?, typed, count)
    }

    pub(super) fn search(&self, source: &dyn Source, search: Search, text: &mut Text) -> Result<()> {
        let Search { typed, exact, every_word, catalogue, .. } = search;
        let (finder, items) = (self.finder(source, catalogue)?, catalogue.inventory.len());
        let coded = with_code(finder, typed)?;
        let guessing = match (exact || !coded.is_empty(), every_word) {
            (true, _) => Guessing::Never,
            (false, true) => Guessing::WhereNeeded,
            (false, false) => Guessing::Freely,
        };
        let mut query = Query::new(finder, self.synonyms.get(source)?, typed, guessing)?;
        query.settle(finder, 0..query.words.len(), every_word)?;

        let with_role = |roles: &'static [Role]| query.words.iter().filter(move |word| roles.contains(&word.role));
        let by_words = match every_word {
            true => with_role(&[Role::Required]).map(|word| word.holders(items)).reduce(ItemSet::intersection),
            false => {
                with_role(&[Role::Required, Role::Optional]).map(|word| word.holders(items)).reduce(ItemSet::union)
            }
        };
        let mut found = by_words.into_iter().fold(ItemSet::new(items, coded.iter().copied()), ItemSet::union).members();
        found.retain(|&item| catalogue.inventory.status(item).is_listed());

        let scores = bm25::score(&query, &found, self.index.summary.get(source)?, source)?;
        let mut matches = pool::rerank(&self.index, source, &query, &found, &scores, title_hash(typed))?;
        let each = |value: &dyn Fn(&bm25::Score) -> f32| {
            found.iter().zip(&scores.all).map(|(&item, score)| Entry::new(item, value(score))).collect()
        };
        (matches.bm25, matches.coverage) = (each(&|score| score.whole / scores.best), each(&|score| score.coverage));
        matches.code = coded.iter().map(|&item| Entry::new(item, 1.0)).collect();
        matches.demand = demand(&query, &found, catalogue);
        matches.searched_for = (!query.replaced.is_empty()).then(|| query.respelled(typed));
        matches.items = found;
        text.matches = matches;
        self.describe_query(source, &query, text)
    }

    /// Sets the TF-IDF row and the words that the topics and the vectors go by.
    fn describe_query(&self, source: &dyn Source, query: &Query, text: &mut Text) -> Result<()> {
        let (idf, mut counts) = (|term| self.index.statistics(source, term).map(|term| term.idf), Vec::new());
        for word in query.words.iter().filter(|word| word.class == WordClass::Telling) {
            let Some(best) = word.senses.first() else { continue };
            counts.push(Counted { number: best.terms[0], count: word.count });
            text.words.push(Entry::new(best.words[0], idf(best.terms[0])?));
        }
        let weigh = |Counted { number, count }| Ok(Entry::new(number, damped(count as f32) * idf(number)?));
        text.terms = summed(counts).into_iter().map(weigh).collect::<Result<_>>()?;
        sparse::normalize(&mut text.terms);
        Ok(())
    }
}

/// The listed items that have the whole query as their SKU, or another code.
fn with_code(finder: Finder, typed: &str) -> Result<Vec<u32>> {
    let word = code_token(typed).map(|token| finder.index.lexicon.find(finder.source, &token)).transpose()?.flatten();
    let hits =
        word.map(|word| finder.index.hits(finder.source, word, Reach::Headings)).transpose()?.unwrap_or_default();
    Ok(hits.iter().map(|hit| hit.item).filter(|&item| finder.catalogue.lists(item)).collect())
}

/// An unfinished word says less of which item is meant, so what people take says more: the more so, the fewer the
/// other words are.
fn demand(query: &Query, matches: &[u32], catalogue: Catalogue) -> Vec<Entry> {
    let order = query.order();
    let last = order.last().and_then(|&last| query.words[last].senses.first());
    if last.is_none_or(|sense| sense.reading != Reading::Completed) {
        return Vec::new();
    }
    let most = matches.iter().fold(1.0_f32, |most, &item| most.max(catalogue.takers(item)));
    let taken = matches.iter().filter(|&&item| catalogue.takers(item) > 0.0);
    taken.map(|&item| Entry::new(item, (catalogue.takers(item) / most).sqrt() / order.len() as f32)).collect()
}
