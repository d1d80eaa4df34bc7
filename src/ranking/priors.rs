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
    /// For each term, each item's value; none unless the term is a prior.
    values: OnceLock<Vec<Vec<f32>>>,
    /// How many items' values have been asked for.
    asked: Arc<AtomicUsize>,
    earlier: Option<Earlier>,
}

/// The scores of an earlier version of the model, and the items for which they no longer hold.
#[derive(Clone)]
pub struct Earlier {
    scores: Arc<Vec<f32>>,
    stale_priors: Vec<u32>,
}

impl Earlier {
    /// `None` if there is little to keep.
    pub fn new(priors: &Priors, stale_priors: &[u32]) -> Option<Self> {
        let own = priors.scores.get().map(|scores| Self { scores: scores.clone(), stale_priors: Vec::new() });
        let mut earlier = own.or_else(|| priors.earlier.clone())?;
        earlier.stale_priors.extend(stale_priors);
        (earlier.stale_priors.len() < earlier.scores.len() / 2).then_some(earlier)
    }
}

impl From<Option<Earlier>> for Priors {
    fn from(earlier: Option<Earlier>) -> Self {
        Self { earlier, ..Self::default() }
    }
}

impl Priors {
    /// Call this before asking for the values of some items. Once lists have asked for as many as there are, working
    /// out all is the cheaper way.
    pub fn expect(&self, ranker: &Ranker, items: usize, context: Context) -> Result<()> {
        let is_due = self.values.get().is_none() && self.asked.fetch_add(items, Relaxed) > context.inventory.len();
        if is_due { self.remember(ranker, context) } else { Ok(()) }
    }

    pub fn values(&self, ranker: &Ranker, term: usize, items: &[u32], context: Context) -> Result<Vec<f32>> {
        let feature = &ranker.terms[term].feature;
        match self.values.get() {
            Some(all) => Ok(items.iter().map(|&item| all[term][item as usize]).collect()),
            None => context.signals.named(&feature.signal)?.1.prior(feature, items, context),
        }
    }

    pub fn remember(&self, ranker: &Ranker, context: Context) -> Result<()> {
        let all = Vec::from_iter(0..context.inventory.len() as u32);
        let column = |(term, Term { feature, .. }): (usize, &Term)| match feature.form {
            Form::Prior => self.values(ranker, term, &all, context),
            _ => Ok(Vec::new()),
        };
        let values = ranker.terms.iter().enumerate().map(column).collect::<Result<_>>()?;
        self.values.get_or_init(|| values);
        self.scores(ranker, context).map(drop)
    }

    pub fn scores(&self, ranker: &Ranker, context: Context) -> Result<&Arc<Vec<f32>>> {
        if let Some(scores) = self.scores.get() {
            return Ok(scores);
        }
        let count = context.inventory.len() as u32;
        let (mut scores, mut due) = self
            .earlier
            .as_ref()
            .map(|earlier| (earlier.scores.to_vec(), earlier.stale_priors.clone()))
            .unwrap_or_default();
        due.retain(|&item| item < count);
        due.extend(scores.len() as u32..count);
        scores.resize(count as usize, 0.0);
        let mut sums = [(); 2].map(|()| vec![0.0; due.len()]);
        for (at, term) in ranker.terms.iter().enumerate() {
            if term.feature.form == Form::Prior && term.is_weighed() {
                let values = self.values(ranker, at, &due, context)?;
                sums.iter_mut()
                    .zip(term.weights)
                    .for_each(|(sums, weights)| simd::add_scaled(sums, weights[0], &values));
            }
        }
        for (at, &item) in due.iter().enumerate() {
            let status = context.inventory.status(item);
            scores[item as usize] = ranker.offset(status) + sums[status.group()][at];
        }
        // Made outside the lock, which a fork could otherwise find held.
        Ok(self.scores.get_or_init(|| scores.into()))
    }
}
