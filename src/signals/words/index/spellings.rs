//! Two other ways into the dictionary, each worked out from it on first use: by a word's number, and by its end.

use std::ops::ControlFlow;

use super::TextIndex;
use super::attributes::CODE_MARK;
use super::memo::once;
use crate::error::Result;
use crate::sections::Source;

/// The keys of all words in one text, each on a line, so that one fast search goes through them.
#[derive(Default)]
pub struct Keys {
    lines: String,
    /// Where each line starts, and its word.
    words: Vec<(usize, u32)>,
}

impl TextIndex {
    pub fn spelling(&self, source: &dyn Source, word: u32) -> Result<String> {
        let dictionary = &self.lexicon.dictionary;
        let rows =
            once(&self.derived(source)?.dictionary_rows, || dictionary.rows_of_words(source, self.lexicon.len()))?;
        let spelling = dictionary.spelling(source, rows.get(word as usize).copied().unwrap_or(0), word)?;
        Ok(spelling.strip_prefix(CODE_MARK).map(String::from).unwrap_or(spelling))
    }

    /// Each word whose key holds `part`, with what its key has before that and from there on.
    pub fn words_holding(&self, source: &dyn Source, part: &str) -> Result<Vec<(u32, &str, &str)>> {
        let Keys { lines, words } = once(&self.derived(source)?.keys, || {
            let mut keys = Keys::default();
            self.lexicon.dictionary.starting_with(source, b"", |entry| {
                if let (Ok(key), false) = (str::from_utf8(entry.key), entry.is_stem) {
                    keys.words.push((keys.lines.len(), entry.number));
                    keys.lines.extend([key, "\n"]);
                }
                ControlFlow::Continue(())
            })?;
            Ok(keys)
        })?;
        let found = |(at, _)| {
            let (start, word) = words[words.partition_point(|word| word.0 <= at) - 1];
            (word, &lines[start..at], lines[at..].lines().next().unwrap_or_default())
        };
        Ok(lines.match_indices(part).map(found).collect())
    }
}
