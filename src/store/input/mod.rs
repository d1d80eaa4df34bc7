//! Goes through the rows of one input: a table or view, with the tables that it joins and the `where` that it has.

mod filter;
mod joins;
mod lookup;
mod table;

use std::io::Write;

use hashbrown::HashSet;
use rusqlite::Connection;
use rusqlite::types::{Value, ValueRef};

pub use self::lookup::{Lookup, Scan};
pub use self::table::InputTable;
use super::prepared::Prepared;
use super::values::{self, Parsed};
use crate::data::marks::{Mark, Marks};
use crate::error::{Error, Result, excerpt, invalid};
use crate::ids::{Id, Key};

/// Past this many ids, one pass over the table beats looking each up.
const MOST_LOOKUPS: usize = 5000;

/// How many rows were taken, and how many lacked a value that they need.
#[derive(Clone, Copy, Default)]
pub struct RowCounts {
    pub read: usize,
    pub skipped: usize,
}

/// Keeps the rows whose `field` is one of `ids`.
#[derive(Clone, Copy)]
pub struct Only<'a> {
    pub field: usize,
    pub ids: &'a [Id<'a>],
}

/// Keeps the rows that any of the `keys` keeps, or all if there are none; and of those, the ones that are new since
/// the marks were made.
#[derive(Default)]
pub struct Selection<'a> {
    pub keys: Vec<Only<'a>>,
    pub past: Option<&'a Marks>,
}

impl<'a> From<Option<Only<'a>>> for Selection<'a> {
    fn from(only: Option<Only<'a>>) -> Self {
        Self { keys: only.into_iter().collect(), past: None }
    }
}

/// The current row. Its columns are the input's fields in order; `text` and `attributes` may be several.
pub struct Row<'a> {
    pub table: &'a InputTable,
    cells: &'a Prepared,
    position: usize,
}

impl<'a> Row<'a> {
    pub fn len(&self) -> usize {
        self.table.columns.len()
    }

    #[inline]
    pub fn get<T>(&self, column: usize, read: impl Fn(ValueRef<'a>) -> Parsed<T>) -> Result<Option<T>> {
        read(self.cells.value(column)?).map_err(|fault| self.fault(column, &fault))
    }

    /// The id of the row's session among those of all tables. It may be spelled in the `buffer`.
    #[inline]
    pub fn session<'b>(&self, column: usize, buffer: &'b mut Vec<u8>) -> Result<Option<Id<'b>>>
    where
        'a: 'b,
    {
        let (id, prefix) = (self.get(column, values::id)?, &self.table.input.session_prefix);
        let Some(Key::Integer(number)) = id.filter(|_| !prefix.is_empty()).map(Id::key) else { return Ok(id) };
        buffer.clear();
        Ok(write!(buffer, "{prefix}{number}").ok().map(|()| Id::Text(buffer)))
    }

    /// An error that names the table, the row and the value. `fault` completes the sentence.
    #[cold]
    pub fn fault(&self, column: usize, fault: &str) -> Error {
        let cell = |column| self.cells.value(column).ok();
        let row = self.rowid().unwrap_or(self.position as i64);
        let value = cell(column).map_or(String::new(), values::shown);
        let first = cell(0).filter(|_| column > 0).map(values::shown);
        let known_as = first.map_or(String::new(), |first| format!(" ({} {first})", self.name(0)));
        invalid!("{}, row {row}{known_as}: the {} {value} {fault}", excerpt(&self.table.input.table), self.name(column))
    }

    /// As the options write it.
    pub fn name(&self, column: usize) -> &str {
        self.table.columns[column].as_ref().map_or("", |column| &column.written)
    }

    fn rowid(&self) -> Option<i64> {
        self.cells.value(self.len()).ok()?.as_i64().ok()
    }
}

impl InputTable {
    /// `take` answers false for a row that it has to skip.
    pub fn scan(
        &self,
        db: &Connection,
        selection: &Selection,
        mut take: impl FnMut(&Row) -> Result<bool>,
    ) -> Result<RowCounts> {
        let (mut tally, mut position, is_keyed) = (RowCounts::default(), 0, !selection.keys.is_empty());
        let mut keys = Vec::from_iter(selection.keys.iter().map(|only| (only.field, self.own_ids(only))));
        keys.retain(|(field, ids)| self.columns[*field].is_some() && !ids.is_empty());
        let wanted: Vec<HashSet<_>> = keys.iter().map(|(_, ids)| ids.iter().map(|id| id.key()).collect()).collect();
        let mark = self.mark_in(selection.past);
        let mut rows = match keys.iter().map(|(_, ids)| ids.len()).sum() {
            0 if is_keyed => return Ok(tally),
            1..=MOST_LOOKUPS => self.look_up(db, &keys, mark)?,
            _ => self.in_order(db, mark)?,
        };
        while rows.step()? {
            position += 1;
            let (row, mut is_wanted) = (Row { table: self, cells: &rows, position }, !is_keyed);
            for ((field, _), wanted) in keys.iter().zip(&wanted) {
                is_wanted |= values::sought(rows.value(*field)?).is_some_and(|id| wanted.contains(&id.key()));
            }
            if is_wanted && mark.is_none_or(|mark| row.rowid().is_none_or(|rowid| mark.is_new(rowid))) {
                *(if take(&row)? { &mut tally.read } else { &mut tally.skipped }) += 1;
            }
        }
        Ok(tally)
    }

    /// Whether any row that is new since the mark, if there is one, has this id in a field.
    pub fn has_row(&self, db: &Connection, field: usize, id: Id, mark: Option<&Mark>) -> Result<bool> {
        let spellings = values::spellings(id);
        let test = format!("{} IN ({})", self.column(field), vec!["?"; spellings.len()].join(", "));
        let mut rows = Prepared::new(db, &self.finding(self.rowid(), field, &test, mark))?;
        rows.start(&Vec::from_iter(spellings.iter().map(ValueRef::from)));
        while rows.step()? {
            if mark.zip(rows.value(0)?.as_i64().ok()).is_none_or(|(mark, rowid)| mark.is_new(rowid)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A query for `what` in the rows whose field passes a test. With a mark, it leaves out most rows that are not new.
    pub fn finding(&self, what: &str, field: usize, test: &str, mark: Option<&Mark>) -> String {
        let tables = self.tables(self.source_of(field), "");
        format!("SELECT {what} FROM {tables} WHERE ({test}) AND {} AND {}", self.filter, may_be_new(mark))
    }

    /// The ids as this table has them, which undoes [`Row::session`].
    fn own_ids<'a>(&self, only: &Only<'a>) -> Vec<Id<'a>> {
        let prefix = self.input.session_prefix.as_bytes();
        if prefix.is_empty() || self.input.kind.field("session") != Some(only.field) {
            return only.ids.into();
        }
        let own = |&id: &Id<'a>| match (id, id.key()) {
            (_, Key::Integer(_)) => None,
            (Id::Text(text), _) => Some(Id::Text(text.strip_prefix(prefix).unwrap_or(text))),
            _ => Some(id),
        };
        only.ids.iter().filter_map(own).collect()
    }

    /// All rows, or those that are new since the mark.
    fn in_order(&self, db: &Connection, mark: Option<&Mark>) -> Result<Prepared> {
        // An index that covers the columns would give the rows in its own order.
        let select = format!("SELECT {} FROM {} WHERE {}", self.fields(), self.tables(0, "NOT INDEXED"), self.filter);
        let parts = Vec::from_iter(new_rows(mark).into_iter().map(|test| format!("{select} AND {test}")));
        Prepared::new(db, &parts.join(" UNION ALL "))
    }

    /// The rows that hold any spelling of one of the keys. Each table that has keys gets a query that starts from it.
    fn look_up(&self, db: &Connection, keys: &[(usize, Vec<Id>)], mark: Option<&Mark>) -> Result<Prepared> {
        let (mut parts, mut earlier, mut parameters) = (Vec::new(), Vec::new(), Vec::<Value>::new());
        for of_one_table in keys.chunk_by(|a, b| self.source_of(a.0) == self.source_of(b.0)) {
            let spellings = |ids: &[Id]| Vec::from_iter(ids.iter().flat_map(|&id| values::spellings(id)));
            let own = Vec::from_iter(of_one_table.iter().map(|(field, ids)| (*field, spellings(ids))));
            let any_of = |keys: &[(usize, Vec<Value>)]| {
                let test = |(field, all): &(usize, Vec<Value>)| {
                    format!("{} IN ({})", self.column(*field), vec!["?"; all.len()].join(", "))
                };
                keys.iter().map(test).collect::<Vec<_>>().join(" OR ")
            };
            let test = match &earlier[..] {
                [] => any_of(&own),
                _ => format!("({}) AND CASE WHEN {} THEN 0 ELSE 1 END", any_of(&own), any_of(&earlier)),
            };
            parts.push(self.finding(&self.fields(), own[0].0, &test, mark));
            parameters.extend(own.iter().chain(&earlier).flat_map(|(_, all)| all.iter().cloned()));
            earlier.extend(own);
        }
        let order = if self.has_rowid() { format!("ORDER BY {}", self.columns.len() + 1) } else { String::new() };
        let mut rows = Prepared::new(db, &format!("{} {order}", parts.join(" UNION ALL ")))?;
        rows.start(&Vec::from_iter(parameters.iter().map(ValueRef::from)));
        Ok(rows)
    }
}

/// SQL for a range of rows that holds all that are new since the mark.
fn may_be_new(mark: Option<&Mark>) -> String {
    match mark.map(|mark| (mark.waiting.first(), mark.rowid)) {
        Some((Some(first), _)) => format!("t._rowid_ >= {first}"),
        Some((_, Some(last))) => format!("t._rowid_ > {last}"),
        _ => "1".into(),
    }
}

/// SQL for the rows that are new since the mark, as tests that each pick some, in the order of their rowids.
pub fn new_rows(mark: Option<&Mark>) -> Vec<String> {
    let Some((mark, last)) = mark.and_then(|mark| Some((mark, mark.rowid?))) else { return vec!["1".into()] };
    let waiting = Vec::from_iter(mark.waiting.iter().map(i64::to_string));
    let waiting = (!waiting.is_empty()).then(|| format!("t._rowid_ IN ({})", waiting.join(", ")));
    waiting.into_iter().chain([format!("t._rowid_ > {last}")]).collect()
}

/// Whether the main database has a table or view of that name.
pub fn exists(db: &Connection, table: &str) -> Result<bool> {
    Ok(db.prepare("SELECT 1 FROM main.sqlite_schema WHERE name = ?1 COLLATE NOCASE")?.exists([table])?)
}
