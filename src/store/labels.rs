//! Reads the labels of items that are already numbered.

use super::dataset::Reader;
use super::values;
use crate::error::Result;
use crate::ids::Ids;
use crate::kernels::Ragged;
use crate::limits;
use crate::memory::Meter;

#[derive(Default)]
pub struct LabelRows {
    pub names: Ids,
    /// A row for each item: the numbers of its labels, in order and each once.
    pub by_item: Ragged<u32>,
    /// Rows about other items.
    pub left_out: usize,
}

impl Reader<'_> {
    pub fn labels(&mut self, items: &Ids) -> Result<LabelRows> {
        let (mut labels, mut pairs, mut meter) = (LabelRows::default(), Vec::new(), Meter::default());
        self.scan("labels", None, |row| {
            let (Some(item), Some(name)) = (row.get(0, values::id)?, row.get(1, values::id)?) else { return Ok(false) };
            match items.find(item) {
                Some(item) => pairs.push((item, labels.names.number(name))),
                None => labels.left_out += 1,
            }
            if labels.names.len() > limits::LABELS {
                return Err(row.fault(
                    1,
                    &format!("is past the limit of {} distinct labels; leave out the rare ones", limits::LABELS),
                ));
            }
            meter.reach(size_of_val(&pairs[..]), "labels").map(|()| true)
        })?;
        pairs.sort_unstable();
        pairs.dedup();
        Ok(LabelRows { by_item: Ragged::group(items.len(), || pairs.iter().copied()), ..labels })
    }
}
