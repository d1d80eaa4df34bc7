//! Ratings, clicks and events as one model: a timeline for each user, and for each visit that has no user.

use hashbrown::HashMap;

use super::impressions::Impression;
use crate::kernels::Ragged;

/// The weight of a click or a like.
pub const LIKED: f32 = 1.0;
/// That of a lukewarm rating.
pub const LUKEWARM: f32 = 0.5;

/// The kinds of the ratings and the sessions inputs. Those of the events input follow.
pub const RATING: u16 = 0;
pub const CLICK: u16 = 1;

/// Where more of the events than this come in baskets, there is no order to learn from or to measure.
const MOST_IN_BASKETS: f32 = 0.9;

/// What an event says of its item, once undoing has been allowed for. Of two, the later variant prevails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stance {
    /// Only that the user has had it.
    #[default]
    Seen,
    /// It was skipped or returned, and may come back.
    Against,
    Interest,
    /// A middling rating. It shows what someone comes across, if not what they like.
    Lukewarm,
    /// It is never to be listed again.
    Dislike,
}

impl Stance {
    /// Whether the item counts as one of the user's.
    pub fn is_held(self) -> bool {
        matches!(self, Self::Interest | Self::Lukewarm)
    }

    pub fn is_rejection(self) -> bool {
        matches!(self, Self::Against | Self::Dislike)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    pub item: u32,
    /// On the model's clock; zero if it has none.
    pub time: f32,
    /// Zero unless the item is held.
    pub weight: f32,
    pub kind: u16,
    pub stance: Stance,
    pub flags: u8,
}

impl Event {
    /// Lists should lead to such events.
    pub const GOAL: u8 = 1;
    pub const STARTS_VISIT: u8 = 2;
    /// It came with the event before it, in no order.
    pub const IN_BASKET: u8 = 4;
    /// Its amount is a small part of its kind's usual one, as a few seconds of a song are.
    pub const BRIEF: u8 = 8;
    /// The timeline's first event that holds this item.
    pub const FIRST: u8 = 16;
    /// The visit has had a goal event with this item already.
    pub const AGAIN_IN_VISIT: u8 = 32;
    /// What came around it does not fit its kind's role, as with an undoing that has nothing to undo.
    pub const UNFITTING: u8 = 64;
    /// Its row is past "now", so its time is only borrowed.
    pub const AHEAD: u8 = 128;

    pub fn click(item: u32, time: f32) -> Self {
        Self { item, time, weight: LIKED, kind: CLICK, stance: Stance::Interest, flags: Self::GOAL }
    }

    #[inline]
    pub fn is(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// Whether it shows interest in the item.
    #[inline]
    pub fn is_interest(&self) -> bool {
        self.stance == Stance::Interest
    }

    /// Gives it a stance that does not hold the item.
    pub(super) fn demote(&mut self, stance: Stance) {
        (self.stance, self.weight, self.flags) = (stance, 0.0, self.flags & !Self::GOAL);
    }
}

/// What the items in the argument of a list stand for: one visit, whose items come in turn or all in one basket.
pub fn clicks(items: &[u32], time: f32, as_basket: bool) -> Vec<Event> {
    let mut clicks: Vec<Event> = items.iter().map(|&item| Event::click(item, time)).collect();
    if as_basket {
        clicks.sort_unstable_by_key(|click| click.item);
        clicks.dedup();
        clicks.iter_mut().skip(1).for_each(|click| click.flags |= Event::IN_BASKET);
    }
    clicks
}

/// The items of some events, in order and each once.
pub fn items<'a>(events: impl IntoIterator<Item = &'a Event>) -> Vec<u32> {
    let mut items: Vec<u32> = events.into_iter().map(|event| event.item).collect();
    items.sort_unstable();
    items.dedup();
    items
}

pub fn visits(timeline: &[Event]) -> impl DoubleEndedIterator<Item = &[Event]> + Clone {
    timeline.chunk_by(|_, next| !next.is(Event::STARTS_VISIT))
}

/// Each step is a lone event or a basket.
pub fn steps(timeline: &[Event]) -> impl DoubleEndedIterator<Item = &[Event]> + Clone {
    timeline.chunk_by(|_, next| next.is(Event::IN_BASKET))
}

#[derive(Clone, Default)]
pub struct Log {
    /// Oldest first. The users' come first, and then those of anonymous visits.
    pub timelines: Ragged<Event>,
    /// A row for each timeline, or none at all.
    pub impressions: Ragged<Impression>,
    pub users: usize,
    pub items: usize,
    /// `None` if the log has no clock.
    pub pace: Option<Pace>,
    /// Whether the order of ratings is learned from, as it is where there are no other events.
    pub streams_ratings: bool,
}

#[derive(Clone, Copy)]
pub struct Pace {
    pub now: f32,
    /// How soon what is popular changes.
    pub half_life: f32,
}

impl Pace {
    /// `now` in steps that are too short to matter, so that what follows from it can be kept across small updates.
    pub fn tick(self) -> f32 {
        let step = self.half_life / 256.0;
        (self.now / step).round() * step
    }
}

impl Log {
    /// The log with no impressions, and just the events that `keep` accepts. It gets each one's place in `timelines.values()`.
    pub fn filtered(&self, keep: impl Fn(usize, &Event) -> bool) -> Self {
        let (mut place, mut timelines) = (0, Ragged::default());
        for timeline in self.timelines.rows() {
            let (mut starts_visit, mut starts_step) = (false, false);
            timelines.push(timeline.iter().zip(place..).filter_map(|(event, place)| {
                // A visit or a basket that loses its first event starts with the next.
                starts_visit |= event.is(Event::STARTS_VISIT);
                starts_step |= !event.is(Event::IN_BASKET);
                keep(place, event).then(|| {
                    let gained = if std::mem::take(&mut starts_visit) { Event::STARTS_VISIT } else { 0 };
                    let lost = if std::mem::take(&mut starts_step) { Event::IN_BASKET } else { 0 };
                    Event { flags: (event.flags | gained) & !lost, ..*event }
                })
            }));
            place += timeline.len();
        }
        Self { timelines, impressions: Ragged::default(), ..*self }
    }

    /// The log as it stood at that time.
    pub fn until<'a>(&'a self, now: f32) -> Self {
        let earlier = |row: &'a [Impression]| {
            row.iter().take_while(move |shown| shown.time <= now).map(move |shown| shown.as_of(now))
        };
        Self {
            pace: self.pace.map(|pace| Pace { now, ..pace }),
            impressions: self.impressions.rows().map(earlier).collect(),
            ..self.filtered(|_, event| event.time <= now)
        }
    }

    /// The items that it names, as often as it does.
    pub fn named_items(&self) -> impl Iterator<Item = u32> {
        self.events().iter().map(|event| event.item).chain(self.impressions.values().iter().map(|shown| shown.item))
    }

    /// Numbers the items that some logs name from 0, in the same order. Gives the number that each had.
    pub fn renumber(logs: &mut [Self]) -> Vec<u32> {
        let mut places: HashMap<u32, u32> = logs.iter().flat_map(Self::named_items).map(|item| (item, 0)).collect();
        let mut items = Vec::from_iter(places.keys().copied());
        items.sort_unstable();
        places.extend(items.iter().copied().zip(0..));
        for log in logs {
            log.timelines.filter_map(|event| Some(Event { item: places[&event.item], ..event }));
            log.impressions.filter_map(|shown| Some(Impression { item: places[&shown.item], ..shown }));
            log.items = items.len();
        }
        items
    }

    /// The log of just these actors, who are in order.
    pub fn of_actors(&self, actors: &[usize]) -> Self {
        Self {
            timelines: actors.iter().map(|&actor| self.timelines.row(actor).iter().copied()).collect(),
            impressions: actors.iter().map(|&actor| self.impressions.row(actor).iter().copied()).collect(),
            users: actors.partition_point(|&actor| actor < self.users),
            ..*self
        }
    }

    /// Of the events that follow another in a visit, the share that are in one basket with it.
    pub fn basket_share(&self) -> f32 {
        let count = |test: fn(&&Event) -> bool| self.events().iter().filter(test).count() as f32;
        count(|event| event.is(Event::IN_BASKET)) / count(|event| !event.is(Event::STARTS_VISIT)).max(1.0)
    }

    /// In a log of baskets, the few events that seem to follow another are lines of an order that was saved slowly.
    pub fn has_order(&self) -> bool {
        self.basket_share() <= MOST_IN_BASKETS
    }

    pub fn events(&self) -> &[Event] {
        self.timelines.values()
    }
}
