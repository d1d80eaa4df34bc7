//! Removes one user from our input tables and from every model, and lets running trainings know.

use hashbrown::HashMap;
use rusqlite::{Connection, params_from_iter};
use serde_json::json;

use super::dataset::Reader;
use super::events::{WITH_SESSIONS, is_nobody};
use super::pages::Pages;
use super::{catalog, input_tables, save, schema, snapshot, staging, values};
use crate::error::Result;
use crate::events::records::SessionKey;
use crate::ids::{Id, Ids};
use crate::model::Model;
use crate::model::batch::{Names, keyed};
use crate::options::{Json, Options};
use crate::updater::Taken;

/// How long the hash of a forgotten id is kept, in seconds. No training runs for longer.
const NOTICE: i64 = 24 * 60 * 60;

/// Has a model forget a user and some sessions, on threads that can be interrupted.
pub type Forgetting<'a> = &'a dyn Fn(Model, &Pages, (Option<u32>, Vec<SessionKey>), Options) -> Result<(Model, Taken)>;

/// Gives what was removed, and a warning for each table of the user's own that still holds events.
pub fn forget(db: &Connection, user: Id, forgetting: Forgetting) -> Result<(Json, Vec<String>)> {
    let (mut names, mut opened) = (Names::default(), Vec::new());
    names.users.number(user);
    for name in catalog::names(db, "main")? {
        let (options, (model, pages)) =
            (catalog::options(db, &name)?, snapshot::open(db, "main", catalog::require(db, "main", Some(&name))?)?);
        if [&options.inputs.sessions, &options.inputs.events].into_iter().flatten().all(|input| input.is_ours()) {
            model.name_held_sessions(&pages, &mut names)?;
        }
        let holding = Reader::new(db, &options.inputs)?.holding(model.ledger.marks.get(&pages)?)?;
        opened.push((name, options, model, pages, holding));
    }
    let (mut removed, mut models, mut warnings) = (delete_rows(db, user, &mut names.sessions)?, Vec::new(), Vec::new());
    for (name, options, mut model, pages, holding) in opened {
        let (mut marks, inputs) = (model.ledger.marks.get(&pages)?.clone(), options.inputs.clone());
        Reader::new(db, &inputs)?.move_back(&mut marks, &holding)?;
        model.ledger.marks.keep(&pages, marks)?;
        let is_ours = |key: &SessionKey| {
            inputs.get(WITH_SESSIONS[crate::events::records::input_of(*key)].kind).is_some_and(|input| input.is_ours())
        };
        let (known, sessions) =
            (model.users.find(&pages, user)?, keyed(&names.sessions).map(|(key, _)| key).filter(is_ours).collect());
        let (model, taken) = forgetting(model, &pages, (known, sessions), options)?;
        // An update that is under way may have read the user's rows. The new token makes it start again.
        save::renew(db, &model, &pages, taken)?;
        if known.is_some() {
            warnings.extend(inputs.foreign_logs().map(|input| {
                format!(
                    "\"{name}\" reads \"{}\"; delete the user there too, or the next update brings them back",
                    input.table
                )
            }));
            models.push(name);
        }
    }
    staging::erase_people(db)?;
    expire(db)?;
    let notice = "INSERT OR REPLACE INTO main.recsys_forgotten VALUES (?1, ?2, strftime('%s', 'now'))";
    db.execute(notice, [save::random_number(), user.key().stable_hash() as i64])?;
    removed.insert("models".into(), json!(models));
    Ok((removed, warnings))
}

/// Deletes the user's rows, and the anonymous rows of `sessions`, to which it adds the user's own.
fn delete_rows(db: &Connection, user: Id, sessions: &mut [Ids; 2]) -> Result<Json> {
    let (mut removed, spellings) = (Json::new(), values::spellings(user));
    let events = input_tables::EVENTS.is_ours(db)?.then_some("events");
    for kind in ["ratings", "sessions"].into_iter().chain(events) {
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
        removed.insert(kind.into(), json!(count + db.execute(&format!("DELETE {own}"), params_from_iter(&spellings))?));
    }
    Ok(removed)
}

/// The users who were forgotten lately: for each call, a number of its own and the hash of the id.
pub fn notices(db: &Connection) -> Result<HashMap<i64, u64>> {
    if schema::format(db, "main")? != Some(schema::FORMAT) {
        return Ok(HashMap::new());
    }
    let mut all = db.prepare("SELECT id, CAST(user_hash AS INTEGER) FROM main.recsys_forgotten")?;
    Ok(all.query_map([], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))?.collect::<rusqlite::Result<_>>()?)
}

pub fn expire(db: &Connection) -> Result<()> {
    Ok(db.execute("DELETE FROM main.recsys_forgotten WHERE at < strftime('%s', 'now') - ?1", [NOTICE]).map(drop)?)
}
