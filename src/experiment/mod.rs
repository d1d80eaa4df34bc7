//! Experiments on a live site: who is in which arm, and whether one arm's users did more than the control's.
//!
//! `arms` deals users out. Later, `outcomes` finds what each did before and after their exposure, and the `statistics`
//! compare the arms as the `design` asks.

pub mod arms;
pub mod design;
pub mod exposures;
mod outcomes;
mod statistics;

use self::design::Design;
use self::exposures::Exposures;
use self::outcomes::{Outcome, Totals};
use self::statistics::lift::{self, Sample};
pub use self::statistics::lift::{Estimate, Lift};
use crate::data::attributes::Attributes;
use crate::error::Result;
use crate::events::rows::Events;
use crate::job::Job;

/// All that is read for one experiment.
pub struct Evidence {
    pub exposures: Exposures,
    pub events: Events,
    /// How many users have events. Those who have only an exposure are numbered after them.
    pub users: usize,
    /// Empty unless a price is named.
    pub attributes: Attributes,
}

pub struct Finding {
    pub measure: &'static str,
    pub arm: String,
    pub estimate: Estimate,
}

struct Measure {
    name: &'static str,
    /// What foretells it, of the time before the exposure.
    before: fn(Totals) -> f64,
    after: fn(Totals) -> f64,
}

const COUNTS: [Measure; 2] = [
    Measure { name: "conversion", before: |past| past.goals.ln_1p(), after: |since| since.goals.min(1.0) },
    Measure { name: "goals", before: |past| past.goals, after: |since| since.goals },
];
const REVENUE: Measure = Measure { name: "revenue", before: |past| past.revenue, after: |since| since.revenue };

/// For each measure the control, and then the other arms by name.
pub fn analyse(mut evidence: Evidence, design: &Design, job: &Job) -> Result<Vec<Finding>> {
    let control = design.check(&mut evidence.exposures)?;
    let (outcomes, arms) = (outcomes::of_exposed(&evidence, design, job)?, &evidence.exposures.arms);
    let mut findings = Vec::new();
    for Measure { name, before, after } in COUNTS.into_iter().chain(design.value.is_some().then_some(REVENUE)) {
        job.check()?;
        let sample = |own: &Outcome| Sample { arm: own.arm, before: before(own.before), after: after(own.after) };
        let mut all: Vec<_> =
            arms.iter().zip(lift::estimate(outcomes.iter().map(sample), arms.len(), control)).collect();
        all.sort_by_key(|(arm, estimate)| (estimate.lift.is_some(), *arm));
        findings.extend(all.into_iter().map(|(arm, estimate)| Finding { measure: name, arm: arm.clone(), estimate }));
    }
    Ok(findings)
}
