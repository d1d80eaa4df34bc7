//! Rows of differing length in one allocation.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::error::Result;
use crate::job::Job;

#[derive(Clone, Debug, PartialEq)]
pub struct Ragged<T> {
    /// Where each row starts, and where the last ends.
    starts: Vec<usize>,
    values: Vec<T>,
}

impl<T> Default for Ragged<T> {
    fn default() -> Self {
        Self { starts: vec![0], values: Vec::new() }
    }
}

impl<T: Copy + Send + Sync> Ragged<T> {
    /// Makes the rows on all cores. `fill` gets a reused `scratch` value, a row's number and an empty row.
    pub fn build<S: Send>(
        rows: usize,
        job: &Job,
        scratch: impl Fn() -> S + Sync,
        fill: impl Fn(&mut S, usize, &mut Vec<T>) + Sync,
    ) -> Result<Self> {
        const BLOCK: usize = 32;
        // Working in waves keeps the blocks that wait to be joined few.
        const WAVE: usize = 256 * BLOCK;
        let idle = Mutex::new(Vec::new());
        let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        let block = |first: usize| {
            let reused = idle().pop();
            let (mut state, mut row, mut block) = (reused.unwrap_or_else(&scratch), Vec::new(), Self::default());
            for index in first..rows.min(first + BLOCK) {
                job.check()?;
                fill(&mut state, index, &mut row);
                block.push(row.drain(..));
            }
            idle().push(state);
            Ok(block)
        };
        let mut all = Self::default();
        for wave in (0..rows).step_by(WAVE) {
            job.advance(wave as f32 / rows as f32)?;
            let firsts = (wave..rows.min(wave + WAVE)).into_par_iter().step_by(BLOCK).with_max_len(1);
            firsts.map(block).collect::<Result<Vec<_>>>()?.iter().for_each(|block| all.append(block));
        }
        Ok(all)
    }

    /// Puts each value in the row that comes with it, keeping their order.
    pub fn group<I: Iterator<Item = (u32, T)>>(rows: usize, pairs: impl Fn() -> I) -> Self {
        let mut places = Places::new(rows, pairs().map(|(row, _)| row));
        let mut values = pairs().next().map_or(Vec::new(), |(_, any)| vec![any; places.total()]);
        pairs().for_each(|(row, value)| values[places.next(row)] = value);
        Self { starts: places.into_starts(), values }
    }

    /// As `group`, where `row_of` has each value's row. The values are moved about, and not copied.
    pub fn by_row(rows: usize, mut row_of: Vec<u32>, mut values: Vec<T>) -> Self {
        let mut places = Places::new(rows, row_of.iter().copied());
        row_of.iter_mut().for_each(|row| *row = places.next(*row) as u32);
        let mut place_of = row_of;
        for at in 0..values.len() {
            while place_of[at] as usize != at {
                let place = place_of[at] as usize;
                values.swap(at, place);
                place_of.swap(at, place);
            }
        }
        Self { starts: places.into_starts(), values }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.values.extend(row);
        self.starts.push(self.values.len());
    }

    pub fn append(&mut self, other: &Self) {
        let offset = self.values.len();
        self.starts.extend(other.starts[1..].iter().map(|end| end + offset));
        self.values.extend_from_slice(&other.values);
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// A row; past the last one, an empty row.
    #[inline]
    pub fn row(&self, index: usize) -> &[T] {
        self.starts.get(index..index + 2).map_or(&[], |ends| &self.values[ends[0]..ends[1]])
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[T]> + DoubleEndedIterator + Clone {
        self.starts.windows(2).map(|ends| &self.values[ends[0]..ends[1]])
    }

    /// The values of some rows, end to end.
    pub fn span(&self, rows: Range<usize>) -> &[T] {
        &self.values[self.starts[rows.start]..self.starts[rows.end]]
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        let mut rest = self.values.as_mut_slice();
        self.starts.windows(2).filter_map(move |ends| rest.split_off_mut(..ends[1] - ends[0]))
    }

    /// Every value with the number of its row.
    pub fn pairs(&self) -> impl Iterator<Item = (u32, T)> {
        self.rows().zip(0..).flat_map(|(row, index)| row.iter().map(move |&value| (index, value)))
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn lengths(&self) -> Vec<usize> {
        self.rows().map(<[T]>::len).collect()
    }

    /// Changes or drops each value, in place.
    pub fn filter_map(&mut self, mut change: impl FnMut(T) -> Option<T>) {
        let (mut read, mut kept) = (0, 0);
        for end in &mut self.starts[1..] {
            for at in read..*end {
                if let Some(value) = change(self.values[at]) {
                    self.values[kept] = value;
                    kept += 1;
                }
            }
            (read, *end) = (*end, kept);
        }
        self.values.truncate(kept);
        self.values.shrink_to_fit();
    }
}

/// The cursors of a counting sort. That of each row stands one further on, so they end as the rows' starts.
struct Places(Vec<usize>);

impl Places {
    fn new(rows: usize, row_of: impl Iterator<Item = u32>) -> Self {
        let mut cursors = vec![0; rows + 2];
        row_of.for_each(|row| cursors[row as usize + 2] += 1);
        (2..cursors.len()).for_each(|row| cursors[row] += cursors[row - 1]);
        Self(cursors)
    }

    fn total(&self) -> usize {
        self.0[self.0.len() - 1]
    }

    #[inline]
    fn next(&mut self, row: u32) -> usize {
        self.0[row as usize + 1] += 1;
        self.0[row as usize + 1] - 1
    }

    fn into_starts(mut self) -> Vec<usize> {
        self.0.pop();
        self.0
    }
}

impl<T: Copy + Send + Sync, Row: IntoIterator<Item = T>> FromIterator<Row> for Ragged<T> {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        let mut all = Self::default();
        rows.into_iter().for_each(|row| all.push(row));
        all
    }
}
