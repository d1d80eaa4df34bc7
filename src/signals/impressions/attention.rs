//! How a page's clicks spread over its places, whatever stands there: the position-based model of Craswell et al. 2008.

use serde::{Deserialize, Serialize};

use super::PRIOR_TAKES;
use crate::events::impressions::{self, Impression};
use crate::events::log::Log;

const ROUNDS: usize = 8;
const MOST_PAGES: usize = 50_000;
/// Position is taken to matter once its effect is this many standard errors.
const LEAST_EVIDENCE: f32 = 3.0;
const STEEPEST: f32 = 3.0;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Attention {
    /// The nth place is looked at in proportion to n to the minus this.
    decay: f32,
    takes_per_page: f32,
}

fn takes(page: &[Impression]) -> f32 {
    page.iter().filter(|shown| shown.is_taken()).count() as f32
}

fn depth(shown: &Impression) -> f32 {
    (shown.position as f32).ln_1p()
}

impl Attention {
    /// Fits the decay and each item's appeal in turn, by which of a page's items were taken.
    pub fn learn(log: &Log) -> Self {
        let all = || log.impressions.rows().flat_map(impressions::pages);
        let takes_per_page = takes(log.impressions.values()) / all().count().max(1) as f32;
        let chosen_from = Vec::from_iter(all().filter(|page| page.len() > 1 && takes(page) > 0.0));
        let pages = || chosen_from.iter().step_by(chosen_from.len().div_ceil(MOST_PAGES).max(1));
        let (mut own, mut appeals, mut information) = (Self { decay: 0.0, takes_per_page }, vec![1.0; log.items], 0.0);
        for _ in 0..ROUNDS {
            let (mut counts, mut slope) = (vec![[PRIOR_TAKES; 2]; log.items], 0.0);
            information = f32::MIN_POSITIVE;
            for page in pages() {
                let pull = |shown: &Impression| appeals[shown.item as usize] * own.look(shown);
                let (total, takes) = (page.iter().map(pull).sum::<f32>(), takes(page));
                let mean = page.iter().map(|shown| pull(shown) * depth(shown)).sum::<f32>() / total;
                for shown in *page {
                    let [taken, expected] = &mut counts[shown.item as usize];
                    (*taken, *expected) =
                        (*taken + f32::from(shown.is_taken()), *expected + takes * own.look(shown) / total);
                    slope += f32::from(shown.is_taken()) * (mean - depth(shown));
                    information += takes * pull(shown) / total * (depth(shown) - mean).powi(2);
                }
            }
            own.decay = (own.decay + (slope / information).clamp(-1.0, 1.0)).clamp(0.0, STEEPEST);
            appeals = counts.iter().map(|[taken, expected]| taken / expected).collect();
        }
        Self { decay: if own.decay * information.sqrt() > LEAST_EVIDENCE { own.decay } else { 0.0 }, ..own }
    }

    fn look(self, shown: &Impression) -> f32 {
        if self.decay == 0.0 { 1.0 } else { (-self.decay * depth(shown)).exp() }
    }

    /// The takes that an average item would have had in each place. A page where nothing was taken may not have been
    /// looked at, so it counts for half.
    pub fn expected(self, page: &[Impression]) -> impl Iterator<Item = f32> {
        let scale = takes(page).midpoint(self.takes_per_page) / page.iter().map(|shown| self.look(shown)).sum::<f32>();
        page.iter().map(move |shown| scale * self.look(shown))
    }

    pub fn is_sound(&self) -> bool {
        (0.0..=STEEPEST).contains(&self.decay) && (0.0..1e9).contains(&self.takes_per_page)
    }
}
