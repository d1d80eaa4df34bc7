//! The promises of docs/guarantees.md, tried on the really loaded library.
//!
//! `cargo test` runs quick, seeded versions, and `tests/safety/long.sh` the long ones.

#[path = "../common/mod.rs"]
mod common;

mod bad_data;
mod concurrency;
mod damage;
mod defaults;
mod faults;
mod fixtures;
mod forge;
mod forgetting;
mod fuzz;
mod hosts;
mod life;
#[cfg(target_os = "linux")]
mod limits;
mod migration;
mod odd_data;
#[cfg(target_os = "linux")]
mod processes;
mod shapes;
mod shop;
mod site;
mod trials;
