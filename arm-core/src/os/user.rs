//! The process's own user, whose files stay its own while the host acts for a client.
//!
//! The kernel clears `PR_SET_DUMPABLE` when our thread switches, and we set it again.
//!
//! Capabilities belong to each thread, and a new writer has those of the thread that starts it.
//! glibc repeats `setuid` and its relatives on every thread, and aborts if the results differ. A
//! host that changes its groups before its user avoids the usual case.

use std::sync::OnceLock;

use libc::{c_int, c_ulong, gid_t, uid_t};

use super::brief::Brief;
use super::thread::NoBroadcast;

/// The real user and group at the first call, which belongs before `main`.
pub(crate) fn first_ids() -> (uid_t, gid_t) {
    static FIRST: OnceLock<(uid_t, gid_t)> = OnceLock::new();
    *FIRST.get_or_init(|| {
        let ([user, ..], [group, ..]) = ids();
        (user, group)
    })
}

/// This thread's real, effective and saved users, and groups.
fn ids() -> ([uid_t; 3], [gid_t; 3]) {
    let mut ids = ([0; 3], [0; 3]);
    let ([real, effective, saved], [real_group, effective_group, saved_group]) = &mut ids;
    // SAFETY: every pointer is to a live local.
    unsafe {
        libc::getresuid(real, effective, saved);
        libc::getresgid(real_group, effective_group, saved_group);
    }
    ids
}

/// This thread's user and group for files. `setfsuid` would tell too, but many a system call
/// filter ends the process for that.
fn file_rights() -> Option<(uid_t, gid_t)> {
    let mut status = [0; 1024];
    let status = Brief::read_beginning(c"/proc/thread-self/status", &mut status)?;
    let last_of = |name: &[u8]| {
        let line = status.split(|&byte| byte == b'\n').find(|line| line.starts_with(name))?;
        str::from_utf8(line).ok()?.rsplit('\t').next()?.parse().ok()
    };
    last_of(b"Uid:").zip(last_of(b"Gid:"))
}

/// Runs `call` with the file rights of the process's own user, which it is given.
///
/// `seteuid` changes every thread, ours too. The process's own user is still the one that it began
/// as, for as long as it can go back to that, and its real user afterwards.
pub(super) fn as_own_user<T>(call: impl FnOnce(uid_t) -> T) -> T {
    let _ids_stay = NoBroadcast::new();
    let own = |first, ids: [u32; 3]| if ids.contains(&first) { first } else { ids[0] };
    let ((user, group), (users, groups)) = (first_ids(), ids());
    let (own, now) = ((own(user, users), own(group, groups)), (users[1], groups[1]));
    let now = file_rights().unwrap_or(now);
    if own == now {
        return call(own.0);
    }
    set_file_rights(own);
    let result = call(own.0);
    set_file_rights(now);
    result
}

/// For this thread alone. It puts back the two settings that the kernel clears at such a change.
fn set_file_rights((user, group): (uid_t, gid_t)) {
    let mut death_signal: c_int = 0;
    // SAFETY: the only pointer is to a live local.
    unsafe {
        libc::prctl(libc::PR_GET_PDEATHSIG, &raw mut death_signal);
        let was_dumpable = libc::prctl(libc::PR_GET_DUMPABLE) == 1;
        libc::setfsgid(group);
        libc::setfsuid(user);
        if was_dumpable {
            libc::prctl(libc::PR_SET_DUMPABLE, 1 as c_ulong);
        }
        libc::prctl(libc::PR_SET_PDEATHSIG, death_signal as c_ulong);
    }
}
