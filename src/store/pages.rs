//! Reads a stored model's pages, and checks each against its checksum.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::catalog::{Place, Version};
use super::prepared::Prepared;
use super::{quoted, values};
use crate::error::{Error, Result};
use crate::model::captions::Caption;
use crate::sections::{PageSink, Source, damaged};

pub fn page_id(section: i64, page: u32) -> i64 {
    section << 32 | i64::from(page)
}

/// Covers where the page belongs too, but not its model, so that a copy of the row stays valid.
pub fn checksum(section: &str, page: u32, caption: Caption, data: &[u8]) -> i64 {
    let key = caption.key.map_or(0, |key| xxh3_64(&key.encode()));
    let bias = caption.bias.map_or(u64::MAX, |bias| (bias + 0.0).to_bits().into());
    let place = xxh3_64_with_seed(bytemuck::bytes_of(&[page.into(), key, bias]), xxh3_64(section.as_bytes()));
    xxh3_64_with_seed(data, place) as i64
}

pub struct Pages<'db> {
    /// A second wrapper of the borrowed connection's handle, so that [`Pages::detach`] can end the borrow.
    pub db: Connection,
    borrowed: PhantomData<&'db Connection>,
    schema: String,
    pub version: Version,
    pub places: Arc<[Place]>,
    /// Prepared at the first page that is missed, which for a loaded model is never.
    statement: RefCell<Option<Prepared>>,
}

impl<'db> Pages<'db> {
    pub fn new(db: &'db Connection, schema: &str, version: Version, places: Arc<[Place]>) -> Result<Self> {
        // SAFETY: the copy does not own the handle, which is open while `db` is borrowed.
        let db = unsafe { Connection::from_handle(db.handle()) }?;
        Ok(Self { db, borrowed: PhantomData, schema: schema.into(), version, places, statement: RefCell::new(None) })
    }

    /// For an owner that outlives the call into us, as a cursor does.
    ///
    /// # Safety
    ///
    /// The result must be used only inside SQLite's calls on this connection, and dropped before that is closed.
    pub unsafe fn detach(self) -> Pages<'static> {
        let Self { db, schema, version, places, statement, .. } = self;
        Pages { db, borrowed: PhantomData, schema, version, places, statement }
    }

    /// Passes pages on until one is missing, and gives the number of that one.
    fn pass_on(&self, rows: &mut Prepared, place: &Place, pages: Range<u32>, each: PageSink) -> Result<u32> {
        rows.start(
            &[page_id(place.id, pages.start), page_id(place.id, pages.end - 1), self.version.id, self.version.token]
                .map(ValueRef::Integer),
        );
        for page in pages.clone() {
            if !rows.step()? || rows.value(0)? != ValueRef::Integer(page_id(place.id, page)) {
                return Ok(page);
            }
            let caption = match (rows.value(1)?, rows.value(2)?) {
                (_, ValueRef::Text(_) | ValueRef::Blob(_)) => None,
                (key, bias) => {
                    Some(Caption { key: values::sought(key), bias: bias.as_f64().ok().map(|bias| bias as f32) })
                }
            };
            match (caption, rows.value(3)?, rows.value(4)?) {
                (Some(caption), ValueRef::Integer(sum), ValueRef::Blob(data))
                    if sum == checksum(&place.name, page, caption, data) =>
                {
                    each(page, data)?
                }
                _ => return Err(damaged(&place.name, &format!("fails its checksum on page {page}"))),
            }
        }
        Ok(pages.end)
    }

    fn missing(&self, section: &str, page: u32) -> Result<Error> {
        let now = super::catalog::find(&self.db, &self.schema, Some(&self.version.name))?;
        Ok(if now.is_some_and(|now| now.token == self.version.token) {
            damaged(section, &format!("lacks page {page}"))
        } else {
            replaced(&self.version)
        })
    }
}

pub fn replaced(version: &Version) -> Error {
    Error::Overtaken(version.name.clone())
}

impl Source for Pages<'_> {
    fn read(&self, section: &'static str, pages: Range<u32>, each: PageSink) -> Result<()> {
        let place = self
            .places
            .iter()
            .find(|place| place.section() == section)
            .ok_or_else(|| damaged(section, "is missing"))?;
        let sql = || include_str!("../../sql/read_pages.sql").replace("{schema}", &quoted(&self.schema));
        let mut rows = self.statement.take().map_or_else(|| Prepared::new(&self.db, &sql()), Ok)?;
        let reached = self.pass_on(&mut rows, place, pages.clone(), each);
        rows.finish();
        self.statement.replace(Some(rows));
        match reached? {
            page if page < pages.end => Err(self.missing(section, page)?),
            _ => Ok(()),
        }
    }

    fn check(&self) -> Result<()> {
        super::workers::notice_interrupt(&self.db)
    }
}
