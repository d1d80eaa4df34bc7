//! The option `repeats`: what becomes of the items that someone has had.

use crate::events::log::{self, Event, Stance};

/// Kinds are names in the options, and numbers in a request.
pub type Repeats = crate::options::lists::Repeats<u16>;

/// Whether an event keeps its item from being offered to its user.
pub fn hides(repeats: &Repeats, event: &Event) -> bool {
    match repeats {
        _ if event.stance == Stance::Dislike => true,
        Repeats::Hidden => true,
        Repeats::OfKinds(spared) => !spared.contains(&event.kind),
        Repeats::Allowed | Repeats::Only => false,
    }
}

/// The items that a history keeps out of a list, in order.
pub fn hidden(repeats: &Repeats, history: &[Event]) -> Vec<u32> {
    log::items(history.iter().filter(|event| hides(repeats, event)))
}

/// The only items that the list may hold, in order; `None` for any.
pub fn only(repeats: &Repeats, history: &[Event]) -> Option<Vec<u32>> {
    (*repeats == Repeats::Only).then(|| log::items(history.iter().filter(|event| event.stance.is_held())))
}
