//! Marks the end of each input table, and says whether an earlier mark still holds.

use xxhash_rust::xxh3::Xxh3;

use super::dataset::Reader;
use super::input::InputTable;
use super::prepared::Prepared;
use super::values;
use crate::data::marks::{Mark, Marks};
use crate::error::{Result, excerpt};

/// The inputs whose rows each belong to the item in their first field, and those of events.
pub const OF_ITEMS: [&str; 4] = ["documents", "vectors", "embeddings", "attributes"];
pub const OF_EVENTS: [&str; 3] = ["ratings", "sessions", "events"];

/// The mark at the current row of [`InputTable::select`], which has this many fields.
pub fn mark_at(row: &Prepared, fields: usize) -> Result<Mark> {
    let mut hasher = Xxh3::new();
    for field in 0..fields {
        let value = row.value(field)?;
        hasher.update(values::shown(value).as_bytes());
        hasher.update(value.as_bytes().unwrap_or_default());
    }
    Ok(Mark { rowid: row.value(fields)?.as_i64().ok(), content: hasher.digest(), rows: None })
}

impl InputTable<'_> {
    /// The mark at the last row whose rowid is no more than `most`; `None` if there are no rowids.
    fn mark(&self, most: i64) -> Result<Option<Mark>> {
        if !self.has_rowid {
            return Ok(None);
        }
        let mut last = Prepared::new(
            self.db,
            &format!("{} WHERE t._rowid_ <= {most} ORDER BY t._rowid_ DESC LIMIT 1", self.select()),
        )?;
        let mut mark =
            if last.step()? { mark_at(&last, self.columns.len())? } else { return Ok(Some(Mark::default())) };
        // An INTEGER PRIMARY KEY, which lends the rowid its name, need not grow.
        if self.db.prepare(&format!("SELECT _rowid_ FROM {}", self.name))?.column_name(0)? != "rowid" {
            let count = format!("SELECT (SELECT count(*) FROM {0}) - count(*) FROM {0} WHERE _rowid_ > ?1", self.name);
            mark.rows = self.db.query_row(&count, [mark.rowid], |row| row.get(0))?;
        }
        Ok(Some(mark))
    }

    /// Why the rows past this mark are not just the rows that were added; `None` if they are.
    pub fn fault_of(&self, mark: Option<&Mark>) -> Result<Option<String>> {
        let now = self.mark(mark.and_then(|mark| mark.rowid).unwrap_or(i64::MIN))?;
        let fault = match (mark, now) {
            (_, None) => "has no rowids",
            (None, _) => "has not been read to its end before",
            (Some(Mark { rowid: None, .. }), _) => return Ok(None),
            (Some(then), Some(now)) if (then.rowid, then.content) != (now.rowid, now.content) => {
                "no longer has its last row as it was read, as happens after a DELETE, an UPDATE or a VACUUM"
            }
            (Some(then), Some(now)) if then.rows.is_some() && now.rows > then.rows => {
                "has new rows whose ids are below the highest"
            }
            _ => return Ok(None),
        };
        Ok(Some(format!("\"{}\" {fault}", excerpt(&self.input.table))))
    }
}

impl Reader<'_> {
    fn marked_tables(&self) -> Result<Vec<InputTable<'_>>> {
        OF_ITEMS.iter().chain(&OF_EVENTS).filter_map(|kind| self.table(kind).transpose()).collect()
    }

    /// The marks at the inputs' ends.
    pub fn marks(&self) -> Result<Marks> {
        let mark = |table: &InputTable| Ok(table.mark(i64::MAX)?.map(|mark| (table.input.kind.into(), mark)));
        self.marked_tables()?.iter().filter_map(|table| mark(table).transpose()).collect()
    }

    /// Why one of these marks does not hold; `None` if all do.
    pub fn fault_of(&self, marks: &Marks) -> Result<Option<String>> {
        self.marked_tables()?
            .iter()
            .find_map(|table| table.fault_of(marks.get(table.input.kind)).transpose())
            .transpose()
    }

    /// The names of our own tables of events whose marks hold.
    pub fn holding(&self, marks: &Marks) -> Result<Vec<&'static str>> {
        let mut holding = Vec::new();
        for kind in OF_EVENTS.into_iter().filter(|kind| self.inputs.get(kind).is_some_and(|input| input.is_ours())) {
            if let Some(table) = self.table(kind)? {
                holding.extend(table.fault_of(marks.get(kind))?.is_none().then_some(kind));
            }
        }
        Ok(holding)
    }

    /// Moves marks that held back to the nearest row that is left, after rows have been deleted.
    pub fn move_back(&self, marks: &mut Marks, kinds: &[&str]) -> Result<()> {
        for &kind in kinds {
            if let (Some(table), Some(rowid)) = (self.table(kind)?, marks.get(kind).and_then(|mark| mark.rowid)) {
                marks.extend(table.mark(rowid)?.map(|mark| (kind.into(), mark)));
            }
        }
        Ok(())
    }
}
