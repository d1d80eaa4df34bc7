//! The entry points that SQLite looks for in a loadable library.

use std::ffi::{c_char, c_int};

use rusqlite::{Connection, ffi};

/// Registers every `recsys_*` function on `db`. A host older than SQLite 3.34.1 is refused with a message
/// that names both versions, before any routine that it might lack is touched.
///
/// # Safety
///
/// The arguments must be those that SQLite passes to an extension's entry point.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sqlite3_recsys_init(
    db: *mut ffi::sqlite3,
    error: *mut *mut c_char,
    api: *mut ffi::sqlite3_api_routines,
) -> c_int {
    // Models are shared between connections, so the library must outlive each of them.
    const STAY_LOADED: bool = true;
    // SAFETY: the caller passes SQLite's own pointers, and the callback only registers functions.
    unsafe { Connection::extension_init2(db, error, api, |db| sqlite_recsys::register(&db).map(|()| STAY_LOADED)) }
}

/// The same entry point under the name that works whatever the file is called.
///
/// # Safety
///
/// As for [`sqlite3_recsys_init`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sqlite3_extension_init(
    db: *mut ffi::sqlite3,
    error: *mut *mut c_char,
    api: *mut ffi::sqlite3_api_routines,
) -> c_int {
    // SAFETY: the contract is the same.
    unsafe { sqlite3_recsys_init(db, error, api) }
}
