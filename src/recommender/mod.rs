//! Answers questions from a model, and changes nothing.

mod audience;
pub mod items;
mod labels;
pub mod list;
mod live;
pub mod predict;
pub mod search;
mod text;
mod users;

use crate::error::{Result, invalid};
use crate::ids::Id;
use crate::model::Model;
use crate::options::lists::ListOptions;
use crate::ranking::rules::filter::Filter;
use crate::ranking::top_k::Domain;
use crate::sections::{IdMap, Source};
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

    /// The options `among` and `except`. An unknown id plays no part.
    fn filter(&self, ids: &IdMap, options: &ListOptions) -> Result<Filter> {
        let numbers = |list: &serde_json::Value| {
            let found = Id::list(list).into_iter().flatten().filter_map(|id| ids.find(self.source, id).transpose());
            found.collect::<Result<Vec<u32>>>().map(|mut numbers| {
                numbers.sort_unstable();
                numbers
            })
        };
        let mut filter = Filter::default();
        for among in &options.among {
            filter.narrow(Filter { among: Some(numbers(among)?), except: Vec::new() });
        }
        options.except.iter().try_for_each(|except| numbers(except).map(|rows| filter.leave_out(rows)))?;
        Ok(filter)
    }
}
