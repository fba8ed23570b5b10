//! A finished log that is being read: its chunks, its cursor and its index.

use anyhow::{Context, bail};

use super::cursor::{Cursor, Output, Pause, Position};
use super::discover::{FoundLog, Stored, StoredFile};
use super::index::Indexing;
use super::text::{Cutter, Ending, NO_TEMPORARY_FILE, Packing, RepackedLogs};
use super::workers::{ChunkSource, Chunks, Decoded, Workers};

/// How a log's next chunks are made.
#[derive(Clone, Copy, Debug)]
pub(super) struct ReadAhead {
    pub(super) chunk_bytes: usize,
    pub(super) chunks: usize,
}

/// What a call of [`Source::advance`] came to.
pub(super) enum Advance {
    ChunkRead,
    Paused(Pause),
    Ended,
}

pub(super) struct Source {
    pub(super) cursor: Cursor,
    log_number: usize,
    chunks: Chunks,
    current: Option<(Decoded, Position)>,
    /// How much of the text has been read.
    offset: u64,
    file: Option<StoredFile>,
    indexing: Option<Indexing>,
}

impl Source {
    /// With `repacked`, the log is unpacked into that at once.
    pub(super) fn open(
        log_number: usize,
        log: FoundLog,
        repacked: Option<&RepackedLogs>,
        indexing: Option<Indexing>,
    ) -> anyhow::Result<Self> {
        let (mut text, file) = match log.stored {
            Stored::File(file) => (file.text()?, Some(file)),
            Stored::Stream(text) => (text, None),
        };
        if let Some(repacked) = repacked {
            text = repacked.store(text).context(NO_TEMPORARY_FILE)?;
        }
        let mut supply = ChunkSource::from(Cutter::new(text));
        if let Some(indexing) = &indexing {
            indexing.plan(&mut supply);
        }
        let cursor = Cursor::new(log_number, log.name, log.first_line, &log.head);
        let chunks = Chunks::new(supply);
        Ok(Self { cursor, log_number, chunks, current: None, offset: 0, file, indexing })
    }

    /// Reads to the end of a chunk, unless there is a reason to pause.
    pub(super) fn advance(
        &mut self,
        ahead: ReadAhead,
        workers: &mut Workers,
        out: &mut Output<'_>,
    ) -> anyhow::Result<Advance> {
        let (mut decoded, mut position) = match self.current.take() {
            Some(current) => current,
            None => {
                let next = self.next_chunk(ahead, workers, out);
                (next.with_context(|| self.cursor.name.clone())?, Position::default())
            }
        };
        if let Some(pause) = self.cursor.read(&mut decoded.chunk, &mut position, out)? {
            self.current = Some((decoded, position));
            return Ok(Advance::Paused(pause));
        }
        match (decoded.skipped.take(), &mut self.indexing) {
            (Some(block), _) => out.sink.skipped_trees(&block.skipped),
            (None, Some(indexing)) => indexing.after(&decoded.chunk, self.offset),
            (None, None) => {}
        }
        self.offset = decoded.chunk.lines.end_offset;
        let ending = std::mem::take(&mut decoded.chunk.lines.ending);
        workers.recycle(decoded);
        if !self.cursor.ends_with(&ending, out.listener) {
            return Ok(Advance::ChunkRead);
        }
        if self.cursor.has_strays() && !self.cursor.knows_a_run() && out.runs.ended.len() == 1 {
            let name = &self.cursor.name;
            bail!("{name}: not a whole ARM log: it has records, but no `process` line");
        }
        let is_longer =
            |file: &StoredFile| file.packing == Packing::Plain && file.bytes > self.offset;
        if self.file.as_ref().is_some_and(is_longer) {
            bail!("{}: it was truncated while it was read; try again", self.cursor.name);
        }
        if let Some(indexing) = self.indexing.take() {
            indexing.save(matches!(ending, Ending::End).then_some(self.offset), out.sink);
        }
        out.runs.ended[self.log_number] = true;
        self.cursor.bequeath(out.runs);
        Ok(Advance::Ended)
    }

    fn next_chunk(
        &mut self,
        ahead: ReadAhead,
        workers: &mut Workers,
        out: &mut Output<'_>,
    ) -> anyhow::Result<Decoded> {
        if let (Some(indexing), Some(file)) = (&mut self.indexing, &self.file)
            && !indexing.still_holds(self.offset, self.log_number, out)
        {
            let mut cutter = Cutter::new(file.text()?);
            cutter.skip_to(self.offset);
            self.chunks = Chunks::new(cutter);
        }
        let decoded = self.chunks.next(ahead.chunk_bytes, ahead.chunks, workers)?;
        if let (Some(indexing), None) = (&mut self.indexing, &decoded.skipped) {
            indexing.before(&decoded.chunk, self.offset, out.sink);
        }
        Ok(decoded)
    }
}
