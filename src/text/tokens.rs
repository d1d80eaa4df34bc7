//! Text into words, in any script.
//!
//! A word is a run of letters, digits and combining marks, after NFKC normalisation and case folding.
//! Scripts that are written without spaces give each pair of neighbouring characters, and each ideograph.
//! [`tokens`] adds to that the signs of `C++` and `.NET`, compounds, and [`quantities`]. Stored vocabularies depend on these rules.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use super::quantities::{self, Quantity};

/// What joins the parts of a compound, such as `wi-fi` or `1.56.0`.
pub const JOINERS: [char; 5] = ['-', '.', '/', '\'', '_'];
/// What a name may start with, as `.NET` and `#1` do.
const LEADING_SIGNS: [char; 6] = ['.', '#', '@', '$', '+', '&'];
/// Longer compounds are paths and addresses, which nobody types whole.
const LONGEST_COMPOUND: usize = 40;

/// Calls `emit` with each word of `text`, in order.
pub fn words(text: &str, mut emit: impl FnMut(&str)) {
    scan(text, |word, _| emit(word));
}

/// The same, but a lone letter keeps its signs, the parts of a compound are followed by the whole, and a word with a
/// sign before it is followed by the two together.
pub fn tokens(text: &str, mut emit: impl FnMut(&str)) {
    let (mut start, mut sign) = (0, None);
    let may_start = |c: char| c.is_ascii_digit() || LEADING_SIGNS.contains(&c) || quantities::is_fraction_sign(c);
    for (at, first) in text.char_indices().filter(|&(_, c)| may_start(c)) {
        let mut before = text[..at].chars().rev();
        let is_apart = match before.next() {
            _ if at < start => false,
            Some(joiner) if JOINERS.contains(&joiner) => {
                at == start || !before.next().is_some_and(char::is_alphanumeric)
            }
            other => other.is_none_or(|c| !c.is_alphanumeric() || is_unspaced(c)),
        };
        if is_apart && let Some((quantity, rest)) = Quantity::read(&text[at..]) {
            compounds(&text[start..at], sign.take(), &mut emit);
            quantity.tokens(&mut emit);
            start = text.len() - rest.len();
        } else if is_apart
            && LEADING_SIGNS.contains(&first)
            && text[at + 1..].starts_with(char::is_alphanumeric)
            && text[..at].chars().next_back().is_none_or(|c| c.is_whitespace() || "([\"“".contains(c))
        {
            compounds(&text[start..at], sign.replace(first), &mut emit);
            start = at + 1;
        }
    }
    compounds(&text[start..], sign, &mut emit);
}

/// The tokens of a text without quantities, whose first word may have had a `sign` before it.
fn compounds(text: &str, mut sign: Option<char>, emit: &mut impl FnMut(&str)) {
    let mut compound = String::new();
    scan(text, |word, rest| {
        if compound.is_empty() && sign.is_none() && rest.starts_with(' ') {
            return emit(word);
        }
        match signs(word, rest) {
            "" => emit(word),
            signs => emit(&[word, signs].concat()),
        }
        sign.take().into_iter().for_each(|sign| emit(&format!("{sign}{word}")));
        let joiner = joiner(rest);
        if (joiner.is_some() || !compound.is_empty()) && compound.len() <= LONGEST_COMPOUND {
            compound.push_str(word);
            compound.extend(joiner);
        }
        if joiner.is_none() {
            if (1..=LONGEST_COMPOUND).contains(&compound.len()) {
                emit(&compound);
            }
            compound.clear();
        }
    });
}

/// Whether a token repeats words that came before it.
pub fn is_compound(token: &str) -> bool {
    has_sign(token) || token.contains(JOINERS) && !quantities::is_fractional(token)
}

pub fn has_sign(token: &str) -> bool {
    token.starts_with(LEADING_SIGNS)
}

/// The signs at the start of `rest` that belong to `word`.
pub fn signs<'a>(word: &str, rest: &'a str) -> &'a str {
    let length = match (word.as_bytes(), rest.as_bytes()) {
        ([letter], _) if !letter.is_ascii_alphabetic() => 0,
        ([_], [b'+', b'+', ..]) => 2,
        ([_], [b'+' | b'#', after @ ..]) => usize::from(!after.first().is_some_and(u8::is_ascii_alphanumeric)),
        _ => 0,
    };
    &rest[..length]
}

/// The joiner at the start of `rest`, if another word comes right after it.
fn joiner(rest: &str) -> Option<char> {
    let mut letters = rest.chars();
    let joiner = match letters.next()? {
        '’' => '\'',
        '\u{2010}' => '-',
        other => other,
    };
    let starts_a_word =
        |c: char| c.is_ascii_alphanumeric() || (c.is_lowercase() || c.is_uppercase()) && c.is_alphabetic();
    (JOINERS.contains(&joiner) && letters.next().is_some_and(starts_a_word)).then_some(joiner)
}

/// Calls `emit` with each word and the text after it, which is empty in a script without spaces.
#[inline]
fn scan(text: &str, mut emit: impl FnMut(&str, &str)) {
    let (bytes, mut folded, mut start) = (text.as_bytes(), String::new(), 0);
    while start < bytes.len() {
        let (mut end, mut kinds) = (start, 0);
        while let Some(kind @ 1..) = bytes.get(end).map(|&byte| BYTE_KINDS[usize::from(byte)]) {
            kinds |= kind;
            end += 1;
        }
        match kinds {
            0 => {}
            LOWER => emit(&text[start..end], &text[end..]),
            UPPER..WIDE => {
                text[start..end].clone_into(&mut folded);
                folded.make_ascii_lowercase();
                emit(&folded, &text[end..]);
            }
            _ => unicode_words(text[start..].split_at(end - start), &mut folded, &mut emit),
        }
        start = end + 1;
    }
}

/// A text in pieces that each take milliseconds, so that the caller can stop between them. They end between
/// words, except in a run of more than `PIECE_BYTES` with no ASCII space or punctuation.
pub fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    const PIECE_BYTES: usize = 256 << 10;
    std::iter::from_fn(move || {
        let end = text.as_bytes().get(..PIECE_BYTES).map_or(Some(text.len()), |start| {
            let gap = start.iter().rposition(|&byte| BYTE_KINDS[usize::from(byte)] == 0);
            gap.map(|gap| gap + 1).or_else(|| (0..=PIECE_BYTES).rfind(|&end| text.is_char_boundary(end)))
        })?;
        let piece;
        (piece, text) = text.split_at(end);
        (end > 0).then_some(piece)
    })
}

/// The tokens that are no compounds.
pub fn split(text: &str) -> Vec<String> {
    let mut all = Vec::new();
    tokens(text, |token| all.extend((!is_compound(token)).then(|| token.into())));
    all
}

const LOWER: u8 = 1;
const UPPER: u8 = 2;
const WIDE: u8 = 4;

/// Zero for the ASCII bytes that end a word.
const BYTE_KINDS: [u8; 256] = {
    let (mut kinds, mut byte) = ([WIDE; 256], 0_u8);
    while byte < 128 {
        kinds[byte as usize] = match byte {
            b'a'..=b'z' | b'0'..=b'9' => LOWER,
            b'A'..=b'Z' => UPPER,
            _ => 0,
        };
        byte += 1;
    }
    kinds
};

#[derive(Clone, Copy, PartialEq)]
enum CharClass {
    Gap,
    Spaced,
    Unspaced,
}

fn unicode_words((text, rest): (&str, &str), folded: &mut String, emit: &mut impl FnMut(&str, &str)) {
    // Soft hyphens, joiners and variation selectors are invisible parts of a word.
    let invisible = |c: &char| matches!(c, '\u{ad}' | '\u{200c}' | '\u{200d}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}');
    // Folding gives the Turkish İ a dot of its own, which the same word in lower case lacks.
    let letters = text.chars().filter(|c| !invisible(c)).nfkc().map(|c| if c == 'İ' { 'i' } else { c });
    folded.clear();
    folded.extend(letters.default_case_fold().nfkc());
    let (mut start, mut run) = (0, CharClass::Gap);
    for (at, c) in folded.char_indices().chain([(folded.len(), ' ')]) {
        let kind = match c {
            _ if is_combining_mark(c) => run,
            _ if !c.is_alphanumeric() => CharClass::Gap,
            _ if is_unspaced(c) => CharClass::Unspaced,
            _ => CharClass::Spaced,
        };
        if kind != run {
            match run {
                CharClass::Gap => {}
                CharClass::Spaced => emit(&folded[start..at], if at < folded.len() { &folded[at..] } else { rest }),
                CharClass::Unspaced => pairs(&folded[start..at], &mut |pair| emit(pair, "")),
            }
            (start, run) = (at, kind);
        }
    }
}

fn pairs(run: &str, emit: &mut impl FnMut(&str)) {
    let mut previous = None;
    for (at, character) in run.grapheme_indices(true) {
        if let Some(start) = previous.replace(at) {
            emit(&run[start..at + character.len()]);
        }
        if character.starts_with(is_ideograph) || character.len() == run.len() {
            emit(character);
        }
    }
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Han, kana, Thai, Lao, Myanmar and Khmer.
pub fn is_unspaced(c: char) -> bool {
    is_ideograph(c)
        || matches!(c, '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
}

#[cfg(test)]
mod tests {
    use super::{split, tokens};

    #[test]
    fn signs_stay_with_a_lone_letter_and_compounds_follow_their_parts() {
        let mut all = Vec::new();
        tokens("C++11, F# a+b 2+ Wi-Fi v1.56.0. l’été - x (.NET) a.b #1", |token| all.push(token.to_owned()));
        assert_eq!(all.join(" "), "c++ 11 f# a b 2 wi fi wi-fi v1 56 0 v1.56.0 l été l'été x net .net a b a.b 1 #1");
    }

    #[test]
    fn words_are_folded_and_normalised() {
        assert_eq!(split("Don't STOP—x86_64!\0ok"), ["don", "t", "stop", "x86", "64", "ok"]);
        assert_eq!(split("Straße CAFE\u{301} ﬁn ＡＢＣ İzmir"), ["strasse", "café", "fin", "abc", "izmir"]);
        assert_eq!(split("ΟΔΟΣ «Москва» हिन्दी co\u{ad}op ❤️"), ["οδοσ", "москва", "हिन्दी", "coop"]);
    }

    #[test]
    fn unspaced_scripts_give_pairs() {
        assert_eq!(split("東京のSQL。猫"), ["東", "東京", "京", "京の", "sql", "猫"]);
        assert_eq!(split("แมวกิน"), ["แม", "มว", "วกิ", "กิน"]);
    }
}
