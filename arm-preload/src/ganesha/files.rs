//! The label `file`. NFS names files by handles, so the name comes from the back end's own calls.

use std::cell::Cell;
use std::os::fd::RawFd;

use arm_core::raw::{self, Attribute};

use super::Tracker;
use crate::server::Server;

/// What a file call was about.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target<'a> {
    /// An open file, which may be only the folder that the request will look in.
    Passed(RawFd),
    /// A file that was read, written or listed.
    Used(RawFd),
    /// A name in an open folder.
    Entry(RawFd, &'a [u8]),
}

thread_local!(static IS_NAMED: Cell<bool> = const { Cell::new(false) });

/// This thread has begun another request.
#[inline]
pub(super) fn restart() {
    IS_NAMED.set(false);
}

/// Labels this thread's request with the last file that it has used or named, or else with the
/// first that it has passed.
#[cold]
pub(crate) fn note(target: Target<'_>) {
    let name = match target {
        Target::Passed(_) | Target::Entry(_, b"" | b"." | b"..") if IS_NAMED.get() => None,
        Target::Passed(file) | Target::Used(file) | Target::Entry(file, b"" | b"." | b"..") => {
            Tracker.name(file).map(String::into_bytes)
        }
        Target::Entry(folder, entry) => Tracker.name(folder).map(|folder| match &*folder {
            "." => entry.into(),
            _ => [folder.as_bytes(), b"/", entry].concat(),
        }),
    };
    if let Some((request, name)) = super::request().zip(name) {
        IS_NAMED.set(true);
        raw::attach(request, Attribute::Label(b"file", &name));
    }
}
