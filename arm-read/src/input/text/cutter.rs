//! Cuts a log's text into pieces of whole lines, which can be decoded apart from each other.

use std::io::{self, Read};

use arm_log::limits::LINE_BYTES;
use memchr::memrchr2;

use super::LogText;

/// The NULs after a piece's text, so that a parser can look ahead without a look at the length.
const PADDING: usize = 128;

/// So much is kept of a longer line, which is enough to tell that it is too long.
const LONG_LINE_BYTES: usize = LINE_BYTES + 2;

/// What comes after a piece.
#[derive(Debug, Default)]
pub(in crate::input) enum Ending {
    #[default]
    More,
    End,
    /// Packed data that is cut or corrupt.
    Damage(io::Error),
}

/// Some lines of a log. Each ends in a line feed, or in the NUL that stands for a hole, but for the
/// last line of a finished log.
#[derive(Debug, Default)]
pub(in crate::input) struct Lines {
    buffer: Vec<u8>,
    length: usize,
    /// Where in the log they end.
    pub(in crate::input) end_offset: u64,
    pub(in crate::input) ending: Ending,
}

impl Lines {
    pub(in crate::input) fn text(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    pub(in crate::input) fn padded_text(&self) -> &[u8] {
        &self.buffer[..self.length + PADDING]
    }

    /// Makes the text `length` bytes long, and gives it to be filled.
    pub(in crate::input) fn resize(&mut self, length: usize) -> &mut [u8] {
        self.room(length, 0);
        self.buffer[length..length + PADDING].fill(0);
        self.length = length;
        &mut self.buffer[..length]
    }

    /// Frees the room that was not needed.
    pub(in crate::input) fn shrink(&mut self) {
        self.buffer.truncate(self.length + PADDING);
        self.buffer.shrink_to_fit();
    }

    fn room(&mut self, at: usize, bytes: usize) -> &mut [u8] {
        if self.buffer.len() < at + bytes + PADDING {
            self.buffer.resize(at + bytes + PADDING, 0);
        }
        &mut self.buffer[at..at + bytes]
    }
}

pub(in crate::input) struct Cutter {
    text: LogText,
    /// The beginning of the next line.
    carried: Vec<u8>,
    /// Where that line begins.
    offset: u64,
    /// A last line with no line end is left alone, as its rest may be on the way.
    is_growing: bool,
    /// A piece is given as soon as it has one line.
    is_eager: bool,
}

impl Cutter {
    pub(in crate::input) fn new(text: LogText) -> Self {
        Self { text, carried: Vec::new(), offset: 0, is_growing: false, is_eager: false }
    }

    /// For a file that may still be written to.
    pub(in crate::input) fn growing(text: LogText) -> Self {
        Self { is_growing: true, ..Self::new(text) }
    }

    /// For a pipe whose lines are wanted as they come.
    pub(in crate::input) fn eager(text: LogText) -> Self {
        Self { is_eager: true, ..Self::new(text) }
    }

    /// Where the next piece begins.
    pub(in crate::input) fn offset(&self) -> u64 {
        self.offset
    }

    /// Lets the next piece begin at a later line. No text is read until it is cut.
    pub(in crate::input) fn skip_to(&mut self, offset: u64) {
        self.carried.clear();
        self.offset = offset;
    }

    /// Fills `lines` with about `bytes`. They end at `until` at the latest, where a line must end.
    pub(in crate::input) fn cut(
        &mut self,
        bytes: usize,
        until: u64,
        lines: &mut Lines,
    ) -> io::Result<()> {
        self.text.skip_to(self.offset)?;
        let (mut length, mut whole) = (self.carried.len(), 0);
        lines.room(0, length).copy_from_slice(&self.carried);
        lines.ending = Ending::More;
        while whole == 0 || length < bytes && !self.is_eager {
            let left = until.saturating_sub(self.text.offset());
            let wanted = if length < bytes { bytes - length } else { bytes };
            let room = lines.room(length, left.min(wanted as u64) as usize);
            let read = self.text.read(room)?;
            if read == 0 {
                if left > 0 {
                    lines.ending = self.text.damage.take().map_or(Ending::End, Ending::Damage);
                }
                if !self.is_growing {
                    (whole, self.offset) = (length, self.text.offset());
                }
                break;
            }
            match memrchr2(b'\n', 0, &room[..read]) {
                Some(at) => {
                    self.offset = self.text.offset() - (read - at - 1) as u64;
                    (whole, length) = (length + at + 1, length + read);
                }
                None => length = (length + read).min(whole + LONG_LINE_BYTES),
            }
        }
        self.carried.clear();
        self.carried.extend_from_slice(&lines.buffer[whole..length]);
        lines.resize(whole);
        lines.end_offset = self.offset;
        Ok(())
    }
}
