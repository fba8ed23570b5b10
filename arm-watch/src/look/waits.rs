//! What a blocked thread waits for. Where that cannot be told, there is no cause.

use arm_log::state::StateKind::{self, Disk, Fault, Lock, Network, Sleep, Stopped};

use super::{Cause, descriptors, locks};
use crate::budget::Budget;
use crate::host::{Target, thread_stat};
use crate::kernel::Call;
use crate::stack::Frame;

/// Kernel functions that tell, whatever the call.
const KERNEL_FUNCTIONS: [(&str, StateKind, &str); 9] = [
    ("refrigerator", Stopped, "the freezer"),
    ("do_freezer_trap", Stopped, "the freezer"),
    ("handle_mm_fault", Fault, ""),
    ("exc_page_fault", Fault, ""),
    ("try_to_free_", Fault, "reclaim"),
    ("handle_over_high", Fault, "reclaim"),
    ("break_lease", Lock, "a lease"),
    ("wait_for_partner", Network, "the opening of a named pipe"),
    ("do_nanosleep", Sleep, "nanosleep"),
];

/// A call whose name has one of these is about a path, or about storage as a whole.
const STORAGE_WORDS: [&str; 15] = [
    "open",
    "stat",
    "link",
    "rename",
    "dir",
    "xattr",
    "access",
    "chmod",
    "chown",
    "truncate",
    "utime",
    "mknod",
    "sync",
    "getevents",
    "creat",
];

pub(super) fn cause(
    target: &mut Target,
    thread: i32,
    call: Call,
    stack: &[Frame],
    locks_budget: &mut Budget,
) -> Option<Cause> {
    let state = thread_stat(&target.process, thread)?.state;
    match state {
        'T' => return Some(Cause::new(Stopped, "a signal")),
        't' => return Some(Cause::new(Stopped, "a debugger")),
        'Z' | 'X' => return None,
        _ => {}
    }
    // Only root may read the second.
    let kernel =
        ["wchan", "stack"].map(|file| target.text(&format!("task/{thread}/{file}"))).concat();
    if let Some(&(_, kind, what)) = KERNEL_FUNCTIONS.iter().find(|it| kernel.contains(it.0)) {
        return Some(Cause::new(kind, what));
    }
    let Some(name) = call.name else { return Some(Cause::new(Fault, "")) };
    let [first, second, third, ..] = call.arguments;
    let mut on = |descriptor: u64| descriptors::one(target, name, descriptor as i32);
    match name {
        "futex" => locks::futex(target, call.arguments, stack),
        "flock" => locks::file(target, first as i32, target.process.pid, locks_budget),
        "fcntl" if second as i32 == libc::F_SETLKW => {
            locks::file(target, first as i32, target.process.pid, locks_budget)
        }
        "fcntl" if second as i32 == libc::F_OFD_SETLKW => {
            locks::file(target, first as i32, -1, locks_budget)
        }
        "poll" | "ppoll" | "select" | "pselect6" | "epoll_wait" | "epoll_pwait"
        | "epoll_pwait2" => Some(descriptors::any(target, name, call.arguments)),
        // Between a file and a socket, only the wait for the file cannot be interrupted.
        "sendfile" => on(if state == 'D' { second } else { first }),
        "splice" | "copy_file_range" => {
            [first, third].into_iter().filter_map(on).find(|it| (it.kind == Disk) == (state == 'D'))
        }
        "read" | "readv" | "pread64" | "preadv" | "preadv2" | "write" | "writev" | "pwrite64"
        | "pwritev" | "pwritev2" | "recvfrom" | "recvmsg" | "recvmmsg" | "sendto" | "sendmsg"
        | "sendmmsg" | "connect" | "accept" | "accept4" | "fsync" | "fdatasync" | "syncfs"
        | "sync_file_range" | "ftruncate" | "fallocate" | "fstat" | "getdents64" | "lseek"
        | "ioctl" | "readahead" | "fadvise64" => on(first),
        "nanosleep" | "clock_nanosleep" => Some(Cause::new(Sleep, "nanosleep")),
        "pause" | "rt_sigtimedwait" | "rt_sigsuspend" | "wait4" | "waitid" | "vfork" | "msgrcv"
        | "semop" | "semtimedop" | "mq_timedreceive" | "io_uring_enter" => {
            Some(Cause::new(Sleep, name))
        }
        "mmap" | "munmap" | "mremap" | "mprotect" | "madvise" | "mlock" | "brk" => {
            Some(Cause::new(Fault, name))
        }
        _ => STORAGE_WORDS.iter().any(|word| name.contains(word)).then(|| Cause::new(Disk, name)),
    }
}
