//! What the rankers learn, and how much work they may spend on it.

use super::folds::Fold;
use super::{NEW, WITH_REPEATS};
use crate::events::log::{Event, Log, RATING};
use crate::options::Effort;
use crate::signals::feature::Task;

/// A task learns from one case for this many events, so that the work follows the size of the log; within these bounds.
const EVENTS_PER_CASE: usize = 100;
const CASES: [usize; 2] = [6000, 12_000];
/// Each case goes through the catalogue. Past this many items in all, a task makes do with fewer.
const ITEM_BUDGET: usize = 1_000_000_000;
/// Ratings are a poor guide to what comes next, and `trending` has few weights.
const STEPS_OF_RATINGS: usize = 1500;
const TRENDING_CASES: usize = 1000;
/// However low the effort, a task learns from this many.
const FEWEST_CASES: usize = 600;
/// For each task, the cases that teach the linear ranker.
const SCAN_CASES: usize = 2000;
/// The items that teach the audience: one for this many events, within these bounds. In a large catalogue each costs
/// more, and the lower bound serves.
const EVENTS_PER_ITEM: usize = 50;
const AUDIENCE_ITEMS: [usize; 2] = [600, 1500];
/// With fewer items, a scan costs little beside the rest of a list, and no feature takes much room.
const MANY_ITEMS: usize = 10_000;
/// The processor seconds that a signal may take to be counted for the folds. It is always counted for the first.
const RECOUNT_SECONDS: f64 = 2.0;
/// Repeats, baskets and ordered steps are learned if they are this share of the log.
const REPEAT_SHARE: f32 = 0.01;
const STEP_SHARE: f32 = 0.1;

pub struct Budget {
    /// Whether the catalogue is so large that features must earn their time and their room.
    pub is_large: bool,
    pub scan_cases: usize,
    pub audience_items: usize,
    effort: Effort,
}

impl Budget {
    pub fn new(log: &Log, effort: Effort) -> Self {
        let is_large = log.items >= MANY_ITEMS;
        let items = if is_large { 0 } else { log.events().len() / EVENTS_PER_ITEM };
        Self {
            is_large,
            scan_cases: effort.of_saturating(SCAN_CASES).max(FEWEST_CASES),
            audience_items: effort.of_saturating(items.clamp(AUDIENCE_ITEMS[0], AUDIENCE_ITEMS[1])).max(100),
            effort,
        }
    }

    /// How often a signal is counted for the folds, if once takes that many processor seconds.
    pub fn recounts(&self, cost: f64) -> usize {
        ((f64::from(self.effort.0) * RECOUNT_SECONDS / cost) as usize).max(1)
    }

    /// The tasks that the log can teach, each with the most cases that are worth their time.
    pub fn tasks(&self, log: &Log, folds: &[Fold]) -> Vec<(Task, usize)> {
        let share = |events: &[Event], flag: u8| {
            let goals = || events.iter().filter(|event| event.is(Event::GOAL));
            goals().filter(|event| event.is(flag)).count() as f32 / goals().count().max(1) as f32
        };
        let of_users = &log.events()[..log.timelines.rows().take(log.users).map(<[_]>::len).sum()];
        let (baskets, has_users) = (log.basket_share(), !of_users.is_empty());
        let cases = (log.events().len() / EVENTS_PER_CASE).min(ITEM_BUDGET / log.items.max(1));
        let cases = cases.clamp(CASES[0], CASES[1]);
        // A step has one right answer, where the other cases have several.
        let are_ratings = log.events().iter().all(|event| event.kind == RATING);
        let steps = if are_ratings { STEPS_OF_RATINGS } else { cases.max(CASES[0] * 3 / 2) };
        let steps_repeat = share(log.events(), Event::AGAIN_IN_VISIT) > REPEAT_SHARE;
        let has_steps = baskets < 1.0 - STEP_SHARE;
        let tasks = [
            (NEW[0], cases, has_users),
            (WITH_REPEATS[0], cases, has_users && share(of_users, Event::FIRST) < 1.0 - REPEAT_SHARE),
            (NEW[1], if steps_repeat { steps * 2 / 3 } else { steps }, has_steps),
            (WITH_REPEATS[1], steps, has_steps && steps_repeat),
            (Task::Together, cases, baskets > STEP_SHARE),
            (Task::Trending, TRENDING_CASES, matches!(folds, [Fold::Future { .. }, ..])),
        ];
        let taught = tasks.into_iter().filter(|task| task.2);
        taught.map(|(task, cases, _)| (task, self.effort.of_held(cases).max(FEWEST_CASES))).collect()
    }
}
