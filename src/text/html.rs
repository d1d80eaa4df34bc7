//! The text that a reader sees in HTML.
//!
//! The command compiles this file too, so it may use nothing else of the library.

use html5gum::{DefaultEmitter, Token, Tokenizer};

/// Elements that may stand inside a word.
const INLINE: [&str; 16] =
    ["a", "abbr", "b", "code", "em", "font", "i", "mark", "q", "s", "small", "span", "strong", "sub", "u", "wbr"];

/// Calls `each` with every token, its tag's name, and its text: its words, or a space for a tag that parts words.
pub fn read<E>(html: &str, mut each: impl FnMut(&Token, &str, &str) -> Result<(), E>) -> Result<(), E> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut is_code, mut follows_link) = (false, false);
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        let (name, opens) = match &token {
            Token::StartTag(tag) => (String::from_utf8_lossy(&tag.name), true),
            Token::EndTag(tag) => (String::from_utf8_lossy(&tag.name), false),
            Token::String(words) if !is_code => {
                each(&token, "", &String::from_utf8_lossy(words))?;
                follows_link = false;
                continue;
            }
            _ => continue,
        };
        // Links in a row, as tags are, are never one word.
        let is_inline = INLINE.contains(&&*name) && !(opens && follows_link);
        each(&token, &name, if is_inline { "" } else { " " })?;
        is_code = opens && ["script", "style"].contains(&&*name);
        follows_link = !opens && name == "a";
    }
    Ok(())
}
