//! From JSON, kept as it was written so that no number is rounded, to the text of a cell.

use std::fmt;

use anyhow::{Result, bail};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::columns::folded;
use crate::import::kind::Holds;
use crate::import::markup;
use crate::output::plain;

/// The key under which WordPress gives a text, as HTML.
const RENDERED: &str = "rendered";

/// An object's keys and values, in their order.
pub type Entries = Vec<(String, Box<RawValue>)>;

/// No entries if the value is not an object.
pub fn entries(value: &RawValue) -> Result<Entries> {
    struct InOrder;
    impl<'de> Visitor<'de> for InOrder {
        type Value = Entries;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    Ok(if value.get().starts_with('{') { value.deserialize_map(InOrder)? } else { Vec::new() })
}

pub fn elements(value: &RawValue) -> Option<Vec<Box<RawValue>>> {
    value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok())?
}

pub fn is_list_of_objects(value: &RawValue) -> bool {
    value.get().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'))
}

fn entry<'a>(entries: &'a Entries, key: &str) -> Option<&'a RawValue> {
    let respelled = || entries.iter().find(|(own, _)| folded(own) == folded(key));
    entries.iter().find(|(own, _)| own == key).or_else(respelled).map(|(_, value)| &**value)
}

/// What a path such as `author.name` leads to. In an array, a number picks an element, and a key looks into each.
pub fn follow(object: &Entries, path: &str) -> Option<Box<RawValue>> {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    descend(entry(object, key)?, rest)
}

fn descend(value: &RawValue, path: &str) -> Option<Box<RawValue>> {
    if path.is_empty() {
        return Some(value.to_owned());
    }
    let Some(elements) = elements(value) else { return follow(&entries(value).ok()?, path) };
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    if let Ok(index) = key.parse::<usize>() {
        return descend(elements.get(index)?, rest);
    }
    let found: Vec<_> = elements.iter().filter_map(|element| descend(element, path)).collect();
    serde_json::value::to_raw_value(&found).ok().filter(|_| !found.is_empty())
}

/// The value of the column `name` as text. An object stands for the one part of it that suits the field.
pub fn cell(value: &RawValue, name: &str, holds: Holds) -> Result<String> {
    let text = cell_within(value, name, holds, 8)?;
    Ok(if name.rsplit_once('.').is_some_and(|(_, key)| key == RENDERED) { markup::text_of(&text) } else { text })
}

fn cell_within(value: &RawValue, name: &str, holds: Holds, depth: usize) -> Result<String> {
    let written = value.get();
    if !written.starts_with(['[', '{']) {
        let is_decimal = !written.contains(['"', 'e', 'E']) && written != "null";
        return Ok(if is_decimal { written.into() } else { plain(&serde_json::from_str(written)?) });
    }
    let Some(depth) = depth.checked_sub(1) else { bail!("{name:?} is nested too deeply; name a part with --column") };
    if let Some(elements) = elements(value) {
        if elements.len() > 1 && matches!(holds, Holds::Id | Holds::Actor) {
            bail!("{name:?} holds a list where one id is needed; pick one, as in --column FIELD={name}.0");
        }
        let parts: Result<Vec<_>> = elements.iter().map(|element| cell_within(element, name, holds, depth)).collect();
        return Ok(parts?.join("|"));
    }
    let object = entries(value)?;
    if let Some(html) = entry(&object, RENDERED) {
        return Ok(markup::text_of(&cell_within(html, name, holds, depth)?));
    }
    let suited = match holds {
        Holds::Id | Holds::Actor => "id",
        Holds::Text | Holds::Labels | Holds::Value => "name title label text value",
        Holds::Number | Holds::Amount | Holds::Time => "value",
    };
    // MongoDB wraps ids, dates and numbers, as in `{"$oid": "..."}`.
    let wrapped = object.first().filter(|(key, _)| key.starts_with('$')).map(|(_, value)| &**value);
    match (suited.split(' ').find_map(|key| entry(&object, key)).or(wrapped), object.first()) {
        (Some(part), _) => cell_within(part, name, holds, depth),
        (None, Some((key, _))) if holds != Holds::Value => {
            bail!("{name:?} holds an object; name a part of it, as in --column FIELD={name}.{key}")
        }
        (None, _) => Ok(String::new()),
    }
}
