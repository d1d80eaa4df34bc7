//! Weights that every training thread reads and writes without locks (Hogwild; Niu et al. 2011).

use std::cell::UnsafeCell;
use std::ptr::NonNull;

use rand::RngExt;
pub use sqlite_recsys_simd::{LINE, Row};

use super::{Matrix, MatrixExt, Random};

#[repr(C, align(64))]
struct Line(UnsafeCell<[f32; LINE]>);

/// A matrix whose rows start on cache lines and are padded with zeros to whole ones.
pub struct Weights {
    lines: Vec<Line>,
    width: usize,
    stride: usize,
}

// SAFETY: the rows are plain floats, reached only through raw pointers and never through references, and no
// address or branch of memory management depends on them. Two threads that write one row at once lose part of
// an update, which SGD tolerates. This is a deliberate race: Rust's memory model has no relaxed SIMD access
// that could express it. With one thread there is no race.
unsafe impl Sync for Weights {}

impl Weights {
    pub fn zeros(rows: usize, width: usize) -> Self {
        let stride = width.div_ceil(LINE).max(1);
        let mut lines = Vec::with_capacity(rows * stride);
        advise_huge_pages(&mut lines);
        lines.resize_with(rows * stride, || Line(UnsafeCell::new([0.0; LINE])));
        Self { lines, width, stride }
    }

    /// Values drawn evenly from `-reach` to `reach`.
    pub fn random(rows: usize, width: usize, reach: f32, random: &mut Random) -> Self {
        let (weights, mut values) = (Self::zeros(rows, width), vec![0.0; width]);
        for row in 0..rows as u32 {
            values.fill_with(|| random.random_range(-reach..reach));
            weights.row(row).write(&values);
        }
        weights
    }

    pub fn from_matrix(matrix: &Matrix) -> Self {
        let weights = Self::zeros(matrix.nrows(), matrix.ncols());
        matrix.row_slices().zip(0..).for_each(|(values, index)| weights.row(index).write(values));
        weights
    }

    pub fn to_matrix(&self) -> Matrix {
        let mut matrix = Matrix::zeros((self.len(), self.width));
        (0..self.len()).for_each(|index| self.row(index as u32).read(matrix.row_slice_mut(index)));
        matrix
    }

    pub fn len(&self) -> usize {
        self.lines.len() / self.stride
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn row(&self, index: u32) -> Row<'_> {
        let lines = &self.lines[index as usize * self.stride..][..self.stride];
        // SAFETY: these are whole, aligned lines that hold `width` floats, inside `UnsafeCell`s that stay borrowed.
        unsafe { Row::new(NonNull::from(lines).cast(), self.width) }
    }
}

/// Random rows of a large matrix miss the TLB at every step on 4 KB pages.
fn advise_huge_pages(lines: &mut Vec<Line>) {
    #[cfg(target_os = "linux")]
    {
        const HUGE: usize = 2 << 20;
        let start = lines.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE);
        let length = (lines.capacity() * size_of::<Line>()).saturating_sub(skipped) / HUGE * HUGE;
        if length > 0 {
            // SAFETY: the range lies inside the vector's allocation, and the advice changes no contents.
            unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = lines;
}
