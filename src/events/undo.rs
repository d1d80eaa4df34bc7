//! What undoings, skips and dislikes do to the other events with their item.

use hashbrown::HashMap;

use super::log::{Event, Stance};
use super::names::Act;
use crate::options::kinds::Role;

/// The events that an undoing may answer.
#[derive(Clone, Copy)]
pub enum Target {
    Any,
    Act(Act),
    Kind(u16),
}

/// What one row says, apart from all others.
#[derive(Clone, Copy)]
pub struct Deed {
    pub role: Role,
    pub act: Act,
    pub target: Target,
    pub amount: f32,
    pub weight: f32,
    pub flags: u8,
}

impl Deed {
    pub fn new(role: Role, act: Act) -> Self {
        Self { role, act, target: Target::Any, amount: f32::NAN, weight: 0.0, flags: 0 }
    }
}

/// `deeds` go with the timeline's events, and `are_at_once` says whether two places have the same time.
pub fn resolve(timeline: &mut [Event], deeds: &[Deed], are_at_once: impl Fn(usize, usize) -> bool) {
    let negative = timeline.iter().zip(deeds).filter(|(_, deed)| deed.role.is_negative());
    let mut by_item: HashMap<u32, Vec<usize>> = negative.map(|(event, _)| (event.item, Vec::new())).collect();
    if by_item.is_empty() {
        return;
    }
    for (at, event) in timeline.iter().enumerate() {
        by_item.get_mut(&event.item).into_iter().for_each(|places| places.push(at));
    }
    for mut places in by_item.into_values() {
        // With dates alone, a refund has the time of its purchase.
        let moments = places.chunk_by_mut(|&a, &b| are_at_once(a, b));
        moments.for_each(|moment| moment.sort_by_key(|&at| deeds[at].role.is_negative()));
        let mut dealings = Dealings { timeline, deeds, standing: Vec::new() };
        places.iter().for_each(|&at| dealings.take(at));
        dealings.finish(&places);
    }
}

/// One person's events with one item.
struct Dealings<'a> {
    timeline: &'a mut [Event],
    deeds: &'a [Deed],
    /// The places of the interests and dislikes that nothing has taken back so far, oldest first.
    standing: Vec<usize>,
}

impl Dealings<'_> {
    /// An undoing looks no further back than this many events.
    const REACH: usize = 1000;

    fn take(&mut self, at: usize) {
        match self.deeds[at].role {
            Role::Undo => self.undo(at),
            Role::Against => {
                // A skip ends the play that it follows.
                let is_cut_short = |last: &mut usize| *last + 1 == at && self.deeds[*last].act == Act::View;
                let is_skip = self.deeds[at].act == Act::Rejection && !self.timeline[at].is(Event::STARTS_VISIT);
                if let Some(play) = self.standing.pop_if(|last| is_skip && is_cut_short(last)) {
                    self.timeline[play].demote(Stance::Seen);
                }
            }
            Role::Interest | Role::Dislike => self.standing.push(at),
            Role::Shown | Role::Seen => {}
        }
    }

    /// Takes back the event that this one answers, and the weaker ones around it back to one that is not weaker.
    /// Returning less than half of an amount takes back nothing.
    fn undo(&mut self, at: usize) {
        let (deeds, undoing) = (self.deeds, self.deeds[at]);
        let answers = |&(_, &other): &(usize, &usize)| match undoing.target {
            Target::Any => deeds[other].role == Role::Interest,
            Target::Act(act) => deeds[other].act == act,
            Target::Kind(kind) => self.timeline[other].kind == kind,
        };
        let Some((place, &answered)) = self.standing.iter().enumerate().rev().take(Self::REACH).find(answers) else {
            self.timeline[at].flags |= Event::UNFITTING;
            // A log may lack the event itself, such as a purchase in the store, and still hold what led to it.
            if let Target::Act(act @ (Act::Cart | Act::Checkout | Act::Purchase)) = undoing.target {
                self.take_back(None, |other| deeds[other].act.strength() < act.strength());
            }
            return self.settle(at);
        };
        if 2.0 * undoing.amount.abs() < deeds[answered].amount {
            return self.timeline[at].demote(Stance::Seen);
        }
        let is_dislike = deeds[answered].role == Role::Dislike;
        let is_weaker = |other: usize| !is_dislike && deeds[other].act.strength() < deeds[answered].act.strength();
        self.take_back(Some(place), is_weaker);
        self.settle(at);
    }

    /// Takes back what stands at `place`, and the weaker events from the last one before it that is not weaker.
    fn take_back(&mut self, place: Option<usize>, is_weaker: impl Fn(usize) -> bool) {
        let (answered, before) = (place.map(|place| self.standing[place]), place.unwrap_or(self.standing.len()));
        let first = self.standing[..before].iter().rposition(|&other| !is_weaker(other)).map_or(0, |firm| firm + 1);
        for undone in self.standing.extract_if(first.., |&mut other| Some(other) == answered || is_weaker(other)) {
            self.timeline[undone].demote(Stance::Seen);
        }
    }

    /// An undoing counts against its item only if it leaves nothing standing.
    fn settle(&mut self, at: usize) {
        let is_against = self.standing.is_empty() && self.deeds[at].act != Act::Rejection;
        self.timeline[at].demote(if is_against { Stance::Against } else { Stance::Seen });
    }

    /// A dislike cancels all interest in the item, unless something more than a look comes after it.
    fn finish(self, places: &[usize]) {
        let (deeds, is_dislike) = (self.deeds, |at: usize| self.deeds[at].role == Role::Dislike);
        let is_firm = |at: usize| !matches!(deeds[at].act, Act::View | Act::Unknown);
        let is_disliked = self.standing.iter().rfind(|&&at| is_firm(at)).is_some_and(|&at| is_dislike(at));
        for &at in self.standing.iter().filter(|&&at| is_dislike(at) != is_disliked) {
            self.timeline[at].demote(Stance::Seen);
        }
        let last_interest = places.iter().rposition(|&at| deeds[at].role == Role::Interest).unwrap_or(0);
        for &at in places[..last_interest].iter().filter(|&&at| matches!(deeds[at].role, Role::Against | Role::Dislike))
        {
            self.timeline[at].flags |= Event::UNFITTING;
        }
    }
}
