//! The `embeddings` signal: vectors from another model, beside the learned ones.

use rayon::prelude::*;

use super::feature::{AUDIENCE, Feature, FeatureTable, NEXT, RECOMMEND, SEARCH, SIMILAR, TASTE, TOGETHER};
use super::query::{Text, Window};
use super::space::Space;
use super::{
    Context, Describe, FeatureValues, Features, Inquiry, ItemChanges, Learn, Search, Sizes, TrainingData, Update,
};
use crate::error::{Result, invalid};
use crate::job::Job;
use crate::kernels::svd::weighted_sum;
use crate::kernels::{MatrixExt, simd};
use crate::memory::Work;
use crate::sections::{Blob, Source, sections};

/// The mean is taken as if there were this many more vectors of zeros, so that a few keep their own directions.
const SHRINKAGE: f32 = 10.0;

sections! {
    pub struct Embeddings {
        space: Space = Space::new(["embedding_vectors", "embedding_codes"]),
        /// The mean direction at the training. Some models put all texts in one narrow cone, and taking it off gives
        /// the cosines of all models about the same spread.
        centre: Blob<Vec<f32>> = Blob::new("embedding_centre"),
    }
}

/// Zeros stay zeros.
fn centre_on(centre: &[f32], vector: &mut [f32]) {
    simd::normalize(vector);
    if !simd::is_zero(vector) {
        simd::add_scaled(vector, -1.0, centre);
        simd::normalize(vector);
    }
}

impl Embeddings {
    /// Zero if the model has none.
    pub fn width(&self) -> usize {
        self.space.width()
    }

    /// Where a vector of the other model points in this space.
    fn direction(&self, source: &dyn Source, vector: &[f32]) -> Result<Vec<f32>> {
        match (vector.len(), self.width()) {
            (_, 0) => Err(invalid!("the option \"vector\" needs a model that was trained with \"embeddings\"")),
            (given, own) if given != own => Err(invalid!(
                "the vector has {given} dimensions and the embeddings have {own}; make it with the model that made them"
            )),
            _ => {
                let mut direction = vector.to_vec();
                centre_on(self.centre.get(source)?, &mut direction);
                Ok(direction)
            }
        }
    }
}

impl Learn for Embeddings {
    fn applies(&self, training: &TrainingData) -> bool {
        !training.data.embeddings.vectors.is_empty()
    }

    /// Their width is not known until they are read, so `fit` asks for its own.
    fn memory(&self, _: &Work) -> f64 {
        0.0
    }

    fn fit(&mut self, TrainingData { data, .. }: &TrainingData, job: &Job) -> Result<()> {
        job.begin("indexing embeddings")?;
        let bytes = 6 * data.items.len() * data.embeddings.vectors.ncols();
        crate::memory::require(bytes, "indexing the embeddings", "use a model with fewer dimensions")?;
        let mut vectors = data.embeddings.vectors.clone();
        vectors.grow_to(data.items.len());
        vectors.normalize_rows();
        let given = vectors.row_slices().filter(|row| !simd::is_zero(row)).count();
        let centre = weighted_sum(&vectors, std::iter::repeat((given as f32 + SHRINKAGE).recip()));
        vectors.par_rows_mut().for_each(|row| centre_on(&centre, row));
        self.space.set_codes(&vectors);
        self.centre.set(centre);
        Ok(())
    }
}

impl Update for Embeddings {
    fn take_items(&mut self, source: &dyn Source, changes: &ItemChanges) -> Result<()> {
        if self.space.codes.len() < changes.items {
            self.space.set_row(source, changes.items as u32 - 1, &[])?;
        }
        changes.embeddings.iter().try_for_each(|&(item, vector)| {
            let direction = if vector.is_empty() { Vec::new() } else { self.direction(source, vector)? };
            self.space.set_row(source, item, &direction)
        })
    }
}

impl Features for Embeddings {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        let width = self.width();
        self.centre.expect(move |centre| centre.len() == width && centre.iter().all(|value| value.abs() <= 1.0));
        self.space.validate(sizes.items)
    }

    fn features(&self, _: Context) -> Result<FeatureTable> {
        let cosine = |window, weight| Feature::dense("cosine", window).raw(weight).content();
        Ok(vec![
            (RECOMMEND | TOGETHER, cosine(Window::All, 2.0)),
            (RECOMMEND, cosine(Window::Lukewarm, 0.0)),
            (NEXT | AUDIENCE, cosine(Window::Last, 1.0)),
            (NEXT, cosine(Window::Recent, 1.0)),
            (SIMILAR, cosine(Window::Last, 3.0)),
            (SEARCH, cosine(Window::Text, 2.0)),
            (TASTE, cosine(Window::All, 1.0)),
        ])
    }

    fn values_of<'a>(&'a self, feature: &Feature, asked: &mut Inquiry<'a>) -> Result<FeatureValues<'a>> {
        let Inquiry { query, context, .. } = *asked;
        match (feature.source.as_str(), feature.window) {
            ("cosine", Window::Text) => Ok(FeatureValues::Dense(query.text.embedding.clone())),
            ("cosine", window) => {
                FeatureValues::direction(&self.space, &query.profile(window, context)?, context.source)
            }
            _ => Err(feature.unknown()),
        }
    }

    fn read_query(&self, source: &dyn Source, search: Search, text: &mut Text) -> Result<()> {
        let direction = search.vector.map(|vector| self.direction(source, vector)).transpose()?;
        text.embedding = direction.filter(|direction| !simd::is_zero(direction)).unwrap_or_default();
        Ok(())
    }

    fn space(&self) -> Option<&Space> {
        Some(&self.space)
    }
}

impl Describe for Embeddings {}
