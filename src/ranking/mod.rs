//! From a query to a list: features, a linear ranker over every item, a reranker over the best, and list rules.

pub mod audience;

pub mod explain;
pub mod facets;
pub mod item_list;
pub mod pool;
mod priors;
pub mod ranker;
pub mod request;
pub mod reranker;
pub mod rules;
mod scan;
pub mod scorer;
pub mod single;
pub mod ties;
pub mod top_k;
pub mod trees;
