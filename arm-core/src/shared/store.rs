//! The memory behind the rings, and who may have how much of it.
//!
//! ```text
//! | ARM_BUFFER: starts | updates; threads with no backlog | bare stops |
//! ```
//!
//! Starts stay within `ARM_BUFFER`. What an open transaction still has to say may go past it, and
//! the last part holds a stop for every slot. So a recorded start always has room for its stop.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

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
    /// By group: whether its pages can be written.
    committed: Box<[AtomicBool]>,
    /// One more than the highest group ever committed.
    groups_used: AtomicUsize,
    budget_pages: AtomicUsize,
    /// The log cannot be written, so a large backlog would only waste the host's memory.
    failing: AtomicBool,
}

impl Store {
    pub(crate) fn new(budget_bytes: u64) -> io::Result<Self> {
        let budget_pages = pages_in(budget_bytes);
        let groups = (budget_pages + 2 * RESERVE_PAGES).div_ceil(GROUP_PAGES);
        Ok(Self {
            words: Region::new(groups * GROUP_WORDS)?,
            pool: Pool::new(groups),
            committed: (0..groups).map(|_| AtomicBool::new(false)).collect(),
            groups_used: AtomicUsize::new(0),
            budget_pages: AtomicUsize::new(budget_pages),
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
        let budget = self.budget_pages.load(Relaxed);
        let budget = if self.is_failing() { budget.min(GROUP_PAGES) } else { budget };
        match claim {
            Claim::Ahead => budget / 4,
            Claim::Start => budget,
            Claim::Update => budget + budget.clamp(GROUP_PAGES, RESERVE_PAGES),
            Claim::NoBacklog => budget + RESERVE_PAGES,
            Claim::Essential => self.committed.len() * GROUP_PAGES,
        }
    }

    /// A writable segment of `pages` pages.
    pub(crate) fn take(&self, pages: usize, claim: Claim) -> Option<Segment> {
        let segment = self.pool.take(pages, self.ceiling(claim))?;
        let group = segment.group();
        // Acquire pairs with the store in `commit`.
        if self.committed[group].load(Acquire) || self.commit(group) {
            // A group in hand shows a full spool while there is still room for stops.
            if self.words.is_in_file()
                && self.committed.get(group + 1).is_some_and(|next| !next.load(Relaxed))
            {
                self.commit(group + 1);
            }
            return Some(segment);
        }
        self.pool.give_back(segment);
        None
    }

    #[cold]
    pub(crate) fn commit(&self, group: usize) -> bool {
        let words = group * GROUP_WORDS..(group + 1) * GROUP_WORDS;
        if !self.words.commit(words.clone()) {
            self.budget_pages.fetch_min(group.max(1) * GROUP_PAGES / 2, Relaxed);
            return false;
        }
        // A quiet process needs only a page or two of the first group.
        if group > 0 && !self.words.is_in_file() {
            self.words.prefault(words);
        }
        self.groups_used.fetch_max(group + 1, Relaxed);
        self.committed[group].store(true, Release);
        true
    }

    /// Goes back to private memory after a spool has failed, before any record is made.
    pub(crate) fn forget_file(&self, budget_bytes: u64) {
        self.words.detach(false);
        self.committed[0].store(false, Relaxed);
        self.budget_pages.store(pages_in(budget_bytes), Relaxed);
    }

    /// Gives the memory of a past backlog back to the system.
    pub(crate) fn trim(&self) {
        let in_file = self.words.is_in_file();
        for group in 1 + usize::from(in_file)..self.groups_used.load(Relaxed) {
            self.pool.with_free(group, |free| {
                // In a file, a group that is partly in use must keep all its space.
                if free.pages == GROUP_PAGES {
                    self.committed[group].store(false, Relaxed);
                } else if in_file {
                    return;
                }
                self.words.release(free.words());
            });
        }
    }
}

fn pages_in(bytes: u64) -> usize {
    bytes.min(usize::MAX as u64 / 8) as usize / PAGE_BYTES
}
