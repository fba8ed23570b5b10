//! Memory that a process shares with all that it forks.

use std::sync::atomic::AtomicU64;

/// Rows of zeros. A page takes memory only once it is used.
pub(crate) fn rows<const WORDS: usize>(count: usize) -> Option<&'static [[AtomicU64; WORDS]]> {
    let (bytes, access) = (count * size_of::<[u64; WORDS]>(), libc::PROT_READ | libc::PROT_WRITE);
    let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: it asks for a new mapping, wherever there is room.
    let memory = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, flags, -1, 0) };
    // SAFETY: the mapping has that size, is aligned, holds zeros and is never unmapped.
    (memory != libc::MAP_FAILED)
        .then(|| unsafe { std::slice::from_raw_parts(memory.cast(), count) })
}
