//! `recsys_search` and `recsys_suggest`.

use rusqlite::types::{ToSqlOutput, Value, ValueRef};

use super::arguments::Call;
use super::table::{Answer, no_rows};
use super::tables;
use crate::error::Result;
use crate::ids::Id;
use crate::options::lists::ListOptions;
use crate::recommender::items::Subject;
use crate::recommender::search::Typed;
use crate::signals::words::Suggestion;
use crate::store::live::Live;
use crate::store::values;

/// The place of `searched_for`, after `rank`, `item` and `score`.
const SEARCHED_FOR: usize = 3;

pub fn search(call: &Call) -> Result<Box<dyn Answer>> {
    let given = match call.value(0) {
        ValueRef::Blob(_) | ValueRef::Null => {
            let Some(vector) = call.get(0, "vector", values::vector)? else { return Ok(no_rows()) };
            Some(vector)
        }
        _ => None,
    };
    let (snapshot, options) = call.snapshot_and_options(2)?;
    // Text such as `[1]` is a footnote far more often than a vector, unless it has just the right width.
    let fits =
        |vector: &Vec<f32>| vector.len() == snapshot.model().dimensions() || !snapshot.recommender().reads_text();
    let vector = given.or_else(|| values::vector(call.value(0)).ok().flatten().filter(fits));
    // An empty text may come with the option `vector`.
    let text = vector.is_none().then(|| call.text(0, "query").map(Option::unwrap_or_default)).transpose()?;
    let live = Live::new(call.db, call.cache, &snapshot, options.live)?;
    let is_present = presence(call, live.as_ref());
    let typed = Typed { text: text.as_deref().unwrap_or_default(), is_present: &is_present };
    let subject = vector.map_or(Subject::Text(typed), Subject::Vector);
    let Some(mut request) = tables::request(&snapshot, live.as_ref(), subject, &options)? else { return Ok(no_rows()) };
    let corrected = request.query.text.matches.searched_for.take();
    let rows = tables::rows_of_items(snapshot.recommender().list(Some(request))?, live.as_ref(), &snapshot)?;
    Ok(Box::new(Searched { rows, searched_for: corrected.or(text.map(String::from)) }))
}

pub fn suggest(call: &Call) -> Result<Box<dyn Answer>> {
    let Some(text) = call.text(0, "query")? else { return Ok(no_rows()) };
    let snapshot = call.snapshot(2)?;
    let defaults = ListOptions::read(&snapshot.model().list_defaults(&snapshot.pages)?)?;
    let live = Live::new(call.db, call.cache, &snapshot, defaults.live)?;
    let typed = Typed { text: &text, is_present: &presence(call, live.as_ref()) };
    let suggestions = snapshot.recommender().suggest(typed, call.count(1)?.unwrap_or(usize::MAX))?;
    let row = |(own, rank): (Suggestion, i64)| vec![Value::from(rank), own.phrase.into(), own.score.into()];
    Ok(Box::new(Vec::from_iter(suggestions.into_iter().zip(1..).map(row))))
}

/// Says whether an item's row is still there. Its statement is prepared only if that is asked.
fn presence(call: &Call, live: Option<&Live>) -> impl Fn(Id) -> Result<bool> {
    let prepared = std::cell::OnceCell::new();
    move |item| {
        if prepared.get().is_none() {
            _ = prepared.set(live.map(Live::presence).transpose()?.flatten());
        }
        let presence = prepared.get().and_then(Option::as_ref);
        presence.map_or(Ok(true), |presence| presence.holds(call.db, values::from_id(Some(item))))
    }
}

struct Searched {
    rows: Box<dyn Answer>,
    /// `None` for a vector.
    searched_for: Option<String>,
}

impl Answer for Searched {
    fn seek(&mut self, position: usize, end: Option<usize>) -> Result<bool> {
        self.rows.seek(position, end)
    }

    fn value(&self, position: usize, column: usize) -> Result<ToSqlOutput<'_>> {
        match column {
            SEARCHED_FOR => Ok(ToSqlOutput::Borrowed(self.searched_for.as_deref().into())),
            _ => self.rows.value(position, column),
        }
    }
}
