//! The totals that are still to be written, for each interval of the wall clock.

use super::sums::IntervalTotals;
use crate::packed::Body;
use crate::room::Room;

/// Back-dated transactions can reach any number of past intervals. The oldest are written early.
const MOST_HELD: usize = 8;

/// A smaller step of the wall clock may only be the time between reading the two clocks.
const LEAST_STEP_NS: u128 = 1_000_000_000;

#[derive(Debug)]
pub(super) struct Intervals {
    length_ns: u64,
    /// Added to the log's clock, it gives the time since some interval began.
    phase_ns: u64,
    /// How far the wall clock was ahead when that was worked out.
    lead_ns: Option<i128>,
    /// Each with its end on the log's clock, in order.
    held: Vec<(u64, IntervalTotals)>,
}

impl Intervals {
    pub(super) fn new(length_ns: u64) -> Self {
        Self { length_ns, phase_ns: 0, lead_ns: None, held: Vec::new() }
    }

    /// The wall clock shows `unix_ns` when the log's shows `time_ns`.
    pub(super) fn set_wall_clock(&mut self, time_ns: u64, unix_ns: u64) {
        let lead_ns = i128::from(unix_ns) - i128::from(time_ns);
        if self.lead_ns.is_none_or(|known_ns| known_ns.abs_diff(lead_ns) >= LEAST_STEP_NS) {
            self.lead_ns = Some(lead_ns);
            self.phase_ns = lead_ns.rem_euclid(self.length_ns.into()) as u64;
        }
    }

    /// The totals of the interval around `time_ns`.
    #[inline(always)]
    pub(super) fn at(
        &mut self,
        time_ns: u64,
        out: &mut impl FnMut(Body<'_>),
    ) -> &mut IntervalTotals {
        let holds = |it: &(u64, IntervalTotals)| {
            it.0.checked_sub(time_ns).is_some_and(|left| left.wrapping_sub(1) < self.length_ns)
        };
        let at = self.held.iter().rposition(holds).unwrap_or_else(|| self.add(time_ns, out));
        &mut self.held[at].1
    }

    #[cold]
    fn add(&mut self, time_ns: u64, out: &mut impl FnMut(Body<'_>)) -> usize {
        let passed_ns = (time_ns % self.length_ns + self.phase_ns) % self.length_ns;
        let end_ns = time_ns.saturating_add(self.length_ns - passed_ns);
        // The interval before this one may still get a tree that began in it.
        self.write_until(end_ns.saturating_sub(2 * self.length_ns), out);
        if self.held.len() == MOST_HELD {
            self.write_until(self.held[0].0, out);
        }
        let at = self.held.partition_point(|it| it.0 < end_ns);
        self.held.room(1).insert(at, (end_ns, IntervalTotals::default()));
        at
    }

    /// Writes those that have ended by `time_ns`.
    pub(super) fn write_until(&mut self, time_ns: u64, out: &mut impl FnMut(Body<'_>)) {
        let ended = self.held.partition_point(|it| it.0 <= time_ns);
        self.held.drain(..ended).for_each(|(_, sums)| sums.write_all(out));
    }

    pub(super) fn first_end_ns(&self) -> Option<u64> {
        self.held.first().map(|it| it.0)
    }

    pub(super) fn all(&mut self) -> impl Iterator<Item = &mut IntervalTotals> {
        self.held.iter_mut().map(|it| &mut it.1)
    }
}
