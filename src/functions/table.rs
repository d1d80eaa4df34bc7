//! The one virtual table behind every table-valued function.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::ffi::{CStr, CString, c_int};
use std::sync::Arc;

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::vtab::{Context, Filters, IndexInfo, Module, VTab, VTabConfig, VTabConnection, VTabCursor};
use rusqlite::{Connection, ffi};

use super::arguments::{Call, Opened};
use super::boundary::{describe, guarded};
use super::id_columns::IdColumn;
use super::lookup::{self, RowsById, VtabIn};
use super::plan::{self, BY_ID, RANK_BOUND};
use crate::error::{Result, invalid};
use crate::limits;
use crate::store::snapshot::Cache;
use crate::store::values::{self, too_long};

#[derive(Clone, Copy, PartialEq)]
pub enum RowOrder {
    /// The columns start with `rank`, an id and `score`.
    Rank,
    /// The columns start with an id and `rating`, which falls.
    Rating,
    None,
}

impl RowOrder {
    pub fn id_column(self) -> Option<usize> {
        match self {
            Self::Rank => Some(1),
            Self::Rating => Some(0),
            Self::None => None,
        }
    }
}

pub struct Definition {
    pub name: &'static str,
    /// As in CREATE TABLE. Those that hold ids have no type here, and get one from [`IdColumn`].
    pub columns: &'static [&'static str],
    /// The hidden columns, of which the first `required` must be given.
    pub arguments: &'static [&'static str],
    pub required: usize,
    /// Results that `SELECT *` leaves out. Rows give them after the `columns`.
    pub hidden: &'static [&'static str],
    pub order: RowOrder,
    /// Whether views and triggers may use it.
    pub innocuous: bool,
    pub open: fn(&Call) -> Result<Box<dyn Answer>>,
}

impl Definition {
    /// The place of the argument `k`.
    pub fn k(&self) -> Option<usize> {
        self.arguments.iter().position(|&name| name == "k")
    }
}

/// The answer to one call.
pub trait Answer {
    /// Moves to a row, counted from 0, and says whether it is there. No row from `end` on will be asked for.
    fn seek(&mut self, position: usize, end: Option<usize>) -> Result<bool>;
    fn value(&self, position: usize, column: usize) -> Result<ToSqlOutput<'_>>;
}

/// Rows that are all there at once.
impl Answer for Vec<Vec<rusqlite::types::Value>> {
    fn seek(&mut self, position: usize, _: Option<usize>) -> Result<bool> {
        Ok(position < self.len())
    }

    fn value(&self, position: usize, column: usize) -> Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed((&self[position][column]).into()))
    }
}

pub fn no_rows() -> Box<dyn Answer> {
    Box::new(Vec::new())
}

pub fn register(
    db: &Connection,
    definition: &'static Definition,
    cache: &Arc<Cache>,
    vtab_in: Option<VtabIn>,
) -> rusqlite::Result<()> {
    const MODULE: Module<VirtualTable> = Module::eponymous_only_module();
    db.create_module(definition.name, &MODULE, Some((definition, cache.clone(), vtab_in)))
}

fn at_boundary<T>(work: impl FnOnce() -> Result<T>) -> rusqlite::Result<T> {
    guarded(work).map_err(|error| {
        let (code, message) = describe(&error);
        rusqlite::Error::SqliteFailure(ffi::Error::new(code), Some(message))
    })
}

#[repr(C)]
struct VirtualTable {
    base: ffi::sqlite3_vtab,
    db: Connection,
    definition: &'static Definition,
    cache: Arc<Cache>,
    vtab_in: Option<VtabIn>,
    /// By the number of the column.
    ids: Vec<Option<IdColumn>>,
}

// SAFETY: the struct is `repr(C)` and starts with `sqlite3_vtab`.
unsafe impl<'table> VTab<'table> for VirtualTable {
    type Aux = (&'static Definition, Arc<Cache>, Option<VtabIn>);
    type Cursor = Cursor<'table>;

    fn connect(
        db: &mut VTabConnection,
        aux: Option<&Self::Aux>,
        _: &[u8],
        _: &[u8],
        _: &[u8],
        _: &[&[u8]],
    ) -> rusqlite::Result<(Cow<'static, CStr>, Self)> {
        let (definition, cache, vtab_in) = aux.cloned().ok_or(rusqlite::Error::InvalidQuery)?;
        db.config(if definition.innocuous { VTabConfig::Innocuous } else { VTabConfig::DirectOnly })?;
        // SAFETY: the copy does not own the handle, and SQLite disconnects its tables before it closes that.
        let db = unsafe { Connection::from_handle(db.handle()) }?;
        let names = [definition.columns, definition.arguments, definition.hidden].concat();
        let ids: Vec<_> = at_boundary(|| names.iter().map(|name| IdColumn::declare(&db, name)).collect())?;
        let typed =
            |(name, id): (&&str, &Option<IdColumn>)| format!("{name} {}", id.map_or("", |id| id.declared.name()));
        let typed: Vec<String> = names.iter().zip(&ids).map(typed).collect();
        let (shown, hidden) = typed.split_at(definition.columns.len());
        // With OR, SQLite calls the table several times and tells rows apart by the key. The arguments cannot be
        // that key, since SQLite would then take it that they are never NULL.
        let declaration = format!(
            "CREATE TABLE x({}, {} HIDDEN, recsys_row HIDDEN PRIMARY KEY) WITHOUT ROWID",
            shown.join(", "),
            hidden.join(" HIDDEN, ")
        );
        Ok((
            CString::new(declaration)?.into(),
            Self { base: ffi::sqlite3_vtab::default(), db, definition, cache, vtab_in, ids },
        ))
    }

    fn best_index(&self, info: &mut IndexInfo) -> rusqlite::Result<bool> {
        at_boundary(|| Ok(plan::choose(self.definition, info, self.vtab_in)))
    }

    fn open(&'table mut self) -> rusqlite::Result<Cursor<'table>> {
        let (base, opened, arguments, digest) = Default::default();
        Ok(Cursor {
            base,
            table: self,
            rows: no_rows(),
            opened,
            arguments,
            digest,
            by_id: None,
            sought: None,
            position: 0,
            end: None,
            at_end: true,
            has_checked_ids: Cell::new(false),
        })
    }
}

/// An argument, kept as the bytes that it came in.
#[derive(PartialEq)]
enum Kept {
    Plain(ValueRef<'static>),
    Text(Vec<u8>),
    Blob(Vec<u8>),
}

impl Kept {
    fn new(value: ValueRef) -> Self {
        match value {
            ValueRef::Null => Self::Plain(ValueRef::Null),
            ValueRef::Integer(number) => Self::Plain(ValueRef::Integer(number)),
            ValueRef::Real(number) => Self::Plain(ValueRef::Real(number)),
            ValueRef::Text(text) => Self::Text(text.into()),
            ValueRef::Blob(bytes) => Self::Blob(bytes.into()),
        }
    }

    fn value(&self) -> ValueRef<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Text(text) => ValueRef::Text(text),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        }
    }
}

#[repr(C)]
struct Cursor<'table> {
    base: ffi::sqlite3_vtab_cursor,
    table: &'table VirtualTable,
    rows: Box<dyn Answer>,
    opened: Opened,
    /// Those that `rows` answers. A join that asks the same again gets them again.
    arguments: Vec<Option<Kept>>,
    /// Of the arguments, for the rare plan that asks for the key.
    digest: OnceCell<u128>,
    /// Made when the same answer is searched a second time, with the hash of the id that is sought now.
    by_id: Option<RowsById>,
    sought: Option<u64>,
    position: usize,
    end: Option<usize>,
    at_end: bool,
    has_checked_ids: Cell<bool>,
}

impl Cursor<'_> {
    fn start(&mut self, plan: c_int, given: &Filters) -> Result<()> {
        let VirtualTable { db, definition, cache, .. } = self.table;
        let mut given = given.iter();
        let values: Vec<Option<ValueRef>> =
            (0..definition.arguments.len()).map(|at| (plan >> at & 1 == 1).then(|| given.next()).flatten()).collect();
        if let Some(missing) = values[..definition.required].iter().position(Option::is_none) {
            let name = definition.arguments[missing].trim_start_matches("for_");
            return Err(invalid!("{} needs an argument for the {name}, as in {0}({name})", definition.name));
        }
        // Arguments are copied below, whatever they turn out to mean.
        if values.iter().flatten().any(|value| value.as_bytes().is_ok_and(|bytes| bytes.len() > limits::TEXT_BYTES)) {
            return Err(invalid!("{}: an argument {}", definition.name, too_long()));
        }
        let call = Call { function: definition.name, db, cache, opened: &self.opened, values: &values };
        let k = definition.k().map_or(Ok(None), |at| call.count(at))?;
        let bound = (plan & RANK_BOUND != 0).then(|| given.next()).flatten().and_then(|bound| match bound {
            ValueRef::Integer(rank) => Some(rank.max(0) as usize),
            ValueRef::Real(rank) => Some(rank as usize),
            _ => None,
        });
        (self.end, self.sought) = (k.into_iter().chain(bound).min(), None);
        if !self.arguments.iter().map(|kept| kept.as_ref().map(Kept::value)).eq(values.iter().copied()) {
            (self.rows, self.arguments, self.digest, self.by_id) = (no_rows(), Vec::new(), OnceCell::new(), None);
            self.rows = (definition.open)(&call)?;
            self.arguments = values.iter().map(|value| value.map(Kept::new)).collect();
        } else if let Some((id, column)) = given.next().filter(|_| plan & BY_ID != 0).zip(definition.order.id_column())
        {
            if self.by_id.is_none() {
                self.by_id = Some(RowsById::new(&mut *self.rows, column, k)?);
            }
            self.sought = Some(lookup::hash(id));
        }
        self.seek(0)
    }

    /// The same for two rows just if they have the same arguments and the same position.
    fn key(&self) -> Vec<u8> {
        let values = || self.arguments.iter().map(|argument| argument.as_ref().map_or(ValueRef::Null, Kept::value));
        let digest = self.digest.get_or_init(|| values::digest(values()));
        [&digest.to_le_bytes()[..], &self.position.to_le_bytes()].concat()
    }

    /// Moves to the first row that is wanted, `from` that position on.
    fn seek(&mut self, from: usize) -> Result<()> {
        self.at_end = true;
        let found = self.by_id.as_ref().zip(self.sought).map_or(Some(from), |(rows, id)| rows.find(id, from));
        let Some(position) = found else { return Ok(()) };
        self.position = position;
        self.at_end = self.end.is_some_and(|end| position >= end) || !self.rows.seek(position, self.end)?;
        Ok(())
    }
}

// SAFETY: the struct is `repr(C)` and starts with `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(&mut self, plan: c_int, _: Option<&str>, given: &Filters<'_>) -> rusqlite::Result<()> {
        at_boundary(|| self.start(plan, given))
    }

    fn next(&mut self) -> rusqlite::Result<()> {
        at_boundary(|| self.seek(self.position + 1))
    }

    fn eof(&self) -> bool {
        self.at_end
    }

    fn column(&self, context: &mut Context, column: c_int) -> rusqlite::Result<()> {
        at_boundary(|| {
            let (Definition { columns, arguments, hidden, .. }, column) = (self.table.definition, column as usize);
            let value = match column.checked_sub(columns.len()) {
                None => self.rows.value(self.position, column)?,
                Some(at) if at < arguments.len() => ToSqlOutput::Borrowed(
                    self.arguments.get(at).and_then(Option::as_ref).map_or(ValueRef::Null, Kept::value),
                ),
                Some(at) if at < arguments.len() + hidden.len() => {
                    self.rows.value(self.position, column - arguments.len())?
                }
                Some(_) => self.key().into(),
            };
            let Some(&Some(id)) = self.table.ids.get(column) else { return Ok(context.set_result(&value)?) };
            if column < columns.len() && !self.has_checked_ids.get() && id.is_doubtful(&value) {
                id.require_current(&self.table.db)?;
                self.has_checked_ids.set(true);
            }
            Ok(context.set_result(&id.convert(value))?)
        })
    }

    fn rowid(&self) -> rusqlite::Result<i64> {
        Ok(self.position as i64)
    }
}
