//! The calls that list a folder.

use std::ffi::c_long;
use std::os::fd::RawFd;
use std::ptr::with_exposed_provenance;

use libc::{DIR, dirent, dirent64};

use super::ganesha;
use super::metadata::{if_timing, timed};
use crate::ganesha::files::Target;
use crate::metadata::{self, Kind};
use crate::protocol::folder;

/// `entries` says, from the call's result, how many it read, or `None` at the folder's end.
#[inline]
fn listing<T: Copy>(
    folder: impl FnOnce() -> RawFd,
    entries: impl FnOnce(T) -> Option<u64>,
    real: impl FnOnce() -> T,
) -> T {
    let folder = if_timing(|| {
        let folder = folder();
        if metadata::listing(folder) {
            ganesha::touched(|| Some(Target::Used(folder)));
        }
        folder
    });
    let result = real();
    if let Some(folder) = folder {
        if_timing(|| entries(result).map_or_else(|| metadata::leaving(folder), metadata::listed));
    }
    result
}

/// # Safety
/// `folder` is open, and `real` gives NULL or an entry whose name lies at `name_at`.
#[inline]
unsafe fn reading<T>(folder: *mut DIR, name_at: usize, real: impl FnOnce() -> *mut T) -> *mut T {
    let entries = |entry: *mut T| {
        // SAFETY: the caller's contract above. An entry is padded to four bytes or more of name.
        let name = || unsafe { entry.byte_add(name_at).cast::<[u8; 3]>().read() };
        (!entry.is_null()).then(|| folder::is_real(&name()).into())
    };
    // SAFETY: the caller's contract above.
    listing(|| unsafe { libc::dirfd(folder) }, entries, real)
}

hooks! {
    fn readdir(folder: *mut DIR) -> *mut dirent,
        // SAFETY: that is the contract of `readdir`.
        real => unsafe { reading(folder, std::mem::offset_of!(dirent, d_name), || real(folder)) };
    fn readdir64(folder: *mut DIR) -> *mut dirent64,
        // SAFETY: that is the contract of `readdir64`.
        real => unsafe { reading(folder, std::mem::offset_of!(dirent64, d_name), || real(folder)) };
    fn closedir(folder: *mut DIR) -> libc::c_int, real => {
        // SAFETY: it is open, unless it is NULL.
        if_timing(|| (!folder.is_null()).then(|| metadata::leaving(unsafe { libc::dirfd(folder) })));
        real(folder)
    };
    // Ganesha lists folders this way, and so does Samba open them with an older C library.
    #[unsafe(link_section = ".text.hot")]
    fn syscall(number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long, real => {
        let real = || real(number, a, b, c, d, e, f);
        // SAFETY: the kernel has just written this many bytes there.
        let written = |bytes| unsafe { std::slice::from_raw_parts(with_exposed_provenance(b), bytes) };
        let entries = |bytes: c_long| (bytes > 0).then(|| folder::count_entries(written(bytes as usize)));
        match number {
            libc::SYS_getdents64 => listing(|| a as RawFd, entries, real),
            libc::SYS_openat2 => timed(Kind::Open, |_| None, real),
            _ => real(),
        }
    };
}
