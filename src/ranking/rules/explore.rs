//! The option `explore`: Thompson sampling (1933) on each item's rate. Its score gets a draw that is as wide as that
//! rate is uncertain, so exploring dies down as evidence comes.

use super::Addition;
use crate::error::Result;
use crate::kernels::{mix, simd};
use crate::ranking::top_k::Ranking;
use crate::signals::Context;

/// At full strength, the standard deviation of the draw for an item that has never been tried.
const WIDTH: f32 = 1.5;

#[derive(Clone, Copy)]
pub struct Exploration {
    pub strength: f32,
    pub seed: u64,
}

impl Exploration {
    /// What is added to each item's score. Where no signal knows how well an item has been tried, its takers say.
    fn draws(self, items: &[u32], context: Context) -> Result<Vec<f32>> {
        let known = context.signals.all().into_iter().find_map(|signal| signal.trials(items, context).transpose());
        let takers = || items.iter().map(|&item| context.inventory.counts[item as usize].all).collect();
        let trials = known.transpose()?.unwrap_or_else(takers);
        Ok(items.iter().zip(trials).map(|(&item, trials)| self.draw(item.into(), trials)).collect())
    }

    /// `key` stands for the item.
    fn draw(self, key: u64, trials: f32) -> f32 {
        // The sum of four uniform numbers is near enough to normal, and much quicker.
        let sum: f32 = bytemuck::cast::<u64, [i16; 4]>(mix(self.seed ^ mix(key))).map(f32::from).iter().sum();
        self.strength * WIDTH * sum / 32_768.0 * (0.75 / (1.0 + trials)).sqrt()
    }
}

impl Addition for Exploration {
    fn name(&self) -> &'static str {
        "explore"
    }

    fn add_to(&self, ranking: &mut Ranking, context: Context) -> Result<()> {
        let all = Vec::from_iter(0..ranking.base.len() as u32);
        self.draws(&all, context).map(|draws| simd::add_scaled(ranking.base_mut(), 1.0, &draws))
    }

    fn of(&self, item: u32, context: Context) -> Result<f32> {
        Ok(self.draws(&[item], context)?[0])
    }

    fn of_unknown(&self, key: u64) -> f32 {
        self.draw(key, 0.0)
    }
}
