//! Learns a reranker from the pages that were shown: which of a page's items were taken.
//!
//! Clicks alone teach a ranker what the site shows. Within a page that is the same for all items, and what is left is
//! what people prefer. Each page is asked about with the signals as a live site would have had them.

mod choices;
mod learner;
mod site;

use rayon::prelude::*;

use self::choices::Choice;
use self::learner::PageLearner;
use self::site::Site;
use super::LearnedRanker;
use crate::error::Result;
use crate::events::log::Log;
use crate::job::Job;
use crate::kernels::mix;
use crate::ranking::ranker::Ranker;
use crate::sections::Resident;
use crate::signals::{Context, Interactions, Signals, TrainingData};

/// With fewer pages, the fixed weights of the rate and of fatigue are the better guess.
const FEWEST_PAGES: usize = 300;
/// So that unknown items get a fair score where the log has none, one item in this many is taken for unknown, until
/// this many pages have had one that really is.
const DROPPED_ONE_IN: u64 = 50;
const ENOUGH_WITH_UNKNOWN: usize = 50;
/// Each step may go through much of the log. These bound the rows that all go through, and the number of steps.
const ROW_BUDGET: usize = 100_000_000;
const STEPS: [usize; 2] = [10, 200];

/// The pages to learn from, oldest first.
pub struct Replay<'a>(Vec<Choice<'a>>);

impl<'a> Replay<'a> {
    /// `None` if there are too few pages, or they have no times.
    pub fn new(log: &'a Log, seed: u64) -> Option<Self> {
        let choices = choices::of(log, seed);
        (choices.len() >= FEWEST_PAGES && choices[0].time() < choices[choices.len() / 2].time())
            .then_some(Self(choices))
    }

    /// `by_clicks` is the ranker of a personal list, if one was learned. Leaves the signals as the last step had them.
    pub fn learn(
        self,
        (signals, used): (&mut Signals, &[String]),
        training: &TrainingData,
        by_clicks: Option<&Ranker>,
        job: &Job,
    ) -> Result<LearnedRanker> {
        let Interactions { log, seed, .. } = training.interactions;
        let mut learner = PageLearner::new(used, by_clicks, Context::new(signals, &Resident, log.pace)?)?;
        let mut site = Site::new(log, (signals, used), seed, job);
        let steps = (ROW_BUDGET / log.named_items().count()).clamp(STEPS[0], STEPS[1]);
        let mut with_unknown = 0;
        for (step, choices) in self.0.chunks(self.0.len().div_ceil(steps)).enumerate() {
            site.advance(choices[0].time().next_down())?;
            job.begin("learning from pages")?;
            job.advance(step as f32 / steps as f32)?;
            let ranker = learner.ranker.fresh();
            with_unknown += choices.iter().filter(|choice| choice.mixes(|shown| site.has_met(shown.item))).count();
            let drops = with_unknown < ENOUGH_WITH_UNKNOWN;
            let example = |choice: &Choice| {
                // A new item may be asked about before an update has read its row, or after.
                let knows_new_items = training.data.is_tabled() && choice.key().is_multiple_of(2);
                let is_dropped =
                    |item: u32| drops && mix(choice.key() ^ u64::from(item)).is_multiple_of(DROPPED_ONE_IN);
                let is_known = |item: u32| (knows_new_items || site.has_met(item)) && !is_dropped(item);
                job.check().and_then(|()| Ok((choice.actor, choice.example(log, &ranker, is_known, site.context()?)?)))
            };
            learner.take(choices.par_iter().map(example).collect::<Result<_>>()?, job)?;
        }
        learner.finish(seed, job)
    }
}
