//! The section `blends`: four linear rankers, whose features went by number.

use serde::{Deserialize, Serialize};

use crate::compat::format_2::without_exponent;
use crate::error::Result;
use crate::ranking::ranker::{Ranker, Rankers, Term};
use crate::sections::damaged;
use crate::signals::feature::{Feature, Form, Task};
use crate::signals::query::Window;

/// Each table's signal, source and form, in the order of their stored numbers.
const TABLES: [(&str, &str, Form); 11] = [
    ("vectors", "cosine", Form::Dense),
    ("words", "topics", Form::Dense),
    ("words", "texts", Form::Sparse),
    ("words", "titles", Form::Sparse),
    ("words", "mentions", Form::Sparse),
    ("behaviour", "ease", Form::Sparse),
    ("behaviour", "knn", Form::Sparse),
    ("transitions", "next", Form::Sparse),
    ("transitions", "second", Form::Sparse),
    ("transitions", "after", Form::Sparse),
    ("transitions", "before", Form::Sparse),
];
const WINDOWS: [Window; 6] =
    [Window::Last, Window::Previous, Window::Recent, Window::All, Window::Lukewarm, Window::Sequels];
const PRIORS: [(&str, &str); 5] = [
    ("popularity", "all"),
    ("popularity", "goals"),
    ("popularity", "recent"),
    ("words", "predicted_popularity"),
    ("words", "length"),
];

#[derive(Default, Serialize, Deserialize)]
struct Blend {
    /// A table, a window, and for warm and for cold items the weights of the first four transforms.
    terms: Vec<(u8, u8, [[f32; 4]; 2])>,
    priors: [[f32; PRIORS.len()]; 2],
    cold_offset: f32,
    new_offset: f32,
}

/// For `recommend`, `next`, `similar` and `search`.
#[derive(Default, Serialize, Deserialize)]
pub struct Blends([Blend; 4]);

impl Blends {
    pub fn rankers(&self) -> Result<Rankers> {
        let tasks = [Task::Recommend { repeats: false }, Task::Next { repeats: false }, Task::Similar, Task::Search];
        let converted = tasks.into_iter().zip(&self.0).map(|(task, blend)| Some((task, blend.ranker(task)?)));
        let by_task = converted.chain([Some((Task::Trending, Ranker::by_popularity()))]).collect::<Option<_>>();
        let rankers = by_task.map(|by_task| Rankers { by_task, ..Rankers::default() });
        rankers.filter(Rankers::are_sound).ok_or_else(|| damaged("blends", "is malformed"))
    }
}

impl Blend {
    fn ranker(&self, task: Task) -> Option<Ranker> {
        let term = |signal: &str, feature: Feature, weights: [[f32; 4]; 2]| Term {
            weights: weights.map(|[a, b, c, d]| [a, b, c, d, 0.0]),
            feature: Feature { signal: signal.into(), ..feature },
        };
        let priors = PRIORS.iter().enumerate().map(|(at, (signal, source))| {
            Some(term(signal, Feature::prior(source), self.priors.map(|weights| [weights[at], 0.0, 0.0, 0.0])))
        });
        let others = self.terms.iter().map(|&(table, window, weights)| {
            let &(signal, source, form) = TABLES.get(usize::from(table))?;
            let window = if task == Task::Search { Window::Text } else { *WINDOWS.get(usize::from(window))? };
            Some(term(signal, Feature::new(form, source, window), weights))
        });
        let mut ranker = Ranker::new(priors.chain(others).collect::<Option<_>>()?);
        ranker.terms.retain(Term::is_weighed);
        ranker.terms.iter_mut().filter(|term| term.feature.source == "mentions").for_each(without_exponent);
        (ranker.cold_offset, ranker.new_offset) = (self.cold_offset, self.new_offset);
        Some(ranker)
    }
}
