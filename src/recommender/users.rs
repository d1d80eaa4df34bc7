//! Users of like taste.

use std::sync::Arc;

use super::Recommender;
use super::list::{List, Listed};
use crate::error::{Result, invalid};
use crate::events::log;
use crate::ids::Id;
use crate::kernels::{Ragged, simd};
use crate::model::event_log::Actor;
use crate::model::user_blocks::Tastes;
use crate::ranking::audience::BLOCK;
use crate::ranking::top_k::Ranking;

impl Recommender<'_> {
    pub(super) fn require_users(&self) -> Result<()> {
        match self.model.users.len() {
            0 => Err(invalid!(
                "the model has seen no users; add ratings, or events or sessions with a user, and train again"
            )),
            _ => Ok(()),
        }
    }

    fn all_tastes(&self) -> Result<&[Arc<Tastes>]> {
        let (model, stored) = (self.model, [&self.model.user_vectors, &self.model.tastes]);
        if model.all_tastes.is_blank() {
            let bytes = model.users.len() * model.dimensions() * size_of::<f32>();
            crate::memory::require(2 * bytes, "comparing users", "allow more, or train on fewer users")?;
            stored.iter().try_for_each(|rows| rows.prepare_for(self.source, usize::MAX))?;
            model.signals.vectors.inputs.vectors.prepare_for(self.source, model.users.len())?;
            model.log.of_users(self.source)?;
        }
        model.all_tastes.get(model.users.len(), |users| {
            let (mut directions, mut events) = (Ragged::default(), Vec::new());
            for user in users {
                self.source.check_now_and_then(user as usize)?;
                directions.push(match (stored[0].row(self.source, user)?, stored[1].row(self.source, user)?) {
                    _ if model.log.packed(self.source, Actor::User(user))?.is_empty() => Vec::new(),
                    (vector, _) if !simd::is_zero(vector) => vector.to_vec(),
                    (_, []) => {
                        let timeline = model.timeline(self.source, user)?;
                        events.extend(&timeline);
                        simd::unit(&model.taste(self.source, &timeline)?)
                    }
                    (_, taste) => simd::unit(taste),
                });
            }
            Ok(Tastes { directions, items: log::items(&events) })
        })
    }

    /// By the user layer if there is one. Otherwise by the users' items and, where both have them, their weights.
    pub fn similar_users(&self, user: Id) -> Result<List> {
        self.require_users()?;
        let Some(own) = self.model.users.find(self.source, user)?.map(|own| own as usize) else {
            return Ok(List::empty());
        };
        let tastes = self.all_tastes()?;
        let own_taste = tastes.get(own / BLOCK).map_or(&[][..], |block| block.directions.row(own % BLOCK));
        if own_taste.is_empty() {
            return Ok(List::empty());
        }
        let weights = if self.model.facts.get(self.source)?.user_layer {
            Vec::new()
        } else {
            self.model.ratings.weights.all(self.source)?
        };
        let weights = |user: usize| weights.get(user).filter(|weights| !simd::is_zero(weights));
        let (own_taste, own_weights) = (simd::unit(own_taste), weights(own).map(|weights| simd::unit(weights)));
        let score = |(other, taste): (usize, &[f32])| {
            let by_items = simd::dot(&own_taste, taste);
            match own_weights.as_ref().and_then(|own| Some((own, weights(other)?))) {
                _ if other == own || taste.is_empty() => f32::NEG_INFINITY,
                Some((own, weights)) => {
                    by_items.midpoint(simd::dot(own, weights) / (simd::norm(weights) as f32).max(f32::MIN_POSITIVE))
                }
                None => by_items,
            }
        };
        let tastes = tastes.iter().flat_map(|block| block.directions.rows());
        Ok(List::Others(Listed::Users, Ranking::of(tastes.enumerate().map(score).collect())))
    }
}
