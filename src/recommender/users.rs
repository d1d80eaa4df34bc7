//! Users of like taste.

use super::Recommender;
use super::list::{List, Listed};
use crate::error::{Result, invalid};
use crate::ids::Id;
use crate::kernels::{Ragged, simd};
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

    /// Each user's direction; an empty one for a user with no events.
    fn all_tastes(&self) -> Result<&Ragged<f32>> {
        if let Some(all) = self.model.all_tastes.get() {
            return Ok(all);
        }
        let bytes = self.model.users.len() * self.model.dimensions() * size_of::<f32>();
        crate::memory::require(2 * bytes, "comparing users", "allow more, or train on fewer users")?;
        let (mut all, stored) = (Ragged::default(), [&self.model.user_vectors, &self.model.tastes]);
        stored.iter().try_for_each(|rows| rows.prepare_for(self.source, usize::MAX))?;
        self.model.signals.vectors.inputs.vectors.prepare_for(self.source, self.model.users.len())?;
        let records = self.model.log.of_users(self.source)?;
        for user in 0..self.model.users.len() as u32 {
            self.source.check_now_and_then(user as usize)?;

            all.push(match (stored[0].row(self.source, user)?, stored[1].row(self.source, user)?) {
                _ if records.get(user as usize).is_none_or(|packed| packed.is_empty()) => Vec::new(),
                (vector, _) if !simd::is_zero(vector) => vector.to_vec(),
                (_, []) => simd::unit(&self.model.taste(self.source, &self.model.timeline(self.source, user)?)?),
                (_, taste) => simd::unit(taste),
            });
        }
        // Made outside the lock, which a fork could otherwise find held.
        Ok(self.model.all_tastes.get_or_init(|| all))
    }

    /// By the user layer if there is one. Otherwise by the users' items and, where both have them, their weights.
    pub fn similar_users(&self, user: Id) -> Result<List> {
        self.require_users()?;
        let Some(own) = self.model.users.find(self.source, user)?.map(|own| own as usize) else {
            return Ok(List::empty());
        };
        let tastes = self.all_tastes()?;
        if tastes.row(own).is_empty() {
            return Ok(List::empty());
        }
        let weights = if self.model.facts.get(self.source)?.user_layer {
            Vec::new()
        } else {
            self.model.ratings.weights.all(self.source)?
        };
        let weights = |user: usize| weights.get(user).filter(|weights| !simd::is_zero(weights));
        let (own_taste, own_weights) = (simd::unit(tastes.row(own)), weights(own).map(|weights| simd::unit(weights)));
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
        Ok(List::Others(Listed::Users, Ranking::of(tastes.rows().enumerate().map(score).collect())))
    }
}
