//! What is known of each item apart from any question: whether it may be listed, and the `popularity` signal.

use serde::{Deserialize, Serialize};

use crate::data::activity::Counts;
use crate::options::Signal;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    /// Met in events, but not among the documents.
    #[default]
    Unlisted,
    /// Deleted since the training.
    Gone,
    /// Ranked by every signal.
    Warm,
    /// Had no events at the training. Ranked from its text, and marked down as far as such items deserve.
    Idle,
    /// Added since the training, and too seldom opened yet for counts to speak. Ranked from its text.
    New,
}

impl Standing {
    pub fn is_listed(self) -> bool {
        !matches!(self, Self::Unlisted | Self::Gone)
    }

    /// Which of a blend's two sets of weights applies.
    pub fn group(self) -> usize {
        usize::from(matches!(self, Self::Idle | Self::New))
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub events: f32,
    pub likes: f32,
    pub recent: f32,
    /// The log count of events that the item's text would lead one to expect, about the mean.
    pub appeal: f32,
    /// Distinct words in its text.
    pub length: f32,
}

pub const PRIORS: usize = 5;

impl Profile {
    /// The signal behind each of `priors`.
    pub const SIGNALS: [Signal; PRIORS] =
        [Signal::Popularity, Signal::Popularity, Signal::Popularity, Signal::Words, Signal::Words];

    pub fn priors(&self) -> [f32; PRIORS] {
        [self.events.ln_1p(), self.likes.ln_1p(), self.recent.ln_1p(), self.appeal, self.length.ln_1p()]
    }

    /// For someone of whom nothing is known. Likes and recent events count double.
    pub fn popularity(&self) -> f32 {
        (self.events + self.likes + self.recent).ln_1p()
    }
}

/// Both lists go by item.
#[derive(Default, Serialize, Deserialize)]
pub struct Catalogue {
    pub standings: Vec<Standing>,
    pub profiles: Vec<Profile>,
}

impl Catalogue {
    pub fn len(&self) -> usize {
        self.standings.len().min(self.profiles.len())
    }

    pub fn resize(&mut self, items: usize) {
        self.standings.resize(items, Standing::Unlisted);
        self.profiles.resize(items, Profile::default());
    }

    pub fn standing(&self, item: u32) -> Standing {
        self.standings.get(item as usize).copied().unwrap_or(Standing::Gone)
    }

    pub fn has_events(&self, item: u32) -> bool {
        self.profiles.get(item as usize).is_some_and(|profile| profile.events > 0.0)
    }

    pub fn set_counts(&mut self, counts: &[Counts]) {
        for (profile, counts) in self.profiles.iter_mut().zip(counts) {
            (profile.events, profile.likes, profile.recent) = (counts.all, counts.liked, counts.recent);
        }
    }

    /// Sets the standings at a training, where the first `listed` items are the documents.
    pub fn settle(&mut self, listed: usize) {
        for (standing, profile) in self.standings.iter_mut().zip(&self.profiles).take(listed) {
            *standing = if profile.events > 0.0 { Standing::Warm } else { Standing::Idle };
        }
    }

    /// Moves items that have gathered as many events as the median one to the weights for items with history.
    pub fn promote(&mut self) {
        let mut counts: Vec<f32> =
            self.profiles.iter().map(|profile| profile.events).filter(|&events| events > 0.0).collect();
        if let Some(middle) = counts.len().checked_sub(1).map(|last| last / 2) {
            let median = *counts.select_nth_unstable_by(middle, f32::total_cmp).1;
            for (standing, profile) in self.standings.iter_mut().zip(&self.profiles) {
                if standing.group() == 1 && profile.events >= median {
                    *standing = Standing::Warm;
                }
            }
        }
    }

    /// A score for each item: `score` for those that may be listed, and minus infinity for the others.
    pub fn scores(&self, score: impl Fn(Standing, &Profile) -> f32) -> Vec<f32> {
        let items = self.standings.iter().zip(&self.profiles);
        items
            .map(|(&standing, profile)| if standing.is_listed() { score(standing, profile) } else { f32::NEG_INFINITY })
            .collect()
    }
}
