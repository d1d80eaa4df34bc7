//! A recommender system that lives inside SQLite.
//!
//! [`register`] adds the `recsys_*` functions to a connection, and everything else is SQL:
//!
//! ```
//! use sqlite_recsys::rusqlite::Connection;
//!
//! let db = Connection::open_in_memory()?;
//! sqlite_recsys::register(&db)?;
//! db.query_row("SELECT recsys_init()", [], |_| Ok(()))?;
//! db.execute_batch(
//!     "INSERT INTO recsys_documents VALUES
//!          ('rye', 'Rye bread', 'Knead flour, water and yeast into a dough.'),
//!          ('pizza', 'Pizza', 'Stretch a dough of flour and yeast.'),
//!          ('mars', 'Mars', 'A red planet with two small moons.')",
//! )?;
//! db.query_row("SELECT recsys_train()", [], |_| Ok(()))?;
//! let related: String = db.query_row("SELECT item FROM recsys_similar('rye', 1)", [], |row| row.get(0))?;
//! assert_eq!(related, "pizza");
//! # Ok::<(), sqlite_recsys::rusqlite::Error>(())
//! ```

mod compat;
mod data;
mod embeddings;
mod error;
mod evaluate;
mod events;
mod experiment;
mod functions;
mod ids;
mod job;
mod kernels;
mod labels;
mod limits;
mod memory;
mod model;
mod options;
mod ranking;
mod rating;
mod recommender;
mod sections;
mod signals;
mod store;
mod text;
mod trainer;
mod updater;

/// The version of rusqlite whose connections [`register`] takes.
pub use rusqlite;

/// Adds the `recsys_*` functions and tables to a connection.
///
/// # Errors
///
/// If SQLite refuses to register one, as it does for a name that a running statement uses.
pub fn register(db: &rusqlite::Connection) -> rusqlite::Result<()> {
    #[cfg(feature = "bundled")]
    return functions::register(db, Some(rusqlite::ffi::sqlite3_vtab_in));
    #[cfg(not(feature = "bundled"))]
    functions::register(db, None)
}

/// For the loadable library, which finds for itself a routine that is newer than rusqlite's bindings.
///
/// # Safety
///
/// `vtab_in` must be `sqlite3_vtab_in` of the SQLite that `db` belongs to.
#[doc(hidden)]
pub unsafe fn register_with(db: &rusqlite::Connection, vtab_in: Option<functions::VtabIn>) -> rusqlite::Result<()> {
    functions::register(db, vtab_in)
}
