//! The `baskets` signal: which items come in one order or visit, by EASE and item-kNN over those.

use super::cooccurrence::Neighbours;
use super::feature::{AUDIENCE, Feature, FeatureTable, NEXT, RECOMMEND, TOGETHER};
use super::query::Window;
use super::{Context, Describe, FeatureValues, Features, Inquiry, Interactions, Learn, Sizes, TrainingData, Update};
use crate::error::Result;
use crate::events::log::{self, Event, Log, RATING};
use crate::job::Job;
use crate::kernels::{Entry, Sparse};
use crate::memory::Work;
use crate::sections::sections;

/// Users must have more than this many visits on average, or `behaviour` says the same already.
const FEWEST_VISITS: f64 = 1.5;

sections! {
    pub struct Baskets {
        neighbours: Neighbours = Neighbours::new(["basket_weights", "basket_cosines"]),
    }
}

/// The items of each visit that has several. What is rated at one sitting does not go together.
fn baskets(log: &Log) -> Sparse {
    let visits = log.timelines.rows().flat_map(log::visits).filter(|visit| visit.len() > 1 && visit[0].kind != RATING);
    let items = |visit: &[Event]| {
        let (mut met, held) =
            (hashbrown::HashSet::with_capacity(visit.len()), visit.iter().filter(|event| event.is_interest()));
        held.filter(|event| met.insert(event.item)).map(|event| Entry::new(event.item, 1.0)).collect::<Vec<_>>()
    };
    visits.map(items).filter(|basket| basket.len() > 1).collect()
}

impl Learn for Baskets {
    fn applies(&self, training: &TrainingData) -> bool {
        let log = training.interactions.log;
        let visits = |timeline| log::visits(timeline).filter(|visit| visit[0].kind != RATING).count();
        let counts: Vec<usize> = log.timelines.rows().take(log.users).map(visits).filter(|&count| count > 0).collect();
        counts.iter().sum::<usize>() as f64 > FEWEST_VISITS * counts.len() as f64 && baskets(log).len() > 0
    }

    fn memory(&self, work: &Work) -> f64 {
        work.events * 16.0 + work.pairs().min(work.items * 100.0) * 16.0
    }

    fn count(&mut self, interactions: &Interactions, job: &Job) -> Result<()> {
        self.neighbours.fit(&baskets(interactions.log), interactions.log.items, job)
    }

    fn cost(&self, interactions: &Interactions) -> f64 {
        Neighbours::cost(&baskets(interactions.log), interactions.activity.items_with_events())
    }

    fn keep_for(&mut self, sources: &[&str]) {
        self.neighbours.keep_for(sources);
    }
}

impl Update for Baskets {}

impl Features for Baskets {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        self.neighbours.validate(sizes.items)
    }

    fn features(&self, _: Context) -> Result<FeatureTable> {
        let (ease, knn) = (|window| Feature::sparse("ease", window), |window| Feature::sparse("knn", window));
        Ok(vec![
            (TOGETHER, ease(Window::All).concave(4.0)),
            (TOGETHER, knn(Window::All).concave(1.0)),
            (NEXT, ease(Window::Recent).concave(1.0)),
            (RECOMMEND, ease(Window::Fading)),
            (AUDIENCE, ease(Window::Last)),
        ])
    }

    fn values_of<'a>(&'a self, feature: &Feature, asked: &mut Inquiry<'a>) -> Result<FeatureValues<'a>> {
        self.neighbours.values_of(feature, asked)
    }

    fn causes(&self, feature: &Feature, past: &[u32], item: u32, context: Context) -> Result<Vec<f32>> {
        self.neighbours.causes(feature, past, item, context.source)
    }
}

impl Describe for Baskets {}
