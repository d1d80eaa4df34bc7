//! Learns the rankers from held-out events: for each fold, the signals are counted without them and asked for them.

mod audience;
mod boosting;
mod cases;
mod examples;
pub mod folds;
mod learner;
mod linear;
mod pages;
mod second_stage;
mod softmax;

use serde_json::json;

use self::audience::AudienceLearner;
use self::cases::Questions;
use self::folds::Fold;
use self::learner::Learner;
use crate::error::Result;
use crate::events::activity::Activity;
use crate::events::log::{Event, Log, RATING};
use crate::job::Job;
use crate::kernels::mix;
use crate::options::Json;
use crate::ranking::audience::Audience;
use crate::ranking::ranker::{Ranker, Rankers};
use crate::sections::Resident;
use crate::signals::feature::{PERSONAL, RECOMMEND, REPEATS, TRENDING, Task, Tasks};
use crate::signals::inventory::Inventory;
use crate::signals::{Context, Interactions, Signals, TrainingData};

/// A task learns from one case for this many events, so that the work follows the size of the log; within these bounds.
const EVENTS_PER_CASE: usize = 100;
const CASES: [usize; 2] = [6000, 12_000];
/// Each case goes through the catalogue. Past this many items in all, a task makes do with fewer.
const ITEM_BUDGET: usize = 1_000_000_000;
/// For each task: the cases that teach the linear ranker, and the items that teach the audience.
const SCAN_CASES: usize = 2000;
const AUDIENCE_ITEMS: usize = 1500;
/// With fewer items, a scan costs little beside the rest of a list, and no feature takes much room.
const MANY_ITEMS: usize = 10_000;
/// The processor seconds that a signal may take to be counted for the folds. It is always counted for the first.
const RECOUNT_BUDGET: f64 = 6.0;
/// Repeats, baskets and ordered steps are learned if they are this share of the log.
const REPEAT_SHARE: f32 = 0.01;
const STEP_SHARE: f32 = 0.1;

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

/// The tasks that the log can teach, each with the most cases that are worth their time.
fn teachable(log: &Log, folds: &[Fold]) -> Vec<(Task, usize)> {
    let share = |events: &[Event], flag: u8| {
        let goals = || events.iter().filter(|event| event.is(Event::GOAL));
        goals().filter(|event| event.is(flag)).count() as f32 / goals().count().max(1) as f32
    };
    let of_users = &log.events()[..log.timelines.rows().take(log.users).map(<[_]>::len).sum()];
    let (baskets, has_users) = (log.basket_share(), !of_users.is_empty());
    let cases = (log.events().len() / EVENTS_PER_CASE).min(ITEM_BUDGET / log.items.max(1)).clamp(CASES[0], CASES[1]);
    // A step has one right answer, where the other cases have several. Ratings are a poor guide to what comes next.
    let steps = if log.events().iter().all(|event| event.kind == RATING) { 1500 } else { cases.max(CASES[0] * 3 / 2) };
    let steps_repeat = share(log.events(), Event::AGAIN_IN_VISIT) > REPEAT_SHARE;
    let has_steps = baskets < 1.0 - STEP_SHARE;
    let tasks = [
        (NEW[0], cases, has_users),
        (WITH_REPEATS[0], cases, has_users && share(of_users, Event::FIRST) < 1.0 - REPEAT_SHARE),
        (NEW[1], if steps_repeat { steps * 2 / 3 } else { steps }, has_steps),
        (WITH_REPEATS[1], steps, has_steps && steps_repeat),
        (Task::Together, cases, baskets > STEP_SHARE),
        (Task::Trending, 1000, matches!(folds, [Fold::Future { .. }, ..])),
    ];
    tasks.into_iter().filter(|task| task.2).map(|task| (task.0, task.1)).collect()
}

/// The items as a training at the time of the fold would have known them.
fn inventory(TrainingData { data, interactions, clock }: &TrainingData, fold: &Fold, visible: &Activity) -> Inventory {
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
    let recounts = |cost: f64| ((RECOUNT_BUDGET / cost) as usize).max(1);
    let recounts: Vec<usize> =
        signals.among(used).iter().map(|(_, signal)| recounts(signal.cost(&training.interactions))).collect();
    // Counts from an earlier cut are fair for a later one. Those from another sample have seen this one's answers.
    let most = if let [Fold::Sample(_), ..] = folds { recounts.iter().copied().min().unwrap_or(1) } else { usize::MAX };
    let folds = &folds[..folds.len().min(most)];
    let (mut tasks, mut learners, mut audience) = (teachable(log, folds), Vec::new(), None);
    let (is_large, mut offered) = (log.items >= MANY_ITEMS, Vec::new());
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
                    *quota = SCAN_CASES.min(*quota);
                }
                let start = Ranker::start(*task, used, context)?;
                learners.push(Learner::new(*task, &start, is_large, seed));
                offered.extend(start.terms.into_iter().map(|term| term.feature));
            }
            audience = Some(AudienceLearner::new(Audience::fixed(used, context)?));
        }
        let questions = Questions::new(log, &targets, &visible, context.inventory, view.seed);
        for (learner, (task, quota)) in learners.iter_mut().zip(&mut tasks) {
            let cases = questions.cases(*task, quota.div_ceil(left));
            *quota -= cases.len();
            learner.take(&cases, SCAN_CASES.saturating_sub(learner.scanned()).div_ceil(left), view)?;
            if let (Task::Recommend { repeats }, Some(audience)) = (*task, &mut audience) {
                let quota = AUDIENCE_ITEMS.saturating_sub(audience.examples(repeats)).div_ceil(left);
                audience.take(&cases, repeats, quota, view)?;
            }
        }
    }
    let mut rankers = Vec::new();
    for learner in learners {
        let (task, answers) = (learner.task, learner.answers);
        let learned = learner.finish(pages.is_none() || !task.is_in(RERANKED_BY_PAGES), job)?;
        rankers.extend(learned.map(|(ranker, spreads)| LearnedRanker { task, ranker, spreads, answers }));
    }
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
