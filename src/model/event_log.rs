//! Every actor's records. A user's history comes from here, and an update finds here what it has to take back.

use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::events::actors::Actors;
use crate::events::log::RATING;
use crate::events::records::{Records, SessionKey};
use crate::kernels::Ragged;
use crate::sections::{Blob, Buckets, Change, Column, Rows, Section, Source, sections};

/// A question reads one row, and pages that span several of SQLite's leave less of those empty.
const PAGE_BYTES: usize = 12 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Actor {
    User(u32),
    /// A session none of whose rows has a user.
    Visit(u32),
}

impl Actor {
    fn at(actors: &Actors, place: usize) -> Self {
        actors.visit(place).map_or(Self::User(place as u32), Self::Visit)
    }

    /// Those of a whole log whose records pass a test.
    pub fn those(actors: &Actors, test: impl Fn(&Records) -> bool + Sync) -> Vec<Self> {
        let passing = actors.par_all().enumerate().filter(|(_, records)| test(records));
        passing.map(|(place, _)| Self::at(actors, place)).collect()
    }

    pub fn user(self) -> Option<u32> {
        if let Self::User(user) = self { Some(user) } else { None }
    }

    pub fn visit(self) -> Option<u32> {
        if let Self::Visit(visit) = self { Some(visit) } else { None }
    }

    fn code(self) -> u32 {
        match self {
            Self::User(user) => user << 1,
            Self::Visit(visit) => visit << 1 | 1,
        }
    }

    fn word_and_bit(self) -> (u32, u64) {
        (self.code() / u64::BITS, 1 << (self.code() % u64::BITS))
    }

    fn from_code(code: u32) -> Self {
        if code & 1 == 0 { Self::User(code >> 1) } else { Self::Visit(code >> 1) }
    }
}

/// Some actors' new records, packed.
pub type Edits = BTreeMap<Actor, Vec<u8>>;

/// One actor's packed records, as they were and as they are.
pub struct Edit {
    pub actor: Actor,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

impl Edit {
    /// 0 is for those before, and 1 for those after.
    pub fn records(&self, at: usize) -> Records {
        Records::unpack([&self.before, &self.after][at])
    }

    pub fn unpack(&self) -> [Records; 2] {
        [0, 1].map(|at| self.records(at))
    }

    /// How many rows have come or gone, whichever is more.
    pub fn size(&self) -> usize {
        let mut balance: HashMap<_, isize> = HashMap::new();
        for (records, sign) in self.unpack().iter().zip([-1, 1]) {
            records.rows.iter().for_each(|row| *balance.entry(row.identity()).or_default() += sign);
        }
        let total = |sign: isize| balance.values().map(|count| (sign * count).max(0) as usize).sum::<usize>();
        total(-1).max(total(1))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub events: usize,
    pub ratings: usize,
    sessions: usize,
}

impl Size {
    fn of(records: &Records, sessions: usize) -> Self {
        Self { events: records.rows.len(), ratings: records.rows.partition_point(|row| row.kind == RATING), sessions }
    }

    fn with(self, other: Self, change: fn(usize, usize) -> usize) -> Self {
        Self {
            events: change(self.events, other.events),
            ratings: change(self.ratings, other.ratings),
            sessions: change(self.sessions, other.sessions),
        }
    }
}

sections! {
    pub struct EventLog {
        users: Rows<u8> = Rows::of_bytes("user_events"),
        visits: Rows<u8> = Rows::of_bytes("visit_events"),
        /// The actors that have rows of each session.
        sessions: Buckets = Buckets::packed("session_actors"),
        size: Blob<Size> = Blob::new("event_counts"),
        /// A bit for each actor, by their code: whether the counts lack their events, as they do in a very long log.
        left_out: Column<u64> = Column::new("actors_left_out"),
    }
}

fn hash(session: SessionKey) -> u32 {
    (session >> 1) as u32
}

impl EventLog {
    pub fn validate(&mut self, items: usize, users: usize) -> Result<()> {
        for rows in [&mut self.users, &mut self.visits] {
            rows.expect(move |bytes| Records::are_sound(bytes, items));
        }
        self.users.validate_sparse(users, usize::MAX)?;
        self.visits.validate_sparse(usize::MAX, usize::MAX)?;
        self.left_out.validate(usize::MAX)?;
        self.sessions.validate(2 * users.max(self.visits.len()))
    }

    pub fn set(&mut self, actors: &Actors) {
        let (mut size, mut sessions) = (Size::default(), Vec::new());
        for (at, records) in actors.all().enumerate() {
            let (actor, keys) = (Actor::at(actors, at), records.sessions());
            size = size.with(Size::of(&records, keys.len()), usize::saturating_add);
            sessions.extend(keys.into_iter().map(|key| (hash(key), actor.code())));
        }
        self.sessions.set(&{ sessions });
        self.users.set_part_of(&actors.rows, 0..actors.users, PAGE_BYTES);
        self.visits.set_part_of(&actors.rows, actors.users..actors.len(), PAGE_BYTES);
        self.size.set(size);
        self.set_left_out(actors);
    }

    pub fn set_left_out(&mut self, actors: &Actors) {
        let mut words = Vec::new();
        for place in (0..actors.left_out.len()).filter(|&place| actors.is_left_out(place)) {
            let (word, bit) = Actor::at(actors, place).word_and_bit();
            words.resize(words.len().max(word as usize + 1), 0);
            words[word as usize] |= bit;
        }
        if !(words.is_empty() && self.left_out.is_empty()) {
            self.left_out.set_all(&words);
        }
    }

    /// Notes that an actor's events count from now on, and says whether they were left out so far.
    pub fn bring_in(&mut self, source: &dyn Source, actor: Actor) -> Result<bool> {
        let (word, bit) = actor.word_and_bit();
        let bits = self.left_out.get(source, word)?;
        if bits & bit == 0 { Ok(false) } else { self.left_out.set(source, word, bits & !bit).map(|()| true) }
    }

    pub fn size(&self, source: &dyn Source) -> Result<Size> {
        self.size.get(source).copied()
    }

    pub fn visits(&self) -> u32 {
        self.visits.len() as u32
    }

    /// All the actors that there are numbers for.
    pub fn everyone(&self) -> impl Iterator<Item = Actor> {
        (0..self.users.len() as u32).map(Actor::User).chain((0..self.visits()).map(Actor::Visit))
    }

    pub fn packed(&self, source: &dyn Source, actor: Actor) -> Result<&[u8]> {
        match actor {
            Actor::User(user) => self.users.row(source, user),
            Actor::Visit(visit) => self.visits.row(source, visit),
        }
    }

    pub fn records(&self, source: &dyn Source, actor: Actor) -> Result<Records> {
        self.packed(source, actor).map(Records::unpack)
    }

    /// Each user's packed records, after loading all in one go.
    pub fn of_users(&self, source: &dyn Source) -> Result<Vec<&[u8]>> {
        self.users.all(source)
    }

    /// The users on the pages that have changed; `None` if any may have.
    pub fn changed_users(&self, changes: impl Fn(&str) -> Change) -> Option<Vec<Range<usize>>> {
        let (Change::Pages(pages), rows) = (changes(self.users.name()), self.users.shape().page_rows as usize) else {
            return None;
        };
        Some(pages.into_iter().map(|page| page as usize * rows..(page as usize + 1) * rows).collect())
    }

    /// The whole log, of a model that has this many users.
    pub fn actors(&self, source: &dyn Source, users: usize) -> Result<Actors> {
        let mut of_users = self.users.all(source)?;
        of_users.resize(users, &[]);
        let rows: Ragged<u8> =
            of_users.into_iter().chain(self.visits.all(source)?).map(|row| row.iter().copied()).collect();
        Ok(Actors::packed(rows, users))
    }

    /// The users, or else the anonymous visits, that have rows of a session.
    pub fn holders(&self, source: &dyn Source, session: SessionKey, are_users: bool) -> Result<Vec<(Actor, Records)>> {
        let mut holders = Vec::new();
        for actor in self.sessions.find(source, hash(session))?.map(Actor::from_code) {
            let records = (actor.user().is_some() == are_users).then(|| self.records(source, actor)).transpose()?;
            let holds = |records: &Records| records.rows.iter().any(|row| row.session == session);
            holders.extend(records.filter(holds).map(|records| (actor, records)));
        }
        Ok(holders)
    }

    /// Loads all in one go if that is quicker than fetching this many actors.
    pub fn prepare_for(&self, source: &dyn Source, actors: usize) -> Result<()> {
        self.users.prepare_for(source, actors)?;
        self.visits.prepare_for(source, actors / 16)
    }

    /// Gives those of the edits that change anything.
    pub fn apply(&mut self, source: &dyn Source, edits: Edits) -> Result<Vec<Edit>> {
        let (mut size, mut applied) = (self.size(source)?, Vec::new());
        for (actor, after) in edits {
            source.check_now_and_then(applied.len())?;
            let edit = Edit { actor, before: self.packed(source, actor)?.to_vec(), after };
            let [before, after] = edit.unpack();
            let [held, holds] = [&before, &after].map(Records::sessions);
            for &gone in held.iter().filter(|key| holds.binary_search(key).is_err()) {
                self.sessions.remove(source, hash(gone), actor.code())?;
            }
            for (count, &new) in holds.iter().filter(|key| held.binary_search(key).is_err()).enumerate() {
                self.sessions.insert(source, hash(new), actor.code(), size.sessions.saturating_add(count))?;
            }
            size = size.with(Size::of(&after, holds.len()), usize::saturating_add);
            size = size.with(Size::of(&before, held.len()), usize::saturating_sub);
            match actor {
                _ if edit.before == edit.after => {}
                Actor::User(user) => self.users.set_row(source, user, &edit.after)?,
                Actor::Visit(visit) => self.visits.set_row(source, visit, &edit.after)?,
            }
            if !before.rows.iter().map(|row| row.identity()).eq(after.rows.iter().map(|row| row.identity())) {
                applied.push(edit);
            }
        }
        self.size.keep(source, size).map(|()| applied)
    }
}
