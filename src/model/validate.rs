//! What a stored model's sections must agree on. A checksum shows that a page is as it was written, but not that
//! this program wrote it.

use super::Model;
use crate::error::Result;
use crate::events::conventions::Conventions;
use crate::ranking::ranker::Rankers;
use crate::sections::{Sections, Source};
use crate::signals::Sizes;

impl Model {
    /// Checks the shapes of a model that has just been opened, and tells each section what to check as it loads.
    pub fn validate(&mut self) -> Result<()> {
        let (items, users, words) = (self.items.len(), self.users.len(), self.words.len());
        self.signals.validate(Sizes { items, users, words })?;
        self.facets.validate(items)?;
        self.rankers.expect(Rankers::are_sound);
        self.conventions.expect(Conventions::are_sound);
        self.word_vectors.validate(words)?;
        self.labels.validate(words)?;
        self.log.validate(items, users)?;

        self.tastes.validate_sparse(users, usize::MAX)?;

        self.user_vectors.validate_dense(users)?;
        [&mut self.items, &mut self.users, &mut self.words, &mut self.labels.names]
            .into_iter()
            .try_for_each(|ids| ids.validate())?;
        self.ledger.validate(items)?;
        self.ratings.validate(items, users)
    }

    /// Loads and checks everything.
    pub fn verify(&self, source: &dyn Source) -> Result<()> {
        self.load_all(source)?;
        self.classifier(source)?;
        self.encoder(source).map(drop)
    }
}
