//! Every option with its default and range, once. `None` stands for "auto": the data decides.

pub mod by_attribute;
mod effort;
mod inputs;
pub mod kinds;
pub mod lists;
pub mod reader;
mod search;

use serde_json::{Map, Value};

pub use self::effort::Effort;
pub use self::inputs::{About, INPUT_KINDS, Input, InputField, InputKind, Inputs, Join, OurTable};
use self::reader::OptionReader;
pub use self::search::Searchable;
use crate::error::{Result, excerpt, invalid};
use crate::limits;
use crate::text::analyzer::TextOptions;

pub type Json = Map<String, Value>;

/// A value that is one of a few names, as some options are.
pub trait Choice: Copy + PartialEq + 'static {
    const ALL: &'static [Self];
    fn name(self) -> &'static str;
}

macro_rules! choice {
    ($(#[$about:meta])* $type:ident { $($(#[$each:meta])* $variant:ident = $name:literal),+ $(,)? }) => {
        // Stored models hold the variant's position, so new ones go last.
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $type { $($(#[$each])* $variant),+ }

        impl $crate::options::Choice for $type {
            const ALL: &'static [Self] = &[$(Self::$variant),+];
            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }
        }
    };
}
pub(crate) use choice;

choice!(#[derive(Default)] Algorithm {
    #[default]
    Hdv = "hdv",
    Paragraph2Vec = "paragraph2vec",
    Word2Vec = "word2vec",
    Item2Vec = "item2vec",
    Rnn = "rnn",
    Lda = "lda",
    LdaPca = "lda_pca",
    Lsa = "lsa",
    Pca = "pca",
    Imported = "imported",
});
choice!(Architecture { Cbow = "cbow", Skipgram = "skipgram" });
choice!(Loss { NegativeSampling = "negative_sampling", HierarchicalSoftmax = "hierarchical_softmax" });
choice!(Solver { Normal = "normal", Gradient = "gradient" });

/// The options of `recsys_fit_users`.
pub const RATING_OPTIONS: &[&str] = &["biases", "lambda", "solver", "iterations", "refine"];
/// The options that describe the data, beside the inputs. They stay with a model until they are given again.
const DATA_OPTIONS: &[&str] = &["kinds", "goal", "lists", "stop_words", "synonyms", "searchable"];
/// The options that say how a call runs, and not what it learns.
pub const RUN_OPTIONS: &[&str] = &["seed", "threads", "progress"];

#[derive(Clone, Debug)]
pub struct Options {
    /// As the user wrote them.
    pub given: Json,
    pub inputs: Inputs,
    pub effort: Effort,
    pub algorithm: Algorithm,
    pub architecture: Architecture,
    pub loss: Loss,
    pub dimensions: usize,
    pub window: usize,
    pub stream_window: usize,
    pub negative: usize,
    pub alpha: Option<f32>,
    pub user_layer: bool,
    pub epochs: Option<usize>,
    pub learning_rate: Option<f32>,
    pub sample: Option<f32>,
    pub text: TextOptions,
    pub synonyms: Vec<Vec<String>>,
    /// In lower case, as are the names of kinds. `signals` knows which there are.
    pub signals: Option<Vec<String>>,
    pub kinds: Vec<(String, kinds::Given)>,
    pub goal: Option<Vec<String>>,
    /// The defaults for the options of lists.
    pub lists: Json,
    pub biases: bool,
    pub liked_above: Option<f32>,
    pub lambda: Option<f32>,
    pub solver: Solver,
    pub iterations: usize,
    pub refine: usize,
    pub seed: u64,
    pub threads: Option<usize>,
    pub progress: Option<bool>,
}

impl Options {
    pub fn new(given: Json) -> Result<Self> {
        let mut read = OptionReader::new(&given);
        let options = Self {
            given: given.clone(),
            inputs: Inputs::read(&mut read)?,
            effort: Effort(read.number("effort", 0.01..=100.0)?.unwrap_or(1.0)),
            algorithm: read.choice("algorithm")?.unwrap_or_default(),
            architecture: read.choice("architecture")?.unwrap_or(Architecture::Skipgram),
            loss: read.choice("loss")?.unwrap_or(Loss::NegativeSampling),
            dimensions: read.whole("dimensions", 1..=limits::DIMENSIONS)?.unwrap_or(100),
            window: read.whole("window", 1..=100)?.unwrap_or(5),
            stream_window: read.whole("stream_window", 1..=100)?.unwrap_or(5),
            negative: read.whole("negative", 1..=100)?.unwrap_or(5),
            alpha: read.number("alpha", 0.0..=1000.0)?,
            user_layer: read.flag("user_layer")?.unwrap_or(false),
            epochs: read.whole("epochs", 1..=1_000_000)?,
            learning_rate: read.number("learning_rate", 1e-9..=1e9)?,
            sample: read.number("sample", 0.0..=1.0)?,
            text: TextOptions {
                min_count: read.whole("min_count", 1..=1_000_000_000)?,
                max_vocabulary: read.whole("max_vocabulary", 1..=100_000_000)?,
                stop_words: read.stop_words("stop_words")?,
                stemming: read.flag("stemming")?.unwrap_or(true),
                markup: read.flag("markup")?.unwrap_or(true),
            },
            synonyms: search::synonyms(&mut read)?,
            signals: read.names("signals")?,
            kinds: kinds::read(&mut read)?,
            goal: read.names("goal")?,
            lists: lists::defaults(&mut read)?,
            biases: read.flag("biases")?.unwrap_or(true),
            liked_above: read.number("liked_above", -limits::RATING..=limits::RATING)?,
            lambda: read.number("lambda", 0.0..=1e12)?,
            solver: read.choice("solver")?.unwrap_or(Solver::Normal),
            iterations: read.whole("iterations", 1..=1_000_000)?.unwrap_or(100),
            refine: read.whole("refine", 0..=1000)?.unwrap_or(0),
            seed: read.whole("seed", 0..=usize::MAX)?.unwrap_or(1) as u64,
            threads: read.whole("threads", 1..=256)?,
            progress: read.flag("progress")?,
        };
        read.refuse_the_rest()?;
        options.check_combinations()?;
        Ok(options)
    }

    /// Those `given` for a retraining, with those of the `stored` ones that describe the data.
    pub fn replacing(mut stored: Json, given: Json) -> Result<Self> {
        let imports =
            given.get("algorithm").and_then(Value::as_str).is_some_and(|name| name.eq_ignore_ascii_case("imported"));
        let describes_data = |name: &str| Inputs::is_option(name) || DATA_OPTIONS.contains(&name);
        stored.retain(|name, _| describes_data(name) && (imports || name != "vectors"));
        stored.extend(given);
        Self::new(stored)
    }

    /// The options that were given, and that play no part with the algorithm, the loss or the solver.
    pub fn ignored(&self) -> Vec<&'static str> {
        use Algorithm::{Hdv, Imported, Item2Vec, Lda, LdaPca, Paragraph2Vec, Rnn, Word2Vec};
        let is = |some: &[Algorithm]| some.contains(&self.algorithm);
        let by_sgd = is(&[Hdv, Paragraph2Vec, Word2Vec, Item2Vec]);
        let read = [
            ("dimensions", !is(&[Imported])),
            ("epochs", by_sgd || is(&[Rnn, Lda, LdaPca])),
            ("learning_rate", by_sgd || is(&[Rnn])),
            ("alpha", is(&[Hdv])),
            ("architecture", by_sgd),
            ("loss", by_sgd),
            ("negative", by_sgd && self.loss == Loss::NegativeSampling),
            ("window", by_sgd && !is(&[Item2Vec])),
            ("sample", by_sgd && !is(&[Item2Vec])),
            ("stream_window", is(&[Hdv, Item2Vec])),
            ("iterations", self.solver == Solver::Gradient),
        ];
        let is_given = |name: &str| self.given.get(name).is_some_and(|value| !value.is_null() && value != "auto");
        read.into_iter().filter(|&(name, is_read)| !is_read && is_given(name)).map(|(name, _)| name).collect()
    }

    /// These options with `changes` laid over them.
    pub fn with(&self, changes: &Json) -> Result<Self> {
        let mut given = self.given.clone();
        given.extend(changes.clone());
        Self::new(given)
    }

    pub fn uses(&self, signal: &str) -> bool {
        self.signals.as_ref().is_none_or(|chosen| chosen.iter().any(|name| name == signal))
    }

    fn check_combinations(&self) -> Result<()> {
        match (self.algorithm, self.inputs.get("vectors")) {
            (Algorithm::Imported, None) => {
                Err(invalid!("the algorithm \"imported\" needs the option \"vectors\": a table of item and vector"))
            }
            (algorithm, Some(_)) if algorithm != Algorithm::Imported => Err(invalid!(
                "the option \"vectors\" is not read by {}; add \"algorithm\": \"imported\"",
                algorithm.name()
            )),
            (algorithm, _) if self.user_layer && algorithm != Algorithm::Hdv => Err(invalid!(
                "{} has no user layer; use \"algorithm\": \"hdv\", or leave out \"user_layer\"",
                algorithm.name()
            )),
            _ => Ok(()),
        }
    }
}

/// Reads the JSON object that a function was given as its options.
pub fn parse(text: &str) -> Result<Json> {
    match serde_json::from_str(text) {
        Ok(Value::Object(given)) => Ok(given),
        Ok(_) => {
            Err(invalid!("the options must be a JSON object such as {{\"dimensions\": 50}}, not {}", excerpt(text)))
        }
        Err(cause) => Err(invalid!("the options are not valid JSON ({cause}); write them as {{\"dimensions\": 50}}")),
    }
}

/// Refuses any option that `function` does not take.
pub fn allow_only(given: &Json, function: &str, allowed: &[&[&str]]) -> Result<()> {
    let allowed = allowed.concat();
    match given.keys().find(|name| !allowed.contains(&name.as_str())) {
        Some(name) => {
            Err(invalid!("{function} has no option \"{}\"; {}", excerpt(name), crate::error::suggest(name, allowed)))
        }
        None => Ok(()),
    }
}

/// Takes an option that is true or false out of some, in which it is false unless given.
pub fn take_flag(given: &mut Json, name: &str) -> Result<bool> {
    let value = given.remove(name).filter(|value| !value.is_null());
    value.map_or(Ok(false), |value| reader::flag(&value).ok_or_else(|| reader::wrong(name, "true or false", &value)))
}
