//! What is stored for each kind of list: named features, their weights, and perhaps a reranker.

use serde::{Deserialize, Serialize};

use super::audience::Audience;
use super::priors::Priors;
use super::reranker::Reranker;
use crate::error::{Error, Result};
use crate::sections::damaged;
use crate::signals::Context;
use crate::signals::feature::{Feature, Form, TRANSFORMS, Task, Weights};
use crate::signals::inventory::Status;
use crate::signals::popularity::Popularity;

/// Far more than the signals offer. It bounds the work that a forged model can ask for.
const MOST_TERMS: usize = 256;

#[derive(Clone, Serialize, Deserialize)]
pub struct Term {
    pub feature: Feature,
    /// For warm items, and for those that are ranked from their content.
    pub weights: [Weights; 2],
}

impl Term {
    pub fn new(feature: Feature) -> Self {
        Self { weights: [feature.start; 2], feature }
    }

    pub fn is_weighed(&self) -> bool {
        self.weights != [[0.0; TRANSFORMS]; 2]
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ranker {
    pub terms: Vec<Term>,
    /// Put the scores of cold and of new items on the scale of the warm ones.
    pub cold_offset: f32,
    pub new_offset: f32,
    pub reranker: Option<Reranker>,
    #[serde(skip)]
    pub(super) priors: Priors,
}

impl Ranker {
    pub fn new(terms: Vec<Term>) -> Self {
        Self { terms, ..Self::default() }
    }

    /// Every feature that the `used` signals offer, with its starting weights.
    pub fn start(task: Task, used: &[String], context: Context) -> Result<Self> {
        let mut terms = Vec::new();
        for (name, signal) in context.signals.among(used) {
            let features = signal.features(context)?.into_iter().filter(|(tasks, _)| task.is_in(*tasks));
            terms.extend(features.map(|(_, feature)| Term::new(Feature { signal: name.into(), ..feature })));
        }
        Ok(Self::new(terms))
    }

    /// The ranker that serves where nothing has been learned.
    pub fn fixed(task: Task, used: &[String], context: Context) -> Result<Self> {
        let start = Self::start(task, used, context)?.pruned();
        Ok(match task {
            Task::Trending if context.pace.is_none() || start.terms.is_empty() => {
                // What other signals add by a rule of chance, such as a click rate, still holds.
                let overall = Popularity::overall();
                let of_others = start
                    .terms
                    .into_iter()
                    .filter(|Term { feature, .. }| feature.is_fixed && feature.signal != overall.signal);
                Self::new(Self::by_popularity().terms.into_iter().chain(of_others).collect())
            }
            // The vectors are always there to fall back on.
            Task::Similar | Task::Search | Task::Taste
                if start.terms.iter().all(|term| term.feature.form == Form::Prior) =>
            {
                Self::start(task, &["vectors".into()], context)?.averaged()
            }
            // Clicks wander and these lists should stay on topic, so they are never fitted to single clicks.
            Task::Similar | Task::Search | Task::Taste => start.averaged(),
            _ => start,
        })
    }

    pub fn by_popularity() -> Self {
        Self::new(vec![Term::new(Popularity::overall())])
    }

    /// Scaled so that the weights sum to one; a lone cosine is then the score itself.
    fn averaged(mut self) -> Self {
        let total: f32 = self.terms.iter().flat_map(|term| term.weights[0]).sum();
        self.terms.iter_mut().flat_map(|term| term.weights.as_flattened_mut()).for_each(|weight| *weight /= total);
        self
    }

    /// Without the terms that nothing reads.
    pub fn pruned(mut self) -> Self {
        if self.reranker.is_none() {
            self.terms.retain(Term::is_weighed);
        }
        self.fresh()
    }

    /// This ranker with the terms that `more` has from other signals than those in `start`, from which it was learned.
    pub fn extended(&self, more: &Self, start: &Self) -> Self {
        let is_new = |term: &&Term| start.terms.iter().all(|own| own.feature.signal != term.feature.signal);
        Self { terms: self.terms.iter().chain(more.terms.iter().filter(is_new)).cloned().collect(), ..self.fresh() }
    }

    /// A copy with no priors cached.
    pub fn fresh(&self) -> Self {
        Self { terms: self.terms.clone(), reranker: self.reranker.clone(), priors: Priors::default(), ..*self }
    }

    /// With the reranker of another, whose terms then come first.
    pub fn reranked_by(&self, other: &Self) -> Self {
        let own = |term: &Term| self.terms.iter().find(|own| own.feature.is(&term.feature)).unwrap_or(term).clone();
        let lacks = |own: &&Term| own.is_weighed() && other.terms.iter().all(|term| !term.feature.is(&own.feature));
        let terms = other.terms.iter().map(own).chain(self.terms.iter().filter(lacks).cloned()).collect();
        Self { terms, reranker: other.reranker.clone(), ..self.fresh() }
    }

    /// Whether its reranker's score replaces the linear one.
    pub fn stands_aside(&self) -> bool {
        self.reranker.as_ref().is_some_and(|reranker| reranker.stands_alone)
    }

    pub fn offset(&self, status: Status) -> f32 {
        match status {
            Status::Cold => self.cold_offset,
            Status::New => self.new_offset,
            Status::Warm => 0.0,
            Status::Unlisted | Status::Deleted => f32::NEG_INFINITY,
        }
    }

    pub fn is_sound(&self) -> bool {
        let weights = self.terms.iter().flat_map(|term| term.weights.as_flattened());
        self.terms.len() <= MOST_TERMS
            && weights.chain([&self.cold_offset, &self.new_offset]).all(|weight| weight.is_finite())
            && self.reranker.as_ref().is_none_or(|reranker| reranker.fits(self.terms.len()))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Rankers {
    pub by_task: Vec<(Task, Ranker)>,
    pub audience: Option<Audience>,
    /// Weighs nothing, and so holds just which items may be listed.
    #[serde(skip)]
    pub neutral: Ranker,
}

impl Rankers {
    /// Gives each list that has no ranker the fixed weights of the `used` signals.
    pub fn complete(mut self, used: &[String], context: Context) -> Result<Self> {
        for task in Task::RANKED {
            if self.get(task).is_none() {
                self.by_task.push((task, Ranker::fixed(task, used, context)?));
            }
        }
        self.audience = Some(self.audience.map_or_else(|| Audience::fixed(used, context), Ok)?);
        Ok(self)
    }

    pub fn get(&self, task: Task) -> Option<&Ranker> {
        self.by_task.iter().find(|(own, _)| *own == task).map(|(_, ranker)| ranker)
    }

    pub fn require(&self, task: Task) -> Result<&Ranker> {
        self.get(task).ok_or_else(|| lacks(task))
    }

    pub fn require_audience(&self) -> Result<&Audience> {
        self.audience.as_ref().ok_or_else(|| lacks(Task::Audience))
    }

    /// Which of a signal's values any ranker reads.
    pub fn sources(&self, signal: &str) -> Vec<&str> {
        let all = self.by_task.iter().map(|(_, ranker)| ranker).chain(self.audience.iter().map(|own| &own.affinity));
        let features = all.flat_map(|ranker| &ranker.terms).map(|term| &term.feature);
        features.filter(|feature| feature.signal == signal).map(|feature| feature.source.as_str()).collect()
    }

    /// Call this when the signals have changed.
    pub fn forget_priors(&mut self) {
        *self = self.passed_on(None);
    }

    /// A copy for a later version of the model. Just the priors of the `stale_priors` items are worked out again, or
    /// all of them for `None`.
    pub fn passed_on(&self, stale_priors: Option<&[u32]>) -> Self {
        let pass_on = |ranker: &Ranker| {
            let priors = stale_priors.map(|stale_priors| ranker.priors.passed_on(stale_priors));
            Ranker { priors: priors.unwrap_or_default(), ..ranker.fresh() }
        };
        Self {
            by_task: self.by_task.iter().map(|(task, ranker)| (*task, pass_on(ranker))).collect(),
            audience: self
                .audience
                .clone()
                .map(|audience| Audience { affinity: pass_on(&audience.affinity), ..audience }),
            neutral: pass_on(&self.neutral),
        }
    }

    pub fn are_sound(&self) -> bool {
        self.by_task.iter().all(|(_, ranker)| ranker.is_sound())
            && self.audience.as_ref().is_none_or(Audience::is_sound)
    }
}

fn lacks(task: Task) -> Error {
    damaged("rankers", &format!("lacks the one for {}", task.name()))
}
