//! Turns a model of an earlier format into one of today as it opens, in memory. Only the store imports this.
//!
//! Each part opens the old sections that it knows, and sets today's from them. The model's next write stores those,
//! and deletes every section that today's model does not name.

mod format_1;
mod format_2;

use crate::error::Result;
use crate::model::Model;
use crate::sections::{Section, Sections, Shape, Source};

/// A stored model, as far as this module needs it.
pub struct StoredModel<'a> {
    pub source: &'a dyn Source,
    /// The shape of the section with this name and version, if the model has it.
    pub shape: &'a dyn Fn(&str, u32) -> Option<Shape>,
}

impl StoredModel<'_> {
    /// `None` if the model has none of these sections.
    fn open<T: Sections>(&self, mut old: T) -> Option<T> {
        let open = |section: &mut dyn Section| {
            (self.shape)(section.name(), section.version()).map(|shape| section.open(shape))
        };
        (old.sections_mut().into_iter().filter_map(open).count() > 0).then_some(old)
    }
}

/// `model` has today's sections opened and validated.
pub fn upgrade(model: &mut Model, stored: &StoredModel) -> Result<()> {
    // A model that format 1 trained and format 2 updated has sections of both.
    format_2::upgrade(model, stored)?;
    format_1::upgrade(model, stored)
}
