//! The `behaviour` signal: which items the same people have, by EASE and item-kNN over their histories.

use super::cooccurrence::Neighbours;
use super::deletion::Deletion;
use super::feature::{AUDIENCE, Feature, FeatureTable, NEXT, RECOMMEND, SIMILAR, TASTE, TOGETHER};
use super::query::Window;
use super::{Context, Describe, FeatureValues, Features, Inquiry, Interactions, Learn, Sizes, Update};
use crate::error::Result;
use crate::job::Job;
use crate::memory::Work;
use crate::sections::{Source, sections};

sections! {
    pub struct Behaviour {
        pub neighbours: Neighbours = Neighbours::new(["behaviour_weights", "behaviour_together"]),
    }
}

impl Learn for Behaviour {
    fn memory(&self, work: &Work) -> f64 {
        Neighbours::memory(work)
    }

    fn count(&mut self, interactions: &Interactions, job: &Job) -> Result<()> {
        self.neighbours.fit(&interactions.activity.histories, interactions.log.items, job)
    }

    fn cost(&self, interactions: &Interactions) -> f64 {
        Neighbours::cost(&interactions.activity.histories, interactions.activity.items_with_events())
    }
}

impl Update for Behaviour {
    fn withdraw(&mut self, source: &dyn Source, deletion: &Deletion) -> Result<()> {
        self.neighbours.withdraw(source, deletion)
    }
}

impl Features for Behaviour {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        self.neighbours.validate(sizes.items)
    }

    fn features(&self, context: Context) -> Result<FeatureTable> {
        let (ease, knn) = (|window| Feature::sparse("ease", window), |window| Feature::sparse("knn", window));
        let has_events = context.inventory.counts.iter().any(|counts| counts.all > 0.0);
        let mut table = vec![
            (RECOMMEND, ease(Window::All).concave(3.0)),
            (RECOMMEND, ease(Window::Fading)),
            (RECOMMEND, knn(Window::All).concave(0.5)),
            (RECOMMEND, knn(Window::Lukewarm)),
            (NEXT, ease(Window::Recent).concave(1.0)),
            (NEXT, ease(Window::All)),
            (TOGETHER, ease(Window::All).concave(2.0)),
            (TASTE, ease(Window::All).share(1.0)),
            (AUDIENCE, ease(Window::Last).share(1.0)),
            (AUDIENCE, knn(Window::Last)),
        ];
        // Squared, a few people in common say next to nothing, and the same fans say much.
        table.extend(has_events.then(|| (SIMILAR, Feature::sparse("knn_squared", Window::Last).raw(1.0))));
        Ok(table)
    }

    fn values_of<'a>(&'a self, feature: &Feature, asked: &mut Inquiry<'a>) -> Result<FeatureValues<'a>> {
        self.neighbours.values_of(feature, asked)
    }

    fn causes(&self, feature: &Feature, past: &[u32], item: u32, context: Context) -> Result<Vec<f32>> {
        self.neighbours.causes(feature, past, item, context.source)
    }
}

impl Describe for Behaviour {}
