//! `recsys_evaluate`: reads the inputs, and trains models that are never stored.

use rusqlite::types::Value;

use super::arguments::Call;
use super::runner::Runner;
use super::table::Rows;
use crate::error::Result;
use crate::evaluate::sweep::{Request, sharing_a_training};
use crate::evaluate::{self, Figure};
use crate::options::{Choice, Inputs, Json, Options};
use crate::sections::Resident;
use crate::store::dataset::Reader;
use crate::store::{catalog, input};

pub fn evaluate(call: &Call) -> Result<Box<dyn Rows>> {
    let request = Request::new(call.options(0)?.unwrap_or_default())?;
    let stored = |name: &str| catalog::json(call.db, &catalog::require(call.db, "main", Some(name))?.name, "options");
    let trials = request.trials(request.model.as_deref().map_or(Ok(Json::new()), stored)?)?;
    let mut figures: Vec<Vec<Figure>> = vec![Vec::new(); trials.len()];
    for group in sharing_a_training(&trials) {
        let alike: Vec<Options> = group.iter().map(|&trial| trials[trial].clone()).collect();
        let inputs = without_absent_defaults(call, &alike[0])?;
        let (mut runner, mut reader) = (Runner::new(call.db, &alike[0])?, Reader::new(call.db, &inputs)?);
        let data = reader.dataset(&alike[0], &mut runner)?;
        let wanted = request.measures.clone();
        let labels = if wanted.iter().any(|measure| measure.needs_labels()) {
            reader.labels(&data.items)?
        } else {
            Default::default()
        };
        drop(reader);
        let found = runner.run(&Resident, move |_, job| evaluate::run(data, &labels.by_item, &alike, &wanted, job))?;
        group.into_iter().zip(found).for_each(|(trial, found)| figures[trial] = found);
    }
    let mut rows: Vec<Vec<Value>> = Vec::new();
    for (Options { mut given, .. }, figures) in trials.into_iter().zip(figures) {
        given.shift_remove("progress");
        let options = serde_json::Value::from(given).to_string();
        rows.extend(figures.iter().map(|figure| {
            vec![
                figure.system.to_owned().into(),
                options.clone().into(),
                figure.measure.name().to_owned().into(),
                figure.value.into(),
            ]
        }));
    }
    Ok(Box::new(rows))
}

/// A writer would create our input tables, empty. This may not, so one that is absent is left out.
fn without_absent_defaults(call: &Call, options: &Options) -> Result<Inputs> {
    let mut inputs = options.inputs.clone();
    for slot in [&mut inputs.documents, &mut inputs.ratings, &mut inputs.sessions, &mut inputs.labels] {
        if let Some(default) = slot.as_ref().filter(|input| !options.given.contains_key(input.kind))
            && !input::exists(call.db, &default.table)?
        {
            *slot = None;
        }
    }
    Ok(inputs)
}
