//! `recsys_explain`. A join asks about one user's items in turn, so a cursor keeps the last user's list.

use std::rc::Rc;

use rusqlite::types::{ToSqlOutput, ValueRef};
use self_cell::self_cell;

use super::arguments::Call;
use super::table::{Answer, no_rows};
use super::tables;
use crate::error::Result;
use crate::ranking::explain::Part;
use crate::ranking::request::Request;
use crate::recommender::items::Explanations;
use crate::store::live::{Live, Presence};
use crate::store::snapshot::Snapshot;
use crate::store::values;

self_cell!(
    pub struct ExplainedList {
        owner: (Rc<Snapshot>, Request, Option<Presence>),
        #[not_covariant]
        dependent: Explanations,
    }
);

pub fn explain(call: &Call) -> Result<Box<dyn Answer>> {
    let Some(item) = call.id(1) else { return Ok(no_rows()) };
    let key = values::digest([0, 2, 3].map(|at| call.value(at)));
    let kept = call.opened.explained.take().filter(|(own, _)| *own == key);
    let Some(mut list) = kept.map_or_else(|| prepare(call), |(_, list)| Ok(Some(list)))? else { return Ok(no_rows()) };
    let parts = list.with_dependent_mut(|(snapshot, _, presence), explanations| {
        snapshot
            .recommender()
            .explain(explanations, item, &|item| tables::is_present(presence.as_ref(), snapshot, item))
    })?;
    let snapshot = list.borrow_owner().0.clone();
    call.opened.explained.set(Some((key, list)));
    Ok(Box::new(Parts { snapshot, parts }))
}

fn prepare(call: &Call) -> Result<Option<ExplainedList>> {
    let Some(user) = tables::user_or_guest(call) else { return Ok(None) };
    let (snapshot, options) = call.snapshot_and_options(2)?;
    let live = Live::new(call.db, call.cache, &snapshot, options.live)?;
    let Some(request) = tables::request(&snapshot, live.as_ref(), user, &options)? else { return Ok(None) };
    let owner = (snapshot.clone(), request, tables::presence(live.as_ref())?);
    ExplainedList::try_new(owner, |(snapshot, request, _)| snapshot.recommender().explanations(request)).map(Some)
}

struct Parts {
    snapshot: Rc<Snapshot>,
    parts: Vec<Part>,
}

impl Answer for Parts {
    fn seek(&mut self, position: usize, _: Option<usize>) -> Result<bool> {
        Ok(position < self.parts.len())
    }

    fn value(&self, position: usize, column: usize) -> Result<ToSqlOutput<'_>> {
        let (Part { signal, because, contribution }, Snapshot { pages, .. }) = (&self.parts[position], &*self.snapshot);
        Ok(ToSqlOutput::Borrowed(match (column, *because) {
            (0, _) => (*signal).into(),
            (1, Some(item)) => values::from_id(self.snapshot.model().items.id(pages, item)?),
            (1, None) => ValueRef::Null,
            _ => ValueRef::Real(*contribution),
        }))
    }
}
