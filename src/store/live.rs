//! Reads one user's newest events straight from the input tables, for the list option `live`.

use super::catalog;
use super::dataset::Reader;
use super::events::WITH_SESSIONS;
use super::input::Table;
use super::marks::OF_EVENTS;
use super::quoted;
use super::snapshot::Snapshot;
use super::workers::Inline;
use crate::error::{Result, invalid};
use crate::events::log::Event;
use crate::ids::Id;
use crate::model::batch::Names;

/// A table with more rows than this is not scanned for a list.
const SMALL_TABLE: usize = 10_000;

impl Table<'_> {
    /// Whether looking up a value of this field means going through a large table.
    fn is_slow_by(&self, field: usize) -> Result<bool> {
        let plan = format!("EXPLAIN QUERY PLAN SELECT 1 FROM {} t WHERE {} IN (?1, ?2)", self.name, self.column(field));
        let mut plan = self.db.prepare(&plan)?;
        let steps: Vec<String> = plan.query_map([0, 0], |row| row.get(3))?.collect::<rusqlite::Result<_>>()?;
        let beyond = format!("SELECT 1 FROM {} LIMIT 1 OFFSET {SMALL_TABLE}", self.name);
        Ok(steps.iter().any(|step| step.starts_with("SCAN")) && self.db.prepare(&beyond)?.exists([])?)
    }

    fn require_index(&self, field: usize) -> Result<()> {
        let Some(column) = self.columns[field].as_ref() else { return Ok(()) };
        if !self.is_slow_by(field)? {
            return Ok(());
        }
        let (table, schema) = (&self.input.table, self.input.schema.as_ref().filter(|&schema| schema != "main"));
        let index =
            schema.map_or(String::new(), |schema| quoted(schema) + ".") + &quoted(&format!("{table}_by_{column}"));
        let remedy = format!("CREATE INDEX {index} ON {}({})", quoted(table), quoted(column));
        let for_views = if self.has_rowid { "" } else { "; for a view, index the table behind it" };
        Err(invalid!("the option \"live\" would scan all of {} for each list; run {remedy}{for_views}", quoted(table)))
    }
}

/// A user's history as of now.
pub fn history(db: &rusqlite::Connection, snapshot: &Snapshot, user: Id) -> Result<Vec<Event>> {
    let (model, source) = (snapshot.model(), &snapshot.pages);

    let options = catalog::options(db, &source.version.name)?;
    let (mut reader, marks) = (Reader::new(db, &options.inputs)?, model.ledger.marks.get(source)?);
    reader.for_model(model, source)?;
    let mut is_tail = !model.records_of(source, user)?.are_ahead;
    for kind in OF_EVENTS {
        let Some(table) = reader.table(kind)? else { continue };
        table.require_index(WITH_SESSIONS.iter().find(|input| input.kind == kind).map_or(0, |input| input.user))?;
        is_tail = is_tail && table.fault_of(marks.get(kind))?.is_none();
    }
    let (mut names, past) = (Names::default(), is_tail.then_some(marks));
    names.users.number(user);
    let mut batch = reader.named_batch(&names, past, &mut Inline)?;
    for (input, fields) in WITH_SESSIONS.iter().enumerate().filter(|&(at, _)| batch.events.session_ids[at].len() > 0) {
        // The clicks before a login are worth having, but not a scan of the whole table.
        if is_tail || !reader.table(fields.kind)?.map_or(Ok(true), |table| table.is_slow_by(fields.session))? {
            reader.name_shared_sessions(input, &batch, past, &mut names)?;
        }
    }
    if names.len() > 1 {
        batch = reader.named_batch(&names, past, &mut Inline)?;
    }
    snapshot.recommender().live_history(user, (batch, is_tail), &options)
}
