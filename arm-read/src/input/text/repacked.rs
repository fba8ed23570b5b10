//! A temporary file for the packed logs that there is no room to keep a decoder for.
//!
//! It holds their text in small frames, each after its length, which need no state to be read.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, PoisonError};

use zstd::bulk::{Compressor, Decompressor};

use super::LogText;

/// The text in one frame.
const FRAME_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub(in crate::input) struct RepackedLogs(Arc<Mutex<Frames>>);

struct Frames {
    file: File,
    length: u64,
    decompressor: Decompressor<'static>,
    frame: Vec<u8>,
    text: Vec<u8>,
}

impl RepackedLogs {
    pub(in crate::input) fn new() -> io::Result<Self> {
        let (file, decompressor) = (tempfile::tempfile()?, Decompressor::new()?);
        let (frame, text) = (Vec::new(), Vec::with_capacity(FRAME_BYTES));
        Ok(Self(Arc::new(Mutex::new(Frames { file, length: 0, decompressor, frame, text }))))
    }

    /// Reads all of `input`. The result gives the same text, and the same damage after it.
    pub(in crate::input) fn store(&self, mut input: LogText) -> io::Result<LogText> {
        let Frames { file, length, text, .. } =
            &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (offset, mut compressor) = (*length, Compressor::new(1)?);
        loop {
            text.clear();
            if input.by_ref().take(FRAME_BYTES as u64).read_to_end(text)? == 0 {
                let (logs, end, damage) = (self.clone(), *length, input.damage);
                let log = RepackedLog { logs, offset, end, given: 0, damage };
                return Ok(LogText::of_unpacked(Box::new(log)));
            }
            let frame = compressor.compress(text)?;
            let entry = [&(frame.len() as u32).to_le_bytes(), &frame[..]].concat();
            file.write_all_at(&entry, *length)?;
            *length += entry.len() as u64;
        }
    }
}

struct RepackedLog {
    logs: RepackedLogs,
    offset: u64,
    end: u64,
    /// How much of the frame at `offset` has been read.
    given: usize,
    damage: Option<io::Error>,
}

impl Read for RepackedLog {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.offset == self.end {
            return self.damage.take().map_or(Ok(0), Err);
        }
        let Frames { file, decompressor, frame, text, .. } =
            &mut *self.logs.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut frame_length = [0; 4];
        file.read_exact_at(&mut frame_length, self.offset)?;
        frame.resize(u32::from_le_bytes(frame_length) as usize, 0);
        file.read_exact_at(frame, self.offset + 4)?;
        decompressor.decompress_to_buffer(frame, text)?;
        let length = (&text[self.given..]).read(buffer)?;
        self.given += length;
        if self.given == text.len() {
            (self.offset, self.given) = (self.offset + 4 + frame.len() as u64, 0);
        }
        Ok(length)
    }
}
