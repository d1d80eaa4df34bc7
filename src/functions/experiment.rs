//! `recsys_arm` and `recsys_experiment`.

use rusqlite::types::Value;

use super::arguments::Call;
use super::evaluate::{starting_options, without_absent_defaults};
use super::runner::Runner;
use super::table::{Answer, no_rows};
use crate::error::Result;
use crate::evaluate::sweep::Start;
use crate::experiment::arms::Arms;
use crate::experiment::design::Design;
use crate::experiment::{self, Estimate, Finding, Lift};
use crate::limits;
use crate::store::dataset::Reader;
use crate::store::values;
use crate::store::workers::Workers;

pub fn arm(call: &Call) -> Result<Value> {
    let arms = call.get(2, "arms", |value| {
        let Some(text) = values::text(value)? else { return Ok(None) };
        let json = (text.len() <= limits::OPTIONS_BYTES).then(|| serde_json::from_str(&text).ok()).flatten();
        json.as_ref().and_then(Arms::from_json).map(Some).ok_or_else(|| format!("must be {}", Arms::wanted()))
    })?;
    let ids = call.get(0, "experiment", values::id)?.zip(call.get(1, "user", values::id)?);
    Ok(ids.map(|(experiment, user)| arms.unwrap_or_default().of(experiment, user).to_owned()).into())
}

pub fn experiment(call: &Call) -> Result<Box<dyn Answer>> {
    let Some(name) = call.get(0, "experiment", values::id)? else { return Ok(no_rows()) };
    let mut given = call.options(1)?.unwrap_or_default();
    let design = Design::new(starting_options(call.db, &Start::take(&mut given)?)?, given)?;
    let (inputs, mut runner) =
        (without_absent_defaults(call.db, &design.options)?, Runner::new(call.db, &design.options)?);
    let evidence = Reader::new(call.db, &inputs)?.evidence(name, design.value.is_some(), &mut runner)?;
    let findings = runner.compute(move |job| experiment::analyse(evidence, &design, job))?;
    Ok(Box::new(Vec::from_iter(findings.into_iter().map(row))))
}

fn row(Finding { measure, arm, estimate: Estimate { users, mean, lift } }: Finding) -> Vec<Value> {
    let figures = [mean, lift.and_then(|lift| lift.value), lift.map(|lift| lift.low), lift.map(|lift| lift.high)];
    let known_by = [measure.to_owned().into(), arm.into(), (users as i64).into()].into_iter();
    known_by.chain(figures.map(Value::from)).chain([lift.map(Lift::verdict).map(String::from).into()]).collect()
}
