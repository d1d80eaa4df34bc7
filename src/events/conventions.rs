//! How a model reads events. A training chooses that, and updates keep to it.

use std::borrow::Borrow;

use hashbrown::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::actors::Actors;
use super::clock::{self, Clock, Period, Stamp};
use super::dialect::Dialect;
use super::kinds::Kinds;
use super::log::{Log, Pace, RATING};
use super::records::{Record, Records};
use super::rows::Events;
use super::scale::Scale;
use super::{activity, pace};
use crate::error::Result;
use crate::job::Job;
use crate::options::Options;

/// An actor is a robot if it has more events than this, and this many times those of nine in ten.
const ROBOT_EVENTS: usize = 2000;
const ROBOT_FACTOR: usize = 100;
/// Gaps from which the pause between visits is found.
const GAP_SAMPLE: usize = 200_000;
/// About so many actors' sessions show whether the times only count clicks.
const SESSION_SAMPLE: usize = 200_000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Conventions {
    pub clock: Option<Clock>,
    /// A log of anonymous visits with no times is taken to be in order, and this clock counts its visits.
    pub visit_clock: Option<Clock>,
    pub kinds: Kinds,
    pub scale: Scale,
    pub dialect: Dialect,
    /// An actor with more events is a robot, and is not learned from.
    pub most_events: usize,
    /// An event after this time is recent.
    pub recent_from: f32,
    pub streams_ratings: bool,
}

impl Default for Conventions {
    fn default() -> Self {
        let (clock, visit_clock, kinds, scale, dialect, streams_ratings) = Default::default();
        Self {
            clock,
            visit_clock,
            kinds,
            scale,
            dialect,
            most_events: usize::MAX,
            recent_from: f32::INFINITY,
            streams_ratings,
        }
    }
}

impl Conventions {
    /// Those that suit the events, and the events as actors' records and as a log of about `sample` events at most.
    /// Events that are handed over are freed before the log is made.
    pub fn learn(
        given: impl Borrow<Events>,
        [items, users]: [usize; 2],
        sample: usize,
        options: &Options,
        job: &Job,
    ) -> Result<(Self, Actors, Log)> {
        let events = given.borrow();
        let scale = Scale::new(events.rating_rows().values(), options.liked_above);
        let mut own = Self { scale, dialect: events.dialect.clone(), ..Self::default() };
        let mut actors = Actors::new(events, users, &own.kinds.adopt(events, options)?, job)?;
        own.kinds.measure(events);
        drop(given);
        let mut log = own.fit(&mut actors, items, sample, job)?;
        if own.kinds.learn(&log, options) {
            drop(log);
            log = own.log(&actors, items, job)?;
        }
        Ok((own, actors, log))
    }

    /// Chooses anew all but the kinds, the scale and the dialect, and gives the log.
    pub fn fit(&mut self, actors: &mut Actors, items: usize, sample: usize, job: &Job) -> Result<Log> {
        self.most_events = ROBOT_EVENTS.max(ROBOT_FACTOR * self.usual_events(actors));
        self.streams_ratings = actors.all().all(|records| self.deeds(&records).all(|row| row.kind == RATING));
        job.check()?;
        self.clock = self.learn_clock(actors);
        let pause = self.clock.map(|clock| clock::pause(&self.gaps(actors, clock)));
        self.clock.iter_mut().zip(pause).for_each(|(clock, pause)| clock.pause = pause);
        let counts_visits = self.clock.is_none() && actors.users == 0;
        self.visit_clock = Period::counting(actors.len()).filter(|_| counts_visits).map(Clock::new);
        self.sample(actors, items, sample, job)?;
        let mut log = self.log(actors, items, job)?;
        if let Some(clock) = self.clock.as_mut().or(self.visit_clock.as_mut()) {
            clock.half_life = pace::half_life(&log, job)?;
        }
        log.pace = self.pace();
        self.recent_from = activity::recent_from(&log);
        Ok(log)
    }

    /// Nine in ten actors have no more.
    fn usual_events(&self, actors: &Actors) -> usize {
        let mut sizes: Vec<u32> = actors.par_all().map(|records| self.deeds(&records).count() as u32).collect();
        sizes.retain(|&size| size > 0);
        sizes.len().checked_sub(1).map_or(0, |last| *sizes.select_nth_unstable(last * 9 / 10).1 as usize)
    }

    /// Whether the times of these events are those of a clock.
    pub fn have_clock(events: &Events, users: usize, job: &Job) -> Result<bool> {
        let actors = Actors::new(events, users, &vec![u16::MAX; events.kinds.len()], job)?;
        Ok(Self::default().learn_clock(&actors).is_some())
    }

    pub fn is_robot(&self, records: &Records) -> bool {
        records.rows.len() > self.most_events && self.deeds(records).count() > self.most_events
    }

    /// The rows that say something of their actor: all but what the site showed, and ratings that are none.
    pub(super) fn deeds<'a>(&self, records: &'a Records) -> impl Iterator<Item = &'a Record> {
        records.rows.iter().filter(|row| match row.kind {
            RATING => self.scale.read(row.amount).is_some(),
            kind => !self.kinds.is_shown(kind),
        })
    }

    /// The times of those of these actors that are no robots.
    fn stamps(&self, actors: impl Iterator<Item = Records>) -> Vec<Stamp> {
        let mut stamps = Vec::new();
        for (records, actor) in actors.filter(|records| !self.is_robot(records)).zip(0..) {
            stamps.extend(records.times().map(|at| (at, actor)));
        }
        stamps
    }

    fn learn_clock(&self, actors: &Actors) -> Option<Clock> {
        Clock::learn(self.stamps(actors.all())).filter(|&clock| !count_places(actors, clock))
    }

    /// Between one actor's rows that have no session.
    fn gaps(&self, actors: &Actors, clock: Clock) -> Vec<f32> {
        let gaps = actors.all().filter(|records| !self.is_robot(records)).flat_map(|records| {
            let loose = self.deeds(&records).filter(|row| row.session == 0).map(|row| clock.credible(row.at));
            let mut times: Vec<f32> = loose.filter(|at| !at.is_nan()).map(|at| clock.time(at)).collect();
            times.sort_unstable_by(f32::total_cmp);
            times.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>()
        });
        gaps.take(GAP_SAMPLE).collect()
    }

    /// Sets the clock by all the events that there are now.
    pub fn follow(&mut self, actors: &Actors) {
        let stamps = self.clock.map(|_| self.stamps(actors.all()));
        self.clock.iter_mut().zip(stamps).for_each(|(clock, stamps)| clock.follow(stamps));
    }

    /// Moves the clocks on, in a log that now has this many anonymous visits. `actors` are those that have changed,
    /// and those that are pending.
    pub fn advance(&mut self, actors: impl Iterator<Item = Records>, visits: usize) {
        let stamps = self.clock.map(|_| self.stamps(actors));
        self.clock.iter_mut().zip(stamps).for_each(|(clock, stamps)| clock.advance(stamps));
        self.visit_clock
            .iter_mut()
            .zip(Period::counting(visits))
            .for_each(|(clock, period)| *clock = clock.moved_to(period));
    }

    /// Whether an actor has a say in "now", and a timeline that may change with it.
    pub fn is_pending(&self, records: &Records) -> bool {
        self.clock.is_some_and(|clock| records.times().any(|at| clock.is_pending(at)))
    }

    pub fn is_in_quorum(&self, records: &Records) -> bool {
        self.clock.is_some_and(|clock| records.times().any(|at| clock.is_vote(at)))
    }

    /// How many of these actors' rows have a time that the clock does not believe.
    pub fn unused_times(&self, actors: &Actors) -> usize {
        let unused =
            |clock: Clock| actors.sum(|records| records.times().filter(|&at| clock.credible(at).is_nan()).count());
        self.clock.map_or(0, unused)
    }

    /// Whether any of those looks like a mistake.
    pub fn has_wrong_times(&self, actors: &Actors) -> bool {
        let is_wrong = |clock: Clock, at: f64| clock.credible(at).is_nan() && !clock.is_just_ahead(at);
        self.clock.is_some_and(|clock| actors.par_all().any(|records| records.times().any(|at| is_wrong(clock, at))))
    }

    /// Whether the two differ in no more than how far their clocks have run.
    pub fn read_as(&self, other: &Self) -> bool {
        Self { clock: other.clock, visit_clock: other.visit_clock, ..self.clone() } == *other
    }

    pub fn pace(&self) -> Option<Pace> {
        self.clock.or(self.visit_clock).map(|clock| Pace { now: clock.now(), half_life: clock.half_life })
    }

    pub fn are_sound(&self) -> bool {
        self.kinds.is_sound()
            && self.scale.is_sound()
            && self.clock.iter().chain(&self.visit_clock).all(|clock| clock.is_sound())
    }
}

/// Whether the times only number the clicks of each session, as they do if most sessions start at one time.
fn count_places(actors: &Actors, clock: Clock) -> bool {
    let mut starts = HashMap::new();
    for records in (0..actors.len()).step_by(actors.len().div_ceil(SESSION_SAMPLE)).map(|actor| actors.records(actor)) {
        for rows in records.rows.chunk_by(|a, b| a.session == b.session).filter(|rows| rows[0].session != 0) {
            let start = starts.entry(rows[0].session).or_insert(f64::NAN);
            *start =
                rows.iter().filter(|row| !clock.is_placeholder(row.at)).fold(*start, |start, row| start.min(row.at));
        }
    }
    let starts: Vec<f64> = starts.into_values().filter(|at| !at.is_nan()).collect();
    let earliest = starts.iter().copied().fold(f64::INFINITY, f64::min);
    starts.len() > 2 && 2 * starts.iter().filter(|&&start| start == earliest).count() > starts.len()
}
