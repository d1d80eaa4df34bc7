//! Items' titles, labels and attributes, from whichever tables the model was trained on.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use rusqlite::{Connection, params_from_iter};
use serde_json::Value;

use crate::database::Model;
use crate::input::{Input, literal};
use crate::output::{json, plain};

/// Which items to read; `None` for all.
type Ids<'a> = Option<&'a [&'a Value]>;

/// Pairs of an id and a text; `None` if a table or a column is not there, as in a file made for serving.
fn pairs(db: &Connection, input: &Input, [id, text]: [&str; 2], ids: Ids) -> Result<Option<Vec<(String, String)>>> {
    let mut sql = format!("SELECT {id}, {text} {}", input.rows());
    if ids.is_some() {
        sql += &format!(
            " AND {id} IN (SELECT value FROM json_each(?1) UNION ALL SELECT CAST(value AS TEXT) FROM json_each(?1)
                           UNION ALL SELECT unhex(value) FROM json_each(?1) WHERE length(value) = 32)"
        );
    }
    let Ok(mut statement) = db.prepare(&sql) else { return Ok(None) };
    let ids = params_from_iter(ids.map(serde_json::to_string).transpose()?);
    let pair = |row: &rusqlite::Row| Ok((plain(&json(row.get_ref(0)?)), plain(&json(row.get_ref(1)?))));
    Ok(Some(statement.query_map(ids, pair)?.collect::<rusqlite::Result<_>>()?))
}

pub struct Titles(HashMap<String, String>);

impl Titles {
    /// A document without a title goes by the start of its text.
    pub fn read(db: &Connection, model: &Model, ids: Ids) -> Result<Self> {
        let documents = Input::of(model, "documents");
        let [title, text] = ["title", "text"].map(|field| documents.optional_field(db, field));
        let title = format!("coalesce(nullif({title}, ''), substr({text}, 1, 70))");
        Ok(Self(pairs(db, &documents, [&documents.field("id"), &title], ids)?.into_iter().flatten().collect()))
    }

    pub fn of(&self, id: &Value) -> Value {
        self.0.get(&plain(id)).filter(|title| !title.is_empty()).cloned().into()
    }
}

/// Each item's title and text as one, by its id's plain text.
pub fn wordings(db: &Connection, model: &Model, ids: &[&Value]) -> Result<HashMap<String, String>> {
    let documents = Input::of(model, "documents");
    let first = ["title", "text"].map(|field| documents.optional_field(db, field));
    let others = documents.named("text").skip(1).map(|column| documents.column(column));
    let wording = format!("concat_ws(' ', {})", first.into_iter().chain(others).collect::<Vec<_>>().join(", "));
    Ok(pairs(db, &documents, [&documents.field("id"), &wording], Some(ids))?.into_iter().flatten().collect())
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
    Ok(grouped(pairs(db, &input, [&input.field("item"), &input.field("label")], Some(ids))?))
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
        let [name, value] = ["name", "value"].map(|field| format!("CAST({} AS TEXT)", rows.field(field)));
        let both = format!("json_array({name}, {value})");
        for (item, both) in pairs(db, &rows, [&rows.field("item"), &both], Some(ids))?.into_iter().flatten() {
            if let (Some(name), Some(value)) = serde_json::from_str::<(Option<String>, _)>(&both)? {
                add(&name, item, value);
            }
        }
    }
    let published = documents.named("published").map(|column| ("published", column));
    for (name, column) in documents.named("attributes").map(|column| (column, column)).chain(published) {
        let values = pairs(db, &documents, [&documents.field("id"), &documents.column(column)], Some(ids))?;
        values.into_iter().flatten().for_each(|(item, value)| add(name, item, value));
    }
    Ok(found.into_iter().map(|(name, pairs)| (name, grouped(Some(pairs)))).collect())
}

/// Each item's values of one attribute.
pub struct Attribute(Texts);

impl Attribute {
    /// From the rows of attributes, or else from the documents' column of that name.
    pub fn read(db: &Connection, model: &Model, name: &str) -> Result<Self> {
        let (rows, documents) = (Input::of(model, "attributes"), Input::of(model, "documents"));
        let value = format!("iif({} = {}, {}, NULL)", rows.field("name"), literal(name), rows.field("value"));
        let mut values = grouped(pairs(db, &rows, [&rows.field("item"), &value], None)?);
        if values.is_empty() {
            values = grouped(pairs(db, &documents, [&documents.field("id"), &documents.column(name)], None)?);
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
