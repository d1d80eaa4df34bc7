//! Takes one item's score apart, by signal and by the past item behind each part.

use hashbrown::HashMap;

use super::item_list::Placement;
use super::rules::Rules;
use super::scorer::Scorer;
use crate::error::Result;
use crate::kernels::Entry;
use crate::signals::NAMES;
use crate::signals::feature::{Feature, Form};
use crate::signals::query::Window;

/// The part that is no signal's: what sets the pool above the rest, the push away from dislikes, and the trees' say
/// on the linear score itself.
pub const BASELINE: &str = "baseline";
/// Stands for the offset of an item that has no events, and so cannot show how popular it is.
const POPULARITY: &str = "popularity";

pub struct Part {
    pub signal: &'static str,
    pub because: Option<u32>,
    pub contribution: f64,
}

/// Adds to the one part of a signal that rests on no past item.
fn add(parts: &mut Vec<Part>, signal: &'static str, contribution: f64) {
    match parts.iter_mut().find(|part| part.signal == signal) {
        Some(part) => part.contribution += contribution,
        None if contribution != 0.0 => parts.push(Part { signal, because: None, contribution }),
        None => {}
    }
}

/// Explains any number of the items in one scorer's list.
pub struct Explainer<'a> {
    pub scorer: Scorer<'a>,
    /// Those that features have asked about so far.
    windows: Vec<Past>,
}

/// The items in a window of the history.
struct Past {
    window: Window,
    is_profile: bool,
    items: Vec<u32>,
    weights: Vec<f32>,
}

impl<'a> Explainer<'a> {
    pub fn new(scorer: Scorer<'a>) -> Self {
        Self { scorer, windows: Vec::new() }
    }

    /// The parts of the score with which an item stands in the list, largest first.
    pub fn explain(&mut self, rules: &Rules, item: u32, standing: Placement) -> Result<Vec<Part>> {
        let Scorer { ranker, context, .. } = self.scorer;
        let (status, features, mut parts) =
            (context.inventory.status(item), self.scorer.features(&[item])?, Vec::new());
        let is_replaced = standing.in_pool.is_some() && ranker.stands_aside();
        add(&mut parts, POPULARITY, if is_replaced { 0.0 } else { ranker.offset(status).into() });
        add(&mut parts, BASELINE, -standing.drop);
        for addition in &rules.additions {
            add(&mut parts, addition.name(), addition.of(item, context)?.into());
        }
        add(&mut parts, "interests", standing.lift);
        add(&mut parts, "diversity", -standing.penalty);
        let mut corrections = vec![0.0; ranker.terms.len()];
        if let Some(((pool, place), reranker)) = standing.in_pool.zip(ranker.reranker.as_ref()) {
            let baseline;
            (baseline, corrections) = reranker.attributions(&pool.features, &pool.scores, place);
            add(&mut parts, BASELINE, (baseline + pool.level).into());
        }
        let mut by_past: HashMap<(usize, u32), f64> = HashMap::new();
        for (at, (term, correction)) in ranker.terms.iter().zip(corrections).enumerate() {
            let (slot, mut whole) = (context.signals.named(&term.feature.signal)?.0, [correction]);
            if !is_replaced {
                features.add_term(at, &term.weights[status.group()], &mut whole);
            }
            let has_causes = term.feature.form != Form::Prior && whole[0] != 0.0 && features.values[(at, 0)] != 0.0;
            let causes = if has_causes { self.causes(&term.feature, item)? } else { Vec::new() };
            let total: f64 = causes.iter().map(|cause| f64::from(cause.value)).sum();
            if total.abs() < 1e-9 {
                add(&mut parts, NAMES[slot], whole[0].into());
                continue;
            }
            by_past.reserve(causes.len());
            for cause in causes {
                *by_past.entry((slot, cause.index)).or_default() +=
                    f64::from(whole[0]) / total * f64::from(cause.value);
            }
        }
        let part = |((slot, past), contribution): ((usize, u32), f64)| Part {
            signal: NAMES[slot],
            because: Some(past),
            contribution,
        };
        parts.extend(by_past.into_iter().map(part));
        parts.sort_unstable_by(|a, b| {
            b.contribution.total_cmp(&a.contribution).then_with(|| (a.signal, a.because).cmp(&(b.signal, b.because)))
        });
        if parts.is_empty() {
            parts.push(Part { signal: POPULARITY, because: None, contribution: 0.0 });
        }
        // The score is summed in float32; what that rounds away goes to the first part.
        let rounding = standing.score - parts.iter().map(|part| part.contribution).sum::<f64>();
        if rounding.abs() < 1e-3 {
            parts[0].contribution += rounding;
        }
        Ok(parts)
    }

    /// The past items that give an item some of a feature, each with how much, on any one scale.
    fn causes(&mut self, feature: &Feature, item: u32) -> Result<Vec<Entry>> {
        let Scorer { query, context, .. } = self.scorer;
        let signal = context.signals.named(&feature.signal)?.1;
        let key @ (window, is_profile) = (feature.window, signal.space().is_some());
        let place =
            self.windows.iter().position(|own| (own.window, own.is_profile) == key).unwrap_or(self.windows.len());
        if place == self.windows.len() {
            let past = if is_profile { query.profile(window, context)? } else { query.window(window, context)? };
            let (items, weights) = past.iter().map(|past| (past.index, past.value)).unzip();
            self.windows.push(Past { window, is_profile, items, weights });
        }
        let Past { items: past, weights, .. } = &self.windows[place];
        let values = match signal.space().filter(|_| feature.form == Form::Dense) {
            Some(space) => space.cosines(context.source, item, past)?,
            None => signal.causes(feature, past, item, context)?,
        };
        let causes =
            past.iter().zip(weights).zip(values).map(|((&past, weight), value)| Entry::new(past, weight * value));
        Ok(causes.filter(|cause| cause.value != 0.0).collect())
    }
}
