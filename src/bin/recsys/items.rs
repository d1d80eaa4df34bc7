//! What is known about items beside the model: their titles and labels, in whichever tables it was trained on.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::Connection;
use serde_json::Value;

use crate::database::Model;
use crate::output::{json, plain};

/// One of a model's inputs, as its options name it.
struct Input<'a> {
    kind: &'a str,
    option: &'a Value,
}

impl<'a> Input<'a> {
    fn of(model: &'a Model, kind: &'a str) -> Self {
        Self { kind, option: model.options.get(kind).unwrap_or(&Value::Null) }
    }

    fn table(&self) -> String {
        let ours = format!("recsys_{}", self.kind);
        quoted(self.option.as_str().or(self.option["table"].as_str()).unwrap_or(&ours))
    }

    /// The field's first column. It is qualified, or SQLite would read a missing one as a string.
    fn column(&self, field: &str) -> String {
        let named = &self.option[field];
        format!("input.{}", quoted(named.as_str().or(named[0].as_str()).unwrap_or(field)))
    }

    /// Pairs of an id and a text; `None` if the table or a column is not there, as in a file made for serving.
    fn pairs(&self, db: &Connection, columns: [&str; 2], ids: &[&Value]) -> Result<Option<Vec<(String, String)>>> {
        let [id, text] = columns;
        let sql = format!(
            "SELECT {id}, {text} FROM {} input
             WHERE {id} IN (SELECT value FROM json_each(?1) UNION ALL SELECT CAST(value AS TEXT) FROM json_each(?1))",
            self.table()
        );
        let Ok(mut statement) = db.prepare(&sql) else { return Ok(None) };
        let pair = |row: &rusqlite::Row| Ok((plain(&json(row.get_ref(0)?)), plain(&json(row.get_ref(1)?))));
        Ok(Some(statement.query_map([serde_json::to_string(ids)?], pair)?.collect::<rusqlite::Result<_>>()?))
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub struct Titles(HashMap<String, String>);

impl Titles {
    /// Reads the titles of `ids`. A document without one goes by the start of its text.
    pub fn read(db: &Connection, model: &Model, ids: &[&Value]) -> Result<Self> {
        let documents = Input::of(model, "documents");
        let start = format!("substr({}, 1, 70)", documents.column("text"));
        for title in [format!("coalesce(nullif({}, ''), {start})", documents.column("title")), start] {
            if let Some(pairs) = documents.pairs(db, [&documents.column("id"), &title], ids)? {
                return Ok(Self(pairs.into_iter().collect()));
            }
        }
        Ok(Self(HashMap::new()))
    }

    pub fn of(&self, id: &Value) -> Value {
        self.0.get(&plain(id)).filter(|title| !title.is_empty()).cloned().into()
    }
}

/// The labels of `ids`, by each id's plain text.
pub fn labels(db: &Connection, model: &Model, ids: &[&Value]) -> Result<HashMap<String, Vec<String>>> {
    let input = Input::of(model, "labels");
    let mut labels: HashMap<String, Vec<String>> = HashMap::new();
    for (item, label) in input.pairs(db, [&input.column("item"), &input.column("label")], ids)?.unwrap_or_default() {
        let own = labels.entry(item).or_default();
        if !label.is_empty() && !own.contains(&label) {
            own.push(label);
        }
    }
    Ok(labels)
}

/// Every item that has a vector, in order of id.
pub fn all(db: &Connection, model: &Model) -> Result<Vec<Value>> {
    let mut statement = db.prepare("SELECT item FROM recsys_item_vectors WHERE model = ?1 ORDER BY item")?;
    Ok(statement.query_map([&model.name], |row| row.get_ref(0).map(json))?.collect::<rusqlite::Result<_>>()?)
}

pub fn floats(vector: &[u8]) -> impl Iterator<Item = f32> {
    vector.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes))
}
