//! Typed access to a JSON object of options, with errors that say what would have been right.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::RangeInclusive;

use serde_json::Value;

use super::{Choice, Json};
use crate::error::{Error, Result, excerpt, invalid, suggest};
use crate::text::stop_words::{self, StopWords};

pub struct OptionReader<'a> {
    given: &'a Json,
    known: Vec<&'static str>,
}

pub fn wrong(name: &str, wanted: &str, value: &Value) -> Error {
    invalid!("the option \"{name}\" must be {wanted}, not {}", excerpt(&value.to_string()))
}

impl<'a> OptionReader<'a> {
    pub fn new(given: &'a Json) -> Self {
        Self { given, known: Vec::new() }
    }

    pub fn raw(&mut self, name: &'static str) -> Option<&'a Value> {
        self.known.push(name);
        self.given.get(name)
    }

    /// The value, unless it asks for the default.
    fn chosen(&mut self, name: &'static str) -> Option<&'a Value> {
        self.raw(name).filter(|value| !value.is_null() && *value != "auto")
    }

    pub fn typed<T>(
        &mut self,
        name: &'static str,
        wanted: impl Display,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        self.chosen(name).map(|value| read(value).ok_or_else(|| wrong(name, &wanted.to_string(), value))).transpose()
    }

    pub fn whole(&mut self, name: &'static str, range: RangeInclusive<usize>) -> Result<Option<usize>> {
        self.typed(name, format_args!("a whole number from {} to {}", range.start(), range.end()), |value| {
            let number = value.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0)?;
            Some(value.as_u64().map_or(number as usize, |exact| exact as usize)).filter(|whole| range.contains(whole))
        })
    }

    pub fn number(&mut self, name: &'static str, range: RangeInclusive<f64>) -> Result<Option<f32>> {
        self.typed(name, format_args!("a number from {} to {}", range.start(), range.end()), |value| {
            value.as_f64().filter(|number| range.contains(number)).map(|number| number as f32)
        })
    }

    pub fn flag(&mut self, name: &'static str) -> Result<Option<bool>> {
        self.typed(name, "true or false", flag)
    }

    pub fn choice<T: Choice>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.chosen(name).map(|value| choose(name, value)).transpose()
    }

    pub fn choices<T: Choice>(&mut self, name: &'static str) -> Result<Option<Vec<T>>> {
        let Some(value) = self.chosen(name).filter(|value| *value != "all") else { return Ok(None) };
        let list = value.as_array().filter(|list| !list.is_empty());
        let list = list.ok_or_else(|| wrong(name, "a list of at least one name", value))?;
        let chosen: Vec<T> = list.iter().map(|value| choose(name, value)).collect::<Result<_>>()?;
        Ok(Some(T::ALL.iter().copied().filter(|each| chosen.contains(each)).collect()))
    }

    /// In lower case; `None` for all.
    pub fn names(&mut self, name: &'static str) -> Result<Option<Vec<String>>> {
        let names = |value: &Value| {
            let names = strings(value).filter(|names| !names.is_empty());
            let names = names.ok_or_else(|| wrong(name, "a list of at least one name", value))?;
            Ok(names.iter().map(|name| name.trim().to_lowercase()).collect())
        };
        self.chosen(name).filter(|value| *value != "all").map(names).transpose()
    }

    /// The name of an attribute, in lower case.
    pub fn price(&mut self, name: &'static str) -> Result<Option<String>> {
        self.typed(name, "the name of a price, such as \"price\"", |value| Some(value.as_str()?.trim().to_lowercase()))
    }

    pub fn stop_words(&mut self, name: &'static str) -> Result<StopWords> {
        let Some(value) = self.chosen(name) else { return Ok(StopWords::Auto) };
        let wrong = || wrong(name, "a language's name, {\"languages\": […]} or a list of words", value);
        let languages = match value {
            Value::String(language) => vec![language.clone()],
            Value::Object(only) if only.len() == 1 => only.get("languages").and_then(strings).ok_or_else(wrong)?,
            _ => return strings(value).map(StopWords::List).ok_or_else(wrong),
        };
        languages.iter().map(|written| stop_words::language(written)).collect::<Result<_>>().map(StopWords::Languages)
    }

    pub fn refuse_the_rest(self) -> Result<()> {
        match self.given.keys().find(|name| !self.known.contains(&name.as_str())) {
            Some(name) => Err(invalid!("unknown option \"{}\"; {}", excerpt(name), suggest(name, self.known))),
            None => Ok(()),
        }
    }
}

/// SQLite has no booleans: `json_object('biases', false)` writes 0.
pub(super) fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or(value.as_u64().filter(|number| *number <= 1).map(|number| number == 1))
}

/// An array or an object that comes out of a subquery has become text.
pub(super) fn nested(value: &Value) -> Option<Cow<'_, Value>> {
    value.as_str().map_or(Some(Cow::Borrowed(value)), |text| text.parse().ok().map(Cow::Owned))
}

pub fn strings(value: &Value) -> Option<Vec<String>> {
    value.as_array()?.iter().map(|each| each.as_str().map(String::from)).collect()
}

fn choose<T: Choice>(name: &str, value: &Value) -> Result<T> {
    let written = value.as_str().map_or_else(|| value.to_string(), String::from);
    T::ALL.iter().copied().find(|each| each.name().eq_ignore_ascii_case(&written)).ok_or_else(|| {
        let help = suggest(&written, T::ALL.iter().map(|each| each.name()));
        invalid!("the option \"{name}\" cannot be \"{}\"; {help}", excerpt(&written))
    })
}
