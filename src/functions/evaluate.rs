//! `recsys_evaluate`: reads the inputs, and trains models that are never stored.

use rusqlite::Connection;
use rusqlite::types::Value;

use super::arguments::Call;
use super::runner::Runner;
use super::table::Answer;
use crate::data::Dataset;
use crate::error::{Result, invalid};
use crate::evaluate::replay::Replay;
use crate::evaluate::sweep::{SplitBy, Start, Sweep, sharing_a_training};
use crate::evaluate::{Evaluation, Figure, Interval, Measure, leaks, split};
use crate::events::conventions::Conventions;
use crate::memory;
use crate::options::{Choice, Inputs, Json, Options};
use crate::sections::Resident;
use crate::store::dataset::Reader;
use crate::store::workers::Workers;
use crate::store::{catalog, input};
use crate::trainer;
use crate::updater::{Scope, Updater};

const SEES_THE_FUTURE: &str = "the events have times, and the split \"per_user\" lets training see what other people \
    did later, which flatters personal lists where tastes change; \"split\": \"time\" is truer";
/// For each event. A split holds the whole log, however long, and copies of its parts.
const SPLIT_BYTES: usize = 80;

/// The figures of one combination of options.
#[derive(Clone, Default)]
struct Outcome {
    figures: Vec<Figure>,
    warning: Option<&'static str>,
}

pub fn evaluate(call: &Call) -> Result<Box<dyn Answer>> {
    let sweep = Sweep::new(call.options(0)?.unwrap_or_default())?;
    let trials = sweep.trials(starting_options(call.db, &sweep.start)?)?;
    let mut outcomes = vec![Outcome::default(); trials.len()];
    for group in sharing_a_training(&trials) {
        let alike: Vec<Options> = group.iter().map(|&trial| trials[trial].clone()).collect();
        group.into_iter().zip(measure(call.db, &sweep, &alike)?).for_each(|(trial, found)| outcomes[trial] = found);
    }
    let mut rows: Vec<Vec<Value>> = Vec::new();
    for (Options { mut given, .. }, Outcome { mut figures, warning }) in trials.into_iter().zip(outcomes) {
        if figures.is_empty() {
            return Err(invalid!(
                "there is too little to measure: rmse needs ratings, ndcg users with several events, next_hit sessions, \
                 and similar and labels need labelled items; add some, or choose other \"measures\". A split by time also \
                 needs users who come back; without them, pass {{\"split\": \"per_user\"}}"
            ));
        }
        given.shift_remove("progress");
        let options = serde_json::Value::from(given).to_string();
        figures.sort_by_key(|figure| (figure.measure, figure.system != "recsys", figure.system != "vectors"));
        rows.extend(figures.iter().map(|&Figure { system, measure, estimate, difference }| {
            let texts = [system, &options, measure.name()].map(|text| text.to_owned().into());
            let numbers = |interval: Option<Interval>| {
                interval
                    .map_or([None; 3], |Interval { value, low, high }| [value, low, high].map(Some))
                    .map(Value::from)
            };
            let numbers = [Some(estimate), difference].into_iter().flat_map(numbers);
            texts.into_iter().chain(numbers).chain([warning.map(String::from).into()]).collect()
        }));
    }
    Ok(Box::new(rows))
}

/// The stored options that a call's are laid over.
pub fn starting_options(db: &Connection, start: &Start) -> Result<Json> {
    let model = match start {
        Start::DefaultModel => catalog::find(db, "main", None)?,
        Start::Model(name) => Some(catalog::require(db, "main", Some(name))?),
        Start::Nothing => None,
    };
    model.map_or(Ok(Json::new()), |model| catalog::json(db, &model.name, "options"))
}

/// The `trials` share one training.
fn measure(db: &Connection, sweep: &Sweep, trials: &[Options]) -> Result<Vec<Outcome>> {
    let (options, inputs) = (&trials[0], without_absent_defaults(db, &trials[0])?);
    let (mut runner, mut reader) = (Runner::new(db, options)?, Reader::new(db, &inputs)?);
    let data = reader.dataset(options, &mut runner)?;
    memory::require(SPLIT_BYTES * data.events.times().count(), "evaluating", "point the inputs at the latest events")?;
    let (has_clock, data) =
        runner.compute(move |job| Ok((Conventions::have_clock(&data.events, data.users.len(), job)?, data)))?;
    let by_time = sweep.split.map_or(has_clock, |split| split == SplitBy::Time);
    let mut wanted = sweep.measures.clone().unwrap_or_else(|| Measure::ALL.into());
    wanted.retain(|&measure| measure != Measure::Revenue || sweep.value.is_some());
    let labels = if wanted.iter().any(|measure| measure.needs_labels()) {
        reader.labels(&data.items)?.by_item
    } else {
        Default::default()
    };
    // A replay reads the tables again and again, and this keeps them as they are meanwhile.
    let _reading = by_time.then_some(reader);

    let mut evaluations = Vec::new();
    let prices = sweep.value.as_ref().map(|name| data.attributes.prices(name)).transpose()?;
    let begin = |measures: &[Measure]| Evaluation::new(trials, measures, &data, labels.clone(), prices.clone());
    let mut attributes = data.attributes.clone();
    if leaks::remove(&mut attributes, &labels) {
        let of_labels: Vec<Measure> = wanted.extract_if(.., |measure| measure.needs_labels()).collect();
        evaluations.push(per_user(Dataset { attributes, ..data.clone() }, options, begin(&of_labels), &mut runner)?);
    }
    let untimed: Vec<Measure> =
        wanted.extract_if(.., |measure| by_time && sweep.split.is_none() && measure.is_untimed(&data.events)).collect();
    if !untimed.is_empty() {
        evaluations.push(per_user(data.clone(), options, begin(&untimed), &mut runner)?);
    }
    let evaluation = begin(&wanted);
    evaluations.push(match by_time {
        true => replay(db, &inputs, (data, sweep.horizon), options, evaluation, &mut runner)?,
        false => per_user(data, options, evaluation, &mut runner)?,
    });
    let mut outcomes = vec![
        Outcome { warning: (has_clock && !by_time).then_some(SEES_THE_FUTURE), figures: Vec::new() };
        trials.len()
    ];
    for evaluation in evaluations {
        outcomes.iter_mut().zip(evaluation.figures()).for_each(|(outcome, figures)| outcome.figures.extend(figures));
    }
    Ok(outcomes)
}

fn per_user(data: Dataset, options: &Options, mut evaluation: Evaluation, runner: &mut Runner) -> Result<Evaluation> {
    let options = options.clone();
    runner.compute(move |job| split::evaluate(data, &options, &mut evaluation, job).map(|()| evaluation))
}

/// Trains and updates as a site does, from tables in which nothing after the cut can be seen.
fn replay(
    db: &Connection,
    inputs: &Inputs,
    (data, horizon): (Dataset, Option<f64>),
    options: &Options,
    evaluation: Evaluation,
    runner: &mut Runner,
) -> Result<Evaluation> {
    let theirs = options.clone();
    let (has_cases, mut replay, mut evaluation) = runner.compute(move |job| {
        Replay::new(data, &theirs, horizon, job).map(|replay| (replay.has_cases(&evaluation), replay, evaluation))
    })?;
    if !has_cases {
        return Ok(evaluation);
    }
    let (data, theirs) =
        (Reader::new(db, inputs)?.limited_to(replay.past(0)).dataset(options, runner)?, options.clone());
    let (mut model, _) = runner.compute(move |job| trainer::train(data, &theirs, job))?;
    for cut in 0..replay.cuts.len() {
        let mut read =
            || Reader::new(db, inputs)?.limited_to(replay.past(cut)).changes(&model, &Resident, &Scope::ALL, runner);
        let (changes, theirs) = ((cut > 0).then(&mut read).transpose()?, options.clone());
        (model, replay, evaluation) = runner.compute(move |job| {
            changes.map(|changes| Updater::new(&mut model, &Resident, &theirs, job).update(changes)).transpose()?;
            replay.evaluate(cut, &mut evaluation, &mut model, job).map(|()| (model, replay, evaluation))
        })?;
    }
    Ok(evaluation)
}

/// A writer would create our input tables, empty. This may not, so one that is absent is left out.
pub fn without_absent_defaults(db: &Connection, options: &Options) -> Result<Inputs> {
    let mut inputs = options.inputs.clone();
    for default in options.inputs.all.iter().filter(|input| input.is_default) {
        if !input::exists(db, &default.table)? {
            inputs.all.retain(|input| input.option != default.option);
        }
    }
    Ok(inputs)
}
