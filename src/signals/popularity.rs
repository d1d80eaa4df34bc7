//! The `popularity` signal: how many have had an item.

use super::feature::{Feature, FeatureTable, PERSONAL, RECOMMEND, SEARCH, SIMILAR, TRENDING};
use super::query::Window;
use super::{Context, Describe, FeatureValues, Features, Inquiry, Learn, Sizes, Update};
use crate::error::Result;
use crate::events::activity::{Activity, Counts};
use crate::events::log;
use crate::job::Job;
use crate::kernels::Sparse;
use crate::kernels::regression::{self, Target};
use crate::memory::Work;
use crate::sections::sections;

/// An item starts as if it had had this many goal events, at the usual rate.
const GOALS_ASSUMED: f32 = 2.0;
/// In a search popularity makes up for at most this share of the best match's score, and for half of that at this
/// logarithm of a count.
const NEAR_TIE: f32 = 0.12;
const HALF_SHARE: f32 = 3.0;
/// Among related items, the weight of acclaim where items differ in it by far more than chance; and the takers without
/// a like that each item starts with, so that acclaim takes many likes.
const ACCLAIM: f32 = 0.2;
const DOUBTERS: f32 = 10.0;

/// Its counts are those of the inventory.
#[derive(Default)]
pub struct Popularity;

sections!(Popularity:);

impl Popularity {
    /// The one feature of the list for an unknown user, where nothing better is learned.
    pub fn overall() -> Feature {
        Feature { signal: "popularity".into(), ..Feature::prior("overall").raw(1.0) }
    }
}

impl Learn for Popularity {
    fn memory(&self, _: &Work) -> f64 {
        0.0
    }
}

impl Update for Popularity {}

impl Features for Popularity {
    fn validate(&mut self, _: Sizes) -> Result<()> {
        Ok(())
    }

    fn features(&self, context: Context) -> Result<FeatureTable> {
        let counts = &context.inventory.counts;
        let goals_are_rare = counts.iter().map(|counts| 2.0 * counts.liked - counts.all).sum::<f32>() < 0.0;
        let (all, goals) = if goals_are_rare { (-0.2, 0.8) } else { (0.2, 0.2) };
        let mut totals = vec![Feature::prior("all").raw(all), Feature::prior("goals").raw(goals)];
        totals.extend(context.pace.map(|_| Feature::prior("recent")));
        let mut table = Vec::from_iter(
            totals.into_iter().flat_map(|total| [(PERSONAL, total.clone()), (TRENDING, total.monotonic())]),
        );
        if counts.iter().any(|counts| counts.liked != counts.all) {
            // The chance of a goal is that of an event, times the chance that the event leads on to one.
            table.push((PERSONAL | TRENDING, Feature::prior("conversion").raw(1.0).fixed()));
            table.push((SIMILAR, Feature::prior("acclaim").raw(ACCLAIM * liking_beyond_chance(counts))));
        }
        table.extend(context.signals.can_match_words().then(|| (SEARCH, Feature::prior("share").raw(NEAR_TIE))));
        // The trees learn from these how much history it takes to outweigh popularity.
        let of_history = |source| Feature::pool(source, Window::None);
        table.extend([
            (PERSONAL, of_history("history_items")),
            (PERSONAL, of_history("history_popularity")),
            (RECOMMEND, of_history("history_visits")),
        ]);
        table.extend(context.pace.map(|_| (RECOMMEND, of_history("absence"))));
        Ok(table)
    }

    fn prior(&self, feature: &Feature, items: &[u32], context: Context) -> Result<Vec<f32>> {
        let usual = context.inventory.norms.goal_share;
        let value: fn(&Counts, f32) -> f32 = match feature.source.as_str() {
            "all" => |counts, _| counts.all.ln_1p(),
            "goals" => |counts, _| counts.liked.ln_1p(),
            "recent" => |counts, _| counts.recent.ln_1p(),
            "overall" => |counts, _| (counts.all + counts.liked + counts.recent).ln_1p(),
            // The log of the share of an item's takers who went on to a goal, beside the usual share.
            "conversion" => {
                |counts, usual| ((counts.liked + GOALS_ASSUMED) / (counts.all * usual + GOALS_ASSUMED)).ln()
            }
            "acclaim" => |counts, _| counts.liked / (counts.all + DOUBTERS),
            "share" => |counts, _| counts.all.ln_1p() / (counts.all.ln_1p() + HALF_SHARE),
            _ => return Err(feature.unknown()),
        };
        Ok(items.iter().map(|&item| value(&context.inventory.counts[item as usize], usual)).collect())
    }

    fn values_of<'a>(&'a self, feature: &Feature, asked: &mut Inquiry<'a>) -> Result<FeatureValues<'a>> {
        let Inquiry { query, context, .. } = *asked;
        Ok(FeatureValues::constant(match feature.source.as_str() {
            "history_items" => (query.interests.len() as f32).ln_1p(),
            "history_visits" => (log::visits(&query.events).count() as f32).ln_1p(),
            "history_popularity" => {
                let recent = query.window(Window::Recent, context)?;
                let popularity = recent.iter().map(|item| item.value * context.inventory.counts[item.at()].all.ln_1p());
                popularity.sum::<f32>() / recent.iter().map(|item| item.value).sum::<f32>().max(f32::MIN_POSITIVE)
            }
            "absence" => {
                let since = query.interests.first().zip(context.pace);
                since.map_or(0.0, |(last, pace)| ((pace.now - last.time).max(0.0) / pace.half_life).ln_1p())
            }
            _ => return Err(feature.unknown()),
        }))
    }
}

impl Describe for Popularity {}

/// How much of the variance in items' shares of likes is their own, from 0 to 1. The rest is that of a coin.
fn liking_beyond_chance(counts: &[Counts]) -> f32 {
    let taken = || counts.iter().filter(|counts| counts.all > 0.0);
    let sum = |part: &dyn Fn(f64, f64) -> f64| taken().map(|own| part(own.liked.into(), own.all.into())).sum::<f64>();
    let usual = sum(&|liked, _| liked) / sum(&|_, all| all);
    let variance = sum(&|liked, all| (liked - usual * all).powi(2) / all);
    (1.0 - taken().count() as f64 * usual * (1.0 - usual) / variance).max(0.0) as f32
}

/// Regresses the log of the items' counts of goals on their TF-IDF rows, so that an item with no events has a prior.
pub fn predict_popularity(
    rows: &Sparse,
    terms: usize,
    activity: &Activity,
    job: &Job,
) -> Result<regression::LinearFit> {
    if activity.is_empty() {
        return Ok(regression::LinearFit::default());
    }
    let targets = activity.counts.iter().map(|counts| Target { value: counts.liked.ln_1p(), weight: 1.0 });
    regression::fit(&Vec::from_iter(rows.rows()), terms, &Vec::from_iter(targets), job)
}
