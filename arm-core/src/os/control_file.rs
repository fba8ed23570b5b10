//! Reads a small file that only root or the process's own user can have written.

use std::ffi::{CStr, OsStr};
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use super::brief::NoFork;
use super::place::Root;
use super::user::as_own_user;

/// Changes whenever the file does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp(u64, [i64; 3]);

impl Stamp {
    /// It takes one system call, and no descriptor.
    pub(crate) fn at(path: &CStr) -> io::Result<Self> {
        // SAFETY: zeros are a `stat64`.
        let mut found: libc::stat64 = unsafe { std::mem::zeroed() };
        // SAFETY: the path ends with NUL, and `found` is a live local.
        match unsafe { libc::lstat64(path.as_ptr(), &mut found) } {
            0 => Ok(Self(
                found.st_ino,
                [found.st_size, found.st_ctime as _, found.st_ctime_nsec as _],
            )),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// How many bytes were read, or why the file is not to be trusted.
pub(crate) type Reading = io::Result<Result<usize, &'static str>>;

/// Why a control file is not heeded, if it is not. `is_ours` is about its owner.
pub fn distrust(file: &Metadata, is_ours: bool) -> Option<&'static str> {
    if !file.is_file() {
        Some("it is no ordinary file")
    } else if !is_ours {
        Some("it belongs to another user")
    } else {
        (file.mode() & 0o022 != 0).then_some("other users can write it")
    }
}

pub(crate) fn read(root: Root, path: &CStr, room: &mut [u8]) -> Reading {
    let path = path.to_bytes();
    let (folder, name) =
        path.split_at(path.iter().rposition(|&it| it == b'/').map_or(0, |at| at + 1));
    // Another user's link is not even followed: it could lead to a file system that hangs.
    root.visit(OsStr::from_bytes(folder).as_ref(), None, |folder| {
        let place = folder.beside(name)?;
        let check = |file: &Metadata| distrust(file, place.trusts(file));
        // Before it is opened too, since opening a device has effects.
        if let Some(cause) = check(&place.metadata(0)?) {
            return Ok(Err(cause));
        }
        let file = place.open(libc::O_RDONLY, 0)?;
        check(&file.found).map_or_else(|| file.get()?.read(room).map(Ok), |cause| Ok(Err(cause)))
    })
}

/// Reads the extended attribute `name` of the log, which whoever can write the log can set.
pub(crate) fn read_copy(log: &File, name: &CStr, room: &mut [u8]) -> Reading {
    let mut get = || {
        let (begin, bytes) = (room.as_mut_ptr().cast(), room.len());
        // SAFETY: the name ends with NUL, and `room` is that long.
        let length = unsafe { libc::fgetxattr(log.as_raw_fd(), name.as_ptr(), begin, bytes) };
        usize::try_from(length).map_err(|_| io::Error::last_os_error())
    };
    // There is usually none, which one call shows.
    if let Some(error) = get().err().filter(|it| it.kind() != io::ErrorKind::PermissionDenied) {
        return Err(error);
    }
    let _no_fork = NoFork::new();
    as_own_user(|own| {
        let (length, found) = (get()?, log.metadata()?);
        Ok(distrust(&found, [0, own].contains(&found.uid())).map_or(Ok(length), Err))
    })
}
