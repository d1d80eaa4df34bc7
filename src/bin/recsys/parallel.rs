//! Asks for many lists on several cores, which is most of the work of an export or a report.

use std::num::NonZero;
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use rusqlite::Connection;
use serde_json::Value;

use crate::arguments::Target;
use crate::database::Model;
use crate::progress;

/// Each thread has a connection, which takes time to open and memory to keep.
const MOST_THREADS: usize = 8;
const BATCH: usize = 200;
/// How many batches a thread may be ahead, so that a slow reader does not fill the memory.
const LEAD: usize = 8;

/// Has `ask` answer batches of `ids`, and gives the answers to `take` in the order of the ids.
pub fn in_order<T: Send>(
    target: &Target,
    label: &str,
    ids: &[Value],
    ask: impl Fn(&Connection, &Model, &[Value]) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let threads = cores.min(MOST_THREADS).min(ids.len().div_ceil(BATCH));
    let (ask, bar) = (&ask, progress::bar(label, ids.len() as u64));
    thread::scope(|scope| {
        let mut answers = Vec::new();
        for first in 0..threads {
            let ((db, model), (sender, receiver)) = (target.open_model()?, mpsc::sync_channel(LEAD));
            let mut batches = ids.chunks(BATCH).skip(first).step_by(threads);
            // Sending fails once the receivers have gone, which is how a failure stops the other threads.
            scope.spawn(move || batches.all(|batch| sender.send(ask(&db, &model, batch)).is_ok()));
            answers.push(receiver);
        }
        for (batch, answer) in ids.chunks(BATCH).zip(answers.iter().cycle()) {
            take(answer.recv()??)?;
            bar.inc(batch.len() as u64);
        }
        Ok(())
    })
}
