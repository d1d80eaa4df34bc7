//! `recsys report`: one HTML file that needs no network. This side gathers the data, and the scripts draw it.

mod catalogue;
mod facet;
mod layout;
mod lists;
mod privacy;

use std::io::{self, Write};

use anyhow::Result;
use rusqlite::Connection;
use serde::Serialize;
use serde_json::{Value, json};

use self::catalogue::Catalogue;
use self::privacy::Withheld;
use crate::arguments::Report;
use crate::database::{self, Access, Model};
use crate::{experiment, failure, interrupt, output, train};

/// Each one reads all the events.
const LATEST_EXPERIMENTS: u32 = 5;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    include_str!("dom.js"),
    include_str!("measures.js"),
    include_str!("verdict.js"),
    include_str!("colours.js"),
    include_str!("panels.js"),
    include_str!("search.js"),
    include_str!("map.js"),
    include_str!("gestures.js"),
    include_str!("history.js"),
    include_str!("explorer.js"),
);

/// What the scripts get; dom.js has its type on that side.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    model: &'a str,
    trained_at: &'a str,
    summary: Value,
    quality: Value,
    experiments: Vec<Value>,
    #[serde(flatten)]
    catalogue: Catalogue,
}

pub fn run(arguments: &Report) -> Result<()> {
    let (db, model) = arguments.target.open_model()?;
    output::write_file(&arguments.output, &arguments.target.database, |out| {
        let catalogue = Catalogue::read(&db, &model, arguments)?;
        // A fresh connection, so that writers are not locked out while another model trains.
        drop(db);
        let db = database::open(&arguments.target.database, Access::Read)?;
        let quality = quality(&db, &model, arguments, &catalogue.withheld)?;
        let experiments = experiments(&db, &model, arguments, &catalogue.withheld)?;
        let summary = catalogue.withheld.summary(&model.summary);
        let data = Data { model: &model.name, trained_at: &model.trained_at, summary, quality, experiments, catalogue };
        // With no `<` in the data, no title can end the script element that holds it.
        let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
        let page = PAGE.replace("/*STYLE*/", STYLE).replace("/*SCRIPT*/", SCRIPT).replace("/*DATA*/", &data);
        Ok(out.write_all(page.as_bytes())?)
    })?;
    Ok(writeln!(io::stderr(), "Wrote {}", arguments.output.display())?)
}

/// The measures, or the reason that there are none: a model of text alone still deserves its map.
fn quality(db: &Connection, model: &Model, arguments: &Report, withheld: &Withheld) -> Result<Value> {
    if arguments.no_evaluate {
        return Ok("The report was made with --no-evaluate.".into());
    }
    let by = |split: &str| -> Result<Value> {
        interrupt::check()?;
        let mut options = model.options.clone();
        options.insert("split".into(), split.into());
        options.extend(arguments.design.value.as_deref().map(|price| ("value".into(), price.into())));
        let (mut table, warning) = train::measure(db, options)?;
        // The options name tables, columns and values that may be private.
        table.remove_column("options");
        Ok(json!({"seesFuture": warning.is_some(), "figures": table.objects()}))
    };
    // Only a split by time knows what was popular at the moment. It has no list to judge if nobody came back.
    let has_trending =
        |measured: &Value| measured["figures"].as_array().into_iter().flatten().any(|row| row["system"] == "trending");
    let has_times = model.summary["settings"].get("half_life").is_some();
    let measured = match arguments.split.as_deref() {
        Some(split) => by(split),
        None => has_times.then(|| by("time").ok()).flatten().filter(has_trending).map_or_else(|| by("per_user"), Ok),
    };
    interrupt::check()?;
    Ok(measured.unwrap_or_else(|error| excuse("Quality was not measured", &error, withheld)))
}

/// Each experiment in plain words, or the reason that it has no result.
fn experiments(db: &Connection, model: &Model, arguments: &Report, withheld: &Withheld) -> Result<Vec<Value>> {
    let names = match &arguments.experiments[..] {
        [] => experiment::latest(db, model, LATEST_EXPERIMENTS),
        named => Ok(named.to_vec()),
    };
    let options = arguments.design.options(Some(&model.name));
    let account = |name: &String| match experiment::account(db, name, &options) {
        Ok(account) => Ok(json!(account)),
        Err(error) => interrupt::check().map(|()| excuse(&format!("{name} has no result"), &error, withheld)),
    };
    match names {
        Ok(names) => names.iter().map(account).collect(),
        Err(error) => interrupt::check().map(|()| vec![excuse("The exposures were not read", &error, withheld)]),
    }
}

/// Says why a part is missing, and gives that as the page may show it.
fn excuse(lack: &str, error: &anyhow::Error, withheld: &Withheld) -> Value {
    let reason = format!("{lack}: {}", failure::message(error).trim_start_matches("recsys: "));
    failure::note(&reason);
    withheld.message(&reason).into()
}
