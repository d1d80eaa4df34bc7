//! Marks the end of each input table, and says whether an earlier mark still holds.

use std::sync::Arc;

use rusqlite::Connection;
use xxhash_rust::xxh3::Xxh3;

use super::dataset::Reader;
use super::input::{InputTable, new_rows};
use super::prepared::Prepared;
use super::values;
use crate::data::marks::{Mark, Marks};
use crate::error::{Result, excerpt};
use crate::options::About;

/// Each `appended` update looks at this many of the latest rows that have failed a `where` again.
const MOST_WAITING: usize = 1000;

/// A later mark, or why the rows past the earlier one are not just those that were added.
pub type Moved<T> = std::result::Result<T, String>;

/// What an input holds past its mark.
#[derive(Clone, Copy, PartialEq)]
pub enum Tail {
    Empty,
    Rows,
    /// The mark no longer holds.
    Unknown,
}

impl InputTable {
    /// The rows whose rowid passes a test, as a mark sees them: whatever the `where` says, and with the keys of
    /// their partners in place of the partners' columns. So an order may change, and its line still holds the mark.
    fn marked_rows(&self, db: &Connection, test: &str) -> Result<Prepared> {
        let own = |field| if self.source_of(field) == 0 { self.column(field) } else { "NULL".into() };
        let holders = self.links().map(|(_, link)| &link.holder).filter(|holder| holder.source == 0);
        let columns = Vec::from_iter((0..self.columns.len()).map(own).chain(holders.map(|holder| holder.sql())));
        Prepared::new(
            db,
            &format!("SELECT t._rowid_, {} FROM {} t WHERE t._rowid_ {test}", columns.join(", "), self.own_table()),
        )
    }

    /// The mark at the next of the [`Self::marked_rows`].
    fn next_mark(&self, rows: &mut Prepared) -> Result<Mark> {
        if !rows.step()? {
            return Ok(Mark::default());
        }
        let mut hasher = Xxh3::new();
        for column in 1..rows.width() {
            let value = rows.value(column)?;
            hasher.update(values::shown(value).as_bytes());
            hasher.update(value.as_bytes().unwrap_or_default());
        }
        Ok(Mark { rowid: rows.value(0)?.as_i64().ok(), content: hasher.digest(), ..Mark::default() })
    }

    /// The bare mark at the last row whose rowid is no more than `most`.
    fn mark_before(&self, db: &Connection, most: i64) -> Result<Mark> {
        self.next_mark(&mut self.marked_rows(db, &format!("<= {most} ORDER BY t._rowid_ DESC LIMIT 1"))?)
    }

    /// The rows up to a rowid, if that is an INTEGER PRIMARY KEY. Counting reads the whole table, which is spared if
    /// the rows `known` before leave no gap for another.
    fn rows_up_to(&self, db: &Connection, rowid: Option<i64>, known: Option<i64>) -> Result<Option<i64>> {
        let (table, Some(rowid)) = (self.own_table(), rowid) else { return Ok(None) };
        // Such a key lends the rowid its name.
        if db.prepare(&format!("SELECT _rowid_ FROM {table}"))?.column_name(0)? == "rowid" {
            return Ok(None);
        }
        let first: i64 = db.query_row(&format!("SELECT min(_rowid_) FROM {table}"), [], |row| row.get(0))?;
        if known.is_some_and(|known| i128::from(rowid) - i128::from(first) + 1 == known.into()) {
            return Ok(known);
        }
        let count = format!("SELECT (SELECT count(*) FROM {table}) - count(*) FROM {table} WHERE _rowid_ > ?1");
        Ok(db.query_row(&count, [rowid], |row| row.get(0))?)
    }

    /// The latest rows that fail the `where`, of those that are new since the mark if there is one.
    fn waiting(&self, db: &Connection, since: Option<&Mark>) -> Result<Vec<i64>> {
        let mut waiting = Vec::new();
        for test in new_rows(since).iter().rev().filter(|_| !self.input.filters.is_empty()) {
            let (tables, room) = (self.tables(0, "NOT INDEXED"), MOST_WAITING - waiting.len());
            let select = format!("SELECT t._rowid_ FROM {tables} WHERE NOT {} AND {test}", self.filter);
            let mut select = db.prepare(&format!("{select} ORDER BY 1 DESC LIMIT {room}"))?;
            select.query_map([], |row| row.get(0))?.try_for_each(|rowid| rowid.map(|rowid| waiting.push(rowid)))?;
        }
        waiting.reverse();
        Ok(waiting)
    }

    /// The mark at the end of a table that has been read whole.
    fn end(&self, db: &Connection) -> Result<Mark> {
        let last = self.mark_before(db, i64::MAX)?;
        Ok(Mark { rows: self.rows_up_to(db, last.rowid, None)?, waiting: self.waiting(db, None)?, ..last })
    }

    /// The mark at the end, once the rows that are new since an earlier one have been read.
    fn moved_on(&self, db: &Connection, then: Option<&Mark>) -> Result<Moved<Mark>> {
        let fault = |fault: &str| Ok(Err(format!("\"{}\" {fault}", excerpt(&self.input.table))));
        let (then, rowid) = match then.map(|then| (then, then.rowid)) {
            _ if !self.has_rowid() => return fault("has no rowids"),
            None if !self.is_empty(db)? => return fault("has not been read to its end before"),
            None | Some((_, None)) => return self.end(db).map(Ok),
            Some((then, Some(rowid))) => (then, rowid),
        };
        if !self.mark_before(db, rowid)?.is_at(then) {
            return fault(
                "no longer has its last row as it was read, as happens after a DELETE, an UPDATE or a VACUUM",
            );
        }
        let rows = self.rows_up_to(db, then.rowid, then.rows)?;
        if then.rows.is_some() && rows > then.rows {
            return fault("has new rows whose ids are below the highest");
        }
        let count = format!("SELECT ?1 + count(*) FROM {} WHERE _rowid_ > ?2", self.own_table());
        let rows = rows.map(|rows| db.query_row(&count, [rows, rowid], |row| row.get(0))).transpose()?;
        Ok(Ok(Mark { rows, waiting: self.waiting(db, Some(then))?, ..self.mark_before(db, i64::MAX)? }))
    }

    /// As far as one lookup can tell.
    pub fn tail(&self, db: &Connection, mark: Option<&Mark>) -> Result<Tail> {
        let Some(mark) = mark.filter(|_| self.has_rowid()) else { return Ok(Tail::Unknown) };
        let Some(rowid) = mark.rowid else { return Ok(if self.is_empty(db)? { Tail::Empty } else { Tail::Rows }) };
        let mut rows = self.marked_rows(db, &format!(">= {rowid} ORDER BY t._rowid_"))?;
        Ok(match self.next_mark(&mut rows)?.is_at(mark) {
            false => Tail::Unknown,
            true if !mark.waiting.is_empty() || rows.step()? => Tail::Rows,
            true => Tail::Empty,
        })
    }
}

impl Reader<'_> {
    fn marked_tables(&self) -> Result<Vec<Arc<InputTable>>> {
        self.tables_where(|input| input.kind.about != About::Other)
    }

    /// The marks at the inputs' ends, after all rows have been read.
    pub fn marks(&self) -> Result<Marks> {
        let tables = self.marked_tables()?.into_iter().filter(|table| table.has_rowid());
        tables.map(|table| Ok((table.input.option.clone(), table.end(self.db)?))).collect()
    }

    /// The same, after the rows that are new since these marks have.
    pub fn marks_after(&self, marks: &Marks) -> Result<Moved<Marks>> {
        let moved = |table: &Arc<InputTable>| {
            Ok(table.moved_on(self.db, table.mark_in(Some(marks)))?.map(|mark| (table.input.option.clone(), mark)))
        };
        self.marked_tables()?.iter().map(moved).collect()
    }

    /// Our own tables about people whose marks hold.
    pub fn holding(&self, marks: &Marks) -> Result<Vec<Arc<InputTable>>> {
        let mut holding = Vec::new();
        for table in self.tables_where(|input| input.is_ours() && input.kind.user_field().is_some())? {
            let holds = table.tail(self.db, table.mark_in(Some(marks)))? != Tail::Unknown;
            holding.extend(holds.then_some(table));
        }
        Ok(holding)
    }
}

/// Moves marks that held back to the nearest row that is left, after rows have been deleted.
pub fn move_back(db: &Connection, marks: &mut Marks, tables: &[Arc<InputTable>]) -> Result<()> {
    for table in tables {
        if let Some(mark) = marks.get_mut(&table.input.option)
            && let Some(rowid) = mark.rowid
        {
            let Mark { rowid, content, .. } = table.mark_before(db, rowid)?;
            (mark.rowid, mark.content) = (rowid, content);
            mark.waiting.retain(|&waiting| Some(waiting) <= rowid);
        }
    }
    Ok(())
}
