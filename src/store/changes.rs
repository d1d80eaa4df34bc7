//! Reads what an update is to take in.

use super::dataset::Reader;
use super::events::{Extent, WITH_SESSIONS, is_nobody, is_placeholder};
use super::input::{Only, Selection};
use super::values;
use super::workers::Workers;
use crate::data::marks::Marks;
use crate::error::Result;
use crate::events::rows::NOBODY;
use crate::ids::{Id, Ids};
use crate::model::Model;
use crate::model::batch::{Batch, Names};
use crate::model::ledger::Listing;
use crate::options::About;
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
        changes.described_users = changes.named.users.clone();
        if scope.appended {
            let marks = model.ledger.marks.get(source)?;
            match self.marks_after(marks)? {
                Err(fault) => {
                    self.warnings.push(format!("{fault}; so all rows were read, and not just the appended ones"));
                    changes.is_full = true;
                }
                Ok(moved) => {
                    self.name_appended(About::Items, marks, &mut changes.named_items)?;
                    self.name_appended(About::Users, marks, &mut changes.described_users)?;
                    let tail = self.batch(Ids::default(), Extent { of: None, past: Some(marks) }, workers)?;
                    model.name_those_ahead(source, &tail, &mut changes.named)?;
                    self.name_those_out_of_turn(&tail, &mut changes.named)?;
                    (changes.tail, changes.marks) = (Some(tail), Some(moved));
                }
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
        if changes.is_full || changes.described_users.len() > 0 {
            let is_read =
                |user: Id| changes.events.iter().chain(&changes.tail).any(|rows| rows.users.find(user).is_some());
            let has_events = |user: Id| Ok(is_read(user) || !model.records_of(source, user)?.rows.is_empty());
            let only = (!changes.is_full).then(|| listed(&changes.described_users));
            changes.user_attributes = self.user_attributes(only.as_deref(), has_events)?;
        }
        if changes.is_full {
            changes.marks = Some(self.marks()?);
        }
        Ok(changes)
    }

    /// Adds the items, or the users, that have new rows of their own.
    fn name_appended(&self, about: About, marks: &Marks, ids: &mut Ids) -> Result<()> {
        let selection = Selection { keys: Vec::new(), past: Some(marks) };
        for table in self.tables_where(|input| input.kind.about == about)? {
            table.scan(self.db, &selection, |row| Ok(row.get(0, values::id)?.map(|id| ids.number(id)).is_some()))?;
        }
        Ok(())
    }

    /// Rows without times go by their place. With several tables, or a `where` that a row may pass late, new rows need
    /// not come last. So their actors are named, and read afresh.
    fn name_those_out_of_turn(&self, tail: &Batch, names: &mut Names) -> Result<()> {
        for (input, fields) in WITH_SESSIONS.iter().enumerate() {
            let tables = self.tables(fields.kind)?;
            let may_jump = tables.len() > 1 || tables.iter().any(|table| !table.input.filters.is_empty());
            if !may_jump || tables.iter().all(|table| table.field("at").is_some()) {
                continue;
            }
            let clicks = tail.events.sessions.pairs().map(|(session, click)| (click.user, session));
            let actions = tail.events.actions.iter().map(|action| (action.user, action.session));
            for (user, session) in clicks.filter(|_| input == 0).chain(actions.filter(|_| input == 1)) {
                match user {
                    NOBODY => tail.events.session_ids[input].get(session).map(|id| names.sessions[input].number(id)),
                    _ => tail.users.get(user).map(|id| names.users.number(id)),
                };
            }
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
        let tables = if ids.is_empty() { Vec::new() } else { self.tables(fields.kind)? };
        let (selection, mut spelling) =
            (Selection { keys: vec![Only { field: fields.session, ids: &ids }], past }, Vec::new());
        for table in tables.iter().filter(|table| table.columns[fields.session].is_some()) {
            // Most logs have no such rows, and then need no index on their sessions. But across a join, finding the new
            // ones means going through all the old.
            let is_anonymous = is_nobody(&table.column(fields.user), &self.dialect);
            let any = table.finding("1", fields.user, &is_anonymous, table.mark_in(past));
            if (past.is_none() || table.source_of(fields.user) == 0) && !self.db.prepare(&any)?.exists([])? {
                continue;
            }
            table.scan(self.db, &selection, |row| {
                let is_anonymous = row
                    .get(fields.user, values::id)?
                    .is_none_or(|user| is_placeholder(user) || self.dialect.is_guest(user));
                let session = row.session(fields.session, &mut spelling)?;
                Ok(session.filter(|_| is_anonymous).map(|id| named.number(id)).is_some())
            })?;
        }
        Ok(())
    }
}
