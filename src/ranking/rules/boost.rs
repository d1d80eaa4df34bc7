//! The option `boost`: multiplies items' chances, by their attributes.

use std::sync::Arc;

use super::{Addition, unit};
use crate::error::{Result, excerpt, invalid};
use crate::kernels::simd;
use crate::options::by_attribute::{Boost, ByAttribute};
use crate::ranking::facets::{Facet, Facets};
use crate::ranking::top_k::Ranking;
use crate::sections::Source;
use crate::signals::Context;
use crate::signals::feature::Task;

#[derive(Default)]
pub struct Boosts {
    /// Values of attributes, each with what its holders gain.
    gains: Vec<(Arc<Facet>, u32, f32)>,
    /// Quantities, each with the weight of its logarithm.
    powers: Vec<(Arc<Facet>, f32)>,
}

impl Boosts {
    /// `None` if there are none. A value that no item has is no error, since stock comes and goes.
    pub fn new(given: &ByAttribute<Boost>, task: Task, facets: &Facets, source: &dyn Source) -> Result<Option<Self>> {
        let mut boosts = Self::default();
        for (name, boost) in given {
            let facet = facets.get(source, "boost", name)?;
            match boost {
                Boost::Factors(factors) => {
                    let known = factors.iter().filter_map(|(value, factor)| Some((facet.find(value)?, factor.ln())));
                    boosts.gains.extend(known.map(|(value, log)| (facet.clone(), value, unit(task) * log)));
                }
                Boost::Power(_) if facet.logs.is_empty() => {
                    return Err(invalid!(
                        "the option \"boost\" gives a power of \"{0}\", and no item has a number above zero as that \
                         attribute; give a factor for each value, as in {{\"{0}\": {{\"a value\": 2}}}}",
                        excerpt(name)
                    ));
                }
                Boost::Power(power) => boosts.powers.push((facet, unit(task) * power)),
            }
        }
        Ok((!given.is_empty()).then_some(boosts))
    }

    /// By item, each with its weight. Revenue is a price times the units sold; a wish for low prices is about one unit.
    fn logs(&self) -> impl Iterator<Item = (&[f32], f32)> {
        self.powers.iter().flat_map(|(facet, weight)| [(&facet.logs[..], *weight), (&facet.units[..], weight.max(0.0))])
    }
}

impl Addition for Boosts {
    fn name(&self) -> &'static str {
        "boost"
    }

    fn add_to(&self, ranking: &mut Ranking, _: Context) -> Result<()> {
        let scores = ranking.base_mut();
        for (facet, value, gain) in &self.gains {
            facet.holders.row(*value as usize).iter().for_each(|&item| scores[item as usize] += gain);
        }
        self.logs().for_each(|(logs, weight)| simd::add_scaled(&mut scores[..logs.len()], weight, logs));
        Ok(())
    }

    fn of(&self, item: u32, _: Context) -> Result<f32> {
        let own = self.gains.iter().filter(|(facet, value, _)| facet.values.row(item as usize).contains(value));
        let powers = self.logs().filter_map(|(logs, weight)| Some(weight * logs.get(item as usize)?));
        Ok(own.map(|(.., gain)| *gain).chain(powers).sum())
    }
}
