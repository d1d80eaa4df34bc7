//! Learns the rankers from held-out events: for each fold, the signals are counted without them and asked for them.

mod audience;
mod boosting;
mod budget;
mod cases;
mod examples;
pub mod folds;
mod learner;
mod linear;
mod pages;
mod second_stage;
mod softmax;

use rayon::prelude::*;
use serde_json::json;

use self::audience::AudienceLearner;
use self::budget::Budget;
use self::cases::Questions;
use self::folds::Fold;
use self::learner::Learner;
use crate::error::Result;
use crate::events::activity::Activity;
use crate::events::log::Log;
use crate::job::Job;
use crate::kernels::mix;
use crate::options::Json;
use crate::ranking::audience::Audience;
use crate::ranking::ranker::{Ranker, Rankers};
use crate::sections::Resident;
use crate::signals::feature::{PERSONAL, RECOMMEND, REPEATS, TRENDING, Task, Tasks};
use crate::signals::inventory::Inventory;
use crate::signals::{Context, Interactions, Signals, TrainingData};

/// The lists that take the reranker of pages, if there is one, and learn none of their own.
const RERANKED_BY_PAGES: Tasks = RECOMMEND | TRENDING;
const NEW: [Task; 2] = [Task::Recommend { repeats: false }, Task::Next { repeats: false }];
const WITH_REPEATS: [Task; 2] = [Task::Recommend { repeats: true }, Task::Next { repeats: true }];

fn is_for_validation(actor: u32) -> bool {
    mix(actor.into()).is_multiple_of(6)
}

/// One fold as the learners see it.
#[derive(Clone, Copy)]
struct FoldView<'a> {
    /// The log without what the fold holds out, and the signals as they were counted from it.
    visible: &'a Log,
    signals: &'a Signals,
    seed: u64,
    job: &'a Job,
}

impl<'a> FoldView<'a> {
    fn context(self) -> Result<Context<'a>> {
        Context::new(self.signals, &Resident, self.visible.pace)
    }
}

/// What was learned from the folds.
#[derive(Default)]
pub struct Learned {
    rankers: Vec<LearnedRanker>,
    audience: Option<(Audience, usize)>,
    /// The signals that have only bulky features, of which no list has kept any.
    pub idle: Vec<String>,
}

/// How far each signal moves the scores.
type Spreads = Vec<(String, f32)>;

struct LearnedRanker {
    task: Task,
    ranker: Ranker,
    spreads: Spreads,
    answers: usize,
}

/// The items as a training at the time of the fold would have known them.
fn inventory(
    TrainingData { data, interactions, clock, .. }: &TrainingData,
    fold: &Fold,
    visible: &Activity,
) -> Inventory {
    let was_there = |item: usize| match (fold, data.attributes.published(item as u32).zip(*clock)) {
        (Fold::Future { cut, .. }, Some((at, clock))) => clock.time_of_any_unit(at) <= *cut,
        // That its first event is still to come is known only from the future.
        (Fold::Future { .. }, None) => interactions.activity.counts[item].all == 0.0,
        (Fold::Sample(_), _) => true,
    };
    Inventory::new(&visible.counts, |item| {
        item < data.listed && (visible.counts[item].all > 0.0 || data.is_tabled() && was_there(item))
    })
}

/// Leaves the signals as the last fold had them.
pub fn learn(
    signals: &mut Signals,
    used: &[String],
    training: &TrainingData,
    folds: &[Fold],
    job: &Job,
) -> Result<Learned> {
    let Interactions { log, seed, .. } = training.interactions;
    let budget @ Budget { is_large, scan_cases, audience_items, .. } = Budget::new(log, training.options.effort);
    let recounts: Vec<usize> =
        signals.among(used).iter().map(|(_, signal)| budget.recounts(signal.cost(&training.interactions))).collect();
    // Counts from an earlier cut are fair for a later one. Those from another sample have seen this one's answers.
    let most = if let [Fold::Sample(_), ..] = folds { recounts.iter().copied().min().unwrap_or(1) } else { usize::MAX };
    let folds = &folds[..folds.len().min(most)];
    let (mut tasks, mut learners, mut audience) = (budget.tasks(log, folds), Vec::new(), None);
    let mut offered = Vec::new();
    let pages = pages::Replay::new(log, seed).filter(|_| used.iter().any(|signal| signal == "impressions"));
    for (at, fold) in folds.iter().enumerate() {
        let (visible, targets) = (fold.visible(log), fold.targets(log));
        let activity = Activity::new(&visible, job)?;
        signals.inventory.set(inventory(training, fold, &activity));
        for (signal, recounts) in signals.among_mut(used).into_iter().zip(&recounts) {
            if at.is_multiple_of(folds.len().div_ceil(*recounts)) {
                signal.count(&Interactions { log: &visible, activity: &activity, seed }, job)?;
            }
        }
        drop(activity);
        job.begin("learning the rankers")?;
        job.advance(at as f32 / folds.len() as f32)?;
        let view = FoldView { visible: &visible, signals, seed: mix(mix(seed) ^ at as u64), job };
        let (context, left) = (view.context()?, folds.len() - at);
        if at == 0 {
            for (task, quota) in &mut tasks {
                if pages.is_some() && task.is_in(RERANKED_BY_PAGES) {
                    *quota = scan_cases.min(*quota);
                }
                let start = Ranker::start(*task, used, context)?;
                learners.push(Learner::new(*task, &start, is_large, seed));
                offered.extend(start.terms.into_iter().map(|term| term.feature));
            }
            let has_repeats = tasks.iter().any(|(task, _)| *task == WITH_REPEATS[0]);
            audience = Some(AudienceLearner::new(Audience::fixed(used, context)?, has_repeats));
        }
        let questions = Questions::new(log, &targets, &visible, context.inventory, view.seed);
        for (learner, (task, quota)) in learners.iter_mut().zip(&mut tasks) {
            let cases = questions.cases(*task, quota.div_ceil(left));
            *quota -= cases.len();
            learner.take(&cases, scan_cases.saturating_sub(learner.scanned()).div_ceil(left), view)?;
        }
        if let Some(audience) = &mut audience {
            audience.take(&questions, audience_items.saturating_sub(audience.examples()).div_ceil(left), view)?;
        }
    }
    let finish = |learner: Learner| {
        let (task, answers) = (learner.task, learner.answers);
        let learned = learner.finish(pages.is_none() || !task.is_in(RERANKED_BY_PAGES), job)?;
        Ok(learned.map(|(ranker, spreads)| LearnedRanker { task, ranker, spreads, answers }))
    };
    // Trees grow one after another, so it is the tasks that share out the cores.
    let finished: Vec<_> = learners.into_par_iter().with_max_len(1).map(finish).collect::<Result<_>>()?;
    let mut rankers = Vec::from_iter(finished.into_iter().flatten());
    if let Some(pages) = pages {
        let by_clicks = rankers.iter().rfind(|learned| learned.task.is_in(RECOMMEND)).map(|learned| &learned.ranker);
        rankers.push(pages.learn((signals, used), training, by_clicks, job)?);
    }
    let kept = || rankers.iter().flat_map(|outcome| &outcome.ranker.terms).map(|term| &term.feature);
    let is_idle = |signal: &String| {
        let mut own = offered.iter().filter(|feature| feature.signal == *signal).peekable();
        own.peek().is_some() && own.all(|feature| feature.is_bulky) && kept().all(|feature| feature.signal != *signal)
    };
    let idle: Vec<String> = used.iter().filter(|signal| is_large && is_idle(signal)).cloned().collect();
    audience.iter_mut().for_each(|audience| audience.retain(|feature| !idle.contains(&feature.signal)));
    Ok(Learned { audience: audience.map(|audience| audience.finish(job)).transpose()?, rankers, idle })
}

impl Learned {
    pub fn is_empty(&self) -> bool {
        self.rankers.is_empty()
    }

    fn get(&self, task: Task) -> Option<&LearnedRanker> {
        self.rankers.iter().find(|outcome| outcome.task == task)
    }

    /// A ranker for every task, and the summary's `blend` and `held_out`. A task that was not learned takes the
    /// ranker of its nearest kin, or else fixed weights.
    pub fn complete(self, used: &[String], related: &Ranker, context: Context) -> Result<(Rankers, Json)> {
        let (mut rankers, mut blend, mut held_out) = (Rankers::default(), Json::new(), Json::new());
        for task in Task::RANKED {
            let kin: &[Task] = match task {
                Task::Recommend { .. } => &[task, NEW[0]],
                Task::Next { .. } => &[task, NEW[1], Task::Together],
                Task::Together => &[task, NEW[1]],
                _ => &[task],
            };
            let (fixed, outcome) = (Ranker::fixed(task, used, context)?, kin.iter().find_map(|&kin| self.get(kin)));
            let ranker = match outcome {
                Some(outcome) if task.is_in(REPEATS) && outcome.task != task => {
                    outcome.ranker.extended(&fixed, &Ranker::start(outcome.task, used, context)?)
                }
                Some(outcome) => outcome.ranker.fresh(),
                None if task == Task::Similar => related.fresh(),
                None => fixed,
            };
            let sizes = || {
                ranker
                    .terms
                    .iter()
                    .map(|term| (term.feature.signal.clone(), term.weights[0].iter().sum::<f32>().abs()))
                    .collect()
            };
            blend.insert(
                task.name().into(),
                shares(outcome.map_or_else(sizes, |outcome| outcome.spreads.clone())).into(),
            );
            if task.is_in(PERSONAL | TRENDING) {
                held_out.insert(task.name().into(), json!(outcome.map_or(0, |outcome| outcome.answers)));
            }
            let pages = self.get(Task::Score).filter(|_| task.is_in(RERANKED_BY_PAGES));
            rankers.by_task.push((task, pages.map(|pages| ranker.reranked_by(&pages.ranker)).unwrap_or(ranker)));
        }
        if let Some(LearnedRanker { task, spreads, answers, .. }) = self.get(Task::Score) {
            blend.insert(task.name().into(), shares(spreads.clone()).into());
            held_out.insert(task.name().into(), json!(answers));
        }
        let (audience, answers) =
            self.audience.map_or_else(|| Audience::fixed(used, context).map(|fixed| (fixed, 0)), Ok)?;
        held_out.insert(Task::Audience.name().into(), json!(answers));
        rankers.audience = Some(audience);
        rankers.forget_priors();
        Ok((rankers, Json::from_iter([("blend".into(), blend.into()), ("held_out".into(), held_out.into())])))
    }
}

/// Each signal's sizes, as shares that sum to one.
fn shares(sizes: Vec<(String, f32)>) -> Json {
    let sum = |sizes: &[(String, f32)]| sizes.iter().map(|size| size.1).sum::<f32>();
    let share = |own: &[(String, f32)]| (own[0].0.clone(), json!(sum(own) / sum(&sizes).max(f32::MIN_POSITIVE)));
    sizes.chunk_by(|a, b| a.0 == b.0).map(share).collect()
}
