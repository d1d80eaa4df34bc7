//! The functions that write. Each computes with no lock held, and then writes in one atomic step.

use rusqlite::MAIN_DB;
use rusqlite::types::Value;

use super::arguments::Call;
use super::atomic;
use super::boundary::{Scalar, WRITER};
use super::runner::Runner;
use super::steps::{self, Steps};
use super::summary::{Summary, shorten};
use crate::error::{Error, Result, excerpt, invalid};
use crate::options::{self, Json, Options, RATING_OPTIONS, RUN_OPTIONS};
use crate::store::dataset::Reader;
use crate::store::tombstones::Tombstones;
use crate::store::{catalog, check, input_tables, save, schema, snapshot};
use crate::updater::{Delta, Updater};

macro_rules! writer {
    ($name:literal, $arguments:expr, $run:expr) => {
        Scalar { name: $name, arguments: $arguments, flags: WRITER, run: |call| writer(call, $run) }
    };
}

pub const ALL: &[Scalar] = &[
    writer!("recsys_init", 0..=0, init),
    writer!("recsys_train", 0..=2, super::train::train),
    writer!("recsys_update", 0..=2, super::update::update),
    writer!("recsys_fit_users", 0..=2, |call, summary| atomic::retried(call, summary, fit_users)),
    writer!("recsys_fit_labels", 0..=2, |call, summary| atomic::retried(call, summary, super::labels::fit)),
    writer!("recsys_use", 1..=1, use_model),
    writer!("recsys_drop", 1..=1, drop_model),
    writer!("recsys_copy", 2..=2, copy),
    writer!("recsys_forget", 1..=1, super::forget::forget),
];

fn writer(call: &Call, run: fn(&Call, &mut Summary) -> Result<()>) -> Result<Value> {
    atomic::keeping_rowid(call.db, || {
        let mut summary = Summary::default();
        // Found out now, and not after a long training.
        if call.function != "recsys_init" && call.db.is_readonly(MAIN_DB)? {
            let message = format!("{} cannot write to a read-only database", call.function);
            return Err(Error::Database { code: rusqlite::ffi::SQLITE_READONLY, message });
        }
        schema::refuse_triggers(call.db)?;
        schema::prepare(call.db)?;
        run(call, &mut summary)?;
        Ok(Value::Text(serde_json::Value::from(summary.json()).to_string()))
    })
}

fn init(call: &Call, summary: &mut Summary) -> Result<()> {
    let db = call.db;
    let indexes = input_tables::can_index(db) && !input_tables::unindexed(db)?.is_empty();
    if indexes || schema::format(db, "main")? != Some(schema::FORMAT) {
        match atomic::write(call, || if indexes { input_tables::index(db) } else { Ok(()) }) {
            // Programs call this on every connection, and a reader needs neither the migration nor the indexes.
            Err(Error::Database { code, .. }) if code & 0xff == rusqlite::ffi::SQLITE_READONLY => {}
            other => other?,
        }
    }
    summary.set("format", schema::format(db, "main")?);
    summary.warnings.extend(input_tables::taken(db)?.iter().map(|name| {
        format!("{name} is a table or view of your own, and is left as it is; to get ours, rename it and call recsys_init again")
    }));
    Ok(())
}

/// For a function that fits one part of a stored model again, and takes the `allowed` options: the model, the
/// options to run with, and those to store.
pub fn refitting(call: &Call, allowed: &[&str]) -> Result<(catalog::Version, Options, Json)> {
    let (name, given) = call.model_and_options(0)?;
    let mut given = given.unwrap_or_default();
    options::allow_only(&given, call.function, &[allowed, RUN_OPTIONS])?;
    let version = catalog::require(call.db, "main", name.as_deref())?;
    let stored = catalog::options(call.db, &version.name)?;
    let options = stored.with(&given)?;
    given.retain(|name, _| !RUN_OPTIONS.contains(&name.as_str()));
    Ok((version, options, stored.with(&given)?.given))
}

fn fit_users(call: &Call, summary: &mut Summary) -> Result<()> {
    let (version, options, remembered) = refitting(call, &[RATING_OPTIONS, &["ratings"]].concat())?;
    let name = version.name.clone();
    summary.set("model", name.as_str());

    let (mut runner, mut reader) = (Runner::for_writer(call.db, &options)?, Reader::new(call.db, &options.inputs)?);
    let (mut model, pages) = snapshot::open(call.db, "main", version)?;
    let (mut items, mut users) = (model.items.ids(&pages)?, model.users.ids(&pages)?);
    reader.for_model(&model, &pages)?;
    let ratings = reader.rating_rows(&mut items, &mut users, &mut runner)?;
    summary.fields.extend(reader.finish(&mut summary.warnings));
    let (model, (settings, left_out)) = runner.run(&pages, move |source, job| {
        Updater::new(&mut model, source, &options, job).fit_users(&users, ratings).map(|report| (model, report))
    })?;
    if left_out > 0 {
        summary
            .warnings
            .push(format!("{left_out} ratings are of items that the model does not know; run recsys_update first"));
    }
    summary.set("settings", settings.clone());
    atomic::write(call, || {
        save::change(call.db, &model, &pages, Delta::default())?;
        let mut trained = catalog::json(call.db, &name, "summary")?;
        trained
            .get_mut("settings")
            .and_then(|old| old.as_object_mut())
            .into_iter()
            .for_each(|old| old.extend(settings.clone()));
        trained.values_mut().for_each(shorten);
        save::set_json(call.db, &name, "summary", &trained)?;
        save::set_json(call.db, &name, "options", &remembered)
    })
}

fn use_model(call: &Call, summary: &mut Summary) -> Result<()> {
    atomic::write(call, || {
        let name = catalog::require(call.db, "main", call.model(0)?.as_deref())?.name;
        summary.set("model", name.as_str());
        save::set_default(call.db, &name)
    })
}

fn drop_model(call: &Call, summary: &mut Summary) -> Result<()> {
    let (can_step, mut steps) = (steps::are_possible(call.db)?, Steps::new(call));
    let leaves_pages = steps.write(|| {
        // Only the name is read, so that a damaged model can be dropped too.
        let asked = call.model(0)?;
        let name = catalog::named(call.db, asked.as_deref())?
            .map_or_else(|| Err(catalog::absent(call.db, "main", asked.as_deref())?), Ok)?;
        let leaves_pages = save::delete(call.db, &name, can_step)?;
        call.cache.release(call.db, &name);
        summary.set("model", name);
        summary.set("default_model", catalog::named(call.db, None)?);
        Ok(leaves_pages)
    })?;
    if leaves_pages {
        // The model is gone either way, and the next training clears away what this cannot.
        steps.sweep().ok();
    }
    Ok(())
}

fn copy(call: &Call, summary: &mut Summary) -> Result<()> {
    let schema = call.text(1, "schema")?.unwrap_or_default();
    // SQLite says whether a database is read-only just if it is attached.
    if schema.eq_ignore_ascii_case("main") || call.db.is_readonly(&*schema).is_err() {
        return Err(invalid!(
            "\"{}\" is not an attached database; run ATTACH 'file.db' AS name first",
            excerpt(&schema)
        ));
    }
    atomic::write(call, || {
        let version = catalog::require(call.db, &schema, call.model(0)?.as_deref())?;
        check::model(call.db, &schema, version.clone())?;
        summary.set("model", version.name.as_str());
        summary.set("from", &*schema);
        save::copy(call.db, &schema, &version)?;
        adopt(call, &version.name)
    })
}

pub fn quiet_runner<'a>(call: &Call<'a>, options: &Options) -> Result<Runner<'a>> {
    Runner::new(call.db, &options.with(&Json::from_iter([("progress".into(), false.into())]))?)
}

/// Marks a model that has just been copied as one, and has it forget whom this database has forgotten.
fn adopt(call: &Call, name: &str) -> Result<()> {
    let (options, tombstones) = (catalog::options(call.db, name)?, Tombstones::since(call.db, 0)?);
    let (mut model, pages) = snapshot::open(call.db, "main", catalog::require(call.db, "main", Some(name))?)?;
    let (model, delta) = quiet_runner(call, &options)?.run(&pages, move |source, job| {
        model.ledger.standing.get_mut(source)?.is_copy = true;
        let users = tombstones.map_or(Ok(Vec::new()), |all| all.users_in(&model, source))?;
        Updater::new(&mut model, source, &options, job).forget(&users, &[]).map(|delta| (model, delta))
    })?;
    save::change(call.db, &model, &pages, delta)
}
