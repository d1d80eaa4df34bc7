//! The options that point at tables. They hold names and values, never SQL; `store` checks them against the schema.

mod kinds;

use serde_json::Value;

pub use self::kinds::{About, INPUT_KINDS, InputKind, OurTable};
use super::Searchable;
use super::reader::{OptionReader, strings, wrong};
use crate::error::{Result, excerpt, invalid, suggest};
use crate::limits;

/// Fields that are read only if the options name their columns. They are the last of the documents'.
const NAMED_ONLY: [&str; 2] = ["published", "attributes"];

/// Where each kind of row comes from.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// In the order of [`INPUT_KINDS`]. Only the events may have several.
    pub all: Vec<Input>,
    /// The id, the time and the attributes in the documents' table, if the options name any.
    pub document_attributes: Option<Input>,
    pub searchable: Searchable,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub kind: &'static InputKind,
    /// Its place in the options, such as `ratings` or `events[1]`.
    pub option: String,
    /// Whether the options say nothing of it.
    pub is_default: bool,
    pub schema: Option<String>,
    pub table: String,
    pub fields: Vec<InputField>,
    pub joins: Vec<Join>,
    /// Each column with the values that it may have.
    pub filters: Vec<(String, Vec<Value>)>,
    pub fixed_kind: Option<String>,
    /// What keeps this table's numbered sessions apart from those of the others; empty if nothing has to.
    pub session_prefix: String,
}

#[derive(Clone, Debug)]
pub struct InputField {
    pub name: &'static str,
    /// Several only for `text` and `attributes`; none if the user has set the field to null.
    pub columns: Vec<String>,
    /// Whether it is an error for the table to lack the columns.
    pub required: bool,
}

/// A column that holds the unique key of another table.
#[derive(Clone, Debug)]
pub struct Join {
    pub column: String,
    pub table: String,
    pub key: String,
}

impl Inputs {
    /// The first input for the option of that name.
    pub fn get(&self, kind: &str) -> Option<&Input> {
        self.all.iter().find(|input| input.kind.name == kind)
    }

    pub fn is_option(name: &str) -> bool {
        INPUT_KINDS.iter().any(|kind| kind.name == name)
    }

    pub(super) fn read(read: &mut OptionReader) -> Result<Self> {
        let mut all = Vec::new();
        for kind in INPUT_KINDS {
            let ours = Input::new(kind);
            match read.raw(kind.name) {
                None if kind.table == OurTable::None => {}
                None => all.push(Input { is_default: true, schema: Some("main".into()), ..ours }),
                Some(Value::Null) => {}
                Some(Value::Array(tables)) if kind.name == "events" && !tables.is_empty() => {
                    all.extend(several(&ours, tables)?);
                }
                Some(value) => all.push(ours.pointed_at(value)?),
            }
        }
        let documents = all.iter_mut().find(|input| input.kind.name == "documents");
        let document_attributes = documents.and_then(Input::split_off_attributes);
        Ok(Self { all, document_attributes, searchable: Searchable::read(read)? })
    }
}

/// Order 17 is not visit 17, so numbers are one session in two tables only under one name. Two tokens are never equal
/// by chance, so those are one session under any names.
fn several(ours: &Input, tables: &[Value]) -> Result<Vec<Input>> {
    let input =
        |(place, value)| Input { option: format!("{}[{place}]", ours.option), ..ours.clone() }.pointed_at(value);
    let mut inputs: Vec<Input> = tables.iter().enumerate().map(input).collect::<Result<_>>()?;
    for input in inputs.iter_mut().filter(|_| tables.len() > 1) {
        let name = input.session_name().filter(|name| name != "session");
        input.session_prefix = name.map_or(String::new(), |name| name + "\u{1f}");
    }
    Ok(inputs)
}

impl Input {
    fn new(kind: &'static InputKind) -> Self {
        let fields = kind.fields.iter().map(|&name| InputField {
            name,
            columns: if NAMED_ONLY.contains(&name) { Vec::new() } else { vec![name.into()] },
            required: !kind.optional.contains(&name),
        });
        Self {
            kind,
            option: kind.name.into(),
            is_default: false,
            schema: None,
            table: kind.our_table(),
            fields: fields.collect(),
            joins: Vec::new(),
            filters: Vec::new(),
            fixed_kind: None,
            session_prefix: String::new(),
        }
    }

    /// Whether this is the table that `recsys_init` makes.
    pub fn is_ours(&self) -> bool {
        self.table.strip_prefix("recsys_") == Some(self.kind.name)
            && self.schema.as_ref().is_none_or(|name| name == "main")
    }

    /// The name of the session's column, in lower case. A joined key goes by the column that holds it, and a plain
    /// `id` by its table.
    fn session_name(&self) -> Option<String> {
        let named = self.fields[self.kind.field("session")?].columns.first()?;
        let holder = self.joins.iter().find(|join| named.eq_ignore_ascii_case(&format!("{}.{}", join.table, join.key)));
        let named = holder.map_or(named, |join| &join.column).to_lowercase();
        let own = self.table.to_lowercase();
        Some(match named.rsplit_once('.').unwrap_or((&own, &named)) {
            (table, "id" | "rowid") => format!("{}_id", table.trim_end_matches('s')),
            (_, column) => column.into(),
        })
    }

    fn split_off_attributes(&mut self) -> Option<Self> {
        let attributes = self.fields.split_off(self.fields.len() - NAMED_ONLY.len());
        let are_named = attributes.iter().any(|field| !field.columns.is_empty());
        are_named.then(|| Self { fields: [&self.fields[..1], &attributes].concat(), ..self.clone() })
    }

    fn pointed_at(mut self, value: &Value) -> Result<Self> {
        match value {
            Value::String(table) => self.table = table.clone(),
            Value::Object(names) => names.iter().try_for_each(|(key, value)| self.set(key, value))?,
            _ => return Err(wrong(&self.option, "a table's name, an object of names, or null", value)),
        }
        let option = &self.option;
        if self.fixed_kind.is_some() && value["kind"].is_string() {
            return Err(invalid!("the option \"{option}\" has both \"kind\" and \"fixed_kind\"; leave one out"));
        }
        if self.kind.name == "users" && self.fields[1].columns.is_empty() {
            return Err(invalid!("the option \"{option}\" needs \"attributes\": a list of the columns to read"));
        }
        Ok(self)
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        let path = format!("{}.{}", self.option, excerpt(key));
        let name = || value.as_str().map(String::from).ok_or_else(|| wrong(&path, "a name", value));
        let has_kinds = self.kind.field("kind").is_some();
        match (key, self.fields.iter_mut().find(|field| field.name == key)) {
            ("table", _) => self.table = name()?,
            ("schema", _) => self.schema = Some(name()?),
            ("join" | "where" | "fixed_kind", _) if value.is_null() => {}
            ("join", _) => self.joins = entries(&path, value, "{\"order_id\": \"orders.id\"}", join)?,
            ("where", _) => self.filters = entries(&path, value, "{\"status\": [\"paid\", null]}", filter)?,
            ("fixed_kind", _) if has_kinds => {
                let is_sound = |kind: &&str| !kind.trim().is_empty() && is_plain(kind);
                let kind = value.as_str().filter(is_sound).ok_or_else(|| wrong(&path, "the name of a kind", value))?;
                self.fixed_kind = Some(kind.into());
            }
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
                let known = ["table", "schema", "join", "where"].into_iter().chain(has_kinds.then_some("fixed_kind"));
                let known = known.chain(self.kind.fields.iter().copied());
                return Err(invalid!("unknown option \"{path}\"; {}", suggest(key, known)));
            }
        }
        Ok(())
    }
}

/// Reads an object that maps columns to something, as in the `example`.
fn entries<T>(path: &str, value: &Value, example: &str, read: fn(&str, &Value) -> Option<T>) -> Result<Vec<T>> {
    let wrong = |value: &Value| wrong(path, &format!("an object such as {example}"), value);
    let entry =
        |(column, to): (&String, &Value)| read(column, to).ok_or_else(|| wrong(&serde_json::json!({column: to})));
    value.as_object().ok_or_else(|| wrong(value))?.iter().map(entry).collect()
}

fn join(column: &str, target: &Value) -> Option<Join> {
    let (table, key) = target.as_str()?.rsplit_once('.')?;
    Some(Join { column: column.into(), table: table.into(), key: key.into() })
}

/// One value stands for a list of it.
fn filter(column: &str, values: &Value) -> Option<(String, Vec<Value>)> {
    let values = values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
    let is_sound = |value: &Value| !value.is_array() && !value.is_object() && value.as_str().is_none_or(is_plain);
    (!values.is_empty() && values.iter().all(is_sound)).then(|| (column.into(), values.into()))
}

/// Whether a text can be an SQL literal, and an id.
fn is_plain(text: &str) -> bool {
    text.len() <= limits::ID_BYTES && !text.contains('\0')
}
