//! One thread's pass over a sequence of words or items.

use pulp::Simd;
use rand::RngExt;

use super::Layer;
use super::loss::Draws;
use crate::kernels::Random;
use crate::kernels::shared::{Row, Weights};
use crate::kernels::step::{Output, Stepper};
use crate::options::Architecture;

/// The loss is sampled, since a logarithm costs as much as a step.
const MEASURE_EVERY: usize = 32;
/// Inputs that share one scoring. More would push an output too far before its score is taken again.
const MOST_INPUTS: usize = 16;
/// Words whose mean predicts their document in one step.
const BAG: usize = 16;
/// Words of text for each such step.
const WORDS_PER_BAG: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct LossSum {
    pub loss: f64,
    pub steps: f64,
    pub outputs: f64,
}

/// How to go through a sequence.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub layer: &'a Layer,
    /// Whether the symbols are words, and not items.
    pub is_text: bool,
    /// Joins every window: the document of a text, or the user of a stream.
    pub companion: Option<Row<'a>>,
    /// How much of a `cbow` window's move the companion takes.
    pub companion_share: f32,
    pub architecture: Architecture,
    pub window: usize,
    pub rate: f32,
}

/// With `LEARN` off, only the companion moves.
pub struct Worker<'a, S: Simd, const LEARN: bool> {
    stepper: Stepper<S>,
    pub random: Random,
    pub loss: LossSum,
    steps: usize,
    scratch: &'a Weights,
    /// For items and for words.
    draws: [Draws; 2],
    kept: Vec<u32>,
    inputs: Vec<Row<'a>>,
    /// Outputs are drawn a step early, so that they are in the cache when their turn comes.
    outputs: Vec<Output<'a>>,
    upcoming: Vec<Output<'a>>,
}

/// Rows of the scratch matrix. Two rings follow them.
const ZEROS: u32 = 0;
const MEAN: u32 = 1;
const MOVE: u32 = 2;
const OWED: u32 = 3;
const RINGS: u32 = 4;

/// The private rows that a worker needs for windows up to this size.
pub fn scratch(window: usize, width: usize) -> Weights {
    Weights::zeros(RINGS as usize + 2 * (2 * window + 3).next_power_of_two(), width)
}

impl<'a, S: Simd, const LEARN: bool> Worker<'a, S, LEARN> {
    pub fn new(simd: S, scratch: &'a Weights, random: Random) -> Self {
        let stepper = Stepper::new(simd, scratch.width());
        let (draws, kept, inputs, outputs, upcoming) = Default::default();
        Self { stepper, random, loss: LossSum::default(), steps: 0, scratch, draws, kept, inputs, outputs, upcoming }
    }

    /// Predicts each symbol from those around it.
    #[inline(always)]
    pub fn sequence(&mut self, symbols: &[u32], pass: Pass<'a>) {
        let mut kept = std::mem::take(&mut self.kept);
        pass.layer.targets.subsample(symbols, &mut self.random, &mut kept);
        self.look_ahead(&kept, 0, pass);
        match pass.architecture {
            Architecture::Skipgram => self.skipgram(&kept, pass),
            Architecture::Cbow => self.cbow(&kept, pass),
        }
        self.kept = kept;
    }

    /// A stream whose companion is its user, whose vector must hold a taste and not a few clicks learned by heart.
    /// So it decays with each click. And since a `cbow` window would teach it only what the other items leave
    /// unsaid, there it joins the windows but learns from predicting each item alone.
    #[inline(always)]
    pub fn visit(&mut self, user: Row<'a>, items: &[u32], pass: Pass<'a>) {
        const DECAY: f32 = 0.3;
        self.stepper.combine(user, [((-DECAY * pass.rate * items.len() as f32).exp(), user)]);
        let mut before = vec![0.0; pass.layer.outputs.width()];
        user.read(&mut before);
        self.sequence(items, pass);
        if pass.architecture == Architecture::Cbow {
            user.write(&before);
            for &item in items {
                let Self { draws, random, outputs, .. } = self;
                pass.layer.targets.outputs::<LEARN>(item, &pass.layer.outputs, &mut draws[0], random, outputs);
                self.stepper.step::<LEARN>(&[user], &self.outputs, pass.rate, false);
            }
        }
    }

    #[inline(always)]
    fn look_ahead(&mut self, symbols: &[u32], next: usize, Pass { layer, is_text, window, .. }: Pass<'a>) {
        std::mem::swap(&mut self.outputs, &mut self.upcoming);
        if let Some(&target) = symbols.get(next) {
            let draws = &mut self.draws[usize::from(is_text)];
            layer.targets.outputs::<LEARN>(target, &layer.outputs, draws, &mut self.random, &mut self.upcoming);
        }
        if let Some(&entering) = symbols.get(next + window).filter(|_| layer.inputs.len() > 0) {
            layer.inputs.row(entering).prefetch::<LEARN>();
        }
    }

    /// The window at `at`, of a random radius so that near symbols count for more.
    #[inline(always)]
    fn window(&mut self, at: usize, length: usize, widest: usize) -> (usize, usize) {
        let radius = self.random.random_range(1..=widest as u32) as usize;
        (at.saturating_sub(radius), length.min(at + radius + 1))
    }

    #[inline(always)]
    fn step(&mut self, rate: f32) {
        self.steps += 1;
        for inputs in self.inputs.chunks(MOST_INPUTS) {
            let measure = LEARN && self.steps % MEASURE_EVERY == 1;
            let loss = self.stepper.step::<LEARN>(inputs, &self.outputs, rate, measure);
            if measure {
                self.loss.add(LossSum { loss: loss.into(), steps: 1.0, outputs: self.outputs.len() as f64 });
            }
        }
    }

    /// Each member of the window predicts the centre by itself.
    #[inline(always)]
    fn skipgram(&mut self, symbols: &[u32], pass: Pass<'a>) {
        for at in 0..symbols.len() {
            self.look_ahead(symbols, at + 1, pass);
            self.inputs.clear();
            if LEARN {
                let (start, end) = self.window(at, symbols.len(), pass.window);
                let around = symbols[start..at].iter().chain(&symbols[at + 1..end]);
                self.inputs.extend(around.map(|&symbol| pass.layer.inputs.row(symbol)));
            }
            self.inputs.extend(pass.companion);
            self.step(pass.rate);
        }
    }

    /// The window's mean predicts the centre. Running sums of the inputs give any window's sum in four reads,
    /// and running differences of the moves let each shared row be written once, when it leaves the window.
    #[inline(always)]
    fn cbow(&mut self, symbols: &[u32], pass: Pass<'a>) {
        let (scratch, ring) = (self.scratch, (self.scratch.len() - RINGS as usize) / 2);
        let sum_before = |at: usize| scratch.row(RINGS + (at & (ring - 1)) as u32);
        let change_at = |at: usize| scratch.row(RINGS + (ring + (at & (ring - 1))) as u32);
        let (input, owed) = (|at: usize| pass.layer.inputs.row(symbols[at]), scratch.row(OWED));
        for row in [sum_before(0), owed] {
            self.stepper.combine(row, []);
        }
        let mut summed = 0;
        for at in 0..symbols.len() + pass.window {
            if at < symbols.len() {
                self.look_ahead(symbols, at + 1, pass);
                let (start, end) = self.window(at, symbols.len(), pass.window);
                while summed < end {
                    self.stepper.combine(sum_before(summed + 1), [(1.0, sum_before(summed)), (1.0, input(summed))]);
                    summed += 1;
                }
                let members = end - start - 1 + usize::from(pass.companion.is_some());
                let edges = [(-1.0, start), (1.0, at), (-1.0, at + 1), (1.0, end)];
                let share = (members.max(1) as f32).recip();
                let [a, b, c, d] = edges.map(|(sign, edge)| (sign * share, sum_before(edge)));
                self.stepper
                    .combine(scratch.row(MEAN), [a, b, c, d, (share, pass.companion.unwrap_or(scratch.row(ZEROS)))]);
                let moved = self.step_from_mean(pass.rate);
                if let Some(companion) = pass.companion {
                    self.stepper.combine(companion, [(1.0, companion), (pass.companion_share, moved)]);
                }
                for (sign, edge) in edges.into_iter().filter(|_| LEARN) {
                    self.stepper.combine(change_at(edge), [(1.0, change_at(edge)), (-sign, moved)]);
                }
            }
            if let Some(left) = at.checked_sub(pass.window).filter(|_| LEARN) {
                self.stepper.combine(owed, [(1.0, owed), (1.0, change_at(left))]);
                self.stepper.combine(input(left), [(1.0, input(left)), (1.0, owed)]);
                self.stepper.combine(change_at(left), []);
            }
        }
        self.stepper.combine(change_at(symbols.len()), []);
    }

    /// Steps from the row `MEAN`, and gives how far that moved it.
    #[inline(always)]
    fn step_from_mean(&mut self, rate: f32) -> Row<'a> {
        let (mean, moved) = (self.scratch.row(MEAN), self.scratch.row(MOVE));
        self.stepper.combine(moved, [(1.0, mean)]);
        self.inputs.clear();
        self.inputs.push(mean);
        self.step(rate);
        self.stepper.combine(moved, [(1.0, mean), (-1.0, moved)]);
        moved
    }

    /// Predicts an item from the mean of its words, sampled among those that the last `sequence` kept. Of such steps,
    /// only a `share` is taken.
    #[inline(always)]
    pub fn item_from_words(&mut self, item: u32, words: &Weights, items: &'a Layer, rate: f32, share: f32) {
        let (mean, bags) = (self.scratch.row(MEAN), self.kept.len().div_ceil(WORDS_PER_BAG));
        for _ in 0..if share < 1.0 { (share * bags as f32 + self.random.random::<f32>()) as usize } else { bags } {
            let Self { draws, random, outputs, .. } = self;
            items.targets.outputs::<LEARN>(item, &items.outputs, &mut draws[0], random, outputs);
            let bag: [Row; BAG] =
                std::array::from_fn(|_| words.row(self.kept[self.random.random_range(0..self.kept.len())]));
            self.stepper.combine(mean, bag.map(|word| (1.0 / BAG as f32, word)));
            let moved = self.step_from_mean(rate);
            for word in bag {
                self.stepper.combine(word, [(1.0, word), (1.0, moved)]);
            }
        }
    }
}

impl LossSum {
    pub fn add(&mut self, other: Self) {
        self.loss += other.loss;
        self.steps += other.steps;
        self.outputs += other.outputs;
    }
}
