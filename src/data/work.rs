//! The size of a data set, in the terms that memory is estimated from.

use super::Dataset;
use crate::events::rows::Events;
use crate::memory::Work;
use crate::options::{Algorithm, Options};

impl Work {
    pub fn training(data: &Dataset, options: &Options) -> Self {
        let imported = options.algorithm == Algorithm::Imported;
        Self {
            dimensions: if imported { data.imported.vectors.ncols() } else { options.dimensions } as f64,
            items: data.items.len() as f64,
            users: data.users.len() as f64,
            words: data.corpus.vocabulary.len() as f64,
            tokens: data.corpus.texts.values().len() as f64,
            attributes: data.attributes.rows.values().len() as f64,
            ..Self::events(&data.events)
        }
    }

    pub fn events(events: &Events) -> Self {
        let rated = Self::ratings(events.ratings.rows().map(<[_]>::len));
        let visits = events.actions.iter().map(|action| action.session.wrapping_add(1)).max().unwrap_or(0);
        Self {
            events: rated.ratings + (events.sessions.values().len() + events.actions.len()) as f64,
            timelines: (events.ratings.len() + events.sessions.len()) as f64 + f64::from(visits),
            ..rated
        }
    }
}
