//! What a client asks for.

use super::super::Unreadable;
use super::names::{v3, v4};
use super::xdr::Cursor;
use super::{CALL, REPLY, compound};

const RPC_VERSION: u32 = 2;
const NFS_PROGRAM: u32 = 100_003;
const AUTH_SYS: u32 = 1;
const RPCSEC_GSS: u32 = 6;
const AUTH_TLS: u32 = 7;

/// The length and the sequence number that come before a body with a checksum.
pub(super) const CHECKSUM_PREFIX_WORDS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Procedure {
    V3(u32),
    V4(u32),
}

impl Procedure {
    pub(super) const COMPOUND: Self = Self::V4(1);

    pub(crate) fn is_null(self) -> bool {
        matches!(self, Self::V3(0) | Self::V4(0))
    }
}

/// What Kerberos does to a call's arguments and to its reply's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protection {
    Plain,
    Checksum,
    Encrypted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Call {
    pub(crate) xid: u32,
    pub(crate) procedure: Procedure,
    pub(crate) uid: Option<u32>,
    /// A compound's main operation.
    pub(crate) operation: Option<u32>,
    /// It sets a file's size.
    pub(crate) truncates: bool,
    pub(super) protection: Protection,
    /// The client wants to go on in TLS.
    pub(crate) asks_for_tls: bool,
}

impl Call {
    /// Reads the beginning of a record. `None` if it is for another program or version, or is a
    /// client's answer to a callback.
    pub(crate) fn parse(window: &[u8]) -> Result<Option<Self>, Unreadable> {
        let mut xdr = Cursor::new(window);
        let mut word = || xdr.word().ok_or(Unreadable);
        let xid = word()?;
        match (word()?, word()?) {
            (CALL, RPC_VERSION) => {}
            (REPLY, _) => return Ok(None),
            _ => return Err(Unreadable),
        }
        let procedure = match (word()?, word()?, word()?) {
            (NFS_PROGRAM, 3, number) => Procedure::V3(number),
            (NFS_PROGRAM, 4, number) => Procedure::V4(number),
            _ => return Ok(None),
        };
        let flavour = word()?;
        let credential = Cursor::new(xdr.opaque().ok_or(Unreadable)?);
        let (uid, protection) = match flavour {
            AUTH_SYS => (uid(credential), Protection::Plain),
            RPCSEC_GSS => (None, protection(credential)),
            _ => (None, Protection::Plain),
        };
        // The verifier.
        xdr.skip_words(1);
        xdr.skip_opaque().ok_or(Unreadable)?;
        if protection == Protection::Checksum {
            xdr.skip_words(CHECKSUM_PREFIX_WORDS);
        }
        let is_legible = protection != Protection::Encrypted;
        let is_compound = is_legible && procedure == Procedure::COMPOUND;
        let operation = is_compound.then(|| compound::main_operation(&mut xdr)).flatten();
        let truncates = match (procedure, operation) {
            (Procedure::V3(v3::SETATTR), _) if is_legible => sets_size(xdr) == Some(true),
            (_, Some(v4::SETATTR)) => compound::sets_size(xdr) == Some(true),
            _ => false,
        };
        let asks_for_tls = flavour == AUTH_TLS;
        Ok(Some(Self { xid, procedure, uid, operation, truncates, protection, asks_for_tls }))
    }
}

/// In version 3, the size follows a handle, a mode, an owner and a group.
fn sets_size(mut xdr: Cursor<'_>) -> Option<bool> {
    xdr.skip_opaque()?;
    (0..3).try_for_each(|_| xdr.skip_optional(1))?;
    Some(xdr.word()? != 0)
}

/// The uid follows a stamp and a host's name.
fn uid(mut credential: Cursor<'_>) -> Option<u32> {
    credential.skip_words(1);
    credential.skip_opaque()?;
    credential.word()
}

/// The service follows a version, a control procedure and a sequence number.
fn protection(mut credential: Cursor<'_>) -> Protection {
    credential.skip_words(3);
    match credential.word() {
        Some(1) => Protection::Plain,
        Some(2) => Protection::Checksum,
        _ => Protection::Encrypted,
    }
}
