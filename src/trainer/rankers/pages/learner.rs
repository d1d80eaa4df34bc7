//! Fits the weights and the trees of the pages' reranker. Position is a feature while it learns, and plays no part
//! afterwards.

use rayon::prelude::*;

use super::choices::AS_LISTED;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::picked;
use crate::ranking::ranker::{Ranker, Term};
use crate::ranking::reranker::{Reranker, tree_inputs};
use crate::signals::Context;
use crate::signals::feature::{Feature, Form, Task, Weights};
use crate::trainer::rankers::boosting::{self, Group};
use crate::trainer::rankers::softmax::{self, Example, Freedom};
use crate::trainer::rankers::{LearnedRanker, is_for_validation, second_stage};

/// The weights that clicks have taught count for one of these numbers of pages, whichever validates best.
const PRIOR_PAGES: [f64; 2] = [300.0, 10.0];
/// After this many pages, a signal's costly features go if the right answers are then less likely by no more than
/// this share.
const TRIAL_PAGES: usize = 3000;
const NEGLIGIBLE_LOSS: f64 = 0.01;

pub struct PageLearner {
    /// Its terms have no weights. Their features start from what clicks have taught of taste.
    pub ranker: Ranker,
    /// Each with its actor. The last feature is the position.
    examples: Vec<(u32, Example)>,
}

/// Whether a feature takes work in proportion to the catalogue, however few items are asked about.
fn is_costly(feature: &Feature) -> bool {
    matches!(feature.form, Form::Sparse | Form::Dense) && !feature.is_fixed
}

impl PageLearner {
    pub fn new(used: &[String], by_clicks: Option<&Ranker>, context: Context) -> Result<Self> {
        let mut terms = Vec::<Term>::new();
        let offered = [Ranker::start(Task::Score, used, context)?, Ranker::start(AS_LISTED, used, context)?];
        for Term { feature, .. } in offered.into_iter().flat_map(|ranker| ranker.terms) {
            // The vectors have learned from the clicks on these very pages.
            if !feature.is_bulky && feature.signal != "vectors" && terms.iter().all(|own| !own.feature.is(&feature)) {
                let learned = by_clicks.iter().flat_map(|ranker| &ranker.terms).find(|term| term.feature.is(&feature));
                // Popularity mostly says what was shown, so the rate starts in its place.
                let is_prior = feature.form == Form::Prior && !feature.is_fixed;
                let start =
                    if is_prior { Weights::default() } else { learned.map_or(feature.start, |term| term.weights[0]) };
                terms.push(Term { feature: Feature { start, ..feature }, weights: Default::default() });
            }
        }
        terms.sort_by(|a, b| a.feature.signal.cmp(&b.feature.signal));
        Ok(Self { ranker: Ranker::new(terms), examples: Vec::new() })
    }

    pub fn take(&mut self, examples: Vec<(u32, Example)>, job: &Job) -> Result<()> {
        let was_on_trial = self.examples.len() < TRIAL_PAGES;
        self.examples.extend(examples);
        if was_on_trial && self.examples.len() >= TRIAL_PAGES { self.drop_idle_features(job) } else { Ok(()) }
    }

    fn part(&self, validates: bool) -> Vec<&Example> {
        self.examples.iter().filter(|(actor, _)| is_for_validation(*actor) == validates).map(|own| &own.1).collect()
    }

    fn features(&self) -> impl Iterator<Item = &Feature> {
        self.ranker.terms.iter().map(|term| &term.feature)
    }

    /// The weights of the terms that `are_used` and of the position, sought `from` some; and the validation loss.
    fn fit(
        &self,
        are_used: impl Fn(&Feature) -> bool,
        prior_pages: f64,
        from: &[Weights],
        job: &Job,
    ) -> Result<(Vec<Weights>, f64)> {
        let (mut free, mut prior, mut start) = (Vec::new(), Vec::new(), Vec::new());
        for (at, feature) in self.features().enumerate() {
            let own = Freedom::of_feature(&Feature { is_fixed: false, ..feature.clone() }, are_used(feature));
            free.push(own.with_prior_of(prior_pages));
            prior.push(feature.start);
            start.push(if are_used(feature) { *from.get(at).unwrap_or(&feature.start) } else { Weights::default() });
        }
        free.push(Freedom::of(1));
        prior.push(Weights::default());
        start.push(from.last().copied().unwrap_or_default());
        let weights = softmax::fit(&self.part(false), &free, [&prior, &start], job)?;
        let loss = softmax::mean_loss(&self.part(true), &weights);
        Ok((weights, loss))
    }

    fn drop_idle_features(&mut self, job: &Job) -> Result<()> {
        let (mut best, mut idle) = (self.fit(|_| true, PRIOR_PAGES[1], &[], job)?, Vec::new());
        let mut signals = Vec::from_iter(self.features().filter(|own| is_costly(own)).map(|own| own.signal.clone()));
        signals.dedup();
        let is_kept = |feature: &Feature, idle: &[String]| !is_costly(feature) || !idle.contains(&feature.signal);
        for signal in signals {
            idle.push(signal);
            match self.fit(|feature| is_kept(feature, &idle), PRIOR_PAGES[1], &best.0, job)? {
                without if without.1 <= best.1 + NEGLIGIBLE_LOSS => best = without,
                _ => drop(idle.pop()),
            }
        }
        let mut kept = Vec::from_iter(self.features().enumerate().filter(|own| is_kept(own.1, &idle)).map(|own| own.0));
        let position = self.ranker.terms.len();
        self.ranker.terms = picked(&self.ranker.terms, &kept);
        kept.push(position);
        self.examples.par_iter_mut().for_each(|(_, example)| example.features = example.features.of_terms(&kept));
        Ok(())
    }

    pub fn finish(mut self, seed: u64, job: &Job) -> Result<LearnedRanker> {
        let firm = self.fit(|_| true, PRIOR_PAGES[0], &[], job)?;
        let loose = self.fit(|_| true, PRIOR_PAGES[1], &firm.0, job)?;
        let mut weights = if loose.1 < firm.1 { loose.0 } else { firm.0 };
        let (of_position, terms) = (weights.pop().unwrap_or_default(), Vec::from_iter(0..weights.len()));
        self.examples.par_iter_mut().for_each(|(_, example)| {
            example.features.add_term(terms.len(), &of_position, &mut example.offsets);
            example.features = example.features.of_terms(&terms);
        });
        let mut reranker = Reranker { weights, stands_alone: true, ..Reranker::default() };
        let [training, validation] = [false, true].map(|validates| {
            let examples = self.part(validates).into_par_iter();
            let groups = examples.map(|example| Group {
                example,
                inputs: tree_inputs(&example.features, &reranker.weighed(&example.features), None),
                scores: example.scores(&reranker.weights),
            });
            groups.collect()
        });
        reranker.trees = boosting::fit(training, validation, seed, job)?;
        let spreads = second_stage::spreads(&self.ranker, &reranker, &self.part(true));
        let answers = self.examples.iter().map(|(_, example)| example.wanted.len()).sum();
        self.ranker.reranker = Some(reranker);
        Ok(LearnedRanker { task: Task::Score, ranker: self.ranker, spreads, answers })
    }
}
