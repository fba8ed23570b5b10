//! How a call gets hold of a lane.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::compiler_fence;

use crate::os::thread::{self, Undisturbed};
use crate::os::tls;
use crate::shared::buffer::handles::Handle;
use crate::shared::clock::Counter;
use crate::shared::lane::{BUSY, Lane, READY, READY_WITH_TSC, VACANT};
use crate::shared::run::Run;

// The thread-local word is the address of the thread's lane, or one of these.
const NO_LANE_YET: usize = 0;
/// The thread is ending or forking, and borrows a lane for each call.
const BORROWS: usize = 1;

/// What to do about a call made inside another, as from a signal handler.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nested {
    Refuse,
    Borrow,
}

/// A lane held for the length of one call.
pub(super) struct Entered {
    pub(super) lane: &'static Lane,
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
    pub(super) fn enter_quickly() -> Option<Entered> {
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
        if run.spool.get().is_none()
            && (run.doorbell.is_stalled()
                || !run.has_writer.load(Relaxed)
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
                lane.lease
                    .last_slot()
                    .inspect(|&slot| lane.show_owner(run, slot, run.setup.counter.read()));
                // The slow path names the new thread in the ring.
                lane.ring.lower_limit();
                return Some(lane);
            }
        }
        None
    }

    /// Tells a watcher that its thread has the block of `slot` from `ticks` on.
    pub(super) fn show_owner(&self, run: &Run, slot: Handle, ticks: u64) {
        if let Some(board) = &run.board {
            board.note_owner(slot, self.lease.owner(), self.thread.load(Relaxed), ticks);
        }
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
}
