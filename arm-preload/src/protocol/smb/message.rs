//! The fields of one message. A field that lies past what was sent is absent.

use super::super::Unreadable;
use super::names::{smb1, smb2};

pub(super) const SMB2_HEADER_BYTES: usize = 64;
const SMB1_HEADER_BYTES: usize = 32;
const ENCRYPTION_HEADER_BYTES: usize = 52;

/// With `min receivefile size`, smbd begins a write when it has read just this much.
const USUAL_HEAD_BYTES: usize = SMB2_HEADER_BYTES + 48;

/// For the messages that hold a name. A longer name is cut.
const LONG_HEAD_BYTES: usize = 2048;

/// The beginning of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Message<'a> {
    pub(crate) head: &'a [u8],
    /// The length of all of it.
    pub(crate) length: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind<'a> {
    Smb1(Smb1<'a>),
    Smb2(Smb2<'a>),
    /// With its signature.
    Encrypted([u8; 16]),
}

fn field<const N: usize>(head: &[u8], at: usize) -> Option<[u8; N]> {
    head.get(at..)?.first_chunk().copied()
}

fn u16_at(head: &[u8], at: usize) -> Option<u16> {
    field(head, at).map(u16::from_le_bytes)
}

fn u32_at(head: &[u8], at: usize) -> Option<u32> {
    field(head, at).map(u32::from_le_bytes)
}

fn u64_at(head: &[u8], at: usize) -> Option<u64> {
    field(head, at).map(u64::from_le_bytes)
}

/// What kind of message begins with `head`, if that holds its whole header.
pub(crate) fn kind(head: &[u8]) -> Option<Kind<'_>> {
    match head.first_chunk()? {
        b"\xffSMB" if head.len() >= SMB1_HEADER_BYTES => Some(Kind::Smb1(Smb1(head))),
        b"\xfeSMB" if head.len() >= SMB2_HEADER_BYTES => Some(Kind::Smb2(Smb2(head))),
        b"\xfdSMB" if head.len() >= ENCRYPTION_HEADER_BYTES => field(head, 4).map(Kind::Encrypted),
        _ => None,
    }
}

/// The length of the message that begins with `head`, with `frame_bytes` left in its frame.
pub(super) fn length(head: &[u8], frame_bytes: usize) -> Result<usize, Unreadable> {
    let next = match kind(head).ok_or(Unreadable)? {
        Kind::Smb2(_) => u32_at(head, 20).unwrap_or(0) as usize,
        Kind::Smb1(_) | Kind::Encrypted(_) => 0,
    };
    match next {
        0 => Ok(frame_bytes),
        _ if (SMB2_HEADER_BYTES..=frame_bytes).contains(&next) => Ok(next),
        _ => Err(Unreadable),
    }
}

/// How much we read of the message that begins with `head`.
pub(super) fn head_bytes(head: &[u8]) -> usize {
    match kind(head) {
        Some(Kind::Smb2(it)) if matches!(it.command(), smb2::TREE_CONNECT | smb2::CREATE) => {
            LONG_HEAD_BYTES
        }
        _ => USUAL_HEAD_BYTES,
    }
}

/// An SMB 2 or 3 message with a whole header.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Smb2<'a>(&'a [u8]);

impl<'a> Smb2<'a> {
    fn body(self) -> &'a [u8] {
        &self.0[SMB2_HEADER_BYTES..]
    }

    fn has_flag(self, flag: u32) -> bool {
        u32_at(self.0, 16).is_some_and(|flags| flags & flag != 0)
    }

    pub(crate) fn status(self) -> u32 {
        u32_at(self.0, 8).unwrap_or(0)
    }

    pub(crate) fn command(self) -> u16 {
        u16_at(self.0, 12).unwrap_or(0)
    }

    /// A reply that only says that the real one will follow.
    pub(crate) fn is_interim(self) -> bool {
        self.has_flag(2) && self.status() == super::status::PENDING
    }

    /// It has the session, tree and file of the message before it in a compound.
    pub(crate) fn is_related(self) -> bool {
        self.has_flag(4)
    }

    pub(crate) fn id(self) -> u64 {
        u64_at(self.0, 24).unwrap_or(0)
    }

    /// An asynchronous header has none.
    pub(crate) fn tree(self) -> Option<u32> {
        u32_at(self.0, 36).filter(|_| !self.has_flag(2))
    }

    pub(crate) fn session(self) -> u64 {
        u64_at(self.0, 40).unwrap_or(0)
    }

    /// Of a request to read or write: the file offset at which it ends.
    pub(crate) fn end_offset(self) -> Option<u64> {
        Some(u64_at(self.body(), 8)?.wrapping_add(u32_at(self.body(), 4)?.into()))
    }

    /// Of a request: the file that it is about.
    pub(crate) fn file(self) -> Option<[u8; 16]> {
        match self.command() {
            smb2::CLOSE
            | smb2::FLUSH
            | smb2::LOCK
            | smb2::IOCTL
            | smb2::QUERY_DIRECTORY
            | smb2::CHANGE_NOTIFY => field(self.body(), 8),
            smb2::READ | smb2::WRITE | smb2::SET_INFO => field(self.body(), 16),
            smb2::QUERY_INFO => field(self.body(), 24),
            _ => None,
        }
    }

    /// Of a request: its control code.
    pub(crate) fn ioctl(self) -> Option<u32> {
        u32_at(self.body(), 4).filter(|_| self.command() == smb2::IOCTL)
    }

    /// Of a request: the type and the class of the information that it asks for or sets.
    pub(crate) fn information(self) -> Option<[u8; 2]> {
        match self.command() {
            smb2::QUERY_INFO | smb2::SET_INFO => field(self.body(), 2),
            smb2::QUERY_DIRECTORY => Some([1, *self.body().get(2)?]),
            _ => None,
        }
    }

    /// Of a request to create: what it is for.
    pub(crate) fn purpose(self) -> Option<&'static str> {
        const DELETE_ON_CLOSE: u32 = 0x1000;
        let body = Some(self.body()).filter(|_| self.command() == smb2::CREATE)?;
        let (disposition, options) = (u32_at(body, 36)?, u32_at(body, 40)?);
        Some(match disposition {
            1 if options & DELETE_ON_CLOSE != 0 => "delete",
            2 => "create",
            0 | 4 | 5 => "truncate",
            _ => "open",
        })
    }

    /// Of a request to connect a tree or create a file: its path.
    pub(crate) fn path(self) -> Option<String> {
        let at = if self.command() == smb2::CREATE { 44 } else { 4 };
        let (offset, length) = (u16_at(self.body(), at)?, u16_at(self.body(), at + 2)?);
        let units = self.0.get(offset.into()..)?.as_chunks().0.iter().take(usize::from(length / 2));
        Some(String::from_utf16_lossy(
            &units.map(|&unit| u16::from_le_bytes(unit)).collect::<Vec<_>>(),
        ))
    }

    /// Of a successful reply: the payload that was read or written.
    pub(crate) fn bytes_moved(self) -> Option<u32> {
        u32_at(self.body(), 4).filter(|_| matches!(self.command(), smb2::READ | smb2::WRITE))
    }

    /// Of a request: whether it asks for an oplock or a lease.
    pub(crate) fn asks_for_caching(self) -> bool {
        self.command() == smb2::CREATE && self.body().get(3).is_some_and(|&level| level != 0)
    }

    /// Of a successful reply: the file that was opened.
    pub(crate) fn created_file(self) -> Option<[u8; 16]> {
        field(self.body(), 64).filter(|_| self.command() == smb2::CREATE)
    }
}

/// An SMB 1 message with a whole header. Of a chain, only the first command is read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Smb1<'a>(&'a [u8]);

impl Smb1<'_> {
    /// Two bytes of the parameter words, if the message has that many words.
    fn parameter(self, at: usize) -> Option<u16> {
        let words = usize::from(*self.0.get(SMB1_HEADER_BYTES)?);
        u16_at(self.0, SMB1_HEADER_BYTES + 1 + at).filter(|_| at + 2 <= 2 * words)
    }

    fn long_parameter(self, low_at: usize, high_at: usize) -> Option<u32> {
        Some(u32::from(self.parameter(high_at)?) << 16 | u32::from(self.parameter(low_at)?))
    }

    pub(crate) fn command(self) -> u8 {
        self.0[4]
    }

    /// An old-style error becomes the NT status that stands for it.
    pub(crate) fn status(self) -> u32 {
        let has_nt_status = u16_at(self.0, 10).is_some_and(|flags| flags & 0x4000 != 0);
        match u32_at(self.0, 5).unwrap_or(0) {
            status if has_nt_status || status == 0 => status,
            old => 0xf100_0000 | (old & 0xff) << 16 | old >> 16,
        }
    }

    /// The process id and the multiplex id, which a reply repeats.
    pub(crate) fn id(self) -> u32 {
        u32::from_le_bytes([self.0[26], self.0[27], self.0[30], self.0[31]])
    }

    pub(crate) fn has_session(self) -> bool {
        u16_at(self.0, 28) != Some(0)
    }

    pub(crate) fn is_open(self) -> bool {
        matches!(self.command(), smb1::NT_CREATE_ANDX | smb1::OPEN_ANDX)
    }

    pub(crate) fn is_reply(self) -> bool {
        self.0[9] & 0x80 != 0
    }

    /// Of a request: its sub-command.
    pub(crate) fn sub_command(self) -> Option<u16> {
        match self.command() {
            smb1::TRANS | smb1::TRANS2 => self.parameter(28),
            smb1::NT_TRANSACT => self.parameter(36),
            _ => None,
        }
    }

    /// Of a request: its control code.
    pub(crate) fn ioctl(self) -> Option<u32> {
        self.long_parameter(38, 40)
            .filter(|_| (self.command(), self.sub_command()) == (smb1::NT_TRANSACT, Some(2)))
    }

    /// Of a request: whether the server will answer it.
    pub(crate) fn gets_reply(self) -> bool {
        match self.command() {
            smb1::NT_CANCEL
            | smb1::TRANS_SECONDARY
            | smb1::TRANS2_SECONDARY
            | smb1::NT_TRANSACT_SECONDARY => false,
            smb1::ECHO => self.parameter(0) != Some(0),
            // Giving up an oplock, with no range to lock or unlock.
            smb1::LOCKING_ANDX => {
                self.parameter(6).is_none_or(|kind| kind & 2 == 0)
                    || self.long_parameter(12, 14) != Some(0)
            }
            _ => true,
        }
    }

    /// Of a successful reply: the payload that was read or written.
    pub(crate) fn bytes_moved(self) -> Option<u32> {
        match self.command() {
            smb1::READ_ANDX => self.long_parameter(10, 14),
            smb1::WRITE_ANDX => self.long_parameter(4, 8),
            _ => None,
        }
    }
}
