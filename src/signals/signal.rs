//! What a signal must do, and what it is given to do it with.

use super::Signals;
use super::deletion::Deletion;
use super::feature::{Feature, FeatureTable};
use super::inventory::Inventory;
use super::query::{Query, Text};
use super::space::Space;
use super::words::Catalogue;
use crate::data::Dataset;
use crate::data::attributes::Attributes;
use crate::data::corpus::Document;
use crate::error::Result;
use crate::events::activity::Activity;
use crate::events::change::LogChange;
use crate::events::clock::Clock;
use crate::events::log::{Event, Log, Pace};
use crate::job::Job;
use crate::kernels::{Entry, Tally, simd};
use crate::memory::Work;
use crate::options::Options;
use crate::sections::{Sections, Source};

pub trait Signal: Sections + Learn + Update + Features + Describe + Send + Sync {}

impl<T: Sections + Learn + Update + Features + Describe + Send + Sync> Signal for T {}

/// How a signal learns at a training.
pub trait Learn {
    /// Whether the data has what the signal needs. One that does not is left out of the model.
    fn applies(&self, _training: &TrainingData) -> bool {
        true
    }

    /// The most bytes that learning it holds at once.
    fn memory(&self, work: &Work) -> f64;

    /// Learns what comes from the items themselves. A training calls this once.
    fn fit(&mut self, _training: &TrainingData, _job: &Job) -> Result<()> {
        Ok(())
    }

    /// Learns what comes from events, in place of any before. A training calls this for each fold, and then for the
    /// whole log.
    fn count(&mut self, _interactions: &Interactions, _job: &Job) -> Result<()> {
        Ok(())
    }

    /// Roughly the processor seconds that `count` takes; zero if it is no more than a pass over the log.
    fn cost(&self, _interactions: &Interactions) -> f64 {
        0.0
    }

    /// Lets go of what only other features than these need. A training calls this last, once the rankers are settled.
    fn keep_for(&mut self, _sources: &[&str]) {}
}

/// How it takes in changes afterwards.
pub trait Update: Learn {
    /// Takes in items that are new, changed or deleted.
    fn take_items(&mut self, _source: &dyn Source, _changes: &ItemChanges) -> Result<()> {
        Ok(())
    }

    /// Takes in some actors' changed timelines. A signal that is fitted to the log as a whole cannot, and waits for
    /// the next `recount`.
    fn revise(&mut self, _source: &dyn Source, _revision: &Revision, _job: &Job) -> Result<()> {
        Ok(())
    }

    /// Meanwhile, such a signal takes out what a history's deleted items gave it, as nearly as it can tell.
    fn withdraw(&mut self, _source: &dyn Source, _deletion: &Deletion) -> Result<()> {
        Ok(())
    }

    /// Takes in the whole log as it is now, for an update.
    fn recount(&mut self, _source: &dyn Source, interactions: &Interactions, job: &Job) -> Result<()> {
        self.count(interactions, job)
    }
}

/// What it says of the items.
pub trait Features {
    /// Checks the shapes of its sections, which have just been opened, and tells each what to check as it loads.
    fn validate(&mut self, sizes: Sizes) -> Result<()>;

    fn features(&self, context: Context) -> Result<FeatureTable>;

    /// Some items' values of a feature that no query changes. An update may change an item's value only if it takes
    /// in that item or its events, or moves [`Pace::tick`].
    fn prior(&self, feature: &Feature, _items: &[u32], _context: Context) -> Result<Vec<f32>> {
        Err(feature.unknown())
    }

    /// What one of its other features says for a query.
    fn values_of<'a>(&'a self, feature: &Feature, _asked: &mut Inquiry<'a>) -> Result<FeatureValues<'a>> {
        Err(feature.unknown())
    }

    /// The same for several. A signal whose features share work implements this one instead.
    fn feature_values<'a>(&'a self, features: &[&Feature], asked: &mut Inquiry<'a>) -> Result<Vec<FeatureValues<'a>>> {
        features.iter().map(|feature| self.values_of(feature, asked)).collect()
    }

    /// What its dense values are multiplied with.
    fn space(&self) -> Option<&Space> {
        None
    }

    /// How much each of the `past` items, alone, gives `item` of a feature that is not dense, on any one scale. This
    /// asks about each in turn, which will do for a short window.
    fn causes(&self, feature: &Feature, past: &[u32], item: u32, context: Context) -> Result<Vec<f32>> {
        let (alone, mut tally) = (feature.of_whole_history(), Tally::new(context.inventory.len()));
        let cause = |&past: &u32| {
            let query = Query::new(&[Event::click(past, 0.0)], context);
            let mut asked = Inquiry { query: &query, context, tally: std::mem::take(&mut tally) };
            let mut value = [0.0];
            match self.feature_values(&[&alone], &mut asked)?.pop() {
                Some(FeatureValues::Sparse(all)) => {
                    value[0] = all.iter().filter(|own| own.index == item).map(|own| own.value).sum()
                }
                Some(FeatureValues::Each(fill)) => fill(&[item], &mut value)?,
                Some(FeatureValues::Dense(_)) | None => {}
            }
            tally = asked.tally;
            Ok(value[0])
        };
        past.iter().map(cause).collect()
    }

    /// Adds what it makes of a search to `text`.
    fn read_query(&self, _source: &dyn Source, _search: Search, _text: &mut Text) -> Result<()> {
        Ok(())
    }
}

/// What it can do for diversity, for exploring and for predicted ratings.
pub trait Describe {
    /// How alike two items look, from 0 to 1; `None` if it cannot tell.
    fn likeness(&self, _items: [u32; 2], _context: Context) -> Result<Option<f32>> {
        Ok(None)
    }

    /// How well each item has been tried: the takes that an average item would have had in its places. `None` if it
    /// cannot tell.
    fn trials(&self, _items: &[u32], _context: Context) -> Result<Option<Vec<f32>>> {
        Ok(None)
    }

    /// The width of the block that it adds to an item's features for predicted ratings.
    fn description_width(&self) -> usize {
        0
    }

    /// Writes that block, which is zeros so far.
    fn describe(&self, _source: &dyn Source, _item: u32, _block: &mut [f32]) -> Result<()> {
        Ok(())
    }
}

/// What a search was called with.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub typed: &'a str,
    /// Neither completes the last word nor corrects spelling.
    pub exact: bool,
    pub every_word: bool,
    pub catalogue: Catalogue<'a>,
    /// From the model that made the embeddings.
    pub vector: Option<&'a [f32]>,
}

/// What features are worked out from.
pub struct Inquiry<'a> {
    pub query: &'a Query,
    pub context: Context<'a>,
    /// Empty scratch, with a place for each item.
    pub tally: Tally,
}

/// What one feature says of the items.
pub enum FeatureValues<'a> {
    /// The values that are not zero.
    Sparse(Vec<Entry>),
    /// A vector of length one, to be multiplied with each item's direction in the signal's space.
    Dense(Vec<f32>),
    /// Worked out for given items, and so only for the pool.
    Each(Filler<'a>),
}

/// Writes the values of some items.
pub type Filler<'a> = Box<dyn Fn(&[u32], &mut [f32]) -> Result<()> + 'a>;

impl<'a> FeatureValues<'a> {
    /// The mean direction of some items.
    pub fn direction(space: &Space, items: &[Entry], source: &dyn Source) -> Result<Self> {
        let mut sum = vec![0.0; space.width()];
        let rows: Vec<u32> = items.iter().map(|item| item.index).collect();
        space.directions(source, &rows, |at, vector, scale| {
            simd::add_scaled(&mut sum, items[at].value * scale, vector)
        })?;
        Ok(Self::Dense(simd::unit(&sum)))
    }

    pub fn each(value: impl Fn(u32) -> Result<f32> + 'a) -> Self {
        Self::Each(Box::new(move |items, values| {
            items.iter().zip(values).try_for_each(|(&item, own)| value(item).map(|value| *own = value))
        }))
    }

    pub fn constant(value: f32) -> Self {
        Self::each(move |_| Ok(value))
    }
}

/// The signals at one moment, with the source of their pages.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub signals: &'a Signals,
    pub inventory: &'a Inventory,
    pub source: &'a dyn Source,
    pub pace: Option<Pace>,
}

impl<'a> Context<'a> {
    pub fn new(signals: &'a Signals, source: &'a dyn Source, pace: Option<Pace>) -> Result<Self> {
        Ok(Self { signals, inventory: signals.inventory.get(source)?, source, pace })
    }

    pub fn now(self) -> f32 {
        self.pace.map_or(0.0, |pace| pace.now)
    }
}

/// A log, and what is derived from it.
#[derive(Clone, Copy)]
pub struct Interactions<'a> {
    pub log: &'a Log,
    pub activity: &'a Activity,
    pub seed: u64,
}

/// A [`LogChange`] as the signals take it.
pub struct Revision<'a> {
    /// The model's number of each.
    pub items: &'a [u32],
    pub before: Interactions<'a>,
    pub after: Interactions<'a>,
}

impl<'a> Revision<'a> {
    pub fn new(change: &'a LogChange, seed: u64) -> Self {
        let [before, after] =
            [0, 1].map(|at| Interactions { log: &change.logs[at], activity: &change.activities[at], seed });
        Self { items: &change.items, before, after }
    }
}

/// All that a training has read.
pub struct TrainingData<'a> {
    pub data: &'a Dataset,
    pub interactions: Interactions<'a>,
    pub clock: Option<Clock>,
    pub options: &'a Options,
}

pub struct ItemChanges<'a> {
    /// How many items there are now.
    pub items: usize,
    /// In order of item. A deleted document is `None`.
    pub documents: &'a [(u32, Option<&'a Document>)],

    /// Those that have changed. A deleted one is empty.
    pub embeddings: &'a [(u32, &'a [f32])],
    /// The items whose attributes have changed, in order.
    pub described: &'a [u32],
    /// Holds those of `described`.
    pub attributes: &'a Attributes,
    pub clock: Option<Clock>,
}

#[derive(Clone, Copy)]
pub struct Sizes {
    pub items: usize,
    pub users: usize,
    pub words: usize,
}
