//! Takes in new, rewritten and deleted documents and vectors.

use hashbrown::HashMap;
use rayon::prelude::*;

use super::Changes;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::sparse;
use crate::model::Model;
use crate::ranking::catalogue::Standing;
use crate::sections::{Resident, Section, Source};

impl Model {
    /// Gives the `touched` items their vectors and their place in the word index.
    pub(super) fn take_texts(
        &mut self,
        source: &dyn Source,
        changes: &Changes,
        touched: &[u32],
        job: &Job,
    ) -> Result<()> {
        let mut texts = Vec::new();
        for &item in touched {
            job.check()?;
            if let Some((_, document)) = changes.documents.changed.get(&item) {
                let title = self.known_words(source, &document.title)?;
                texts.push((
                    item,
                    [title.as_slice(), &self.known_words(source, &document.text)?].concat(),
                    title.len(),
                ));
            } else if !changes.documents.holds(item) {
                texts.push((item, Vec::new(), 0));
            }
        }
        if !self.word_vectors.is_empty() && texts.iter().any(|(_, words, _)| !words.is_empty()) {
            self.encoder(source)?;
        }
        let encode = |(item, words, _): &(u32, Vec<u32>, usize)| {
            job.check()?;
            Ok((*item, self.encode(&Resident, words)?.unwrap_or_default()))
        };
        let learns_from_text = !self.word_vectors.is_empty();
        let mut vectors: HashMap<u32, Vec<f32>> = HashMap::new();
        vectors.extend(texts.par_iter().filter(|_| learns_from_text).map(encode).collect::<Result<Vec<_>>>()?);
        for item in changes.vectors.differences() {
            vectors.insert(item, changes.vectors.changed.get(&item).map_or(Vec::new(), |(_, vector)| vector.clone()));
        }
        if !self.signals.words.is_empty() {
            let rewritten: Vec<_> =
                texts.iter().map(|(item, words, title)| (*item, &words[..*title], &words[..])).collect();
            self.signals.words.update(source, &rewritten)?;
        }
        for &item in touched {
            job.check()?;
            if vectors.contains_key(&item) || item as usize >= self.signals.vectors.vectors.len() {
                self.signals.vectors.set_row(source, item, &vectors.remove(&item).unwrap_or_default())?;
            }
            let terms = self.signals.words.texts.terms.row(source, item)?;
            let profile = &mut self.signals.catalogue.get_mut(source)?.profiles[item as usize];
            (profile.appeal, profile.length) =
                (sparse::dot(terms, &self.signals.words.statistics.get(source)?.appeal), terms.len() as f32);
            self.ratings.describe_item(source, &self.signals, item)?;
        }
        Ok(())
    }

    /// Decides anew which items may be listed: the documents; without any, the vectors; without those, all that
    /// have events.
    pub(super) fn take_listing(&mut self, source: &dyn Source, changes: &Changes) -> Result<()> {
        let Changes { documents, vectors, .. } = changes;
        let (by_documents, by_vectors) = (documents.is_in_use(), vectors.is_in_use());
        let catalogue = self.signals.catalogue.get(source)?;
        let mut moved = Vec::new();
        for item in 0..catalogue.len() as u32 {
            let before = catalogue.standing(item);
            let (is_listed, if_listed, if_not) = match (by_documents, by_vectors) {
                (true, _) => (documents.holds(item), Standing::New, Standing::Gone),
                (_, true) => (vectors.holds(item), Standing::New, Standing::Gone),
                // A deleted document comes back only by returning to its table.
                _ => (catalogue.has_events(item) && before != Standing::Gone, Standing::Warm, Standing::Unlisted),
            };
            if is_listed != before.is_listed() {
                moved.push((item, if is_listed { if_listed } else { if_not }));
            }
        }
        for (item, standing) in moved {
            self.signals.catalogue.get_mut(source)?.standings[item as usize] = standing;
            self.signals.vectors.vectors.touch(source, item)?;
            match standing {
                Standing::Gone => self.ratings.remove_item(source, item)?,
                _ => self.ratings.describe_item(source, &self.signals, item)?,
            }
        }
        let changed = documents.differences().len().max(vectors.differences().len());
        if changed > 0 {
            self.ledger.drift.get_mut(source)?.changed_documents += changed as f64;
        }
        if self.signals.catalogue.is_changed() {
            self.signals.catalogue.get_mut(source)?.promote();
        }
        Ok(())
    }
}
