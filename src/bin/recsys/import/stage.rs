//! Holds clean rows in a temporary table until `merge` takes them.
//!
//! Whatever grows with the input is in SQLite's temporary file, so that memory stays flat.

use std::ops::Range;

use anyhow::{Context, Result};
use rusqlite::types::Value;
use rusqlite::{Connection, Statement, ToSql, params, params_from_iter};

use super::kind::{Field, InputKind};

pub struct Stage<'db> {
    db: &'db Connection,
    kind: InputKind,
    insert: Statement<'db>,
    postpone: Statement<'db>,
    has_unsettled: bool,
    /// The number of the current file, from 1.
    pub file: u32,
    /// Whether that file's sessions are orders, each with all of its lines.
    pub lists_orders: bool,
}

impl<'db> Stage<'db> {
    pub fn new(db: &'db Connection, kind: InputKind) -> Result<Self> {
        // Copying the columns copies their affinities, so that a value is staged as it will be stored.
        db.execute_batch(&format!(
            "DROP TABLE IF EXISTS temp.staged;
             CREATE TEMP TABLE staged AS SELECT {}, 0 AS file, 0 AS is_order, 0 AS is_withdrawn FROM {} WHERE false;
             CREATE TEMP TABLE IF NOT EXISTS unsettled (staged INTEGER, field, is_time, line, cell);",
            kind.field_names(),
            kind.table()
        ))?;
        let fields = "?, ".repeat(kind.fields().len());
        let insert = db.prepare(&format!("INSERT INTO temp.staged VALUES ({fields}?, ?, ?)"))?;
        let postpone = db.prepare("INSERT INTO temp.unsettled SELECT max(rowid), ?, ?, ?, ? FROM temp.staged")?;
        Ok(Self { db, kind, insert, postpone, has_unsettled: false, file: 0, lists_orders: false })
    }

    /// A withdrawn row is never stored. It says that what the table has in its place no longer holds.
    pub fn add(&mut self, row: &[Value], is_withdrawn: bool) -> Result<()> {
        let marks = params![self.file, self.lists_orders, is_withdrawn];
        self.insert
            .execute(params_from_iter(row.iter().map(|value| value as &dyn ToSql).chain(marks.iter().copied())))?;
        Ok(())
    }

    /// Keeps a cell of the row just added as it was written, until the rest of the file shows how to read it.
    pub fn postpone(&mut self, field: &Field, is_time: bool, line: usize, cell: &str) -> Result<()> {
        self.has_unsettled = true;
        Ok(self.postpone.execute(params![field.name, is_time, line as i64, cell]).map(drop)?)
    }

    /// Fills in the postponed cells. `read` takes each one's field, whether it is a time, its line and its text.
    pub fn settle(&mut self, mut read: impl FnMut(&Field, bool, usize, &str) -> Result<Value>) -> Result<()> {
        if !std::mem::take(&mut self.has_unsettled) {
            return Ok(());
        }
        let mut cells = self.db.prepare("SELECT staged, is_time, line, cell FROM temp.unsettled WHERE field = ?")?;
        for field in self.kind.fields() {
            let mut update =
                self.db.prepare(&format!("UPDATE temp.staged SET {} = ?2 WHERE rowid = ?1", field.name))?;
            for row in cells.query_map([field.name], |row| row.try_into())? {
                let (staged, is_time, line, cell): (i64, bool, i64, String) = row?;
                let value = read(field, is_time, line as usize, &cell).with_context(|| format!("line {line}"))?;
                update.execute(params![staged, value])?;
            }
        }
        Ok(self.db.execute_batch("DELETE FROM temp.unsettled")?)
    }

    /// Whether the table holds a time that is a number in one of the ranges.
    pub fn table_has_times_within(&self, ranges: &[Range<f64>]) -> Result<bool> {
        let time = if self.kind.position("value").is_some() { "iif(name = 'published', value, NULL)" } else { "at" };
        let tests: Vec<String> =
            ranges.iter().map(|range| format!("{time} BETWEEN {} AND {}", range.start, range.end)).collect();
        Ok(self.db.prepare(&format!("SELECT 1 FROM {} WHERE {}", self.kind.table(), tests.join(" OR ")))?.exists([])?)
    }

    /// Whether an event has neither a time nor an order to be known by.
    pub fn lacks_times(&self) -> Result<bool> {
        Ok(self.db.prepare("SELECT 1 FROM temp.staged WHERE at IS NULL AND NOT is_order")?.exists([])?)
    }
}
