//! The YAML or TOML at the top of a page.

use anyhow::{Context, Result, anyhow};
use yaml_rust2::{Yaml, YamlLoader};

use super::markup::{Page, comma_separated, filled};

/// Reads a page with `body`, and lets its YAML or TOML front matter, if any, have the last word.
pub fn read(source: &str, body: fn(&str) -> Page) -> Result<Page> {
    let lines: Vec<&str> = source.lines().collect();
    let start = lines.iter().take_while(|line| line.trim().is_empty()).count();
    let Some(fence @ ("---" | "+++")) = lines.get(start).map(|line| line.trim()) else { return Ok(body(source)) };
    let end = (start + 1..lines.len()).find(|&line| lines[line].trim() == fence);
    let end = end.with_context(|| format!("line {}: the front matter has no closing {fence}", start + 1))?;
    // Empty lines in place of the fence keep the parsers' line numbers true.
    let matter = "\n".repeat(start + 1) + &lines[start + 1..end].join("\n");

    let mut page = body(&lines[end + 1..].join("\n"));
    let mut slug = None;
    for (key, values) in if fence == "---" { yaml(&matter)? } else { toml(&matter)? } {
        let first = values.first().and_then(|value| filled(value));
        match (key.to_lowercase().as_str(), first.as_deref()) {
            ("id", _) => page.id = first,
            ("slug", _) => slug = first,
            ("title", Some(title)) => {
                if let Some(heading) = page.title.replace(title.into()).filter(|heading| heading != title) {
                    page.text = format!("{heading} {}", page.text);
                }
            }
            ("tags" | "tag" | "categories" | "category", _) => {
                page.labels.extend(values.iter().flat_map(|value| comma_separated(value)))
            }
            ("draft", Some("true" | "yes")) | ("published", Some("false" | "no")) => page.draft = true,
            _ => {}
        }
    }
    Ok(Page { id: page.id.or(slug), ..page })
}

/// Each key with its value, or with the values of its list.
type Entries = Vec<(String, Vec<String>)>;

fn yaml(source: &str) -> Result<Entries> {
    fn texts(value: &Yaml) -> Vec<String> {
        match value {
            Yaml::String(text) | Yaml::Real(text) => vec![text.clone()],
            Yaml::Integer(number) => vec![number.to_string()],
            Yaml::Boolean(truth) => vec![truth.to_string()],
            Yaml::Array(values) => values.iter().flat_map(texts).collect(),
            _ => Vec::new(),
        }
    }
    let documents = YamlLoader::load_from_str(source)
        .map_err(|error| anyhow!("line {}: the front matter is not YAML: {}", error.marker().line(), error.info()))?;
    let entries = documents.iter().filter_map(Yaml::as_hash).flatten();
    let mut entries: Entries = entries.map(|(key, value)| (texts(key).concat(), texts(value))).collect();
    // YAML reads `id: 007` as the number 7, which is another id.
    for (key, values) in &mut entries {
        let written = source.lines().find_map(|line| line.strip_prefix(key.as_str())?.strip_prefix(':')).map(str::trim);
        if let Some(digits) = written.filter(|written| super::values::is_digits(written)) {
            *values = vec![digits.into()];
        }
    }
    Ok(entries)
}

fn toml(source: &str) -> Result<Entries> {
    fn texts(value: &toml::Value) -> Vec<String> {
        match value {
            toml::Value::String(text) => vec![text.clone()],
            toml::Value::Integer(number) => vec![number.to_string()],
            toml::Value::Boolean(truth) => vec![truth.to_string()],
            toml::Value::Array(values) => values.iter().flat_map(texts).collect(),
            _ => Vec::new(),
        }
    }
    let table: toml::Table = source.parse().map_err(|error: toml::de::Error| {
        let line =
            source.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("line {line}: the front matter is not TOML: {}", error.message())
    })?;
    // Zola keeps its tags in a table of their own.
    let taxonomies = table.get("taxonomies").and_then(toml::Value::as_table).into_iter().flatten();
    Ok(table.iter().chain(taxonomies).map(|(key, value)| (key.clone(), texts(value))).collect())
}
