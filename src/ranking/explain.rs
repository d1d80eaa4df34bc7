//! Takes one item's score apart, by signal and by the past item behind each part.

use super::item_list::ItemList;
use super::scorer::Scorer;
use super::top_k::Domain;
use crate::error::Result;
use crate::signals::NAMES;
use crate::signals::feature::Form;

/// The part that is no signal's: what sets the pool above the rest, the push away from dislikes, and the trees' say
/// on the linear score itself.
pub const BASELINE: &str = "baseline";
const DIVERSITY: &str = "diversity";
/// Stands for the offset of an item that has no events, and so cannot show how popular it is.
const POPULARITY: &str = "popularity";

pub struct Part {
    pub signal: &'static str,
    pub because: Option<u32>,
    pub contribution: f64,
}

#[derive(Default)]
struct Parts(Vec<Part>);

impl Parts {
    fn add(&mut self, signal: &'static str, because: Option<u32>, contribution: f64) {
        match self.0.iter_mut().find(|part| (part.because, part.signal) == (because, signal)) {
            Some(part) => part.contribution += contribution,
            None if contribution != 0.0 => self.0.push(Part { signal, because, contribution }),
            None => {}
        }
    }
}

/// The parts of an item's score in the scorer's list, largest first; none if the list does not hold it. `added` is
/// what the list's rules have added, by name.
pub fn explain(
    scorer: &Scorer,
    list: &mut ItemList,
    item: u32,
    added: &[(&'static str, f32)],
    domain: Domain,
) -> Result<Vec<Part>> {
    let &Scorer { ranker, query, context, .. } = scorer;
    let Some(standing) = list.standing(item, context, domain)? else { return Ok(Vec::new()) };
    let (status, features, mut parts) = (context.inventory.status(item), scorer.features(&[item])?, Parts::default());
    let is_replaced = standing.in_pool.is_some() && ranker.stands_aside();
    parts.add(POPULARITY, None, if is_replaced { 0.0 } else { ranker.offset(status).into() });
    parts.add(BASELINE, None, -standing.drop);
    added.iter().for_each(|&(rule, amount)| parts.add(rule, None, amount.into()));
    parts.add(DIVERSITY, None, -standing.penalty);
    let mut corrections = vec![0.0; ranker.terms.len()];
    if let Some(((pool, place), reranker)) = standing.in_pool.zip(ranker.reranker.as_ref()) {
        let baseline;
        (baseline, corrections) = reranker.attributions(&pool.features, &pool.scores, place);
        parts.add(BASELINE, None, (baseline + pool.level).into());
    }
    for (at, (term, correction)) in ranker.terms.iter().zip(corrections).enumerate() {
        context.source.check()?;
        let ((slot, signal), mut whole) = (context.signals.named(&term.feature.signal)?, [correction]);
        if !is_replaced {
            features.add_term(at, &term.weights[status.group()], &mut whole);
        }
        let has_causes = term.feature.form != Form::Prior && whole[0] != 0.0 && features.values[(at, 0)] != 0.0;
        let causes = if has_causes { signal.causes(&term.feature, query, item, context)? } else { Vec::new() };
        let total: f64 = causes.iter().map(|cause| f64::from(cause.value)).sum();
        if total.abs() < 1e-9 {
            parts.add(NAMES[slot], None, whole[0].into());
        } else {
            let share = f64::from(whole[0]) / total;
            causes.iter().for_each(|cause| parts.add(NAMES[slot], Some(cause.index), share * f64::from(cause.value)));
        }
    }
    let mut parts = parts.0;
    parts.sort_by(|a, b| b.contribution.total_cmp(&a.contribution));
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
