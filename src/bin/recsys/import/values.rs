//! From the text of a cell to an id, a number or clean text.

use anyhow::{Result, bail, ensure};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::nulls::NULLS;

/// The start of a user's value, quoted for a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 40;
    let start: String = text.chars().take(LONGEST).collect();
    format!("{start:?}{}", if start.len() < text.len() { "..." } else { "" })
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// One spelling for accents, so that a name from macOS matches the same name from elsewhere. NUL, which pads
/// fixed-width exports, would cut the text short in most of SQLite's functions.
pub fn text(cell: &str) -> String {
    let cell = cell.replace(['\0', '\u{a0}'], " ");
    let cell = cell.trim();
    if cell.is_ascii() || is_nfc(cell) { cell.into() } else { cell.nfc().collect() }
}

/// A cell without what keeps a spreadsheet from taking it for a number or a formula, as in `="007"` or `'007`.
pub fn unguarded(cell: &str) -> &str {
    const UNSEEN: [char; 5] = ['\u{200b}', '\u{200c}', '\u{200e}', '\u{2060}', '\u{feff}'];
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || UNSEEN.contains(&c));
    let formula = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).filter(|text| !text.contains('"'));
    // `'90s` is no number.
    let is_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.contains(char::is_lowercase);
    let marked = cell.strip_prefix(['\'', '`']).map(|rest| rest.trim().trim_end_matches('\''));
    formula.or(marked.filter(|rest| is_number(rest) || rest.starts_with(['=', '+', '-', '@']))).unwrap_or(cell)
}

/// Whether an attribute's values are names, though they may look like numbers: SKU `1.10` is not `1.1`.
pub fn is_code(attribute: &str) -> bool {
    const CODES: [&str; 10] = ["sku", "isbn", "ean", "upc", "gtin", "barcode", "mpn", "code", "model", "version"];
    let last_word = attribute.rsplit(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    last_word.is_some_and(|word| CODES.iter().any(|code| word.eq_ignore_ascii_case(code)))
}

/// `7.0` becomes `7`, which the model takes for the same id and a join would not.
pub fn id(cell: &str) -> Result<String> {
    let id = text(cell);
    let rounded = id.split_once("E+").is_some_and(|(digits, power)| {
        is_digits(power)
            && digits
                .split_once(['.', ','])
                .is_some_and(|(whole, rest)| whole.len() == 1 && is_digits(whole) && is_digits(rest))
    });
    ensure!(!rounded, "a spreadsheet has rounded the id {}; export that column as text", excerpt(&id));
    match id.strip_suffix(".0") {
        Some(whole) if whole.parse::<i64>().is_ok_and(|number| number.to_string() == whole) => Ok(whole.into()),
        _ => Ok(id),
    }
}

/// The ways in which exports say that a number or a time is not there.
pub fn is_missing(cell: &str) -> bool {
    ["", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n"]
        .iter()
        .any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// What logs write, beside `NULLS`, where they do not know who it was. Letter case counts: `Nan` and `Null` are names.
pub const NOBODY: &str =
    "null (null) (none) None undefined NaN nan NA <NA> N/A n/a #N/A - anonymous Anonymous guest Guest";

pub fn is_null(cell: &str) -> bool {
    NULLS.contains(&cell)
}

/// Whether an attribute has no value. `NA` and `None` can be categories.
pub fn is_blank(cell: &str) -> bool {
    const FAILED_FORMULAS: [&str; 8] = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "inf", "-inf"];
    let is_word = ["NA", "None", "none", "Nat", "Nan"].contains(&cell);
    is_null(cell) || is_missing(cell) && !is_word || FAILED_FORMULAS.contains(&cell) || cell == NO_GENRES
}

/// `None` if the cell spells no finite number. A comma is a decimal comma unless it could part thousands.
pub fn number(cell: &str) -> Result<Option<f64>> {
    let finite = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
    if let Some(number) = finite(cell) {
        return Ok(Some(number));
    }
    let typed = cell.nfkc().collect::<String>().replace('\u{2212}', "-");
    // A mark that comes twice can only part thousands.
    for mark in [',', '.', ' '] {
        let groups: Vec<&str> = typed.split(mark).collect();
        if groups.len() > 2 && groups[1..].iter().all(|group| group.len() == 3 && is_digits(group)) {
            return Ok(finite(&groups.concat()));
        }
    }
    // So can one that comes before the other, or a space.
    let (whole, decimals) = typed.rsplit_once([',', '.']).unwrap_or((&typed, ""));
    let decimal_mark = typed[whole.len()..].chars().next();
    let groups: Vec<&str> = whole.split(|c| [',', '.', ' ', '\''].contains(&c) && Some(c) != decimal_mark).collect();
    if groups.len() > 1 && groups[1..].iter().all(|group| group.len() == 3 && is_digits(group)) {
        return Ok(finite(&format!("{}.{decimals}", groups.concat())));
    }
    let number = finite(&typed.replacen(',', ".", 1));
    if let (Some(_), Some((whole, fraction))) = (number, typed.trim_start_matches(['-', '+']).split_once(','))
        && fraction.len() == 3
        && (1..=3).contains(&whole.len())
        && whole != "0"
    {
        bail!("the comma in {} could mark decimals or thousands; write a decimal point, or no mark", excerpt(cell));
    }
    Ok(number)
}

/// What MovieLens writes for none.
pub const NO_GENRES: &str = "(no genres listed)";

/// Labels in one cell are joined by `|`.
pub fn labels(cell: &str) -> impl Iterator<Item = String> {
    cell.split('|').map(text).filter(|label| !label.is_empty() && label != NO_GENRES)
}
