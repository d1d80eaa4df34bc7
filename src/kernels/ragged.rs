//! Rows of differing length in one allocation.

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
        let mut starts = vec![0; rows + 2];
        pairs().for_each(|(row, _)| starts[row as usize + 2] += 1);
        (2..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let mut values = pairs().next().map_or(Vec::new(), |(_, any)| vec![any; starts[rows + 1]]);
        pairs().for_each(|(row, value)| {
            let next = &mut starts[row as usize + 1];
            values[*next] = value;
            *next += 1;
        });
        starts.pop();
        Self { starts, values }
    }

    /// As `group`, where `row_of` has each value's row. Values that come row by row are not copied.
    pub fn by_row(rows: usize, row_of: Vec<u32>, values: Vec<T>) -> Self {
        if !row_of.is_sorted() {
            return Self::group(rows, || row_of.iter().copied().zip(values.iter().copied()));
        }
        let mut starts = vec![0; rows + 1];
        row_of.into_iter().for_each(|row| starts[row as usize + 1] += 1);
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        Self { starts, values }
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

impl<T: Copy + Send + Sync, Row: IntoIterator<Item = T>> FromIterator<Row> for Ragged<T> {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        let mut all = Self::default();
        rows.into_iter().for_each(|row| all.push(row));
        all
    }
}
