//! Every word and stem in the order of its folded spelling, for exact, prefix and fuzzy look-up.
//!
//! A row holds a few dozen entries. An entry is, in varints: how many bytes its key shares with the one before; the
//! length of the rest, and those bytes; `number << 2 | is_stem << 1 | has_spelling`; and then, unless the key is the
//! spelling, the spelling's length and its bytes.

use std::ops::ControlFlow;

use levenshtein_automata::{DFA, Distance, SINK_STATE};

use crate::error::Result;
use crate::kernels::Ragged;
use crate::sections::{Put, Rows, Section, Source, Take, damaged, sections};
use crate::text::folding::fold;

const IS_STEM: u64 = 2;
const HAS_SPELLING: u64 = 1;
const ROW_ENTRIES: usize = 32;
/// When updates have grown a row past this, all rows are cut anew.
const MOST_ROW_ENTRIES: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Headword<B> {
    pub key: B,
    pub spelling: B,
    pub is_stem: bool,
    /// That of the word, or of the term that a stem leads to.
    pub number: u32,
}

impl Headword<Vec<u8>> {
    pub fn new(spelling: &str, is_stem: bool, number: u32) -> Self {
        Self { key: fold(spelling).as_bytes().into(), spelling: spelling.into(), is_stem, number }
    }
}

pub struct Dictionary {
    rows: Rows<u8>,
}

sections!(Dictionary: rows);

impl Default for Dictionary {
    fn default() -> Self {
        Self { rows: Rows::of_bytes("word_dictionary") }
    }
}

impl Dictionary {
    pub fn validate(&mut self) -> Result<()> {
        self.rows.validate_sparse(usize::MAX, 0)
    }

    /// Visits the entries whose keys start with `prefix`, in order, until `visit` has had enough.
    pub fn starting_with(
        &self,
        source: &dyn Source,
        prefix: &[u8],
        mut visit: impl FnMut(Headword<&[u8]>) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut key = Vec::new();
        for row in self.row_before(source, prefix)?..self.rows.len() as u32 {
            let mut bytes = self.rows.row(source, row)?;
            while !bytes.is_empty() {
                let entry = take(&mut bytes, &mut key).ok_or_else(|| self.malformed())?;
                let is_done = if entry.key.starts_with(prefix) { visit(entry).is_break() } else { entry.key > prefix };
                if is_done {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Visits the entries that fold as `spelling` does.
    pub fn like(&self, source: &dyn Source, spelling: &str, mut visit: impl FnMut(Headword<&[u8]>)) -> Result<()> {
        let key = fold(spelling);
        self.starting_with(source, key.as_bytes(), |entry| {
            if entry.key.len() > key.len() {
                return ControlFlow::Break(());
            }
            visit(entry);
            ControlFlow::Continue(())
        })
    }

    /// The words whose keys start with the byte `first`, if that is given, and are accepted by the automaton.
    pub fn near(&self, source: &dyn Source, automaton: &DFA, first: Option<u8>) -> Result<Vec<u32>> {
        let span = match first {
            Some(byte) => self.row_before(source, &[byte])?..self.row_before(source, &[byte, u8::MAX])? + 1,
            None => 0..self.rows.len() as u32,
        };
        self.rows.prepare_for(source, span.len())?;
        // The state after each byte of the latest key, as far as it can still lead to a match.
        let (mut states, mut found, mut spans) = (vec![automaton.initial_state()], Vec::new(), vec![span]);
        while let Some(span) = spans.pop() {
            let [mut bytes, next] = [self.rows.row(source, span.start)?, self.rows.row(source, span.end)?];
            let [low, high] = [bytes, next].map(|mut row| Stored::take(&mut row).map(|entry| entry.rest));
            if low.zip(high).is_some_and(|(low, high)| !may_accept_between(automaton, low, high)) {
                continue;
            } else if span.len() > 1 {
                let middle = span.start.midpoint(span.end);
                spans.extend([middle..span.end, span.start..middle]);
                continue;
            }
            while !bytes.is_empty() {
                let Stored { shared, rest, tag, .. } = Stored::take(&mut bytes).ok_or_else(|| self.malformed())?;
                let Some(mut state) = states.get(shared).copied() else { continue };
                states.truncate(shared + 1);
                if shared == 0 && first.is_some_and(|first| rest.first() != Some(&first)) {
                    continue;
                }
                for &byte in rest {
                    state = automaton.transition(state, byte);
                    if state == SINK_STATE {
                        break;
                    }
                    states.push(state);
                }
                if let (Distance::Exact(_), 0) = (automaton.distance(state), tag & IS_STEM) {
                    found.push((tag >> 2) as u32);
                }
            }
        }
        Ok(found)
    }

    /// For each of that many words, the row that holds it.
    pub fn rows_of_words(&self, source: &dyn Source, words: usize) -> Result<Vec<u32>> {
        let mut rows = vec![0; words];
        for (mut bytes, row) in self.rows.all(source)?.into_iter().zip(0..) {
            while !bytes.is_empty() {
                let tag = Stored::take(&mut bytes).ok_or_else(|| self.malformed())?.tag;
                rows.get_mut((tag >> 2) as usize).filter(|_| tag & IS_STEM == 0).into_iter().for_each(|own| *own = row);
            }
        }
        Ok(rows)
    }

    /// That of a word of this row.
    pub fn spelling(&self, source: &dyn Source, row: u32, word: u32) -> Result<String> {
        let (mut bytes, mut key) = (self.rows.row(source, row)?, Vec::new());
        loop {
            let entry = take(&mut bytes, &mut key).ok_or_else(|| self.malformed())?;
            if entry.number == word && !entry.is_stem {
                return Ok(String::from_utf8_lossy(entry.spelling).into());
            }
        }
    }

    pub fn insert(&mut self, source: &dyn Source, mut new: Vec<Headword<Vec<u8>>>) -> Result<()> {
        new.sort_unstable();
        let placed = new.into_iter().map(|entry| Ok((self.row_before(source, &entry.key)?, entry)));
        let (mut placed, mut is_overgrown) = (placed.collect::<Result<Vec<_>>>()?.into_iter().peekable(), false);
        while let Some(&(row, _)) = placed.peek() {
            let mut entries = self.entries(source, row)?;
            entries.extend(std::iter::from_fn(|| placed.next_if(|next| next.0 == row)).map(|next| next.1));
            entries.sort();
            is_overgrown |= self.rows.is_empty() || entries.len() > MOST_ROW_ENTRIES;
            self.rows.set_row(source, row, &packed(&entries))?;
        }
        if is_overgrown {
            self.rows.load(source)?;
            let mut all = Vec::new();
            (0..self.rows.len() as u32).try_for_each(|row| self.entries(source, row).map(|more| all.extend(more)))?;
            self.rows.set_ragged(&all.chunks(ROW_ENTRIES).map(packed).collect::<Ragged<u8>>());
        }
        Ok(())
    }

    /// The last row whose first key is less than `key`, or else the first.
    fn row_before(&self, source: &dyn Source, key: &[u8]) -> Result<u32> {
        let (mut low, mut high, mut first) = (0, self.rows.len() as u32, Vec::new());
        while high - low > 1 {
            let middle = low.midpoint(high);
            let entry = take(&mut self.rows.row(source, middle)?, &mut first).ok_or_else(|| self.malformed())?;
            (low, high) = if entry.key < key { (middle, high) } else { (low, middle) };
        }
        Ok(low)
    }

    fn entries(&self, source: &dyn Source, row: u32) -> Result<Vec<Headword<Vec<u8>>>> {
        let (mut bytes, mut key, mut entries) = (self.rows.row(source, row)?, Vec::new(), Vec::new());
        while !bytes.is_empty() {
            let Headword { key, spelling, is_stem, number } =
                take(&mut bytes, &mut key).ok_or_else(|| self.malformed())?;
            entries.push(Headword { key: key.into(), spelling: spelling.into(), is_stem, number });
        }
        Ok(entries)
    }

    fn malformed(&self) -> crate::error::Error {
        damaged(self.rows.name(), "is malformed")
    }
}

/// All keys from `low` to `high` start with what those two share, and go on with a byte between theirs.
fn may_accept_between(automaton: &DFA, low: &[u8], high: &[u8]) -> bool {
    let shared = low.iter().zip(high).take_while(|(low, high)| low == high).count();
    let state = low[..shared].iter().fold(automaton.initial_state(), |state, &byte| automaton.transition(state, byte));
    let lives = |byte| automaton.transition(state, byte) != SINK_STATE;
    state != SINK_STATE && low.get(shared).zip(high.get(shared)).is_none_or(|(&low, &high)| (low..=high).any(lives))
}

fn packed(entries: &[Headword<Vec<u8>>]) -> Vec<u8> {
    let (mut bytes, mut before) = (Vec::new(), &[][..]);
    for Headword { key, spelling, is_stem, number } in entries {
        let shared = key.iter().zip(before).take_while(|(a, b)| a == b).count();
        bytes.whole(shared as u64);
        bytes.whole((key.len() - shared) as u64);
        bytes.extend(&key[shared..]);
        bytes.whole(u64::from(*number) << 2 | u64::from(*is_stem) << 1 | u64::from(spelling != key));
        if spelling != key {
            bytes.whole(spelling.len() as u64);
            bytes.extend(spelling);
        }
        before = key;
    }
    bytes
}

/// An entry as it lies in a row.
struct Stored<'a> {
    shared: usize,
    rest: &'a [u8],
    tag: u64,
    spelling: Option<&'a [u8]>,
}

impl<'a> Stored<'a> {
    #[inline(always)]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let shared = Self::length(bytes)?;
        let rest = Self::length(bytes).and_then(|length| bytes.split_off(..length))?;
        let (tag, mut spelling) = (bytes.whole()?, None);
        if tag & HAS_SPELLING != 0 {
            spelling = Some(Self::length(bytes).and_then(|length| bytes.split_off(..length))?);
        }
        Some(Self { shared, rest, tag, spelling })
    }

    #[inline(always)]
    fn length(bytes: &mut &[u8]) -> Option<usize> {
        /// Far longer than any key that is written.
        const LONGEST: u64 = 1024;
        bytes.whole().filter(|&length| length <= LONGEST).map(|length| length as usize)
    }
}

/// `key` holds that of the entry before.
#[inline]
fn take<'a, 'b: 'a>(bytes: &mut &'b [u8], key: &'a mut Vec<u8>) -> Option<Headword<&'a [u8]>> {
    let Stored { shared, rest, tag, spelling } = Stored::take(bytes)?;
    key.truncate(shared);
    key.extend_from_slice(rest);
    let (spelling, is_stem) = (spelling.unwrap_or(key), tag & IS_STEM != 0);
    Some(Headword { key, spelling, is_stem, number: (tag >> 2) as u32 })
}
