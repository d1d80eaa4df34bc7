//! How one list is scored.

/// The length of every list that is scored.
pub const TOP: usize = 10;

/// `relevant` must be sorted.
pub fn ndcg(list: &[u32], relevant: &[u32]) -> f64 {
    let gain = |place: usize| (place as f64 + 2.0).log2().recip();
    let found =
        list.iter().enumerate().filter(|(_, item)| relevant.binary_search(item).is_ok()).map(|(place, _)| gain(place));
    found.fold(0.0, |sum, gain| sum + gain) / (0..relevant.len().min(TOP)).map(gain).sum::<f64>()
}

/// The share of the pairs of a right and a wrong answer that a whole list has in the right order.
pub fn auc(list: &[u32], relevant: &[u32]) -> f64 {
    let places = list.iter().enumerate().filter(|(_, item)| relevant.binary_search(item).is_ok());
    let wrong_above: usize = places.enumerate().map(|(right_above, (place, _))| place - right_above).sum();
    1.0 - wrong_above as f64 / (relevant.len() * (list.len() - relevant.len())) as f64
}

/// The prices of the right answers in a list. `relevant` must be sorted.
pub fn revenue(list: &[u32], relevant: &[u32], prices: &[f64]) -> f64 {
    let found = list.iter().filter(|item| relevant.binary_search(item).is_ok());
    found.filter_map(|&item| prices.get(item as usize)).fold(0.0, |sum, price| sum + price)
}

/// Both sets must be sorted.
pub fn jaccard(a: &[u32], b: &[u32]) -> f64 {
    let shared = a.iter().filter(|label| b.binary_search(label).is_ok()).count();
    shared as f64 / (a.len() + b.len() - shared) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measures_of_small_lists_worked_out_in_full() {
        assert_eq!(ndcg(&[4, 2, 9], &[2, 4]), 1.0);
        assert_eq!(ndcg(&[7, 8, 2], &[2]), 0.5);
        assert_eq!(ndcg(&[], &[2]), 0.0);
        assert_eq!(ndcg(&(0..10).collect::<Vec<_>>(), &(0..50).collect::<Vec<_>>()), 1.0);
        assert_eq!([auc(&[1, 2, 3], &[1]), auc(&[1, 2, 3, 4], &[1, 4]), auc(&[1, 2], &[2])], [1.0, 0.5, 0.0]);
        assert_eq!(revenue(&[2, 0, 1], &[1, 2, 3], &[1.0, 10.0, 100.0, 1000.0]), 110.0);
        assert_eq!((jaccard(&[1, 2, 3], &[2, 3, 4]), jaccard(&[1], &[])), (0.5, 0.0));
    }
}
