//! The `transitions` signal: what was opened after and before each item. It is a Markov chain that also looks
//! further than one step, as in the sequential rules of Ludewig and Jannach (2018).

pub mod links;

use self::links::{AFTER, BEFORE, LINK_BUDGETS, Link, NEARNESS, NEXT, SECOND};
use super::feature::{Feature, Task};
use super::query::{Query, Window};
use super::{Context, Evidence, Material, Revision, Signal, Sizes, Usage};
use crate::compat;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, Tally, sparse};
use crate::memory::Work;
use crate::sections::{Codec, Rows, Section, Source, sections};

/// Added to an item's count, so that a lone click does not look like a certainty.
pub const SHRINKAGE: f32 = 2.0;
const SEQUELS: usize = 10;
/// Clicks since the training that it takes to overrule the ranker, and a weight that does.
const FEWEST_NEW_CLICKS: f32 = 20.0;
const DECISIVE: f32 = 100.0;

pub struct Transitions {
    links: Rows<Link>,
}

sections!(Transitions: links);

impl Default for Transitions {
    fn default() -> Self {
        Self { links: Rows::versioned("transitions", 2, Codec::packed::<Link>(), &[(1, compat::transitions)]) }
    }
}

impl Transitions {
    /// How often each other item came in a position, for each occurrence of this one.
    fn shares(&self, source: &dyn Source, item: u32, position: usize) -> Result<impl ExactSizeIterator<Item = Entry>> {
        let row = self.links.row(source, item)?;
        let unit = if position >= AFTER { NEARNESS[0] } else { 1.0 };
        let scale = row.first().map_or(0.0, |header| (unit * (header.counts[0] + SHRINKAGE).max(1.0)).recip());
        let links = row.get(1..).unwrap_or_default().iter();
        Ok(links.map(move |link| Entry::new(link.item, scale * link.counts[position].max(0.0))))
    }

    /// The items that most often came right after this one.
    pub fn sequels(&self, item: u32, context: Context) -> Result<Vec<Entry>> {
        let followed = self.shares(context.source, item, NEXT)?.filter(|share| share.value > 0.0);
        let mut all = followed.map(|share| Entry::new(share.index, share.value.sqrt())).collect();
        let (cut, mut sequels) = (sparse::cut(&mut all, SEQUELS), Vec::new());
        // Ties go by number, and the numbers of new items are an accident of the updates that brought them.
        for sequel in all {
            if sequel.value > cut || context.signals.inventory.stock(context.source, sequel.index)?.origin().is_listed()
            {
                sequels.push(sequel);
            }
        }
        Ok(sequels)
    }

    /// How far past half of all who opened this item went on to one other, counting just clicks since the training.
    /// The ranker has seen none of those, and may have learned that such a step never happens.
    fn new_majority(&self, source: &dyn Source, item: u32) -> Result<Vec<Entry>> {
        let [now, trained, ..] = self.links.row(source, item)?.first().map_or([0.0; 4], |header| header.counts);
        let needed = 0.5 + (trained + FEWEST_NEW_CLICKS) / now.max(1.0);
        let leads = self.shares(source, item, NEXT)?.map(move |share| Entry::new(share.index, share.value - needed));
        Ok(leads.filter(|lead| lead.value > 0.0).collect())
    }
}

impl Signal for Transitions {
    fn applies(&self, material: &Material) -> bool {
        material.usage.log.has_order()
    }

    fn memory(&self, work: &Work) -> f64 {
        (work.pairs() / 5.0).min(LINK_BUDGETS[1] as f64) * 60.0
    }

    fn count(&mut self, usage: &Usage, job: &Job) -> Result<()> {
        job.begin("counting transitions")?;
        self.links.clear();
        self.links.set_ragged(&links::count(&usage.activity.streams, usage.log.items, job)?);
        Ok(())
    }

    fn cost(&self, usage: &Usage) -> f64 {
        3e-7 * usage.activity.streams.values().len() as f64
    }

    fn revise(&mut self, source: &dyn Source, revision: &Revision, job: &Job) -> Result<bool> {
        let differences = links::differences(
            [&revision.before, &revision.after].map(|usage| &usage.activity.streams),
            revision.items,
            job,
        )?;
        let changed = || revision.items.iter().zip(differences.rows()).filter(|(_, row)| !row.is_empty());
        self.links.prepare_for(source, changed().count())?;
        for (&item, difference) in changed() {
            job.check()?;
            self.links.set_row(source, item, &links::sum(self.links.row(source, item)?, difference))?;
        }
        Ok(true)
    }

    fn recount(&mut self, source: &dyn Source, usage: &Usage, job: &Job) -> Result<()> {
        let trained = |row: &[Link]| row.first().map_or(0.0, |header| header.counts[1]);
        let before: Vec<f32> = self.links.all(source)?.into_iter().map(trained).collect();
        let counted = links::count(&usage.activity.streams, usage.log.items, job)?;
        let row = |(item, row): (usize, &[Link])| {
            links::sum(row, &[Link::header(0.0, before.get(item).copied().unwrap_or(0.0) - trained(row))])
        };
        self.links.set_ragged(&counted.rows().enumerate().map(row).collect());
        Ok(())
    }

    fn bound(&mut self, sizes: Sizes) -> Result<()> {
        self.links.bound_sparse(sizes.items, sizes.items)
    }

    fn features(&self, task: Task, _: Context) -> Result<Vec<Feature>> {
        let feature = |source, window, weight| Feature::sparse(source, window).concave(weight);
        Ok(match task {
            Task::Recommend { .. } => vec![
                feature("after", Window::All, 0.5),
                feature("after", Window::Recent, 0.0),
                feature("before", Window::All, 0.0),
            ],
            Task::Next { .. } => vec![
                feature("next", Window::Last, 6.0),
                feature("second", Window::Previous, 1.0),
                feature("after", Window::Recent, 1.0),
                feature("before", Window::Last, 0.5),
                Feature::sparse("new_majority", Window::Last).raw(DECISIVE).fixed(),
            ],
            Task::Together => vec![feature("after", Window::All, 0.5), feature("before", Window::All, 0.5)],
            Task::Audience => vec![feature("before", Window::Last, 0.0)],
            Task::Trending | Task::Similar | Task::Search | Task::Taste => Vec::new(),
        })
    }

    fn evidence<'a>(
        &'a self,
        features: &[&Feature],
        query: &'a Query,
        context: Context<'a>,
        tally: &mut Tally,
    ) -> Result<Vec<Evidence<'a>>> {
        let evidence = |feature: &&Feature| {
            let position = match feature.source.as_str() {
                "next" => Some(NEXT),
                "second" => Some(SECOND),
                "after" => Some(AFTER),
                "before" => Some(BEFORE),
                "new_majority" => None,
                _ => return Err(feature.unknown()),
            };
            for item in query.window(feature.window, context)? {
                let weighed = |share: Entry| Entry::new(share.index, item.value * share.value);
                match position {
                    Some(position) => tally.add_all(self.shares(context.source, item.index, position)?.map(weighed)),
                    None => tally.add_all(self.new_majority(context.source, item.index)?.into_iter().map(weighed)),
                }
            }
            Ok(Evidence::Sparse(tally.take()))
        };
        features.iter().map(evidence).collect()
    }
}
