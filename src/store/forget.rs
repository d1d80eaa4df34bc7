//! Removes one user from our input tables and from every model, and leaves a tombstone.

use rusqlite::{Connection, OptionalExtension, params_from_iter};
use serde_json::json;

use super::changes::listed;
use super::dataset::Reader;
use super::events::{WITH_SESSIONS, is_nobody};
use super::pages::Pages;
use super::workers::Inline;
use super::{catalog, input_tables, marks, save, snapshot, staging, tombstones, values};
use crate::error::{Error, Result};
use crate::events::records::{SessionKey, input_of};
use crate::ids::{Id, Ids, Key};
use crate::model::batch::{Names, keyed};
use crate::model::{Model, schedule};
use crate::options::{About, Inputs, Json, Options};
use crate::updater::Delta;

/// Has a model forget some users and sessions, on threads that can be interrupted.
pub type Forgetting<'a> = &'a dyn Fn(Model, &Pages, (Vec<u32>, Vec<SessionKey>), Options) -> Result<(Model, Delta)>;

/// A log whose "now" is no more than this many seconds ago is still being written.
const STILL_WRITTEN: f64 = 90.0 * 86_400.0;

/// SQL for whether a user starts with `?1`, which an index can answer.
const STARTS_WITH: &str = "user COLLATE BINARY BETWEEN ?1 AND ?1 || char(1114111)";

pub struct Forgotten {
    /// For the summary.
    pub removed: Json,
    /// Whether any table, model or tombstone had the user.
    pub is_found: bool,
    pub spellings: Ids,
}

pub fn forget(db: &Connection, user: Id, forgetting: Forgetting) -> Result<Forgotten> {
    let mut opened = Vec::new();
    for name in catalog::names(db, "main")? {
        opened.push((
            catalog::options(db, &name)?,
            snapshot::open(db, "main", catalog::require(db, "main", Some(&name))?)?,
        ));
    }
    let mut names =
        Names { users: spellings_of(db, user, opened.iter().map(|(_, opened)| opened))?, ..Names::default() };
    let mut trace = Trace::default();
    trace.add_tables(db, &Options::new(Json::new())?.inputs, &names)?;
    let mut holdings = Vec::new();
    for (options, (model, pages)) in &opened {
        trace.add_model(model, pages, &names)?;
        if options.inputs.all.iter().any(|input| input.kind.user_field().is_some() && !input.is_ours()) {
            trace.add_tables(db, &options.inputs, &names)?;
        }
        holdings.push(Reader::new(db, &options.inputs)?.holding(model.ledger.marks.get(pages)?)?);
    }
    for (options, (model, pages)) in &opened {
        if options.inputs.all.iter().all(|input| input.kind.field("session").is_none() || input.is_ours()) {
            model.name_held_sessions(pages, &mut names)?;
        }
    }
    let (mut removed, mut models) = (delete_rows(db, &mut names)?, Vec::new());
    for ((options, (mut model, pages)), holding) in opened.into_iter().zip(holdings) {
        let mut marks = model.ledger.marks.get(&pages)?.clone();
        marks::move_back(db, &mut marks, &holding)?;
        model.ledger.marks.keep(&pages, marks)?;
        let is_ours = |key: &SessionKey| {
            options
                .inputs
                .all
                .iter()
                .any(|input| input.kind.name == WITH_SESSIONS[input_of(*key)].kind && input.is_ours())
        };
        let sessions = keyed(&names.sessions).map(|(key, _)| key).filter(is_ours).collect();
        let known = names.users.iter().filter_map(|(_, id)| model.users.find(&pages, id).transpose());
        let known: Vec<u32> = known.collect::<Result<_>>()?;
        models.extend((!known.is_empty()).then(|| pages.version.name.clone()));
        let (model, delta) = forgetting(model, &pages, (known, sessions), options)?;
        // An update that is under way may have read the user's rows. The new token makes it start again.
        save::renew(db, &model, &pages, delta)?;
    }
    staging::erase_people(db)?;

    let had_tombstone = tombstones::add(db, user, trace.until(schedule::today()))?;
    let is_found = had_tombstone || trace.has_rows || !models.is_empty() || removed.values().any(|rows| rows != 0);
    removed.insert("models".into(), json!(models));
    Ok(Forgotten { removed, is_found, spellings: names.users })
}

/// The id and, for an e-mail address, its other letter cases in our tables and in the models.
fn spellings_of<'a>(db: &Connection, user: Id, models: impl Iterator<Item = &'a (Model, Pages<'a>)>) -> Result<Ids> {
    let (mut all, person) = (Ids::from_iter([Some(user)]), tombstones::person(user));
    if !matches!(user, Id::Text(text) if text.contains(&b'@')) {
        return Ok(all);
    }
    let Key::Text(lower) = &person else { return Ok(all) };
    all.number(Id::Text(lower));
    let mut add = |id: Id| {
        let is_same = match id {
            Id::Text(text) if text.is_ascii() => text.trim_ascii().eq_ignore_ascii_case(lower),
            _ => tombstones::person(id) == person,
        };
        is_same.then(|| all.number(id));
    };
    for (model, pages) in models {
        model.users.prepare_for(pages, usize::MAX)?;
        (0..model.users.len() as u32)
            .try_for_each(|user| model.users.id(pages, user).map(|id| _ = id.map(&mut add)))?;
    }
    for kind in input_tables::of_people(db)? {
        let table = kind.our_table();
        let starts = match input_tables::is_indexed(db, &table, "user")? {
            true => [
                cases_in(db, &table, &String::from_utf8_lossy(lower))?,
                [" ", "\t", "\n", "\r"].map(String::from).into(),
            ]
            .concat(),
            false => vec![String::new()],
        };
        let mut select = db.prepare(&format!("SELECT DISTINCT user FROM main.{table} WHERE {STARTS_WITH}"))?;
        for start in starts {
            let mut rows = select.query([start])?;
            while let Some(row) = rows.next()? {
                values::sought(row.get_ref(0)?).map(&mut add);
            }
        }
    }
    Ok(all)
}

/// The letter cases of an address with which some user of a table starts. They are found a letter at a time in the
/// index, which is thousands of times quicker than reading it all.
fn cases_in(db: &Connection, table: &str, address: &str) -> Result<Vec<String>> {
    let (mut select, mut starts) =
        (db.prepare(&format!("SELECT 1 FROM main.{table} WHERE {STARTS_WITH}"))?, vec![String::new()]);
    for letter in address.chars() {
        let mut cases = vec![letter.to_string(), letter.to_uppercase().to_string()];
        cases.dedup();
        for start in std::mem::take(&mut starts) {
            for longer in cases.iter().map(|case| start.clone() + case) {
                starts.extend(select.exists([&longer])?.then_some(longer));
            }
        }
    }
    Ok(starts)
}

/// What there is of a user before they are forgotten.
#[derive(Default)]
struct Trace {
    has_rows: bool,
    /// The log's "now", or the user's own latest time if that is later.
    latest: Option<f64>,
}

impl Trace {
    /// The time up to which rows are kept out. Tonight's export will bring rows that are later than the log's "now" and
    /// still from before the forgetting, so a log that is still being written goes by the computer's clock.
    fn until(&self, today: f64) -> f64 {
        match self.latest {
            // A row of this very second may come after.
            Some(latest) if today - latest < STILL_WRITTEN => latest.max(today.floor() - 1.0),
            latest => latest.unwrap_or(today),
        }
    }

    fn add_times(&mut self, times: impl IntoIterator<Item = f64>) {
        self.latest =
            times.into_iter().filter(|at| !at.is_nan()).map(tombstones::comparable).chain(self.latest).reduce(f64::max);
    }

    fn add_model(&mut self, model: &Model, pages: &Pages, names: &Names) -> Result<()> {
        let Some(clock) = model.conventions.get(pages)?.clock else { return Ok(()) };
        self.add_times([clock.now_in_log_units()]);
        names
            .users
            .iter()
            .try_for_each(|(_, id)| model.records_of(pages, id).map(|records| self.add_times(records.times())))
    }

    /// A table that cannot be read must not keep anyone from being forgotten.
    fn add_tables(&mut self, db: &Connection, inputs: &Inputs, names: &Names) -> Result<()> {
        let unless_unreadable = |read| match read {
            Err(Error::Invalid(_)) => Ok(()),
            other => other,
        };
        unless_unreadable(self.read_tables(db, inputs, names))?;
        unless_unreadable(self.read_attributes(db, inputs, names))?;
        unless_unreadable(self.read_exposures(db, inputs, names))
    }

    fn read_attributes(&mut self, db: &Connection, inputs: &Inputs, names: &Names) -> Result<()> {
        let read = Reader::new(db, inputs)?.user_attributes(Some(&listed(&names.users)), |_| Ok(false))?;
        self.has_rows |= read.users.len() > 0;
        Ok(())
    }

    fn read_exposures(&mut self, db: &Connection, inputs: &Inputs, names: &Names) -> Result<()> {
        let times = Reader::new(db, inputs)?.times_of_exposures(&names.users)?;
        self.has_rows |= !times.is_empty();
        self.add_times(times);
        Ok(())
    }

    fn read_tables(&mut self, db: &Connection, inputs: &Inputs, names: &Names) -> Result<()> {
        let mut reader = Reader::new(db, inputs)?;
        let events = reader.named_batch(names, None, &mut Inline)?.events;
        self.has_rows |= !events.is_empty();
        self.add_times(events.times().map(|(_, at)| at));
        // The last row stands for those that no model has read yet.
        for table in reader.tables_where(|input| input.kind.about == About::Events)? {
            let Some(at) = table.field("at").filter(|_| table.has_rowid()) else { continue };
            let last = format!("SELECT {} FROM {} ORDER BY t._rowid_ DESC LIMIT 1", at.sql(), table.tables(0, ""));
            let time = db.query_row(&last, [], |row| Ok(values::time(row.get_ref(0)?).ok().flatten())).optional()?;
            self.add_times(time.flatten());
        }
        Ok(())
    }
}

/// Deletes the users' rows, and the anonymous rows of the named sessions, to which it adds the users' own.
fn delete_rows(db: &Connection, Names { users, sessions }: &mut Names) -> Result<Json> {
    let (mut removed, spellings) =
        (Json::new(), Vec::from_iter(users.iter().flat_map(|(_, id)| values::spellings(id))));
    for table in input_tables::of_people(db)? {
        let kind = table.name;
        let (own, mut count) =
            (format!("FROM main.recsys_{kind} WHERE user IN ({})", vec!["?"; spellings.len()].join(", ")), 0);
        if let Some(input) = WITH_SESSIONS.iter().position(|input| input.kind == kind) {
            let mut select = db.prepare(&format!("SELECT DISTINCT session {own}"))?;
            let mut rows = select.query(params_from_iter(&spellings))?;
            while let Some(row) = rows.next()? {
                values::id(row.get_ref(0)?).ok().flatten().map(|id| sessions[input].number(id));
            }
            let all: Vec<_> = sessions[input].iter().flat_map(|(_, id)| values::spellings(id)).collect();
            for some in all.chunks(900) {
                let (marks, is_anonymous) = (vec!["?"; some.len()].join(", "), is_nobody("+user", &Default::default()));
                let delete = format!("DELETE FROM main.recsys_{kind} WHERE session IN ({marks}) AND {is_anonymous}");
                count += db.execute(&delete, params_from_iter(some))?;
            }
        }
        count += db.execute(&format!("DELETE {own}"), params_from_iter(&spellings))?;
        removed.insert(kind.into(), json!(count));
    }
    Ok(removed)
}
