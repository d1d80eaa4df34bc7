//! A recommender system that lives inside SQLite.

mod data;
mod error;
mod features;
mod job;
mod kernels;
mod labels;
mod limits;
mod options;

pub use rusqlite;

/// Adds the `recsys_*` functions and tables to a connection.
pub fn register(db: &rusqlite::Connection) -> rusqlite::Result<()> {
    use rusqlite::functions::FunctionFlags;
    db.create_scalar_function("recsys_version", 0, FunctionFlags::SQLITE_UTF8, |_| Ok(env!("CARGO_PKG_VERSION")))?;
    db.create_scalar_function("recsys_init", 0, FunctionFlags::SQLITE_DIRECTONLY, |call| {
        // SAFETY: the connection is used on the calling thread, within the call.
        let db = unsafe { call.get_connection() }?;
        db.execute_batch(include_str!("../migrations/001.sql")).map(|()| "{}")
    })
}
