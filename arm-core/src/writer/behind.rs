//! Keeps a flood of records out of the page cache.
//!
//! Left alone, gigabytes of log would wait there unwritten, push out the host's own files, and
//! bring its writes to the kernel's limit on dirty pages. Reusing a few pages is quicker too.
//!
//! The calls for that can wait for the disk, which the writer must not. So they have a thread of
//! their own while a flood lasts. Behind a slow disk it lags, and the cache fills as it would have.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use libc::c_void;

use crate::os::{descriptor, thread};
use crate::shared::run::Run;

/// The disk is given this much at a time. A flood writes it within `FLOOD_STEP`.
const STEP_BYTES: u64 = 4 << 20;
const FLOOD_STEP: Duration = Duration::from_millis(40);

/// A shorter flood is left alone, and this much stays cached for readers that follow the log.
const KEPT_BYTES: u64 = 32 << 20;

/// The thread ends when it has had nothing to do for this long.
const LINGER: Duration = Duration::from_millis(500);

/// Tells a flood from the growth of the log.
pub(super) struct Gauge {
    /// The file's length when the flood, and its latest step, began.
    flood_offset: u64,
    step_offset: u64,
    step_began: Instant,
}

impl Gauge {
    pub(super) fn new(length: u64, now: Instant) -> Self {
        Self { flood_offset: length, step_offset: length, step_began: now }
    }

    /// After each step of a flood, its part of the file. That ends a step short of `length`, since
    /// some disks make a write wait for a page that is being stored.
    pub(super) fn flood(&mut self, length: u64, now: Instant) -> Option<Range<u64>> {
        let settled = self.step_offset;
        if length.saturating_sub(settled) < STEP_BYTES {
            return None;
        }
        if now - self.step_began > FLOOD_STEP {
            self.flood_offset = length;
        }
        (self.step_offset, self.step_began) = (length, now);
        // The file's beginning stays, because it is read before each write.
        let begin = self.flood_offset.max(STEP_BYTES);
        (begin + KEPT_BYTES < settled).then_some(begin..settled)
    }
}

// What the writer tells the thread. It is only advice, so a mix of two ranges does no harm.
static BEGIN: AtomicU64 = AtomicU64::new(0);
static END: AtomicU64 = AtomicU64::new(0);
static STEPS: AtomicU32 = AtomicU32::new(0);

/// The run that has the thread, or 0. A forked child inherits the value, but not the thread.
static SERVED_RUN: AtomicU64 = AtomicU64::new(0);

pub(super) fn ask(run: &Run, flood: Range<u64>) {
    BEGIN.store(flood.start, Relaxed);
    END.store(flood.end, Relaxed);
    STEPS.fetch_add(1, SeqCst);
    if SERVED_RUN.swap(run.id.0, SeqCst) == run.id.0 {
        thread::wake(&STEPS);
    } else if thread::spawn(main).is_err() {
        SERVED_RUN.store(0, SeqCst);
    }
}

extern "C" fn main(_: *mut c_void) -> *mut c_void {
    thread::set_name(c"arm-writeback");
    while let Some(run) = Run::current() {
        let steps = STEPS.load(SeqCst);
        let (begin, end) = (BEGIN.load(Relaxed), END.load(Relaxed));
        if let Some(file) = run.setup.log.get().filter(|_| begin + KEPT_BYTES < end) {
            descriptor::begin_writeback(&file, begin..end);
            descriptor::forget_cached(&file, begin..end - KEPT_BYTES);
        }
        thread::wait(&STEPS, steps, Some(LINGER));
        if STEPS.load(SeqCst) == steps {
            break;
        }
    }
    SERVED_RUN.store(0, SeqCst);
    std::ptr::null_mut()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The floods that are seen in a log whose steps take these times.
    fn floods(steps_ms: &[&[u64]]) -> Vec<Range<u64>> {
        let (mut length, mut now) = (0, Instant::now());
        let mut gauge = Gauge::new(length, now);
        let step = |ms| {
            assert_eq!(gauge.flood(length + STEP_BYTES - 1, now), None);
            (length, now) = (length + STEP_BYTES, now + Duration::from_millis(ms));
            gauge.flood(length, now)
        };
        steps_ms.concat().into_iter().filter_map(step).collect()
    }

    #[test]
    fn a_slow_log_and_a_short_flood_are_left_alone() {
        assert_eq!(floods(&[&[41; 1000], &[5; 9], &[41; 10]]), []);
    }

    #[test]
    fn a_flood_leaves_out_the_files_beginning_and_its_last_step() {
        assert_eq!(floods(&[&[5; 12]]), [4 << 20..40 << 20, 4 << 20..44 << 20]);
    }

    #[test]
    fn a_flood_leaves_out_what_was_written_slowly() {
        assert_eq!(floods(&[&[41; 100], &[5; 11]]), [400 << 20..436 << 20, 400 << 20..440 << 20]);
    }
}
