//! Users' attributes as segments: the people who share a value, or whose quantities lie in one range.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::data::attributes::{Attribute, Attributes};
use crate::kernels::Ragged;

/// A smaller segment teaches nothing, and its key could tell of a single person.
const FEWEST_MEMBERS: usize = 5;
/// The largest segments are kept, of the attributes that most users have.
const MOST_SEGMENTS: usize = 2000;
const MOST_PARTITIONS: usize = 24;
/// A quantity is cut into this many ranges, with as many users each.
const RANGES: usize = 6;

/// One way to part the users: by an attribute's values or, with `edges`, by its ranges.
#[derive(Serialize, Deserialize)]
struct Partition {
    name: String,
    edges: Vec<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Segments {
    /// Of all the attributes, with or without segments.
    pub names: Vec<String>,
    partitions: Vec<Partition>,
    /// Each one's key and partition, in order of key.
    all: Vec<(u64, u32)>,
}

impl Partition {
    fn key(&self, value: Attribute) -> Option<u64> {
        let range = || self.edges.partition_point(|&edge| edge <= value.number) as u8;
        match self.edges.is_empty() {
            true => Some(value.key),
            false => (!value.number.is_nan()).then(|| Attribute::key(&self.name, &[0, range()])),
        }
    }
}

impl Segments {
    /// `active` are the rows of the users who can teach something.
    pub fn new(attributes: &Attributes, active: &[u32]) -> Self {
        let values = || active.iter().flat_map(|&user| attributes.of(user)).map(|(_, value)| (value.name, value));
        let by_name = Ragged::group(attributes.names.len(), values);
        let mut named = Vec::from_iter(attributes.names.iter().zip(by_name.rows()));
        named.sort_by(|a, b| b.1.len().cmp(&a.1.len()).then(a.0.cmp(b.0)));
        let (mut partitions, mut sized) = (Vec::new(), Vec::new());
        for (name, values) in named {
            // Codes are often numbers too, so a quantity is parted both ways.
            for edges in [Some(Vec::new()), edges(values)].into_iter().flatten() {
                let (partition, mut sizes) = (Partition { name: name.clone(), edges }, HashMap::new());
                values
                    .iter()
                    .filter_map(|&value| partition.key(value))
                    .for_each(|key| *sizes.entry(key).or_insert(0) += 1);
                sizes.retain(|_, size| *size >= FEWEST_MEMBERS);
                if !sizes.is_empty() && partitions.len() < MOST_PARTITIONS {
                    sized.extend(sizes.into_iter().map(|(key, size)| (size, key, partitions.len() as u32)));
                    partitions.push(partition);
                }
            }
        }
        sized.sort_unstable();
        let mut all =
            Vec::from_iter(sized.iter().rev().take(MOST_SEGMENTS).map(|&(_, key, partition)| (key, partition)));
        all.sort_unstable();
        Self { names: attributes.names.clone(), partitions, all }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn partitions(&self) -> usize {
        self.partitions.len()
    }

    pub fn partition(&self, segment: u32) -> usize {
        self.all[segment as usize].1 as usize
    }

    /// The attribute that a segment goes by.
    pub fn name(&self, segment: u32) -> &str {
        &self.partitions[self.partition(segment)].name
    }

    /// Those of someone with these values, in order.
    pub fn of<'a>(&self, values: impl Iterator<Item = (&'a str, Attribute)>) -> Vec<u32> {
        let mut found = Vec::new();
        for (name, value) in values {
            let keys = self.partitions.iter().filter(|own| own.name == name).filter_map(|own| own.key(value));
            let places = keys.filter_map(|key| self.all.binary_search_by_key(&key, |segment| segment.0).ok());
            found.extend(places.map(|place| place as u32));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    pub fn are_sound(&self) -> bool {
        self.partitions.len() <= MOST_PARTITIONS
            && self.all.iter().all(|segment| (segment.1 as usize) < self.partitions.len())
    }
}

/// Those between a quantity's ranges; `None` if it is a category, or has too few values for three ranges.
fn edges(values: &[Attribute]) -> Option<Vec<f64>> {
    let mut numbers = Vec::from_iter(values.iter().map(|value| value.number).filter(|number| !number.is_nan()));
    // A few such as "unknown" do not make an age a category.
    if 2 * numbers.len() <= values.len() {
        return None;
    }
    numbers.sort_unstable_by(f64::total_cmp);
    let mut edges = Vec::from_iter((1..RANGES).map(|at| numbers[at * numbers.len() / RANGES]));
    edges.dedup();
    edges.retain(|&edge| edge > numbers[0]);
    (edges.len() > 1).then_some(edges)
}
