//! Parsers for what a server sends and receives. They hold a bounded amount, and record nothing themselves.

#![forbid(unsafe_code)]

pub(crate) mod folder;
pub(crate) mod rpc;
pub(crate) mod smb;

/// Some of a stream's bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Piece<'a> {
    Seen(&'a [u8]),
    /// This many, which passed without our seeing them.
    Unseen(usize),
}

impl<'a> Piece<'a> {
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Seen(bytes) => bytes.len(),
            Self::Unseen(length) => length,
        }
    }

    /// Takes up to `most` bytes off its front.
    pub(crate) fn take(&mut self, most: usize) -> Piece<'a> {
        let length = self.len().min(most);
        let (front, rest) = match *self {
            Self::Seen(bytes) => (Self::Seen(&bytes[..length]), Self::Seen(&bytes[length..])),
            Self::Unseen(all) => (Self::Unseen(length), Self::Unseen(all - length)),
        };
        *self = rest;
        front
    }
}

/// Up to `N` bytes from the beginning of `pieces`.
pub(crate) fn beginning<'a, const N: usize>(
    pieces: impl Iterator<Item = Piece<'a>>,
) -> arrayvec::ArrayVec<u8, N> {
    let seen = pieces.map_while(|piece| match piece {
        Piece::Seen(bytes) => Some(bytes),
        Piece::Unseen(_) => None,
    });
    seen.flatten().copied().take(N).collect()
}

/// The stream is not the protocol, or no longer is. Nothing after this point can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unreadable;
