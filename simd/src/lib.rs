//! The innermost loops of sqlite-recsys. They are no public API, and change with that crate.
//!
//! Training spends most of its time here, and unoptimised SIMD is a hundred times slower. Cargo optimises whole
//! crates, so as a crate of their own these can be quick in a build that is otherwise not optimised. That holds only
//! for functions that are neither generic nor inlined. Each takes the instruction set to run on.

pub mod curve;
mod row;
mod step;
pub mod vector;

pub use self::row::{LINE, Row, prefetch};
pub use self::step::{Output, Step};
