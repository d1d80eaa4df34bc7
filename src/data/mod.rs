//! What a model learns from, held as compact integers.

pub mod activity;
pub mod corpus;
pub mod events;
pub mod ids;
pub mod stop_words;
pub mod tfidf;
pub mod tokens;
pub mod vocabulary;

use self::corpus::Corpus;
use self::events::Events;
use self::ids::Ids;
use crate::kernels::Matrix;

/// Everything that one training reads. Items and users are numbered from 0.
#[derive(Clone, Default)]
pub struct Dataset {
    pub items: Ids,
    /// The first this many items may be listed. The others occur only in events.
    pub listed: usize,
    pub users: Ids,
    /// Row `i` is the text of item `i`.
    pub corpus: Corpus,
    pub events: Events,
    /// For `imported`: row `i` is the vector of item `i`.
    pub imported: Matrix,
}
