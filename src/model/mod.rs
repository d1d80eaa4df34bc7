//! A trained model: named sections, and nothing that learns or ranks. A `Trainer` makes one, an `Updater` changes one,
//! and a `Recommender` answers from one.

pub mod batch;
pub mod captions;
pub mod event_log;
pub mod labels;
pub mod ledger;
mod lookups;
pub mod schedule;
mod sharing;
mod validate;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use self::event_log::EventLog;
use self::labels::Labels;
use self::ledger::Ledger;
use self::schedule::Schedule;

use crate::embeddings::Encoder;
use crate::error::Result;
use crate::events::conventions::Conventions;
use crate::events::log::Event;

use crate::kernels::Ragged;
use crate::options::Algorithm;
use crate::ranking::audience::Profiles;
use crate::ranking::ranker::Rankers;
use crate::rating::Ratings;
use crate::sections::{Blob, Codec, IdMap, Resident, RoundedVector, Rows, Section, Sections, Source, sections};

use crate::signals::Signals;
use crate::signals::space::Space;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Facts {
    pub algorithm: Algorithm,
    /// Those of the options that there was data for.
    pub signals: Vec<String>,
    pub user_layer: bool,
    /// The option `lists` as JSON; empty for none.
    pub lists: String,
}

pub struct Model {
    pub facts: Blob<Facts>,
    pub items: IdMap,
    pub users: IdMap,
    pub words: IdMap,
    pub signals: Signals,
    pub rankers: Blob<Rankers>,
    pub conventions: Blob<Conventions>,
    pub word_vectors: Space,
    pub encoder: Blob<Encoder>,
    pub log: EventLog,
    /// From the user layer.
    pub user_vectors: Rows<f32>,
    /// The mean direction of a user's items, where that takes long to work out and they are as the training saw them.
    pub tastes: Rows<f32>,

    pub ratings: Ratings,
    pub ledger: Ledger,
    pub schedule: Blob<Schedule>,
    pub labels: Labels,

    /// These two are made when they are first asked for.
    pub profiles: OnceLock<(Profiles, Ragged<Event>)>,
    pub all_tastes: OnceLock<Ragged<f32>>,
}

sections!(Model: facts, items, users, words, signals, rankers, conventions, word_vectors, encoder, log, user_vectors, tastes, ratings, ledger, schedule, labels);

impl Default for Model {
    fn default() -> Self {
        Self {
            facts: Blob::versioned("facts", 3),
            items: IdMap::new(["item_ids", "item_buckets"]),
            users: IdMap::new(["user_ids", "user_buckets"]),
            words: IdMap::new(["word_ids", "word_buckets"]),
            signals: Signals::default(),
            rankers: Blob::versioned("rankers", 2),
            conventions: Blob::versioned("conventions", 2),
            word_vectors: Space::new(["word_vectors", "word_codes"]),
            encoder: Blob::new("encoder"),
            log: EventLog::default(),
            profiles: OnceLock::new(),
            all_tastes: OnceLock::new(),
            tastes: Rows::versioned("user_tastes", 1, Codec::packed::<RoundedVector>()),

            user_vectors: Rows::new("user_vectors"),
            ratings: Ratings::default(),
            ledger: Ledger::default(),
            schedule: Blob::new("schedule"),
            labels: Labels::default(),
        }
    }
}

impl Model {
    /// Drops what was worked out from sections that have changed since.
    pub fn forget_derived(&mut self) {
        self.rankers.change_unstored(Rankers::forget_priors);
        (self.profiles, self.all_tastes) = Default::default();
    }

    /// Gives every list the fixed weights of these signals.
    pub fn fix_rankers(&mut self, source: &dyn Source, used: &[String]) -> Result<()> {
        Rankers::default().complete(used, self.context(source)?).map(|fixed| self.rankers.set(fixed))
    }

    /// Has a model that is all in memory rank, for a while, as with `"signals": ["vectors"]`.
    pub fn by_vectors_alone(&mut self, ask: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let own = std::mem::take(self.rankers.get_mut(&Resident)?);
        let asked = self.fix_rankers(&Resident, &["vectors".into()]).and_then(|()| ask(self));
        self.rankers.set(own);
        asked
    }

    /// The sections that tell of single people.
    pub fn personal_sections(&self) -> Vec<&'static str> {
        let all = [self.users.sections(), self.log.sections(), self.ratings.personal()];
        let tastes = [self.user_vectors.sections(), self.tastes.sections()];
        all.into_iter().chain(tastes).flatten().map(Section::name).collect()
    }
}
