//! What lets a window of time pass over most of a file.
//!
//! Nearly all lines belong to whole trees, which change nothing outside their own time. For each
//! block of a file, the index holds that time, and the rest of the block: definitions, and the
//! transactions that reach across other lines. A block outside the window is read as its rest.
//!
//! It is made while a file is first read for a window. It is only a cache, so every failure here
//! just means that the text is read.
//!
//! A packed file is still unpacked up to the window's end. A record that was passed over is not
//! noted as repeated when another file has it too.

mod builder;
mod store;

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arm_log::RunId;
use serde::{Deserialize, Serialize};

use super::cursor::Output;
use super::decode::Chunk;
use super::discover::StoredFile;
use super::head::Fingerprint;
use super::sink::{RecordSink, SkippedTrees};
use super::text::Lines;
use super::workers::ChunkSource;
use crate::stream::Window;
use builder::Builder;
use store::{Index, IndexFile};

/// A block is this many chunks long.
const BLOCK_CHUNKS: usize = 8;

/// A shorter file gets no index.
const LEAST_BLOCKS: usize = 4;

/// A run's times go by its first `process` line, which may differ from a later one by half of this.
const CLOCK_MARGIN_NS: i64 = 2_000_000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Block {
    pub(super) text: Range<u64>,
    checksum: u32,
    /// From the first start to the last stop of the trees that the rest lacks.
    unix_ns: Option<(i64, i64)>,
    /// The text with the lines of those trees emptied, packed. Empty if that saves too little.
    rest: Vec<u8>,
    rest_bytes: usize,
    pub(super) skipped: SkippedTrees,
    /// Each run that the file first has here, with the hash of what it had open by then.
    new_runs: Vec<(u64, u64)>,
}

impl Block {
    pub(super) fn unpack_rest(&self, lines: &mut Lines) -> io::Result<()> {
        zstd::bulk::decompress_to_buffer(&self.rest, lines.resize(self.rest_bytes)).map(drop)
    }

    fn is_outside(&self, window: Window) -> bool {
        let meets = |(first_ns, last_ns): (i64, i64)| {
            let first_ns = first_ns.saturating_sub(CLOCK_MARGIN_NS);
            window.meets(first_ns, last_ns.saturating_add(CLOCK_MARGIN_NS))
        };
        !self.rest.is_empty() && !self.unix_ns.is_some_and(meets)
    }
}

/// One file's index while the file is read: it is used as far as it goes, and then extended.
pub(super) struct Indexing {
    file_in_cache: IndexFile,
    window: Window,
    index: Index,
    /// How many blocks have been checked against the files that were read before.
    checked: usize,
    builder: Builder,
    repeated_before: u64,
}

impl Indexing {
    /// `None` if the sink wants all time, or the file is a temporary one.
    pub(super) fn load(
        cache: &Path,
        chunk_bytes: usize,
        (file, fingerprint): (&StoredFile, Fingerprint),
        sink: &dyn RecordSink,
    ) -> Option<Self> {
        let (window, block_bytes) = (sink.window(), (BLOCK_CHUNKS * chunk_bytes) as u64);
        (!window.is_all()).then_some(())?;
        let file_in_cache = IndexFile::new(cache, fingerprint, file.stamp?);
        let index = file_in_cache.load(file);
        let (builder, repeated_before) = (Builder::new(block_bytes), sink.repeated_records());
        Some(Self { file_in_cache, window, index, checked: 0, builder, repeated_before })
    }

    /// Tells `supply` which blocks need not be read.
    pub(super) fn plan(&self, supply: &mut ChunkSource) {
        let plan = |block: &Arc<Block>| (Arc::clone(block), block.is_outside(self.window));
        supply.blocks = self.index.blocks.iter().map(plan).collect();
        supply.known_end = self.index.text_end;
    }

    /// Comes before each chunk, which begins at `offset`. If it says false, nothing more may be
    /// skipped: an earlier file has left a transaction open that was not there when the index was
    /// made, and that may enclose the trees.
    pub(super) fn still_holds(&mut self, offset: u64, log: usize, out: &mut Output<'_>) -> bool {
        let is_due = |block: &&Arc<Block>| block.text.start <= offset;
        if let Some(block) = self.index.blocks.get(self.checked).filter(is_due) {
            let is_as_then = |&(run, open_hash): &(u64, u64)| {
                out.runs.other_giver(RunId(run), log).is_none()
                    && [0, open_hash].contains(&out.sink.open_hash(RunId(run)))
            };
            if !block.new_runs.iter().all(is_as_then) {
                self.index.truncate(self.checked);
                return false;
            }
            self.checked += 1;
        }
        true
    }

    /// Comes before the sink gets a chunk of the file's own text.
    pub(super) fn before(&mut self, chunk: &Chunk, offset: u64, sink: &dyn RecordSink) {
        if offset >= self.index.end() {
            self.builder.note_new_runs(chunk, sink);
        }
    }

    /// Comes after that.
    pub(super) fn after(&mut self, chunk: &Chunk, offset: u64) {
        if offset >= self.index.end() {
            let block = self.builder.add(chunk, offset, self.index.end());
            self.index.extend(block);
            self.checked = self.index.blocks.len();
        }
    }

    /// `text_end` is set if the text was read to its end without damage.
    pub(super) fn save(mut self, text_end: Option<u64>, sink: &dyn RecordSink) {
        self.index.extend(self.builder.finish());
        self.index.set_text_end(text_end);
        // A skipped record could not be known again when it comes a second time.
        if self.index.blocks.len() >= LEAST_BLOCKS
            && sink.repeated_records() == self.repeated_before
        {
            self.file_in_cache.save(&self.index);
        }
    }
}
