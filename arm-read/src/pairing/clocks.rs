//! How far each host's clock has got, by the records of all its processes.

use std::collections::BTreeMap;

use super::run::Run;
use crate::catalog::HostId;

/// Runs whose `TIME` is further apart from the wall clock than this are of different boots.
const SAME_BOOT_NS: i64 = 1_000_000_000;

/// The latest `TIME`, by host and by the wall clock's lead.
#[derive(Debug, Default)]
pub(super) struct HostClocks(BTreeMap<(HostId, i64), u64>);

impl HostClocks {
    /// The latest `TIME` on the clock of `run`, of which it takes note.
    pub(super) fn note(&mut self, run: &Run) -> u64 {
        let lead_ns = run.unix_ns(0);
        let near = [-SAME_BOOT_NS, SAME_BOOT_NS].map(|ns| (run.host, lead_ns.saturating_add(ns)));
        let known = self.0.range(near[0]..=near[1]).next().map(|clock| *clock.0);
        let latest_ns = self.0.entry(known.unwrap_or((run.host, lead_ns))).or_default();
        *latest_ns = run.latest_ns.max(*latest_ns);
        *latest_ns
    }
}
