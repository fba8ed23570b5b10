//! The first words of a server's reply, which say how the request went wherever it failed.

use super::errors::Error;

const REPLY: u32 = 1;
const ACCEPTED: u32 = 0;
const DENIED: u32 = 1;
const SUCCESS: u32 = 0;
const AUTH_ERROR: u32 = 1;

/// What a reply's header says.
#[derive(Clone, Copy, Debug)]
pub struct Reply {
    pub(super) xid: u32,
    pub(super) verdict: Verdict,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Verdict {
    /// The procedure ran. For NFS, its result begins with this status.
    Ran(Option<u32>),
    /// RPC itself turned the call down.
    Refused(Error),
}

impl Reply {
    /// `None` for bytes that are no reply, or that end within its verifier, as Kerberos's do.
    pub fn parse(head: &[u8]) -> Option<Self> {
        let mut words = head.as_chunks().0.iter().copied().map(u32::from_be_bytes);
        let xid = words.next()?;
        let verdict = match [words.next()?, words.next()?, words.next()?, words.next()?] {
            [REPLY, DENIED, AUTH_ERROR, reason] => Verdict::Refused(Error::Denied(reason)),
            [REPLY, ACCEPTED, _flavor, 0] => match words.next()? {
                SUCCESS => Verdict::Ran(words.next()),
                reason => Verdict::Refused(Error::NotRun(reason)),
            },
            _ => return None,
        };
        Some(Self { xid, verdict })
    }
}
