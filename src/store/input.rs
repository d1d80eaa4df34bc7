//! Goes through the rows of one input table or view, whose names are checked against the schema.

use hashbrown::HashSet;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::prepared::Prepared;
use super::quoted;
use super::values::{self, Parsed};
use crate::error::{Error, Result, excerpt, invalid, suggest};
use crate::ids::Id;
use crate::options::{Input, InputField};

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

/// Keeps the rows that any of the `keys` keeps, or all if there are none; and of those, the ones `after` a rowid.
#[derive(Default)]
pub struct Selection<'a> {
    pub keys: Vec<Only<'a>>,
    pub after: Option<i64>,
}

impl<'a> From<Option<Only<'a>>> for Selection<'a> {
    fn from(only: Option<Only<'a>>) -> Self {
        Self { keys: only.into_iter().collect(), after: None }
    }
}

/// The current row. Its columns are the input's fields in order; a document's `text` may be several.
pub struct Row<'a> {
    table: &'a str,
    columns: &'a [Option<String>],
    cells: &'a Prepared,
    position: usize,
}

impl<'a> Row<'a> {
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    #[inline]
    pub fn get<T>(&self, column: usize, read: impl Fn(ValueRef<'a>) -> Parsed<T>) -> Result<Option<T>> {
        read(self.cells.value(column)?).map_err(|fault| self.fault(column, &fault))
    }

    /// An error that names the table, the row and the value. `fault` completes the sentence.
    #[cold]
    pub fn fault(&self, column: usize, fault: &str) -> Error {
        let cell = |column| self.cells.value(column).ok();
        let row = cell(self.len()).and_then(|rowid| rowid.as_i64().ok()).unwrap_or(self.position as i64);
        let value = cell(column).map_or(String::new(), values::shown);
        let first = cell(0).filter(|_| column > 0).map(values::shown);
        let known_as = first.map_or(String::new(), |first| format!(" ({} {first})", self.name(0)));
        invalid!("{}, row {row}{known_as}: the {} {value} {fault}", excerpt(self.table), self.name(column))
    }

    pub fn name(&self, column: usize) -> &str {
        self.columns[column].as_deref().unwrap_or_default()
    }
}

/// An input whose names have been checked.
pub struct InputTable<'a> {
    pub db: &'a Connection,
    pub input: &'a Input,
    /// As SQL. Queries call it `t`.
    pub name: String,
    pub has_rowid: bool,
    pub columns: Vec<Option<String>>,
}

impl<'a> InputTable<'a> {
    pub fn open(db: &'a Connection, input: &'a Input) -> Result<Self> {
        let name = input.schema.iter().chain([&input.table]).map(|name| quoted(name)).collect::<Vec<_>>().join(".");
        // In some versions of SQLite a view has a rowid too, which says nothing.
        let has_rowid = db.column_exists(input.schema.as_deref(), input.table.as_str(), "_rowid_").unwrap_or(false);
        Ok(Self { db, input, columns: resolve(db, input, &name, has_rowid)?, name, has_rowid })
    }

    /// A field as SQL. A name with its table's before it is never taken for a string.
    pub fn column(&self, field: usize) -> String {
        self.columns[field].as_ref().map_or("NULL".into(), |name| format!("t.{}", quoted(name)))
    }

    /// The query for all fields and the rowid.
    pub fn select(&self) -> String {
        let fields: Vec<String> = (0..self.columns.len()).map(|field| self.column(field)).collect();
        format!(
            "SELECT {}, {} FROM {} t",
            fields.join(", "),
            if self.has_rowid { "t._rowid_" } else { "NULL" },
            self.name
        )
    }

    /// `take` answers false for a row that it has to skip.
    pub fn scan(&self, selection: Selection, mut take: impl FnMut(&Row) -> Result<bool>) -> Result<RowCounts> {
        let Selection { mut keys, after } = selection;
        let (mut tally, mut position, is_keyed) = (RowCounts::default(), 0, !keys.is_empty());
        keys.retain(|only| !only.ids.is_empty());
        let wanted: Vec<HashSet<_>> = keys.iter().map(|only| only.ids.iter().map(|id| id.key()).collect()).collect();
        let mut rows = match keys.iter().map(|only| only.ids.len()).sum() {
            0 if is_keyed => return Ok(tally),
            1..=MOST_LOOKUPS => self.look_up(&keys, after)?,
            // An index that covers the columns would give the rows in its own order.
            _ => Prepared::new(self.db, &format!("{} NOT INDEXED WHERE {}", self.select(), is_after(after)))?,
        };
        while rows.step()? {
            position += 1;
            let mut is_wanted = !is_keyed;
            for (only, wanted) in keys.iter().zip(&wanted) {
                is_wanted |= values::sought(rows.value(only.field)?).is_some_and(|id| wanted.contains(&id.key()));
            }
            if is_wanted {
                let taken = take(&Row { table: &self.input.table, columns: &self.columns, cells: &rows, position })?;
                *(if taken { &mut tally.read } else { &mut tally.skipped }) += 1;
            }
        }
        Ok(tally)
    }

    /// The rows that hold any spelling of one of the keys.
    fn look_up(&self, keys: &[Only], after: Option<i64>) -> Result<Prepared> {
        let spellings: Vec<Vec<_>> =
            keys.iter().map(|only| only.ids.iter().flat_map(|&id| values::spellings(id)).collect()).collect();
        let test = |(only, all): (&Only, &Vec<_>)| {
            format!("{} IN ({})", self.column(only.field), vec!["?"; all.len()].join(", "))
        };
        let tests = keys.iter().zip(&spellings).map(test).collect::<Vec<_>>().join(" OR ");
        let order = if self.has_rowid { "ORDER BY +t._rowid_" } else { "" };
        let select = format!("{} WHERE ({tests}) AND {} {order}", self.select(), is_after(after));
        let mut rows = Prepared::new(self.db, &select)?;
        rows.start(&Vec::from_iter(spellings.iter().flatten().map(ValueRef::from)));
        Ok(rows)
    }
}

/// SQL for whether a row of `t` comes after this rowid, if there is one.
pub fn is_after(rowid: Option<i64>) -> String {
    rowid.map_or("1".into(), |rowid| format!("t._rowid_ > {rowid}"))
}

/// Whether the main database has a table or view of that name.
pub fn exists(db: &Connection, table: &str) -> Result<bool> {
    Ok(db.prepare("SELECT 1 FROM main.sqlite_schema WHERE name = ?1 COLLATE NOCASE")?.exists([table])?)
}

/// The column for each field; `None` for an optional one that the table lacks.
fn resolve(db: &Connection, input: &Input, table: &str, has_rowid: bool) -> Result<Vec<Option<String>>> {
    let (kind, shown) = (input.kind, excerpt(&input.table));
    let all = db.prepare(&format!("SELECT * FROM {table}")).map_err(|cause| match Error::from(cause) {
        Error::Database { code: rusqlite::ffi::SQLITE_ERROR, message } => {
            invalid!(
                "cannot read \"{shown}\" for the option \"{kind}\" ({}); name a table or view, or null for none",
                excerpt(&message)
            )
        }
        other => other,
    })?;
    let present = all.column_names();
    let is_present = |name: &str| {
        present.iter().chain(has_rowid.then_some(&"rowid")).any(|column| column.eq_ignore_ascii_case(name))
    };
    let mut columns: Vec<Option<String>> = Vec::new();
    for InputField { name: field, columns: names, required } in &input.fields {
        if let Some(missing) = names.iter().find(|name| !is_present(name)).filter(|_| *required) {
            let help = suggest(missing, present.iter().copied());
            return Err(invalid!(
                "\"{shown}\" has no column \"{}\"; name the right one as \"{field}\" in the option \"{kind}\": {help}",
                excerpt(missing)
            ));
        }
        // A title that is also named among the texts would count twice.
        let is_title =
            |name: &str| *field == "text" && columns[1].as_ref().is_some_and(|title| title.eq_ignore_ascii_case(name));
        let found: Vec<_> =
            names.iter().filter(|name| is_present(name) && !is_title(name)).cloned().map(Some).collect();
        columns.extend(if found.is_empty() { vec![None] } else { found });
    }
    Ok(columns)
}
