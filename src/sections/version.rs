//! The version of a section, which its stored name carries.

use crate::error::{Result, invalid};

pub fn stored_name(name: &str, version: u32) -> String {
    if version == 1 { name.into() } else { format!("{name}@{version}") }
}

/// The section and the version that a stored name stands for.
pub fn split_stored_name(stored: &str) -> (&str, u32) {
    let split = stored.rsplit_once('@').and_then(|(name, version)| Some((name, version.parse().ok()?)));
    split.filter(|&(name, version)| stored_name(name, version) == stored).unwrap_or((stored, 1))
}

/// Whether a stored section is in today's version. An older one is for `compat` to read, and a newer one is an error.
pub fn is_current(section: &str, stored: u32, current: u32) -> Result<bool> {
    if stored > current {
        return Err(invalid!(
            "this model's section {section} is in version {stored}, and release {} reads it up to version {current}; \
             load a newer sqlite-recsys, or train the model again",
            env!("CARGO_PKG_VERSION")
        ));
    }
    Ok(stored == current)
}
