//! Builds the text index from the TF-IDF rows that stood in its place.

use rayon::ThreadPoolBuilder;

use super::plain;
use crate::compat::StoredModel;
use crate::data::corpus::Corpus;
use crate::error::{Result, invalid};
use crate::ids::Id;
use crate::job::Job;
use crate::kernels::Entry;
use crate::model::Model;
use crate::sections::{Blob, Element, damaged};
use crate::signals::words::TermWeights;
use crate::text::bits::Counted;
use crate::text::record::Record;
use crate::text::vocabulary::Vocabulary;

/// By word: the idf, the frequency, and the three [`TermWeights`].
type Statistics = (Vec<f32>, Vec<u32>, Vec<f32>, Vec<f32>, Vec<f32>);

pub fn upgrade(model: &mut Model, stored: &StoredModel) -> Result<()> {
    let Some(statistics) = stored.open(Blob::<Statistics>::new("word_statistics")) else { return Ok(()) };
    let ((idf, _, means, energies, popularity), ids) =
        (statistics.get(stored.source)?, model.words.ids(stored.source)?);
    let weights = (0..ids.len()).map(|word| {
        let [mean, energy, popularity] = [means, energies, popularity].map(|all| all.get(word).copied().unwrap_or(0.0));
        TermWeights { mean, energy, popularity }
    });
    let weights = Vec::from_iter(weights);
    let [texts, titles] = ["text_terms", "title_terms"].map(|name| plain(stored, name, ids.len().min(idf.len())));
    let (texts, titles) = (texts?.unwrap_or_default(), titles?.unwrap_or_default());
    if texts.len() > model.items.len() || !weights.iter().all(TermWeights::is_sound) {
        return Err(damaged("word_statistics", "does not fit the rest of the model"));
    }
    crate::memory::require(6 * size_of_val(texts.values()), "opening a model of format 1", "train it again")?;

    let spelling = |(_, id): (u32, Id)| {
        if let Id::Text(word) = id { String::from_utf8_lossy(word).into() } else { id.to_string() }
    };
    let vocabulary = Vocabulary { words: ids.iter().map(spelling).collect(), ..Vocabulary::default() };
    let records = (0..texts.len()).map(|item| record(texts.row(item), titles.row(item), idf)).collect();
    let (corpus, words) = (Corpus { vocabulary, records, ..Corpus::default() }, &mut model.signals.words);
    words.weights.set_all(&weights);
    let fit =
        |pool: &rayon::ThreadPool| pool.install(|| words.index.fit(&corpus, &Default::default(), &Job::default()));
    let built = ThreadPoolBuilder::new().num_threads(1).build_scoped(|thread| thread.run(), fit);
    built.map_err(|cause| invalid!("cannot start a thread ({cause})"))?
}

/// A weight was `(1 + ln count) × idf`, scaled with its row, and nearly every text has a word that occurs once.
fn record(text: &[Entry], title: &[Entry], idf: &[f32]) -> Vec<u8> {
    let damped = |term: &Entry| term.value / idf[term.at()];
    let once = text.iter().map(damped).fold(f32::INFINITY, f32::min);
    let count = |term: &Entry| ((damped(term) / once - 1.0).exp().round() as u32).clamp(1, u16::MAX.into());
    let mut words = Vec::from_iter(text.iter().map(|term| Counted { number: term.index, count: count(term) }));
    words.sort_by_key(|word| word.number);
    words.dedup_by_key(|word| word.number);
    let place = |term: &Entry| words.binary_search_by_key(&term.index, |word| word.number).ok().map(|at| at as u32);
    let (title, mut bytes) = (title.iter().filter_map(place).collect(), Vec::new());
    Record { words, title, ..Record::default() }.write(&mut bytes);
    bytes
}
