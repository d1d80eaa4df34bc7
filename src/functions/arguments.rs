//! One call of a function or table, and its arguments as the types that we need.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::explain::ExplainedList;
use super::score::PreparedUsers;
use crate::error::{Result, invalid};
use crate::ids::Id;
use crate::limits;
use crate::options::lists::{ListOptions, Repeats};
use crate::options::{self, Json};
use crate::store::snapshot::{Cache, Snapshot};
use crate::store::values::{self, Parsed};

/// What a statement or a cursor has opened.
#[derive(Default)]
pub struct Opened {
    /// By the name that was asked for.
    pub snapshots: RefCell<Vec<(Option<String>, Rc<Snapshot>)>>,
    pub users: RefCell<PreparedUsers>,
    /// With a digest of the user, the model and the options.
    pub explained: Cell<Option<(u128, ExplainedList)>>,
}

pub struct Call<'a> {
    pub function: &'static str,
    pub db: &'a Connection,
    pub cache: &'a Cache,
    pub opened: &'a Opened,
    /// `None` for an argument that was left out.
    pub values: &'a [Option<ValueRef<'a>>],
}

impl<'a> Call<'a> {
    pub fn is_given(&self, at: usize) -> bool {
        self.values.get(at).is_some_and(Option::is_some)
    }

    pub fn value(&self, at: usize) -> ValueRef<'a> {
        self.values.get(at).copied().flatten().unwrap_or(ValueRef::Null)
    }

    /// `what` names the argument in a message.
    pub fn get<T>(&self, at: usize, what: &str, read: impl Fn(ValueRef<'a>) -> Parsed<T>) -> Result<Option<T>> {
        read(self.value(at))
            .map_err(|fault| invalid!("{}: the {what} {} {fault}", self.function, values::shown(self.value(at))))
    }

    pub fn id(&self, at: usize) -> Option<Id<'a>> {
        values::sought(self.value(at))
    }

    pub fn text(&self, at: usize, what: &str) -> Result<Option<Cow<'a, str>>> {
        self.get(at, what, values::text)
    }

    /// The name of a model; `None` for the default one.
    pub fn model(&self, at: usize) -> Result<Option<Cow<'a, str>>> {
        self.get(at, "model's name", |value| match (value, values::id(value)?) {
            (ValueRef::Null, _) => Ok(None),
            (_, None) => Err("is empty; leave it out to mean the default model".into()),
            _ => values::text(value),
        })
    }

    /// The model that the argument names, which stays the same for the rest of the statement.
    pub fn snapshot(&self, at: usize) -> Result<Rc<Snapshot>> {
        self.open(self.model(at)?)
    }

    /// For the arguments `[model] [, options]` from `at` on, where the options may stand in the model's place.
    pub fn snapshot_and_options(&self, at: usize) -> Result<(Rc<Snapshot>, ListOptions)> {
        let (name, given) = self.model_and_options(at)?;
        let snapshot = self.open(name)?;
        let defaults = snapshot.model().list_defaults(&snapshot.pages)?;
        let names_kinds = given.as_ref().is_some_and(|given| given.contains_key("repeats"));
        let options = ListOptions::new(self.function, given.unwrap_or_default(), defaults)?;
        if let (Repeats::OfKinds(names), true) =
            (options.repeats_of_user.as_ref().unwrap_or(&options.repeats), names_kinds)
        {
            let kinds = &snapshot.model().conventions.get(&snapshot.pages)?.kinds;
            kinds
                .misspelt(names)
                .map_or(Ok(()), |name| Err(invalid!("in the option \"repeats\", {}", kinds.absent(name))))?;
        }
        Ok((snapshot, options))
    }

    fn open(&self, name: Option<Cow<str>>) -> Result<Rc<Snapshot>> {
        if let Some((_, open)) =
            self.opened.snapshots.borrow().iter().find(|(open, _)| open.as_deref() == name.as_deref())
        {
            return Ok(open.clone());
        }
        // SAFETY: a call's results and `opened` belong to a cursor or a statement, and SQLite drops both kinds
        // when it resets the statement. An `Rc` cannot go into a static, or to another thread.
        let snapshot = Rc::new(unsafe { self.cache.snapshot(self.db, name.as_deref()) }?);
        self.opened.snapshots.borrow_mut().push((name.map(Cow::into_owned), snapshot.clone()));
        Ok(snapshot)
    }

    pub fn options(&self, at: usize) -> Result<Option<Json>> {
        let within_limit = |value: ValueRef<'a>| match value {
            ValueRef::Text(text) if text.len() > limits::OPTIONS_BYTES => {
                Err(format!("are longer than the limit of {} bytes", limits::OPTIONS_BYTES))
            }
            _ => values::text(value),
        };
        self.get(at, "options", within_limit)?.map(|text| options::parse(&text)).transpose()
    }

    /// The arguments `[model] [, options]` from `at` on, where a lone one that starts with `{` is the options.
    pub fn model_and_options(&self, at: usize) -> Result<(Option<Cow<'a, str>>, Option<Json>)> {
        match (starts_as_json(self.value(at)), self.value(at + 1)) {
            (true, ValueRef::Null) => Ok((None, self.options(at)?)),
            (true, _) => Err(invalid!("{} takes the model's name first and the options second", self.function)),
            (false, _) => Ok((self.model(at)?, self.options(at + 1)?)),
        }
    }

    /// The number of rows wanted; `None` for all.
    pub fn count(&self, at: usize) -> Result<Option<usize>> {
        self.get(at, "k", |value| match values::number(value) {
            Ok(None) if value == ValueRef::Null => Ok(None),
            Ok(Some(count)) if count >= 0.0 && count.fract() == 0.0 => Ok(Some(count as usize)),
            _ => Err("must be a whole number that is not negative, or NULL for all rows".into()),
        })
    }
}

fn starts_as_json(value: ValueRef) -> bool {
    matches!(value, ValueRef::Text(text) if text.trim_ascii_start().starts_with(b"{"))
}
