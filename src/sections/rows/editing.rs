//! Replacing a section of rows, and changing single ones.

use std::ops::Range;

use super::{PAGE_BYTES, Rows};
use crate::error::Result;
use crate::kernels::{Matrix, MatrixExt, Ragged};
use crate::sections::{Codec, Element, Page, RoundedVector, Shape, Source, damaged};

impl<T: Element> Rows<T> {
    /// Replaces the section with rows of one width. `page_rows` defaults to what suits reading single rows.
    pub fn set_dense(&mut self, width: usize, values: &[T], page_rows: Option<usize>) {
        let page_rows = page_rows.unwrap_or(PAGE_BYTES / (width * size_of::<T>()).max(1)).max(1);
        self.replace(values.len().checked_div(width).unwrap_or(0), page_rows, width);
        for (values, number) in values.chunks((page_rows * width).max(1)).zip(0..) {
            self.shelves.put(number, Page { ends: Vec::new(), values: values.to_vec() });
        }
    }

    pub fn set_ragged(&mut self, rows: &Ragged<T>) {
        self.set_ragged_in_pages_of(rows, PAGE_BYTES);
    }

    pub fn set_ragged_in_pages_of(&mut self, rows: &Ragged<T>, page_bytes: usize) {
        self.set_part_of(rows, 0..rows.len(), page_bytes);
    }

    pub fn set_part_of(&mut self, rows: &Ragged<T>, part: Range<usize>, page_bytes: usize) {
        // The ceiling leaves room for rows that are short now to grow.
        let usual_row = size_of_val(rows.span(part.clone())) / part.len().max(1) + size_of::<u32>();
        let page_rows = (page_bytes / usual_row).clamp(1, page_bytes / 16);
        self.replace(part.len(), page_rows, 0);
        for (first, number) in part.clone().step_by(page_rows).zip(0..) {
            let own = first..part.end.min(first + page_rows);
            let ends = own.clone().map(|row| rows.span(first..row + 1).len() as u32).collect();
            self.shelves.put(number, Page { ends, values: rows.span(own).to_vec() });
        }
    }

    /// Changes a row, adding blank ones up to it. Where rows have one width, an empty `row` stands for zeros.
    pub fn set_row(&mut self, source: &dyn Source, index: u32, row: &[T]) -> Result<()> {
        let blank = vec![T::zeroed(); self.width()];
        let row = if row.is_empty() { &blank } else { row };
        if self.width() > 0 && row.len() != self.width() {
            return Err(damaged(self.name, "has the wrong width"));
        }
        while self.shape.rows <= index {
            self.push_blank(source, &blank)?;
        }
        let (number, within) = (index / self.shape.page_rows, (index % self.shape.page_rows) as usize);
        let page = self.page(source, number)?;
        let span = self.span(page, index);
        if bytemuck::cast_slice::<T, u8>(&page.values[span.clone()]) != bytemuck::cast_slice::<T, u8>(row) {
            let page = self.loaded_page_mut(number)?;
            page.ends.iter_mut().skip(within).for_each(|end| *end = *end - span.len() as u32 + row.len() as u32);
            page.values.splice(span, row.iter().copied());
        }
        Ok(())
    }

    /// Marks a row's page to be written again as it is, since its caption has changed.
    pub fn touch(&mut self, source: &dyn Source, index: u32) -> Result<()> {
        if index < self.shape.rows {
            self.row(source, index)?;
            self.changed.insert(index / self.shape.page_rows);
        }
        Ok(())
    }

    fn push_blank(&mut self, source: &dyn Source, blank: &[T]) -> Result<()> {
        let number = self.shape.rows / self.shape.page_rows;
        if number == self.shape.pages() {
            self.shelves.reach(number);
            self.shelves.put(number, Page { ends: Vec::new(), values: Vec::new() });
        }
        self.page(source, number)?;
        let page = self.loaded_page_mut(number)?;
        page.values.extend(blank);
        page.ends.extend(blank.is_empty().then_some(page.values.len() as u32));
        self.shape.rows += 1;
        Ok(())
    }

    fn loaded_page_mut(&mut self, number: u32) -> Result<&mut Page<T>> {
        self.changed.insert(number);
        self.shelves.get_mut(number).ok_or_else(|| damaged(self.name, "lacks a page"))
    }

    pub(super) fn replace(&mut self, rows: usize, page_rows: usize, width: usize) {
        self.reset(Shape { rows: rows as u32, page_rows: page_rows as u32, width: width as u32 });
        self.replaced = true;
    }
}

impl Rows<f32> {
    /// Rows of any length, stored at a byte for each value.
    pub fn rounded(name: &'static str) -> Self {
        Self::versioned(name, 1, Codec::packed::<RoundedVector>())
    }

    pub fn set_matrix(&mut self, matrix: &Matrix, page_rows: Option<usize>) {
        self.set_dense(matrix.ncols(), matrix.values(), page_rows);
    }
}
