//! The language models, on generated texts whose topics are known.

use rand::RngExt;
use serde_json::{Value, json};

use super::*;
use crate::data::corpus::{Corpus, CorpusBuilder, Document};
use crate::kernels::{self, simd};

const TOPICS: usize = 5;
const DOCUMENTS: usize = 200;
const LANGUAGE_MODELS: [&str; 3] = ["rnn", "lda", "lda_pca"];

fn options(given: Value) -> Options {
    Options::new(given.as_object().unwrap().clone()).unwrap()
}

fn corpus(texts: impl Iterator<Item = String>) -> Corpus {
    let mut builder = CorpusBuilder::default();
    builder
        .add(&texts.map(|text| Document { title: String::new(), text }).collect::<Vec<_>>(), &Job::default())
        .unwrap();
    builder.finish(&options(json!({"stop_words": []})), &Job::default()).unwrap()
}

/// Document `i` takes four words in five from topic `i % TOPICS` and the rest from the next. An empty one is last.
fn planted() -> Corpus {
    let mut random = kernels::random(5, 0);
    let mut word = |document: usize| {
        let topic = (document + usize::from(random.random_bool(0.2))) % TOPICS;
        format!("t{topic}w{} ", random.random_range(0..30))
    };
    corpus((0..DOCUMENTS).map(|document| (0..60).map(|_| word(document)).collect()).chain([String::new()]))
}

fn topic_of(corpus: &Corpus, word: usize) -> usize {
    corpus.vocabulary.words[word][1..2].parse().unwrap()
}

fn train(corpus: &Corpus, given: Value, threads: usize) -> Result<LearnedVectors> {
    let (options, pool) = (options(given), rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let learn = if options.algorithm == Algorithm::Rnn { rnn::learn } else { lda::learn };
    pool.install(|| learn(corpus, &options, &Job::default()))
}

fn largest(values: impl Iterator<Item = f32>) -> usize {
    values.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0
}

#[test]
fn lda_finds_planted_topics_and_their_shares_on_any_number_of_threads() {
    let corpus = planted();
    for threads in [1, 3] {
        let found = train(&corpus, json!({"algorithm": "lda", "dimensions": TOPICS}), threads).unwrap();
        let matched: Vec<usize> =
            (0..TOPICS).map(|topic| largest(found.items.row_slice(topic).iter().copied())).collect();
        for (word, shares) in found.words.row_slices().enumerate() {
            assert_eq!(
                largest(shares.iter().copied()),
                matched[topic_of(&corpus, word)],
                "{}",
                corpus.vocabulary.words[word]
            );
        }
        for (text, shares) in corpus.texts.rows().zip(found.items.row_slices()).take(DOCUMENTS) {
            for topic in 0..TOPICS {
                let planted =
                    text.iter().filter(|&&word| topic_of(&corpus, word as usize) == topic).count() as f32 / 60.0;
                assert!((shares[matched[topic]] - planted).abs() < 0.05, "{shares:?} against {planted}");
            }
        }
    }
}

#[test]
fn each_model_beats_word_counts_and_puts_words_beside_their_documents() {
    let corpus = planted();
    for algorithm in LANGUAGE_MODELS {
        let found = train(&corpus, json!({"algorithm": algorithm, "dimensions": TOPICS}), 1).unwrap();
        let figure = |name: &str| found.figures[name].as_f64().unwrap();
        assert!(figure("perplexity") < 0.7 * figure("unigram_perplexity"), "{algorithm}: {:?}", found.figures);
        let loss = found.figures["loss"].as_array().unwrap();
        assert_eq!(json!(loss.len()), found.settings["epochs"]);
        assert!(loss[loss.len() - 1].as_f64() < loss[0].as_f64(), "{algorithm}");
        for item in 0..DOCUMENTS {
            let word =
                largest(found.words.row_slices().map(|word| simd::dot(&simd::unit(word), found.items.row_slice(item))));
            assert_eq!(topic_of(&corpus, word), item % TOPICS, "{algorithm}, document {item}");
        }
        assert!(simd::is_zero(found.items.row_slice(DOCUMENTS)), "{algorithm}");
    }
}

#[test]
fn lda_pca_gives_uncorrelated_features_of_equal_spread() {
    let found = train(&planted(), json!({"algorithm": "lda_pca", "dimensions": TOPICS}), 1).unwrap();
    let covariance = kernels::linear::gram(&found.items, &Job::default()).unwrap() * (TOPICS as f64 / DOCUMENTS as f64);
    // Shares sum to one, so the last component is empty.
    let expected = ndarray::Array2::from_shape_fn((TOPICS, TOPICS), |(a, b)| f64::from(a == b && a < TOPICS - 1));
    assert!((&covariance - expected).iter().all(|error| error.abs() < 0.06), "{covariance}");
}

#[test]
fn a_stored_encoder_gives_a_trained_text_its_vector_and_one_seed_gives_one_model() {
    let corpus = planted();
    for algorithm in LANGUAGE_MODELS {
        let seeded = |seed: u64| {
            train(&corpus, json!({"algorithm": algorithm, "dimensions": 17, "epochs": 2, "seed": seed}), 1).unwrap()
        };
        let found = seeded(1);
        let stored: Encoder = postcard::from_bytes(&postcard::to_stdvec(&found.encoder).unwrap()).unwrap();
        assert!(stored.fits(corpus.vocabulary.len(), 17) && !stored.fits(corpus.vocabulary.len() + 1, 17));
        assert_eq!(stored.encode(corpus.texts.row(7)).unwrap(), found.items.row_slice(7), "{algorithm}");
        assert!(found.items == seeded(1).items && found.items != seeded(2).items, "{algorithm}");
    }
}

#[test]
fn the_least_text_trains_at_any_width() {
    for texts in [&["word"][..], &["one two", "", "two three one"]] {
        let corpus = corpus(texts.iter().map(|text| text.to_string()));
        for (algorithm, width) in LANGUAGE_MODELS.into_iter().flat_map(|algorithm| [(algorithm, 1), (algorithm, 300)]) {
            let found = train(&corpus, json!({"algorithm": algorithm, "dimensions": width}), 2).unwrap();
            assert!(found.items.is_finite() && found.words.is_finite(), "{algorithm}, {width}");
            assert!(found.encoder.fits(corpus.vocabulary.len(), width), "{algorithm}, {width}");
            assert_eq!((found.items.nrows(), &found.figures["perplexity"]), (texts.len(), &Value::Null));
        }
    }
}

#[test]
fn a_wild_learning_rate_is_reported() {
    for rate in [1e3, 1e9] {
        let error = train(&planted(), json!({"algorithm": "rnn", "learning_rate": rate}), 1).err().unwrap();
        assert_eq!(error.to_string(), diverged().to_string());
    }
}
