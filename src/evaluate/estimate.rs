//! A mean, or the difference of two, with its 95% confidence interval.

use std::collections::BTreeMap;

/// Standard errors on each side of a 95% interval.
const REACH: f64 = 1.96;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// The share of `count` trials that succeeded, with Wilson's interval.
    pub fn of_share(share: f64, count: usize) -> Self {
        let (count, squared) = (count as f64, REACH * REACH);
        let middle = (count * share + squared / 2.0) / (count + squared);
        let reach = REACH * (count * share * (1.0 - share) + squared / 4.0).sqrt() / (count + squared);
        Self { value: share, low: (middle - reach).clamp(0.0, share), high: (middle + reach).clamp(share, 1.0) }
    }

    pub fn sqrt(self) -> Self {
        Self { value: self.value.sqrt(), low: self.low.sqrt(), high: self.high.sqrt() }
    }

    /// From the difference of two squares to that of their roots, given the sum of those.
    pub fn between_roots(self, sum: f64) -> Self {
        let [value, low, high] = [self.value, self.low, self.high].map(|end| if sum > 0.0 { end / sum } else { 0.0 });
        Self { value, low, high }
    }
}

/// Values that are not negative. Those of one cluster, such as one user's, are alike, and count as one draw.
#[derive(Clone, Default)]
pub struct Observations(BTreeMap<u32, (f64, f64)>);

impl Observations {
    pub fn add(&mut self, cluster: u32, value: f64) {
        let (sum, count) = self.0.entry(cluster).or_default();
        (*sum, *count) = (*sum + value, *count + 1.0);
    }

    /// `most` is the largest that a value can be.
    pub fn mean(&self, most: f64) -> Option<Interval> {
        let (value, error) = mean_and_error(self.0.values().copied())?;
        let reach = error.map_or(most, |error| REACH * error);
        Some(Interval { value, low: (value - reach).max(0.0), high: (value + reach).min(most).max(value) })
    }

    /// This mean less another. Whatever makes a case hard for both cancels out, so the interval is narrower than theirs
    /// would suggest. `None` unless both are of the same cases, in several clusters.
    pub fn less(&self, other: &Self) -> Option<Interval> {
        let pairs = self.0.iter().zip(&other.0);
        if self.0.len() != other.0.len() || pairs.clone().any(|(a, b)| (a.0, a.1.1) != (b.0, b.1.1)) {
            return None;
        }
        let (value, error) = mean_and_error(pairs.map(|((_, a), (_, b))| (a.0 - b.0, a.1)))?;
        // The first terms of Student's quantile, so that a handful of users gives no verdict.
        let freedom = self.0.len() as f64 - 1.0;
        let reach = (REACH + 2.372 / freedom + 2.823 / freedom.powi(2) + 2.556 / freedom.powi(3)) * error?;
        Some(Interval { value, low: value - reach, high: value + reach })
    }
}

/// From each cluster's sum and count. The standard error is the cluster-robust one (Liang and Zeger 1986), and takes
/// two clusters.
fn mean_and_error(clusters: impl ExactSizeIterator<Item = (f64, f64)> + Clone) -> Option<(f64, Option<f64>)> {
    let (sum, count) = clusters.clone().reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
    let (mean, draws) = (sum / count, clusters.len() as f64);
    let squares: f64 = clusters.map(|(sum, count)| (sum - count * mean).powi(2)).sum();
    Some((mean, (draws > 1.0).then(|| (squares * draws / (draws - 1.0)).sqrt() / count)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_repeated_within_its_cluster_narrows_no_interval() {
        let interval = |repeats: usize| {
            let mut all = Observations::default();
            (0..100).cycle().take(100 * repeats).for_each(|cluster| all.add(cluster, f64::from(cluster % 2)));
            all.mean(1.0).unwrap()
        };
        assert!((interval(1).high - (0.5 + 1.96 * 0.5 / 99_f64.sqrt())).abs() < 1e-9);
        assert!((interval(1).high - interval(7).high).abs() < 1e-9);
    }

    #[test]
    fn a_paired_difference_is_students() {
        let of = |values: &[f64]| Observations(values.iter().zip(0..).map(|(&value, at)| (at, (value, 1.0))).collect());
        let (ours, theirs) = (of(&[11.0, 52.0, 93.0, 4.0, 35.0]), of(&[10.0, 50.0, 90.0, 0.0, 30.0]));
        let Interval { value, low, high } = ours.less(&theirs).unwrap();
        assert!(value == 3.0 && (low - 1.037).abs() < 0.01 && (high - 4.963).abs() < 0.01);
        assert_eq!((ours.less(&of(&[1.0, 2.0])), of(&[1.0]).less(&of(&[0.0]))), (None, None));
    }

    #[test]
    fn wilsons_interval_matches_its_table() {
        let Interval { low, high, .. } = Interval::of_share(0.5, 10);
        assert!((low - 0.2366).abs() < 1e-4 && (high - 0.7634).abs() < 1e-4);
    }
}
