//! A descriptor that we hold for a moment, in which the host may still close it and take its number.

use std::ffi::CStr;
use std::fs::{File, Metadata};
use std::io;
use std::mem::{self, ManuallyDrop};
use std::os::fd::{FromRawFd, RawFd};

use libc::{O_APPEND, O_NONBLOCK, O_PATH, c_int, mode_t};

/// Away from the numbers that a host opens next, yet within the kernel's first table of 64:
/// growing that stalls a threaded process.
const LOWEST_NUMBER: c_int = 60;

pub(super) fn check(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// It knows its file by the flags that it was opened with, and looks at them before each use.
pub(crate) struct Passing {
    number: RawFd,
    mark: c_int,
}

impl Passing {
    pub(super) fn root() -> io::Result<Self> {
        Self::open_in(libc::AT_FDCWD, c"/", O_PATH, 0)
    }

    pub(super) fn read_only(path: &CStr) -> io::Result<Self> {
        Self::open_in(libc::AT_FDCWD, path, libc::O_RDONLY, 0)
    }

    fn open_in(folder: RawFd, name: &CStr, flags: c_int, mode: mode_t) -> io::Result<Self> {
        let mark = if flags & O_PATH != 0 { O_PATH } else { O_APPEND | O_NONBLOCK };
        let flags = flags | mark | libc::O_CLOEXEC | libc::O_NOCTTY;
        // SAFETY: the name ends with NUL.
        let number = check(unsafe { libc::openat64(folder, name.as_ptr(), flags, mode) })?;
        let low = Self { number, mark };
        if number >= LOWEST_NUMBER {
            return Ok(low);
        }
        low.copy_from(LOWEST_NUMBER)
            .or_else(|_| if number > 2 { Ok(low) } else { low.copy_from(3) })
    }

    fn copy_from(&self, lowest: RawFd) -> io::Result<Self> {
        // SAFETY: it takes no pointer, and only makes a new descriptor.
        let number = check(unsafe { libc::fcntl(self.number()?, libc::F_DUPFD_CLOEXEC, lowest) })?;
        Ok(Self { number, mark: self.mark })
    }

    /// The number, unless the host has closed it.
    pub(super) fn number(&self) -> io::Result<RawFd> {
        // SAFETY: asking is harmless on any number.
        match check(unsafe { libc::fcntl(self.number, libc::F_GETFL) })? & self.mark == self.mark {
            true => Ok(self.number),
            false => Err(io::Error::from_raw_os_error(libc::EBADF)),
        }
    }

    /// The file, for one call.
    pub(crate) fn get(&self) -> io::Result<ManuallyDrop<File>> {
        // SAFETY: the descriptor is ours, and the `File` never closes it.
        self.number().map(|number| ManuallyDrop::new(unsafe { File::from_raw_fd(number) }))
    }

    /// An ordinary file to append to, for a program whose descriptors are all its own.
    pub(super) fn into_blocking(self) -> io::Result<File> {
        // SAFETY: it takes no pointer, and the file is ours.
        check(unsafe { libc::fcntl(self.number()?, libc::F_SETFL, O_APPEND) })?;
        // SAFETY: the descriptor is ours, and is not closed here.
        Ok(unsafe { File::from_raw_fd(ManuallyDrop::new(self).number) })
    }

    pub(crate) fn metadata(&self) -> io::Result<Metadata> {
        self.get()?.metadata()
    }

    pub(super) fn read_link<'a>(&self, room: &'a mut [u8]) -> io::Result<&'a [u8]> {
        let (number, begin) = (self.number()?, room.as_mut_ptr().cast());
        // SAFETY: the name ends with NUL, and `room` is that long.
        let length = unsafe { libc::readlinkat(number, c"".as_ptr(), begin, room.len()) };
        Ok(&room[..check(length as c_int)? as usize])
    }
}

/// For a folder.
impl Passing {
    pub(super) fn open(&self, name: &CStr, flags: c_int, mode: mode_t) -> io::Result<Self> {
        Self::open_in(self.number()?, name, flags, mode)
    }

    pub(super) fn is_in_proc(&self) -> bool {
        // SAFETY: zeros are a `statfs64`, and the pointer is to that live local.
        unsafe {
            let mut system: libc::statfs64 = mem::zeroed();
            libc::fstatfs64(self.number, &mut system) == 0
                && system.f_type as u64 == libc::PROC_SUPER_MAGIC as u64
                && self.number().is_ok()
        }
    }

    pub(super) fn make_folder(&self, name: &CStr, mode: mode_t) -> io::Result<()> {
        // SAFETY: the name ends with NUL.
        check(unsafe { libc::mkdirat(self.number()?, name.as_ptr(), mode) }).map(drop)
    }

    pub(super) fn rename(&self, from: &CStr, to: &CStr) -> io::Result<()> {
        let folder = self.number()?;
        // SAFETY: the names end with NUL.
        check(unsafe { libc::renameat(folder, from.as_ptr(), folder, to.as_ptr()) }).map(drop)
    }

    pub(super) fn remove(&self, name: &CStr) -> io::Result<()> {
        // SAFETY: the name ends with NUL.
        check(unsafe { libc::unlinkat(self.number()?, name.as_ptr(), 0) }).map(drop)
    }
}

impl Drop for Passing {
    fn drop(&mut self) {
        if let Ok(number) = self.number() {
            // SAFETY: the descriptor is ours, and this is its last use.
            unsafe { libc::close(number) };
        }
    }
}
