//! Features have names, by which a stored ranker refers to them.

use serde::{Deserialize, Serialize};
pub use sqlite_recsys_simd::curve::{TRANSFORMS, Weights, weigh};

use super::query::Window;
use crate::error::{Error, excerpt};
use crate::sections::damaged;

/// A kind of list. Stored, so variants keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Recommend {
        repeats: bool,
    },
    Next {
        repeats: bool,
    },
    Together,
    Trending,
    Similar,
    Search,
    /// How the option `user` steers another list.
    Taste,
    /// How an item bears on those in a user's history, from which its audience is found.
    Audience,
}

impl Task {
    /// Whether what the history holds may be listed.
    pub fn repeats(self) -> bool {
        matches!(self, Self::Recommend { repeats: true } | Self::Next { repeats: true })
    }

    /// Whether it foretells what someone with a history does.
    pub fn is_personal(self) -> bool {
        matches!(self, Self::Recommend { .. } | Self::Next { .. } | Self::Together)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Recommend { repeats: false } => "recommend",
            Self::Recommend { repeats: true } => "recommend_repeats",
            Self::Next { repeats: false } => "next",
            Self::Next { repeats: true } => "next_repeats",
            Self::Together => "together",
            Self::Trending => "trending",
            Self::Similar => "similar",
            Self::Search => "search",
            Self::Taste => "taste",
            Self::Audience => "audience",
        }
    }
}

/// How a feature's values are had, and so where they can be used. Stored, so variants keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// The same for every query.
    Prior,
    /// Zero for most items. It enters through all the transforms.
    Sparse,
    /// A cosine. It enters as it is, which keeps a score linear in it and so lets byte codes bound it.
    Dense,
    /// Used only to order the pool.
    Pool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Feature {
    pub signal: String,
    /// Which of the signal's values it is.
    pub source: String,
    pub window: Window,
    pub form: Form,
    /// These serve where there are too few events to learn from, and learning is drawn toward them.
    #[serde(skip)]
    pub start: Weights,
    /// Whether an item that has no events has it too.
    #[serde(skip)]
    pub is_content: bool,
    /// Whether its weight follows from a rule of chance, and is not learned.
    #[serde(skip)]
    pub is_fixed: bool,
    /// Whether more of it must never lower a score, whatever the log seems to say.
    #[serde(skip)]
    pub is_monotonic: bool,
    /// Whether it is for the pool alone, and takes many bytes for each item. A large model keeps it only if it helps.
    #[serde(skip)]
    pub is_bulky: bool,
}

impl Feature {
    /// Its signal is filled in when the features are collected.
    pub fn new(form: Form, source: &str, window: Window) -> Self {
        let (signal, start) = Default::default();
        Self {
            signal,
            source: source.into(),
            window,
            form,
            start,
            is_content: false,
            is_fixed: false,
            is_monotonic: false,
            is_bulky: false,
        }
    }

    pub fn prior(source: &str) -> Self {
        Self::new(Form::Prior, source, Window::None)
    }

    pub fn sparse(source: &str, window: Window) -> Self {
        Self::new(Form::Sparse, source, window)
    }

    pub fn dense(source: &str, window: Window) -> Self {
        Self::new(Form::Dense, source, window)
    }

    pub fn pool(source: &str, window: Window) -> Self {
        Self::new(Form::Pool, source, window)
    }

    pub fn bulky(source: &str, window: Window) -> Self {
        Self { is_bulky: true, ..Self::pool(source, window) }
    }

    /// Starts with this weight on the value as it is.
    pub fn raw(self, weight: f32) -> Self {
        Self { start: [weight, 0.0, 0.0, 0.0, 0.0], ..self }
    }

    /// Starts with this weight on the share of the largest value.
    pub fn share(self, weight: f32) -> Self {
        Self { start: [0.0, weight, 0.0, 0.0, 0.0], ..self }
    }

    /// Starts with a curve that rises steeply at first, and to this weight.
    pub fn concave(self, weight: f32) -> Self {
        Self { start: [0.0, weight / 2.0, weight / 2.0, 0.0, 0.0], ..self }
    }

    pub fn content(self) -> Self {
        Self { is_content: true, ..self }
    }

    pub fn fixed(self) -> Self {
        Self { is_fixed: true, ..self }
    }

    pub fn monotonic_if(self, is_monotonic: bool) -> Self {
        Self { is_monotonic: is_monotonic && self.start[0] >= 0.0, ..self }
    }

    /// How many of its weights a fit may move.
    pub fn free_weights(&self) -> usize {
        match self.form {
            _ if self.is_fixed => 0,
            Form::Sparse => TRANSFORMS,
            Form::Prior | Form::Dense | Form::Pool => 1,
        }
    }

    pub fn of_whole_history(&self) -> Self {
        Self { window: Window::All, ..self.clone() }
    }

    /// The error for a stored feature that its signal does not have.
    pub fn unknown(&self) -> Error {
        damaged("rankers", &format!("names the unknown feature {}.{}", excerpt(&self.signal), excerpt(&self.source)))
    }
}
