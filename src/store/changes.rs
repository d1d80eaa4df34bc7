//! Reads what an update is to take in.

use super::dataset::Reader;
use super::events::{Extent, WITH_SESSIONS, is_nobody, is_placeholder};
use super::input::{Only, Selection, is_after};
use super::marks::OF_ITEMS;
use super::values;
use super::workers::Workers;
use crate::data::marks::Marks;
use crate::error::Result;
use crate::ids::{Id, Ids};
use crate::model::Model;
use crate::model::batch::{Batch, Names};
use crate::model::ledger::Listing;
use crate::sections::Source;
use crate::updater::{Changes, Scope};

pub(super) fn listed(ids: &Ids) -> Vec<Id<'_>> {
    ids.iter().map(|(_, id)| id).collect()
}

impl Reader<'_> {
    pub fn changes(
        &mut self,
        model: &Model,
        source: &dyn Source,
        scope: &Scope,
        workers: &mut impl Workers,
    ) -> Result<Changes> {
        self.for_model(model, source)?;
        let mut changes = Changes::default();
        (changes.is_full, changes.named_items) = (scope.is_all(), scope.items.clone().unwrap_or_default());
        changes.refits = scope.is_all();
        changes.named.users = scope.users.clone().unwrap_or_default();
        if scope.appended {
            let marks = model.ledger.marks.get(source)?;
            if let Some(fault) = self.fault_of(marks)? {
                self.warnings.push(format!("{fault}; so all rows were read, and not just the appended ones"));
                changes.is_full = true;
            } else {
                self.name_appended_items(marks, &mut changes.named_items)?;
                let tail = self.batch(Ids::default(), Extent { of: None, past: Some(marks) }, workers)?;
                model.name_those_ahead(source, &tail, &mut changes.named)?;
                changes.tail = Some(tail);
            }
        }
        if changes.is_full || scope.items.is_some() || scope.appended {
            let named = changes.named_items.clone();
            let (named, width) = ((!changes.is_full).then(|| listed(&named)), Some(model.dimensions()));
            model.items.prepare_for(source, named.as_ref().map_or(usize::MAX, Vec::len))?;
            self.documents(named.as_deref(), |id, document| changes.found_document(model, source, id, document))?;
            if changes.is_full
                && changes.documents.is_empty()
                && model.ledger.standing.get(source)?.listing == Listing::Documents
            {
                self.require_documents(true)?;
            }
            self.vectors("vectors", named.as_deref(), width, |id, vector| {
                changes.found_vector(model, source, id, vector).map(Some)
            })?;
            if let width @ 1.. = model.embedding_width() {
                self.vectors("embeddings", named.as_deref(), Some(width), |id, vector| {
                    changes.found_embedding(model, source, id, vector)
                })?;
            }
            changes.attributes.0 = self.attributes(&mut changes.attributes.1, true, named.as_deref())?;
        }
        if changes.is_full {
            changes.events = Some(self.all_events(Ids::default(), workers)?);
        } else if scope.users.is_some() || changes.named.len() > 0 {
            changes.events = Some(self.whole_actors(model, source, &mut changes.named, workers)?);
        }
        if changes.is_full || scope.appended {
            changes.marks = Some(self.marks()?);
        }
        Ok(changes)
    }

    fn name_appended_items(&self, marks: &Marks, items: &mut Ids) -> Result<()> {
        for kind in OF_ITEMS {
            let Some(table) = self.table(kind)? else { continue };
            let after = marks.get(kind).and_then(|mark| mark.rowid);
            table.scan(Selection { keys: Vec::new(), after }, |row| {
                Ok(row.get(0, values::id)?.map(|id| items.number(id)).is_some())
            })?;
        }
        Ok(())
    }

    pub(super) fn named_batch(
        &mut self,
        names: &Names,
        past: Option<&Marks>,
        workers: &mut impl Workers,
    ) -> Result<Batch> {
        let (users, sessions) = (listed(&names.users), names.sessions.each_ref().map(listed));
        self.batch(Ids::default(), Extent { of: Some((&users, [&sessions[0], &sessions[1]])), past }, workers)
    }

    /// All rows of the named actors. A session's anonymous rows are those of its first user, so the names grow to
    /// take in such sessions, and all the users of those.
    fn whole_actors(
        &mut self,
        model: &Model,
        source: &dyn Source,
        names: &mut Names,
        workers: &mut impl Workers,
    ) -> Result<Batch> {
        let (tallies, warnings) = (self.tallies.clone(), self.warnings.clone());
        loop {
            model.name_held_sessions(source, names)?;
            let (batch, named) = (self.named_batch(names, None, workers)?, names.len());
            batch.users.iter().for_each(|(_, user)| _ = names.users.number(user));
            (0..2).try_for_each(|input| self.name_shared_sessions(input, &batch, None, names))?;
            if names.len() == named {
                return Ok(batch);
            }
            (self.tallies, self.warnings) = (tallies.clone(), warnings.clone());
        }
    }

    /// Adds those of a batch's sessions in one input that have anonymous rows.
    pub(super) fn name_shared_sessions(
        &self,
        input: usize,
        batch: &Batch,
        past: Option<&Marks>,
        names: &mut Names,
    ) -> Result<()> {
        let (fields, named) = (&WITH_SESSIONS[input], &mut names.sessions[input]);
        let mut ids = listed(&batch.events.session_ids[input]);
        ids.retain(|&id| named.find(id).is_none());
        let Some(table) = (!ids.is_empty()).then(|| self.table(fields.kind)).transpose()?.flatten() else {
            return Ok(());
        };
        // Most logs have no such rows, and then need no index on their sessions.
        let after = past.and_then(|marks| marks.get(fields.kind)?.rowid);
        let is_anonymous = is_nobody(&table.column(fields.user), &self.dialect);
        let any = format!("SELECT 1 FROM {} t WHERE {is_anonymous} AND {}", table.name, is_after(after));
        if self.db.prepare(&any)?.exists([])? {
            table.scan(Selection { keys: vec![Only { field: fields.session, ids: &ids }], after }, |row| {
                let is_anonymous = row
                    .get(fields.user, values::id)?
                    .is_none_or(|user| is_placeholder(user) || self.dialect.is_guest(user));
                Ok(row.get(fields.session, values::id)?.filter(|_| is_anonymous).map(|id| named.number(id)).is_some())
            })?;
        }
        Ok(())
    }
}
