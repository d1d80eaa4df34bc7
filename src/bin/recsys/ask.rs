//! The commands that answer a question, and `sql`.

use std::io;

use anyhow::Result;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::{Batch, params};

use crate::arguments::{Question, Sql};
use crate::database::{self, Access};
use crate::failure::Failure;
use crate::items::Titles;
use crate::output::Table;

pub fn similar(question: &Question, item: &str) -> Result<()> {
    let sql = "SELECT rank, item, score FROM recsys_similar(?1, ?2, ?3)";
    answer(
        question,
        sql,
        item,
        &format!("nothing is related to {item:?}; check the id, or run `recsys update` if it is new"),
    )
}

pub fn search(question: &Question, words: &str) -> Result<()> {
    let sql = "SELECT rank, item, score FROM recsys_search(?1, ?2, ?3)";
    answer(question, sql, words, "the model knows none of those words")
}

pub fn recommend(question: &Question, user: &str) -> Result<()> {
    let sql = "SELECT rank, item, score, basis FROM recsys_recommend(?1, ?2, ?3)";
    answer(question, sql, user, &format!("there is no item that {user:?} has not seen"))
}

pub fn predict(question: &Question, user: &str, item: Option<&str>) -> Result<()> {
    let sql = match item {
        Some(_) => "SELECT item, rating, basis FROM recsys_predict(?1 ->> 0, ?1 ->> 1, ?3) LIMIT ?2",
        None => "SELECT item, rating, basis FROM recsys_predict WHERE for_user = ?1 ->> 0 AND model = ?3 LIMIT ?2",
    };
    answer(question, sql, &serde_json::json!([user, item]).to_string(), "there is nothing to predict")
}

/// Prints the rows of `sql`, which takes the subject, `k` and the model, with a title after each item.
fn answer(question: &Question, sql: &str, subject: &str, why_empty: &str) -> Result<()> {
    let (db, model) = database::open_model(&question.target)?;
    let mut table = Table::query(&mut db.prepare(sql)?, params![subject, question.k, model.name])?;
    if table.rows.is_empty() && question.k > 0 {
        return Err(Failure::NoAnswer(why_empty.into()).into());
    }
    let item = table.columns.iter().take_while(|&name| name != "item").count();
    let titles = Titles::read(&db, &model, &table.rows.iter().map(|row| &row[item]).collect::<Vec<_>>())?;
    table.columns.insert(item + 1, "title".into());
    for row in &mut table.rows {
        row.insert(item + 1, titles.of(&row[item]));
    }
    table.print(question.format)
}

pub fn sql(arguments: &Sql) -> Result<()> {
    let script = arguments.sql.clone().map_or_else(|| io::read_to_string(io::stdin()), Ok)?;
    let db = database::open(&arguments.database, if arguments.read_only { Access::Read } else { Access::Create })?;
    let mut statements = Batch::new(&db, &script);
    // A closed pipe must not cut a script short and then call that success, so the rest still runs.
    let mut printed = Ok(());
    while let Some(mut statement) = statements.next()? {
        database::check_interrupt()?;
        let table = Table::query(&mut statement, [])?;
        if !table.columns.is_empty() {
            printed = printed.and_then(|()| table.print(arguments.format));
        }
    }
    anyhow::ensure!(db.is_autocommit(), "the SQL ended inside a transaction, which was rolled back; add COMMIT");
    printed
}
