//! Timestamps. Threads store raw ticks; the writer turns them into `CLOCK_MONOTONIC`.
//!
//! The writer reads both clocks before each pass, and interpolates between the last two readings.
//! So nothing waits for a calibration, and the result follows NTP without ever stepping back.
//!
//! Ticks are the TSC's if that is the kernel's clocksource when recording begins, and come from
//! `clock_gettime` otherwise.

use crate::os::process::monotonic_ns;

/// Where ticks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    Tsc,
    /// Ticks are already nanoseconds.
    Monotonic,
}

impl Counter {
    /// The TSC only if the kernel trusts it, as it then agrees between cores.
    pub(crate) fn detect() -> Self {
        let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
        let trusted = std::fs::read(source).is_ok_and(|name| name == b"tsc\n");
        if cfg!(target_arch = "x86_64") && trusted { Self::Tsc } else { Self::Monotonic }
    }

    #[inline(always)]
    pub(crate) fn read(self) -> u64 {
        match self {
            // SAFETY: every x86-64 processor has the instruction.
            #[cfg(target_arch = "x86_64")]
            Self::Tsc => unsafe { std::arch::x86_64::_rdtsc() },
            _ => monotonic_ns(),
        }
    }

    /// Reads after all earlier loads, and before all later ones.
    pub(crate) fn read_ordered(self) -> u64 {
        barrier();
        let ticks = self.read();
        barrier();
        ticks
    }

    /// Whether this thread's clock has yet to reach `ticks`, which another thread has read.
    #[cold]
    pub(crate) fn is_behind(self, ticks: u64) -> bool {
        // Records that depend on each other are set a tick apart, even if the clock stood still.
        const SET_APART: u64 = 1000;
        self.read_ordered() < ticks.saturating_sub(SET_APART)
    }

    /// Reads both clocks at as nearly the same moment as three tries allow.
    pub(crate) fn read_pair(self) -> ClockPair {
        if self == Self::Monotonic {
            let ns = self.read_ordered();
            return ClockPair { ticks: ns, ns };
        }
        let tries = [(); 3].map(|()| {
            let (before, ns, after) = (self.read_ordered(), monotonic_ns(), self.read_ordered());
            let spread = after.saturating_sub(before);
            (spread, ClockPair { ticks: after - spread / 2, ns })
        });
        tries.into_iter().fold(tries[0], |best, next| if next.0 < best.0 { next } else { best }).1
    }
}

fn barrier() {
    // SAFETY: every x86-64 processor has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_lfence();
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ClockPair {
    pub(crate) ticks: u64,
    pub(crate) ns: u64,
}

/// Nanoseconds for each tick, with 48 bits after the point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rate(pub(crate) u64);

impl Rate {
    fn between(from: ClockPair, to: ClockPair) -> Option<Self> {
        let (ticks, ns) = (to.ticks.checked_sub(from.ticks)?, to.ns.checked_sub(from.ns)?);
        (u128::from(ns) << 48).checked_div(ticks.into())?.try_into().ok().map(Self)
    }

    #[inline]
    fn ns(self, ticks: u64) -> u64 {
        ((u128::from(ticks) * u128::from(self.0)) >> 48) as u64
    }

    /// The time of `ticks`, before or after `pair`.
    pub(crate) fn extrapolate(self, pair: ClockPair, ticks: u64) -> u64 {
        match ticks.checked_sub(pair.ticks) {
            Some(after) => pair.ns.saturating_add(self.ns(after)),
            None => pair.ns.saturating_sub(self.ns(pair.ticks - ticks)),
        }
    }

    /// NTP slews by far less than this.
    fn is_near(self, other: Self) -> bool {
        self.0.abs_diff(other.0) <= self.0 / 100
    }
}

/// Over less time than this, the error of a clock pair shows in the rate.
const RELIABLE_NS: u64 = 1_000_000;

/// Turns ticks into nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeline {
    from: ClockPair,
    to: ClockPair,
    /// The rate from one to the other, and the ticks that it covers: none if the counter jumped.
    slope: Rate,
    span: u64,
    /// The counter's usual rate, and the time over which that was measured.
    rate: Rate,
    measured_ns: u64,
    /// The rate of the last interval, if it was not the usual one.
    rival: Option<Rate>,
}

impl Timeline {
    pub(crate) fn new(origin: ClockPair) -> Self {
        let rate = Rate::default();
        Self { from: origin, to: origin, slope: rate, span: 0, rate, measured_ns: 0, rival: None }
    }

    /// The latest clock pair and the usual rate.
    pub(crate) fn latest(&self) -> (ClockPair, Rate) {
        (self.to, self.rate)
    }

    /// Moves on to the interval that ends at `now`.
    pub(crate) fn advance(&mut self, now: ClockPair) {
        (self.from, self.to) = (self.to, ClockPair { ns: now.ns.max(self.to.ns), ..now });
        self.span = 0;
        let Some(slope) = Rate::between(self.from, self.to) else { return };
        let elapsed_ns = self.to.ns - self.from.ns;
        let expected_ns = self.rate.ns(self.to.ticks - self.from.ticks);
        let steady = self.measured_ns < RELIABLE_NS
            || self.rate.is_near(slope)
            || expected_ns.abs_diff(elapsed_ns) < RELIABLE_NS / 100
            // The same new rate twice is a new frequency, not a jump.
            || self.rival.is_some_and(|rival| rival.is_near(slope));
        self.rival = (!steady).then_some(slope);
        if steady {
            (self.slope, self.span) = (slope, self.to.ticks - self.from.ticks);
            if elapsed_ns >= self.measured_ns.min(RELIABLE_NS) {
                (self.rate, self.measured_ns) = (slope, elapsed_ns);
            }
        }
    }

    /// The time of `ticks`. It is never after the latest clock pair.
    #[inline]
    pub(crate) fn ns(&self, ticks: u64) -> u64 {
        match ticks.wrapping_sub(self.from.ticks) {
            offset if offset < self.span => self.from.ns + self.slope.ns(offset),
            _ => self.outside(ticks),
        }
    }

    /// For a record that was published late, or one from either side of a jump such as a suspend.
    #[cold]
    fn outside(&self, ticks: u64) -> u64 {
        let nearer_to_end = ticks.abs_diff(self.to.ticks) <= ticks.abs_diff(self.from.ticks);
        let pair = if nearer_to_end { self.to } else { self.from };
        self.rate.extrapolate(pair, ticks).min(self.to.ns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    /// A counter and a kernel clock that a test moves by hand, and the timeline that follows them.
    struct Fake {
        now: ClockPair,
        ticks_per_ms: u64,
        timeline: Timeline,
    }

    impl Fake {
        fn new() -> Self {
            let now = ClockPair { ticks: 9_000_000_000_000, ns: 5_000 * MS };
            Self { now, ticks_per_ms: 2_500_000, timeline: Timeline::new(now) }
        }

        fn calibrated() -> Self {
            let mut fake = Self::new();
            fake.run(50);
            fake.assert_converts(&[]);
            fake
        }

        /// Lets time pass, and takes a timestamp, with its true time, every millisecond.
        fn run(&mut self, ms: u64) -> Vec<ClockPair> {
            let step = |_| {
                self.now =
                    ClockPair { ticks: self.now.ticks + self.ticks_per_ms, ns: self.now.ns + MS };
                self.now
            };
            (0..ms).map(step).collect()
        }

        /// Makes a pass, in which every stamp must get its true time.
        #[track_caller]
        fn assert_converts(&mut self, stamps: &[ClockPair]) {
            self.timeline.advance(self.now);
            for stamp in stamps {
                let ns = self.timeline.ns(stamp.ticks);
                assert!(ns.abs_diff(stamp.ns) <= 1, "{ns} for {stamp:?}");
            }
        }
    }

    #[test]
    fn the_first_pass_needs_no_calibration() {
        let mut fake = Fake::new();
        let stamps = fake.run(2);
        fake.assert_converts(&stamps);
    }

    #[test]
    fn it_follows_a_kernel_clock_that_is_slewed() {
        let mut fake = Fake::calibrated();
        for ticks_per_ms in [2_501_250, 2_498_750, 2_500_000] {
            fake.ticks_per_ms = ticks_per_ms;
            let stamps = fake.run(50);
            fake.assert_converts(&stamps);
        }
    }

    #[test]
    fn a_suspend_stretches_and_shrinks_no_duration() {
        let mut fake = Fake::calibrated();
        let mut stamps = fake.run(20);
        fake.now.ticks += 3_600_000 * fake.ticks_per_ms;
        stamps.extend(fake.run(30));
        fake.assert_converts(&stamps);
        let stamps = fake.run(50);
        fake.assert_converts(&stamps);
    }

    #[test]
    fn a_counter_that_restarts_changes_no_time() {
        let mut fake = Fake::calibrated();
        let mut stamps = fake.run(20);
        fake.now.ticks = 0;
        stamps.extend(fake.run(30));
        fake.assert_converts(&stamps);
    }

    #[test]
    fn a_new_frequency_is_adopted_after_one_pass() {
        let mut fake = Fake::calibrated();
        fake.ticks_per_ms = 3_000_000;
        fake.run(50);
        fake.assert_converts(&[]);
        let stamps = fake.run(50);
        fake.assert_converts(&stamps);
    }

    #[test]
    fn a_record_published_several_passes_late_keeps_its_time() {
        let mut fake = Fake::calibrated();
        let late = fake.run(50);
        for _ in 0..3 {
            fake.assert_converts(&[]);
            fake.run(50);
        }
        fake.assert_converts(&late);
    }

    #[test]
    fn passes_in_quick_succession_do_not_spoil_the_rate() {
        let mut fake = Fake::calibrated();
        let late = fake.run(50);
        fake.assert_converts(&[]);
        let noisy = ClockPair { ticks: fake.now.ticks + 500, ns: fake.now.ns + 260 };
        fake.timeline.advance(noisy);
        assert!(fake.timeline.ns(late[0].ticks).abs_diff(late[0].ns) <= 100);
    }

    #[test]
    fn no_time_is_in_the_future_whatever_the_ticks() {
        let fake = Fake::calibrated();
        for ticks in [0, 1, fake.now.ticks + 1, u64::MAX / 2, u64::MAX] {
            assert!(fake.timeline.ns(ticks) <= fake.now.ns);
        }
    }

    #[test]
    fn both_counters_agree_with_the_kernel() {
        for counter in [Counter::Monotonic, Counter::detect()] {
            let mut timeline = Timeline::new(counter.read_pair());
            let (before, ticks, after) = (monotonic_ns(), counter.read_ordered(), monotonic_ns());
            timeline.advance(counter.read_pair());
            assert!((before - MS..after + MS).contains(&timeline.ns(ticks)));
        }
    }
}
