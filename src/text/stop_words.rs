//! Words too common to say what a text is about, and the languages that they give away.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::folding::fold;
use super::tokens;
use crate::error::{Result, excerpt, invalid, suggest};

/// Running text is a third stop words or more, and titles have a few in a hundred. Codes and names meet a list by
/// chance less often than this.
const LEAST_SHARE: f64 = 0.003;
/// A further language must cover this much of the text that the others leave, with this many different words. Its
/// few commonest do not count, since they may be ordinary words of the first language, as Romanian `care` is.
const FURTHER_SHARE: f64 = 0.01;
const FURTHER_WORDS: usize = 15;
const LOOKALIKES: usize = 5;
const MOST_LANGUAGES: usize = 4;
/// English needs less evidence, since its few joining words turn up in titles and product names everywhere.
pub const USUAL_LANGUAGE: &str = "english";
const USUAL_ADVANTAGE: f64 = 1.5;

#[rustfmt::skip]
const LANGUAGES: &[(&str, &str)] = &[
    ("arabic", "ar"), ("basque", "eu"), ("bengali", "bn"), ("bulgarian", "bg"), ("catalan", "ca"), ("chinese", "zh"),
    ("croatian", "hr"), ("czech", "cs"), ("danish", "da"), ("dutch", "nl"), ("english", "en"), ("estonian", "et"),
    ("finnish", "fi"), ("french", "fr"), ("german", "de"), ("greek", "el"), ("hebrew", "he"), ("hindi", "hi"),
    ("hungarian", "hu"), ("indonesian", "id"), ("italian", "it"), ("japanese", "ja"), ("korean", "ko"),
    ("latvian", "lv"), ("lithuanian", "lt"), ("norwegian", "no"), ("persian", "fa"), ("polish", "pl"),
    ("portuguese", "pt"), ("romanian", "ro"), ("russian", "ru"), ("slovak", "sk"), ("slovenian", "sl"),
    ("spanish", "es"), ("swahili", "sw"), ("swedish", "sv"), ("tagalog", "tl"), ("thai", "th"), ("turkish", "tr"),
    ("ukrainian", "uk"), ("urdu", "ur"), ("vietnamese", "vi"),
];

/// These lists leave out accents that people type, or the other way round, so they match without any.
const LOOSELY_ACCENTED: [&str; 4] = ["arabic", "greek", "romanian", "russian"];

/// Common words that the published lists lack, or hold only in a broken encoding.
const ADDITIONS: &[(&str, &str)] = &[
    ("catalan", "d l m n s t"),
    ("estonian", "või"),
    ("french", "où"),
    ("greek", "της τους τις τη στα στις στους μια ένα ένας ήταν έχει μας σας μου σου"),
    ("hungarian", "is"),
    ("lithuanian", "yra buvo į iš už prieš aš jūs"),
    ("romanian", "și își ți"),
    ("russian", "это"),
    ("turkish", "bir değil"),
    ("ukrainian", "і й в у на не до за а але"),
    ("urdu", "میں سے کا نے کو پر تھا بھی اس ان"),
];

/// The list that a user asks for.
#[derive(Clone, Debug)]
pub enum StopWords {
    Auto,
    Languages(Vec<&'static str>),
    List(Vec<String>),
}

impl StopWords {
    pub fn warning(&self) -> Option<String> {
        let Self::List(words) = self else { return None };
        let is_language = |word: &String| LANGUAGES.iter().any(|(name, _)| word.trim().eq_ignore_ascii_case(name));
        (!words.is_empty() && words.iter().all(is_language)).then(|| {
            let list = excerpt(&serde_json::json!(words).to_string());
            format!("\"stop_words\": {list} leaves out just these words; for the languages' lists, write {{\"languages\": {list}}}")
        })
    }
}

/// The name of the language that `written` names or abbreviates.
pub fn language(written: &str) -> Result<&'static str> {
    let found =
        LANGUAGES.iter().find(|(name, code)| written.eq_ignore_ascii_case(name) || written.eq_ignore_ascii_case(code));
    found.map(|(name, _)| *name).ok_or_else(|| {
        let help = suggest(written, LANGUAGES.iter().map(|(name, _)| *name));
        invalid!("the option \"stop_words\" knows no language \"{}\"; {help}", excerpt(written))
    })
}

/// Both lists are in order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StopList {
    exact: Vec<String>,
    folded: Vec<String>,
}

impl StopList {
    pub fn of_words(words: &[String]) -> Self {
        Self { exact: words.iter().flat_map(|word| tokens::split(word)).collect(), folded: Vec::new() }.sorted()
    }

    pub fn of_languages(names: &[&str]) -> Self {
        let mut list = Self::default();
        for &(name, code) in LANGUAGES.iter().filter(|(name, _)| names.contains(name)) {
            let words = entries(name, code);
            match LOOSELY_ACCENTED.contains(&name) {
                true => list.folded.extend(words.map(|word| fold(&word).into_owned())),
                false => list.exact.extend(words),
            }
        }
        list.sorted()
    }

    fn sorted(mut self) -> Self {
        for words in [&mut self.exact, &mut self.folded] {
            words.sort_unstable();
            words.dedup();
        }
        self
    }

    pub fn holds(&self, word: &str) -> bool {
        let is_among = |list: &[String], word: &str| list.binary_search_by(|own| own.as_str().cmp(word)).is_ok();
        is_among(&self.exact, word) || !self.folded.is_empty() && is_among(&self.folded, &fold(word))
    }
}

/// A list's entries, spelled as our tokens are. A phrase is passed over, since its parts may carry meaning.
fn entries(name: &str, code: &str) -> impl Iterator<Item = String> {
    let added = ADDITIONS.iter().filter(move |added| added.0 == name).flat_map(|added| added.1.split(' '));
    stop_words::lookup(code).unwrap_or_default().iter().copied().chain(added).filter_map(move |entry| {
        // The Hungarian list was once saved as Latin-1, which lacks ő and ű.
        let entry = if name == "hungarian" { entry.replace('õ', "ő").replace('û', "ű") } else { entry.into() };
        let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).count();
        tokens::split(&entry).into_iter().find(|word| letters(word) >= letters(&entry))
    })
}

/// The languages of a corpus, commonest first, from the share that each of its words has.
pub fn recognise<'a>(shares: impl Iterator<Item = (&'a str, f64)>) -> Vec<&'static str> {
    let lists: Vec<_> = LANGUAGES.iter().map(|&(name, _)| (name, StopList::of_languages(&[name]))).collect();
    // A lone Latin letter is as often a size or an initial.
    let mut left: HashMap<&str, f64> = HashMap::new();
    shares.filter(|(word, _)| word.len() > 1).for_each(|(word, share)| _ = left.insert(word, share));
    let mut accented: HashMap<String, Vec<&str>> = HashMap::new();
    left.keys()
        .filter(|word| !word.is_ascii())
        .for_each(|&word| accented.entry(fold(word).into()).or_default().push(word));
    accented.values_mut().for_each(|words| words.sort_unstable());
    let mut found = Vec::new();
    while found.len() < MOST_LANGUAGES {
        let covered = lists.iter().map(|(name, list)| {
            let variants = list.folded.iter().filter_map(|word| accented.get(word)).flatten().copied();
            let plain = list.exact.iter().chain(list.folded.iter().filter(|word| word.is_ascii())).map(String::as_str);
            let words: Vec<&str> = plain.chain(variants).filter(|word| left.contains_key(word)).collect();
            let advantage = if *name == USUAL_LANGUAGE && found.is_empty() { USUAL_ADVANTAGE } else { 1.0 };
            // The roots make many words of a list better evidence than one frequent word.
            (advantage * words.iter().map(|word| left[word].sqrt()).sum::<f64>(), *name, words)
        });
        let suffices = |(_, name, words): &(f64, &str, Vec<&str>)| {
            let mut shares: Vec<f64> = words.iter().map(|word| left[word]).collect();
            shares.sort_unstable_by(|a, b| b.total_cmp(a));
            match found.is_empty() {
                true if *name == USUAL_LANGUAGE => !words.is_empty(),
                // One plain word may be an English one, as French `car` and Romanian `pot` are.
                true => shares.iter().sum::<f64>() >= LEAST_SHARE && (words.len() > 1 || !words[0].is_ascii()),
                false => words.len() >= FURTHER_WORDS && shares[LOOKALIKES..].iter().sum::<f64>() >= FURTHER_SHARE,
            }
        };
        let Some((_, name, words)) = covered.filter(suffices).max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        words.iter().for_each(|&word| _ = left.remove(word));
        found.push(name);
    }
    found
}
