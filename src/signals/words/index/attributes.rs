//! The searchable attributes of each item, as words of the lexicon.
//!
//! An item's row holds its values in order of spelling. Each is the numbers of its tokens, raised by `FIRST_WORD`,
//! and then one of the two ends.

use crate::error::Result;
use crate::kernels::Ragged;
use crate::sections::{Codec, Rows, Source, Varints, sections};
use crate::text::folding::fold;

const END_OF_WORDS: u32 = 0;
const END_OF_CODE: u32 = 1;
const FIRST_WORD: u32 = 2;
/// No token of a text starts with this.
pub const CODE_MARK: char = '_';
const LONGEST_CODE: usize = 64;

/// The token by which a code is found whole, however it is spaced and joined. `None` if the text is too long for one.
pub fn code_token(text: &str) -> Option<String> {
    let letters = || text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    (text.len() <= LONGEST_CODE).then(|| format!("{CODE_MARK}{}", fold(&letters()))).filter(|token| token.len() > 1)
}

/// Whether a value looks like a SKU: one run of characters with a digit or several joiners, or a number in groups.
pub fn is_code(value: &str) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let has_lower_case = value.contains(char::is_lowercase);
    match value.contains(char::is_whitespace) {
        true => has_digit && !has_lower_case,
        false => has_digit || value.matches(['-', '_', '/', '.']).count() > usize::from(has_lower_case),
    }
}

pub struct AttributeValue {
    pub words: Vec<u32>,
    pub is_code: bool,
}

pub struct AttributeWords {
    rows: Rows<u32>,
}

sections!(AttributeWords: rows);

impl Default for AttributeWords {
    fn default() -> Self {
        Self { rows: Rows::versioned("attribute_words", 1, Codec::packed::<Varints>()) }
    }
}

impl AttributeWords {
    pub fn validate(&mut self, items: usize) -> Result<()> {
        self.rows.validate_sparse(items, 0)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// How many numbers an item's row holds.
    pub fn size(&self, source: &dyn Source, item: u32) -> Result<usize> {
        Ok(self.rows.row(source, item)?.len())
    }

    pub fn of(&self, source: &dyn Source, item: u32) -> Result<Vec<AttributeValue>> {
        let value = |numbers: &[u32]| AttributeValue {
            words: numbers.iter().filter_map(|number| number.checked_sub(FIRST_WORD)).collect(),
            is_code: numbers.last() == Some(&END_OF_CODE),
        };
        Ok(self.rows.row(source, item)?.split_inclusive(|&number| number < FIRST_WORD).map(value).collect())
    }

    /// False if the item had just these values.
    pub fn set(&mut self, source: &dyn Source, item: u32, values: &[AttributeValue]) -> Result<bool> {
        let row = packed(values);
        let differs = self.rows.row(source, item)? != row;
        if differs {
            self.rows.set_row(source, item, &row)?;
        }
        Ok(differs)
    }

    /// `values` gives those of each item below `items`.
    pub fn set_all(&mut self, items: usize, mut values: impl FnMut(u32) -> Result<Vec<AttributeValue>>) -> Result<()> {
        let rows = (0..items as u32).map(|item| Ok(packed(&values(item)?)));
        rows.collect::<Result<Ragged<u32>>>().map(|rows| self.rows.set_ragged(&rows))
    }
}

fn packed(values: &[AttributeValue]) -> Vec<u32> {
    let mut row = Vec::new();
    for AttributeValue { words, is_code } in values {
        row.extend(words.iter().map(|word| word + FIRST_WORD));
        row.push(if *is_code { END_OF_CODE } else { END_OF_WORDS });
    }
    row
}
