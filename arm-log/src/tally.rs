//! The figures that describe any number of finished transactions.

use crate::Status;
use crate::histogram::Histogram;

/// Counts and times of finished transactions. Sums stop at `u64::MAX`, which is 584 years.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// All of them, whatever their status.
    pub count: u64,
    /// Those that failed.
    pub failed: u64,
    /// Those that were aborted.
    pub aborted: u64,
    /// The sum of their durations.
    pub total_ns: u64,
    /// The sum of their self times.
    pub self_ns: u64,
    /// The shortest duration; 0 while `count` is 0.
    pub min_ns: u64,
    /// The longest duration.
    pub max_ns: u64,
    /// Their durations.
    pub histogram: Histogram,
}

impl Tally {
    /// Adds one transaction.
    #[inline(always)]
    pub fn record(&mut self, duration_ns: u64, self_ns: u64, status: Status) {
        self.widen(duration_ns, duration_ns);
        self.count = self.count.saturating_add(1);
        self.failed = self.failed.saturating_add(u64::from(status == Status::Failed));
        self.aborted = self.aborted.saturating_add(u64::from(status == Status::Aborted));
        self.total_ns = self.total_ns.saturating_add(duration_ns);
        self.self_ns = self.self_ns.saturating_add(self_ns);
        self.histogram.record(duration_ns);
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: &Self) {
        if other.count == 0 {
            return;
        }
        self.widen(other.min_ns, other.max_ns);
        self.count = self.count.saturating_add(other.count);
        self.failed = self.failed.saturating_add(other.failed);
        self.aborted = self.aborted.saturating_add(other.aborted);
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.self_ns = self.self_ns.saturating_add(other.self_ns);
        self.histogram.merge(&other.histogram);
    }

    #[inline]
    fn widen(&mut self, min_ns: u64, max_ns: u64) {
        self.min_ns = if self.count == 0 { min_ns } else { self.min_ns.min(min_ns) };
        self.max_ns = self.max_ns.max(max_ns);
    }

    /// The mean duration, rounded down.
    pub fn mean_ns(&self) -> Option<u64> {
        self.total_ns.checked_div(self.count)
    }

    /// The nearest-rank percentile, within 1% and never outside the exact minimum and maximum.
    pub fn percentile_ns(&self, per_mille: u32) -> Option<u64> {
        let rank = (u128::from(self.count) * u128::from(per_mille)).div_ceil(1000) as u64;
        match rank {
            _ if self.count == 0 => None,
            0 | 1 => Some(self.min_ns),
            _ if rank >= self.count => Some(self.max_ns),
            _ => Some(self.histogram.value_at_rank(rank)?.max(self.min_ns).min(self.max_ns)),
        }
    }
}
