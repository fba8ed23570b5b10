//! A folder's entries, as `getdents64` gives them.

const LENGTH_AT: usize = 16;
const NAME_AT: usize = 19;

/// Whether a name, which begins `bytes` and ends with NUL, is neither `.` nor `..`.
pub(crate) fn is_real(bytes: &[u8]) -> bool {
    !matches!(bytes, [b'.', 0, ..] | [b'.', b'.', 0, ..])
}

pub(crate) fn count_entries(mut bytes: &[u8]) -> u64 {
    let mut count = 0;
    while let Some(&length) = bytes.get(LENGTH_AT..).and_then(|rest| rest.first_chunk())
        && let Some((entry, rest)) = bytes.split_at_checked(u16::from_ne_bytes(length).into())
        && let Some(name) = entry.get(NAME_AT..)
    {
        (count, bytes) = (count + u64::from(is_real(name)), rest);
    }
    count
}
