//! The items whose `published` lies ahead of the computer's clock. No list holds them until it gets there.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// In Unix seconds.
pub fn today() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0.0, |since| since.as_secs_f64())
}

/// Each item with the Unix second from which it may be listed, in order of item.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Schedule(Vec<(u32, f64)>);

impl Schedule {
    /// Of an item's several times, the earliest counts.
    pub fn new(mut times: Vec<(u32, f64)>) -> Self {
        times.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        times.dedup_by_key(|time| time.0);
        let now = today();
        times.retain(|time| time.1 > now);
        Self(times)
    }

    /// With the `times` of the items that `are_read`, in place of theirs.
    pub fn revised(&self, are_read: impl Fn(u32) -> bool, times: Vec<(u32, f64)>) -> Self {
        Self::new(self.0.iter().copied().filter(|time| !are_read(time.0)).chain(times).collect())
    }

    /// In order.
    pub fn waiting(&self) -> Vec<u32> {
        let now = today();
        self.0.iter().filter(|time| time.1 > now).map(|time| time.0).collect()
    }
}
