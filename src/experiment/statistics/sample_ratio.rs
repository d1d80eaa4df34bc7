//! Whether the arms have the sizes that were intended. If not, something other than chance chose who is in them.

/// Small enough that a daily look at a sound experiment all but never trips it.
const SIGNIFICANCE: f64 = 1e-6;

/// By the likelihood-ratio test, which unlike Pearson's allows for one user in a tiny arm. The `shares` sum to one.
pub fn is_mismatched(sizes: &[usize], shares: &[f64]) -> bool {
    let all = sizes.iter().sum::<usize>() as f64;
    let filled = sizes.iter().map(|&size| size as f64).zip(shares).filter(|&(size, _)| size > 0.0);
    let statistic: f64 = filled.map(|(size, share)| 2.0 * size * (size / (all * share)).ln()).sum();
    sizes.len() > 1 && chi_squared_tail(statistic.max(0.0), sizes.len() - 1) < SIGNIFICANCE
}

/// One less the series of the lower incomplete gamma function, for up to some hundreds of degrees of freedom.
fn chi_squared_tail(statistic: f64, freedom: usize) -> f64 {
    /// Past this the series would underflow, and the tail is nothing.
    const LARGEST: f64 = 1000.0;
    if statistic > LARGEST {
        return 0.0;
    }
    let (x, is_odd) = (statistic / 2.0, freedom % 2 == 1);
    // Each term is x^a e^-x / Γ(a + 1), and the series takes those from a = freedom / 2 on.
    let first = if is_odd { (0.5, 2.0 * (x / std::f64::consts::PI).sqrt()) } else { (0.0, 1.0) };
    let terms = std::iter::successors(Some(first), |&(a, term)| Some((a + 1.0, term * x / (a + 1.0))));
    1.0 - (-x).exp() * terms.skip(freedom / 2).take(LARGEST as usize).map(|(_, term)| term).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_matches_its_table() {
        for (statistic, freedom, tail) in
            [(3.841, 1, 0.05), (23.928, 1, 1e-6), (27.631, 2, 1e-6), (11.345, 3, 0.01), (124.342, 100, 0.05)]
        {
            assert!((chi_squared_tail(statistic, freedom) / tail - 1.0).abs() < 1e-3, "{statistic} {freedom}");
        }
    }

    #[test]
    fn only_plainly_wrong_sizes_are_a_mismatch() {
        assert!(!is_mismatched(&[5240, 4760], &[0.5, 0.5]) && is_mismatched(&[5250, 4750], &[0.5, 0.5]));
        assert!(!is_mismatched(&[9, 1], &[0.999, 0.001]) && is_mismatched(&[9, 1], &[1.0, 0.0]));
        assert!(!is_mismatched(&[9000, 1000], &[0.9, 0.1]) && !is_mismatched(&[9000], &[1.0]));
    }
}
