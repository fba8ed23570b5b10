//! Correlators: the tokens by which another process names a transaction as its parent.
//!
//! ```text
//! 0 length (big-endian)   2 format   3 flags   4 "ARMl"   8 run   16 number   24
//! ```

use arm_core::Link;
use arm_core::raw::LinkParts;

pub(crate) const LENGTH: usize = 24;

/// The length, the format and the flags, which every vendor's correlator begins with.
pub(crate) const HEAD_LENGTH: usize = 4;

pub(crate) const APPLICATION_TRACE: u8 = 0x80;
pub(crate) const AGENT_TRACE: u8 = 0x40;

/// Formats from 128 up are each vendor's own, so the mark tells ours from the others.
const STARTED: u8 = 0x80;
const GENERATED: u8 = 0x81;
const MARK: [u8; 4] = *b"ARMl";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Correlator {
    pub(crate) link: Link,
    pub(crate) flags: u8,
    /// It names a transaction that is still to be reported.
    pub(crate) generated: bool,
}

impl Correlator {
    /// The correlator of `link`, which inherits its parent's wish to be traced.
    pub(crate) fn new(link: Link, parent: Option<Self>, trace: bool) -> Self {
        let own = if trace { APPLICATION_TRACE } else { 0 };
        Self { link, flags: parent.map_or(0, |parent| parent.flags) | own, generated: false }
    }

    /// `None` for an empty, truncated or foreign one.
    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let ([0, length, format @ (STARTED | GENERATED), flags], rest) =
            bytes.split_first_chunk()?
        else {
            return None;
        };
        let (run, rest) = rest.strip_prefix(&MARK)?.split_first_chunk()?;
        let link = Link::new(u64::from_be_bytes(*run), u64::from_be_bytes(*rest.first_chunk()?));
        let flags = flags & (APPLICATION_TRACE | AGENT_TRACE);
        (usize::from(*length) == LENGTH && link.number() > 0).then_some(Self {
            link,
            flags,
            generated: *format == GENERATED,
        })
    }

    /// `None` for a transaction that is not recorded.
    pub(crate) fn encode(self) -> Option<[u8; LENGTH]> {
        let mut bytes = [0; LENGTH];
        let format = if self.generated { GENERATED } else { STARTED };
        bytes[..4].copy_from_slice(&[0, LENGTH as u8, format, self.flags]);
        bytes[4..8].copy_from_slice(&MARK);
        bytes[8..16].copy_from_slice(&self.link.run().to_be_bytes());
        bytes[16..].copy_from_slice(&self.link.number().to_be_bytes());
        (self.link != Link::NONE).then_some(bytes)
    }
}
