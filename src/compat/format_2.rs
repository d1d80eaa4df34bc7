//! The sections of format 2 that have another form today.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::StoredModel;
use crate::data::marks::Mark;
use crate::error::Result;
use crate::events::clock::{Clock, Period};
use crate::events::conventions::Conventions;
use crate::events::dialect::{self, Dialect};
use crate::events::kinds::{Kind, Kinds};
use crate::events::scale::Scale;
use crate::kernels::Entry;
use crate::model::ledger::{Drift, Listing, Standing};
use crate::model::{Facts, Model};
use crate::ranking::audience::{self, Audience, Weighing};
use crate::ranking::ranker::{Ranker, Rankers, Term};
use crate::ranking::reranker::Reranker;
use crate::ranking::trees::Forest;
use crate::sections::{Blob, Column, Element, damaged};
use crate::signals::feature::{Feature, Task, Weights};

#[derive(Clone, Serialize, Deserialize)]
struct OldRanker {
    /// Each with the power to which its values were raised.
    terms: Vec<(Feature, [Weights; 2], u8)>,
    offsets: [f32; 2],
    reranker: Option<(Vec<Weights>, Forest)>,
}

/// By task, and that of the audience.
type OldRankers = (Vec<(Task, OldRanker)>, Option<(OldRanker, [Vec<Weights>; 3])>);

/// The listing, the signals that were behind, and the counts of events and of ratings at which updates last chose
/// their settings.
type OldStanding = (Listing, Vec<String>, Option<usize>, Option<usize>);

/// By input: the last rowid, the hash of its row, and the number of rows.
type OldMarks = BTreeMap<String, (Option<i64>, u64, Option<i64>)>;

/// The trained and the present period, the pause and the half-life.
type OldClock = (Period, Period, f32, f32);

#[derive(Default, Serialize, Deserialize)]
struct OldConventions {
    clocks: [Option<OldClock>; 2],
    /// Each one's name, signed weight, whether it is a goal, and usual amount.
    kinds: Vec<(String, f32, bool, Option<f32>)>,
    liked_above: f32,
    most_events: usize,
    recent_from: f32,
    streams_ratings: bool,
}

/// The bits of a user's trained bias, and two numbers that are no longer needed.
type Rater = [u32; 3];

impl Element for Rater {
    fn is_sound(&self) -> bool {
        f32::from_bits(self[0]).is_finite()
    }
}

/// Postcard ignores trailing bytes, so a value that has only lost its last fields is read as today's.
pub fn upgrade(model: &mut Model, stored: &StoredModel) -> Result<()> {
    let source = stored.source;
    if let Some(old) = stored.open(Blob::<Facts>::versioned("facts", 2)) {
        model.facts.set(old.get(source)?.clone());
    }
    if let Some(old) = stored.open(Blob::<Drift>::new("ledger_drift")) {
        model.ledger.drift.set(*old.get(source)?);
    }
    if let Some(old) = stored.open(Blob::<OldMarks>::new("ledger_marks")) {
        let mark = |(rowid, content, rows)| Mark { rowid, content, rows, waiting: Vec::new() };
        model.ledger.marks.set(old.get(source)?.iter().map(|(input, &old)| (input.clone(), mark(old))).collect());
    }
    if let Some(old) = stored.open(Blob::<OldStanding>::new("ledger_standing")) {
        let &(listing, _, events, fitted_ratings) = old.get(source)?;
        // Events were counted by other rules, so the next full update counts them again.
        let (unfitted_events, learns_conventions) = (1, events.is_some());
        model.ledger.standing.set(Standing {
            listing,
            unfitted_events,
            learns_conventions,
            fitted_ratings,
            ..Standing::default()
        });
    }
    if let Some(old) = stored.open(Blob::<OldConventions>::new("conventions")) {
        model.conventions.set(conventions(old.get(source)?, model.ratings.range(source)?)?);
    }
    if let Some(old) = stored.open(Blob::<OldRankers>::new("rankers")) {
        model.rankers.set(rankers(old.get(source)?.clone())?);
    }
    if let Some(mut old) = stored.open(Column::<Rater>::new("raters")) {
        old.validate(model.users.len())?;
        let raters = old.pages(source)?.into_iter().flatten();
        model.ratings.trained_biases.set_all(&Vec::from_iter(raters.map(|rater| f32::from_bits(rater[0]))));
    }
    if let Some(mut old) = stored.open(Column::<u64>::new("outdated_tastes")) {
        old.validate(model.tastes.len())?;
        let mut outdated = (0..).zip(old.pages(source)?.into_iter().flatten()).filter(|(_, hash)| **hash != 0);
        outdated.try_for_each(|(user, _)| model.tastes.set_row(source, user, &[]))?;
    }
    Ok(())
}

fn conventions(old: &OldConventions, ratings: Option<[f32; 2]>) -> Result<Conventions> {
    let [clock, visit_clock] = old.clocks.map(|clock| {
        let (trained, period, pause, half_life) = clock?;
        let mut clock = Clock::new(trained).moved_to(period);
        (clock.pause, clock.half_life) = (pause, half_life);
        Some(clock)
    });
    let kind = |(name, weight, is_goal, usual_amount): &(String, f32, bool, Option<f32>)| {
        let by_name = Some(Kind::new(name, None)).filter(|kind| kind.weight == *weight);
        Kind {
            is_goal: *is_goal,
            usual_amount: *usual_amount,
            ..by_name.unwrap_or_else(|| Kind::new(name, Some(*weight)))
        }
    };
    let ends = Vec::from_iter(ratings.into_iter().flatten().map(|end| Entry::new(0, end)));
    let conventions = Conventions {
        clock,
        visit_clock,
        kinds: Kinds(old.kinds.iter().map(kind).collect()),
        // Its counts and rankers hold low ratings as lukewarm ones.
        scale: Scale::new(&ends, Some(old.liked_above)).without_dislikes(),
        dialect: Dialect {
            unit: clock.and_then(|clock| dialect::unit_of(clock.now_in_log_units())),
            guests: Vec::new(),
        },
        most_events: old.most_events,
        recent_from: old.recent_from,
        streams_ratings: old.streams_ratings,
    };
    Some(conventions).filter(Conventions::are_sound).ok_or_else(|| damaged("conventions", "is malformed"))
}

fn rankers((by_task, audience): OldRankers) -> Result<Rankers> {
    let rankers = Rankers {
        by_task: by_task.into_iter().map(|(task, old)| (task, ranker(old))).collect(),
        audience: audience.map(|(affinity, weights)| Audience {
            affinity: ranker(affinity),
            // So small a gain leaves a mean as it is.
            mean_gain: 0.01,
            weighings: weights.map(weighing),
        }),
        ..Rankers::default()
    };
    Some(rankers).filter(Rankers::are_sound).ok_or_else(|| damaged("rankers", "is malformed"))
}

/// The features that an audience has gained since come after its first nine, and get no weight.
fn weighing(mut old: Vec<Weights>) -> Weighing {
    let known = old.len().min(9);
    old.splice(known..known, vec![Weights::default(); audience::HAD - 9]);
    Weighing::straight(old)
}

fn ranker(old: OldRanker) -> Ranker {
    let term = |(feature, weights, exponent)| {
        let mut term = Term { feature, weights };
        if exponent != 1 {
            without_exponent(&mut term);
        }
        if term.feature.source == "new_majority" {
            (term.feature.source, term.weights) = ("new_steps".into(), [[1.0, 0.0, 0.0, 0.0, 0.0]; 2]);
        }
        term
    };
    // Every row of a search is a match today, so the feature that said so is gone.
    let terms = old.terms.into_iter().filter(|(feature, ..)| feature.source != "match");
    let mut ranker = Ranker::new(terms.map(term).collect());
    ([ranker.cold_offset, ranker.new_offset], ranker.reranker) =
        (old.offsets, old.reranker.map(|(weights, trees)| Reranker { weights, trees, stands_alone: false }));
    ranker
}

/// A high power counted only values near the largest, as the last transform does.
pub fn without_exponent(term: &mut Term) {
    term.weights = term.weights.map(|weights| [0.0, 0.0, 0.0, 0.0, weights.iter().sum()]);
}
