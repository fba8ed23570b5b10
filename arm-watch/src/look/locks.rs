//! Waits for locks, and their holders where the lock itself records one.

use std::fs::File;
use std::io::{self, Read};

use arm_log::state::StateKind::{Lock, Sleep};

use super::Cause;
use super::descriptors::{self, Descriptor};
use crate::budget::Budget;
use crate::host::{Target, name_process};
use crate::kernel;
use crate::stack::Frame;
use crate::stack::names::waiting_functions;

const FUTEX_WAITERS: u32 = 1 << 31;
const FUTEX_TID_MASK: u32 = (1 << 30) - 1;
const FUTEX_LOCK_PI2: i32 = 13;

/// In glibc's 64-bit locks: from a mutex to its owner, and from the word that holds a read-write
/// lock's two futexes to its writer.
const MUTEX_OWNER: u64 = 8;
const RWLOCK_WRITER: u64 = 16;

/// The value of a contended lock, in glibc and in Rust.
const CONTENDED: u32 = 2;

/// About 16,000 locks.
const LOCKS_BYTES: u64 = 1 << 20;

/// A futex serves locks and conditions alike, so the functions that called it have to tell.
pub(super) fn futex(
    target: &Target,
    [address, operation, value, ..]: [u64; 6],
    stack: &[Frame],
) -> Option<Cause> {
    let (command, value) = (operation as i32 & libc::FUTEX_CMD_MASK, value as u32);
    let functions = waiting_functions(stack);
    let has = |parts: &[&str]| parts.iter().any(|part| functions.contains(part));
    let owner = address.wrapping_add(MUTEX_OWNER);
    let is_robust =
        value & FUTEX_WAITERS != 0 && target.word(owner) == Some(value & FUTEX_TID_MASK);
    let is_plain_lock = command == libc::FUTEX_WAIT && value == CONTENDED;
    let (what, holder_at) = match command {
        libc::FUTEX_LOCK_PI | FUTEX_LOCK_PI2 => ("a mutex", Some(address)),
        _ if is_robust => ("a mutex", Some(owner)),
        // After its condition, such a wait takes its mutex again.
        _ if has(&["pthread_cond"]) && is_plain_lock => ("a mutex", Some(owner)),
        _ if has(&["pthread_cond", "condvar"]) => {
            return Some(Cause::new(Sleep, "a wait for a condition"));
        }
        _ if has(&["pthread_mutex"]) => ("a mutex", Some(owner)),
        _ if has(&["pthread_rwlock"]) => {
            ("a read-write lock", Some((address & !7).wrapping_add(RWLOCK_WRITER)))
        }
        _ if has(&["rwlock"]) => ("a read-write lock", None),
        _ if has(&["mutex"]) => ("a mutex", None),
        _ if is_plain_lock => ("a lock", None),
        // With no symbols, it may be either.
        _ if value == CONTENDED && !has(&["sem_", "join", "park", "barrier"]) => return None,
        _ if stack.len() < 2 => return None,
        _ => return Some(Cause::new(Sleep, "a wait on a futex")),
    };
    let holder = holder_at.and_then(|at| Some((at, target.word(at)?)));
    let who = holder.map(|(_, word)| word & FUTEX_TID_MASK).filter(|&id| id != 0).and_then(|id| {
        let is_shared = operation as i32 & libc::FUTEX_PRIVATE_FLAG == 0;
        target.name_thread(id).or_else(|| is_shared.then(|| target.name_neighbour(id))?)
    });
    Some(Cause { who: who.unwrap_or_default(), holder, ..Cause::new(Lock, what) })
}

/// `waiter` is the pid that the kernel lists for this wait.
pub(super) fn file(
    target: &mut Target,
    descriptor: i32,
    waiter: i32,
    budget: &mut Budget,
) -> Option<Cause> {
    let Descriptor::File { path, device, inode } = descriptors::describe(target, descriptor)?
    else {
        return None;
    };
    let file = path.unwrap_or_else(|| {
        format!("inode {inode} of {}", descriptors::device_name(target, device))
    });
    let locks = budget.time(|| io::read_to_string(File::open("/proc/locks")?.take(LOCKS_BYTES)));
    // A list that was cut may lack another waiter, whose holder would make this one doubtful.
    let locks = locks.and_then(Result::ok).filter(|locks| (locks.len() as u64) < LOCKS_BYTES);
    let holder = locks.and_then(|locks| kernel::lock_holder(&locks, waiter, inode));
    let who = holder.and_then(name_process).unwrap_or_default();
    Some(Cause { who, ..Cause::new(Lock, format!("a lock on {file}")) })
}
