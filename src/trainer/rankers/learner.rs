//! Gathers one task's examples fold by fold, and fits its linear ranker.
//!
//! There are two fits. One has every signal, and serves warm items. The other has only what content can say, and
//! serves items without events. Both are log-probabilities but for a constant, which the offsets supply.

use rayon::prelude::*;

use super::cases::Case;
use super::examples::{self, HARD_NEGATIVES};
use super::linear::Linear;
use super::softmax::Example;
use super::{FoldView, Spreads, is_for_validation, second_stage};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{self, softmax::softmax};
use crate::ranking::ranker::Ranker;
use crate::ranking::reranker::POOL;
use crate::ranking::scorer::Scorer;
use crate::ranking::top_k::Domain;
use crate::signals::Context;
use crate::signals::feature::{Form, Task};
use crate::signals::inventory::Status;

/// With fewer right answers, the fixed weights are the better guess.
pub const FEWEST_ANSWERS: usize = 100;
/// The weights by which candidates are found are first fitted on this many cases.
const WARM_UP: usize = 250;
/// With fewer cases, the fit must prove itself against the fixed weights.
const FEW_CASES: usize = 500;

/// One case's examples for the two linear fits.
struct Scanned {
    actor: u32,
    warm: Option<Example>,
    /// With whether each candidate is cold.
    cold: Option<(Example, Vec<bool>)>,
}

pub struct Learner {
    pub task: Task,
    /// The right answers that have been seen.
    pub answers: usize,
    /// Finds the candidates.
    warm: Linear,
    /// The same as if every item were cold; `None` if content has nothing to say, or everything.
    by_content: Option<Linear>,
    scanned: Vec<Scanned>,
    fitted_on: usize,
    /// Whether the catalogue is so large that features must earn their time and their room.
    is_large: bool,
    pools: Vec<(u32, Example)>,
    seed: u64,
}

fn warm_examples(scanned: &[Scanned], is_used: impl Fn(u32) -> bool) -> Vec<&Example> {
    scanned.iter().filter(|case| is_used(case.actor)).filter_map(|case| case.warm.as_ref()).collect()
}

impl Learner {
    pub fn new(task: Task, start: &Ranker, is_large: bool, seed: u64) -> Self {
        let is_content = || start.terms.iter().map(|term| term.feature.is_content);
        let by_content = (is_content().any(|is| is) && !is_content().all(|is| is))
            .then(|| Linear::new(start, |feature| feature.is_content));
        let (warm, scanned, pools) = (Linear::new(start, |_| true), Vec::new(), Vec::new());
        Self { task, answers: 0, warm, by_content, scanned, fitted_on: 0, is_large, pools, seed }
    }

    pub fn scanned(&self) -> usize {
        self.scanned.len()
    }

    /// Takes in a fold's cases. The first `scans` of them also teach the linear ranker.
    pub fn take(&mut self, cases: &[Case], scans: usize, fold: FoldView) -> Result<()> {
        let (scanning, others) = cases.split_at(scans.min(cases.len()));
        let (warm_up, scanning) = scanning.split_at(WARM_UP.saturating_sub(self.scanned.len()).min(scanning.len()));
        self.answers += cases.iter().map(|case| case.wanted.len()).sum::<usize>();
        for (cases, is_scanning) in
            [(warm_up, true), (scanning, true), (others, false)].into_iter().filter(|part| !part.0.is_empty())
        {
            if self.scanned.len() >= WARM_UP.max(3 * self.fitted_on) {
                self.refit(fold.job)?;
                self.drop_dense_features(fold.job)?;
            }
            let mut warm = self.warm.ranker.fresh();
            let by_content = self.by_content.as_ref().filter(|_| is_scanning).map(|linear| linear.ranker.fresh());
            if self.by_content.is_some() {
                (warm.cold_offset, warm.new_offset) = (f32::NEG_INFINITY, f32::NEG_INFINITY);
            }
            warm.remember_priors(fold.context()?)?;
            by_content.iter().try_for_each(|ranker| ranker.prior_scores(fold.context()?).map(drop))?;
            let prepare = |case: &Case| {
                fold.job.check()?;
                self.examples(case, is_scanning, (&warm, by_content.as_ref()), fold.context()?)
            };
            let prepared: Vec<_> = cases.par_iter().map(prepare).collect::<Result<_>>()?;
            for (case, (scanned, pool)) in cases.iter().zip(prepared) {
                self.scanned.extend(scanned);
                self.pools.extend(pool.map(|pool| (case.actor, pool)));
            }
        }
        Ok(())
    }

    /// The rankers are those of the two fits, made ready for this fold.
    fn examples(
        &self,
        case: &Case,
        is_scanning: bool,
        (warm, by_content): (&Ranker, Option<&Ranker>),
        context: Context,
    ) -> Result<(Option<Scanned>, Option<Example>)> {
        let (request, random) = (case.request(self.task, context), &mut kernels::random(case.seed, 0));
        let (scorer, domain) =
            (Scorer::new(warm, &request.query, &request.rules.hidden, context)?, Domain::items(context, None));
        let ranking = scorer.scan()?;
        let best = ranking.best(domain, POOL)?;
        let pool = examples::for_pool(&scorer, &best, &case.wanted, random)?;
        if !is_scanning {
            return Ok((None, pool));
        }
        let warm = examples::for_scan(&scorer, (&self.warm, &ranking, &best), &case.wanted, random)?;
        let mut cold = None;
        if let Some((linear, ranker)) = self.by_content.as_ref().zip(by_content).filter(|own| self.teaches(own.0, case))
        {
            let ranking = scorer.scan_with(ranker)?;
            let best = ranking.best(domain, HARD_NEGATIVES)?;
            let is_idle = |&item: &u32| context.inventory.status(item) == Status::Cold;
            cold = examples::for_scan(&scorer, (linear, &ranking, &best), &case.wanted, random)?
                .map(|(example, items)| (example, items.iter().map(is_idle).collect()));
        }
        Ok((Some(Scanned { actor: case.actor, warm: warm.map(|warm| warm.0), cold }), pool))
    }

    /// In a large catalogue a scan is costly, and a few priors are fitted well enough from a part of the cases.
    fn teaches(&self, by_content: &Linear, case: &Case) -> bool {
        !self.is_large || !by_content.has_only_priors() || case.seed.is_multiple_of(4)
    }

    fn refit(&mut self, job: &Job) -> Result<()> {
        self.fitted_on = self.scanned.len();
        self.warm.refit(&warm_examples(&self.scanned, |_| true), job)?;
        let cold: Vec<&Example> = self.scanned.iter().filter_map(|case| Some(&case.cold.as_ref()?.0)).collect();
        self.by_content.iter_mut().try_for_each(|linear| linear.refit(&cold, job))
    }

    fn drop_dense_features(&mut self, job: &Job) -> Result<()> {
        let can_tell = self.is_large && self.scanned.len() >= FEW_CASES;
        if can_tell { self.warm.drop_dense_features(&warm_examples(&self.scanned, |_| true), job) } else { Ok(()) }
    }

    /// Whether the fixed weights rank the validation cases better than a fit on the others, beyond chance.
    fn is_fixed_better(&mut self, job: &Job) -> Result<bool> {
        let fixed = self.warm.start();
        self.warm.set_weights(&fixed);
        let fitted = self.warm.fitted(&warm_examples(&self.scanned, |actor| !is_for_validation(actor)), job)?;
        let validation = warm_examples(&self.scanned, is_for_validation);
        let leads: Vec<f32> = validation.iter().map(|example| example.gain(&fixed) - example.gain(&fitted)).collect();
        Ok(leads.iter().sum::<f32>() > leads.iter().map(|lead| lead * lead).sum::<f32>().sqrt())
    }

    /// The ranker, and how far each of its terms moves the scores; `None` if the fixed weights should serve.
    pub fn finish(mut self, reranks: bool, job: &Job) -> Result<Option<(Ranker, Spreads)>> {
        if self.answers < FEWEST_ANSWERS || self.scanned.len() < FEW_CASES && self.is_fixed_better(job)? {
            return Ok(None);
        }
        self.refit(job)?;
        while self.warm.pin_a_falling_weight() {
            self.refit(job)?;
        }
        self.drop_dense_features(job)?;
        let mut ranker = self.warm.ranker.fresh();
        if let Some(by_content) = &self.by_content {
            for (term, cold) in ranker.terms.iter_mut().zip(&by_content.ranker.terms) {
                // A new item keeps the warm weights on sparse event features. Priors, like counts, would hold it down.
                if term.feature.is_content || term.feature.form != Form::Sparse {
                    term.weights[1] = cold.weights[0];
                }
            }
            (ranker.new_offset, ranker.cold_offset) = self.offsets(by_content);
        }
        drop(self.scanned);
        let is_wanted = reranks && self.task != Task::Trending;
        let spreads = second_stage::fit(&mut ranker, self.pools, (is_wanted, self.is_large), self.seed, job)?;
        Ok(Some((ranker.pruned(), spreads)))
    }

    /// For new items, and for those that have long had no events.
    fn offsets(&self, by_content: &Linear) -> (f32, f32) {
        let (warm_weights, cold_weights) = (self.warm.weights(), by_content.weights());
        let (mut gaps, mut totals, mut idle_wanted, mut idle_expected) = (Vec::new(), [f32::MIN_POSITIVE; 2], 1.0, 1.0);
        for Scanned { warm, cold, .. } in &self.scanned {
            let Some((cold, is_idle)) = cold else { continue };
            let mut chances = cold.scores(&cold_weights);
            let log_sum = softmax(&mut chances);
            for at in (0..chances.len()).filter(|&at| is_idle[at]) {
                idle_wanted += cold.wanted.get(at).unwrap_or(&0.0);
                idle_expected += cold.weight() * chances[at];
            }
            if let Some(warm) = warm {
                gaps.push(softmax(&mut warm.scores(&warm_weights)) - log_sum);
                totals = [totals[0] + warm.weight(), totals[1] + cold.weight()];
            }
        }
        // Each fit gives chances among its own candidates, and those of one hold the right answer more often.
        let gap = gaps.iter().sum::<f32>() / gaps.len().max(1) as f32 + (totals[1] / totals[0]).ln();
        (gap, gap + (idle_wanted / idle_expected).ln().min(0.0))
    }
}
