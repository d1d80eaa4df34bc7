//! The classifier that `recsys_fit_labels` adds to a model, and the examples that it learns from.

use super::Model;
use crate::error::Result;
use crate::kernels::{Entry, Ragged, Sparse};
use crate::labels::{Classifier, Examples};
use crate::memory::{self, Meter};
use crate::options::Algorithm;
use crate::sections::{Blob, Codec, IdMap, RoundedEntries, Rows, Section, Source, damaged, sections};
use crate::signals::inventory::Status;

/// The lengths of the TF-IDF rows of a text and of its opening, beside a vector of length one.
const PARTS: [f32; 2] = [2.0, 1.4];

sections! {
    pub struct Labels {
        pub names: IdMap = IdMap::new(["label_ids", "label_buckets"]),
        /// For a vector alone.
        pub classifier: Blob<Classifier> = Blob::new("classifier"),
        /// For an item's vector and words together, if the model learns from both: the vector's part, and each term's.
        pub joint: Blob<Classifier> = Blob::new("joint_classifier"),
        pub words: Rows<Entry> = Rows::versioned("label_words", 1, Codec::packed::<RoundedEntries<false>>()),
    }
}

impl Labels {
    pub fn validate(&mut self, words: usize) -> Result<()> {
        self.words.validate_sparse(PARTS.len() * words, self.names.len())
    }
}

impl Model {
    /// The vectors and the words of the labelled items. `labels` has a row for each item.
    pub fn examples(&self, source: &dyn Source, labels: &Ragged<u32>) -> Result<Examples> {
        let (inventory, vectors) =
            (self.signals.inventory.get(source)?, self.signals.vectors.inputs.vectors.all(source)?);
        let labelled = labels.rows().filter(|labels| !labels.is_empty()).count();
        let copies = 2 * labelled + 6 * labels.values().iter().max().map_or(0, |&last| last as usize + 1);
        memory::require(
            copies * (4 * self.dimensions() + 100),
            "fitting labels",
            "label fewer items, or lower \"dimensions\"",
        )?;
        let present = (0..vectors.len()).filter(|&item| inventory.status(item as u32) != Status::Deleted);
        let mut examples =
            Examples::new(self.dimensions(), present.clone().map(|item| (vectors[item], labels.row(item))));
        // Whoever names another algorithm wants to know what its own vectors can do.
        if self.facts.get(source)?.algorithm == Algorithm::Hdv && !self.signals.words.is_empty() {
            let (mut terms, mut meter) = (Sparse::default(), Meter::default());
            for item in present.filter(|&item| !labels.row(item).is_empty()) {
                source.check()?;
                terms.push(self.label_terms(source, item as u32)?);
                meter.reach(size_of_val(terms.values()), "labels")?;
            }
            examples.add_words(terms, PARTS.len() * self.words.len());
        }
        Ok(examples)
    }

    /// A term has a number for each part of the text.
    pub fn label_terms(&self, source: &dyn Source, item: u32) -> Result<Vec<Entry>> {
        let parts = self.signals.words.whole_and_opening(source, item)?.into_iter().zip(0..);
        let numbered = |(row, part): (Vec<Entry>, usize)| {
            row.into_iter()
                .map(move |term| Entry::new((PARTS.len() * term.at() + part) as u32, PARTS[part] * term.value))
        };
        Ok(parts.flat_map(numbered).collect())
    }

    /// Loads the classifier, and checks that it belongs to this model.
    pub fn classifier(&self, source: &dyn Source) -> Result<&Classifier> {
        if !self.labels.words.is_empty() {
            self.checked(source, &self.labels.joint)?;
        }
        self.checked(source, &self.labels.classifier)
    }

    pub fn checked<'a>(&self, source: &dyn Source, stored: &'a Blob<Classifier>) -> Result<&'a Classifier> {
        let (classifier, count) = (stored.get(source)?, self.labels.names.len());
        let fits = (classifier.weights.nrows(), classifier.intercepts.len()) == (count, count)
            && (count == 0 || classifier.weights.ncols() == self.dimensions())
            && classifier.intercepts.iter().all(|intercept| intercept.is_finite());
        if fits { Ok(classifier) } else { Err(damaged(stored.name(), "does not match the labels or the vectors")) }
    }
}
