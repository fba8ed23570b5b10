//! Whether the logs have anything to join.

use arm_log::RunId;
use arm_log::nfs::Side;

/// Up to two of the runs that have RPCs, and of those that have requests.
#[derive(Debug, Default)]
pub(super) struct Sides([Vec<RunId>; 2]);

impl Sides {
    /// Whether, with this, one run has RPCs and another has requests.
    pub(super) fn add(&mut self, run: RunId, side: Side) -> bool {
        let runs = &mut self.0[side as usize];
        if runs.len() < 2 && !runs.contains(&run) {
            runs.push(run);
        }
        let [clients, servers] = &self.0;
        clients.iter().any(|client| servers.iter().any(|server| server != client))
    }
}
