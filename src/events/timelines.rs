//! Makes an actor's timeline from their records: what they did, in which order, and in which visit.

use hashbrown::HashMap;

use super::actors::Actors;
use super::conventions::Conventions;
use super::log::{CLICK, Event, LIKED, Log, RATING, SEEN};
use super::records::{Record, Records, SessionKey, group_sessions};
use super::rows::sort_by_time;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Ragged, mix};

impl Conventions {
    /// What is learned from. Robots' timelines are empty there.
    pub fn log(&self, actors: &Actors, items: usize, job: &Job) -> Result<Log> {
        let fill = |(): &mut (), actor, timeline: &mut Vec<Event>| {
            *timeline = self.counted(&actors.records(actor), actors.visit(actor));
        };
        Ok(self.log_of(Ragged::build(actors.len(), job, || (), fill)?, actors.users, items))
    }

    pub fn log_of(&self, timelines: Ragged<Event>, users: usize, items: usize) -> Log {
        Log { timelines, users, items, pace: self.pace(), streams_ratings: self.streams_ratings }
    }

    /// An actor's timeline, unless it is a robot's.
    pub fn counted(&self, records: &Records, visit: Option<u32>) -> Vec<Event> {
        if self.is_robot(records) { Vec::new() } else { self.timeline(records, visit) }
    }

    /// `visit` is the actor's number, if it is an anonymous visit.
    pub fn timeline(&self, records: &Records, visit: Option<u32>) -> Vec<Event> {
        let (rows, pause) = (self.in_order(records), self.clock.map_or(0.0, |clock| clock.pause));
        let mut timeline: Vec<Event> = Vec::with_capacity(rows.len());
        for (at, row) in rows.iter().enumerate() {
            let before = at.checked_sub(1).map(|before| (&rows[before], timeline[before].time));
            let time = match self.clock {
                Some(clock) if row.at.is_nan() => before.map_or(-1.0, |before| before.1).min(clock.now()),
                clock => clock.map_or(0.0, |clock| clock.time(row.at)),
            };
            let place = match before {
                Some((before, _)) if are_one_basket(before, row) => Event::IN_BASKET,
                Some((before, then))
                    if visit_of(before) == visit_of(row) && (row.session != 0 || time - then <= pause) =>
                {
                    0
                }
                _ => Event::STARTS_VISIT,
            };
            let (weight, flags) = match row.kind {
                RATING if row.amount <= self.liked_above => (SEEN, Event::LOW_RATING),
                RATING | CLICK => (LIKED, Event::GOAL),
                kind => self.kinds.weigh(kind, row.amount),
            };
            timeline.push(Event { item: row.item, time, weight, kind: row.kind, flags: flags | place });
        }
        if let Some((clock, visit)) = self.visit_clock.zip(visit) {
            timeline.iter_mut().for_each(|event| event.time = clock.time(visit.into()));
        }
        undo_rejected(&mut timeline, &rows);
        flag_repeats(&mut timeline);
        timeline
    }

    fn in_order(&self, records: &Records) -> Vec<Record> {
        let credible = |&row: &Record| Record { at: self.clock.map_or(row.at, |clock| clock.credible(row.at)), ..row };
        let mut rows: Vec<Record> = records.rows.iter().map(credible).collect();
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
            let salt = u64::from(self.clock.map_or(0.0, |clock| clock.time(moment[0].at)).to_bits()) << 32;
            moment.sort_by_key(|row| (row.session, mix(salt | u64::from(row.item)), row.kind, row.amount.to_bits()));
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
        if event.weight > 0.0 && !std::mem::replace(is_held, true) {
            event.flags |= Event::FIRST;
        }
        if event.is(Event::GOAL) && std::mem::replace(goal_in, visit) == visit {
            event.flags |= Event::AGAIN_IN_VISIT;
        }
    }
}

/// A rejection takes back the latest event with its item, and the events of other kinds that led up to that. The
/// return of less than half of an amount takes back nothing, and counts for nothing.
fn undo_rejected(timeline: &mut [Event], rows: &[Record]) {
    enum Undoing {
        Latest { rejection: usize },
        AllBut { kind: u16 },
    }
    let mut undoing = HashMap::new();
    for at in (0..timeline.len()).rev() {
        let event = timeline[at];
        if event.weight < 0.0 {
            undoing.insert(event.item, Undoing::Latest { rejection: at });
        }
        if undoing.is_empty() || !event.is_positive() {
            continue;
        }
        match undoing.get(&event.item) {
            Some(&Undoing::Latest { rejection }) if 2.0 * rows[rejection].amount.abs() < rows[at].amount => {
                timeline[rejection].weight = 0.0;
                undoing.remove(&event.item);
                continue;
            }
            Some(Undoing::Latest { .. }) => drop(undoing.insert(event.item, Undoing::AllBut { kind: event.kind })),
            Some(&Undoing::AllBut { kind }) if kind != event.kind => {}
            _ => continue,
        }
        timeline[at] = Event { weight: 0.0, flags: event.flags & !Event::GOAL, ..event };
    }
}
