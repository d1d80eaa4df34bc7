//! The `baskets` signal: which items come in one order or visit, by EASE and item-kNN over those.

use super::cooccurrence::Neighbours;
use super::feature::{Feature, Task};
use super::query::{Query, Window};
use super::{Context, Evidence, Material, Signal, Sizes, Usage};
use crate::data::log::{self, Event, Log, RATING};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Sparse, Tally};
use crate::memory::Work;
use crate::sections::sections;

/// Users must have more than this many visits on average, or `behaviour` says the same already.
const FEWEST_VISITS: f64 = 1.5;

pub struct Baskets {
    neighbours: Neighbours,
}

sections!(Baskets: neighbours);

impl Default for Baskets {
    fn default() -> Self {
        Self { neighbours: Neighbours::new(["basket_weights", "basket_cosines"]) }
    }
}

/// The items of each visit that has several. What is rated at one sitting does not go together.
fn baskets(log: &Log) -> Sparse {
    let visits = log.timelines.rows().flat_map(log::visits).filter(|visit| visit.len() > 1 && visit[0].kind != RATING);
    let items = |visit: &[Event]| {
        let (mut met, held) =
            (hashbrown::HashSet::with_capacity(visit.len()), visit.iter().filter(|event| event.is_positive()));
        held.filter(|event| met.insert(event.item)).map(|event| Entry::new(event.item, 1.0)).collect::<Vec<_>>()
    };
    visits.map(items).filter(|basket| basket.len() > 1).collect()
}

impl Signal for Baskets {
    fn applies(&self, material: &Material) -> bool {
        let log = material.usage.log;
        let visits = |timeline| log::visits(timeline).filter(|visit| visit[0].kind != RATING).count();
        let counts: Vec<usize> = log.timelines.rows().take(log.users).map(visits).filter(|&count| count > 0).collect();
        counts.iter().sum::<usize>() as f64 > FEWEST_VISITS * counts.len() as f64 && baskets(log).len() > 0
    }

    fn memory(&self, work: &Work) -> f64 {
        work.events * 16.0 + work.pairs().min(work.items * 100.0) * 16.0
    }

    fn count(&mut self, usage: &Usage, job: &Job) -> Result<()> {
        self.neighbours.fit(&baskets(usage.log), usage, job)
    }

    fn cost(&self, usage: &Usage) -> f64 {
        Neighbours::cost(&baskets(usage.log), usage.activity.items_with_events())
    }

    fn keep_for(&mut self, sources: &[&str]) {
        self.neighbours.keep_for(sources);
    }

    fn is_factorised(&self) -> bool {
        true
    }

    fn bound(&mut self, sizes: Sizes) -> Result<()> {
        self.neighbours.bound(sizes.items)
    }

    fn features(&self, task: Task, _: Context) -> Result<Vec<Feature>> {
        let (ease, knn) = (|window| Feature::sparse("ease", window), |window| Feature::sparse("knn", window));
        Ok(match task {
            Task::Together => vec![ease(Window::All).concave(4.0), knn(Window::All).concave(1.0)],
            Task::Next { .. } => vec![ease(Window::Recent).concave(1.0)],
            Task::Recommend { .. } => vec![ease(Window::Fading)],
            Task::Audience => vec![ease(Window::Last)],
            Task::Trending | Task::Similar | Task::Search | Task::Taste => Vec::new(),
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
