//! Cuts one direction of a connection into records, and shows each through a small window.

use arrayvec::ArrayVec;

use super::super::{Piece, Unreadable};

/// Room for the longest RPC header, and for the fields that come before a payload.
const WINDOW_BYTES: usize = 2048;

/// Twice the largest read or write that Ganesha can be set to allow.
const RECORD_BYTES: u64 = 128 << 20;

const LAST_FRAGMENT: u32 = 1 << 31;

/// Takes a stream's records. It is shown the same windows however the bytes were split.
pub(crate) trait Reader {
    /// The first byte of a record has passed.
    fn begins(&mut self);

    /// Takes a full window, or the rest of the record. Gives how far after this window's beginning
    /// the next shall begin, or 0 to see no more of the record.
    fn look(&mut self, window: &[u8]) -> Result<usize, Unreadable>;

    /// The record's last byte has passed. `bytes` leaves out the fragments' marks.
    fn ends(&mut self, bytes: u64);
}

/// One direction of a connection, fed in pieces of any size.
#[derive(Debug, Default)]
pub(crate) struct Stream {
    has_begun: bool,
    /// A fragment's mark, of which `mark_bytes` have passed.
    mark: [u8; 4],
    mark_bytes: usize,
    /// What is left of the fragment.
    left: usize,
    record_bytes: u64,
    /// What must pass before the window fills again.
    skip: usize,
    window: ArrayVec<u8, WINDOW_BYTES>,
}

impl Stream {
    pub(crate) fn feed(
        &mut self,
        mut piece: Piece<'_>,
        reader: &mut impl Reader,
    ) -> Result<(), Unreadable> {
        while piece.len() > 0 {
            if !std::mem::replace(&mut self.has_begun, true) {
                reader.begins();
            }
            if self.mark_bytes < self.mark.len() {
                self.feed_mark(&mut piece)?;
            } else {
                self.feed_fragment(&mut piece, reader)?;
            }
            if self.mark_bytes == self.mark.len() && self.left == 0 {
                self.end_fragment(reader)?;
            }
        }
        Ok(())
    }

    fn feed_mark(&mut self, piece: &mut Piece<'_>) -> Result<(), Unreadable> {
        let Piece::Seen(bytes) = piece.take(self.mark.len() - self.mark_bytes) else {
            return Err(Unreadable);
        };
        self.mark[self.mark_bytes..][..bytes.len()].copy_from_slice(bytes);
        self.mark_bytes += bytes.len();
        if self.mark_bytes == self.mark.len() {
            self.left = (u32::from_be_bytes(self.mark) & !LAST_FRAGMENT) as usize;
            self.record_bytes += self.left as u64;
        }
        if self.record_bytes > RECORD_BYTES { Err(Unreadable) } else { Ok(()) }
    }

    fn feed_fragment(
        &mut self,
        piece: &mut Piece<'_>,
        reader: &mut impl Reader,
    ) -> Result<(), Unreadable> {
        let wanted = if self.skip > 0 { self.skip } else { WINDOW_BYTES - self.window.len() };
        let part = piece.take(wanted.min(self.left));
        self.left -= part.len();
        match part {
            _ if self.skip > 0 => self.skip -= part.len(),
            Piece::Seen(bytes) => self.window.try_extend_from_slice(bytes).or(Err(Unreadable))?,
            // What passes unseen is a payload, which follows the fields that we read.
            Piece::Unseen(_) => {
                reader.look(&self.window)?;
                self.advance(usize::MAX);
            }
        }
        if self.window.len() == WINDOW_BYTES {
            let step = reader.look(&self.window)?;
            self.advance(if step == 0 { usize::MAX } else { step });
        }
        Ok(())
    }

    fn advance(&mut self, step: usize) {
        self.skip = step.saturating_sub(self.window.len());
        self.window.drain(..step.min(self.window.len()));
    }

    fn end_fragment(&mut self, reader: &mut impl Reader) -> Result<(), Unreadable> {
        self.mark_bytes = 0;
        if u32::from_be_bytes(self.mark) & LAST_FRAGMENT != 0 {
            if self.skip == 0 {
                reader.look(&self.window)?;
            }
            reader.ends(self.record_bytes);
            (self.has_begun, self.record_bytes, self.skip) = (false, 0, 0);
            self.window.clear();
        }
        Ok(())
    }
}
