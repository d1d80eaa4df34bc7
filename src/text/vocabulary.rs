//! The words that a model learns vectors for.

use hashbrown::HashMap;

use super::analyzer::{Analyzer, TextOptions};
use super::tokens::is_compound;

const USUAL_LARGEST: usize = 200_000;

/// Words are numbered from the most frequent.
#[derive(Clone, Default)]
pub struct Vocabulary {
    pub words: Vec<String>,
    pub counts: Vec<u64>,
    /// The stop words, rare words and compounds, which only the text index holds. Their numbers go on from there.
    pub others: Vec<Box<str>>,
    /// The settings that chose these words.
    pub min_count: usize,
    pub max_size: usize,
    pub analyzer: Analyzer,
}

impl Vocabulary {
    /// Chooses among all the tokens met, whose `counts` go by the numbers in `met`. Also gives the new number of
    /// each old one.
    pub fn choose(met: HashMap<Box<str>, u32>, counts: &[u64], options: &TextOptions) -> (Self, Vec<u32>) {
        let mut all: Vec<(u64, Box<str>, u32)> =
            met.into_iter().map(|(word, number)| (counts[number as usize], word, number)).collect();
        all.sort_unstable_by(|a, b| b.0.cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        let words = || all.iter().filter(|token| !is_compound(&token.1));
        let total: u64 = words().map(|word| word.0).sum();
        let analyzer = Analyzer::fitted(options, words().map(|word| (&*word.1, word.0 as f64 / total as f64)));
        // A small corpus cannot spare a word; in a large one a rare word is mostly a slip of the pen.
        let min_count = options.min_count.unwrap_or(match total {
            ..200_000 => 1,
            200_000..5_000_000 => 2,
            _ => 5,
        });
        let (max_size, mut usable) = (options.max_vocabulary.unwrap_or(USUAL_LARGEST), 0);
        let (kept, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|(count, word, _)| {
            let is_usable = *count >= min_count as u64 && !is_compound(word) && !analyzer.stop_list.holds(word);
            usable += usize::from(is_usable);
            is_usable && usable <= max_size
        });
        let mut renumbered = vec![0; counts.len()];
        kept.iter().chain(&others).zip(0..).for_each(|(word, new)| renumbered[word.2 as usize] = new);
        let (counts, words) = kept.into_iter().map(|(count, word, _)| (count, word.into())).unzip();
        let others = others.into_iter().map(|word| word.1).collect();
        (Self { words, counts, others, min_count, max_size, analyzer }, renumbered)
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// Every token, in order of number.
    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str).chain(self.others.iter().map(|word| &**word))
    }
}
