//! The log's own time. It works in any unit, because every length of time is taken from the log.

use serde::{Deserialize, Serialize};

/// A time further than this many spans from the bulk of the log is a stray.
const STRAY_SPANS: f64 = 10.0;
/// One time in this many, at each end, is outside that bulk.
const TAIL: usize = 100;
/// The share of the variance that a split into short and long gaps must explain. One bell curve gives 0.64.
const TWO_KINDS_OF_GAP: f64 = 0.72;

/// The first and the last time that are not strays.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Period {
    first: f64,
    last: f64,
}

impl Period {
    /// `None` if the times do not differ.
    pub fn of(mut times: Vec<f64>) -> Option<Self> {
        let last = times.len().checked_sub(1)?;
        let tail = (times.len() / TAIL).max(usize::from(times.len() > 3));
        let [first, last] = [tail, last - tail].map(|at| *times.select_nth_unstable_by(at, f64::total_cmp).1);
        Some(Self { first, last }.extended(&times)).filter(|period| (period.last - period.first).is_normal())
    }

    /// That of the numbers below `count`.
    pub fn counting(count: usize) -> Option<Self> {
        (count > 1).then(|| Self { first: 0.0, last: (count - 1) as f64 })
    }

    /// Takes in those of the times that are not strays.
    pub fn extended(self, times: &[f64]) -> Self {
        let reach = STRAY_SPANS * (self.last - self.first);
        let near = times.iter().filter(|&&at| (self.first - reach..=self.last + reach).contains(&at));
        near.fold(self, |period, &at| Self { first: period.first.min(at), last: period.last.max(at) })
    }
}

/// Turns the log's times into the model's, where the training's log runs from -1 to 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    trained: Period,
    /// That of the events as the model last saw them.
    pub period: Period,
    /// A longer gap between two events of one user starts a new visit.
    pub pause: f32,
    /// The half-life of the counts that best foretell what people take up next.
    pub half_life: f32,
}

impl Clock {
    pub fn new(period: Period) -> Self {
        Self { trained: period, period, pause: 0.0, half_life: 1.0 }
    }

    /// The model's time for any moment.
    pub fn time(&self, at: f64) -> f32 {
        ((at - self.trained.last) / (self.trained.last - self.trained.first)).clamp(-1e9, 1e9) as f32
    }

    /// NaN for a stray, which then counts as having no time.
    pub fn credible(&self, at: f64) -> f64 {
        if (self.period.first..=self.period.last).contains(&at) { at } else { f64::NAN }
    }

    pub fn now(&self) -> f32 {
        self.time(self.period.last)
    }

    /// A length of the model's time in the log's unit.
    pub fn in_log_units(&self, length: f32) -> f64 {
        f64::from(length) * (self.trained.last - self.trained.first)
    }

    pub fn is_sound(&self) -> bool {
        self.trained.first < self.trained.last && self.now().is_finite() && self.half_life > 0.0
    }
}

/// The gap that parts the pauses within visits from those between them: Otsu's threshold on their logarithms.
/// Where the gaps are all of one kind it is zero, and each moment is a visit of its own.
pub fn pause(gaps: &[f32]) -> f32 {
    let mut logs: Vec<f64> = gaps.iter().filter(|&&gap| gap > 0.0).map(|&gap| f64::from(gap).ln()).collect();
    logs.sort_unstable_by(f64::total_cmp);
    let (count, mean) = (logs.len() as f64, logs.iter().sum::<f64>() / logs.len() as f64);
    let (total, mut below) = (logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>(), 0.0);
    let explained = logs.windows(2).zip(1..).map(|(pair, short)| {
        below += pair[0] - mean;
        (below * below * count / (f64::from(short) * (count - f64::from(short))), pair[0].midpoint(pair[1]))
    });
    let best = explained.max_by(|a, b| a.0.total_cmp(&b.0));
    // Gaps that differ only by rounding are of one kind.
    best.filter(|best| best.0 > TWO_KINDS_OF_GAP * total && total > 0.1 * count).map_or(0.0, |best| best.1.exp() as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_time_is_outside_the_period_and_an_ordinary_one_extends_it() {
        let times = |odd: f64| (0..50).map(f64::from).chain([odd]).collect::<Vec<_>>();
        assert_eq!(Period::of(times(1e6)), Some(Period { first: 0.0, last: 49.0 }));
        assert_eq!(Period::of(times(-1e6)), Some(Period { first: 0.0, last: 49.0 }));
        assert_eq!(Period::of(times(80.0)), Some(Period { first: 0.0, last: 80.0 }));
        assert_eq!(Period::of(vec![7.0; 9]), None);
    }

    #[test]
    fn a_pause_lies_between_two_kinds_of_gap() {
        let spread = |usual: f32| (1..=100).map(move |at| usual * (1.0 + at as f32 / 50.0));
        assert!((90.0..3000.0).contains(&pause(&spread(30.0).chain(spread(3000.0)).collect::<Vec<_>>())));
        assert_eq!(pause(&spread(30.0).collect::<Vec<_>>()), 0.0);
    }
}
