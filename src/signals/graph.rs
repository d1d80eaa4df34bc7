//! The `graph` signal: walks of up to three steps on the degree-normalised co-occurrence graph.
//!
//! With `R̃ = D_u^-½ R D_i^-½`, one step is `r R̃ᵀR̃`, the linear filter of GF-CF (Shen et al. 2021). Where most pairs
//! of items never meet, longer walks find those that have neighbours in common.

use super::cooccurrence::{Sets, budget, store, sum_rows};
use super::deletion::{Deletion, Meeting};
use super::feature::{AUDIENCE, Feature, FeatureTable, NEXT, RECOMMEND, TOGETHER};
use super::query::Window;
use super::{Context, Describe, FeatureValues, Features, Inquiry, Interactions, Learn, Sizes, Update};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Sparse, Tally, sparse};
use crate::memory::Work;
use crate::sections::{Codec, RoundedEntries, Rows, Source, sections};

const LONGEST_ROW: usize = 100;
/// A walk goes on from this many at most of the items that it has reached, along as many of their edges.
const FRONTIER: usize = 40;
const STEPS: [&str; 3] = ["one_step", "two_steps", "three_steps"];

sections! {
    pub struct Graph {
        /// Each item's edges, heaviest first.
        edges: Rows<Entry> = Rows::versioned("graph_edges", 1, Codec::packed::<RoundedEntries<true>>()),
    }
}

/// What [`sparse::keep_excess`] keeps of edges that are in order, times `factor`.
fn heaviest(edges: &[Entry], factor: f32) -> impl ExactSizeIterator<Item = Entry> {
    let cut = edges.get(FRONTIER).map_or(0.0, |edge| edge.value);
    let above = &edges[..edges.partition_point(|edge| edge.value > cut)];
    above.iter().map(move |edge| Entry::new(edge.index, factor * (edge.value - cut)))
}

/// Those of a feature's walk after the first.
fn further_steps(feature: &Feature) -> Result<usize> {
    STEPS.iter().position(|&steps| steps == feature.source).ok_or_else(|| feature.unknown())
}

impl Graph {
    fn step(&self, mut reached: Vec<Entry>, source: &dyn Source, tally: &mut Tally) -> Result<Vec<Entry>> {
        sparse::keep_excess(&mut reached, FRONTIER);
        let frontier: Vec<u32> = reached.iter().map(|item| item.index).collect();
        self.edges.for_each(source, &frontier, |at, edges| tally.add_all(heaviest(edges, reached[at].value)))?;
        Ok(tally.take())
    }
}

impl Learn for Graph {
    fn memory(&self, work: &Work) -> f64 {
        work.pairs().min(work.items * LONGEST_ROW as f64) * 16.0
    }

    fn count(&mut self, interactions: &Interactions, job: &Job) -> Result<()> {
        job.begin("linking items")?;
        let (histories, items) = (&interactions.activity.histories, interactions.log.items);
        let sets = Sets::new(histories, items);
        let degree = |row: &[Entry]| row.iter().map(|entry| entry.value).sum::<f32>();
        let shares: Vec<f32> = (0..histories.len() as u32).map(|set| degree(sets.row(set)).recip()).collect();
        let scales: Vec<f32> = sets.holders.rows().map(|row| degree(row).sqrt().recip()).collect();
        let fill = |tally: &mut Tally, item, row: &mut Vec<Entry>| {
            sets.add_holders(item, tally, |holder| scales[item] * holder.value * shares[holder.at()]);
            let others = tally.take().into_iter().filter(|edge| edge.at() != item);
            row.extend(others.map(|edge| Entry::new(edge.index, edge.value * scales[edge.at()])));
            sparse::keep_excess(row, LONGEST_ROW);
            row.sort_unstable_by(Entry::largest_first);
        };
        store(&mut self.edges, Sparse::build(items, job, || Tally::new(items), fill)?, budget(histories));
        Ok(())
    }

    fn cost(&self, interactions: &Interactions) -> f64 {
        Sets::cost(&interactions.activity.histories) + 1e-5 * interactions.activity.items_with_events() as f64
    }
}

impl Update for Graph {
    fn withdraw(&mut self, source: &dyn Source, deletion: &Deletion) -> Result<()> {
        let worth = |Meeting { holders: [from, to], degree }| (degree * (from * to).sqrt()).recip();
        deletion.unlink(&mut self.edges, source, worth)
    }
}

impl Features for Graph {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        self.edges.validate_sparse(sizes.items, sizes.items)
    }

    fn features(&self, _: Context) -> Result<FeatureTable> {
        let walk = |steps: usize, window, weight| Feature::sparse(STEPS[steps - 1], window).concave(weight);
        Ok(vec![
            (RECOMMEND | TOGETHER, walk(1, Window::All, 1.0)),
            (RECOMMEND | TOGETHER, walk(2, Window::All, 0.5)),
            (RECOMMEND | TOGETHER, walk(3, Window::All, 0.0)),
            (NEXT, walk(1, Window::Recent, 1.0)),
            (NEXT, walk(2, Window::Recent, 0.5)),
            (NEXT, walk(3, Window::Recent, 0.0)),
            (NEXT | AUDIENCE, walk(1, Window::Last, 0.0)),
            (NEXT, walk(2, Window::Last, 0.0)),
        ])
    }

    fn feature_values<'a>(&'a self, features: &[&Feature], asked: &mut Inquiry<'a>) -> Result<Vec<FeatureValues<'a>>> {
        // Features come in order of steps, so each goes on where the one before it stopped.
        let (mut walked, mut reached) = ((Window::None, 0), Vec::new());
        let mut values = Vec::new();
        for feature in features {
            let steps = further_steps(feature)?;
            if walked.0 != feature.window || walked.1 > steps {
                (walked, reached) = ((feature.window, 0), sum_rows(&self.edges, feature.window, asked)?);
            }
            for _ in std::mem::replace(&mut walked.1, steps)..steps {
                reached = self.step(reached, asked.context.source, &mut asked.tally)?;
            }
            values.push(FeatureValues::Sparse(reached.clone()));
        }
        Ok(values)
    }

    /// The graph is symmetric, so one walk back from the item meets the first steps of all the others.
    fn causes(&self, feature: &Feature, past: &[u32], item: u32, context: Context) -> Result<Vec<f32>> {
        let (mut reached, mut tally) = (vec![Entry::new(item, 1.0)], Tally::new(context.inventory.len()));
        for _ in 0..further_steps(feature)? {
            reached = self.step(reached, context.source, &mut tally)?;
        }
        let (mut weights, mut causes) = (vec![0.0; context.inventory.len()], Vec::with_capacity(past.len()));
        reached.iter().for_each(|own| weights[own.at()] = own.value);
        self.edges.for_each(context.source, past, |_, edges| causes.push(sparse::dot(edges, &weights)))?;
        Ok(causes)
    }
}

impl Describe for Graph {}
