//! Fits the weights of the audience, on the users' cases read the other way round: for each item, who took it up.

use std::collections::BTreeMap;

use rand::RngExt;
use rayon::prelude::*;

use super::FoldView;
use super::cases::Case;
use super::learner::FEWEST_ANSWERS;
use super::softmax::{self, Example, Freedom};
use crate::error::Result;
use crate::events::log::{self, Log};
use crate::job::Job;
use crate::kernels::{self, picked, shuffle_steadily};
use crate::ranking::audience::{self, Audience, HEADER, PER_TERM, Profiles, WeightSet};
use crate::signals::feature::Feature;

/// Users who stand for all that did not take an item up.
const SAMPLED: usize = 120;
const MOST_WANTED: usize = 10;

pub struct AudienceLearner {
    audience: Audience,
    /// Without repeats, and with them.
    examples: [Vec<Example>; 2],
}

impl AudienceLearner {
    pub fn new(audience: Audience) -> Self {
        Self { audience, examples: Default::default() }
    }

    pub fn examples(&self, repeats: bool) -> usize {
        self.examples[usize::from(repeats)].len()
    }

    /// Takes in at most `quota` items of a fold's cases for `recommend`.
    pub fn take(&mut self, cases: &[Case], repeats: bool, quota: usize, fold: FoldView) -> Result<()> {
        let FoldView { visible, seed, job, .. } = fold;
        let mut takers: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
        cases
            .iter()
            .for_each(|case| case.wanted.iter().for_each(|&item| takers.entry(item).or_default().push(case.actor)));
        let mut takers: Vec<(u32, Vec<u32>)> = takers.into_iter().collect();
        shuffle_steadily(&mut takers, seed, |taken| taken.0.into());
        takers.truncate(quota);
        takers.iter_mut().for_each(|(_, users)| users.truncate(MOST_WANTED));

        if takers.is_empty() {
            return Ok(());
        }
        let (sampled, stand_for) = sample_users(visible, seed);
        let mut users: Vec<u32> = takers.iter().flat_map(|(_, users)| users).chain(&sampled).copied().collect();
        users.sort_unstable();
        users.dedup();
        let mut profiles = Profiles::default();
        users.iter().try_for_each(|&user| profiles.push(visible.timelines.row(user as usize), fold.context()?))?;
        let had: Vec<Vec<u32>> = sampled.iter().map(|&user| log::items(visible.timelines.row(user as usize))).collect();

        self.audience.affinity = self.audience.affinity.fresh();
        let example = |(item, wanted): &(u32, Vec<u32>)| {
            job.check()?;
            let is_other =
                |at: &usize| !wanted.contains(&sampled[*at]) && (repeats || had[*at].binary_search(item).is_err());
            let others = (0..sampled.len()).filter(is_other).map(|at| (sampled[at], stand_for[at].ln()));
            let candidates = wanted.iter().map(|&user| (user, 0.0)).chain(others);
            let (places, offsets): (Vec<u32>, _) =
                candidates.map(|(user, offset)| (users.partition_point(|&other| other < user) as u32, offset)).unzip();
            let wanted = vec![(wanted.len() as f32).sqrt().recip(); wanted.len()];
            Ok(Example {
                features: self.audience.features(*item, &places, &profiles, fold.context()?)?,
                wanted,
                offsets,
            })
        };
        let examples: Vec<Example> = takers.par_iter().map(example).collect::<Result<_>>()?;
        self.examples[usize::from(repeats)].extend(examples);
        Ok(())
    }

    /// Drops the terms whose features `keeps` refuses.
    pub fn retain(&mut self, keeps: impl Fn(&Feature) -> bool) {
        let Audience { affinity, weights } = &mut self.audience;
        let terms = (0..).zip(&affinity.terms).filter(|(_, term)| keeps(&term.feature));
        let rows =
            Vec::from_iter((0..HEADER).chain(terms.flat_map(|(at, _)| (HEADER + PER_TERM * at..).take(PER_TERM))));
        affinity.terms.retain(|term| keeps(&term.feature));
        weights.iter_mut().for_each(|weights| *weights = picked(weights, &rows));
        self.examples.iter_mut().flatten().for_each(|example| example.features = example.features.of_terms(&rows));
    }

    /// Also gives the number of right answers that were learned from.
    pub fn finish(mut self, job: &Job) -> Result<(Audience, usize)> {
        let answers = self.examples.each_ref().map(|all| all.iter().map(|example| example.wanted.len()).sum::<usize>());
        if answers[0] < FEWEST_ANSWERS {
            return Ok((self.audience, 0));
        }
        let (terms, weights) = (&self.audience.affinity.terms, &mut self.audience.weights);
        let has_content = terms.iter().any(|term| term.feature.is_content);
        let free = |is_cold: bool| -> Vec<Freedom> {
            let by_term = terms
                .iter()
                .flat_map(|term| [usize::from(!is_cold || !has_content || term.feature.is_content); PER_TERM]);
            [1; HEADER].into_iter().chain(by_term).map(Freedom::of).collect()
        };
        let [new, all] = self.examples.each_ref().map(Vec::from_iter);
        let [warm, cold, repeats] = [WeightSet::Warm, WeightSet::Cold, WeightSet::Repeats].map(|case| case as usize);
        for (case, is_cold) in [(warm, false), (cold, true)] {
            weights[case] = softmax::fit(&new, &free(is_cold), [&weights[case]; 2], job)?;
        }
        weights[repeats] = weights[warm].clone();
        if answers[1] >= FEWEST_ANSWERS {
            weights[repeats][audience::HAD][0] = 0.0;
            weights[repeats] = softmax::fit(&all, &free(false), [&weights[repeats]; 2], job)?;
        }
        Ok((self.audience, answers[0]))
    }
}

/// Some users, and how many each stands for. The busy ones lead every audience, so the chance of being drawn follows
/// the number of events.
fn sample_users(log: &Log, seed: u64) -> (Vec<u32>, Vec<f32>) {
    let sizes = || log.timelines.rows().take(log.users).map(|timeline| timeline.len() as f64);
    let scale = SAMPLED as f64 / sizes().sum::<f64>();
    let drawn = (0..).zip(sizes()).filter_map(|(user, size)| {
        let chance = (scale * size).min(1.0);
        kernels::random(seed, u64::from(user)).random_bool(chance).then(|| (user, chance.recip() as f32))
    });
    drawn.unzip()
}
