//! Reads the input tables into compact integers, as they stream past.

use std::cell::OnceCell;
use std::sync::Arc;

use rusqlite::Connection;
use serde_json::json;

use super::input::{InputTable, Only, Row, RowCounts, Selection};
use super::snapshot::ReadLock;
use super::workers::Workers;
use super::{input_tables, values};
use crate::data::corpus::{CorpusBuilder, Document};
use crate::data::{Dataset, Imported, Past};
use crate::error::Result;
use crate::events::dialect::Dialect;
use crate::ids::{Id, Ids};
use crate::limits;
use crate::memory::Meter;
use crate::model::Model;
use crate::model::batch::Batch;
use crate::options::{About, Input, Inputs, Json, Options, OurTable};
use crate::sections::Source;

/// Bytes of text that are tokenised at once.
const BATCH_BYTES: usize = 4 << 20;
pub(super) const REPEATED: &str = "is there twice; ids must be unique, and 7, 7.0 and '7' are one id";

/// Whether the options leave an input to a table of ours that the database does not have.
pub(super) fn is_absent(db: &Connection, input: &Input) -> Result<bool> {
    Ok(input.is_default && input.kind.table == OurTable::Newer && !input_tables::is_ours(db, input.kind)?)
}

/// Reads tables, and counts their rows for the summary. All are read as of one moment.
pub struct Reader<'a> {
    pub(super) db: &'a Connection,
    pub(super) inputs: &'a Inputs,
    pub(super) warnings: Vec<String>,
    /// That of the model that is read for, if there is one.
    pub(super) dialect: Dialect,
    /// One for each input, once it has been opened; `None` for one that is not read.
    tables: Vec<OnceCell<Option<Arc<InputTable>>>>,
    /// If given, rows of later items and later times are skipped.
    past: Option<&'a Past>,
    pub(super) tallies: Vec<(&'static str, RowCounts)>,
    _reading: ReadLock,
}

impl<'a> Reader<'a> {
    pub fn new(db: &'a Connection, inputs: &'a Inputs) -> Result<Self> {
        Ok(Self {
            db,
            inputs,
            warnings: Vec::new(),
            dialect: Dialect::default(),
            tables: vec![OnceCell::new(); inputs.all.len()],
            past: None,
            tallies: Vec::new(),
            _reading: ReadLock::begin(db)?,
        })
    }

    /// Reads just these of the inputs, which are open already.
    pub(super) fn of_tables(db: &'a Connection, inputs: &'a Inputs, tables: &[&Arc<InputTable>]) -> Result<Self> {
        let opened = |input: &Input| tables.iter().find(|table| table.input.option == input.option).copied().cloned();
        Ok(Self { tables: inputs.all.iter().map(|input| opened(input).into()).collect(), ..Self::new(db, inputs)? })
    }

    /// Reads as this model's training did.
    pub fn for_model(&mut self, model: &Model, source: &dyn Source) -> Result<()> {
        model.conventions.get(source).map(|conventions| self.dialect.clone_from(&conventions.dialect))
    }

    /// Reads the tables as they stood earlier.
    pub fn limited_to(self, past: &'a Past) -> Self {
        Self { past: Some(past), ..self }
    }

    /// The summary's `read` and `skipped`.
    pub fn finish(mut self, warnings: &mut Vec<String>) -> Json {
        warnings.append(&mut self.warnings);
        let counts = |count: fn(RowCounts) -> usize| {
            self.tallies.iter().map(|(kind, tally)| (kind.to_string(), json!(count(*tally)))).collect()
        };
        Json::from_iter([
            ("read".into(), counts(|tally| tally.read)),
            ("skipped".into(), counts(|tally| tally.skipped)),
        ])
    }

    pub(super) fn open(&self, input: &Input) -> Result<InputTable> {
        let table = InputTable::open(self.db, input)?;
        table.require_unique_keys(self.db).map(|()| table)
    }

    pub(super) fn tables_where(&self, is_wanted: impl Fn(&Input) -> bool) -> Result<Vec<Arc<InputTable>>> {
        let mut tables = Vec::new();
        for (input, slot) in self.inputs.all.iter().zip(&self.tables).filter(|(input, _)| is_wanted(input)) {
            if slot.get().is_none() {
                let table = (!is_absent(self.db, input)?).then(|| self.open(input).map(Arc::new)).transpose()?;
                slot.get_or_init(|| table);
            }
            tables.extend(slot.get().cloned().flatten());
        }
        Ok(tables)
    }

    /// Those of the option of that name.
    pub(super) fn tables(&self, kind: &str) -> Result<Vec<Arc<InputTable>>> {
        self.tables_where(|input| input.kind.name == kind)
    }

    /// Scans the inputs of that name, one after another.
    pub(super) fn scan<'b>(
        &mut self,
        kind: &'static str,
        only: impl Into<Selection<'b>>,
        mut take: impl FnMut(&Row) -> Result<bool>,
    ) -> Result<()> {
        let (selection, place) = (only.into(), self.tallies.iter().position(|(own, _)| *own == kind));
        let place = place.unwrap_or(self.tallies.len());
        self.tallies.extend((place == self.tallies.len()).then(|| (kind, RowCounts::default())));
        for table in self.tables(kind)? {
            let [item, at] = ["item", "at"].map(|name| table.input.kind.field(name));
            let past = self.past.filter(|_| table.input.kind.about != About::Users);
            let is_later = |row: &Row, past: &Past| -> Result<bool> {
                let at = at.map_or(Ok(None), |at| row.get(at, values::time))?;
                Ok(!past.holds(row.get(item.unwrap_or(0), values::id)?, at))
            };
            let tally = table.scan(self.db, &selection, |row| match past {
                Some(past) if is_later(row, past)? => Ok(false),
                _ => take(row),
            })?;
            let sum = &mut self.tallies[place].1;
            *sum = RowCounts { read: sum.read + tally.read, skipped: sum.skipped + tally.skipped };
        }
        Ok(())
    }

    pub fn dataset(&mut self, options: &Options, workers: &mut impl Workers) -> Result<Dataset> {
        let (mut items, mut meter) = (Ids::default(), Meter::default());
        let (mut corpus, mut batch, mut bytes) = (CorpusBuilder::new(options), Vec::new(), 0);
        self.documents(None, |id, document| {
            let is_first = items.len() == items.number(id) as usize;
            bytes += document.title.len() + document.text.len() + size_of::<Document>();
            batch.push(document);
            if bytes >= BATCH_BYTES {
                let (mut taken, batch) = (std::mem::take(&mut corpus), std::mem::take(&mut batch));
                (corpus, bytes) = (workers.compute(move |job| taken.add(&batch, job).map(|()| taken))?, 0);
            }
            meter.reach(items.bytes() + 24 * items.len(), "documents").map(|()| is_first)
        })?;
        let theirs = options.clone();
        let corpus = workers.compute(move |job| corpus.add(&batch, job).and_then(|()| corpus.finish(&theirs, job)))?;
        let documents = items.len();
        let imported = self.imported("vectors", |id| Some(items.number(id)))?;
        let tabled = if documents > 0 { documents } else { items.len() };
        let named = items.len();
        let Batch { mut events, items, users } = self.all_events(items, workers)?;
        let (mut items, events) = workers.compute(move |_| Ok((events.sort_items(items, named), events)))?;
        let attributes = self.attributes(&mut items, tabled == 0, None)?;
        // Like attributes, they add items only where no table says which there are.
        let number = |id: Id| {
            if tabled == 0 { Some(items.number(id)) } else { items.find(id).filter(|&item| (item as usize) < tabled) }
        };
        let embeddings =
            if options.uses("embeddings") { self.imported("embeddings", number)? } else { Imported::default() };
        let listed = if tabled > 0 { tabled } else { items.len() };
        let (user_attributes, marks) =
            (self.user_attributes(None, |user| Ok(users.find(user).is_some()))?, self.marks()?);
        Ok(Dataset { items, listed, users, corpus, attributes, user_attributes, events, imported, embeddings, marks })
    }

    /// `take` answers false if it has had the id before.
    pub(super) fn documents(
        &mut self,
        only: Option<&[Id]>,
        mut take: impl FnMut(Id, Document) -> Result<bool>,
    ) -> Result<()> {
        let has_attributes = self.inputs.document_attributes.is_some();
        self.scan("documents", only.map(|ids| Only { field: 0, ids }), |row| {
            let Some(id) = row.get(0, values::id)? else { return Ok(false) };
            let mut document =
                Document { title: row.get(1, values::text)?.unwrap_or_default().into(), text: String::new() };
            for column in 2..row.len() {
                let Some(text) = row.get(column, values::text)? else { continue };
                if document.title.len() + document.text.len() + text.len() > limits::TEXT_BYTES {
                    return Err(row.fault(column, &values::too_long()));
                }
                document.text.extend([if document.text.is_empty() { "" } else { "\n" }, &text]);
            }
            if document.title.is_empty() && document.text.is_empty() && !has_attributes {
                return Ok(false);
            }
            if take(id, document)? { Ok(true) } else { Err(row.fault(0, REPEATED)) }
        })
    }
}
