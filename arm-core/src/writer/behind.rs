//! Keeps a flood of records out of the page cache.
//!
//! Left alone, gigabytes of log would wait there unwritten, push out the host's own files, and
//! bring its writes to the kernel's limit on dirty pages. Reusing a few pages is quicker too.

use std::fs::File;
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::os::descriptor;

/// The disk is given this much at a time. A flood writes it within `FLOOD_STEP`.
const STEP_BYTES: u64 = 4 << 20;
const FLOOD_STEP: Duration = Duration::from_millis(40);

/// A shorter flood is left alone, and this much stays cached for readers that follow the log.
const KEPT_BYTES: u64 = 32 << 20;

/// A disk that keeps up takes a step within `QUICK_STEP`. Once one has delayed the writer by
/// `MOST_DELAY` more than that, the cache is the better place, and is left to fill for `REST`.
const QUICK_STEP: Duration = Duration::from_millis(3);
const MOST_DELAY: Duration = Duration::from_millis(100);
const REST: Duration = Duration::from_secs(60);

/// What to do with parts of the file.
#[derive(Debug, PartialEq, Eq)]
struct Advice {
    write: Range<u64>,
    forget: Range<u64>,
}

/// Watches the growth of one file.
pub(super) struct WriteBehind {
    /// The file's length when the flood, and its latest step, began.
    flood_offset: u64,
    step_offset: u64,
    step_began: Instant,
    delay: Duration,
    resting_until: Instant,
}

impl WriteBehind {
    pub(super) fn new(now: Instant) -> Self {
        let delay = Duration::ZERO;
        Self { flood_offset: 0, step_offset: 0, step_began: now, delay, resting_until: now }
    }

    /// Goes on in another file, which is taken to be on the same disk.
    pub(super) fn restart(&mut self, length: u64) {
        (self.flood_offset, self.step_offset) = (length, length);
    }

    /// Comes after each write.
    pub(super) fn follow(&mut self, file: &File, length: u64) {
        if let Some(Advice { write, forget }) = self.advise(length, Instant::now()) {
            descriptor::begin_writeback(file, write);
            descriptor::forget_cached(file, forget);
            self.note_taken(Instant::now());
        }
    }

    fn advise(&mut self, length: u64, now: Instant) -> Option<Advice> {
        let write = self.step_offset..length;
        if length.saturating_sub(write.start) < STEP_BYTES {
            return None;
        }
        if now - self.step_began > FLOOD_STEP || now < self.resting_until {
            self.flood_offset = length;
        }
        (self.step_offset, self.step_began) = (length, now);
        // The beginning stays, because it is read before each write.
        let forget = self.flood_offset.max(STEP_BYTES)..length.saturating_sub(KEPT_BYTES);
        (!forget.is_empty()).then_some(Advice { write, forget })
    }

    fn note_taken(&mut self, now: Instant) {
        self.delay = (self.delay + (now - self.step_began)).saturating_sub(QUICK_STEP);
        if self.delay >= MOST_DELAY {
            (self.delay, self.resting_until) = (Duration::ZERO, now + REST);
        }
        self.step_began = now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A log that grows in steps, on a clock that the test moves.
    struct Log(WriteBehind, u64, Instant);

    impl Log {
        fn new() -> Self {
            let now = Instant::now();
            Self(WriteBehind::new(now), 0, now)
        }

        /// The advice for `steps` that each take `write_ms`, and `disk_ms` more where there is any.
        fn grow(&mut self, steps: u64, write_ms: u64, disk_ms: u64) -> Vec<Advice> {
            let Self(behind, length, now) = self;
            let step = |_| {
                (*length, *now) = (*length + STEP_BYTES, *now + Duration::from_millis(write_ms));
                let advice = behind.advise(*length, *now)?;
                *now += Duration::from_millis(disk_ms);
                behind.note_taken(*now);
                Some(advice)
            };
            (0..steps).filter_map(step).collect()
        }
    }

    #[test]
    fn a_slow_log_and_a_short_flood_are_left_alone() {
        let mut log = Log::new();
        assert_eq!(log.grow(1000, 41, 0), []);
        assert_eq!(log.grow(8, 5, 0), []);
    }

    #[test]
    fn a_flood_keeps_the_files_beginning_and_its_end() {
        let advice = Log::new().grow(100, 5, 1);
        let expected = Advice { write: 396 << 20..400 << 20, forget: 4 << 20..368 << 20 };
        assert_eq!((advice.len(), advice.last()), (91, Some(&expected)));
    }

    #[test]
    fn a_disk_that_falls_behind_is_left_alone_for_a_minute() {
        let mut log = Log::new();
        assert_eq!(log.grow(5000, 10, 28).len(), 4);
        assert_eq!(log.grow(2000, 10, 28).len(), 4);
    }

    #[test]
    fn a_quick_disk_makes_up_for_a_pause() {
        let mut log = Log::new();
        log.grow(20, 5, 1);
        for _ in 0..10 {
            assert_eq!(log.grow(1, 5, 60).len() + log.grow(30, 5, 1).len(), 31);
        }
    }
}
