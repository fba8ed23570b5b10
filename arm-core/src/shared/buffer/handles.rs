//! The table of open transactions.
//!
//! A handle is a slot's index and generation. A thread leases a block of slots and goes round it,
//! so opening and closing need no atomic read-modify-write. Any thread may close any slot.
//!
//! A stopped handle is refused until its slot has been used 2,048 more times.

use crate::os::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::os::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

/// The slots that a handle can name.
pub(crate) const SLOTS: usize = 1 << 20;
pub(crate) const BLOCK_SLOTS: usize = if cfg!(loom) { 2 } else { 64 };
const GENERATION_MASK: u32 = i32::MAX as u32 & !(SLOTS as u32 - 1);

/// Transaction numbers that a thread leases at a time.
const NUMBERS: u64 = 1024;

// A slot's key is its latest handle, these flags, and its owner.
const OPEN: u64 = 1 << 32;
/// Its class is open by design.
pub(crate) const LASTING: u64 = 1 << 33;
/// An update was left out.
pub(crate) const CUT: u64 = 1 << 34;
/// A second thread has recorded something that must precede the stop.
pub(crate) const SHARED: u64 = 1 << 35;
const OWNER_SHIFT: u32 = 40;
/// These two are the top bits, so that a shift leaves them out. The log says `link=1`.
pub(crate) const LINKED: u64 = 1 << 63;
/// It belongs to async code, so its thread may be running something else.
pub(crate) const TASK: u64 = 1 << 62;

/// Names an open transaction in this process. Valid ones are above 0 as an `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle(pub u32);

impl Handle {
    /// Stands for every transaction that is not recorded. It lies in block 0, which is never
    /// leased, and is unlike a number that a program would pass by mistake.
    ///
    /// `arm.h` compiles it into programs, so it must never name a transaction that is recorded.
    pub const UNRECORDED: Self = Self(0x5a50_0001);

    /// Its slot, which no other open transaction has. Below 2^20.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize % SLOTS
    }
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct Slot {
    key: AtomicU64,
    number: AtomicU64,
    /// The timestamp that the transaction's next record must be above.
    ticks: AtomicU64,
}

/// What a slot held while its handle was open.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Open {
    key: u64,
    pub(crate) number: u64,
    pub(crate) ticks: u64,
}

impl Open {
    /// From a copy of a slot's words, if it is open.
    pub(crate) fn of([key, number, ticks]: [u64; 3]) -> Option<Self> {
        (key & OPEN != 0).then_some(Self { key, number, ticks })
    }

    /// The lane that opened it.
    pub(crate) fn owner(&self) -> u64 {
        self.key << 2 >> (OWNER_SHIFT + 2)
    }

    pub(crate) fn has(&self, flag: u64) -> bool {
        self.key & flag != 0
    }

    /// Whether all its records so far are in the ring of the thread with `lease`.
    pub(crate) fn is_private_to(&self, lease: &Lease) -> bool {
        !self.has(SHARED) && (self.key ^ lease.stamp.load(Relaxed)) << 2 >> (OWNER_SHIFT + 2) == 0
    }
}

impl Slot {
    /// The number, if `lease` opened `handle` and nothing unusual has happened to it since.
    #[inline]
    pub(crate) fn plain_number(&self, handle: Handle, lease: &Lease) -> Option<u64> {
        let expected = lease.stamp.load(Relaxed) | u64::from(handle.0);
        ((self.key.load(Relaxed) ^ expected) << 2 == 0).then(|| self.number.load(Relaxed))
    }

    /// For the thread that [`plain_number`](Self::plain_number) has answered.
    #[inline]
    pub(crate) fn ticks(&self) -> u64 {
        self.ticks.load(Relaxed)
    }

    /// What the slot holds, if `handle` is open.
    #[inline]
    pub(crate) fn get(&self, handle: Handle) -> Option<Open> {
        // Acquire pairs with `Lease::open`. The second look shows that the slot was not reused.
        let key = self.key.load(Acquire);
        let open = Open { key, number: self.number.load(Acquire), ticks: self.ticks.load(Acquire) };
        (holds(key, handle) && holds(self.key.load(Relaxed), handle)).then_some(open)
    }

    /// Sets `flags`, and makes the next record follow `ticks`, if `handle` is still open.
    pub(crate) fn mark(&self, handle: Handle, flags: u64, ticks: u64) {
        self.ticks.fetch_max(ticks, Release);
        self.flag(handle, flags);
    }

    /// Sets `flags`, if `handle` is still open.
    pub(crate) fn flag(&self, handle: Handle, flags: u64) {
        let marked = |key| holds(key, handle).then_some(key | flags);
        let _ = self.key.fetch_update(Release, Relaxed, marked);
    }

    #[inline]
    pub(crate) fn close(&self, handle: Handle) {
        // Release pairs with `Lease::vacancy`: the number has been read before it is replaced.
        self.key.store(u64::from(handle.0), Release);
    }

    /// Closes `handle` if it is still open. Of threads that try this at once, one succeeds.
    pub(crate) fn try_close(&self, handle: Handle) -> bool {
        let closed = |key| holds(key, handle).then_some(u64::from(handle.0));
        // Release as in `close`.
        self.key.fetch_update(Release, Relaxed, closed).is_ok()
    }

    fn is_free(&self) -> bool {
        self.key.load(Relaxed) & OPEN == 0
    }
}

fn holds(key: u64, handle: Handle) -> bool {
    key & (OPEN | u64::from(u32::MAX)) == OPEN | u64::from(handle.0)
}

/// One thread's share of the slots and the transaction numbers.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Lease {
    /// The next slot to try, and the end of its block; 0 with no block.
    next: AtomicU32,
    end: AtomicU32,
    /// The upper half of the keys of the slots that it opens.
    stamp: AtomicU64,
    /// The last number used, and the last one leased.
    number: AtomicU64,
    last_number: AtomicU64,
    /// Open slots met on this round of the block.
    skipped: AtomicU32,
}

impl Lease {
    pub(crate) fn set_owner(&self, owner: usize) {
        self.stamp.store((owner as u64) << OWNER_SHIFT | OPEN, Relaxed);
    }

    pub(crate) fn owner(&self) -> u64 {
        self.stamp.load(Relaxed) >> OWNER_SHIFT
    }

    /// The last slot of its block, if it has one.
    pub(crate) fn last_slot(&self) -> Option<Handle> {
        self.end.load(Relaxed).checked_sub(1).map(Handle)
    }

    /// The next slot and the handle that it would get, if it is free.
    #[inline]
    pub(crate) fn vacancy<'a>(&self, slots: &'a [Slot]) -> Option<(&'a Slot, Handle)> {
        let index = self.next.load(Relaxed);
        if index == self.end.load(Relaxed) {
            return None;
        }
        let slot = slots.get(index as usize)?;
        let key = slot.key.load(Acquire);
        let generation = (key as u32).wrapping_add(SLOTS as u32) & GENERATION_MASK;
        (key & OPEN == 0).then_some((slot, Handle(generation | index)))
    }

    /// The number that the next transaction gets.
    #[inline]
    pub(crate) fn next_number(&self) -> u64 {
        self.number.load(Relaxed) + 1
    }

    /// Fills the slot that [`vacancy`](Self::vacancy) gave.
    #[inline]
    pub(crate) fn open(&self, slot: &Slot, handle: Handle, number: u64, ticks: u64, flags: u64) {
        self.next.store(handle.index() as u32 + 1, Relaxed);
        self.number.store(number, Relaxed);
        slot.number.store(number, Release);
        slot.ticks.store(ticks, Release);
        slot.key.store(self.stamp.load(Relaxed) | flags | u64::from(handle.0), Release);
    }
}

/// Gives out blocks of slots and of numbers.
pub(crate) struct Lessor {
    /// By order of first use.
    leased: Box<[AtomicBool]>,
    /// Where in the table the first block lies. A child begins after its parent's blocks, so that
    /// an inherited handle names nothing.
    origin: usize,
    used: AtomicUsize,
    /// Where the search for a block with free slots goes on.
    cursor: AtomicUsize,
    /// The last search of the whole table failed.
    exhausted: AtomicBool,
    numbers: AtomicU64,
}

impl Lessor {
    pub(crate) fn new(slots: usize, origin: usize) -> Self {
        Self {
            leased: (1..slots / BLOCK_SLOTS).map(|_| AtomicBool::new(false)).collect(),
            origin,
            used: AtomicUsize::new(0),
            cursor: AtomicUsize::new(0),
            exhausted: AtomicBool::new(false),
            numbers: AtomicU64::new(0),
        }
    }

    /// The origin for a forked child.
    pub(crate) fn next_origin(&self) -> usize {
        (self.origin + self.used.load(Relaxed)) % self.leased.len()
    }

    /// Moves `lease` on to a free slot. `prepare` makes a range of slots writable.
    pub(crate) fn find<'a>(
        &self,
        lease: &Lease,
        slots: &'a [Slot],
        prepare: impl Fn(std::ops::Range<usize>) -> bool,
    ) -> Option<(&'a Slot, Handle)> {
        loop {
            if let Some(vacancy) = lease.vacancy(slots) {
                return Some(vacancy);
            }
            let (next, mut end) = (lease.next.load(Relaxed), lease.end.load(Relaxed) as usize);
            let skipped = lease.skipped.load(Relaxed);
            if next as usize != end {
                lease.next.store(next + 1, Relaxed);
                lease.skipped.store(skipped + 1, Relaxed);
                continue;
            }
            // Going round a crowded block would be slow.
            if end == 0 || skipped as usize > BLOCK_SLOTS / 2 {
                self.give_back(lease);
                end = self.lease_block(slots, &prepare)? + BLOCK_SLOTS;
                lease.end.store(end as u32, Relaxed);
            }
            lease.next.store((end - BLOCK_SLOTS) as u32, Relaxed);
            lease.skipped.store(0, Relaxed);
            self.top_up_numbers(lease);
        }
    }

    /// A number for a transaction that needs no slot.
    pub(crate) fn spare_number(&self) -> u64 {
        self.numbers.fetch_add(1, Relaxed) + 1
    }

    /// Makes sure of a number for each slot of a block.
    fn top_up_numbers(&self, lease: &Lease) {
        let last = lease.last_number.load(Relaxed);
        if last - lease.number.load(Relaxed) < BLOCK_SLOTS as u64 {
            let before = self.numbers.fetch_add(NUMBERS, Relaxed);
            if before != last {
                lease.number.store(before, Relaxed);
            }
            lease.last_number.store(before + NUMBERS, Relaxed);
        }
    }

    pub(crate) fn first_slot(&self, block: usize) -> usize {
        (1 + (self.origin + block) % self.leased.len()) * BLOCK_SLOTS
    }

    fn give_back(&self, lease: &Lease) {
        let (end, blocks) = (lease.end.load(Relaxed) as usize, self.leased.len());
        if end != 0 {
            let block = (end / BLOCK_SLOTS - 2 + blocks - self.origin) % blocks;
            // Release pairs with `claim`: the next holder sees which slots are open.
            self.leased[block].store(false, Release);
            lease.next.store(0, Relaxed);
            lease.end.store(0, Relaxed);
        }
    }

    /// The first slot of a newly leased block: a used one if one is soon found, else a new one.
    fn lease_block(
        &self,
        slots: &[Slot],
        prepare: &impl Fn(std::ops::Range<usize>) -> bool,
    ) -> Option<usize> {
        let claim = |block: usize| {
            let first = self.first_slot(block);
            let range = first..first + BLOCK_SLOTS;
            let free = || slots[range.clone()].iter().filter(|slot| slot.is_free()).count();
            (free() >= BLOCK_SLOTS / 2
                && !self.leased[block].load(Relaxed)
                && prepare(range.clone())
                && !self.leased[block].swap(true, Acquire))
            .then_some(first)
        };
        let search = |tries: usize| {
            let used = self.used.load(Relaxed);
            (0..tries.min(used)).find_map(|_| claim(self.cursor.fetch_add(1, Relaxed) % used))
        };
        let unused = || loop {
            let block = Some(self.used.load(Relaxed)).filter(|&used| used < self.leased.len())?;
            let first = self.first_slot(block);
            if !prepare(first..first + BLOCK_SLOTS) {
                break None;
            }
            self.used.fetch_max(block + 1, Relaxed);
            // Another thread may find the block first.
            if claim(block).is_some() {
                break Some(first);
            }
        };
        let found = search(4)
            .or_else(unused)
            .or_else(|| search(if self.exhausted.load(Relaxed) { 16 } else { usize::MAX }));
        self.exhausted.store(found.is_none(), Relaxed);
        found
    }
}
