//! Threads, signals and waiting, without the standard library's locks: a forked child may have
//! inherited those held.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU32;
use std::time::Duration;
use std::{io, ptr};

use libc::{c_int, c_void, sigset_t};

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
}

/// The kernel's id of this thread.
pub(crate) fn id() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Puts `errno` back when it is dropped.
pub(crate) struct KeepErrno(c_int);

impl KeepErrno {
    pub(crate) fn new() -> Self {
        // SAFETY: the location is valid for as long as the thread lives.
        Self(unsafe { *libc::__errno_location() })
    }
}

impl Drop for KeepErrno {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

/// While it lives the thread takes no signal and cannot be cancelled. It keeps `errno` too.
pub(crate) struct Undisturbed {
    mask: sigset_t,
    cancel_state: c_int,
    _errno: KeepErrno,
}

fn empty_set() -> sigset_t {
    // SAFETY: zeros are the empty set.
    unsafe { std::mem::zeroed() }
}

impl Undisturbed {
    pub(crate) fn new() -> Self {
        const CANCEL_DISABLE: c_int = 1;
        let mut saved = Self { mask: empty_set(), cancel_state: 0, _errno: KeepErrno::new() };
        let mut all = empty_set();
        // SAFETY: every pointer is to a live local of the right type.
        unsafe {
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut saved.mask);
            pthread_setcancelstate(CANCEL_DISABLE, &mut saved.cancel_state);
        }
        saved
    }

    /// Writes to stderr if that will not block, and takes back any signal that it raises.
    pub(crate) fn write_to_stderr(&self, line: &[u8]) {
        let mut stderr =
            libc::pollfd { fd: libc::STDERR_FILENO, events: libc::POLLOUT, revents: 0 };
        let (mut pending, mut raised) = (empty_set(), empty_set());
        // SAFETY: every pointer is to a live value of the right type and length.
        unsafe {
            libc::sigpending(&mut pending);
            if libc::poll(&mut stderr, 1, 0) != 1
                || stderr.revents != libc::POLLOUT
                || libc::write(stderr.fd, line.as_ptr().cast(), line.len()) >= 0
            {
                return;
            }
            let signal = match io::Error::last_os_error().raw_os_error() {
                Some(libc::EPIPE) => libc::SIGPIPE,
                Some(libc::EFBIG) => libc::SIGXFSZ,
                _ => return,
            };
            if libc::sigismember(&pending, signal) == 0 {
                libc::sigaddset(&mut raised, signal);
                libc::sigtimedwait(&raised, ptr::null_mut(), &timespec(Duration::ZERO));
            }
        }
    }
}

impl Drop for Undisturbed {
    fn drop(&mut self) {
        // SAFETY: both values came from the same calls in `new`.
        unsafe {
            pthread_setcancelstate(self.cancel_state, &mut self.cancel_state);
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, ptr::null_mut());
        }
    }
}

/// While it lives, another thread's `setuid` or the like waits before it changes this one. The C
/// library passes those on by a signal, which its own calls refuse to block.
pub(super) struct NoBroadcast(u64);

impl NoBroadcast {
    pub(super) fn new() -> Self {
        Self(swap_signal_mask(u64::MAX))
    }
}

impl Drop for NoBroadcast {
    fn drop(&mut self) {
        swap_signal_mask(self.0);
    }
}

fn swap_signal_mask(mask: u64) -> u64 {
    let mut old = 0u64;
    let (new, size) = (ptr::from_ref(&mask), size_of::<u64>());
    // SAFETY: both pointers are to live locals of that size.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, new, &raw mut old, size) };
    old
}

/// Starts a detached thread that takes no signals.
pub(crate) fn spawn(main: extern "C" fn(*mut c_void) -> *mut c_void) -> io::Result<()> {
    let _inherited_mask = Undisturbed::new();
    let mut thread = MaybeUninit::uninit();
    // SAFETY: `thread` is written before it is read, and `main` ignores its argument.
    unsafe {
        match libc::pthread_create(thread.as_mut_ptr(), ptr::null(), main, ptr::null_mut()) {
            0 => libc::pthread_detach(thread.assume_init()),
            error => return Err(io::Error::from_raw_os_error(error)),
        };
    }
    Ok(())
}

/// Names this thread for `ps` and debuggers.
pub(crate) fn set_name(name: &std::ffi::CStr) {
    // SAFETY: the name ends with NUL.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
}

/// Calls a function at the end of each thread that asks for it.
#[derive(Clone, Copy)]
pub(crate) struct ExitHook(libc::pthread_key_t);

impl ExitHook {
    /// `None` if the host has used up the keys.
    pub(crate) fn new(hook: unsafe extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: `key` is a live local.
        (unsafe { libc::pthread_key_create(&mut key, Some(hook)) } == 0).then_some(Self(key))
    }

    pub(crate) fn arm(&self) {
        // SAFETY: the key is never deleted, and its value is never dereferenced.
        unsafe { libc::pthread_setspecific(self.0, ptr::dangling()) };
    }
}

fn timespec(duration: Duration) -> libc::timespec {
    let tv_sec = duration.as_secs().min(i32::MAX as u64) as _;
    libc::timespec { tv_sec, tv_nsec: duration.subsec_nanos() as _ }
}

/// Sleeps while `word` is `expected`, until it is woken or the time is up. It may return early.
pub(crate) fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(timespec);
    let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
    let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: both pointers are valid for the call, or the second is null.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, expected, timeout) };
}

/// Wakes every thread that waits on `word`.
pub(crate) fn wake(word: &AtomicU32) {
    let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, i32::MAX) };
}
