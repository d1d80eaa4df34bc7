//! A ranked answer that is being read.

use super::Recommender;
use crate::error::Result;
use crate::ids::Id;
use crate::model::Model;
use crate::ranking::item_list::ItemList;
use crate::ranking::top_k::{Domain, Ranking, Scored};
use crate::rating::Basis;
use crate::sections::IdMap;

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
        position: usize,
        expected: Option<usize>,
    ) -> Result<Option<Scored>> {
        let (Recommender { model, source }, ids) = (recommender, self.ids(recommender.model));
        match self {
            Self::Items { list, .. } => list.get(recommender.context()?, recommender.domain()?, position, expected),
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
