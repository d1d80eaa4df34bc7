//! Quality on held-out data: of a model, of its vectors alone, and of plain baselines.
//!
//! `replay` holds events out by time, and `split` by user. Held-out events become `test_cases`, on which an
//! `evaluation` scores the model and the `baselines`.

mod baselines;
mod estimate;
mod evaluation;
pub mod leaks;
mod measures;
pub mod replay;
pub mod split;
pub mod sweep;
mod test_cases;

pub use self::estimate::Interval;
pub use self::evaluation::Evaluation;
use crate::events::rows::Events;
use crate::options::choice;

choice!(Measure {
    Rmse = "rmse",
    Ndcg = "ndcg",
    Revenue = "revenue",
    Reorder = "reorder_ndcg",
    Basket = "basket_ndcg",
    Audience = "audience_ndcg",
    NextHit = "next_hit",
    PageAuc = "page_auc",
    Coverage = "coverage",
    Similar = "similar",
    Labels = "labels",
});

impl Measure {
    pub fn needs_labels(self) -> bool {
        matches!(self, Self::Similar | Self::Labels)
    }

    /// Whether the rows that this measure is taken on are there but have no times, so that no cut can hold them out.
    pub fn is_untimed(self, events: &Events) -> bool {
        let (ratings, clicks) = (events.ratings.values(), events.sessions.values());
        match self {
            Self::Rmse => !ratings.is_empty() && ratings.iter().all(|rating| rating.at.is_nan()),
            Self::NextHit => {
                !clicks.is_empty() && events.actions.is_empty() && clicks.iter().all(|click| click.at.is_nan())
            }
            _ => false,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Figure {
    pub system: &'static str,
    pub measure: Measure,
    pub estimate: Interval,
    /// Its value less that of the system `recsys`, where both are means over the same cases.
    pub difference: Option<Interval>,
}
