//! From a model's options to SQL over the rows of one of its inputs. It keeps the rows that `store/input/` reads.

use std::collections::VecDeque;

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use serde_json::Value;

use crate::database::Model;
use crate::output::{json, plain};

/// What queries call an input's own table. A joined one goes by its name.
const OWN: &str = "recsys_input";

pub struct Input<'a> {
    kind: &'a str,
    option: &'a Value,
}

impl<'a> Input<'a> {
    /// As the options name it, or else our own table.
    pub fn of(model: &'a Model, kind: &'a str) -> Self {
        Self { kind, option: model.options.get(kind).unwrap_or(&Value::Null) }
    }

    /// Each table of a kind that may have several; none if the options leave it out.
    pub fn all(model: &'a Model, kind: &'a str) -> Vec<Self> {
        match model.options.get(kind) {
            None => vec![Self::of(model, kind)],
            Some(option) => listed(option).iter().map(|option| Self { kind, option }).collect(),
        }
    }

    /// The columns that the options name for a field.
    pub fn named(&self, field: &str) -> impl Iterator<Item = &'a str> {
        listed(&self.option[field]).iter().filter_map(Value::as_str)
    }

    /// The field's first column, as SQL.
    pub fn field(&self, field: &str) -> String {
        match self.option.get(field) {
            Some(Value::Null) => "NULL".into(),
            _ => self.column(self.named(field).next().unwrap_or(field)),
        }
    }

    /// The same, or NULL if the table lacks the column.
    pub fn optional_field(&self, db: &Connection, field: &str) -> String {
        let column = self.field(field);
        if self.can_select(db, &column) { column } else { "NULL".into() }
    }

    /// A column of the table, or `table.column` of a joined one. It is qualified, or SQLite would read a missing one as a
    /// string.
    pub fn column(&self, name: &str) -> String {
        let (table, column) = self.locate(name);
        format!("{}.{}", quoted(table), quoted(column))
    }

    /// `FROM` and `WHERE` for the rows that the model reads. More conditions may follow, each with `AND`.
    pub fn rows(&self) -> String {
        let schema = self.option["schema"].as_str().map_or(String::new(), |schema| quoted(schema) + ".");
        let mut sql = format!("FROM {schema}{} {OWN}", quoted(&self.table()));
        // Each table comes after the one that leads to it, whatever order the options have.
        let (mut reached, mut left) = (VecDeque::from([OWN]), Vec::from_iter(self.joins()));
        while let Some(from) = reached.pop_front() {
            for (column, table, key) in left.extract_if(.., |(column, ..)| self.locate(column).0 == from) {
                reached.push_back(table);
                let (table, key) = (quoted(table), quoted(key));
                // The plus leaves it to the key's type how the two compare, as with a foreign key.
                sql += &format!(" LEFT JOIN {schema}{table} ON {table}.{key} = +{}", self.column(column));
            }
        }
        sql += " WHERE true";
        for (column, values) in self.entries("where") {
            let values = values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
            let values: Vec<String> = values.iter().map(|value| literal(&canonical(value))).collect();
            sql += &format!(" AND recsys_canonical({}) IN ({})", self.column(column), values.join(", "));
        }
        sql
    }

    /// False if a table or a column is not there, as in a file that was made for serving.
    pub fn can_select(&self, db: &Connection, columns: &str) -> bool {
        db.prepare(&format!("SELECT {columns} {}", self.rows())).is_ok()
    }

    fn table(&self) -> String {
        self.option.as_str().or(self.option["table"].as_str()).map_or(format!("recsys_{}", self.kind), String::from)
    }

    /// What a query calls the table that has a column, and the column's own name.
    fn locate<'n>(&self, name: &'n str) -> (&'a str, &'n str) {
        let after = |table: &str| {
            let (start, rest) = name.split_at_checked(table.len())?;
            rest.strip_prefix('.').filter(|_| start.eq_ignore_ascii_case(table))
        };
        // Where a table joins itself, its name stands for the joined one, except in that join.
        let mut others = self.joins().filter(|(column, ..)| *column != name);
        let joined = others.find_map(|(_, table, _)| Some((table, after(table)?)));
        joined.unwrap_or((OWN, after(&self.table()).unwrap_or(name)))
    }

    /// Each column that leads to another table, with that table and its key.
    fn joins(&self) -> impl Iterator<Item = (&'a str, &'a str, &'a str)> {
        self.entries("join").filter_map(|(column, to)| {
            let (table, key) = to.as_str()?.rsplit_once('.')?;
            Some((column.as_str(), table, key))
        })
    }

    fn entries(&self, key: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        self.option[key].as_object().into_iter().flatten()
    }
}

/// An option may be one value in place of an array.
fn listed(option: &Value) -> &[Value] {
    match option {
        Value::Null => &[],
        Value::Array(all) => all,
        one => std::slice::from_ref(one),
    }
}

/// Gives a connection the function that `Input::rows` uses.
pub fn register(db: &Connection) -> rusqlite::Result<()> {
    db.create_scalar_function("recsys_canonical", 1, FunctionFlags::SQLITE_DETERMINISTIC, |row| {
        Ok(canonical(&json(row.get_raw(0))))
    })
}

/// One text for all the ways to spell a value of a `where`.
fn canonical(value: &Value) -> String {
    let text = plain(value).to_lowercase();
    match text.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(&text) {
        "true" | "t" => "1",
        "false" | "f" => "0",
        other => other,
    }
    .into()
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
