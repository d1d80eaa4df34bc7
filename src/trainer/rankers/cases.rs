//! The queries that a fold can ask, each with the items that should have been offered.

use hashbrown::HashSet;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::events::impressions::History;
use crate::events::log::{self, CLICK, Event, Log};
use crate::kernels::{self, mix, shuffle_steadily};
use crate::limits;
use crate::ranking::request::Request;
use crate::ranking::rules::repeats::Repeats;
use crate::signals::Context;
use crate::signals::feature::{REPEATS, Task};
use crate::signals::inventory::Inventory;

const MOST_WANTED: usize = 40;

const LARGEST_BASKET: usize = 200;

pub struct Case {
    /// Whose it is. One person's cases are alike, so they are all trained on or all validated on.
    pub actor: u32,
    /// Seeds all that is drawn by chance for it.
    pub seed: u64,
    pub history: History,
    /// Each once, and none of them hidden.
    pub wanted: Vec<u32>,
}

impl Case {
    /// As a list would be asked.
    pub fn request(&self, task: Task, context: Context) -> Request {
        let repeats = if task.is_in(REPEATS) { Repeats::Allowed } else { Repeats::Hidden };
        Request::for_history(task, &self.history, &repeats, context)
    }
}

/// One fold's view of the log.
pub struct Questions<'a> {
    visible: &'a Log,
    inventory: &'a Inventory,
    seed: u64,
    /// The timelines that have events to foretell, each with a mark for those.
    actors: Vec<(u32, &'a [Event], &'a [bool])>,
}

impl<'a> Questions<'a> {
    pub fn new(log: &'a Log, mut targets: &'a [bool], visible: &'a Log, inventory: &'a Inventory, seed: u64) -> Self {
        let marked = log.timelines.rows().zip(0..).filter_map(|(timeline, actor)| {
            let marks = targets.split_off(..timeline.len())?;
            marks.contains(&true).then_some((actor, timeline, marks))
        });
        let mut actors: Vec<_> = marked.collect();
        shuffle_steadily(&mut actors, seed, |actor| actor.0.into());
        Self { visible, inventory, seed, actors }
    }

    /// At most `quota` of them, in a random order.
    pub fn cases(&self, task: Task, quota: usize) -> Vec<Case> {
        let actors = self.actors.iter().copied();
        let mut cases: Vec<Case> = match task {
            Task::Recommend { repeats } => {
                actors.filter_map(|actor| self.later_items(actor, repeats)).take(quota).collect()
            }
            Task::Next { repeats } => self.next_steps(repeats, quota),
            Task::Together => actors.flat_map(|actor| self.baskets(actor)).take(2 * quota).collect(),
            Task::Trending => self.crowd(quota),
            _ => Vec::new(),
        };
        cases.sort_by_key(|case| case.seed);
        cases.truncate(quota);
        cases
    }

    /// The goals of the users who have a history: each item with its user, and whether it is new to them.
    pub fn takings(&self) -> impl Iterator<Item = (u32, u32, bool)> {
        self.actors.iter().filter(|actor| self.is_known_user(actor.0)).flat_map(|&(user, timeline, marks)| {
            let had = log::items(self.visible.timelines.row(user as usize));
            self.goals(timeline, marks).into_iter().map(move |item| (item, user, had.binary_search(&item).is_err()))
        })
    }

    fn is_known_user(&self, actor: u32) -> bool {
        let history = self.visible.timelines.row(actor as usize);
        (actor as usize) < self.visible.users && history.iter().any(|event| event.stance.is_held())
    }

    /// For one of an actor's cases.
    fn seed(&self, actor: u32, place: usize) -> u64 {
        mix(self.seed ^ mix(u64::from(actor) << 32 | place as u64))
    }

    fn is_wanted(&self, event: &Event, is_target: bool) -> bool {
        is_target && event.is(Event::GOAL) && self.inventory.status(event.item).is_listed()
    }

    fn goals(&self, events: &[Event], marks: &[bool]) -> Vec<u32> {
        let wanted = events.iter().zip(marks).filter(|&(event, &is_target)| self.is_wanted(event, is_target));
        log::items(wanted.map(|(event, _)| event))
    }

    /// What a user goes on to take up for the first time or, with repeats, all of their next visit.
    fn later_items(&self, (actor, timeline, marks): (u32, &[Event], &[bool]), repeats: bool) -> Option<Case> {
        let history = self.is_known_user(actor).then(|| self.visible.timelines.row(actor as usize))?;
        let mut wanted = if repeats {
            with_marks(timeline, marks)
                .map(|(visit, marks)| self.goals(visit, marks))
                .find(|goals| !goals.is_empty())?
        } else {
            let had = log::items(history);
            self.goals(timeline, marks).into_iter().filter(|item| had.binary_search(item).is_err()).collect()
        };
        let seed = self.seed(actor, 0);
        shuffle_steadily(&mut wanted, seed, |&item| item.into());
        wanted.truncate(MOST_WANTED);
        (!wanted.is_empty()).then(|| Case { actor, seed, history: history.to_vec().into(), wanted })
    }

    /// Each step of a visit, given those before it. Where every visit is one step, the timeline stands in for one.
    fn next_steps(&self, repeats: bool, quota: usize) -> Vec<Case> {
        let mut places = Vec::new();
        for &(actor, timeline, marks) in &self.actors {
            let first = places.len();
            let mut runs: Vec<_> =
                with_marks(timeline, marks).filter(|(visit, _)| log::steps(visit).nth(1).is_some()).collect();
            runs.extend(runs.is_empty().then_some((timeline, marks)));
            for (run, marks) in runs {
                let starts =
                    (1..run.len()).filter(|&at| !run[at].is(Event::IN_BASKET) && self.is_wanted(&run[at], marks[at]));
                let numbered = starts.zip(places.len() - first..);
                places.extend(numbered.map(|(at, number)| (self.seed(actor, number), actor, &run[..at], run[at])));
            }
        }
        places.sort_unstable_by_key(|place| place.0);
        let case = |(seed, actor, before, next): (u64, u32, &[Event], Event)| {
            let mut before: Vec<Event> =
                before.iter().rev().filter(|event| event.is_interest()).take(limits::HISTORY_ITEMS).copied().collect();
            before.reverse();
            // A view, a cart and a purchase of one item are one place in the argument.
            before.dedup_by(|later, earlier| {
                later.item == earlier.item && later.kind != earlier.kind && later.kind > CLICK
            });
            let items: Vec<u32> = before.iter().map(|event| event.item).collect();
            let counts = !items.is_empty() && (repeats || !items.contains(&next.item));
            counts.then(|| Case {
                actor,
                seed,
                history: log::clicks(&items, self.now(), false).into(),
                wanted: vec![next.item],
            })
        };
        places.into_iter().filter_map(case).take(quota).collect()
    }

    /// A part of each visit's goals, given the others.
    fn baskets(&self, (actor, timeline, marks): (u32, &[Event], &[bool])) -> Vec<Case> {
        let case = |(number, (visit, marks))| {
            let seed = self.seed(actor, number);
            let random = &mut kernels::random(seed, 1);
            let mut wanted = Some(self.goals(visit, marks)).filter(|goals| goals.len() > 1)?;
            wanted.shuffle(random);
            let given = wanted.split_off(wanted.len() - random.random_range(1..wanted.len()).min(LARGEST_BASKET));
            wanted.truncate(MOST_WANTED);
            Some(Case { actor, seed, history: log::clicks(&given, self.now(), true).into(), wanted })
        };
        with_marks(timeline, marks).enumerate().filter_map(case).collect()
    }

    /// What anyone turns to, a handful of visits' items at a time.
    fn crowd(&self, quota: usize) -> Vec<Case> {
        const HANDFUL: usize = 10;
        let visits = self
            .actors
            .iter()
            .flat_map(|&(actor, timeline, marks)| with_marks(timeline, marks).map(move |visit| (actor, visit)));
        let goals = visits
            .flat_map(|(actor, (visit, marks))| self.goals(visit, marks).into_iter().map(move |item| (actor, item)));
        let mut goals: Vec<(u32, u32)> = goals.collect();
        // Each person counts once for an item.
        goals.sort_unstable();
        goals.dedup();
        shuffle_steadily(&mut goals, self.seed, |&(actor, item)| u64::from(actor) << 32 | u64::from(item));
        let case = |(number, goals): (usize, &[(u32, u32)])| {
            let mut met = HashSet::new();
            let wanted = goals.iter().map(|goal| goal.1).filter(|&item| met.insert(item)).collect();
            Case { actor: goals[0].0, seed: self.seed(u32::MAX, number), history: History::default(), wanted }
        };
        goals.chunks(HANDFUL).take(quota).enumerate().map(case).collect()
    }

    fn now(&self) -> f32 {
        self.visible.pace.map_or(0.0, |pace| pace.now)
    }
}

/// Each visit, with its share of the timeline's marks.
fn with_marks<'a>(timeline: &'a [Event], mut marks: &'a [bool]) -> impl Iterator<Item = (&'a [Event], &'a [bool])> {
    log::visits(timeline).filter_map(move |visit| Some((visit, marks.split_off(..visit.len())?)))
}
