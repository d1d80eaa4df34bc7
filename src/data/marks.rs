//! How far each input table has been read, so that the rows added since can be read alone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By the input's name. One that has no rowids has no mark.
pub type Marks = BTreeMap<String, Mark>;

/// Rowids are reused after a delete, and `VACUUM` can renumber them. So a mark holds only while its row is as it was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// That of the last row; `None` if there was no row.
    pub rowid: Option<i64>,
    /// A hash of that row.
    pub content: u64,
    /// The rows up to there, where the rowid is an INTEGER PRIMARY KEY and so need not grow.
    pub rows: Option<i64>,
}
