//! Cuts texts and streams into pieces of bounded size, and deals them to the threads in a random order.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pulp::{Simd, WithSimd};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::Network;
use super::plan::Plan;
use super::worker::{self, LossSum, Pass, Worker};
use crate::embeddings::diverged;
use crate::error::Result;
use crate::events::activity::Activity;
use crate::job::Job;
use crate::kernels::{self, Ragged, simd};
use crate::options::Architecture;

/// Symbols in a piece. A long text is many pieces, so threads stay level and every part of it counts alike.
pub const PIECE: usize = 500;
/// Pieces that a thread takes at once.
const HAND: usize = 8;
/// The rate falls linearly to this share of its start.
const LAST_RATE: f32 = 0.004;
/// In `cbow` a document shares each prediction with its words, and a long one would take over all that they should learn
/// of their subject. So past this length its steps shrink with the root of their number, and if it has several pieces
/// it sits out half of those.
const SHORT_TEXT: f32 = 128.0;
/// Untrained weights lose ln 2 an output. Far more than that means that they have run away.
const RUNAWAY_LOSS: f64 = 4.0;

#[derive(Clone, Copy)]
struct Piece {
    is_text: bool,
    row: u32,
    start: u32,
}

fn pieces(rows: &Ragged<u32>, is_text: bool) -> impl Iterator<Item = Piece> {
    let starts = |symbols: &[u32]| (0..symbols.len() as u32).step_by(PIECE);
    rows.rows().zip(0..).flat_map(move |(symbols, row)| starts(symbols).map(move |start| Piece { is_text, row, start }))
}

/// The rate's factor when `done` of the training is behind.
pub fn decay(done: f32) -> f32 {
    1.0 - done * (1.0 - LAST_RATE)
}

/// Runs some of the epochs on the current pool's threads, and gives the mean loss of a step in each.
pub fn train(
    network: &Network,
    plan: &Plan,
    epochs: Range<usize>,
    texts: &Ragged<u32>,
    activity: &Activity,
    job: &Job,
) -> Result<Vec<f32>> {
    let (mut random, mut deck, mut losses) =
        (kernels::random(plan.seed, 4 + ((epochs.start as u64) << 40)), Vec::new(), Vec::new());
    for epoch in epochs {
        deck.clear();
        if plan.reads_text {
            let shares = pieces(texts, true).map(|piece| (piece, plan.share_of(texts.row(piece.row as usize))));
            deck.extend(
                shares.filter(|&(_, share)| share >= 1.0 || random.random::<f32>() < share).map(|(piece, _)| piece),
            );
        }
        if plan.reads_streams {
            for piece in pieces(&activity.streams, false) {
                deck.extend(std::iter::repeat_n(piece, (plan.stream_passes + random.random::<f32>()) as usize));
            }
        }
        deck.shuffle(&mut random);
        let shared = Epoch { network, plan, texts, activity, job, epoch, deck: &deck, dealt: AtomicUsize::new(0) };
        let mut sum = LossSum::default();
        for part in rayon::broadcast(|thread| simd::chosen().1.dispatch(Thread(&shared, thread.index()))) {
            sum.add(part?);
        }
        check(sum)?;
        losses.push((sum.loss / sum.steps.max(1.0)) as f32);
    }
    Ok(losses)
}

fn check(sum: LossSum) -> Result<()> {
    // The allowance keeps a few unlucky steps from counting as a trend.
    if sum.loss <= RUNAWAY_LOSS * (sum.outputs + 10.0) { Ok(()) } else { Err(diverged()) }
}

struct Epoch<'a> {
    network: &'a Network,
    plan: &'a Plan,
    texts: &'a Ragged<u32>,
    activity: &'a Activity,
    job: &'a Job,
    epoch: usize,
    deck: &'a [Piece],
    dealt: AtomicUsize,
}

struct Thread<'a>(&'a Epoch<'a>, usize);

impl WithSimd for Thread<'_> {
    type Output = Result<LossSum>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let &Epoch { network, plan, texts, activity, job, epoch, deck, ref dealt } = self.0;
        let scratch = worker::scratch(plan.window.max(plan.stream_window), network.words.inputs.width());
        let random = kernels::random(plan.seed, ((epoch as u64 + 1) << 16) + self.1 as u64);
        let mut worker = Worker::<S, true>::new(simd, &scratch, random);
        loop {
            let first = dealt.fetch_add(HAND, Relaxed);
            let Some(rest @ [_, ..]) = deck.get(first..) else { return Ok(worker.loss) };
            let done = (epoch as f32 + first as f32 / deck.len() as f32) / plan.epochs as f32;
            job.advance(done)?;
            check(worker.loss)?;
            for &Piece { is_text, row, start } in rest.iter().take(HAND) {
                let (architecture, rate) = (plan.architecture, plan.rate * decay(done));
                let (symbols, pass) = if is_text {
                    let (layer, text, rate) = (&network.words, texts.row(row as usize), rate * plan.text_weight);
                    let may_sit_out = architecture == Architecture::Cbow && text.len() > PIECE;
                    let joins = plan.item_in_window && !(may_sit_out && worker.random.random());
                    let companion = joins.then(|| network.items.inputs.row(row));
                    let companion_share = (SHORT_TEXT / text.len() as f32).sqrt().min(1.0);
                    (text, Pass { layer, is_text, companion, companion_share, architecture, window: plan.window, rate })
                } else {
                    let user = activity.user_of(row as usize).filter(|_| network.users.len() > 0);
                    let (layer, companion, window) =
                        (&network.items, user.map(|user| network.users.row(user)), plan.stream_window);
                    let pass = Pass { layer, is_text, companion, companion_share: 1.0, architecture, window, rate };
                    (activity.streams.row(row as usize), pass)
                };
                let symbols = &symbols[start as usize..];
                let symbols = &symbols[..symbols.len().min(PIECE)];
                match pass.companion.filter(|_| !is_text) {
                    Some(user) => worker.visit(user, symbols, pass),
                    None => worker.sequence(symbols, pass),
                }
                if is_text && plan.item_from_words {
                    let share = plan.share_of(texts.row(row as usize));
                    worker.item_from_words(row, &network.words.inputs, &network.items, pass.rate, share);
                }
            }
        }
    }
}
