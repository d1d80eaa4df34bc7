//! Parts the events into those that train and those that test.

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::data::events::{Click, Events, Rating};
use crate::kernels::{self, Ragged, Random};

const HELD_ONE_IN: usize = 10;

pub struct Split {
    pub kept: Events,
    pub held: Events,
}

impl Split {
    pub fn new(events: &Events, seed: u64) -> Self {
        let (mut random, mut kept, mut held) = (kernels::random(seed, 11), Events::default(), Events::default());
        for ratings in events.ratings.rows() {
            let is_held = held_ratings(ratings, &mut random);
            for (part, wanted) in [(&mut kept, false), (&mut held, true)] {
                part.ratings
                    .push(ratings.iter().zip(&is_held).filter(|(_, held)| **held == wanted).map(|(rating, _)| *rating));
            }
        }
        for (clicks, is_held) in events.sessions.rows().zip(held_sessions(&events.sessions, &mut random)) {
            if is_held { &mut held } else { &mut kept }.sessions.push(clicks.iter().copied());
        }
        Self { kept, held }
    }
}

/// A tenth of one user's ratings: the latest, if their times tell them apart. It is rounded up or down by
/// chance, so that users with few ratings are tested as often as they occur.
fn held_ratings(ratings: &[Rating], random: &mut Random) -> Vec<bool> {
    let count = (ratings.len() + random.random_range(0..HELD_ONE_IN)) / HELD_ONE_IN;
    let mut is_held: Vec<bool> = (0..ratings.len()).map(|at| at + count >= ratings.len()).collect();
    let mut times = ratings.iter().map(|rating| rating.at).filter(|at| !at.is_nan());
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

    /// Fifty users who rate 20 items, and 50 sessions of three clicks.
    fn events(time: impl Fn(u32) -> f64) -> Events {
        let ratings = (0..50).map(|_| (0..20).map(|item| Rating { item, value: 1.0, at: time(item) }));
        let sessions = (0..50).map(|item| [Click { item, user: 0, at: time(item) }; 3]);
        Events::new(ratings.collect(), sessions.collect())
    }

    fn items(events: &Events) -> (Vec<(u32, u32)>, Vec<u32>) {
        let rated = events.ratings.pairs().map(|(user, rating)| (user, rating.item));
        (rated.collect(), events.sessions.rows().map(|clicks| clicks[0].item).collect())
    }

    #[test]
    fn the_latest_events_are_held_out() {
        let (rated, opened) = items(&Split::new(&events(|item| -f64::from(item)), 1).held);
        assert_eq!(rated, (0..50).flat_map(|user| [(user, 1), (user, 0)]).collect::<Vec<_>>());
        assert_eq!(opened, [0, 1, 2, 3, 4]);
    }

    #[test]
    fn without_distinct_times_the_seed_picks_a_tenth_and_training_gets_exactly_the_rest() {
        for time in [f64::NAN, 7.0] {
            let events = events(|_| time);
            let split = Split::new(&events, 1);
            let (kept, held) = (items(&split.kept), items(&split.held));
            assert_eq!((kept.0.len(), held.0.len(), kept.1.len(), held.1.len()), (900, 100, 45, 5));
            assert!(
                held.0.iter().all(|pair| !kept.0.contains(pair)) && held.1.iter().all(|item| !kept.1.contains(item))
            );
            assert_eq!(held, items(&Split::new(&events, 1).held));
            let other = items(&Split::new(&events, 2).held);
            assert!(held.0 != other.0 && held.1 != other.1);
        }
    }
}
