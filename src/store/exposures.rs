//! Reads who was put in which arm of an experiment, and what they did.

use super::dataset::Reader;
use super::events::is_placeholder;
use super::input::Only;
use super::tombstones::TombstoneCheck;
use super::values;
use super::workers::Workers;
use crate::error::{Result, invalid, suggest};
use crate::events::dialect;
use crate::experiment::Evidence;
use crate::experiment::exposures::{Exposure, Exposures};
use crate::ids::{Id, Ids};
use crate::limits;
use crate::memory::Meter;
use crate::model::batch::Batch;

/// The places of the input's fields.
const EXPERIMENT: usize = 0;
const USER: usize = 1;
const ARM: usize = 2;
const AT: usize = 3;
/// The other experiments whose names a message chooses from.
const MOST_SUGGESTED: usize = 20;

impl Reader<'_> {
    pub fn evidence(&mut self, experiment: Id, with_prices: bool, workers: &mut impl Workers) -> Result<Evidence> {
        let Batch { events, mut items, users } = self.all_events(Ids::default(), workers)?;
        let attributes = if with_prices { self.attributes(&mut items, true, None)? } else { Default::default() };
        Ok(Evidence { users: users.len(), exposures: self.exposures(experiment, users)?, events, attributes })
    }

    /// The `users` keep their numbers. A row with no time takes that of the row before it.
    fn exposures(&mut self, experiment: Id, mut users: Ids) -> Result<Exposures> {
        let (mut exposures, mut others, mut meter) = (Exposures::default(), Vec::<String>::new(), Meter::default());
        let (mut tombstones, dialect, mut last) = (TombstoneCheck::new(self.db)?, self.dialect.clone(), f64::NAN);
        let (wanted, unit) = (experiment.key(), dialect.unit.or(Some(1.0)));
        self.scan("exposures", None, |row| {
            if row.get(EXPERIMENT, values::id)?.is_none_or(|own| own.key() != wanted) {
                let is_listing = exposures.arms.is_empty() && others.len() < MOST_SUGGESTED;
                let name = is_listing.then(|| row.get(EXPERIMENT, values::text).ok()).flatten().flatten();
                others.extend(name.filter(|name| !others.iter().any(|other| other == name)).map(String::from));
                return Ok(false);
            }
            let user = row.get(USER, values::id)?.filter(|&user| !is_placeholder(user) && !dialect.is_guest(user));
            let arm = row.get(ARM, |value| values::id(value).and_then(|_| values::text(value)))?;
            let (Some(user), Some(arm)) = (user, arm) else { return Ok(false) };
            let at = row.get(AT, values::time)?;
            if tombstones.as_mut().map_or(Ok(false), |all| all.covers(user, at.unwrap_or(f64::NAN)))? {
                return Ok(false);
            }
            let arm = exposures.arm(&arm);
            if arm == limits::ARMS {
                let fault = format!("is one arm more than the limit of {}; is this the right column?", limits::ARMS);
                return Err(row.fault(ARM, &fault));
            }
            last = at.map_or(last, |at| dialect::in_unit(at, unit));
            exposures.add(users.number(user), Exposure { arm, at: last });
            meter.reach(2 * exposures.bytes() + users.bytes(), "exposures").map(|()| true)
        })?;
        if exposures.arms.is_empty() {
            let help = match &others[..] {
                [] => "log who is put in which arm in recsys_exposures, or name your table as \"exposures\"".into(),
                _ => suggest(experiment.to_string().trim_matches('\''), others.iter().map(String::as_str)),
            };
            return Err(invalid!("no user has an exposure to the experiment {experiment}; {help}"));
        }
        Ok(exposures)
    }

    /// The time of each of these users' exposures, to any experiment; NaN for one that has none that can be read.
    pub(super) fn times_of_exposures(&mut self, users: &Ids) -> Result<Vec<f64>> {
        let (ids, mut times) = (Vec::from_iter(users.iter().map(|(_, id)| id)), Vec::new());
        self.scan("exposures", Some(Only { field: USER, ids: &ids }), |row| {
            times.push(row.get(AT, values::time).ok().flatten().unwrap_or(f64::NAN));
            Ok(true)
        })?;
        Ok(times)
    }
}
