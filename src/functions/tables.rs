//! The table-valued functions.

use std::rc::Rc;

use rusqlite::types::{ToSqlOutput, Value, ValueRef};
use serde::de::IgnoredAny;

use super::arguments::Call;
use super::table::{Answer, Definition, RowOrder, no_rows};
use crate::data::attributes::Attributes;
use crate::error::Result;
use crate::events::impressions::History;
use crate::ids::Id;
use crate::limits;
use crate::options::lists::ListOptions;
use crate::options::{Choice, Json};
use crate::ranking::request::Request;
use crate::ranking::top_k::Scored;
use crate::recommender::Recommender;
use crate::recommender::items::Subject;
use crate::recommender::list::List;
use crate::recommender::person::{News, NoNews};
use crate::recommender::predict::Prediction;
use crate::store::live::{Live, Presence};
use crate::store::snapshot::Snapshot;
use crate::store::values;

const ITEMS: &[&str] = &["rank INTEGER", "item", "score REAL"];
const OFFERS: &[&str] = &["rank INTEGER", "item", "score REAL", "basis TEXT"];
const WORDS: &[&str] = &["rank INTEGER", "word TEXT", "score REAL"];
const USERS: &[&str] = &["rank INTEGER", "user", "score REAL"];
const LABELS: &[&str] = &["rank INTEGER", "label", "score REAL"];
const FIGURES: &[&str] = &["system TEXT", "options TEXT", "measure TEXT", "value REAL"];
const FINDINGS: &[&str] = &[
    "measure TEXT",
    "arm TEXT",
    "users INTEGER",
    "value REAL",
    "lift REAL",
    "lift_low REAL",
    "lift_high REAL",
    "verdict TEXT",
];

const FOR_ITEM: &[&str] = &["for_item", "k", "model"];
const FOR_USER: &[&str] = &["for_user", "k", "model"];
const FOR_QUERY: &[&str] = &["for_query", "k", "model"];
const FOR_PAIR: &[&str] = &["for_user", "for_item", "model"];
const ITEM_LIST: &[&str] = &["for_item", "k", "model", "list_options"];
const USER_LIST: &[&str] = &["for_user", "k", "model", "list_options"];
const QUERY_LIST: &[&str] = &["for_query", "k", "model", "list_options"];

type Open = fn(&Call) -> Result<Box<dyn Answer>>;

const fn ranked(
    name: &'static str,
    columns: &'static [&'static str],
    arguments: &'static [&'static str],
    open: Open,
) -> Definition {
    Definition { name, columns, arguments, hidden: &[], required: 1, order: RowOrder::Rank, innocuous: true, open }
}

pub const ALL: &[Definition] = &[
    ranked("recsys_similar", ITEMS, ITEM_LIST, |call| one_or_several(call, "items", |items| Subject::Items(items))),
    Definition { hidden: &["searched_for TEXT"], ..ranked("recsys_search", ITEMS, QUERY_LIST, super::search::search) },
    ranked("recsys_suggest", &["rank INTEGER", "phrase TEXT", "score REAL"], FOR_QUERY, super::search::suggest),
    ranked("recsys_keywords", WORDS, FOR_ITEM, |call| {
        list(call, call.id(0), |recommender, item| recommender.keywords(item))
    }),
    ranked("recsys_related_words", WORDS, FOR_QUERY, related_words),
    ranked("recsys_recommend", OFFERS, USER_LIST, recommend),
    ranked("recsys_next", OFFERS, QUERY_LIST, next),
    ranked("recsys_together", OFFERS, QUERY_LIST, |call| {
        one_or_several(call, "basket", |items| Subject::Basket(items))
    }),
    Definition { required: 0, ..ranked("recsys_trending", ITEMS, &["k", "model", "list_options"], trending) },
    ranked("recsys_audience", USERS, ITEM_LIST, audience),
    ranked("recsys_similar_users", USERS, FOR_USER, |call| {
        list(call, call.id(0), |recommender, user| recommender.similar_users(user))
    }),
    ranked("recsys_classify", LABELS, FOR_ITEM, super::labels::classify),
    Definition {
        order: RowOrder::None,
        required: 0,
        innocuous: false,
        hidden: &[
            "value_low REAL",
            "value_high REAL",
            "paired_difference REAL",
            "paired_low REAL",
            "paired_high REAL",
            "split_warning TEXT",
        ],
        ..ranked("recsys_evaluate", FIGURES, &["for_options"], super::evaluate::evaluate)
    },
    Definition {
        order: RowOrder::None,
        innocuous: false,
        ..ranked("recsys_experiment", FINDINGS, &["for_experiment", "for_options"], super::experiment::experiment)
    },
    Definition {
        order: RowOrder::Rating,
        ..ranked("recsys_predict", &["item", "rating REAL", "basis TEXT"], FOR_PAIR, predict)
    },
    Definition {
        order: RowOrder::None,
        required: 2,
        ..ranked(
            "recsys_explain",
            &["signal TEXT", "because", "contribution REAL"],
            &["for_user", "for_item", "model", "list_options"],
            super::explain::explain,
        )
    },
];

/// Asks the model that the third argument names. NULL for the subject gives no rows.
pub fn list<T>(
    call: &Call,
    subject: Option<T>,
    ask: impl FnOnce(Recommender, T) -> Result<List>,
) -> Result<Box<dyn Answer>> {
    let Some(subject) = subject else { return Ok(no_rows()) };
    let snapshot = call.snapshot(2)?;
    Ok(Box::new(Ranked { list: ask(snapshot.recommender(), subject)?, snapshot, presence: None, row: None }))
}

/// A list of items, whose model and options are the last two arguments. NULL for the subject gives no rows.
fn items(call: &Call, subject: Option<Subject>) -> Result<Box<dyn Answer>> {
    let Some(subject) = subject else { return Ok(no_rows()) };
    let (snapshot, options) = call.snapshot_and_options(call.values.len() - 2)?;
    let live = Live::new(call.db, call.cache, &snapshot, options.live)?;
    let list = snapshot.recommender().list(request(&snapshot, live.as_ref(), subject, &options)?)?;
    rows_of_items(list, live.as_ref(), &snapshot)
}

pub fn rows_of_items(list: List, live: Option<&Live>, snapshot: &Rc<Snapshot>) -> Result<Box<dyn Answer>> {
    Ok(Box::new(Ranked { list, snapshot: snapshot.clone(), presence: presence(live)?, row: None }))
}

pub fn presence(live: Option<&Live>) -> Result<Option<Presence>> {
    live.map(Live::presence).transpose().map(Option::flatten)
}

/// Whether the row of the item with that number is still there, for all that a list can tell.
pub fn is_present(presence: Option<&Presence>, snapshot: &Snapshot, item: u32) -> Result<bool> {
    let Some(presence) = presence else { return Ok(true) };
    presence.holds(&snapshot.pages.db, values::from_id(snapshot.model().items.id(&snapshot.pages, item)?))
}

pub fn request(
    snapshot: &Snapshot,
    live: Option<&Live>,
    subject: Subject,
    options: &ListOptions,
) -> Result<Option<Request>> {
    snapshot.recommender().request(subject, options, live.map_or(&NoNews, |live| live))
}

impl News for Live<'_> {
    fn history(&self, user: Id) -> Result<Option<History>> {
        self.history(user)
    }

    fn attributes(&self, user: Id, has_events: bool) -> Result<Option<Attributes>> {
        self.user_attributes(user, has_events)
    }
}

fn audience(call: &Call) -> Result<Box<dyn Answer>> {
    let Some(item) = call.id(0) else { return Ok(no_rows()) };
    let (snapshot, options) = call.snapshot_and_options(2)?;
    Ok(Box::new(Ranked { list: snapshot.recommender().audience(item, &options)?, snapshot, presence: None, row: None }))
}

fn recommend(call: &Call) -> Result<Box<dyn Answer>> {
    items(call, user_or_guest(call))
}

/// NULL for the user stands for a guest if the call says something of them.
pub fn user_or_guest<'a>(call: &Call<'a>) -> Option<Subject<'a>> {
    let describes = |given: Json| given.contains_key("interests") || given.contains_key("profile");
    let is_described = || call.model_and_options(2).is_ok_and(|(_, given)| given.is_some_and(describes));
    call.id(0).map(Subject::User).or_else(|| is_described().then_some(Subject::Anyone))
}

fn trending(call: &Call) -> Result<Box<dyn Answer>> {
    items(call, Some(Subject::Anyone))
}

fn related_words(call: &Call) -> Result<Box<dyn Answer>> {
    let within_limit = |value| match value {
        ValueRef::Text(text) if text.len() > limits::WORD_QUERY_BYTES => Err(format!(
            "is longer than the limit of {} bytes; use recsys_search for whole texts",
            limits::WORD_QUERY_BYTES
        )),
        _ => values::text(value),
    };
    list(call, call.get(0, "query", within_limit)?.as_deref(), |recommender, sum| recommender.related_words(sum))
}

fn next(call: &Call) -> Result<Box<dyn Answer>> {
    items(call, id_array(call, "history")?.as_ref().and_then(Id::list).map(Subject::Sequence))
}

/// A list whose first argument is an item, or a JSON array of them.
fn one_or_several(call: &Call, what: &str, subject: fn(Vec<Id>) -> Subject) -> Result<Box<dyn Answer>> {
    let Some(item) = call.id(0) else { return Ok(no_rows()) };
    // An id may look like a JSON array, so the items are asked first.
    if matches!(item, Id::Text(text) if text.trim_ascii_start().starts_with(b"[")) {
        let (snapshot, _) = call.snapshot_and_options(2)?;
        if snapshot.model().items.find(&snapshot.pages, item)?.is_none() {
            return items(call, id_array(call, what)?.as_ref().and_then(Id::list).map(subject));
        }
    }
    items(call, Some(subject(vec![item])))
}

/// The first argument as a JSON array of ids.
fn id_array(call: &Call, what: &str) -> Result<Option<serde_json::Value>> {
    // Counted before any is kept, because a parsed value is many times the size of its text.
    let is_too_many = |json: &[u8]| {
        json.len() > limits::HISTORY_ITEMS
            && serde_json::from_slice::<Vec<IgnoredAny>>(json).is_ok_and(|all| all.len() > limits::HISTORY_ITEMS)
    };
    call.get(0, what, |value| {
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
        match parsed.as_ref().and_then(Id::list) {
            None => Err("is not a JSON array of ids; write it as json_array(first, second)".into()),
            Some(_) => Ok(parsed),
        }
    })
}

struct Ranked {
    snapshot: Rc<Snapshot>,
    list: List,
    presence: Option<Presence>,
    row: Option<Scored>,
}

impl Answer for Ranked {
    fn seek(&mut self, position: usize, end: Option<usize>) -> Result<bool> {
        let is_present = |item| is_present(self.presence.as_ref(), &self.snapshot, item);
        self.row = self.list.get(self.snapshot.recommender(), &is_present, position, end)?;
        Ok(self.row.is_some())
    }

    fn value(&self, position: usize, column: usize) -> Result<ToSqlOutput<'_>> {
        let recommender = self.snapshot.recommender();
        Ok(match (self.row, column) {
            (None, _) => ToSqlOutput::Owned(Value::Null),
            (_, 0) => (position as i64 + 1).into(),
            (Some(row), 1) => ToSqlOutput::Borrowed(values::from_id(self.list.id(recommender, row)?)),
            (Some(row), 2) => row.score.into(),
            (Some(row), _) => self.list.basis(recommender, row)?.name().into(),
        })
    }
}

fn predict(call: &Call) -> Result<Box<dyn Answer>> {
    let Some(user) = call.id(0).filter(|_| !call.is_given(1) || call.id(1).is_some()) else { return Ok(no_rows()) };
    let snapshot = call.snapshot(2)?;
    let (model, source) = (snapshot.model(), &snapshot.pages);
    let Some(item) = call.id(1) else {
        let live = Live::new(call.db, call.cache, &snapshot, ListOptions::read(&model.list_defaults(source)?)?.live)?;
        let (waiting, presence) = (snapshot.recommender().predict_all(user)?.into_iter(), presence(live.as_ref())?);
        return Ok(Box::new(Predictions { snapshot: snapshot.clone(), presence, waiting, rows: Vec::new() }));
    };
    let (rating, basis) = snapshot.recommender().predict(user, item)?;
    let known = model.items.find(source, item)?.map(|number| model.items.id(source, number)).transpose()?.flatten();
    Ok(Box::new(vec![vec![values::owned(known.or(Some(item))), rating.into(), basis.name().to_owned().into()]]))
}

struct Predictions {
    snapshot: Rc<Snapshot>,
    presence: Option<Presence>,
    waiting: std::vec::IntoIter<Prediction>,
    rows: Vec<Prediction>,
}

impl Answer for Predictions {
    fn seek(&mut self, position: usize, _: Option<usize>) -> Result<bool> {
        while self.rows.len() <= position
            && let Some(row) = self.waiting.next()
        {
            self.rows.extend(is_present(self.presence.as_ref(), &self.snapshot, row.item)?.then_some(row));
        }
        Ok(position < self.rows.len())
    }

    fn value(&self, position: usize, column: usize) -> Result<ToSqlOutput<'_>> {
        let Prediction { item, rating, basis } = self.rows[position];
        Ok(match column {
            0 => ToSqlOutput::Borrowed(values::from_id(self.snapshot.model().items.id(&self.snapshot.pages, item)?)),
            1 => rating.into(),
            _ => basis.name().into(),
        })
    }
}
