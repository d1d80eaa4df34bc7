//! What the latest writes to a model changed. A reader keeps the pages that they left alone, and a long writer takes
//! in what they took in.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::pages::Pages;
use super::snapshot::open_sections;
use crate::error::Result;
use crate::kernels::Ragged;
use crate::sections::{Blob, Change, Rows, Section, damaged, sections};
use crate::updater::Delta;

/// Writes that are remembered. Whoever is further behind starts afresh.
const LENGTH: u64 = 4096;
/// A longer list of pages, items or users is not kept, and counts as all of them.
const LONGEST_LIST: usize = 2000;

#[derive(Serialize, Deserialize)]
struct JournalEntry {
    /// The model's token before the write, and after it.
    tokens: [i64; 2],
    changes: Vec<(String, Change)>,
    delta: Delta,
}

/// Some writes in a row, taken together.
#[derive(Default)]
pub struct Missed {
    /// The token from which they started.
    pub token: i64,
    changes: HashMap<String, Change>,
    pub delta: Delta,
}

impl Missed {
    pub fn change(&self, section: &str) -> Change {
        self.changes.get(section).cloned().unwrap_or(Change::NONE)
    }

    fn add(&mut self, JournalEntry { tokens, changes, delta }: JournalEntry) {
        self.token = tokens[0];
        changes.into_iter().for_each(|(name, more)| self.changes.entry(name).or_insert(Change::NONE).add(&more));
        self.delta.is_full |= delta.is_full;
        self.delta.appended |= delta.appended;
        self.delta.all_priors_stale |= delta.all_priors_stale;
        self.delta.items.extend(delta.items);
        self.delta.users.extend(delta.users);
        self.delta.stale_priors.extend(delta.stale_priors);
    }
}

/// It is stored as two sections of its model: a ring of entries, one to a page, and the count of all writes.
pub struct Journal {
    entries: Rows<u8>,
    writes: Blob<u64>,
}

sections!(Journal: entries, writes);

impl Journal {
    pub fn open(pages: &Pages) -> Result<Self> {
        let mut journal = Self { entries: Rows::new("journal"), writes: Blob::new("journal_writes") };
        open_sections(&mut journal, &pages.places)?;
        journal.entries.validate_sparse(LENGTH as usize, usize::MAX).map(|()| journal)
    }

    /// Notes a write to `sections` that will give the model this `token`.
    pub fn add(&mut self, pages: &Pages, token: i64, sections: &[&dyn Section], mut delta: Delta) -> Result<()> {
        let change = |section: &&dyn Section| match section.change() {
            change if change.is_none() => None,
            Change::Pages(numbers) if numbers.len() <= 10 * LONGEST_LIST => {
                Some((section.name().into(), Change::Pages(numbers)))
            }
            _ => Some((section.name().into(), Change::Whole)),
        };
        if delta.is_full || delta.items.len() + delta.users.len() > LONGEST_LIST {
            (delta.is_full, delta.items, delta.users) = (true, Vec::new(), Vec::new());
        }
        if delta.all_priors_stale || delta.stale_priors.len() > 10 * LONGEST_LIST {
            (delta.all_priors_stale, delta.stale_priors) = (true, Vec::new());
        }
        let entry = JournalEntry {
            tokens: [pages.version.token, token],
            changes: sections.iter().filter_map(change).collect(),
            delta,
        };
        let bytes = postcard::to_stdvec(&entry).map_err(|_| damaged("journal", "cannot be encoded"))?;
        if self.entries.is_empty() {
            self.entries.set_ragged_in_pages_of(&Ragged::default(), 16);
        }
        let writes = *self.writes.get(pages)?;
        self.writes.set(writes.wrapping_add(1));
        self.entries.set_row(pages, (writes % LENGTH) as u32, &bytes)
    }

    /// The writes since the latest version whose token `is_known`; `None` if the journal does not reach back to one.
    pub fn since(pages: &Pages, is_known: impl Fn(i64) -> bool) -> Result<Option<Missed>> {
        let (journal, mut missed) = (Self::open(pages)?, Missed { token: pages.version.token, ..Missed::default() });
        let mut writes = (0..*journal.writes.get(pages)?).rev().take(LENGTH as usize);
        while !is_known(missed.token) {
            let Some(write) = writes.next() else { return Ok(None) };
            let entry: JournalEntry = postcard::from_bytes(journal.entries.row(pages, (write % LENGTH) as u32)?)
                .map_err(|_| damaged("journal", "is malformed"))?;
            if entry.tokens[1] != missed.token {
                return Ok(None);
            }
            missed.add(entry);
        }
        Ok(Some(missed))
    }
}
