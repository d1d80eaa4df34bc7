//! A list for every item or every user, as JSON for a site's build or as CSV for another database.

use std::fmt::Write as _;
use std::io::Write;

use anyhow::{Result, ensure};
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::{Export, users};
use crate::database::Model;
use crate::failure::Failure;
use crate::items::{self, Attribute, Titles};
use crate::output::{self, plain};
use crate::{interrupt, parallel};

struct Lists<'a> {
    arguments: &'a Export,
    function: &'static str,
    /// The column that says whose list a row is in.
    subject: &'static str,
    /// The attributes that an item must share with those in its list.
    shared: Vec<Attribute>,
}

pub fn related(db: &Connection, model: &Model, arguments: &Export, out: &mut dyn Write) -> Result<()> {
    let shared = arguments.within.iter().map(|name| Attribute::read(db, model, name)).collect::<Result<_>>()?;
    let lists = Lists { arguments, function: "recsys_similar", subject: "for_item", shared };
    lists.write(db, model, &items::all(db, model)?, out)
}

pub fn recommendations(db: &Connection, model: &Model, arguments: &Export, out: &mut dyn Write) -> Result<()> {
    let ids = users::all(db, model)?;
    ensure!(!ids.is_empty(), Failure::NoAnswer("the tables that the model reads name no user".into()));
    Lists { arguments, function: "recsys_recommend", subject: "user", shared: Vec::new() }.write(db, model, &ids, out)
}

impl Lists<'_> {
    fn write(&self, db: &Connection, model: &Model, ids: &[Value], out: &mut dyn Write) -> Result<()> {
        if self.arguments.csv {
            return self.write_each(ids, [&format!("{},rank,item,score\n", self.subject), "", ""], csv_lines, out);
        }
        // One object, with a line for each id so that a change makes a small diff.
        let titles = Titles::read(db, model, None)?;
        let line = |id: &Value, rows: &[Vec<Value>]| {
            let entry = |row: &Vec<Value>| json!({"item": row[0], "title": titles.of(&row[0]), "score": row[1]});
            format!("\n{}:{}", Value::from(plain(id)), rows.iter().map(entry).collect::<Value>())
        };
        self.write_each(ids, ["{", ",", "\n}\n"], line, out)
    }

    /// Nothing is written before the first lists have come, so a refused flag leaves no header behind.
    fn write_each(
        &self,
        ids: &[Value],
        [start, between, end]: [&str; 3],
        spell: impl Fn(&Value, &[Vec<Value>]) -> String + Sync,
        out: &mut dyn Write,
    ) -> Result<()> {
        let ask = |db: &Connection, model: &Model, batch: &[Value]| {
            let lists = self.ask(db, model, batch)?;
            Ok(batch.iter().zip(lists).map(|(id, rows)| spell(id, &rows)).collect::<Vec<_>>().join(between))
        };
        let mut start = Some(start);
        parallel::in_order(&self.arguments.target, "Making the lists", ids, ask, |text| {
            Ok(write!(out, "{}{text}", start.take().unwrap_or(between))?)
        })?;
        Ok(write!(out, "{}{end}", start.unwrap_or_default())?)
    }

    /// For each id, rows that start with an item and a score.
    fn ask(&self, db: &Connection, model: &Model, ids: &[Value]) -> Result<Vec<Vec<Vec<Value>>>> {
        let (&Export { k, min_score, .. }, options) = (self.arguments, self.arguments.flags.options());
        // One statement for many lists prepares its lookups once. But a list that is filtered here has no length, and goes
        // on until its statement ends.
        let (length, at_once) = if self.shared.is_empty() { (Some(k), ids.len()) } else { (None, 1) };
        let mut statement = db.prepare(&format!(
            "SELECT item, round(score, 4), asked.key FROM json_each(?1) asked, {}(asked.value, ?2, ?3, ?4)",
            self.function
        ))?;
        let mut lists = vec![Vec::new(); ids.len()];
        for (ids, lists) in ids.chunks(at_once).zip(lists.chunks_mut(at_once)) {
            let asked = params![serde_json::to_string(ids)?, length, model.name, options];
            for row in output::stream(&mut statement, asked, output::json)?.1 {
                interrupt::check()?;
                let row = row?;
                let at = row[2].as_u64().unwrap_or_default() as usize;
                let is_past_the_end = lists[at].len() == k as usize || row[1].as_f64() < min_score;
                if is_past_the_end && length.is_none() {
                    break;
                }
                if !is_past_the_end && self.shared.iter().all(|attribute| attribute.is_shared(&ids[at], &row[0])) {
                    lists[at].push(row);
                }
            }
        }
        Ok(lists)
    }
}

fn csv_lines(id: &Value, rows: &[Vec<Value>]) -> String {
    let (subject, mut lines) = (csv_id(id), String::new());
    for (rank, row) in (1..).zip(rows) {
        let _ = writeln!(lines, "{subject},{rank},{},{}", csv_id(&row[0]), row[1]);
    }
    lines
}

/// Text is always quoted, or MySQL would take `NULL` for none. An id has to match the database's own, so only one with
/// which a spreadsheet could call something gets the mark for plain text, and `-Nx3` or `+4420` does not.
fn csv_id(id: &Value) -> String {
    let Some(text) = id.as_str() else { return id.to_string() };
    let mark = if output::starts_formula(text) && text.contains(['(', '|', '!']) { "'" } else { "" };
    format!("\"{mark}{}\"", text.replace('"', "\"\""))
}
