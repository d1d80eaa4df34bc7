//! Maximal marginal relevance (Carbonell and Goldstein 1998): each next row is the best, once its likeness to the rows
//! above it is taken off its score. Penalties only grow, so the scores still fall.

use crate::error::Result;
use crate::ranking::top_k::{Domain, Scored};
use crate::signals::Context;

/// The rows at the start of a list that are reordered.
pub const CANDIDATES: usize = 100;

pub struct Diversifier {
    chosen: Vec<Scored>,
    /// Each with its largest likeness to a chosen row.
    waiting: Vec<(Scored, f32)>,
    /// That of a copy of a chosen row. Scores have no common unit, so it is a share of the candidates' range.
    pub largest_penalty: f64,
}

impl Diversifier {
    /// The `candidates` are best first.
    pub fn new(candidates: Vec<Scored>, strength: f32) -> Self {
        let range = candidates.first().zip(candidates.last()).map_or(0.0, |(first, last)| first.score - last.score);
        let waiting = candidates.into_iter().map(|row| (row, 0.0)).collect();
        Self { chosen: Vec::new(), waiting, largest_penalty: f64::from(strength) * range }
    }

    pub fn get(&mut self, position: usize, context: Context, domain: Domain) -> Result<Option<Scored>> {
        while self.chosen.len() <= position && !self.waiting.is_empty() {
            if let Some(last) = self.chosen.last() {
                for (row, largest) in &mut self.waiting {
                    *largest = largest.max(likeness([last.number, row.number], context)?);
                }
            }
            let penalised = |&(row, likeness): &(Scored, f32)| Scored {
                score: row.score - self.largest_penalty * f64::from(likeness),
                ..row
            };
            let mut best: Vec<Scored> = self.waiting.iter().map(penalised).collect();
            domain.arrange(&mut best, 1)?;
            self.waiting.retain(|(row, _)| best.iter().all(|best| best.number != row.number));
            self.chosen.extend(best);
        }
        Ok(self.chosen.get(position).copied())
    }

    /// An item's row, if it is a candidate.
    pub fn find(&mut self, item: u32, context: Context, domain: Domain) -> Result<Option<Scored>> {
        while self.waiting.iter().any(|(row, _)| row.number == item) {
            self.get(self.chosen.len(), context, domain)?;
        }
        Ok(self.chosen.iter().find(|row| row.number == item).copied())
    }
}

/// The most that any signal sees.
fn likeness(items: [u32; 2], context: Context) -> Result<f32> {
    let mut largest = 0.0_f32;
    for signal in context.signals.all() {
        largest = largest.max(signal.likeness(items, context)?.unwrap_or(0.0));
    }
    Ok(largest.min(1.0))
}
