//! From a list's options to its rules.

use serde_json::Value;

use super::Recommender;
use crate::error::Result;
use crate::events::log::Event;
use crate::ids::Id;
use crate::kernels::mix;
use crate::options::lists::{self, ListOptions};
use crate::ranking::request::Request;
use crate::ranking::rules::boost::Boosts;
use crate::ranking::rules::caps::Caps;
use crate::ranking::rules::explore::Exploration;
use crate::ranking::rules::filter::Filter;
use crate::ranking::rules::interests::Interests;
use crate::ranking::rules::novelty::Novelty;
use crate::ranking::rules::repeats::{self, Repeats};
use crate::ranking::rules::taste::Tilts;
use crate::sections::IdMap;
use crate::signals::feature::{NEXT, Task};

impl Recommender<'_> {
    /// Adds to the rules that a request has from its subject. `own` are the events of its user.
    pub(super) fn add_rules(
        &self,
        &mut Request { task, ref mut rules, .. }: &mut Request,
        options: &ListOptions,
        (user, own): (Option<Id>, &[Event]),
    ) -> Result<()> {
        let (Recommender { model, source }, facets) = (*self, &self.model.facets);
        let unlike = options.unlike.as_ref().map_or(Ok(Vec::new()), |ids| self.numbers(&model.items, ids))?;
        let tilts = Tilts { task, rankers: model.rankers.get(source)?, context: self.context()? };
        rules.add(tilts.toward(if options.user.is_some() { own } else { &[] })?);
        rules.add(tilts.away_from_dislikes(own)?);
        rules.add(tilts.unlike(&unlike)?);
        rules.add(Boosts::new(&options.boost, task, facets, source)?);
        rules.add(Novelty::new(options.novelty));
        rules.add(self.exploration(user, options)?);

        rules.interests = Interests::new(&options.interests, facets, source)?;
        rules.interests.keeps_a_share = task != Task::Trending;

        let repeats = options.repeats_of_user.as_ref().map_or(Ok(Repeats::Allowed), |given| self.repeats(given))?;
        // What may come next again is what the sequence holds.
        let among = repeats::only(&repeats, own).filter(|_| !task.is_in(NEXT));
        rules.filter.narrow(Filter { among, except: repeats::hidden(&repeats, own) });
        rules.filter.narrow(self.filter(&model.items, options)?);
        rules.filter.leave_out(model.schedule.get(source)?.waiting());
        rules.filter.leave_out(unlike);

        rules.diversity = options.diversity;
        rules.caps = Caps::new(&options.most_per, facets, source)?;
        // What a cap leaves out would make room on the shortlist, by as much as had been read.
        rules.approximate = options.approximate && rules.caps.is_empty();
        Ok(())
    }

    /// The options `among` and `except`.
    pub(super) fn filter(&self, ids: &IdMap, options: &ListOptions) -> Result<Filter> {
        let mut filter = Filter::default();
        for among in &options.among {
            filter.narrow(Filter { among: Some(self.numbers(ids, among)?), except: Vec::new() });
        }
        options.except.iter().try_for_each(|except| self.numbers(ids, except).map(|rows| filter.leave_out(rows)))?;
        Ok(filter)
    }

    /// Those of a JSON array's ids, in order. An unknown id plays no part.
    fn numbers(&self, ids: &IdMap, list: &Value) -> Result<Vec<u32>> {
        let found = Id::list(list).into_iter().flatten().filter_map(|id| ids.find(self.source, id).transpose());
        let mut numbers = found.collect::<Result<Vec<u32>>>()?;
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// Each user gets other draws. By default they change whenever the model takes something in.
    fn exploration(&self, user: Option<Id>, options: &ListOptions) -> Result<Option<Exploration>> {
        if options.explore == 0.0 {
            return Ok(None);
        }
        let drift = self.model.ledger.drift.get(self.source)?;
        let moment = mix(drift.trained_events.to_bits()) ^ (drift.changed_events + drift.changed_documents).to_bits();
        let seed = mix(options.seed.unwrap_or(moment)) ^ user.map_or(0, |user| user.key().stable_hash());
        Ok(Some(Exploration { strength: options.explore, seed }))
    }

    /// With the model's numbers of the kinds.
    pub(super) fn repeats(&self, repeats: &lists::Repeats) -> Result<Repeats> {
        let known = &self.model.conventions.get(self.source)?.kinds;
        Ok(match repeats {
            lists::Repeats::Hidden => Repeats::Hidden,
            lists::Repeats::Allowed => Repeats::Allowed,
            lists::Repeats::Only => Repeats::Only,
            lists::Repeats::OfKinds(kinds) => {
                Repeats::OfKinds(kinds.iter().filter_map(|kind| known.number(kind)).collect())
            }
        })
    }
}
