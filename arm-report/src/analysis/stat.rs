//! The figures of a class's durations that can be compared or given a budget.

use arm_log::Tally;

/// One figure of a class's durations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs)]
pub enum Stat {
    Mean,
    #[value(alias = "median")]
    P50,
    P90,
    P95,
    P99,
    #[value(alias = "p99.9")]
    P999,
}

impl Stat {
    /// As in flags, and before `_ns` in columns.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mean => "mean",
            Self::P50 => "p50",
            Self::P90 => "p90",
            Self::P95 => "p95",
            Self::P99 => "p99",
            Self::P999 => "p999",
        }
    }

    /// Which percentile it is, if it is one.
    pub fn per_mille(self) -> Option<u32> {
        match self {
            Self::Mean => None,
            Self::P50 => Some(500),
            Self::P90 => Some(900),
            Self::P95 => Some(950),
            Self::P99 => Some(990),
            Self::P999 => Some(999),
        }
    }

    /// Its value, where `tally` counts anything.
    pub fn of(self, tally: &Tally) -> Option<u64> {
        self.per_mille().map_or(tally.mean_ns(), |per_mille| tally.percentile_ns(per_mille))
    }

    /// The fewest transactions that say something about it: 20, and 5 beyond a percentile.
    pub fn least_count(self) -> u64 {
        self.per_mille().map_or(0, |per_mille| 5000 / u64::from(1000 - per_mille)).max(20)
    }
}
