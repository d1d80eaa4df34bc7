//! What a list must do beside following its ranker. Each rule has a file.
//!
//! Rules act in this order: additions to the scores, shares for interests, the filter, diversity, and caps.

pub mod boost;
pub mod caps;
pub mod diversity;
pub mod explore;
pub mod filter;
pub mod interests;
pub mod novelty;
pub mod repeats;
pub mod taste;

use self::boost::Boosts;
use self::caps::Caps;
use self::filter::Filter;
use self::interests::Interests;
use super::facets::Facets;
use super::top_k::Ranking;
use crate::error::Result;
use crate::options::lists::ListOptions;
use crate::sections::Source;
use crate::signals::Context;
use crate::signals::feature::{SEARCH, SIMILAR, Task};

/// What a unit of log-chance is worth where scores are cosines: about as many items then change places.
const UNIT_OF_COSINES: f32 = 1.0 / 12.0;

#[derive(Default)]
pub struct Rules {
    /// The items that the history keeps out of the list, in order. Unlike the filter's, they take no place in the pool.
    pub hidden: Vec<u32>,
    pub additions: Vec<Box<dyn Addition>>,
    pub interests: Interests,
    pub filter: Filter,
    pub diversity: f32,
    pub caps: Caps,
    /// Whether the list may look only among the items whose vectors lie near the query's.
    pub approximate: bool,
}

/// A rule that adds to the scores. Lists, explanations and single scores all take it through this.
pub trait Addition {
    /// That of its row in an explanation.
    fn name(&self) -> &'static str;

    fn add_to(&self, ranking: &mut Ranking, context: Context) -> Result<()>;

    /// What it adds for one item.
    fn of(&self, item: u32, context: Context) -> Result<f32>;

    /// The same for an item that the model has never met, of which `key` is a hash.
    fn of_unknown(&self, _key: u64) -> f32 {
        0.0
    }
}

impl Rules {
    pub fn add(&mut self, addition: Option<impl Addition + 'static>) {
        self.additions.extend(addition.map(|addition| Box::new(addition) as _));
    }

    pub fn add_to(&self, ranking: &mut Ranking, context: Context) -> Result<()> {
        self.additions.iter().try_for_each(|addition| addition.add_to(ranking, context))
    }
}

/// What multiplying an item's chance by e adds to its score in a task's list.
fn unit(task: Task) -> f32 {
    if task.is_in(SIMILAR | SEARCH) { UNIT_OF_COSINES } else { 1.0 }
}

/// Fails as a list with these options would, if they name an attribute that the items lack.
pub fn check_names(options: &ListOptions, facets: &Facets, source: &dyn Source) -> Result<()> {
    Boosts::new(&options.boost, Task::Trending, facets, source)?;
    Interests::new(&options.interests, facets, source)?;
    Caps::new(&options.most_per, facets, source).map(drop)
}
