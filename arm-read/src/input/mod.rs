//! Logs as they arrive, turned into one ordered stream of records.
//!
//! Every log takes one path. Its `text` is cut into chunks, `workers` `decode` those side by side,
//! and a `cursor` gives their records to the `sink` in order.
//!
//! Logs that have stopped growing are found (`discover`), put in `order` by how each begins
//! (`head`), and take turns by Unix time (`merge`). Their `index` lets a window of time pass over
//! the rest. Logs that may still grow are read again and again from where they had got to (`follow`).

mod concatenated;
mod copies;
mod cursor;
pub(crate) mod decode;
mod discover;
pub mod follow;
mod foreign;
mod head;
mod index;
mod merge;
mod order;
mod runs;
pub(crate) mod sink;
mod source;
mod text;
mod torn;
mod workers;

use std::path::PathBuf;
use std::{io, thread};

pub use decode::for_each_record;
use discover::Found;
pub use discover::is_log;
pub use order::is_rotated;
pub use sink::{Listener, ReadOutcome, RecordSink, Refusal, SkippedTrees, WholeTrees};

/// More threads would only wait for the one that feeds the view.
const MOST_THREADS: usize = 8;

/// How logs are read. None of it changes a figure.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many threads decode, with the caller's.
    pub threads: usize,
    /// The most text that is decoded at a time, long lines apart.
    pub chunk_bytes: usize,
    /// The folder that keeps the indexes for windows of time.
    pub cache: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        Self { threads, chunk_bytes: 128 << 10, cache: None }
    }
}

/// Reads files, folders and `-` to their ends.
pub fn read(
    logs: &[PathBuf],
    options: &Options,
    sink: &mut dyn RecordSink,
    listener: &mut dyn Listener,
) -> anyhow::Result<()> {
    merge::merge(discover::find(logs)?, options, sink, listener)
}

/// Reads one log from memory, on the calling thread.
pub fn read_bytes(log: &[u8], sink: &mut dyn RecordSink) -> anyhow::Result<ReadOutcome> {
    let (mut found, mut outcome) = (Found::default(), ReadOutcome::default());
    found.add_stream("log".into(), io::Cursor::new(log.to_vec()))?;
    let options = Options { threads: 1, chunk_bytes: 16 << 10, cache: None };
    merge::merge(found, &options, sink, &mut outcome)?;
    Ok(outcome)
}
