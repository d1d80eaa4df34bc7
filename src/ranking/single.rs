//! The whole ranker's score for any one item, whatever other items are asked about.

use super::pool::Pool;
use super::ranker::Ranker;
use super::request::Request;
use super::reranker::{Anchor, POOL};
use super::rules::Rules;
use super::scorer::{FeatureMatrix, Scorer};
use super::top_k::Domain;
use crate::error::Result;
use crate::signals::Context;

/// Past this many items, sorting the features pays.
const FEW_ITEMS: usize = 24;
/// Puts what the user dislikes below all else.
const DISLIKED: f32 = -100.0;

pub struct SingleScorer<'a> {
    scorer: Scorer<'a>,
    /// Its hidden items are those that the user dislikes.
    rules: &'a Rules,
    /// Those of the user's own list, so that an item at the top of it has the same score here. No rule moves them.
    anchor: Option<Anchor>,
    level: f32,
    asked: usize,
}

impl<'a> SingleScorer<'a> {
    pub fn new(ranker: &'a Ranker, request: &'a Request, context: Context<'a>) -> Result<Self> {
        let disliked = &request.rules.hidden;
        let scorer = match ranker.reranker.as_ref().filter(|reranker| reranker.stands_alone) {
            Some(reranker) => Scorer::of_first(reranker.weights.len(), ranker, &request.query, &[], context)?,
            None => Scorer::new(ranker, &request.query, disliked, context)?,
        };
        let (mut anchor, mut level) = (None, 0.0);
        if let Some(reranker) = scorer.ranker.reranker.as_ref().filter(|reranker| !reranker.stands_alone) {
            let pool = Pool::new(&scorer, reranker, &scorer.scan()?.best(Domain::items(context, None), POOL)?)?;
            anchor = Anchor::of(&pool.features, &pool.scores);
            level = if anchor.is_some() { pool.level } else { 0.0 };
        }
        Ok(Self { scorer, rules: &request.rules, anchor, level, asked: 0 })
    }

    pub fn score(&mut self, item: u32) -> Result<f32> {
        self.asked += 1;
        if self.asked == FEW_ITEMS {
            self.scorer.sort();
        }
        let (scorer, features) = (&self.scorer, self.scorer.features(&[item])?);
        let mut score = if scorer.ranker.stands_aside() { 0.0 } else { scorer.linear_scores(&[item], &features)[0] };
        if let Some(reranker) = scorer.ranker.reranker.as_ref().filter(|_| Pool::takes(scorer, item)) {
            score += reranker.corrections(&features, &[score], self.anchor.as_ref())[0] + self.level;
        }
        for addition in &self.rules.additions {
            score += addition.of(item, scorer.context)?;
        }
        Ok(if self.rules.hidden.binary_search(&item).is_ok() { score + DISLIKED } else { score })
    }

    /// For an item that the model has never met, of which `key` is a hash. A reranker that stands alone has learned how
    /// those fare. Otherwise it is taken for the least promising of the listed items.
    pub fn score_unknown(&self, key: u64) -> Result<f32> {
        let Scorer { ranker, context, .. } = self.scorer;
        let score = match ranker.reranker.as_ref().filter(|reranker| reranker.stands_alone) {
            Some(reranker) => reranker.corrections(&FeatureMatrix::blank(ranker.terms.len()), &[0.0], None)[0],
            None => ranker.lowest_prior(context)?,
        };
        Ok(score + self.rules.additions.iter().map(|addition| addition.of_unknown(key)).sum::<f32>())
    }
}
