//! Fits the weights of the audience, on the folds read the other way round: for each item, who took it up.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::RngExt;
use rayon::prelude::*;

use super::FoldView;
use super::cases::Questions;
use super::learner::FEWEST_ANSWERS;
use super::softmax::{self, Example, Freedom};
use crate::error::Result;
use crate::events::log::Event;
use crate::job::Job;
use crate::kernels::{self, Matrix, Random, mix, picked, shuffle_steadily, simd};
use crate::ranking::audience::{
    Audience, BLOCK, HAD, HEADER, LIKE_TAKERS, PER_TERM, ProfileBlock, Profiles, Weighing, WeightSet,
};
use crate::ranking::scorer::FeatureMatrix;
use crate::signals::Context;
use crate::signals::feature::{Feature, Weights};

/// Users who stand for all that did not take an item up.
const SAMPLED: usize = 100;
/// The share of them that is drawn whatever their appetite. A short history can have an extreme affinity.
const EVEN_SHARE: f64 = 0.3;
const MOST_WANTED: usize = 16;
/// One user's large order is an answer for many items, so the examples say less than their number suggests.
const PRIOR_CASES: f64 = 50.0;
/// A curve must rise.
const LEAST_SLOPE: f32 = 0.1;
/// Of a longer log, a share of the users stands for the site.
const MOST_EVENTS: usize = 2_000_000;

pub struct AudienceLearner {
    audience: Audience,
    has_repeats: bool,
    /// Without repeats, and with them.
    examples: [Vec<Example>; 2],
}

/// One of an item's takers: their place among the profiles, and whether the item was new to them.
type Taker = (u32, bool);

/// One who did not take the item, and stands for `count` users.
struct Other {
    user: u32,
    count: f32,
    has_had: bool,
}

impl AudienceLearner {
    pub fn new(audience: Audience, has_repeats: bool) -> Self {
        Self { audience, has_repeats, examples: Default::default() }
    }

    pub fn examples(&self) -> usize {
        self.examples[0].len()
    }

    /// Takes in at most `quota` of the items that were taken in a fold.
    pub fn take(&mut self, questions: &Questions, quota: usize, fold: FoldView) -> Result<()> {
        let FoldView { visible, seed, job, .. } = fold;
        let every = visible.events().len().div_ceil(MOST_EVENTS).max(1) as u32;
        let mut takers: BTreeMap<u32, Vec<Taker>> = BTreeMap::new();
        for (item, user, is_new) in questions.takings().filter(|taking| taking.1 % every == 0) {
            takers.entry(item).or_default().push((user / every, is_new));
        }
        let mut takers = Vec::from_iter(takers);
        // An item costs the same however many answers it brings, so its chance follows their number.
        takers.sort_by_cached_key(|(item, takers)| {
            mix(seed ^ mix((*item).into())) / takers.len().min(MOST_WANTED) as u64
        });
        takers.truncate(quota);
        if takers.is_empty() {
            return Ok(());
        }
        let timelines = Vec::from_iter(visible.timelines.rows().take(visible.users).step_by(every as usize));
        let block = |(at, timelines): (usize, &[&[Event]])| {
            job.check()?;
            ProfileBlock::new((at * BLOCK) as u32, timelines.iter().copied(), fold.context()?).map(Arc::new)
        };
        let blocks = timelines.par_chunks(BLOCK).enumerate().map(block).collect::<Result<_>>()?;
        let profiles = Profiles::new(blocks, fold.context()?.inventory.len());
        let crowd = Crowd::new(&profiles);
        self.audience.affinity = self.audience.affinity.fresh();
        let examples = |(item, mut takers): (u32, Vec<Taker>)| {
            job.check()?;
            let seed = mix(seed ^ u64::from(item));
            shuffle_steadily(&mut takers, seed, |taker| taker.0.into());
            let other = |(user, count): (u32, f32)| {
                let timeline = visible.timelines.row((user * every) as usize);
                Other { user, count, has_had: timeline.iter().any(|event| event.item == item) }
            };
            let sample = crowd.sample(&mut kernels::random(seed, 0)).into_iter();
            let others = Vec::from_iter(sample.filter(|one| takers.iter().all(|taker| taker.0 != one.0)).map(other));
            self.examples_of(item, &takers, &others, &profiles, fold.context()?)
        };
        for examples in takers.into_par_iter().map(examples).collect::<Result<Vec<_>>>()? {
            self.examples.iter_mut().zip(examples).for_each(|(all, one)| all.extend(one));
        }
        Ok(())
    }

    /// Without repeats, and with them. The two share their features.
    fn examples_of(
        &self,
        item: u32,
        takers: &[Taker],
        others: &[Other],
        profiles: &Profiles,
        context: Context,
    ) -> Result<[Option<Example>; 2]> {
        let wanted = [false, true].map(|repeats| {
            let counted = takers.iter().filter(|(_, is_new)| if repeats { self.has_repeats } else { *is_new });
            Vec::from_iter(counted.map(|taker| taker.0).take(MOST_WANTED))
        });
        let mut users = Vec::from_iter(wanted.iter().flatten().copied().chain(others.iter().map(|other| other.user)));
        users.sort_unstable();
        users.dedup();
        let features = self.audience.features(item, &users, profiles, context)?;
        Ok([false, true].map(|repeats| {
            let wanted = Some(&wanted[usize::from(repeats)]).filter(|wanted| !wanted.is_empty())?;
            let others = others.iter().filter(|other| repeats || !other.has_had);
            let candidates =
                wanted.iter().map(|&user| (user, 1.0)).chain(others.map(|other| (other.user, other.count)));
            let (places, offsets): (Vec<usize>, _) =
                candidates.map(|(user, count)| (users.partition_point(|&other| other < user), count.ln())).unzip();
            // Items with more takers have had more chance to be drawn, so all count alike.
            let wanted = vec![(wanted.len() as f32).recip(); wanted.len()];
            Some(Example { features: features.select(&places), wanted, offsets })
        }))
    }

    /// Drops the terms whose features `keeps` refuses.
    pub fn retain(&mut self, keeps: impl Fn(&Feature) -> bool) {
        let Audience { affinity, weighings, .. } = &mut self.audience;
        let terms = (0..).zip(&affinity.terms).filter(|(_, term)| keeps(&term.feature));
        let rows =
            Vec::from_iter((0..HEADER).chain(terms.flat_map(|(at, _)| (HEADER + PER_TERM * at..).take(PER_TERM))));
        affinity.terms.retain(|term| keeps(&term.feature));
        weighings.iter_mut().for_each(|own| own.weights = picked(&own.weights, &rows));
        self.examples.iter_mut().flatten().for_each(|example| example.features = example.features.of_terms(&rows));
    }

    /// Also gives the number of right answers that were learned from.
    pub fn finish(mut self, job: &Job) -> Result<(Audience, usize)> {
        let answers = self.examples.each_ref().map(|all| all.iter().map(|example| example.wanted.len()).sum::<usize>());
        if answers[0] < FEWEST_ANSWERS {
            return Ok((self.audience, 0));
        }
        let (terms, weighings) = (&self.audience.affinity.terms, &mut self.audience.weighings);
        let has_content = terms.iter().any(|term| term.feature.is_content);
        let free = |is_cold: bool| -> Vec<Freedom> {
            let by_term = terms
                .iter()
                .flat_map(|term| [usize::from(!is_cold || !has_content || term.feature.is_content); PER_TERM]);
            let header = (0..HEADER).map(|at| usize::from(!is_cold || !(LIKE_TAKERS..HAD).contains(&at)));
            header.chain(by_term).map(|count| Freedom::of(count).with_prior_of(PRIOR_CASES)).collect()
        };
        let [new, all] = self.examples.each_ref().map(Vec::from_iter);
        let [warm, cold, repeats] = [WeightSet::Warm, WeightSet::Cold, WeightSet::Repeats].map(|case| case as usize);
        for (case, is_cold) in [(warm, false), (cold, true)] {
            weighings[case] = fit(&new, &free(is_cold), &weighings[case].weights, job)?;
        }
        weighings[repeats] = weighings[warm].clone();
        if answers[1] >= FEWEST_ANSWERS {
            weighings[repeats].weights[HAD][0] = 0.0;
            weighings[repeats] = fit(&all, &free(false), &weighings[repeats].weights, job)?;
        }
        Ok((self.audience, answers[0]))
    }
}

/// First the weights, and then the curves, which bend at the takers' average.
fn fit(examples: &[&Example], free: &[Freedom], start: &[Weights], job: &Job) -> Result<Weighing> {
    // The fixed weights are a guess for small sites, and count for less as the examples grow.
    let trust = (PRIOR_CASES as f32 / examples.len() as f32).min(1.0);
    let prior = start.iter().enumerate().map(|(at, weights)| {
        let is_guess = at >= HEADER && free[at].is_fitted();
        weights.map(|weight| if is_guess { trust * weight } else { weight })
    });
    let prior = Vec::from_iter(prior);
    let mut weighing = Weighing::straight(softmax::fit(examples, free, [&prior; 2], job)?);
    let parts = Vec::from_iter(examples.iter().map(|example| weighing.parts(&example.features)));
    let cases: f32 = examples.iter().map(|example| example.weight()).sum();
    for (part, curve) in weighing.curves.iter_mut().enumerate() {
        let of_takers = examples.iter().zip(&parts).map(|(example, parts)| simd::dot(&example.wanted, &parts[part]));
        curve.bend = of_takers.sum::<f32>() / cases;
    }
    let by_runs = |(example, parts): (&&Example, &[Vec<f32>; 2])| {
        let run = |(row, user): (usize, usize)| weighing.curves[row / 2].runs(parts[row / 2][user])[row % 2];
        let values = Matrix::from_shape_fn((4, example.offsets.len()), run);
        let features = FeatureMatrix { values, over_largest: vec![0.0; 4] };
        Example { features, wanted: example.wanted.clone(), offsets: example.offsets.clone() }
    };
    let (examples, straight) =
        (Vec::from_iter(examples.iter().zip(&parts).map(by_runs)), [[1.0, 0.0, 0.0, 0.0, 0.0]; 4]);
    let slopes = softmax::fit(&Vec::from_iter(&examples), &[Freedom::of(1); 4], [&straight; 2], job)?;
    for (curve, slopes) in weighing.curves.iter_mut().zip(slopes.chunks(2)) {
        curve.slopes = [0, 1].map(|side| slopes[side][0].max(LEAST_SLOPE));
    }
    Ok(weighing)
}

/// The users to draw from. The busy ones lead every audience, so the chance of being drawn follows the appetite.
struct Crowd {
    /// Each user's share of the draws, added to those of the users before.
    reached: Vec<f64>,
}

impl Crowd {
    fn new(profiles: &Profiles) -> Self {
        let appetites = || (0..profiles.len()).map(|user| f64::from(profiles.appetite(user)));
        let (total, present) = (appetites().sum::<f64>(), appetites().filter(|&appetite| appetite > 0.0).count());
        let add = |sum: &mut f64, appetite: f64| {
            let even = f64::from(appetite > 0.0) / present as f64;
            *sum += (SAMPLED as f64 * (EVEN_SHARE * even + (1.0 - EVEN_SHARE) * appetite / total)).min(1.0);
            Some(*sum)
        };
        Self { reached: appetites().scan(0.0, add).collect() }
    }

    /// Some users, and how many each stands for.
    fn sample(&self, random: &mut Random) -> Vec<(u32, f32)> {
        let first: f64 = random.random();
        let drawn = |draw: usize| {
            let user = self.reached.partition_point(|&reached| reached <= first + draw as f64);
            let chance = self.reached.get(user)? - user.checked_sub(1).map_or(0.0, |before| self.reached[before]);
            Some((user as u32, chance.recip() as f32))
        };
        (0..SAMPLED).map_while(drawn).collect()
    }
}
