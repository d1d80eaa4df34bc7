//! The options that point at tables. They hold names, never SQL; `store` checks them against the schema.

use serde_json::Value;

use super::Searchable;
use super::reader::{OptionReader, strings, wrong};
use crate::error::{Result, excerpt, invalid, suggest};

/// Fields of the documents that are read only if the options name their columns.
const DOCUMENT_ATTRIBUTES: [&str; 2] = ["published", "attributes"];

/// Where each kind of row comes from. `None` leaves it out.
#[derive(Clone, Debug)]
pub struct Inputs {
    pub documents: Option<Input>,
    /// The id, the time and the attributes in the documents' table, if the options name any.
    pub document_attributes: Option<Input>,
    pub attributes: Option<Input>,
    pub searchable: Searchable,
    pub events: Option<Input>,
    pub ratings: Option<Input>,
    pub sessions: Option<Input>,
    pub labels: Option<Input>,
    pub exposures: Option<Input>,
    pub vectors: Option<Input>,
    pub embeddings: Option<Input>,
}

#[derive(Clone, Debug)]
pub struct Input {
    /// The option's name.
    pub kind: &'static str,
    /// Whether the options say nothing of it.
    pub is_default: bool,
    pub schema: Option<String>,
    pub table: String,
    pub fields: Vec<InputField>,
}

#[derive(Clone, Debug)]
pub struct InputField {
    pub name: &'static str,
    /// Several only for a document's `text` and `attributes`; none if the user has set the field to null.
    pub columns: Vec<String>,
    /// Whether it is an error for the table to lack the columns.
    pub required: bool,
}

impl Inputs {
    /// The input for the option of that name.
    pub fn get(&self, kind: &str) -> Option<&Input> {
        let all = [
            &self.documents,
            &self.attributes,
            &self.events,
            &self.ratings,
            &self.sessions,
            &self.labels,
            &self.exposures,
            &self.vectors,
            &self.embeddings,
        ];
        all.into_iter().flatten().find(|input| input.kind == kind)
    }

    /// The inputs about people that are the user's own tables, from which we delete nothing.
    pub fn foreign_logs(&self) -> impl Iterator<Item = &Input> {
        [&self.ratings, &self.sessions, &self.events, &self.exposures]
            .into_iter()
            .flatten()
            .filter(|input| !input.is_ours())
    }

    pub(super) fn read(read: &mut OptionReader) -> Result<Self> {
        let mut input = |kind, fields: &[&'static str], optional: &[&str]| {
            let fields = fields.iter().map(|&name| InputField {
                name,
                columns: if DOCUMENT_ATTRIBUTES.contains(&name) { Vec::new() } else { vec![name.into()] },
                required: !optional.contains(&name),
            });
            let ours = Input {
                kind,
                is_default: false,
                schema: None,
                table: format!("recsys_{kind}"),
                fields: fields.collect(),
            };
            match read.raw(kind) {
                None if kind == "vectors" || kind == "embeddings" => Ok(None),
                None => Ok(Some(Input { is_default: true, schema: Some("main".into()), ..ours })),
                Some(Value::Null) => Ok(None),
                Some(value) => ours.pointed_at(value).map(Some),
            }
        };
        let fields = ["id", "title", "text", "published", "attributes"];
        let mut documents = input("documents", &fields, &["title", "published", "attributes"])?;
        Ok(Self {
            document_attributes: documents.as_mut().and_then(Input::split_off_attributes),
            documents,
            attributes: input("attributes", &["item", "name", "value"], &[])?,
            events: input(
                "events",
                &["user", "item", "kind", "amount", "at", "session"],
                &["user", "kind", "amount", "at", "session"],
            )?,
            ratings: input("ratings", &["user", "item", "rating", "at"], &["at"])?,
            sessions: input("sessions", &["session", "item", "at", "user"], &["at", "user"])?,
            labels: input("labels", &["item", "label"], &[])?,
            exposures: input("exposures", &["experiment", "user", "arm", "at"], &[])?,
            embeddings: input("embeddings", &["item", "vector"], &[])?,
            vectors: input("vectors", &["item", "vector"], &[])?,
            searchable: Searchable::read(read)?,
        })
    }
}

impl Input {
    /// Whether this is the table that `recsys_init` makes.
    pub fn is_ours(&self) -> bool {
        self.table.strip_prefix("recsys_") == Some(self.kind) && self.schema.as_ref().is_none_or(|name| name == "main")
    }

    /// The place of a field among the input's.
    pub fn field(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    fn split_off_attributes(&mut self) -> Option<Self> {
        let attributes = self.fields.split_off(self.fields.len() - DOCUMENT_ATTRIBUTES.len());
        let are_named = attributes.iter().any(|field| !field.columns.is_empty());
        are_named.then(|| Self { fields: [&self.fields[..1], &attributes].concat(), ..self.clone() })
    }

    fn pointed_at(mut self, value: &Value) -> Result<Self> {
        match value {
            Value::String(table) => self.table = table.clone(),
            Value::Object(names) => names.iter().try_for_each(|(key, value)| self.set(key, value))?,
            _ => return Err(wrong(self.kind, "a table's name, an object of names, or null", value)),
        }
        Ok(self)
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        let path = format!("{}.{}", self.kind, excerpt(key));
        let name = || value.as_str().map(String::from).ok_or_else(|| wrong(&path, "a name", value));
        match (key, self.fields.iter_mut().find(|field| field.name == key)) {
            ("table", _) => self.table = name()?,
            ("schema", _) => self.schema = Some(name()?),
            (_, Some(field)) => {
                field.columns = match value {
                    Value::Null if !field.required || key == "text" => Vec::new(),
                    Value::Array(columns) if key == "attributes" && columns.is_empty() => Vec::new(),
                    Value::Array(_) if key == "text" || key == "attributes" => strings(value)
                        .filter(|columns| !columns.is_empty())
                        .ok_or_else(|| wrong(&path, "a name or a list of names", value))?,
                    _ => vec![name()?],
                };
                field.required = true;
            }
            (_, None) => {
                let known = ["table", "schema"].into_iter().chain(self.fields.iter().map(|field| field.name));
                return Err(invalid!("unknown option \"{path}\"; {}", suggest(key, known)));
            }
        }
        Ok(())
    }
}
