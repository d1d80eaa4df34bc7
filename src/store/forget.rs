//! Removes one user from our input tables and from every model, and leaves a tombstone.

use rusqlite::{Connection, OptionalExtension, params_from_iter};
use serde_json::json;

use super::dataset::Reader;
use super::events::{WITH_SESSIONS, is_nobody};
use super::input_tables::{EVENTS, EXPOSURES, OurTable, RATINGS, SESSIONS};
use super::marks::OF_EVENTS;
use super::pages::Pages;
use super::workers::Inline;
use super::{catalog, erasure, save, snapshot, staging, tombstones, values};
use crate::error::{Error, Result};
use crate::events::records::{SessionKey, input_of};
use crate::ids::{Id, Ids};
use crate::model::batch::{Names, keyed};
use crate::model::{Model, schedule};
use crate::options::{Inputs, Json, Options};
use crate::updater::Delta;

/// Has a model forget some users and sessions, on threads that can be interrupted.
pub type Forgetting<'a> = &'a dyn Fn(Model, &Pages, (Vec<u32>, Vec<SessionKey>), Options) -> Result<(Model, Delta)>;

/// Gives what was removed, and whether the user was found anywhere.
pub fn forget(db: &Connection, user: Id, forgetting: Forgetting) -> Result<(Json, bool)> {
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
        if options.inputs.foreign_logs().next().is_some() {
            trace.add_tables(db, &options.inputs, &names)?;
        }
        holdings.push(Reader::new(db, &options.inputs)?.holding(model.ledger.marks.get(pages)?)?);
    }
    for (options, (model, pages)) in &opened {
        if [&options.inputs.sessions, &options.inputs.events].into_iter().flatten().all(|input| input.is_ours()) {
            model.name_held_sessions(pages, &mut names)?;
        }
    }
    let (mut removed, mut models) = (delete_rows(db, &mut names)?, Vec::new());
    for ((options, (mut model, pages)), holding) in opened.into_iter().zip(holdings) {
        let mut marks = model.ledger.marks.get(&pages)?.clone();
        Reader::new(db, &options.inputs)?.move_back(&mut marks, &holding)?;
        model.ledger.marks.keep(&pages, marks)?;
        let is_ours = |key: &SessionKey| {
            options.inputs.get(WITH_SESSIONS[input_of(*key)].kind).is_some_and(|input| input.is_ours())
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

    tombstones::add(db, user, trace.latest.unwrap_or_else(schedule::today))?;
    let is_found = trace.has_rows || !models.is_empty() || removed.values().any(|rows| rows != 0);
    removed.insert("models".into(), json!(models));
    Ok((removed, is_found))
}

/// The id and, for an e-mail address, its other letter cases in our tables and in the models.
fn spellings_of<'a>(db: &Connection, user: Id, models: impl Iterator<Item = &'a (Model, Pages<'a>)>) -> Result<Ids> {
    let (mut all, person) = (Ids::from_iter([Some(user)]), tombstones::person(user));
    if !matches!(user, Id::Text(text) if text.contains(&b'@')) {
        return Ok(all);
    }
    let mut add = |id: Id| _ = (tombstones::person(id) == person).then(|| all.number(id));
    for (model, pages) in models {
        model.users.ids(pages)?.iter().for_each(|(_, id)| add(id));
    }
    for (kind, _) in our_logs(db)? {
        let mut select = db.prepare(&format!("SELECT DISTINCT user FROM main.recsys_{kind}"))?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            values::sought(row.get_ref(0)?).map(&mut add);
        }
    }
    Ok(all)
}

/// Each with the name of its input.
fn our_logs(db: &Connection) -> Result<impl Iterator<Item = (&'static str, OurTable)>> {
    Ok([("ratings", RATINGS), ("sessions", SESSIONS)]
        .into_iter()
        .chain(EVENTS.is_ours(db)?.then_some(("events", EVENTS)))
        .chain(EXPOSURES.is_ours(db)?.then_some(("exposures", EXPOSURES))))
}

/// What there is of a user before they are forgotten.
#[derive(Default)]
struct Trace {
    has_rows: bool,
    /// The log's "now", or the user's own latest time if that is later.
    latest: Option<f64>,
}

impl Trace {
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
        unless_unreadable(self.read_exposures(db, inputs, names))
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
        for table in OF_EVENTS.into_iter().filter_map(|kind| reader.table(kind).transpose()) {
            let table = table?;
            let Some(at) = table.input.field("at").filter(|_| table.has_rowid) else { continue };
            let last = format!("SELECT {} FROM {} t ORDER BY t._rowid_ DESC LIMIT 1", table.column(at), table.name);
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
    for (kind, table) in our_logs(db)? {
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
        if count > 0 {
            erasure::rewrite(db, &table)?;
        }
        removed.insert(kind.into(), json!(count));
    }
    Ok(removed)
}
