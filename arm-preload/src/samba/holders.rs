//! Who is behind each smbd process that holds an oplock or a lease.
//!
//! A process that waits for a holder knows only its process id, and the holder may be hung. So
//! each says beforehand, in memory that all of them inherit, who it is.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use arm_core::raw;

use crate::os;

const ROWS: usize = 16_384;

/// A process takes one of this many rows from its own number on.
const PROBES: usize = 32;

/// A row's words: the process, when it last answered a break, and its client and user as text.
const PID: usize = 0;
const ANSWERED_NS: usize = 1;
const CLIENT: std::ops::Range<usize> = 2..8;
const USER: std::ops::Range<usize> = 8..16;
type Row = [AtomicU64; USER.end];

/// Beside the process id, while the text is being written.
const UNREADY: u64 = 1 << 32;

static TABLE: OnceLock<&'static [Row]> = OnceLock::new();

/// Before smbd forks.
pub(super) fn share() {
    os::shared::rows(ROWS).map(|rows| TABLE.set(rows));
}

fn rows_for(pid: u32) -> impl Iterator<Item = &'static Row> {
    let from = move |rows: &&'static [Row]| rows[pid as usize % (ROWS - PROBES)..][..PROBES].iter();
    TABLE.get().into_iter().flat_map(from)
}

/// Text that is too long is left out, since a part of it could name someone else.
fn store(words: &[AtomicU64], text: &[u8]) {
    let mut bytes = vec![0; size_of_val(words)];
    bytes.get_mut(..text.len()).into_iter().for_each(|room| room.copy_from_slice(text));
    let parts = words.iter().zip(bytes.as_chunks().0);
    parts.for_each(|(word, &part)| word.store(u64::from_ne_bytes(part), Relaxed));
}

fn load(words: &[AtomicU64]) -> Option<Vec<u8>> {
    let bytes = words.iter().flat_map(|word| word.load(Relaxed).to_ne_bytes());
    Some(Vec::from_iter(bytes.take_while(|&byte| byte != 0))).filter(|text| !text.is_empty())
}

/// Another process, or this one, as a waiter sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Holder(&'static Row);

impl Holder {
    pub(super) fn find(pid: u32) -> Option<Self> {
        // Acquire pairs with the Release store in `claim`.
        rows_for(pid).find(|row| row[PID].load(Acquire) == pid.into()).map(Self)
    }

    fn claim(client: &str, user: &[u8]) -> Option<Self> {
        let pid = std::process::id();
        let row = rows_for(pid).find(|row| {
            let before = row[PID].load(Relaxed);
            (before == 0 || before as u32 == pid || os::has_ended(before as u32))
                && row[PID].compare_exchange(before, UNREADY | pid as u64, Relaxed, Relaxed).is_ok()
        })?;
        store(&row[CLIENT], client.as_bytes());
        store(&row[USER], user);
        row[PID].store(pid.into(), Release);
        Some(Self(row))
    }

    pub(super) fn client(self) -> Option<Vec<u8>> {
        load(&self.0[CLIENT])
    }

    pub(super) fn user(self) -> Option<Vec<u8>> {
        load(&self.0[USER])
    }

    pub(super) fn answered_ns(self) -> u64 {
        self.0[ANSWERED_NS].load(Relaxed)
    }
}

/// What this process has said of itself.
#[derive(Debug, Default)]
pub(super) struct Holdings {
    /// The session that last asked for something. SMB1's are all 0.
    session: Option<u64>,
    own: Option<Holder>,
    /// Its client has been asked to give something up, and has not answered.
    pub(super) is_breaking: bool,
}

impl Holdings {
    #[inline]
    pub(super) fn knows(&self, session: u64) -> bool {
        self.session == Some(session)
    }

    /// `user` has asked for an oplock or a lease.
    #[cold]
    pub(super) fn may_hold(&mut self, session: u64, client: &str, user: &[u8]) {
        self.session = Some(session);
        match self.own {
            None => self.own = Holder::claim(client, user),
            // Which of several users holds a file cannot be told.
            Some(own) if own.user().is_some_and(|known| known != user) => store(&own.0[USER], b""),
            Some(_) => {}
        }
    }

    #[cold]
    pub(super) fn answered(&mut self) {
        self.is_breaking = false;
        self.own.iter().for_each(|own| own.0[ANSWERED_NS].store(raw::monotonic_ns(), Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_with_two_users_names_only_its_client() {
        share();
        let seen = || Holder::find(std::process::id()).map(|it| (it.client(), it.user()));
        let client = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff";
        let mut holdings = Holdings::default();
        holdings.may_hold(1, client, b"alice");
        holdings.may_hold(2, client, b"alice");
        assert_eq!(seen(), Some((Some(client.into()), Some(b"alice".into()))));
        holdings.may_hold(3, client, b"bob");
        assert_eq!(seen(), Some((Some(client.into()), None)));
    }
}
