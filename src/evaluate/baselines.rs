//! The plain methods that a model must beat to be worth its training.

use hashbrown::HashSet;
use rand::seq::IndexedRandom;

use super::measures::TOP;
use super::split::Holdout;
use super::test_cases::{Question, Round};
use crate::error::Result;
use crate::events::activity::Activity;
use crate::events::log::{self, Event, Log};
use crate::events::rows::Events;
use crate::job::Job;
use crate::kernels::{self, Entry, Ragged, Sparse, Tally, sparse};
use crate::rating::biases::{Biases, RatingMatrix, Shrinkage};

/// A habit halves over this share of the log's span.
const HABIT_HALF_LIFE: f32 = 1.0 / 3.0;
/// Of the visits that hold an item, this many are counted.
const MOST_VISITS: usize = 500;

/// The mean rating, and each user's and item's shrunk distance from it.
pub struct Averages {
    pub mean: f64,
    biases: Biases,
    scale: (f32, f32),
}

impl Averages {
    /// The shrinkage is chosen on a further tenth, as the model's is, so that the comparison is fair.
    pub fn new(events: &Events, items: usize, seed: u64, job: &Job) -> Result<Self> {
        let scale = events.scale().unwrap_or_default();
        let fit = |table: &RatingMatrix, shrinkage| Self {
            mean: table.mean().into(),
            biases: Biases::fit(table, table.mean(), &vec![0.0; items], shrinkage),
            scale,
        };
        let Holdout { kept, held } = Holdout::new(events, seed);
        let kept = RatingMatrix::new(kept.rating_rows(), items);
        let judge = |shrinkage: Shrinkage| {
            let tried = job.check().map(|()| fit(&kept, shrinkage))?;
            let errors =
                held.ratings.pairs().map(|(user, rating)| tried.predict(user, rating.item) - f64::from(rating.value));
            Ok((errors.map(|error| error * error).sum(), shrinkage))
        };
        let judged: Vec<(f64, Shrinkage)> = Shrinkage::choices().map(judge).collect::<Result<_>>()?;
        let best = judged.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(Shrinkage::USUAL, |best| best.1);
        Ok(fit(&RatingMatrix::new(events.rating_rows(), items), best))
    }

    pub fn predict(&self, user: u32, item: u32) -> f64 {
        let above = self.biases.users[user as usize] + self.biases.items[item as usize];
        (self.mean + f64::from(above)).clamp(self.scale.0.into(), self.scale.1.into())
    }
}

/// The listed items and the users, by their number of goal events.
pub struct MostPopular<'a> {
    known: &'a Log,
    items: Vec<u32>,
    users: Vec<u32>,
}

impl<'a> MostPopular<'a> {
    /// Each person counts once for an item.
    pub fn ever(round: &'a Round, activity: &Activity) -> Self {
        let users = activity.histories.rows().map(|history| history.len() as f32);
        Self::new(round, &Vec::from_iter(activity.counts.iter().map(|counts| counts.liked)), &Vec::from_iter(users))
    }

    /// Each visit counts, and decays with the log's half-life.
    pub fn lately(round: &'a Round) -> Option<Self> {
        let (known, pace) = (&round.known, round.known.pace?);
        let (mut items, mut users) = (vec![0.0; known.items], vec![0.0; known.timelines.len()]);
        for (actor, event) in known.timelines.pairs().filter(|(_, event)| counts_for_visit(event)) {
            let share = ((event.time - pace.now) / pace.half_life).exp2();
            items[event.item as usize] += share;
            users[actor as usize] += share;
        }
        Some(Self::new(round, &items, &users))
    }

    fn new(round: &'a Round, by_item: &[f32], by_user: &[f32]) -> Self {
        let items = round.listed().map(|item| Entry::new(item, by_item[item as usize]));
        let users = (0..round.known.users).map(|user| Entry::new(user as u32, by_user[user]));
        Self { known: &round.known, items: best_first(items.collect()), users: best_first(users.collect()) }
    }

    /// The top of the list, after any items that are to go `first`.
    pub fn answer(&self, query: &Question, first: Vec<u32>) -> Vec<u32> {
        let mut seen: HashSet<u32> = match query {
            Question::Discover { user } => {
                self.known.timelines.row(*user as usize).iter().map(|event| event.item).collect()
            }
            Question::Together { given: items } | Question::Next { history: items } => items.iter().copied().collect(),
            Question::Reorder { .. } | Question::Similar { .. } | Question::Page { .. } => HashSet::new(),
            Question::Audience { item } => {
                let lacks =
                    |user: &u32| self.known.timelines.row(*user as usize).iter().all(|event| event.item != *item);
                return self.users.iter().copied().filter(lacks).take(TOP).collect();
            }
        };
        first.into_iter().chain(self.items.iter().copied()).filter(|&item| seen.insert(item)).take(TOP).collect()
    }
}

fn counts_for_visit(event: &Event) -> bool {
    event.is(Event::GOAL) && !event.is(Event::AGAIN_IN_VISIT)
}

fn best_first(mut entries: Vec<Entry>) -> Vec<u32> {
    entries.sort_unstable_by(Entry::largest_first);
    entries.iter().map(|entry| entry.index).collect()
}

fn listed_best_first(round: &Round, mut tally: Tally) -> Vec<u32> {
    best_first(tally.take().into_iter().filter(|entry| round.is_listed[entry.at()]).collect())
}

/// A user's own items, by the visits that had them; later visits count for more.
pub fn habits(round: &Round, query: &Question) -> Vec<u32> {
    let mut tally = Tally::new(round.known.items);
    if let Question::Reorder { user } = query {
        for event in round.known.timelines.row(*user as usize).iter().filter(|event| counts_for_visit(event)) {
            tally.add_row(1.0, &[Entry::new(event.item, (event.time / HABIT_HALF_LIFE).exp2())]);
        }
    }
    listed_best_first(round, tally)
}

/// Counts the visits that an item shares with those of a basket.
pub struct BoughtTogether {
    visits: Sparse,
    holders: Sparse,
}

impl BoughtTogether {
    pub fn new(known: &Log) -> Self {
        let goals = |visit: &[Event]| {
            visit
                .iter()
                .filter(|event| counts_for_visit(event))
                .map(|event| Entry::new(event.item, 1.0))
                .collect::<Vec<_>>()
        };
        let mut visits: Vec<&[Event]> =
            known.timelines.rows().flat_map(log::visits).filter(|visit| visit.len() > 1).collect();
        visits.sort_by(|a, b| b[0].time.total_cmp(&a[0].time));
        let visits: Sparse = visits.into_iter().map(goals).collect();
        Self { holders: visits.transpose(known.items), visits }
    }

    pub fn with(&self, round: &Round, query: &Question) -> Vec<u32> {
        let (mut shared, mut tally) = (Tally::new(self.visits.len()), Tally::new(round.known.items));
        if let Question::Together { given } = query {
            for holders in given.iter().map(|&item| self.holders.row(item as usize)) {
                shared.add_row(1.0, &holders[..holders.len().min(MOST_VISITS)]);
            }
        }
        shared.take().into_iter().for_each(|visit| tally.add_row(visit.value, self.visits.row(visit.at())));
        listed_best_first(round, tally)
    }
}

/// For each item, the listed items that were opened right after it, most often first.
pub struct ClickCounts(Sparse);

impl ClickCounts {
    pub fn new(round: &Round, activity: &Activity) -> Self {
        let steps = || activity.streams.rows().flat_map(|stream| stream.windows(2)).map(|step| (step[0], step[1]));
        let followers =
            Ragged::group(activity.counts.len(), || steps().filter(|step| round.is_listed[step.1 as usize]));
        let mut counts: Sparse = followers.rows().map(sparse::counts).collect();
        let liked = |entry: &Entry| activity.counts[entry.at()].liked;
        counts
            .rows_mut()
            .for_each(|row| row.sort_by(|a, b| b.value.total_cmp(&a.value).then(liked(b).total_cmp(&liked(a)))));
        Self(counts)
    }

    pub fn after(&self, query: &Question) -> Vec<u32> {
        let Question::Next { history } = query else { return Vec::new() };
        let followers = history.last().into_iter().flat_map(|&last| self.0.row(last as usize));
        followers.map(|entry| entry.index).take(TOP + history.len()).collect()
    }
}

/// Each item's takes over its impressions, both decayed with the log's half-life and drawn toward the usual rate.
pub fn click_rates(known: &Log) -> Vec<f32> {
    let (mut counts, all) = (vec![[0.0; 2]; known.items], known.impressions.values());
    for shown in all {
        let share = known.pace.map_or(1.0, |pace| ((shown.time - pace.now) / pace.half_life).exp2());
        let [takes, impressions] = &mut counts[shown.item as usize];
        (*takes, *impressions) = (*takes + share * f32::from(shown.is_taken()), *impressions + share);
    }
    let usual = (all.iter().filter(|shown| shown.is_taken()).count() + 1) as f32 / (all.len() + 1) as f32;
    counts.iter().map(|[takes, impressions]| (takes + 1.0) / (impressions + usual.recip())).collect()
}

/// A page's items by their scores. Ties keep their order.
pub fn in_order(items: &[u32], mut score: impl FnMut(u32) -> Result<f32>) -> Result<Vec<u32>> {
    let mut scored: Vec<Entry> = items.iter().map(|&item| Ok(Entry::new(item, score(item)?))).collect::<Result<_>>()?;
    scored.sort_by(|a, b| b.value.total_cmp(&a.value));
    Ok(scored.iter().map(|entry| entry.index).collect())
}

/// Others of the `listed` items, at random.
pub fn chance(query: &Question, listed: &[u32], seed: u64) -> Vec<u32> {
    let &Question::Similar { item } = query else { return Vec::new() };
    let drawn = listed.sample(&mut kernels::random(seed, item.into()), TOP + 1);
    drawn.copied().filter(|&other| other != item).take(TOP).collect()
}
