//! A descriptor kept in a process whose owner may close it, and reuse its number, at any time.

use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use libc::c_int;

use super::brief::{Brief, check};

const F_SETSIG: c_int = 10;
const F_GETSIG: c_int = 11;

/// It knows its file by a mark on the open file itself, which a forked child shares and a host's
/// file lacks. The mark is the signal for `O_ASYNC`, which is never switched on.
pub(crate) struct Descriptor(AtomicI32);

impl Descriptor {
    pub(crate) const fn new() -> Self {
        Self(AtomicI32::new(-1))
    }

    /// Varies with the address, as a process may hold two copies of the recorder.
    fn mark(&self) -> c_int {
        33 + (std::ptr::from_ref(self).addr() % 31) as c_int
    }

    /// The file, unless the host has closed it.
    pub(crate) fn get(&self) -> Option<ManuallyDrop<File>> {
        let number = self.0.load(Relaxed);
        // SAFETY: asking is harmless on any number. A file with the mark is ours.
        unsafe {
            (number >= 0 && libc::fcntl(number, F_GETSIG) == self.mark())
                .then(|| ManuallyDrop::new(File::from_raw_fd(number)))
        }
    }

    /// Replaces the file in one step, so that a fork at any moment inherits a usable one.
    pub(crate) fn set(&self, file: Brief) -> io::Result<()> {
        let new = file.number()?;
        // SAFETY: it takes no pointer, and the file is ours.
        check(unsafe { libc::fcntl(new, F_SETSIG, self.mark()) })?;
        let old = self.get().map(|old| old.as_raw_fd());
        // SAFETY: the descriptor that is replaced carries our mark.
        let replace = |old| unsafe { libc::dup3(new, old, libc::O_CLOEXEC) } >= 0;
        // That fails for a number past a limit which the host has since lowered.
        if !old.is_some_and(replace) {
            if old != Some(new) {
                self.close();
            }
            self.0.store(new, Relaxed);
            std::mem::forget(file);
        }
        Ok(())
    }

    pub(crate) fn close(&self) {
        let file = self.get();
        self.0.store(-1, Relaxed);
        drop(file.map(ManuallyDrop::into_inner));
    }
}

/// The first stretch of a sparse file, from `offset` on, that is not a hole.
pub(crate) fn next_extent(file: &File, offset: u64) -> io::Result<Option<Range<u64>>> {
    let seek = |from: u64, what: c_int| {
        // SAFETY: it only moves the position of an open file.
        let found = unsafe { libc::lseek64(file.as_raw_fd(), from as i64, what) };
        u64::try_from(found).map_err(|_| io::Error::last_os_error())
    };
    match seek(offset, libc::SEEK_DATA) {
        Err(error) if error.raw_os_error() == Some(libc::ENXIO) => Ok(None),
        Err(error) => Err(error),
        Ok(begin) => Ok(Some(begin..seek(begin, libc::SEEK_HOLE)?)),
    }
}

/// Has the kernel begin to store `bytes` of the file. It can wait for the disk.
pub(crate) fn begin_writeback(file: &File, bytes: Range<u64>) {
    let (offset, length) = (bytes.start as i64, (bytes.end - bytes.start) as i64);
    // SAFETY: it changes no memory, and nothing that the file holds.
    unsafe { libc::sync_file_range(file.as_raw_fd(), offset, length, libc::SYNC_FILE_RANGE_WRITE) };
}

/// Frees the cached pages of `bytes` that have been stored.
pub(crate) fn forget_cached(file: &File, bytes: Range<u64>) {
    let (offset, length) = (bytes.start as i64, (bytes.end - bytes.start) as i64);
    // SAFETY: it changes no memory, and nothing that the file holds.
    unsafe { libc::posix_fadvise64(file.as_raw_fd(), offset, length, libc::POSIX_FADV_DONTNEED) };
}

/// Waits until a full pipe has room, or the time is up.
pub(crate) fn wait_for_room(file: &File, timeout: Duration) {
    let mut entry = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
    // SAFETY: `entry` is one live `pollfd`.
    if unsafe { libc::poll(&mut entry, 1, timeout.as_millis() as c_int) } < 0 {
        // A host that allows itself no descriptors cannot poll one.
        std::thread::sleep(timeout / 100);
    }
}
