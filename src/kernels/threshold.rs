//! Finds the few values that reach a threshold, among many that do not.

use super::simd;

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

/// The places of about the `count` highest values, in order; none if that is too many to be of use. Those that tie
/// with the last may be left out.
pub fn highest(values: &[f32], count: usize) -> Vec<u32> {
    const LANES: usize = 16;
    if count == 0 || count * 8 + LANES > values.len() {
        return Vec::new();
    }
    // The values are dealt into a few times `count` heaps. At least `count` reach the tops of the highest heaps.
    let (lines, mut tops) = (values.as_chunks::<LANES>().0, Vec::new());
    simd::vectorized!({
        for lines in lines.chunks((values.len() / (4 * count)).min(lines.len())) {
            let mut own = [f32::MIN; LANES];
            for line in lines {
                (0..LANES).for_each(|at| own[at] = if line[at] > own[at] { line[at] } else { own[at] });
            }
            tops.extend(own);
        }
    });
    let (place, mut rows) = (count.min(tops.len() - 1), Vec::new());
    rows_from(values, tops.select_nth_unstable_by(place, |a, b| b.total_cmp(a)).1.next_up(), &mut rows);
    if rows.len() > count {
        rows.select_nth_unstable_by(count, |&a, &b| values[b as usize].total_cmp(&values[a as usize]));
        rows.truncate(count);
        rows.sort_unstable();
    }
    rows
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_highest_are_found_in_order_unless_they_tie() {
        let mut random = crate::kernels::random(1, 0);
        for (length, count) in [(24, 1), (100, 10), (5000, 3), (5001, 256)] {
            let values: Vec<f32> = (0..length).map(|_| random.random_range(0.0..1.0)).collect();
            let mut plain = Vec::from_iter(0..length as u32);
            plain.sort_by(|&a, &b| values[b as usize].total_cmp(&values[a as usize]));
            plain[..count].sort_unstable();
            assert_eq!(highest(&values, count), plain[..count]);
            assert_eq!(highest(&vec![1.0; length], count), [0; 0]);
        }
    }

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
