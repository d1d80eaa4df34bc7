//! The `words` signal: BM25 search, TF-IDF cosines through an inverted index, words of titles, and LSA topics.

mod index;
mod matching;
mod search;
mod terms;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use self::index::TextIndex;
pub use self::search::{Catalogue, Matches, Suggestion};
use super::feature::{
    AUDIENCE, Feature, FeatureTable, NEXT, PERSONAL, RECOMMEND, SEARCH, SIMILAR, TASTE, TOGETHER, TRENDING,
};
use super::popularity::predict_popularity;
use super::query::{Text, Window};
use super::space::Space;
use super::topics::Topics;
use super::{
    Context, Describe, FeatureValues, Features, Inquiry, ItemChanges, Learn, Search, Sizes, TrainingData, Update,
};

use crate::error::Result;
use crate::events::activity::Activity;
use crate::job::Job;

use crate::kernels::svd::Problem;
use crate::kernels::{Entry, Sparse, simd, sparse};
use crate::memory::Work;
use crate::sections::{Blob, Column, Element, Resident, Section, Sections, Source, sections};
use crate::text::analyzer::Analyzer;
use crate::text::synonyms::Synonyms;

const TOPICS: usize = 100;
/// The length of their block in an item's features for predicted ratings.
const DESCRIPTION_WEIGHT: f32 = 0.7;

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    /// With its title.
    Text,
    Title,
}

impl Field {
    const BOTH: [Self; 2] = [Self::Text, Self::Title];
}

#[derive(Clone, Copy)]
pub struct TermStatistics {
    pub idf: f32,
    /// How many documents held it at the training.
    pub frequency: u32,
}

/// Zeros for a term outside the vocabulary.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct TermWeights {
    /// The mean weight in a text, and the sum of the squared weights.
    pub mean: f32,
    pub energy: f32,
    /// A text's dot product with these is its item's predicted popularity.
    pub popularity: f32,
}

impl Element for TermWeights {
    fn is_sound(&self) -> bool {
        (self.mean + self.energy.sqrt() + self.popularity).is_finite()
    }
}

/// What an item's text says apart from any query.
#[derive(Clone, Copy, Default, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct TextPriors {
    /// The log count of likes that the text would lead one to expect, about the mean.
    predicted_popularity: f32,
    /// Its distinct terms of the vocabulary.
    length: f32,
}

impl Element for TextPriors {
    fn is_sound(&self) -> bool {
        (self.predicted_popularity + self.length.ln_1p()).is_finite()
    }
}

pub struct Words {
    /// Kept even where the signal is not in use, since the vectors read text too.
    pub analyzer: Blob<Analyzer>,
    pub index: TextIndex,
    synonyms: Blob<Synonyms>,
    /// By term of the vocabulary.
    pub weights: Column<TermWeights>,
    pub topics: Topics,
    /// By item.
    pub priors: Column<TextPriors>,
}

sections!(Words: analyzer, index, synonyms, weights, topics, priors);

impl Default for Words {
    fn default() -> Self {
        Self {
            analyzer: Blob::new("text_analyzer"),
            index: TextIndex::default(),
            synonyms: Blob::new("synonyms"),
            weights: Column::new("term_weights"),
            topics: Topics::new(["topic_vectors", "topic_codes", "topic_basis", "topic_emphasis"]),
            priors: Column::new("text_priors"),
        }
    }
}

impl Words {
    pub fn is_empty(&self) -> bool {
        self.topics.is_empty()
    }

    /// Those by term that only a training writes.
    pub fn constant_sections(&self) -> Vec<&dyn Section> {
        [self.weights.sections(), vec![&self.topics.basis]].concat()
    }

    pub fn set_synonyms(&mut self, source: &dyn Source, groups: &[Vec<String>]) -> Result<()> {
        self.synonyms.keep(source, Synonyms::new(groups))
    }

    /// Frees the rows and columns that queries have worked out.
    pub fn forget_derived(&mut self) {
        self.index.forget_derived();
    }

    fn popularity_of(&self, source: &dyn Source, terms: &[Entry]) -> Result<f32> {
        terms.iter().map(|term| Ok(term.value * self.weights.get(source, term.index)?.popularity)).sum()
    }

    /// A row for each document, at a training.
    fn rows(&self, make: fn(&Self, &dyn Source, u32) -> Result<Vec<Entry>>, job: &Job) -> Result<Sparse> {
        // The records have just been written, so they can be read.
        let fill = |(): &mut (), item: usize, row: &mut Vec<Entry>| {
            row.extend(make(self, &Resident, item as u32).into_iter().flatten())
        };
        Sparse::build(self.index.items(), job, || (), fill)
    }

    /// Sets the priors, and gives each term's part in predicted popularity.
    fn fit_priors(&mut self, texts: &Sparse, terms: usize, activity: &Activity, job: &Job) -> Result<Vec<f32>> {
        job.begin("describing items")?;
        let fit = predict_popularity(texts, terms, activity, job)?;
        let priors = |(item, terms): (usize, &[Entry])| TextPriors {
            predicted_popularity: fit.predictions.get(item).copied().unwrap_or(0.0),
            length: terms.len() as f32,
        };
        self.priors.set_all(&texts.rows().enumerate().map(priors).collect::<Vec<_>>());
        Ok(fit.weights)
    }
}

impl Learn for Words {
    fn applies(&self, training: &TrainingData) -> bool {
        !training.data.corpus.vocabulary.is_empty()
    }

    fn memory(&self, work: &Work) -> f64 {
        let topics = if work.words > 0.0 { (work.items + work.words) * (TOPICS + 12) as f64 * 12.0 } else { 0.0 };
        work.tokens.min(work.items * work.words) * 24.0 + topics
    }

    fn fit(&mut self, TrainingData { data, interactions, .. }: &TrainingData, job: &Job) -> Result<()> {
        /// What a word takes while the index is built.
        const WORD_BYTES: usize = 300;
        job.begin("indexing words")?;
        let vocabulary = &data.corpus.vocabulary;
        let advice = "point \"documents\" at a view of fewer rows";
        crate::memory::require(WORD_BYTES * (vocabulary.len() + vocabulary.others.len()), "indexing words", advice)?;
        self.index.fit(&data.corpus, &data.attributes, job)?;
        self.weights.set_all(&vec![TermWeights::zeroed(); vocabulary.len()]);
        let rows = self.rows(Self::gist, job)?;
        let columns = rows.transpose(vocabulary.len());
        // As many topics as texts would only repeat the TF-IDF cosines, and smooth nothing.
        let rank = TOPICS.min(rows.len().div_ceil(4)).max(2);
        self.topics.fit(
            &Problem { rows: &rows, columns: &columns, centre: None },
            rank,
            data.items.len(),
            interactions.seed,
            job,
        )?;
        drop((rows, columns));
        let rows = self.rows(Self::known_terms, job)?;
        let mut weights = vec![TermWeights::zeroed(); vocabulary.len()];
        for term in rows.values() {
            weights[term.at()].mean += term.value / rows.len() as f32;
            weights[term.at()].energy += term.value * term.value;
        }
        let popularity = self.fit_priors(&rows, vocabulary.len(), interactions.activity, job)?;
        weights.iter_mut().zip(popularity).for_each(|(weights, popularity)| weights.popularity = popularity);
        self.weights.set_all(&weights);
        Ok(())
    }
}

impl Update for Words {
    fn take_items(&mut self, source: &dyn Source, changes: &ItemChanges) -> Result<()> {
        let before = |&(item, _): &(u32, _)| self.popularity_of(source, &self.known_terms(source, item)?);
        let before: Vec<f32> = changes.documents.iter().map(before).collect::<Result<_>>()?;
        self.index.take(source, changes, self.analyzer.get(source)?)?;
        for (&(item, _), before) in changes.documents.iter().zip(before) {
            source.check()?;
            let terms = self.known_terms(source, item)?;
            self.topics.space.set_row(source, item, &self.topics.of(source, &self.gist(source, item)?)?)?;
            // A training predicts each item without its own count. Adding only the change keeps it so.
            let change = self.popularity_of(source, &terms)? - before;
            let predicted_popularity = self.priors.get(source, item)?.predicted_popularity + change;
            self.priors.set(source, item, TextPriors { predicted_popularity, length: terms.len() as f32 })?;
        }
        Ok(())
    }
}

impl Features for Words {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        self.priors.validate(sizes.items)?;
        self.weights.validate(sizes.words)?;
        self.index.validate(sizes)?;

        self.topics.validate(sizes.items, sizes.words)
    }

    fn features(&self, _: Context) -> Result<FeatureTable> {
        let topics = |window, weight| Feature::dense("topics", window).raw(weight);
        let sparse = Feature::sparse;
        let table = [
            (RECOMMEND | TOGETHER, topics(Window::All, 1.5)),
            (RECOMMEND, topics(Window::Lukewarm, 0.0)),
            (RECOMMEND, sparse("texts", Window::All).share(2.0)),
            (TOGETHER, sparse("texts", Window::All).share(1.5)),
            (RECOMMEND | TOGETHER, sparse("titles", Window::All)),
            (NEXT, topics(Window::Last, 0.5)),
            (NEXT, topics(Window::Recent, 1.0)),
            (NEXT, topics(Window::Sequels, 0.0)),
            (NEXT, sparse("texts", Window::Recent).share(1.5)),
            (NEXT, sparse("titles", Window::Last)),
            (NEXT, sparse("mentions", Window::Last)),
            (SIMILAR, topics(Window::Last, 2.0)),
            (SIMILAR, sparse("texts_and_names", Window::Last).raw(0.3)),
            (TASTE, topics(Window::All, 1.0)),
            (AUDIENCE, topics(Window::Last, 1.0)),
            (AUDIENCE, sparse("texts", Window::Last).share(1.0)),
            (PERSONAL | TRENDING, Feature::prior("predicted_popularity")),
            (PERSONAL | TRENDING, Feature::prior("length")),
        ];
        let of_search = Matches::features().into_iter().map(|feature| (SEARCH, feature));
        Ok(table.into_iter().chain(of_search).map(|(tasks, feature)| (tasks, feature.content())).collect())
    }

    fn prior(&self, feature: &Feature, items: &[u32], context: Context) -> Result<Vec<f32>> {
        let value: fn(&TextPriors) -> f32 = match feature.source.as_str() {
            "predicted_popularity" => |priors| priors.predicted_popularity,
            "length" => |priors| priors.length.ln_1p(),
            _ => return Err(feature.unknown()),
        };
        self.priors.map(context.source, items, |_, priors| value(&priors))
    }

    fn feature_values<'a>(&'a self, features: &[&Feature], asked: &mut Inquiry<'a>) -> Result<Vec<FeatureValues<'a>>> {
        let Inquiry { query, context, ref mut tally } = *asked;
        let (source, mut profile) = (context.source, (Window::Text, query.text.terms.clone()));
        let values_of = |feature: &&Feature| {
            if feature.source == "topics" {
                return match feature.window {
                    Window::Text => Ok(FeatureValues::Dense(simd::unit(&self.topics.of(source, &query.text.terms)?))),
                    window => FeatureValues::direction(&self.topics.space, &query.profile(window, context)?, source),
                };
            }
            // With a query's embedding, an item that holds none of its words may rank among those that do.
            if feature.source == "coverage" && !query.text.embedding.is_empty() {
                return Ok(FeatureValues::Sparse(Vec::new()));
            }
            if let Some(values) = query.text.matches.values(&feature.source) {
                return Ok(FeatureValues::Sparse(values));
            }
            if profile.0 != feature.window {
                profile = (feature.window, self.profile(source, &query.profile(feature.window, context)?)?);
            }
            match feature.source.as_str() {
                "texts" => self.match_texts(source, &profile.1, tally)?,
                "texts_and_names" => self.match_texts_and_names(source, &profile.1, tally)?,
                "titles" => self.match_titles(source, &profile.1, tally)?,
                "mentions" => self.match_mentions(source, &profile.1, tally)?,
                _ => return Err(feature.unknown()),
            }
            Ok(FeatureValues::Sparse(tally.take()))
        };
        features.iter().map(values_of).collect()
    }

    fn read_query(&self, source: &dyn Source, search: Search, text: &mut Text) -> Result<()> {
        if self.is_empty() || search.typed.is_empty() {
            return Ok(());
        }
        self.search(source, search, text)
    }

    fn space(&self) -> Option<&Space> {
        Some(&self.topics.space)
    }

    fn causes(&self, feature: &Feature, past: &[u32], item: u32, context: Context) -> Result<Vec<f32>> {
        let field = if feature.source == "texts" { Field::Text } else { Field::Title };
        let own = self.index.row(context.source, item, field)?;
        past.iter().map(|&past| Ok(sparse::dot_sorted(own, self.terms(context.source, past)?))).collect()
    }
}

impl Describe for Words {
    fn likeness(&self, [one, other]: [u32; 2], Context { source, .. }: Context) -> Result<Option<f32>> {
        let (one, other) = (self.terms(source, one)?, self.terms(source, other)?);
        Ok((!one.is_empty() && !other.is_empty()).then(|| sparse::dot_sorted(one, other)))
    }

    fn description_width(&self) -> usize {
        self.topics.space.width()
    }

    fn describe(&self, source: &dyn Source, item: u32, block: &mut [f32]) -> Result<()> {
        self.topics.space.add_direction(source, block, DESCRIPTION_WEIGHT, item)
    }
}
