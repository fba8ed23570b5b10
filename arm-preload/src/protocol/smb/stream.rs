//! Cuts one direction of a connection into frames, and frames into messages.

use super::super::{Piece, Unreadable};
use super::message::{self, Message, SMB2_HEADER_BYTES};

/// Enough to tell a message's kind and, in a compound, its length.
const FIRST_LOOK_BYTES: usize = SMB2_HEADER_BYTES;

/// NetBIOS session requests and their answers, and keep-alives: frames with no message.
const EMPTY_FRAME_TYPES: std::ops::RangeInclusive<u8> = 0x81..=0x85;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Event<'a> {
    /// The first byte of a frame has passed.
    FrameBegins,
    /// As much of a message has passed as we read.
    Message(Message<'a>),
    /// The last byte of a frame has passed.
    FrameEnds,
}

/// Cuts one frame, or one frame's plaintext, into its messages.
#[derive(Debug, Default)]
pub(crate) struct Messages {
    /// From the beginning of the current message to the end of the frame.
    frame_bytes: usize,
    /// The current message's length, once its header has shown it.
    length: Option<usize>,
    /// How much of the current message has passed, and the beginning of that.
    passed: usize,
    head: Vec<u8>,
    is_given: bool,
}

impl Messages {
    pub(crate) fn begin(&mut self, frame_bytes: usize) {
        (self.frame_bytes, self.length, self.passed, self.is_given) = (frame_bytes, None, 0, false);
        self.head.clear();
    }

    fn left(&self) -> usize {
        self.frame_bytes - self.passed
    }

    /// Takes more of the frame. Anything past its end is ignored.
    pub(crate) fn feed(
        &mut self,
        mut piece: Piece<'_>,
        mut out: impl FnMut(Message<'_>),
    ) -> Result<(), Unreadable> {
        while piece.len() > 0 && self.left() > 0 {
            let goal = match self.length {
                None => FIRST_LOOK_BYTES.min(self.frame_bytes),
                Some(length) if self.is_given => length,
                Some(length) => message::head_bytes(&self.head).min(length),
            };
            let part = piece.take(goal - self.passed);
            self.passed += part.len();
            match part {
                _ if self.is_given => {}
                Piece::Seen(bytes) => self.head.extend_from_slice(bytes),
                // What `sendfile` sends follows all the fields that we read.
                Piece::Unseen(_) if self.length.is_some() => self.give(&mut out),
                Piece::Unseen(_) => {
                    self.length = Some(message::length(&self.head, self.frame_bytes)?);
                    self.give(&mut out);
                }
            }
            if self.length.is_none() && self.passed == goal {
                self.length = Some(message::length(&self.head, self.frame_bytes)?);
            }
            let Some(length) = self.length else { continue };
            if !self.is_given && self.passed >= message::head_bytes(&self.head).min(length) {
                self.give(&mut out);
            }
            if self.passed >= length {
                self.begin(self.frame_bytes - self.passed);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn give(&mut self, out: &mut impl FnMut(Message<'_>)) {
        self.is_given = true;
        out(Message { head: &self.head, length: self.length.unwrap_or(0) });
    }
}

/// One direction of a connection, fed in pieces of any size.
#[derive(Debug, Default)]
pub(crate) struct Stream {
    /// A frame's type and big-endian length, of which `prefix_bytes` have passed.
    prefix: [u8; 4],
    prefix_bytes: usize,
    /// What is left of the frame.
    left: usize,
    messages: Messages,
}

impl Stream {
    pub(crate) fn feed(
        &mut self,
        mut piece: Piece<'_>,
        mut out: impl FnMut(Event<'_>),
    ) -> Result<(), Unreadable> {
        while piece.len() > 0 {
            if self.prefix_bytes < self.prefix.len() {
                self.feed_prefix(&mut piece, &mut out)?;
            } else {
                let part = piece.take(self.left);
                self.left -= part.len();
                self.messages.feed(
                    part,
                    #[inline(always)]
                    |message| out(Event::Message(message)),
                )?;
            }
            if self.prefix_bytes == self.prefix.len() && self.left == 0 {
                self.prefix_bytes = 0;
                out(Event::FrameEnds);
            }
        }
        Ok(())
    }

    fn feed_prefix(
        &mut self,
        piece: &mut Piece<'_>,
        out: &mut impl FnMut(Event<'_>),
    ) -> Result<(), Unreadable> {
        let Piece::Seen(bytes) = piece.take(self.prefix.len() - self.prefix_bytes) else {
            return Err(Unreadable);
        };
        if self.prefix_bytes == 0 {
            out(Event::FrameBegins);
        }
        self.prefix[self.prefix_bytes..][..bytes.len()].copy_from_slice(bytes);
        self.prefix_bytes += bytes.len();
        if self.prefix_bytes == self.prefix.len() {
            self.left = (u32::from_be_bytes(self.prefix) & 0xff_ffff) as usize;
            match self.prefix[0] {
                0 => self.messages.begin(self.left),
                kind if EMPTY_FRAME_TYPES.contains(&kind) => self.messages.begin(0),
                _ => return Err(Unreadable),
            }
        }
        Ok(())
    }
}
