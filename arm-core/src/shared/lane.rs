//! A thread's ring and lease.
//!
//! A thread takes a lane at its first call and leaves it at its end, to be taken by the next new
//! thread. So memory follows the threads alive at once, and the writer never retires anything.

use std::sync::atomic::Ordering::Acquire;
use std::sync::atomic::{AtomicU8, AtomicU32};

use super::buffer::handles::Lease;
use super::buffer::ring::Ring;
use crate::os::memory::Atomics;

/// The most threads that can record at once.
pub(crate) const LANES: usize = 16_000;

// A lane's states.
pub(crate) const VACANT: u8 = 0;
/// Its thread is inside a call.
pub(crate) const BUSY: u8 = 1;
pub(crate) const READY: u8 = 2;
/// Ready, and the clock is the TSC, which the fastest path takes for granted.
pub(crate) const READY_WITH_TSC: u8 = 3;

#[repr(C, align(128))]
pub(crate) struct Lane {
    pub(crate) ring: Ring,
    pub(crate) lease: Lease,
    /// The thread that holds the lane, and the last one that the ring names.
    pub(crate) thread: AtomicU32,
    pub(crate) announced: AtomicU32,
    pub(crate) state: AtomicU8,
}

// SAFETY: its fields, and theirs, are atomics.
unsafe impl Atomics for Lane {}

impl Lane {
    pub(crate) fn is_busy(&self) -> bool {
        self.state.load(Acquire) == BUSY
    }
}
