//! A new text's vector: the same SGD on that vector alone, with all else frozen.

use pulp::{Simd, WithSimd};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Layer;
use super::loss::Targets;
use super::plan::Plan;
use super::schedule::{PIECE, decay};
use super::worker::{self, Pass, Worker};
use crate::kernels::shared::Weights;
use crate::kernels::{self, Matrix, MatrixExt, matrix, simd};
use crate::options::{Architecture, Loss, Options};
use crate::sections::{Packing, RoundedVector};

/// Bounds the time of a call: a long text needs fewer passes, though it always gets one.
const MOST_STEPS: usize = 200_000;
const EPOCHS: std::ops::RangeInclusive<usize> = 10..=200;

#[derive(Deserialize)]
#[serde(try_from = "(InferenceSettings, Rounded, Rounded)")]
pub struct Inference {
    settings: Box<InferenceSettings>,
    words: Box<Layer>,
}

#[derive(Serialize, Deserialize)]
struct InferenceSettings {
    architecture: Architecture,
    loss: Loss,
    window: usize,
    negative: usize,
    epochs: usize,
    rate: f32,
    sample: f32,
    counts: Vec<u64>,
    /// The mean that was taken off the trained items.
    shift: Vec<f32>,
}

/// A byte for each value, which is far finer than the noise of inference.
#[derive(Serialize, Deserialize)]
struct Rounded {
    width: usize,
    #[serde(deserialize_with = "at_once")]
    rows: Vec<u8>,
}

/// postcard stores bytes as it does a list of them, but reads a list one by one.
fn at_once<'de, D: Deserializer<'de>>(bytes: D) -> Result<Vec<u8>, D::Error> {
    <&[u8]>::deserialize(bytes).map(<[u8]>::to_vec)
}

impl Rounded {
    fn new(weights: &Weights) -> Self {
        let (mut rows, mut row) = (Vec::new(), vec![0.0; weights.width()]);
        for index in 0..weights.len() as u32 {
            weights.row(index).read(&mut row);
            RoundedVector::put(&row, &mut rows);
        }
        Self { width: weights.width(), rows }
    }

    /// `None` if they are malformed.
    fn weights(&self) -> Option<Weights> {
        let width = Some(self.width).filter(|width| (1..=crate::limits::DIMENSIONS).contains(width))?;
        let (weights, mut row) = (Weights::zeros(self.rows.len() / (width + size_of::<f32>()), width), Vec::new());
        let mut bytes = &self.rows[..];
        for index in 0..weights.len() as u32 {
            row.clear();
            RoundedVector::take(&mut bytes, width, &mut row)?;
            weights.row(index).write(&row);
        }
        Some(weights)
    }
}

impl Serialize for Inference {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        (&self.settings, Rounded::new(&self.words.inputs), Rounded::new(&self.words.outputs)).serialize(out)
    }
}

impl TryFrom<(InferenceSettings, Rounded, Rounded)> for Inference {
    type Error = &'static str;

    fn try_from((settings, inputs, outputs): (InferenceSettings, Rounded, Rounded)) -> Result<Self, Self::Error> {
        Self::checked(settings, inputs.weights().zip(outputs.weights()).ok_or("malformed weights")?)
    }
}

impl Inference {
    /// Reads one whose weights are stored as float32.
    pub fn with_exact_weights<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Exact(#[serde(with = "matrix::stored")] Matrix);
        let (settings, Exact(inputs), Exact(outputs)) = Deserialize::deserialize(input)?;
        let weights = (Weights::from_matrix(&inputs), Weights::from_matrix(&outputs));
        Self::checked(settings, weights).map_err(serde::de::Error::custom)
    }

    fn checked(settings: InferenceSettings, (inputs, outputs): (Weights, Weights)) -> Result<Self, &'static str> {
        let needed = if settings.architecture == Architecture::Cbow { outputs.len() } else { 0 };
        let sound = (1..=100).contains(&settings.window)
            && settings.negative <= 100
            && EPOCHS.contains(&settings.epochs)
            && (inputs.len(), inputs.width(), settings.counts.len()) == (needed, outputs.width(), outputs.len());
        if !sound {
            return Err("settings out of range");
        }
        let targets = Targets::new(&settings.counts, settings.loss, settings.negative, settings.sample);
        Ok(Self { settings: settings.into(), words: Layer { inputs, outputs, targets }.into() })
    }

    pub(super) fn new(mut words: Layer, counts: &[u64], shift: Vec<f32>, plan: &Plan, options: &Options) -> Self {
        let Plan { architecture, window, rate, sample, .. } = *plan;
        if architecture == Architecture::Skipgram {
            // There the document predicts its words unaided.
            words.inputs = Weights::zeros(0, options.dimensions);
        }
        let (loss, negative, epochs) =
            (options.loss, options.negative, plan.epochs.clamp(*EPOCHS.start(), *EPOCHS.end()));
        let settings = InferenceSettings {
            architecture,
            loss,
            window,
            negative,
            epochs,
            rate,
            sample,
            counts: counts.into(),
            shift,
        };
        Self { settings: settings.into(), words: words.into() }
    }

    pub fn encode(&self, words: &[u32]) -> Vec<f32> {
        let mut vector = simd::chosen().1.dispatch(Fit(&self.settings, &self.words, words));
        simd::add_scaled(&mut vector, -1.0, &self.settings.shift);
        vector
    }

    pub fn fits(&self, words: usize, width: usize) -> bool {
        (self.words.outputs.len(), self.words.outputs.width(), self.settings.shift.len()) == (words, width, width)
    }
}

struct Fit<'a>(&'a InferenceSettings, &'a Layer, &'a [u32]);

impl WithSimd for Fit<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f32> {
        let Self(settings, layer, text) = self;
        let (width, architecture, window) = (layer.outputs.width(), settings.architecture, settings.window);
        let (vector, scratch) = (Weights::zeros(1, width), worker::scratch(window, width));
        // Starting from the average document leaves a short text's vector free of it after the shift.
        vector.row(0).write(&settings.shift);
        let mut worker = Worker::<S, false>::new(simd, &scratch, kernels::random(0, 0));
        let epochs = (MOST_STEPS / text.len().max(1)).clamp(1, settings.epochs);
        let steps = epochs * text.len().div_ceil(PIECE);
        for (step, piece) in text.chunks(PIECE).cycle().take(steps).enumerate() {
            let rate = settings.rate * decay(step as f32 / steps as f32);
            let companion = Some(vector.row(0));
            worker.sequence(
                piece,
                Pass { layer, is_text: true, companion, companion_share: 1.0, architecture, window, rate },
            );
        }
        vector.to_matrix().values().to_vec()
    }
}
