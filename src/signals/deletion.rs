//! Takes deleted events out of the links between items, without fitting those again.
//!
//! A history links each of its items to all the others. Left in, these links would all point to an item that is deleted
//! from it. Values count as shares of the largest, so that item would drown the rest of the user's list.

use hashbrown::{HashMap, HashSet};

use crate::error::Result;
use crate::events::change::LogChange;
use crate::kernels::Entry;
use crate::sections::{Rows, Source};

/// A history that has lost some of its items, and kept others.
pub struct Deletion {
    /// The sum of its weights before.
    degree: f32,
    /// Each item by the model's number.
    kept: Vec<(u32, Member)>,
    deleted: HashMap<u32, Member>,
}

#[derive(Clone, Copy)]
struct Member {
    weight: f32,
    holders: f32,
}

/// Two items that met in a history.
pub struct Meeting {
    /// How many histories hold each: the item that the link is from, and the one that it leads to.
    pub holders: [f32; 2],
    /// The sum of the history's weights.
    pub degree: f32,
}

impl Deletion {
    /// `holders` says how many histories held each of the change's items before it.
    pub fn all(change: &LogChange, holders: &[f32]) -> Vec<Self> {
        let member =
            |entry: &Entry| (change.items[entry.at()], Member { weight: entry.value, holders: holders[entry.at()] });
        let both = change.activities[0].histories.rows().zip(change.logs[1].timelines.rows());
        both.filter_map(|(before, after)| {
            let left: HashSet<u32> = after.iter().map(|event| event.item).collect();
            let (kept, deleted): (Vec<&Entry>, Vec<&Entry>) = before.iter().partition(|own| left.contains(&own.index));
            (!kept.is_empty() && !deleted.is_empty()).then(|| Self {
                degree: before.iter().map(|own| own.value).sum(),
                kept: kept.into_iter().map(member).collect(),
                deleted: deleted.into_iter().map(member).collect(),
            })
        })
        .collect()
    }

    /// Lowers each link from a kept item to a deleted one by what their meeting was `worth`, to zero at most.
    pub fn unlink(&self, links: &mut Rows<Entry>, source: &dyn Source, worth: impl Fn(Meeting) -> f32) -> Result<()> {
        for &(item, from) in &self.kept {
            let lowered = |link: &Entry| match self.deleted.get(&link.index) {
                Some(to) if link.value > 0.0 => {
                    let meeting = Meeting { holders: [from.holders, to.holders], degree: self.degree };
                    let value = link.value - from.weight * to.weight * worth(meeting);
                    (value > 0.0).then(|| Entry::new(link.index, value))
                }
                _ => Some(*link),
            };
            let before = links.row(source, item)?;
            let after = Vec::from_iter(before.iter().filter_map(lowered));
            if after != before {
                links.set_row(source, item, &after)?;
            }
        }
        Ok(())
    }
}
