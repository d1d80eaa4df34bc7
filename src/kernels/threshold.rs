//! Finds the few values that reach a threshold, among many that do not.

use super::{Entry, simd};

#[inline(always)]
fn count(values: &[f32], least: f32) -> u32 {
    values.iter().map(|&value| u32::from(value >= least)).sum()
}

/// How many values reach `least`.
pub fn count_from(values: &[f32], least: f32) -> usize {
    simd::vectorized!(count(values, least) as usize)
}

/// Replaces `rows` with the places of the finite values that reach `least`.
pub fn rows_from(values: &[f32], least: f32, rows: &mut Vec<u32>) {
    const RUN: usize = 64;
    let (least, (runs, rest)) = (least.max(f32::MIN), values.as_chunks::<RUN>());
    rows.clear();
    simd::vectorized!({
        for (run, first) in runs.iter().zip((0..).step_by(RUN)) {
            if count(run, least) > 0 {
                let mut marks = (0..RUN).fold(0_u64, |marks, at| marks | u64::from(run[at] >= least) << at);
                while marks != 0 {
                    rows.push(first + marks.trailing_zeros());
                    marks &= marks - 1;
                }
            }
        }
    });
    let rest = rest.iter().zip((runs.len() * RUN) as u32..);
    rows.extend(rest.filter(|(value, _)| **value >= least).map(|(_, row)| row));
}

/// The places of about the `count` highest values; none if there are too many to be of use.
pub fn highest(values: &[f32], count: usize) -> Vec<u32> {
    const BLOCK: usize = 1024;
    if count * 64 > values.len() {
        return Vec::new();
    }
    let (mut best, mut least, mut rows) = (Vec::new(), f32::MIN, Vec::new());
    for (values, first) in values.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
        rows_from(values, least, &mut rows);
        best.extend(rows.iter().map(|&row| Entry::new(first + row, values[row as usize])));
        if best.len() > count {
            least = best.select_nth_unstable_by(count, Entry::largest_first).1.value.next_up();
            best.truncate(count);
        }
    }
    best.into_iter().map(|entry| entry.index).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn agrees_with_plain_code() {
        let (mut random, mut rows) = (crate::kernels::random(1, 0), Vec::new());
        for length in [0, 1, 63, 64, 65, 1000] {
            let values: Vec<f32> = (0..length).map(|_| random.random_range(0.0..1.0)).collect();
            for least in [0.0, 0.5, 0.99, 2.0] {
                let plain: Vec<u32> = (0..length).filter(|&row| values[row as usize] >= least).collect();
                rows_from(&values, least, &mut rows);
                assert_eq!((&rows, count_from(&values, least)), (&plain, plain.len()));
            }
        }
    }
}
