//! The limits that writers keep to and readers rely on.

/// The longest line, without its line end.
pub const LINE_BYTES: usize = 1 << 20;

/// The longest name, detail or label before escaping. ARM 4 allows 12,285 bytes.
pub const STRING_BYTES: usize = 16 << 10;

/// The longest attribute key.
pub const KEY_BYTES: usize = 512;

/// The most transaction classes, and the most applications, in one process.
pub const CLASSES: u32 = 1 << 20;

/// The deepest path that is told apart. Transactions below it are still counted.
pub const DEPTH: usize = 128;

/// How many of one parent's latest child intervals are kept apart. Older ones are summed.
pub(crate) const CHILD_INTERVALS: usize = 8192;

/// The time that totals cover, where a log does not say.
pub const DEFAULT_INTERVAL_NS: u64 = 10_000_000_000;

/// The times that they can cover.
pub const INTERVALS_NS: std::ops::RangeInclusive<u64> = 1_000_000..=24 * 3600 * 1_000_000_000;
