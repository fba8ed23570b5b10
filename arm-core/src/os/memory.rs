//! Large arrays that cost nothing until they are used.

use std::io;
use std::mem::ManuallyDrop;
use std::ops::{Deref, Range};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use libc::{PROT_READ, PROT_WRITE, c_int, c_void};

use super::brief::Brief;
use super::thread::KeepErrno;

/// # Safety
/// The type is made of atomics alone, so that any bytes are a value of it.
pub(crate) unsafe trait Atomics: Sync {}

// SAFETY: it is an atomic.
unsafe impl Atomics for AtomicU8 {}
// SAFETY: it is an atomic.
unsafe impl Atomics for AtomicU64 {}

/// An array of zeros. All of it can be read; a part must be [committed](Self::commit) before it is
/// written. So strict overcommit and `mlockall` charge the host only for what is used, or
/// [shared](Self::share).
pub(crate) struct Region<T> {
    base: NonNull<T>,
    length: usize,
    in_file: AtomicBool,
}

// SAFETY: it owns its memory, and gives out only shared references to atomics.
unsafe impl<T: Atomics> Send for Region<T> {}
// SAFETY: as above.
unsafe impl<T: Atomics> Sync for Region<T> {}

const PRIVATE: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

fn page_bytes() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

impl<T: Atomics> Region<T> {
    pub(crate) fn new(length: usize) -> io::Result<Self> {
        let bytes = length * size_of::<T>();
        // SAFETY: a new mapping, at an address that the kernel picks.
        let base = unsafe { libc::mmap(ptr::null_mut(), bytes, PROT_READ, PRIVATE, -1, 0) };
        let base = NonNull::new(base.cast()).filter(|_| base != libc::MAP_FAILED);
        let base = base.ok_or_else(io::Error::last_os_error)?;
        let region = Self { base, length, in_file: AtomicBool::new(false) };
        region.advise_private(0..bytes);
        Ok(region)
    }

    fn advise_private(&self, bytes: Range<usize>) {
        self.advise(bytes.clone(), libc::MADV_NOHUGEPAGE);
        // A child starts afresh, so a fork need not copy these pages.
        self.advise(bytes, libc::MADV_WIPEONFORK);
    }

    /// Replaces the pages of `items` with writable zeros that a process can map too, if it may
    /// read this one's memory. They have no name and no descriptor, and end with their last user.
    pub(crate) fn share(&self, items: Range<usize>) -> bool {
        self.renew(
            self.pages_around(items),
            libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
        )
    }

    /// Replaces them with private, writable zeros.
    pub(crate) fn unshare(&self, items: Range<usize>) -> bool {
        let bytes = self.pages_around(items);
        self.renew(bytes.clone(), PRIVATE).then(|| self.advise_private(bytes)).is_some()
    }

    fn renew(&self, bytes: Range<usize>, flags: c_int) -> bool {
        let (at, access) = (self.address(bytes.start), PROT_READ | PROT_WRITE);
        // SAFETY: it replaces a part of this mapping, and zeros are a `T`.
        unsafe { libc::mmap(at, bytes.len(), access, flags | libc::MAP_FIXED, -1, 0) == at }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.length * size_of::<T>()
    }

    pub(crate) fn is_in_file(&self) -> bool {
        self.in_file.load(Relaxed)
    }

    fn address(&self, offset: usize) -> *mut c_void {
        self.base.as_ptr().wrapping_byte_add(offset).cast()
    }

    fn advise(&self, bytes: Range<usize>, advice: c_int) -> bool {
        // SAFETY: the range is within the mapping. At worst it becomes zeros, which are a `T`.
        unsafe { libc::madvise(self.address(bytes.start), bytes.len(), advice) == 0 }
    }

    fn pages_around(&self, items: Range<usize>) -> Range<usize> {
        let (page, end) = (page_bytes(), items.end.min(self.length) * size_of::<T>());
        (items.start * size_of::<T>()).min(end) / page * page..end.next_multiple_of(page)
    }

    /// Makes `items` writable. In a file it reserves their space too, or a write could raise SIGBUS.
    pub(crate) fn commit(&self, items: Range<usize>) -> bool {
        let bytes = self.pages_around(items);
        // SAFETY: the range is within the mapping, and only gains a permission.
        let writable = unsafe {
            libc::mprotect(self.address(bytes.start), bytes.len(), PROT_READ | PROT_WRITE) == 0
        };
        writable && (!self.is_in_file() || self.reserve(bytes))
    }

    fn reserve(&self, bytes: Range<usize>) -> bool {
        if self.advise(bytes.clone(), libc::MADV_POPULATE_WRITE) {
            return true;
        }
        // Before Linux 5.14: have the kernel add 0 to a word of each page. It reports a fault.
        let add_zero = libc::FUTEX_OP(libc::FUTEX_OP_ADD, 0, libc::FUTEX_OP_CMP_EQ, 0);
        bytes.step_by(page_bytes()).all(|offset| {
            let word = self.address(offset);
            // SAFETY: the word is within the mapping, and keeps its value.
            unsafe {
                libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAKE_OP, 0, 0, word, add_zero) >= 0
            }
        })
    }

    /// Takes the page faults for committed `items` in one go.
    pub(crate) fn prefault(&self, items: Range<usize>) {
        self.advise(self.pages_around(items), libc::MADV_POPULATE_WRITE);
    }

    /// Gives the whole pages within `items` back to the system.
    pub(crate) fn release(&self, items: Range<usize>) {
        let page = page_bytes();
        let start = (items.start * size_of::<T>()).next_multiple_of(page);
        let end = items.end.min(self.length) * size_of::<T>() / page * page;
        if start < end {
            let advice = if self.is_in_file() { libc::MADV_REMOVE } else { libc::MADV_DONTNEED };
            self.advise(start..end, advice);
        }
    }

    /// Takes back a [`commit`](Self::commit) of whole pages, which counts against the host's limit
    /// on data even when they have been released.
    pub(crate) fn uncommit(&self, items: Range<usize>) {
        let bytes = self.pages_around(items);
        // SAFETY: the range is within the mapping, and can still be read.
        unsafe { libc::mprotect(self.address(bytes.start), bytes.len(), PROT_READ) };
    }

    /// Replaces the contents with those of `file` from `offset`. Nothing is committed afterwards.
    pub(crate) fn move_to(&self, file: &Brief, offset: usize) -> io::Result<()> {
        self.replace(PROT_READ, libc::MAP_SHARED, file.number()?, offset)
    }

    /// Replaces the contents with private zeros, which are all writable if `writable`.
    pub(crate) fn detach(&self, writable: bool) {
        let _ = self.replace(PROT_READ | if writable { PROT_WRITE } else { 0 }, PRIVATE, -1, 0);
    }

    fn replace(&self, access: c_int, flags: c_int, fd: c_int, offset: usize) -> io::Result<()> {
        let (flags, offset) = (flags | libc::MAP_FIXED, offset as libc::off_t);
        // SAFETY: it replaces exactly this mapping, and any bytes are a `T`.
        let base = unsafe { libc::mmap(self.address(0), self.bytes(), access, flags, fd, offset) };
        if base == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        self.in_file.store(fd >= 0, Relaxed);
        Ok(())
    }
}

/// A region for the rest of the process's life. Its length is known when compiling, so that an
/// index may need no check.
pub(crate) struct Array<T, const N: usize>(ManuallyDrop<Region<T>>);

impl<T: Atomics, const N: usize> Array<T, N> {
    pub(crate) fn new() -> io::Result<Self> {
        Region::new(N).map(ManuallyDrop::new).map(Self)
    }

    pub(crate) fn commit(&self, items: Range<usize>) -> bool {
        self.0.commit(items)
    }

    pub(crate) fn region(&self) -> &Region<T> {
        &self.0
    }

    /// The same memory, as zeros again.
    pub(crate) fn reused(&self) -> Self {
        self.0.release(0..N);
        Self(ManuallyDrop::new(Region { in_file: AtomicBool::new(false), ..*self.0 }))
    }
}

impl<T: Atomics, const N: usize> Deref for Array<T, N> {
    type Target = [T; N];

    #[inline]
    fn deref(&self) -> &[T; N] {
        // SAFETY: as for a region, and `new` made this one with `N` items.
        unsafe { self.0.base.cast().as_ref() }
    }
}

impl<T> Region<T> {
    /// # Safety
    /// The region is neither used nor dropped afterwards.
    pub(crate) unsafe fn unmap(&self) {
        // SAFETY: the caller's contract.
        unsafe { libc::munmap(self.base.as_ptr().cast(), self.length * size_of::<T>()) };
    }
}

impl<T> Drop for Region<T> {
    fn drop(&mut self) {
        // SAFETY: this is its last use.
        unsafe { self.unmap() }
    }
}

impl<T: Atomics> Deref for Region<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is readable, aligned and this long, and any bytes are a `T`.
        unsafe { std::slice::from_raw_parts(self.base.as_ptr(), self.length) }
    }
}

/// An array for the rest of the process's life, straight from the kernel: unlike `malloc`, that
/// is safe in a signal handler.
pub fn map_array<T: Default, const N: usize>() -> Option<&'static [T; N]> {
    let _errno = KeepErrno::new();
    let (bytes, access) = (size_of::<[T; N]>(), PROT_READ | PROT_WRITE);
    // SAFETY: a new mapping, at an address that the kernel picks.
    let base = unsafe { libc::mmap(ptr::null_mut(), bytes, access, PRIVATE, -1, 0) };
    (base != libc::MAP_FAILED).then(|| {
        // SAFETY: the mapping is ours, aligned to a page, and has room for each of them.
        (0..N).for_each(|index| unsafe { base.cast::<T>().add(index).write(T::default()) });
        // SAFETY: it now holds the array, and is never unmapped.
        unsafe { &*base.cast() }
    })
}

/// Like `Box::new`, but the writer waits for the memory.
pub(crate) fn patient_box<T>(item: T) -> Box<T> {
    // SAFETY: an array of one has the layout of its item.
    unsafe { Box::from_raw(Box::into_raw(arm_log::room::boxed(item)).cast()) }
}
