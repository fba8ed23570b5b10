//! The many small calls that a request makes: on metadata, through folders, and for names.
//!
//! A line for each would be most of the log. So a thread adds them up by kind, and a sum becomes a
//! child of the request only where it is worth one. Sums are laid end to end, each from its first
//! call on, so that the request's self time is exact.

use std::cell::{Cell, RefCell};
use std::os::fd::RawFd;

use arm_core::Status;
use arm_core::raw::{self, Attribute, Handle, Parent};
use arrayvec::ArrayString;

use crate::class::NamedClass;
use crate::server;
use crate::tracking::child_ended;

/// Several times what these calls take on a healthy local disk.
const WORTH_A_LINE_NS: u64 = 250_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Open,
    Stat,
    Xattr,
    Close,
    Rename,
    Unlink,
    Change,
    Lookup,
    List,
}

#[rustfmt::skip]
static KINDS: [(Kind, NamedClass); 9] = [
    (Kind::Open, NamedClass::new("disk_open")), (Kind::Stat, NamedClass::new("disk_stat")),
    (Kind::Xattr, NamedClass::new("disk_xattr")), (Kind::Close, NamedClass::new("disk_close")),
    (Kind::Rename, NamedClass::new("disk_rename")), (Kind::Unlink, NamedClass::new("disk_unlink")),
    (Kind::Change, NamedClass::new("disk_change")), (Kind::Lookup, NamedClass::new("name_lookup")),
    (Kind::List, NamedClass::new("disk_list")),
];

#[derive(Clone, Copy)]
struct Sum {
    first_ns: u64,
    ns: u64,
    calls: u64,
}

#[derive(Clone, Copy)]
struct Sums([Sum; KINDS.len()]);

impl Sums {
    const EMPTY: Self = Self([Sum { first_ns: 0, ns: 0, calls: 0 }; _]);

    #[inline]
    fn add(&mut self, kind: Kind, began_ns: u64, ended_ns: u64) {
        let sum = &mut self.0[kind as usize];
        sum.first_ns = if sum.calls == 0 { began_ns } else { sum.first_ns };
        (sum.ns, sum.calls) = (sum.ns + ended_ns.saturating_sub(began_ns), sum.calls + 1);
    }

    /// The sums that are worth a line, with the start that each is given.
    fn lines(&self) -> impl Iterator<Item = (Kind, u64, Sum)> {
        let mut free_ns = 0;
        let mut sums = KINDS.each_ref().map(|&(kind, _)| (kind, self.0[kind as usize]));
        sums.sort_unstable_by_key(|(_, sum)| sum.first_ns);
        sums.into_iter().filter(|(_, sum)| sum.ns >= WORTH_A_LINE_NS).map(move |(kind, sum)| {
            let start_ns = sum.first_ns.max(free_ns);
            free_ns = start_ns + sum.ns;
            (kind, start_ns, sum)
        })
    }
}

/// A pass through a folder. Part of it is the server's own work between the calls.
#[derive(Clone, Copy)]
struct Pass {
    folder: RawFd,
    began_ns: u64,
    /// When its latest timed call ended.
    called_ns: Option<u64>,
    entries: u64,
}

#[repr(C)]
struct Tally {
    /// When the first call began, or 0. The rest is stale then.
    began_ns: u64,
    total_ns: u64,
    pass: Option<Pass>,
    sums: Sums,
    /// The calls during passes, and the longest pass. Stale while there has been none.
    within: Sums,
    longest_ns: u64,
    entries: u64,
    folder: ArrayString<1024>,
}

impl Tally {
    #[inline]
    fn begin(&mut self, now_ns: u64) {
        if self.began_ns == 0 {
            (self.began_ns, self.total_ns, self.sums) = (now_ns, 0, Sums::EMPTY);
        }
    }

    #[cold]
    fn begin_pass(&mut self, folder: RawFd) {
        let began_ns = raw::monotonic_ns();
        self.end_pass(began_ns);
        self.begin(began_ns);
        if self.sums.0[Kind::List as usize].calls == 0 {
            (self.within, self.longest_ns) = (Sums::EMPTY, 0);
        }
        self.pass = Some(Pass { folder, began_ns, called_ns: None, entries: 0 });
    }

    #[cold]
    fn end_pass(&mut self, ended_ns: u64) {
        let Some(pass) = self.pass.take() else { return };
        let ns = ended_ns.saturating_sub(pass.began_ns);
        self.sums.add(Kind::List, pass.began_ns, ended_ns);
        self.total_ns += ns;
        if ns >= self.longest_ns {
            (self.longest_ns, self.entries) = (ns, pass.entries);
            let is_named = ns >= WORTH_A_LINE_NS && raw::wants_file_names();
            let name = server::active().filter(|_| is_named).and_then(|it| it.name(pass.folder));
            self.folder = name.and_then(|name| ArrayString::from(&name).ok()).unwrap_or_default();
        }
    }

    #[cold]
    #[inline(never)]
    fn write(&mut self, request_for: &dyn Fn(Kind) -> Option<Handle>) {
        // A reply that is full ends a pass, with the calls for its last entry.
        if let Some(pass) = self.pass {
            self.end_pass(pass.called_ns.unwrap_or_else(raw::monotonic_ns));
        }
        let calls = |sum: Sum| Attribute::Quantity(b"calls", sum.calls as i64);
        for (kind, start_ns, sum) in self.sums.lines() {
            let Some(request) = request_for(kind).filter(|&it| raw::is_open(it)) else { continue };
            let (class, end_ns) = (&KINDS[kind as usize].1, start_ns + sum.ns);
            child_ended(request, end_ns);
            if kind != Kind::List {
                class.record(Parent::Open(request), start_ns..end_ns, &[calls(sum)]);
                continue;
            }
            let entries = Attribute::Quantity(b"entries", self.entries as i64);
            let all = [calls(sum), entries, Attribute::Label(b"file", self.folder.as_bytes())];
            let attributes = &all[..all.len() - usize::from(self.folder.is_empty())];
            let pass = class.start(Parent::Open(request), Some(start_ns), attributes);
            let mut free_ns = start_ns;
            for (kind, _, sum) in self.within.lines() {
                let time_ns = free_ns..free_ns + sum.ns;
                free_ns = time_ns.end;
                KINDS[kind as usize].1.record(Parent::Open(pass), time_ns, &[calls(sum)]);
            }
            raw::stop_with(pass, Status::Good, Some(end_ns), &[]);
        }
    }
}

#[repr(C)]
struct Thread {
    /// It serves requests, and is not inside a call that is being timed.
    is_timing: Cell<bool>,
    tally: RefCell<Tally>,
}

thread_local!(static THREAD: Thread = const {
    let tally = Tally {
        began_ns: 0,
        total_ns: 0,
        pass: None,
        sums: Sums::EMPTY,
        within: Sums::EMPTY,
        longest_ns: 0,
        entries: 0,
        folder: ArrayString::new_const(),
    };
    Thread { is_timing: Cell::new(false), tally: RefCell::new(tally) }
});

/// Does nothing on a thread that is not timing. The calls that `change` makes are not timed.
#[inline(always)]
fn with_tally<T>(change: impl FnOnce(&mut Tally) -> T) -> Option<T> {
    THREAD.with(|thread| {
        thread.is_timing.replace(false).then(|| {
            let result = change(&mut thread.tally.borrow_mut());
            thread.is_timing.set(true);
            result
        })
    })
}

/// Runs `ours` on a thread that is timing, and leaves its calls out.
#[inline]
pub(crate) fn untimed(ours: impl FnOnce()) {
    with_tally(|_| ours());
}

/// Says whether this thread's calls are timed from now on, and forgets those so far.
#[inline]
pub(crate) fn restart(is_timing: bool) {
    with_tally(|tally| (tally.began_ns, tally.pass) = (0, None));
    THREAD.with(|thread| thread.is_timing.set(is_timing));
}

#[inline]
pub(crate) fn is_timing() -> bool {
    THREAD.with(|thread| thread.is_timing.get())
}

/// Begins to time a call, unless this thread serves no request or is inside another such call.
#[inline]
pub(crate) fn begin() -> Option<u64> {
    THREAD.with(|thread| thread.is_timing.replace(false)).then(raw::monotonic_ns)
}

/// Ends what [`begin`] began. Gives whether the call was part of a pass.
#[inline]
pub(crate) fn end(kind: Kind, began_ns: u64) -> bool {
    let ended_ns = raw::monotonic_ns();
    THREAD.with(|thread| {
        let tally = &mut *thread.tally.borrow_mut();
        if let Some(pass) = &mut tally.pass {
            pass.called_ns = Some(ended_ns);
            tally.within.add(kind, began_ns, ended_ns);
        } else {
            tally.begin(began_ns);
            tally.sums.add(kind, began_ns, ended_ns);
            tally.total_ns += ended_ns.saturating_sub(began_ns);
        }
        thread.is_timing.set(true);
        tally.pass.is_some()
    })
}

/// The server is about to read from `folder`. Gives whether that begins a pass.
#[inline]
pub(crate) fn listing(folder: RawFd) -> bool {
    let is_new = |tally: &Tally| tally.pass.is_none_or(|pass| pass.folder != folder);
    with_tally(|tally| is_new(tally).then(|| tally.begin_pass(folder))).flatten().is_some()
}

/// It has read this many entries, `.` and `..` apart.
#[inline]
pub(crate) fn listed(entries: u64) {
    with_tally(|tally| tally.pass.iter_mut().for_each(|pass| pass.entries += entries));
}

/// It has reached the end of `folder`, or is about to close it.
#[inline]
pub(crate) fn leaving(folder: RawFd) {
    with_tally(|tally| {
        if tally.pass.is_some_and(|pass| pass.folder == folder) {
            tally.end_pass(raw::monotonic_ns());
        }
    });
}

/// When the first of this thread's calls so far began.
pub(crate) fn first_call_ns() -> Option<u64> {
    with_tally(|tally| tally.began_ns).filter(|&ns| ns != 0)
}

/// Writes this thread's calls so far into their requests, and forgets them.
#[inline]
pub(crate) fn write(request_for: impl Fn(Kind) -> Option<Handle>) {
    with_tally(|tally| {
        if tally.began_ns != 0 && (tally.total_ns >= WORTH_A_LINE_NS || tally.pass.is_some()) {
            tally.write(&request_for);
        }
        tally.began_ns = 0;
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_that_interleave_are_laid_end_to_end_and_small_ones_left_out() {
        const MS: u64 = 1_000_000;
        let mut sums = Sums::EMPTY;
        let calls =
            [(Kind::Stat, 1, 3), (Kind::Open, 3, 4), (Kind::Stat, 4, 8), (Kind::Unlink, 20, 21)];
        calls.iter().for_each(|&(kind, from, to)| sums.add(kind, from * MS, to * MS));
        sums.add(Kind::Xattr, 9 * MS, 9 * MS + 1000);
        let lines = sums.lines().map(|(kind, at, sum)| (kind, at / MS, sum.ns / MS, sum.calls));
        let expected = [(Kind::Stat, 1, 6, 2), (Kind::Open, 7, 1, 1), (Kind::Unlink, 20, 1, 1)];
        assert_eq!(Vec::from_iter(lines), expected);
    }
}
