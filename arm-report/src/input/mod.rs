//! Logs as they arrive, turned into one ordered stream of records.
//!
//! One thread finds the logs (`discover`), looks at how each begins (`head`), settles which
//! continue which (`order`), and lets them take turns by Unix time (`merge`, `source`). The calling
//! thread gets the parsed records in batches and hands them to the sink (`delivery`).

mod batch;
mod delivery;
mod discover;
mod file;
pub mod follow;
mod head;
mod lines;
mod merge;
mod order;
mod runs;
mod source;
mod torn;
mod unpack;

use std::path::PathBuf;
use std::sync::mpsc;
use std::{io, panic, thread};

use anyhow::Context;
use arm_log::{Attrs, Record, RunId, Status};

use batch::{Batch, Outbox};
use delivery::Delivery;
use discover::Found;
pub(crate) use discover::is_log;

/// How far reading may run ahead of the sink.
const QUEUED_BATCHES: usize = 3;

/// Why a [`RecordSink`] did not take a record.
#[derive(Debug)]
pub enum Refusal {
    /// The line makes no sense. It gets a warning with its file and line, and reading goes on.
    BadLine(String),
    /// Reading must end with this error.
    Fatal(anyhow::Error),
}

/// A start that names no parent and has no flags, and its stop on the next line and the same thread.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Leaf<'a> {
    pub thread: u32,
    pub number: u64,
    pub class: u32,
    pub start_ns: u64,
    pub stop_ns: u64,
    pub status: Status,
    /// Those of both records.
    pub attrs: Attrs<'a>,
}

/// Takes the records of all logs. Each run's records come in their order, `process` first.
pub trait RecordSink {
    /// Takes one record of `run`.
    fn record(&mut self, run: RunId, record: &Record<'_>) -> Result<(), Refusal>;

    /// May take two records in one step. If it says false, they come one by one.
    fn leaf(&mut self, _run: RunId, _leaf: &Leaf<'_>) -> anyhow::Result<bool> {
        Ok(false)
    }

    /// Whether it writes to the terminal as records come, which a progress bar would garble.
    fn writes_to_terminal(&self) -> bool {
        false
    }
}

/// What reading found besides records.
#[derive(Clone, Debug, Default)]
pub struct ReadOutcome {
    /// Lines that got a warning and were left out.
    pub skipped_lines: u64,
    /// The first warnings and notes, as they were printed.
    pub warnings: Vec<String>,
}

/// Reads files, folders and `-` to their ends. Warnings go to stderr.
pub fn read(logs: &[PathBuf], sink: &mut impl RecordSink) -> anyhow::Result<ReadOutcome> {
    let (send_full, full) = mpsc::sync_channel(QUEUED_BATCHES);
    let (send_empty, empty) = mpsc::channel();
    let logs = logs.to_vec();
    let read_all = move || {
        let mut exchange = |batch: Batch| {
            send_full.send(batch).ok().context("nothing takes the records")?;
            Ok(empty.try_recv().unwrap_or_default())
        };
        merge::merge(discover::find(&logs)?, Outbox::new(&mut exchange))
    };
    // Not a scoped thread: when the sink fails, this one may be waiting for a pipe.
    let reader = thread::Builder::new().name("read".into()).spawn(read_all)?;
    let mut delivery = Delivery::printing(!sink.writes_to_terminal());
    for mut batch in full {
        delivery.deliver(&mut batch, sink)?;
        // The reader needs no more batches once it has ended.
        let _ = send_empty.send(batch);
    }
    reader.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?;
    Ok(delivery.finish())
}

/// Reads one log from memory, on the calling thread, and prints nothing.
pub fn read_bytes(log: &[u8], sink: &mut impl RecordSink) -> anyhow::Result<ReadOutcome> {
    let mut found = Found::default();
    found.add_stream("log".into(), Box::new(io::Cursor::new(log.to_vec())))?;
    let mut delivery = Delivery::default();
    let mut exchange = |mut batch| delivery.deliver(&mut batch, sink).map(|()| batch);
    merge::merge(found, Outbox::new(&mut exchange))?;
    Ok(delivery.finish())
}
