//! From a data set to a model, all in memory.

mod checks;
pub mod rankers;
mod related;
mod report;

use rayon::prelude::*;
use serde_json::json;

use self::rankers::folds::{self, Fold};
use self::report::Report;
use crate::data::Dataset;
use crate::embeddings::{self, LearnedVectors};
use crate::error::Result;
use crate::events::activity::Activity;
use crate::events::conventions::Conventions;
use crate::events::log::Log;
use crate::events::{sample, units};
use crate::ids::Id;
use crate::job::Job;
use crate::kernels::{Matrix, MatrixExt};
use crate::memory::{self, Work};
use crate::model::event_log::Actor;
use crate::model::ledger::{Drift, Listing, Standing};
use crate::model::schedule::Schedule;
use crate::model::{Facts, Model};
use crate::options::lists::ListOptions;
use crate::options::{Algorithm, Options};
use crate::ranking::rules;
use crate::sections::{Resident, Section};
use crate::signals::inventory::Inventory;
use crate::signals::vectors::Trained;
use crate::signals::{self, Interactions, TrainingData};

/// The taste of a user with no more events than this is quickly worked out, and is not stored.
const SHORT_HISTORY: usize = 32;

struct Trainer<'a> {
    model: Model,
    report: Report,
    options: &'a Options,
    job: &'a Job,
}

pub fn train(data: Dataset, options: &Options, job: &Job) -> Result<(Model, Report)> {
    let options = &Options { dimensions: data.dimensions(options), ..options.clone() };
    let mut trainer = Trainer { model: Model::default(), report: Report::default(), options, job };
    trainer.learn(data).map(|()| (trainer.model, trainer.report))
}

impl Trainer<'_> {
    fn learn(&mut self, mut data: Dataset) -> Result<()> {
        let (options, job, chosen) = (self.options, self.job, signals::chosen(self.options)?);
        checks::check(&data, options, &mut self.report)?;
        self.model.facets.set(&data.attributes, || units::usual(&data.events, data.items.len()));
        rules::check_names(&ListOptions::read(&options.lists)?, &self.model.facets, &Resident)?;
        let (work, sample) = (Work::training(&data, options), sample::size(data.items.len(), options.effort));
        signals::with_memory(work.sampled(sample), options).require("training", options)?;

        job.begin("ordering events")?;
        let (ratings, sizes) = (data.events.rating_rows(), [data.items.len(), data.users.len()]);
        let (conventions, actors, log) =
            Conventions::learn(std::mem::take(&mut data.events), sizes, sample, options, job)?;
        self.report.describe_events(&actors, &log, &conventions, options)?;
        let (scale, pending) = (conventions.scale, Actor::those(&actors, |records| conventions.is_pending(records)));
        self.model.log.set(&{ actors });
        memory::give_back(size_of_val(log.events()));
        self.report.warnings.extend(scale.warnings(ratings.values()));
        let (ratings, activity) = (scale.read_all(ratings), Activity::new(&log, job)?);

        let (interactions, clock) =
            (Interactions { log: &log, activity: &activity, seed: options.seed }, conventions.clock);
        let applying = self.model.signals.among(&chosen).into_iter();
        let applying =
            applying.filter(|(_, signal)| signal.applies(&TrainingData { data: &data, interactions, clock, options }));
        let mut used: Vec<String> = applying.map(|(name, _)| name.into()).collect();
        if used.is_empty() {
            return Err(checks::nothing_for(&chosen));
        }
        self.name_everything(&data);
        self.model.signals.words.set_synonyms(&Resident, &options.synonyms)?;
        let schedule = Schedule::new(std::mem::take(&mut data.attributes.releases));
        self.report.figures.insert("unpublished".into(), json!(schedule.waiting().len()));
        self.model.schedule.keep(&Resident, schedule)?;
        self.model.conventions.set(conventions);
        let user_vectors = self.learn_signals(&mut data, interactions, &mut used)?;
        for (name, _) in ListOptions::read(&options.lists)?.profile {
            self.model.signals.user_attributes.require(&Resident, &name)?;
        }
        self.report.describe_run(&used, options);
        let lists = if options.lists.is_empty() { String::new() } else { json!(options.lists).to_string() };
        self.model.facts.set(Facts {
            algorithm: options.algorithm,
            signals: used,
            user_layer: options.user_layer,
            lists,
        });
        self.describe_users(&log, user_vectors)?;
        self.open_ledger(&data, pending)?;

        let input = size_of_val(log.events());
        drop((activity, log, data));
        memory::give_back(input);
        if !ratings.values().is_empty() {
            self.report.settings.insert("liked_above".into(), json!(scale.liked_above));
            let settings = self.model.ratings.fit(ratings, &self.model.signals, &Resident, options, job)?;
            self.report.settings.extend(settings);
        }
        Ok(())
    }

    /// `vectors` are those of the user layer, if there is one.
    fn describe_users(&mut self, log: &Log, mut vectors: Matrix) -> Result<()> {
        self.job.begin("describing users")?;
        if !vectors.is_empty() {
            vectors.normalize_rows();
            self.model.user_vectors.set_matrix(&vectors, None);
            return Ok(());
        }
        let taste = |user| match log.timelines.row(user) {
            timeline if timeline.len() > SHORT_HISTORY => {
                self.job.check().and_then(|()| self.model.taste(&Resident, timeline))
            }
            _ => Ok(Vec::new()),
        };
        let tastes: Vec<Vec<f32>> = (0..log.users).into_par_iter().map(taste).collect::<Result<_>>()?;
        self.model.tastes.set_ragged(&tastes.into_iter().collect());
        Ok(())
    }

    /// Learns the vectors, the other signals and the rankers. The texts go once they have served, and `used` loses the
    /// signals that turn out idle. Gives the user layer, if there is one.
    fn learn_signals(
        &mut self,
        data: &mut Dataset,
        interactions: Interactions,
        used: &mut Vec<String>,
    ) -> Result<Matrix> {
        let (options, job) = (self.options, self.job);
        // A lone signal has nothing to be weighed against.
        let folds = if used.len() > 1 { folds::choose(interactions.log, options.seed) } else { Vec::new() };
        let visible =
            (!folds.is_empty()).then(|| Activity::new(&folds::without(interactions.log, &folds), job)).transpose()?;
        let mut embeddings = embeddings::learn(data, interactions.activity, { visible }.as_ref(), options, job)?;
        job.begin("indexing vectors")?;
        self.report.describe(data, &mut embeddings);
        let input =
            size_of_val(std::mem::take(&mut data.corpus.texts).values()) + size_of_val(interactions.log.events());
        let LearnedVectors { items, item_outputs, draft, words, users, encoder, .. } = embeddings;
        if used.iter().any(|signal| signal == "sequence") {
            self.model.signals.sequence.start_from(draft.as_ref().map_or(&items, |[inputs, _]| inputs));
        }
        let come_from_content = !words.is_empty() || options.algorithm == Algorithm::Imported;
        self.model.word_vectors.set(&{ words });
        self.model.encoder.set(encoder);
        let last = Trained::new([items, if options.uses("vectors") { item_outputs } else { Matrix::zeros((0, 0)) }]);
        let (first, last) = if let Some(draft) = draft { (Trained::new(draft), Some(last)) } else { (last, None) };
        self.model.signals.vectors.set(first, come_from_content);

        let clock = self.model.conventions.get(&Resident)?.clock;
        let training = TrainingData { data, interactions, clock, options };
        self.model.signals.among_mut(used).into_iter().try_for_each(|signal| signal.fit(&training, job))?;
        data.corpus.records = Default::default();
        memory::give_back(input);
        let training = TrainingData { data, interactions, clock, options };
        let learned = rankers::learn(&mut self.model.signals, used, &training, &folds, job)?;
        self.model.signals.words.forget_derived();
        memory::give_back(input);
        let idle = self.model.signals.among_mut(&learned.idle).into_iter();
        idle.flat_map(|signal| signal.sections_mut()).for_each(Section::clear);
        used.retain(|signal| !learned.idle.contains(signal));

        last.into_iter().for_each(|last| self.model.signals.vectors.set(last, come_from_content));
        self.model.signals.vectors.clusters.fit(&self.model.signals.vectors.inputs, options.seed, job)?;
        let mut inventory = Inventory::new(&interactions.activity.counts, |item| item < data.listed);
        // Rankers that have learned from items in their first hours can rank one by its first event.
        if matches!(folds[..], [Fold::Future { .. }, ..]) && !learned.is_empty() {
            inventory.norms.warm_from = 1.0;
        }
        self.model.signals.inventory.set(inventory);
        self.model.signals.among_mut(used).into_iter().try_for_each(|signal| signal.count(&interactions, job))?;
        let related = related::learn(&self.model.signals, used, interactions, job)?;
        self.model.signals.words.forget_derived();
        let (rankers, figures) = learned.complete(used, &related, self.model.context(&Resident)?)?;
        for (name, signal) in used.iter().zip(self.model.signals.among_mut(used)) {
            signal.keep_for(&rankers.sources(name));
        }
        self.model.rankers.set(rankers);
        self.report.figures.extend(figures);
        Ok(users)
    }

    fn name_everything(&mut self, data: &Dataset) {
        self.model.words.set(&data.corpus.vocabulary.words.iter().map(|word| Some(Id::text(word))).collect());
        self.model.signals.words.analyzer.set(data.corpus.vocabulary.analyzer.clone());
        self.model.items.set(&data.items);
        self.model.users.set(&data.all_users().0);
    }

    fn open_ledger(&mut self, data: &Dataset, pending: Vec<Actor>) -> Result<()> {
        let (ledger, size) = (&mut self.model.ledger, self.model.log.size(&Resident)?);
        let [documents, vectors] = [&data.corpus.fingerprints, &data.imported.fingerprints];
        ledger.documents.set_all(documents);
        ledger.vectors.set_all(vectors);
        ledger.embeddings.set_all(&data.embeddings.fingerprints);
        ledger.attributes.set_all(&data.attributes.fingerprints());
        ledger.reserve(if self.model.word_vectors.is_empty() { 0 } else { data.items.len() });
        ledger.marks.set(data.marks.clone());
        ledger.standing.set(Standing {
            listing: Listing::new(!documents.is_empty(), !vectors.is_empty()),
            pending,
            learns_conventions: size.events == 0,
            fitted_ratings: (size.ratings == 0).then_some(0),
            ..Standing::default()
        });
        let (trained_documents, trained_events) = (data.listed as f64, size.events as f64);
        ledger.drift.set(Drift { trained_documents, trained_events, ..Drift::default() });
        Ok(())
    }
}
