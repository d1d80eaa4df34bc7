//! Each arm's lift over the control, with an interval that may be looked at any number of times.
//!
//! Outcomes are capped, and then adjusted by what each user did before their exposure (CUPED). The interval is
//! Fieller's for a ratio of two means, as wide as the normal-mixture confidence sequence asks.

/// The chance that any arm's interval ever misses its true lift.
const ERROR_RATE: f64 = 0.05;
/// The standard deviation of the lifts that the sequence mixes over. It decides at what size of experiment the
/// intervals are tightest, and not whether they hold. On data too scant for a bell curve, it makes them very wide.
const PLAUSIBLE_LIFT: f64 = 0.2;
/// Of the users with any outcome, one in this many is capped, and at least one.
const CAPPED_ONE_IN: usize = 100;

/// One user's outcome, which is not negative.
#[derive(Clone, Copy)]
pub struct Sample {
    pub arm: usize,
    /// Anything that foretells `after`, and that the arm cannot have changed.
    pub before: f64,
    pub after: f64,
}

pub struct Estimate {
    pub users: usize,
    /// The plain mean, neither capped nor adjusted. `None` without users.
    pub mean: Option<f64>,
    /// `None` for the control.
    pub lift: Option<Lift>,
}

/// As a share of the control's mean, so that 0.1 is 10% more.
#[derive(Clone, Copy, Debug)]
pub struct Lift {
    /// `None` while the control's mean is zero.
    pub value: Option<f64>,
    pub low: f64,
    /// Infinite while the control's mean may be zero.
    pub high: f64,
}

impl Lift {
    const UNKNOWN: Self = Self { value: None, low: -1.0, high: f64::INFINITY };

    pub fn verdict(self) -> &'static str {
        match self {
            Self { low, .. } if low > 0.0 => "better",
            Self { high, .. } if high < 0.0 => "worse",
            _ => "undecided",
        }
    }
}

/// An estimate for each of the `arms`.
pub fn estimate(samples: impl Iterator<Item = Sample> + Clone, arms: usize, control: usize) -> Vec<Estimate> {
    let most_before = cap(samples.clone().map(|sample| sample.before));
    let most_after = cap(samples.clone().map(|sample| sample.after));
    let (mut sums, mut uncapped) = (vec![Sums::default(); arms], vec![0.0; arms]);
    for Sample { arm, before, after } in samples {
        sums[arm] = sums[arm].plus(Sums::of(before.min(most_before), after.min(most_after)));
        uncapped[arm] += after;
    }
    // The arms share the error rate, so that trying more of them finds no more false winners.
    let error_rate = ERROR_RATE / (arms as f64 - 1.0);
    let of_arm = |arm: usize| Estimate {
        users: sums[arm].count as usize,
        mean: (sums[arm].count > 0.0).then(|| uncapped[arm] / sums[arm].count),
        lift: (arm != control).then(|| lift(sums[arm], sums[control], error_rate)),
    };
    (0..arms).map(of_arm).collect()
}

/// It is the same for all arms, and so favours none.
fn cap(values: impl Iterator<Item = f64>) -> f64 {
    let mut positive: Vec<f64> = values.filter(|&value| value > 0.0).collect();
    let Some(last) = positive.len().checked_sub(1) else { return 0.0 };
    *positive.select_nth_unstable_by(last - last.div_ceil(CAPPED_ONE_IN), f64::total_cmp).1
}

/// Over some users, of `x` before their exposure and `y` after it.
#[derive(Clone, Copy, Default)]
struct Sums {
    count: f64,
    x: f64,
    y: f64,
    xx: f64,
    xy: f64,
    yy: f64,
}

impl Sums {
    fn of(x: f64, y: f64) -> Self {
        Self { count: 1.0, x, y, xx: x * x, xy: x * y, yy: y * y }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            x: self.x + other.x,
            y: self.y + other.y,
            xx: self.xx + other.xx,
            xy: self.xy + other.xy,
            yy: self.yy + other.yy,
        }
    }

    /// The covariance of two quantities, from the sums of each and of their product.
    fn covariance(self, a: f64, b: f64, product: f64) -> f64 {
        (product - a * b / self.count) / self.count
    }

    /// That of the regression of `y` on `x`; zero where `x` differs only by rounding.
    fn slope(self) -> f64 {
        let spread = self.covariance(self.x, self.x, self.xx);
        if spread > 1e-9 * self.xx / self.count { self.covariance(self.x, self.y, self.xy) / spread } else { 0.0 }
    }

    /// The variance of `y - slope * x`.
    fn variance(self, slope: f64) -> f64 {
        let (sum, squares) = (self.y - slope * self.x, self.yy - 2.0 * slope * self.xy + slope * slope * self.xx);
        self.covariance(sum, sum, squares).max(0.0)
    }
}

fn lift(arm: Sums, control: Sums, error_rate: f64) -> Lift {
    let both = arm.plus(control);
    if arm.count == 0.0 || control.count == 0.0 || both.y == 0.0 {
        return Lift::UNKNOWN;
    }
    let (slope, mean) = (both.slope(), both.y / both.count);
    // A small arm that has had no buyer yet looks certain. So none is taken to vary less than both do together, with
    // one more user who is a whole mean away.
    let least_variance = both.variance(slope) + mean * mean / both.count;
    let adjusted = |own: Sums| Mean {
        value: (own.y / own.count - slope * (own.x / own.count - both.x / both.count)).max(0.0),
        variance: own.variance(slope).max(least_variance) / own.count,
    };
    let (ours, theirs) = (adjusted(arm), adjusted(control));
    let reach = reach((PLAUSIBLE_LIFT * mean).powi(2) / (ours.variance + theirs.variance), error_rate);
    // The error that the adjustment takes out of the difference stays in the level of both means.
    let shared_variance = (both.variance(0.0) - both.variance(slope)).max(0.0) / both.count;
    let [low, high] = ratios(ours, theirs, shared_variance, reach);
    let is_defined = control.y > 0.0 && theirs.value > 0.0;
    Lift { value: is_defined.then(|| ours.value / theirs.value - 1.0), low: low - 1.0, high: high - 1.0 }
}

/// The standard errors on each side of a confidence sequence: 3 or more, where one look takes 1.96. `information` is
/// the variance of plausible differences over that of the estimate.
fn reach(information: f64, error_rate: f64) -> f64 {
    ((1.0 + information.recip()) * ((1.0 + information) / (error_rate * error_rate)).ln()).sqrt()
}

#[derive(Clone, Copy)]
struct Mean {
    value: f64,
    variance: f64,
}

/// The least and the greatest ratio `r` for which `above - r * below` is within `reach` standard errors of zero.
fn ratios(above: Mean, below: Mean, shared_variance: f64, reach: f64) -> [f64; 2] {
    let term = |product: f64, variance: f64| product - reach * reach * (variance + shared_variance);
    // That is where a r² - 2 b r + c is not positive.
    let a = term(below.value * below.value, below.variance);
    let b = term(above.value * below.value, 0.0);
    let c = term(above.value * above.value, above.variance);
    let far = b + (b * b - a * c).max(0.0).sqrt();
    [if c > 0.0 { c / far } else { 0.0 }, if a > 0.0 { far / a } else { f64::INFINITY }]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of two arms, each given as its converted users and all its users.
    fn of_counts(counts: [(usize, usize); 2]) -> Lift {
        let arm = |arm: usize| {
            (0..counts[arm].1).map(move |user| Sample { arm, before: 0.0, after: f64::from(user < counts[arm].0) })
        };
        estimate(arm(0).chain(arm(1)), 2, 0)[1].lift.unwrap()
    }

    #[test]
    fn a_large_experiment_has_the_interval_of_the_delta_method() {
        let Lift { value, low, high } = of_counts([(5000, 50_000), (5500, 50_000)]);
        let margin = 3.28 * (0.9 / 5000.0 + 0.89 / 5500.0_f64).sqrt();
        assert!((value.unwrap() - 0.1).abs() < 1e-12);
        assert!((1.0 + low - 1.1 / margin.exp()).abs() < 2e-3 && (1.0 + high - 1.1 * margin.exp()).abs() < 2e-3);
    }

    #[test]
    fn arms_that_do_not_vary_get_a_verdict_only_on_plenty_of_users() {
        for (counts, verdict) in [
            ([(0, 0), (1, 1)], "undecided"),
            ([(0, 3), (3, 3)], "undecided"),
            ([(0, 900), (0, 900)], "undecided"),
            ([(900, 900), (900, 900)], "undecided"),
            ([(500, 10_000), (0, 30)], "undecided"),
            ([(0, 500), (50, 500)], "better"),
            ([(50, 500), (0, 500)], "worse"),
        ] {
            let lift = of_counts(counts);
            assert!(lift.verdict() == verdict && -1.0 <= lift.low && lift.low < lift.high, "{counts:?}: {lift:?}");
        }
    }
}
