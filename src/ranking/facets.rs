//! The items' attributes as they were given, which rules go by whatever signals the model has.

use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::data::attributes::{Attribute, Attributes};
use crate::error::{Result, excerpt, invalid, suggest};
use crate::kernels::Ragged;
use crate::sections::{Blob, Codec, Column, Element, Rows, Source, Varints, sections};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Value {
    key: u64,
    /// A place among the names.
    name: u32,
    /// Its logarithm: minus infinity for a number that has none, and NaN for a category.
    log: f32,
}

/// No float64 has a larger logarithm.
const LARGEST_LOG: f32 = 750.0;

impl Element for Value {
    fn is_sound(&self) -> bool {
        !self.log.is_finite() || self.log.abs() < LARGEST_LOG
    }
}

#[derive(Serialize, Deserialize)]
struct Name {
    name: String,
    /// Made when it is first asked for. Versions of a model share it until an attribute changes.
    #[serde(skip)]
    facet: OnceLock<Arc<Facet>>,
}

sections! {
    pub struct Facets {
        /// `None` unless a training has set the others, which updates only keep up.
        names: Blob<Option<Vec<Name>>> = Blob::new("facet_names"),
        values: Column<Value> = Column::new("facet_values"),
        /// Each item's places among the values.
        items: Rows<u32> = Rows::versioned("facet_items", 1, Codec::packed::<Varints>()),
        /// The logarithm of the units in which each item is usually bought, as the training saw them.
        units: Column<f32> = Column::new("facet_units"),
    }
}

/// One attribute, both by item and by value. Its values are numbered from 0.
pub struct Facet {
    name: String,
    numbers: HashMap<u64, u32>,
    pub values: Ragged<u32>,
    /// Each row is in order.
    pub holders: Ragged<u32>,
    /// For each item, the logarithm of its quantity over the median one. Empty if no item has a number above zero.
    pub logs: Vec<f32>,
    /// If the quantity is money for one unit, the logarithm of each item's usual units.
    pub units: Vec<f32>,
}

/// Numbers names and values as they are met.
#[derive(Default)]
struct Dictionary {
    names: Vec<String>,
    values: Vec<Value>,
    numbers: HashMap<u64, u32>,
}

impl Dictionary {
    fn row(&mut self, attributes: &Attributes, item: u32) -> Vec<u32> {
        let mut row = Vec::new();
        for (name, Attribute { key, number, .. }) in attributes.of(item) {
            row.push(*self.numbers.entry(key).or_insert_with(|| {
                let place = self.names.iter().position(|own| own == name).unwrap_or(self.names.len());
                self.names.extend((place == self.names.len()).then(|| name.into()));
                let log = if number < 0.0 { f32::NEG_INFINITY } else { number.ln() as f32 };
                self.values.push(Value { key, name: place as u32, log });
                self.values.len() as u32 - 1
            }));
        }
        row.sort_unstable();
        row.dedup();
        row
    }
}

impl Facets {
    pub fn validate(&mut self, items: usize) -> Result<()> {
        self.values.validate(usize::MAX)?;
        self.units.validate(items)?;
        self.items.validate_sparse(items, usize::MAX)
    }

    pub fn set(&mut self, attributes: &Attributes, units: impl FnOnce() -> Vec<f32>) {
        let mut dictionary = Dictionary::default();
        let rows: Ragged<u32> =
            (0..attributes.rows.len() as u32).map(|item| dictionary.row(attributes, item)).collect();
        if !rows.values().is_empty() {
            self.items.set_ragged(&rows);
        }
        self.values.set_all(&dictionary.values);
        if dictionary.names.iter().any(|name| is_money(name)) {
            self.units.set_all(&units());
        }
        self.set_names(dictionary.names);
    }

    /// Takes in the `attributes` of the `changed` items.
    pub fn update(&mut self, source: &dyn Source, attributes: &Attributes, changed: &[u32]) -> Result<()> {
        let Some(names) = self.names.get(source)?.as_ref().filter(|_| !changed.is_empty()) else { return Ok(()) };
        let (names, values) = (names.iter().map(|own| own.name.clone()).collect(), self.values.pages(source)?.concat());
        let (known, numbers) = (values.len(), values.iter().map(|value| value.key).zip(0..).collect());
        let mut dictionary = Dictionary { names, values, numbers };
        changed.iter().try_for_each(|&item| self.items.set_row(source, item, &dictionary.row(attributes, item)))?;
        (0..).zip(dictionary.values).skip(known).try_for_each(|(at, value)| self.values.set(source, at, value))?;
        self.set_names(dictionary.names);
        Ok(())
    }

    fn set_names(&mut self, names: Vec<String>) {
        self.names.set(Some(names.into_iter().map(|name| Name { name, facet: OnceLock::new() }).collect()));
    }

    /// The attribute that an `option` names.
    pub fn get(&self, source: &dyn Source, option: &str, name: &str) -> Result<Arc<Facet>> {
        let Some(names) = self.names.get(source)? else {
            return Err(invalid!("the model does not hold what the option \"{option}\" needs; train it again"));
        };
        let Some((place, own)) = (0..).zip(names).find(|(_, own)| own.name == name) else {
            let (help, name) = (suggest(name, names.iter().map(|own| own.name.as_str())), excerpt(name));
            return Err(invalid!("the option \"{option}\" names the attribute \"{name}\", which no item has; {help}"));
        };
        if let Some(facet) = own.facet.get() {
            return Ok(facet.clone());
        }
        // Made outside the lock, which a fork could otherwise find held.
        let facet = self.gather(source, place, name)?;
        Ok(own.facet.get_or_init(|| facet.into()).clone())
    }

    fn gather(&self, source: &dyn Source, place: u32, name: &str) -> Result<Facet> {
        let (mut own, mut renumbered) = (Vec::<&Value>::new(), Vec::new());
        for value in self.values.pages(source)?.into_iter().flatten() {
            renumbered.push((value.name == place).then_some(own.len() as u32));
            own.extend((value.name == place).then_some(value));
        }
        let own_values = |row: &'_ [u32]| Vec::from_iter(row.iter().filter_map(|&at| *renumbered.get(at as usize)?));
        let values: Ragged<u32> = self.items.all(source)?.into_iter().map(own_values).collect();
        let lowest = |row: &[u32]| row.iter().map(|&value| own[value as usize].log).fold(f32::NAN, f32::min);
        let units = if is_money(name) { self.units.pages(source)? } else { Vec::new() };
        Ok(Facet {
            name: name.into(),
            numbers: own.iter().map(|value| value.key).zip(0..).collect(),
            holders: Ragged::group(own.len(), || values.pairs().map(|(item, value)| (value, item))),
            logs: about_the_median(values.rows().map(lowest).collect()),
            units: units.into_iter().flatten().map(|log| log.clamp(-LARGEST_LOG, LARGEST_LOG)).collect(),
            values,
        })
    }
}

impl Facet {
    /// `None` for a value that no item has had.
    pub fn find(&self, spelling: &str) -> Option<u32> {
        self.numbers.get(&Attribute::read((&self.name, 0), spelling)?.key).copied()
    }
}

/// Whether an attribute's name says that it is money for one unit.
fn is_money(name: &str) -> bool {
    ["price", "margin", "profit"].iter().any(|word| name.contains(word))
}

/// An item without a number counts as the median one, and one that is free as the cheapest.
fn about_the_median(logs: Vec<f32>) -> Vec<f32> {
    let mut known = Vec::from_iter(logs.iter().copied().filter(|log| log.is_finite()));
    let Some(lowest) = known.iter().copied().reduce(f32::min) else { return Vec::new() };
    let middle = known.len() / 2;
    let median = *known.select_nth_unstable_by(middle, f32::total_cmp).1;
    logs.into_iter().map(|log| if log < f32::INFINITY { log.max(lowest) - median } else { 0.0 }).collect()
}
