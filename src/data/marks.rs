//! How far each input table has been read, so that the rows added since can be read alone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By the input's place in the options. One that has no rowids has no mark.
pub type Marks = BTreeMap<String, Mark>;

/// Rowids are reused after a delete, and `VACUUM` can renumber them. So a mark holds only while its row is as it was.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// That of the last row; `None` if there was no row.
    pub rowid: Option<i64>,
    /// A hash of that row.
    pub content: u64,
    /// The rows up to there, where the rowid is an INTEGER PRIMARY KEY and so need not grow.
    pub rows: Option<i64>,
    /// The rowids, in order, of the latest rows that failed the input's `where`. An order that was pending may have
    /// been paid since, so these count as new.
    pub waiting: Vec<i64>,
}

impl Mark {
    /// Whether the two are at one row, which has not changed.
    pub fn is_at(&self, other: &Self) -> bool {
        (self.rowid, self.content) == (other.rowid, other.content)
    }

    /// Whether this row has yet to be read.
    pub fn is_new(&self, rowid: i64) -> bool {
        Some(rowid) > self.rowid || self.waiting.binary_search(&rowid).is_ok()
    }
}
