//! What a model has taken in, by which an update finds what has changed.

use serde::{Deserialize, Serialize};

use super::event_log::Actor;
use crate::data::marks::Marks;
use crate::error::Result;
use crate::sections::{Blob, Column, Rows, Source, sections};

/// A retraining is due once this share of the documents, or of the events, has changed.
const STALE_SHARE: f64 = 0.25;

sections! {
    pub struct Ledger {
        /// A fingerprint of each item's row in these inputs; 0 if it has none.
        pub documents: Column<u64> = Column::new("document_fingerprints"),
        pub vectors: Column<u64> = Column::new("vector_fingerprints"),
        pub embeddings: Column<u64> = Column::new("embedding_fingerprints"),
        pub attributes: Column<u64> = Column::new("attribute_fingerprints"),
        /// For an item whose text has changed, the fingerprint and vector that it had, in case that text comes back.
        displaced: Rows<u8> = Rows::of_bytes("displaced_vectors"),
        pub marks: Blob<Marks> = Blob::versioned("ledger_marks", 2),
        pub standing: Blob<Standing> = Blob::versioned("ledger_standing", 2),
        pub drift: Blob<Drift> = Blob::versioned("ledger_drift", 2),
    }
}

impl Ledger {
    pub fn validate(&mut self, items: usize) -> Result<()> {
        [&mut self.documents, &mut self.vectors, &mut self.embeddings, &mut self.attributes]
            .into_iter()
            .try_for_each(|all| all.validate(items))?;
        self.displaced.validate_sparse(items, usize::MAX)
    }

    /// Leaves room for the vectors of the items that there are now.
    pub fn reserve(&mut self, items: usize) {
        self.displaced.set_ragged(&std::iter::repeat_n([], items).collect());
    }

    /// For an item that had `vector`, and whose text's fingerprint goes from one to the other: the vector that a
    /// training gave the new text, if it did. No inferred vector is as good.
    pub fn displace(
        &mut self,
        source: &dyn Source,
        item: u32,
        [before, now]: [u64; 2],
        vector: &[f32],
    ) -> Result<Option<Vec<f32>>> {
        match self.displaced.row(source, item)?.split_first_chunk() {
            Some((&kept, trained)) if u64::from_le_bytes(kept) == now && trained.len() == size_of_val(vector) => {
                let trained: Vec<f32> = bytemuck::pod_collect_to_vec(trained);
                self.displaced.set_row(source, item, &[])?;
                Ok(Some(trained).filter(|trained| trained.iter().all(|value| value.is_finite())))
            }
            None if (item as usize) < self.displaced.len() => {
                let row = [&before.to_le_bytes(), bytemuck::cast_slice(vector)].concat();
                self.displaced.set_row(source, item, &row).map(|()| None)
            }
            _ => Ok(None),
        }
    }
}

/// The input that says which items may be listed. Stored, so variants keep their order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Listing {
    /// All that have events, attributes or embeddings.
    #[default]
    Events,
    Vectors,
    Documents,
}

impl Listing {
    pub fn new(has_documents: bool, has_vectors: bool) -> Self {
        match (has_documents, has_vectors) {
            (true, _) => Self::Documents,
            (_, true) => Self::Vectors,
            _ => Self::Events,
        }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub listing: Listing,
    /// The events that have come or gone since all signals were last counted from the log.
    pub unfitted_events: usize,
    /// The actors whose times the clock has not settled yet.
    pub pending: Vec<Actor>,
    /// Whether the training saw no events, so that updates choose the conventions.
    pub learns_conventions: bool,
    /// If the training saw no ratings: how many there were when an update last fitted them all.
    pub fitted_ratings: Option<usize>,
    /// Whether the model lacks the rows that updates go on from, so that only a training can change it.
    pub needs_training: bool,
    /// Whether it was copied from another database, and has not read all of this one's tables since.
    pub is_copy: bool,
}

/// How far the data has moved since the training.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Drift {
    pub trained_documents: f64,
    pub trained_events: f64,
    pub changed_documents: f64,
    pub changed_events: f64,
}

impl Drift {
    pub fn documents(self) -> f64 {
        self.changed_documents / self.trained_documents.max(1.0)
    }

    pub fn events(self) -> f64 {
        self.changed_events / self.trained_events.max(1.0)
    }

    pub fn is_stale(self) -> bool {
        self.documents().max(self.events()) >= STALE_SHARE
    }
}
