//! The one place that says what rows of ratings, clicks and events mean.
//!
//! `rows` holds them as they were read. `actors` sorts them by who acted, into the `records` that a model stores.
//! A training learns its `conventions` from those: the roles of the `kinds` (guessed from their
//! `names`), the `clock` and the rating `scale`. With these, `timelines` and `undo` turn each actor's records into the
//! plain `log` that everything else reads. What the site showed goes there as `impressions`.

pub mod activity;
pub mod actors;
pub mod change;
pub mod clock;
pub mod conventions;
pub mod dialect;
mod foretelling;
pub mod impressions;
pub mod kinds;
pub mod log;
pub mod names;
mod pace;
pub mod records;
pub mod rows;
pub mod sample;
pub mod scale;
mod timelines;
mod undo;
pub mod units;
