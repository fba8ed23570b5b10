//! The end of a thread, and of the process.

use std::sync::atomic::Ordering::SeqCst;

use libc::c_void;

use super::launch::flush;
use crate::os::thread;
use crate::shared::lane::Lane;
use crate::shared::run::Run;
use crate::shared::trouble::{Trouble, warn_once};

pub(super) extern "C" fn at_thread_exit(_: *mut c_void) {
    Lane::leave();
    if let Some(run) = Run::current().filter(|run| run.pid == thread::id()) {
        // After `pthread_exit` in `main`, the writer must not be what keeps the process alive.
        run.main_thread_ended.store(true, SeqCst);
        run.doorbell.hurry();
    }
}

/// Runs after the host's `atexit` handlers, so that what they record is written.
#[used]
#[unsafe(link_section = ".fini_array")]
pub(super) static AT_UNLOAD: extern "C" fn() = at_unload;

extern "C" fn at_unload() {
    unsafe extern "C" {
        fn __cxa_atexit(call: extern "C" fn(*mut c_void), _: *mut c_void, _: *mut c_void) -> i32;
    }
    let null = std::ptr::null_mut();
    // glibc runs a handler that is added now after every other library's destructors too.
    // SAFETY: with a current run the library is pinned, so the handler stays loaded.
    let later = || cfg!(target_env = "gnu") && unsafe { __cxa_atexit(at_exit, null, null) } == 0;
    if Run::current().is_some() && !later() {
        at_exit(null);
    }
}

extern "C" fn at_exit(_: *mut c_void) {
    let Some(run) = Run::current().filter(|run| run.is_this_process() && run.has_recorded()) else {
        return;
    };
    // A log that is failing has had its warning.
    if !run.exiting.swap(true, SeqCst) && !flush() && !run.store.is_failing() {
        warn_once(Trouble::Exit, format_args!("exiting with records that could not be written"));
    }
}
