//! Looks for copies of an id in the parts of the database file that no DELETE reaches.
//!
//! As SQLite moves rows between pages it leaves copies in their unused room, even with `secure_delete`, and without
//! that a free page keeps all that it held. Few ids have such a copy, and one may lie far from the id's rows. No SQL
//! shows those bytes, so the file is read, as <https://sqlite.org/fileformat.html> describes it. It is never written.

use memchr::memmem::Finder;
use rusqlite::Connection;
use rusqlite::types::Value;

use super::workers::notice_interrupt;
use super::{host, values};
use crate::error::Result;
use crate::ids::Ids;

/// The most that a file system of SQLite's is asked for at once, which is the largest page.
const READ_BYTES: usize = 1 << 16;
/// A shorter id occurs in other bytes by chance.
const TELLING_BYTES: usize = 8;
/// A row's header, which gives the length of its id, is no further before the id than this.
const HEADER_REACH: usize = 160;

/// The main database's file. Its pages may be out of date or damaged, so nothing in them is trusted.
pub struct FileSearch<'a> {
    db: &'a Connection,
    header: [u8; 100],
    page_bytes: usize,
    /// By number, so that no page is read twice.
    is_read: Vec<bool>,
    /// The bytes of each spelling.
    sought: Vec<Finder<'static>>,
}

/// The big-endian number at that place; 0 past the end.
fn number(bytes: &[u8], at: usize, width: usize) -> usize {
    bytes.get(at..at + width).unwrap_or_default().iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

impl<'a> FileSearch<'a> {
    /// `None` for a database that is in memory, or encrypted.
    pub fn new(db: &'a Connection, ids: &Ids) -> Result<Option<Self>> {
        let mut header = [0; 100];
        let is_plain = host::read_file(db, 0, &mut header) && header.starts_with(b"SQLite format 3\0");
        let page_bytes = Some(number(&header, 16, 2)).filter(|&bytes| bytes != 1).unwrap_or(READ_BYTES);
        if !is_plain || page_bytes < 512 {
            return Ok(None);
        }
        let mut sought = Vec::new();
        for spelling in ids.iter().flat_map(|(_, id)| values::spellings(id)) {
            match spelling {
                // A model holds UTF-8, whatever the file's encoding.
                Value::Text(text) => sought.extend(in_utf_16(&text, &header).into_iter().chain([text.into()])),
                Value::Blob(bytes) => sought.push(bytes),
                _ => {}
            }
        }
        let sought = sought.iter().map(|id| Finder::new(id).into_owned()).collect();
        let is_read = vec![false; host::file_sizes(db, "main")?[0] as usize / page_bytes + 1];
        Ok(Some(Self { db, header, page_bytes, is_read, sought }))
    }

    /// Whether a match would tell of this id even among numbers.
    pub fn is_telling(&self) -> bool {
        self.sought.iter().all(|id| id.needle().len() >= TELLING_BYTES)
    }

    /// The size of the table or index with this root page, if there is a copy in its unused room.
    pub fn in_tree(&mut self, root: usize) -> Result<Option<u64>> {
        let (mut level, mut pages, mut is_found) = (vec![root], 0, false);
        while !level.is_empty() {
            pages += level.len();
            is_found |= self.any_in(std::mem::take(&mut level), |page| {
                level.extend(children(page));
                unused_room(page)
            })?;
        }
        Ok(is_found.then_some((pages * self.page_bytes) as u64))
    }

    /// The size of the free pages, if there is a copy in one.
    pub fn in_free_pages(&mut self) -> Result<Option<u64>> {
        let (mut trunks, mut leaves, mut is_found) = (vec![number(&self.header, 32, 4)], Vec::new(), false);
        while !trunks.is_empty() {
            is_found |= self.any_in(std::mem::take(&mut trunks), |page| {
                trunks.push(number(page, 0, 4));
                leaves.extend((0..number(page, 4, 4).min(page.len() / 4)).map(|leaf| number(page, 8 + 4 * leaf, 4)));
                vec![page]
            })?;
        }
        let bytes = (leaves.len() + 1) * self.page_bytes;
        Ok((is_found || self.any_in(leaves, |page| vec![page])?).then_some(bytes as u64))
    }

    /// Reads some pages, and says whether any of the `parts` of one holds a copy.
    fn any_in(&mut self, mut pages: Vec<usize>, mut parts: impl FnMut(&[u8]) -> Vec<&[u8]>) -> Result<bool> {
        pages.retain(|&page| page > 1 && self.is_read.get_mut(page).is_some_and(|read| !std::mem::replace(read, true)));
        pages.sort_unstable();
        let (size, mut buffer, mut is_found) = (self.page_bytes, vec![0; READ_BYTES], false);
        for (count, near) in pages.chunk_by(|a, b| a * size / READ_BYTES == b * size / READ_BYTES).enumerate() {
            if count % 256 == 255 {
                notice_interrupt(self.db)?;
            }
            let span = &mut buffer[..(near[near.len() - 1] + 1 - near[0]) * size];
            if host::read_file(self.db, ((near[0] - 1) * size) as i64, span) {
                for page in near.iter().map(|page| &span[(page - near[0]) * size..][..size]) {
                    is_found |= parts(page).iter().any(|part| self.sought.iter().any(|id| holds(part, id)));
                }
            }
        }
        Ok(is_found)
    }
}

/// `None` if the file's encoding is UTF-8.
fn in_utf_16(text: &str, header: &[u8]) -> Option<Vec<u8>> {
    let unit = [u16::to_le_bytes, u16::to_be_bytes].get(number(header, 56, 4).checked_sub(2)?).copied()?;
    Some(text.encode_utf16().flat_map(unit).collect())
}

fn holds(bytes: &[u8], id: &Finder) -> bool {
    let length = id.needle().len();
    let has_header = |at: usize| bytes[at.saturating_sub(HEADER_REACH)..at].contains(&(13 + 2 * length as u8));
    id.find_iter(bytes).any(|at| length >= TELLING_BYTES || has_header(at))
}

fn is_interior(page: &[u8]) -> bool {
    matches!(page[0], 2 | 5)
}

fn children(page: &[u8]) -> impl Iterator<Item = usize> {
    let cells = (0..number(page, 3, 2)).map(|cell| number(page, 12 + 2 * cell, 2));
    cells.chain([8]).take_while(|_| is_interior(page)).map(|at| number(page, at, 4))
}

/// The gap between a page's cell pointers and its cells, and the free blocks among those.
fn unused_room(page: &[u8]) -> Vec<&[u8]> {
    let pointers_end = if is_interior(page) { 12 } else { 8 } + 2 * number(page, 3, 2);
    let cells_start = Some(number(page, 5, 2)).filter(|&start| start > 0).unwrap_or(page.len());
    let first = Some(number(page, 1, 2)).filter(|&block| block > 0);
    let blocks = std::iter::successors(first, |&block| Some(number(page, block, 2)).filter(|&next| next > block));
    let blocks = blocks.map(|block| block..block + number(page, block + 2, 2));
    blocks.chain(std::iter::once(pointers_end..cells_start)).filter_map(|range| page.get(range)).collect()
}
