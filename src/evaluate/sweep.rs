//! The options of `recsys_evaluate`: which measures to take, and of which combinations of training options.

use serde_json::Value;

use super::Measure;
use crate::error::{Result, excerpt, invalid};
use crate::limits;
use crate::options::reader::{OptionReader, wrong};
use crate::options::{Json, Options, RATING_OPTIONS, choice};

choice!(SplitBy { Time = "time", User = "per_user" });

/// The stored options that the given ones are laid over.
pub enum Start {
    DefaultModel,
    Model(String),
    Nothing,
}

impl Start {
    /// Takes the option `model` out of those given.
    pub fn take(given: &mut Json) -> Result<Self> {
        match given.shift_remove("model") {
            None => Ok(Self::DefaultModel),
            Some(Value::String(name)) => Ok(Self::Model(name)),
            Some(Value::Null) => Ok(Self::Nothing),
            Some(other) => Err(wrong("model", "a stored model's name, or null for none", &other)),
        }
    }
}

pub struct Sweep {
    pub start: Start,
    /// `None` for all that the data allows.
    pub measures: Option<Vec<Measure>>,
    pub split: Option<SplitBy>,
    /// In the log's unit.
    pub horizon: Option<f64>,
    /// The name of the price.
    pub value: Option<String>,
    sweep: Vec<(String, Vec<Value>)>,
    given: Json,
}

impl Sweep {
    pub fn new(mut given: Json) -> Result<Self> {
        let mut read = OptionReader::new(&given);
        let (measures, split) = (read.choices::<Measure>("measures")?, read.choice("split")?);
        let horizon = read.typed("horizon", "a length of time above 0, in the unit of the events' times", |value| {
            value.as_f64().filter(|length| *length > 0.0)
        })?;
        if horizon.is_some() && split == Some(SplitBy::User) {
            return Err(invalid!("the split \"per_user\" has no \"horizon\"; leave out one of the two"));
        }
        let value = read.price("value")?;
        if value.is_none() && measures.iter().flatten().any(|&measure| measure == Measure::Revenue) {
            return Err(invalid!(
                "the measure \"revenue\" needs a price; name that attribute, as in \"value\": \"price\""
            ));
        }
        given.retain(|name, _| !["measures", "split", "horizon", "value"].contains(&name.as_str()));
        let start = Start::take(&mut given)?;
        let sweep = given.shift_remove("sweep").filter(|value| !value.is_null()).map(sweep);
        Ok(Self {
            start,
            measures,
            split: split.or(horizon.map(|_| SplitBy::Time)),
            horizon,
            value,
            sweep: sweep.transpose()?.unwrap_or_default(),
            given,
        })
    }

    /// Every combination, checked before any is trained. The option that was swept last changes fastest.
    pub fn trials(&self, mut start: Json) -> Result<Vec<Options>> {
        start.extend(self.given.clone());
        // Every trial holds a copy of the options.
        let bytes = Value::from(start.clone()).to_string().len();
        let longest = |values: &Vec<Value>| values.iter().map(|value| value.to_string().len()).max().unwrap_or(0);
        let (count, bytes) = self.sweep.iter().fold((1_usize, bytes), |(count, bytes), (_, values)| {
            (count.saturating_mul(values.len()), bytes + longest(values))
        });
        if count > limits::SWEEP_COMBINATIONS || count * bytes > limits::SWEEP_BYTES {
            return Err(invalid!(
                "the sweep has {count} combinations of up to {bytes} bytes; the limit is {} combinations and {} bytes in all, so split it into several calls",
                limits::SWEEP_COMBINATIONS,
                limits::SWEEP_BYTES
            ));
        }
        let mut trials = vec![start];
        for (name, values) in &self.sweep {
            let with = |trial: &Json, value: &Value| {
                trial.clone().into_iter().chain([(name.clone(), value.clone())]).collect()
            };
            trials = trials.iter().flat_map(|trial| values.iter().map(move |value| with(trial, value))).collect();
        }
        trials.into_iter().map(Options::new).collect()
    }
}

fn sweep(value: Value) -> Result<Vec<(String, Vec<Value>)>> {
    let lists =
        value.as_object().ok_or_else(|| wrong("sweep", "an object such as {\"dimensions\": [20, 50]}", &value))?;
    let list = |(name, values): (&String, &Value)| match values {
        Value::Array(values) if !values.is_empty() => Ok((name.clone(), values.clone())),
        other => Err(wrong(&format!("sweep.{}", excerpt(name)), "a list of at least one value", other)),
    };
    lists.iter().map(list).collect()
}

/// The positions of the `trials`, in groups that differ only in how users are fitted.
pub fn sharing_a_training(trials: &[Options]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    // All trials of a sweep name the same options in the same order.
    let key = |at: usize| trials[at].given.iter().filter(|(name, _)| !RATING_OPTIONS.contains(&name.as_str()));
    for at in 0..trials.len() {
        match groups.iter_mut().find(|group| key(group[0]).eq(key(at))) {
            Some(group) => group.push(at),
            None => groups.push(vec![at]),
        }
    }
    groups
}
