//! All the watched processes. Most are idle at any moment, and cost only a look at their tripwires.

use arm_log::RunId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Host;
use super::board::{Scan, Sighting};
use super::window::Tripwire;

/// A new block is rare, so each scan looks for one in only so many idle processes.
const RARE_TRIPWIRES: usize = 64;

#[derive(Default)]
pub(crate) struct Hosts {
    by_run: FxHashMap<RunId, Host>,
    busy: Vec<RunId>,
    /// Those of all the others, for their blocks and for new blocks.
    tripwires: Vec<(Tripwire, RunId)>,
    rare_tripwires: Vec<(Tripwire, RunId)>,
    scans: usize,
}

impl Hosts {
    pub(crate) fn len(&self) -> usize {
        self.by_run.len()
    }

    pub(crate) fn get(&mut self, run: RunId) -> Option<&mut Host> {
        self.by_run.get_mut(&run)
    }

    pub(crate) fn add(&mut self, host: Host) {
        self.busy.push(host.board.run);
        self.by_run.insert(host.board.run, host);
    }

    pub(crate) fn scan(&mut self, scan: &Scan<'_>) -> Vec<(RunId, Sighting)> {
        if scan.is_thorough {
            self.tripwires.clear();
            self.rare_tripwires.clear();
            self.busy = self.by_run.keys().copied().collect();
        }
        self.scans += 1;
        let mut turns = self.rare_tripwires.chunks(RARE_TRIPWIRES);
        let rare = turns.nth(self.scans % turns.len().max(1)).unwrap_or_default();
        let mut woken = FxHashSet::default();
        for tripwires in [&self.tripwires, rare] {
            woken.extend(tripwires.iter().filter(|it| it.0.has_changed()).map(|it| it.1));
        }
        self.drop_tripwires(&woken);
        self.busy.extend(woken);
        let (mut all, mut sightings) = (Vec::new(), Vec::new());
        self.busy.retain(|&run| {
            let Some(host) = self.by_run.get_mut(&run) else { return false };
            host.board.scan(scan, &mut sightings);
            all.extend(sightings.drain(..).map(|sighting| (run, sighting)));
            let Some((rare, tripwires)) = host.board.tripwires() else { return true };
            self.rare_tripwires.push((rare, run));
            self.tripwires.extend(tripwires.into_iter().map(|tripwire| (tripwire, run)));
            false
        });
        all
    }

    /// Closes the files of idle threads, and gives the runs that have ended.
    pub(crate) fn tidy(&mut self) -> FxHashSet<RunId> {
        self.by_run.values_mut().for_each(Host::forget_idle_threads);
        self.by_run.iter().filter(|(_, host)| !host.board.is_alive()).map(|(&run, _)| run).collect()
    }

    pub(crate) fn remove(&mut self, ended: &FxHashSet<RunId>) {
        self.by_run.retain(|run, _| !ended.contains(run));
        self.drop_tripwires(ended);
    }

    fn drop_tripwires(&mut self, runs: &FxHashSet<RunId>) {
        if !runs.is_empty() {
            self.tripwires.retain(|(_, run)| !runs.contains(run));
            self.rare_tripwires.retain(|(_, run)| !runs.contains(run));
        }
    }
}
