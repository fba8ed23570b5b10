//! Lets logs take turns, so that their records come in about the order of Unix time.
//!
//! A log is opened only when its time has come, so a rotated set costs one buffer.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Context;
use rustc_hash::FxHashSet;

use super::cursor::{Output, Pause};
use super::discover::{Found, FoundLog, Stored};
use super::index::Indexing;
use super::runs::Runs;
use super::sink::{Listener, RecordSink};
use super::source::{Advance, ReadAhead, Source};
use super::text::{NO_TEMPORARY_FILE, RepackedLogs};
use super::workers::Workers;
use super::{Options, order};

/// What all open logs share for decoders. Further packed logs are repacked.
const DECODER_BYTES: usize = 6 << 20;

/// Further open logs keep no descriptor.
const DESCRIPTORS: usize = 16;

enum Stage {
    Unopened(Box<FoundLog>),
    Open(Box<Source>),
    Ended,
}

struct Entry {
    stage: Stage,
    /// The Unix time of its next record.
    due_ns: i64,
    /// How many logs must end before it goes on.
    awaits: usize,
    /// The logs that await this one.
    followers: Vec<usize>,
    decoder_bytes: usize,
}

struct Merge<'a> {
    options: &'a Options,
    /// Where indexes are kept, if any may be used.
    cache: Option<&'a Path>,
    workers: Workers,
    entries: Vec<Entry>,
    /// The logs that await no other, earliest first.
    ready: BinaryHeap<Reverse<(i64, usize)>>,
    open_logs: usize,
    decoder_bytes: usize,
    repacked: Option<RepackedLogs>,
    read_bytes: Arc<AtomicU64>,
    /// The size of all logs on disk; `None` with a pipe among them.
    total_bytes: Option<u64>,
}

/// Gives every record of every log to `sink`.
pub(super) fn merge(
    found: Found,
    options: &Options,
    sink: &mut dyn RecordSink,
    listener: &mut dyn Listener,
) -> anyhow::Result<()> {
    let logs = found.into_logs(listener)?;
    sink.expect_sides(&Vec::from_iter(logs.iter().flat_map(|log| log.head.sides())));
    let runs = &mut Runs { ended: vec![false; logs.len()], ..Runs::default() };
    let (mut merge, mut out) = (Merge::new(logs, options), Output { sink, listener, runs });
    while let Some(index) = merge.next_log() {
        merge.give_turn(index, &mut out)?;
    }
    Ok(())
}

/// Totals are known again by their places in their files, which skipping would change.
fn repeat_each_other(logs: &[FoundLog]) -> bool {
    let mut beginnings = FxHashSet::default();
    let runs = logs.iter().flat_map(|log| &log.head.runs);
    !runs.filter_map(|it| Some((it.binding?.run, it.first_ns?))).all(|it| beginnings.insert(it))
}

impl<'a> Merge<'a> {
    fn new(logs: Vec<FoundLog>, options: &'a Options) -> Self {
        let places = order::places(&logs.iter().map(FoundLog::clues).collect::<Vec<_>>());
        let size = |log: &FoundLog| match &log.stored {
            Stored::File(file) => Some(file.bytes),
            Stored::Stream(_) => None,
        };
        let mut merge = Self {
            options,
            cache: options.cache.as_deref().filter(|_| !repeat_each_other(&logs)),
            workers: Workers::new(options.threads),
            entries: Vec::new(),
            ready: BinaryHeap::new(),
            open_logs: 0,
            decoder_bytes: 0,
            repacked: None,
            read_bytes: Arc::default(),
            total_bytes: logs.iter().map(size).sum(),
        };
        for (log, place) in logs.into_iter().zip(&places) {
            merge.entries.push(Entry {
                stage: Stage::Unopened(Box::new(log)),
                due_ns: place.due_ns,
                awaits: place.after.len(),
                followers: Vec::new(),
                decoder_bytes: 0,
            });
        }
        for (index, place) in places.iter().enumerate() {
            for &earlier in &place.after {
                merge.entries[earlier].followers.push(index);
            }
            if place.after.is_empty() {
                merge.ready.push(Reverse((place.due_ns, index)));
            }
        }
        merge
    }

    fn next_log(&mut self) -> Option<usize> {
        if let Some(Reverse((_, index))) = self.ready.pop() {
            return Some(index);
        }
        // Any logs that are left await each other, so the earliest has to go first.
        let waiting = self.entries.iter_mut().enumerate().filter(|(_, entry)| entry.awaits > 0);
        let (index, entry) = waiting.min_by_key(|(_, entry)| entry.due_ns)?;
        entry.awaits = 0;
        if let Stage::Open(source) = &mut entry.stage {
            source.cursor.stop_waiting();
        }
        for entry in &mut self.entries {
            entry.followers.retain(|&follower| follower != index);
        }
        Some(index)
    }

    fn give_turn(&mut self, index: usize, out: &mut Output<'_>) -> anyhow::Result<()> {
        let mut source = match std::mem::replace(&mut self.entries[index].stage, Stage::Ended) {
            Stage::Unopened(log) => {
                let name = log.name.clone();
                Box::new(self.open(index, *log, out.sink).context(name)?)
            }
            Stage::Open(source) => source,
            Stage::Ended => return Ok(()),
        };
        source.cursor.set_time_limit(self.ready.peek().map_or(i64::MAX, |next| next.0.0));
        let ahead = self.read_ahead();
        loop {
            match source.advance(ahead, &mut self.workers, out)? {
                Advance::ChunkRead => {
                    out.listener
                        .progress(self.read_bytes.load(Ordering::Relaxed), self.total_bytes);
                    continue;
                }
                Advance::Paused(Pause::Until(due_ns)) => {
                    self.entries[index].due_ns = due_ns;
                    self.ready.push(Reverse((due_ns, index)));
                }
                Advance::Paused(Pause::Behind(giver)) => {
                    self.entries[index].awaits = 1;
                    self.entries[giver].followers.push(index);
                }
                Advance::Ended => {
                    self.close(index);
                    return Ok(());
                }
            }
            self.entries[index].stage = Stage::Open(source);
            return Ok(());
        }
    }

    /// The more logs are open, the less memory each gets.
    fn read_ahead(&self) -> ReadAhead {
        let (chunk_bytes, chunks) = match self.open_logs {
            ..=2 => (usize::MAX, usize::MAX),
            3..=8 => (64 << 10, 2),
            9..=64 => (16 << 10, 1),
            _ => (2 << 10, 0),
        };
        let chunk_bytes = chunk_bytes.min(self.options.chunk_bytes);
        ReadAhead { chunk_bytes, chunks: chunks.min(self.workers.useful_lead()) }
    }

    fn open(
        &mut self,
        index: usize,
        mut log: FoundLog,
        sink: &dyn RecordSink,
    ) -> anyhow::Result<Source> {
        self.open_logs += 1;
        let Stored::File(stored) = &mut log.stored else {
            return Source::open(index, log, None, None);
        };
        let decoder_bytes = stored.packing.decoder_bytes();
        let has_room = self.decoder_bytes.min(decoder_bytes) == 0
            || self.decoder_bytes + decoder_bytes <= DECODER_BYTES;
        if self.open_logs <= DESCRIPTORS || !has_room {
            stored.file.hold()?;
        }
        let indexing = self.cache.zip(log.head.fingerprint).and_then(|(cache, fingerprint)| {
            Indexing::load(cache, self.options.chunk_bytes, (stored, fingerprint), sink)
        });
        stored.file.progress = Some(Arc::clone(&self.read_bytes));
        if has_room {
            self.entries[index].decoder_bytes = decoder_bytes;
            self.decoder_bytes += decoder_bytes;
        } else if self.repacked.is_none() {
            self.repacked = Some(RepackedLogs::new().context(NO_TEMPORARY_FILE)?);
        }
        Source::open(index, log, self.repacked.as_ref().filter(|_| !has_room), indexing)
    }

    fn close(&mut self, index: usize) {
        self.open_logs -= 1;
        self.decoder_bytes -= self.entries[index].decoder_bytes;
        for follower in std::mem::take(&mut self.entries[index].followers) {
            let entry = &mut self.entries[follower];
            entry.awaits -= 1;
            if entry.awaits == 0 {
                self.ready.push(Reverse((entry.due_ns, follower)));
            }
        }
    }
}
