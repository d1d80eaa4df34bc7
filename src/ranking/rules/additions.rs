//! What the rules add to the scores, whether to a whole ranking or to one item.

use super::Rules;
use super::explore::Exploration;
use crate::error::Result;
use crate::ranking::explain::BASELINE;
use crate::ranking::ranker::Rankers;
use crate::ranking::top_k::{Domain, Ranking};
use crate::signals::Context;
use crate::signals::feature::Task;

pub struct Additions {
    /// Each with its strength.
    tilts: Vec<(f32, Ranking)>,
    pub exploration: Option<Exploration>,
}

impl Additions {
    pub fn new(rules: &Rules, rankers: &Rankers, context: Context) -> Result<Self> {
        let tilts =
            rules.tilts.iter().map(|tilt| Ok((tilt.strength, tilt.scan(rankers.require(Task::Taste)?, context)?)));
        Ok(Self { tilts: tilts.collect::<Result<_>>()?, exploration: rules.exploration })
    }

    pub fn apply(&self, ranking: &mut Ranking, context: Context) -> Result<()> {
        self.tilts.iter().for_each(|(strength, taste)| ranking.add(*strength, taste));
        if let Some(exploration) = self.exploration {
            let all = Vec::from_iter(0..ranking.base.len() as u32);
            ranking.add(1.0, &Ranking::of(exploration.draws(&all, context)?));
        }
        Ok(())
    }

    /// One item's, each with its name in an explanation.
    pub fn of(&self, item: u32, context: Context) -> Result<Vec<(&'static str, f32)>> {
        let mut all = Vec::new();
        for (strength, taste) in self.tilts.iter().filter(|(_, taste)| taste.includes(item)) {
            all.push((BASELINE, strength * taste.score(Domain::items(context, None), item)?));
        }
        if let Some(exploration) = self.exploration {
            all.push(("explore", exploration.draws(&[item], context)?[0]));
        }
        Ok(all)
    }
}
