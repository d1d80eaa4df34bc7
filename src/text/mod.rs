//! Text into words, and the choice of the words that a model knows.

pub mod analyzer;
pub mod bits;
pub mod folding;
mod html;
pub mod markup;
pub mod record;
pub mod stop_words;
pub mod tokens;
pub mod vocabulary;
