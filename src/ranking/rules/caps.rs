//! The option `most_per`: once a value has had its rows, the other items that have it are left out.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::error::Result;
use crate::options::by_attribute::ByAttribute;
use crate::ranking::facets::{Facet, Facets};
use crate::sections::Source;

#[derive(Clone, Default)]
pub struct Caps(Vec<Cap>);

#[derive(Clone)]
struct Cap {
    facet: Arc<Facet>,
    most: usize,
    /// The rows so far, by value.
    rows: HashMap<u32, usize>,
    /// The values that have become full since `barred` was last asked.
    filled: Vec<u32>,
}

impl Caps {
    pub fn new(given: &ByAttribute<usize>, facets: &Facets, source: &dyn Source) -> Result<Self> {
        let cap = |(name, most): &(String, usize)| {
            Ok(Cap { facet: facets.get(source, "most_per", name)?, most: *most, rows: HashMap::new(), filled: vec![] })
        };
        given.iter().map(cap).collect::<Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether none of the item's values is full.
    pub fn admit(&self, item: u32) -> bool {
        self.0.iter().all(|Cap { facet, most, rows, .. }| {
            facet.values.row(item as usize).iter().all(|value| rows.get(value).is_none_or(|rows| rows < most))
        })
    }

    /// Counts the item as listed.
    pub fn count(&mut self, item: u32) {
        for Cap { facet, most, rows, filled } in &mut self.0 {
            for &value in facet.values.row(item as usize) {
                let rows = rows.entry(value).or_insert(0);
                *rows += 1;
                filled.extend((rows == most).then_some(value));
            }
        }
    }

    /// The items that have lost their chance of a row since this was last asked.
    pub fn barred(&mut self) -> impl Iterator<Item = u32> {
        self.0.iter_mut().flat_map(|Cap { facet, filled, .. }| {
            filled.drain(..).flat_map(|value| facet.holders.row(value as usize)).copied()
        })
    }
}
