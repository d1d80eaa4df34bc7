//! What a model learns from, held as compact integers.

pub mod attributes;
pub mod corpus;
pub mod marks;
pub mod tfidf;
mod work;

use self::attributes::{Attributes, UserAttributes};
use self::corpus::Corpus;
use self::marks::Marks;
use crate::events::dialect;
use crate::events::rows::Events;
use crate::ids::{Id, Ids};
use crate::kernels::{Matrix, MatrixExt};
use crate::options::{Algorithm, Options};

/// Everything that one training reads. Items and users are numbered from 0.
#[derive(Clone, Default)]
pub struct Dataset {
    pub items: Ids,
    /// The first this many items may be listed. The others occur only in events.
    pub listed: usize,
    pub users: Ids,
    /// Row `i` is the text of item `i`.
    pub corpus: Corpus,
    pub attributes: Attributes,
    pub user_attributes: UserAttributes,
    pub events: Events,
    pub imported: Imported,
    pub embeddings: Imported,
    pub marks: Marks,
}

impl Dataset {
    /// Whether a table says which items there are, so that one can be known before it has any event.
    pub fn is_tabled(&self) -> bool {
        !self.corpus.fingerprints.is_empty() || !self.imported.fingerprints.is_empty()
    }

    /// The `users`, and after them those who have only attributes; and the number of each who has attributes.
    pub fn all_users(&self) -> (Ids, Vec<u32>) {
        let mut all = self.users.clone();
        let numbers = self.user_attributes.users.iter().map(|(_, id)| all.number(id)).collect();
        (all, numbers)
    }

    /// Those of the options, unless they leave it open and the data is a large catalogue of bare titles. The vectors
    /// are most of such a model, and a few words and no events cannot fill so many dimensions.
    pub fn dimensions(&self, options: &Options) -> usize {
        const FEW: usize = 32;
        let is_open = options.algorithm == Algorithm::Hdv
            && options.given.get("dimensions").is_none_or(|given| !given.is_number());
        let is_bare = self.corpus.texts.values().len() < FEW * self.items.len() && self.events.is_empty();
        if is_open && is_bare && !self.is_small() { FEW } else { options.dimensions }
    }

    /// Whether one thread trains on it in seconds. With one thread, the same data always gives the same model.
    pub fn is_small(&self) -> bool {
        const TOKENS: usize = 1_000_000;
        const EVENTS: usize = 20_000;
        self.corpus.texts.values().len() <= TOKENS
            && self.items.len() <= EVENTS
            && self.events.times().nth(EVENTS).is_none()
    }
}

/// The part of the inputs that was there at one moment.
pub struct Past {
    /// In the log's unit.
    pub until: f64,
    pub items: Ids,
    /// When each item was published or first met; minus infinity if that is not known.
    pub arrivals: Vec<f64>,
}

impl Past {
    pub fn holds(&self, item: Option<Id>, at: Option<f64>) -> bool {
        let arrival = item.and_then(|item| self.items.find(item)).map(|item| self.arrivals[item as usize]);
        arrival.into_iter().chain(at).all(|at| dialect::in_unit(at, dialect::unit_of(self.until)) <= self.until)
    }
}

/// Vectors from another model. Row `i` is that of item `i`.
#[derive(Clone, Default)]
pub struct Imported {
    pub vectors: Matrix,
    /// 0 for an item that has none.
    pub fingerprints: Vec<u64>,
}

impl Imported {
    /// Changes when the vector does, and is never 0.
    pub fn fingerprint(vector: &[f32]) -> u64 {
        xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(vector)).max(1)
    }

    /// False if the item had a vector already.
    pub fn insert(&mut self, item: u32, vector: &[f32]) -> bool {
        let rows = self.fingerprints.len().max(item as usize + 1);
        self.vectors.grow_to(rows);
        self.fingerprints.resize(rows, 0);
        self.vectors.row_slice_mut(item as usize).copy_from_slice(vector);
        std::mem::replace(&mut self.fingerprints[item as usize], Self::fingerprint(vector)) == 0
    }
}
