//! Who was put in which arm of one experiment, and when.

use crate::error::{Result, invalid};
use crate::events::dialect;

/// The seconds to which a log may have cut its times.
const GRAINS: [f64; 2] = [86_400.0, 1.0];

#[derive(Clone, Copy)]
pub struct Exposure {
    /// A place in `Exposures::arms`.
    pub arm: usize,
    /// In the log's unit. NaN if no row so far has had a time.
    pub at: f64,
}

#[derive(Default)]
pub struct Exposures {
    pub arms: Vec<String>,
    /// Each user's first, by their number.
    first: Vec<Option<Exposure>>,
}

impl Exposures {
    /// The arm's place, which is a new one if the arm is.
    pub fn arm(&mut self, name: &str) -> usize {
        self.arms.iter().position(|known| known == name).unwrap_or_else(|| {
            self.arms.push(name.into());
            self.arms.len() - 1
        })
    }

    /// Of a user's rows, the earliest counts; of equally early ones, the first that was added.
    pub fn add(&mut self, user: u32, exposure: Exposure) {
        self.first.resize(self.first.len().max(user as usize + 1), None);
        let first = self.first[user as usize].get_or_insert(exposure);
        if exposure.at < first.at {
            *first = exposure;
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.first[..])
    }

    /// Each with its user's number.
    pub fn iter(&self) -> impl Iterator<Item = (usize, Exposure)> {
        self.first.iter().enumerate().filter_map(|(user, first)| Some((user, (*first)?)))
    }

    /// The users in each arm.
    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.arms.len()];
        self.iter().for_each(|(_, exposure)| sizes[exposure.arm] += 1);
        sizes
    }

    /// Each exposure with the time from which a goal counts. `goals` has their times, in the log's `unit`.
    pub fn among(&self, goals: &[f64], unit: Option<f64>) -> Result<Vec<(usize, Exposure)>> {
        let ours = || self.iter().map(|(_, exposure)| exposure.at).filter(|at| !at.is_nan());
        let theirs = || goals.iter().copied().filter(|at| !at.is_nan());
        let (our_times, their_times) = (sort_of_times(ours()), sort_of_times(theirs()));
        if our_times != their_times && !goals.is_empty() {
            return Err(invalid!(
                "the exposures have {our_times} and the goals have {their_times}, so what came after an exposure \
                 cannot be told; give both their times alike, in the column \"at\""
            ));
        }
        let start = ours().reduce(f64::min).unwrap_or(f64::NEG_INFINITY);
        // Where orders have only dates, one of the exposure's own day may well have come after it.
        let mut grains = unit.into_iter().flat_map(|unit| GRAINS.map(|seconds| seconds * unit));
        let grain = grains.find(|grain| start.is_finite() && theirs().all(|at| at % grain == 0.0));
        let placed = |at: f64| grain.map_or(at, |grain| at - at % grain);
        Ok(self.iter().map(|(user, own)| (user, Exposure { at: placed(own.at.max(start)), ..own })).collect())
    }
}

fn sort_of_times(times: impl Iterator<Item = f64>) -> &'static str {
    match times.map(|at| dialect::unit_of(at).is_some()).max() {
        None => "no times",
        Some(false) => "times that are neither dates nor Unix time",
        Some(true) => "dates or Unix time",
    }
}
