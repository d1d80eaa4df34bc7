//! Sparse rows, and sums of them.

use bytemuck::{Pod, Zeroable};

use super::{Matrix, MatrixExt, Ragged, simd};
use crate::error::Result;
use crate::job::Job;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    pub index: u32,
    pub value: f32,
}

pub type Sparse = Ragged<Entry>;

impl Entry {
    #[inline]
    pub fn new(index: u32, value: f32) -> Self {
        Self { index, value }
    }

    #[inline]
    pub fn at(self) -> usize {
        self.index as usize
    }

    /// Larger values first, and of equal ones the lower index.
    #[inline]
    pub fn largest_first(a: &Self, b: &Self) -> std::cmp::Ordering {
        b.value.total_cmp(&a.value).then(a.index.cmp(&b.index))
    }
}

impl Sparse {
    pub fn transpose(&self, columns: usize) -> Self {
        Self::group(columns, || self.pairs().map(|(row, entry)| (entry.index, Entry::new(row, entry.value))))
    }

    /// This matrix times a dense one.
    pub fn times(&self, dense: &Matrix, job: &Job) -> Result<Matrix> {
        Matrix::build(self.len(), dense.ncols(), job, |row, sum| add_rows(sum, self.row(row), dense))
    }
}

/// Adds to `sum` the rows of `dense` that `weights` names.
pub fn add_rows(sum: &mut [f32], weights: &[Entry], dense: &Matrix) {
    add_rows_of(sum, weights, dense.values(), dense.ncols());
}

/// The same for rows of that width, end to end.
pub fn add_rows_of(sum: &mut [f32], weights: &[Entry], values: &[f32], width: usize) {
    /// Values that stay in the cache. Of more, each few rows are fetched while the few before them are added.
    const CACHED: usize = 1 << 17;
    let (is_far, columns) = (values.len() > CACHED, width.min(sum.len()));
    let runs = weights.chunks(if is_far { 8 } else { 256 });
    let (mut later, sum) = (runs.clone().skip(1), &mut sum[..columns]);
    simd::vectorized!({
        for run in runs {
            for weight in later.next().filter(|_| is_far).unwrap_or_default() {
                simd::prefetch(values[weight.at() * width..].as_ptr(), width);
            }
            let done = add_columns::<64>(sum, 0, run, values, width);
            let done = add_columns::<24>(sum, done, run, values, width);
            let done = add_columns::<8>(sum, done, run, values, width);
            let done = add_columns::<4>(sum, done, run, values, width);
            add_columns::<1>(sum, done, run, values, width);
        }
    });
}

/// Takes `N` columns at a time from the `first` on, whose sums stay in registers. Gives the first that is left.
#[inline(always)]
fn add_columns<const N: usize>(
    sum: &mut [f32],
    mut first: usize,
    weights: &[Entry],
    values: &[f32],
    width: usize,
) -> usize {
    while let Some(place) = sum[first..].first_chunk_mut::<N>() {
        let mut sums = *place;
        for weight in weights {
            let row = &values[weight.at() * width + first..][..N];
            for at in 0..N {
                sums[at] += weight.value * row[at];
            }
        }
        (*place, first) = (sums, first + N);
    }
    first
}

/// The dot product with a dense vector, which is zero past its end.
#[inline]
pub fn dot(sparse: &[Entry], dense: &[f32]) -> f32 {
    sparse.iter().map(|entry| dense.get(entry.at()).map_or(0.0, |value| value * entry.value)).sum()
}

/// The dot product of two rows that are in order of index.
pub fn dot_sorted(mut a: &[Entry], mut b: &[Entry]) -> f32 {
    let mut sum = 0.0;
    while let ([one, ..], [other, ..]) = (a, b) {
        sum += if one.index == other.index { one.value * other.value } else { 0.0 };
        (a, b) = (&a[usize::from(one.index <= other.index)..], &b[usize::from(other.index <= one.index)..]);
    }
    sum
}

/// Scales a row to length one. Zeros stay zeros.
pub fn normalize(row: &mut [Entry]) {
    let length = row.iter().map(|entry| entry.value * entry.value).sum::<f32>().sqrt();
    if length > 0.0 {
        row.iter_mut().for_each(|entry| entry.value /= length);
    }
}

/// Moves the `count` largest entries to the front, and gives the largest value that is left behind them.
fn select_largest(entries: &mut [Entry], count: usize) -> Option<f32> {
    (entries.len() > count).then(|| entries.select_nth_unstable_by(count, Entry::largest_first).1.value)
}

/// Keeps the `count` largest entries, in no particular order.
pub fn keep_largest(entries: &mut Vec<Entry>, count: usize) {
    select_largest(entries, count);
    entries.truncate(count);
}

/// Keeps at most `count` entries, each lowered by the largest that is cut off: soft thresholding. With a plain cut,
/// the least change in near ties would swap whole values in and out.
pub fn keep_excess(entries: &mut Vec<Entry>, count: usize) {
    let cut = select_largest(entries, count).map_or(0.0, |cut| cut.max(0.0));
    entries.truncate(count);
    entries.retain_mut(|entry| {
        entry.value -= cut;
        entry.value > 0.0
    });
}

/// Rows without their smallest entries, where all together have more than `budget`. An entry is as large as its
/// share of the largest in its row.
pub fn pruned(rows: Sparse, budget: usize) -> Sparse {
    /// Shares from which the least that is kept is found.
    const SAMPLE: usize = 100_000;
    let count = rows.values().len();
    if count <= budget {
        return rows;
    }
    let shares = |row: &'_ [Entry]| {
        let largest = row.iter().fold(f32::MIN_POSITIVE, |largest, entry| largest.max(entry.value.abs()));
        row.iter().map(|entry| entry.value.abs() / largest).collect::<Vec<f32>>()
    };
    let mut sample: Vec<f32> = rows.rows().flat_map(shares).step_by(count.div_ceil(SAMPLE)).collect();
    let dropped = (sample.len() * (count - budget) / count).min(sample.len() - 1);
    let least = *sample.select_nth_unstable_by(dropped, f32::total_cmp).1;
    let kept = |row: &'_ [Entry]| {
        row.iter().zip(shares(row)).filter(|(_, share)| *share >= least).map(|(entry, _)| *entry).collect::<Vec<_>>()
    };
    rows.rows().map(kept).collect()
}

/// Each distinct index with the number of times that it occurs, in order of index.
pub fn counts(indexes: &[u32]) -> Vec<Entry> {
    let mut sorted = indexes.to_vec();
    sorted.sort_unstable();
    sorted.chunk_by(|a, b| a == b).map(|run| Entry::new(run[0], run.len() as f32)).collect()
}

/// Sums by index, at a cost that follows the number of additions and not the size.
#[derive(Default)]
pub struct Tally {
    sums: Vec<f32>,
    /// Kept only until the tally `is_crowded`.
    touched: Vec<u32>,
    additions: usize,
}

impl Tally {
    pub fn new(size: usize) -> Self {
        Self { sums: vec![0.0; size], ..Self::default() }
    }

    /// Whether looking through all sums at the end is quicker than noting which are touched.
    fn is_crowded(&self) -> bool {
        2 * self.additions > self.sums.len()
    }

    /// Adds `factor` times a row. Indexes past the size are passed over.
    #[inline]
    pub fn add_row(&mut self, factor: f32, row: &[Entry]) {
        self.add_all(row.iter().map(|entry| Entry::new(entry.index, factor * entry.value)));
    }

    #[inline]
    pub fn add_all(&mut self, entries: impl ExactSizeIterator<Item = Entry>) {
        self.additions += entries.len();
        if self.is_crowded() {
            let sums = &mut self.sums[..];
            return entries.for_each(|entry| sums.get_mut(entry.at()).into_iter().for_each(|sum| *sum += entry.value));
        }
        // Whether an index is new cannot be predicted, so it is always written and only sometimes kept.
        let mut count = self.touched.len();
        self.touched.resize(count + entries.len(), 0);
        for entry in entries {
            if let Some(sum) = self.sums.get_mut(entry.at()) {
                self.touched[count] = entry.index;
                count += usize::from(*sum == 0.0);
                *sum += entry.value;
            }
        }
        self.touched.truncate(count);
    }

    /// Takes out the sums that are not zero, and leaves the tally empty.
    pub fn take(&mut self) -> Vec<Entry> {
        let is_crowded = self.is_crowded();
        self.additions = 0;
        if is_crowded {
            return self.take_in_order();
        }
        let taken =
            self.touched.drain(..).map(|index| Entry::new(index, std::mem::take(&mut self.sums[index as usize])));
        let mut sums: Vec<Entry> = taken.collect();
        // Zeros are rare, and a copy that need not test for them is much quicker.
        if sums.iter().fold(false, |any, entry| any | (entry.value == 0.0)) {
            sums.retain(|entry| entry.value != 0.0);
        }
        sums
    }

    fn take_in_order(&mut self) -> Vec<Entry> {
        let count: u32 = simd::vectorized!(self.sums.iter().map(|&sum| u32::from(sum != 0.0)).sum());
        let (mut sums, mut kept) = (bytemuck::zeroed_vec(count as usize + 1), 0);
        for (index, &sum) in (0..).zip(&self.sums) {
            sums[kept] = Entry::new(index, sum);
            kept += usize::from(sum != 0.0);
        }
        sums.truncate(kept);
        self.sums.fill(0.0);
        self.touched.clear();
        sums
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    fn random_entries(count: usize, size: u32, seed: u64) -> Vec<Entry> {
        let mut random = crate::kernels::random(seed, 0);
        (0..count).map(|_| Entry::new(random.random_range(0..size), random.random_range(-2..3) as f32)).collect()
    }

    #[test]
    fn sums_of_rows_agree_with_plain_code_at_every_width() {
        for (rows, width) in (1..110).map(|width| (9, width)).chain([(2000, 70)]) {
            let dense = Matrix::from_shape_fn((rows, width), |(row, column)| (row * 7 + column * 3) as f32 % 11.0);
            let (weights, mut sum) = (random_entries(300, rows as u32, 1), vec![1.0; width]);
            add_rows(&mut sum, &weights, &dense);
            let plain = |column| weights.iter().map(|weight| weight.value * dense[(weight.at(), column)]).sum::<f32>();
            assert_eq!(sum, Vec::from_iter((0..width).map(|column| 1.0 + plain(column))));
        }
    }

    #[test]
    fn the_excess_is_what_stands_above_the_cut() {
        let excess = |values: &[f32], count| {
            let mut entries = Vec::from_iter((0..).zip(values).map(|(index, &value)| Entry::new(index, value)));
            keep_excess(&mut entries, count);
            entries.sort_by_key(|entry| entry.index);
            Vec::from_iter(entries.iter().map(|entry| (entry.index, entry.value)))
        };
        assert_eq!(excess(&[1.0, 5.0, 2.0, 4.0], 2), [(1, 3.0), (3, 2.0)]);
        assert_eq!(excess(&[1.0, 5.0, -2.0], 3), [(0, 1.0), (1, 5.0)]);
        assert_eq!(excess(&[1.0, 5.0, -2.0], 2), [(0, 1.0), (1, 5.0)]);
        assert_eq!(excess(&[3.0, 5.0, 3.0, 3.0], 2), [(1, 2.0)]);
    }

    #[test]
    fn a_tally_agrees_with_plain_sums_however_crowded_and_ends_empty() {
        let mut tally = Tally::new(100);
        for count in [0, 10, 400, 49, 60, 3] {
            let (entries, mut plain) = (random_entries(count, 110, count as u64), [0.0; 110]);
            entries.chunks(7).for_each(|row| tally.add_row(2.0, row));
            entries.iter().for_each(|entry| plain[entry.at()] += 2.0 * entry.value);
            let mut sums = tally.take();
            sums.sort_by_key(|sum| sum.index);
            let expected = (0..100).zip(plain).filter(|sum| sum.1 != 0.0).map(|(index, sum)| Entry::new(index, sum));
            assert_eq!(sums, Vec::from_iter(expected));
        }
    }
}
