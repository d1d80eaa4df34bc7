//! A trained model, as named sections. Training, updating and answering have a file each.

mod answer;
mod audience;
mod bounds;
mod event_log;
pub mod fit_users;
mod histories;
mod labels;
pub mod ledger;
pub mod list;
pub mod predict;
pub mod text;
pub mod train;
pub mod update;
mod users;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use self::event_log::EventLog;
use self::labels::Labels;
use self::ledger::Ledger;
use crate::compat::{self, Format1};
use crate::data::conventions::Conventions;
use crate::data::ids::Id;
use crate::data::log::{Event, Pace};
use crate::embeddings::Encoder;
use crate::error::Result;
use crate::kernels::{Ragged, simd};
use crate::options::{Algorithm, Json};
use crate::ranking::audience::Profiles;
use crate::ranking::ranker::Rankers;
use crate::rating::Ratings;
use crate::sections::{Blob, Change, Codec, Column, IdMap, RoundedVector, Rows, Section, Sections, Source, sections};
use crate::signals::inventory::Status;
use crate::signals::space::Space;
use crate::signals::{Context, Signals};

#[derive(Clone, Serialize, Deserialize)]
struct Facts {
    algorithm: Algorithm,
    /// Those of the options that there was data for.
    signals: Vec<String>,
    user_layer: bool,
    /// The option `lists` as JSON; empty for none.
    lists: String,
    /// Such a model answers what release 1 could, until it is trained again.
    was_trained_in_format_1: bool,
}

impl Facts {
    fn from_format_1(bytes: &[u8]) -> Option<Self> {
        let (algorithm, signals, user_layer) = compat::facts(bytes)?;
        Some(Self { algorithm, signals, user_layer, lists: String::new(), was_trained_in_format_1: true })
    }
}

impl Default for Facts {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::Hdv,
            signals: Vec::new(),
            user_layer: false,
            lists: String::new(),
            was_trained_in_format_1: false,
        }
    }
}

pub struct Model {
    facts: Blob<Facts>,
    pub items: IdMap,
    pub users: IdMap,
    words: IdMap,
    pub signals: Signals,
    rankers: Blob<Rankers>,
    pub conventions: Blob<Conventions>,
    word_vectors: Space,
    encoder: Blob<Encoder>,
    log: EventLog,
    /// From the user layer. A model of format 1 that has none keeps its tastes here.
    user_vectors: Rows<f32>,
    /// The mean direction of a user's items, where that takes long to work out.
    tastes: Rows<f32>,
    /// Where a user's events differ from those that their stored taste was made of, a hash of those; otherwise 0.
    outdated_tastes: Column<u64>,
    pub ratings: Ratings,
    pub ledger: Ledger,
    labels: Labels,
    pub format_1: Format1,
    /// These two are made when they are first asked for.
    profiles: OnceLock<(Profiles, Ragged<Event>)>,
    all_tastes: OnceLock<Ragged<f32>>,
}

sections!(Model: facts, items, users, words, signals, rankers, conventions, word_vectors, encoder, log, user_vectors, tastes, outdated_tastes, ratings, ledger, labels, format_1);

impl Default for Model {
    fn default() -> Self {
        Self {
            facts: Blob::versioned("facts", 2, &[(1, Facts::from_format_1)]),
            items: IdMap::new(["item_ids", "item_buckets"]),
            users: IdMap::new(["user_ids", "user_buckets"]),
            words: IdMap::new(["word_ids", "word_buckets"]),
            signals: Signals::default(),
            rankers: Blob::new("rankers"),
            conventions: Blob::new("conventions"),
            word_vectors: Space::new(["word_vectors", "word_codes"]),
            encoder: Blob::new("encoder"),
            log: EventLog::default(),
            profiles: OnceLock::new(),
            all_tastes: OnceLock::new(),
            tastes: Rows::versioned("user_tastes", 1, Codec::packed::<RoundedVector>(), &[]),
            outdated_tastes: Column::new("outdated_tastes"),
            user_vectors: Rows::new("user_vectors"),
            ratings: Ratings::default(),
            ledger: Ledger::default(),
            labels: Labels::default(),
            format_1: Format1::default(),
        }
    }
}

/// What the result views show beside a page that is one vector.
#[derive(Clone, Copy, Default)]
pub struct Caption<'a> {
    pub key: Option<Id<'a>>,
    pub bias: Option<f32>,
}

impl Model {
    /// Brings a model that has just been opened to today's form, in memory.
    pub fn upgrade(&mut self, source: &dyn Source) -> Result<()> {
        self.format_1.upgrade(source, self.items.len(), &mut self.signals, &mut self.rankers, &mut self.ledger)?;
        self.signals.inventory.require(self.items.len())
    }

    /// Has a model that has just been opened share what an `earlier` version of it has loaded. `changes` says how
    /// each section differs, and `restated` whose priors do, unless any may.
    pub fn inherit(
        &mut self,
        earlier: &Self,
        source: &dyn Source,
        changes: impl Fn(&str) -> Change,
        restated: Option<&[u32]>,
    ) -> Result<()> {
        for (section, old) in self.sections_mut().into_iter().zip(earlier.sections()) {
            // What differs from its stored form has come from a format that is read another way.
            if let (Change::Pages(changed), true) = (changes(section.name()), old.change().is_none()) {
                section.inherit(old, &changed);
            }
        }
        let tick = |conventions: &Conventions| conventions.pace().map(Pace::tick);
        let has_stood_still = earlier.conventions.loaded().map(tick) == Some(tick(self.conventions.get(source)?));
        self.rankers.unshare(|rankers| rankers.passed_on(restated.filter(|_| has_stood_still)));
        Ok(())
    }

    /// Has a writer's copy share with a `loaded` one of the same version what it takes to read a new text. No update
    /// changes that, and loading it would take most of a small one's time.
    pub fn share_vocabulary(&mut self, loaded: &Self) {
        let constant =
            [loaded.words.sections(), loaded.signals.words.constant_sections(), vec![&loaded.encoder]].concat();
        for section in self.sections_mut() {
            let same = constant.iter().find(|other| other.name() == section.name());
            same.into_iter().for_each(|&other| section.inherit(other, &[]));
        }
    }

    pub fn is_of_format_1(&self, source: &dyn Source) -> Result<bool> {
        Ok(self.facts.get(source)?.was_trained_in_format_1)
    }

    /// The sections that tell of single people.
    pub fn personal_sections(&self) -> Vec<&'static str> {
        let all =
            [self.users.sections(), self.log.sections(), self.ratings.personal(), self.format_1.histories.sections()];
        let tastes = [self.user_vectors.sections(), self.tastes.sections(), self.outdated_tastes.sections()];
        all.into_iter().chain(tastes).flatten().map(Section::name).collect()
    }

    /// The model's defaults for the options of lists.
    pub fn list_defaults(&self, source: &dyn Source) -> Result<Json> {
        Ok(serde_json::from_str(&self.facts.get(source)?.lists).unwrap_or_default())
    }

    fn context<'a>(&'a self, source: &'a dyn Source) -> Result<Context<'a>> {
        Context::new(&self.signals, source, self.conventions.get(source)?.pace())
    }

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

    /// An item's number, unless it is unknown or has been deleted.
    fn item(&self, source: &dyn Source, id: Id) -> Result<Option<u32>> {
        let Some(item) = self.items.find(source, id)? else { return Ok(None) };
        let stock = self.signals.inventory.stock(source, item)?;
        let is_gone = stock.status() == Status::Deleted || self.came_and_went(source, item, stock)?;
        Ok((!is_gone).then_some(item))
    }

    /// Loads the encoder, and checks that it belongs to this model.
    fn encoder(&self, source: &dyn Source) -> Result<&Encoder> {
        let encoder = self.encoder.get(source)?;
        let fits = encoder.fits(self.words.len(), self.signals.vectors.inputs.width());
        if fits {
            Ok(encoder)
        } else {
            Err(crate::sections::damaged(self.encoder.name(), "does not match the vectors"))
        }
    }

    /// Loads and checks everything.
    pub fn verify(&self, source: &dyn Source) -> Result<()> {
        self.load_all(source)?;
        self.classifier(source)?;
        self.encoder(source).map(drop)
    }
}
