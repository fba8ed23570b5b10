//! What is kept of a reply until the last byte of its frame has left.

use crate::protocol::smb::message::{Kind, Message, kind};
use crate::protocol::smb::names::{smb1, smb2};

/// What ties a reply to its request, within a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Smb1(u32),
    Smb2(u64),
    /// An SMB1 negotiate, which may get an SMB2 reply.
    Opening,
}

impl Key {
    /// That of the server's own message which asks a client to give up an oplock or a lease.
    pub(super) const BREAK: Self = Self::Smb2(u64::MAX);
}

/// A final reply.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reply {
    pub(super) key: Key,
    is_negotiate: bool,
    pub(super) status: u32,
    pub(super) length: usize,
    pub(super) bytes_moved: Option<u32>,
    pub(super) session: u64,
    pub(super) tree: Option<u32>,
    pub(super) created_file: Option<[u8; 16]>,
}

impl Reply {
    /// `None` for what ends no request.
    #[unsafe(link_section = ".text.hot")]
    pub(super) fn of(message: Message<'_>) -> Option<Self> {
        let length = message.length;
        let reply = match kind(message.head)? {
            Kind::Smb1(it) if it.is_reply() => Self {
                key: Key::Smb1(it.id()),
                is_negotiate: it.command() == smb1::NEGOTIATE,
                status: it.status(),
                length,
                bytes_moved: it.bytes_moved(),
                session: 0,
                tree: None,
                created_file: None,
            },
            Kind::Smb2(it) if !it.is_interim() => Self {
                key: Key::Smb2(it.id()),
                is_negotiate: it.command() == smb2::NEGOTIATE,
                status: it.status(),
                length,
                bytes_moved: it.bytes_moved(),
                session: it.session(),
                tree: it.tree(),
                created_file: it.created_file(),
            },
            _ => return None,
        };
        // An error's body has another layout. A warning, such as "there is more", keeps it.
        Some(Self {
            bytes_moved: reply.bytes_moved.filter(|_| reply.status < 0xc000_0000),
            ..reply
        })
    }

    /// The other key that its request may have.
    pub(super) fn other_key(&self) -> Option<Key> {
        self.is_negotiate.then_some(Key::Opening)
    }
}
