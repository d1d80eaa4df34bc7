//! The features of an item on which users' weights are fitted: one block for each signal.

use serde::{Deserialize, Serialize};

use super::factors::{OPINION_WIDTH, RATER_RANK};
use crate::error::Result;
use crate::kernels::{Sparse, simd};
use crate::options::Options;
use crate::sections::Source;
use crate::signals::{NAMES, Signals};

/// Beside other blocks. Alone, the vectors have length one.
const VECTORS_WEIGHT: f32 = 0.6;

/// The blocks' widths, in their order. A new item has the first two.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Blocks {
    /// What the signals say of the item's content, one after another.
    content: usize,
    vectors: usize,
    /// What the ratings say of it. These come from a fit of all ratings, so updates leave them as they are.
    pub raters: usize,
    /// Whether vectors enter as they are stored, as in the paper, and not as directions.
    raw: bool,
}

impl Blocks {
    pub fn new(signals: &Signals, by_item: &Sparse, users: usize, options: &Options) -> Self {
        let width = |signal, width| if options.uses(signal) { width } else { 0 };
        let content =
            NAMES.iter().zip(signals.all()).map(|(name, signal)| width(name, signal.description_width())).sum();
        let raters = width("behaviour", RATER_RANK.min(users).min(by_item.len()) + OPINION_WIDTH);
        let vectors = if content + raters == 0 {
            signals.vectors.inputs.width()
        } else {
            width("vectors", signals.vectors.inputs.width())
        };
        Self { vectors, content, raters, raw: !options.biases && content + raters == 0 }
    }

    pub fn text_width(self) -> usize {
        self.vectors.saturating_add(self.content)
    }

    /// The features that serve an item without ratings. Trained vectors know of events and a new text's do
    /// not, so the content serves alone where there is any.
    pub fn cold_width(self) -> usize {
        if self.content > 0 { self.content } else { self.vectors }
    }

    pub fn width(self) -> usize {
        self.text_width().saturating_add(self.raters)
    }

    /// Writes an item's first two blocks at the start of `row`.
    pub fn write_text(self, row: &mut [f32], signals: &Signals, source: &dyn Source, item: u32) -> Result<()> {
        row[..self.text_width()].fill(0.0);
        let (mut content, vectors) = row[..self.text_width()].split_at_mut(self.content);
        if self.raw {
            simd::add_scaled(vectors, 1.0, signals.vectors.inputs.vectors.row(source, item)?);
        } else {
            let weight = if self.width() == self.vectors { 1.0 } else { VECTORS_WEIGHT };
            signals.vectors.inputs.add_direction(source, vectors, weight, item)?;
        }
        for signal in signals.all() {
            if let Some(block) = content.split_off_mut(..signal.description_width()) {
                signal.describe(source, item, block)?;
            }
        }
        Ok(())
    }
}
