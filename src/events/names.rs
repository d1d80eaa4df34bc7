//! What the name of a kind says of it, in any casing: `orderRefunded` and `Order Refunded` are one name.
//!
//! A name is cut into known words, and the set of those decides. So `return` is an undoing, and `return_visit` is not.
//! The words cover the events that GA4, Segment, Shopify and Snowplow define.

use serde::{Deserialize, Serialize};

use crate::options::kinds::Role;

/// What someone did, which says what an undoing answers and which events led up to that. Stored, so variants keep
/// their order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    View,
    Like,
    Save,
    Follow,
    Cart,
    Checkout,
    /// The name says nothing.
    Unknown,
    Purchase,
    Rating,
    Rejection,
}

impl Act {
    /// An unknown act may be a purchase, so only the undoing of a purchase reaches it.
    pub fn strength(self) -> u8 {
        match self {
            Self::Like | Self::Save | Self::Follow => Self::Like as u8,
            other => other as u8,
        }
    }
}

/// A set of meanings, as bits.
type Words = u32;

const FILLER: Words = 0;
const VIEW: Words = 1;
const PLAY: Words = 1 << 1;
const CLICK: Words = 1 << 2;
const LIKE: Words = 1 << 3;
const SAVE: Words = 1 << 4;
const FOLLOW: Words = 1 << 5;
const ADD: Words = 1 << 6;
const CART: Words = 1 << 7;
const CHECKOUT: Words = 1 << 8;
const COMPLETE: Words = 1 << 9;
const PURCHASE: Words = 1 << 10;
const REMOVE: Words = 1 << 11;
const CANCEL: Words = 1 << 12;
const RETURN: Words = 1 << 13;
const REFUND: Words = 1 << 14;
const SKIP: Words = 1 << 15;
const HIDE: Words = 1 << 16;
const DISLIKE: Words = 1 << 17;
const LIST: Words = 1 << 18;
const SHOWN: Words = 1 << 19;
const IMPRESSION: Words = 1 << 20;
/// A known word that makes the name mean something else.
const OTHER: Words = 1 << 21;
const UNKNOWN: Words = 1 << 22;

const STEMS: &[(Words, &str)] = &[
    (FILLER, "item product listing sku line article story post page video movie film track song episode book content"),
    (FILLER, "user customer event recommendation result request create issue full partial as from to in on mark"),
    (VIEW, "view detail open read filter submit"),
    (PLAY, "play watch listen stream"),
    (CLICK, "click tap select button"),
    (LIKE, "like love upvote thumbsup thumbup"),
    (SAVE, "save wishlist watchlist playlist favorite favourite bookmark"),
    (FOLLOW, "follow subscribe subscription"),
    (ADD, "add"),
    (CART, "cart basket bag trolley"),
    (CHECKOUT, "checkout payment shipping"),
    (COMPLETE, "complete"),
    (PURCHASE, "purchase order buy bought paid sale sold transaction booking"),
    (REMOVE, "remove delete undo"),
    (REMOVE | LIKE, "unlike unlove"),
    (REMOVE | SAVE, "unsave unwishlist unfavorite unfavourite unbookmark"),
    (REMOVE | FOLLOW, "unfollow unsubscribe"),
    (REMOVE | HIDE, "unhide undislike"),
    (CANCEL, "cancel cancellation void"),
    (RETURN, "return"),
    (REFUND, "refund chargeback"),
    (SKIP, "skip dismiss reject swipeleft"),
    (HIDE, "hide hidden block"),
    (DISLIKE, "dislike downvote thumbsdown thumbdown notinterested"),
    (LIST, "list collection category search promotion promo"),
    (SHOWN, "shown display serve render"),
    (IMPRESSION, "impression"),
    (OTHER, "visit step policy denied fail unlikely review refundable"),
];

/// The endings that a stem may have, longest first.
const ENDINGS: [&str; 8] = ["ping", "ing", "ped", "led", "ted", "ed", "d", "s"];

fn words(name: &str) -> Words {
    let letters: String = name.chars().filter(|letter| letter.is_alphabetic()).collect();
    let (mut rest, mut words, mut follows_stem) = (letters.as_str(), 0, false);
    while let Some(first) = rest.chars().next() {
        let stems = STEMS.iter().flat_map(|&(word, stems)| stems.split(' ').map(move |stem| (word, stem)));
        let stem = stems.filter(|(_, stem)| rest.starts_with(stem)).max_by_key(|(_, stem)| stem.len());
        let ending = ENDINGS.into_iter().find(|ending| follows_stem && rest.starts_with(ending));
        let (word, length) = match (stem, ending) {
            (Some((word, stem)), _) => (word, stem.len()),
            (None, Some(ending)) => (FILLER, ending.len()),
            (None, None) => (UNKNOWN, first.len_utf8()),
        };
        (rest, words, follows_stem) = (&rest[length..], words | word, stem.is_some());
    }
    words
}

/// The role of a kind with this name, which is in lower case. The act is the one that an undoing answers, and
/// otherwise the kind's own.
pub fn meaning(name: &str) -> (Role, Act) {
    let words = words(name);
    let has = |any: Words| words & any != 0;
    let is = |needed: Words, beside: Words| has(needed) && words & !(needed | beside) == 0;
    // A word with only one meaning decides even beside an unknown one, as in `unlike_recipe`.
    let loosely = UNKNOWN | CLICK | COMPLETE;
    let acts = [
        (CART, Act::Cart),
        (SAVE, Act::Save),
        (LIKE, Act::Like),
        (FOLLOW, Act::Follow),
        (CHECKOUT, Act::Checkout),
        (PURCHASE, Act::Purchase),
    ];
    let undone = acts.into_iter().chain([(HIDE | DISLIKE, Act::Rejection)]);
    let undone = undone.filter(|_| has(REMOVE | CANCEL)).find(|&(word, _)| is(word, REMOVE | CANCEL | loosely));
    let own = acts.into_iter().find(|&(word, _)| has(word)).map(|(_, act)| act);
    if let Some((_, act)) = undone {
        return (Role::Undo, act);
    }
    match () {
        () if is(REFUND, PURCHASE | CHECKOUT | RETURN | loosely) || is(RETURN | CANCEL, PURCHASE | COMPLETE) => {
            (Role::Undo, Act::Purchase)
        }
        () if is(REMOVE, CLICK) => (Role::Undo, Act::Cart),
        () if is(DISLIKE, ADD | loosely) || is(HIDE, CLICK) => (Role::Dislike, Act::Rejection),
        () if is(SKIP, PLAY | CLICK) => (Role::Against, Act::Rejection),
        () if is(IMPRESSION, VIEW | LIST | UNKNOWN) || is(SHOWN, LIST) || has(VIEW) && is(LIST, VIEW) => {
            (Role::Shown, Act::View)
        }
        () if has(VIEW | PLAY) || is(CLICK, LIST | IMPRESSION) => (Role::Interest, Act::View),
        () if is(CHECKOUT, COMPLETE) && has(COMPLETE) => (Role::Interest, Act::Purchase),
        () if is(ADD, 0) => (Role::Interest, Act::Cart),
        () => (Role::Interest, own.unwrap_or(Act::Unknown)),
    }
}
