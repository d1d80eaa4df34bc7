//! What a list must do beside following its ranker. Each rule has a file.

pub mod additions;
pub mod diversity;
pub mod explore;
pub mod filter;
pub mod repeats;
pub mod taste;

use self::filter::Filter;
use self::taste::Tilt;

#[derive(Default)]
pub struct Rules {
    /// The items that the history keeps out of the list, in order. Unlike the filter's, they take no place in the pool.
    pub hidden: Vec<u32>,
    pub filter: Filter,
    pub tilts: Vec<Tilt>,
    pub exploration: Option<explore::Exploration>,
    pub diversity: f32,
    /// Whether the list may look only among the items whose vectors lie near the query's.
    pub approximate: bool,
}
