//! Carries a request to the pool thread that does its file calls.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use arm_core::raw;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::disk::{self, Owner};
use crate::memory::fits;

/// A cancelled job never starts, so its entry stays until its address is used again.
const JOBS: usize = 65_536;

type Jobs = FxHashMap<usize, Owner>;

/// By the address of the job's data.
#[unsafe(link_section = ".data.hot")]
static QUEUED: Mutex<Jobs> = Mutex::new(Jobs::with_hasher(FxBuildHasher));

/// Writes, by the address of what the main thread waits on.
#[unsafe(link_section = ".data.hot")]
static AWAITED: Mutex<Jobs> = Mutex::new(Jobs::with_hasher(FxBuildHasher));

thread_local! {
    /// The write whose result was collected last. If it is to be synced, that job comes next.
    static JUST_WRITTEN: Cell<Option<Owner>> = const { Cell::new(None) };
}

fn lock(map: &Mutex<Jobs>) -> MutexGuard<'_, Jobs> {
    map.lock().unwrap_or_else(PoisonError::into_inner)
}

#[unsafe(link_section = ".text.hot")]
fn remember(map: &Mutex<Jobs>, address: usize, owner: Owner) {
    let mut map = lock(map);
    if map.len() >= JOBS {
        map.clear();
    }
    if fits(|more| map.try_reserve(more)) {
        map.insert(address, owner);
    }
}

/// The write that the next job may be the sync of.
pub(super) fn just_written() -> Option<Owner> {
    JUST_WRITTEN.take().filter(|owner| raw::is_open(owner.request))
}

/// Notes a job that is about to be queued.
pub(super) fn queued(data: usize, owner: Owner) -> Owner {
    // A pool thread does no housekeeping, and a VFS module may have moved the offset.
    let owner = Owner { end_offset: None, queued_ns: Some(raw::monotonic_ns()), ..owner };
    remember(&QUEUED, data, owner);
    owner
}

/// On the pool thread: whom the job with this `data` serves.
#[unsafe(link_section = ".text.hot")]
pub(crate) fn started(data: usize) -> Option<Owner> {
    lock(&QUEUED).remove(&data)
}

pub(crate) fn awaited(waiter: usize, owner: Owner) {
    if owner.operations[disk::Operation::Write as usize] {
        remember(&AWAITED, waiter, Owner { operations: [false, false, true], ..owner });
    }
}

pub(crate) fn collected(waiter: usize) {
    JUST_WRITTEN.set(lock(&AWAITED).remove(&waiter));
}
