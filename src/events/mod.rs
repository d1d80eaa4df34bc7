//! The one place that says what rows of ratings, clicks and events mean.
//!
//! `rows` holds them as they were read. `actors` sorts them by who acted, into the `records` that a model stores.
//! A training learns its `conventions` from those: the `kinds`, the `clock` and the rating `scale`. With these,
//! `timelines` turns each actor's records into the plain `log` that everything else reads.

pub mod activity;
pub mod actors;
pub mod clock;
pub mod conventions;
pub mod kinds;
pub mod log;
mod pace;
pub mod records;
pub mod rows;
pub mod scale;
mod timelines;
