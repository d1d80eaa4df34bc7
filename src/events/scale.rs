//! What a rating means: whether it is one at all, and whether it is a like or a dislike.

use serde::{Deserialize, Serialize};

use super::log::Stance;
use crate::kernels::{Entry, Sparse};

/// On a scale that starts at zero or above, a like is a rating above this share of the top.
const LIKED_SHARE: f64 = 0.6;
/// A dislike lies within this share of the way from the bottom of the scale to a like.
const DISLIKED_SHARE: f32 = 0.667;
/// The share of the ratings at each end that may be mistakes.
const TAIL: f64 = 0.01;
/// A scale's top is no more than this many times its median. Counts have a far longer tail.
const LONGEST_TAIL: f32 = 10.0;
/// Zero may mean "not rated" once one rating in this many is zero.
const UNRATED_ONE_IN: usize = 10;

/// A training sets it, and updates keep to it, so a rating is taken out just as it was put in.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub liked_above: f32,
    disliked_to: f32,
    /// The lowest and the highest usual rating.
    ends: [f32; 2],
    /// A rating outside these is wild, and counts as the nearer end.
    bounds: [f32; 2],
    zero_is_unrated: bool,
    are_counts: bool,
}

impl Default for Scale {
    fn default() -> Self {
        Self {
            liked_above: 0.0,
            disliked_to: f32::MIN,
            ends: [0.0; 2],
            bounds: [f32::MIN, f32::MAX],
            zero_is_unrated: false,
            are_counts: false,
        }
    }
}

impl Scale {
    /// `given` is the option `liked_above`. Where all ratings are equal, each is a like.
    pub fn new(ratings: &[Entry], given: Option<f32>) -> Self {
        let mut values = Vec::from_iter(ratings.iter().map(|rating| rating.value));
        if values.is_empty() {
            return Self { liked_above: given.unwrap_or(0.0), ..Self::default() };
        }
        values.sort_unstable_by(f32::total_cmp);
        let zero_is_unrated = zero_is_unrated(within(&values, bounds(&values)));
        values.retain(|&value| value != 0.0 || !zero_is_unrated);
        let bounds = bounds(&values);
        let usual = within(&values, bounds);
        let (lowest, highest, are_counts) = (usual[0], usual[usual.len() - 1], given.is_none() && are_counts(usual));
        let liked_above = given.unwrap_or(match () {
            () if are_counts && lowest == 0.0 => 0.0,
            () if are_counts || lowest == highest => lowest - lowest.abs().max(1.0),
            () if lowest < 0.0 => lowest.midpoint(highest),
            () => (LIKED_SHARE * f64::from(highest)) as f32,
        });
        let bottom = lowest.min(0.0);
        let disliked_to = if are_counts { f32::MIN } else { bottom + DISLIKED_SHARE * (liked_above - bottom) };
        // One value alone says nothing of how far the scale goes.
        let bounds = if values[0] == values[values.len() - 1] { Self::default().bounds } else { bounds };
        Self { liked_above, disliked_to, ends: [lowest, highest], bounds, zero_is_unrated, are_counts }
    }

    /// The same scale, on which every rating that is no like is lukewarm.
    pub fn without_dislikes(self) -> Self {
        Self { disliked_to: f32::MIN, ..self }
    }

    /// The rating that a value stands for; `None` for "not rated".
    pub fn read(&self, value: f32) -> Option<f32> {
        let is_wild = !(self.bounds[0]..=self.bounds[1]).contains(&value);
        (value != 0.0 || !self.zero_is_unrated)
            .then(|| if is_wild { value.max(self.ends[0]).min(self.ends[1]) } else { value })
    }

    pub fn read_entry(&self, rating: Entry) -> Option<Entry> {
        self.read(rating.value).map(|value| Entry::new(rating.index, value))
    }

    pub fn read_all(&self, mut ratings: Sparse) -> Sparse {
        ratings.filter_map(|rating| self.read_entry(rating));
        ratings
    }

    pub fn stance(&self, value: f32) -> Stance {
        match () {
            () if value > self.liked_above => Stance::Interest,
            () if value > self.disliked_to => Stance::Lukewarm,
            () => Stance::Dislike,
        }
    }

    /// What is odd about these ratings.
    pub fn warnings(&self, ratings: &[Entry]) -> Vec<String> {
        let ([lowest, highest], values) = (self.ends, || ratings.iter().map(|rating| rating.value));
        let unrated = values().filter(|&value| self.read(value).is_none()).count();
        let wild = Vec::from_iter(values().filter(|&value| self.read(value).is_some_and(|read| read != value)));
        let of_zeros = (unrated > 0).then(|| {
            format!(
                "{unrated} ratings are 0, far more than are near it, so they are taken for \"not rated\" and left out"
            )
        });
        let of_size = match wild.iter().max_by(|a, b| a.abs().total_cmp(&b.abs())) {
            _ if self.are_counts => Some(format!(
                "the ratings look like counts: most are small, and they reach {}. Each is taken as a like. Counts belong \
                 in recsys_events, as the amount; or set \"liked_above\"",
                values().fold(highest, f32::max)
            )),
            Some(wildest) => Some(format!(
                "the ratings run from {lowest} to {highest}, and {} lie far outside that, such as {wildest}. Those count \
                 as the end of the scale. Correct them; if they are counts, they belong in recsys_events, as the amount",
                wild.len()
            )),
            None => None,
        };
        of_zeros.into_iter().chain(of_size).collect()
    }

    pub fn is_sound(&self) -> bool {
        self.ends.iter().all(|end| f64::from(end.abs()) <= 2.0 * crate::limits::RATING)
    }
}

fn within(sorted: &[f32], [floor, ceiling]: [f32; 2]) -> &[f32] {
    &sorted[sorted.partition_point(|&value| value < floor)..sorted.partition_point(|&value| value <= ceiling)]
}

/// Past these, a few values lie further from the rest than the rest is wide.
fn bounds(sorted: &[f32]) -> [f32; 2] {
    // Of three values or fewer, none can be told to be the odd one.
    let tail = ((sorted.len() as f64 * TAIL) as usize).max(usize::from(sorted.len() > 3));
    let (low, high) = (sorted[tail], sorted[sorted.len() - 1 - tail]);
    let reach = (high - low).max(high.abs()).max(low.abs());
    // Ratings of 1 and -1, with few of the second, are a scale too.
    if reach == 0.0 { Scale::default().bounds } else { [(low - reach).min(-high), high + reach] }
}

/// People give the bottom of a scale about as often as the steps just above it. A scale of 0 and 1, or of counts, has
/// no such steps.
fn zero_is_unrated(sorted: &[f32]) -> bool {
    let (zeros, positive) = sorted.split_at(sorted.partition_point(|&value| value <= 0.0));
    let near_zero = positive.partition_point(|&value| value <= sorted[sorted.len() - 1] / 3.0);
    sorted[0] == 0.0
        && zeros.len() * UNRATED_ONE_IN >= sorted.len()
        && zeros.len() > 2 * near_zero
        && positive.chunk_by(|a, b| a == b).nth(2).is_some()
        && !are_counts(sorted)
}

fn are_counts(sorted: &[f32]) -> bool {
    let positive = &sorted[sorted.partition_point(|&value| value <= 0.0)..];
    sorted[0] >= 0.0 && positive.last().is_some_and(|&top| top > LONGEST_TAIL * positive[positive.len() / 2])
}
