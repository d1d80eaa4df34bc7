//! Reads the items' attributes: from their own input, and from columns of the documents.

use hashbrown::HashMap;
use rusqlite::types::ValueRef;

use super::dataset::Reader;
use super::input::{InputTable, Only, Row};
use super::values::{self, Parsed};
use crate::data::attributes::{Attribute, Attributes, PUBLISHED};
use crate::error::Result;
use crate::events::dialect;
use crate::ids::{Id, Ids};
use crate::kernels::Ragged;
use crate::limits;
use crate::memory::Meter;
use crate::options::Searchable;

#[derive(Default)]
struct Gathered {
    names: Vec<String>,
    numbers: HashMap<String, u32>,
    items: Vec<u32>,
    values: Vec<Attribute>,
    releases: Vec<(u32, f64)>,
    /// By name.
    are_searchable: Vec<bool>,
    searchable: Vec<(u32, Box<str>)>,
    searchable_bytes: usize,
    meter: Meter,
}

impl Gathered {
    /// False if the cell is empty.
    fn add(&mut self, item: u32, name: &str, row: &Row, column: usize, searchable: &Searchable) -> Result<bool> {
        let (name, before) = (name.trim().to_lowercase(), self.values.len());
        let number = *self.numbers.entry_ref(&name).or_insert(self.names.len() as u32);
        if number as usize == limits::ATTRIBUTE_NAMES {
            return Err(row.fault(
                column,
                &format!("has one name more than the limit of {} attributes", limits::ATTRIBUTE_NAMES),
            ));
        }
        self.are_searchable.extend((number as usize == self.names.len()).then(|| searchable.holds(&name)));
        let quantity =
            |value: f64| Attribute { name: number, key: Attribute::key(&name, &value.to_le_bytes()), number: value };
        let of_text = |text: &str| match values::number(ValueRef::Text(text.as_bytes())) {
            Ok(value) => value.map(quantity),
            Err(_) => Some(Attribute {
                name: number,
                key: Attribute::key(&name, text.trim().to_lowercase().as_bytes()),
                number: f64::NAN,
            }),
        };
        if name == PUBLISHED {
            self.values.extend(row.get(column, values::time)?.map(quantity));
            self.releases.extend(row.get(column, release)?.map(|from| (item, from)));
        } else if let Some(text) = row.get(column, values::text)? {
            // A JSON array is how one column holds several tags.
            let tags = text.starts_with('[').then(|| serde_json::from_str::<Vec<String>>(&text).ok()).flatten();
            for value in tags.iter().flatten().map(String::as_str).chain(tags.is_none().then_some(&*text)) {
                self.values.extend(of_text(value));
                if self.are_searchable[number as usize] && !value.trim().is_empty() {
                    self.searchable.push((item, value.trim().into()));
                    self.searchable_bytes += value.len() + 64;
                }
            }
        }
        self.names.extend((number as usize == self.names.len()).then_some(name));
        self.items.resize(self.values.len(), item);
        self.meter.reach(2 * size_of_val(&self.values[..]) + self.searchable_bytes, "attributes")?;
        Ok(self.values.len() > before)
    }
}

impl Reader<'_> {
    /// Those of all items, or `only` of some. An item that is not known yet is taken in only if `adds_items`.
    pub(super) fn attributes(&mut self, items: &mut Ids, adds_items: bool, only: Option<&[Id]>) -> Result<Attributes> {
        let (mut gathered, only) = (Gathered::default(), only.map(|ids| Only { field: 0, ids }));
        let searchable = &self.inputs.searchable;
        let number = |items: &mut Ids, id: Id| if adds_items { Some(items.number(id)) } else { items.find(id) };
        if let Some(input) = &self.inputs.document_attributes {
            InputTable::open(self.db, input)?.scan(only.into(), |row| {
                let Some(item) = row.get(0, values::id)?.and_then(|id| number(items, id)) else { return Ok(false) };
                gathered.add(item, PUBLISHED, row, 1, searchable)?;
                (2..row.len())
                    .try_for_each(|column| gathered.add(item, row.name(column), row, column, searchable).map(drop))?;
                Ok(true)
            })?;
        }
        self.scan("attributes", only, |row| {
            let short_text = |value| values::id(value).and_then(|_| values::text(value));
            let (Some(id), Some(name)) = (row.get(0, values::id)?, row.get(1, short_text)?) else { return Ok(false) };
            number(items, id).map_or(Ok(false), |item| gathered.add(item, &name, row, 2, searchable))
        })?;
        let rows = Ragged::by_row(items.len(), gathered.items, gathered.values);
        gathered.searchable.sort_unstable();
        gathered.searchable.dedup();
        Ok(Attributes { names: gathered.names, rows, releases: gathered.releases, searchable: gathered.searchable })
    }
}

/// The Unix second from which an item with this `published` may be listed; `None` if that is no date or Unix time.
fn release(published: ValueRef) -> Parsed<f64> {
    /// A date with no offset may be that of any zone, and the earliest is this many seconds ahead of UTC.
    const EARLIEST_ZONE: f64 = 14.0 * 3600.0;
    if let Ok(number) = values::number(published) {
        return Ok(number.and_then(|at| Some(at / dialect::unit_of(at)?)));
    }
    let clock =
        published.as_str().unwrap_or_default().split_once(':').map_or(String::new(), |(_, clock)| clock.to_uppercase());
    let has_offset = ["+", "-", "Z", "UTC", "GMT"].iter().any(|sign| clock.contains(sign));
    Ok(values::time(published)?.map(|at| if has_offset { at } else { at - EARLIEST_ZONE }))
}
