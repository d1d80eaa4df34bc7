//! Finds an answer's rows by their id, for a join that would otherwise read the whole answer for each of its own rows.

use std::ffi::c_int;

use rusqlite::ffi;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::vtab::IndexInfo;
use xxhash_rust::xxh3::xxh3_64;

use super::table::Answer;
use crate::error::Result;

/// `sqlite3_vtab_in`, which SQLite has from 3.38 on.
pub type VtabIn = unsafe extern "C" fn(*mut ffi::sqlite3_index_info, c_int, c_int) -> c_int;

/// Whether a lookup may serve an equality. One for `IN` would give the rows in the order of its values, not of rank.
pub fn serves(info: &IndexInfo, constraint: usize, vtab_in: VtabIn) -> bool {
    const { assert!(size_of::<IndexInfo>() == size_of::<*mut ffi::sqlite3_index_info>()) };
    // SAFETY: an `IndexInfo` is nothing but the pointer that SQLite has passed to the running xBestIndex, which is where
    // this routine may be called. With -1 it only reads.
    let is_in = unsafe { vtab_in(std::mem::transmute_copy(info), constraint as c_int, -1) } != 0;
    !is_in && info.collation(constraint).is_ok_and(|name| name.eq_ignore_ascii_case("binary"))
}

/// The hash of each row's id with the row's position, in order.
pub struct RowsById(Vec<(u64, usize)>);

impl RowsById {
    pub fn new(rows: &mut dyn Answer, column: usize, end: Option<usize>) -> Result<Self> {
        let mut all = Vec::new();
        while end.is_none_or(|end| all.len() < end) && rows.seek(all.len(), end)? {
            let hash = match rows.value(all.len(), column)? {
                ToSqlOutput::Borrowed(id) => hash(id),
                ToSqlOutput::Owned(id) => hash((&id).into()),
                _ => 0,
            };
            all.push((hash, all.len()));
        }
        all.sort_unstable();
        Ok(Self(all))
    }

    /// The first position, `from` that one on, whose id may equal this one. SQLite decides whether it does.
    pub fn find(&self, id: u64, from: usize) -> Option<usize> {
        let next = self.0.get(self.0.partition_point(|&row| row < (id, from)));
        next.filter(|row| row.0 == id).map(|row| row.1)
    }
}

/// The same for all values that some affinity makes equal, such as 7 and '007'.
pub fn hash(value: ValueRef) -> u64 {
    let of_number = |number: f64| (number + 0.0).to_bits();
    match value {
        ValueRef::Null => 0,
        ValueRef::Integer(number) => of_number(number as f64),
        ValueRef::Real(number) => of_number(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            let number = str::from_utf8(bytes).ok().and_then(|text| text.trim().parse().ok());
            number.map_or_else(|| xxh3_64(bytes), of_number)
        }
    }
}
