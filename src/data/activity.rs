//! Events in the shapes that learning needs: streams, histories and counts.

use bytemuck::{Pod, Zeroable};
use hashbrown::HashSet;

use super::events::{Click, Events, NOBODY, sort_by_time};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Ragged, Sparse};

/// What an item is worth in a history: opened or rated highly, or else merely rated.
pub const LIKED: f32 = 1.0;
pub const SEEN: f32 = 0.5;

/// The share of timed events that count as recent.
const RECENT_SHARE: f64 = 0.2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Counts {
    pub all: f32,
    pub liked: f32,
    pub recent: f32,
}

#[derive(Default)]
pub struct Activity {
    /// Items in the order opened: a row for each session or, without sessions, each user's liked items.
    pub streams: Ragged<u32>,
    /// The row of `baskets` that each stream belongs to.
    pub owners: Vec<u32>,
    /// Each user's items, oldest first and each once; and then the same for each session that has no user.
    pub baskets: Sparse,
    /// How many of the baskets are users'.
    pub users: usize,
    /// For each item, the baskets that hold it.
    pub counts: Vec<Counts>,
}

/// Pairs of a basket and an item whose events are kept from learning.
pub type Hidden = HashSet<(u32, u32)>;

#[derive(Clone, Copy)]
struct Event {
    entry: Entry,
    /// For a click, when its session began, so that visits stay whole.
    at: f64,
}

pub struct Shape {
    pub items: usize,
    pub users: usize,
    pub liked_above: f32,
}

impl Activity {
    pub fn new(events: &Events, shape: &Shape, hidden: &Hidden, job: &Job) -> Result<Self> {
        let gathering = Gathering::new(events, shape);
        let recent_from = recent_from(events);
        // The sign marks a recent event until the counts are taken.
        let mut baskets = Sparse::build(
            gathering.visits.len(),
            job,
            || vec![0.0; shape.items],
            |worths, basket, row| {
                let kept = gathering
                    .basket(basket, worths)
                    .into_iter()
                    .filter(|event| !hidden.contains(&(basket as u32, event.entry.index)));
                row.extend(kept.map(|Event { entry, at }| {
                    Entry::new(entry.index, if at > recent_from { -entry.value } else { entry.value })
                }));
            },
        )?;
        let mut counts = vec![Counts::default(); shape.items];
        baskets.filter_map(|entry| {
            let counts = &mut counts[entry.at()];
            counts.all += 1.0;
            counts.liked += f32::from(entry.value.abs() == LIKED);
            counts.recent += f32::from(entry.value < 0.0);
            Some(Entry::new(entry.index, entry.value.abs()))
        });
        job.check()?;
        let (streams, owners) = if events.sessions.values().is_empty() {
            let liked =
                baskets.rows().map(|row| row.iter().filter(|entry| entry.value == LIKED).map(|entry| entry.index));
            (liked.collect(), (0..baskets.len() as u32).collect())
        } else {
            let sessions = events.sessions.rows().zip(&gathering.owners);
            let streams = sessions.map(|(clicks, &owner)| {
                clicks.iter().map(|click| click.item).filter(move |&item| !hidden.contains(&(owner, item)))
            });
            (streams.collect(), gathering.owners)
        };
        Ok(Self { streams, owners, baskets, users: shape.users, counts })
    }

    pub fn is_empty(&self) -> bool {
        self.baskets.values().is_empty()
    }

    /// The user whose stream this is, if it has one.
    pub fn user_of(&self, stream: usize) -> Option<u32> {
        self.owners.get(stream).copied().filter(|&owner| (owner as usize) < self.users)
    }
}

/// Finds the events of each basket.
struct Gathering<'a> {
    events: &'a Events,
    shape: &'a Shape,
    /// The basket of each session: that of its first user, or one of its own.
    owners: Vec<u32>,
    /// The sessions in which each basket has clicks.
    visits: Ragged<u32>,
}

impl<'a> Gathering<'a> {
    fn new(events: &'a Events, shape: &'a Shape) -> Self {
        let mut baskets = shape.users as u32;
        let mut owner = |clicks: &[Click]| {
            clicks.iter().map(|click| click.user).find(|&user| user != NOBODY).unwrap_or_else(|| {
                baskets += 1;
                baskets - 1
            })
        };
        let owners: Vec<u32> = events.sessions.rows().map(&mut owner).collect();
        let mut pairs = Vec::with_capacity(owners.len());
        for ((clicks, &owner), session) in events.sessions.rows().zip(&owners).zip(0..) {
            let mut guests: Vec<u32> =
                clicks.iter().map(|click| click.user).filter(|&user| user != NOBODY && user != owner).collect();
            guests.sort_unstable();
            guests.dedup();
            pairs.extend([owner].into_iter().chain(guests).map(|basket| (basket, session)));
        }
        Self { events, shape, visits: Ragged::group(baskets as usize, || pairs.iter().copied()), owners }
    }

    /// `worths` has a zero for each item, and is left so.
    fn basket(&self, basket: usize, worths: &mut [f32]) -> Vec<Event> {
        let worth = |value: f32| if value > self.shape.liked_above { LIKED } else { SEEN };
        let ratings = self.events.ratings.row(basket);
        let mut all: Vec<Event> = ratings
            .iter()
            .map(|rating| Event { entry: Entry::new(rating.item, worth(rating.value)), at: rating.at })
            .collect();
        let visits = self.visits.row(basket);
        if visits.is_empty() {
            return all;
        }
        for &session in visits {
            let (clicks, owner) = (self.events.sessions.row(session as usize), self.owners[session as usize]);
            let own =
                clicks.iter().filter(|click| basket as u32 == if click.user == NOBODY { owner } else { click.user });
            all.extend(own.map(|click| Event { entry: Entry::new(click.item, LIKED), at: clicks[0].at }));
        }
        // Ratings go in last, since a low one outweighs a click on the same item.
        all.iter().rev().for_each(|event| worths[event.entry.at()] = event.entry.value);
        sort_by_time(&mut all, |event| event.at);
        all.reverse();
        all.retain_mut(|event| {
            event.entry.value = std::mem::take(&mut worths[event.entry.at()]);
            event.entry.value != 0.0
        });
        all.reverse();
        all
    }
}

/// The time after which an event is recent, from a sample; infinite if there are no times.
fn recent_from(events: &Events) -> f64 {
    const SAMPLE: usize = 10_000;
    let every = (events.ratings.values().len() + events.sessions.len()).div_ceil(SAMPLE).max(1);
    let rated = events.ratings.values().iter().step_by(every).map(|rating| rating.at);
    let visited = events.sessions.rows().step_by(every).filter_map(|clicks| Some(clicks.first()?.at));
    let mut times: Vec<f64> = rated.chain(visited).filter(|at| !at.is_nan()).collect();
    times.sort_unstable_by(f64::total_cmp);
    times.get((times.len() as f64 * (1.0 - RECENT_SHARE)) as usize).copied().unwrap_or(f64::INFINITY)
}
