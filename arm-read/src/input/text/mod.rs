//! A log's text, from a file or a pipe, packed or not.

mod cutter;
mod file;
mod repacked;
mod unpack;

use std::io::{self, Read};

use memchr::memchr;

pub(super) use cutter::{Cutter, Ending, Lines};
pub(super) use file::{FileId, FileStamp, LogFile};
pub(super) use repacked::RepackedLogs;
pub(super) use unpack::{Packing, without_packing};

pub(super) const NO_TEMPORARY_FILE: &str = "cannot copy it to a temporary file in TMPDIR";

/// More NULs in a row than this are no hole in a log. Sparse holes in plain files do not count.
const HOLE_BYTES: u64 = 1 << 30;

enum Input {
    Plain(LogFile),
    Stream { bytes: Box<dyn Read + Send>, offset: u64 },
}

/// Reads each run of NULs as one NUL, and ends where packed data is cut or corrupt.
pub(super) struct LogText {
    input: Input,
    /// What was given back, to be read again first.
    replay: io::Cursor<Vec<u8>>,
    nuls_in_a_row: u64,
    has_ended: bool,
    /// Why unpacking ended early.
    pub(super) damage: Option<io::Error>,
}

impl LogText {
    fn new(input: Input) -> Self {
        let replay = io::Cursor::default();
        Self { input, replay, nuls_in_a_row: 0, has_ended: false, damage: None }
    }

    pub(super) fn of_file(file: LogFile, packing: Packing) -> io::Result<Self> {
        Ok(match packing {
            Packing::Plain => Self::new(Input::Plain(file.skipping_holes())),
            _ => Self::of_unpacked(packing.unpack(file)?),
        })
    }

    /// Waits for the first bytes, which tell the packing.
    pub(super) fn of_pipe(mut pipe: impl Read + Send + 'static) -> io::Result<Self> {
        let (packing, magic) = Packing::sniff(&mut pipe)?;
        Ok(Self::of_unpacked(packing.unpack(io::Cursor::new(magic).chain(pipe))?))
    }

    fn of_unpacked(bytes: Box<dyn Read + Send>) -> Self {
        Self::new(Input::Stream { bytes, offset: 0 })
    }

    /// How much has been read, with all its NULs.
    fn offset(&self) -> u64 {
        let read = match &self.input {
            Input::Plain(file) => file.offset(),
            Input::Stream { offset, .. } => *offset,
        };
        read - (self.replay.get_ref().len() as u64 - self.replay.position())
    }

    /// Goes on to `wanted`, without reading what lies before it if that can be done.
    fn skip_to(&mut self, wanted: u64) -> io::Result<()> {
        match &mut self.input {
            Input::Plain(file) => file.skip_to(wanted),
            Input::Stream { bytes, offset } if *offset < wanted => {
                let skipped = io::copy(&mut bytes.take(wanted - *offset), &mut io::sink());
                *offset = wanted;
                skipped.map(drop).or_else(|error| self.end_if_damaged(error))?;
            }
            Input::Stream { .. } => {}
        }
        Ok(())
    }

    /// Gives back all that has been read so far.
    pub(super) fn unread(&mut self, bytes: Vec<u8>) {
        self.replay = io::Cursor::new(bytes);
    }

    fn end_if_damaged(&mut self, error: io::Error) -> io::Result<()> {
        if !unpack::is_damage(&error) {
            return Err(error);
        }
        (self.has_ended, self.damage) = (true, Some(error));
        Ok(())
    }

    /// Drops the NULs that follow a NUL, and gives the length of what is left.
    fn close_holes(&mut self, bytes: &mut [u8]) -> usize {
        let (mut at, mut end) = (0, 0);
        while at < bytes.len() {
            let text = memchr(0, &bytes[at..]).unwrap_or(bytes.len() - at);
            let nuls = leading(0, &bytes[at + text..]);
            if text > 0 {
                self.nuls_in_a_row = 0;
            }
            let kept = text + usize::from(nuls > 0 && self.nuls_in_a_row == 0);
            if at != end {
                bytes.copy_within(at..at + kept, end);
            }
            self.nuls_in_a_row += nuls as u64;
            (at, end) = (at + text + nuls, end + kept);
        }
        end
    }
}

impl Read for LogText {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut length = self.replay.read(buffer)?;
        while length == 0 && !self.has_ended && !buffer.is_empty() {
            let read = match &mut self.input {
                Input::Plain(file) => file.read(buffer),
                Input::Stream { bytes, offset } => {
                    bytes.read(buffer).inspect(|&length| *offset += length as u64)
                }
            };
            match read {
                Ok(0) => self.has_ended = true,
                Ok(read) => length = self.close_holes(&mut buffer[..read]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.end_if_damaged(error)?,
            }
            if self.nuls_in_a_row > HOLE_BYTES {
                let cause = "not an ARM log: it has over 1 GiB of NUL bytes in a row";
                return Err(io::Error::other(cause));
            }
        }
        Ok(length)
    }
}

/// How many times `bytes` begin with `byte`.
pub(super) fn leading(byte: u8, bytes: &[u8]) -> usize {
    let at =
        32 * bytes.as_chunks::<32>().0.iter().take_while(|&&block| block == [byte; 32]).count();
    at + bytes[at..].iter().take_while(|&&next| next == byte).count()
}
