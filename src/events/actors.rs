//! Sorts the rows that were read by who acted: a user, or a visit that has none.

use rayon::prelude::*;

use super::log::{CLICK, RATING};
use super::records::{Record, Records, SessionKey, session_key};
use super::rows::{Events, NOBODY};
use crate::error::Result;
use crate::ids::Id;
use crate::job::Job;
use crate::kernels::Ragged;

/// Each actor's packed [`Records`].
#[derive(Default)]
pub struct Actors {
    /// The users' come first.
    pub rows: Ragged<u8>,
    pub users: usize,
    /// Whether each is outside the sample that is learned from. Empty if none is.
    pub left_out: Vec<bool>,
}

impl Actors {
    pub fn packed(rows: Ragged<u8>, users: usize) -> Self {
        Self { rows, users, left_out: Vec::new() }
    }

    /// `kinds` has the model's number for each of `events.kinds`.
    pub fn new(events: &Events, users: usize, kinds: &[u16], job: &Job) -> Result<Self> {
        let places = Places::new(events, users);
        let pack = |(): &mut (), actor, bytes: &mut Vec<u8>| *bytes = places.records(actor, kinds).pack();
        Ok(Self::packed(Ragged::build(places.actors, job, || (), pack)?, users))
    }

    /// As `new`, for a few rows and a caller that has no pool of threads.
    pub fn on_this_thread(events: &Events, users: usize, kinds: &[u16]) -> Self {
        let places = Places::new(events, users);
        Self::packed((0..places.actors).map(|actor| places.records(actor, kinds).pack()).collect(), users)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn records(&self, actor: usize) -> Records {
        Records::unpack(self.rows.row(actor))
    }

    pub fn all(&self) -> impl Iterator<Item = Records> {
        self.rows.rows().map(Records::unpack)
    }

    /// As `all`, on all cores.
    pub fn par_all(&self) -> impl IndexedParallelIterator<Item = Records> {
        (0..self.len()).into_par_iter().map(|actor| self.records(actor))
    }

    pub fn sum(&self, count: impl Fn(Records) -> usize + Send + Sync) -> usize {
        self.par_all().map(count).sum()
    }

    pub fn is_left_out(&self, actor: usize) -> bool {
        self.left_out.get(actor) == Some(&true)
    }

    /// Which of the anonymous visits an actor is.
    pub fn visit(&self, actor: usize) -> Option<u32> {
        actor.checked_sub(self.users).map(|visit| visit as u32)
    }
}

/// Where each actor's rows are.
struct Places<'a> {
    events: &'a Events,
    users: usize,
    actors: usize,
    /// Each run of clicks that one user has made in a session: the session, and where the run starts in it.
    clicks: Ragged<(u32, u32)>,
    /// Places among the actions.
    actions: Ragged<u32>,
}

impl<'a> Places<'a> {
    fn new(events: &'a Events, users: usize) -> Self {
        // A session's rows without a user are those of its first user, or of an actor of its own.
        let mut actors = users as u32;
        let mut owners = |sessions: usize, rows: &mut dyn Iterator<Item = (u32, u32)>| {
            let mut owners = vec![NOBODY; sessions];
            for (session, user) in rows {
                if let Some(owner @ &mut NOBODY) = owners.get_mut(session as usize) {
                    *owner = user;
                }
            }
            for owner in owners.iter_mut().filter(|owner| **owner == NOBODY) {
                (*owner, actors) = (actors, actors + 1);
            }
            owners
        };
        let (sessions, actions) = (&events.sessions, &events.actions);
        let clickers = owners(sessions.len(), &mut sessions.pairs().map(|(session, click)| (session, click.user)));
        let visits = actions.iter().map(|action| action.session.wrapping_add(1)).max().unwrap_or(0);
        let visitors = owners(visits as usize, &mut actions.iter().map(|action| (action.session, action.user)));
        let actor =
            |user: u32, session: u32, owners: &[u32]| if user == NOBODY { owners[session as usize] } else { user };
        let clicks = Ragged::group(actors as usize, || {
            let runs = sessions.rows().zip(0..).flat_map(|(clicks, session)| {
                let starts = (0..clicks.len()).filter(|&at| at == 0 || clicks[at].user != clicks[at - 1].user);
                starts.map(move |at| (clicks[at].user, session, at as u32))
            });
            runs.map(|(user, session, start)| (actor(user, session, &clickers), (session, start)))
        });
        let actions = Ragged::group(if actions.is_empty() { 0 } else { actors as usize }, || {
            actions.iter().zip(0..).map(|(action, place)| (actor(action.user, action.session, &visitors), place))
        });
        Self { events, users, actors: actors as usize, clicks, actions }
    }

    fn records(&self, actor: usize, kinds: &[u16]) -> Records {
        let (events, mut shared, mut last) = (self.events, Vec::new(), (usize::MAX, NOBODY, 0));
        let mut key = |input: usize, session: u32, user: u32| -> SessionKey {
            let id = || events.session_ids[input].get(session).unwrap_or(Id::Integer(session.into()));
            if (last.0, last.1) != (input, session) {
                last = (input, session, if session == NOBODY { 0 } else { session_key(input, id()) });
            }
            if user == NOBODY && actor < self.users && shared.last().is_none_or(|(key, _)| *key != last.2) {
                shared.push((last.2, id().encode()));
            }
            last.2
        };
        let record = |item, kind, amount, at, session, user| Record {
            item,
            amount,
            at,
            session,
            kind,
            is_anonymous: user == NOBODY,
        };
        let ratings = events.ratings.row(actor).iter();
        let mut rows: Vec<Record> =
            ratings.map(|rating| record(rating.item, RATING, rating.value, rating.at, 0, 0)).collect();
        for &(session, start) in self.clicks.row(actor) {
            let clicks = &events.sessions.row(session as usize)[start as usize..];
            let (user, key) = (clicks[0].user, key(0, session, clicks[0].user));
            let run = clicks.iter().take_while(|click| click.user == user);
            rows.extend(run.map(|click| record(click.item, CLICK, f32::NAN, click.at, key, user)));
        }
        for action in self.actions.row(actor).iter().map(|&place| events.actions[place as usize]) {
            let (kind, session) = (kinds[usize::from(action.kind)], key(1, action.session, action.user));
            rows.push(record(action.item, kind, action.amount, action.at, session, action.user));
        }
        let mut records = Records { rows, shared, past_watermark: false };
        records.arrange();
        records
    }
}
