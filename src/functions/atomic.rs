//! Makes many writes one atomic step, from inside a function.
//!
//! A savepoint there is not atomic under an interrupt, and fails under an outer INSERT. So the writes run
//! inside a function that one driver statement calls, and that statement's journal undoes them together.

use std::cell::Cell;

use rusqlite::types::Value;
use rusqlite::{Connection, ffi};

use super::arguments::Call;
use super::boundary::{Scalar, WRITER, guarded};
use super::summary::Summary;
use crate::error::{Error, Result, invalid};
use crate::store::{erasure, input_tables, schema};

/// `INSERT … SELECT` into a NOT NULL column is what makes SQLite keep a statement journal. No row is inserted.
const DRIVER: &str = "INSERT INTO main.recsys_writes SELECT 1 WHERE recsys_internal_write() IS NULL";

pub const INNER: Scalar = Scalar { name: "recsys_internal_write", arguments: 0..=0, flags: WRITER, run: inner };

type Writes<'a> = &'a mut dyn FnMut() -> Result<()>;

thread_local! {
    /// The `Writes` that the driver on this thread is about to run.
    static PENDING: Cell<*mut ()> = const { Cell::new(std::ptr::null_mut()) };
    /// The connection whose atomic step this thread is inside.
    static WRITING: Cell<*mut ffi::sqlite3> = const { Cell::new(std::ptr::null_mut()) };
}

/// Runs `writes`, after any migration that is due, so that all of that happens or none does.
pub fn write<T>(call: &Call, writes: impl FnOnce() -> Result<T>) -> Result<T> {
    // SAFETY: the pointer is only compared.
    let connection = unsafe { call.db.handle() };
    if WRITING.get() == connection {
        return writes();
    }
    let (can_index, mut has_begun) = (input_tables::can_index(call.db), false);
    let outer = WRITING.replace(connection);
    let migrated = || {
        has_begun = true;
        if schema::migrate(call.db)? && can_index {
            input_tables::index(call.db)?;
        }
        writes()
    };
    let result = erasure::overwriting(call.db, || guarded(|| drive(call, migrated)));
    WRITING.set(outer);
    if result.is_err() && has_begun {
        schema::reload(call.db);
    }
    result
}

/// Runs a writer that computes with no lock held. If another write overtakes it, it runs again under the lock.
pub fn retried(
    call: &Call,
    summary: &mut Summary,
    mut run: impl FnMut(&Call, &mut Summary) -> Result<()>,
) -> Result<()> {
    match run(call, summary) {
        Err(Error::Overtaken(_)) => {
            summary.warnings.clear();
            write(call, || run(call, summary))
        }
        done => done,
    }
}

fn drive<T>(call: &Call, writes: impl FnOnce() -> Result<T>) -> Result<T> {
    call.cache.before_write(call.db)?;
    let (mut writes, mut outcome) = (Some(writes), None);
    let mut run = || {
        let result = guarded(writes.take().ok_or(Error::Interrupted)?);
        // The driver must fail too; which error it fails with decides how much SQLite rolls back.
        let passed_on = result.as_ref().map(drop).map_err(|error| match error {
            Error::Interrupted => Error::Interrupted,
            other => invalid!("{other}"),
        });
        outcome = Some(result);
        passed_on
    };
    let mut pending: Writes = &mut run;
    // A host's hook may write through another connection while the driver is being prepared.
    let outer = PENDING.replace((&raw mut pending).cast());
    let driven = guarded(|| Ok(call.db.execute(DRIVER, [])?));
    PENDING.set(outer);
    match (outcome, driven) {
        (Some(Err(error)), _) | (_, Err(error)) => Err(error),
        (Some(done), Ok(_)) => done,
        (None, Ok(_)) => Err(invalid!("the write did not run; has recsys_internal_write been redefined?")),
    }
}

fn inner(_: &Call) -> Result<Value> {
    // SAFETY: the pointer is set only while `drive` waits for the driver further down this thread's stack, where
    // its target lives. Taking it out makes this the only reference.
    let pending = unsafe { PENDING.replace(std::ptr::null_mut()).cast::<Writes>().as_mut() };
    pending.ok_or_else(|| invalid!("recsys_internal_write is not to be called directly"))?().map(|()| Value::Integer(1))
}

/// Runs `work`, and then gives the caller back the `last_insert_rowid()` that it had.
pub fn keeping_rowid<T>(db: &Connection, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let rowid = db.last_insert_rowid();
    let result = guarded(work);
    // SAFETY: the handle is open while `db` is borrowed.
    unsafe { ffi::sqlite3_set_last_insert_rowid(db.handle(), rowid) };
    result
}
