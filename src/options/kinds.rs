//! The option `kinds`: a weight or a role for each kind of event that it names.

use serde_json::Value;

use super::reader::OptionReader;
use super::{Choice, choice};
use crate::error::Result;

choice!(#[derive(Default)] Role {
    Shown = "shown",
    Seen = "seen",
    #[default]
    Interest = "interest",
    Against = "against",
    Undo = "undo",
    Dislike = "dislike",
});

impl Role {
    pub fn is_negative(self) -> bool {
        matches!(self, Self::Against | Self::Undo | Self::Dislike)
    }
}

#[derive(Clone, Debug)]
pub enum Given {
    Weight(f32),
    Role(Role),
    /// The name of the kind that it takes back.
    Undoes(String),
}

/// Names are put in lower case.
pub(super) fn read(read: &mut OptionReader) -> Result<Vec<(String, Given)>> {
    let plain = |name: &str| name.trim().to_lowercase();
    let given = |value: &Value| match value {
        Value::String(role) => Role::ALL.iter().find(|each| each.name() == plain(role)).copied().map(Given::Role),
        Value::Object(only) if only.len() == 1 => only.get("undoes")?.as_str().map(plain).map(Given::Undoes),
        _ => value.as_f64().filter(|weight| weight.abs() <= 1e9).map(|weight| Given::Weight(weight as f32)),
    };
    let all =
        |value: &Value| value.as_object()?.iter().map(|(name, value)| Some((plain(name), given(value)?))).collect();
    let wanted = "an object of numbers, roles (shown, seen, interest, against, undo or dislike) or {\"undoes\": kind}, \
                  such as {\"purchase\": 5, \"teaser\": \"shown\"}";
    Ok(read.typed("kinds", wanted, all)?.unwrap_or_default())
}
