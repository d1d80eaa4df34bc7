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
pub mod user_blocks;
mod validate;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use self::event_log::EventLog;
use self::labels::Labels;
use self::ledger::Ledger;
use self::schedule::Schedule;
use self::user_blocks::{Histories, Tastes, UserBlocks};
use crate::embeddings::Encoder;
use crate::error::Result;
use crate::events::conventions::Conventions;
use crate::options::Algorithm;
use crate::ranking::audience::Profiles;
use crate::ranking::facets::Facets;
use crate::ranking::ranker::Rankers;
use crate::rating::Ratings;
use crate::sections::{Blob, IdMap, Resident, Rows, Section, Sections, Source, sections};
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

sections! {
    pub struct Model {
        pub facts: Blob<Facts> = Blob::versioned("facts", 3),
        pub items: IdMap = IdMap::new(["item_ids", "item_buckets"]),
        pub users: IdMap = IdMap::new(["user_ids", "user_buckets"]),
        pub words: IdMap = IdMap::new(["word_ids", "word_buckets"]),
        pub signals: Signals = Signals::default(),
        pub facets: Facets = Facets::default(),
        pub rankers: Blob<Rankers> = Blob::versioned("rankers", 2),
        pub conventions: Blob<Conventions> = Blob::versioned("conventions", 2),
        pub word_vectors: Space = Space::new(["word_vectors", "word_codes"]),
        pub encoder: Blob<Encoder> = Blob::new("encoder"),
        pub log: EventLog = EventLog::default(),
        /// From the user layer.
        pub user_vectors: Rows<f32> = Rows::new("user_vectors"),
        /// The mean direction of a user's items, where that is slow to work out and they are as the training saw them.
        pub tastes: Rows<f32> = Rows::rounded("user_tastes"),
        pub ratings: Ratings = Ratings::default(),
        pub ledger: Ledger = Ledger::default(),
        pub schedule: Blob<Schedule> = Blob::new("schedule"),
        pub labels: Labels = Labels::default(),
    }
    unstored {
        /// These are made when they are first asked for.
        pub histories: UserBlocks<Histories>,
        pub profiles: OnceLock<Profiles>,
        pub all_tastes: UserBlocks<Tastes>,
    }
}

impl Model {
    /// Drops what was worked out from sections that have changed since.
    pub fn forget_derived(&mut self) {
        self.rankers.change_unstored(Rankers::forget_priors);
        (self.histories, self.profiles, self.all_tastes) = Default::default();
    }

    /// Gives every list the fixed weights of these signals.
    pub fn fix_rankers(&mut self, source: &dyn Source, used: &[String]) -> Result<()> {
        Rankers::default().complete(used, self.context(source)?).map(|fixed| self.rankers.set(fixed))
    }

    /// Calls `ask` with the rankers of `"signals": ["vectors"]` in place of the model's own. It must be all in memory.
    pub fn by_vectors_alone(&mut self, ask: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let own = std::mem::take(self.rankers.get_mut(&Resident)?);
        let asked = self.fix_rankers(&Resident, &["vectors".into()]).and_then(|()| ask(self));
        self.rankers.set(own);
        asked
    }

    /// The sections that tell of single people.
    pub fn personal_sections(&self) -> Vec<&'static str> {
        let all = [self.users.sections(), self.log.sections(), self.ratings.personal()];
        let tastes =
            [self.user_vectors.sections(), self.tastes.sections(), self.signals.user_attributes.members.sections()];
        all.into_iter().chain(tastes).flatten().map(Section::name).collect()
    }
}
