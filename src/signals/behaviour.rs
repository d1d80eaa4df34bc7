//! The `behaviour` signal: which items the same people have, by EASE and item-kNN over their histories.

use super::cooccurrence::Neighbours;
use super::feature::{Feature, Task};
use super::query::{Query, Window};
use super::{Context, Evidence, Signal, Sizes, Usage};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::Tally;
use crate::memory::Work;
use crate::sections::sections;

pub struct Behaviour {
    neighbours: Neighbours,
}

sections!(Behaviour: neighbours);

impl Default for Behaviour {
    fn default() -> Self {
        Self { neighbours: Neighbours::new(["behaviour_weights", "behaviour_together"]) }
    }
}

impl Signal for Behaviour {
    fn memory(&self, work: &Work) -> f64 {
        Neighbours::memory(work)
    }

    fn count(&mut self, usage: &Usage, job: &Job) -> Result<()> {
        self.neighbours.fit(&usage.activity.histories, usage, job)
    }

    fn cost(&self, usage: &Usage) -> f64 {
        Neighbours::cost(&usage.activity.histories, usage.activity.items_with_events())
    }

    fn is_factorised(&self) -> bool {
        true
    }

    fn bound(&mut self, sizes: Sizes) -> Result<()> {
        self.neighbours.bound(sizes.items)
    }

    fn features(&self, task: Task, context: Context) -> Result<Vec<Feature>> {
        let (ease, knn) = (|window| Feature::sparse("ease", window), |window| Feature::sparse("knn", window));
        let has_events = || context.inventory.counts.iter().any(|counts| counts.all > 0.0);
        Ok(match task {
            Task::Recommend { .. } => {
                vec![
                    ease(Window::All).concave(3.0),
                    ease(Window::Fading),
                    knn(Window::All).concave(0.5),
                    knn(Window::Disliked),
                ]
            }
            Task::Next { .. } => vec![ease(Window::Recent).concave(1.0), ease(Window::All)],
            Task::Together => vec![ease(Window::All).concave(2.0)],
            Task::Similar if has_events() => vec![knn(Window::Last).raw(0.4)],
            Task::Taste => vec![ease(Window::All).share(1.0)],
            Task::Audience => vec![ease(Window::Last).share(1.0), knn(Window::Last)],
            Task::Similar | Task::Search | Task::Trending => Vec::new(),
        })
    }

    fn evidence<'a>(
        &'a self,
        features: &[&Feature],
        query: &'a Query,
        context: Context<'a>,
        tally: &mut Tally,
    ) -> Result<Vec<Evidence<'a>>> {
        self.neighbours.evidence(features, query, context, tally)
    }
}
