//! `train`, `update` and `evaluate`: flags become JSON options, and a summary becomes a few lines.

use std::io::{self, Write};

use anyhow::Result;
use rusqlite::{Connection, params};
use serde_json::{Map, Value};

use crate::arguments::{Evaluate, Train, TrainingArguments, Update};
use crate::database::{self, Access, Model};
use crate::failure::note;
use crate::output::{Table, plain, printable};
use crate::{interrupt, progress};

pub fn train(arguments: &Train) -> Result<()> {
    let db = database::open(&arguments.target.database, Access::Write)?;
    let name = arguments.target.model.as_deref();
    let options = options(&arguments.settings, Model::find(&db, name)?);
    print_summary(&write(&db, "recsys_train", name, options)?, arguments.json)
}

pub fn update(arguments: &Update) -> Result<()> {
    let db = database::open(&arguments.target.database, Access::Write)?;
    let named = [("items", &arguments.items), ("users", &arguments.users)];
    let options = named.into_iter().filter(|(_, ids)| !ids.is_empty()).map(|(key, ids)| (key.into(), ids[..].into()));
    let options = options.chain(arguments.appended.then(|| ("appended".into(), true.into())));
    print_summary(&write(&db, "recsys_update", arguments.target.model.as_deref(), options.collect())?, arguments.json)
}

pub fn evaluate(arguments: &Evaluate) -> Result<()> {
    let db = database::open(&arguments.target.database, Access::Read)?;
    let model = match arguments.target.model.as_deref() {
        None => Model::find(&db, None)?,
        name => Some(Model::require(&db, name)?),
    };
    let mut options = options(&arguments.settings, None);
    options.entry("model").or_insert(model.map(|model| model.name).into());
    for (option, values) in &arguments.sweep {
        let list =
            serde_json::from_str(&format!("[{values}]")).unwrap_or_else(|_| values.split(',').map(value).collect());
        if let Value::Object(sweep) = options.entry("sweep").or_insert_with(|| Map::new().into()) {
            sweep.insert(option.clone(), list);
        }
    }
    let (mut table, _) = measure(&db, options)?;
    if !arguments.intervals {
        table.columns.truncate(4);
        table.rows.iter_mut().for_each(|row| row.truncate(4));
    }
    let format = arguments.format;
    if format.json || format.csv { table } else { by_system(&table) }.print(format)
}

/// The rows of `recsys_evaluate`, with their intervals, and the warning about the split that it has printed.
pub fn measure(db: &Connection, mut options: Map<String, Value>) -> Result<(Table, Option<String>)> {
    let spinner = progress::spinner("Training on part of the data and measuring on the rest");
    options.insert("progress".into(), false.into());
    // Unless they name a model, these are all the options, and the default model's must not show through.
    options.entry("model").or_insert(Value::Null);
    let mut statement = db.prepare("SELECT *, value_low, value_high, paired_difference, paired_low, paired_high, split_warning FROM recsys_evaluate(?1)")?;
    let mut table = Table::query(&mut statement, [Value::from(options).to_string()])?;
    drop((spinner, table.columns.pop()));
    let warnings = table.rows.iter_mut().filter_map(Vec::pop).filter(|warning| !warning.is_null());
    let warning = warnings.last().as_ref().map(plain);
    warning.iter().for_each(|warning| note(&format!("warning: {warning}")));
    Ok((table, warning))
}

/// One row for each system and its options, with a column for each measure. Options show only if they vary. An
/// interval is that of the difference from `recsys`, where there is one.
fn by_system(measured: &Table) -> Table {
    let mut table = Table { columns: vec!["system".into(), "options".into()], rows: Vec::new() };
    for name in measured.rows.iter().map(|row| plain(&row[2])) {
        if !table.columns.contains(&name) {
            table.columns.push(name);
        }
    }
    for row in &measured.rows {
        let line = table.rows.iter().take_while(|line| line[..2] != row[..2]).count();
        if line == table.rows.len() {
            table.rows.push([&row[..2], &vec![Value::Null; table.columns.len() - 2]].concat());
        }
        let column = table.columns.iter().take_while(|&name| row[2] != *name).count();
        table.rows[line][column] = match row[3..].iter().filter_map(Value::as_f64).collect::<Vec<_>>()[..] {
            [value, _, _, _, low, high] => format!("{value:.3} (recsys {low:+.3} to {high:+.3})").into(),
            [value, low, high] => format!("{value:.3} ({low:.3} to {high:.3})").into(),
            _ => row[3].clone(),
        };
    }
    if table.rows.iter().all(|row| row[1] == table.rows[0][1]) {
        table.remove_column("options");
    }
    table
}

/// `--options` stands in for the stored model's options, and `--set` changes some of either.
fn options(settings: &TrainingArguments, stored: Option<Model>) -> Map<String, Value> {
    let mut options = settings.options.clone().or(stored.map(|model| model.options)).unwrap_or_default();
    options.extend(settings.set.iter().map(|(option, text)| (option.clone(), value(text))));
    options
}

/// JSON if it reads as JSON, and otherwise a string, so that `algorithm=lsa` needs no quotes.
fn value(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.trim().into())
}

fn write(db: &Connection, function: &str, model: Option<&str>, options: Map<String, Value>) -> Result<Value> {
    interrupt::check()?;
    let arguments = params![model, Value::from(options).to_string()];
    let summary: String = db.query_row(&format!("SELECT {function}(?1, ?2)"), arguments, |row| row.get(0))?;
    Ok(serde_json::from_str(&summary)?)
}

/// Prints the summary's figures and counts. The settings, the loss and the blend are left to `--json` and the report.
fn print_summary(summary: &Value, as_json: bool) -> Result<()> {
    let mut out = io::stdout().lock();
    if as_json {
        return Ok(writeln!(out, "{summary}")?);
    }
    for (key, value) in summary.as_object().into_iter().flatten() {
        let text = match value {
            Value::Object(counts) if counts.values().all(Value::is_u64) => {
                let counts = counts.iter().filter(|(_, count)| **count != 0);
                counts.map(|(what, count)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
            }
            Value::Object(_) | Value::Array(_) => continue,
            other => plain(other),
        };
        if !text.is_empty() {
            writeln!(out, "{key:<14} {}", printable(&text))?;
        }
    }
    for warning in summary["warnings"].as_array().into_iter().flatten() {
        note(&format!("warning: {}", plain(warning)));
    }
    Ok(())
}
