//! Which run a pid stands for, and which log is giving a run's records.

use std::hash::{BuildHasher, Hash};

use arm_log::{Body, Record, RunId};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Each write repeats its `process` line, so only the latest few matter in a log that a recorder
/// wrote. This many leave room for other writers.
const REMEMBERED: usize = 28_000;

/// What a `process` line says about the records that follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Binding {
    pub(super) run: RunId,
    /// Unix time less `TIME`.
    pub(super) offset_ns: u64,
    /// A hash of the host's name.
    pub(super) host: u64,
}

impl Binding {
    #[inline(always)]
    pub(super) fn of(record: &Record<'_>) -> Option<Self> {
        let Body::Process { run, unix_ns, host, .. } = record.body else { return None };
        let offset_ns = unix_ns.wrapping_sub(record.time_ns);
        Some(Self { run, offset_ns, host: FxBuildHasher.hash_one(host) })
    }

    /// How far apart the two put the same `TIME`.
    pub(super) fn distance_ns(self, other: Self) -> u64 {
        (self.offset_ns.wrapping_sub(other.offset_ns) as i64).unsigned_abs()
    }

    /// `time_ns` as Unix time. Signed, so that a time before the epoch stays early.
    #[inline]
    pub(super) fn unix_ns(self, time_ns: u64) -> i64 {
        time_ns.wrapping_add(self.offset_ns) as i64
    }
}

/// A map that keeps at least the [`REMEMBERED`] keys used last, and at most twice as many.
#[derive(Debug)]
pub(super) struct Recent<K, V> {
    newer: FxHashMap<K, V>,
    older: FxHashMap<K, V>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { newer: FxHashMap::default(), older: FxHashMap::default() }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> Recent<K, V> {
    pub(super) fn insert(&mut self, key: K, value: V) {
        self.newer.insert(key, value);
        if self.newer.len() >= REMEMBERED {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
    }

    #[inline]
    pub(super) fn get(&mut self, key: K) -> Option<V> {
        self.newer.get(&key).copied().or_else(|| {
            let value = *self.older.get(&key)?;
            self.insert(key, value);
            Some(value)
        })
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        for (&key, &value) in other.older.iter().chain(&other.newer) {
            self.insert(key, value);
        }
    }
}

/// What the logs that are read together know of each other's runs.
#[derive(Debug, Default)]
pub(super) struct Runs {
    /// The log that last gave each run's `process` line.
    pub(super) givers: Recent<RunId, usize>,
    /// Whether each log has been read to its end.
    pub(super) ended: Vec<bool>,
    /// The pids of the logs that have ended, for a successor whose `process` line was cut off.
    pub(super) bequeathed: Recent<u32, Binding>,
}

impl Runs {
    /// The unfinished log, other than `asker`, that may hold more of `run`.
    pub(super) fn other_giver(&mut self, run: RunId, asker: usize) -> Option<usize> {
        self.givers.get(run).filter(|&giver| giver != asker && !self.ended[giver])
    }
}
