//! Markup in a text column, as the text that a reader would see.

use std::borrow::Cow;

use super::{html, page_builders};
use crate::error::Result;

/// Tags that are often left unclosed, and that prose does not hold.
const LONE_TAGS: [&str; 9] = ["br>", "br/", "br ", "hr>", "hr/", "p>", "li>", "img ", "!--"];
const TOKENS_BETWEEN_CHECKS: usize = 1 << 16;

/// Text without tags or entities is left as it is, so `a < b` and `Vec<String>` keep their words.
pub fn strip(text: &str, check: impl Fn() -> Result<()>) -> Result<Cow<'_, str>> {
    let text = page_builders::strip(text);
    let source: Cow<str> = match () {
        () if text.split('<').skip(1).any(starts_tag) => text,
        () if text.split('&').skip(1).any(starts_entity) => text.replace('<', "&lt;").into(),
        () => return Ok(text),
    };
    let (mut plain, mut tokens) = (String::with_capacity(source.len()), 0_usize);
    html::read(&source, |_, _, words| {
        plain.push_str(words);
        tokens += 1;
        if tokens.is_multiple_of(TOKENS_BETWEEN_CHECKS) { check() } else { Ok(()) }
    })?;
    Ok(plain.into())
}

fn starts_tag(rest: &str) -> bool {
    let starts_with = |tag: &&str| rest.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
    rest.strip_prefix('/').map_or_else(|| LONE_TAGS.iter().any(starts_with), |rest| is_name_before(rest, '>'))
}

fn starts_entity(rest: &str) -> bool {
    is_name_before(rest.strip_prefix('#').unwrap_or(rest), ';')
}

fn is_name_before(rest: &str, end: char) -> bool {
    let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    after.len() < rest.len() && after.starts_with(end)
}
