//! The per-user split, for data without times: a tenth of each person's events is held out.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::Evaluation;
use super::test_cases::{MOST_CASES, Round};
use crate::data::Dataset;
use crate::error::Result;
use crate::events::actors::Actors;
use crate::events::conventions::Conventions;
use crate::events::rows::{Action, Click, Events, NOBODY};
use crate::job::Job;
use crate::kernels::{self, Ragged, Random};
use crate::options::Options;
use crate::trainer;

const HELD_ONE_IN: usize = 10;

/// Trains on the events that are kept, and evaluates the model on the others, if they make any test case.
pub fn evaluate(mut data: Dataset, options: &Options, evaluation: &mut Evaluation, job: &Job) -> Result<()> {
    job.begin("holding out events")?;
    let Holdout { kept, held } = Holdout::new(&data.events, options.seed);
    let items = data.items.len();
    let (mut conventions, _, known) = Conventions::learn(&kept, [items, data.users.len()], usize::MAX, options, job)?;
    let later = Actors::new(&held, known.users, &conventions.kinds.adopt(&held, options)?, job)?;
    conventions.follow(&later);
    let round = Round {
        known,
        held: conventions.log(&later, items, job)?,
        known_ratings: Events { ratings: kept.ratings.clone(), ..Events::default() },
        held_ratings: held.ratings.pairs().collect(),
        is_listed: (0..items).map(|item| item < data.listed).collect(),
        pages: Vec::new(),
        is_in_time: false,
        quota: MOST_CASES,
        seed: options.seed,
    };
    if !evaluation.has_cases(&round) {
        return Ok(());
    }
    data.events = kept;
    evaluation.evaluate(&round, true, &mut trainer::train(data, options, job)?.0, job)
}

pub(super) struct Holdout {
    pub kept: Events,
    pub held: Events,
}

impl Holdout {
    pub fn new(events: &Events, seed: u64) -> Self {
        let (mut random, mut kept, mut held) = (kernels::random(seed, 11), Events::default(), Events::default());
        for ratings in events.ratings.rows() {
            let is_held = held_tenth(&Vec::from_iter(ratings.iter().map(|rating| rating.at)), &mut random);
            for (part, wanted) in [(&mut kept, false), (&mut held, true)] {
                part.ratings
                    .push(ratings.iter().zip(&is_held).filter(|(_, held)| **held == wanted).map(|(rating, _)| *rating));
            }
        }
        for (clicks, is_held) in events.sessions.rows().zip(held_sessions(&events.sessions, &mut random)) {
            if is_held { &mut held } else { &mut kept }.sessions.push(clicks.iter().copied());
        }
        for (&action, is_held) in events.actions.iter().zip(held_actions(&events.actions, &mut random)) {
            if is_held { &mut held } else { &mut kept }.actions.push(action);
        }
        (kept.kinds, held.kinds) = (events.kinds.clone(), events.kinds.clone());
        Self { kept, held }
    }
}

/// A tenth of each user's visits, whole, and of the visits that have no user.
fn held_actions(actions: &[Action], random: &mut Random) -> Vec<bool> {
    let mut places: Vec<usize> = (0..actions.len()).collect();
    let key = |place: usize| (actions[place].user, actions[place].session);
    places.sort_by(|&a, &b| key(a).cmp(&key(b)).then(actions[a].at.total_cmp(&actions[b].at)));
    let mut is_held = vec![false; actions.len()];
    for own in places.chunk_by(|&a, &b| actions[a].user == actions[b].user) {
        let go_together = |&a: &usize, &b: &usize| {
            key(a) == key(b) && (actions[a].session != NOBODY || actions[a].at == actions[b].at)
        };
        let mut visits: Vec<&[usize]> = own.chunk_by(go_together).collect();
        visits.sort_by(|a, b| actions[a[0]].at.total_cmp(&actions[b[0]].at));
        let starts: Vec<f64> = visits.iter().map(|visit| actions[visit[0]].at).collect();
        for (visit, held) in visits.into_iter().zip(held_tenth(&starts, random)) {
            visit.iter().for_each(|&place| is_held[place] = held);
        }
    }
    is_held
}

/// Picks a tenth of one user's events: the latest, or random ones if the times are equal. The count is rounded up or
/// down at random, so that users with few events are tested as often as they occur.
fn held_tenth(times: &[f64], random: &mut Random) -> Vec<bool> {
    let count = (times.len() + random.random_range(0..HELD_ONE_IN)) / HELD_ONE_IN;
    let mut is_held: Vec<bool> = (0..times.len()).map(|at| at + count >= times.len()).collect();
    let mut times = times.iter().copied().filter(|at| !at.is_nan());
    if times.next().is_none_or(|first| times.all(|at| at == first)) {
        is_held.shuffle(random);
    }
    is_held
}

/// The tenth of the sessions that began last, whole. Chance decides among ties, and among those with no time.
fn held_sessions(sessions: &Ragged<Click>, random: &mut Random) -> Vec<bool> {
    let start =
        |clicks: &[Click]| clicks.iter().map(|click| click.at).find(|at| !at.is_nan()).unwrap_or(f64::NEG_INFINITY);
    let mut order: Vec<(f64, usize)> = sessions.rows().map(start).zip(0..).collect();
    order.shuffle(random);
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut is_held = vec![false; order.len()];
    order.iter().take((order.len() + HELD_ONE_IN / 2) / HELD_ONE_IN).for_each(|&(_, session)| is_held[session] = true);
    is_held
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::rows::Rating;

    /// Fifty users who rate 20 items, and 50 sessions of three clicks.
    fn events(time: impl Fn(u32) -> f64) -> Events {
        let ratings = (0..50).map(|_| (0..20).map(|item| Rating { item, value: 1.0, at: time(item) }));
        let sessions = (0..50).map(|item| [Click { item, user: 0, at: time(item) }; 3]);
        Events { ratings: ratings.collect(), sessions: sessions.collect(), ..Events::default() }.sorted()
    }

    fn items(events: &Events) -> (Vec<(u32, u32)>, Vec<u32>) {
        let rated = events.ratings.pairs().map(|(user, rating)| (user, rating.item));
        (rated.collect(), events.sessions.rows().map(|clicks| clicks[0].item).collect())
    }

    #[test]
    fn the_latest_events_are_held_out() {
        let (rated, opened) = items(&Holdout::new(&events(|item| -f64::from(item)), 1).held);
        assert_eq!(rated, (0..50).flat_map(|user| [(user, 1), (user, 0)]).collect::<Vec<_>>());
        assert_eq!(opened, [0, 1, 2, 3, 4]);
    }

    #[test]
    fn without_distinct_times_the_seed_picks_a_tenth_and_training_gets_exactly_the_rest() {
        for time in [f64::NAN, 7.0] {
            let events = events(|_| time);
            let split = Holdout::new(&events, 1);
            let (kept, held) = (items(&split.kept), items(&split.held));
            assert_eq!((kept.0.len(), held.0.len(), kept.1.len(), held.1.len()), (900, 100, 45, 5));
            assert!(
                held.0.iter().all(|pair| !kept.0.contains(pair)) && held.1.iter().all(|item| !kept.1.contains(item))
            );
            assert_eq!(held, items(&Holdout::new(&events, 1).held));
            let other = items(&Holdout::new(&events, 2).held);
            assert!(held.0 != other.0 && held.1 != other.1);
        }
    }
}
