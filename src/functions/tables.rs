//! The table-valued functions.

use std::rc::Rc;

use rusqlite::types::{ToSqlOutput, Value, ValueRef};
use serde::de::IgnoredAny;

use super::arguments::Call;
use super::table::{Definition, Order, Rows, no_rows};
use crate::error::Result;
use crate::limits;
use crate::model::Model;
use crate::model::answer::Prediction;
use crate::model::list::{List, Row};
use crate::options::Choice;
use crate::sections::Source;
use crate::store::snapshot::Snapshot;
use crate::store::values;

const ITEMS: &[&str] = &["rank INTEGER", "item", "score REAL"];
const OFFERS: &[&str] = &["rank INTEGER", "item", "score REAL", "basis TEXT"];
const WORDS: &[&str] = &["rank INTEGER", "word TEXT", "score REAL"];
const USERS: &[&str] = &["rank INTEGER", "user", "score REAL"];
const LABELS: &[&str] = &["rank INTEGER", "label", "score REAL"];
const FIGURES: &[&str] = &["system TEXT", "options TEXT", "measure TEXT", "value REAL"];

const FOR_ITEM: &[&str] = &["for_item", "k", "model"];
const FOR_USER: &[&str] = &["for_user", "k", "model"];
const FOR_QUERY: &[&str] = &["for_query", "k", "model"];
const FOR_PAIR: &[&str] = &["for_user", "for_item", "model"];

type Open = fn(&Call) -> Result<Box<dyn Rows>>;

const fn ranked(
    name: &'static str,
    columns: &'static [&'static str],
    arguments: &'static [&'static str],
    open: Open,
) -> Definition {
    Definition { name, columns, arguments, required: 1, order: Order::Rank, innocuous: true, open }
}

pub const ALL: &[Definition] = &[
    ranked("recsys_similar", ITEMS, FOR_ITEM, |call| list(call, call.id(0), Model::similar)),
    ranked("recsys_search", ITEMS, FOR_QUERY, search),
    ranked("recsys_keywords", WORDS, FOR_ITEM, |call| list(call, call.id(0), Model::keywords)),
    ranked("recsys_related_words", WORDS, FOR_QUERY, related_words),
    ranked("recsys_recommend", OFFERS, FOR_USER, |call| list(call, call.id(0), Model::recommend)),
    ranked("recsys_next", OFFERS, FOR_QUERY, next),
    ranked("recsys_similar_users", USERS, FOR_USER, |call| list(call, call.id(0), Model::similar_users)),
    ranked("recsys_classify", LABELS, FOR_ITEM, super::labels::classify),
    Definition {
        order: Order::None,
        required: 0,
        innocuous: false,
        ..ranked("recsys_evaluate", FIGURES, &["for_options"], super::evaluate::evaluate)
    },
    Definition {
        order: Order::Rating,
        ..ranked("recsys_predict", &["item", "rating REAL", "basis TEXT"], FOR_PAIR, predict)
    },
    Definition {
        order: Order::None,
        required: 2,
        ..ranked("recsys_explain", &["signal TEXT", "because", "contribution REAL"], FOR_PAIR, explain)
    },
];

/// Asks the model that the third argument names. NULL for the subject gives no rows.
pub fn list<T>(
    call: &Call,
    subject: Option<T>,
    ask: impl FnOnce(&Model, &dyn Source, T) -> Result<List>,
) -> Result<Box<dyn Rows>> {
    let Some(subject) = subject else { return Ok(no_rows()) };
    let snapshot = call.snapshot(2)?;
    Ok(Box::new(Ranked { list: ask(snapshot.model(), &snapshot.pages, subject)?, snapshot, row: None }))
}

fn search(call: &Call) -> Result<Box<dyn Rows>> {
    if let ValueRef::Blob(_) = call.value(0) {
        return list(call, call.get(0, "vector", values::vector)?.as_deref(), Model::nearest);
    }
    list(call, call.text(0, "query")?.as_deref(), |model, source, text| match values::vector(call.value(0)) {
        // Text such as `[1]` is a footnote far more often than a vector, unless it has just the right width.
        Ok(Some(vector)) if vector.len() == model.dimensions() || !model.reads_text() => model.nearest(source, &vector),
        _ => model.search(source, text),
    })
}

fn related_words(call: &Call) -> Result<Box<dyn Rows>> {
    let within_limit = |value| match value {
        ValueRef::Text(text) if text.len() > limits::WORD_QUERY_BYTES => Err(format!(
            "is longer than the limit of {} bytes; use recsys_search for whole texts",
            limits::WORD_QUERY_BYTES
        )),
        _ => values::text(value),
    };
    list(call, call.get(0, "query", within_limit)?.as_deref(), Model::related_words)
}

fn next(call: &Call) -> Result<Box<dyn Rows>> {
    // Counted before any is kept, because a parsed value is many times the size of its text.
    let is_too_many = |json: &[u8]| {
        json.len() > limits::HISTORY_ITEMS
            && serde_json::from_slice::<Vec<IgnoredAny>>(json).is_ok_and(|all| all.len() > limits::HISTORY_ITEMS)
    };
    let history = call.get(0, "history", |value| {
        let too_long = || {
            format!(
                "is longer than the limit of {} items or {} bytes; pass the latest ones",
                limits::HISTORY_ITEMS,
                limits::HISTORY_BYTES
            )
        };
        let parsed: Option<serde_json::Value> = match value {
            ValueRef::Null => return Ok(None),
            ValueRef::Text(json) if json.len() > limits::HISTORY_BYTES || is_too_many(json) => return Err(too_long()),
            ValueRef::Text(json) => serde_json::from_slice(json).ok(),
            _ => None,
        };
        match parsed.as_ref().and_then(values::ids) {
            None => Err("is not a JSON array of ids; write it as json_array(first, second)".into()),
            Some(_) => Ok(parsed),
        }
    })?;
    list(call, history.as_ref().and_then(values::ids).as_deref(), Model::next)
}

struct Ranked {
    snapshot: Rc<Snapshot>,
    list: List,
    row: Option<Row>,
}

impl Rows for Ranked {
    fn seek(&mut self, position: usize, end: Option<usize>) -> Result<bool> {
        self.row = self.list.get(self.snapshot.model(), &self.snapshot.pages, position, end)?;
        Ok(self.row.is_some())
    }

    fn value(&self, position: usize, column: usize) -> Result<ToSqlOutput<'_>> {
        let (model, source) = (self.snapshot.model(), &self.snapshot.pages);
        Ok(match (self.row, column) {
            (None, _) => ToSqlOutput::Owned(Value::Null),
            (_, 0) => (position as i64 + 1).into(),
            (Some(row), 1) => ToSqlOutput::Borrowed(values::from_id(self.list.id(model, source, row)?)),
            (Some(row), 2) => f64::from(row.score).into(),
            (Some(row), _) => self.list.basis(model, source, row)?.name().into(),
        })
    }
}

fn predict(call: &Call) -> Result<Box<dyn Rows>> {
    let Some(user) = call.id(0).filter(|_| !call.is_given(1) || call.id(1).is_some()) else { return Ok(no_rows()) };
    let snapshot = call.snapshot(2)?;
    let (model, source) = (snapshot.model(), &snapshot.pages);
    let Some(item) = call.id(1) else {
        return Ok(Box::new(Predictions { all: model.predict_all(source, user)?, snapshot }));
    };
    let (rating, basis) = model.predict(source, user, item)?;
    let known = model.items.find(source, item)?.map(|number| model.items.id(source, number)).transpose()?.flatten();
    Ok(Box::new(vec![vec![values::owned(known.or(Some(item))), rating.into(), basis.name().to_owned().into()]]))
}

struct Predictions {
    snapshot: Rc<Snapshot>,
    all: Vec<Prediction>,
}

impl Rows for Predictions {
    fn seek(&mut self, position: usize, _: Option<usize>) -> Result<bool> {
        Ok(position < self.all.len())
    }

    fn value(&self, position: usize, column: usize) -> Result<ToSqlOutput<'_>> {
        let Prediction { item, rating, basis } = self.all[position];
        Ok(match column {
            0 => ToSqlOutput::Borrowed(values::from_id(self.snapshot.model().items.id(&self.snapshot.pages, item)?)),
            1 => rating.into(),
            _ => basis.name().into(),
        })
    }
}

fn explain(call: &Call) -> Result<Box<dyn Rows>> {
    let (Some(user), Some(item)) = (call.id(0), call.id(1)) else { return Ok(no_rows()) };
    let snapshot = call.snapshot(2)?;
    let (model, source) = (snapshot.model(), &snapshot.pages);
    let mut rows: Vec<Vec<Value>> = Vec::new();
    for part in model.explain(source, user, item)? {
        let because = part.because.map(|item| model.items.id(source, item)).transpose()?.flatten();
        rows.push(vec![part.signal.name().to_owned().into(), values::owned(because), part.contribution.into()]);
    }
    Ok(Box::new(rows))
}
