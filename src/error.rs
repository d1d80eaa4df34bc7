//! The one error type. `functions` puts `recsys:` before each message.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The caller can put this right; the message names the cause and says how.
    #[error("{0}")]
    Invalid(String),
    #[error("a stored model is damaged: {0}; train it again, or restore a backup")]
    Damaged(String),
    /// Holds the model's name.
    #[error("the model \"{0}\" was changed or rolled back while this statement used it; run the statement again")]
    Overtaken(String),
    #[error("interrupted")]
    Interrupted,
    /// SQLite refused, with this extended result code.
    #[error("{message}")]
    Database { code: i32, message: String },
}

/// Builds an [`Error::Invalid`], as `format!` builds a string.
macro_rules! invalid {
    ($($message:tt)*) => { $crate::error::Error::Invalid(format!($($message)*)) };
}
pub(crate) use invalid;

/// A sound model gives only finite scores, so any other is damage that its checksums have missed.
pub fn require_finite<T: Into<f64>>(scores: impl IntoIterator<Item = T>) -> Result<()> {
    let are_finite = scores.into_iter().all(|score| score.into().is_finite());
    if are_finite { Ok(()) } else { Err(Error::Damaged("a score is not a number".into())) }
}

/// The start of a user's value, short enough for a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    let start: String = text.chars().take(LONGEST).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    if text.chars().nth(LONGEST).is_some() { start + "…" } else { start }
}

/// What to tell someone who wrote `wrong`: the name that they probably meant, or else all of them.
pub fn suggest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let wrong = excerpt(wrong).to_lowercase();
    let likeness = |name: &&str| strsim::normalized_damerau_levenshtein(&wrong, &name.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(name) if likeness(name) >= 0.6 => format!("did you mean \"{name}\"?"),
        Some(_) => format!("choose from {}", known.join(", ")),
        None => "there are none".into(),
    }
}
