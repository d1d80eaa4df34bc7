//! One of a task's two linear fits: its terms, its present weights, and the examples that it has gathered.

use super::softmax::{self, Example, Freedom};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::picked;
use crate::ranking::ranker::{Ranker, Term};
use crate::signals::feature::{Feature, Form, Weights};

pub struct Linear {
    /// Has all of the task's terms, and no weight on those of which this fit knows nothing.
    pub ranker: Ranker,
    /// The places of the others. Examples hold just those, as do the lists of weights here.
    pub terms: Vec<usize>,
    /// Dense terms of these signals are held at no weight.
    pub dropped: Vec<String>,
}

impl Linear {
    /// For the features that a scan can have and `has` accepts, at their starting weights.
    pub fn new(start: &Ranker, has: impl Fn(&Feature) -> bool) -> Self {
        let is_own = |&at: &usize| start.terms[at].feature.form != Form::Pool && has(&start.terms[at].feature);
        let blank = start.terms.iter().map(|term| Term { weights: Default::default(), ..term.clone() });
        let terms = (0..start.terms.len()).filter(is_own).collect();
        let mut linear = Self { ranker: Ranker::new(blank.collect()), terms, dropped: Vec::new() };
        linear.set_weights(&linear.start());
        linear
    }

    fn features(&self) -> impl Iterator<Item = &Feature> {
        self.terms.iter().map(|&at| &self.ranker.terms[at].feature)
    }

    pub fn has_only_priors(&self) -> bool {
        self.features().all(|feature| feature.form == Form::Prior)
    }

    pub fn start(&self) -> Vec<Weights> {
        self.features().map(|feature| feature.start).collect()
    }

    pub fn weights(&self) -> Vec<Weights> {
        picked(&Vec::from_iter(self.ranker.terms.iter().map(|term| term.weights[0])), &self.terms)
    }

    pub fn set_weights(&mut self, weights: &[Weights]) {
        self.terms.iter().zip(weights).for_each(|(&at, &own)| self.ranker.terms[at].weights = [own; 2]);
    }

    /// The best weights for these examples, sought from the present ones.
    pub fn fitted(&self, examples: &[&Example], job: &Job) -> Result<Vec<Weights>> {
        let (mut free, mut from) = (Vec::new(), self.weights());
        for (feature, from) in self.features().zip(&mut from) {
            let is_dropped = feature.form == Form::Dense && self.dropped.contains(&feature.signal);
            free.push(Freedom::of_feature(feature, !is_dropped));
            *from = if is_dropped { Weights::default() } else { *from };
        }
        softmax::fit(examples, &free, [&self.start(), &from], job)
    }

    pub fn refit(&mut self, examples: &[&Example], job: &Job) -> Result<()> {
        self.fitted(examples, job).map(|weights| self.set_weights(&weights))
    }

    /// A dense feature costs each list a scan of the catalogue. A signal whose dense features add next to nothing
    /// leaves them to the reranker, which sees only the pool.
    pub fn drop_dense_features(&mut self, examples: &[&Example], job: &Job) -> Result<()> {
        /// It makes the right answer 5% less likely in the scan, and the reranker wins most of that back.
        const NEGLIGIBLE_LOSS: f64 = 0.05;
        let dense =
            self.features().filter(|feature| feature.form == Form::Dense && !self.dropped.contains(&feature.signal));
        let mut signals: Vec<String> = dense.map(|feature| feature.signal.clone()).collect();
        signals.dedup();
        for signal in signals {
            self.dropped.push(signal);
            let without = self.fitted(examples, job)?;
            if softmax::mean_loss(examples, &without) > softmax::mean_loss(examples, &self.weights()) + NEGLIGIBLE_LOSS
            {
                self.dropped.pop();
            } else {
                self.set_weights(&without);
            }
        }
        Ok(())
    }

    /// Fixes the monotonic weight that has fallen furthest below its floor, which is a tenth of its start.
    pub fn pin_a_falling_weight(&mut self) -> bool {
        let shortfall = |term: &Term| term.feature.start[0] / 10.0 - term.weights[0][0];
        let terms = self.ranker.terms.iter_mut();
        let falling = terms.filter(|term| term.feature.is_monotonic && !term.feature.is_fixed && shortfall(term) > 0.0);
        let Some(term) = falling.max_by(|a, b| shortfall(a).total_cmp(&shortfall(b))) else { return false };
        term.weights[0][0] += shortfall(term);
        term.feature.is_fixed = true;
        true
    }
}
