//! Turns held-out events into test cases: queries, each with its relevant answers.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use rand::seq::SliceRandom;

use super::Measure;
use crate::events::activity;
use crate::events::impressions::Impression;
use crate::events::log::{self, CLICK, Event, Log, RATING};
use crate::events::rows::{Events, Rating};
use crate::kernels::{self, Random};

/// For each ranking measure. This many put its standard error below 0.01.
pub const MOST_CASES: usize = 3000;
const LONGEST_HISTORY: usize = 20;
/// With a smaller share of repeats among the held-out events, `reorder_ndcg` would only say what `ndcg` does.
const FEWEST_REPEATS: f64 = 0.01;

pub enum Question {
    Discover {
        user: u32,
    },
    Reorder {
        user: u32,
    },
    Together {
        given: Vec<u32>,
    },
    Audience {
        item: u32,
    },
    Next {
        history: Vec<u32>,
    },
    Similar {
        item: u32,
    },
    /// The order of the items that a user, or an anonymous visit, was shown.
    Page {
        user: Option<u32>,
        items: Vec<u32>,
    },
}

pub struct TestCase {
    /// The user, visit or item that it is about.
    pub cluster: u32,
    pub query: Question,
    /// Sorted.
    pub relevant: Vec<u32>,
}

/// One split of the events into known and held-out ones. Both logs have the same users.
pub struct Round {
    pub known: Log,
    pub held: Log,
    /// The ratings among the known events, and those among the held-out ones with their users.
    pub known_ratings: Events,
    pub held_ratings: Vec<(u32, Rating)>,
    /// The held-out pages, each with its actor.
    pub pages: Vec<(u32, Vec<Impression>)>,
    /// For each item, whether lists may hold it yet.
    pub is_listed: Vec<bool>,
    /// Whether the held-out events all come after the known ones.
    pub is_in_time: bool,
    /// The most cases for each measure.
    pub quota: usize,
    pub seed: u64,
}

pub fn sample<T>(mut all: Vec<T>, count: usize, random: &mut Random) -> Vec<T> {
    all.shuffle(random);
    all.truncate(count);
    all
}

impl Round {
    pub fn cases(&self, measure: Measure) -> Vec<TestCase> {
        let mut random = kernels::random(self.seed, 12);
        let cases = match measure {
            Measure::Ndcg => self
                .discoveries()
                .map(|(user, relevant)| TestCase { cluster: user, query: Question::Discover { user }, relevant })
                .collect(),
            Measure::Reorder => self.next_orders(),
            Measure::Basket => self.half_baskets(&mut random),
            Measure::PageAuc => self.choices(&mut random),
            Measure::Audience => self.audiences(),
            Measure::NextHit if self.known.has_order() => self.next_clicks(&mut random),
            _ => Vec::new(),
        };
        sample(cases, self.quota, &mut random)
    }

    pub fn listed(&self) -> impl Iterator<Item = u32> {
        self.is_listed.iter().zip(0..).filter(|(is_listed, _)| **is_listed).map(|(_, item)| item)
    }

    /// The listed items that have a goal event among these, sorted. As in training, a low rating outweighs a click.
    fn goals(&self, events: &[Event]) -> Vec<u32> {
        let interests = activity::interests(events, &mut HashMap::new()).into_iter();
        let goals = interests.filter(|interest| interest.flags & Event::GOAL != 0).map(|interest| interest.item);
        let mut items: Vec<u32> = goals.filter(|&item| self.is_listed[item as usize]).collect();
        items.sort_unstable();
        items
    }

    /// The users who have events on both sides, each with the items that they had and their held-out events.
    fn returning(&self) -> impl Iterator<Item = (u32, Vec<u32>, &[Event])> {
        let both = self.known.timelines.rows().zip(self.held.timelines.rows()).zip(0..self.known.users as u32);
        let returning = both.filter(|((known, held), _)| !known.is_empty() && !held.is_empty());
        returning.map(|((known, held), user)| (user, log::items(known), held))
    }

    /// Each user's held-out items that are new to them.
    fn discoveries(&self) -> impl Iterator<Item = (u32, Vec<u32>)> {
        let new = self.returning().map(|(user, had, held)| {
            (user, self.goals(held).into_iter().filter(|item| had.binary_search(item).is_err()).collect::<Vec<_>>())
        });
        new.filter(|(_, items)| !items.is_empty())
    }

    fn next_orders(&self) -> Vec<TestCase> {
        let (mut cases, mut repeats, mut all) = (Vec::new(), 0, 0);
        for (user, had, held) in self.returning() {
            if let Some(relevant) = log::visits(held).map(|visit| self.goals(visit)).find(|goals| !goals.is_empty()) {
                repeats += relevant.iter().filter(|item| had.binary_search(item).is_ok()).count();
                all += relevant.len();
                cases.push(TestCase { cluster: user, query: Question::Reorder { user }, relevant });
            }
        }
        if repeats as f64 > FEWEST_REPEATS * all as f64 { cases } else { Vec::new() }
    }

    /// The pages from which some items were taken and some not. Their order is hidden, so that ties gain nothing.
    fn choices(&self, random: &mut Random) -> Vec<TestCase> {
        let case = |(actor, page): &(u32, Vec<Impression>)| {
            let items = sample(page.iter().map(|shown| shown.item).collect(), usize::MAX, random);
            let mut relevant = Vec::from_iter(page.iter().filter(|shown| shown.is_taken()).map(|shown| shown.item));
            relevant.sort_unstable();
            let user = Some(*actor).filter(|&actor| (actor as usize) < self.known.users);
            (1..items.len()).contains(&relevant.len()).then_some(TestCase {
                cluster: *actor,
                query: Question::Page { user, items },
                relevant,
            })
        };
        self.pages.iter().filter_map(case).collect()
    }

    fn audiences(&self) -> Vec<TestCase> {
        let mut takers: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
        for (user, items) in self.discoveries() {
            items.into_iter().for_each(|item| takers.entry(item).or_default().push(user));
        }
        takers
            .into_iter()
            .map(|(item, relevant)| TestCase { cluster: item, query: Question::Audience { item }, relevant })
            .collect()
    }

    /// A run of ratings does not count as a visit.
    fn visits(&self) -> impl Iterator<Item = (u32, &[Event])> {
        let visits = self
            .held
            .timelines
            .rows()
            .zip(0..)
            .flat_map(|(held, actor)| log::visits(held).map(move |visit| (actor, visit)));
        visits.filter(|(_, visit)| visit[0].kind != RATING)
    }

    fn half_baskets(&self, random: &mut Random) -> Vec<TestCase> {
        let baskets = self.visits().map(|(actor, visit)| (actor, self.goals(visit)));
        let halve = |(cluster, mut given): (u32, Vec<u32>)| {
            given.shuffle(random);
            let mut relevant = given.split_off(given.len() / 2);
            relevant.sort_unstable();
            TestCase { cluster, query: Question::Together { given }, relevant }
        };
        baskets.filter(|(_, items)| items.len() > 1).map(halve).collect()
    }

    fn next_clicks(&self, random: &mut Random) -> Vec<TestCase> {
        let is_step = |before: &Event, event: &Event| {
            // A view and then a purchase of one item is no step to another.
            let moves_on = event.kind == CLICK || event.item != before.item;
            moves_on && event.is(Event::GOAL) && !event.is(Event::IN_BASKET) && self.is_listed[event.item as usize]
        };
        let places = self.visits().flat_map(|(actor, visit)| {
            (1..visit.len()).filter(move |&at| is_step(&visit[at - 1], &visit[at])).map(move |at| (actor, visit, at))
        });
        let case = |(cluster, visit, at): (u32, &[Event], usize)| {
            let before = visit[at.saturating_sub(LONGEST_HISTORY)..at].iter().filter(|event| event.is_interest());
            TestCase {
                cluster,
                query: Question::Next { history: before.map(|event| event.item).collect() },
                relevant: vec![visit[at].item],
            }
        };
        sample(places.collect(), self.quota, random).into_iter().map(case).collect()
    }
}
