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
use crate::{failure, interrupt, output, train};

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
        let summary = catalogue.withheld.summary(&model.summary);
        let data = Data { model: &model.name, trained_at: &model.trained_at, summary, quality, catalogue };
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
    Ok(measured.unwrap_or_else(|error| {
        let reason = format!("Quality was not measured: {}", failure::message(&error).trim_start_matches("recsys: "));
        failure::note(&reason);
        withheld.message(&reason).into()
    }))
}
