//! The entry points that SQLite looks for in a loadable library.

mod host;
mod pin;

use std::ffi::{c_char, c_int};

use rusqlite::{Connection, ffi};

/// Registers every `recsys_*` function on `db`. It suits `sqlite3_load_extension` and `sqlite3_auto_extension`.
/// A host that is too old, or a second copy of SQLite in the process, is refused with the reason.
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
    // SAFETY: the contract is the same.
    unsafe { init(db, error, api) }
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
    unsafe { init(db, error, api) }
}

/// Neither entry point calls the other: the loader could bind that call to another copy of this library.
unsafe fn init(db: *mut ffi::sqlite3, error: *mut *mut c_char, api: *mut ffi::sqlite3_api_routines) -> c_int {
    // SAFETY: the table lasts as long as its SQLite. One that was built without extension loading passes null.
    let Some(routines) = (unsafe { api.as_ref() }) else { return ffi::SQLITE_ERROR };
    if let Err(reason) = host::accept(routines) {
        // SAFETY: `error` is where this SQLite takes a message.
        unsafe { host::report(routines, &reason, error) };
        return ffi::SQLITE_ERROR;
    }
    // Models are shared between connections, so the library must outlive each of them. Asking SQLite for that is
    // the last resort: `sqlite3_auto_extension` takes SQLITE_OK_LOAD_PERMANENTLY for a failure.
    let register = |db| {
        let needs_keeping = !pin::keep_loaded();
        // SAFETY: `accept` has made sure that this connection's SQLite is the one that is served.
        unsafe { sqlite_recsys::register_with(&db, host::vtab_in()) }.map(|()| needs_keeping)
    };
    // SAFETY: the caller passes SQLite's own pointers, and the callback only registers functions.
    unsafe { Connection::extension_init2(db, error, api, register) }
}
