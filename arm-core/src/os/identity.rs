//! Whom the process works as, and what its standard streams were, before the host changed either.

use std::fs::{File, Metadata};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;
use std::time::SystemTime;

use libc::{gid_t, uid_t};

use super::thread::NoBroadcast;

/// Tells one file from all others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileId {
    device: u64,
    inode: u64,
    /// A new file often gets the inode of one that has just gone.
    created: Option<SystemTime>,
}

impl FileId {
    pub(crate) fn of(file: &Metadata) -> Self {
        Self { device: file.dev(), inode: file.ino(), created: file.created().ok() }
    }

    /// Of whatever the host has open at `number`.
    pub(crate) fn at(number: RawFd) -> Option<Self> {
        // SAFETY: asking is harmless on any number, and the `File` is never closed.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(number) });
        file.metadata().ok().as_ref().map(Self::of)
    }
}

impl PartialEq for FileId {
    fn eq(&self, other: &Self) -> bool {
        (self.device, self.inode) == (other.device, other.inode)
            && self.created.zip(other.created).is_none_or(|(ours, theirs)| ours == theirs)
    }
}

struct Inherited {
    user: uid_t,
    group: gid_t,
    /// Standard output and standard error.
    streams: [Option<FileId>; 2],
}

fn inherited() -> &'static Inherited {
    static INHERITED: OnceLock<Inherited> = OnceLock::new();
    INHERITED.get_or_init(|| {
        let ([user, ..], [group, ..]) = ids();
        Inherited { user, group, streams: [1, 2].map(FileId::at) }
    })
}

/// Notes what the process was given. The first call counts, so it belongs before `main`.
pub(crate) fn note_inherited() {
    inherited();
}

/// Whether `file` is one that the host has put in place of standard output or standard error.
pub(crate) fn has_replaced_stream(number: RawFd, file: FileId) -> bool {
    matches!(number, 1 | 2)
        && FileId::at(number) == Some(file)
        && inherited().streams[number as usize - 1] != Some(file)
}

pub(crate) fn has_inherited_stderr() -> bool {
    inherited().streams[1].is_some_and(|stderr| FileId::at(2) == Some(stderr))
}

/// This thread's real, effective and saved users, and groups.
fn ids() -> ([uid_t; 3], [gid_t; 3]) {
    let mut ids = ([0; 3], [0; 3]);
    let ([real, effective, saved], [real_group, effective_group, saved_group]) = &mut ids;
    // SAFETY: every pointer is to a live local.
    unsafe {
        libc::getresuid(real, effective, saved);
        libc::getresgid(real_group, effective_group, saved_group);
    }
    ids
}

/// Runs `call` with the file rights of the process's own user, which it is given.
///
/// `seteuid` changes every thread, ours too. The process's own user is still the one that it began
/// as, for as long as it can go back to that, and its real user afterwards.
pub(crate) fn as_own_user<T>(call: impl FnOnce(uid_t) -> T) -> T {
    let _ids_stay = NoBroadcast::new();
    let own = |first, ids: [u32; 3]| if ids.contains(&first) { first } else { ids[0] };
    let (users, groups) = ids();
    let (user, group) = (own(inherited().user, users), own(inherited().group, groups));
    if (user, group) == (users[1], groups[1]) {
        return call(user);
    }
    set_file_rights(user, group);
    let result = call(user);
    set_file_rights(users[1], groups[1]);
    result
}

/// For this thread alone.
fn set_file_rights(user: uid_t, group: gid_t) {
    // SAFETY: none of these takes a pointer.
    unsafe {
        let was_dumpable = libc::prctl(libc::PR_GET_DUMPABLE) == 1;
        libc::setfsgid(group);
        libc::setfsuid(user);
        // The kernel has just switched off the whole process's core dumps.
        if was_dumpable {
            libc::prctl(libc::PR_SET_DUMPABLE, 1 as libc::c_ulong);
        }
    }
}
