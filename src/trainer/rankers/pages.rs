//! Learns a reranker from the pages that were shown: which of a page's items were taken.
//!
//! Clicks alone teach a ranker what the site shows. Within a page that is the same for all items, and what is left is
//! what people prefer. Position is a feature while it learns, and plays no part afterwards.

use rand::RngExt;
use rayon::prelude::*;

use super::boosting::{self, Group};
use super::folds::Fold;
use super::softmax::{self, Example, Freedom};
use super::{FoldView, LearnedRanker, is_for_validation, second_stage};
use crate::error::Result;
use crate::events::impressions::{self, History, Impression};
use crate::events::log::{Event, Log};
use crate::job::Job;
use crate::kernels::{self, Matrix, MatrixExt, mix, shuffle_steadily};
use crate::ranking::ranker::{Ranker, Term};
use crate::ranking::request::Request;
use crate::ranking::reranker::{Reranker, tree_inputs};
use crate::ranking::rules::repeats::Repeats;
use crate::ranking::scorer::Scorer;
use crate::signals::feature::{Feature, Task, Weights};
use crate::signals::{Interactions, TrainingData};

/// With fewer pages, the fixed weights of the rate and of fatigue are the better guess.
const FEWEST_PAGES: usize = 300;
/// The pages that are learned from, and the items of each.
const MOST_PAGES: usize = 20_000;
const LONGEST_PAGE: usize = 100;
/// The weights that clicks have taught count for one of these numbers of pages, whichever validates best.
const PRIOR_PAGES: [f64; 3] = [1000.0, 100.0, 10.0];
const AS_LISTED: Task = Task::Recommend { repeats: true };

/// A page from which some items were taken and some were not.
struct Page<'a> {
    actor: u32,
    shown: &'a [Impression],
}

/// Those that a fold foretells. One that the `next` fold foretells too is left to it, as that knows more.
fn pages<'a>(log: &'a Log, fold: &Fold, next: Option<&Fold>) -> Vec<Page<'a>> {
    let &Fold::Future { cut, until } = fold else { return Vec::new() };
    let until = if let Some(&Fold::Future { cut, .. }) = next { until.min(cut) } else { until };
    let of_actor = |(row, actor): (&'a [Impression], u32)| {
        let [first, end] = [cut, until].map(|time| row.partition_point(|shown| shown.time <= time));
        impressions::pages(&row[first..end.max(first)])
            .map(move |shown| Page { actor, shown: &shown[..shown.len().min(LONGEST_PAGE)] })
    };
    let is_choice =
        |page: &Page| [true, false].iter().all(|&taken| page.shown.iter().any(|own| own.is_taken() == taken));
    log.impressions.rows().zip(0..).flat_map(of_actor).filter(is_choice).collect()
}

impl Page<'_> {
    /// As a live list would have had it when the page was made.
    fn history(&self, log: &Log, now: f32) -> History {
        let (actor, time) = (self.actor as usize, self.shown[0].time);
        let events = log.timelines.row(actor).iter().take_while(|event| event.time < time);
        let earlier = log.impressions.row(actor).iter().take_while(|shown| shown.time < time);
        History {
            events: events.map(|event| Event { time: event.time.min(now), ..*event }).collect(),
            impressions: earlier.map(|shown| shown.as_of(time.next_down())).collect(),
        }
    }
}

pub struct PageLearner {
    /// Its terms have no weights.
    ranker: Ranker,
    /// Each with its actor. The last feature is the position.
    examples: Vec<(u32, Example)>,
    /// Whether a table tells the model of items before anyone has met them.
    is_tabled: bool,
    seed: u64,
}

impl PageLearner {
    /// `None` if the folds have too few pages, or no signal reads them.
    pub fn new(
        training: &TrainingData,
        folds: &[Fold],
        start: impl Fn(Task) -> Result<Ranker>,
    ) -> Result<Option<Self>> {
        let (Interactions { log, seed, .. }, is_tabled) = (training.interactions, training.data.is_tabled());
        let mut terms = start(Task::Score)?.terms;
        let count =
            || folds.iter().enumerate().map(|(at, fold)| pages(log, fold, folds.get(at + 1)).len()).sum::<usize>();
        if terms.is_empty() || count() < FEWEST_PAGES {
            return Ok(None);
        }
        for term in start(AS_LISTED)?.terms {
            let is_new = terms.iter().all(|own| !own.feature.is(&term.feature));
            terms.extend((is_new && !term.feature.is_bulky).then_some(term));
        }
        let blank =
            |term: Term| Term { feature: Feature { is_fixed: false, ..term.feature }, weights: Default::default() };
        Ok(Some(Self {
            ranker: Ranker::new(terms.into_iter().map(blank).collect()),
            examples: Vec::new(),
            is_tabled,
            seed,
        }))
    }

    /// Takes in the pages of the first of the `folds` that are left.
    pub fn take(&mut self, log: &Log, folds: &[Fold], view: FoldView) -> Result<()> {
        let key = |page: &Page| u64::from(page.actor) << 32 | u64::from(page.shown[0].time.to_bits());
        let mut pages = pages(log, &folds[0], folds.get(1));
        shuffle_steadily(&mut pages, self.seed, key);
        pages.truncate((MOST_PAGES - self.examples.len()).div_ceil(folds.len()));
        let (ranker, mut is_met) = (self.ranker.fresh(), vec![false; log.items]);
        view.visible.named_items().for_each(|item| is_met[item as usize] = true);
        let example = |page: &Page| {
            let context = view.job.check().and_then(|()| view.context())?;
            let request =
                Request::for_history(AS_LISTED, &page.history(log, context.now()), &Repeats::Allowed, context);
            let (mut shown, others): (Vec<&Impression>, Vec<_>) = page.shown.iter().partition(|shown| shown.is_taken());
            let wanted = vec![(shown.len() as f32).sqrt().recip(); shown.len()];
            shown.extend(others);
            let items = Vec::from_iter(shown.iter().map(|shown| shown.item));
            let mut features =
                Scorer::new(&ranker, &request.query, &request.rules.hidden, context)?.features(&items)?;
            // A new item may be asked about before an update has read its row, or after.
            let knows_new_items = self.is_tabled && kernels::random(self.seed, mix(key(page))).random();
            for at in (0..items.len()).filter(|&at| !is_met[items[at] as usize] && !knows_new_items) {
                features.values.column_mut(at).fill(0.0);
            }
            let values =
                features.values.iter().copied().chain(shown.iter().map(|shown| (shown.position as f32).ln_1p()));
            features.values = Matrix::from_values(items.len(), values.collect());
            features.over_largest.push(0.0);
            Ok((page.actor, Example { features, wanted, offsets: vec![0.0; items.len()] }))
        };
        let examples: Vec<_> = pages.par_iter().map(example).collect::<Result<_>>()?;
        self.examples.extend(examples);
        Ok(())
    }

    fn part(&self, validates: bool) -> Vec<&Example> {
        self.examples.iter().filter(|(actor, _)| is_for_validation(*actor) == validates).map(|own| &own.1).collect()
    }

    /// Those of the terms, and then that of the position. They start from what `by_clicks` has for the same features.
    fn fit_weights(&self, by_clicks: Option<&Ranker>, job: &Job) -> Result<Vec<Weights>> {
        let features = || self.ranker.terms.iter().map(|term| &term.feature);
        let start = |feature: &Feature| {
            let same = by_clicks.iter().flat_map(|ranker| &ranker.terms).find(|term| term.feature.is(feature));
            same.map_or(feature.start, |term| term.weights[0])
        };
        let prior = Vec::from_iter(features().map(start).chain([Weights::default()]));
        let (mut weights, mut best) = (prior.clone(), (f64::INFINITY, prior.clone()));
        for pages in PRIOR_PAGES {
            let free = features().map(|feature| Freedom::of_feature(feature, true).with_prior_of(pages));
            weights = softmax::fit(
                &self.part(false),
                &Vec::from_iter(free.chain([Freedom::of(1)])),
                [&prior, &weights],
                job,
            )?;
            let loss = softmax::mean_loss(&self.part(true), &weights);
            if loss < best.0 || pages == PRIOR_PAGES[0] {
                best = (loss, weights.clone());
            }
        }
        Ok(best.1)
    }

    pub fn finish(mut self, by_clicks: Option<&Ranker>, job: &Job) -> Result<LearnedRanker> {
        let (mut weights, terms) = (self.fit_weights(by_clicks, job)?, Vec::from_iter(0..self.ranker.terms.len()));
        let of_position = weights.pop().unwrap_or_default();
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
        reranker.trees = boosting::fit(training, validation, self.seed, job)?;
        let spreads = second_stage::spreads(&self.ranker, &reranker, &self.part(true));
        let answers = self.examples.iter().map(|(_, example)| example.wanted.len()).sum();
        self.ranker.reranker = Some(reranker);
        Ok(LearnedRanker { task: Task::Score, ranker: self.ranker, spreads, answers })
    }
}
