//! The `transitions` signal: what was opened after and before each item. It is a Markov chain that also looks
//! further than one step, as in the sequential rules of Ludewig and Jannach (2018).

pub mod links;

use self::links::{AFTER, BEFORE, FIRST, LINK_BUDGETS, Link, NEARNESS, SECOND};
use super::feature::{AUDIENCE, Feature, FeatureTable, NEXT, RECOMMEND, SCORE, TOGETHER};
use super::query::Window;
use super::{
    Context, Describe, FeatureValues, Features, Inquiry, Interactions, Learn, Revision, Sizes, TrainingData, Update,
};

use crate::error::Result;
use crate::job::Job;
use crate::kernels::{Entry, sparse};
use crate::memory::Work;
use crate::sections::{Codec, Rows, Section, Source, sections};

/// Added to an item's count, so that a lone click does not look like a certainty.
pub const SHRINKAGE: f32 = 2.0;
/// Brings a usual share of company to where its logarithm begins to bend.
const COMPANY_GAIN: f32 = 100.0;
const SEQUELS: usize = 10;
/// What the ranker has learned about an item counts as much as its clicks at the training, and this many more.
const PRIOR_CLICKS: f32 = 20.0;

pub struct Transitions {
    pub links: Rows<Link>,
}

sections!(Transitions: links);

impl Default for Transitions {
    fn default() -> Self {
        Self { links: Rows::versioned("transitions", 2, Codec::packed::<Link>()) }
    }
}

/// Turns the counts of a row's links in one position into shares.
fn scale(row: &[Link], position: usize) -> f32 {
    let unit = if position >= AFTER { NEARNESS[0] } else { 1.0 };
    row.first().map_or(0.0, |header| (unit * (header.counts[0] + SHRINKAGE).max(1.0)).recip())
}

/// `None` for a feature that is not the share of one position.
fn position(feature: &Feature) -> Option<usize> {
    let all = [("next", FIRST), ("second", SECOND), ("after", AFTER), ("before", BEFORE)];
    all.into_iter().find(|(source, _)| *source == feature.source).map(|(_, position)| position)
}

impl Transitions {
    /// How often each other item came in a position, for each occurrence of this one.
    fn shares(&self, source: &dyn Source, item: u32, position: usize) -> Result<impl ExactSizeIterator<Item = Entry>> {
        let row = self.links.row(source, item)?;
        let scale = scale(row, position);
        let links = row.get(1..).unwrap_or_default().iter();
        Ok(links.map(move |link| Entry::new(link.item, scale * link.counts[position].max(0.0))))
    }

    /// The items that most often came right after this one.
    pub fn sequels(&self, item: u32, context: Context) -> Result<Vec<Entry>> {
        let followed = self.shares(context.source, item, FIRST)?.filter(|share| share.value > 0.0);
        let mut sequels = followed.map(|share| Entry::new(share.index, share.value.sqrt())).collect();
        sparse::keep_largest(&mut sequels, SEQUELS);
        Ok(sequels)
    }

    /// For an item, how often it was opened near these, for each time that it was opened at all. It reads just the rows
    /// of the items that are asked about.
    fn company<'a>(&'a self, mut items: Vec<Entry>, context: Context<'a>) -> FeatureValues<'a> {
        let takers = |item: usize| context.inventory.counts[item].all + SHRINKAGE;
        let total: f32 = items.iter().map(|item| item.value).sum();
        items.iter_mut().for_each(|item| item.value /= total * takers(item.at()).sqrt());
        items.sort_unstable_by_key(|item| item.index);
        FeatureValues::each(move |item| {
            let Some((header, mut links)) = self.links.row(context.source, item)?.split_first() else { return Ok(0.0) };
            let mut sum = 0.0;
            for own in &items {
                links = &links[links.partition_point(|link| link.item < own.index)..];
                let link = links.first().filter(|link| link.item == own.index);
                sum += link.map_or(0.0, |link| own.value * (link.counts[AFTER] + link.counts[BEFORE]).max(0.0));
            }
            Ok((COMPANY_GAIN * sum / (header.counts[0].max(0.0) + PRIOR_CLICKS)).ln_1p())
        })
    }

    /// For each step from this item, by how many standard deviations its count exceeds all the clicks that the training
    /// knew of. The ranker has seen none of the others, and may have learned that such a step never happens.
    fn new_steps(&self, item: u32, source: &dyn Source) -> Result<Vec<Entry>> {
        let [now, trained, ..] = self.links.row(source, item)?.first().map_or([0.0; 4], |header| header.counts);
        let known = trained.max(0.0) + PRIOR_CLICKS;
        let excess = |share: Entry| Entry::new(share.index, (share.value * now - known) / known.sqrt());
        Ok(self.shares(source, item, FIRST)?.map(excess).filter(|step| step.value > 0.0).collect())
    }
}

impl Learn for Transitions {
    fn applies(&self, training: &TrainingData) -> bool {
        training.interactions.log.has_order()
    }

    fn memory(&self, work: &Work) -> f64 {
        (work.pairs() / 5.0).min(LINK_BUDGETS[1] as f64) * 60.0
    }

    fn count(&mut self, interactions: &Interactions, job: &Job) -> Result<()> {
        job.begin("counting transitions")?;
        self.links.clear();
        self.links.set_ragged(&links::count(&interactions.activity.streams, interactions.log.items, job)?);
        Ok(())
    }

    fn cost(&self, interactions: &Interactions) -> f64 {
        3e-7 * interactions.activity.streams.values().len() as f64
    }
}

impl Update for Transitions {
    fn revise(&mut self, source: &dyn Source, revision: &Revision, job: &Job) -> Result<()> {
        let differences = links::differences(
            [&revision.before, &revision.after].map(|interactions| &interactions.activity.streams),
            revision.items,
            job,
        )?;
        let changed = || revision.items.iter().zip(differences.rows()).filter(|(_, row)| !row.is_empty());
        self.links.prepare_for(source, changed().count())?;
        for (&item, difference) in changed() {
            job.check()?;
            self.links.set_row(source, item, &links::sum(self.links.row(source, item)?, difference))?;
        }
        Ok(())
    }

    fn recount(&mut self, source: &dyn Source, interactions: &Interactions, job: &Job) -> Result<()> {
        let trained = |row: &[Link]| row.first().map_or(0.0, |header| header.counts[1]);
        let before: Vec<f32> = self.links.all(source)?.into_iter().map(trained).collect();
        let counted = links::count(&interactions.activity.streams, interactions.log.items, job)?;
        let row = |(item, row): (usize, &[Link])| {
            links::sum(row, &[Link::header(0.0, before.get(item).copied().unwrap_or(0.0) - trained(row))])
        };
        self.links.set_ragged(&counted.rows().enumerate().map(row).collect());
        Ok(())
    }
}

impl Features for Transitions {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        self.links.validate_sparse(sizes.items, sizes.items)
    }

    fn features(&self, _: Context) -> Result<FeatureTable> {
        let feature = |source, window, weight| Feature::sparse(source, window).concave(weight);
        Ok(vec![
            (RECOMMEND | TOGETHER, feature("after", Window::All, 0.5)),
            (RECOMMEND, feature("after", Window::Recent, 0.0)),
            (RECOMMEND, feature("before", Window::All, 0.0)),
            (TOGETHER, feature("before", Window::All, 0.5)),
            (NEXT, feature("next", Window::Last, 6.0)),
            (NEXT, feature("second", Window::Previous, 1.0)),
            (NEXT, feature("after", Window::Recent, 1.0)),
            (NEXT, feature("before", Window::Last, 0.5)),
            (NEXT, Feature::sparse("new_steps", Window::Last).raw(1.0).fixed()),
            (SCORE, Feature::pool("company", Window::All)),
            (SCORE, Feature::pool("company", Window::Recent)),
            (SCORE, Feature::pool("company", Window::Last)),
            (AUDIENCE, feature("before", Window::Last, 0.0)),
        ])
    }

    fn feature_values<'a>(&'a self, features: &[&Feature], asked: &mut Inquiry<'a>) -> Result<Vec<FeatureValues<'a>>> {
        let Inquiry { query, context, ref mut tally } = *asked;
        let values_of = |feature: &&Feature| {
            let position = match feature.source.as_str() {
                "new_steps" => None,
                "company" => {
                    return Ok(self.company(asked.query.profile(feature.window, asked.context)?, asked.context));
                }
                _ => Some(position(feature).ok_or_else(|| feature.unknown())?),
            };
            for item in query.window(feature.window, context)? {
                let weighed = |share: Entry| Entry::new(share.index, item.value * share.value);
                match position {
                    Some(position) => tally.add_all(self.shares(context.source, item.index, position)?.map(weighed)),
                    None => tally.add_all(self.new_steps(item.index, context.source)?.into_iter().map(weighed)),
                }
            }
            Ok(FeatureValues::Sparse(tally.take()))
        };
        features.iter().map(values_of).collect()
    }

    fn causes(&self, feature: &Feature, past: &[u32], item: u32, context: Context) -> Result<Vec<f32>> {
        let positions = position(feature).map_or(vec![AFTER, BEFORE], |position| vec![position]);
        let mut causes = Vec::with_capacity(past.len());
        self.links.for_each(context.source, past, |_, row| {
            let links = row.get(1..).unwrap_or_default();
            let counts = links.binary_search_by_key(&item, |link| link.item).map_or([0.0; 4], |at| links[at].counts);
            causes.push(positions.iter().map(|&position| scale(row, position) * counts[position].max(0.0)).sum());
        })?;
        Ok(causes)
    }
}

impl Describe for Transitions {}
