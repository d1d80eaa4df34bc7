//! Fits one part of a model again, on its stored item vectors: the users' weights, or the labels.

use super::Updater;
use crate::error::{Result, invalid};
use crate::events::scale::Scale;
use crate::ids::Ids;
use crate::kernels::{Ragged, Sparse};
use crate::labels::{Accuracy, Examples, FOLDS, SvmModel};
use crate::memory::Work;
use crate::options::Json;
use crate::signals::inventory::Status;

impl Updater<'_> {
    /// `ratings` go by `users`, which are the model's own and any new ones. Gives the settings chosen, and the
    /// number of ratings that were left out because their items are unknown.
    pub fn fit_users(&mut self, users: &Ids, mut ratings: Sparse) -> Result<(Json, usize)> {
        let scale = Scale::new(ratings.values(), self.options.liked_above);
        ratings = scale.read_all(ratings);
        let (inventory, given) = (self.model.signals.inventory.get(self.source)?, ratings.values().len());
        ratings.filter_map(|rating| (inventory.status(rating.index) != Status::Deleted).then_some(rating));
        let left_out = given - ratings.values().len();
        if left_out == given {
            return Err(invalid!("there are no ratings of the model's items to fit users on; add some first"));
        }
        let (dimensions, items) = (self.model.dimensions() as f64, self.model.items.len() as f64);
        Work { dimensions, items, ..Work::ratings(ratings.rows().map(<[_]>::len)) }
            .require("fitting users", self.options)?;
        let new = users.iter().filter(|&(number, _)| number as usize >= self.model.users.len());
        Vec::from_iter(new).into_iter().try_for_each(|(_, id)| self.model.users.number(self.source, id).map(drop))?;
        let settings = self.model.ratings.fit(ratings, &self.model.signals, self.source, self.options, self.job)?;
        // Updates go on from the ratings that the log has, which may be others.
        let logged = scale.read_all(self.stored_ratings()?);
        if scale != self.model.conventions.get(self.source)?.scale {
            self.model.conventions.get_mut(self.source)?.scale = scale;
            // The counts of likes follow at the next update.
            self.model.ledger.standing.get_mut(self.source)?.unfitted_events = usize::MAX;
        }
        self.model.ratings.sum_up(self.source, &logged)?;
        self.model.ledger.standing.get_mut(self.source)?.fitted_ratings = None;
        Ok((settings, left_out))
    }

    /// Replaces the classifier. `labels` holds numbers of `names`.
    pub fn fit_labels(&mut self, names: &Ids, labels: &Ragged<u32>) -> Result<(Examples, Accuracy)> {
        let mut examples = self.model.examples(self.source, labels)?;
        if !examples.suffice() {
            return Err(invalid!(
                "fitting labels needs at least {FOLDS} labelled items, not all labelled alike, and the model's items \
                 have {} labels on {}; fill recsys_labels, or name your own table in the option \"labels\"",
                examples.names.len(),
                examples.len()
            ));
        }
        let accuracy = examples.accuracy(usize::MAX, self.options.seed, self.job)?;
        let SvmModel { classifier, words } = examples.fit(self.options.seed, self.job)?;
        if examples.drop_words() {
            self.model.labels.joint.set(classifier);
            self.model.labels.words.set_ragged_in_pages_of(&words, 16 << 10);
            self.model.labels.classifier.set(examples.fit(self.options.seed, self.job)?.classifier);
        } else {
            self.model.labels.classifier.set(classifier);
        }
        self.model.labels.names.set(&examples.names.iter().map(|&name| names.get(name)).collect());
        Ok((examples, accuracy))
    }
}
