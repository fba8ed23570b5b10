//! Standard input or another pipe, read on a thread of its own so that polling never waits.

use std::io::{self, Read};
use std::thread;
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use crossbeam_channel::{Receiver, Sender, bounded};

use super::POLL_BYTES;
use crate::input::cursor::{Cursor, Output, Position};
use crate::input::decode::Chunk;
use crate::input::head::{self, Head, Verdict};
use crate::input::text::{Cutter, Ending, Lines, LogText};

const CHUNK_BYTES: usize = 64 << 10;

/// Room for what a busy writer sends while the follower rests.
const QUEUED_CHUNKS: usize = 256;

pub(super) struct Pipe {
    queued: Receiver<io::Result<Lines>>,
    chunk: Chunk,
    cursor: Cursor,
    is_open: bool,
    /// When it last had something, or else when it was opened.
    pub(super) heard_at: Instant,
}

impl Pipe {
    /// `open` may wait for a writer.
    pub(super) fn new<R: Read + Send + 'static>(
        name: String,
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, queued) = bounded(QUEUED_CHUNKS);
        thread::Builder::new().name("pipe".into()).spawn(move || {
            if let Err(error) = open().and_then(|input| forward(input, &sender)) {
                // The follower may have gone.
                let _ = sender.send(Err(error));
            }
        })?;
        let (chunk, cursor) = (Chunk::default(), Cursor::new(0, name, 1, &Head::default()));
        Ok(Self { queued, chunk, cursor, is_open: true, heard_at: Instant::now() })
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    /// True if more may be waiting.
    pub(super) fn read(&mut self, out: &mut Output<'_>) -> anyhow::Result<bool> {
        let Self { chunk, cursor, .. } = self;
        let (mut chunks, mut bytes) = (0, 0);
        while bytes < POLL_BYTES
            && let Ok(lines) = self.queued.try_recv()
        {
            chunk.lines = lines.with_context(|| cursor.name.clone())?;
            (chunks, bytes) = (chunks + 1, bytes + chunk.lines.text().len());
            if !cursor.knows_a_run()
                && let Verdict::Disguised(cause) = head::judge(chunk.lines.text(), false)
            {
                bail!("{}: not an ARM log: {cause}", cursor.name);
            }
            chunk.decode();
            cursor.read(chunk, &mut Position::default(), out)?;
            self.heard_at = Instant::now();
            self.is_open = !cursor.ends_with(&chunk.lines.ending, out.listener);
        }
        let is_log = self.is_open || cursor.knows_a_run() || chunk.lines.end_offset == 0;
        ensure!(is_log, "{}: not an ARM log: it has no `process` line", cursor.name);
        Ok(bytes >= POLL_BYTES || chunks >= QUEUED_CHUNKS / 2)
    }
}

fn forward(pipe: impl Read + Send + 'static, sender: &Sender<io::Result<Lines>>) -> io::Result<()> {
    let mut cutter = Cutter::eager(LogText::of_pipe(pipe)?);
    loop {
        let mut lines = Lines::default();
        cutter.cut(CHUNK_BYTES, u64::MAX, &mut lines)?;
        lines.shrink();
        let is_last = !matches!(lines.ending, Ending::More);
        if sender.send(Ok(lines)).is_err() || is_last {
            return Ok(());
        }
    }
}
