//! What an audience needs to know of the users, whatever the item.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::error::Result;
use crate::events::log::{self, Event, Pace};
use crate::kernels::{Entry, Sparse, sparse};
use crate::signals::Context;
use crate::signals::query::{Query, Window};

/// The users in a block.
pub const BLOCK: usize = 128;
/// The features that say how active a user is.
pub const ACTIVITY: usize = 11;
/// The half-lives with which activity is counted, as multiples of the log's own.
const QUICKEST: f32 = 1.0;
const QUICK: f32 = 2.0;
const SLOW: f32 = 6.0;
const SLOWEST: f32 = 16.0;
/// An item's latest takers speak for it: this many, each worth less by this half-life.
const LATEST_TAKERS: usize = 200;
const TAKERS_SPEED: f32 = 3.0;
/// Added to a taste's squared length, so that a user with one item does not speak too loudly for it.
const SHRINKAGE: f32 = 10.0;
/// Added to each item's share in a crowd's tastes, as a part of the average share.
const SMOOTHING: f32 = 0.04;

/// One user's dealings with one item.
#[derive(Clone, Copy)]
pub struct Holder {
    item: u32,
    pub user: u32,
    /// As in the user's taste; negative if they turned the item down.
    pub weight: f32,
    /// How much their taste says of who takes the item now.
    voice: f32,
}

impl Holder {
    fn key(&self) -> u64 {
        u64::from(self.item) << 32 | u64::from(self.user)
    }
}

/// The profiles of some users in a row.
pub struct ProfileBlock {
    /// Each user's items, weighed by how often and how lately.
    tastes: Sparse,
    /// The sum of each user's voices.
    voices: Vec<f32>,
    activity: Vec<[f32; ACTIVITY]>,
    /// In order of item, and then of user.
    holders: Vec<Holder>,
}

impl ProfileBlock {
    /// For [`BLOCK`] users at most, from the `first` on.
    pub fn new<'a>(first: u32, timelines: impl Iterator<Item = &'a [Event]>, context: Context) -> Result<Self> {
        // So a profile holds for as long as its user's events and the tick do.
        let context = Context { pace: context.pace.map(|pace| Pace { now: pace.tick(), ..pace }), ..context };
        let (tastes, voices, activity, holders) = Default::default();
        let (mut block, mut taken_at) = (Self { tastes, voices, activity, holders }, HashMap::new());
        for (timeline, user) in timelines.zip(first..) {
            let query = Query::new(timeline, context);
            let taste = query.window(Window::Fading, context)?;
            taken_at.clear();
            taken_at.extend(
                query.events.iter().filter(|event| event.is(Event::FIRST)).map(|first| (first.item, first.time)),
            );
            let scale = (taste.iter().map(|own| own.value * own.value).sum::<f32>() + SHRINKAGE).sqrt().recip();
            let voice = |item| taken_at.get(&item).map_or(0.0, |&time| scale * faded(time, TAKERS_SPEED, context));
            let start = block.holders.len();
            block.holders.extend(taste.iter().map(|own| Holder {
                item: own.index,
                user,
                weight: own.value,
                voice: voice(own.index),
            }));
            block.voices.push(block.holders[start..].iter().map(|holder| holder.voice).sum());
            let rejected = query.interests.iter().filter(|interest| interest.stance.is_rejection());
            block.holders.extend(rejected.map(|interest| Holder {
                item: interest.item,
                user,
                weight: -1.0,
                voice: 0.0,
            }));
            block.activity.push(activity_of(timeline, query.interests.len(), context));
            block.tastes.push(taste);
        }
        block.holders.sort_unstable_by_key(Holder::key);
        Ok(block)
    }

    fn holders(&self, item: u32) -> impl Iterator<Item = &Holder> {
        let first = self.holders.partition_point(|holder| holder.item < item);
        self.holders[first..].iter().take_while(move |holder| holder.item == item)
    }
}

pub struct Profiles {
    blocks: Vec<Arc<ProfileBlock>>,
    /// Each item's share in the tastes of the takers of any item.
    usual_shares: Vec<f32>,
}

impl Profiles {
    /// All but the last of the blocks are full.
    pub fn new(blocks: Vec<Arc<ProfileBlock>>, items: usize) -> Self {
        let mut usual_shares = vec![0.0; items];
        for (taste, voices) in blocks.iter().flat_map(|block| block.tastes.rows().zip(&block.voices)) {
            taste.iter().for_each(|own| usual_shares[own.at()] += voices * own.value);
        }
        let total = usual_shares.iter().map(|&share| f64::from(share)).sum::<f64>() as f32;
        usual_shares.iter_mut().for_each(|share| *share /= total.max(f32::MIN_POSITIVE));
        Self { blocks, usual_shares }
    }

    pub fn len(&self) -> usize {
        self.blocks.last().map_or(0, |last| (self.blocks.len() - 1) * BLOCK + last.activity.len())
    }

    #[inline]
    pub fn taste(&self, user: usize) -> &[Entry] {
        self.blocks[user / BLOCK].tastes.row(user % BLOCK)
    }

    #[inline]
    pub fn activity(&self, user: usize) -> [f32; ACTIVITY] {
        self.blocks[user / BLOCK].activity[user % BLOCK]
    }

    pub fn has_events(&self, user: usize) -> bool {
        self.activity(user)[0] > 0.0
    }

    /// Roughly how many new items a user takes up, on any one scale.
    pub fn appetite(&self, user: usize) -> f32 {
        let [.., quick, slowest, _, _] = self.activity(user);
        quick.exp_m1() + slowest.exp_m1() * QUICK / SLOWEST + 0.01 * self.activity(user)[0]
    }

    /// In order of user.
    pub fn holders(&self, item: u32) -> Vec<Holder> {
        self.blocks.iter().flat_map(|block| block.holders(item)).copied().collect()
    }

    /// For each of the `others`: how many times as common it is among the latest of an item's `holders` as among those of
    /// any item. One throughout if there are no takers.
    pub fn lifts(&self, holders: &[Holder], others: &[u32]) -> Vec<f32> {
        let holders = holders.iter().filter(|holder| holder.voice > 0.0);
        let mut takers = Vec::from_iter(holders.map(|holder| Entry::new(holder.user, holder.voice)));
        sparse::keep_largest(&mut takers, LATEST_TAKERS);
        let (mut sums, mut total) = (vec![0.0; self.usual_shares.len()], 0.0);
        for taker in takers {
            for other in self.taste(taker.at()) {
                sums[other.at()] += taker.value * other.value;
                total += taker.value * other.value;
            }
        }
        if !f32::is_normal(total) {
            return vec![1.0; others.len()];
        }
        let least = SMOOTHING / sums.len() as f32;
        let lift = |&other: &u32| (sums[other as usize] / total + least) / (self.usual_shares[other as usize] + least);
        others.iter().map(lift).collect()
    }
}

/// In the log's half-lives.
fn since(time: f32, context: Context) -> f32 {
    context.pace.map_or(0.0, |pace| (pace.now - time).max(0.0) / pace.half_life)
}

fn faded(time: f32, speed: f32, context: Context) -> f32 {
    (-since(time, context) / speed).exp2()
}

/// Stored weights follow this order.
fn activity_of(timeline: &[Event], items: usize, context: Context) -> [f32; ACTIVITY] {
    let [tenure, absence] =
        [timeline.first(), timeline.last()].map(|event| event.map_or(0.0, |event| since(event.time, context)));
    let taken_up = |events: &[Event], speed: f32| {
        let of_moment = |moment: &[Event]| match moment.iter().filter(|event| event.is(Event::FIRST)).count() {
            0 => 0.0,
            count => count as f32 * faded(moment[0].time, speed, context),
        };
        events.chunk_by(|a, b| a.time == b.time).map(of_moment).sum::<f32>()
    };
    let visited = |speed: f32| log::visits(timeline).map(|visit| faded(visit[0].time, speed, context)).sum::<f32>();
    let visits = log::visits(timeline).count() as f32;
    let usual_pause = (tenure + QUICK) / (visits + 1.0);
    let counts = [
        items as f32,
        visits,
        absence,
        tenure,
        (-2.0 * absence).exp2(),
        10.0 * visited(SLOW),
        log::visits(timeline).skip(1).map(|visit| taken_up(visit, SLOW)).sum(),
        taken_up(timeline, QUICK),
        taken_up(timeline, SLOWEST),
        10.0 * visited(QUICKEST),
        absence / usual_pause,
    ];
    counts.map(f32::ln_1p)
}
