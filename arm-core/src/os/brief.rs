//! A descriptor that we hold for a moment, in which the host may still close it and take its number.

use std::ffi::CStr;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::mem::{self, ManuallyDrop};
use std::os::fd::{FromRawFd, RawFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use libc::{O_APPEND, O_NONBLOCK, O_PATH, c_int, mode_t};

use super::file_id::FileId;

/// Away from the numbers that a host opens next, yet within the kernel's first table of 64:
/// growing that stalls a threaded process.
const LOWEST_NUMBER: c_int = 60;

pub(super) fn check(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn closed_by_host() -> io::Error {
    io::Error::from_raw_os_error(libc::EBADF)
}

/// Keeps a fork away from brief descriptors. A child would hold them for life, and one of a folder
/// would be a way out of its jail.
pub(crate) struct NoFork {
    is_held: bool,
}

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

impl NoFork {
    /// Waits for the other side, but not for long: that may be stuck on a file system.
    pub(crate) fn new() -> Self {
        let began = Instant::now();
        while IS_TAKEN.swap(true, SeqCst) {
            if began.elapsed() > Duration::from_millis(100) {
                return Self { is_held: false };
            }
            std::thread::sleep(Duration::from_micros(20));
        }
        Self { is_held: true }
    }

    /// For a child, in which nobody else can be holding it.
    pub(crate) fn end_in_child(mut self) {
        self.is_held = true;
    }
}

impl Drop for NoFork {
    fn drop(&mut self) {
        if self.is_held {
            IS_TAKEN.store(false, SeqCst);
        }
    }
}

/// It makes sure before each use that its number still stands for the same file.
pub(crate) struct Brief {
    number: RawFd,
    /// The file, as it was when it was opened.
    pub(crate) found: Metadata,
}

impl Brief {
    pub(super) fn root() -> io::Result<Self> {
        Self::open_in(libc::AT_FDCWD, c"/", O_PATH, 0)
    }

    /// As much of a small file as one read gives.
    pub(super) fn read_beginning<'a>(path: &CStr, room: &'a mut [u8]) -> Option<&'a [u8]> {
        let file = Self::open_in(libc::AT_FDCWD, path, libc::O_RDONLY, 0).ok()?;
        let length = file.get().ok()?.read(room).ok()?;
        Some(&room[..length])
    }

    fn open_in(folder: RawFd, name: &CStr, flags: c_int, mode: mode_t) -> io::Result<Self> {
        let mark = if flags & O_PATH != 0 { O_PATH } else { O_APPEND | O_NONBLOCK };
        let flags = flags | mark | libc::O_CLOEXEC | libc::O_NOCTTY;
        // SAFETY: the name ends with NUL.
        let number = check(unsafe { libc::openat64(folder, name.as_ptr(), flags, mode) })?;
        // SAFETY: the `File` is never closed, and asking is harmless on any number.
        let (found, flags) = unsafe {
            (
                ManuallyDrop::new(File::from_raw_fd(number)).metadata()?,
                libc::fcntl(number, libc::F_GETFL),
            )
        };
        // Until the file is known, only its flags can show that the number is still ours.
        let low = (check(flags)? & mark == mark)
            .then(|| Self { number, found })
            .ok_or_else(closed_by_host)?;
        if number >= LOWEST_NUMBER {
            return Ok(low);
        }
        low.copy_from(LOWEST_NUMBER)
            .or_else(|_| if number > 2 { Ok(low) } else { low.copy_from(3) })
    }

    fn copy_from(&self, lowest: RawFd) -> io::Result<Self> {
        // SAFETY: it takes no pointer, and only makes a new descriptor.
        let number = check(unsafe { libc::fcntl(self.number()?, libc::F_DUPFD_CLOEXEC, lowest) })?;
        Ok(Self { number, found: self.found.clone() })
    }

    pub(crate) fn id(&self) -> FileId {
        FileId::of(&self.found)
    }

    /// The number, unless the host has closed it.
    pub(super) fn number(&self) -> io::Result<RawFd> {
        (FileId::at(self.number) == Some(self.id()))
            .then_some(self.number)
            .ok_or_else(closed_by_host)
    }

    /// The file, for one call.
    pub(crate) fn get(&self) -> io::Result<ManuallyDrop<File>> {
        // SAFETY: the descriptor is ours, and the `File` never closes it.
        self.number().map(|number| ManuallyDrop::new(unsafe { File::from_raw_fd(number) }))
    }

    /// An ordinary file to append to, for a program whose descriptors are all its own.
    pub(crate) fn into_blocking(self) -> io::Result<File> {
        // SAFETY: it takes no pointer, and the file is ours.
        check(unsafe { libc::fcntl(self.number()?, libc::F_SETFL, O_APPEND) })?;
        // SAFETY: the descriptor is ours, and is not closed here.
        Ok(unsafe { File::from_raw_fd(ManuallyDrop::new(self).number) })
    }

    pub(super) fn read_link<'a>(&self, room: &'a mut [u8]) -> io::Result<&'a CStr> {
        let (number, begin) = (self.number()?, room.as_mut_ptr().cast());
        // SAFETY: the name ends with NUL, and `room` is that long.
        let length = unsafe { libc::readlinkat(number, c"".as_ptr(), begin, room.len() - 1) };
        room[check(length as c_int)? as usize] = 0;
        Ok(CStr::from_bytes_until_nul(room).unwrap_or_default())
    }
}

/// For a folder.
impl Brief {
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

impl Drop for Brief {
    fn drop(&mut self) {
        if let Ok(number) = self.number() {
            // SAFETY: the descriptor is ours, and this is its last use.
            unsafe { libc::close(number) };
        }
    }
}
