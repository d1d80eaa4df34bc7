//! A section that is read and changed a row at a time.

mod editing;

use std::any::Any;
use std::collections::BTreeSet;
use std::ops::Range;

use super::shelves::Shelves;
use super::{Change, Codec, Element, Page, PageSink, Section, Shape, Source, damaged, make_room};
use crate::error::Result;
use crate::kernels::simd;

/// Just inside one default SQLite page, so that a lone row costs one read.
const PAGE_BYTES: usize = 3900;
/// Pages that one query reads when a whole section is loaded.
const BATCH: usize = 128;
/// Rows to a page in a section that starts empty and grows a row at a time.
const BLANK_PAGE_ROWS: usize = 16;
/// The widest row is an item's features for ratings: its vector and a few hundred more.
const WIDEST: usize = 2 * crate::limits::DIMENSIONS;

type RowCheck<T> = Box<dyn Fn(&[T]) -> bool + Send + Sync>;

pub struct Rows<T: 'static> {
    name: &'static str,
    version: u32,
    codec: Codec<T>,

    shape: Shape,
    shelves: Shelves<T>,
    index_bound: usize,
    is_sound: Option<RowCheck<T>>,
    replaced: bool,
    changed: BTreeSet<u32>,
}

impl<T: Element> Rows<T> {
    pub fn new(name: &'static str) -> Self {
        Self::versioned(name, 1, Codec::PLAIN)
    }

    /// A section that `codec` stores at `version`.
    pub fn versioned(name: &'static str, version: u32, codec: Codec<T>) -> Self {
        Self {
            name,
            version,
            codec,

            shape: Shape { rows: 0, page_rows: BLANK_PAGE_ROWS as u32, width: 0 },
            shelves: Shelves::new(0),
            index_bound: usize::MAX,
            is_sound: None,
            replaced: false,
            changed: BTreeSet::new(),
        }
    }

    /// Makes a stored row that fails the test count as damaged, where rows differ in length.
    pub fn expect(&mut self, is_sound: impl Fn(&[T]) -> bool + Send + Sync + 'static) {
        self.is_sound = Some(Box::new(is_sound));
    }

    /// Checks a section that has just been opened: no more than `rows` rows, all of one width.
    pub fn validate_dense(&mut self, rows: usize) -> Result<()> {
        self.require_shape(self.len() <= rows && self.width() <= WIDEST)
    }

    /// The same for rows of any length, whose values refer to no more than `indexes` things.
    pub fn validate_sparse(&mut self, rows: usize, indexes: usize) -> Result<()> {
        self.index_bound = indexes;
        self.require_shape(self.len() <= rows && self.width() == 0)
    }

    fn require_shape(&self, fits: bool) -> Result<()> {
        if fits { Ok(()) } else { Err(damaged(self.name, "has a shape that does not fit the model")) }
    }

    pub fn len(&self) -> usize {
        self.shape.rows as usize
    }

    pub fn is_empty(&self) -> bool {
        self.shape.rows == 0
    }

    pub fn width(&self) -> usize {
        self.shape.width as usize
    }

    /// A row; past the last one, an empty row.
    #[inline]
    pub fn row(&self, source: &dyn Source, index: u32) -> Result<&[T]> {
        if index >= self.shape.rows {
            return Ok(&[]);
        }
        let page = self.page(source, index / self.shape.page_rows)?;
        Ok(&page.values[self.span(page, index)])
    }

    /// Gives `each` the place of a row among `indexes`, and the row.
    #[inline]
    pub fn for_each(&self, source: &dyn Source, indexes: &[u32], mut each: impl FnMut(usize, &[T])) -> Result<()> {
        // Scattered rows miss the cache. Finding a few at a time lets those waits overlap.
        const AT_ONCE: usize = 16;
        for (indexes, first) in indexes.chunks(AT_ONCE).zip((0..).step_by(AT_ONCE)) {
            let mut rows = [&[][..]; AT_ONCE];
            for (row, &index) in rows.iter_mut().zip(indexes) {
                *row = self.row(source, index)?;
                simd::prefetch(row.as_ptr(), row.len().min(512 / size_of::<T>()));
            }
            rows[..indexes.len()].iter().zip(first..).for_each(|(row, at)| each(at, row));
        }
        Ok(())
    }

    /// The values of a whole page, row after row.
    pub fn page_values(&self, source: &dyn Source, number: u32) -> Result<&[T]> {
        if number < self.shape.pages() { Ok(&self.page(source, number)?.values) } else { Ok(&[]) }
    }

    /// Has the processor fetch a row, if its page is loaded.
    pub fn prefetch(&self, index: u32) {
        let page = (index < self.shape.rows).then(|| self.loaded(index / self.shape.page_rows)).flatten();
        let row = page.map_or(&[][..], |page| &page.values[self.span(page, index)]);
        simd::prefetch(row.as_ptr(), row.len());
    }

    pub fn has_loaded(&self, page: u32) -> bool {
        self.loaded(page).is_some()
    }

    /// What `make` works out from a page's values. It is kept for as long as the page stays as it is.
    pub fn derived<D: Any + Send + Sync>(
        &self,
        source: &dyn Source,
        number: u32,
        make: impl FnOnce(&[T]) -> D,
    ) -> Result<&D> {
        let values = &self.page(source, number)?.values;
        let derived = self.shelves.get(number).map(|held| match held.derived.get() {
            Some(derived) => derived,
            None => {
                // Made outside the lock, which a fork could otherwise find held.
                let made = Box::new(make(values));
                held.derived.get_or_init(|| made)
            }
        });
        derived.and_then(|derived| derived.downcast_ref()).ok_or_else(|| damaged(self.name, "lacks a page"))
    }

    /// Loads all pages in one go if that is quicker than fetching `rows` of them one by one.
    pub fn prepare_for(&self, source: &dyn Source, rows: usize) -> Result<()> {
        if rows > self.shape.pages() as usize / 4 { self.load(source) } else { Ok(()) }
    }

    /// Every row, after loading all in one go.
    pub fn all(&self, source: &dyn Source) -> Result<Vec<&[T]>> {
        self.load(source)?;
        (0..self.shape.rows).map(|index| self.row(source, index)).collect()
    }

    fn reset(&mut self, shape: Shape) {
        *self = Self {
            shape: Shape { page_rows: shape.page_rows.max(1), ..shape },
            shelves: Shelves::new(shape.pages()),
            ..Self::versioned(self.name, self.version, self.codec)
        };
    }

    #[inline]
    fn span(&self, page: &Page<T>, index: u32) -> Range<usize> {
        let within = (index % self.shape.page_rows) as usize;
        match self.width() {
            0 => within.checked_sub(1).map_or(0, |before| page.ends[before] as usize)..page.ends[within] as usize,
            width => within * width..(within + 1) * width,
        }
    }

    #[inline]
    fn loaded(&self, number: u32) -> Option<&Page<T>> {
        self.shelves.get(number).map(|held| &held.page)
    }

    #[inline]
    fn page(&self, source: &dyn Source, number: u32) -> Result<&Page<T>> {
        self.loaded(number).map(Ok).unwrap_or_else(|| {
            self.fetch(source, number..number + 1)?;
            self.loaded(number).ok_or_else(|| damaged(self.name, "lacks a page"))
        })
    }

    fn fetch(&self, source: &dyn Source, pages: Range<u32>) -> Result<()> {
        source.read(self.name, pages, &mut |number, bytes| {
            let page = self.decode(number, bytes);
            self.shelves
                .put(number, page.ok_or_else(|| damaged(self.name, &format!("is malformed on page {number}")))?);
            Ok(())
        })
    }

    fn decode(&self, number: u32, bytes: &[u8]) -> Option<Page<T>> {
        let rows = (self.shape.rows - number * self.shape.page_rows).min(self.shape.page_rows) as usize;
        let decode = self.codec.decode;
        let Page { ends, values } =
            decode(bytes, rows, self.width()).filter(|page| page.has_shape(rows, self.width()))?;
        let mut rows = [0].iter().chain(&ends).zip(&ends).map(|(&start, &end)| &values[start as usize..end as usize]);
        if self.is_sound.as_ref().is_some_and(|is_sound| !rows.all(is_sound)) {
            return None;
        }
        let in_range = |value: &T| value.index().is_none_or(|index| (index as usize) < self.index_bound);
        values
            .iter()
            .fold(true, |sound, value| sound & value.is_sound() & in_range(value))
            .then_some(Page { ends, values })
    }
}

impl<T: Element> Section for Rows<T> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn version(&self) -> u32 {
        self.version
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    fn open(&mut self, shape: Shape) {
        self.reset(shape);
    }

    fn clear(&mut self) {
        self.replace(0, BLANK_PAGE_ROWS, 0);
    }

    fn load(&self, source: &dyn Source) -> Result<()> {
        let absent = (0..self.shape.pages()).filter(|&number| self.loaded(number).is_none()).count();
        if absent == 0 {
            return Ok(());
        }
        let page_bytes = self.len().min(self.shape.page_rows as usize) * self.width() * size_of::<T>();
        make_room(self.name, absent.saturating_mul(if page_bytes == 0 { PAGE_BYTES } else { page_bytes + 128 }))?;
        let mut first = 0;
        while first < self.shape.pages() {
            let missing = (first..self.shape.pages()).take(BATCH).take_while(|&number| self.loaded(number).is_none());
            let end = first + missing.count() as u32;
            if end > first {
                self.fetch(source, first..end)?;
            }
            first = end.max(first + 1);
        }
        Ok(())
    }

    fn change(&self) -> Change {
        if self.replaced { Change::Whole } else { Change::Pages(self.changed.iter().copied().collect()) }
    }

    fn settle(&mut self) {
        (self.replaced, self.changed) = (false, BTreeSet::new());
    }

    fn mark_dirty(&mut self, change: &Change) {
        match change {
            _ if change.is_none() => {}
            Change::Pages(numbers) => {
                self.changed.extend(numbers.iter().filter(|&&number| number < self.shape.pages()))
            }
            _ => self.replaced = true,
        }
    }

    fn inherit(&mut self, earlier: &dyn Section, changed: &[u32]) {
        let layout = |rows: &Self| (rows.shape.page_rows, rows.shape.width);
        if let Some(earlier) = (earlier as &dyn Any).downcast_ref::<Self>().filter(|old| layout(old) == layout(self)) {
            self.shelves = earlier.shelves.passed_on(self.shape.pages(), changed);
        }
    }

    fn changed_pages(&self, each: PageSink) -> Result<()> {
        let numbers: Vec<u32> =
            if self.replaced { (0..self.shape.pages()).collect() } else { self.changed.iter().copied().collect() };
        numbers.into_iter().try_for_each(|number| {
            let page = self.loaded(number).ok_or_else(|| damaged(self.name, "lacks a page"))?;
            each(number, &(self.codec.encode)(page, self.width()))
        })
    }
}
