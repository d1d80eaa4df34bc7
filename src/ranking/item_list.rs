//! A list of items: the reranked pool, then all the rest by their linear score, and the list's rules over both.

use super::pool::Pool;
use super::reranker::POOL;
use super::rules::caps::Caps;
use super::rules::diversity::{self, Diversifier};
use super::rules::{Rules, interests};
use super::scorer::Scorer;
use super::top_k::{Domain, Ranking, Scored};
use crate::error::{Result, require_finite};
use crate::kernels::Entry;
use crate::signals::Context;

/// Keeps the rest strictly below what comes before it.
const GAP: f64 = 1e-6;
/// Under caps, the rows that are looked for at a time, for each that is wanted.
const CANDIDATES_PER_ROW: usize = 3;

/// What reading a list takes.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub context: Context<'a>,
    pub domain: Domain<'a>,
    /// Whether an item's row is still there. One that has gone takes no rank, and no place under a cap.
    pub is_present: &'a dyn Fn(u32) -> Result<bool>,
}

pub struct ItemList {
    pool: Option<Pool>,
    /// The best items by their linear score, with those that the reranker does not take.
    pooled: Vec<u32>,
    /// The pool's items and those that interests have lifted, as far as the filter keeps them. Best first.
    head: Vec<Scored>,
    /// The lifted ones, with the scores that they had.
    lifted: Vec<Scored>,
    rest: Ranking,
    /// What is taken off the scores of the rest, and the position in the list of its first row.
    drop: f64,
    rest_from: usize,
    diversifier: Option<Diversifier>,
    caps: Caps,
    /// The rows so far, and the number of candidates that they were taken from.
    rows: Vec<Scored>,
    read: usize,
}

/// Where an item stands in a list.
pub struct Placement<'a> {
    pub score: f64,
    /// What it lost by being outside the pool, gained from interests, and lost by being like others.
    pub drop: f64,
    pub lift: f64,
    pub penalty: f64,
    /// The pool and the item's place in it, if it was reranked.
    pub in_pool: Option<(&'a Pool, usize)>,
}

impl ItemList {
    /// `ranking` is the scorer's scan, with what the rules add. Without a scorer there is no second stage.
    pub fn new(scorer: Option<&Scorer>, ranking: Ranking, rules: &Rules, domain: Domain) -> Result<Self> {
        let (pooled, head, lifted, rows) = Default::default();
        let (pool, diversifier, caps) = (None, None, rules.caps.clone());
        let mut list = Self {
            pool,
            pooled,
            head,
            lifted,
            rest: ranking,
            drop: 0.0,
            rest_from: 0,
            diversifier,
            caps,
            rows,
            read: 0,
        };
        scorer.map_or(Ok(()), |scorer| list.rerank(scorer, domain))?;
        list.lift(rules.interests.lead(&list.head, (&list.rest, list.drop), domain)?, domain)?;
        list.head.retain(|row| rules.filter.keeps(row.number));
        rules.filter.apply(&mut list.rest);
        list.rest_from = list.head.len();
        if rules.diversity > 0.0 {
            let row = |position| list.in_order_of_score(domain, position, Some(diversity::CANDIDATES)).transpose();
            let candidates = (0..diversity::CANDIDATES).map_while(row).collect::<Result<_>>()?;
            list.diversifier = Some(Diversifier::new(candidates, rules.diversity));
        }
        Ok(list)
    }

    /// Makes the pool the head.
    fn rerank(&mut self, scorer: &Scorer, domain: Domain) -> Result<()> {
        let Some(reranker) = &scorer.ranker.reranker else { return Ok(()) };
        let best = self.rest.best(domain, POOL)?;
        let pool = self.pool.insert(Pool::new(scorer, reranker, &best)?);
        let reranked = pool.items.iter().zip(&pool.corrected).map(|(&item, score)| Entry::new(item, score + 0.0));
        let others = best.iter().filter(|entry| !Pool::takes(scorer, entry.index));
        self.head = reranked.chain(others.copied()).map(Scored::from).collect();
        require_finite(self.head.iter().map(|row| row.score))?;
        domain.arrange(&mut self.head, POOL)?;
        let overlap = best.last().zip(self.head.last()).map(|(linear, last)| f64::from(linear.value) - last.score);
        self.drop = overlap.map_or(0.0, |overlap| overlap + GAP).max(0.0);
        self.pooled = best.iter().map(|entry| entry.index).collect();
        self.rest.exclude(self.pooled.iter().copied());
        Ok(())
    }

    /// Puts these rows first.
    fn lift(&mut self, lead: Vec<Scored>, domain: Domain) -> Result<()> {
        if lead.is_empty() {
            return Ok(());
        }
        let top = match self.head.first() {
            Some(first) => first.score,
            None => self.rest.best(domain, 1)?.first().map_or(0.0, |first| first.value.into()),
        };
        let rows =
            lead.iter().enumerate().map(|(at, row)| Scored { score: interests::score(at, lead.len(), top), ..*row });
        let others = self.head.iter().filter(|row| lead.iter().all(|lifted| lifted.number != row.number));
        self.head = rows.chain(others.copied()).collect();
        self.rest.exclude(lead.iter().map(|row| row.number));
        self.lifted = lead;
        Ok(())
    }

    /// The row at `position`, counted from 0. `expected` is how many rows will be read, if that is known.
    pub fn get(&mut self, reading: Reading, position: usize, expected: Option<usize>) -> Result<Option<Scored>> {
        while self.rows.len() <= position {
            reading.context.source.check_now_and_then(self.read)?;
            let candidates = self.plan_candidates(expected);
            let Some(row) = self.candidate(reading, candidates)? else { break };
            self.read += 1;
            if self.caps.admit(row.number) && (reading.is_present)(row.number)? {
                self.caps.count(row.number);
                self.rows.push(row);
            }
        }
        Ok(self.rows.get(position).copied())
    }

    /// How many candidates the `expected` rows will take. Before more are looked for, what the caps have barred leaves
    /// the rest, so that a list with few rows does not sort the whole catalogue.
    fn plan_candidates(&mut self, expected: Option<usize>) -> Option<usize> {
        // Asking for twice what has been passed over keeps a list with many gaps from being made again and again.
        let spare = 2 * (self.read - self.rows.len());
        if self.caps.is_empty() {
            return expected.map(|rows| rows.saturating_add(spare));
        }
        if self.read.checked_sub(self.rest_from).is_some_and(|position| self.rest.lacks(position)) {
            self.rest.restart_without(self.caps.barred());
            self.rest_from = self.read;
        }
        let wanted = expected.map_or(self.rows.len(), |rows| rows.saturating_sub(self.rows.len()));
        Some(self.read.saturating_add(wanted.saturating_mul(CANDIDATES_PER_ROW).max(spare)).saturating_add(1))
    }

    /// The next row, before the caps.
    fn candidate(
        &mut self,
        Reading { context, domain, .. }: Reading,
        expected: Option<usize>,
    ) -> Result<Option<Scored>> {
        let penalty = match &mut self.diversifier {
            Some(diversifier) if self.read < diversity::CANDIDATES => {
                return diversifier.get(self.read, context, domain);
            }
            Some(diversifier) => diversifier.largest_penalty + GAP,
            None => 0.0,
        };
        Ok(self.in_order_of_score(domain, self.read, expected)?.map(|row| row.less(penalty)))
    }

    fn in_order_of_score(
        &mut self,
        domain: Domain,
        position: usize,
        expected: Option<usize>,
    ) -> Result<Option<Scored>> {
        let Some(past) = position.checked_sub(self.rest_from) else { return Ok(Some(self.head[position])) };
        let row = self.rest.get(domain, past, expected.map(|rows| rows.saturating_sub(self.rest_from)))?;
        Ok(row.map(|row| Scored::from(row).less(self.drop)))
    }

    /// `None` if the list does not hold the item. No row may have been read yet.
    pub fn placement(&mut self, item: u32, reading: Reading) -> Result<Option<Placement<'_>>> {
        let find = |rows: &[Scored]| rows.iter().find(|row| row.number == item).map(|row| row.score);
        let score = match find(&self.head) {
            Some(score) => score,
            None if self.rest.includes(item) => f64::from(self.rest.score(reading.domain, item)?) - self.drop,
            None => return Ok(None),
        };
        if !self.reaches(item, reading)? {
            return Ok(None);
        }
        let (lift, mut penalty) = (find(&self.lifted).map_or(0.0, |before| score - before), 0.0);
        if let Some(diversifier) = &mut self.diversifier {
            let row = diversifier.find(item, reading.context, reading.domain)?;
            penalty = row.map_or(diversifier.largest_penalty + GAP, |row| score - row.score);
        }
        let in_pool = self.pool.as_ref().and_then(|pool| Some((pool, pool.items.iter().position(|&own| own == item)?)));
        let drop = if self.pooled.contains(&item) { 0.0 } else { self.drop };
        Ok(Some(Placement { score: score - penalty, drop, lift, penalty, in_pool }))
    }

    /// Whether an item that is among the candidates gets a row.
    fn reaches(&mut self, item: u32, reading: Reading) -> Result<bool> {
        while !self.caps.is_empty() && self.caps.admit(item) {
            match self.get(reading, self.rows.len(), None)? {
                Some(row) if row.number != item => {}
                row => return Ok(row.is_some()),
            }
        }
        Ok(self.caps.is_empty() && (reading.is_present)(item)?)
    }
}
