//! The threads that read and decode chunks, ahead of the thread that takes them in order.
//!
//! That thread decodes too whenever its next chunk is not ready, so no core idles, and one core
//! needs no other thread. Where chunks are cut does not depend on who decodes them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::{io, panic, thread};

use crossbeam_channel::{Receiver, Sender, unbounded};

use super::decode::Chunk;
use super::index::Block;
use super::text::{Cutter, Ending};

/// So many chunks are kept for their memory.
const SPARE_CHUNKS: usize = 16;

/// A decoded chunk.
#[derive(Default)]
pub(super) struct Decoded {
    pub(super) chunk: Chunk,
    /// Set where the chunk is what an index has kept of this block.
    pub(super) skipped: Option<Arc<Block>>,
    /// The size that it was cut for.
    bytes: usize,
}

/// What one log's chunks are cut from.
pub(super) struct ChunkSource {
    pub(super) cutter: Cutter,
    /// The blocks of its index, each with whether it need not be read.
    pub(super) blocks: VecDeque<(Arc<Block>, bool)>,
    /// Where the text ends, if that is known without reading it.
    pub(super) known_end: Option<u64>,
}

impl From<Cutter> for ChunkSource {
    fn from(cutter: Cutter) -> Self {
        Self { cutter, blocks: VecDeque::new(), known_end: None }
    }
}

impl ChunkSource {
    fn cut(&mut self, decoded: &mut Decoded) -> io::Result<()> {
        let (offset, lines) = (self.cutter.offset(), &mut decoded.chunk.lines);
        self.blocks.pop_front_if(|(block, _)| block.text.end <= offset);
        decoded.skipped = self.blocks.front().filter(|it| it.1).map(|it| Arc::clone(&it.0));
        let Some(block) = &decoded.skipped else {
            let until = self.blocks.front().map_or(u64::MAX, |(block, _)| block.text.end);
            return self.cutter.cut(decoded.bytes, until, lines);
        };
        self.cutter.skip_to(block.text.end);
        lines.end_offset = block.text.end;
        lines.ending =
            if self.known_end == Some(block.text.end) { Ending::End } else { Ending::More };
        Ok(())
    }
}

/// A log's supply until it has ended, and the number of its next chunk.
type Shared = Arc<Mutex<(Option<ChunkSource>, u64)>>;

/// A chunk's number, and the chunk. It is boxed, as every open log has a channel of these.
type Done = (u64, Box<thread::Result<io::Result<Decoded>>>);

/// Makes one log's next chunk, whichever that is by then.
struct Job {
    supply: Shared,
    decoded: Decoded,
    done: Sender<Done>,
}

impl Job {
    fn run(self) {
        let Self { supply, mut decoded, done } = self;
        let mut number = None;
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| {
            let mut guard = supply.lock().unwrap_or_else(PoisonError::into_inner);
            let Some(mut supply) = guard.0.take() else { return Ok(decoded) };
            (number, guard.1) = (Some(guard.1), guard.1 + 1);
            supply.cut(&mut decoded)?;
            guard.0 = matches!(decoded.chunk.lines.ending, Ending::More).then_some(supply);
            drop(guard);
            if let Some(block) = &decoded.skipped {
                block.unpack_rest(&mut decoded.chunk.lines)?;
            }
            decoded.chunk.decode();
            Ok(decoded)
        }));
        if let Some(number) = number {
            // Reading may have ended with an error meanwhile.
            let _ = done.send((number, Box::new(outcome)));
        }
    }
}

/// The threads end when this is dropped, or after that if they are waiting for a pipe.
pub(super) struct Workers {
    jobs: Sender<Job>,
    waiting_jobs: Receiver<Job>,
    threads: usize,
    spare: Vec<Decoded>,
}

impl Workers {
    /// `threads` counts the caller's.
    pub(super) fn new(threads: usize) -> Self {
        let (jobs, waiting_jobs) = unbounded();
        let spawn = |_: &usize| {
            let jobs = waiting_jobs.clone();
            let work = move || jobs.into_iter().for_each(Job::run);
            // With fewer threads it only takes longer.
            thread::Builder::new().name("decode".into()).spawn(work).is_ok()
        };
        let threads = 1 + (1..threads).filter(spawn).count();
        Self { jobs, waiting_jobs, threads, spare: Vec::new() }
    }

    /// How many chunks of a log that is read alone keep all threads busy.
    pub(super) fn useful_lead(&self) -> usize {
        if self.threads == 1 { 0 } else { 2 * self.threads + 2 }
    }

    /// Takes a chunk back, for its memory.
    pub(super) fn recycle(&mut self, decoded: Decoded) {
        if self.spare.len() < SPARE_CHUNKS {
            self.spare.push(decoded);
        }
    }
}

/// One log's chunks, in order.
pub(super) struct Chunks {
    supply: Shared,
    done: (Sender<Done>, Receiver<Done>),
    /// Those that were done before an earlier one.
    early: Vec<Done>,
    asked: u64,
    given: u64,
}

impl Chunks {
    pub(super) fn new(supply: impl Into<ChunkSource>) -> Self {
        let supply = Arc::new(Mutex::new((Some(supply.into()), 0)));
        Self { supply, done: unbounded(), early: Vec::new(), asked: 0, given: 0 }
    }

    /// The next chunk, of about `bytes`, while `lead` more are made. None may be asked for after
    /// an error or the last.
    pub(super) fn next(
        &mut self,
        bytes: usize,
        lead: usize,
        workers: &mut Workers,
    ) -> io::Result<Decoded> {
        while self.asked <= self.given + lead as u64 {
            let spare = workers.spare.pop().filter(|spare| spare.bytes == bytes);
            let decoded = spare.unwrap_or_else(|| Decoded { bytes, ..Decoded::default() });
            let job = Job { supply: Arc::clone(&self.supply), decoded, done: self.done.0.clone() };
            self.asked += 1;
            match lead {
                0 => job.run(),
                _ => workers.jobs.send(job).expect("the workers hold a receiver"),
            }
        }
        loop {
            self.early.extend(self.done.1.try_iter());
            if let Some(at) = self.early.iter().position(|done| done.0 == self.given) {
                let outcome = *self.early.swap_remove(at).1;
                self.given += 1;
                return outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
            }
            match workers.waiting_jobs.try_recv() {
                Ok(job) => job.run(),
                Err(_) => self.early.extend(self.done.1.recv()),
            }
        }
    }
}
