//! The pages that can be learned from, each as an example.

use crate::error::Result;
use crate::events::impressions::{self, History, Impression};
use crate::events::log::{Event, Log};
use crate::kernels::{Matrix, MatrixExt, mix, shuffle_steadily};
use crate::ranking::ranker::Ranker;
use crate::ranking::request::Request;
use crate::ranking::rules::repeats::Repeats;
use crate::ranking::scorer::Scorer;
use crate::signals::Context;
use crate::signals::feature::Task;
use crate::trainer::rankers::softmax::Example;

const MOST_PAGES: usize = 24_000;
const LONGEST_PAGE: usize = 100;
/// The list whose request a page is asked with.
pub const AS_LISTED: Task = Task::Recommend { repeats: true };

/// A page from which some items were taken and some were not.
pub struct Choice<'a> {
    pub actor: u32,
    shown: &'a [Impression],
}

/// Oldest first: the latest ones or, in a long log, a sample of its latest third.
pub fn of(log: &Log, seed: u64) -> Vec<Choice<'_>> {
    let pages = log.impressions.rows().zip(0..).flat_map(|(row, actor)| {
        impressions::pages(row).map(move |page| Choice { actor, shown: &page[..page.len().min(LONGEST_PAGE)] })
    });
    let by_time = |a: &Choice, b: &Choice| a.time().total_cmp(&b.time());
    let mut choices = Vec::from_iter(pages.filter(|page| page.mixes(|shown| shown.is_taken())));
    choices.sort_by(by_time);
    choices.drain(..choices.len().saturating_sub(MOST_PAGES.max(choices.len() / 3)));
    shuffle_steadily(&mut choices, seed, Choice::key);
    choices.truncate(MOST_PAGES);
    choices.sort_by(by_time);
    choices
}

impl Choice<'_> {
    pub fn time(&self) -> f32 {
        self.shown[0].time
    }

    /// Stands for the page in all that is drawn by chance.
    pub fn key(&self) -> u64 {
        mix(u64::from(self.actor) << 32 | u64::from(self.time().to_bits()))
    }

    /// Whether the page has both items that pass the test and items that do not.
    pub fn mixes(&self, test: impl Fn(&Impression) -> bool) -> bool {
        self.shown.iter().any(|shown| test(shown) != test(&self.shown[0]))
    }

    /// As a live list would have had it when the page was made.
    fn history(&self, log: &Log, now: f32) -> History {
        let (actor, time) = (self.actor as usize, self.time());
        let events = log.timelines.row(actor).iter().take_while(|event| event.time < time);
        let earlier = log.impressions.row(actor).iter().take_while(|shown| shown.time < time);
        History {
            events: events.map(|event| Event { time: event.time.min(now), ..*event }).collect(),
            impressions: earlier.map(|shown| shown.as_of(time.next_down())).collect(),
        }
    }

    /// With the ranker's features, which an item has only if it `is_known`, and last of all the position.
    pub fn example(
        &self,
        log: &Log,
        ranker: &Ranker,
        is_known: impl Fn(u32) -> bool,
        context: Context,
    ) -> Result<Example> {
        let request = Request::for_history(AS_LISTED, &self.history(log, context.now()), &Repeats::Allowed, context);
        let (mut shown, others): (Vec<&Impression>, Vec<_>) = self.shown.iter().partition(|shown| shown.is_taken());
        let wanted = vec![(shown.len() as f32).sqrt().recip(); shown.len()];
        shown.extend(others);
        let items = Vec::from_iter(shown.iter().map(|shown| shown.item));
        let mut features = Scorer::new(ranker, &request.query, &[], context)?.features(&items)?;
        (0..items.len()).filter(|&at| !is_known(items[at])).for_each(|at| features.values.column_mut(at).fill(0.0));
        let depths = shown.iter().map(|shown| (shown.position as f32).ln_1p());
        features.values = Matrix::from_values(items.len(), features.values.iter().copied().chain(depths).collect());
        features.over_largest.push(0.0);
        Ok(Example { features, wanted, offsets: vec![0.0; items.len()] })
    }
}
