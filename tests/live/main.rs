//! A site that is in use: updates, `live` lists, and writers side by side.

#[path = "../common/mod.rs"]
mod common;
#[path = "../safety/trials.rs"]
#[allow(dead_code, reason = "these tests use a part of it")]
mod trials;

mod appended;
mod approximate;
mod disk;
mod lists;
mod overtaking;
mod sampling;
mod series;
mod site;
mod sizes;
mod soak;
mod staging;
mod steady;
mod updates;
