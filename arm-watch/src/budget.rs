//! Keeps a cost to a rate, but lets it come in bursts.

use arm_core::raw::monotonic_ns;

pub(crate) struct Budget {
    per_ns: f64,
    most: f64,
    left: f64,
    at_ns: u64,
}

impl Budget {
    pub(crate) fn new(per_second: f64, most: f64) -> Self {
        Self { per_ns: per_second / 1e9, most, left: most, at_ns: monotonic_ns() }
    }

    /// For this `share` of the time, and at most `most_ms` at once.
    pub(crate) fn of_time(share: f64, most_ms: f64) -> Self {
        Self::new(share * 1e9, most_ms * 1e6)
    }

    pub(crate) fn has_room(&mut self) -> bool {
        let since_ns = std::mem::replace(&mut self.at_ns, monotonic_ns());
        self.left = self.most.min(self.left + (self.at_ns - since_ns) as f64 * self.per_ns);
        self.left > 0.0
    }

    pub(crate) fn spend(&mut self, amount: u64) {
        self.left -= amount as f64;
    }

    /// Does `work` if there is time for it.
    pub(crate) fn time<T>(&mut self, work: impl FnOnce() -> T) -> Option<T> {
        let result = self.has_room().then(work)?;
        // One long wait, as for a processor, must not blind the watcher for long after it.
        self.left -= ((monotonic_ns() - self.at_ns) as f64).min(self.most / 4.0);
        Some(result)
    }
}
