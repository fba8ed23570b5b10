//! A thread's ring and lease, and how a call gets hold of them.
//!
//! A thread takes a lane at its first call and leaves it at its end, to be taken by the next new
//! thread. So memory follows the threads alive at once, and the writer never retires anything.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32, compiler_fence};

use super::buffer::event::{Header, Kind};
use super::buffer::handles::Lease;
use super::buffer::pool::PAGE_WORDS;
use super::buffer::ring::Ring;
use super::clock::Counter;
use super::run::Run;
use super::settings::Overflow;
use super::store::Claim;
use crate::life::begin;
use crate::os::memory::Atomics;
use crate::os::thread::{self, KeepErrno, Undisturbed};
use crate::os::tls;

/// The most threads that can record at once.
pub(crate) const LANES: usize = 16_000;

/// A thread wakes the writer early each time it has filled this many segments.
const SEGMENTS_FOR_HURRY: u32 = 32;

/// A thread that has filled this many pages since the last write takes as many at a time.
const BUSY_PAGES: usize = 8;

// A lane's states.
const VACANT: u8 = 0;
/// Its thread is inside a call.
const BUSY: u8 = 1;
const READY: u8 = 2;
/// Ready, and the clock is the TSC, which the fastest path takes for granted.
const READY_WITH_TSC: u8 = 3;

// The thread-local word is the address of the thread's lane, or one of these.
const NO_LANE_YET: usize = 0;
/// The thread is ending or forking, and borrows a lane for each call.
const BORROWS: usize = 1;

#[repr(C, align(128))]
pub(crate) struct Lane {
    pub(crate) ring: Ring,
    pub(crate) lease: Lease,
    /// The thread that holds the lane, and the last one that the ring names.
    thread: AtomicU32,
    announced: AtomicU32,
    state: AtomicU8,
}

// SAFETY: its fields, and theirs, are atomics.
unsafe impl Atomics for Lane {}

/// What to do about a call made inside another, as from a signal handler.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nested {
    Refuse,
    Borrow,
}

/// A lane held for the length of one call.
pub(crate) struct Entered {
    pub(crate) lane: &'static Lane,
    state_after: u8,
}

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        // Release pairs with `Lane::is_busy` and, for a borrowed lane, with `Lane::claim`.
        self.lane.state.store(self.state_after, Release);
    }
}

impl Lane {
    /// This thread's lane, if it has one.
    #[inline(always)]
    pub(crate) fn own() -> Option<&'static Self> {
        let word = tls::get();
        // SAFETY: any other value is the address of a lane, and lanes are never unmapped.
        (word > BORROWS).then(|| unsafe { &*ptr::with_exposed_provenance(word) })
    }

    /// Holds this thread's lane, if it has one that is not in use and the clock is the TSC.
    #[inline(always)]
    pub(crate) fn enter_quickly() -> Option<Entered> {
        let lane = Self::own()?;
        (lane.state.load(Relaxed) == READY_WITH_TSC).then(|| lane.hold(READY_WITH_TSC))
    }

    #[inline(always)]
    fn hold(&'static self, state_after: u8) -> Entered {
        self.state.store(BUSY, Relaxed);
        // A signal handler on this thread must see the lane busy before anything in it is read.
        compiler_fence(SeqCst);
        Entered { lane: self, state_after }
    }

    /// Runs `call` with a lane to itself, if one can be had.
    #[inline]
    pub(crate) fn with<T>(
        run: &'static Run,
        nested: Nested,
        call: impl FnOnce(&'static Self) -> Option<T>,
    ) -> Option<T> {
        let (_undisturbed, entered);
        match Self::own().map(|lane| (lane, lane.state.load(Relaxed))) {
            Some((lane, ready @ (READY | READY_WITH_TSC))) => entered = lane.hold(ready),
            Some(_) if nested == Nested::Refuse => return None,
            _ => {
                _undisturbed = Undisturbed::new();
                entered = Self::attach_or_borrow(run, nested)?;
            }
        }
        // A signal handler may have forked before the lane showed as busy, which unmaps the buffer.
        if !run.is_current() {
            return None;
        }
        call(entered.lane)
    }

    #[cold]
    fn attach_or_borrow(run: &'static Run, nested: Nested) -> Option<Entered> {
        if !run.is_this_process() {
            // Only starts are refused.
            run.lost_in_child.fetch_add(u64::from(nested == Nested::Refuse), Relaxed);
            return None;
        }
        let lane = Self::claim(run)?;
        if tls::get() != NO_LANE_YET {
            return Some(lane.hold(VACANT));
        }
        tls::set(ptr::from_ref(lane).expose_provenance());
        run.setup.thread_exit.arm();
        Some(lane.hold(if run.setup.counter == Counter::Tsc { READY_WITH_TSC } else { READY }))
    }

    fn claim(run: &'static Run) -> Option<&'static Self> {
        begin::ensure_writer(run);
        if run.spool.get().is_none()
            && (run.doorbell.is_stalled()
                || !run.doorbell.wait_until(None, || run.spool.get().is_some()))
        {
            return None;
        }
        for (index, lane) in run.lanes.iter().enumerate() {
            if index >= run.lanes_used.load(Acquire) && !run.lanes.commit(index..index + 1) {
                break;
            }
            if lane.state.load(Relaxed) == VACANT
                && lane.state.compare_exchange(VACANT, BUSY, Acquire, Relaxed).is_ok()
            {
                run.lanes_used.fetch_max(index + 1, SeqCst);
                lane.lease.set_owner(index);
                lane.thread.store(thread::id(), Relaxed);
                // The slow path names the new thread in the ring.
                lane.ring.lower_limit();
                return Some(lane);
            }
        }
        None
    }

    /// Gives up this thread's lane at its end. Destructors that run later borrow one.
    pub(crate) fn leave() {
        if let Some(lane) = Self::set_aside() {
            lane.state.store(VACANT, Release);
        }
    }

    /// Makes this thread borrow lanes until it calls [`take_back`](Self::take_back).
    pub(crate) fn set_aside() -> Option<&'static Self> {
        let own = Self::own();
        tls::set(BORROWS);
        own
    }

    pub(crate) fn take_back(own: Option<&'static Self>) {
        tls::set(own.map_or(NO_LANE_YET, |lane| ptr::from_ref(lane).expose_provenance()));
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.state.load(Acquire) == BUSY
    }

    /// Where a record of `length` words can go.
    #[inline]
    pub(crate) fn reserve(&self, run: &Run, length: usize, claim: Claim) -> Option<usize> {
        self.ring.room(length).or_else(|| self.reserve_slowly(run, length, claim))
    }

    #[cold]
    fn reserve_slowly(&self, run: &Run, length: usize, claim: Claim) -> Option<usize> {
        let _errno = KeepErrno::new();
        let thread = self.thread.load(Relaxed);
        let announce = self.announced.load(Relaxed) != thread;
        let mut room = self.make_room(run, length + usize::from(announce), claim);
        if room.is_none() {
            run.doorbell.hurry();
            if run.setup.settings.overflow == Overflow::Wait && !run.doorbell.is_stalled() {
                run.doorbell.wait_until(None, || {
                    room = self.make_room(run, length + usize::from(announce), claim);
                    room.is_some() || run.store.is_failing()
                });
            }
        }
        let mut at = room?;
        if announce {
            run.store.words[at].store(Header::new(Kind::Thread, 1, thread).0, Relaxed);
            self.announced.store(thread, Relaxed);
            at += 1;
            self.ring.publish(at);
        }
        if self.may_stay(run, Claim::Start) {
            self.ring.raise_limit();
        }
        // A writer that is going to sleep listens first, and then lowers the limits. So it either
        // hears this or brings the next record here.
        run.doorbell.notify();
        Some(at)
    }

    /// Whether `claim` may use the segment that the ring is in.
    fn may_stay(&self, run: &Run, claim: Claim) -> bool {
        let page = self.ring.last_page();
        page < run.store.ceiling(claim) || self.ring.segments_held() <= 2
    }

    fn make_room(&self, run: &Run, length: usize, claim: Claim) -> Option<usize> {
        let room = self.ring.room_in_segment(length);
        if room.is_some() && self.may_stay(run, claim) {
            return room;
        }
        // One word more, for the jump at the segment's end.
        let pages = (length + 1).div_ceil(PAGE_WORDS);
        let no_backlog = self.ring.segments_held() <= 1 && claim != Claim::Essential;
        let is_busy = self.ring.segments_held() as usize >= BUSY_PAGES && pages < BUSY_PAGES;
        let larger = is_busy.then(|| run.store.take(BUSY_PAGES, Claim::Ahead)).flatten();
        let claim = if no_backlog { Claim::NoBacklog } else { claim };
        let segment = larger.or_else(|| run.store.take(pages, claim))?;
        self.ring.extend(&run.store.words, segment);
        if self.ring.taken().is_multiple_of(SEGMENTS_FOR_HURRY)
            || segment.page >= run.store.ceiling(Claim::Ahead)
        {
            run.doorbell.hurry();
        }
        self.ring.room_in_segment(length)
    }
}
