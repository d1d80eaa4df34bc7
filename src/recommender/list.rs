//! A ranked answer that is being read.

use super::Recommender;
use crate::error::Result;
use crate::ids::Id;
use crate::model::Model;
use crate::ranking::item_list::{ItemList, Reading};
use crate::ranking::top_k::{Domain, Ranking, Scored};
use crate::rating::Basis;
use crate::sections::IdMap;

/// Says whether the row of the item with that number is still there.
pub type IsPresent<'a> = &'a dyn Fn(u32) -> Result<bool>;

pub enum List {
    Items {
        list: Box<ItemList>,
        /// Whether it is the list for someone of whom nothing is known.
        is_for_anyone: bool,
    },
    Others(Listed, Ranking),
}

#[derive(Clone, Copy)]
pub enum Listed {
    Words,
    Users,
    Labels,
}

impl List {
    pub fn empty() -> Self {
        Self::Others(Listed::Users, Ranking::of(Vec::new()))
    }

    /// The row at `position`, counted from 0. `expected` is how many rows will be read, if that is known.
    pub fn get(
        &mut self,
        recommender: Recommender,
        is_present: IsPresent,
        position: usize,
        expected: Option<usize>,
    ) -> Result<Option<Scored>> {
        let (Recommender { model, source }, ids) = (recommender, self.ids(recommender.model));
        match self {
            Self::Items { list, .. } => {
                let (context, domain) = (recommender.context()?, recommender.domain()?);
                list.get(Reading { context, domain, is_present }, position, expected)
            }
            Self::Others(_, ranking) => {
                Ok(ranking.get(Domain::plain(&model.word_vectors, source, ids), position, expected)?.map(Scored::from))
            }
        }
    }

    pub fn id<'a>(&self, Recommender { model, source }: Recommender<'a>, row: Scored) -> Result<Option<Id<'a>>> {
        self.ids(model).id(source, row.number)
    }

    pub fn basis(&self, Recommender { model, source }: Recommender, row: Scored) -> Result<Basis> {
        Ok(match self {
            Self::Items { is_for_anyone: true, .. } => Basis::Popular,
            _ if model.signals.inventory.get(source)?.has_events(row.number) => Basis::Personal,
            _ => Basis::Content,
        })
    }

    fn ids<'a>(&self, model: &'a Model) -> &'a IdMap {
        match self {
            Self::Items { .. } => &model.items,
            Self::Others(Listed::Words, _) => &model.words,
            Self::Others(Listed::Users, _) => &model.users,
            Self::Others(Listed::Labels, _) => &model.labels.names,
        }
    }
}
