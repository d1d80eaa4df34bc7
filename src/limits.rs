//! The largest inputs that are taken. Each is far above real use, and stated in docs/guarantees.md.

/// Bytes in one document, or in one text given to a function.
pub const TEXT_BYTES: usize = 64 << 20;
/// Bytes in an id, a label or a model's name.
pub const ID_BYTES: usize = 4096;
/// Bytes of JSON in the options.
pub const OPTIONS_BYTES: usize = 1 << 20;
/// Items in the history given to `recsys_next`, or in the basket given to `recsys_together`.
pub const HISTORY_ITEMS: usize = 10_000;
/// Bytes of JSON in that history.
pub const HISTORY_BYTES: usize = 4 << 20;
/// Bytes in the argument of `recsys_related_words`.
pub const WORD_QUERY_BYTES: usize = 64 << 10;
/// Distinct kinds of event, and distinct names of attributes.
pub const KINDS: usize = 1000;
pub const ATTRIBUTE_NAMES: usize = 10_000;
/// Arms in one experiment.
pub const ARMS: usize = 100;
pub const DIMENSIONS: usize = 4096;
/// The size of a rating. Sums of squares must stay far inside float32.
pub const RATING: f64 = 1e12;
/// Distinct labels, each of which gets an SVM of its own.
pub const LABELS: usize = 10_000;
/// Combinations in one `sweep` of `recsys_evaluate`, and the bytes of all their options together.
pub const SWEEP_COMBINATIONS: usize = 1000;
pub const SWEEP_BYTES: usize = 4 << 20;
