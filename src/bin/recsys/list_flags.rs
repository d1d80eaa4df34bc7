//! The list options as flags. The doc comments are the help text.

use anyhow::{Context, Result};
use clap::Args;
use serde_json::{Map, Value};

use crate::import::pair;

/// A list refuses those that it does not take.
#[derive(Args)]
pub struct ListFlags {
    /// Let what the user has had compete; =only for that alone, or =view,cart for the kinds that hide nothing
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    repeats: Option<String>,
    /// Whose list this is, for next, similar, search, together and trending
    #[arg(long = "user", value_name = "ID", allow_negative_numbers = true)]
    for_user: Option<String>,
    /// Rank this item, or for an audience this user, and no others; may be repeated
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    among: Vec<String>,
    /// Leave this one out; may be repeated
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    except: Vec<String>,
    /// Leave this item out, and steer away from it; may be repeated
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    unlike: Vec<String>,
    /// Multiply a value's chance, as in brand:Alder=2, or go by a power of a quantity, as in price=1; may be repeated
    #[arg(long, value_name = "ATTRIBUTE[:VALUE]=NUMBER", value_parser = numbered)]
    boost: Vec<(String, Value)>,
    /// The most rows for one value of an attribute, as in category=2; may be repeated
    #[arg(long, value_name = "ATTRIBUTE=ROWS", value_parser = numbered)]
    most_per: Vec<(String, Value)>,
    /// What the visitor says they like, as in category=coffee; may be repeated
    #[arg(long, value_name = "ATTRIBUTE=VALUE", value_parser = pair)]
    interests: Vec<(String, String)>,
    /// What is known of the visitor, as in country=DE; may be repeated
    #[arg(long, value_name = "ATTRIBUTE=VALUE", value_parser = pair)]
    profile: Vec<(String, String)>,
    /// From 0 to 1: how far to pass over items that are like those above them
    #[arg(long, value_name = "SHARE")]
    diversity: Option<f64>,
    /// From 0 to 1: how far to discount what everyone takes anyway
    #[arg(long, value_name = "SHARE")]
    novelty: Option<f64>,
    /// From 0 to 1: how far to try items that have seldom been shown
    #[arg(long, value_name = "SHARE")]
    explore: Option<f64>,
    /// Fix the draws of --explore
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Also read what the user has done since the last update
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    live: Option<bool>,
    /// For similar: be quick on a large catalogue, and perhaps miss an item
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    approximate: Option<bool>,
    /// For search: complete no word and correct no spelling
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    exact: Option<bool>,
    /// For search: list only the items that hold every word
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    every_word: Option<bool>,
    /// For search: the words' vector from the model that made the embeddings, as in [0.1,-0.3]
    #[arg(long, value_name = "JSON", value_parser = numbers)]
    vector: Option<Value>,
}

impl ListFlags {
    pub fn is_empty(&self) -> bool {
        self.options() == "{}"
    }

    /// As SQL takes them.
    pub fn options(&self) -> String {
        let repeats = |which: &str| match which {
            "true" | "false" => Value::Bool(which == "true"),
            "only" => which.into(),
            kinds => kinds.split(',').collect(),
        };
        let ids = |ids: &[String]| (!ids.is_empty()).then(|| ids.into());
        let object = |entries: Map<String, Value>| (!entries.is_empty()).then(|| entries.into());
        let all = [
            ("repeats", self.repeats.as_deref().map(repeats)),
            ("user", self.for_user.as_deref().map(Value::from)),
            ("among", ids(&self.among)),
            ("except", ids(&self.except)),
            ("unlike", ids(&self.unlike)),
            ("boost", object(boosts(&self.boost))),
            ("most_per", object(self.most_per.iter().cloned().collect())),
            ("interests", object(values_by_name(&self.interests))),
            ("profile", object(values_by_name(&self.profile))),
            ("diversity", self.diversity.map(Value::from)),
            ("novelty", self.novelty.map(Value::from)),
            ("explore", self.explore.map(Value::from)),
            ("seed", self.seed.map(Value::from)),
            ("live", self.live.map(Value::from)),
            ("approximate", self.approximate.map(Value::from)),
            ("exact", self.exact.map(Value::from)),
            ("every_word", self.every_word.map(Value::from)),
            ("vector", self.vector.clone()),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect::<Value>().to_string()
    }
}

fn boosts(given: &[(String, Value)]) -> Map<String, Value> {
    let mut all = Map::new();
    for (subject, number) in given {
        let Some((name, value)) = subject.split_once(':') else {
            all.insert(subject.clone(), number.clone());
            continue;
        };
        let mut factors = all.get(name).and_then(Value::as_object).cloned().unwrap_or_default();
        factors.insert(value.into(), number.clone());
        all.insert(name.into(), factors.into());
    }
    all
}

/// A name that comes once has its value, and one that comes more often an array.
fn values_by_name(pairs: &[(String, String)]) -> Map<String, Value> {
    let values = |name: &String| {
        let own: Vec<&str> = pairs.iter().filter(|pair| pair.0 == *name).map(|pair| pair.1.as_str()).collect();
        if let [only] = own[..] { only.into() } else { own.into() }
    };
    pairs.iter().map(|(name, _)| (name.clone(), values(name))).collect()
}

fn numbered(text: &str) -> Result<(String, Value)> {
    let (subject, number) = text.rsplit_once('=').context("write a name, then =, then a number")?;
    let number: serde_json::Number = number.trim().parse().ok().context("what follows = must be a number")?;
    Ok((subject.trim().into(), number.into()))
}

fn numbers(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str::<Vec<f64>>(text).map(Value::from)
}
