//! Leaves the items whose rows have gone out of a live list, as it is read.

use std::rc::Rc;

use rusqlite::types::ToSqlOutput;

use super::table::Answer;
use crate::error::Result;
use crate::store::live::{Live, Presence};
use crate::store::snapshot::Snapshot;

struct Present {
    rows: Box<dyn Answer>,
    /// The place of the item. If that is not the first, the first is the rank.
    item_column: usize,
    presence: Presence,
    snapshot: Rc<Snapshot>,
    /// The positions among `rows` of those that have been kept, and the number that have been looked at.
    kept: Vec<usize>,
    read: usize,
}

pub fn only(
    live: Option<&Live>,
    snapshot: &Rc<Snapshot>,
    item_column: usize,
    rows: Box<dyn Answer>,
) -> Result<Box<dyn Answer>> {
    Ok(match live.map(Live::presence).transpose()?.flatten() {
        Some(presence) => {
            Box::new(Present { rows, item_column, presence, snapshot: snapshot.clone(), kept: Vec::new(), read: 0 })
        }
        None => rows,
    })
}

impl Answer for Present {
    fn seek(&mut self, position: usize, end: Option<usize>) -> Result<bool> {
        while self.kept.len() <= position {
            // Asking for twice what has been passed over keeps a list with many gaps from being made again and again.
            if !self.rows.seek(self.read, end.map(|end| end.saturating_add(2 * (self.read - self.kept.len()))))? {
                return Ok(false);
            }
            let is_there = match self.rows.value(self.read, self.item_column)? {
                ToSqlOutput::Borrowed(item) => self.presence.holds(&self.snapshot.pages.db, item)?,
                ToSqlOutput::Owned(item) => self.presence.holds(&self.snapshot.pages.db, (&item).into())?,
                _ => true,
            };
            self.kept.extend(is_there.then_some(self.read));
            self.read += 1;
        }
        self.rows.seek(self.kept[position], None)
    }

    fn value(&self, position: usize, column: usize) -> Result<ToSqlOutput<'_>> {
        self.rows.value(if column < self.item_column { position } else { self.kept[position] }, column)
    }
}
