//! `recsys_forget`: one atomic write, and then the copies of the id that SQLite may have left about.

use rusqlite::ffi;

use super::arguments::Call;
use super::atomic;
use super::summary::Summary;
use super::writers::quiet_runner;
use crate::error::{Error, Result, invalid};
use crate::ids::Ids;
use crate::store::erasure::{self, Stray};
use crate::store::forget::{self, Forgetting, Forgotten};
use crate::store::{host, values};
use crate::updater::Updater;

pub fn forget(call: &Call, summary: &mut Summary) -> Result<()> {
    let user = call
        .get(0, "user", values::id)?
        .ok_or_else(|| invalid!("recsys_forget needs a user, and got NULL or empty text"))?;
    let forgetting: Forgetting = &|mut model, pages, (users, sessions), options| {
        quiet_runner(call, &options)?.run(pages, move |source, job| {
            Updater::new(&mut model, source, &options, job).forget(&users, &sessions).map(|delta| (model, delta))
        })
    };
    let Forgotten { removed, is_found, spellings } = atomic::write(call, || forget::forget(call.db, user, forgetting))?;
    summary.warnings.extend((!is_found).then(|| "no table or model holds this user; check the id".into()));
    // The user is forgotten by now, and what follows changes no row. So it may fail, unless that ends a transaction.
    let is_committed = host::transaction_state(call.db) != ffi::SQLITE_TXN_WRITE;
    match erase_strays(call, &spellings) {
        Ok(warnings) => summary.warnings.extend(warnings),
        Err(cause) if matches!(cause, Error::Invalid(_)) || is_committed && matches!(cause, Error::Database { .. }) => {
            summary.warnings.push(format!("a stray copy of the id may be left ({cause}); call recsys_forget again"));
        }
        Err(other) => return Err(other),
    }
    summary.set("removed", removed);
    summary.set("remains_until_retraining", "the user's share in item vectors, rankers and factorised signals");
    Ok(())
}

/// Says where a copy may still be.
fn erase_strays(call: &Call, spellings: &Ids) -> Result<Vec<String>> {
    let mut lingering = erasure::empty_the_log(call.db)?;
    let (strays, bytes) = erasure::find_strays(call.db, spellings, lingering.is_none())?;
    if !strays.is_empty() {
        atomic::write(call, || erasure::clear(call.db, &strays, bytes))?;
        if lingering.is_none() {
            lingering = erasure::empty_the_log(call.db)?;
        }
    }
    let customised = strays.iter().filter_map(|part| match part {
        Stray::Customised(name) => {
            Some(format!("{name} has a trigger or columns of your own, so it keeps a stray copy of the id; run VACUUM"))
        }
        _ => None,
    });
    Ok(lingering.map(String::from).into_iter().chain(customised).collect())
}
