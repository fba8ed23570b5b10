//! Facts about this process and its machine.

use std::ffi::CStr;
use std::hash::{BuildHasher, Hasher, RandomState};
use std::{fs, mem, ptr};

use libc::c_char;

use super::brief::{Brief, NoFork};

unsafe extern "C" {
    static program_invocation_short_name: *const c_char;
}

#[inline]
fn clock_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a live local.
    unsafe { libc::clock_gettime(clock, &mut time) };
    (time.tv_sec as u64).wrapping_mul(1_000_000_000).wrapping_add(time.tv_nsec as u64)
}

/// `CLOCK_MONOTONIC`, the log's clock.
#[inline]
pub fn monotonic_ns() -> u64 {
    clock_ns(libc::CLOCK_MONOTONIC)
}

/// `CLOCK_REALTIME`, the clock of the kernel's arrival stamps.
#[inline]
pub fn unix_ns() -> u64 {
    clock_ns(libc::CLOCK_REALTIME)
}

/// The wall clock minus the log's clock, modulo 2^64.
pub(crate) fn unix_offset_ns() -> u64 {
    unix_ns().wrapping_sub(monotonic_ns())
}

/// Whether the program gained privileges when it was run, and so must not trust its environment.
pub(crate) fn is_privileged() -> bool {
    // SAFETY: it has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// A number that no other process gets, not even a forked twin.
pub(crate) fn random() -> u64 {
    let mut random = 0u64;
    let buffer = ptr::from_mut(&mut random);
    // SAFETY: the buffer is a live local of that size.
    if unsafe { libc::syscall(libc::SYS_getrandom, buffer, 8, libc::GRND_NONBLOCK) } == 8 {
        return random;
    }
    // Early in a boot the kernel has none to give.
    let mut hasher = RandomState::new().build_hasher();
    hasher.write_u32(std::process::id());
    hasher.write_u64(unix_ns());
    hasher.finish()
}

pub(crate) fn host_name() -> Vec<u8> {
    let mut name = [0u8; 256];
    // SAFETY: the buffer is longer than the length given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    name.into_iter().take_while(|&byte| byte != 0).collect()
}

pub(crate) fn program_name() -> Vec<u8> {
    // SAFETY: the C library sets it before any constructor runs, to null or to a string.
    unsafe {
        let name = program_invocation_short_name;
        if name.is_null() { Vec::new() } else { CStr::from_ptr(name).to_bytes().to_vec() }
    }
}

/// The name of the user who runs the program, or else the user's number.
pub(crate) fn user_name() -> Vec<u8> {
    // SAFETY: it has no preconditions.
    let uid = unsafe { libc::getuid() }.to_string();
    // Not `getpwuid`: that loads modules into the host, and can wait on the network or on the host.
    let users = fs::read_to_string("/etc/passwd").unwrap_or_default();
    let entry = users.lines().find(|entry| entry.split(':').nth(2) == Some(&uid));
    entry.and_then(|entry| entry.split(':').next()).unwrap_or(&uid).into()
}

/// Whether the main thread has ended and the calling thread is the only other one.
pub(crate) fn is_last_thread() -> bool {
    let mut line = [0; 1024];
    let _no_fork = NoFork::new();
    let line = Brief::read_beginning(c"/proc/self/stat", &mut line).unwrap_or_default();
    // After the name come the state and, 17 fields on, the number of threads.
    let after_name = line.rsplit(|&byte| byte == b')').next().unwrap_or_default();
    let mut fields = after_name.split(|&byte| byte == b' ');
    fields.nth(1) == Some(b"Z") && fields.nth(16) == Some(b"2")
}

/// Keeps `dlclose` from unmapping the library that holds this code while the writer runs it.
pub(crate) fn pin_library() {
    // SAFETY: zeros are a valid `Dl_info`; `dladdr` fills it with a name that `dlopen` only reads.
    unsafe {
        let (mut ours, mut program): (libc::Dl_info, libc::Dl_info) = mem::zeroed();
        libc::dladdr(libc::getauxval(libc::AT_PHDR) as *const _, &mut program);
        if libc::dladdr(pin_library as *const _, &mut ours) != 0
            && ours.dli_fbase != program.dli_fbase
        {
            libc::dlopen(ours.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        }
    }
}
