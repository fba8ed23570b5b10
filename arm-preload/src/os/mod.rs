//! What the trackers ask of the operating system. Their callers keep `errno` from the server.

pub(crate) mod peek;
pub(crate) mod shared;
pub(crate) mod tcp;

use std::fs;
use std::os::fd::RawFd;
use std::path::Path;

/// The path of an open file below `root`, whose own is `.`.
pub(crate) fn name_below(root: &Path, file: RawFd) -> Option<String> {
    let path = fs::read_link(format!("/proc/self/fd/{file}")).ok()?;
    let name = path.strip_prefix(root).ok()?.to_string_lossy();
    Some(if name.is_empty() { ".".into() } else { name.into() })
}

pub(crate) fn has_ended(pid: u32) -> bool {
    // SAFETY: it takes no pointers, and signal 0 is not sent.
    let result = unsafe { libc::kill(pid as libc::pid_t, 0) };
    result != 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
}
