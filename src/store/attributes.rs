//! Reads the attributes of items and of users: from an input with a row for each value, and from a table's columns.

use hashbrown::HashMap;
use rusqlite::types::ValueRef;

use super::dataset::Reader;
use super::events::is_placeholder;
use super::input::{Only, Row};
use super::tombstones::TombstoneCheck;
use super::values::{self, Parsed};
use crate::data::attributes::{Attribute, Attributes, PUBLISHED, UserAttributes};
use crate::error::Result;
use crate::events::dialect;
use crate::ids::{Id, Ids};
use crate::kernels::Ragged;
use crate::limits;
use crate::memory::Meter;
use crate::options::Searchable;

#[derive(Default)]
struct Gathered<'a> {
    /// `None` where a search finds nothing.
    findable: Option<&'a Searchable>,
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

impl Gathered<'_> {
    /// False if the cell is empty.
    fn add(&mut self, item: u32, name: &str, row: &Row, column: usize) -> Result<bool> {
        let (name, before) = (name.trim().to_lowercase(), self.values.len());
        let number = *self.numbers.entry_ref(&name).or_insert(self.names.len() as u32);
        if number as usize == limits::ATTRIBUTE_NAMES {
            return Err(row.fault(
                column,
                &format!("has one name more than the limit of {} attributes", limits::ATTRIBUTE_NAMES),
            ));
        }
        let is_searchable = || self.findable.is_some_and(|findable| findable.holds(&name));
        self.are_searchable.extend((number as usize == self.names.len()).then(is_searchable));
        let quantity =
            |value: f64| Attribute { name: number, key: Attribute::key(&name, &value.to_le_bytes()), number: value };
        if name == PUBLISHED {
            self.values.extend(row.get(column, values::time)?.map(quantity));
            self.releases.extend(row.get(column, release)?.map(|from| (item, from)));
        } else if let Some(text) = row.get(column, values::text)? {
            // A JSON array is how one column holds several tags.
            let tags = text.starts_with('[').then(|| serde_json::from_str::<Vec<String>>(&text).ok()).flatten();
            for value in tags.iter().flatten().map(String::as_str).chain(tags.is_none().then_some(&*text)) {
                self.values.extend(Attribute::read((&name, number), value));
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

    /// Takes a row of an id, a name and a value, unless the id gets no `number`.
    fn add_row(&mut self, row: &Row, number: impl FnOnce(Id) -> Result<Option<u32>>) -> Result<bool> {
        let short_text = |value| values::id(value).and_then(|_| values::text(value));
        let (Some(id), Some(name)) = (row.get(0, values::id)?, row.get(1, short_text)?) else { return Ok(false) };
        number(id)?.map_or(Ok(false), |item| self.add(item, &name, row, 2))
    }

    /// Takes each of a row's columns from the `first` on, under its own name.
    fn add_columns(&mut self, item: u32, row: &Row, first: usize) -> Result<bool> {
        (first..row.len()).try_for_each(|column| self.add(item, row.name(column), row, column).map(drop)).map(|()| true)
    }

    fn finish(mut self, count: usize) -> Attributes {
        self.searchable.sort_unstable();
        self.searchable.dedup();
        let rows = Ragged::by_row(count, self.items, self.values);
        Attributes { names: self.names, rows, releases: self.releases, searchable: self.searchable }
    }
}

impl Reader<'_> {
    /// Those of all items, or `only` of some. An item that is not known yet is taken in only if `adds_items`.
    pub(super) fn attributes(&mut self, items: &mut Ids, adds_items: bool, only: Option<&[Id]>) -> Result<Attributes> {
        let mut gathered = Gathered { findable: Some(&self.inputs.searchable), ..Gathered::default() };
        let only = only.map(|ids| Only { field: 0, ids });
        let mut number = |id: Id| if adds_items { Some(items.number(id)) } else { items.find(id) };
        if let Some(input) = &self.inputs.document_attributes {
            self.open(input)?.scan(self.db, &only.into(), |row| {
                let Some(item) = row.get(0, values::id)?.and_then(&mut number) else { return Ok(false) };
                gathered.add(item, PUBLISHED, row, 1)?;
                gathered.add_columns(item, row, 2)
            })?;
        }
        self.scan("attributes", only, |row| gathered.add_row(row, |id| Ok(number(id))))?;
        Ok(gathered.finish(items.len()))
    }

    /// Those of all users, or `only` of some. A forgotten user has none, unless they have started afresh: `has_events`
    /// is asked whether they have any that their tombstone lets through.
    pub fn user_attributes(
        &mut self,
        only: Option<&[Id]>,
        has_events: impl Fn(Id) -> Result<bool>,
    ) -> Result<UserAttributes> {
        let (mut gathered, mut users, only) =
            (Gathered::default(), Ids::default(), only.map(|ids| Only { field: 0, ids }));
        let (mut tombstones, dialect) = (TombstoneCheck::new(self.db)?, self.dialect.clone());
        let mut number = |user: Id| {
            let is_forgotten = tombstones.as_mut().map_or(Ok(false), |all| all.covers(user, f64::NAN))?;
            let is_left_out = is_placeholder(user) || dialect.is_guest(user) || is_forgotten && !has_events(user)?;
            Ok((!is_left_out).then(|| users.number(user)))
        };
        if self.inputs.get("users").is_some() {
            self.scan("users", only, |row| {
                let user = row.get(0, values::id)?.map_or(Ok(None), &mut number)?;
                user.map_or(Ok(false), |user| gathered.add_columns(user, row, 1))
            })?;
        }
        self.scan("user_attributes", only, |row| gathered.add_row(row, &mut number))?;
        Ok(UserAttributes { attributes: gathered.finish(users.len()), users })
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
