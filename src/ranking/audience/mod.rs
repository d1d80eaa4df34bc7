//! Ranks users for an item: by how the item bears on those in each user's history, by how like its latest takers the
//! user is, and by how active.

mod profiles;

use serde::{Deserialize, Serialize};

pub use self::profiles::{ACTIVITY, BLOCK, ProfileBlock, Profiles};
use super::ranker::Ranker;
use super::scorer::{FeatureMatrix, Scorer};
use crate::error::Result;
use crate::events::log::Event;
use crate::kernels::elementary::{asinh, ln, softplus};
use crate::kernels::{Entry, Matrix, MatrixExt, simd, sparse};
use crate::signals::Context;
use crate::signals::feature::{TRANSFORMS, Task, Weights};
use crate::signals::query::Query;

/// A user's first features say how active they are. The next two are a sum and a mean over the history, of the
/// logarithms of [`Profiles::lifts`].
pub const LIKE_TAKERS: usize = ACTIVITY;
/// The next say whether they have had the item, how strongly, and whether they turned it down.
pub const HAD: usize = LIKE_TAKERS + 2;
pub const HEADER: usize = HAD + 3;
/// Then each term has a sum and a mean over the history, of its values and of their cubes.
pub const PER_TERM: usize = 4;

/// A sum counts by its logarithm from about one over the first on, and a mean from one over the second.
const SUM_GAIN: f32 = 5.0;
const MEAN_GAIN: f32 = 30.0;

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
    pub mean_gain: f32,
    /// For each `WeightSet`.
    pub weighings: [Weighing; 3],
}

/// A score has two parts: the user's activity, and all that has to do with the item. Each goes through a curve, since
/// no affinity can make up for a user who never comes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Weighing {
    /// By feature.
    pub weights: Vec<Weights>,
    pub curves: [Curve; 2],
}

/// A line that bends smoothly from one slope to another.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Curve {
    pub bend: f32,
    /// Below the bend, and above it.
    pub slopes: [f32; 2],
}

impl Curve {
    /// What each of the slopes is multiplied with.
    #[inline(always)]
    pub fn runs(&self, value: f32) -> [f32; 2] {
        let above = softplus(value - self.bend);
        [value - above, above]
    }
}

impl Weighing {
    pub fn straight(weights: Vec<Weights>) -> Self {
        Self { weights, curves: [Curve { bend: 0.0, slopes: [1.0; 2] }; 2] }
    }

    /// Both parts of some users' scores, before their curves.
    pub fn parts(&self, features: &FeatureMatrix) -> [Vec<f32>; 2] {
        let mut parts = [0; 2].map(|_| vec![0.0; features.values.ncols()]);
        for (feature, (values, weights)) in features.rows().zip(&self.weights).enumerate() {
            simd::add_scaled(&mut parts[usize::from(feature >= ACTIVITY)], weights[0], values);
        }
        parts
    }

    fn scores(&self, features: &FeatureMatrix) -> Vec<f32> {
        let mut scores = vec![0.0; features.values.ncols()];
        for (part, curve) in self.parts(features).iter().zip(self.curves) {
            simd::vectorized!({
                for (score, &value) in scores.iter_mut().zip(part) {
                    let [below, above] = curve.runs(value);
                    *score += curve.slopes[0] * below + curve.slopes[1] * above;
                }
            });
        }
        scores
    }

    fn is_sound(&self) -> bool {
        let curves = self.curves.iter().flat_map(|curve| curve.slopes.iter().chain([&curve.bend]));
        self.weights.iter().flatten().chain(curves).all(|number| number.is_finite())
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
            Weighing::straight(weights)
        };
        Ok(Self { weighings: [false, true, false].map(weights), affinity, mean_gain: MEAN_GAIN })
    }

    /// The features of the `users`, who are places among the profiles, in order.
    pub fn features(&self, item: u32, users: &[u32], profiles: &Profiles, context: Context) -> Result<FeatureMatrix> {
        let mut places = vec![0_u32; context.inventory.len()];
        users.iter().for_each(|&user| profiles.taste(user as usize).iter().for_each(|own| places[own.at()] = 1));
        let (mut items, mut count) = (vec![0; places.len() + 1], 0);
        for (other, place) in (0..).zip(&mut places) {
            items[count as usize] = other;
            count += std::mem::replace(place, count);
        }
        items.truncate(count as usize);
        let holders = profiles.holders(item);
        let affinities = self.affinities(item, &items, profiles.lifts(&holders, &items), context)?;
        let mut holders = holders.iter().peekable();
        let mut values = Matrix::zeros((HEADER + PER_TERM * self.affinity.terms.len(), users.len()));
        // Where the sum of each column of the affinities goes. Its mean follows it.
        let rows = Vec::from_iter([LIKE_TAKERS].into_iter().chain((HEADER..values.nrows()).step_by(2)));
        let (mut sums, mut others) = (vec![0.0; affinities.ncols()], Vec::new());
        for (column, &user) in users.iter().enumerate() {
            context.source.check_now_and_then(column)?;
            let taste = profiles.taste(user as usize);
            others.clear();
            others.extend(taste.iter().map(|other| Entry::new(places[other.at()], other.value)));
            sums.fill(0.0);
            sparse::add_rows(&mut sums, &others, &affinities);
            while holders.next_if(|holder| holder.user < user).is_some() {}
            let had = holders.next_if(|holder| holder.user == user).map(|holder| holder.weight);
            let had = had.map_or([0.0; 3], |weight| [1.0, weight.max(0.0), f32::from(weight < 0.0)]);
            let total = taste.iter().map(|other| other.value).sum::<f32>() - had[1] + 1.0;
            let header = (0..).zip(profiles.activity(user as usize)).chain((HAD..).zip(had));
            header.for_each(|(row, value)| values[(row, column)] = value);
            for (&row, sum) in rows.iter().zip(&sums) {
                (values[(row, column)], values[(row + 1, column)]) = (SUM_GAIN * sum, self.mean_gain * sum / total);
            }
        }
        // A mean of one stays one.
        for (row, scale) in rows.iter().flat_map(|&row| [(row, 1.0), (row + 1, self.mean_gain.asinh().recip())]) {
            let row = values.row_slice_mut(row);
            simd::vectorized!(row.iter_mut().for_each(|value| *value = scale * asinh(*value)));
        }
        Ok(FeatureMatrix { over_largest: vec![0.0; values.nrows()], values })
    }

    /// A row for each of the `others`: its lift, and each term's value and cube. That of the item itself is zeros.
    fn affinities(&self, item: u32, others: &[u32], mut lifts: Vec<f32>, context: Context) -> Result<Matrix> {
        /// Rows of whole registers are quicker to add.
        const LANES: usize = 8;
        let (query, own) = (Query::new(&[Event::click(item, context.now())], context), [item]);
        let mut scorer = Scorer::new(&self.affinity, &query, &own, context)?;
        scorer.is_rough = true;
        let by_term = scorer.features(others)?;
        let width = (1 + 2 * by_term.over_largest.len()).next_multiple_of(LANES);
        let mut affinities = Matrix::zeros((others.len(), width));
        simd::vectorized!(lifts.iter_mut().for_each(|lift| *lift = ln(*lift)));
        affinities.values_mut().chunks_exact_mut(width).zip(lifts).for_each(|(row, lift)| row[0] = lift);
        for (term, (values, &over_largest)) in by_term.rows().zip(&by_term.over_largest).enumerate() {
            let scale = if over_largest == 0.0 { 1.0 } else { over_largest };
            for (row, value) in affinities.values_mut().chunks_exact_mut(width).zip(values) {
                (row[1 + 2 * term], row[2 + 2 * term]) = (scale * value, (scale * value).clamp(-1.0, 1.0).powi(3));
            }
        }
        others.iter().position(|&other| other == item).into_iter().for_each(|at| affinities.row_mut(at).fill(0.0));
        Ok(affinities)
    }

    /// A score for each profile; minus infinity for a user who has no events.
    pub fn scores(&self, item: u32, repeats: bool, profiles: &Profiles, context: Context) -> Result<Vec<f32>> {
        let case = match (context.inventory.status(item).group(), repeats) {
            (1, _) => WeightSet::Cold,
            (_, true) => WeightSet::Repeats,
            (_, false) => WeightSet::Warm,
        };
        let users = Vec::from_iter(0..profiles.len() as u32);
        let mut scores = self.weighings[case as usize].scores(&self.features(item, &users, profiles, context)?);
        let absent = scores.iter_mut().enumerate().filter(|(user, _)| !profiles.has_events(*user));
        absent.for_each(|(_, score)| *score = f32::NEG_INFINITY);
        Ok(scores)
    }

    pub fn is_sound(&self) -> bool {
        self.affinity.is_sound() && self.mean_gain.is_normal() && self.weighings.iter().all(Weighing::is_sound)
    }
}
