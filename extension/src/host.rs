//! Decides whether this library can serve the SQLite that loads it.

use std::ffi::{c_char, c_int};
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use rusqlite::ffi::{SQLITE_VERSION_NUMBER, sqlite3_api_routines, sqlite3_index_info};

/// rusqlite keeps one set of routines for the whole library. A second SQLite's would replace them, and then be
/// called with the first one's connections.
static SERVED: AtomicPtr<sqlite3_api_routines> = AtomicPtr::new(null_mut());

/// Takes this SQLite as the one that the library serves, or says why not. Only its oldest routines are touched.
pub fn accept(routines: &sqlite3_api_routines) -> Result<(), String> {
    // SAFETY: the routine takes nothing and returns a constant.
    let version = routines.libversion_number.map_or(0, |number| unsafe { number() });
    if version < SQLITE_VERSION_NUMBER {
        return Err(format!(
            "this is SQLite {}, and {} or later is needed",
            shown(version),
            shown(SQLITE_VERSION_NUMBER)
        ));
    }
    let this = from_ref(routines).cast_mut();
    match SERVED.compare_exchange(null_mut(), this, SeqCst, SeqCst) {
        Err(served) if served != this => Err("this library is already loaded into another copy of SQLite in this \
            process, and can serve only one; use one SQLite driver, or load a copy of the library's file into this one"
            .into()),
        _ => Ok(()),
    }
}

type VtabIn = unsafe extern "C" fn(*mut sqlite3_index_info, c_int, c_int) -> c_int;

/// `sqlite3_vtab_in`, if the SQLite that is served has it.
pub fn vtab_in() -> Option<VtabIn> {
    /// The table of SQLite 3.38, as sqlite3ext.h has it. It only ever grows at its end.
    #[repr(C)]
    struct Routines {
        bound: sqlite3_api_routines,
        from_changes64_to_vtab_distinct: [Option<unsafe extern "C" fn()>; 6],
        vtab_in: Option<VtabIn>,
    }
    const { assert!(SQLITE_VERSION_NUMBER / 1000 == 3034, "the bindings end with txn_state") };
    let routines = SERVED.load(SeqCst);
    // SAFETY: the table lasts as long as its SQLite, and its tail is read only where the version says that it is there.
    unsafe {
        let version = routines.as_ref()?.libversion_number.map_or(0, |number| number());
        if version >= 3_038_000 { (*routines.cast::<Routines>()).vtab_in } else { None }
    }
}

fn shown(version: c_int) -> String {
    format!("{}.{}.{}", version / 1_000_000, version / 1000 % 1000, version % 1000)
}

/// Hands over a message in memory from this SQLite's own allocator, which is where it will be freed.
///
/// # Safety
///
/// `error` must be null, or the place for a message that came with `routines`.
pub unsafe fn report(routines: &sqlite3_api_routines, reason: &str, error: *mut *mut c_char) {
    let message = format!("recsys: {reason}\0");
    // SAFETY: the copy fills just the bytes that were allocated, and the caller vouches for `error`.
    unsafe {
        let (Some(malloc), Some(error)) = (routines.malloc, error.as_mut()) else { return };
        *error = malloc(message.len() as c_int).cast();
        if !error.is_null() {
            error.copy_from_nonoverlapping(message.as_ptr().cast(), message.len());
        }
    }
}
