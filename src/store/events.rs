//! Reads the three inputs of events.

use std::sync::Arc;

use hashbrown::HashSet;
use rusqlite::types::ValueRef;

use super::dataset::Reader;
use super::input::{InputTable, Only, Row, Selection};
use super::nulls::NULLS;
use super::tombstones::TombstoneCheck;
use super::values;
use super::workers::Workers;
use crate::data::marks::Marks;
use crate::error::{Result, excerpt, invalid};
use crate::events::dialect::{self, Dialect};
use crate::events::rows::{Action, Click, Events, NOBODY, Rating};
use crate::ids::{Id, Ids};
use crate::kernels::{Ragged, Sparse};
use crate::limits;
use crate::memory::Meter;
use crate::model::batch::Batch;

/// A click or a rating, and the number of its row.
const EVENT_BYTES: usize = size_of::<Click>() + size_of::<u32>();

/// An input that has sessions, and the places of its fields.
pub struct WithSessions {
    pub kind: &'static str,
    pub user: usize,
    pub session: usize,
}

pub const WITH_SESSIONS: [WithSessions; 2] =
    [WithSessions { kind: "sessions", user: 3, session: 0 }, WithSessions { kind: "events", user: 0, session: 5 }];

/// Which rows of events to read.
#[derive(Clone, Copy, Default)]
pub struct Extent<'a> {
    /// Those of these users, and those of these sessions in either input.
    pub of: Option<(&'a [Id<'a>], [&'a [Id<'a>]; 2])>,
    pub past: Option<&'a Marks>,
}

impl<'a> Extent<'a> {
    pub fn selection(self, kind: &str) -> Selection<'a> {
        let keys = |(users, sessions): (&'a [Id<'a>], [&'a [Id<'a>]; 2])| match WITH_SESSIONS
            .iter()
            .zip(sessions)
            .find(|(input, _)| input.kind == kind)
        {
            Some((input, ids)) => vec![Only { field: input.user, ids: users }, Only { field: input.session, ids }],
            None => vec![Only { field: 0, ids: users }],
        };
        Selection { keys: self.of.map(keys).unwrap_or_default(), past: self.past }
    }
}

/// Numbers the users of one input.
struct UserNumbers<'a> {
    ids: &'a mut Ids,
    dialect: Dialect,
    last: u32,
    /// Rows whose user is a word that exports write for none, or the id of all guests.
    placeholders: usize,
    tombstones: Option<TombstoneCheck>,
    /// The sessions of rows that a tombstone has kept out. Their anonymous rows are the same person's.
    forgotten_sessions: Ids,
}

impl<'a> UserNumbers<'a> {
    fn new(ids: &'a mut Ids, reader: &Reader, kind: &str) -> Result<Self> {
        let tombstones = if reader.tables(kind)?.is_empty() { None } else { TombstoneCheck::new(reader.db)? };
        let dialect = reader.dialect.clone();
        Ok(Self { ids, dialect, last: 0, placeholders: 0, tombstones, forgotten_sessions: Ids::default() })
    }

    #[inline]
    fn is_forgotten(&mut self, user: Option<Id>, session: Option<Id>, at: f64) -> Result<bool> {
        let Some((tombstones, user)) = self.tombstones.as_mut().zip(user) else { return Ok(false) };
        let is_covered = tombstones.covers(user, at)?;
        session.filter(|_| is_covered).map(|session| self.forgotten_sessions.number(session));
        Ok(is_covered)
    }

    /// A test for the rows, by user and session, that a forgotten user made before they logged in.
    fn was_forgotten(&self, sessions: &Ids) -> impl Fn(u32, u32) -> bool + use<> {
        let gone: HashSet<u32> = self.forgotten_sessions.iter().filter_map(|(_, id)| sessions.find(id)).collect();
        move |user, session| user == NOBODY && gone.contains(&session)
    }

    #[inline]
    fn named<'r>(&mut self, row: &Row<'r>, column: usize) -> Result<Option<Id<'r>>> {
        let user = row.get(column, values::id)?;
        let is_placeholder = user.is_some_and(|user| is_placeholder(user) || self.dialect.is_guest(user));
        self.placeholders += usize::from(is_placeholder);
        Ok(user.filter(|_| !is_placeholder))
    }

    #[inline]
    fn number(&mut self, user: Option<Id>) -> u32 {
        user.map_or(NOBODY, |user| self.ids.number_near(user, &mut self.last))
    }

    fn warning(&self, kind: &str) -> Option<String> {
        (self.placeholders > 0).then(|| {
            let names = self.dialect.guests.iter().map(String::as_str).chain(NULLS).collect::<Vec<_>>().join("', '");
            format!("{} rows of the {kind} have a user such as '{names}', and count as having none", self.placeholders)
        })
    }
}

/// SQL for whether a column names no user.
pub fn is_nobody(column: &str, dialect: &Dialect) -> String {
    let names = NULLS.into_iter().chain(dialect.guests.iter().map(String::as_str));
    let texts = names.map(|name| format!(", {}", super::literal(name)));
    let numbers = dialect.guests.iter().filter_map(|name| name.parse::<i64>().ok()).map(|number| format!(", {number}"));
    format!("({column} IS NULL OR {column} IN (''{}))", texts.chain(numbers).collect::<String>())
}

#[inline]
pub fn is_placeholder(id: Id) -> bool {
    matches!(id, Id::Text(text) if NULLS.iter().any(|mark| mark.as_bytes() == text))
}

/// Numbers the kinds of event, whatever their letter case.
#[derive(Default)]
struct KindNumbers {
    names: Vec<String>,
    spellings: hashbrown::HashMap<Box<str>, u16>,
}

impl KindNumbers {
    fn number(&mut self, row: &Row, column: usize) -> Result<u16> {
        let within_limit = |value| values::id(value).and_then(|_| values::text(value));
        let spelling = row.get(column, within_limit)?.unwrap_or_default();
        if let Some(&number) = self.spellings.get(&*spelling) {
            return Ok(number);
        }
        let name = spelling.trim().to_lowercase();
        let number = self.names.iter().position(|known| *known == name).unwrap_or(self.names.len());
        if number == limits::KINDS {
            return Err(row.fault(
                column,
                &format!("is one kind more than the limit of {}; is this the right column?", limits::KINDS),
            ));
        }
        self.names.extend((number == self.names.len()).then_some(name));
        self.spellings.extend((self.spellings.len() < 4 * limits::KINDS).then(|| (spelling.into(), number as u16)));
        Ok(number as u16)
    }
}

impl Reader<'_> {
    /// The `items` keep their numbers, and others are added to them.
    pub(super) fn batch(&mut self, mut items: Ids, extent: Extent, workers: &mut impl Workers) -> Result<Batch> {
        let mut users = Ids::default();
        let ratings = self.ratings(&mut items, &mut users, extent, workers)?;
        let (mut sessions, mut visits, mut clicks) = (Ids::default(), Vec::new(), Vec::new());
        let (mut last_session, mut clickers, mut meter) =
            (0, UserNumbers::new(&mut users, self, "sessions")?, Meter::default());
        self.scan("sessions", extent.selection("sessions"), |row| {
            let (Some(session), Some(item)) = (row.get(0, values::id)?, row.get(1, values::id)?) else {
                return Ok(false);
            };
            let (at, user) = (row.get(2, values::time)?.unwrap_or(f64::NAN), clickers.named(row, 3)?);
            if clickers.is_forgotten(user, Some(session), at)? {
                return Ok(false);
            }
            visits.push(sessions.number_near(session, &mut last_session));
            clicks.push(Click { item: items.number(item), user: clickers.number(user), at });
            meter
                .reach_in_place(
                    EVENT_BYTES * clicks.len() + sessions.bytes() + items.bytes() + clickers.ids.bytes(),
                    "sessions",
                )
                .map(|()| true)
        })?;
        self.warnings.extend(clickers.warning("sessions"));
        if clickers.forgotten_sessions.len() > 0 {
            let was_forgotten = clickers.was_forgotten(&sessions);
            let stay =
                Vec::from_iter(visits.iter().zip(&clicks).map(|(&visit, click)| !was_forgotten(click.user, visit)));
            let (mut of_visits, mut of_clicks) = (stay.iter(), stay.iter());
            visits.retain(|_| of_visits.next() == Some(&true));
            clicks.retain(|_| of_clicks.next() == Some(&true));
        }
        let ((actions, kinds, visits_of_actions), dialect) =
            (self.actions(&mut items, &mut users, extent)?, self.dialect.clone());
        let sessions = move || (Ragged::by_row(sessions.len(), visits, clicks), [sessions, visits_of_actions]);
        let events = self.in_order(workers, move || {
            let (sessions, session_ids) = sessions();
            Events { ratings, sessions, actions, kinds, session_ids, dialect }
        })?;
        Ok(Batch { events, items, users })
    }

    /// All events. If some user turns out to be the id of all guests, they are read again without it.
    pub(super) fn all_events(&mut self, items: Ids, workers: &mut impl Workers) -> Result<Batch> {
        let before = (self.tallies.clone(), self.warnings.clone());
        let batch = self.batch(items, Extent::default(), workers)?;
        let guests = dialect::guests(&batch.events, &batch.users);
        if guests.is_empty() {
            return Ok(batch);
        }
        drop((batch.events, batch.users));
        self.dialect.guests.extend(guests);
        (self.tallies, self.warnings) = before;
        self.batch(batch.items, Extent::default(), workers)
    }

    /// Gives the events one unit of time, and sorts them by it.
    fn in_order(
        &mut self,
        workers: &mut impl Workers,
        events: impl FnOnce() -> Events + Send + 'static,
    ) -> Result<Events> {
        let (converted, events) = workers.compute(move |_| {
            let mut events = events();
            Ok((events.unify_times(), events.sorted()))
        })?;
        self.dialect.unit = events.dialect.unit;
        if let Some(ticks) = events.dialect.unit.filter(|_| converted > 0) {
            let unit =
                ["seconds", "milliseconds", "microseconds", "nanoseconds"][(ticks.log10() / 3.0).round() as usize % 4];
            self.warnings.push(format!(
                "{converted} rows have their time in another unit than the rest; all are read as {unit}"
            ));
        }
        Ok(events)
    }

    /// The rows of the `events` input, the names of their kinds, and the ids of their sessions.
    fn actions(&mut self, items: &mut Ids, users: &mut Ids, extent: Extent) -> Result<(Vec<Action>, Vec<String>, Ids)> {
        let (mut sessions, mut kinds, mut actions) = (Ids::default(), KindNumbers::default(), Vec::new());
        let (mut last_session, mut users, mut meter) = (0, UserNumbers::new(users, self, "events")?, Meter::default());
        let (mut spelling, mut nameless) = (Vec::new(), 0);
        let tables = self.tables("events")?;
        let has_nobody = |table: &&Arc<InputTable>| table.field("user").or(table.field("session")).is_none();
        if let Some(table) = tables.iter().find(has_nobody).filter(|_| tables.len() > 1) {
            return Err(invalid!(
                "\"{}\" has no user and no session; name their columns as \"user\" or \"session\" in the option \"{}\"",
                excerpt(&table.input.table),
                table.input.option
            ));
        }
        let amount = |value: ValueRef| Ok(values::number(value)?.map(|amount| amount.clamp(-1e30, 1e30) as f32));
        self.scan("events", extent.selection("events"), |row| {
            let (user, session) =
                (users.named(row, 0)?, row.session(5, &mut spelling)?.filter(|&id| !is_placeholder(id)));
            let Some(item) = row.get(1, values::id)? else { return Ok(false) };
            if user.is_none() && session.is_none() {
                nameless += 1;
                return Ok(false);
            }
            let at = row.get(4, values::time)?.unwrap_or(f64::NAN);
            if users.is_forgotten(user, session, at)? {
                return Ok(false);
            }
            actions.push(Action {
                item: items.number(item),
                user: users.number(user),
                session: session.map_or(NOBODY, |session| sessions.number_near(session, &mut last_session)),
                kind: kinds.number(row, 2)?,
                amount: row.get(3, amount)?.unwrap_or(f32::NAN),
                at,
            });
            meter
                .reach_in_place(
                    size_of_val(&actions[..]) + sessions.bytes() + items.bytes() + users.ids.bytes(),
                    "events",
                )
                .map(|()| true)
        })?;
        self.warnings.extend(users.warning("events"));
        let was_forgotten = users.was_forgotten(&sessions);
        actions.retain(|action| !was_forgotten(action.user, action.session));
        if nameless > 0 && actions.is_empty() && extent.of.is_none() && extent.past.is_none() {
            return Err(invalid!(
                "none of the {nameless} events has a user or a session; name their columns as \"user\" or \"session\" in the option \"events\""
            ));
        }
        Ok((actions, kinds.names, sessions))
    }

    /// Each user's latest rating of each item.
    pub fn rating_rows(&mut self, items: &mut Ids, users: &mut Ids, workers: &mut impl Workers) -> Result<Sparse> {
        let ratings = self.ratings(items, users, Extent::default(), workers)?;
        let dialect = self.dialect.clone();
        Ok(self.in_order(workers, move || Events { ratings, dialect, ..Events::default() })?.rating_rows())
    }

    /// Each user's ratings, in table order.
    fn ratings(
        &mut self,
        items: &mut Ids,
        users: &mut Ids,
        extent: Extent,
        workers: &mut impl Workers,
    ) -> Result<Ragged<Rating>> {
        let (mut raters, mut ratings, mut users, mut meter) =
            (Vec::new(), Vec::new(), UserNumbers::new(users, self, "ratings")?, Meter::default());
        self.scan("ratings", extent.selection("ratings"), |row| {
            let (user, item, value) = (users.named(row, 0)?, row.get(1, values::id)?, row.get(2, values::rating)?);
            let (Some(user), Some(item), Some(value)) = (user, item, value) else { return Ok(false) };
            let at = row.get(3, values::time)?.unwrap_or(f64::NAN);
            if users.is_forgotten(Some(user), None, at)? {
                return Ok(false);
            }
            raters.push(users.number(Some(user)));
            ratings.push(Rating { item: items.number(item), value, at });
            meter.reach(EVENT_BYTES * ratings.len() + items.bytes() + users.ids.bytes(), "ratings").map(|()| true)
        })?;
        self.warnings.extend(users.warning("ratings"));
        let count = users.ids.len();
        workers.compute(move |_| Ok(Ragged::by_row(count, raters, ratings)))
    }
}
