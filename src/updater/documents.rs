//! Takes in new, rewritten and deleted documents, vectors and attributes.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::changes::Scan;
use super::{Changes, Updater};
use crate::data::attributes::Attributes;
use crate::error::Result;

use crate::kernels::Ragged;

use crate::model::ledger::Listing;
use crate::sections::Resident;
use crate::signals::ItemChanges;

impl Updater<'_> {
    /// Enters the new documents and vectors.
    pub(super) fn name_documents(&mut self, changes: &Changes) -> Result<()> {
        changes.new_items.iter().try_for_each(|(_, id)| self.model.items.number(self.source, id).map(drop))?;
        // An item that was first met in an event takes its document's spelling when that comes.
        changes
            .documents
            .changed
            .iter()
            .try_for_each(|(&item, (spelling, _))| self.model.items.respell(self.source, item, spelling))
    }

    /// Takes in the items that have changed, and those past the first `known`. Gives how many have other attributes.
    pub(super) fn take_items(&mut self, changes: &mut Changes, known: u32) -> Result<usize> {
        let mut standing = self.model.ledger.standing.get(self.source)?.clone();
        let found = Listing::new(!changes.documents.changed.is_empty(), !changes.vectors.changed.is_empty());
        self.delta.all_priors_stale |= found > standing.listing;
        standing.listing = standing.listing.max(found);
        standing.is_copy &= !changes.is_full;
        let (attributes, mut described) = self.compare_attributes(changes, standing.listing == Listing::Events)?;
        self.model.ledger.standing.keep(self.source, standing)?;
        let expected: Vec<u32> = match changes.is_full {
            true => (0..known).collect(),
            false => changes
                .named_items
                .iter()
                .filter_map(|(_, id)| self.model.items.find(self.source, id).transpose())
                .collect::<Result<_>>()?,
        };
        self.reschedule(changes, &expected)?;
        changes.documents.settle(self.source, &mut self.model.ledger.documents, &expected)?;
        changes.vectors.settle(self.source, &mut self.model.ledger.vectors, &expected)?;
        changes.embeddings.settle(self.source, &mut self.model.ledger.embeddings, &expected)?;
        described.settle(self.source, &mut self.model.ledger.attributes, &expected)?;
        self.delta.items = changes
            .documents
            .items()
            .chain(changes.vectors.items())
            .chain(changes.embeddings.items())
            .chain(described.items())
            .collect();
        self.delta.items.sort_unstable();
        self.delta.items.dedup();
        if !self.delta.items.is_empty() {
            self.model.ledger.drift.get_mut(self.source)?.changed_documents += self.delta.items.len() as f64;
        }
        let touched: Vec<u32> = self
            .delta
            .items
            .iter()
            .copied()
            .filter(|&item| item < known)
            .chain(known..self.model.items.len() as u32)
            .collect();
        if !touched.is_empty() {
            let described = Vec::from_iter(described.items());
            self.model.facets.update(self.source, &attributes, &described)?;
            self.take_texts(changes, (&attributes, &described), &touched)?;
        }
        self.delta.stale_priors.extend(touched);
        Ok(described.differences.len())
    }

    /// Takes in when the items may be listed, of those that were `expected` to be read.
    fn reschedule(&mut self, changes: &Changes, expected: &[u32]) -> Result<()> {
        let ((read, ids), expected) = (&changes.attributes, HashSet::<&u32>::from_iter(expected));
        let numbered = |&(own, from): &(u32, f64)| {
            Ok(ids
                .get(own)
                .map(|id| self.model.items.find(self.source, id))
                .transpose()?
                .flatten()
                .map(|item| (item, from)))
        };
        let times = read.releases.iter().filter_map(|time| numbered(time).transpose()).collect::<Result<_>>()?;
        let revised = self.model.schedule.get(self.source)?.revised(|item| expected.contains(&item), times);
        self.model.schedule.keep(self.source, revised)
    }

    /// The attributes that differ, by the model's numbers. An unknown item is taken in only if `adds_items`.
    fn compare_attributes(&mut self, changes: &Changes, adds_items: bool) -> Result<(Attributes, Scan<()>)> {
        let ((read, ids), mut scan, mut differing) = (&changes.attributes, Scan::default(), Vec::new());
        self.model.items.prepare_for(self.source, ids.len())?;
        for ((own, id), now) in ids.iter().zip(read.fingerprints()).filter(|&(_, now)| now != 0) {
            let item = if adds_items {
                Some(self.model.items.number(self.source, id)?)
            } else {
                self.model.items.find(self.source, id)?
            };
            let Some(item) = item else { continue };
            scan.compare(item, [self.model.ledger.attributes.get(self.source, item)?, now]);
            differing.extend(scan.differences.contains_key(&item).then_some((item, own as usize)));
        }
        let pairs =
            || differing.iter().flat_map(|&(item, own)| read.rows.row(own).iter().map(move |&value| (item, value)));
        let rows = Ragged::group(if differing.is_empty() { 0 } else { self.model.items.len() }, pairs);
        let values =
            |&(item, own): &(u32, usize)| read.searchable_of(own as u32).map(move |value| (item, value.into()));
        let mut searchable = Vec::from_iter(differing.iter().flat_map(values));
        searchable.sort_unstable();
        Ok((Attributes { names: read.names.clone(), rows, releases: Vec::new(), searchable }, scan))
    }

    /// Gives the `touched` items their vectors, and their place in the other signals.
    fn take_texts(
        &mut self,
        changes: &Changes,
        (attributes, described): (&Attributes, &[u32]),
        touched: &[u32],
    ) -> Result<()> {
        let (mut texts, known) = (Vec::new(), self.model.signals.vectors.inputs.vectors.len());
        for &item in touched {
            self.job.check()?;
            if let Some((_, document)) = changes.documents.changed.get(&item) {
                let [title, text] =
                    [&document.title, &document.text].map(|text| self.model.known_words(self.source, text));
                texts.push((item, [title?, text?].concat()));
            } else if item as usize >= known || changes.documents.differences.contains_key(&item) {
                texts.push((item, Vec::new()));
            }
        }
        let learns_from_text = !self.model.word_vectors.is_empty();
        if learns_from_text && texts.iter().any(|(_, words)| !words.is_empty()) {
            self.model.encoder(self.source)?;
        }
        let (model, job) = (&*self.model, self.job);
        let encode = |(item, words): &(u32, Vec<u32>)| {
            job.check()?;
            Ok((*item, model.encode(&Resident, words)?.unwrap_or_default()))
        };
        let mut vectors: HashMap<u32, Vec<f32>> = HashMap::new();
        vectors.extend(texts.par_iter().filter(|_| learns_from_text).map(encode).collect::<Result<Vec<_>>>()?);
        for (&item, &fingerprints) in changes.documents.differences.iter().filter(|_| learns_from_text) {
            let present = self.model.signals.vectors.inputs.vectors.row(self.source, item)?;
            vectors.extend(
                self.model.ledger.displace(self.source, item, fingerprints, present)?.map(|trained| (item, trained)),
            );
        }
        for item in changes.vectors.items() {
            vectors.insert(item, changes.vectors.changed.get(&item).map_or(Vec::new(), |(_, vector)| vector.clone()));
        }

        let document = |item: u32| changes.documents.changed.get(&item).map(|(_, document)| document);
        let documents: Vec<_> = texts.iter().map(|text| (text.0, document(text.0))).collect();
        let embedding = |item: u32| changes.embeddings.changed.get(&item).map_or(&[][..], |(_, vector)| vector);
        let embeddings = &Vec::from_iter(changes.embeddings.items().map(|item| (item, embedding(item))));
        let (items, clock) = (self.model.items.len(), self.model.conventions.get(self.source)?.clock);
        let item_changes = ItemChanges { items, documents: &documents, embeddings, described, attributes, clock };
        let text_bias = |&item: &u32| self.model.ratings.text_bias(self.source, &self.model.signals, item);
        let text_biases: Vec<f32> = touched.iter().map(text_bias).collect::<Result<_>>()?;
        for signal in self.model.signals.among_mut(&self.model.facts.get(self.source)?.signals) {
            signal.take_items(self.source, &item_changes)?;
        }
        for (&item, text_bias) in touched.iter().zip(text_biases) {
            self.job.check()?;
            if vectors.contains_key(&item) || item as usize >= known {
                self.model.signals.vectors.set_input(self.source, item, &vectors.remove(&item).unwrap_or_default())?;
            }
            self.model.signals.inventory.set_stock(
                self.source,
                item,
                self.model.signals.inventory.stock(self.source, item)?,
            )?;
            self.model.ratings.describe_item(self.source, &self.model.signals, item, text_bias)?;
        }
        Ok(())
    }
}
