//! Shows the parsers the bytes that a call has moved, where they lie.

use std::ffi::c_void;

use libc::iovec;

use crate::protocol::Piece;
use crate::server::Pieces;

/// Where a call's bytes are, and how many it was given.
#[derive(Clone, Copy)]
pub(super) enum Memory {
    One(*const c_void, usize),
    Many(*const iovec, usize),
    /// They went from descriptor to descriptor.
    Unseen(usize),
}

impl Memory {
    /// Of a call that has succeeded.
    #[inline]
    pub(super) fn len(self) -> usize {
        match self {
            Self::One(_, size) | Self::Unseen(size) => size,
            Self::Many(list, count) => {
                // SAFETY: the call has succeeded with this list.
                unsafe { std::slice::from_raw_parts(list, count) }.iter().map(|it| it.iov_len).sum()
            }
        }
    }

    /// Shows `look` the first `bytes`, which a successful call has just moved.
    pub(super) fn show(self, bytes: usize, look: impl FnOnce(Pieces<'_, '_>)) {
        let one;
        let buffers = match self {
            Self::Unseen(_) => return look(&mut std::iter::once(Piece::Unseen(bytes))),
            Self::One(base, _) => {
                one = [iovec { iov_base: base.cast_mut(), iov_len: bytes }];
                &one[..]
            }
            // SAFETY: the call has succeeded with this list.
            Self::Many(list, count) => unsafe { std::slice::from_raw_parts(list, count) },
        };
        look(&mut Moved { buffers: buffers.iter(), left: bytes });
    }
}

/// The first `left` bytes of buffers that a call has just read or written.
struct Moved<'a> {
    buffers: std::slice::Iter<'a, iovec>,
    left: usize,
}

impl<'a> Iterator for Moved<'a> {
    type Item = Piece<'a>;

    #[unsafe(link_section = ".text.hot")]
    fn next(&mut self) -> Option<Piece<'a>> {
        let buffer = self.buffers.find(|buffer| buffer.iov_len.min(self.left) > 0)?;
        let length = buffer.iov_len.min(self.left);
        self.left -= length;
        // SAFETY: the call has just read or written these bytes.
        Some(Piece::Seen(unsafe { std::slice::from_raw_parts(buffer.iov_base.cast(), length) }))
    }
}
