//! Groups of words and phrases that a search takes as one.

use std::sync::OnceLock;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::analyzer::Analyzer;
use super::folding::fold;
use super::tokens;

#[derive(Default, Serialize, Deserialize)]
pub struct Synonyms {
    /// As the option gives them.
    groups: Vec<Vec<String>>,
    /// By the key of a phrase's first word: the keys of all its words, and its group.
    #[serde(skip)]
    phrases: OnceLock<HashMap<String, Vec<Phrase>>>,
}

type Phrase = (Vec<String>, usize);

impl PartialEq for Synonyms {
    fn eq(&self, other: &Self) -> bool {
        self.groups == other.groups
    }
}

impl Synonyms {
    pub fn new(groups: &[Vec<String>]) -> Self {
        Self { groups: groups.to_vec(), phrases: OnceLock::new() }
    }

    /// Each run of `words` that is in a group, with that group.
    pub fn within(&self, words: &[&str], analyzer: &Analyzer) -> Vec<(std::ops::Range<usize>, &[String])> {
        if self.groups.is_empty() {
            return Vec::new();
        }
        let phrases = self.phrases.get().unwrap_or_else(|| {
            // Made outside the lock, which a fork could otherwise find held.
            let phrases = self.index(analyzer);
            self.phrases.get_or_init(|| phrases)
        });
        let (keys, mut found) = (Vec::from_iter(words.iter().map(|word| key(word, analyzer))), Vec::new());
        for (at, first) in keys.iter().enumerate() {
            let held = phrases.get(first).into_iter().flatten().filter(|phrase| keys[at..].starts_with(&phrase.0));
            found.extend(held.map(|(phrase, group)| (at..at + phrase.len(), &self.groups[*group][..])));
        }
        found
    }

    fn index(&self, analyzer: &Analyzer) -> HashMap<String, Vec<Phrase>> {
        let mut phrases: HashMap<String, Vec<Phrase>> = HashMap::new();
        for (number, group) in self.groups.iter().enumerate() {
            for phrase in group {
                let keys = Vec::from_iter(tokens::split(phrase).iter().map(|word| key(word, analyzer)));
                if let Some(first) = keys.first() {
                    phrases.entry_ref(first).or_default().push((keys.clone(), number));
                }
            }
        }
        phrases
    }
}

/// The same for all forms of a word.
fn key(word: &str, analyzer: &Analyzer) -> String {
    fold(analyzer.stems(word).first().map_or(word, String::as_str)).into()
}
