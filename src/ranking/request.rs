//! All that a list is asked with. The SQL boundary and the training build it by the same code, so a ranker is
//! asked as it was taught.

use super::rules::Rules;
use super::rules::filter::Filter;
use super::rules::repeats::{self, Repeats};
use crate::events::impressions::History;
use crate::events::log;
use crate::signals::Context;
use crate::signals::feature::{NEXT, Task};
use crate::signals::query::{Query, Text};

/// What comes next depends on no more than this many of the latest steps.
const LONGEST_PREFIX: usize = 50;

pub struct Request {
    pub task: Task,
    /// What the features look at.
    pub query: Query,
    pub rules: Rules,
}

impl Request {
    /// For someone with this history. The task takes the ranker for repeats if any may be listed, and a history that
    /// shows no preference gets what is trending.
    pub fn for_history(task: Task, history: &History, repeats: &Repeats, context: Context) -> Self {
        let History { events: history, impressions } = history;
        let first = if task.is_in(NEXT) { history.len().saturating_sub(LONGEST_PREFIX) } else { 0 };
        let (query, hidden) = (Query::new(&history[first..], context), repeats::hidden(repeats, history));
        let lists_repeats = match repeats {
            Repeats::OfKinds(_) => hidden.len() < log::items(history).len(),
            other => *other != Repeats::Hidden,
        };
        let task = match task {
            _ if !query.has_preferences() => Task::Trending,
            Task::Recommend { .. } => Task::Recommend { repeats: lists_repeats },
            Task::Next { .. } => Task::Next { repeats: lists_repeats },
            other => other,
        };
        let query = if task == Task::Trending { Query::default() } else { query };
        let filter = Filter { among: repeats::only(repeats, history), except: Vec::new() };
        let query = query.with_impressions(impressions, context);
        Self { task, query, rules: Rules { hidden, filter, ..Rules::default() } }
    }

    pub fn for_text(task: Task, text: Text) -> Self {
        Self { task, query: Query { text, ..Query::default() }, rules: Rules::default() }
    }
}
