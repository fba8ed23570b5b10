//! Whether a library that finds the names of files by itself should do so now.
//!
//! A sleeping writer does not see `arm-report set`. So names are asked for while it sleeps, which
//! concerns only the requests that wake it, and it takes them off again if nobody wants them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static ARE_SUPPLIED: AtomicBool = AtomicBool::new(false);
static ARE_WANTED: AtomicBool = AtomicBool::new(false);

/// Says, before recording begins, that every label `file` comes from asking [`wants_file_names`].
pub fn supply_file_names() {
    ARE_SUPPLIED.store(true, Relaxed);
    want(true);
}

/// Whether transactions that start now should have the label `file`.
#[inline]
pub fn wants_file_names() -> bool {
    ARE_WANTED.load(Relaxed)
}

pub(crate) fn are_supplied() -> bool {
    ARE_SUPPLIED.load(Relaxed)
}

pub(crate) fn want(are_wanted: bool) {
    // A needless store would take the cache line from the threads that read it.
    if wants_file_names() != are_wanted {
        ARE_WANTED.store(are_wanted, Relaxed);
    }
}
