//! The option `interests`: the values that a visitor names take turns at the start of the list.

use std::sync::Arc;

use hashbrown::HashSet;

use crate::error::Result;
use crate::options::by_attribute::ByAttribute;
use crate::ranking::facets::{Facet, Facets};
use crate::ranking::top_k::{Domain, Ranking, Scored};
use crate::sections::Source;

/// About this many rows are shared out.
const SHARED_ROWS: usize = 60;

#[derive(Default)]
pub struct Interests {
    values: Vec<(Arc<Facet>, u32)>,
    /// Whether the list as it was takes turns too, as it does for someone with a history.
    pub keeps_a_share: bool,
}

impl Interests {
    /// A value that no item has plays no part.
    pub fn new(given: &ByAttribute<Vec<String>>, facets: &Facets, source: &dyn Source) -> Result<Self> {
        let (mut values, mut met) = (Vec::new(), HashSet::new());
        for (name, spellings) in given {
            let facet = facets.get(source, "interests", name)?;
            let known = spellings.iter().filter_map(|value| facet.find(value));
            values.extend(known.filter(|&value| met.insert((name, value))).map(|value| (facet.clone(), value)));
        }
        Ok(Self { values, keeps_a_share: false })
    }

    /// The rows that start the list, in their new order and with their old scores. So far the list is `head`, and then
    /// `rest` with `drop` taken off.
    pub fn lead(&self, head: &[Scored], (rest, drop): (&Ranking, f64), domain: Domain) -> Result<Vec<Scored>> {
        if self.values.is_empty() {
            return Ok(Vec::new());
        }
        let turns = SHARED_ROWS.div_ceil(self.values.len() + usize::from(self.keeps_a_share));
        let best = |items: Option<&[u32]>| {
            let is_held = |row: &&Scored| items.is_none_or(|items| items.binary_search(&row.number).is_ok());
            let mut rows = Vec::from_iter(head.iter().filter(is_held).take(turns).copied());
            if rows.len() < turns {
                let below = rest.best_of(domain, items, turns - rows.len())?;
                rows.extend(below.into_iter().map(|row| Scored::from(row).less(drop)));
            }
            Ok(rows.into_iter())
        };
        let holders = self.values.iter().map(|(facet, value)| Some(facet.holders.row(*value as usize)));
        let mut queues: Vec<_> = holders.chain(self.keeps_a_share.then_some(None)).map(best).collect::<Result<_>>()?;
        let (mut lead, mut listed) = (Vec::new(), HashSet::new());
        for _ in 0..turns {
            let mut turn: Vec<Scored> =
                queues.iter_mut().filter_map(|queue| queue.find(|row| listed.insert(row.number))).collect();
            domain.arrange(&mut turn, usize::MAX)?;
            lead.append(&mut turn);
        }
        Ok(lead)
    }
}

/// The new score of the row at `position` in a lead of `rows`, above a list whose scores reach `top`. Chances are taken
/// to fall as one over the rank.
pub fn score(position: usize, rows: usize, top: f64) -> f64 {
    top + ((rows + 1) as f64 / (position + 1) as f64).ln()
}
