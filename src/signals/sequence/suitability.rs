//! Whether a log is one on which a recurrent network adds to the counts: long histories, in an order that means something.

use hashbrown::HashMap;

use crate::kernels::{Ragged, mix};
use crate::options::Options;
use crate::signals::Interactions;

/// With fewer clicks, the network learns them by heart.
const FEWEST_CLICKS: usize = 200_000;
pub const CLICKS_PER_ITEM: usize = 50;
/// Half of the clicks must be in streams of this length. In shorter ones the transitions know all that there is.
const LONG_STREAM: usize = 30;
/// With less effort it would be trained too briefly to add anything.
const LEAST_EFFORT: f32 = 0.5;
/// The test counts at most about this many steps, and holds out one stream in so many.
const COUNTED_STEPS: usize = 1_000_000;
const HELD_ONE_IN: u64 = 8;
/// By this logarithm of a count, a held-out step must on average be better known than a step to any item of its stream.
const LEAST_LEAD: f64 = 0.2;

/// Whoever names it in `signals` gets it wherever there is an order to learn.
pub fn suits(Interactions { log, activity, seed }: Interactions, options: &Options) -> bool {
    let (streams, clicks) = (&activity.streams, activity.streams.values().len());
    // Where pages are logged, they teach the reranker, in a replay that this signal cannot follow.
    if !log.has_order() || clicks == streams.len() || !log.impressions.values().is_empty() {
        return false;
    }
    let in_long_streams = || streams.rows().map(<[_]>::len).filter(|&length| length >= LONG_STREAM).sum::<usize>();
    options.signals.is_some()
        || options.effort.0 >= LEAST_EFFORT
            && clicks >= FEWEST_CLICKS.max(CLICKS_PER_ITEM * log.items)
            && 2 * in_long_streams() >= clicks
            && lead_of_order(streams, seed) >= LEAST_LEAD
}

/// How much better the other streams know a held-out stream's steps than steps to its items in another order.
fn lead_of_order(streams: &Ragged<u32>, seed: u64) -> f64 {
    let every = streams.values().len().div_ceil(COUNTED_STEPS);
    let sample = streams.rows().zip(0..).step_by(every);
    let (held, counted): (Vec<_>, Vec<_>) = sample.partition(|&(_, at)| mix(seed ^ at).is_multiple_of(HELD_ONE_IN));
    let mut counts: HashMap<[u32; 2], u32> = HashMap::new();
    let steps = counted.iter().flat_map(|(stream, _)| stream.windows(2));
    steps.for_each(|step| *counts.entry([step[0], step[1]]).or_default() += 1);
    let known = |step: [u32; 2]| counts.get(&step).map_or(0.0, |&count| f64::from(count).ln_1p());
    let (mut lead, mut steps) = (0.0, 0);
    for (stream, _) in held {
        for step in stream.windows(2) {
            steps += 1;
            lead += known([step[0], step[1]]) - known([step[0], stream[(mix(steps) % stream.len() as u64) as usize]]);
        }
    }
    lead / steps.max(1) as f64
}

#[cfg(test)]
mod tests {
    use rand::seq::SliceRandom;

    use super::*;

    #[test]
    fn an_order_leads_and_the_same_tastes_shuffled_do_not() {
        let mut streams: Ragged<u32> =
            (0..400_u32).map(|user| (0..40).map(move |at| user % 5 * 60 + (user + at) % 60)).collect();
        assert!(lead_of_order(&streams, 1) > 5.0 * LEAST_LEAD);
        let mut random = crate::kernels::random(1, 0);
        streams.rows_mut().for_each(|stream| stream.shuffle(&mut random));
        assert!(lead_of_order(&streams, 1).abs() < LEAST_LEAD / 4.0);
    }
}
