//! The list option `live`: a user's newest events, and the items that have gone, straight from the input tables.
//!
//! Left to itself, it is on wherever it is cheap, and never an error.

mod plan;

use std::cell::RefCell;
use std::sync::Arc;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi, params_from_iter};

pub use self::plan::LivePlan;
use self::plan::Lookup;
use super::dataset::Reader;
use super::events::WITH_SESSIONS;
use super::input::is_after;
use super::marks::mark_at;
use super::prepared::Prepared;
use super::snapshot::{Cache, Snapshot};
use super::values;
use super::workers::Inline;
use crate::data::marks::Mark;
use crate::error::{Error, Result};
use crate::events::impressions::History;
use crate::ids::Id;
use crate::model::batch::Names;

/// Where there is no index, no more rows than these are gone through for a list: unasked, and with `"live": true`.
const FEW_ROWS: usize = 500;
const SMALL_TABLE: usize = 10_000;

pub struct Live<'a> {
    db: &'a Connection,
    snapshot: &'a Snapshot,
    plan: Arc<LivePlan>,
    is_asked_for: bool,
}

/// What an input holds past its mark.
#[derive(PartialEq)]
enum Tail {
    Empty,
    Rows,
    /// The mark no longer holds.
    Unknown,
}

/// `None` for a failure that says only that the tables cannot be read, unless `live` was asked for.
fn unless_unreadable<T>(is_asked_for: bool, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Invalid(_)) if !is_asked_for => Ok(None),
        Err(Error::Database { code, .. })
            if !is_asked_for && [ffi::SQLITE_ERROR, ffi::SQLITE_AUTH].contains(&(code & 0xff)) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

impl<'a> Live<'a> {
    /// `None` if the list is not live.
    pub fn new(
        db: &'a Connection,
        cache: &Cache,
        snapshot: &'a Snapshot,
        option: Option<bool>,
    ) -> Result<Option<Self>> {
        if option == Some(false) || option.is_none() && snapshot.model().ledger.standing.get(&snapshot.pages)?.is_copy {
            return Ok(None);
        }
        let plan = unless_unreadable(option.is_some(), cache.live_plan(snapshot, || LivePlan::new(db, snapshot)))?;
        Ok(plan.map(|plan| Self { db, snapshot, plan, is_asked_for: option.is_some() }))
    }

    /// A user's history as of now; `None` if the stored one is that, or has to serve.
    pub fn history(&self, user: Id) -> Result<Option<History>> {
        unless_unreadable(self.is_asked_for, self.read_history(user)).map(Option::flatten)
    }

    fn read_history(&self, user: Id) -> Result<Option<History>> {
        let (db, model, source) = (self.db, self.snapshot.model(), &self.snapshot.pages);
        if !self.is_asked_for && model.ledger.standing.get(source)?.needs_training {
            return Ok(None);
        }
        let (marks, mut has_news, mut is_tail) = (model.ledger.marks.get(source)?, false, true);
        let mut unchanged = Vec::new();
        for log in &self.plan.logs {
            if self.is_asked_for {
                log.require_index(db, SMALL_TABLE)?;
            }
            let mark = marks.get(log.kind);
            let tail = self.tail(log, mark)?;
            let is_new = is_after(mark.and_then(|mark| mark.rowid).filter(|_| tail == Tail::Rows));
            if tail != Tail::Empty && self.is_slow(log, &is_new)? {
                return Ok(None);
            }
            is_tail &= tail != Tail::Unknown;
            unchanged.extend((tail == Tail::Empty).then_some(log.kind));
            has_news |= tail != Tail::Empty && has_row(db, log, user, &is_new)?;
        }
        if !has_news {
            return Ok(None);
        }
        is_tail &= !model.records_of(source, user)?.past_watermark;
        for log in self.plan.logs.iter().filter(|_| !is_tail) {
            if self.is_slow(log, "1")? {
                return Ok(None);
            }
        }
        self.merge_rows(user, is_tail, &unchanged).map(Some)
    }

    fn is_slow(&self, lookup: &Lookup, condition: &str) -> Result<bool> {
        Ok(!self.is_asked_for && (lookup.scans_a_view() || lookup.scans_more_than(self.db, FEW_ROWS, condition)?))
    }

    fn tail(&self, log: &Lookup, mark: Option<&Mark>) -> Result<Tail> {
        let Some((select, mark)) = log.select.as_ref().zip(mark) else { return Ok(Tail::Unknown) };
        let Some(rowid) = mark.rowid else {
            return Ok(if Prepared::new(self.db, &format!("SELECT 1 FROM {}", log.table))?.step()? {
                Tail::Rows
            } else {
                Tail::Empty
            });
        };
        let mut rows = Prepared::new(self.db, &format!("{select} WHERE t._rowid_ >= {rowid} ORDER BY t._rowid_"))?;
        Ok(match rows.step()? && mark_at(&rows, log.fields)? == (Mark { rows: None, ..*mark }) {
            false => Tail::Unknown,
            true if rows.step()? => Tail::Rows,
            true => Tail::Empty,
        })
    }

    /// Reads the user's rows past the marks if `is_tail`, where the `unchanged` inputs have none; and otherwise all.
    fn merge_rows(&self, user: Id, is_tail: bool, unchanged: &[&'static str]) -> Result<History> {
        let (model, source) = (self.snapshot.model(), &self.snapshot.pages);
        let (mut reader, mut names) = (Reader::new(self.db, &self.plan.options.inputs)?, Names::default());
        let past = is_tail.then_some(model.ledger.marks.get(source)?);
        reader.passed_over.extend(unchanged.iter().filter(|_| is_tail));
        reader.for_model(model, source)?;
        names.users.number(user);
        let mut batch = reader.named_batch(&names, past, &mut Inline)?;
        for (input, fields) in
            WITH_SESSIONS.iter().enumerate().filter(|&(at, _)| batch.events.session_ids[at].len() > 0)
        {
            let Some(table) = reader.table(fields.kind)? else { continue };
            // The clicks before a login are worth having, but not a scan of the whole table.
            let is_new = is_after(past.and_then(|marks| marks.get(fields.kind)?.rowid));
            if !Lookup::new(&table, fields.session)?.scans_more_than(self.db, SMALL_TABLE, &is_new)? {
                reader.name_shared_sessions(input, &batch, past, &mut names)?;
            }
        }
        if names.len() > 1 {
            batch = reader.named_batch(&names, past, &mut Inline)?;
        }
        self.snapshot.recommender().live_history(user, (batch, is_tail), &self.plan.options)
    }

    /// `None` where there is no table of items to look in, or that would be slow.
    pub fn presence(&self) -> Result<Option<Presence>> {
        let Some(items) = &self.plan.items else { return Ok(None) };
        let open = || {
            if self.is_slow(items, "1")? || self.is_asked_for && items.scans_more_than(self.db, SMALL_TABLE, "1")? {
                return Ok(None);
            }
            let select =
                Prepared::new(self.db, &format!("SELECT 1 FROM {} t WHERE {} = ?1", items.table, items.column))?;
            Ok(Some(Presence { select: select.into(), plan: self.plan.clone() }))
        };
        unless_unreadable(false, open()).map(Option::flatten)
    }
}

fn has_row(db: &Connection, lookup: &Lookup, id: Id, condition: &str) -> Result<bool> {
    let (spellings, Lookup { table, column, .. }) = (values::spellings(id), lookup);
    let select = format!(
        "SELECT 1 FROM {table} t WHERE {column} IN ({}) AND {condition}",
        vec!["?"; spellings.len()].join(", ")
    );
    Ok(db.prepare(&select)?.exists(params_from_iter(spellings))?)
}

/// Says whether items still have their rows.
pub struct Presence {
    select: RefCell<Prepared>,
    plan: Arc<LivePlan>,
}

impl Presence {
    /// An empty table says nothing of any item: the model is being served without it.
    pub fn holds(&self, db: &Connection, item: ValueRef) -> Result<bool> {
        let look = || {
            let mut select = self.select.borrow_mut();
            select.start(&[item]);
            let is_there = select.step();
            select.finish();
            match (is_there?, self.plan.items.as_ref().zip(values::sought(item))) {
                (false, Some((items, id))) => Ok(has_row(db, items, id, "1")?
                    || !db.prepare(&format!("SELECT 1 FROM {}", items.table))?.exists([])?),
                _ => Ok(true),
            }
        };
        Ok(unless_unreadable(false, look())?.unwrap_or(true))
    }
}
