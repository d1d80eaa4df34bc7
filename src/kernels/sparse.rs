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
    const AHEAD: usize = 4;
    let (values, width) = (dense.values(), dense.ncols());
    let row = |weight: &Entry| &values[weight.at() * width..][..width];
    simd::vectorized!({
        for (at, weight) in weights.iter().enumerate() {
            if let Some(later) = weights.get(at + AHEAD) {
                simd::prefetch(row(later).as_ptr(), width);
            }
            sum.iter_mut().zip(row(weight)).for_each(|(sum, value)| *sum += weight.value * value);
        }
    });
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

/// Keeps the `count` largest entries, in no particular order, and gives the largest value that was cut off. Entries
/// that tie with it were kept for their indexes alone.
pub fn keep_largest(entries: &mut Vec<Entry>, count: usize) -> f32 {
    if entries.len() <= count {
        return f32::NEG_INFINITY;
    }
    let first_out = entries.select_nth_unstable_by(count, Entry::largest_first).1.value;
    entries.truncate(count);
    first_out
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
    touched: Vec<u32>,
}

impl Tally {
    pub fn new(size: usize) -> Self {
        Self { sums: vec![0.0; size], touched: Vec::new() }
    }

    /// Adds `factor` times a row. Indexes past the size are passed over.
    #[inline]
    pub fn add_row(&mut self, factor: f32, row: &[Entry]) {
        self.add_all(row.iter().map(|entry| Entry::new(entry.index, factor * entry.value)));
    }

    #[inline]
    pub fn add_all(&mut self, entries: impl ExactSizeIterator<Item = Entry>) {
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
        let taken =
            self.touched.drain(..).map(|index| Entry::new(index, std::mem::take(&mut self.sums[index as usize])));
        let mut sums: Vec<Entry> = taken.collect();
        // Zeros are rare, and a copy that need not test for them is much quicker.
        if sums.iter().fold(false, |any, entry| any | (entry.value == 0.0)) {
            sums.retain(|entry| entry.value != 0.0);
        }
        sums
    }
}
