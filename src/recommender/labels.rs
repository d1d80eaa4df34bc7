//! Labels for an item or a vector.

use super::Recommender;
use super::list::{List, Listed};
use crate::error::{Result, invalid};
use crate::ids::Id;
use crate::kernels::simd;
use crate::ranking::top_k::Ranking;

impl Recommender<'_> {
    /// Every label by its score for an item; `None` for an unknown one.
    pub fn classify_item(&self, item: Id) -> Result<Option<List>> {
        let Some(item) = self.model.item(self.source, item)? else { return Ok(None) };
        let vector = self.model.signals.vectors.inputs.vectors.row(self.source, item)?;
        let terms =
            if self.model.labels.words.is_empty() { Vec::new() } else { self.model.label_terms(self.source, item)? };
        if terms.is_empty() {
            return self.classify(Some(vector)).map(Some);
        }
        let rows = terms.iter().map(|term| Ok((term.value, self.model.labels.words.row(self.source, term.index)?)));
        let rows = rows.collect::<Result<Vec<_>>>()?.into_iter();
        let scores = self.model.checked(self.source, &self.model.labels.joint)?.scores(&simd::unit(vector), rows);
        Ok(Some(List::Others(Listed::Labels, Ranking::of(scores))))
    }

    /// Every label by its score. No vector, or one of zeros, gives no rows.
    pub fn classify(&self, vector: Option<&[f32]>) -> Result<List> {
        let classifier = self.model.classifier(self.source)?;
        if classifier.intercepts.is_empty() {
            return Err(invalid!("the model has no labels yet; run recsys_fit_labels, as after every recsys_train"));
        }
        vector.map_or(Ok(()), |vector| self.check_width(vector))?;
        Ok(match vector.filter(|vector| !simd::is_zero(vector)) {
            Some(vector) => {
                List::Others(Listed::Labels, Ranking::of(classifier.scores(&simd::unit(vector), std::iter::empty())))
            }
            None => List::empty(),
        })
    }
}
