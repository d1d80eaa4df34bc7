//! Rows of events that have been read, and what they make of the stored records.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::Model;
use super::event_log::{Actor, Edits, EventLog};
use crate::error::Result;
use crate::events::actors::Actors;
use crate::events::records::{Records, SessionKey, input_of, session_key};
use crate::events::rows::Events;
use crate::ids::{Id, Ids};
use crate::sections::Source;

/// Items and users are numbered as the rows met them.
#[derive(Default)]
pub struct Batch {
    pub events: Events,
    pub items: Ids,
    pub users: Ids,
}

/// Whose rows to read: some users', and those of some sessions of either input.
#[derive(Clone, Default)]
pub struct Names {
    pub users: Ids,
    pub sessions: [Ids; 2],
}

impl Names {
    pub fn len(&self) -> usize {
        self.users.len() + self.sessions.iter().map(Ids::len).sum::<usize>()
    }
}

/// Each session's key and id.
pub fn keyed(sessions: &[Ids; 2]) -> impl Iterator<Item = (SessionKey, Id<'_>)> {
    sessions.iter().enumerate().flat_map(|(input, ids)| ids.iter().map(move |(_, id)| (session_key(input, id), id)))
}

/// A batch by actor, with the model's numbers of the items.
pub struct Sorted {
    pub actors: Actors,
    /// The model's number of each of the batch's users.
    pub users: Vec<u32>,
    pub session_ids: [Ids; 2],
}

impl Sorted {
    fn user(&self, actor: usize) -> Option<Actor> {
        self.users.get(actor).copied().map(Actor::User)
    }

    /// The edits that put these rows in place of all that their actors had, and all the actors that were met. The
    /// changed records are marked `past_watermark` if the rows may lie past the inputs' marks.
    pub fn replacing(
        &self,
        log: &EventLog,
        source: &dyn Source,
        past_watermark: bool,
    ) -> Result<(Edits, HashSet<Actor>)> {
        let (mut edits, mut met, mut unused) = (Edits::new(), HashSet::new(), log.visits()..);
        log.prepare_for(source, self.actors.len())?;
        for (at, packed) in self.actors.rows.rows().enumerate().filter(|(_, packed)| !packed.is_empty()) {
            source.check_now_and_then(at)?;
            let actor = match self.user(at) {
                Some(user) => user,
                None => {
                    let stored = log.holders(source, Records::unpack(packed).rows[0].session, false)?.pop();
                    stored.map_or_else(|| Actor::Visit(unused.next().unwrap_or(0)), |(visit, _)| visit)
                }
            };
            met.insert(actor);
            if packed != log.packed(source, actor)? {
                edits.insert(actor, Records { past_watermark, ..Records::unpack(packed) }.pack());
            }
        }
        Ok((edits, met))
    }

    /// The records of the actors that these rows are added to. Actors that are `done` have had the rows already.
    pub fn appending(
        &self,
        log: &EventLog,
        source: &dyn Source,
        done: &HashSet<Actor>,
    ) -> Result<BTreeMap<Actor, Records>> {
        let spellings: HashMap<SessionKey, Id> = keyed(&self.session_ids).collect();
        let (mut added, mut claimed, mut unused) = (BTreeMap::<Actor, Records>::new(), Vec::new(), log.visits()..);
        log.prepare_for(source, self.actors.len())?;
        for (at, records) in self.actors.all().enumerate() {
            source.check_now_and_then(at)?;
            let anonymous: HashSet<SessionKey> =
                records.rows.iter().filter(|row| row.is_anonymous).map(|row| row.session).collect();
            let mut owners = HashMap::new();
            for session in records.sessions() {
                let visit = log.holders(source, session, false)?.pop();
                let first_user = anonymous.contains(&session).then(|| first_user(log, source, session)).transpose()?;
                let owner = first_user.flatten().or(self.user(at)).or(visit.as_ref().map(|visit| visit.0));
                let owner = owner.unwrap_or_else(|| Actor::Visit(unused.next().unwrap_or(0)));
                // A visit that was anonymous so far is now its user's, from its first click.
                if let Some((visit, earlier)) = visit.filter(|(visit, _)| *visit != owner && !added.contains_key(visit))
                {
                    added.entry(visit).or_default();
                    added.entry(owner).or_default().append(earlier);
                    claimed.push(visit);
                }
                owners.insert(session, owner);
            }
            for row in records.rows {
                let owner = owners.get(&row.session).copied().filter(|_| row.is_anonymous).or(self.user(at));
                owner.into_iter().for_each(|owner| added.entry(owner).or_default().rows.push(row));
            }
        }
        added.retain(|actor, _| !done.contains(actor));
        let claimed: HashSet<Actor> = claimed.into_iter().collect();
        for (&actor, records) in added.iter_mut().filter(|(actor, _)| !claimed.contains(*actor)) {
            let anonymous = records.rows.iter().filter(|row| row.is_anonymous && actor.user().is_some());
            let shared: HashSet<SessionKey> = anonymous.map(|row| row.session).collect();
            records.shared.extend(shared.into_iter().filter_map(|key| Some((key, spellings.get(&key)?.encode()))));
            let later = std::mem::replace(records, log.records(source, actor)?);
            records.append(later);
            records.arrange();
        }
        Ok(added)
    }
}

/// The user whose session this is so far: the one who holds its anonymous rows, or else came to it first.
fn first_user(log: &EventLog, source: &dyn Source, session: SessionKey) -> Result<Option<Actor>> {
    let claim = |records: &Records| {
        let rows = records.rows.iter().filter(|row| row.session == session);
        rows.map(|row| if row.is_anonymous { f64::NEG_INFINITY } else { row.at }).fold(f64::NAN, f64::min)
    };
    let holders = log.holders(source, session, true)?.into_iter();
    Ok(holders.min_by(|a, b| claim(&a.1).total_cmp(&claim(&b.1))).map(|(user, _)| user))
}

impl Model {
    /// Adds the actors of rows from past the marks that may have had some of those rows already.
    pub fn name_those_ahead(&self, source: &dyn Source, tail: &Batch, names: &mut Names) -> Result<()> {
        for (_, id) in tail.users.iter() {
            if self.records_of(source, id)?.past_watermark {
                names.users.number(id);
            }
        }
        for (key, id) in keyed(&tail.events.session_ids) {
            let holders = [self.log.holders(source, key, true)?, self.log.holders(source, key, false)?].concat();
            for (actor, _) in holders.into_iter().filter(|(_, records)| records.past_watermark) {
                match actor.user().map(|user| self.users.id(source, user)).transpose()?.flatten() {
                    Some(user) => names.users.number(user),
                    None => names.sessions[input_of(key)].number(id),
                };
            }
        }
        Ok(())
    }

    /// Adds the sessions whose anonymous rows the named users hold.
    pub fn name_held_sessions(&self, source: &dyn Source, names: &mut Names) -> Result<()> {
        for (_, user) in names.users.iter() {
            for (key, spelling) in self.records_of(source, user)?.shared {
                Id::decode(&spelling).map(|id| names.sessions[input_of(key)].number(id));
            }
        }
        Ok(())
    }
}
