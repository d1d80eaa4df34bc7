//! The commands that answer a question, and `sql`.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::{Batch, params};
use serde_json::json;

use crate::arguments::{List, Question, Sql};
use crate::database::{self, Access};
use crate::failure::{self, Failure};
use crate::interrupt;
use crate::items::Titles;
use crate::output::{self, Table};

pub fn similar(list: &List, items: &[String]) -> Result<()> {
    let subject = if let [item] = items { item.clone() } else { json!(items).to_string() };
    let named = items.iter().map(|item| format!("{item:?}")).collect::<Vec<_>>().join(", ");
    let why_empty = format!("nothing is related to {named}; check the id, or run `recsys update` if it is new");
    ranked(list, "recsys_similar(?1, ?2, ?3, ?4)", &subject, &why_empty)
}

pub fn search(list: &List, words: &str) -> Result<()> {
    ranked(list, "recsys_search(?1, ?2, ?3, ?4)", words, "the model knows none of those words")
}

pub fn recommend(list: &List, user: &str) -> Result<()> {
    ranked(list, "recsys_recommend(?1, ?2, ?3, ?4)", user, &format!("there is no item that {user:?} has not seen"))
}

pub fn next(list: &List, items: &[String]) -> Result<()> {
    ranked(list, "recsys_next(?1, ?2, ?3, ?4)", &json!(items).to_string(), "there is no other item")
}

pub fn together(list: &List, items: &[String]) -> Result<()> {
    ranked(list, "recsys_together(?1, ?2, ?3, ?4)", &json!(items).to_string(), "there is no other item")
}

pub fn trending(list: &List) -> Result<()> {
    ranked(list, "recsys_trending(?2, ?3, ?4)", "", "there is no item to list")
}

pub fn audience(list: &List, item: &str) -> Result<()> {
    let why_empty = format!("no user is left for {item:?}; check the id, or run `recsys update` if it is new");
    ranked(list, "recsys_audience(?1, ?2, ?3, ?4)", item, &why_empty)
}

pub fn explain(list: &List, user: &str, item: &str) -> Result<()> {
    let why_empty =
        format!("{item:?} is not in the list for {user:?}; check the id, or add --repeats if they have had it");
    ranked(list, "recsys_explain(?1 ->> 0, ?1 ->> 1, ?3, ?4)", &json!([user, item]).to_string(), &why_empty)
}

fn ranked(list: &List, call: &str, subject: &str, why_empty: &str) -> Result<()> {
    let narrowed = format!("{why_empty}, or the flags leave nothing");
    let why_empty = if list.flags.is_empty() { why_empty } else { &narrowed };
    answer(&list.question, &format!("SELECT * FROM {call}"), [subject, &list.flags.options()], why_empty)
}

pub fn predict(question: &Question, user: &str, item: Option<&str>) -> Result<()> {
    let sql = match item {
        Some(_) => "SELECT item, rating, basis FROM recsys_predict(?1 ->> 0, ?1 ->> 1, ?3) LIMIT ?2",
        None => "SELECT item, rating, basis FROM recsys_predict WHERE for_user = ?1 ->> 0 AND model = ?3 LIMIT ?2",
    };
    answer(question, sql, [&json!([user, item]).to_string(), ""], "there is nothing to predict")
}

/// Prints the rows of `sql`, with a title after each item. It takes the subject, `k`, the model and perhaps options.
fn answer(question: &Question, sql: &str, [subject, options]: [&str; 2], why_empty: &str) -> Result<()> {
    let (db, model) = question.target.open_model()?;
    let mut statement = db.prepare(sql)?;
    let taken = statement.parameter_count();
    let mut table = Table::query(&mut statement, &params![subject, question.k, model.name, options][..taken])?;
    if table.rows.is_empty() && question.k > 0 {
        return Err(Failure::NoAnswer(why_empty.into()).into());
    }
    if let Some(item) = table.columns.iter().position(|name| name == "item" || name == "because") {
        let titles = Titles::read(&db, &model, Some(&table.rows.iter().map(|row| &row[item]).collect::<Vec<_>>()))?;
        table.columns.insert(item + 1, "title".into());
        for row in &mut table.rows {
            row.insert(item + 1, titles.of(&row[item]));
        }
    }
    table.print(question.format)
}

fn piped_script() -> Result<String> {
    if io::stdin().is_terminal() {
        failure::note("no SQL was given, so it is read from the keyboard; end it with Ctrl-D");
    }
    let script = io::read_to_string(io::stdin()).context("cannot read SQL from standard input")?;
    if script.trim().is_empty() {
        failure::note("standard input is empty, so nothing was run; give the SQL after the database, or pipe it in");
    }
    Ok(script)
}

pub fn sql(arguments: &Sql) -> Result<()> {
    // Without a final NUL, SQLite copies the rest of the script for each statement, which is quadratic in a dump.
    let script = arguments.sql.clone().map_or_else(piped_script, Ok)? + "\0";
    let db = database::open(&arguments.database, if arguments.read_only { Access::Read } else { Access::Create })?;
    let mut statements = Batch::new(&db, &script);
    // A closed pipe must not cut a script short and then call that success, so the rest still runs.
    let mut printed = Ok(());
    while let Some(mut statement) = statements.next()? {
        interrupt::check()?;
        let (is_query, changes) = (statement.readonly(), db.total_changes());
        let (columns, mut rows) = output::stream(&mut statement, [], output::literal)?;
        if !columns.is_empty() && printed.is_ok() {
            match output::print(&columns, &mut rows, arguments.format) {
                Err(error) if error.is::<io::Error>() => printed = Err(error),
                other => other?,
            }
        }
        // Rows that no one reads matter only if making them writes.
        rows.next().transpose()?;
        if !is_query || db.total_changes() > changes {
            rows.try_for_each(|row| row.map(drop))?;
        }
    }
    anyhow::ensure!(db.is_autocommit(), "the SQL ended inside a transaction, which was rolled back; add COMMIT");
    printed
}
