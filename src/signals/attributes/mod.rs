//! The `attributes` signal: brand, author, price and the like, matched as the words of a text are.

mod encoding;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use self::encoding::Encoding;
use super::feature::{AUDIENCE, Feature, FeatureTable, NEXT, PERSONAL, RECOMMEND, SIMILAR, TASTE, TOGETHER, TRENDING};
use super::index::Index;
use super::popularity::predict_popularity;
use super::query::Window;
use super::space::Space;
use super::topics::Topics;
use super::{Context, Describe, FeatureValues, Features, Inquiry, ItemChanges, Learn, Sizes, TrainingData, Update};
use crate::error::Result;
use crate::job::Job;
use crate::kernels::svd::Problem;
use crate::kernels::{Entry, Tally, sparse};
use crate::memory::Work;
use crate::sections::{Blob, Column, Source, sections};

const TOPICS: usize = 48;
/// Postings that one query reads. What is left out is common values, which the topics cover.
const POSTINGS_READ: usize = 10_000;
/// The most informative attributes, each of which is a feature of its own in the pool.
const FEATURED: usize = 5;
/// From this agreement on, attributes count in full in the weights that are not learned.
const FULL_AGREEMENT: f32 = 0.25;
/// The length of their block in an item's features for predicted ratings.
const DESCRIPTION_WEIGHT: f32 = 0.7;
const SAME: &str = "same ";

/// What a query needs, without the keys of all values.
#[derive(Default, Serialize, Deserialize)]
struct Overview {
    /// From 0 to 1: how much the attributes say about who wants an item.
    strength: f32,
    featured: Vec<String>,
    /// For each term of the training, its name's place in `featured`; past the end if it has none.
    places: Vec<u8>,
}

sections! {
    pub struct AttributeSignal {
        /// With each term's part in predicted popularity.
        encoding: Blob<(Encoding, Vec<f32>)> = Blob::new("attribute_encoding"),
        summary: Blob<Overview> = Blob::new("attribute_summary"),
        /// The log count of likes that an item's attributes would lead one to expect, about the mean.
        predicted_popularity: Column<f32> = Column::new("attribute_priors"),
        index: Index = Index::new(["attribute_terms", "attribute_postings"]),
        topics: Topics = Topics::new(["attribute_vectors", "attribute_codes", "attribute_basis", "attribute_emphasis"]),
    }
}

impl AttributeSignal {
    /// The weighted mean of some items' rows. `value` says what each entry counts for.
    fn profile(&self, source: &dyn Source, items: &[Entry], value: fn(&Entry) -> f32) -> Result<HashMap<u32, f32>> {
        let (mut profile, total) =
            (HashMap::new(), items.iter().map(|item| item.value).sum::<f32>().max(f32::MIN_POSITIVE));
        for item in items {
            for entry in self.index.terms.row(source, item.index)? {
                *profile.entry(entry.index).or_insert(0.0) += item.value / total * value(entry);
            }
        }
        Ok(profile)
    }

    fn shared(&self, source: &dyn Source, items: &[Entry], tally: &mut Tally) -> Result<Vec<Entry>> {
        let profile = self.profile(source, items, |entry| entry.value)?;
        let mut terms: Vec<Entry> = profile.into_iter().map(|(term, value)| Entry::new(term, value)).collect();
        terms.sort_unstable_by(Entry::largest_first);
        let mut budget = POSTINGS_READ;
        for term in terms.iter().take(POSTINGS_READ / 100) {
            let posting = self.index.postings.row(source, term.index)?;
            if let Some(left) = budget.checked_sub(posting.len()) {
                budget = left;
                tally.add_row(term.value, posting);
            }
        }
        Ok(tally.take())
    }

    /// For an item, the share of `items` that have each of its values of one attribute.
    fn same<'a>(&'a self, source: &'a dyn Source, items: &[Entry], place: usize) -> Result<FeatureValues<'a>> {
        let (places, profile) = (&self.summary.get(source)?.places, self.profile(source, items, |_| 1.0)?);
        Ok(FeatureValues::Each(Box::new(move |items, values| {
            self.index.terms.for_each(source, items, |at, terms| {
                let own =
                    terms.iter().filter(|term| places.get(term.at()).is_some_and(|&own| usize::from(own) == place));
                let (sum, count) = own.fold((0.0, 0.0_f32), |(sum, count), term| {
                    (sum + profile.get(&term.index).unwrap_or(&0.0), count + 1.0)
                });
                values[at] = sum / count.max(1.0);
            })
        })))
    }
}

impl Learn for AttributeSignal {
    fn applies(&self, TrainingData { data, .. }: &TrainingData) -> bool {
        (0..data.items.len() as u32).any(|item| data.attributes.of(item).next().is_some())
    }

    fn memory(&self, work: &Work) -> f64 {
        work.attributes * 200.0 + work.attributes.min(work.items) * (TOPICS + 12) as f64 * 24.0
    }

    fn fit(&mut self, TrainingData { data, interactions, .. }: &TrainingData, job: &Job) -> Result<()> {
        job.begin("indexing attributes")?;
        let (encoding, rows) = Encoding::fit(&data.attributes, &interactions.activity.histories, interactions.seed);
        let columns = rows.transpose(encoding.terms.len());
        let rank = TOPICS.min(columns.len()).min(rows.len()).max(2);
        let terms = Problem { rows: &rows, columns: &columns, centre: None };
        self.topics.fit(&terms, rank, data.items.len(), interactions.seed, job)?;
        let popularity = predict_popularity(&rows, columns.len(), interactions.activity, job)?;
        self.index.set(rows, columns, job)?;

        let mut featured: Vec<usize> = (0..encoding.names.len()).collect();
        featured.sort_by(|&a, &b| encoding.names[b].agreement.total_cmp(&encoding.names[a].agreement));
        featured.truncate(FEATURED);
        let place = |name: u32| featured.iter().position(|&own| own == name as usize).unwrap_or(FEATURED) as u8;
        self.summary.set(Overview {
            strength: (encoding.agreement() / FULL_AGREEMENT).clamp(0.02, 1.0),
            featured: featured.iter().map(|&name| encoding.names[name].name.clone()).collect(),
            places: encoding.terms.iter().map(|term| place(term.name)).collect(),
        });
        self.predicted_popularity.set_all(&popularity.predictions);
        self.encoding.set((encoding, popularity.weights));
        Ok(())
    }
}

impl Update for AttributeSignal {
    fn take_items(&mut self, source: &dyn Source, changes: &ItemChanges) -> Result<()> {
        // A scan needs a row for every item.
        if self.topics.space.codes.len() < changes.items {
            self.topics.space.set_row(source, changes.items as u32 - 1, &[])?;
        }
        if changes.described.is_empty() {
            return Ok(());
        }
        let (encoding, popularity) = self.encoding.get_mut(source)?;
        let rows = encoding.take(changes.attributes, changes.described);
        let rows: Vec<(u32, Vec<Entry>)> =
            changes.described.iter().copied().zip(rows.rows().map(<[_]>::to_vec)).collect();
        for (item, row) in &rows {
            // A training predicts each item without its own count. Adding only the change keeps it so.
            let change = sparse::dot(row, popularity) - sparse::dot(self.index.terms.row(source, *item)?, popularity);
            self.predicted_popularity.set(source, *item, self.predicted_popularity.get(source, *item)? + change)?;
            self.topics.space.set_row(source, *item, &self.topics.of(source, row)?)?;
        }
        self.index.update(source, &rows)
    }
}

impl Features for AttributeSignal {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        let (terms, are_finite) =
            (self.index.postings.len(), |values: &[f32]| values.iter().all(|value| value.is_finite()));
        self.encoding.expect(move |(encoding, popularity)| encoding.is_sound() && are_finite(popularity));
        self.summary.expect(|summary| summary.strength.is_finite());
        self.predicted_popularity.validate(sizes.items)?;
        self.index.validate(sizes.items, terms)?;
        self.topics.validate(sizes.items, terms)
    }

    fn features(&self, context: Context) -> Result<FeatureTable> {
        let Overview { strength, featured, .. } = self.summary.get(context.source)?;
        let topics = |window, weight: f32| Feature::dense("topics", window).raw(strength * weight).content();
        let shared = |window, weight: f32| Feature::sparse("shared", window).raw(strength * weight).content();
        let mut table = vec![
            (RECOMMEND | TOGETHER, topics(Window::All, 1.5)),
            (RECOMMEND | TOGETHER, shared(Window::All, 2.0)),
            (NEXT, topics(Window::Recent, 1.5)),
            (NEXT, shared(Window::Recent, 2.0)),
            // Topics blur one category into the next, so a related item is chiefly one with the very same values.
            (SIMILAR, topics(Window::Last, 0.3)),
            (SIMILAR, shared(Window::Last, 1.2)),
            (AUDIENCE, topics(Window::Last, 1.0)),
            (AUDIENCE, shared(Window::Last, 0.5)),
            (TASTE, topics(Window::All, 1.0)),
        ];
        for (tasks, window) in [(NEXT, Window::Last), (PERSONAL, Window::All)] {
            table.extend(featured.iter().map(|name| (tasks, Feature::pool(&format!("{SAME}{name}"), window))));
        }
        table.push((PERSONAL | TRENDING, Feature::prior("predicted_popularity").content()));
        Ok(table)
    }

    fn prior(&self, _: &Feature, items: &[u32], context: Context) -> Result<Vec<f32>> {
        self.predicted_popularity.map(context.source, items, |_, value| value)
    }

    fn values_of<'a>(&'a self, feature: &Feature, asked: &mut Inquiry<'a>) -> Result<FeatureValues<'a>> {
        let (source, items) = (asked.context.source, asked.query.profile(feature.window, asked.context)?);
        match feature.source.as_str() {
            "topics" => FeatureValues::direction(&self.topics.space, &items, source),
            "shared" => self.shared(source, &items, &mut asked.tally).map(FeatureValues::Sparse),
            other => {
                let featured = &self.summary.get(source)?.featured;
                let place = featured.iter().position(|name| Some(name.as_str()) == other.strip_prefix(SAME));
                self.same(source, &items, place.ok_or_else(|| feature.unknown())?)
            }
        }
    }

    fn space(&self) -> Option<&Space> {
        Some(&self.topics.space)
    }

    fn causes(&self, _: &Feature, past: &[u32], item: u32, context: Context) -> Result<Vec<f32>> {
        let (own, mut causes) = (self.index.terms.row(context.source, item)?, Vec::with_capacity(past.len()));
        self.index.terms.for_each(context.source, past, |_, row| causes.push(sparse::dot_sorted(own, row)))?;
        Ok(causes)
    }
}

impl Describe for AttributeSignal {
    fn likeness(&self, items: [u32; 2], Context { source, .. }: Context) -> Result<Option<f32>> {
        let [one, other] = items.map(|item| self.index.terms.row(source, item));
        Ok(Some(self.summary.get(source)?.strength * sparse::dot_sorted(one?, other?)))
    }

    fn description_width(&self) -> usize {
        self.topics.space.width()
    }

    fn describe(&self, source: &dyn Source, item: u32, block: &mut [f32]) -> Result<()> {
        self.topics.space.add_direction(source, block, DESCRIPTION_WEIGHT, item)
    }
}
