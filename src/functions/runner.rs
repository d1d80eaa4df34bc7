//! Runs long work on threads of its own, while the caller's thread serves it pages, shows progress and notices
//! an interrupt. Only that thread may touch the connection.

use std::io::{IsTerminal, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};
use rusqlite::Connection;

use super::boundary::guarded;
use crate::error::{Error, Result, invalid};
use crate::job::Job;
use crate::options::Options;
use crate::sections::{PageSink, Resident, Source};
use crate::store::host;
use crate::store::workers::{Workers, notice_interrupt};

const POLL: Duration = Duration::from_millis(50);
/// How long an interrupted call waits for its threads. After that they wind down by themselves.
const GRACE: Duration = Duration::from_millis(400);
/// How long a thread stays awake for the other's next word about pages. Waking it takes longer than reading a page,
/// and a small update reads hundreds, one after another.
const AWAKE: Duration = Duration::from_micros(100);

/// A pool for each call: a global one would hang a process that has forked.
pub struct Runner<'a> {
    db: &'a Connection,
    pool: ThreadPool,
    // Declared after the pool, whose end is what lets the threads finish.
    threads: Threads,
    progress: Option<Progress>,
    polled: Instant,
    /// Whether the work is lost as soon as another connection writes. It then stops at once, and not at its end.
    pub is_fragile: bool,
}

type Reply = Sender<Result<Vec<Vec<u8>>>>;

enum Message<T> {
    Read(&'static str, Range<u32>, Reply),
    Done(Result<T>),
}

impl<'a> Runner<'a> {
    pub fn new(db: &'a Connection, options: &Options) -> Result<Self> {
        let count = options.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let mut threads = Threads::default();
        let pool = threads.pool(count)?;
        let shows_progress = options.progress.unwrap_or_else(|| std::io::stderr().is_terminal());
        let runner = Self {
            db,
            pool,
            threads,
            progress: shows_progress.then(|| Progress(Instant::now())),
            polled: Instant::now(),
            is_fragile: false,
        };
        runner.show("reading", 0);
        Ok(runner)
    }

    /// For work that ends in a write. Call it before any reading.
    pub fn for_writer(db: &'a Connection, options: &Options) -> Result<Self> {
        let mut runner = Self::new(db, options)?;
        runner.is_fragile = host::is_fragile(db)?;
        Ok(runner)
    }

    pub fn use_one_thread(&mut self) -> Result<()> {
        self.threads.pool(1).map(|pool| self.pool = pool)
    }

    fn look_up(&self) -> Result<()> {
        notice_interrupt(self.db)?;
        if self.is_fragile { host::require_fresh_snapshot(self.db) } else { Ok(()) }
    }

    /// Names a stage that runs on the caller's thread.
    pub fn show(&self, stage: &str, percent: u32) {
        self.progress.iter().for_each(|progress| progress.show(stage, percent));
    }

    /// `work` reads `source` through the one that it is given.
    pub fn run<T: Send + 'static>(
        &mut self,
        source: &dyn Source,
        work: impl FnOnce(&dyn Source, &Job) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (job, (sender, inbox)) = (Arc::new(Job::default()), mpsc::channel());
        let relay = Relay(sender, job.clone());
        self.pool.spawn(move || drop(relay.0.send(Message::Done(guarded(|| work(&relay, &relay.1))))));
        loop {
            match receive_soon(&inbox).map_or_else(|| inbox.recv_timeout(POLL), Ok) {
                Ok(Message::Done(result)) => return result,
                Ok(Message::Read(section, pages, reply)) => drop(reply.send(collect(source, section, pages))),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
            }
            if self.polled.elapsed() >= POLL {
                self.polled = Instant::now();
                let (stage, percent) = job.progress();
                self.show(stage, percent);
                if let Err(interrupted) = self.look_up() {
                    job.stop();
                    if !matches!(inbox.recv_timeout(GRACE), Ok(Message::Done(_))) {
                        self.threads.0.clear();
                    }
                    return Err(interrupted);
                }
            }
        }
    }
}

impl Workers for Runner<'_> {
    fn compute<T: Send + 'static>(&mut self, work: impl FnOnce(&Job) -> Result<T> + Send + 'static) -> Result<T> {
        self.run(&Resident, |_, job| job.begin("reading").and_then(|()| work(job)))
    }
}

/// The next message, if it comes before it is time to sleep.
fn receive_soon<T>(inbox: &Receiver<T>) -> Option<T> {
    let started = Instant::now();
    while started.elapsed() < AWAKE {
        match inbox.try_recv() {
            Ok(message) => return Some(message),
            Err(_) => std::thread::yield_now(),
        }
    }
    None
}

fn collect(source: &dyn Source, section: &'static str, pages: Range<u32>) -> Result<Vec<Vec<u8>>> {
    let mut all = Vec::new();
    let read = source.read(section, pages, &mut |_, page| {
        all.push(page.to_vec());
        Ok(())
    });
    read.map(|()| all)
}

struct Relay<T>(Sender<Message<T>>, Arc<Job>);

impl<T> Source for Relay<T> {
    fn read(&self, section: &'static str, pages: Range<u32>, each: PageSink) -> Result<()> {
        let (reply, answer) = mpsc::channel();
        self.0.send(Message::Read(section, pages.clone(), reply)).map_err(|_| Error::Interrupted)?;
        let found = receive_soon(&answer).map_or_else(|| answer.recv(), Ok).map_err(|_| Error::Interrupted)??;
        pages.zip(found).try_for_each(|(number, page)| each(number, &page))
    }

    fn check(&self) -> Result<()> {
        self.1.check()
    }
}

/// Joined when dropped, so that no thread outlives a call that ends in the ordinary way.
#[derive(Default)]
struct Threads(Vec<JoinHandle<()>>);

impl Threads {
    fn pool(&mut self, count: usize) -> Result<ThreadPool> {
        let builder = ThreadPoolBuilder::new().num_threads(count).spawn_handler(|thread| {
            std::thread::Builder::new().name("recsys".into()).spawn(|| thread.run()).map(|handle| self.0.push(handle))
        });
        builder.build().map_err(|cause| invalid!("cannot start {count} threads ({cause}); lower \"threads\""))
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.0.drain(..).for_each(|thread| drop(thread.join()));
        }
    }
}

/// One line on standard error, which is wiped at the end. A closed pipe there must not fail the work.
struct Progress(Instant);

impl Progress {
    fn show(&self, stage: &str, percent: u32) {
        const WIDTH: usize = 20;
        let bar = if percent > 0 {
            format!("[{:WIDTH$}] {percent}%", "=".repeat(WIDTH * percent.min(100) as usize / 100))
        } else {
            String::new()
        };
        let line = format!("recsys: {}s {stage} {bar}", self.0.elapsed().as_secs());
        write!(std::io::stderr(), "\r{line:72}").ok();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        write!(std::io::stderr(), "\r{:72}\r", "").ok();
    }
}
