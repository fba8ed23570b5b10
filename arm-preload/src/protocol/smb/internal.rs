//! The datagrams that smbd's processes send each other.

/// A fragment's cookie, the receiver's and the sender's ids, and the message's type.
pub(crate) const HEADER_BYTES: usize = 8 + 2 * ID_BYTES + 4;

/// A process id comes first.
const ID_BYTES: usize = 24;

const BREAK_REQUEST: u32 = 0x0306;

/// The process that is asked to give up an oplock or a lease, if that is what `sender` asks here.
pub(crate) fn break_target(header: &[u8], sender: u32) -> Option<u32> {
    let word = |at: usize| Some(u64::from_le_bytes(*header.get(at..)?.first_chunk()?));
    let kind = u32::from_le_bytes(*header.get(HEADER_BYTES - 4..)?.first_chunk()?);
    let is_request = (word(0)?, word(8 + ID_BYTES)?, kind) == (0, sender.into(), BREAK_REQUEST);
    word(8).filter(|_| is_request)?.try_into().ok()
}
