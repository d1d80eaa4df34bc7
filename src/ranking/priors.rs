//! What no query changes. A ranker keeps it for as long as the signals stay as they are.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::ranker::{Ranker, Term};
use crate::error::Result;
use crate::kernels::simd;
use crate::signals::Context;
use crate::signals::feature::Form;

#[derive(Clone, Default)]
pub struct Priors {
    scores: OnceLock<Arc<Vec<f32>>>,
    lowest: OnceLock<f32>,
    /// For each term, each item's value; none unless the term is a prior.
    values: OnceLock<Vec<Vec<f32>>>,
    /// How many items' values have been asked for.
    asked: Arc<AtomicUsize>,
    earlier: Option<Earlier>,
}

/// The scores of an earlier version of the model, and the items for which they no longer hold.
#[derive(Clone)]
struct Earlier {
    scores: Arc<Vec<f32>>,
    stale_priors: Vec<u32>,
}

impl Priors {
    /// Those for a later version of the model, in which just the `stale_priors` items differ. They start from the
    /// present scores, unless there is little to keep.
    pub fn passed_on(&self, stale_priors: &[u32]) -> Self {
        let own = self.scores.get().map(|scores| Earlier { scores: scores.clone(), stale_priors: Vec::new() });
        let mut earlier = own.or_else(|| self.earlier.clone());
        earlier.iter_mut().for_each(|earlier| earlier.stale_priors.extend(stale_priors));
        Self { earlier: earlier.filter(|kept| kept.stale_priors.len() < kept.scores.len() / 2), ..Self::default() }
    }
}

impl Ranker {
    /// Call this before asking for the values of some items. Once lists have asked for as many as there are, working
    /// out all is the cheaper way.
    pub fn expect_priors(&self, items: usize, context: Context) -> Result<()> {
        let Priors { values, asked, .. } = &self.priors;
        let is_due = values.get().is_none() && asked.fetch_add(items, Relaxed) > context.inventory.len();
        if is_due { self.remember_priors(context) } else { Ok(()) }
    }

    /// Writes some items' values of a term that is a prior.
    pub fn fill_prior(&self, term: usize, items: &[u32], values: &mut [f32], context: Context) -> Result<()> {
        match self.priors.values.get() {
            Some(all) => values.iter_mut().zip(items).for_each(|(value, &item)| *value = all[term][item as usize]),
            None => values.copy_from_slice(&self.prior_values(term, items, context)?),
        }
        Ok(())
    }

    fn prior_values(&self, term: usize, items: &[u32], context: Context) -> Result<Vec<f32>> {
        let feature = &self.terms[term].feature;
        context.signals.named(&feature.signal)?.1.prior(feature, items, context)
    }

    /// Works out all priors ahead, for a ranker that is about to be asked very often.
    pub fn remember_priors(&self, context: Context) -> Result<()> {
        let all = Vec::from_iter(0..context.inventory.len() as u32);
        let column = |(term, Term { feature, .. }): (usize, &Term)| match feature.form {
            Form::Prior => self.prior_values(term, &all, context),
            _ => Ok(Vec::new()),
        };
        let values = self.terms.iter().enumerate().map(column).collect::<Result<_>>()?;
        self.priors.values.get_or_init(|| values);
        self.prior_scores(context).map(drop)
    }

    /// That of the listed item whose priors add up to least.
    pub fn lowest_prior(&self, context: Context) -> Result<f32> {
        if let Some(&lowest) = self.priors.lowest.get() {
            return Ok(lowest);
        }
        let listed = self.prior_scores(context)?.iter().copied().filter(|score| score.is_finite());
        let lowest = listed.reduce(f32::min).unwrap_or(0.0);
        Ok(*self.priors.lowest.get_or_init(|| lowest))
    }

    /// Each item's score from what no query changes; minus infinity if it may not be listed.
    pub fn prior_scores(&self, context: Context) -> Result<&Arc<Vec<f32>>> {
        if let Some(scores) = self.priors.scores.get() {
            return Ok(scores);
        }
        let count = context.inventory.len() as u32;
        let earlier = self.priors.earlier.as_ref().map(|kept| (kept.scores.to_vec(), kept.stale_priors.clone()));
        let (mut scores, mut due) = earlier.unwrap_or_default();
        due.retain(|&item| item < count);
        due.extend(scores.len() as u32..count);
        scores.resize(count as usize, 0.0);
        let (mut sums, mut values) = ([(); 2].map(|()| vec![0.0; due.len()]), vec![0.0; due.len()]);
        for (at, term) in self.terms.iter().enumerate() {
            if term.feature.form == Form::Prior && term.is_weighed() {
                self.fill_prior(at, &due, &mut values, context)?;
                sums.iter_mut()
                    .zip(term.weights)
                    .for_each(|(sums, weights)| simd::add_scaled(sums, weights[0], &values));
            }
        }
        for (at, &item) in due.iter().enumerate() {
            let status = context.inventory.status(item);
            scores[item as usize] = self.offset(status) + sums[status.group()][at];
        }
        // Made outside the lock, which a fork could otherwise find held.
        Ok(self.priors.scores.get_or_init(|| scores.into()))
    }
}
