//! Learns a reranker from the pages that were shown: which of a page's items were taken.
//!
//! Clicks alone teach a ranker what the site shows. Within a page that is the same for all items, and what is left is
//! what people prefer. The log is replayed as a live site would see it: counted once, and then updated in small steps.

mod choices;
mod learner;

use rayon::prelude::*;

use self::choices::Choice;
use self::learner::PageLearner;
use super::LearnedRanker;
use super::folds::Fold;
use crate::error::Result;
use crate::events::activity::{self, Activity};
use crate::events::change::LogChange;
use crate::events::log::{Log, Pace};
use crate::job::Job;
use crate::ranking::ranker::Ranker;
use crate::sections::Resident;
use crate::signals::inventory::Inventory;
use crate::signals::{Context, Interactions, Revision, Signals, TrainingData};

/// With fewer pages, the fixed weights of the rate and of fatigue are the better guess.
const FEWEST_PAGES: usize = 300;
/// Each step may go through much of the log. These bound the rows that all go through, and the number of steps.
const ROW_BUDGET: usize = 100_000_000;
const STEPS: [usize; 2] = [10, 200];

pub struct Replay<'a> {
    choices: Vec<Choice<'a>>,
    start: f32,
}

impl<'a> Replay<'a> {
    /// It starts at the first fold, since the vectors know the log up to there. `None` if too few pages follow.
    pub fn new(log: &'a Log, folds: &[Fold], seed: u64) -> Option<Self> {
        let &Fold::Future { cut: start, .. } = folds.first()? else { return None };
        Some(Self { choices: choices::after(log, start, seed), start }).filter(|own| own.choices.len() >= FEWEST_PAGES)
    }

    /// `by_clicks` is the ranker of a personal list, if one was learned. Leaves the signals as the last step had them.
    pub fn learn(
        self,
        (signals, used): (&mut Signals, &[String]),
        training: &TrainingData,
        by_clicks: Option<&Ranker>,
        job: &Job,
    ) -> Result<LearnedRanker> {
        let (Interactions { log, seed, .. }, mut now) = (training.interactions, self.start);
        let visible = log.until(now);
        let (activity, recent_from) = (Activity::new(&visible, job)?, activity::recent_from(&visible));
        let mut is_met = vec![false; log.items];
        visible.named_items().for_each(|item| is_met[item as usize] = true);
        let interactions = Interactions { log: &visible, activity: &activity, seed };
        signals.among_mut(used).into_iter().try_for_each(|signal| signal.count(&interactions, job))?;
        let mut counts = activity.counts;
        signals.inventory.set(Inventory::new(&counts, |_| true));
        let mut learner = PageLearner::new(used, by_clicks, Context::new(signals, &Resident, visible.pace)?)?;
        drop(visible);

        job.begin("learning from pages")?;
        let steps = (ROW_BUDGET / log.named_items().count()).clamp(STEPS[0], STEPS[1]);
        for (step, choices) in self.choices.chunks(self.choices.len().div_ceil(steps)).enumerate() {
            job.advance(step as f32 / steps as f32)?;
            let before = std::mem::replace(&mut now, choices[0].time().next_down());
            let active = log.of_actors(&active_between(log, before, now));
            let change = LogChange::new([active.until(before), active.until(now)], recent_from, job)?;
            change.items.iter().for_each(|&item| is_met[item as usize] = true);
            change.counts().for_each(|(item, revised)| counts[item as usize] = revised(counts[item as usize]));
            signals.inventory.set(Inventory::new(&counts, |_| true));
            for signal in signals.among_mut(used) {
                signal.revise(&Resident, &Revision::new(&change, seed), job)?;
            }
            let (ranker, signals) = (learner.ranker.fresh(), &*signals);
            let example = |choice: &Choice| {
                let context = Context::new(signals, &Resident, log.pace.map(|pace| Pace { now, ..pace }))?;
                // A new item may be asked about before an update has read its row, or after.
                let knows_new_items = training.data.is_tabled() && choice.key().is_multiple_of(2);
                let is_known = |item: u32| knows_new_items || is_met[item as usize];
                job.check().and_then(|()| Ok((choice.actor, choice.example(log, &ranker, is_known, context)?)))
            };
            learner.take(choices.par_iter().map(example).collect::<Result<_>>()?, job)?;
        }
        learner.finish(seed, job)
    }
}

/// The actors that have an event or an impression after one time and up to another.
fn active_between(log: &Log, after: f32, until: f32) -> Vec<usize> {
    let is_active = |&actor: &usize| {
        let (events, shown) = (log.timelines.row(actor), log.impressions.row(actor));
        let next_event = events.get(events.partition_point(|event| event.time <= after)).map(|event| event.time);
        let next_shown = shown.get(shown.partition_point(|shown| shown.time <= after)).map(|shown| shown.time);
        next_event.into_iter().chain(next_shown).any(|time| time <= until)
    };
    (0..log.timelines.len()).filter(is_active).collect()
}
