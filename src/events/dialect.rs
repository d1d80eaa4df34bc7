//! How a site writes its rows: the unit of its times, and the ids under which it files all guests.

use serde::{Deserialize, Serialize};

use super::rows::Events;
use crate::ids::{Id, Ids};

/// Unix seconds from 1973 to 2096. A number in this range times a power of 1,000 is plainly Unix time.
const UNIX_SECONDS: std::ops::Range<f64> = 1e8..4e9;

/// What sites write where there is no user. Any of them can be a real user's id too.
const GUEST_NAMES: &str = "0,-1,guest,anonymous,anon,unknown,undefined,none,null,nil,nan,n/a,(none),[object object],\
                           00000000-0000-0000-0000-000000000000";
/// Such an id stands for guests if it has this many times the rows of nine in ten users, and one row in this many.
const GUEST_FACTOR: usize = 10;
const GUEST_ROWS_ONE_IN: usize = 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Dialect {
    /// The ticks in a second; `None` unless the times are Unix time.
    pub unit: Option<f64>,
    pub guests: Vec<String>,
}

impl Dialect {
    pub fn is_guest(&self, user: Id) -> bool {
        self.guests.iter().any(|guest| Id::text(guest).key() == user.key())
    }
}

/// The ticks in a second, if a time is plainly Unix time.
#[inline]
pub fn unit_of(at: f64) -> Option<f64> {
    [1.0, 1e3, 1e6, 1e9].into_iter().find(|unit| (UNIX_SECONDS.start * unit..UNIX_SECONDS.end * unit).contains(&at))
}

/// A time in the given unit, if it is Unix time in another.
#[inline]
pub fn in_unit(at: f64, unit: Option<f64>) -> f64 {
    unit.zip(unit_of(at)).filter(|(wanted, own)| wanted != own).map_or(at, |(wanted, own)| at / own * wanted)
}

/// The unit of most of the times, of those that are Unix time.
pub fn usual_unit(events: &Events) -> Option<f64> {
    let mut counts: Vec<(f64, usize)> = Vec::new();
    for unit in events.times().filter_map(|(_, at)| unit_of(at)) {
        match counts.iter_mut().find(|count| count.0 == unit) {
            Some(count) => count.1 += 1,
            None => counts.push((unit, 1)),
        }
    }
    counts.into_iter().max_by_key(|count| count.1).map(|count| count.0)
}

/// The users of a whole log who are really all its guests.
pub fn guests(events: &Events, users: &Ids) -> Vec<String> {
    let spelled = |id: Id| if let Id::Text(text) = id { String::from_utf8_lossy(text).into() } else { id.to_string() };
    let is_suspect = |id: Id| {
        let matches = |name: &str| {
            id.key() == Id::text(name).key()
                || matches!(id, Id::Text(text) if text.eq_ignore_ascii_case(name.as_bytes()))
        };
        GUEST_NAMES.split(',').any(matches)
    };
    let mut rows = vec![0; users.len()];
    events.users().for_each(|user| rows.get_mut(user as usize).into_iter().for_each(|rows| *rows += 1));
    let (all, mut sizes) = (rows.iter().sum::<usize>(), rows.clone());
    let Some(last) = sizes.len().checked_sub(2) else { return Vec::new() };
    let usual = *sizes.select_nth_unstable(last * 9 / 10).1;
    let is_outsized = |user: u32| rows[user as usize] > (GUEST_FACTOR * usual).max(all / GUEST_ROWS_ONE_IN);
    users.iter().filter(|&(user, id)| is_outsized(user) && is_suspect(id)).map(|(_, id)| spelled(id)).collect()
}
