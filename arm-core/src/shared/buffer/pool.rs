//! Which pages of the buffer are in use. The lowest free pages go first, so the memory that is
//! touched follows the backlog and not the time that the program has run.

use std::collections::TryReserveError;
use std::ops::Range;

use arm_log::room::try_table;

use crate::os::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::os::atomic::{AtomicU32, AtomicU64};

/// The unit in which rings grow.
pub(crate) const PAGE_WORDS: usize = 512;

/// The pages that one word of the bitmap covers. A segment lies within one group.
pub(crate) const GROUP_PAGES: usize = 64;

/// Neighbouring pages that belong to one ring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Segment {
    pub(crate) page: usize,
    pub(crate) pages: usize,
}

impl Segment {
    pub(crate) fn words(self) -> Range<usize> {
        self.page * PAGE_WORDS..(self.page + self.pages) * PAGE_WORDS
    }

    pub(crate) fn group(self) -> usize {
        self.page / GROUP_PAGES
    }

    fn bits(self) -> u64 {
        low_bits(self.pages) << (self.page % GROUP_PAGES)
    }
}

fn low_bits(count: usize) -> u64 {
    if count >= GROUP_PAGES { u64::MAX } else { (1 << count) - 1 }
}

pub(crate) struct Pool {
    /// A bit for each page.
    bitmaps: Box<[AtomicU64]>,
    /// Moves whenever pages become free.
    returns: AtomicU32,
    /// What `returns` was when a search last found no page at all and, in the lower half, how far
    /// that search went. Without it, every start that is lost would search the whole buffer.
    full: AtomicU64,
}

impl Pool {
    pub(crate) fn new(groups: usize) -> Result<Self, TryReserveError> {
        // Page 0 is never given out, so that position 0 can mean an unused ring.
        let bitmaps = try_table(groups, |group| AtomicU64::new(u64::from(group == 0)))?;
        Ok(Self { bitmaps, returns: AtomicU32::new(0), full: AtomicU64::new(0) })
    }

    /// Takes `pages` neighbouring pages from among the first `below`.
    pub(crate) fn take(&self, pages: usize, below: usize) -> Option<Segment> {
        // Acquire pairs with `free`: the search sees the pages of every return that is counted.
        let (returns, full) = (u64::from(self.returns.load(Acquire)), self.full.load(Relaxed));
        if full >> 32 == returns && below <= full as u32 as usize {
            return None;
        }
        let found = self.search(pages, below);
        if found.is_none() && pages == 1 {
            self.full.store(returns << 32 | u64::from(below as u32), Relaxed);
        }
        found
    }

    fn search(&self, pages: usize, below: usize) -> Option<Segment> {
        for (group, bitmap) in self.bitmaps.iter().enumerate().take(below.div_ceil(GROUP_PAGES)) {
            let first = group * GROUP_PAGES;
            let mut used = bitmap.load(Relaxed);
            while used != u64::MAX {
                let free = !used & low_bits(below - first);
                let fits = (1..pages).fold(free, |fits, _| fits & fits >> 1);
                if fits == 0 {
                    break;
                }
                let segment = Segment { page: first + fits.trailing_zeros() as usize, pages };
                // Acquire pairs with `free`: the last reader has finished with the pages.
                match bitmap.compare_exchange(used, used | segment.bits(), Acquire, Relaxed) {
                    Ok(_) => return Some(segment),
                    Err(now) => used = now,
                }
            }
        }
        None
    }

    pub(crate) fn give_back(&self, segment: Segment) {
        self.free(segment.group(), segment.bits());
    }

    fn free(&self, group: usize, bits: u64) {
        self.bitmaps[group].fetch_and(!bits, Release);
        self.returns.fetch_add(1, Release);
    }

    /// Shows `visit` each stretch of free pages in `group`, while nobody can take them.
    pub(crate) fn with_free(&self, group: usize, mut visit: impl FnMut(Segment)) {
        let held = !self.bitmaps[group].swap(u64::MAX, Acquire);
        let mut rest = held;
        while rest != 0 {
            let offset = rest.trailing_zeros() as usize;
            let pages = (rest >> offset).trailing_ones() as usize;
            let segment = Segment { page: group * GROUP_PAGES + offset, pages };
            visit(segment);
            rest &= !segment.bits();
        }
        self.free(group, held);
    }
}
