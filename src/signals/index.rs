//! An inverted index of TF-IDF rows, whose terms are words or the like.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Sparse, sparse};
use crate::sections::{Rows, Source, sections};

/// A word lists only the items in which it weighs most.
pub const LONGEST_POSTING: usize = 10_000;

/// Items by word, and the same the other way round, which says what to take out when an item changes.
pub struct Index {
    pub terms: Rows<Entry>,
    pub postings: Rows<Entry>,
}

sections!(Index: terms, postings);

pub fn shorten(posting: &mut Vec<Entry>) {
    sparse::keep_largest(posting, LONGEST_POSTING);
    posting.sort_unstable_by_key(|entry| entry.index);
}

impl Index {
    pub fn new([terms, postings]: [&'static str; 2]) -> Self {
        Self { terms: Rows::new(terms), postings: Rows::new(postings) }
    }

    pub fn validate(&mut self, items: usize, terms: usize) -> Result<()> {
        self.terms.validate_sparse(items, terms)?;
        self.postings.validate_sparse(terms, items)
    }

    pub fn set(&mut self, rows: Sparse, columns: Sparse, job: &Job) -> Result<()> {
        self.terms.set_ragged(&{ rows });
        let postings = Sparse::build(
            columns.len(),
            job,
            || (),
            |(), word, posting| {
                posting.extend(columns.row(word));
                shorten(posting);
            },
        )?;
        drop(columns);
        self.postings.set_ragged(&postings);
        Ok(())
    }

    /// `changed` is in order of item.
    pub fn update(&mut self, source: &dyn Source, changed: &[(u32, Vec<Entry>)]) -> Result<()> {
        let mut additions: BTreeMap<u32, Vec<Entry>> = BTreeMap::new();
        for (item, terms) in changed {
            for old in self.terms.row(source, *item)? {
                additions.entry(old.index).or_default();
            }
            terms.iter().for_each(|term| additions.entry(term.index).or_default().push(Entry::new(*item, term.value)));
            self.terms.set_row(source, *item, terms)?;
        }
        for (word, mut posting) in additions {
            let unchanged = |entry: &&Entry| changed.binary_search_by_key(&entry.index, |(item, _)| *item).is_err();
            posting.extend(self.postings.row(source, word)?.iter().filter(unchanged));
            shorten(&mut posting);
            self.postings.set_row(source, word, &posting)?;
        }
        Ok(())
    }
}
