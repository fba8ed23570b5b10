//! Standard input or another pipe, read on a thread of its own so that polling never waits.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::thread;
use std::time::Instant;

use anyhow::{Context, ensure};

use super::cursor::Cursor;
use super::{POLL_BYTES, Warnings};
use crate::input::RecordSink;
use crate::input::unpack::{Packing, is_damage};

const CHUNK_BYTES: usize = 64 << 10;

/// Room for what a busy writer sends while the follower rests.
const QUEUED_CHUNKS: usize = 256;

pub(super) struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    unread: Vec<u8>,
    cursor: Cursor,
    is_open: bool,
    /// When it last had something, or else when it was opened.
    pub(super) heard_at: Instant,
}

impl Pipe {
    /// `open` may wait for a writer.
    pub(super) fn new<R: Read + 'static>(
        name: String,
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, chunks) = mpsc::sync_channel(QUEUED_CHUNKS);
        thread::Builder::new().name("pipe".into()).spawn(move || {
            if let Err(error) = open().and_then(|input| forward(input, &sender)) {
                // The follower may have gone.
                let _ = sender.send(Err(error));
            }
        })?;
        let mut cursor = Cursor::default();
        cursor.name = name;
        Ok(Self { chunks, unread: Vec::new(), cursor, is_open: true, heard_at: Instant::now() })
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    /// True if more may be waiting.
    pub(super) fn read(
        &mut self,
        sink: &mut impl RecordSink,
        warnings: &mut Warnings,
    ) -> anyhow::Result<bool> {
        let mut chunks = 0;
        while self.is_open && self.unread.len() < POLL_BYTES {
            match self.chunks.try_recv() {
                Ok(Ok(chunk)) => self.unread.extend(chunk),
                Ok(Err(error)) if is_damage(&error) => warnings
                    .skip(format!("{}: the rest cannot be unpacked: {error}", self.cursor.name)),
                Ok(Err(error)) => return Err(error).context(self.cursor.name.clone()),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => self.is_open = false,
            }
            chunks += 1;
        }
        if chunks > 0 {
            self.heard_at = Instant::now();
        }
        let is_busy = self.unread.len() >= POLL_BYTES || chunks >= QUEUED_CHUNKS / 2;
        let taken = self.cursor.take(&self.unread, sink, warnings)?;
        self.unread.drain(..taken);
        if !self.is_open {
            let is_log = self.cursor.knows_a_run() || self.cursor.offset == 0;
            ensure!(is_log, "{}: not an ARM log: it has no `process` line", self.cursor.name);
            self.cursor.unended_line(&std::mem::take(&mut self.unread), sink, warnings)?;
        }
        Ok(is_busy)
    }
}

fn forward(
    mut input: impl Read + 'static,
    sender: &SyncSender<io::Result<Vec<u8>>>,
) -> io::Result<()> {
    let (packing, magic) = Packing::sniff(&mut input)?;
    let mut input = packing.unpack(io::Cursor::new(magic).chain(input))?;
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        match input.read(&mut buffer) {
            Ok(length) if length > 0 && sender.send(Ok(buffer[..length].to_vec())).is_ok() => {}
            Ok(_) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
