//! The SQL surface, on the really loaded library.

mod blob_ids;
#[path = "../common/mod.rs"]
mod common;
mod experiments;
mod id_types;
mod inputs;
mod joins;
mod layers;
mod lists;
mod manual;
mod models;
mod ratings;
mod site;
mod text;
mod updates;
