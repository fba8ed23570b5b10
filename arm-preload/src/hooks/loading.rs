//! The back ends that a server loads: those whose disk calls we can see, and those where we cannot.

use std::ffi::{CStr, c_char, c_int, c_void};

use arm_core::raw;

use super::real::Real;
use super::{aside, rebind};
use crate::{ganesha, server};

/// Ganesha's back ends that make the C library's file calls.
const FILE_BACK_ENDS: [&str; 3] = ["libfsalvfs.so", "libfsalxfs.so", "libfsallustre.so"];

/// Samba's modules that go round those calls.
const BLINDING_MODULES: [&str; 4] = ["ceph.so", "ceph_new.so", "glusterfs.so", "io_uring.so"];

static REAL: Real = Real::new("dlopen\0");

/// Returned in `rax` and `rdx`: the function to go on to, or else the result.
#[repr(C)]
struct Onward {
    function: usize,
    library: *mut c_void,
}

/// The loader learns from the return address whose `RUNPATH`, `$ORIGIN` and namespace apply. So
/// this jumps to the real function, and does not call it.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "endbr64",
        "push rdi",
        ".cfi_adjust_cfa_offset 8",
        "push rsi",
        ".cfi_adjust_cfa_offset 8",
        // This only aligns the stack.
        "push rsi",
        ".cfi_adjust_cfa_offset 8",
        "call {onward}",
        "pop rsi",
        ".cfi_adjust_cfa_offset -8",
        "pop rsi",
        ".cfi_adjust_cfa_offset -8",
        "pop rdi",
        ".cfi_adjust_cfa_offset -8",
        "test rax, rax",
        "jz 2f",
        "jmp rax",
        "2:",
        "mov rax, rdx",
        "ret",
        ".cfi_endproc",
        onward = sym onward,
    )
}

unsafe extern "C" fn onward(path: *const c_char, flags: c_int) -> Onward {
    // SAFETY: the caller of `dlopen` passes a string, where it does not pass NULL.
    let look = || loading(unsafe { CStr::from_ptr(path) }, flags);
    let is_watched = server::active().is_some() && !path.is_null();
    match is_watched.then(|| aside(look)).flatten().flatten() {
        Some(library) => Onward { function: 0, library },
        None => Onward { function: REAL.address(), library: std::ptr::null_mut() },
    }
}

/// Gives the library, if it has loaded it.
fn loading(path: &CStr, flags: c_int) -> Option<*mut c_void> {
    let whole = path.to_string_lossy();
    let name = whole.rsplit('/').next()?;
    let is_unseen = if !ganesha::is_the_server() {
        whole.contains("/vfs/") && BLINDING_MODULES.contains(&name)
    } else if !FILE_BACK_ENDS.contains(&name) {
        name.starts_with("libfsal")
    } else {
        return (flags & libc::RTLD_DEEPBIND != 0).then(|| load_rebound(path, name, flags))?;
    };
    if is_unseen {
        left_alone(name);
    }
    None
}

/// Ganesha loads back ends with `RTLD_DEEPBIND`, so their file calls would pass our hooks by.
fn load_rebound(path: &CStr, name: &str, flags: c_int) -> Option<*mut c_void> {
    // Any other path would be searched for from this library, and not from the caller.
    if !path.to_bytes().starts_with(b"/") {
        left_alone(name);
        return None;
    }
    // SAFETY: the real function has this signature.
    let real: unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void =
        unsafe { std::mem::transmute(REAL.address()) };
    // SAFETY: these are the caller's arguments. If it fails here, the caller's own try follows.
    let library = Some(unsafe { real(path.as_ptr(), flags) }).filter(|it| !it.is_null())?;
    if rebind::file_calls(path).is_none() {
        left_alone(name);
    }
    Some(library)
}

fn left_alone(name: &str) {
    if ganesha::is_the_server() {
        raw::warn(format_args!("the back end {name:?} is left alone: its disk calls are not seen"));
    }
    raw::blind_spot(&format!("the disk calls of the back end {name}"));
}
