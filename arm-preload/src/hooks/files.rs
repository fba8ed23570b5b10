//! The calls that move a file's bytes.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::RawFd;

use libc::{iovec, off_t, off64_t};

use super::{aside, ganesha};
use crate::disk::{self, Operation};
use crate::ganesha::files::Target;
use crate::server::{self, Server};

#[inline]
fn measured(
    operation: Operation,
    file: RawFd,
    end_offset: Option<u64>,
    real: impl FnOnce() -> isize,
) -> isize {
    let begin = |server: &dyn Server| {
        let owner = server.owner_of(operation, end_offset)?;
        ganesha::touched(|| Some(Target::Used(file)));
        Some(disk::begin(owner, operation))
    };
    let Some(call) = server::active().and_then(|server| aside(|| begin(server))).flatten() else {
        return real();
    };
    let result = real();
    aside(|| disk::end(call, usize::try_from(result).map_err(|_| io::Error::last_os_error())));
    result
}

fn end_of(offset: impl Into<i64>, size: usize) -> Option<u64> {
    Some((offset.into() as u64).wrapping_add(size as u64))
}

hooks! {
    #[unsafe(link_section = ".text.hot")]
    fn pread(file: RawFd, buffer: *mut c_void, size: usize, offset: off_t) -> isize,
        real => measured(Operation::Read, file, end_of(offset, size), || real(file, buffer, size, offset));
    fn pread64(file: RawFd, buffer: *mut c_void, size: usize, offset: off64_t) -> isize,
        real => measured(Operation::Read, file, end_of(offset, size), || real(file, buffer, size, offset));
    #[unsafe(link_section = ".text.hot")]
    fn pwrite(file: RawFd, buffer: *const c_void, size: usize, offset: off_t) -> isize,
        real => measured(Operation::Write, file, end_of(offset, size), || real(file, buffer, size, offset));
    fn pwrite64(file: RawFd, buffer: *const c_void, size: usize, offset: off64_t) -> isize,
        real => measured(Operation::Write, file, end_of(offset, size), || real(file, buffer, size, offset));
    fn preadv(file: RawFd, list: *const iovec, count: c_int, offset: off_t) -> isize,
        real => measured(Operation::Read, file, None, || real(file, list, count, offset));
    fn preadv64(file: RawFd, list: *const iovec, count: c_int, offset: off64_t) -> isize,
        real => measured(Operation::Read, file, None, || real(file, list, count, offset));
    fn pwritev(file: RawFd, list: *const iovec, count: c_int, offset: off_t) -> isize,
        real => measured(Operation::Write, file, None, || real(file, list, count, offset));
    fn pwritev64(file: RawFd, list: *const iovec, count: c_int, offset: off64_t) -> isize,
        real => measured(Operation::Write, file, None, || real(file, list, count, offset));
    fn fsync(file: RawFd) -> c_int,
        real => measured(Operation::Sync, file, None, || real(file) as isize) as c_int;
    fn fdatasync(file: RawFd) -> c_int,
        real => measured(Operation::Sync, file, None, || real(file) as isize) as c_int;
}
