//! Words as people type them in a hurry: without accents, and compounds without their joiners.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::tokens::JOINERS;

/// `łódź` gives `lodz`, and `b-2` gives `b2`. Between two digits a joiner becomes a point, so that `1-2` is not `12`.
pub fn fold(token: &str) -> Cow<'_, str> {
    if token.is_ascii() && !token.contains(JOINERS) {
        return token.into();
    }
    let (mut folded, mut letters) = (String::with_capacity(token.len()), token.nfd().peekable());
    while let Some(letter) = letters.next() {
        match letter {
            _ if JOINERS.contains(&letter) => {
                let is_in_number =
                    folded.ends_with(|c: char| c.is_ascii_digit()) && letters.peek().is_some_and(char::is_ascii_digit);
                folded.extend(is_in_number.then_some('.'));
            }
            // The marks of Latin, Greek, Cyrillic, Hebrew and Arabic. Those of later scripts are vowels and tones.
            ..'\u{700}' if is_combining_mark(letter) => {}
            // Latin letters that are no base and accent, such as ł, ø and æ.
            '\u{80}'..'\u{2b0}' => match deunicode::deunicode_char(letter) {
                Some(plain) if !plain.is_empty() && plain.bytes().all(|byte| byte.is_ascii_lowercase()) => {
                    folded.push_str(plain)
                }
                _ => folded.push(letter),
            },
            _ => folded.push(letter),
        }
    }
    if folded.is_ascii() { folded.into() } else { folded.nfc().collect::<String>().into() }
}

/// The joiners of a token that stand between two digits. Folding makes them all alike.
pub fn joiners_in_numbers(token: &[u8]) -> impl Iterator<Item = u8> {
    let is_in_number = |run: &&[u8]| matches!(run, [b'0'..=b'9', b'-' | b'.' | b'/', b'0'..=b'9']);
    token.windows(3).filter(is_in_number).map(|run| run[1])
}

#[cfg(test)]
mod tests {
    use super::fold;

    #[test]
    fn accents_and_joiners_go_and_vowel_signs_stay() {
        let words = ["łódź", "brûlée", "smørrebrød", "είναι", "ёж", "b-2", "1-56.0", "हिन्दी", "한국", "が"];
        assert_eq!(
            words.map(fold),
            ["lodz", "brulee", "smorrebrod", "ειναι", "еж", "b2", "1.56.0", "हिन्दी", "한국", "が"]
        );
    }
}
