//! What the result views show of a model.

use super::Model;
use crate::error::Result;
use crate::ids::Id;
use crate::kernels::simd;
use crate::options::Algorithm;
use crate::sections::{Section, Source};

/// What the result views show beside a page that is one vector.
#[derive(Clone, Copy, Default)]
pub struct Caption<'a> {
    pub key: Option<Id<'a>>,
    pub bias: Option<f32>,
}

impl Model {
    /// Whether a view shows the pages of this section.
    pub fn is_shown(&self, section: &str) -> bool {
        [&self.signals.vectors.inputs.vectors, &self.word_vectors.vectors, &self.ratings.weights]
            .iter()
            .any(|shown| shown.name() == section)
    }

    /// The caption of a page; a blank one unless a view shows that page.
    pub fn caption(&self, source: &dyn Source, section: &str, row: u32) -> Result<Caption<'_>> {
        let mut caption = Caption::default();
        if section == self.signals.vectors.inputs.vectors.name() {
            let listed = self.signals.inventory.stock(source, row)?.status().is_listed();
            let given =
                self.facts.get(source)?.algorithm == Algorithm::Imported && self.ledger.vectors.get(source, row)? != 0;
            if listed && (given || !simd::is_zero(self.signals.vectors.inputs.vectors.row(source, row)?)) {
                caption.key = self.items.id(source, row)?;
            }
        } else if section == self.word_vectors.vectors.name() {
            caption.key = self.words.id(source, row)?;
        } else if section == self.ratings.weights.name() {
            caption.bias = self.ratings.user_bias(source, row)?;
            caption.key = self.users.id(source, row)?.filter(|_| caption.bias.is_some());
        }
        Ok(caption)
    }
}
