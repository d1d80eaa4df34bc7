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
    /// Items by their cosine with a vector, with no ranker.
    Nearest,
    /// Which of the items on a page are taken. What it learns reranks other lists.
    Score,
}

/// A set of tasks, as bits.
pub type Tasks = u16;

pub const RECOMMEND_NEW: Tasks = 1;
pub const RECOMMEND_AGAIN: Tasks = 1 << 1;
pub const NEXT_NEW: Tasks = 1 << 2;
pub const NEXT_AGAIN: Tasks = 1 << 3;
pub const TOGETHER: Tasks = 1 << 4;
pub const TRENDING: Tasks = 1 << 5;
pub const SIMILAR: Tasks = 1 << 6;
pub const SEARCH: Tasks = 1 << 7;
pub const TASTE: Tasks = 1 << 8;
pub const AUDIENCE: Tasks = 1 << 9;
pub const SCORE: Tasks = 1 << 10;
pub const RECOMMEND: Tasks = RECOMMEND_NEW | RECOMMEND_AGAIN;
pub const NEXT: Tasks = NEXT_NEW | NEXT_AGAIN;
/// Those that may list what the history holds.
pub const REPEATS: Tasks = RECOMMEND_AGAIN | NEXT_AGAIN;
/// Those that predict what someone with a history does.
pub const PERSONAL: Tasks = RECOMMEND | NEXT | TOGETHER;

/// A signal's features, each with the tasks that it is offered to.
pub type FeatureTable = Vec<(Tasks, Feature)>;

impl Task {
    /// Every kind of list that has a ranker of its own.
    pub const RANKED: [Self; 9] = [
        Self::Recommend { repeats: false },
        Self::Next { repeats: false },
        Self::Recommend { repeats: true },
        Self::Next { repeats: true },
        Self::Together,
        Self::Trending,
        Self::Similar,
        Self::Search,
        Self::Taste,
    ];

    pub fn is_in(self, tasks: Tasks) -> bool {
        tasks & self.bit_and_name().0 != 0
    }

    pub fn name(self) -> &'static str {
        self.bit_and_name().1
    }

    fn bit_and_name(self) -> (Tasks, &'static str) {
        match self {
            Self::Recommend { repeats: false } => (RECOMMEND_NEW, "recommend"),
            Self::Recommend { repeats: true } => (RECOMMEND_AGAIN, "recommend_repeats"),
            Self::Next { repeats: false } => (NEXT_NEW, "next"),
            Self::Next { repeats: true } => (NEXT_AGAIN, "next_repeats"),
            Self::Together => (TOGETHER, "together"),
            Self::Trending => (TRENDING, "trending"),
            Self::Similar => (SIMILAR, "similar"),
            Self::Search => (SEARCH, "search"),
            Self::Taste => (TASTE, "taste"),
            Self::Audience => (AUDIENCE, "audience"),
            Self::Score => (SCORE, "score"),
            Self::Nearest => (SEARCH, "nearest"),
        }
    }
}

/// How a feature's values are had, and so where they can be used. Stored, so variants keep their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// The same for every query.
    #[default]
    Prior,
    /// Zero for most items. It enters through all the transforms.
    Sparse,
    /// A cosine. It enters as it is, which keeps a score linear in it and so lets byte codes bound it.
    Dense,
    /// Used only to order the pool.
    Pool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
        Self { source: source.into(), window, form, ..Self::default() }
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

    /// It has no effect on a feature that starts with a negative weight.
    pub fn monotonic(self) -> Self {
        Self { is_monotonic: self.start[0] >= 0.0, ..self }
    }

    /// How many of its weights a fit may move.
    pub fn free_weights(&self) -> usize {
        match self.form {
            _ if self.is_fixed => 0,
            Form::Sparse => TRANSFORMS,
            Form::Prior | Form::Dense | Form::Pool => 1,
        }
    }

    /// Whether the two have the same values.
    pub fn is(&self, other: &Self) -> bool {
        (&self.signal, &self.source, self.window, self.form) == (&other.signal, &other.source, other.window, other.form)
    }

    pub fn of_whole_history(&self) -> Self {
        Self { window: Window::All, ..self.clone() }
    }

    /// The error for a stored feature that its signal does not have.
    pub fn unknown(&self) -> Error {
        damaged("rankers", &format!("names the unknown feature {}.{}", excerpt(&self.signal), excerpt(&self.source)))
    }
}
