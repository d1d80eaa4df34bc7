//! A mean with its 95% confidence interval.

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
}

/// Values that are not negative. Those of one cluster, such as one user's, are alike, and count as one draw.
#[derive(Clone, Default)]
pub struct Observations(BTreeMap<u32, (f64, f64)>);

impl Observations {
    pub fn add(&mut self, cluster: u32, value: f64) {
        let (sum, count) = self.0.entry(cluster).or_default();
        (*sum, *count) = (*sum + value, *count + 1.0);
    }

    /// `most` is the largest that a value can be. The standard error is the cluster-robust one (Liang and Zeger 1986).
    pub fn mean(&self, most: f64) -> Option<Interval> {
        let (sum, count) = self.0.values().copied().reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
        let (value, clusters) = (sum / count, self.0.len() as f64);
        let squares: f64 = self.0.values().map(|(sum, count)| (sum - count * value).powi(2)).sum();
        let reach = if clusters > 1.0 { REACH * (squares * clusters / (clusters - 1.0)).sqrt() / count } else { most };
        Some(Interval { value, low: (value - reach).max(0.0), high: (value + reach).min(most).max(value) })
    }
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
    fn wilsons_interval_matches_its_table() {
        let Interval { low, high, .. } = Interval::of_share(0.5, 10);
        assert!((low - 0.2366).abs() < 1e-4 && (high - 0.7634).abs() < 1e-4);
    }
}
