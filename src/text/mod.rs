//! Text into words, and the choice of the words that a model knows.

pub mod analyzer;
pub mod bits;
pub mod folding;
mod html;
pub mod markup;
mod page_builders;
pub mod quantities;
pub mod record;
pub mod stop_words;
pub mod synonyms;
pub mod tokens;
pub mod units;
pub mod vocabulary;
