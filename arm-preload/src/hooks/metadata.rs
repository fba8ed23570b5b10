//! The calls on a file's metadata, and the look-ups of names.
//!
//! Only their time matters. So each hook passes on six argument registers, whatever they hold,
//! which also serves the functions that take a varying number.

use std::ffi::{CStr, c_int};
use std::os::fd::RawFd;
use std::ptr::with_exposed_provenance;

use super::real::Real;
use super::{aside, ganesha};
use crate::ganesha::files::Target;
use crate::metadata::{self, Kind};
use crate::server;

/// Runs our own code on a thread that serves a request.
#[inline]
pub(super) fn if_timing<T>(ours: impl FnOnce() -> T) -> Option<T> {
    (server::has_begun() && metadata::is_timing()).then(|| aside(ours))?
}

/// `target` says, from the call's result, which file it was about.
#[inline(always)]
pub(super) fn timed<'a, T: Copy>(
    kind: Kind,
    target: impl FnOnce(T) -> Option<Target<'a>>,
    real: impl FnOnce() -> T,
) -> T {
    if kind == Kind::Lookup {
        if_timing(|| server::active().map(|server| server.looking_up()));
    }
    // Neither this nor reading the clock can panic or set `errno`.
    let Some(began_ns) = server::has_begun().then(metadata::begin).flatten() else { return real() };
    let result = real();
    aside(|| {
        let is_in_pass = metadata::end(kind, began_ns);
        if !is_in_pass && kind != Kind::Close {
            ganesha::touched(|| target(result));
        }
    });
    result
}

/// Which of a function's arguments, or its result, is its file.
#[derive(Clone, Copy)]
enum File {
    Untold,
    Descriptor,
    Entry,
    Result,
}

/// One body for all of them, so that they share their place in the processor's caches.
#[inline(never)]
#[unsafe(link_section = ".text.hot")]
fn timed_call(kind: Kind, file: File, real: &Real, [a, b, c, d, e, f]: [usize; 6]) -> usize {
    type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> usize;
    // SAFETY: these are the caller's arguments, and it takes no others.
    let real =
        || unsafe { std::mem::transmute::<usize, Function>(real.address())(a, b, c, d, e, f) };
    let target = |result: usize| match file {
        File::Descriptor => Some(Target::Passed(a as RawFd)),
        File::Result => Some(Target::Passed(result as RawFd)),
        File::Entry if b != 0 => {
            // SAFETY: these functions take a folder and a string.
            let name = unsafe { CStr::from_ptr(with_exposed_provenance(b)) };
            Some(Target::Entry(a as RawFd, name.to_bytes()))
        }
        File::Entry | File::Untold => None,
    };
    timed(kind, target, real)
}

macro_rules! timed_hooks {
    ($($kind:ident $file:ident: $($name:ident)*;)* { $($others:tt)* }) => {
        hooks! {
            $($(
                #[unsafe(link_section = ".text.hot")]
                fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize,
                    _real => timed_call(Kind::$kind, File::$file, &$name::REAL, [a, b, c, d, e, f]);
            )*)*
            $($others)*
        }
    };
}

timed_hooks! {
    Open Untold: open open64 __open_2 __open64_2 opendir;
    Open Entry: openat openat64 __openat_2 __openat64_2 openat2;
    Open Result: open_by_handle_at;
    Stat Untold: stat stat64 lstat lstat64 __xstat __xstat64 __lxstat __lxstat64 __fxstat __fxstat64
        __fxstatat __fxstatat64 readlink chdir statvfs statvfs64 fstatvfs fstatvfs64 quotactl;
    Stat Descriptor: fstat fstat64;
    Stat Entry: fstatat fstatat64 statx readlinkat name_to_handle_at;
    Xattr Untold: getxattr lgetxattr listxattr llistxattr setxattr lsetxattr removexattr lremovexattr;
    Xattr Descriptor: fgetxattr flistxattr fsetxattr fremovexattr;
    Rename Untold: rename;
    Rename Entry: renameat renameat2;
    Unlink Untold: unlink rmdir;
    Unlink Entry: unlinkat;
    Change Untold: mkdir chmod chown lchown linkat symlinkat;
    Change Descriptor: fchmod fchown futimens ftruncate ftruncate64 fallocate fallocate64
        posix_fallocate posix_fallocate64;
    Change Entry: mkdirat mknodat fchmodat fchownat utimensat;
    Lookup Untold: getaddrinfo getpwnam getpwnam_r getpwuid getpwuid_r getgrnam getgrnam_r getgrgid
        getgrgid_r getgrouplist innetgr wbcLookupName wbcLookupSid wbcLookupSids wbcSidsToUnixIds
        wbcUnixIdsToSids;
    {
        fn getnameinfo(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, flags: c_int) -> c_int,
            real => timed(Kind::Lookup, |_| None, || real(a, b, c, d, e, f, flags));
    }
}
