//! From a data set to a model, all in memory.

use serde_json::json;

use super::ledger::{Drift, Listing, Standing};
use super::{Facts, Model};
use crate::data::Dataset;
use crate::data::activity::Activity;
use crate::data::actors::Actors;
use crate::data::conventions::Conventions;
use crate::data::ids::Id;
use crate::data::scale::Scale;
use crate::embeddings::{self, Embeddings};
use crate::error::{Result, invalid};
use crate::job::Job;
use crate::kernels::Matrix;
use crate::memory::{self, Work};
use crate::options::{Algorithm, Json, Options};
use crate::ranking::training::folds::{self, Fold};
use crate::ranking::training::{self, Learned};
use crate::sections::{Resident, Section, Source};
use crate::signals::inventory::Inventory;
use crate::signals::vectors::Trained;
use crate::signals::{self, Material, Usage};

/// What a training chose and measured.
#[derive(Default)]
pub struct Report {
    pub settings: Json,
    pub figures: Json,
    pub warnings: Vec<String>,
}

pub fn train(mut data: Dataset, options: &Options, job: &Job) -> Result<(Model, Report)> {
    let (mut model, mut report, chosen) = (Model::default(), Report::default(), signals::chosen(options)?);
    check(&data, options, &mut report)?;
    signals::with_memory(Work::training(&data, options), options).require("training", options)?;
    job.begin("ordering events")?;
    let Scale { liked_above, warning } = Scale::new(data.events.rating_values(), options.liked_above);
    let (conventions, actors, log) =
        Conventions::learn(&data.events, [data.items.len(), data.users.len()], liked_above, options, job)?;
    report.warnings.extend(warning);
    report.describe_events(&actors, &conventions, &data, options)?;
    let (ratings, activity) = (std::mem::take(&mut data.events).rating_rows(), Activity::new(&log, job)?);
    model.log.set(&{ actors });

    let (usage, clock) = (Usage::new(&log, &activity, options.seed), conventions.clock);
    let applying = model.signals.among(&chosen).into_iter();
    let applying = applying.filter(|(_, signal)| signal.applies(&Material { data: &data, usage, clock }));
    let mut used: Vec<String> = applying.map(|(name, _)| name.into()).collect();
    if used.is_empty() {
        return Err(nothing_for(&chosen));
    }
    model.name_everything(&data);
    model.conventions.set(conventions);
    let user_vectors = model.learn_signals(&mut data, usage, &mut used, options, &mut report, job)?;
    report.describe_run(&used, options);
    let lists = if options.lists.is_empty() { String::new() } else { json!(options.lists).to_string() };
    let (algorithm, user_layer) = (options.algorithm, options.user_layer);
    model.facts.set(Facts { algorithm, signals: used, user_layer, lists, was_trained_in_format_1: false });

    model.describe_users(&log, user_vectors, job)?;
    model.open_ledger(&data)?;
    let input = size_of_val(log.events());
    drop((activity, log, data));
    memory::give_back(input);
    let has_ratings = !ratings.values().is_empty();
    if has_ratings {
        report.settings.insert("liked_above".into(), json!(liked_above));
        report.settings.extend(model.ratings.fit(ratings, &model.signals, &Resident, options, job)?);
    }
    Ok((model, report))
}

fn nothing_for(signals: &[String]) -> crate::error::Error {
    match signals {
        [only] if only == "words" => {
            invalid!("the signal \"words\" needs documents with text; add some, or choose other \"signals\"")
        }
        _ => invalid!("the data has nothing for {} to learn from; choose other \"signals\"", json!(signals)),
    }
}

/// Fails with the reason if nothing can be learned.
fn check(data: &Dataset, options: &Options, report: &mut Report) -> Result<()> {
    let (documents, vocabulary) = (data.corpus.texts.len(), &data.corpus.vocabulary);
    if data.items.len() == 0 {
        return Err(invalid!(
            "there is nothing to learn from: no documents, events, ratings or sessions; fill recsys_documents, \
             recsys_events, recsys_ratings or recsys_sessions, or name your own tables in the options"
        ));
    }
    report.warnings.extend(options.stop_words.warning());
    if documents > 0 && vocabulary.is_empty() {
        let cause = format!(
            "the documents have no word that occurs at least {} times and is not a stop word; lower \"min_count\" or \
             set \"stop_words\": []",
            vocabulary.min_count
        );
        if data.events.is_empty()
            && data.attributes.rows.values().is_empty()
            && options.algorithm != Algorithm::Imported
        {
            return Err(invalid!("{cause}"));
        }
        report.warnings.push(cause);
    }
    if data.items.len() > data.listed {
        report.warnings.push(format!(
            "{} items occur in events but are not among the {}: they inform training and are never listed",
            data.items.len() - data.listed,
            if documents > 0 { "documents" } else { "vectors" }
        ));
    }
    Ok(())
}

impl Report {
    fn describe_events(
        &mut self,
        actors: &Actors,
        conventions: &Conventions,
        data: &Dataset,
        options: &Options,
    ) -> Result<()> {
        self.warnings.extend(conventions.kinds.check(options)?);
        if !data.events.actions.is_empty() {
            self.settings.extend(conventions.kinds.settings());
        }
        if let Some(clock) = conventions.clock {
            self.settings.extend(
                [("half_life", clock.half_life), ("pause", clock.pause)]
                    .map(|(name, length)| (name.into(), json!(clock.in_log_units(length)))),
            );
        }
        let robots: Vec<usize> =
            actors.all().filter(|records| conventions.is_robot(records)).map(|robot| robot.rows.len()).collect();
        if let Some(most) = robots.iter().max() {
            self.warnings.push(format!(
                "{} users or sessions have up to {most} events each, far more than the others; they are taken for robots, and not learned from",
                robots.len()
            ));
        }
        Ok(())
    }

    fn describe(&mut self, data: &Dataset, embeddings: &mut Embeddings) {
        let vocabulary = &data.corpus.vocabulary;
        self.figures.extend([
            ("items".into(), json!(data.listed)),
            ("users".into(), json!(data.users.len())),
            ("words".into(), json!(vocabulary.len())),
            ("tokens".into(), json!(data.corpus.texts.values().len())),
        ]);
        self.figures.append(&mut embeddings.figures);
        self.settings.insert("dimensions".into(), json!(embeddings.items.ncols()));
        self.settings.append(&mut embeddings.settings);
        self.settings.extend([
            ("min_count".into(), json!(vocabulary.min_count)),
            ("max_vocabulary".into(), json!(vocabulary.max_size)),
        ]);
        self.settings.extend(vocabulary.analyzer.settings());
    }

    fn describe_run(&mut self, used: &[String], options: &Options) {
        self.settings.extend([
            ("signals".into(), json!(used)),
            ("seed".into(), json!(options.seed)),
            ("threads".into(), json!(rayon::current_num_threads())),
            ("simd".into(), json!(crate::kernels::simd::chosen().0)),
        ]);
    }
}

impl Model {
    /// Has a model that is all in memory rank, for a while, as with `"signals": ["vectors"]`.
    pub fn by_vectors_alone(&mut self, ask: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let own = std::mem::take(self.rankers.get_mut(&Resident)?);
        let asked = self.fix_rankers(&Resident, &["vectors".into()]).and_then(|()| ask(self));
        self.rankers.set(own);
        asked
    }

    /// Gives every list the fixed weights of these signals.
    pub(super) fn fix_rankers(&mut self, source: &dyn Source, used: &[String]) -> Result<()> {
        let (rankers, _) = Learned::default().complete(used, self.context(source)?)?;
        self.rankers.set(rankers);
        Ok(())
    }

    /// Learns the vectors, the other signals and the rankers. The texts go once they have served, and `used` loses the
    /// signals that turn out idle. Gives the user layer, if there is one.
    fn learn_signals(
        &mut self,
        data: &mut Dataset,
        usage: Usage,
        used: &mut Vec<String>,
        options: &Options,
        report: &mut Report,
        job: &Job,
    ) -> Result<Matrix> {
        // A lone signal has nothing to be weighed against.
        let folds = if used.len() > 1 { folds::choose(usage.log, options.seed) } else { Vec::new() };
        let visible =
            (!folds.is_empty()).then(|| Activity::new(&folds::without(usage.log, &folds), job)).transpose()?;
        let mut embeddings = embeddings::learn(data, usage.activity, { visible }.as_ref(), options, job)?;
        job.begin("indexing vectors")?;
        report.describe(data, &mut embeddings);
        let input = size_of_val(std::mem::take(&mut data.corpus.texts).values()) + size_of_val(usage.log.events());
        let Embeddings { items, item_outputs, draft, words, users, encoder, .. } = embeddings;
        let come_from_content = !words.is_empty() || options.algorithm == Algorithm::Imported;
        self.word_vectors.set(&{ words });
        self.encoder.set(encoder);
        let last = Trained::new([items, if options.uses("vectors") { item_outputs } else { Matrix::zeros((0, 0)) }]);
        let (first, last) = if let Some(draft) = draft { (Trained::new(draft), Some(last)) } else { (last, None) };
        self.signals.vectors.set(first, come_from_content);

        let clock = self.conventions.get(&Resident)?.clock;
        let material = Material { data, usage, clock };
        self.signals.among_mut(used).into_iter().try_for_each(|signal| signal.fit(&material, job))?;
        data.corpus.records = Default::default();
        memory::give_back(input);
        let learned = training::learn(&mut self.signals, used, &Material { data, usage, clock }, &folds, job)?;
        self.signals.words.forget_derived();
        memory::give_back(input);
        let idle = self.signals.among_mut(&learned.idle).into_iter();
        idle.flat_map(|signal| signal.sections_mut()).for_each(Section::clear);
        used.retain(|signal| !learned.idle.contains(signal));

        last.into_iter().for_each(|last| self.signals.vectors.set(last, come_from_content));
        self.signals.vectors.clusters.fit(&self.signals.vectors.inputs, options.seed, job)?;
        let mut inventory = Inventory::new(&usage.activity.counts, |item| item < data.listed);
        // Rankers that have learned from items in their first hours can rank one by its first event.
        if matches!(folds[..], [Fold::Future { .. }, ..]) && !learned.is_empty() {
            inventory.norms.warm_from = 1.0;
        }
        self.signals.inventory.set(inventory);
        self.signals.among_mut(used).into_iter().try_for_each(|signal| signal.count(&usage, job))?;
        let (rankers, figures) = learned.complete(used, self.context(&Resident)?)?;
        for (name, signal) in used.iter().zip(self.signals.among_mut(used)) {
            signal.keep_for(&rankers.sources(name));
        }
        self.rankers.set(rankers);
        report.figures.extend(figures);
        Ok(users)
    }

    fn name_everything(&mut self, data: &Dataset) {
        self.words.set(&data.corpus.vocabulary.words.iter().map(|word| Some(Id::text(word))).collect());
        self.signals.words.analyzer.set(data.corpus.vocabulary.analyzer.clone());
        self.items.set(&data.items);
        self.users.set(&data.users);
    }

    fn open_ledger(&mut self, data: &Dataset) -> Result<()> {
        let (ledger, size) = (&mut self.ledger, self.log.size(&Resident)?);
        let [documents, vectors] = [&data.corpus.fingerprints, &data.imported.fingerprints];
        ledger.documents.set_all(documents);
        ledger.vectors.set_all(vectors);
        ledger.embeddings.set_all(&data.embeddings.fingerprints);
        ledger.attributes.set_all(&data.attributes.fingerprints());
        ledger.reserve(if self.word_vectors.is_empty() { 0 } else { data.items.len() });
        ledger.marks.set(data.marks.clone());
        ledger.standing.set(Standing {
            listing: Listing::new(!documents.is_empty(), !vectors.is_empty()),
            behind: Vec::new(),
            events_when_settled: (size.events == 0).then_some(0),
            ratings_when_settled: (size.ratings == 0).then_some(0),
            trained_items: Some(data.items.len() as u32),
        });
        let (trained_documents, trained_events) = (data.listed as f64, size.events as f64);
        ledger.drift.set(Drift { trained_documents, trained_events, ..Drift::default() });
        Ok(())
    }
}
