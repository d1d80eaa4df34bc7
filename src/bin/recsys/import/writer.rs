//! Adds clean rows to one input table, so that adding them again changes nothing.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OptionalExtension, Statement, params_from_iter};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::kind::Kind;

#[derive(Default, Serialize)]
pub struct Counts {
    pub added: u64,
    pub changed: u64,
    pub unchanged: u64,
    pub skipped: u64,
}

/// How often a row is in the table, and how often the current file has had it so far.
#[derive(Default)]
struct Copies {
    stored: u32,
    met: u32,
    file: u32,
}

pub struct Writer<'db> {
    kind: Kind,
    insert: Statement<'db>,
    same_document: Statement<'db>,
    copies: HashMap<u128, Copies>,
    file: u32,
    pub counts: Counts,
}

impl<'db> Writer<'db> {
    pub fn new(db: &'db Connection, kind: Kind) -> Result<Self> {
        let (table, columns, width) = (format!("recsys_{}", kind.name()), kind.field_names(), kind.fields().len());
        let mut insert = format!("INSERT INTO {table} ({columns}) VALUES ({})", vec!["?"; width].join(", "));
        let mut copies: HashMap<u128, Copies> = HashMap::new();
        if kind == Kind::Documents {
            insert += " ON CONFLICT (id) DO UPDATE SET title = excluded.title, text = excluded.text";
        } else {
            let mut statement = db.prepare(&format!("SELECT {columns} FROM {table}"))?;
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                copies.entry(fingerprint((0..width).map(|column| row.get_ref_unwrap(column)))).or_default().stored += 1;
            }
        }
        let same_document = db.prepare("SELECT title IS ?2 AND text IS ?3 FROM recsys_documents WHERE id = ?1")?;
        Ok(Self { kind, insert: db.prepare(&insert)?, same_document, copies, file: 0, counts: Counts::default() })
    }

    pub fn start_file(&mut self) {
        self.file += 1;
    }

    /// Whether the table has exactly this document; `None` if it lacks the id.
    pub fn has_document(&mut self, row: &[Value]) -> Result<Option<bool>> {
        Ok(self.same_document.query_row(params_from_iter(row), |found| found.get(0)).optional()?)
    }

    pub fn add(&mut self, row: &[Value]) -> Result<()> {
        let stored =
            if self.kind == Kind::Documents { self.has_document(row)? } else { self.has_copy(row).then_some(true) };
        match stored {
            Some(true) => self.counts.unchanged += 1,
            Some(false) => self.counts.changed += 1,
            None => self.counts.added += 1,
        }
        if stored != Some(true) {
            self.insert.execute(params_from_iter(row))?;
        }
        Ok(())
    }

    /// The same click twice in one file is two clicks, so a file's second copy of a row is there already
    /// only if the table has two. A label is a fact, and once is enough.
    fn has_copy(&mut self, row: &[Value]) -> bool {
        let copies = self.copies.entry(fingerprint(row.iter().map(ValueRef::from))).or_default();
        copies.met = if copies.file == self.file && self.kind != Kind::Labels { copies.met + 1 } else { 1 };
        copies.file = self.file;
        let stored = copies.met <= copies.stored;
        copies.stored = copies.stored.max(copies.met);
        stored
    }
}

/// Alike for values that the table would store alike: `4` and `4.0`, or NULL and empty text.
fn fingerprint<'a>(row: impl Iterator<Item = ValueRef<'a>>) -> u128 {
    let mut bytes = Vec::with_capacity(96);
    for value in row {
        let start = bytes.len();
        match value {
            ValueRef::Null => {}
            ValueRef::Integer(number) => bytes.extend(number.to_le_bytes()),
            ValueRef::Real(number) if number as i64 as f64 == number => bytes.extend((number as i64).to_le_bytes()),
            ValueRef::Real(number) => bytes.extend(number.to_le_bytes()),
            ValueRef::Text(text) | ValueRef::Blob(text) => bytes.extend(text),
        }
        bytes.extend((bytes.len() - start).to_le_bytes());
    }
    xxh3_128(&bytes)
}
