//! The `vectors` signal: the learned embeddings.
//!
//! The cosine of two input rows says that the items occur in like company. An input row times an output row is what
//! the stream's loss itself trains: the log-odds that one is opened near the other (Djuric et al. 2015).

use super::clusters::Clusters;
use super::feature::{AUDIENCE, Feature, FeatureTable, NEXT, PERSONAL, RECOMMEND, SEARCH, SIMILAR, TASTE, TOGETHER};
use super::packed::Packed;
use super::query::Window;
use super::space::Space;
use super::{Context, Describe, FeatureValues, Features, Inquiry, Learn, Sizes, Update};
use crate::error::Result;
use crate::kernels::{Entry, Matrix, simd};
use crate::memory::Work;
use crate::sections::{Source, damaged, sections};

const OUTPUTS: &str = "item_outputs";

sections! {
    pub struct Vectors {
        /// Kept even where the signal is not in use, for search, labels and the views.
        pub inputs: Space = Space::new(["item_vectors", "item_codes"]),
        pub clusters: Clusters = Clusters::default(),
        /// Empty unless streams were learned from.
        outputs: Packed = Packed::new(OUTPUTS),
    }
    unstored {
        /// Whether an item gets a vector without events. It is set only during a training.
        come_from_content: bool,
    }
}

/// The items' rows at one point of a training. The outputs are packed at once, since they may have long to wait.
pub struct Trained {
    inputs: Matrix,
    outputs: Packed,
}

impl Trained {
    pub fn new([inputs, rows]: [Matrix; 2]) -> Self {
        let mut outputs = Packed::new(OUTPUTS);
        outputs.set(&rows);
        Self { inputs, outputs }
    }
}

impl Vectors {
    pub fn set(&mut self, Trained { inputs, outputs }: Trained, come_from_content: bool) {
        self.inputs.set(&inputs);
        (self.outputs, self.come_from_content) = (outputs, come_from_content);
    }

    /// An empty `vector` stands for zeros.
    pub fn set_input(&mut self, source: &dyn Source, item: u32, vector: &[f32]) -> Result<()> {
        self.clusters.move_item(source, item, [self.inputs.vectors.row(source, item)?, vector])?;
        self.inputs.set_row(source, item, vector)
    }
}

impl Learn for Vectors {
    fn memory(&self, work: &Work) -> f64 {
        work.items * work.dimensions * 6.0
    }

    fn keep_for(&mut self, sources: &[&str]) {
        if !sources.contains(&"odds") {
            self.outputs.clear();
        }
    }
}

impl Update for Vectors {}

impl Features for Vectors {
    fn validate(&mut self, sizes: Sizes) -> Result<()> {
        if self.inputs.vectors.len() != sizes.items || self.inputs.width() == 0 {
            return Err(damaged("item_vectors", "does not match the items"));
        }
        self.inputs.validate(sizes.items)?;
        self.clusters.validate(sizes.items, self.inputs.width())?;
        self.outputs.validate(sizes.items)
    }

    fn features(&self, context: Context) -> Result<FeatureTable> {
        // Leave the vectors out of the cold-start fit if there are words: trained ones have seen events, and
        // inferred ones have not.
        let has_words = context.signals.can_match_words();
        let is_content = self.come_from_content && !has_words;
        let cosine = |window, weight| Feature { is_content, ..Feature::dense("cosine", window).raw(weight) };
        let mut table = vec![
            (RECOMMEND | TOGETHER, cosine(Window::All, 2.0)),
            (RECOMMEND, cosine(Window::Recent, 0.0)),
            (NEXT | SIMILAR | AUDIENCE, cosine(Window::Last, 1.0)),
            (NEXT, cosine(Window::Recent, 1.0)),
            (NEXT, cosine(Window::Sequels, 0.0)),
            (TASTE, cosine(Window::All, 1.0)),
            (SEARCH, cosine(Window::Text, if has_words { 0.1 } else { 0.5 })),
        ];
        if !self.outputs.is_empty() {
            let windows = [(PERSONAL, Window::All), (RECOMMEND | NEXT, Window::Recent), (NEXT, Window::Last)];
            table.extend(windows.map(|(tasks, window)| (tasks, Feature::bulky("odds", window))));
        }
        Ok(table)
    }

    fn values_of<'a>(&'a self, feature: &Feature, asked: &mut Inquiry<'a>) -> Result<FeatureValues<'a>> {
        let Inquiry { query, context: context @ Context { source, .. }, .. } = *asked;
        let items = query.profile(feature.window, context)?;
        match feature.source.as_str() {
            "cosine" if feature.window == Window::Text => Ok(FeatureValues::Dense(simd::unit(&query.text.vector))),
            "cosine" => FeatureValues::direction(&self.inputs, &items, source),
            "odds" => {
                let (mut mean, total) =
                    (vec![0.0; self.inputs.width()], items.iter().map(|item| item.value).sum::<f32>());
                for item in items.iter().filter(|item| item.value > 0.0) {
                    simd::add_scaled(&mut mean, item.value / total, self.inputs.vectors.row(source, item.index)?);
                }
                Ok(self.outputs.probe(source, &mean, |_, odds| odds))
            }
            _ => Err(feature.unknown()),
        }
    }

    fn causes(&self, _: &Feature, past: &[u32], item: u32, context: Context) -> Result<Vec<f32>> {
        let output = self.outputs.sum(context.source, &[Entry::new(item, 1.0)])?;
        let odds = |&past: &u32| Ok(simd::dot(&output, self.inputs.vectors.row(context.source, past)?));
        if output.len() == self.inputs.width() { past.iter().map(odds).collect() } else { Ok(Vec::new()) }
    }

    fn space(&self) -> Option<&Space> {
        Some(&self.inputs)
    }
}

impl Describe for Vectors {
    fn likeness(&self, items: [u32; 2], context: Context) -> Result<Option<f32>> {
        // Words say better how items look: trained vectors are also close for items that merely go together.
        let tells = !context.signals.can_match_words();
        tells.then(|| Ok(self.inputs.cosine(context.source, items)?.max(0.0).powi(2))).transpose()
    }
}
