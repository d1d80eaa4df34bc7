//! What is worked out for every user when it is first asked for. It is held in blocks, so that a later version of the
//! model keeps those that an update has left alone.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::error::Result;
use crate::events::log::Event;
use crate::kernels::Ragged;
use crate::ranking::audience::{BLOCK, ProfileBlock};

/// What an audience needs to know of a block's users.
pub struct Histories {
    pub timelines: Ragged<Event>,
    pub profiles: Arc<ProfileBlock>,
    /// Whether any has a row past "now", whose time moves with it.
    pub are_ahead: bool,
}

pub struct Tastes {
    /// Each user's direction; an empty one for a user with no events.
    pub directions: Ragged<f32>,
    /// Those whose vectors went into them, in order.
    pub items: Vec<u32>,
}

pub struct UserBlocks<T> {
    inherited: Vec<Option<Arc<T>>>,
    all: OnceLock<Vec<Arc<T>>>,
}

impl<T> Default for UserBlocks<T> {
    fn default() -> Self {
        Self { inherited: Vec::new(), all: OnceLock::new() }
    }
}

impl<T> UserBlocks<T> {
    /// Whether nothing has been worked out yet.
    pub fn is_blank(&self) -> bool {
        self.all.get().is_none() && self.inherited.iter().all(Option::is_none)
    }

    /// The blocks of that many `users`. `make` gets the numbers of those in a block that is missing.
    pub fn get(&self, users: usize, make: impl Fn(Range<u32>) -> Result<T>) -> Result<&[Arc<T>]> {
        if let Some(all) = self.all.get() {
            return Ok(all);
        }
        let block = |first: usize| match self.inherited.get(first / BLOCK) {
            Some(Some(kept)) => Ok(kept.clone()),
            _ => make(first as u32..users.min(first + BLOCK) as u32).map(Arc::new),
        };
        let all = (0..users).step_by(BLOCK).map(block).collect::<Result<_>>()?;
        // Made outside the lock, which a fork could otherwise find held.
        Ok(self.all.get_or_init(|| all))
    }

    /// For a later version: the blocks that hold none of the `changed` users, and that are otherwise `current`.
    pub fn passed_on(&self, changed: &[Range<usize>], is_current: impl Fn(&T) -> bool) -> Self {
        let made = self.all.get().map(|all| all.iter().cloned().map(Some).collect());
        let mut inherited: Vec<_> = made.unwrap_or_else(|| self.inherited.clone());
        for users in changed.iter().filter(|users| !users.is_empty()) {
            inherited
                .iter_mut()
                .take(users.end.div_ceil(BLOCK))
                .skip(users.start / BLOCK)
                .for_each(|stale| *stale = None);
        }
        inherited.iter_mut().for_each(|block| drop(block.take_if(|block| !is_current(block))));
        Self { inherited, all: OnceLock::new() }
    }
}
