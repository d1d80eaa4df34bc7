//! Answers questions from a model, and changes nothing.

mod audience;
pub mod items;
mod labels;
pub mod list;
mod live;
pub mod person;
pub mod predict;
mod rules;
pub mod search;
mod text;
mod users;

use crate::error::{Result, invalid};
use crate::model::Model;
use crate::ranking::top_k::Domain;
use crate::sections::Source;
use crate::signals::Context;

/// A model, with the source of its pages.
#[derive(Clone, Copy)]
pub struct Recommender<'a> {
    pub model: &'a Model,
    pub source: &'a dyn Source,
}

impl<'a> Recommender<'a> {
    fn context(&self) -> Result<Context<'a>> {
        self.model.context(self.source)
    }

    fn domain(&self) -> Result<Domain<'a>> {
        Ok(Domain::items(self.context()?, Some(&self.model.items)))
    }

    fn check_width(&self, vector: &[f32]) -> Result<()> {
        let (given, own) = (vector.len(), self.model.dimensions());
        if given == own {
            Ok(())
        } else {
            Err(invalid!("the vector has {given} dimensions and the model's have {own}; give one of this model"))
        }
    }
}
