//! Where every reader sends its rows: checks each field, and hands the row to the writer.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use rusqlite::types::Value;

use super::kind::{Holds, Kind};
use super::times::{self, Clock, Dates};
use super::values::{self, excerpt};
use super::writer::Writer;
use crate::database;
use crate::output::counted;

pub struct Sink<'db> {
    kind: Kind,
    dates: Option<Dates>,
    pub writer: Writer<'db>,
    /// What the user should hear once the import has succeeded.
    pub notes: Vec<String>,
    /// The file and line at which this import met each document.
    documents: HashMap<String, (Rc<str>, usize)>,
    file: File,
}

struct File {
    name: Rc<str>,
    clock: Clock,
    /// Rows wait here, in order, from the first time that has two readings until a later one settles it.
    waiting: VecDeque<(usize, Vec<String>)>,
    kept: u64,
    skipped: u64,
    first_skipped: Option<String>,
}

impl File {
    fn new(name: &str, dates: Option<Dates>) -> Self {
        let clock = Clock::new(dates);
        Self { name: name.into(), clock, waiting: VecDeque::new(), kept: 0, skipped: 0, first_skipped: None }
    }
}

impl<'db> Sink<'db> {
    pub fn new(writer: Writer<'db>, kind: Kind, dates: Option<Dates>) -> Self {
        Self { kind, dates, writer, notes: Vec::new(), documents: HashMap::new(), file: File::new("", dates) }
    }

    /// Takes the rows that `read` sends as those of the file `name`.
    pub fn file(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.file = File::new(name, self.dates);
        self.writer.start_file();
        read(self).and_then(|()| self.finish_file()).with_context(|| name.to_string())
    }

    fn finish_file(&mut self) -> Result<()> {
        if let (Some((line, fields)), Some(at)) = (self.file.waiting.front(), self.time_field()) {
            return Err(times::question(&fields[at]).context(format!("line {line}")));
        }
        if let Some(first) = &self.file.first_skipped {
            if self.file.kept == 0 {
                bail!("every row lacks a value: {first}");
            }
            self.note(format!("skipped {} for a missing value; the first: {first}", counted(self.file.skipped, "row")));
            self.writer.counts.skipped += self.file.skipped;
        }
        Ok(())
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(format!("{}: {note}", self.file.name));
    }

    pub fn ignoring(&mut self, columns: String) {
        if !columns.is_empty() {
            self.note(format!("left out the columns {columns}"));
        }
    }

    fn time_field(&self) -> Option<usize> {
        self.kind.fields().iter().position(|field| field.holds == Holds::Time)
    }

    /// Takes one row's fields, in the table's order.
    pub fn row(&mut self, line: usize, fields: Vec<String>) -> Result<()> {
        database::check_interrupt()?;
        if let Some(at) = self.time_field().filter(|_| !self.file.waiting.is_empty()) {
            self.file.clock.read(fields[at].trim()).with_context(|| format!("line {line}"))?;
        }
        self.file.waiting.push_back((line, fields));
        while let Some((line, fields)) = self.file.waiting.pop_front() {
            if !self.store(line, &fields).with_context(|| format!("line {line}"))? {
                self.file.waiting.push_front((line, fields));
                break;
            }
        }
        Ok(())
    }

    /// Stores or skips the row, or returns false if it has to wait.
    fn store(&mut self, line: usize, cells: &[String]) -> Result<bool> {
        let text = |text: String| if text.is_empty() { Value::Null } else { Value::Text(text) };
        let mut row = Vec::with_capacity(cells.len());
        for (field, cell) in self.kind.fields().iter().zip(cells) {
            let cell = cell.trim();
            let value = match field.holds {
                Holds::Id => text(values::id(cell)?),
                Holds::Text if cell == values::NO_GENRES => Value::Null,
                Holds::Text => text(values::text(cell)),
                Holds::Labels => values::labels(cell).next().map_or(Value::Null, Value::Text),
                Holds::Rating if values::is_missing(cell) => Value::Null,
                Holds::Rating => Value::Real(
                    values::number(cell)?.with_context(|| format!("the rating {} is not a number", excerpt(cell)))?,
                ),
                Holds::Time => match self.file.clock.read(cell)? {
                    Some(time) => time,
                    None => return Ok(false),
                },
            };
            if field.required && value == Value::Null {
                self.file.skipped += 1;
                self.file.first_skipped.get_or_insert_with(|| format!("line {line} has no {}", field.name));
                return Ok(true);
            }
            row.push(value);
        }
        self.file.kept += 1;
        match self.kind {
            Kind::Labels => {
                values::labels(&cells[1]).try_for_each(|label| self.writer.add(&[row[0].clone(), label.into()]))
            }
            Kind::Documents => self.document(line, &row),
            _ => self.writer.add(&row),
        }?;
        Ok(true)
    }

    /// A later import may change a document, but within one, two versions of it are a mistake.
    fn document(&mut self, line: usize, row: &[Value]) -> Result<()> {
        if let Value::Text(id) = &row[0]
            && let Some((file, line)) = self.documents.insert(id.clone(), (self.file.name.clone(), line))
            && self.writer.has_document(row)? != Some(true)
        {
            bail!("another document has the id {}, at line {line} of {file}", excerpt(id));
        }
        self.writer.add(row)
    }
}
