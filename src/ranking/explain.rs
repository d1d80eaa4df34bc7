//! Takes one item's score apart, by signal and by the past item behind each part.

use super::Asker;
use super::blend::{Blend, Table, Term, forms, weigh};
use super::catalogue::Profile;
use super::evidence::Evidence;
use crate::error::Result;
use crate::kernels::{Entry, Tally};
use crate::options::Signal;

pub struct Part {
    pub signal: Signal,
    pub because: Option<u32>,
    pub contribution: f64,
}

/// The parts of a listed item's score under `blend`, largest first.
pub fn explain(asker: Asker, blend: &Blend, history: &[Entry], item: u32) -> Result<Vec<Part>> {
    let (evidence, standing) = (asker.gather(blend, history)?, asker.catalogue.standing(item));
    let mut parts: Vec<Part> = Vec::new();
    let mut add = |signal, because, contribution: f64| match parts
        .iter_mut()
        .find(|part| (part.signal, part.because) == (signal, because))
    {
        Some(part) => part.contribution += contribution,
        None if contribution != 0.0 => parts.push(Part { signal, because, contribution }),
        None => {}
    };
    // The offset stands in for the popularity that an item without events cannot show.
    add(Signal::Popularity, None, blend.offset(standing).into());
    let priors = asker.catalogue.profiles[item as usize].priors();
    for ((signal, weight), prior) in Profile::SIGNALS.into_iter().zip(blend.priors[standing.group()]).zip(priors) {
        add(signal, None, (weight * prior).into());
    }
    for (term, evidence) in blend.terms.iter().zip(&evidence) {
        let weights = &term.weights[standing.group()];
        let whole = f64::from(match (evidence, term.table.space()) {
            (Evidence::Dense(query), Some(space)) => {
                weights[0] * asker.spaces()[space].score(asker.source, query, item)?
            }
            (Evidence::Sparse(values, over_largest), _) => values
                .iter()
                .find(|entry| entry.index == item)
                .map_or(0.0, |entry| weigh(weights, forms(entry.value, *over_largest))),
            (Evidence::Dense(_), None) => 0.0,
        });
        let causes = causes(asker, term, history, item)?;
        let total: f64 = causes.iter().map(|cause| f64::from(cause.value)).sum();
        if total.abs() < 1e-9 {
            add(term.table.signal(), None, whole);
        } else {
            causes
                .iter()
                .for_each(|cause| add(term.table.signal(), Some(cause.index), whole * f64::from(cause.value) / total));
        }
    }
    parts.sort_by(|a, b| b.contribution.total_cmp(&a.contribution));
    // The score is summed in float32; what that rounds away goes to the first part.
    let score = f64::from(asker.combine(blend, &evidence).score(asker.pool(&[]), item)?);
    let rounding = score - parts.iter().map(|part| part.contribution).sum::<f64>();
    if let Some(first) = parts.first_mut().filter(|_| rounding.abs() < 1e-3) {
        first.contribution += rounding;
    }
    Ok(parts)
}

/// How much each past item adds to a term's raw value for `item`.
fn causes(asker: Asker, term: &Term, history: &[Entry], item: u32) -> Result<Vec<Entry>> {
    let (source, words) = (asker.source, &asker.signals.words);
    let mut tally = Tally::new(asker.catalogue.len());
    let mut bearing = |past: Entry| -> Result<f32> {
        Ok(match term.table {
            Table::Vectors | Table::Topics => {
                let space = asker.spaces()[term.table.space().unwrap_or_default()];
                let mut direction = vec![0.0; space.width()];
                space.add_direction(source, &mut direction, past.value, past.index)?;
                space.score(source, &direction, item)?
            }
            Table::Texts | Table::Titles | Table::Mentions => {
                let index = if term.table == Table::Texts { &words.texts } else { &words.titles };
                let (own, other) = (index.terms.row(source, item)?, words.texts.terms.row(source, past.index)?);
                let shared = |word: &Entry| {
                    Some(word.value * other[other.binary_search_by_key(&word.index, |term| term.index).ok()?].value)
                };
                past.value * own.iter().filter_map(shared).sum::<f32>()
            }
            table => {
                asker.add_counts(table, past, &mut tally)?;
                tally.take().iter().find(|entry| entry.index == item).map_or(0.0, |entry| entry.value)
            }
        })
    };
    asker.focus(term, history)?.into_iter().map(|past| Ok(Entry::new(past.index, bearing(past)?))).collect()
}
