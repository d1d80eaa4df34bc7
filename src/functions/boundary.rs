//! Scalar functions at the C boundary.
//!
//! rusqlite's wrapper cannot give an error both its code and its message, nor let a statement own a snapshot.

use std::ffi::{CString, c_int, c_void};
use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, ffi};

use super::arguments::{Call, Opened};
use super::{atomic, direct};
use crate::error::{Error, Result, invalid};
use crate::store::snapshot::Cache;
use crate::store::values;

/// SQLite gives a scalar function no documented place that lasts for a statement: a slot from 0 up is emptied
/// after each row unless its argument is a constant. A negative slot lasts, and every function in the statement
/// sees it; SQLite's own JSON functions work that way. We assume only what is documented, that the data may be
/// dropped at any time. Each call would then open the model for itself, which `tests/hosts/session.sql` notices.
const OPENED_SLOT: c_int = -0x7265_6373;

pub struct Scalar {
    pub name: &'static str,
    pub arguments: RangeInclusive<c_int>,
    pub flags: c_int,
    pub run: fn(&Call) -> Result<Value>,
}

pub const READER: c_int = ffi::SQLITE_INNOCUOUS;
pub const PURE: c_int = ffi::SQLITE_INNOCUOUS | ffi::SQLITE_DETERMINISTIC;
pub const WRITER: c_int = ffi::SQLITE_DIRECTONLY;

struct Registered {
    function: &'static Scalar,
    cache: Arc<Cache>,
}

pub fn register(db: &Connection, function: &'static Scalar, cache: &Arc<Cache>) -> rusqlite::Result<()> {
    let name = CString::new(function.name)?;
    for count in function.arguments.clone() {
        let state = Box::into_raw(Box::new(Registered { function, cache: cache.clone() }));
        let (flags, free) = (ffi::SQLITE_UTF8 | function.flags, free::<Registered>);
        // SAFETY: the handle is open. SQLite owns `state` from here on, and frees it once, even on failure.
        let code = unsafe {
            ffi::sqlite3_create_function_v2(
                db.handle(),
                name.as_ptr(),
                count,
                flags,
                state.cast(),
                Some(call),
                None,
                None,
                Some(free),
            )
        };
        if code != ffi::SQLITE_OK {
            return Err(rusqlite::Error::SqliteFailure(
                ffi::Error::new(code),
                Some(format!("recsys: cannot register {}", function.name)),
            ));
        }
    }
    Ok(())
}

/// Runs `work`, and turns a panic into an error, since unwinding into SQLite would abort the host.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(invalid!(
            "internal error ({}); nothing was changed; run recsys_check() and report this",
            message.unwrap_or("a panic")
        ))
    })
}

/// The result code and the message that SQLite is given.
pub fn describe(error: &Error) -> (c_int, String) {
    let code = match error {
        Error::Database { code, .. } => *code,
        Error::Interrupted => ffi::SQLITE_INTERRUPT,
        Error::Invalid(_) | Error::Overtaken(_) | Error::Damaged(_) => ffi::SQLITE_ERROR,
    };
    (code, format!("recsys: {error}").replace('\0', "\u{fffd}"))
}

unsafe extern "C" fn free<T>(boxed: *mut c_void) {
    // SAFETY: SQLite hands back, once, the box that was registered with this destructor.
    drop(unsafe { Box::from_raw(boxed.cast::<T>()) });
}

unsafe extern "C" fn call(context: *mut ffi::sqlite3_context, count: c_int, given: *mut *mut ffi::sqlite3_value) {
    let result = guarded(|| {
        // SAFETY: SQLite passes a live context whose user data is our `Registered`, and `count` values that
        // stay unchanged during the call. The connection does not own its handle, and ends with the call.
        let (Registered { function, cache }, db, values) = unsafe {
            let values = (0..count as usize).map(|at| values::borrow(*given.add(at)).map(Some));
            let db = Connection::from_handle(ffi::sqlite3_context_db_handle(context))?;
            (
                &*ffi::sqlite3_user_data(context).cast::<Registered>(),
                db,
                values.collect::<Result<Vec<Option<ValueRef>>>>()?,
            )
        };
        if function.flags == WRITER && function.name != atomic::INNER.name {
            direct::require(&db, function.name)?;
        }
        let run = |opened: &Opened| {
            (function.run)(&Call { function: function.name, db: &db, cache, opened, values: &values })
        };
        // SAFETY: the context is live.
        unsafe { with_opened(context, run) }
    });
    // SAFETY: the context is live, each pointer comes with its length, and SQLite copies what it is given.
    unsafe {
        let copy = ffi::SQLITE_TRANSIENT();
        match result {
            Ok(Value::Null) => ffi::sqlite3_result_null(context),
            Ok(Value::Integer(number)) => ffi::sqlite3_result_int64(context, number),
            Ok(Value::Real(number)) => ffi::sqlite3_result_double(context, number),
            Ok(Value::Text(text)) => ffi::sqlite3_result_text(context, text.as_ptr().cast(), text.len() as c_int, copy),
            Ok(Value::Blob(bytes)) => {
                ffi::sqlite3_result_blob(context, bytes.as_ptr().cast(), bytes.len() as c_int, copy)
            }
            Err(error) => {
                let (code, message) = describe(&error);
                ffi::sqlite3_result_error(context, message.as_ptr().cast(), message.len() as c_int);
                ffi::sqlite3_result_error_code(context, code);
            }
        }
    }
}

/// Gives `work` what the running statement has opened. SQLite drops that when it is reset, at the latest.
///
/// # Safety
///
/// `context` must be live.
unsafe fn with_opened<T>(context: *mut ffi::sqlite3_context, work: impl FnOnce(&Opened) -> T) -> T {
    // SAFETY: only this function fills the slot, always with a boxed `Rc`. The clone outlasts whatever SQLite does.
    let kept = unsafe { ffi::sqlite3_get_auxdata(context, OPENED_SLOT).cast::<Rc<Opened>>().as_ref() }.cloned();
    if let Some(kept) = kept {
        return work(&kept);
    }
    let fresh = Opened::default();
    let result = work(&fresh);
    if !fresh.snapshots.borrow().is_empty() {
        let boxed = Box::into_raw(Box::new(Rc::new(fresh)));
        // SAFETY: SQLite owns the box from here on, and frees it once, perhaps at once.
        unsafe { ffi::sqlite3_set_auxdata(context, OPENED_SLOT, boxed.cast(), Some(free::<Rc<Opened>>)) };
    }
    result
}
