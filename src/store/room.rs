//! Refuses a write that would fill the disk.
//!
//! In WAL mode that cannot be undone. Pages go to the log first and the file grows only at a checkpoint, so a commit
//! can succeed and leave a log that can never be emptied. From then on every write fails, even a DELETE.

use rusqlite::{Connection, ffi};

use super::host;
use super::staging::STEP_BYTES;
use crate::error::{Error, Result};
use crate::sections::Section;

/// Left for the host's own writes.
const SPARE: u64 = 1 << 20;
/// SQLite starts its log over at 4 MB, which one step may overshoot.
const USUAL_LOG: u64 = (4 << 20) + STEP_BYTES;
const USUAL_PAGE: u64 = 4096;

/// About what one of a model's pages takes in the file, with its row and its index entries.
pub fn stored_bytes(data: usize) -> u64 {
    const ROW: u64 = 30;
    const INDEXES: u64 = 50;
    let row = data as u64 + ROW;
    // Only whole rows share a page of SQLite's.
    let rest = row % USUAL_PAGE;
    row - rest + USUAL_PAGE / (USUAL_PAGE / rest.max(1)) + INDEXES
}

/// About what the changed pages of these sections will take.
pub fn changed_bytes(sections: &[&dyn Section]) -> Result<u64> {
    let mut bytes = 0;
    for section in sections {
        section.changed_pages(&mut |_, data| {
            bytes += stored_bytes(data.len());
            Ok(())
        })?;
    }
    Ok(bytes)
}

pub struct Room {
    /// On the disk, less what the next checkpoint will take. `None` if that is not known.
    disk: Option<u64>,
    /// Up to the connection's `max_page_count`.
    below_limit: u64,
    /// Free pages in the file, which are used before it grows.
    reusable: u64,
    /// The size of the write-ahead log, if there is one.
    pub log: Option<u64>,
}

impl Room {
    pub fn measure(db: &Connection) -> Result<Self> {
        let page = host::pragma::<u32>(db, "main.page_size")?.map_or(USUAL_PAGE, u64::from);
        let bytes = |pragma| host::pragma::<u32>(db, pragma).map(|pages| pages.map(|pages| u64::from(pages) * page));
        let [used, free, most] =
            [bytes("main.page_count")?, bytes("main.freelist_count")?, bytes("main.max_page_count")?];
        let [file, journal] = host::file_sizes(db, "main")?;
        let used = used.unwrap_or(file);
        Ok(Self {
            disk: db.path().and_then(free_on_disk).map(|free| free.saturating_sub(used.saturating_sub(file))),
            below_limit: most.map_or(u64::MAX, |most| most.saturating_sub(used)),
            reusable: free.unwrap_or(0),
            log: host::is_in_wal_mode(db)?.then_some(journal),
        })
    }

    /// Fails unless one commit can write that many bytes. It deletes `replaced` ones, which may be slow to count.
    pub fn require_commit(&self, bytes: u64, replaced: impl FnOnce() -> Result<u64>) -> Result<()> {
        let replacing = |replaced: u64| {
            let growth = bytes.saturating_sub(self.reusable + replaced);
            // The log holds what is written, and a rollback journal what is overwritten.
            self.require(growth, self.log.map_or(bytes.min(replaced), |log| bytes.saturating_sub(log)))
        };
        replacing(0).or_else(|_| replacing(replaced()?))
    }

    /// Fails unless that many bytes can be written in steps, and deleted again.
    pub fn require_steps(&self, bytes: u64) -> Result<()> {
        // While a reader keeps the log from starting over, each step makes it longer.
        let log = USUAL_LOG.saturating_sub(self.log.unwrap_or(0)) + 2 * STEP_BYTES;
        self.require(bytes.saturating_sub(self.reusable), log.min(2 * bytes.max(STEP_BYTES)))
    }

    /// Whether the log could grow by one more step.
    pub fn has_a_step_left(&self) -> bool {
        self.require(0, STEP_BYTES).is_ok()
    }

    fn require(&self, growth: u64, journal: u64) -> Result<()> {
        let (needed, free, advice) = match self.disk {
            Some(free) if free < growth + journal + SPARE => (growth + journal + SPARE, free, "free some disk space"),
            _ if self.below_limit < growth => (growth, self.below_limit, "raise PRAGMA max_page_count"),
            _ => return Ok(()),
        };
        let [needed, free] = [needed, free].map(|bytes| bytes as f64 / f64::from(1 << 20));
        let message = format!(
            "storing the model needs about {needed:.1} MB more, and only {free:.1} MB is free, so the old one stays; \
             {advice}, drop a model, or lower \"dimensions\""
        );
        Err(Error::Database { code: ffi::SQLITE_FULL, message })
    }
}

#[cfg(unix)]
fn free_on_disk(file: &str) -> Option<u64> {
    let (file, mut found) = (std::ffi::CString::new(file).ok()?, std::mem::MaybeUninit::uninit());
    // SAFETY: the path ends in a NUL, and the struct is read only if the call has filled it.
    let found = unsafe { (libc::statvfs(file.as_ptr(), found.as_mut_ptr()) == 0).then(|| found.assume_init()) }?;
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    let free = (found.f_bavail as u64).saturating_mul(found.f_frsize as u64);
    // A file system that has no limit reports no blocks.
    (found.f_blocks > 0).then_some(free)
}

#[cfg(not(unix))]
fn free_on_disk(_: &str) -> Option<u64> {
    None
}
