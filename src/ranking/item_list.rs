//! A list of items: the reranked pool, then all the rest by their linear score, and the list's rules over both.

use super::reranker::{Anchor, POOL, Reranker};
use super::rules::diversity::{self, Diversifier};
use super::rules::filter::Filter;
use super::scorer::{FeatureMatrix, Scorer};
use super::top_k::{Domain, Ranking, Scored};
use crate::error::{Error, Result};
use crate::kernels::{Entry, simd, softmax};
use crate::signals::Context;

/// Keeps the rest strictly below what comes before it.
const GAP: f64 = 1e-6;

/// Those of the best items by their linear score that the reranker orders.
pub struct Pool {
    pub items: Vec<u32>,
    pub scores: Vec<f32>,
    pub features: FeatureMatrix,
    /// The corrected scores, and what was added to all of them so that together they have the chance that they had.
    corrected: Vec<f32>,
    pub level: f32,
}

impl Pool {
    /// An item without events is ranked by its content, which only a reranker that stands alone has learned from.
    pub fn takes(scorer: &Scorer, item: u32) -> bool {
        scorer.context.inventory.status(item).group() == 0 || scorer.ranker.stands_aside()
    }

    pub fn new(scorer: &Scorer, reranker: &Reranker, best: &[Entry]) -> Result<Self> {
        let taken = best.iter().filter(|entry| Self::takes(scorer, entry.index));
        let (items, scores): (Vec<u32>, Vec<f32>) = taken.map(|entry| (entry.index, entry.value)).unzip();
        let (mut features, mut corrected) = (scorer.features(&items)?, scores.clone());
        if reranker.stands_alone {
            // What the rules have added to the scores stays.
            simd::add_scaled(&mut corrected, -1.0, &scorer.linear_scores(&items, &features));
            scorer.unhide(&mut features);
        }
        let anchor = Anchor::of(&features, &scores);
        simd::add_scaled(&mut corrected, 1.0, &reranker.corrections(&features, &scores, anchor.as_ref()));
        let level = softmax::softmax(&mut scores.clone()) - softmax::softmax(&mut corrected.clone());
        corrected.iter_mut().for_each(|score| *score += level);
        Ok(Self { items, scores, features, corrected, level })
    }
}

pub struct ItemList {
    pool: Option<Pool>,
    /// The pool's items that the filter keeps, best first.
    head: Vec<Scored>,
    rest: Ranking,
    /// What is taken off the scores of the rest.
    drop: f64,
    diversifier: Option<Diversifier>,
}

impl ItemList {
    /// A list with no second stage.
    pub fn linear(mut ranking: Ranking, filter: &Filter) -> Self {
        filter.apply(&mut ranking);
        Self { pool: None, head: Vec::new(), rest: ranking, drop: 0.0, diversifier: None }
    }

    /// `ranking` is the scorer's scan, perhaps with more added to it.
    pub fn new(scorer: &Scorer, mut ranking: Ranking, filter: &Filter, domain: Domain) -> Result<Self> {
        let Some(reranker) = &scorer.ranker.reranker else { return Ok(Self::linear(ranking, filter)) };
        let best = ranking.best(domain, POOL)?;
        let pool = Pool::new(scorer, reranker, &best)?;
        let reranked = pool.items.iter().zip(&pool.corrected).map(|(&item, score)| Entry::new(item, score + 0.0));
        let others = best.iter().filter(|entry| !Pool::takes(scorer, entry.index));
        let mut head: Vec<Scored> = reranked.chain(others.copied()).map(Scored::from).collect();
        if !head.iter().all(|row| row.score.is_finite()) {
            return Err(Error::Damaged("a score is not a number".into()));
        }
        domain.arrange(&mut head, POOL)?;
        let drop =
            best.last().zip(head.last()).map_or(0.0, |(linear, last)| f64::from(linear.value) - last.score + GAP);
        ranking.exclude(best.iter().map(|entry| entry.index));
        head.retain(|row| filter.keeps(row.number));
        Ok(Self { pool: Some(pool), head, drop: drop.max(0.0), ..Self::linear(ranking, filter) })
    }

    /// Has the start of the list pass over items that are like those above them.
    pub fn diversify(&mut self, strength: f32, domain: Domain) -> Result<()> {
        if strength > 0.0 {
            let row = |position| self.undiversified(domain, position, Some(diversity::CANDIDATES)).transpose();
            let candidates = (0..diversity::CANDIDATES).map_while(row).collect::<Result<_>>()?;
            self.diversifier = Some(Diversifier::new(candidates, strength));
        }
        Ok(())
    }

    /// The row at `position`, counted from 0. `expected` is how many rows will be read, if that is known.
    pub fn get(
        &mut self,
        context: Context,
        domain: Domain,
        position: usize,
        expected: Option<usize>,
    ) -> Result<Option<Scored>> {
        let penalty = match &mut self.diversifier {
            Some(diversifier) if position < diversity::CANDIDATES => return diversifier.get(position, context, domain),
            Some(diversifier) => diversifier.largest_penalty + GAP,
            None => 0.0,
        };
        Ok(self.undiversified(domain, position, expected)?.map(|row| Scored { score: row.score - penalty, ..row }))
    }

    fn undiversified(&mut self, domain: Domain, position: usize, expected: Option<usize>) -> Result<Option<Scored>> {
        let Some(past) = position.checked_sub(self.head.len()) else { return Ok(Some(self.head[position])) };
        let row = self.rest.get(domain, past, expected.map(|rows| rows.saturating_sub(self.head.len())))?;
        Ok(row.map(|row| Scored { number: row.index, score: f64::from(row.value) - self.drop }))
    }

    /// Where an item stands; `None` if the list does not hold it.
    pub fn standing(&mut self, item: u32, context: Context, domain: Domain) -> Result<Option<Placement<'_>>> {
        let (score, drop) = match self.head.iter().find(|row| row.number == item) {
            Some(row) => (row.score, 0.0),
            None if self.rest.includes(item) => (f64::from(self.rest.score(domain, item)?) - self.drop, self.drop),
            None => return Ok(None),
        };
        let mut penalty = 0.0;
        if let Some(diversifier) = &mut self.diversifier {
            penalty = diversifier
                .find(item, context, domain)?
                .map_or(diversifier.largest_penalty + GAP, |row| score - row.score);
        }
        let in_pool = self.pool.as_ref().and_then(|pool| Some((pool, pool.items.iter().position(|&own| own == item)?)));
        Ok(Some(Placement { score: score - penalty, drop, penalty, in_pool }))
    }
}

pub struct Placement<'a> {
    pub score: f64,
    /// What the item lost by being outside the pool, and by being like others.
    pub drop: f64,
    pub penalty: f64,
    /// The pool and the item's place in it, if it was reranked.
    pub in_pool: Option<(&'a Pool, usize)>,
}
