//! Goes through the rows of one input table or view, whose names are checked against the schema.

use hashbrown::HashSet;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, params_from_iter};

use super::prepared::Prepared;
use super::quoted;
use super::values::{self, Parsed};
use crate::error::{Error, Result, excerpt, invalid, suggest};
use crate::ids::Id;
use crate::options::{Field, Input};

/// Past this many ids, one pass over the table beats looking each up.
const MOST_LOOKUPS: usize = 5000;

/// How many rows were taken, and how many lacked a value that they need.
#[derive(Clone, Copy, Default)]
pub struct Tally {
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
    cells: &'a dyn Cells,
    position: usize,
}

trait Cells {
    fn cell(&self, column: usize) -> Result<ValueRef<'_>>;
}

impl Cells for Prepared {
    #[inline]
    fn cell(&self, column: usize) -> Result<ValueRef<'_>> {
        self.value(column)
    }
}

impl Cells for rusqlite::Row<'_> {
    fn cell(&self, column: usize) -> Result<ValueRef<'_>> {
        Ok(self.get_ref(column)?)
    }
}

impl<'a> Row<'a> {
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    #[inline]
    pub fn get<T>(&self, column: usize, read: impl Fn(ValueRef<'a>) -> Parsed<T>) -> Result<Option<T>> {
        read(self.cells.cell(column)?).map_err(|fault| self.fault(column, &fault))
    }

    /// An error that names the table, the row and the value. `fault` completes the sentence.
    #[cold]
    pub fn fault(&self, column: usize, fault: &str) -> Error {
        let row =
            self.cells.cell(self.len()).ok().and_then(|rowid| rowid.as_i64().ok()).unwrap_or(self.position as i64);
        let value = self.cells.cell(column).map_or(String::new(), values::shown);
        let first = self.cells.cell(0).ok().filter(|_| column > 0).map(values::shown);
        let known_as = first.map_or(String::new(), |first| format!(" ({} {first})", self.name(0)));
        invalid!("{}, row {row}{known_as}: the {} {value} {fault}", excerpt(self.table), self.name(column))
    }

    pub fn name(&self, column: usize) -> &str {
        self.columns[column].as_deref().unwrap_or_default()
    }
}

/// Calls `take` with each row, in table order. It answers false for a row that it has to skip.
pub fn scan<'a>(
    db: &Connection,
    input: Option<&Input>,
    selection: impl Into<Selection<'a>>,
    take: impl FnMut(&Row) -> Result<bool>,
) -> Result<Tally> {
    input.map_or(Ok(Tally::default()), |input| InputTable::open(db, input)?.scan(selection.into(), take))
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

    pub fn scan(
        &self,
        Selection { mut keys, after }: Selection,
        mut take: impl FnMut(&Row) -> Result<bool>,
    ) -> Result<Tally> {
        let (mut tally, mut position, is_keyed) = (Tally::default(), 0, !keys.is_empty());
        keys.retain(|only| !only.ids.is_empty());
        let wanted: Vec<HashSet<_>> = keys.iter().map(|only| only.ids.iter().map(|id| id.key()).collect()).collect();
        let mut visit = |cells: &dyn Cells| {
            position += 1;
            let mut is_wanted = !is_keyed;
            for (only, wanted) in keys.iter().zip(&wanted) {
                is_wanted |= values::sought(cells.cell(only.field)?).is_some_and(|id| wanted.contains(&id.key()));
            }
            if is_wanted {
                let taken = take(&Row { table: &self.input.table, columns: &self.columns, cells, position })?;
                *(if taken { &mut tally.read } else { &mut tally.skipped }) += 1;
            }
            Ok::<_, Error>(())
        };
        let is_later = is_after(after);
        if !is_keyed || keys.iter().map(|only| only.ids.len()).sum::<usize>() > MOST_LOOKUPS {
            // An index that covers the columns would give the rows in its own order.
            let mut rows = Prepared::new(self.db, &format!("{} NOT INDEXED WHERE {is_later}", self.select()))?;
            while rows.step()? {
                visit(&rows)?;
            }
        } else if !keys.is_empty() {
            let spellings: Vec<Vec<_>> =
                keys.iter().map(|only| only.ids.iter().flat_map(|&id| values::spellings(id)).collect()).collect();
            let test = |(only, all): (&Only, &Vec<_>)| {
                format!("{} IN ({})", self.column(only.field), vec!["?"; all.len()].join(", "))
            };
            let tests = keys.iter().zip(&spellings).map(test).collect::<Vec<_>>().join(" OR ");
            let order = if self.has_rowid { "ORDER BY +t._rowid_" } else { "" };
            let mut statement =
                self.db.prepare(&format!("{} WHERE ({tests}) AND {is_later} {order}", self.select()))?;
            let mut rows = statement.query(params_from_iter(spellings.iter().flatten()))?;
            while let Some(row) = rows.next()? {
                visit(row)?;
            }
        }
        Ok(tally)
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
    for Field { name: field, columns: names, required } in &input.fields {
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
