//! Ids of items, users and words. `7`, `7.0`, `'7'` and `'7.0'` are one id; `'007'` is another.
//!
//! A BLOB of 16 bytes and the text that SQL's `hex()` makes of it are one id too, since JSON can hold no BLOB.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::num::NonZeroU32;

use hashbrown::{HashMap, HashTable};
use xxhash_rust::xxh3::xxh3_64;

use crate::kernels::{Ragged, mix};

/// The length of a BLOB that is an id: that of a UUID.
pub const BLOB_BYTES: usize = 16;

/// An id as it was spelled, which is how results give it back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Id<'a> {
    Integer(i64),
    Real(f64),
    /// UTF-8.
    Text(&'a [u8]),
    Blob(&'a [u8; BLOB_BYTES]),
}

/// What makes two spellings the same id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    Integer(i64),
    Text(Cow<'a, [u8]>),
}

impl<'a> Id<'a> {
    pub fn text(text: &'a str) -> Self {
        Self::Text(text.as_bytes())
    }

    pub fn from_json(value: &'a serde_json::Value) -> Option<Self> {
        value.as_str().map(Id::text).or(value.as_i64().map(Id::Integer)).or(value.as_f64().map(Id::Real))
    }

    /// A JSON array of ids. NULLs in it are passed over.
    pub fn list(array: &'a serde_json::Value) -> Option<Vec<Self>> {
        array.as_array()?.iter().filter(|each| !each.is_null()).map(Self::from_json).collect()
    }

    #[inline]
    pub fn key(self) -> Key<'a> {
        const LIMIT: f64 = -(i64::MIN as f64);
        match self {
            Self::Integer(number) => Key::Integer(number),
            Self::Real(number) if number.fract() == 0.0 && (-LIMIT..LIMIT).contains(&number) => {
                Key::Integer(number as i64)
            }
            Self::Real(number) => Key::Text(number.to_string().into_bytes().into()),
            Self::Text(text) => plain_integer(text).map_or(Key::Text(text.into()), Key::Integer),
            Self::Blob(bytes) => Key::Text(hex(bytes).into_bytes().into()),
        }
    }

    /// The stored form: a byte for the type, and then the value.
    pub fn encode(self) -> Vec<u8> {
        match self {
            Self::Integer(number) => [b"i", &number.to_le_bytes()[..]].concat(),
            Self::Real(number) => [b"r", &number.to_le_bytes()[..]].concat(),
            Self::Text(text) => [b"t", text].concat(),
            Self::Blob(bytes) => [b"b", &bytes[..]].concat(),
        }
    }

    #[inline]
    pub fn decode(stored: &'a [u8]) -> Option<Self> {
        match stored.split_first()? {
            (b'i', number) => Some(Self::Integer(i64::from_le_bytes(number.try_into().ok()?))),
            (b'r', number) => Some(Self::Real(f64::from_le_bytes(number.try_into().ok()?))),
            (b't', text) => Some(Self::Text(text)),
            (b'b', bytes) => bytes.try_into().ok().map(Self::Blob),
            _ => None,
        }
    }

    /// The order of `ORDER BY`: numbers by value, and then text and BLOBs by their bytes.
    pub fn order(self, other: Self) -> Ordering {
        let rank = |id| match id {
            Self::Integer(number) => (number as f64, number, &[][..]),
            Self::Real(number) => (number, number as i64, &[][..]),
            Self::Text(text) => (f64::INFINITY, 0, text),
            Self::Blob(bytes) => (f64::INFINITY, 1, &bytes[..]),
        };
        let (a, b) = (rank(self), rank(other));
        a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)).then_with(|| a.2.cmp(b.2))
    }
}

impl fmt::Display for Id<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(number) => write!(out, "{number}"),
            Self::Real(number) => write!(out, "{number:?}"),
            Self::Text(text) => write!(out, "'{}'", crate::error::excerpt(&String::from_utf8_lossy(text))),
            Self::Blob(bytes) => write!(out, "x'{}'", hex(bytes)),
        }
    }
}

impl Key<'_> {
    /// Part of the stored format, so it must never change.
    pub fn stable_hash(&self) -> u64 {
        match self {
            Self::Integer(number) => mix(*number as u64),
            Self::Text(text) => xxh3_64(text),
        }
    }
}

fn hex(bytes: &[u8; BLOB_BYTES]) -> String {
    format!("{:032X}", u128::from_be_bytes(*bytes))
}

/// The integer that `text` spells in the way SQLite would print it, with or without `.0`.
#[inline]
fn plain_integer(text: &[u8]) -> Option<i64> {
    let text = text.strip_suffix(b".0").unwrap_or(text);
    let (negative, digits) = text.strip_prefix(b"-").map_or((false, text), |digits| (true, digits));
    if !matches!(digits, [b'1'..=b'9', ..]) || digits.len() > 19 {
        return (text == b"0").then_some(0);
    }
    let size = digits
        .iter()
        .try_fold(0_u64, |size, digit| digit.is_ascii_digit().then(|| size * 10 + u64::from(digit - b'0')))?;
    i64::try_from(if negative { -i128::from(size) } else { size.into() }).ok()
}

/// Numbers ids in the order in which they are first met.
#[derive(Clone, Default)]
pub struct Ids {
    spellings: Ragged<u8>,
    /// Most ids are small integers, and an array finds those without a hash's scattered reads.
    small: Vec<Option<NonZeroU32>>,
    integers: HashMap<i64, u32>,
    texts: HashTable<u32>,
}

impl Ids {
    pub fn len(&self) -> usize {
        self.spellings.len()
    }

    /// About the memory that the ids take.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.spellings.values().len() + 32 * self.len()
    }

    /// `None` for a number that no id holds.
    pub fn get(&self, number: u32) -> Option<Id<'_>> {
        Id::decode(self.spellings.row(number as usize))
    }

    #[inline]
    pub fn find(&self, id: Id) -> Option<u32> {
        match id.key() {
            Key::Integer(integer) => match usize::try_from(integer).ok().and_then(|at| *self.small.get(at)?) {
                Some(next_number) => Some(next_number.get() - 1),
                None => self.integers.get(&integer).copied(),
            },
            key => self
                .texts
                .find(key.stable_hash(), |&number| self.get(number).is_some_and(|id| id.key() == key))
                .copied(),
        }
    }

    /// The id's number, which is a new one if the id is.
    #[inline]
    pub fn number(&mut self, id: Id) -> u32 {
        self.find(id).unwrap_or_else(|| self.push(Some(id)))
    }

    /// As `number`, but quick where the id is that of `last`, as it is in rows that come in runs.
    #[inline]
    pub fn number_near(&mut self, id: Id, last: &mut u32) -> u32 {
        if self.get(*last) != Some(id) {
            *last = self.number(id);
        }
        *last
    }

    /// Gives the next number to an id that is not here yet, or to none.
    fn push(&mut self, id: Option<Id>) -> u32 {
        let number = self.len() as u32;
        self.spellings.push(id.map_or(Vec::new(), Id::encode));
        let hash =
            |number: &u32| Id::decode(self.spellings.row(*number as usize)).map_or(0, |id| id.key().stable_hash());
        match id.map(Id::key) {
            Some(Key::Integer(integer)) if (0..4 * i64::from(number) + 4096).contains(&integer) => {
                self.small.resize(self.small.len().max(integer as usize + 1), None);
                self.small[integer as usize] = NonZeroU32::new(number + 1);
            }
            Some(Key::Integer(integer)) => drop(self.integers.insert(integer, number)),
            Some(key) => drop(self.texts.insert_unique(key.stable_hash(), number, hash)),
            None => {}
        }
        number
    }

    /// Each id in its stored form.
    pub fn spellings(&self) -> &Ragged<u8> {
        &self.spellings
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, Id<'_>)> {
        (0..self.len() as u32).filter_map(|number| Some((number, self.get(number)?)))
    }
}

/// Each id takes the next number, and `None` leaves one unused.
impl<'a> FromIterator<Option<Id<'a>>> for Ids {
    fn from_iter<I: IntoIterator<Item = Option<Id<'a>>>>(all: I) -> Self {
        let mut ids = Self::default();
        for id in all {
            ids.push(id);
        }
        ids
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_keep_their_numbers_in_whatever_order_they_come() {
        let integers = [9000, -1, i64::MAX, 0].into_iter().chain((1..20_000).filter(|&integer| integer != 9000));
        let mut ids: Ids = integers.clone().map(|integer| Some(Id::Integer(integer))).collect();
        assert!(integers.zip(0..).all(|(integer, number)| ids.number(Id::Integer(integer)) == number));
        assert_eq!(ids.find(Id::Integer(20_000)), None);
    }

    #[test]
    fn spellings_of_one_integer_are_one_id() {
        for id in [Id::Real(7.0), Id::text("7"), Id::text("7.0")] {
            assert_eq!(id.key(), Key::Integer(7));
        }
        assert_eq!(Id::text("-9223372036854775808").key(), Key::Integer(i64::MIN));
        assert_eq!(Id::Real(7.5).key(), Id::text("7.5").key());
        for text in ["007", "+7", " 7", "7.", "7.00", "-0", "7e0", "9223372036854775808", "-", ".0"] {
            assert_eq!(Id::text(text).key(), Key::Text(text.as_bytes().into()));
        }
    }
}
