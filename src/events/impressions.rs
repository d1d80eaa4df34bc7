//! What the site showed: pages of impressions, and which of them were taken.

use hashbrown::HashMap;

use super::conventions::Conventions;
use super::dialect;
use super::log::{CLICK, Event};
use super::records::{Record, Records};
use super::rows::sort_by_time;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Impression {
    pub item: u32,
    /// On the model's clock.
    pub time: f32,
    /// The time of the goal event that it led to; infinite if there was none.
    pub taken_at: f32,
    /// Its place on its page, from 0.
    pub position: u32,
}

impl Impression {
    pub fn is_taken(&self) -> bool {
        self.taken_at.is_finite()
    }

    /// What was known of it at a time.
    pub fn as_of(self, time: f32) -> Self {
        Self { taken_at: if self.taken_at <= time { self.taken_at } else { f32::INFINITY }, ..self }
    }
}

pub fn pages(impressions: &[Impression]) -> impl DoubleEndedIterator<Item = &[Impression]> + Clone {
    impressions.chunk_by(|_, next| next.position > 0)
}

/// What one person has done, and what they have been shown. Both are oldest first.
#[derive(Clone, Default)]
pub struct History {
    pub events: Vec<Event>,
    pub impressions: Vec<Impression>,
}

impl From<Vec<Event>> for History {
    fn from(events: Vec<Event>) -> Self {
        Self { events, impressions: Vec::new() }
    }
}

impl Conventions {
    /// A goal event of the `timeline` takes the latest impression of its item. A time past "now" counts as none,
    /// unless these are a user's `own`.
    pub(super) fn impressions(&self, records: &Records, timeline: &[Event], are_own: bool) -> Vec<Impression> {
        if !self.kinds.has_shown() {
            return Vec::new();
        }
        let mut rows = records.rows[records.rows.partition_point(|row| row.kind <= CLICK)..].to_vec();
        sort_by_time(&mut rows, |row| row.at);
        let (mut all, mut latest) = (Vec::<Impression>::with_capacity(rows.len()), HashMap::new());
        let mut goals = timeline.iter().filter(|event| event.is(Event::GOAL)).peekable();
        let mut take_until = |time: f32, all: &mut [Impression], latest: &HashMap<u32, usize>| {
            while let Some(goal) = goals.next_if(|goal| goal.time < time) {
                latest.get(&goal.item).into_iter().for_each(|&at| all[at].taken_at = all[at].taken_at.min(goal.time));
            }
        };
        let (mut time, mut before) = (if self.clock.is_some() { -1.0 } else { 0.0 }, None);
        for row in &rows {
            if !self.kinds.is_shown(row.kind) {
                // Without times, only what is done in between parts two pages.
                before = before.filter(|_| !row.at.is_nan());
                continue;
            }
            if let Some(clock) = self.clock {
                let is_believed = !clock.credible(row.at).is_nan() || are_own && clock.is_ahead(row.at);
                time = if is_believed { clock.time(row.at) } else { time };
                take_until(time.min(clock.now()), &mut all, &latest);
            }
            let filled = all.last().filter(|_| before.is_some_and(|before| are_one_page(before, row)));
            let position = filled.map_or(0, |last| last.position as usize + 1);
            let is_again = latest.insert(row.item, all.len()).is_some_and(|at| at + position >= all.len());
            let position = if is_again { 0 } else { position as u32 };
            all.push(Impression { item: row.item, time, taken_at: f32::INFINITY, position });
            before = Some(row);
        }
        take_until(f32::INFINITY, &mut all, &latest);
        all
    }
}

/// The clock may tick while the rows of a page are stored.
fn are_one_page(a: &Record, b: &Record) -> bool {
    a.session == b.session && (a.at.to_bits() == b.at.to_bits() || b.at - a.at <= dialect::unit_of(a.at).unwrap_or(0.0))
}
