//! What is known of the logs themselves: how fresh they are, and what they lack.

use arm_read::input::follow::{Follower, Gaps};
use arm_read::pairing::{BlindSpot, Health};

#[derive(Clone, Debug, Default)]
pub(super) struct LogStatus {
    /// `None` before the first record.
    pub(super) last_record_age_ns: Option<u64>,
    pub(super) lost: u64,
    pub(super) paused: u64,
    pub(super) blind_spots: Vec<BlindSpot>,
    pub(super) skipped_lines: u64,
    pub(super) stops_without_start: u64,
    pub(super) gaps: Gaps,
    pub(super) missing_logs: usize,
    pub(super) unreadable_logs: usize,
}

impl LogStatus {
    pub(super) fn new(health: &Health, follower: &Follower, now_ns: i64) -> Self {
        let age_ns = |(_, last_ns)| now_ns.saturating_sub(last_ns).max(0) as u64;
        Self {
            last_record_age_ns: health.span_unix_ns.map(age_ns),
            lost: health.lost,
            paused: health.paused,
            blind_spots: health.blind_spots.iter().cloned().collect(),
            skipped_lines: follower.warnings().skipped_lines,
            stops_without_start: health.stops_without_start,
            gaps: follower.warnings().gaps,
            missing_logs: follower.missing().len(),
            unreadable_logs: follower.unreadable(),
        }
    }
}
