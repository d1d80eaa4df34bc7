//! The list option `live`: a user's newest events, and the items that have gone, straight from the input tables.
//!
//! Left to itself, it is on wherever it is cheap, and never an error.

mod plan;

use std::cell::RefCell;
use std::sync::Arc;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};

use self::plan::Keyed;
pub use self::plan::LivePlan;
use super::dataset::Reader;
use super::events::WITH_SESSIONS;
use super::input::{InputTable, Lookup, Scan};
use super::marks::Tail;
use super::prepared::Prepared;
use super::snapshot::{Cache, Snapshot};
use super::workers::Inline;
use super::{catalog, values};
use crate::data::attributes::Attributes;
use crate::data::marks::Mark;
use crate::error::{Error, Result, invalid};
use crate::events::impressions::History;
use crate::ids::Id;
use crate::model::batch::Names;
use crate::model::ledger::Listing;
use crate::options::Options;
use crate::options::lists::ListOptions;

/// Where there is no index, no more rows than these are gone through for a list: unasked, and with `"live": true`.
const FEW_ROWS: usize = 500;
const SMALL_TABLE: usize = 10_000;

pub struct Live<'a> {
    db: &'a Connection,
    snapshot: &'a Snapshot,
    plan: Arc<LivePlan>,
    is_asked_for: bool,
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
        let standing = || snapshot.model().ledger.standing.get(&snapshot.pages);
        if option == Some(false) || option.is_none() && standing()?.is_copy {
            return Ok(None);
        }
        let make = || LivePlan::new(db, catalog::options(db, &snapshot.pages.version.name)?, standing()?.listing);
        let plan = unless_unreadable(option.is_some(), cache.live_plan(snapshot, make))?;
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
        let mut changed = Vec::new();
        for log in &self.plan.logs {
            self.require_index(log)?;
            let mark = log.table.mark_in(Some(marks));
            let tail = log.table.tail(db, mark)?;
            let since = mark.filter(|_| tail == Tail::Rows);
            if tail == Tail::Empty {
                continue;
            } else if self.is_slow(log, since)? {
                return Ok(None);
            }
            is_tail &= tail != Tail::Unknown;
            changed.push(&log.table);
            has_news = has_news || log.has_key() && log.table.has_row(db, log.field, user, since)?;
        }
        if !has_news {
            return Ok(None);
        }
        if is_tail && !model.records_of(source, user)?.past_watermark {
            return self.merge_rows(user, true, &changed).map(Some);
        }
        for log in &self.plan.logs {
            if self.is_slow(log, None)? {
                return Ok(None);
            }
        }
        self.merge_rows(user, false, &Vec::from_iter(self.plan.logs.iter().map(|log| &log.table))).map(Some)
    }

    /// Whether a list that has not asked to be live would go through too many rows, to find those since the mark.
    fn is_slow(&self, input: &Keyed, mark: Option<&Mark>) -> Result<bool> {
        Ok(!self.is_asked_for && input.has_key() && !slow_scans(self.db, &input.lookup, mark)?.is_empty())
    }

    fn require_index(&self, input: &Keyed) -> Result<()> {
        let scans = self.is_asked_for.then(|| input.lookup.scans_of_more_than(self.db, SMALL_TABLE, None));
        scans.transpose()?.unwrap_or_default().first().map_or(Ok(()), |scan| {
            Err(invalid!("the option \"live\" would scan all of {} for each list; run {}", scan.table, scan.remedy))
        })
    }

    /// Reads the user's rows in these tables: those that are new since the marks if `is_tail`, and otherwise all.
    fn merge_rows(&self, user: Id, is_tail: bool, tables: &[&Arc<InputTable>]) -> Result<History> {
        let (db, model, source) = (self.db, self.snapshot.model(), &self.snapshot.pages);
        let (mut reader, mut names) = (Reader::of_tables(db, &self.plan.options.inputs, tables)?, Names::default());
        let past = is_tail.then_some(model.ledger.marks.get(source)?);
        reader.for_model(model, source)?;
        names.users.number(user);
        let mut batch = reader.named_batch(&names, past, &mut Inline)?;
        for (input, fields) in
            WITH_SESSIONS.iter().enumerate().filter(|&(at, _)| batch.events.session_ids[at].len() > 0)
        {
            // The clicks before a login are worth having, but not a scan of a whole table.
            let mut is_cheap = true;
            for table in reader.tables(fields.kind)?.iter().filter(|table| table.columns[fields.session].is_some()) {
                let lookup = Lookup::new(db, table, fields.session)?;
                is_cheap &= lookup.scans_of_more_than(db, SMALL_TABLE, table.mark_in(past))?.is_empty();
            }
            if is_cheap {
                reader.name_shared_sessions(input, &batch, past, &mut names)?;
            }
        }
        if names.len() > 1 {
            batch = reader.named_batch(&names, past, &mut Inline)?;
        }
        self.snapshot.recommender().live_history(user, (batch, is_tail), &self.plan.options)
    }

    /// A user's attributes as of now, in row 0; `None` if the stored ones have to serve. `has_events` says whether the
    /// user has a history, as a forgotten one has who has started afresh.
    pub fn user_attributes(&self, user: Id, has_events: bool) -> Result<Option<Attributes>> {
        let read = || {
            let mut tables = Vec::new();
            for input in &self.plan.profiles {
                self.require_index(input)?;
                if self.is_slow(input, None)? {
                    return Ok(None);
                }
                tables.extend((!input.table.is_empty(self.db)?).then_some(&input.table));
            }
            if tables.is_empty() {
                return Ok(None);
            }
            let mut reader = Reader::of_tables(self.db, &self.plan.options.inputs, &tables)?;
            reader.for_model(self.snapshot.model(), &self.snapshot.pages)?;
            Ok(Some(reader.user_attributes(Some(&[user]), |_| Ok(has_events))?.attributes))
        };
        unless_unreadable(self.is_asked_for, read()).map(Option::flatten)
    }

    /// `None` where there is no table of items to look in, or that would be slow.
    pub fn presence(&self) -> Result<Option<Presence>> {
        let Some(items) = &self.plan.items else { return Ok(None) };
        let open = || {
            self.require_index(items)?;
            if self.is_slow(items, None)? {
                return Ok(None);
            }
            let select = items.table.finding("1", 0, &format!("{} = ?1", items.table.column(0)), None);
            Ok(Some(Presence { select: Prepared::new(self.db, &select)?.into(), table: items.table.clone() }))
        };
        unless_unreadable(false, open()).map(Option::flatten)
    }
}

/// A warning for each index whose lack keeps the lists of a model with these options from being live.
pub fn missing_indexes(db: &Connection, options: &Options, listing: Listing) -> Result<Vec<String>> {
    if ListOptions::read(&options.lists)?.live == Some(false) {
        return Ok(Vec::new());
    }
    let (plan, mut warnings) = (LivePlan::new(db, options.clone(), listing)?, Vec::new());
    let late = [
        (&plan.logs[..], "what a user has just had may be listed"),
        (&plan.profiles[..], "a user's new attributes do not count"),
        (plan.items.as_slice(), "an item that has gone is listed"),
    ];
    for (inputs, late) in late {
        for input in inputs.iter().filter(|input| input.has_key()) {
            let scans = slow_scans(db, &input.lookup, None)?.into_iter();
            warnings.extend(
                scans.map(|scan| format!("{late} until the next update, for lack of an index: run {}", scan.remedy)),
            );
        }
    }
    Ok(warnings)
}

/// What keeps a list from being live by itself.
fn slow_scans<'a>(db: &Connection, lookup: &'a Lookup, mark: Option<&Mark>) -> Result<Vec<&'a Scan>> {
    let of_views = lookup.scans_of_views();
    if of_views.is_empty() { lookup.scans_of_more_than(db, FEW_ROWS, mark) } else { Ok(of_views) }
}

/// Says whether items still have a row that passes the `where`.
pub struct Presence {
    select: RefCell<Prepared>,
    table: Arc<InputTable>,
}

impl Presence {
    /// An empty table says nothing of any item: the model is being served without it.
    pub fn holds(&self, db: &Connection, item: ValueRef) -> Result<bool> {
        let look = || {
            let mut select = self.select.borrow_mut();
            select.start(&[item]);
            let is_there = select.step();
            select.finish();
            match (is_there?, values::sought(item)) {
                (false, Some(id)) => Ok(self.table.has_row(db, 0, id, None)? || self.table.is_empty(db)?),
                _ => Ok(true),
            }
        };
        Ok(unless_unreadable(false, look())?.unwrap_or(true))
    }
}
