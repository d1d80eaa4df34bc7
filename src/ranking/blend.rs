//! The formula that scores every item: a weighted sum of terms, each a table asked about part of a history.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::catalogue::{Catalogue, PRIORS, Profile, Standing};
use crate::options::Signal;

/// A way in which one item bears on another. Stored, so variants keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Table {
    Vectors,
    Topics,
    Texts,
    Titles,
    Mentions,
    Behaviour,
    Together,
    Next,
    Second,
    After,
    Before,
}

impl Table {
    pub fn signal(self) -> Signal {
        match self {
            Self::Vectors => Signal::Vectors,
            Self::Topics | Self::Texts | Self::Titles | Self::Mentions => Signal::Words,
            Self::Behaviour | Self::Together => Signal::Behaviour,
            Self::Next | Self::Second | Self::After | Self::Before => Signal::Transitions,
        }
    }

    /// Which of a pool's spaces holds this table, if it is dense.
    pub fn space(self) -> Option<usize> {
        [Self::Vectors, Self::Topics].iter().position(|&dense| dense == self)
    }
}

/// The items that a term asks about. Stored, so variants keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Focus {
    Last,
    Previous,
    /// The last few, each worth less than the one after it.
    Recent,
    All,
    Disliked,
    /// What others opened right after the last.
    Sequels,
}

/// A sparse table's value enters as it is, as a share of the question's largest, and twice compressed.
/// A dense one enters only as it is, which keeps the formula linear in it and so lets codes bound it.
pub const FORMS: usize = 4;

#[inline(always)]
pub fn forms(value: f32, over_largest: f32) -> [f32; FORMS] {
    let share = value * over_largest;
    [value, share, share / (share.abs() + 0.1), share / (share.abs() + 0.01)]
}

#[inline(always)]
pub fn weigh<const N: usize>(weights: &[f32; N], values: [f32; N]) -> f32 {
    weights.iter().zip(values).map(|(weight, value)| weight * value).sum()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Term {
    pub table: Table,
    pub focus: Focus,
    /// For items with history, and for those ranked from their text.
    pub weights: [[f32; FORMS]; 2],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Blend {
    pub terms: Vec<Term>,
    pub priors: [[f32; PRIORS]; 2],
    /// Put the scores of idle and of new items on the scale of the others.
    pub idle_offset: f32,
    pub new_offset: f32,
    #[serde(skip)]
    bases: OnceLock<Arc<Vec<f32>>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Blends {
    pub recommend: Blend,
    pub next: Blend,
    pub similar: Blend,
    pub search: Blend,
    /// Weighs nothing, and so holds just which items may be listed.
    #[serde(skip)]
    pub neutral: Blend,
}

const UNWEIGHTED: [f32; FORMS] = [0.0; FORMS];

const fn raw(weight: f32) -> [f32; FORMS] {
    [weight, 0.0, 0.0, 0.0]
}

/// Rises steeply at first: any evidence at all counts for much.
const fn compressed(weight: f32) -> [f32; FORMS] {
    [0.0, weight / 2.0, weight / 2.0, 0.0]
}

type Recipe = &'static [(Table, Focus, [f32; FORMS])];

// These weights serve where there are too few events to learn from, and learning is drawn toward them.
const RECOMMEND: Recipe = &[
    (Table::Vectors, Focus::All, raw(2.0)),
    (Table::Vectors, Focus::Recent, UNWEIGHTED),
    (Table::Topics, Focus::All, raw(1.5)),
    (Table::Topics, Focus::Disliked, UNWEIGHTED),
    (Table::Texts, Focus::All, [0.0, 2.0, 0.0, 0.0]),
    (Table::Titles, Focus::All, UNWEIGHTED),
    (Table::Behaviour, Focus::All, compressed(3.0)),
    (Table::Together, Focus::All, compressed(0.5)),
    (Table::After, Focus::All, compressed(0.5)),
    (Table::Before, Focus::All, UNWEIGHTED),
];
const NEXT: Recipe = &[
    (Table::Vectors, Focus::Last, raw(1.0)),
    (Table::Vectors, Focus::Recent, raw(1.0)),
    (Table::Vectors, Focus::Sequels, UNWEIGHTED),
    (Table::Topics, Focus::Last, raw(0.5)),
    (Table::Topics, Focus::Recent, raw(1.0)),
    (Table::Topics, Focus::Sequels, UNWEIGHTED),
    (Table::Texts, Focus::Recent, [0.0, 1.5, 0.0, 0.0]),
    (Table::Titles, Focus::Last, UNWEIGHTED),
    (Table::Mentions, Focus::Last, UNWEIGHTED),
    (Table::Behaviour, Focus::Recent, compressed(1.0)),
    (Table::Next, Focus::Last, compressed(6.0)),
    (Table::Second, Focus::Previous, compressed(1.0)),
    (Table::After, Focus::Recent, compressed(1.0)),
    (Table::Before, Focus::Last, compressed(0.5)),
];
// Clicks wander and related items should stay on topic, so these are not fitted to clicks.
const SIMILAR: Recipe = &[
    (Table::Vectors, Focus::Last, raw(1.0)),
    (Table::Topics, Focus::Last, raw(2.0)),
    (Table::Texts, Focus::Last, raw(0.3)),
    (Table::Together, Focus::Last, raw(0.4)),
];
const SEARCH: Recipe = &[
    (Table::Vectors, Focus::Last, raw(0.5)),
    (Table::Topics, Focus::Last, raw(0.5)),
    (Table::Texts, Focus::Last, [0.0, 1.0, 0.0, 0.0]),
    (Table::Titles, Focus::Last, raw(0.5)),
];

impl Blends {
    /// The fixed weights for the signals that are `used`.
    pub fn fixed(used: &[Signal], has_events: bool) -> Self {
        let popularity = if used.contains(&Signal::Popularity) { 0.2 } else { 0.0 };
        let personal =
            |recipe| Blend { priors: [[popularity, popularity, 0.0, 0.0, 0.0]; 2], ..Blend::new(recipe, used) };
        // A question that none of the signals can answer falls back on the vectors, which are always there.
        let or_vectors = |recipe| {
            let telling: Vec<Signal> =
                used.iter().copied().filter(|&signal| has_events || signal != Signal::Behaviour).collect();
            let blend = Some(Blend::new(recipe, &telling)).filter(|blend| !blend.terms.is_empty());
            blend.unwrap_or_else(|| Blend::new(recipe, &[Signal::Vectors])).averaged()
        };
        Self {
            recommend: personal(RECOMMEND),
            next: personal(NEXT),
            similar: or_vectors(SIMILAR),
            search: or_vectors(SEARCH),
            neutral: Blend::default(),
        }
    }
}

impl Blend {
    fn new(recipe: Recipe, used: &[Signal]) -> Self {
        let terms = recipe.iter().filter(|(table, ..)| used.contains(&table.signal()));
        Self {
            terms: terms.map(|&(table, focus, weights)| Term { table, focus, weights: [weights; 2] }).collect(),
            ..Self::default()
        }
    }

    /// Scaled so that the weights sum to one; a lone cosine is then the score itself.
    fn averaged(mut self) -> Self {
        let total: f32 = self.terms.iter().flat_map(|term| term.weights[0]).sum();
        self.terms.iter_mut().flat_map(|term| term.weights.as_flattened_mut()).for_each(|weight| *weight /= total);
        self
    }

    pub fn offset(&self, standing: Standing) -> f32 {
        match standing {
            Standing::Idle => self.idle_offset,
            Standing::New => self.new_offset,
            _ => 0.0,
        }
    }

    /// The part of each item's score that no question changes. It is kept, so the catalogue must not change.
    pub fn bases(&self, catalogue: &Catalogue) -> &Arc<Vec<f32>> {
        self.bases.get().unwrap_or_else(|| {
            let weighs_priors = self.priors.as_flattened().iter().any(|&weight| weight != 0.0);
            let prior = |standing: Standing, profile: &Profile| weigh(&self.priors[standing.group()], profile.priors());
            let bases = catalogue.scores(|standing, profile| {
                self.offset(standing) + if weighs_priors { prior(standing, profile) } else { 0.0 }
            });
            self.bases.get_or_init(|| Arc::new(bases))
        })
    }

    /// A copy that has kept nothing of any catalogue.
    pub fn fresh(&self) -> Self {
        Self { bases: OnceLock::new(), ..self.clone() }
    }
}
