//! What page builders and rich-text editors keep in a text column beside the words: shortcodes, template tags, the
//! addresses of links, and documents in JSON.

use std::borrow::Cow;

use serde_json::Value;

/// The attributes and keys whose values a reader sees.
const SHOWN: [&str; 10] =
    ["text", "title", "heading", "caption", "content", "description", "value", "insert", "editor", "items"];
/// A JSON document that has one of these keys is an editor's.
const STRUCTURE: [&str; 7] =
    ["\"type\"", "\"_type\"", "\"nodeType\"", "\"elType\"", "\"blocks\"", "\"ops\"", "\"root\""];
/// In bytes. It bounds the search for a tag's end.
const LONGEST_TAG: usize = 4096;

/// HTML is left in, for the next step.
pub fn strip(text: &str) -> Cow<'_, str> {
    if let Some(words) = of_json(text) {
        return words.into();
    }
    let has_shortcodes =
        text.split("[/").skip(1).any(|rest| split_name(rest).is_some_and(|rest| rest.starts_with(']')));
    let (mut plain, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(['[', '{', ']']) {
        if at >= copied
            && let Some(tag) = tag(&text[at..], has_shortcodes)
        {
            plain.extend([&text[copied..at], " "].into_iter().chain(shown_attributes(tag)));
            copied = at + tag.len();
        }
    }
    if copied == 0 { text.into() } else { (plain + &text[copied..]).into() }
}

/// The tag that `text` starts with. Prose has brackets too, so a bare `[name]` is one only beside closed shortcodes.
fn tag(text: &str, has_shortcodes: bool) -> Option<&str> {
    let until = |opening: u8, end: &str| {
        let inside = text.as_bytes().get(2..)?.iter().take(LONGEST_TAG);
        let first = 2 + inside.take_while(|&&byte| byte != opening && byte != end.as_bytes()[0]).count();
        text.get(first..)?.starts_with(end).then(|| &text[..first + end.len()])
    };
    let has_attributes = |inside: &str| {
        split_name(inside)
            .and_then(|rest| split_name(rest.strip_prefix(' ')?))
            .is_some_and(|rest| rest.starts_with('='))
    };
    match text.as_bytes() {
        [b'{', b'%', ..] => until(b'{', "%}"),
        [b'{', b'{', b'<' | b'%', ..] => until(b'{', "}}"),
        [b'{', b'{', ..] if has_attributes(&text[2..]) => until(b'{', "}}"),
        [b']', b'(', ..] if ["http", "/", "#", "./", "../"].iter().any(|start| text[2..].starts_with(start)) => {
            until(b'(', ")")
        }
        [b'[', ..] => {
            let inside = text[1..].strip_prefix('/').unwrap_or(&text[1..]);
            let is_shortcode = has_attributes(inside) || has_shortcodes && split_name(inside)?.starts_with([']', ' ']);
            // The words of a link are followed by its address.
            until(b'[', "]").filter(|tag| is_shortcode && !text[tag.len()..].starts_with('('))
        }
        _ => None,
    }
}

/// What follows the name of a tag or an attribute.
fn split_name(text: &str) -> Option<&str> {
    let is_in_name = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    text.starts_with(|c: char| c.is_ascii_lowercase()).then(|| &text[text.bytes().take_while(is_in_name).count()..])
}

fn shown_attributes(tag: &str) -> impl Iterator<Item = &str> {
    let is_shown = |before: &str| before.rsplit(' ').next().is_some_and(|name| SHOWN.contains(&name));
    let shown = tag.match_indices("=\"").filter(move |&(at, _)| is_shown(&tag[..at]));
    shown.flat_map(|(at, _)| [tag[at + 2..].split('"').next().unwrap_or_default(), " "])
}

fn of_json(text: &str) -> Option<String> {
    /// A parsed document is many times the size of its text.
    const LONGEST: usize = 4 << 20;
    fn gather(value: &Value, is_shown: bool, words: &mut String) {
        match value {
            Value::String(text) if is_shown => words.extend([text, "\n"]),
            Value::Array(values) => values.iter().for_each(|value| gather(value, is_shown, words)),
            Value::Object(fields) => {
                fields.iter().for_each(|(key, value)| gather(value, SHOWN.contains(&key.as_str()), words))
            }
            _ => {}
        }
    }
    let may_be = text.len() <= LONGEST && text.trim_start().starts_with(['{', '[']);
    if !may_be || !STRUCTURE.iter().any(|key| text.contains(key)) {
        return None;
    }
    let mut words = String::new();
    gather(&serde_json::from_str(text).ok()?, false, &mut words);
    Some(words).filter(|words| !words.is_empty())
}
