//! The option `novelty`: discounts what everyone takes anyway.

use super::Addition;
use crate::error::Result;
use crate::kernels::simd;
use crate::ranking::top_k::Ranking;
use crate::signals::Context;

pub struct Novelty(f32);

impl Novelty {
    pub fn new(strength: f32) -> Option<Self> {
        (strength > 0.0).then_some(Self(strength))
    }
}

impl Addition for Novelty {
    fn name(&self) -> &'static str {
        "novelty"
    }

    fn add_to(&self, ranking: &mut Ranking, context: Context) -> Result<()> {
        simd::add_scaled(ranking.base_mut(), -self.0, context.inventory.fame());
        Ok(())
    }

    fn of(&self, item: u32, context: Context) -> Result<f32> {
        Ok(-self.0 * context.inventory.fame()[item as usize])
    }
}
