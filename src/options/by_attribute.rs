//! The list options that are objects by attributes' names: `boost`, `most_per`, `interests` and `profile`.

use serde_json::Value;

use super::reader::{OptionReader, nested, wrong};
use crate::error::{Result, excerpt};

/// Names are in lower case.
pub type ByAttribute<T> = Vec<(String, T)>;

/// These bounds keep every score far inside float32.
const LARGEST_FACTOR: f64 = 1e9;
const HIGHEST_POWER: f64 = 10.0;

/// What an item's chance is multiplied by.
#[derive(Clone, Debug)]
pub enum Boost {
    /// One for each of these values that it has.
    Factors(Vec<(String, f32)>),
    /// This power of its quantity.
    Power(f32),
}

/// `each` is given an attribute's place in the options, and what stands there. A null says nothing.
pub(super) fn read<T>(
    read: &mut OptionReader,
    option: &'static str,
    example: &str,
    each: fn(&str, &Value) -> Result<T>,
) -> Result<ByAttribute<T>> {
    let wanted = format_args!("an object such as {example}");
    let given = read.typed(option, wanted, |value| nested(value)?.as_object().cloned())?;
    let entry = |(name, value): (String, Value)| {
        Ok((name.trim().to_lowercase(), each(&format!("{option}.{}", excerpt(&name)), &value)?))
    };
    given.into_iter().flatten().filter(|(_, value)| !value.is_null()).map(entry).collect()
}

pub(super) fn boost(path: &str, given: &Value) -> Result<Boost> {
    let factor = |(value, factor): (&String, &Value)| match factor.as_f64() {
        Some(factor) if (LARGEST_FACTOR.recip()..=LARGEST_FACTOR).contains(&factor) => {
            Ok((value.clone(), factor as f32))
        }
        _ => {
            let wanted = format!("a factor from {:e} to {LARGEST_FACTOR:e}, such as 2 or 0.5", LARGEST_FACTOR.recip());
            Err(wrong(&format!("{path}.{}", excerpt(value)), &wanted, factor))
        }
    };
    match (nested(given).as_deref(), given.as_f64()) {
        (Some(Value::Object(factors)), _) => factors.iter().map(factor).collect::<Result<_>>().map(Boost::Factors),
        (_, Some(power)) if power.abs() <= HIGHEST_POWER => Ok(Boost::Power(power as f32)),
        _ => {
            let wanted = format!("a factor for each value, or a power from -{HIGHEST_POWER} to {HIGHEST_POWER}");
            Err(wrong(path, &wanted, given))
        }
    }
}

pub(super) fn cap(path: &str, given: &Value) -> Result<usize> {
    let rows = given.as_f64().filter(|rows| *rows >= 1.0 && rows.fract() == 0.0);
    rows.map(|rows| rows as usize).ok_or_else(|| wrong(path, "a whole number of rows, at least 1", given))
}

pub(super) fn values(path: &str, given: &Value) -> Result<Vec<String>> {
    let spelling = |value: &Value| match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        // As SQLite stores it.
        Value::Bool(flag) => Ok(u8::from(*flag).to_string()),
        _ => Err(wrong(path, "a value or a list of values", given)),
    };
    match nested(given).as_deref() {
        Some(Value::Array(all)) => all.iter().filter(|value| !value.is_null()).map(spelling).collect(),
        _ => spelling(given).map(|only| vec![only]),
    }
}
