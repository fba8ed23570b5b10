//! How far each host's clock has got, by the records of all its processes.

use std::collections::BTreeMap;

use super::run::Run;
use crate::catalog::HostId;

/// Runs whose `TIME` is further apart from the wall clock than this are of different boots.
const SAME_BOOT_NS: i64 = 1_000_000_000;

#[derive(Debug, Default)]
pub(super) struct HostClocks {
    /// Positions in `latest_ns`, by host and by the wall clock's lead.
    boots: BTreeMap<(HostId, i64), usize>,
    latest_ns: Vec<u64>,
}

impl HostClocks {
    /// The latest `TIME` on the clock of `run`, of which it takes note.
    pub(super) fn note(&mut self, run: &Run) -> u64 {
        let boot = *self.boot(run.host, run.unix_ns(0));
        self.latest_ns[boot] = run.latest_ns.max(self.latest_ns[boot]);
        self.latest_ns[boot]
    }

    /// A run that has had two leads shows that they are of one boot.
    pub(super) fn note_step(&mut self, run: &Run, old_lead_ns: i64) {
        let boot = *self.boot(run.host, old_lead_ns);
        let same = std::mem::replace(self.boot(run.host, run.unix_ns(0)), boot);
        self.latest_ns[boot] = self.latest_ns[boot].max(self.latest_ns[same]);
    }

    fn boot(&mut self, host: HostId, lead_ns: i64) -> &mut usize {
        let near = [-SAME_BOOT_NS, SAME_BOOT_NS].map(|ns| (host, lead_ns.saturating_add(ns)));
        let known = self.boots.range(near[0]..=near[1]).next().map(|boot| *boot.0);
        self.boots.entry(known.unwrap_or((host, lead_ns))).or_insert_with(|| {
            self.latest_ns.push(0);
            self.latest_ns.len() - 1
        })
    }
}
