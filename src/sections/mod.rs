//! The stored form of a model: named sections, cut into pages that load on first use.
//!
//! **Pages.** A section is a table of rows, `page_rows` to a page, and its [`Codec`] says how a page is stored. With
//! the plain one, where rows have one `width`, a page is just their values. Otherwise it starts with a `u32` for
//! each row: the count of values up to that row's end. All numbers are little-endian. A [`Blob`] is one value in
//! the postcard encoding, with a row for each megabyte.
//!
//! **Versions.** A section's stored name carries its version: `histories` is version 1, and `histories@2` the next.
//! Checksums cover the stored name. A model holds one version of a section. Any change to what a section's bytes
//! mean takes a new version. `compat` reads the old one as the model opens, and the next write deletes it.
//! The vector views show stored pages by name, so their three sections must stay plain and at version 1.
//!
//! **Absence.** A section that a model lacks reads as empty, so a later release can add one freely. In turn, a
//! section with no rows and no width is not stored, so [`Section::clear`] is how one is retired.

mod blob;
mod buckets;
mod bytes;
mod codec;
mod column;
mod element;
mod id_map;
mod rounding;
mod rows;
mod shelves;
mod version;

use std::any::Any;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::blob::Blob;
pub use self::buckets::Buckets;
pub use self::bytes::{Put, Take};
pub use self::codec::{Codec, Packing, Page, Varints};
pub use self::column::Column;
pub use self::element::Element;
pub use self::id_map::IdMap;
pub use self::rounding::{RoundedEntries, RoundedVector};
pub use self::rows::Rows;
pub use self::version::{is_current, split_stored_name, stored_name};
use crate::error::{Error, Result};

#[cfg(target_endian = "big")]
compile_error!("pages are read in place as little-endian numbers");

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub rows: u32,
    pub page_rows: u32,
    /// Values in a row, or 0 where rows differ in length.
    pub width: u32,
}

impl Shape {
    pub fn pages(self) -> u32 {
        self.rows.div_ceil(self.page_rows.max(1))
    }

    /// Whether a section of this shape reads as one that is absent does.
    pub fn is_blank(self) -> bool {
        self.rows == 0 && self.width == 0
    }
}

/// Takes a page's number and its bytes.
pub type PageSink<'a> = &'a mut dyn FnMut(u32, &[u8]) -> Result<()>;

/// Where pages come from.
pub trait Source {
    /// Passes on each of the pages in order, or fails if one is missing or does not match its checksum. `section`
    /// is the bare name, whichever version is stored.
    fn read(&self, section: &'static str, pages: Range<u32>, each: PageSink) -> Result<()>;

    /// Fails if whoever waits for the answer has given up. Long loops that may read no page call this.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// As `check`, for a loop of many short steps.
    fn check_now_and_then(&self, step: usize) -> Result<()> {
        if step % 4096 == 4095 { self.check() } else { Ok(()) }
    }
}

/// The source for sections that are already in memory, whole.
pub struct Resident;

impl Source for Resident {
    fn read(&self, section: &'static str, _: Range<u32>, _: PageSink) -> Result<()> {
        Err(Error::Damaged(format!("the section {section} is not in memory")))
    }
}

/// How a section differs from what is stored, or one stored version of it from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Pages(Vec<u32>),
    Whole,
}

impl Change {
    pub const NONE: Self = Self::Pages(Vec::new());

    pub fn is_none(&self) -> bool {
        *self == Self::NONE
    }

    pub fn add(&mut self, more: &Self) {
        match (&mut *self, more) {
            (Self::Pages(own), Self::Pages(more)) => own.extend(more),
            _ => *self = Self::Whole,
        }
    }
}

/// What the store needs of a section, whatever it holds.
pub trait Section: Any {
    fn name(&self) -> &'static str;
    /// The version that changes are written in.
    fn version(&self) -> u32;
    fn shape(&self) -> Shape;
    /// Makes this the stored section of that shape, with nothing loaded.
    fn open(&mut self, shape: Shape);
    /// Empties the section, so that the next write deletes it.
    fn clear(&mut self);
    /// Loads and checks every page.
    fn load(&self, source: &dyn Source) -> Result<()>;
    fn change(&self) -> Change;
    /// Counts the section as stored.
    fn settle(&mut self);
    /// Marks those pages to be written again. The section must be all in memory.
    fn mark_dirty(&mut self, change: &Change);
    /// Shares what an earlier version of this section has loaded, but for the `changed` pages.
    fn inherit(&mut self, earlier: &dyn Section, changed: &[u32]);
    fn changed_pages(&self, each: PageSink) -> Result<()>;
}

/// One section, or a struct of them.
pub trait Sections {
    fn sections(&self) -> Vec<&dyn Section>;
    fn sections_mut(&mut self) -> Vec<&mut dyn Section>;

    fn load_all(&self, source: &dyn Source) -> Result<()> {
        self.sections().into_iter().try_for_each(|section| section.load(source))
    }
}

impl<T: Section> Sections for T {
    fn sections(&self) -> Vec<&dyn Section> {
        vec![self]
    }

    fn sections_mut(&mut self) -> Vec<&mut dyn Section> {
        vec![self]
    }
}

/// Implements [`Sections`] for a struct, from the fields that are stored.
///
/// Given the whole struct, with each field's empty section after an `=`, it also declares it and its `Default`. Fields
/// that are only in memory follow in `unstored { … }`.
macro_rules! sections {
    (
        $(#[$about:meta])*
        pub struct $type:ident { $($(#[$doc:meta])* $scope:vis $field:ident: $section:ty = $empty:expr,)+ }
        $(unstored { $($(#[$other_doc:meta])* $other_scope:vis $other:ident: $other_type:ty,)+ })?
    ) => {
        $(#[$about])*
        pub struct $type {
            $($(#[$doc])* $scope $field: $section,)+
            $($($(#[$other_doc])* $other_scope $other: $other_type,)+)?
        }

        impl Default for $type {
            fn default() -> Self {
                Self { $($field: $empty,)+ $($($other: Default::default(),)+)? }
            }
        }

        $crate::sections::sections!($type: $($field),+);
    };
    ([$($generics:tt)*] $type:ty: $($field:ident),*) => {
        impl<$($generics)*> $crate::sections::Sections for $type {
            fn sections(&self) -> Vec<&dyn $crate::sections::Section> {
                std::iter::empty()$(.chain($crate::sections::Sections::sections(&self.$field)))*.collect()
            }

            fn sections_mut(&mut self) -> Vec<&mut dyn $crate::sections::Section> {
                std::iter::empty()$(.chain($crate::sections::Sections::sections_mut(&mut self.$field)))*.collect()
            }
        }
    };
    ($type:ty: $($field:ident),*) => {
        $crate::sections::sections!([] $type: $($field),*);
    };
}
pub(crate) use sections;

pub fn damaged(section: &str, fault: &str) -> Error {
    Error::Damaged(format!("the section {section} {fault}"))
}

/// Fails unless there is memory to load that much of a section.
fn make_room(section: &str, bytes: usize) -> Result<()> {
    crate::memory::require(
        bytes,
        &format!("loading the section {section}"),
        "allow more, or train with lower \"dimensions\"",
    )
}
