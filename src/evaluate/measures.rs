//! The questions that held-out data answers, and how a system's answers are scored.

use hashbrown::HashSet;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::data::activity::Activity;
use crate::data::events::{Events, NOBODY, Rating};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{self, Ragged};

/// The length of every list that is scored.
pub const TOP: usize = 10;
/// For each ranking measure. This many put its standard error below 0.01.
const MOST_QUERIES: usize = 3000;
const LONGEST_HISTORY: usize = 20;

pub struct Questions<'a> {
    /// Each with its user.
    pub ratings: Vec<(u32, Rating)>,
    /// A user that training knows, and the items new to them that they went on to like or open.
    pub likes: Vec<(u32, Vec<u32>)>,
    /// The clicks before one, and that one.
    pub clicks: Vec<(Vec<u32>, u32)>,
    pub labelled: Vec<u32>,
    labels: &'a Ragged<u32>,
    job: &'a Job,
}

impl<'a> Questions<'a> {
    /// `trained` is what training sees. Only the first `listed` items can be asked for.
    pub fn new(held: &Events, trained: &Activity, labels: &'a Ragged<u32>, limits: &Limits, job: &'a Job) -> Self {
        let is_listed = |item: u32| (item as usize) < limits.listed;
        let liked = held.ratings.pairs().filter(|(_, rating)| rating.value > limits.liked_above);
        let mut wanted: Vec<(u32, u32)> = liked.map(|(user, rating)| (user, rating.item)).collect();
        // As in training, a low rating outweighs a click on the same item.
        let rated: HashSet<(u32, u32)> = held.ratings.pairs().map(|(user, rating)| (user, rating.item)).collect();
        let opened =
            held.sessions.values().iter().filter(|click| click.user != NOBODY).map(|click| (click.user, click.item));
        wanted.extend(opened.filter(|pair| !rated.contains(pair)));
        wanted.sort_unstable();
        wanted.dedup();
        let likes = wanted.chunk_by(|a, b| a.0 == b.0).filter_map(|pairs| {
            let user = pairs[0].0;
            let seen: HashSet<u32> = trained.baskets.row(user as usize).iter().map(|entry| entry.index).collect();
            let items: Vec<u32> =
                pairs.iter().map(|pair| pair.1).filter(|&item| is_listed(item) && !seen.contains(&item)).collect();
            (!seen.is_empty() && !items.is_empty()).then_some((user, items))
        });
        let places = held.sessions.rows().flat_map(|clicks| (1..clicks.len()).map(move |at| (clicks, at)));
        let clicks = sample(places.filter(|(clicks, at)| is_listed(clicks[*at].item)), limits.seed).into_iter().map(
            |(clicks, at)| {
                (
                    clicks[at.saturating_sub(LONGEST_HISTORY)..at].iter().map(|click| click.item).collect(),
                    clicks[at].item,
                )
            },
        );
        let labelled = (0..limits.listed as u32).filter(|&item| !labels.row(item as usize).is_empty());
        Self {
            ratings: held.ratings.pairs().collect(),
            likes: sample(likes, limits.seed),
            clicks: clicks.collect(),
            labelled: sample(labelled, limits.seed),
            labels,
            job,
        }
    }

    /// `predict` takes a user and an item.
    pub fn rmse(&self, predict: impl Fn(u32, u32) -> Result<f64> + Sync) -> Result<f64> {
        let misses =
            self.ask(&self.ratings, |(user, rating)| Ok(predict(*user, rating.item)? - f64::from(rating.value)))?;
        Ok(mean(misses.iter().map(|miss| miss * miss)).sqrt())
    }

    /// Each user's list, in the order of `likes`.
    pub fn recommendations(&self, recommend: impl Fn(u32) -> Result<Vec<u32>> + Sync) -> Result<Vec<Vec<u32>>> {
        self.ask(&self.likes, |(user, _)| recommend(*user))
    }

    pub fn ndcg(&self, lists: &[Vec<u32>]) -> f64 {
        mean(self.likes.iter().zip(lists).map(|((_, wanted), list)| ndcg(list, wanted)))
    }

    /// Each history's list, in the order of `clicks`.
    pub fn continuations(&self, next: impl Fn(&[u32]) -> Result<Vec<u32>> + Sync) -> Result<Vec<Vec<u32>>> {
        self.ask(&self.clicks, |(history, _)| next(history))
    }

    pub fn next_hit(&self, lists: &[Vec<u32>]) -> f64 {
        mean(self.clicks.iter().zip(lists).map(|((_, wanted), list)| f64::from(list.contains(wanted))))
    }

    /// How far each item's `neighbours` share its labels.
    pub fn similar(&self, neighbours: impl Fn(u32) -> Result<Vec<u32>> + Sync) -> Result<f64> {
        let labels = |item: u32| self.labels.row(item as usize);
        let agreement = |&item: &u32| {
            Ok(neighbours(item)?.iter().fold(0.0, |sum, &other| sum + jaccard(labels(item), labels(other))))
        };
        Ok(mean(self.ask(&self.labelled, agreement)?.into_iter()) / TOP as f64)
    }

    /// Collected in order, so that sums come out the same on any number of threads.
    fn ask<Q: Sync, A: Send>(&self, questions: &[Q], answer: impl Fn(&Q) -> Result<A> + Sync) -> Result<Vec<A>> {
        questions.par_iter().map(|question| self.job.check().and_then(|()| answer(question))).collect()
    }
}

pub struct Limits {
    pub listed: usize,
    pub liked_above: f32,
    pub seed: u64,
}

/// The share of the `listed` items that are in at least one list.
pub fn coverage(lists: &[Vec<u32>], listed: usize) -> f64 {
    lists.iter().flatten().collect::<HashSet<_>>().len() as f64 / listed as f64
}

fn sample<T>(all: impl Iterator<Item = T>, seed: u64) -> Vec<T> {
    let mut all: Vec<T> = all.collect();
    all.shuffle(&mut kernels::random(seed, 12));
    all.truncate(MOST_QUERIES);
    all
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}

/// `wanted` is in order.
fn ndcg(list: &[u32], wanted: &[u32]) -> f64 {
    let gain = |place: usize| (place as f64 + 2.0).log2().recip();
    let found =
        list.iter().enumerate().filter(|(_, item)| wanted.binary_search(item).is_ok()).map(|(place, _)| gain(place));
    found.fold(0.0, |sum, gain| sum + gain) / (0..wanted.len().min(TOP)).map(gain).sum::<f64>()
}

/// Of two sets, each in order.
fn jaccard(a: &[u32], b: &[u32]) -> f64 {
    let shared = a.iter().filter(|label| b.binary_search(label).is_ok()).count();
    shared as f64 / (a.len() + b.len() - shared) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measures_of_small_lists_worked_out_in_full() {
        assert_eq!(ndcg(&[4, 2, 9], &[2, 4]), 1.0);
        assert_eq!(ndcg(&[7, 8, 2], &[2]), 0.5);
        assert_eq!(ndcg(&[], &[2]), 0.0);
        assert_eq!(ndcg(&(0..10).collect::<Vec<_>>(), &(0..50).collect::<Vec<_>>()), 1.0);
        assert_eq!((jaccard(&[1, 2, 3], &[2, 3, 4]), jaccard(&[1], &[])), (0.5, 0.0));
        assert_eq!(coverage(&[vec![1, 2], vec![2, 3]], 12), 0.25);
    }
}
