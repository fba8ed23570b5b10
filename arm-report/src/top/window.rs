//! The time that the figures cover: about a minute, and whole intervals of a thinned log.

use std::ops::Range;

use arm_read::intervals::{DEFAULT_NS, round_down, round_up};
use arm_read::pairing::live::PATIENCE_NS;

use crate::analysis::recent::{SECOND_NS, Timeline, WINDOW_NS};

/// The recorder and the reader take the wall clock at different times, and may differ by this.
const CLOCK_NOISE_NS: i64 = 1_000_000;

/// What a window depends on, besides its timeline.
pub(super) struct Situation {
    pub(super) now_ns: i64,
    /// The first and the last record.
    pub(super) span_ns: (i64, i64),
    /// `--since` to `--until`.
    pub(super) selected_ns: Range<i64>,
    /// What was written before this has not been read.
    pub(super) read_from_ns: i64,
    pub(super) is_live: bool,
    /// Whether some run may hold totals that it has not written.
    pub(super) awaits_totals: bool,
}

pub(super) struct Window {
    /// The slots whose transactions count.
    pub(super) slots_ns: Range<i64>,
    /// What one bar of a sparkline stands for. `None` where there would be only one.
    pub(super) bar_ns: Option<i64>,
    pub(super) extent: Extent,
    /// Whether some of what happened in it was not read, or not kept.
    pub(super) is_partial: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Extent {
    /// Rates are over this time.
    Known { length_ns: i64, end_ns: i64 },
    /// No interval is whole before this time, so there are no rates.
    Awaited { due_ns: i64 },
}

impl Window {
    /// Of full logs, and those that `are_thinned` with the default interval.
    pub(super) fn of_seconds(seconds: &Timeline, are_thinned: bool, at: &Situation) -> Self {
        let (first_ns, last_ns) = at.span_ns;
        let end_ns = match seconds.latest_end_ns(i64::MAX) {
            // Totals are written soon after each interval, and the next is not whole till then.
            _ if at.is_live && are_thinned => {
                round_down(at.now_ns.max(last_ns) - SECOND_NS, DEFAULT_NS)
            }
            _ if at.is_live => at.now_ns.max(last_ns.saturating_add(1)),
            Some(work_ends_ns) => last_ns.saturating_add(1).min(work_ends_ns),
            None => last_ns,
        };
        let slots_end_ns = round_up(end_ns, SECOND_NS);
        let slots_ns = slots_end_ns.saturating_sub(WINDOW_NS)..slots_end_ns;
        let begin_ns = slots_ns.start.max(first_ns).max(at.selected_ns.start).max(at.read_from_ns);
        let length_ns = end_ns.min(at.selected_ns.end).saturating_sub(begin_ns).max(0);
        let bar_ns = Some(if are_thinned { DEFAULT_NS } else { seconds.bar_ns() });
        Self { slots_ns, bar_ns, extent: Extent::Known { length_ns, end_ns }, is_partial: false }
    }

    /// Of logs that state their interval. Totals cannot be split, so neither can a step.
    pub(super) fn of_steps(timeline: &Timeline, at: &Situation) -> Self {
        let ((first_ns, last_ns), step_ns) = (at.span_ns, timeline.step_ns());
        // Totals under an open parent wait for it, and a long step is too much to be without.
        let settling_ns = if step_ns > DEFAULT_NS { 2 * PATIENCE_NS } else { SECOND_NS };
        let whole_until_ns = match (at.awaits_totals, at.is_live) {
            (true, true) => round_down(at.now_ns.max(last_ns) - settling_ns, step_ns),
            (true, false) => round_down(last_ns.saturating_add(CLOCK_NOISE_NS), step_ns),
            (false, true) => at.now_ns.max(last_ns.saturating_add(1)),
            (false, false) => last_ns.saturating_add(1),
        };
        let Range { start: since_ns, end: until_ns } = at.selected_ns;
        let mut end_ns =
            if until_ns < whole_until_ns { round_down(until_ns, step_ns) } else { whole_until_ns };
        if !at.is_live
            && let Some(work_ends_ns) = timeline.latest_end_ns(end_ns)
        {
            end_ns = end_ns.min(round_up(work_ends_ns, step_ns));
        }
        let since_ns = if since_ns > first_ns { round_up(since_ns, step_ns) } else { i64::MIN };
        // The first totals that are read cover the whole of their interval.
        let earliest_ns = since_ns.max(round_down(at.read_from_ns, step_ns));
        let slots_begin_ns =
            round_down(end_ns.saturating_sub(timeline.window_ns()), step_ns).max(earliest_ns);
        let begin_ns = slots_begin_ns.max(first_ns);
        if end_ns <= begin_ns {
            let due_ns = round_up(begin_ns.saturating_add(1), step_ns);
            let extent = Extent::Awaited { due_ns };
            return Self { slots_ns: i64::MIN..i64::MAX, bar_ns: None, extent, is_partial: false };
        }
        Self {
            slots_ns: slots_begin_ns..end_ns,
            bar_ns: Some(timeline.bar_ns()).filter(|&ns| ns < timeline.window_ns()),
            extent: Extent::Known { length_ns: end_ns.saturating_sub(begin_ns), end_ns },
            is_partial: begin_ns < at.read_from_ns.max(timeline.forgotten_until_ns()),
        }
    }

    /// What rates are over, or 0.
    pub(super) fn seconds(&self) -> f64 {
        match self.extent {
            Extent::Known { length_ns, .. } => length_ns as f64 / 1e9,
            Extent::Awaited { .. } => 0.0,
        }
    }
}
