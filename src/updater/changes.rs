//! What differs between the input tables and a model.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use serde_json::json;

use crate::data::Imported;
use crate::data::attributes::{Attributes, UserAttributes};
use crate::data::corpus::Document;
use crate::data::marks::Marks;
use crate::error::Result;
use crate::ids::{Id, Ids};
use crate::memory::{Meter, Work};
use crate::model::Model;
use crate::model::batch::{Batch, Names};
use crate::model::ledger::Listing;
use crate::sections::{Column, Source};

/// What an update is to read.
#[derive(Clone, Default)]
pub struct Scope {
    pub items: Option<Ids>,
    pub users: Option<Ids>,
    /// The rows past the inputs' marks.
    pub appended: bool,
}

impl Scope {
    pub const ALL: Self = Self { items: None, users: None, appended: false };

    pub fn is_all(&self) -> bool {
        self.items.is_none() && self.users.is_none() && !self.appended
    }
}

/// What a fresh look at the input tables found.
#[derive(Default)]
pub struct Changes {
    /// Whether every row was read.
    pub is_full: bool,
    /// Whether to count every signal from the whole log again, as an update does that was asked to read all rows.
    pub refits: bool,
    /// Documents and vectors that the model does not know. Their numbers go on from its last.
    pub(super) new_items: Ids,
    pub documents: Scan<Document>,
    pub vectors: Scan<Vec<f32>>,
    pub embeddings: Scan<Vec<f32>>,
    /// The items that were looked for, unless all were.
    pub named_items: Ids,
    /// With the ids that their rows go by.
    pub attributes: (Attributes, Ids),
    /// The users whose attributes were looked for, unless all were; and what was found.
    pub described_users: Ids,
    pub user_attributes: UserAttributes,
    /// All the rows of the `named` actors, or of all.
    pub events: Option<Batch>,
    pub named: Names,
    /// The rows of events past the marks.
    pub tail: Option<Batch>,
    /// Given if all rows up to them have now been read.
    pub marks: Option<Marks>,
}

/// The rows of one table of items, beside those that the model has taken in.
#[derive(Default)]
pub struct Scan<T> {
    found: HashSet<u32>,
    /// The fingerprints that differ, as they were and as they are. 0 stands for no row.
    pub(super) differences: BTreeMap<u32, [u64; 2]>,
    /// The rows that differ, each with its id as the table spells it.
    pub(super) changed: HashMap<u32, (Vec<u8>, T)>,
    changed_bytes: usize,
    meter: Meter,
}

impl<T> Scan<T> {
    /// Whether no row has been found.
    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// Notes an item's fingerprints. False if the item has been found before.
    pub(super) fn compare(&mut self, item: u32, fingerprints: [u64; 2]) -> bool {
        self.differences.extend((fingerprints[0] != fingerprints[1]).then_some((item, fingerprints)));
        self.found.insert(item)
    }

    /// Keeps the row of an item that has just been compared, if it differs.
    fn keep(&mut self, item: u32, id: Id, bytes: usize, row: T, kind: &str) -> Result<()> {
        if self.differences.contains_key(&item) {
            let spelling = id.encode();
            self.changed_bytes += bytes + 2 * spelling.len() + 200;
            self.changed.insert(item, (spelling, row));
        }
        self.meter.reach(self.changed_bytes + 16 * self.found.len(), kind)
    }

    /// Counts those of the `expected` items that were not found as deleted, and brings the ledger up to date.
    pub(super) fn settle(&mut self, source: &dyn Source, ledger: &mut Column<u64>, expected: &[u32]) -> Result<()> {
        for (item, before) in ledger.map(source, expected, |item, before| (item, before))? {
            if before != 0 && !self.found.contains(&item) {
                self.differences.insert(item, [before, 0]);
            }
        }
        self.differences.iter().try_for_each(|(&item, &[_, now])| ledger.set(source, item, now))
    }

    pub(super) fn items(&self) -> impl Iterator<Item = u32> {
        self.differences.keys().copied()
    }

    pub(super) fn counts(&self) -> serde_json::Value {
        let count = |at: usize| self.differences.values().filter(|fingerprints| fingerprints[at] == 0).count();
        json!({"added": count(0), "changed": self.differences.len() - count(0) - count(1), "deleted": count(1)})
    }
}

impl Changes {
    fn number(&mut self, model: &Model, source: &dyn Source, id: Id) -> Result<u32> {
        Ok(model.items.find(source, id)?.unwrap_or_else(|| model.items.len() as u32 + self.new_items.number(id)))
    }

    /// False if the table has held this id before.
    pub fn found_document(&mut self, model: &Model, source: &dyn Source, id: Id, document: Document) -> Result<bool> {
        let item = self.number(model, source, id)?;
        let is_first =
            self.documents.compare(item, [model.ledger.documents.get(source, item)?, document.fingerprint()]);
        self.documents
            .keep(item, id, document.title.len() + document.text.len(), document, "documents")
            .map(|()| is_first)
    }

    /// False if the table has held this id before.
    pub fn found_vector(&mut self, model: &Model, source: &dyn Source, id: Id, vector: Vec<f32>) -> Result<bool> {
        let item = self.number(model, source, id)?;
        let is_first =
            self.vectors.compare(item, [model.ledger.vectors.get(source, item)?, Imported::fingerprint(&vector)]);
        self.vectors.keep(item, id, 4 * vector.len(), vector, "vectors").map(|()| is_first)
    }

    /// The same, but `None` where documents or vectors say which items there are, and those just read lack this one.
    pub fn found_embedding(
        &mut self,
        model: &Model,
        source: &dyn Source,
        id: Id,
        vector: Vec<f32>,
    ) -> Result<Option<bool>> {
        let found = [&self.documents.found, &self.vectors.found];
        let is_tabled =
            model.ledger.standing.get(source)?.listing != Listing::Events || found.iter().any(|all| !all.is_empty());
        let new = || self.new_items.find(id).map(|new| model.items.len() as u32 + new);
        if is_tabled
            && !model
                .items
                .find(source, id)?
                .or_else(new)
                .is_some_and(|item| found.iter().any(|all| all.contains(&item)))
        {
            return Ok(None);
        }
        let item = self.number(model, source, id)?;
        let is_first =
            self.embeddings.compare(item, [model.ledger.embeddings.get(source, item)?, Imported::fingerprint(&vector)]);
        self.embeddings.keep(item, id, 4 * vector.len(), vector, "embeddings").map(|()| Some(is_first))
    }

    /// What has to be learned.
    pub(super) fn work(&self, model: &Model) -> Work {
        let batches = || self.events.iter().chain(&self.tail);
        let met = |count: fn(&Batch) -> usize| batches().map(count).sum::<usize>();
        let (changed, tokens) =
            (self.documents.changed.len() + self.vectors.changed.len(), self.documents.changed_bytes / 5);
        Work {
            dimensions: model.dimensions() as f64,
            items: (changed + met(|batch| batch.items.len())) as f64,
            users: met(|batch| batch.users.len()) as f64,
            words: model.words.len().min(tokens) as f64,
            tokens: tokens as f64,
            ..batches()
                .map(|batch| Work::events(&batch.events))
                .max_by(|a, b| a.events.total_cmp(&b.events))
                .unwrap_or_default()
        }
    }
}
