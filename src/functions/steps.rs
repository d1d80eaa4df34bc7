//! Writes that are too large for one commit.

use std::time::{Duration, Instant};

use rusqlite::{Connection, ffi};

use super::arguments::Call;
use super::atomic;
use crate::error::{Error, Result};
use crate::store::room::Room;
use crate::store::{host, schema, staging};

/// How long a step waits for the lock, whatever the connection's own timeout, once the first step is done.
const PATIENCE: Duration = Duration::from_secs(10);

/// Whether each step would really be committed. Ask before anything is read.
pub fn are_possible(db: &Connection) -> Result<bool> {
    // Autocommit does not tell: under a statement that reads a table, commits would keep its snapshot open.
    let is_free = host::transaction_state(db) == ffi::SQLITE_TXN_NONE && db.is_autocommit();
    // A migration must be one step with the write that brings it about.
    Ok(is_free && schema::format(db, "main")? == Some(schema::FORMAT))
}

/// Short commits, with pauses in which other writers get their turn.
pub struct Steps<'a> {
    call: &'a Call<'a>,
    pub has_begun: bool,
    free_at: Instant,
}

impl<'a> Steps<'a> {
    pub fn new(call: &'a Call<'a>) -> Self {
        Self { call, has_begun: false, free_at: Instant::now() }
    }

    /// Deletes the sections that nobody owns, unless the log that this makes would fill the disk.
    pub fn sweep(&mut self) -> Result<()> {
        let db = self.call.db;
        let mut before = Room::measure(db)?;
        while self.write(|| staging::sweep(db))? {
            let after = Room::measure(db)?;
            if after.log > before.log && !after.has_a_step_left() {
                break;
            }
            before = after;
        }
        Ok(())
    }

    pub fn write<T>(&mut self, mut writes: impl FnMut() -> Result<T>) -> Result<T> {
        std::thread::sleep(self.free_at.saturating_duration_since(Instant::now()));
        let first_try = Instant::now();
        loop {
            let mut locked_at = None;
            match atomic::write(self.call, || (locked_at = Some(Instant::now()), writes()).1) {
                Err(Error::Database { code, .. })
                    if code & 0xff == ffi::SQLITE_BUSY
                        && self.has_begun
                        && locked_at.is_none()
                        && first_try.elapsed() < PATIENCE =>
                {
                    std::thread::sleep(Duration::from_millis(10))
                }
                result => {
                    // SQLite's busy handler polls, so the lock must be free for as long as it was held.
                    self.free_at = Instant::now()
                        + locked_at.map_or(Duration::ZERO, |at| at.elapsed().min(Duration::from_millis(150)));
                    self.has_begun |= result.is_ok();
                    return result;
                }
            }
        }
    }
}
