//! The YAML, TOML or JSON at the top of a page, or in a site's configuration.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use super::files;
use crate::import::lines::extension;
use crate::import::markup::filled;
use crate::import::options::Flags;
use crate::import::values::is_digits;

/// A table with its keys in lower case. A key such as `params.author` reaches into the tables inside it.
#[derive(Clone, Default)]
pub struct Settings(Value);

impl Settings {
    pub fn new(table: Value) -> Self {
        let Value::Object(table) = table else { return Self(table) };
        Self(table.into_iter().map(|(key, value)| (key.to_lowercase(), Self::new(value).0)).collect())
    }

    pub fn get(&self, key: &str) -> &Value {
        key.split('.').fold(&self.0, |table, key| &table[key])
    }

    /// A key's value, the values of its list, or the keys of its table.
    pub fn values(&self, key: &str) -> Vec<String> {
        texts(self.get(key))
    }

    /// The value of a key that is no table.
    pub fn first(&self, key: &str) -> Option<String> {
        self.values(key).into_iter().next().filter(|_| !self.get(key).is_object())
    }

    /// The table under a key, or the tables of its list.
    pub fn tables(&self, key: &str) -> Vec<Self> {
        let value = self.get(key);
        let listed = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        listed.iter().filter(|table| table.is_object()).cloned().map(Self::new).collect()
    }

    /// Whether the key is there, even without a value.
    pub fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some()
    }

    /// Adds the keys that only `defaults` has.
    pub fn inherit(&mut self, defaults: &Self) {
        fill(&mut self.0, &defaults.0);
    }

    pub fn is(&self, key: &str, truth: bool) -> bool {
        let words = if truth { ["true", "yes"] } else { ["false", "no"] };
        self.first(key).is_some_and(|value| words.contains(&value.to_lowercase().as_str()))
    }
}

fn fill(own: &mut Value, defaults: &Value) {
    match (own, defaults) {
        (own @ Value::Null, _) => *own = defaults.clone(),
        (Value::Object(own), Value::Object(defaults)) => {
            for (key, value) in defaults {
                fill(own.entry(key).or_insert(Value::Null), value);
            }
        }
        _ => {}
    }
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => Vec::from_iter(filled(text)),
        Value::Array(values) => values.iter().flat_map(texts).collect(),
        // An author or a tag may be a table with a name.
        Value::Object(table) => match ["name", "label", "key"].iter().find_map(|key| table.get(*key)) {
            Some(name) => texts(name),
            None => table.keys().cloned().collect(),
        },
        other => vec![other.to_string()],
    }
}

/// A page's front matter, if it has any, and the rest of it.
pub fn split(source: &str) -> Result<(Option<Settings>, String)> {
    let lines: Vec<&str> = source.lines().collect();
    let start = lines.iter().take_while(|line| line.trim().is_empty()).count();
    let opening = lines.get(start).map_or("", |line| line.trim());
    let closings: &[&str] = match opening {
        "---" | "---yaml" => &["---", "..."],
        "---json" | "---toml" | "---js" => &["---"],
        "+++" => &["+++"],
        _ => {
            return Ok(leading_json(source).map_or((None, source.into()), |(matter, body)| (Some(matter), body.into())));
        }
    };
    // Indented, three dots are a line of some text.
    let closes = |line: &str| closings.contains(&line.trim()) && (line.trim() != "..." || line.starts_with('.'));
    let end = (start + 1..lines.len()).find(|&line| closes(lines[line]));
    let end = end.with_context(|| format!("line {}: the front matter has no closing {}", start + 1, closings[0]))?;
    // Empty lines in place of the fence keep the parsers' line numbers true.
    let matter = "\n".repeat(start + 1) + &lines[start + 1..end].join("\n");
    let table = match opening {
        "+++" | "---toml" => toml(&matter, "the front matter")?,
        // Eleventy runs this as a program. Where it is just an object, that is YAML too.
        "---js" => yaml(&matter, "the front matter").unwrap_or_default(),
        _ => yaml(&matter, "the front matter")?,
    };
    Ok((Some(Settings::new(table)), lines[end + 1..].join("\n")))
}

/// Hugo takes a JSON object at the top of a page as its front matter.
fn leading_json(source: &str) -> Option<(Settings, &str)> {
    let mut values = serde_json::Deserializer::from_str(source).into_iter::<serde_json::Map<String, Value>>();
    let matter = Settings::new(values.next()?.ok()?.into());
    matter.first("title").or(matter.first("date"))?;
    Some((matter, &source[values.byte_offset()..]))
}

/// The front matter of a page that others inherit from.
pub fn of_page(path: &Path, flags: &Flags) -> Result<Settings> {
    let parts = files::text(path, flags).and_then(|source| split(&source));
    Ok(parts.with_context(|| path.display().to_string())?.0.unwrap_or_default())
}

/// A file of configuration or data. One that cannot be read is an error, since it may be what hides a page.
pub fn data_file(path: &Path, flags: &Flags) -> Result<Value> {
    let table = files::text(path, flags).and_then(|source| match extension(path).as_str() {
        "toml" => toml(&source, "this"),
        "json" => serde_json::from_str(&source).context("this is not JSON"),
        _ => yaml(&source, "this"),
    });
    table.with_context(|| path.display().to_string())
}

fn yaml(source: &str, what: &str) -> Result<Value> {
    fn converted(value: &Yaml) -> Value {
        match value {
            Yaml::String(text) | Yaml::Real(text) => text.as_str().into(),
            Yaml::Integer(number) => (*number).into(),
            Yaml::Boolean(truth) => (*truth).into(),
            Yaml::Array(values) => values.iter().map(converted).collect(),
            Yaml::Hash(table) => {
                table.iter().map(|(key, value)| (texts(&converted(key)).concat(), converted(value))).collect()
            }
            _ => Value::Null,
        }
    }
    let documents = YamlLoader::load_from_str(source)
        .map_err(|error| anyhow!("line {}: {what} is not YAML: {}", error.marker().line(), error.info()))?;
    let mut table = documents.first().map(converted).unwrap_or_default();
    // YAML reads `id: 007` as the number 7, which is another id.
    for (key, value) in table.as_object_mut().into_iter().flatten() {
        let written = source.lines().find_map(|line| line.strip_prefix(key.as_str())?.strip_prefix(':')).map(str::trim);
        if let Some(digits) = written.filter(|written| is_digits(written)) {
            *value = digits.into();
        }
    }
    Ok(table)
}

fn toml(source: &str, what: &str) -> Result<Value> {
    fn converted(value: toml::Value) -> Value {
        match value {
            toml::Value::String(text) => text.into(),
            toml::Value::Integer(number) => number.into(),
            toml::Value::Boolean(truth) => truth.into(),
            toml::Value::Datetime(time) => time.to_string().into(),
            toml::Value::Array(values) => values.into_iter().map(converted).collect(),
            toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, converted(value))).collect(),
            toml::Value::Float(_) => Value::Null,
        }
    }
    let table: toml::Table = source.parse().map_err(|error: toml::de::Error| {
        let line =
            source.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("line {line}: {what} is not TOML: {}", error.message())
    })?;
    Ok(converted(toml::Value::Table(table)))
}
