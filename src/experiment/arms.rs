//! The arms of an experiment with their shares, and the one that a user is in.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::ids::{Id, Key};
use crate::limits;

/// Each arm's name and share. They are sorted by name, since many languages keep no order in an object, and the shares
/// sum to one.
pub struct Arms(Vec<(String, f64)>);

impl Default for Arms {
    fn default() -> Self {
        Self(vec![("control".into(), 0.5), ("test".into(), 0.5)])
    }
}

impl Arms {
    /// Completes the sentence "the arms must be …".
    pub fn wanted() -> String {
        format!(
            "from 1 to {} different names, as in [\"control\", \"test\"], or their shares, as in {{\"control\": 9, \"test\": 1}}",
            limits::ARMS
        )
    }

    pub fn from_json(given: &Value) -> Option<Self> {
        let share = |value: &Value| value.as_f64().filter(|share| *share >= 0.0);
        let mut arms: Vec<(String, f64)> = match given {
            Value::Array(names) => names.iter().map(|each| Some((name(each)?, 1.0))).collect(),
            Value::Object(shares) => shares.iter().map(|(name, value)| Some((name.clone(), share(value)?))).collect(),
            _ => None,
        }?;
        arms.sort_by(|a, b| a.0.cmp(&b.0));
        let total: f64 = arms.iter().map(|arm| arm.1).sum();
        arms.iter_mut().for_each(|arm| arm.1 /= total);
        let are_named = arms.iter().all(|arm| !arm.0.is_empty()) && arms.is_sorted_by(|a, b| a.0 < b.0);
        (are_named && total.is_normal() && arms.len() <= limits::ARMS).then_some(Self(arms))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|arm| arm.0.as_str())
    }

    pub fn share(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|arm| arm.0 == name).map(|arm| arm.1)
    }

    /// Running experiments outlast releases, so this must never change. docs/experiments.md describes it.
    pub fn of(&self, experiment: Id, user: Id) -> &str {
        let spelled = |id: Id| match id.key() {
            Key::Integer(number) => number.to_string().into_bytes(),
            Key::Text(text) => text.into_owned(),
        };
        let digest = Sha256::digest([spelled(experiment), spelled(user)].join(&0));
        let bits = u64::from_be_bytes(bytemuck::pod_read_unaligned(&digest[..size_of::<u64>()]));
        let (mut left, mut chosen) = (bits as f64 / u64::MAX as f64, "");
        for (name, share) in self.0.iter().filter(|arm| arm.1 > 0.0) {
            if left >= 0.0 {
                chosen = name;
            }
            left -= share;
        }
        chosen
    }
}

/// An arm may be called by a number.
pub fn name(given: &Value) -> Option<String> {
    given.as_str().map(String::from).or(given.as_i64().map(|number| number.to_string()))
}
