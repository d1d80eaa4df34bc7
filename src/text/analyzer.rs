//! How one model reads text: its tokeniser, its stop words and its stemmers.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use snowball_stemmers_rs::{Algorithm, Stemmer};
use unicode_normalization::char::is_combining_mark;

use super::stop_words::{self, StopList, StopWords, USUAL_LANGUAGE};
use super::{markup, tokens};
use crate::error::Result;

#[rustfmt::skip]
const STEMMERS: &[(&str, Algorithm)] = &[
    ("arabic", Algorithm::Arabic), ("basque", Algorithm::Basque), ("catalan", Algorithm::Catalan),
    ("czech", Algorithm::Czech), ("danish", Algorithm::Danish), ("dutch", Algorithm::Dutch),
    ("english", Algorithm::English), ("estonian", Algorithm::Estonian), ("finnish", Algorithm::Finnish),
    ("french", Algorithm::French), ("german", Algorithm::German), ("greek", Algorithm::Greek),
    ("hindi", Algorithm::Hindi), ("hungarian", Algorithm::Hungarian), ("indonesian", Algorithm::Indonesian),
    ("italian", Algorithm::Italian), ("lithuanian", Algorithm::Lithuanian), ("norwegian", Algorithm::Norwegian),
    ("persian", Algorithm::Persian), ("polish", Algorithm::Polish), ("portuguese", Algorithm::Portuguese),
    ("romanian", Algorithm::Romanian), ("russian", Algorithm::Russian), ("spanish", Algorithm::Spanish),
    ("swedish", Algorithm::Swedish), ("turkish", Algorithm::Turkish), ("ukrainian", Algorithm::Ukrainian),
];
/// The languages that write a compound as one word.
const COMPOUNDING: [&str; 8] =
    ["danish", "dutch", "estonian", "finnish", "german", "hungarian", "norwegian", "swedish"];
const NO_STOP_LIST: &str = "none";
/// In letters. Shorter words and stems are mostly abbreviations.
const SHORTEST_STEM: usize = 2;

/// What the training options say about text. `None` stands for "auto".
#[derive(Clone, Debug)]
pub struct TextOptions {
    pub stop_words: StopWords,
    pub stemming: bool,
    pub markup: bool,
    pub min_count: Option<usize>,
    pub max_vocabulary: Option<usize>,
}

/// The default one reads plain words, in no language.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Analyzer {
    /// If not, it knows neither signs nor compounds.
    reads_tokens: bool,
    strips_markup: bool,
    pub stop_list: StopList,
    stop_list_name: String,
    stemmed_languages: Vec<String>,
}

impl Analyzer {
    /// One that can cut text into tokens, but knows no language yet.
    pub fn new(options: &TextOptions) -> Self {
        Self { reads_tokens: true, strips_markup: options.markup, ..Self::default() }
    }

    /// The one for a corpus whose words have these shares.
    pub fn fitted<'a>(options: &TextOptions, shares: impl Iterator<Item = (&'a str, f64)>) -> Self {
        let mut languages = match &options.stop_words {
            StopWords::Languages(names) => names.clone(),
            StopWords::Auto | StopWords::List(_) => stop_words::recognise(shares),
        };
        let (stop_list, stop_list_name) = match &options.stop_words {
            StopWords::List(words) if !words.is_empty() => (StopList::of_words(words), "given".into()),
            StopWords::Auto | StopWords::Languages(_) if !languages.is_empty() => {
                (StopList::of_languages(&languages), languages.join(", "))
            }
            _ => (StopList::default(), NO_STOP_LIST.into()),
        };
        languages.extend(languages.is_empty().then_some(USUAL_LANGUAGE));
        languages.retain(|language| options.stemming && STEMMERS.iter().any(|stemmer| stemmer.0 == *language));
        let stemmed_languages = languages.into_iter().map(String::from).collect();
        Self { stop_list, stop_list_name, stemmed_languages, ..Self::new(options) }
    }

    /// For the summary.
    pub fn settings(&self) -> Map<String, Value> {
        let stemming =
            if self.stemmed_languages.is_empty() { json!(false) } else { json!(self.stemmed_languages.join(", ")) };
        Map::from_iter([
            ("stop_words".into(), json!(self.stop_list_name)),
            ("stemming".into(), stemming),
            ("markup".into(), json!(self.strips_markup)),
        ])
    }

    /// Calls `emit` with each token of a text, and `check` every few milliseconds of a long one.
    pub fn read(
        &self,
        text: &str,
        check: impl Fn() -> Result<()>,
        mut emit: impl FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        let (text, mut outcome) = (self.plain(text, &check)?, Ok(()));
        for (count, piece) in tokens::pieces(&text).enumerate() {
            if count > 0 {
                check()?;
            }
            let each = |token: &str| {
                if outcome.is_ok() {
                    outcome = emit(token);
                }
            };
            if self.reads_tokens {
                tokens::tokens(piece, each)
            } else {
                tokens::words(piece, each)
            }
            std::mem::replace(&mut outcome, Ok(()))?;
        }
        Ok(())
    }

    fn plain<'a>(&self, text: &'a str, check: impl Fn() -> Result<()>) -> Result<Cow<'a, str>> {
        if self.strips_markup { markup::strip(text, check) } else { Ok(text.into()) }
    }

    /// Whether a word that no document has is a joining word all the same. Bare titles give away no language, and
    /// visitors still type `for` and `the`.
    pub fn is_stray_stop_word(&self, word: &str) -> bool {
        static USUAL: OnceLock<StopList> = OnceLock::new();
        self.stop_list_name == NO_STOP_LIST
            && USUAL
                .get()
                .unwrap_or_else(|| {
                    // Made outside the lock, which a fork could otherwise find held.
                    let list = StopList::of_languages(&[USUAL_LANGUAGE]);
                    USUAL.get_or_init(|| list)
                })
                .holds(word)
    }

    pub fn writes_compounds(&self) -> bool {
        let mut languages = self.stemmed_languages.iter().map(String::as_str).chain(self.stop_list_name.split(", "));
        languages.any(|language| COMPOUNDING.contains(&language))
    }

    /// A word's stem in each language. A code, or a word of a script without spaces, has none.
    pub fn stems(&self, word: &str) -> Vec<String> {
        let is_word = word.chars().all(|c| (c.is_alphabetic() || is_combining_mark(c)) && !tokens::is_unspaced(c));
        let used = STEMMERS.iter().filter(|(name, _)| is_word && self.stemmed_languages.iter().any(|own| own == name));
        let mut stems: Vec<String> = used.map(|&(_, algorithm)| Stemmer::create(algorithm).stem(word).into()).collect();
        stems.retain(|stem| stem.chars().count() >= SHORTEST_STEM);
        stems.dedup();
        stems
    }
}
