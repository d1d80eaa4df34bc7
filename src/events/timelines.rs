//! Makes an actor's timeline from their records: what they did, in which order, and in which visit.

use hashbrown::HashMap;

use super::actors::Actors;
use super::clock::Clock;
use super::conventions::Conventions;
use super::dialect;
use super::impressions::{History, Impression};
use super::log::{CLICK, Event, LIKED, LUKEWARM, Log, RATING, Stance};
use super::names::Act;
use super::records::{Record, Records, SessionKey, group_sessions};
use super::rows::sort_by_time;
use super::undo::{self, Deed};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Ragged, mix};
use crate::options::kinds::Role;

impl Conventions {
    /// What is learned from. The timelines of robots, and of users who are left out, are empty there. Visits that are
    /// left out have none.
    pub fn log(&self, actors: &Actors, items: usize, job: &Job) -> Result<Log> {
        let has_timeline = |&actor: &usize| actor < actors.users || !actors.is_left_out(actor);
        let places = Vec::from_iter((0..actors.len()).filter(has_timeline));
        let records = |actor| if actors.is_left_out(actor) { Records::default() } else { actors.records(actor) };
        let log = self.log_of(places.len(), |at| (records(places[at]), actors.visit(places[at])), job)?;
        Ok(Log { users: actors.users, items, ..log })
    }

    /// That of some actors, each with their records and their `visit`. It has yet to be told its number of items.
    pub fn log_of(
        &self,
        count: usize,
        actor: impl Fn(usize) -> (Records, Option<u32>) + Sync,
        job: &Job,
    ) -> Result<Log> {
        let timeline = |(): &mut (), at, timeline: &mut Vec<Event>| {
            let (records, visit) = actor(at);
            *timeline = self.counted(&records, visit);
        };
        let timelines = Ragged::build(count, job, || (), timeline)?;
        let shown = |(): &mut (), at, impressions: &mut Vec<Impression>| {
            let records = Some(actor(at).0).filter(|records| !self.is_robot(records));
            *impressions = self.impressions(&records.unwrap_or_default(), timelines.row(at), false);
        };
        let impressions = Ragged::build(if self.kinds.has_shown() { count } else { 0 }, job, || (), shown)?;
        let (pace, streams_ratings) = (self.pace(), self.streams_ratings);
        Ok(Log { timelines, impressions, users: count, items: 0, pace, streams_ratings })
    }

    /// An actor's timeline as it is learned from: none for a robot. `visit` is the actor's number, if it is an anonymous
    /// visit. A row past "now" counts as having no time.
    fn counted(&self, records: &Records, visit: Option<u32>) -> Vec<Event> {
        let mut timeline = if self.is_robot(records) { Vec::new() } else { self.timeline(records, None) };
        if let Some((clock, visit)) = self.visit_clock.zip(visit) {
            timeline.iter_mut().for_each(|event| event.time = clock.time(visit.into()));
        }
        timeline
    }

    pub fn history(&self, records: &Records) -> History {
        let events = self.own_timeline(records);
        History { impressions: self.impressions(records, &events, true), events }
    }

    /// A user's timeline as their own lists see it. A row past "now" has just happened.
    pub fn own_timeline(&self, records: &Records) -> Vec<Event> {
        self.timeline(records, self.clock.map(|clock| clock.now()))
    }

    /// A row with no time takes that of the row before it, as does one past "now" unless `ahead` gives its time.
    fn timeline(&self, records: &Records, ahead: Option<f32>) -> Vec<Event> {
        let rows = self.in_order(records);
        let deeds = Vec::from_iter(rows.iter().map(|row| self.deed(row)));
        let (mut timeline, mut time) = (Vec::with_capacity(rows.len()), if self.clock.is_some() { -1.0 } else { 0.0 });
        let mut last_moment = f32::NAN;
        for (at, (row, deed)) in rows.iter().zip(&deeds).enumerate() {
            let mut is_soon = true;
            if let Some(clock) = self.clock {
                let moment = clock.time(row.at);
                time = match ahead {
                    _ if !clock.credible(row.at).is_nan() => moment,
                    Some(now) if clock.is_ahead(row.at) => now,
                    _ => time.min(clock.now()),
                };
                is_soon = moment - std::mem::replace(&mut last_moment, moment) <= clock.pause;
            }
            let place = match at.checked_sub(1).map(|before| &rows[before]) {
                Some(before) if are_one_basket(before, row) => Event::IN_BASKET,
                Some(before) if visit_of(before) == visit_of(row) && (row.session != 0 || is_soon) => 0,
                _ => Event::STARTS_VISIT,
            };
            let stance = match deed.role {
                Role::Interest if row.kind == RATING => self.scale.stance(row.amount),
                Role::Interest => Stance::Interest,
                Role::Against | Role::Undo => Stance::Against,
                Role::Dislike => Stance::Dislike,
                Role::Shown | Role::Seen => Stance::Seen,
            };
            let is_ahead = self.clock.is_some_and(|clock| clock.is_ahead(row.at));
            timeline.push(Event {
                item: row.item,
                time,
                weight: deed.weight,
                kind: row.kind,
                stance,
                flags: deed.flags | place | if is_ahead { Event::AHEAD } else { 0 },
            });
        }
        undo::resolve(&mut timeline, &deeds, |a, b| rows[a].at == rows[b].at);
        flag_repeats(&mut timeline);
        timeline
    }

    fn deed(&self, row: &Record) -> Deed {
        let goal = |act| Deed { weight: LIKED, flags: Event::GOAL, ..Deed::new(Role::Interest, act) };
        match (row.kind, self.scale.stance(row.amount)) {
            (RATING, Stance::Interest) => goal(Act::Rating),
            (RATING, Stance::Lukewarm) => Deed { weight: LUKEWARM, ..Deed::new(Role::Interest, Act::Rating) },
            (RATING, _) => Deed::new(Role::Dislike, Act::Rating),
            (CLICK, _) => goal(Act::View),
            (kind, _) => self.kinds.deed(kind, row.amount),
        }
    }

    /// The row of each event of the timeline.
    pub fn in_order(&self, records: &Records) -> Vec<Record> {
        // A time past "now" still orders its actor's own rows, and an order with a placeholder is still one basket.
        let orders =
            |clock: Clock, row: &Record| clock.is_ahead(row.at) || clock.is_placeholder(row.at) && row.session != 0;
        let read = |row: &Record| Record {
            at: self.clock.filter(|&clock| !orders(clock, row)).map_or(row.at, |clock| clock.credible(row.at)),
            ..*row
        };
        let mut rows: Vec<Record> = self.deeds(records).map(read).collect();
        let first_action = rows.partition_point(|row| row.kind <= CLICK);
        let actions = &mut rows[first_action..];
        if self.clock.is_some() {
            sort_by_time(actions, |row| row.at);
        } else {
            group_sessions(actions);
            actions.chunk_by_mut(|a, b| a.session == b.session).for_each(|rows| sort_by_time(rows, |row| row.at));
        }
        // A basket gets an order of its own, which the order of its rows has no part in.
        let are_at_once = |a: &Record, b: &Record| a.at == b.at && (self.clock.is_some() || a.session == b.session);
        for moment in actions.chunk_by_mut(are_at_once).filter(|moment| moment.len() > 1) {
            let salt = self.clock.map_or(0, |_| mix(dialect::in_unit(moment[0].at, Some(1.0)).to_bits()));
            moment.sort_by_key(|row| (row.session, mix(salt ^ u64::from(row.item)), row.kind, row.amount.to_bits()));
        }
        // Sessions of clicks stay whole, as do all sessions where the times are no clock.
        let stay_together = |a: &Record, b: &Record| {
            visit_of(a) == visit_of(b) && a.session != 0 && (a.kind == CLICK || self.clock.is_none())
        };
        let mut runs: Vec<&[Record]> = rows.chunk_by(stay_together).collect();
        sort_by_time(&mut runs, |run| run[0].at);
        runs.concat()
    }
}

/// The input and the session.
fn visit_of(row: &Record) -> (u16, SessionKey) {
    (row.kind.min(CLICK + 1), row.session)
}

fn are_one_basket(a: &Record, b: &Record) -> bool {
    a.kind > CLICK && visit_of(a) == visit_of(b) && a.at == b.at
}

fn flag_repeats(timeline: &mut [Event]) {
    // For each item, whether it has had a positive weight, and the latest visit in which it was a goal.
    let (mut seen, mut visit) = (HashMap::with_capacity(timeline.len()), 1);
    for event in timeline {
        visit += u32::from(event.is(Event::STARTS_VISIT));
        let (is_held, goal_in) = seen.entry(event.item).or_insert((false, 0));
        if event.stance.is_held() && !std::mem::replace(is_held, true) {
            event.flags |= Event::FIRST;
        }
        if event.is(Event::GOAL) && std::mem::replace(goal_in, visit) == visit {
            event.flags |= Event::AGAIN_IN_VISIT;
        }
    }
}
