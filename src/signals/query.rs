//! What a list is asked for: a history or a text, and the windows through which features look at it.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::Context;
use super::words::Matches;
use crate::data::attributes::{Attribute, Attributes};
use crate::error::Result;
use crate::events::activity::{self, Interest};
use crate::events::impressions::Impression;
use crate::events::log::{self, Event, LUKEWARM, Stance};
use crate::kernels::Entry;

/// Features look no further back than this many events.
const LATEST_EVENTS: usize = 5000;
const LATEST_IMPRESSIONS: usize = 1000;
/// Of a longer history, only this many of the latest items are asked about.
const LONGEST_HISTORY: usize = 1000;
/// The same for texts and vectors, whose rows are long and whose sum soon settles.
const LONGEST_PROFILE: usize = 200;
const RECENT_STEPS: usize = 10;
const RECENT_DECAY: f32 = 0.6;
/// A fading taste halves this many times from one end of the history to the other.
const HALVINGS: f32 = 3.0;

/// The part of a query that a feature asks about. Stored, so variants keep their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Window {
    #[default]
    None,
    /// The last item, or the last basket.
    Last,
    Previous,
    /// The last few, each worth less than the one after it.
    Recent,
    All,
    /// All, each worth less the longer ago it was and more the more often.
    Fading,
    /// Those that were rated neither well nor badly.
    Lukewarm,
    /// What others opened right after the last.
    Sequels,
    Text,
}

#[derive(Default)]
pub struct Query {
    /// Oldest first.
    pub events: Vec<Event>,
    /// Latest first.
    pub interests: Vec<Interest>,
    /// Oldest first.
    pub impressions: Vec<Impression>,
    pub text: Text,
    pub person: Person,
}

/// Who asks. A signal that knows something of users looks it up by this.
#[derive(Default)]
pub struct Person {
    /// `None` for someone whom the model has not met.
    pub number: Option<u32>,
    /// How many their history holds.
    pub items: usize,
    /// Their attributes as the tables have them now, in row 0, if those were read.
    pub current: Option<Attributes>,
    /// Those that the call gives, which stand above any others of their names.
    pub stated: Vec<(String, Attribute)>,
}

#[derive(Default)]
pub struct Text {
    pub vector: Vec<f32>,
    /// The TF-IDF row of what it was taken to mean, and the same by the words' own numbers.
    pub terms: Vec<Entry>,
    pub words: Vec<Entry>,
    pub matches: Matches,
    /// Its direction among the embeddings, if one was given.
    pub embedding: Vec<f32>,
}

impl Query {
    pub fn new(events: &[Event], context: Context) -> Self {
        let known = |event: &&Event| (event.item as usize) < context.inventory.len();
        let events: Vec<Event> =
            events[events.len().saturating_sub(LATEST_EVENTS)..].iter().filter(known).copied().collect();
        Self { interests: activity::interests(&events, &mut HashMap::new()), events, ..Self::default() }
    }

    pub fn with_impressions(self, all: &[Impression], context: Context) -> Self {
        let known = |shown: &&Impression| (shown.item as usize) < context.inventory.len();
        Self {
            impressions: all[all.len().saturating_sub(LATEST_IMPRESSIONS)..].iter().filter(known).copied().collect(),
            ..self
        }
    }

    /// Whether it says anything of what the user likes.
    pub fn has_preferences(&self) -> bool {
        self.interests.iter().any(|interest| interest.stance.is_held())
    }

    /// The items in a window, each with its weight.
    pub fn window(&self, window: Window, context: Context) -> Result<Vec<Entry>> {
        self.weighed(window, LONGEST_HISTORY, |weight| weight, context)
    }

    /// The same for sums of texts or vectors. Weights are squared, since a weak event says less about someone's
    /// taste than about what they come across.
    pub fn profile(&self, window: Window, context: Context) -> Result<Vec<Entry>> {
        self.weighed(window, LONGEST_PROFILE, |weight| weight * weight, context)
    }

    fn weighed(&self, window: Window, most: usize, worth: fn(f32) -> f32, context: Context) -> Result<Vec<Entry>> {
        let held: Vec<&Interest> =
            self.interests.iter().filter(|interest| interest.stance.is_held()).take(most).collect();
        let steps = |first: usize, count: usize| {
            let steps = held.chunk_by(|a, b| a.age == b.age).skip(first).take(count).zip(0..);
            let decayed = |(step, age): (&[&Interest], i32)| {
                step.iter()
                    .map(|each| Entry::new(each.item, worth(each.weight) * RECENT_DECAY.powi(age)))
                    .collect::<Vec<_>>()
            };
            steps.flat_map(decayed).collect()
        };
        Ok(match window {
            Window::None | Window::Text => Vec::new(),
            Window::Last => steps(0, 1),
            Window::Previous => steps(1, 1),
            Window::Recent => steps(0, RECENT_STEPS),
            Window::All => held.iter().map(|each| Entry::new(each.item, worth(each.weight))).collect(),
            Window::Fading => {
                let faded = self.faded();
                let strength = |each: &Interest| faded.get(&each.item).map_or(0.0, |sum| (1.0 + sum).log2());
                held.iter().map(|each| Entry::new(each.item, worth(each.weight) * strength(each))).collect()
            }
            Window::Lukewarm => {
                let lukewarm = held.iter().filter(|interest| interest.stance == Stance::Lukewarm);
                lukewarm.map(|interest| Entry::new(interest.item, LUKEWARM)).collect()
            }
            Window::Sequels => match held[..] {
                [last, other, ..] if last.age == other.age => Vec::new(),
                [last, ..] => context.signals.transitions.sequels(last.item, context)?,
                [] => Vec::new(),
            },
        })
    }

    /// For each item, its events counted with a half-life that suits the length of this history: in time if the
    /// events have times, and otherwise in steps.
    fn faded(&self) -> HashMap<u32, f32> {
        let (mut sums, steps) = (HashMap::with_capacity(self.interests.len()), log::steps(&self.events));
        let (first, last) =
            self.events.iter().fold((f32::MAX, f32::MIN), |all, one| (all.0.min(one.time), all.1.max(one.time)));
        let count = steps.clone().count() as f32;
        for (step, age) in steps.rev().zip(0..) {
            let age = if last > first { (last - step[0].time) / (last - first) } else { age as f32 / count };
            let share = (-HALVINGS * age).exp2();
            for event in step.iter().filter(|event| event.stance.is_held() && !event.is(Event::AGAIN_IN_VISIT)) {
                *sums.entry(event.item).or_insert(0.0) += share;
            }
        }
        sums
    }
}
