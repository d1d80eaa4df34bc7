//! How well events foretell their user's later goals: the cosine of co-occurrence between the event's item and the
//! item of such a goal, less that with any item.

use rand::RngExt;

use super::log::{Event, Log};
use crate::kernels::{self, Ragged};

/// Events of each kind whose sequels are looked at.
const SAMPLE: usize = 2000;

#[derive(Clone, Copy, Default)]
pub struct Moments {
    pub count: f32,
    pub sum: f32,
    squares: f32,
}

impl Moments {
    fn add(&mut self, value: f32) {
        *self = Self { count: self.count + 1.0, sum: self.sum + value, squares: self.squares + value * value };
    }

    pub fn mean(self) -> f32 {
        self.sum / self.count
    }

    pub fn standard_error(self) -> f32 {
        ((self.squares / self.count - self.mean().powi(2)).max(0.0) / self.count).sqrt()
    }
}

/// For each kind, that of a sample of its usual events, and of its brief ones.
pub fn measure(log: &Log, kinds: usize, seed: u64) -> Vec<[Moments; 2]> {
    const LOOK_AHEAD: usize = 50;
    /// Holders of one item that are looked up among the other's.
    const LOOKUPS: usize = 200;
    let firsts = || log.timelines.pairs().filter(|(_, event)| event.is(Event::FIRST));
    let holders = Ragged::group(log.items, || firsts().map(|(actor, event)| (event.item, actor)));
    let cosine = |own: u32, items: [u32; 2]| {
        let mut rows = items.map(|item| holders.row(item as usize));
        rows.sort_by_key(|row| row.len());
        let every = rows[0].len().div_ceil(LOOKUPS).max(1);
        let shared =
            rows[0].iter().step_by(every).filter(|&actor| *actor != own && rows[1].binary_search(actor).is_ok());
        (shared.count() * every) as f32 / (rows[0].len() as f32 * rows[1].len() as f32).sqrt().max(1.0)
    };
    let (mut sizes, mut tallies) = (vec![[0; 2]; kinds], vec![[Moments::default(); 2]; kinds]);
    let (mut random, brevity) = (kernels::random(seed, 12), |event: &Event| usize::from(event.is(Event::BRIEF)));
    log.events().iter().for_each(|event| sizes[usize::from(event.kind)][brevity(event)] += 1);
    for (timeline, actor) in log.timelines.rows().zip(0..) {
        for (at, event) in timeline.iter().enumerate().filter(|(_, event)| event.is_interest()) {
            if random.random_range(0..sizes[usize::from(event.kind)][brevity(event)]) >= SAMPLE {
                continue;
            }
            let later = timeline[at + 1..].iter().take(LOOK_AHEAD).skip_while(|later| later.is(Event::IN_BASKET));
            let goals: Vec<&Event> = later.filter(|later| later.is(Event::GOAL) && later.item != event.item).collect();
            if !goals.is_empty() {
                let [own, any] = [
                    goals[random.random_range(0..goals.len())],
                    &log.events()[random.random_range(0..log.events().len())],
                ];
                let by_chance = if any.item == event.item { 0.0 } else { cosine(actor, [event.item, any.item]) };
                tallies[usize::from(event.kind)][brevity(event)].add(cosine(actor, [event.item, own.item]) - by_chance);
            }
        }
    }
    tallies
}
