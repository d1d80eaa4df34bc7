//! The statistics of an experiment, on plain numbers: each arm's `lift`, and whether the arms' sizes are right.

pub mod lift;
pub mod sample_ratio;
#[cfg(test)]
mod simulation;
