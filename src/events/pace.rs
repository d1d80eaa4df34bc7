//! How fast a log changes.

use rayon::prelude::*;

use super::log::{Event, Log};
use crate::error::Result;
use crate::job::Job;

/// The half-lives that are tried: the log's span, half of that, and so on.
const HALVINGS: i32 = 18;
/// The latest events that are foretold.
const MOST_EVENTS: usize = 200_000;
/// The weight of the all-time counts beside the recent ones, in events.
const BACKGROUND: f64 = 3.0;

/// The half-life with which decayed counts of the items give the highest likelihood to what each user takes up next.
pub fn half_life(log: &Log, job: &Job) -> Result<f32> {
    let mut firsts: Vec<(f32, u32)> =
        log.events().iter().filter(|event| event.is(Event::FIRST)).map(|event| (event.time, event.item)).collect();
    firsts.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let latest = &firsts[firsts.len().saturating_sub(MOST_EVENTS)..];
    let judge = |halvings: i32| {
        let half_life = 0.5_f32.powi(halvings);
        job.check().map(|()| (log_likelihood(latest, log.items, half_life.into()), half_life))
    };
    let judged: Vec<(f64, f32)> = (0..=HALVINGS).into_par_iter().map(judge).collect::<Result<_>>()?;
    // With a very short half-life only the background is left, which is as good as the longest where nothing changes.
    // So a gain has to be more than chance would give.
    let best = judged.iter().rev().max_by(|a, b| a.0.total_cmp(&b.0));
    let is_real =
        |best: &&(f64, f32)| best.0 > judged[0].0.max(judged[judged.len() - 1].0) + (latest.len() as f64).sqrt();
    Ok(best.filter(is_real).map_or(1.0, |best| best.1))
}

/// Events of one moment are foretold together, and only then counted.
fn log_likelihood(events: &[(f32, u32)], items: usize, half_life: f64) -> f64 {
    #[derive(Clone, Copy, Default)]
    struct Count {
        decayed: f64,
        ever: f64,
        time: f32,
    }
    let decayed = |count: &Count, now: f32| match count.ever {
        0.0 => 0.0,
        _ => count.decayed * (f64::from(count.time - now) / half_life).exp2(),
    };
    let add = |count: &mut Count, now: f32| {
        *count = Count { decayed: decayed(count, now) + 1.0, ever: count.ever + 1.0, time: now }
    };
    let (mut counts, mut all, mut sum) = (vec![Count::default(); items], Count::default(), 0.0);
    for moment in events.chunk_by(|a, b| a.0 == b.0) {
        let now = moment[0].0;
        let total = decayed(&all, now);
        for count in moment.iter().map(|&(_, item)| &counts[item as usize]).filter(|count| count.ever > 0.0) {
            sum += ((decayed(count, now) + BACKGROUND * count.ever / all.ever) / (total + BACKGROUND)).ln();
        }
        for &(_, item) in moment {
            add(&mut counts[item as usize], now);
            add(&mut all, now);
        }
    }
    sum
}
