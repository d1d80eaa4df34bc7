//! One value for each item or user, in pages, so that changing a few writes little.

use super::{Codec, Element, Packing, Rows, Section, Source, damaged, sections};
use crate::error::Result;

/// Past its end, a column holds zeros.
pub struct Column<T: 'static> {
    rows: Rows<T>,
}

sections!([T: Element] Column<T>: rows);

impl<T: Element> Column<T> {
    pub fn new(name: &'static str) -> Self {
        Self { rows: Rows::new(name) }
    }

    pub fn packed<P: Packing<T>>(name: &'static str) -> Self {
        Self { rows: Rows::versioned(name, 1, Codec::packed_column::<P>()) }
    }

    /// Checks a column that has just been opened.
    pub fn validate(&mut self, most: usize) -> Result<()> {
        match self.rows.width() == 1 || self.rows.shape().is_blank() {
            true => self.rows.validate_dense(most),
            false => Err(damaged(self.rows.name(), "has the wrong width")),
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    #[inline]
    pub fn get(&self, source: &dyn Source, index: u32) -> Result<T> {
        Ok(self.rows.row(source, index)?.first().copied().unwrap_or_else(T::zeroed))
    }

    /// What `read` makes of the values at these places.
    #[inline]
    pub fn map<U>(&self, source: &dyn Source, indexes: &[u32], mut read: impl FnMut(u32, T) -> U) -> Result<Vec<U>> {
        self.prepare_for(source, indexes.len())?;
        let (page_rows, mut all) = (self.rows.shape().page_rows, Vec::with_capacity(indexes.len()));
        let (mut first, mut page) = (0, &[][..]);
        for &index in indexes {
            if index.wrapping_sub(first) as usize >= page.len() {
                (first, page) = (index - index % page_rows, self.rows.page_values(source, index / page_rows)?);
            }
            all.push(read(index, page.get((index - first) as usize).copied().unwrap_or_else(T::zeroed)));
        }
        Ok(all)
    }

    /// Loads all in one go if that is quicker than fetching this many values.
    pub fn prepare_for(&self, source: &dyn Source, values: usize) -> Result<()> {
        self.rows.prepare_for(source, values / 4)
    }

    /// Every value, a page at a time.
    pub fn pages(&self, source: &dyn Source) -> Result<Vec<&[T]>> {
        self.rows.load(source)?;
        (0..self.rows.shape().pages()).map(|number| self.rows.page_values(source, number)).collect()
    }

    pub fn set(&mut self, source: &dyn Source, index: u32, value: T) -> Result<()> {
        if self.rows.width() == 0 {
            self.rows.set_dense(1, &[], None);
        }
        self.rows.set_row(source, index, &[value])
    }

    pub fn set_all(&mut self, values: &[T]) {
        if values.is_empty() { self.rows.clear() } else { self.rows.set_dense(1, values, None) }
    }
}
