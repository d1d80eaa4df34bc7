//! Ranks users for an item: by how the item bears on those in each user's history, and by how active the user is.

use serde::{Deserialize, Serialize};

use super::ranker::Ranker;
use super::scorer::{FeatureMatrix, Scorer};
use crate::error::Result;
use crate::events::log::{self, Event};
use crate::kernels::{Entry, Matrix, MatrixExt, Sparse, sparse};
use crate::signals::Context;
use crate::signals::feature::{TRANSFORMS, Task, Weights};
use crate::signals::query::{Query, Window};

/// A user's first features say how active they are.
const ACTIVITY: usize = 9;
/// The next say whether they have had the item, how strongly, and whether they turned it down.
pub const HAD: usize = ACTIVITY;
pub const HEADER: usize = HAD + 3;
/// Then each term has a sum and a mean over the history, of its values and of their cubes.
pub const PER_TERM: usize = 4;
/// The half-lives with which activity is counted, as multiples of the log's own.
const SPEEDS: [f32; 3] = [2.0, 16.0, 6.0];

/// A sum counts by its logarithm from about one over this on.
const GAIN: f32 = 5.0;

/// Which weights apply.
#[derive(Clone, Copy)]
pub enum WeightSet {
    Warm,
    /// The item has no events, so only its content can speak.
    Cold,
    /// Users who have had the item compete.
    Repeats,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Audience {
    /// Its terms say how the item bears on others. Its own weights play no part.
    pub affinity: Ranker,
    /// For each `WeightSet`, by feature.
    pub weights: [Vec<Weights>; 3],
}

/// What is needed of some users, whatever the item.
#[derive(Default)]
pub struct Profiles {
    /// Each user's items, weighed by how often and how lately. A rejected one has a negative weight.
    tastes: Sparse,
    activity: Vec<[f32; ACTIVITY]>,
}

impl Profiles {
    pub fn push(&mut self, events: &[Event], context: Context) -> Result<()> {
        let query = Query::new(events, context);
        let rejected = query.interests.iter().filter(|interest| interest.stance.is_rejection());
        self.tastes.push(
            query.window(Window::Fading, context)?.into_iter().chain(rejected.map(|each| Entry::new(each.item, -1.0))),
        );
        let since = |time: f32| context.pace.map_or(0.0, |pace| (pace.now - time).max(0.0) / pace.half_life);
        let taken_up = |events: &[Event], speed: f32| {
            let firsts = events.iter().filter(|event| event.is(Event::FIRST));
            firsts.map(|event| (-since(event.time) / speed).exp2()).sum::<f32>()
        };
        let [tenure, absence] =
            [events.first(), events.last()].map(|event| event.map_or(0.0, |event| since(event.time)));
        let visits = log::visits(events).map(|visit| (-since(visit[0].time) / SPEEDS[2]).exp2());
        let explored = log::visits(events).skip(1).map(|visit| taken_up(visit, SPEEDS[2]));
        let counts = [
            query.interests.len() as f32,
            log::visits(events).count() as f32,
            absence,
            tenure,
            (-2.0 * absence).exp2(),
            10.0 * visits.sum::<f32>(),
            explored.sum(),
            taken_up(events, SPEEDS[0]),
            taken_up(events, SPEEDS[1]),
        ];
        self.activity.push(counts.map(f32::ln_1p));
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.activity.len()
    }
}

impl Audience {
    pub fn fixed(used: &[String], context: Context) -> Result<Self> {
        let affinity = Ranker::start(Task::Audience, used, context)?;
        let weights = |is_cold: bool| {
            let mut weights = vec![[0.0; TRANSFORMS]; HEADER + PER_TERM * affinity.terms.len()];
            // Nothing says yet that anyone takes an item twice.
            (weights[0][0], weights[HAD][0], weights[HAD + 2][0]) = (0.3, -5.0, -10.0);
            let has_content = affinity.terms.iter().any(|term| term.feature.is_content);
            for (term, weights) in affinity.terms.iter().zip(weights[HEADER..].chunks_mut(PER_TERM)) {
                let counts = !is_cold || !has_content || term.feature.is_content;
                let start = if counts { term.feature.start.iter().sum() } else { 0.0 };
                (weights[0][0], weights[1][0]) = (0.5 * start, start);
            }
            weights
        };
        Ok(Self { weights: [false, true, false].map(weights), affinity })
    }

    /// The features of the `users`, who are places among the profiles.
    pub fn features(&self, item: u32, users: &[u32], profiles: &Profiles, context: Context) -> Result<FeatureMatrix> {
        let (mut places, mut items) = (vec![u32::MAX; context.inventory.len()], Vec::new());
        for other in users.iter().flat_map(|&user| profiles.tastes.row(user as usize)) {
            if places[other.at()] == u32::MAX {
                places[other.at()] = items.len() as u32;
                items.push(other.index);
            }
        }
        let (query, own) = (Query::new(&[Event::click(item, context.now())], context), [item]);
        let by_item = Scorer::new(&self.affinity, &query, &own, context)?.features(&items)?;
        let terms = by_item.over_largest.len();
        let mut affinities = Matrix::zeros((items.len(), 2 * terms));
        for (term, &over_largest) in by_item.over_largest.iter().enumerate() {
            for (at, &value) in by_item.values.row_slice(term).iter().enumerate() {
                let share = value * if over_largest == 0.0 { 1.0 } else { over_largest };
                (affinities[(at, 2 * term)], affinities[(at, 2 * term + 1)]) = (share, share.clamp(-1.0, 1.0).powi(3));
            }
        }
        let mut values = Matrix::zeros((HEADER + PER_TERM * terms, users.len()));
        let (mut sums, mut others) = (vec![0.0; 2 * terms], Vec::new());
        for (column, &user) in users.iter().enumerate() {
            if column % 1024 == 0 {
                context.source.check()?;
            }
            let taste = profiles.tastes.row(user as usize);
            let had = taste.iter().find(|other| other.index == item).map(|own| own.value);
            others.clear();
            let liked = taste.iter().filter(|other| other.index != item && other.value > 0.0);
            others.extend(liked.map(|other| Entry::new(places[other.at()], other.value)));
            sums.fill(0.0);
            sparse::add_rows(&mut sums, &others, &affinities);
            let total = others.iter().map(|other| other.value).sum::<f32>() + 1.0;
            let repeats = had.map_or([0.0; 3], |weight| [1.0, weight.max(0.0), f32::from(weight < 0.0)]);
            let header = profiles.activity[user as usize].into_iter().chain(repeats);
            let all = header.chain(sums.iter().flat_map(|sum| [(GAIN * sum).asinh(), sum / total]));
            values.column_mut(column).iter_mut().zip(all).for_each(|(own, value)| *own = value);
        }
        Ok(FeatureMatrix { over_largest: vec![0.0; values.nrows()], values })
    }

    /// A score for each profile; minus infinity for a user who has no events.
    pub fn scores(&self, item: u32, repeats: bool, profiles: &Profiles, context: Context) -> Result<Vec<f32>> {
        let case = match (context.inventory.status(item).group(), repeats) {
            (1, _) => WeightSet::Cold,
            (_, true) => WeightSet::Repeats,
            (_, false) => WeightSet::Warm,
        };
        let (users, mut scores): (Vec<u32>, _) = ((0..profiles.len() as u32).collect(), vec![0.0; profiles.len()]);
        self.features(item, &users, profiles, context)?.add_scores(&self.weights[case as usize], &mut scores);
        let absent = scores.iter_mut().zip(&profiles.activity).filter(|(_, activity)| activity[0] == 0.0);
        absent.for_each(|(score, _)| *score = f32::NEG_INFINITY);
        Ok(scores)
    }

    pub fn is_sound(&self) -> bool {
        self.affinity.is_sound() && self.weights.iter().flatten().flatten().all(|weight| weight.is_finite())
    }
}
