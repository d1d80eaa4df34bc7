//! From vectors and words to labels: one linear SVM for each label against the rest, and its accuracy in five folds.

mod svm;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::svm::SvmExample;
use crate::error::Result;
use crate::job::Job;
use crate::kernels::{self, Entry, Matrix, MatrixExt, Ragged, Sparse, simd, sparse};

pub const FOLDS: usize = 5;
/// Where more than this share of the items have one label, the labels are topics, of which an item has one.
const MOSTLY: f64 = 0.85;
/// The weights of words that are kept, for all labels together. Each label keeps its largest.
const MOST_WORD_WEIGHTS: usize = 1_000_000;

/// Labelled items.
pub struct Examples {
    /// Each of length one, or zeros.
    vectors: Matrix,
    /// Their weighted terms, if words are learned from, and how many terms there are.
    terms: Sparse,
    words: usize,
    /// Each item's labels, in order and each once. They are numbered from the most used.
    labels: Ragged<u32>,
    /// The number that the caller has for each label.
    pub names: Vec<u32>,
}

/// A label's score is `weights · unit vector + intercept`, and is positive where the SVM says yes.
#[derive(Default, Serialize, Deserialize)]
pub struct Classifier {
    #[serde(with = "kernels::matrix::stored")]
    pub weights: Matrix,
    pub intercepts: Vec<f32>,
}

/// What the SVMs have learned.
pub struct SvmModel {
    pub classifier: Classifier,
    /// For each term, what it adds to the scores of labels.
    pub words: Sparse,
}

/// The share of held-out answers that were right.
pub struct Accuracy {
    pub svm: f64,
    /// That of always giving the commonest answer.
    pub majority: f64,
}

impl Examples {
    /// Takes each item's vector and labels. Items with no label are left out.
    pub fn new<'a>(width: usize, items: impl Iterator<Item = (&'a [f32], &'a [u32])> + Clone) -> Self {
        let usable = || items.clone().filter(|(_, labels)| !labels.is_empty());
        let distinct = |labels: &[u32]| kernels::sparse::counts(labels).into_iter().map(|count| count.index);
        let mut labels: Ragged<u32> = usable().map(|(_, labels)| distinct(labels)).collect();
        let mut uses = kernels::sparse::counts(labels.values());
        uses.sort_by(kernels::Entry::largest_first);
        let numbers: hashbrown::HashMap<u32, u32> = uses.iter().map(|uses| uses.index).zip(0..).collect();
        labels.filter_map(|name| numbers.get(&name).copied());
        labels.rows_mut().for_each(<[u32]>::sort_unstable);
        let vectors = Matrix::from_values(width, usable().flat_map(|(vector, _)| simd::unit(vector)).collect());
        let names = uses.iter().map(|uses| uses.index).collect();
        Self { vectors, terms: Sparse::default(), words: 0, labels, names }
    }

    /// `terms` has a row for each example.
    pub fn add_words(&mut self, terms: Sparse, words: usize) {
        (self.terms, self.words) = (terms, words);
    }

    /// Leaves just the vectors. False if there were no words.
    pub fn drop_words(&mut self) -> bool {
        self.terms = Sparse::default();
        std::mem::take(&mut self.words) > 0
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Whether there is anything to tell apart, and an item for each fold.
    pub fn suffice(&self) -> bool {
        self.len() >= FOLDS && self.labels.rows().any(|labels| labels != self.labels.row(0))
    }

    pub fn have_one_label(&self) -> bool {
        self.labels.rows().filter(|labels| labels.len() == 1).count() as f64 > MOSTLY * self.len() as f64
    }

    pub fn fit(&self, seed: u64, job: &Job) -> Result<SvmModel> {
        job.begin("fitting labels")?;
        self.fit_on(&(0..self.len()).collect::<Vec<_>>(), self.names.len(), seed, job)
    }

    /// For topics, how often the best label is the item's one. Otherwise the mean over the yes/no tasks of the
    /// `most` most used labels.
    pub fn accuracy(&self, most: usize, seed: u64, job: &Job) -> Result<Accuracy> {
        job.begin("testing labels")?;
        let topics = self.have_one_label();
        let count = if topics { self.names.len() } else { self.names.len().min(most) };
        let mut items: Vec<usize> =
            (0..self.len()).filter(|&item| !topics || self.labels.row(item).len() == 1).collect();
        // Dealt in order of their labels, the folds each get their share of every label.
        items.shuffle(&mut kernels::random(seed, 0));
        items.sort_by_key(|&item| self.labels.row(item));
        let mut right = 0;
        for fold in 0..FOLDS {
            job.advance(fold as f32 / FOLDS as f32)?;
            let part = |held: bool| {
                items.iter().zip(0..).filter(move |(_, at)| (at % FOLDS == fold) == held).map(|(&item, _)| item)
            };
            let SvmModel { classifier, words } = self.fit_on(&part(false).collect::<Vec<_>>(), count, seed, job)?;
            for item in part(true) {
                job.check()?;
                let terms = self.terms.row(item).iter().map(|term| (term.value, words.row(term.at())));
                let scores = classifier.scores(self.vectors.row_slice(item), terms).into_iter().zip(0..);
                right += match topics {
                    true => scores
                        .max_by(|a, b| a.0.total_cmp(&b.0))
                        .map_or(0, |(_, best)| usize::from(self.has(item, best))),
                    false => scores.filter(|&(score, label)| (score > 0.0) == self.has(item, label)).count(),
                };
            }
        }
        let uses = (0..count as u32).map(|label| items.iter().filter(|&&item| self.has(item, label)).count());
        let (majority, answers) = match topics {
            true => (uses.max().unwrap_or(0), items.len()),
            false => (uses.map(|uses| uses.max(items.len() - uses)).sum(), items.len() * count),
        };
        Ok(Accuracy { svm: right as f64 / answers as f64, majority: majority as f64 / answers as f64 })
    }

    fn has(&self, item: usize, label: u32) -> bool {
        self.labels.row(item).binary_search(&label).is_ok()
    }

    fn fit_on(&self, items: &[usize], labels: usize, seed: u64, job: &Job) -> Result<SvmModel> {
        let width = self.vectors.ncols();
        let fits = (0..labels as u32).into_par_iter().with_max_len(1).map(|label| {
            let example = |&item: &usize| {
                SvmExample::new(self.vectors.row_slice(item), self.terms.row(item), self.has(item, label))
            };
            let mut random = kernels::random(seed, u64::from(label) + 1);
            let (weights, intercept) =
                svm::fit(items.iter().map(example).collect(), [width, self.words], &mut random, job)?;
            let words = (0..).zip(&weights[width..]).map(|(term, &weight)| Entry::new(term, weight.abs()));
            let mut words: Vec<Entry> = words.filter(|word| word.value > 0.0).collect();
            sparse::keep_largest(&mut words, MOST_WORD_WEIGHTS / labels);
            let words: Vec<Entry> =
                words.iter().map(|word| Entry::new(word.index, weights[width + word.at()])).collect();
            Ok((weights[..width].to_vec(), intercept, words))
        });
        let (weights, intercepts, words): (Vec<Vec<f32>>, _, Vec<_>) =
            fits.collect::<Result<Vec<_>>>()?.into_iter().collect();
        let classifier = Classifier { weights: Matrix::from_values(width, weights.concat()), intercepts };
        Ok(SvmModel { classifier, words: words.into_iter().collect::<Sparse>().transpose(self.words) })
    }
}

impl Classifier {
    /// Each label's score for a vector of length one, and for the weights of some terms with their rows of
    /// [`SvmModel::words`].
    pub fn scores<'a>(&self, unit: &[f32], terms: impl Iterator<Item = (f32, &'a [Entry])>) -> Vec<f32> {
        let rows = self.weights.row_slices().zip(&self.intercepts);
        let mut scores: Vec<f32> = rows.map(|(weights, intercept)| simd::dot(weights, unit) + intercept).collect();
        for (weight, labels) in terms {
            labels.iter().for_each(|label| scores[label.at()] += weight * label.value);
        }
        scores
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    fn examples(width: usize, mut label: impl FnMut(&[f32]) -> Vec<u32>) -> Examples {
        let mut random = kernels::random(1, 0);
        let vectors = Matrix::from_values(width, (0..400 * width).map(|_| random.random_range(-1.0..1.0)).collect());
        let labels: Ragged<u32> = vectors.row_slices().map(&mut label).collect();
        Examples::new(width, vectors.row_slices().zip(labels.rows()))
    }

    fn accuracy(examples: &Examples) -> Accuracy {
        examples.accuracy(usize::MAX, 1, &Job::default()).unwrap()
    }

    #[test]
    fn learns_one_label_an_item() {
        let examples =
            examples(3, |vector| vec![(0..3).max_by(|&a, &b| vector[a].total_cmp(&vector[b])).unwrap() as u32 + 10]);
        let found = accuracy(&examples);
        assert!(examples.have_one_label() && found.svm > 0.95 && found.majority < 0.4, "{}", found.svm);
        let classifier = examples.fit(1, &Job::default()).unwrap().classifier;
        let chosen: Vec<u32> = classifier
            .scores(&[0.0, 1.0, 0.0], std::iter::empty())
            .into_iter()
            .zip(&examples.names)
            .filter(|each| each.0 > 0.0)
            .map(|each| *each.1)
            .collect();
        assert_eq!(chosen, [11]);
    }

    #[test]
    fn learns_several_labels_an_item() {
        let examples =
            examples(4, |vector| (0..4).filter(|&at| vector[at as usize] > 0.0).flat_map(|at| [at, at]).collect());
        let found = accuracy(&examples);
        assert!(!examples.have_one_label() && found.svm > 0.95 && found.majority < 0.6, "{}", found.svm);
    }

    #[test]
    fn folds_see_through_labels_that_can_only_be_learned_by_heart() {
        let mut random = kernels::random(2, 0);
        let found = accuracy(&examples(500, |_| vec![random.random_range(0..2)]));
        assert!(found.svm < 0.58, "{}", found.svm);
    }
}
