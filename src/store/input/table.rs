//! An input whose names have been checked against the schema, and the parts of the queries that read it.

use rusqlite::Connection;

use super::filter;
use super::joins::{self, Link};
use crate::data::marks::{Mark, Marks};
use crate::error::{Error, Result, excerpt, invalid, suggest};
use crate::options::{Input, InputField};
use crate::store::{literal, quoted};

pub struct InputTable {
    pub input: Input,
    /// The input's own table, which queries call `t`, and then each joined one, after the one that it hangs on.
    pub sources: Vec<Source>,
    /// `None` for an optional field that the table lacks.
    pub columns: Vec<Option<Column>>,
    /// SQL for whether a row passes the `where`.
    pub filter: String,
}

/// A table or view.
pub struct Source {
    pub name: String,
    /// The name as SQL, with its schema.
    pub sql: String,
    pub has_rowid: bool,
    pub columns: Vec<String>,
    pub link: Option<Link>,
}

#[derive(Clone)]
pub struct Column {
    /// A place among the sources.
    pub source: usize,
    pub name: String,
    /// As the options have it, perhaps after its table's name.
    pub written: String,
}

pub fn alias(source: usize) -> String {
    if source == 0 { "t".into() } else { format!("t{source}") }
}

impl Column {
    /// A name with its table's before it is never taken for a string.
    pub fn sql(&self) -> String {
        format!("{}.{}", alias(self.source), quoted(&self.name))
    }

    /// Finds the column that the `part` of an input's option names. A table's name stands for the joined one, even
    /// where a table joins itself.
    pub fn find(sources: &[Source], written: &str, part: &str, input: &Input) -> Result<Self> {
        let after_table = |source: &Source| {
            let (table, rest) = written.split_at_checked(source.name.len())?;
            rest.strip_prefix('.').filter(|_| table.eq_ignore_ascii_case(&source.name))
        };
        let qualified =
            sources.iter().enumerate().rev().find_map(|(place, source)| Some((place, after_table(source)?)));
        let (source, name) = qualified.filter(|_| !sources[0].has(written)).unwrap_or((0, written));
        if sources[source].has(name) {
            return Ok(Self { source, name: name.into(), written: written.into() });
        }
        let known = |(place, own): (usize, &Source)| {
            let table = if place == 0 && qualified.is_none() { String::new() } else { own.name.clone() + "." };
            Vec::from_iter(own.columns.iter().map(|column| table.clone() + column))
        };
        let known: Vec<String> = sources.iter().enumerate().flat_map(known).collect();
        let joined = known.iter().find(|own| own.rsplit_once('.').is_some_and(|own| own.1.eq_ignore_ascii_case(name)));
        let help = match (joined, written.rsplit_once('.').filter(|_| qualified.is_none())) {
            (Some(joined), _) => format!("did you mean \"{joined}\"?"),
            (_, Some((table, _))) => format!("no \"join\" leads to a table \"{}\"", excerpt(table)),
            _ => suggest(written, known.iter().map(String::as_str)),
        };
        Err(invalid!(
            "\"{}\" has no column \"{}\"; name the right one as \"{part}\" in the option \"{}\": {help}",
            excerpt(&sources[source].name),
            excerpt(name),
            input.option
        ))
    }
}

impl Source {
    /// A table in the input's schema.
    pub fn open(db: &Connection, input: &Input, name: &str) -> Result<Self> {
        let sql = input.schema.as_deref().into_iter().chain([name]).map(quoted).collect::<Vec<_>>().join(".");
        let all = db.prepare(&format!("SELECT * FROM {sql}")).map_err(|cause| match Error::from(cause) {
            Error::Database { code: rusqlite::ffi::SQLITE_ERROR, message } => invalid!(
                "cannot read \"{}\" for the option \"{}\" ({}); name a table or view{}",
                excerpt(name),
                input.option,
                excerpt(&message),
                if name == input.table { ", or null for none" } else { " in \"join\"" }
            ),
            other => other,
        })?;
        // In some versions of SQLite a view has a rowid too, which says nothing.
        let has_rowid = db.column_exists(input.schema.as_deref(), name, "_rowid_").unwrap_or(false);
        let columns = all.column_names().into_iter().map(String::from).collect();
        Ok(Self { name: name.into(), sql, has_rowid, columns, link: None })
    }

    pub fn has(&self, column: &str) -> bool {
        let rowid = self.has_rowid.then_some("rowid");
        self.columns.iter().map(String::as_str).chain(rowid).any(|own| own.eq_ignore_ascii_case(column))
    }
}

impl InputTable {
    /// Only the schema is read.
    pub fn open(db: &Connection, input: &Input) -> Result<Self> {
        let sources = joins::sources(db, input)?;
        let mut columns: Vec<Option<Column>> = Vec::new();
        for InputField { name: field, columns: names, required } in &input.fields {
            let is_read = |name: &&String| {
                // A title that is also named among the texts would count twice.
                let title = if *field == "text" { columns[1].as_ref() } else { None };
                let is_title = title.is_some_and(|title| title.written.eq_ignore_ascii_case(name));
                let is_fixed = *field == "kind" && input.fixed_kind.is_some();
                (*required || sources[0].has(name)) && !is_title && !is_fixed
            };
            let found = names.iter().filter(is_read).map(|name| Column::find(&sources, name, field, input).map(Some));
            let found: Vec<_> = found.collect::<Result<_>>()?;
            columns.extend(if found.is_empty() { vec![None] } else { found });
        }
        Ok(Self { input: input.clone(), filter: filter::condition(&sources, input)?, sources, columns })
    }

    /// Whether the input's own table has rowids.
    pub fn has_rowid(&self) -> bool {
        self.sources[0].has_rowid
    }

    /// The input's own table as SQL.
    pub fn own_table(&self) -> &str {
        &self.sources[0].sql
    }

    /// Whether the input's own table has no row at all.
    pub fn is_empty(&self, db: &Connection) -> Result<bool> {
        Ok(!db.prepare(&format!("SELECT 1 FROM {}", self.own_table()))?.exists([])?)
    }

    /// The column that is read as the field of that name, if any is.
    pub fn field(&self, name: &str) -> Option<&Column> {
        self.columns.get(self.input.kind.field(name)?)?.as_ref()
    }

    /// The column that the `part` of the input's option names.
    pub fn find(&self, written: &str, part: &str) -> Result<Column> {
        Column::find(&self.sources, written, part, &self.input)
    }

    pub fn mark_in<'a>(&self, marks: Option<&'a Marks>) -> Option<&'a Mark> {
        marks?.get(&self.input.option)
    }

    /// A field as SQL.
    pub fn column(&self, field: usize) -> String {
        let fixed = || self.input.fixed_kind.as_deref().filter(|_| self.input.kind.field("kind") == Some(field));
        self.columns[field].as_ref().map_or_else(|| fixed().map_or("NULL".into(), literal), Column::sql)
    }

    /// The rowid as SQL. The plus keeps an ORDER BY from choosing the plan.
    pub fn rowid(&self) -> &'static str {
        if self.has_rowid() { "+t._rowid_" } else { "NULL" }
    }

    /// All fields and the rowid, as SQL.
    pub fn fields(&self) -> String {
        (0..self.columns.len()).map(|field| self.column(field) + ", ").collect::<String>() + self.rowid()
    }

    pub fn source_of(&self, field: usize) -> usize {
        self.columns[field].as_ref().map_or(0, |column| column.source)
    }

    /// The joined sources that lead to this one, and itself.
    pub fn path_to(&self, source: usize) -> Vec<usize> {
        let parent = |&place: &usize| self.sources[place].link.as_ref().map(|link| link.holder.source);
        std::iter::successors(Some(source), parent).filter(|&place| place > 0).collect()
    }

    /// What follows FROM. Rows must have a partner in the source that the query is to `start` from, since SQLite
    /// never starts from the right of a LEFT JOIN.
    pub fn tables(&self, start: usize, hint: &str) -> String {
        let (path, mut joined) = (self.path_to(start), Vec::from_iter(1..self.sources.len()));
        joined.sort_by_key(|place| !path.contains(place));
        let join = |&place: &usize| {
            let (source, side) = (&self.sources[place], if path.contains(&place) { "" } else { "LEFT" });
            Some(format!(" {side} JOIN {} {} ON {}", source.sql, alias(place), source.link.as_ref()?.condition))
        };
        format!("{} t {hint}{}", self.own_table(), joined.iter().filter_map(join).collect::<String>())
    }
}
