//! A section that holds one value, in the postcard encoding, cut into pages of a megabyte.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Change, PageSink, Section, Shape, Source, damaged, make_room};
use crate::error::Result;

const PAGE_BYTES: usize = 1 << 20;

/// The bytes, what they decode to, and what is built from that.
const COPIES: usize = 4;

type ValueCheck<T> = Box<dyn Fn(&T) -> bool + Send + Sync>;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Stored,
    Replaced,
    Cleared,
}

pub struct Blob<T: 'static> {
    name: &'static str,
    version: u32,
    stored_pages: u32,
    value: Arc<OnceLock<T>>,
    is_sound: Option<ValueCheck<T>>,
    state: State,
}

impl<T: Default + Serialize + DeserializeOwned> Blob<T> {
    pub fn new(name: &'static str) -> Self {
        Self::versioned(name, 1)
    }

    pub fn versioned(name: &'static str, version: u32) -> Self {
        Self { name, version, stored_pages: 0, value: Arc::default(), is_sound: None, state: State::Stored }
    }

    /// Makes a stored value that fails the test count as damaged.
    pub fn expect(&mut self, is_sound: impl Fn(&T) -> bool + Send + Sync + 'static) {
        self.is_sound = Some(Box::new(is_sound));
    }

    /// The value; the default one if the model lacks this section.
    #[inline]
    pub fn get(&self, source: &dyn Source) -> Result<&T> {
        self.value.get().map(Ok).unwrap_or_else(|| {
            let value = self.fetch(source)?;
            if self.is_sound.as_ref().is_some_and(|is_sound| !is_sound(&value)) {
                return Err(damaged(self.name, "does not fit the rest of the model"));
            }
            Ok(self.value.get_or_init(|| value))
        })
    }

    /// The value, if it has been loaded.
    pub fn loaded(&self) -> Option<&T> {
        self.value.get()
    }

    pub fn get_mut(&mut self, source: &dyn Source) -> Result<&mut T> {
        self.get(source)?;
        self.state = State::Replaced;
        Arc::get_mut(&mut self.value).and_then(OnceLock::get_mut).ok_or_else(|| damaged(self.name, "lacks a page"))
    }

    /// Changes a part of the value that is not stored, if the value is loaded.
    pub fn change_unstored(&mut self, change: impl FnOnce(&mut T)) {
        Arc::get_mut(&mut self.value).and_then(OnceLock::get_mut).map(change);
    }

    /// Replaces a loaded value, which may be shared with an earlier version, with the copy that `own` makes of it.
    pub fn unshare(&mut self, own: impl FnOnce(&T) -> T) {
        self.value = Arc::new(self.value.get().map_or_else(OnceLock::new, |shared| own(shared).into()));
    }

    /// Sets the value, unless it is that already.
    pub fn keep(&mut self, source: &dyn Source, value: T) -> Result<()>
    where
        T: PartialEq,
    {
        if *self.get(source)? != value {
            self.set(value);
        }
        Ok(())
    }

    pub fn set(&mut self, value: T) {
        (self.value, self.state) = (Arc::new(value.into()), State::Replaced);
    }

    fn fetch(&self, source: &dyn Source) -> Result<T> {
        if self.stored_pages == 0 {
            return Ok(T::default());
        }
        let mut all = Vec::new();
        source.read(self.name, 0..self.stored_pages, &mut |number, bytes| {
            if number + 1 < self.stored_pages && bytes.len() != PAGE_BYTES {
                return Err(damaged(self.name, &format!("is malformed on page {number}")));
            }
            if number == 0 {
                make_room(self.name, bytes.len().saturating_mul(COPIES * self.stored_pages as usize))?;
            }
            all.extend_from_slice(bytes);
            Ok(())
        })?;
        postcard::from_bytes(&all).map_err(|_| damaged(self.name, "is malformed"))
    }

    fn replacement(&self) -> Option<&T> {
        self.value.get().filter(|_| self.state == State::Replaced)
    }
}

impl<T: Default + Serialize + DeserializeOwned + Send + Sync> Section for Blob<T> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn version(&self) -> u32 {
        self.version
    }

    fn shape(&self) -> Shape {
        let size = self.replacement().and_then(|value| postcard::experimental::serialized_size(value).ok());
        Shape { rows: size.map_or(self.stored_pages, |size| size.div_ceil(PAGE_BYTES) as u32), page_rows: 1, width: 0 }
    }

    fn open(&mut self, shape: Shape) {
        *self = Self { stored_pages: shape.rows, ..Self::versioned(self.name, self.version) };
    }

    fn clear(&mut self) {
        (self.value, self.stored_pages, self.state) = (Arc::new(T::default().into()), 0, State::Cleared);
    }

    fn load(&self, source: &dyn Source) -> Result<()> {
        self.get(source).map(drop)
    }

    fn change(&self) -> Change {
        if self.state == State::Stored { Change::NONE } else { Change::Whole }
    }

    fn settle(&mut self) {
        (self.stored_pages, self.state) = (self.shape().rows, State::Stored);
    }

    fn mark_dirty(&mut self, change: &Change) {
        if self.state == State::Stored && !change.is_none() {
            self.state = if self.stored_pages == 0 { State::Cleared } else { State::Replaced };
        }
    }

    fn inherit(&mut self, earlier: &dyn Section, _: &[u32]) {
        if let Some(earlier) = (earlier as &dyn Any).downcast_ref::<Self>() {
            self.value = earlier.value.clone();
        }
    }

    fn changed_pages(&self, each: PageSink) -> Result<()> {
        let Some(value) = self.replacement() else { return Ok(()) };
        let bytes = postcard::to_stdvec(value).map_err(|_| damaged(self.name, "cannot be encoded"))?;
        bytes.chunks(PAGE_BYTES).zip(0..).try_for_each(|(bytes, number)| each(number, bytes))
    }
}
