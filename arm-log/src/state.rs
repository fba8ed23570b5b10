//! The words of the records that `arm-watch` writes.

/// The program in its `process` lines. Such a run is none of those that are measured.
pub const WATCHER: &[u8] = b"arm-watch";

/// The keys of the watcher's records. `docs/log-format.md` explains each.
#[allow(missing_docs)]
pub mod keys {
    pub const STATE_TEXTS: [&str; 4] = ["where", "source", "who", "stack"];
    pub const TASK: &str = "task";
    pub const SLOW_NS: &str = "slow_ns";
    pub const WATCHED_NS: &str = "watched_ns";
    pub const LEFT_OUT: &str = "left_out";
    pub const STALLS_NS: [&str; 3] = ["cpu_stall_ns", "io_stall_ns", "memory_stall_ns"];
    pub const LISTS: [&str; 4] = ["throttled", "devices", "top_cpu", "top_disk"];
}

/// What a transaction's thread was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StateKind {
    /// Running.
    Cpu,
    /// Waiting for a processor, or throttled.
    Runnable,
    /// Waiting for a mutex or a file lock.
    Lock,
    /// Waiting for storage.
    Disk,
    /// Taking page faults, swapping or reclaiming.
    Fault,
    /// Waiting for a socket or a pipe.
    Network,
    /// Sleeping, or waiting for a condition.
    Sleep,
    /// Stopped or frozen.
    Stopped,
}

impl StateKind {
    /// The word in logs and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Runnable => "runnable",
            Self::Lock => "lock",
            Self::Disk => "disk",
            Self::Fault => "fault",
            Self::Network => "network",
            Self::Sleep => "sleep",
            Self::Stopped => "stopped",
        }
    }

    pub(crate) fn from_name(word: &[u8]) -> Option<Self> {
        use StateKind::{Cpu, Disk, Fault, Lock, Network, Runnable, Sleep, Stopped};
        let all = [Cpu, Runnable, Lock, Disk, Fault, Network, Sleep, Stopped];
        all.into_iter().find(|kind| kind.name().as_bytes() == word)
    }
}
