//! The plain values in a configuration that is JavaScript or TypeScript. Nothing is run, so what is computed is null.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use serde_json::Value;

use crate::import::site::front_matter::Settings;

/// How far values are followed into each other, which also ends a constant that names itself.
const DEEPEST: usize = 8;

/// A comment, or in the group a string, a name or one other character. An escaped character is dropped, since it
/// belongs to a regular expression, where it must not start a comment.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let strings = r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"#;
    Regex::new(&format!(r"//.*|(?s:/\*.*?\*/)|\\.|({strings}|[\w$]+|\S)")).expect("the pattern is valid")
});

#[derive(Default)]
pub struct Script(Vec<String>);

impl Script {
    pub fn read(path: &Path) -> Result<Self> {
        let source = fs::read(path).with_context(|| path.display().to_string())?;
        let source = String::from_utf8_lossy(&source);
        Ok(Self(TOKEN.captures_iter(&source).filter_map(|token| Some(token.get(1)?.as_str().into())).collect()))
    }

    /// The value after each place where these tokens stand in a row, as `["dir", ":"]` do in `dir: {…}`.
    pub fn values_after(&self, lead: &[&str]) -> Vec<Value> {
        self.after(lead).map(|rest| self.value(rest, 0)).collect()
    }

    /// The same, as one table in which the first place wins.
    pub fn table_after(&self, leads: &[&[&str]]) -> Settings {
        let mut table = Settings::default();
        for value in leads.iter().flat_map(|lead| self.values_after(lead)).filter(Value::is_object) {
            table.inherit(&Settings::new(value));
        }
        table
    }

    /// The same, as the strings among those values and in their lists.
    pub fn strings_after(&self, lead: &[&str]) -> Vec<String> {
        Settings::new(serde_json::json!({"all": self.values_after(lead)})).values("all")
    }

    pub fn count(&self, lead: &[&str]) -> usize {
        self.after(lead).count()
    }

    fn after<'a>(&'a self, lead: &[&str]) -> impl Iterator<Item = &'a [String]> {
        let is_lead = |tokens: &[String]| tokens.iter().map(|token| unquoted(token)).eq(lead.iter().copied());
        let places = self.0.windows(lead.len()).enumerate().filter(move |(_, tokens)| is_lead(tokens));
        places.map(|(place, _)| &self.0[place + lead.len()..])
    }

    /// The value that the tokens start with.
    fn value(&self, tokens: &[String], depth: usize) -> Value {
        let Some((first, rest)) = tokens.split_first().filter(|_| depth < DEEPEST) else { return Value::Null };
        let is_computed = rest.first().is_some_and(|next| "+.([?|&=".contains(next.as_str()));
        let entry = |part: &[String]| match part {
            [key, colon, value @ ..] if colon == ":" && may_be_off(value) => Some((unquoted(key).into(), false.into())),
            [key, colon, value @ ..] if colon == ":" => Some((unquoted(key).to_string(), self.value(value, depth + 1))),
            [key] => Some((key.clone(), self.value(part, depth + 1))),
            _ => None,
        };
        match first.as_str() {
            "{" => parts(rest).into_iter().filter_map(entry).collect(),
            "[" => parts(rest).into_iter().map(|part| self.value(part, depth + 1)).collect(),
            // A comment before the parenthesis gives the value its type.
            "(" => parts(rest).first().map_or(Value::Null, |inner| self.value(inner, depth + 1)),
            _ if is_computed => Value::Null,
            "true" | "false" => (first == "true").into(),
            _ if first.starts_with('`') => self.template(unquoted(first), depth).into(),
            _ if unquoted(first) != first => unquoted(first).into(),
            name => self.constant(name, depth),
        }
    }

    fn constant(&self, name: &str, depth: usize) -> Value {
        self.after(&[name, "="]).next().map_or(Value::Null, |rest| self.value(rest, depth + 1))
    }

    /// A string such as `./${FOLDER}/posts`, with its constants put in.
    fn template(&self, text: &str, depth: usize) -> Option<String> {
        let mut pieces = text.split("${");
        let start = pieces.next()?.to_string();
        pieces.try_fold(start, |whole, piece| {
            let (name, rest) = piece.split_once('}')?;
            Some(whole + self.constant(name.trim(), depth).as_str()? + rest)
        })
    }
}

/// `isLocal ? "/draft/" : false` is how a site keeps something out of the build that it publishes.
fn may_be_off(tokens: &[String]) -> bool {
    let has = |wanted| tokens.iter().any(|token| token == wanted);
    has("?") && has("false") && !["{", ">"].into_iter().any(has)
}

fn unquoted(token: &str) -> &str {
    ['"', '\'', '`'].iter().find_map(|&quote| token.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(token)
}

/// What stands between the commas of a bracket that has just opened.
fn parts(tokens: &[String]) -> Vec<&[String]> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (place, token) in tokens.iter().enumerate() {
        match token.as_str() {
            "{" | "[" | "(" => depth += 1,
            "}" | "]" | ")" if depth > 0 => depth -= 1,
            "}" | "]" | ")" => {
                parts.push(&tokens[start..place]);
                break;
            }
            "," if depth == 0 => {
                parts.push(&tokens[start..place]);
                start = place + 1;
            }
            _ => {}
        }
    }
    parts
}
