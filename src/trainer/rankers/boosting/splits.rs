//! Chooses a tree's splits from histograms of a sample of the rows.

use rand::RngExt;

use super::{BINS, Binned, DEPTH, RIDGE, Sums};
use crate::kernels::{Random, simd, softmax};

/// The sample has about this many rows for each example, and no fewer than this in all.
const ROWS_DRAWN: f32 = 6.0;
const FEWEST_ROWS: f32 = 12_000.0;
/// Inputs that are counted side by side. Alone, one would wait on its own last sum, since most rows share a bin.
const PANEL: usize = 8;

/// A row of the sample, by its place there.
#[derive(Clone, Copy, Default)]
struct Drawn {
    place: u32,
    leaf: u32,
    sums: Sums,
}

/// By bin, and by input.
type Histogram = [[Sums; PANEL]; BINS];

struct Panel {
    /// For each row of the sample.
    bins: Vec<[u8; PANEL]>,
    /// For each leaf.
    histograms: Vec<Histogram>,
}

/// Some of the `inputs`, each with the last bin that goes left.
pub fn choose(rows: &Binned, derivatives: &[Sums], inputs: &[usize], random: &mut Random) -> Vec<(usize, u8)> {
    let (numbers, mut sample) = draw(derivatives, FEWEST_ROWS.max(ROWS_DRAWN * rows.examples.len() as f32), random);
    let mut panels = Vec::from_iter(inputs.chunks(PANEL).map(|inputs| Panel::new(rows, inputs, &numbers, &sample)));
    let (mut splits, mut parted) = (Vec::new(), Vec::new());
    for level in 0..DEPTH {
        let (mut best, mut most) = (None, 0.0);
        for (gains, first) in panels.iter().map(Panel::gains).zip((0..).step_by(PANEL)) {
            for (at, &input) in inputs.iter().enumerate().skip(first).take(PANEL) {
                for (bin, gains) in gains.iter().enumerate().take(rows.edges[input].len()) {
                    if gains[at - first] > most {
                        (best, most) = (Some((at, bin as u8)), gains[at - first]);
                    }
                }
            }
        }
        let Some((at, bin)) = best else { break };
        splits.push((inputs[at], bin));
        if level + 1 < DEPTH {
            let goes_right = Vec::from_iter(panels[at / PANEL].bins.iter().map(|bins| bins[at % PANEL] > bin));
            part(&mut sample, &goes_right, 1 << level, &mut parted);
            panels.iter_mut().for_each(|panel| panel.split(&parted));
        }
    }
    splits
}

/// Most rows are plainly wrong answers and say little, so each is drawn by the size of its gradient, and weighed up.
/// Also gives their numbers.
fn draw(derivatives: &[Sums], count: f32, random: &mut Random) -> (Vec<u32>, Vec<Drawn>) {
    /// Chances are added up in whole parts of this, which is quicker.
    const CERTAIN: i32 = 1 << 20;
    let mut shares = Vec::from_iter(derivatives.iter().map(|[gradient, hessian]| gradient.abs().max(*hessian)));
    softmax::normalize(&mut shares);
    let chance = |share: f32| (count * share).min(1.0);
    let (mut numbers, mut drawn, mut reached) = (vec![0; shares.len() + 1], 0, random.random_range(0..CERTAIN));
    for (row, &share) in (0..).zip(&shares) {
        reached += (chance(share) * CERTAIN as f32) as i32;
        numbers[drawn] = row;
        drawn += usize::from(reached >= CERTAIN);
        reached &= CERTAIN - 1;
    }
    numbers.truncate(drawn);
    let weighed = |row: usize| derivatives[row].map(|value| value / chance(shares[row]));
    let sample = (0..).zip(&numbers).map(|(place, &row)| Drawn { place, leaf: 0, sums: weighed(row as usize) });
    let sample = sample.collect();
    (numbers, sample)
}

/// Moves the rows on the smaller side of a split to as many new leaves as there were, and copies them to `parted`.
fn part(sample: &mut [Drawn], goes_right: &[bool], leaves: u32, parted: &mut Vec<Drawn>) {
    let rights = goes_right.iter().filter(|&&goes| goes).count();
    let (smaller_side, mut count) = (2 * rights < sample.len(), 0);
    parted.resize(rights.min(sample.len() - rights) + 1, Drawn::default());
    for (row, &side) in sample.iter_mut().zip(goes_right) {
        row.leaf += leaves * u32::from(side == smaller_side);
        parted[count] = *row;
        count += usize::from(side == smaller_side);
    }
    parted.truncate(count);
}

impl Panel {
    fn new(rows: &Binned, inputs: &[usize], numbers: &[u32], sample: &[Drawn]) -> Self {
        let columns: [&[u8]; PANEL] = std::array::from_fn(|at| &rows.bins[inputs[at % inputs.len()]][..]);
        let bins = numbers.iter().map(|&row| columns.map(|column| column[row as usize])).collect();
        let mut panel = Self { bins, histograms: Vec::with_capacity(1 << (DEPTH - 1)) };
        panel.count(sample, 1);
        panel
    }

    fn count(&mut self, rows: &[Drawn], leaves: usize) {
        self.histograms.resize(leaves, [[[0.0; 2]; PANEL]; BINS]);
        for &Drawn { place, leaf, sums } in rows {
            let histogram = &mut self.histograms[leaf as usize];
            for (input, bin) in self.bins[place as usize].into_iter().enumerate() {
                let sum = &mut histogram[usize::from(bin) % BINS][input];
                *sum = [sum[0] + sums[0], sum[1] + sums[1]];
            }
        }
    }

    /// Only the rows that have `parted` are counted. What stays in a leaf is the difference.
    fn split(&mut self, parted: &[Drawn]) {
        let leaves = self.histograms.len();
        self.count(parted, 2 * leaves);
        let (old, new) = self.histograms.split_at_mut(leaves);
        simd::add_scaled(bytemuck::cast_slice_mut(old), -1.0, bytemuck::cast_slice(new));
    }

    /// By bin and by input: the gain from splitting all leaves after that bin.
    fn gains(&self) -> [[f32; PANEL]; BINS] {
        let worth = |gradient: f32, hessian: f32| gradient * gradient / (hessian + RIDGE);
        let (mut gains, mut lefts) = ([[0.0; PANEL]; BINS], [[[0.0; PANEL]; 2]; BINS]);
        simd::vectorized!({
            for histogram in &self.histograms {
                let mut all = [[0.0; PANEL]; 2];
                for (left, bin) in lefts.iter_mut().zip(histogram) {
                    for at in 0..PANEL {
                        (all[0][at], all[1][at]) = (all[0][at] + bin[at][0], all[1][at] + bin[at][1]);
                    }
                    *left = all;
                }
                for (gains, left) in gains.iter_mut().zip(&lefts) {
                    for at in 0..PANEL {
                        let right = worth(all[0][at] - left[0][at], all[1][at] - left[1][at]);
                        gains[at] += worth(left[0][at], left[1][at]) + right - worth(all[0][at], all[1][at]);
                    }
                }
            }
        });
        gains
    }
}
