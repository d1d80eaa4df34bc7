//! One actor's rows of the three inputs of events, in the form that a model stores. An actor is a user, or a visit
//! that has none.
//!
//! The bytes start with a flag, a count of shared sessions, and for each its key and its id. Then each record is
//! its item with two flags, and the fields that differ from the record before. A tag byte says which those are and how
//! they are stored; it is left out where it repeats.

use hashbrown::HashMap;

use super::log::{CLICK, RATING};
use super::rows::{last_of_each, sort_by_time};
use crate::ids::Id;
use crate::kernels::Entry;
use crate::sections::{Put, Take};

const KEY_BYTES: usize = 6;

/// The bits below an item.
const OTHER_SESSION: u64 = 1;
const OTHER_TAG: u64 = 2;
const ITEM_AT: u8 = 2;

/// The bits of a tag. The amount and the time have two each, which say how they are stored.
const OTHER_KIND: u8 = 1;
const ANONYMOUS: u8 = 2;
const AMOUNT_AT: u8 = 2;
const TIME_AT: u8 = 4;
const SAME: u8 = 0;
const WHOLE_STEP: u8 = 1;
const IN_FULL: u8 = 2;

/// A hash of a session's id, whose lowest bit says which input has it. Zero stands for none.
pub type SessionKey = u64;

/// `input` is 0 for the sessions, and 1 for the events.
pub fn session_key(input: usize, id: Id) -> SessionKey {
    (id.key().stable_hash() >> (64 - 8 * KEY_BYTES)).max(2) & !1 | input as u64
}

pub fn input_of(session: SessionKey) -> usize {
    (session & 1) as usize
}

#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub item: u32,
    /// A rating's value. NaN where the row has none, as is `at`.
    pub amount: f32,
    pub at: f64,
    pub session: SessionKey,
    /// `RATING`, `CLICK`, or one of the model's kinds.
    pub kind: u16,
    /// Whether the row names no user.
    pub is_anonymous: bool,
}

impl Record {
    const START: Self = Self { item: 0, amount: f32::NAN, at: f64::NAN, session: 0, kind: CLICK, is_anonymous: false };

    /// The same for two records just if they say the same.
    pub fn identity(&self) -> (u32, u16, u64, u32, u64) {
        (self.item, self.kind, self.at.to_bits(), self.amount.to_bits(), self.session)
    }
}

#[derive(Clone, Default)]
pub struct Records {
    /// The ratings, the clicks, and then the events.
    pub rows: Vec<Record>,
    /// A user's sessions that have anonymous rows, each with its id, by which those rows can be read again.
    pub shared: Vec<(SessionKey, Vec<u8>)>,
    /// Whether they were read by name, and so may hold rows that lie past the inputs' marks.
    pub past_watermark: bool,
}

impl Records {
    /// Takes in later rows. They need `arrange` afterwards.
    pub fn append(&mut self, later: Self) {
        self.rows.extend(later.rows);
        self.shared.extend(later.shared);
    }

    /// Puts rows that are in table order into the stored one, which equal rows always come to.
    pub fn arrange(&mut self) {
        self.rows.sort_by_key(|row| row.kind.min(CLICK + 1));
        let first_click = self.rows.partition_point(|row| row.kind == RATING);
        let first_event = self.rows.partition_point(|row| row.kind <= CLICK);
        let clicks = &mut self.rows[first_click..first_event];
        group_sessions(clicks);
        clicks.chunk_by_mut(|a, b| a.session == b.session).for_each(|session| sort_by_time(session, |row| row.at));
        if first_click > 1 {
            sort_by_time(&mut self.rows[..first_click], |row| row.at);
            let latest = last_of_each(&self.rows[..first_click], |row| row.item);
            self.rows.splice(..first_click, latest);
        }
        self.shared.sort_by_key(|shared| shared.0);
        self.shared.dedup_by_key(|shared| shared.0);
    }

    pub fn ratings(&self) -> Vec<Entry> {
        self.rows.iter().take_while(|row| row.kind == RATING).map(|row| Entry::new(row.item, row.amount)).collect()
    }

    /// Each once, in order.
    pub fn sessions(&self) -> Vec<SessionKey> {
        let mut sessions: Vec<SessionKey> = self.rows.iter().map(|row| row.session).filter(|&key| key != 0).collect();
        sessions.dedup();
        sessions.sort_unstable();
        sessions.dedup();
        sessions
    }

    pub fn times(&self) -> impl Iterator<Item = f64> {
        self.rows.iter().map(|row| row.at).filter(|at| !at.is_nan())
    }

    /// No rows take no bytes.
    pub fn pack(&self) -> Vec<u8> {
        let (mut bytes, mut last) = (Vec::with_capacity(6 * self.rows.len()), Record::START);
        if self.rows.is_empty() {
            return bytes;
        }
        bytes.whole((self.shared.len() as u64) << 1 | u64::from(self.past_watermark));
        for (key, id) in &self.shared {
            bytes.extend(&key.to_le_bytes()[..KEY_BYTES]);
            bytes.whole(id.len() as u64);
            bytes.extend(id);
        }
        let (mut fields, mut last_tag) = (Vec::new(), 0);
        for &row in &self.rows {
            let (mut head, mut tag) = (u64::from(row.item) << ITEM_AT, if row.is_anonymous { ANONYMOUS } else { 0 });
            if row.session != last.session {
                head |= OTHER_SESSION;
                fields.extend(&row.session.to_le_bytes()[..KEY_BYTES]);
            }
            if row.kind != last.kind {
                tag |= OTHER_KIND;
                fields.whole(row.kind.into());
            }
            tag |= put_number(&mut fields, row.amount.into(), last.amount.into()) << AMOUNT_AT;
            tag |= put_number(&mut fields, row.at, last.at) << TIME_AT;
            bytes.whole(if tag == last_tag { head } else { head | OTHER_TAG });
            bytes.extend((tag != last_tag).then_some(tag));
            bytes.append(&mut fields);
            (last, last_tag) = (row, tag);
        }
        bytes
    }

    /// Bytes that `are_sound` refuses read as no rows.
    pub fn unpack(bytes: &[u8]) -> Self {
        Self::try_unpack(bytes).unwrap_or_default()
    }

    pub fn are_sound(bytes: &[u8], items: usize) -> bool {
        let is_sound = |row: &Record| {
            let is_rating = f64::from(row.amount.abs()) <= 2.0 * crate::limits::RATING;
            (row.item as usize) < items && !row.at.is_infinite() && (row.kind != RATING || is_rating)
        };
        bytes.is_empty()
            || Self::try_unpack(bytes).is_some_and(|records| {
                records.rows.iter().all(is_sound) && records.rows.is_sorted_by_key(|row| row.kind.min(CLICK + 1))
            })
    }

    fn try_unpack(mut bytes: &[u8]) -> Option<Self> {
        let (header, mut row, mut tag) = (bytes.whole()?, Record::START, 0);
        let mut records = Self { past_watermark: header & 1 == 1, ..Self::default() };
        for _ in 0..header >> 1 {
            let (key, length) = (take_key(&mut bytes)?, bytes.whole()?.try_into().ok()?);
            records.shared.push((key, bytes.split_off(..length)?.into()));
        }
        records.rows.reserve(bytes.len() / 3);
        while !bytes.is_empty() {
            let head = bytes.whole()?;
            if head & OTHER_TAG != 0 {
                [tag] = bytes.array()?;
            }
            (row.item, row.is_anonymous) = ((head >> ITEM_AT).try_into().ok()?, tag & ANONYMOUS != 0);
            if head & OTHER_SESSION != 0 {
                row.session = take_key(&mut bytes)?;
            }
            if tag & OTHER_KIND != 0 {
                row.kind = bytes.whole()?.try_into().ok()?;
            }
            row.amount = take_number(&mut bytes, tag >> AMOUNT_AT & 3, row.amount.into())? as f32;
            row.at = take_number(&mut bytes, tag >> TIME_AT & 3, row.at)?;
            records.rows.push(row);
        }
        Some(records)
    }
}

/// Brings each session's rows together, where its first one stands.
pub fn group_sessions(rows: &mut [Record]) {
    if rows.windows(2).any(|pair| pair[0].session != pair[1].session) {
        let mut places = HashMap::new();
        for row in rows.iter() {
            let next = places.len();
            places.entry(row.session).or_insert(next);
        }
        rows.sort_by_cached_key(|row| places[&row.session]);
    }
}

/// What a step is counted from.
fn base(last: f64) -> f64 {
    if last.is_nan() { 0.0 } else { last }
}

fn put_number(bytes: &mut Vec<u8>, value: f64, last: f64) -> u8 {
    let step = (value - base(last)) as i64;
    if value == last || value.is_nan() && last.is_nan() {
        SAME
    } else if base(last) + step as f64 == value {
        bytes.signed(step);
        WHOLE_STEP
    } else if value.is_nan() {
        WHOLE_STEP | IN_FULL
    } else {
        bytes.extend(value.to_le_bytes());
        IN_FULL
    }
}

#[inline]
fn take_number(bytes: &mut &[u8], form: u8, last: f64) -> Option<f64> {
    match form {
        SAME => Some(last),
        WHOLE_STEP => Some(base(last) + bytes.signed()? as f64),
        IN_FULL => bytes.array().map(f64::from_le_bytes),
        _ => Some(f64::NAN),
    }
}

fn take_key(bytes: &mut &[u8]) -> Option<SessionKey> {
    let [a, b, c, d, e, f] = bytes.array::<KEY_BYTES>()?;
    Some(u64::from_le_bytes([a, b, c, d, e, f, 0, 0]))
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;

    use super::*;

    #[test]
    fn records_come_back_as_they_were() {
        let (mut random, numbers) = (crate::kernels::random(1, 0), [f64::NAN, 0.0, 1.0, -7.5, 0.1, 1.7e18, -1e30]);
        let record = |item: u32| Record {
            item: item * item,
            amount: *numbers.choose(&mut random).unwrap() as f32,
            at: *numbers.choose(&mut random).unwrap(),
            session: *[0, session_key(1, Id::Integer(7))].choose(&mut random).unwrap(),
            kind: *[2, 900].choose(&mut random).unwrap(),
            is_anonymous: item.is_multiple_of(3),
        };
        let records =
            Records { rows: (0..500).map(record).collect(), shared: vec![(9, b"ta".into())], past_watermark: true };
        let back = Records::unpack(&records.pack());
        assert_eq!(format!("{:?}", back.rows), format!("{:?}", records.rows));
        assert_eq!((back.shared, back.past_watermark), (records.shared, true));
    }
}
