//! Where every reader sends its rows: checks each field, and passes the row on.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail};
use rusqlite::Connection;
use rusqlite::types::Value;

use super::clock::{self, Clock};
use super::documents::Documents;
use super::kind::{Field, Holds, InputKind, PUBLISHED};
use super::merge::{self, Counts};
use super::options::Flags;
use super::quantities::Quantities;
use super::stage::Stage;
use super::values::{self, excerpt};
use crate::interrupt;
use crate::output::counted;

pub struct Sink<'a> {
    pub db: &'a Connection,
    pub flags: &'a Flags,
    stage: Stage<'a>,
    /// `None` for the other kinds.
    documents: Option<Documents<'a>>,
    nobody: Vec<&'a str>,
    skipped: u64,
    /// The items whose last row so far says that they are not published.
    withdrawn_items: BTreeSet<String>,
    /// What the user should hear once the import has succeeded.
    notes: Vec<String>,
    file: FileState,
}

#[derive(Default)]
struct FileState {
    name: String,
    clock: Clock,
    quantities: Quantities,
    kept: u64,
    skipped: Tally,
    /// Rows whose status rules them out.
    withdrawn: Tally,
    /// Rows whose user or session is a mark for none.
    anonymous: Tally,
}

/// How often something has happened, and the first case in words.
#[derive(Default)]
pub struct Tally {
    pub count: u64,
    pub first: Option<String>,
}

impl Tally {
    pub fn add(&mut self, case: impl FnOnce() -> String) {
        self.count += 1;
        self.first.get_or_insert_with(case);
    }
}

impl<'a> Sink<'a> {
    pub fn new(db: &'a Connection, flags: &'a Flags) -> Result<Self> {
        Ok(Self {
            db,
            flags,
            stage: Stage::new(db, flags.kind)?,
            documents: (flags.kind == InputKind::Documents).then(|| Documents::new(db)).transpose()?,
            nobody: flags.nobody(),
            skipped: 0,
            withdrawn_items: BTreeSet::new(),
            notes: Vec::new(),
            file: FileState::default(),
        })
    }

    /// Takes the rows that `read` sends as those of the file `name`.
    pub fn file(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.file = FileState { name: name.into(), clock: Clock::new(self.flags.dates), ..FileState::default() };
        self.stage.file += 1;
        self.stage.lists_orders = false;
        read(self).and_then(|()| self.finish_file()).with_context(|| name.to_string())
    }

    fn finish_file(&mut self) -> Result<()> {
        self.settle()?;
        let FileState { kept, skipped, withdrawn, anonymous, name, .. } = std::mem::take(&mut self.file);
        self.file.name = name;
        if let Some(first) = anonymous.first {
            self.note(format!("found a mark for nobody in {}; the first: {first}", counted(anonymous.count, "row")));
        }
        if let Some(first) = skipped.first.as_ref().filter(|_| kept + withdrawn.count == 0) {
            bail!("every row lacks a value: {first}");
        }
        self.skip(skipped, "row", "for a missing value");
        let why = if self.flags.kind.may_hold_orders() { "as cancelled, failed or refunded" } else { "as unpublished" };
        self.skip(withdrawn, "row", why);
        Ok(())
    }

    /// Reads the cells that had two readings, now that the whole file has been seen.
    fn settle(&mut self) -> Result<()> {
        let FileState { clock, quantities, .. } = &mut self.file;
        quantities.conclude();
        clock.conclude(|| self.stage.table_has_times_within(&clock::COMPACT_DATES))?;
        self.stage.settle(|field, is_time, line, cell| match field.holds {
            _ if is_time => clock.read(line, cell)?.ok_or_else(|| clock::question(cell)),
            Holds::Amount => Ok(quantities.amount(cell)?.unwrap_or(Value::Null)),
            _ => Ok(quantities.attribute(cell)?.unwrap_or(Value::Null)),
        })
    }

    /// Says that the file's sessions are orders, which replace what the table has of them.
    pub fn expect_orders(&mut self) {
        self.stage.lists_orders = true;
    }

    /// Says that the file is a workbook whose days count from 1904.
    #[cfg(feature = "workbooks")]
    pub fn count_days_from_1904(&mut self) {
        self.file.clock.counts_from_1904 = true;
    }

    /// Writes the rows to their table.
    pub fn finish(mut self) -> Result<(Counts, Vec<String>)> {
        let mut counts = match &self.documents {
            Some(documents) => documents.counts,
            None => merge::run(self.db, self.flags, self.stage.file, &self.withdrawn_items)?,
        };
        counts.removed += merge::remove_items(self.db, &self.withdrawn_items)?;
        if self.flags.kind == InputKind::Events
            && counts.added > 0
            && counts.unchanged > 0
            && self.stage.lacks_times()?
        {
            let doubt =
                "without a time, an event that happens again looks like the old one; if all are new, give --append";
            self.notes.push(doubt.into());
        }
        Ok((Counts { skipped: self.skipped, ..counts }, self.notes))
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(format!("{}: {note}", self.file.name));
    }

    /// Counts and tells what was left out, and why.
    pub fn skip(&mut self, skipped: Tally, noun: &str, why: &str) {
        if let Some(first) = skipped.first {
            self.note(format!("skipped {} {why}; the first: {first}", counted(skipped.count, noun)));
            self.skipped += skipped.count;
        }
    }

    /// Takes one row's fields, in the table's order.
    pub fn row(&mut self, line: usize, cells: &[impl AsRef<str>]) -> Result<()> {
        self.take(line, cells, false)
    }

    /// Takes a row whose status rules it out, such as a line of a cancelled order.
    pub fn withdraw_row(&mut self, line: usize, cells: &[impl AsRef<str>]) -> Result<()> {
        self.file.withdrawn.add(|| format!("line {line}"));
        self.clear(line, cells)
    }

    /// Has the table lose what it holds in this row's place, unless another row gives it again: an item's labels, one
    /// of its attributes, a rating or an order.
    pub fn clear(&mut self, line: usize, cells: &[impl AsRef<str>]) -> Result<()> {
        self.take(line, cells, true)
    }

    /// Takes an item that is not published, which then loses its document, attributes and labels.
    pub fn withdraw_item(&mut self, line: usize, id: &str) -> Result<()> {
        self.file.withdrawn.add(|| format!("line {line}"));
        self.remove_item(values::unguarded(id)).with_context(|| format!("line {line}"))
    }

    /// Does the same without counting a row as skipped.
    pub fn remove_item(&mut self, id: &str) -> Result<()> {
        self.withdrawn_items.insert(values::id(id)?);
        Ok(())
    }

    fn take(&mut self, line: usize, cells: &[impl AsRef<str>], is_withdrawn: bool) -> Result<()> {
        interrupt::check()?;
        let fields = self.flags.kind.fields().iter().zip(cells);
        let cells: Vec<&str> = fields.map(|(field, cell)| field.holds.trimmed(cell.as_ref())).collect();
        self.store(line, &cells, is_withdrawn).with_context(|| format!("line {line}"))
    }

    fn store(&mut self, line: usize, cells: &[&str], mut is_withdrawn: bool) -> Result<()> {
        let kind = self.flags.kind;
        let mut row: Vec<Value> = Vec::with_capacity(cells.len());
        let mut unsettled = Vec::new();
        for (field, &cell) in kind.fields().iter().zip(cells) {
            let is_time = field.holds == Holds::Time || field.holds == Holds::Value && is_published(cells[1]);
            let value = match field.holds {
                _ if is_time => self.file.clock.read(line, cell)?,
                Holds::Value if values::is_code(cells[1]) && !values::is_blank(cell) => Some(values::text(cell).into()),
                _ => self.value(line, field, cell)?,
            };
            if field.required && value == Some(Value::Null) && !is_withdrawn {
                self.file.skipped.add(|| format!("line {line} has no {}", field.name));
                // An empty value or label says that the item has none any more.
                is_withdrawn = matches!(field.holds, Holds::Value | Holds::Labels);
                if !is_withdrawn {
                    return Ok(());
                }
            }
            unsettled.extend(value.is_none().then_some((field, is_time, cell)));
            row.push(value.unwrap_or(Value::Null));
        }
        if kind == InputKind::Events && !is_withdrawn && matches!(row[..], [Value::Null, .., Value::Null]) {
            self.file.skipped.add(|| format!("line {line} has no user and no session"));
            return Ok(());
        }
        if !is_withdrawn {
            self.file.kept += 1;
            if let Value::Text(item) = &row[0] {
                self.withdrawn_items.remove(item);
            }
        }
        match &mut self.documents {
            Some(documents) => documents.add(&self.file.name, line, &row),
            None if kind == InputKind::Labels && !is_withdrawn => {
                values::labels(cells[1]).try_for_each(|label| self.stage.add(&[row[0].clone(), label.into()], false))
            }
            None => self.stage.add(&row, is_withdrawn),
        }?;
        unsettled.into_iter().try_for_each(|(field, is_time, cell)| self.stage.postpone(field, is_time, line, cell))
    }

    /// `None` while the cell has two readings.
    fn value(&mut self, line: usize, field: &Field, cell: &str) -> Result<Option<Value>> {
        let no_number = || anyhow!("the {} {} is not a number", field.name, excerpt(cell));
        let text = |text: String| if text.is_empty() { Value::Null } else { Value::Text(text) };
        Ok(Some(match field.holds {
            Holds::Actor if self.nobody.contains(&cell) => {
                self.file.anonymous.add(|| format!("line {line} has the {} {}", field.name, excerpt(cell)));
                Value::Null
            }
            Holds::Id if field.name == "kind" && (cell.is_empty() || values::is_null(cell)) => {
                self.flags.event_kind.clone().map_or(Value::Null, text)
            }
            Holds::Id if self.flags.kind.is_log() && values::is_null(cell) => Value::Null,
            Holds::Id if field.name == "name" && is_published(cell) => Value::Text(PUBLISHED.into()),
            Holds::Id | Holds::Actor => text(values::id(cell)?),
            Holds::Text if cell == values::NO_GENRES => Value::Null,
            Holds::Text => text(values::text(cell)),
            Holds::Labels => values::labels(cell).next().map_or(Value::Null, Value::Text),
            Holds::Value => return self.file.quantities.attribute(cell),
            Holds::Number | Holds::Amount | Holds::Time if values::is_missing(cell) => Value::Null,
            Holds::Amount => match self.file.quantities.amount(cell)? {
                Some(Value::Null) => return Err(no_number()),
                amount => return Ok(amount),
            },
            Holds::Number | Holds::Time => Value::Real(values::number(cell)?.ok_or_else(no_number)?),
        }))
    }
}

fn is_published(attribute: &str) -> bool {
    attribute.eq_ignore_ascii_case(PUBLISHED)
}
