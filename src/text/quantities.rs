//! Numbers with their units, and sizes, which people write in many ways.
//!
//! A number is one word, be it `3/4`, `1-1/2` or `2.5`. Its unit is another, and the two make a compound with the
//! unit's symbol: `18V`, `18-Volt` and `18 volts` all give `18-v`. Neighbours in a size make one too: `2x4` and
//! `2 in. x 4 in.` both give `2-x-4`.

use unicode_normalization::UnicodeNormalization;

use super::units;

const TIMES: &str = "-x-";
const MOST_SIDES: usize = 4;
const MOST_DIGITS: usize = 12;
/// Beyond this, a slash parts two numbers, as in `120/240`.
const LARGEST_DENOMINATOR: u32 = 64;

struct Side<'a> {
    number: String,
    symbol: Option<&'static str>,
    /// Empty if the unit is a mark, or there is none.
    unit: &'a str,
}

/// One number, or several with an `x` between them.
pub struct Quantity<'a>(Vec<Side<'a>>);

impl<'a> Quantity<'a> {
    /// The quantity that `text` starts with, and what follows it. A bare whole number is left to be read as any word.
    pub fn read(text: &'a str) -> Option<(Self, &'a str)> {
        let (first, mut rest) = side(text)?;
        let mut sides = vec![first];
        while let Some((next, after)) = times(rest).and_then(side).filter(|_| sides.len() < MOST_SIDES) {
            sides.push(next);
            rest = after;
        }
        let written = &text[..text.len() - rest.len()];
        // Without a unit, `.38` may be a name and `8,10` a list.
        let is_doubtful = written.starts_with('.') || written.contains(',') && sides[0].number.contains('.');
        let is_bare = is_doubtful || written.bytes().all(|byte| byte.is_ascii_digit());
        let is_quantity = sides.len() > 1 || sides[0].symbol.is_some() || !is_bare;
        (is_quantity && ends_here(written, rest)).then_some((Self(sides), rest))
    }

    pub fn tokens(&self, emit: &mut impl FnMut(&str)) {
        for Side { number, symbol, unit } in &self.0 {
            emit(number);
            if !unit.is_empty() {
                emit(&unit.to_ascii_lowercase());
            }
            symbol.iter().for_each(|symbol| emit(&format!("{number}-{symbol}")));
        }
        let numbers: Vec<&str> = self.0.iter().map(|side| side.number.as_str()).collect();
        numbers.windows(2).chain((numbers.len() > 2).then_some(&numbers[..])).for_each(|size| emit(&size.join(TIMES)));
    }
}

/// Whether a token is a number with a point or a fraction.
pub fn is_fractional(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit())
        && token.contains(['.', '/'])
        && number(token).is_some_and(|(number, _)| number == token)
}

/// The number and the unit's symbol of a compound such as `18-v`.
pub fn measure(token: &str) -> Option<(&str, &str)> {
    token.rsplit_once('-').filter(|&(number, unit)| is_number(number) && units::spellings(unit).is_some())
}

pub fn is_measure_or_size(token: &str) -> bool {
    measure(token).is_some() || token.contains(TIMES) && token.split(TIMES).all(is_number)
}

pub fn is_number(token: &str) -> bool {
    !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_digit()) || is_fractional(token)
}

/// A number, measure or size with its fractions as decimals, or the other way round: `1-1/2-in` for `1.5-in`.
pub fn other_notation(token: &str) -> Option<String> {
    let numbers = measure(token).map_or(token, |(number, _)| number);
    let sides = numbers.split(TIMES).map(|side| converted(side).unwrap_or_else(|| side.into()));
    Some(Vec::from_iter(sides).join(TIMES) + &token[numbers.len()..]).filter(|other| other != token)
}

fn converted(number: &str) -> Option<String> {
    if !is_fractional(number) {
        return None;
    }
    if let Some((above, below)) = number.split_once('/') {
        let (whole, above) = above.split_once('-').unwrap_or(("0", above));
        return Some(
            (whole.parse::<f64>().ok()? + above.parse::<f64>().ok()? / below.parse::<f64>().ok()?).to_string(),
        );
    }
    let value: f64 = number.parse().ok()?;
    let below = [2.0, 4.0, 8.0, 16.0].into_iter().find(|below| (value * below).fract() == 0.0)?;
    let fraction = format!("{}/{below}", value.fract() * below);
    (value.fract() > 0.0).then(|| if value < 1.0 { fraction } else { format!("{}-{fraction}", value.trunc()) })
}

/// Whether a quantity can end before `rest`, and is not the start of a code, a date or a version.
fn ends_here(written: &str, rest: &str) -> bool {
    const SHORTEST_WORD: usize = 3;
    let (glued, after) = rest.split_at(rest.bytes().take(64).take_while(u8::is_ascii_alphanumeric).count());
    match after.as_bytes() {
        _ if !written.ends_with(char::is_alphanumeric) => true,
        _ if !glued.is_empty() => glued.len() >= SHORTEST_WORD && glued.bytes().all(|byte| byte.is_ascii_alphabetic()),
        [b'.' | b',' | b'/' | b'_', b'0'..=b'9', ..] => !written.ends_with(|c: char| c.is_ascii_digit()),
        _ => true,
    }
}

fn side(text: &str) -> Option<(Side<'_>, &str)> {
    let (mut number, rest) = number(text)?;
    let Some((symbol, unit, rest)) = unit(rest) else { return Some((Side { number, symbol: None, unit: "" }, rest)) };
    // `2.0 l` is `2 l`, but `1.000 ml` may be a thousand.
    if number.split_once('.').is_some_and(|(_, decimals)| decimals.len() < 3) {
        number.truncate(number.trim_end_matches('0').trim_end_matches('.').len());
    }
    Some((Side { number, symbol: Some(symbol), unit }, rest))
}

/// The symbol of the unit that follows a number, the word that it is written as, and the rest.
fn unit(text: &str) -> Option<(&'static str, &str, &str)> {
    let start = text.strip_prefix([' ', '-', '\u{a0}', '\u{202f}']).unwrap_or(text);
    let is_free = |rest: &str| !rest.starts_with(char::is_alphanumeric) || times(rest).and_then(number).is_some();
    if let Some((symbol, rest)) = units::mark(start) {
        return is_free(rest).then_some((symbol, "", rest));
    }
    let (letters, _) = start.split_at(start.bytes().take(16).take_while(u8::is_ascii_alphabetic).count());
    // The `x` of `4ftx8ft` is no part of the unit.
    [letters, letters.trim_end_matches(['x', 'X'])].into_iter().find_map(|word| {
        let (symbol, rest) = (units::spellings(word)?[0], &start[word.len()..]);
        // Nor is the `in` of `2-in-1` one, or the `V` of `2 V-belts`.
        let may_be_part = symbol == units::INCH || word.len() == 1 && text.starts_with(' ');
        let is_joined = may_be_part && rest.strip_prefix('-').is_some_and(|rest| !is_free(rest));
        (is_free(rest) && !is_joined).then(|| (symbol, word, rest.strip_prefix('.').unwrap_or(rest)))
    })
}

/// What follows the `x` between two sides. A letter before it may say which side the first is, as in `6 in. W x 9`.
fn times(text: &str) -> Option<&str> {
    let text = text.strip_prefix(' ').unwrap_or(text);
    let unlabelled = text.strip_prefix(['W', 'H', 'D', 'L', 'w', 'h', 'd', 'l']).unwrap_or(text);
    let text = unlabelled.strip_prefix(' ').unwrap_or(unlabelled);
    let rest = text.strip_prefix(['x', 'X', '×', '*']).or_else(|| text.strip_prefix("by "))?;
    Some(rest.strip_prefix(' ').unwrap_or(rest))
}

/// The number that `text` starts with, in its one spelling, and the rest.
fn number(text: &str) -> Option<(String, &str)> {
    if let Some(found) = fraction(text) {
        return Some(found);
    }
    let (whole, mut rest) = digits(text);
    if whole.len() > MOST_DIGITS || whole.is_empty() && !rest.starts_with('.') {
        return None;
    }
    if let Some((fraction, rest)) = fraction(rest.strip_prefix([' ', '-']).unwrap_or(rest)).filter(|_| whole.len() <= 3)
    {
        return Some((format!("{whole}-{fraction}"), rest));
    }
    let mut number = String::from(if whole.is_empty() { "0" } else { whole });
    while let Some((group, after)) = rest.strip_prefix(',').map(digits).filter(|(group, _)| group.len() == 3)
        && whole.len() <= 3
        && !number.starts_with('0')
        && number.len() < MOST_DIGITS
    {
        number.push_str(group);
        rest = after;
    }
    match rest.strip_prefix(['.', ',']).map(digits) {
        Some((decimals, rest)) if (1..=MOST_DIGITS).contains(&decimals.len()) => {
            Some((format!("{number}.{decimals}"), rest))
        }
        _ => (!whole.is_empty()).then_some((number, rest)),
    }
}

/// A fraction below one, as `3/4` or `¾`.
fn fraction(text: &str) -> Option<(String, &str)> {
    if let Some(rest) = text.strip_prefix(is_fraction_sign) {
        return Some((text[..text.len() - rest.len()].nfkc().map(|c| if c == '⁄' { '/' } else { c }).collect(), rest));
    }
    let (above, rest) = digits(text);
    let (below, rest) = digits(rest.strip_prefix(['/', '⁄'])?);
    let is_proper = (u32::from(above.parse::<u8>().ok()?) + 1..=LARGEST_DENOMINATOR).contains(&below.parse().ok()?);
    (is_proper && !above.starts_with('0') && !below.starts_with('0')).then(|| (format!("{above}/{below}"), rest))
}

pub fn is_fraction_sign(c: char) -> bool {
    matches!(c, '¼'..='¾' | '⅐'..='⅞')
}

fn digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take(MOST_DIGITS + 1).take_while(u8::is_ascii_digit).count())
}

#[cfg(test)]
mod tests {
    use super::other_notation;
    use crate::text::tokens::tokens;

    fn read(text: &str) -> String {
        let mut all = Vec::new();
        tokens(text, |token| all.push(token.to_owned()));
        all.join(" ")
    }

    #[test]
    fn quantities_have_one_spelling() {
        assert_eq!(
            read("128GB, 18-Volt 1,50 l 36,000 BTU"),
            "128 gb 128-gb 18 volt 18-v 1.5 l 1.5-l 36000 btu 36000-btu"
        );
        assert_eq!(read("1 1/2\" 1½ .5in ¾"), "1-1/2 1-1/2-in 1-1/2 0.5 in 0.5-in 3/4");
        assert_eq!(read("2x4x8 6 in. W x 9ft"), "2 4 8 2-x-4 4-x-8 2-x-4-x-8 6 in 6-in 9 ft 9-ft 6-x-9");
        assert_eq!(["1.5-in", "3/4-x-2"].map(|token| other_notation(token).unwrap()), ["1-1/2-in", "0.75-x-2"]);
    }

    #[test]
    fn codes_dates_and_lists_are_no_quantities() {
        assert_eq!(read("0x1F 2-in-1 1/2/2020 8,10 A-4in"), "0x1f 2 in 1 2-in-1 1 2 2020 1/2/2020 8 10 a 4in a-4in");
    }
}
