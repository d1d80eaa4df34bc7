//! The line between long work and whoever waits for it: progress goes up, a request to stop comes down.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::error::{Error, Result};

#[derive(Default)]
pub struct Job {
    stopped: AtomicBool,
    stage: Mutex<&'static str>,
    percent: AtomicU32,
}

impl Job {
    /// Long loops call this every few milliseconds.
    pub fn check(&self) -> Result<()> {
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Names the stage that starts now.
    pub fn begin(&self, stage: &'static str) -> Result<()> {
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) = stage;
        self.advance(0.0)
    }

    /// Reports the share of the stage that is done, and checks.
    pub fn advance(&self, share: f32) -> Result<()> {
        self.percent.store((share * 100.0) as u32, Relaxed);
        self.check()
    }

    pub fn progress(&self) -> (&'static str, u32) {
        (*self.stage.lock().unwrap_or_else(PoisonError::into_inner), self.percent.load(Relaxed))
    }
}
