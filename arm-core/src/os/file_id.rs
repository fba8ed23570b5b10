//! Which file is which, and which ones the process was started with.

use std::ffi::CStr;
use std::fs::{File, Metadata};
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;
use std::time::SystemTime;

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

    /// Of what `path` leads to. Unlike `fs::metadata`, it allocates for no length of path.
    pub(crate) fn at_path(path: &CStr) -> io::Result<Self> {
        // SAFETY: zeros are a `stat64`.
        let mut found: libc::stat64 = unsafe { std::mem::zeroed() };
        // SAFETY: the path ends with NUL, and `found` is a live local.
        match unsafe { libc::stat64(path.as_ptr(), &mut found) } {
            0 => Ok(Self { device: found.st_dev, inode: found.st_ino, created: None }),
            _ => Err(io::Error::last_os_error()),
        }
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

/// The files at the descriptors that a shell can redirect, as they were at the first call. That
/// belongs before `main`.
pub(crate) fn inherited() -> &'static [Option<FileId>; 10] {
    static INHERITED: OnceLock<[Option<FileId>; 10]> = OnceLock::new();
    INHERITED.get_or_init(|| std::array::from_fn(|number| FileId::at(number as RawFd)))
}

/// Whether `file` is one that the host has put in place of a stream that it inherited, or of a
/// standard one that was closed.
pub(crate) fn has_replaced_stream(number: RawFd, file: FileId) -> bool {
    let is_other = |first: &Option<FileId>| first.map_or(number <= 2, |first| first != file);
    inherited().get(number as usize).is_some_and(is_other) && FileId::at(number) == Some(file)
}

pub(crate) fn has_inherited_stderr() -> bool {
    inherited()[2].is_some_and(|stderr| FileId::at(2) == Some(stderr))
}
