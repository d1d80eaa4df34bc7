//! A search box: from what someone typed to the items that match, and how well.
//!
//! Each typed word stands for some terms (`query`). BM25 scores every item that holds one (`bm25`). The best few are
//! then read from the forward index, to see how near their words are and how like the query their titles (`pool`).

mod bm25;
mod pool;
mod query;

use super::index::TextIndex;
use super::index::lexicon::WordClass;
use crate::error::Result;
use crate::kernels::{Entry, sparse};
use crate::sections::Source;
use crate::signals::Search;
use crate::signals::feature::Feature;
use crate::signals::query::{Text, Window};
use crate::text::analyzer::Analyzer;
use crate::text::bits::{Counted, summed};
use crate::text::record::title_hash;

/// The values of a search's features. Each is from 0 to about 1.
#[derive(Default)]
pub struct Matches {
    /// As a share of the best.
    bm25: Vec<Entry>,
    /// The next three are of the pool alone. Nearness is on the scale of `bm25`.
    nearness: Vec<Entry>,
    title: Vec<Entry>,
    spelling: Vec<Entry>,
}

impl Matches {
    pub fn is_empty(&self) -> bool {
        self.bm25.is_empty()
    }

    pub(super) fn features() -> Vec<Feature> {
        // `match` outweighs all that meaning and taste can add, so they reorder the matches and do not displace them.
        let weights = [("match", 3.0), ("bm25", 1.0), ("nearness", 0.6), ("title", 1.2), ("spelling", 0.1)];
        let sparse = weights.map(|(source, weight)| Feature::sparse(source, Window::Text).raw(weight));
        [Feature::dense("topics", Window::Text).raw(0.15)].into_iter().chain(sparse).collect()
    }

    /// `None` for a feature that is not a search's.
    pub(super) fn values(&self, feature: &str) -> Option<Vec<Entry>> {
        Some(match feature {
            "match" => self.bm25.iter().map(|found| Entry::new(found.index, 1.0)).collect(),
            "bm25" => self.bm25.clone(),
            "nearness" => self.nearness.clone(),
            "title" => self.title.clone(),
            "spelling" => self.spelling.clone(),
            _ => return None,
        })
    }
}

pub fn search(
    index: &TextIndex,
    analyzer: &Analyzer,
    source: &dyn Source,
    search: Search,
    text: &mut Text,
) -> Result<()> {
    let query = query::Query::new(index, analyzer, source, search.typed, search.exact)?;
    let scores = bm25::score(index, source, &query)?;
    let mut matches = pool::rerank(index, source, &query, &scores, title_hash(search.typed))?;
    matches.bm25 = scores.items;
    matches.bm25.iter_mut().for_each(|found| found.value /= scores.best);

    let (mut counts, mut words) = (Vec::new(), Vec::new());
    for word in query.words.iter().filter(|word| word.kind == WordClass::Telling) {
        let Some(best) = word.senses.first() else { continue };
        counts.push(Counted { number: best.term, count: word.count });
        words.push(Entry::new(best.word, index.statistics(source, best.term)?.idf));
    }
    let weigh = |Counted { number, count }| {
        Ok(Entry::new(number, crate::data::tfidf::damped(count as f32) * index.statistics(source, number)?.idf))
    };
    let mut terms = summed(counts).into_iter().map(weigh).collect::<Result<Vec<_>>>()?;
    sparse::normalize(&mut terms);
    (text.matches, text.terms, text.words) = (matches, terms, words);
    Ok(())
}
