//! Items' titles, labels and attributes, from whichever tables the model was trained on.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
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
             WHERE {id} IN (SELECT value FROM json_each(?1) UNION ALL SELECT CAST(value AS TEXT) FROM json_each(?1)
                            UNION ALL SELECT unhex(value) FROM json_each(?1) WHERE length(value) = 32)",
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
        let title = documents.column("title");
        // A table may lack either column.
        for title in [format!("coalesce(nullif({title}, ''), {start})"), title, start] {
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

/// Each item's distinct texts, by its id's plain text.
pub type Texts = HashMap<String, Vec<String>>;

fn grouped(pairs: Option<Vec<(String, String)>>) -> Texts {
    let mut groups = Texts::new();
    for (item, text) in pairs.into_iter().flatten().filter(|(_, text)| !text.is_empty()) {
        let own = groups.entry(item).or_default();
        if !own.contains(&text) {
            own.push(text);
        }
    }
    groups
}

pub fn labels(db: &Connection, model: &Model, ids: &[&Value]) -> Result<Texts> {
    let input = Input::of(model, "labels");
    Ok(grouped(input.pairs(db, [&input.column("item"), &input.column("label")], ids)?))
}

/// The attributes that the model read, each under its name in lower case, with each item's values.
pub fn attributes(db: &Connection, model: &Model, ids: &[&Value]) -> Result<BTreeMap<String, Texts>> {
    let (rows, documents) = (Input::of(model, "attributes"), Input::of(model, "documents"));
    let mut found: BTreeMap<String, Vec<(String, String)>> = BTreeMap::new();
    let mut add = |name: &str, item: String, value: String| {
        // A JSON array is how one cell holds several tags.
        let values: Vec<String> = serde_json::from_str(&value).unwrap_or_else(|_| vec![value]);
        let pairs = values.into_iter().map(|value| (item.clone(), value));
        found.entry(name.trim().to_lowercase()).or_default().extend(pairs);
    };
    if model.has_read("attributes") {
        let [name, value] = ["name", "value"].map(|field| format!("CAST({} AS TEXT)", rows.column(field)));
        let both = format!("json_array({name}, {value})");
        for (item, both) in rows.pairs(db, [&rows.column("item"), &both], ids)?.into_iter().flatten() {
            if let (Some(name), Some(value)) = serde_json::from_str::<(Option<String>, _)>(&both)? {
                add(&name, item, value);
            }
        }
    }
    let named = &documents.option["attributes"];
    let columns = named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice).iter().filter_map(Value::as_str);
    let published = documents.option["published"].as_str().map(|column| ("published", column));
    for (name, column) in columns.map(|column| (column, column)).chain(published) {
        let pairs = documents.pairs(db, [&documents.column("id"), &format!("input.{}", quoted(column))], ids)?;
        pairs.into_iter().flatten().for_each(|(item, value)| add(name, item, value));
    }
    Ok(found.into_iter().map(|(name, pairs)| (name, grouped(Some(pairs)))).collect())
}

/// Each item's values of one attribute.
pub struct Attribute(Texts);

impl Attribute {
    /// From the rows of attributes, or else from the documents' column of that name.
    pub fn read(db: &Connection, model: &Model, name: &str, ids: &[&Value]) -> Result<Self> {
        let (rows, documents) = (Input::of(model, "attributes"), Input::of(model, "documents"));
        let value =
            format!("iif({} = '{}', {}, NULL)", rows.column("name"), name.replace('\'', "''"), rows.column("value"));
        let mut values = grouped(rows.pairs(db, [&rows.column("item"), &value], ids)?);
        if values.is_empty() {
            values =
                grouped(documents.pairs(db, [&documents.column("id"), &format!("input.{}", quoted(name))], ids)?);
        }
        ensure!(!values.is_empty(), "no item has the attribute {name:?}; `recsys import DB attributes` reads them");
        Ok(Self(values))
    }

    /// Items that have no value belong together, like the pages in a site's main language.
    pub fn is_shared(&self, one: &Value, other: &Value) -> bool {
        match (self.0.get(&plain(one)), self.0.get(&plain(other))) {
            (Some(one), Some(other)) => one.iter().any(|value| other.contains(value)),
            (one, other) => one == other,
        }
    }
}

/// Every item that has a vector, in order of id.
pub fn all(db: &Connection, model: &Model) -> Result<Vec<Value>> {
    let mut statement = db.prepare(
        "SELECT item FROM recsys_item_vectors WHERE model = ?1 AND recsys_is_listed(item, ?1) ORDER BY item",
    )?;
    Ok(statement.query_map([&model.name], |row| row.get_ref(0).map(json))?.collect::<rusqlite::Result<_>>()?)
}

pub fn floats(vector: &[u8]) -> impl Iterator<Item = f32> {
    vector.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes))
}
