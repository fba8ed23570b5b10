//! The memory behind the rings, and who may have how much of it.
//!
//! ```text
//! | ARM_BUFFER: starts | updates; threads with no backlog | bare stops |
//! ```
//!
//! Starts stay within `ARM_BUFFER`. What an open transaction still has to say may go past it, and
//! the last part holds a stop for every slot. So a recorded start always has room for its stop.
//!
//! The manual's figure for address space includes the writer's stack, at the usual 8 MB, and the
//! arena of 64 MB that glibc gives a thread that allocates. A flood adds another stack. Only the
//! part in use is memory, but `mlockall` and strict overcommit count all that is shared for the
//! watcher.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use arm_log::room::try_table;

use super::buffer::pool::{GROUP_PAGES, PAGE_WORDS, Pool, Segment};
use crate::os::memory::Region;

const PAGE_BYTES: usize = PAGE_WORDS * 8;
const GROUP_WORDS: usize = GROUP_PAGES * PAGE_WORDS;

/// The size of each of the two parts past `ARM_BUFFER`.
const RESERVE_PAGES: usize = (32 << 20) / PAGE_BYTES;

/// How far into the buffer a record may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Claim {
    /// More than is needed yet, which is given only while there is plenty.
    Ahead,
    Start,
    Update,
    /// Any record of a thread whose earlier ones are written, so that many idle threads or one
    /// large record cannot shut it out.
    NoBacklog,
    /// At most a few words for each open transaction.
    Essential,
}

pub(crate) struct Store {
    pub(crate) words: Region<AtomicU64>,
    pub(crate) pool: Pool,
    /// By group: whether its pages can be written, and those of the next.
    prepared: Box<[AtomicBool]>,
    /// One more than the highest group ever committed.
    groups_used: AtomicUsize,
    budget_pages: usize,
    /// The budget, or less while the system gives no more memory.
    usable_pages: AtomicUsize,
    /// The log cannot be written, so a large backlog would only waste the host's memory.
    failing: AtomicBool,
}

impl Store {
    pub(crate) fn new(budget_bytes: u64) -> io::Result<Self> {
        let budget_pages = pages_in(budget_bytes);
        let groups = (budget_pages + 2 * RESERVE_PAGES).div_ceil(GROUP_PAGES);
        Ok(Self {
            words: Region::new(groups * GROUP_WORDS)?,
            pool: Pool::new(groups)?,
            prepared: try_table(groups, |_| AtomicBool::new(false))?,
            groups_used: AtomicUsize::new(0),
            budget_pages,
            usable_pages: AtomicUsize::new(budget_pages),
            failing: AtomicBool::new(false),
        })
    }

    pub(crate) fn set_failing(&self, failing: bool) {
        if self.is_failing() != failing {
            self.failing.store(failing, Relaxed);
        }
    }

    pub(crate) fn is_failing(&self) -> bool {
        self.failing.load(Relaxed)
    }

    /// The pages that `claim` may use are those below this.
    pub(crate) fn ceiling(&self, claim: Claim) -> usize {
        let budget = self.usable_pages.load(Relaxed);
        let budget = if self.is_failing() { budget.min(GROUP_PAGES) } else { budget };
        match claim {
            Claim::Ahead => budget / 4,
            Claim::Start => budget,
            Claim::Update => budget + budget.clamp(GROUP_PAGES, RESERVE_PAGES),
            Claim::NoBacklog => budget + RESERVE_PAGES,
            Claim::Essential => self.prepared.len() * GROUP_PAGES,
        }
    }

    /// A writable segment of `pages` pages.
    pub(crate) fn take(&self, pages: usize, claim: Claim) -> Option<Segment> {
        let segment = self.pool.take(pages, self.ceiling(claim))?;
        // Acquire pairs with the store in `prepare`.
        if self.prepared[segment.group()].load(Acquire) || self.prepare(segment.group()) {
            return Some(segment);
        }
        self.pool.give_back(segment);
        None
    }

    /// Makes `group` writable, and returns whether it is.
    #[cold]
    pub(crate) fn prepare(&self, group: usize) -> bool {
        if !self.commit(group) {
            return false;
        }
        // A quiet process needs only a page or two of the first group.
        if group > 0 && !self.words.is_in_file() {
            self.words.prefault(words_of(group));
        }
        // A group in hand shows a lack of memory, or a full spool, while stops still have room.
        if group + 1 == self.prepared.len() || self.commit(group + 1) {
            self.prepared[group].store(true, Release);
        }
        true
    }

    fn commit(&self, group: usize) -> bool {
        let is_committed = self.words.commit(words_of(group));
        if is_committed {
            self.groups_used.fetch_max(group + 1, Relaxed);
        } else {
            self.usable_pages.fetch_min(group.max(1) * GROUP_PAGES / 2, Relaxed);
        }
        is_committed
    }

    /// Lets a backlog ask for more memory again, after some was refused.
    pub(crate) fn forget_shortage(&self) {
        if self.usable_pages.load(Relaxed) != self.budget_pages {
            self.usable_pages.store(self.budget_pages, Relaxed);
        }
    }

    /// Goes back to private memory after a spool has failed, before any record is made.
    pub(crate) fn forget_file(&self) {
        self.words.detach(false);
        self.prepared[0].store(false, Relaxed);
        self.forget_shortage();
    }

    /// Gives the memory of a past backlog back to the system.
    pub(crate) fn trim(&self) {
        let in_file = self.words.is_in_file();
        for group in 1..self.groups_used.load(Relaxed) {
            self.pool.with_free(group, |free| {
                let is_whole = free.pages == GROUP_PAGES;
                // The first group keeps the second in hand.
                let is_dropped = is_whole && group > 1;
                // In a file, a group that can be written must keep all its space.
                if is_dropped || !in_file {
                    self.words.release(free.words());
                }
                if is_whole {
                    self.prepared[group].store(false, Relaxed);
                }
                if is_dropped {
                    self.prepared[group - 1].store(false, Relaxed);
                    self.words.uncommit(free.words());
                }
            });
        }
    }
}

fn words_of(group: usize) -> std::ops::Range<usize> {
    group * GROUP_WORDS..(group + 1) * GROUP_WORDS
}

fn pages_in(bytes: u64) -> usize {
    bytes.min(usize::MAX as u64 / 8) as usize / PAGE_BYTES
}
