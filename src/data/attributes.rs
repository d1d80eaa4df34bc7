//! What the attributes input, and columns of the documents, say about items; and the same for users.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::error::{Result, excerpt, invalid, suggest};
use crate::ids::Ids;
use crate::kernels::{Ragged, mix};

/// The attribute that is an item's time.
pub const PUBLISHED: &str = "published";

#[derive(Clone, Copy, Debug)]
pub struct Attribute {
    /// A place in `Attributes::names`.
    pub name: u32,
    /// A hash of the name and the value, which is the same however the value is spelled.
    pub key: u64,
    /// NaN if the value is not a number.
    pub number: f64,
}

impl Attribute {
    pub fn key(name: &str, value: &[u8]) -> u64 {
        xxh3_64_with_seed(value, xxh3_64(name.as_bytes()))
    }

    /// A value of the attribute with that name and place, from its spelling; `None` for a blank one.
    pub fn read((name, place): (&str, u32), spelling: &str) -> Option<Self> {
        let text = Some(spelling.trim()).filter(|text| !text.is_empty())?;
        // Adding zero turns -0 into 0.
        Some(match text.parse::<f64>().ok().filter(|number| number.is_finite()).map(|number| number + 0.0) {
            Some(number) => Self { name: place, key: Self::key(name, &number.to_le_bytes()), number },
            None => Self { name: place, key: Self::key(name, text.to_lowercase().as_bytes()), number: f64::NAN },
        })
    }
}

#[derive(Clone, Default)]
pub struct Attributes {
    /// In lower case.
    pub names: Vec<String>,
    /// A row for each item.
    pub rows: Ragged<Attribute>,
    /// The items whose `published` is a date or Unix time, each with the Unix second from which it may be listed.
    pub releases: Vec<(u32, f64)>,
    /// The values that a search finds, each with its item, in order.
    pub searchable: Vec<(u32, Box<str>)>,
}

/// The users who have a row in an input of attributes, whether or not they have events.
#[derive(Clone, Default)]
pub struct UserAttributes {
    /// They are numbered as those rows met them, and not as `Dataset::users` are.
    pub users: Ids,
    /// A row for each of those.
    pub attributes: Attributes,
}

impl Attributes {
    /// An item's attributes with their names, but for its time.
    pub fn of(&self, item: u32) -> impl Iterator<Item = (&str, Attribute)> {
        self.named(item).filter(|(name, _)| *name != PUBLISHED)
    }

    pub fn searchable_of(&self, item: u32) -> impl Iterator<Item = &str> {
        let from = &self.searchable[self.searchable.partition_point(|value| value.0 < item)..];
        from.iter().take_while(move |value| value.0 == item).map(|value| &*value.1)
    }

    fn named(&self, item: u32) -> impl Iterator<Item = (&str, Attribute)> {
        self.rows.row(item as usize).iter().map(|&attribute| (self.names[attribute.name as usize].as_str(), attribute))
    }

    /// In the log's unit. Of several, the earliest.
    pub fn published(&self, item: u32) -> Option<f64> {
        self.named(item).filter(|(name, _)| *name == PUBLISHED).map(|(_, time)| time.number).reduce(f64::min)
    }

    /// Each item's price, by the name that the option `value` gives: the lowest of several, and 0 for none.
    pub fn prices(&self, name: &str) -> Result<Vec<f64>> {
        /// Sums of squares must stay finite.
        const HIGHEST: f64 = 1e30;
        let price = |item: u32| {
            let numbers = self.named(item).filter(|(own, _)| *own == name).map(|(_, value)| value.number);
            numbers.fold(f64::NAN, f64::min)
        };
        let prices: Vec<f64> = (0..self.rows.len() as u32).map(price).collect();
        if prices.iter().all(|price| price.is_nan()) {
            let help = match self.names.iter().any(|own| own == name) {
                true => "write prices as plain numbers, as in 12.50".into(),
                false => suggest(name, self.names.iter().map(String::as_str)),
            };
            let name = excerpt(name);
            return Err(invalid!(
                "the option \"value\" names \"{name}\", and no item has a number as that attribute; {help}"
            ));
        }
        Ok(prices.into_iter().map(|price| if price > 0.0 { price.min(HIGHEST) } else { 0.0 }).collect())
    }

    /// For each item, a number that changes when its attributes do, in whatever order they come; 0 if it has none.
    pub fn fingerprints(&self) -> Vec<u64> {
        let fingerprint = |row: &[Attribute]| row.iter().map(|attribute| mix(attribute.key)).reduce(u64::wrapping_add);
        let rows = self.rows.rows().take(if self.rows.values().is_empty() { 0 } else { usize::MAX });
        rows.map(|row| fingerprint(row).map_or(0, |sum| sum.max(1))).collect()
    }
}
