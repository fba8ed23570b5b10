//! Reads the server's memory at addresses that are only believed to be good. The kernel does the
//! reading, so a bad one gives `None` and no crash.

use std::mem::MaybeUninit;
use std::ptr::with_exposed_provenance_mut;

use libc::iovec;

/// As much of `buffer` as can be filled from `address` on.
fn fill(address: usize, buffer: &mut [u8]) -> &[u8] {
    let ours = iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let theirs = iovec { iov_base: with_exposed_provenance_mut(address), iov_len: buffer.len() };
    // SAFETY: it writes only to `buffer`, and the kernel checks the other address.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &ours, 1, &theirs, 1, 0) };
    &buffer[..usize::try_from(read).unwrap_or(0)]
}

pub(crate) fn bytes<const N: usize>(address: usize) -> Option<[u8; N]> {
    fill(address, &mut [0; N]).try_into().ok()
}

/// Up to `most` words.
pub(crate) fn words(address: usize, most: usize) -> Vec<usize> {
    let mut buffer = vec![0; most * size_of::<usize>()];
    fill(address, &mut buffer).as_chunks().0.iter().map(|&it| usize::from_ne_bytes(it)).collect()
}

/// A C string of printable UTF-8, as long as a path at most.
pub(crate) fn text(address: usize) -> Option<String> {
    let mut buffer = vec![0; libc::PATH_MAX as usize];
    let text = std::ffi::CStr::from_bytes_until_nul(fill(address, &mut buffer)).ok()?;
    text.to_str().ok().filter(|text| !text.contains(char::is_control)).map(str::to_owned)
}

/// Whether `address` lies in a loaded program or library, as a function does, and not in a heap
/// or a stack.
pub(crate) fn is_in_a_library(address: usize) -> bool {
    let mut found = MaybeUninit::uninit();
    // SAFETY: it only compares the address, and writes only to `found`.
    unsafe { libc::dladdr(with_exposed_provenance_mut(address), found.as_mut_ptr()) != 0 }
}
