//! Reads those of the kernel's answers that no crate does.

use std::collections::BTreeSet;

use syscalls::Sysno;

/// Where a thread is blocked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// `None` outside any system call.
    pub name: Option<&'static str>,
    /// Zeros, with no name.
    pub arguments: [u64; 6],
    /// The stack pointer.
    pub stack: u64,
    /// The program counter.
    pub code: u64,
}

/// From a thread's `syscall` file. `None` if it is running, or waiting to.
pub fn call(text: &str) -> Option<Call> {
    let mut words = text.split_ascii_whitespace();
    let number: i64 = words.next()?.parse().ok()?;
    let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let values: Vec<u64> = words.map(hex).collect::<Option<_>>()?;
    let (arguments, &[stack, code]) = values.split_last_chunk()?;
    let name =
        usize::try_from(number).ok().map(|it| Sysno::new(it).map_or("syscall", |it| it.name()));
    Some(Call { name, arguments: arguments.try_into().unwrap_or_default(), stack, code })
}

/// From `/proc/locks`: the pid that holds the lock on `inode` for which `pid` waits, unless it
/// waits for several.
///
/// A waiter's line has the number of its holder's. An open file description's lock has the pid -1.
pub fn lock_holder(locks: &str, pid: i32, inode: u64) -> Option<i32> {
    let (mut holder, mut holders, ending) = (None, BTreeSet::new(), format!(":{inode}"));
    for line in locks.lines() {
        let words: Vec<_> = line.split_ascii_whitespace().collect();
        let [.., owner, file, _, _] = words[..] else { continue };
        let owner: Option<i32> = owner.parse().ok().filter(|_| file.ends_with(&ending));
        match words[1] {
            "->" if owner == Some(pid) => drop(holders.insert(holder)),
            "->" => {}
            _ => holder = owner,
        }
    }
    holders.pop_first()?.filter(|&pid| pid > 0 && holders.is_empty())
}

/// From an epoll descriptor's `fdinfo`: each descriptor in it, with its events.
pub fn epoll_members(fdinfo: &str) -> impl Iterator<Item = (i32, u32)> {
    fdinfo.lines().filter_map(|line| {
        let words: Vec<_> = line.split_ascii_whitespace().collect();
        let ["tfd:", descriptor, "events:", events, ..] = words[..] else { return None };
        Some((descriptor.parse().ok()?, u32::from_str_radix(events, 16).ok()?))
    })
}

/// From a cgroup's `cpu.stat`, of either version: for how long it has been throttled, if it has
/// run under a quota.
pub fn throttled_ns(cpu_stat: &str) -> Option<u64> {
    let value = |key: &str| -> Option<u64> {
        cpu_stat.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse().ok())
    };
    value("nr_periods").filter(|&periods| periods > 0)?;
    value("throttled_time").or_else(|| value("throttled_usec")?.checked_mul(1000))
}

/// Asks `sock_diag` for the peer of the Unix socket with this inode.
pub(crate) fn unix_peer_request(inode: u32) -> Vec<u8> {
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const UDIAG_SHOW_PEER: u32 = 4;
    let (kind, flags) =
        (SOCK_DIAG_BY_FAMILY.to_ne_bytes(), (libc::NLM_F_REQUEST as u16).to_ne_bytes());
    let header = [40u32.to_ne_bytes(), [kind[0], kind[1], flags[0], flags[1]], [0; 4], [0; 4]];
    // Any state, and no cookie.
    let socket = [u32::MAX, inode, UDIAG_SHOW_PEER, u32::MAX, u32::MAX].map(u32::to_ne_bytes);
    [header.as_flattened(), &[libc::AF_UNIX as u8, 0, 0, 0], socket.as_flattened()].concat()
}

/// The peer's inode, from the reply to that.
pub fn unix_peer(reply: &[u8]) -> Option<u32> {
    const UNIX_DIAG_PEER: u16 = 2;
    let &[_, _, low, high, a, b, c, d] = reply.get(32..)?.first_chunk()?;
    let is_peer =
        reply[16] == libc::AF_UNIX as u8 && u16::from_ne_bytes([low, high]) == UNIX_DIAG_PEER;
    is_peer.then_some(u32::from_ne_bytes([a, b, c, d]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_is_in_a_call_outside_any_or_running() {
        let line = format!("{} 0x3 0x0 0x0 0x0 0x0 0x9 0x7ff0 0x401000\n", libc::SYS_fsync);
        let expected = Call {
            name: Some("fsync"),
            arguments: [3, 0, 0, 0, 0, 9],
            stack: 0x7ff0,
            code: 0x401000,
        };
        assert_eq!(call(&line), Some(expected));
        assert_eq!(
            call("-1 0x7ff0 0x401000\n"),
            Some(Call { name: None, arguments: [0; 6], ..expected })
        );
        assert_eq!(call("running\n"), None);
    }

    #[test]
    fn the_holder_is_that_of_the_range_that_is_waited_for() {
        let locks = "1: POSIX  ADVISORY  WRITE 10 08:01:77 0 9\n\
                     2: POSIX  ADVISORY  WRITE 11 08:01:77 10 19\n\
                     2: -> POSIX  ADVISORY  WRITE 12 08:01:77 10 19\n\
                     2: -> POSIX  ADVISORY  WRITE 14 08:01:77 10 19\n\
                     4: POSIX  ADVISORY  WRITE 10 08:01:77 20 29\n\
                     4: -> POSIX  ADVISORY  WRITE 14 08:01:77 20 29\n\
                     3: OFDLCK ADVISORY  WRITE -1 08:01:177 0 EOF\n\
                     3: -> POSIX  ADVISORY  WRITE 13 08:01:177 0 EOF\n";
        assert_eq!(
            [(12, 77), (13, 177), (14, 77)].map(|it| lock_holder(locks, it.0, it.1)),
            [Some(11), None, None]
        );
    }

    #[test]
    fn both_versions_of_cgroups_say_how_long_they_were_throttled() {
        assert_eq!(throttled_ns("nr_periods 4\nnr_throttled 1\nthrottled_time 70\n"), Some(70));
        assert_eq!(throttled_ns("usage_usec 9\nnr_periods 4\nthrottled_usec 70\n"), Some(70_000));
        assert_eq!(throttled_ns("nr_periods 0\nthrottled_usec 0\n"), None);
    }
}
